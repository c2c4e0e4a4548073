/* Adapters grouped into servers. Those that are gone count, so a failure moves nothing. */
#pragma once

#include "sm/fabric/servers.h"
#include "tools/input/subnet.h"

struct server {
	struct label name;
	struct port **ports; /* those with a cable to a switch, in order of name */
	size_t port_count;
};

struct servers {
	struct server *list; /* in order of name */
	size_t count;
	struct server **of_node; /* by node index; NULL where the name tells no server */
	struct port **ports;
};

/* `adapters`, if not NULL, is a list of patterns such as "HCA-*" for those to take. */
void servers_find(struct servers *servers, const struct fabric *fabric, const json_t *adapters);
void servers_free(struct servers *servers);

/* Blind to case, and to a domain. NULL if there is none. */
struct server *server_named(const struct servers *servers, const char *name);

/* Whether the two have the same place in their servers, and so are on one rail. */
bool same_adapter(const struct port *a, const struct port *b);
