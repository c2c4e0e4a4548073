/* The shape of the cabling, as a person would see it: tiers, servers and connected parts. */
#pragma once

#include "tools/input/subnet.h"

/* Lost cables and departed nodes count in tiers and servers, so that a failure moves nothing. */

/* The switch at the far end of this port's cable, if it is another switch; or NULL. */
struct node *neighbour_switch(const struct port *port);

/* By node index: 1 for a leaf, 2 for a spine and so on; 0 for no switch. Free the result. */
uint32_t *tiers_find(const struct fabric *fabric);

/* Counts, for the switches two hops from one, the neighbours that they share with it. */
struct kinship {
	uint32_t neighbours; /* its own, of the kind that count */
	uint32_t *shared; /* by node index */
	struct node **kin; /* those that share any */
	size_t kin_count;
	uint32_t *stamps, stamp;
};

void kinship_init(struct kinship *kinship, const struct fabric *fabric);
void kinship_free(struct kinship *kinship);

/* Only neighbours in that tier count. */
void kinship_find(struct kinship *kinship, const struct node *sw, const uint32_t *tiers,
		  uint32_t tier);

enum { MAX_ADAPTERS = 64 }; /* a name with more is not that of one server */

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

/* `adapters`, if not NULL, is a list of patterns such as "mlx5_[0-3],HCA-1" for those to take. */
void servers_find(struct servers *servers, const struct fabric *fabric, const char *adapters);
void servers_free(struct servers *servers);

/* Blind to case, and to a domain. NULL if there is none. */
struct server *server_named(const struct servers *servers, const char *name);

/* Disjoint sets of numbers below `count`, each at first alone. Free the result. */
uint32_t *sets_create(uint32_t count);
uint32_t set_of(uint32_t *sets, uint32_t item);
void sets_join(uint32_t *sets, uint32_t a, uint32_t b);

/*
 * By node index: whether it is present, but has no link to the switches that serve the most hosts.
 * An adapter forwards nothing, so it joins no two parts. Free the result.
 */
bool *cut_off_nodes(const struct fabric *fabric);
