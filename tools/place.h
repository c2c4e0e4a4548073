/* Finds the node or port that the operator means. A name that fits none is a wrong call. */
#pragma once

#include "tools/query.h"

/* A node, or one of its ports if that was named too. */
struct place {
	struct node *node;
	struct port *port;
	struct label server; /* if that was named and has several adapters; `node` is the first */
	uint16_t lid; /* if it was named by one */
	bool by_port_number; /* as in NODE[PORT] */
};

/* By LID, GUID, name or label, perhaps with [PORT] or :PORT. A server's name means all of it. */
bool find_place(struct query *query, const char *text, struct place *place);

/* The same, but of two nodes with that name, one that is gone is meant before one that is there. */
bool find_gone_place(struct query *query, const char *text, struct place *place);

/* For the command's argument. If it has none, `place` is left empty, and so has everything. */
bool find_argument(struct query *query, struct place *place);

bool place_has_node(const struct place *place, const struct node *node);
bool place_has_port(const struct place *place, const struct port *port);

/* The port with the LID; of a server's adapters, the first. Always sets `lid`. */
bool find_end_port(struct query *query, const char *text, struct place *place);

struct port_list {
	struct port **ports;
	size_t count;
};

/* Adds port 0 for a whole switch, and for a host each port that has a cable. Free `ports`. */
bool find_links_or_switches(struct query *query, const struct words *texts, struct port_list *list);
