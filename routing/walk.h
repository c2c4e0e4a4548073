/* Following tables hop by hop, and finding credit loops among the turns that they make. */
#pragma once

#include "routing/check.h"

#include <stddef.h>

enum { PORTS = 256, NO_LINK = INT32_MAX, LOST = -1 };

/* A column is one LID's entry in every switch's table. */
struct walk {
	const struct route_graph *graph;
	const struct router *router; /* if set, walk_bandwidth reads its tables, not the graph's */
	uint8_t *link_at; /* by switch and port: which of the switch's links, or ROUTE_NO_PORT */

	/* The last column followed: */
	uint32_t *next; /* the link that each switch uses */
	int32_t *hops; /* to the destination, or LOST */
	uint32_t *order; /* the switches whose routes arrive, each after its next hop */
	uint32_t arrived;
};

void walk_init(struct walk *walk, const struct route_graph *graph);
void walk_free(struct walk *walk);

static inline uint32_t walk_link(const struct walk *walk, uint32_t sw, uint8_t port)
{
	uint8_t nth = walk->link_at[(size_t)sw * PORTS + port];

	return nth == ROUTE_NO_PORT ? NO_LINK : walk->graph->switches[sw].first_link + nth;
}

static inline uint8_t table_port(const struct route_switch *sw, uint32_t lid)
{
	return sw->table && lid < sw->table_size ? sw->table[lid] : ROUTE_NO_PORT;
}

/* Follows a column from every switch to the switch `target`. */
void walk_column(struct walk *walk, const uint8_t *column, uint32_t target);

/* Hops from the nearest of the first `count` switches in `queue`, which gets all those reached. */
uint32_t walk_spread(const struct route_graph *graph, uint32_t *queue, uint32_t count,
		     int32_t *hops);

struct route_bandwidth walk_bandwidth(const struct walk *walk, const uint32_t *hosts,
				      uint32_t count, int samples);

/* For each link, the ports by which its packets leave the far switch. */
struct turns {
	uint64_t ports[PORTS / 64];
};

static inline void turn_add(struct turns *turns, uint8_t port)
{
	turns->ports[port / 64] |= UINT64_C(1) << port % 64;
}

static inline bool turn_made(const struct turns *turns, uint8_t port)
{
	return turns->ports[port / 64] >> port % 64 & 1;
}

/* Adds every turn of a column, so that a forwarding loop shows as a credit loop. */
void walk_turns(const struct walk *walk, const uint8_t *column, struct turns *turns);
bool walk_find_loop(const struct route_graph *graph, const struct turns *turns,
		    struct route_cycle *cycle);
