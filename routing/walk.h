/*
 * Follows forwarding tables hop by hop, and finds credit loops among the turns that they make.
 * Switches and links are positions in a graph, and `entries` is one LID's entry in every switch's
 * table. Private to routing/.
 */
#pragma once

#include "routing/check.h"

#include <stddef.h>

enum { WALK_HOP_LIMIT = 64 };
enum { PORTS = 256, NO_LINK = INT32_MAX, LOST = -1 };

struct walk {
	const struct route_graph *graph;
	const struct plan *plan; /* if set, its tables are followed, and not the graph's */
	uint8_t *nth_link; /* by switch and port: which of the switch's links, or ROUTE_NO_PORT */

	/* The last entries followed: */
	uint32_t *next, *far; /* by switch: the link that it uses, and where that leads */
	int32_t *hops; /* by switch: to the target, or LOST */
	uint32_t *arrivers, arriver_count; /* those that are not lost, each after its next hop */
};

void walk_init(struct walk *walk, const struct route_graph *graph);
void walk_free(struct walk *walk);

static inline uint32_t walk_link(const struct walk *walk, uint32_t sw, uint8_t port)
{
	uint8_t nth = walk->nth_link[(size_t)sw * PORTS + port];

	return nth == ROUTE_NO_PORT ? NO_LINK : walk->graph->switches[sw].first_link + nth;
}

static inline uint8_t table_port(const struct route_switch *sw, uint32_t lid)
{
	return sw->table && lid < sw->table_size ? sw->table[lid / ROUTE_BLOCK][lid % ROUTE_BLOCK]
						 : ROUTE_NO_PORT;
}

/* The entry of a switch for a LID, in the tables that this walk follows. */
static inline uint8_t walk_port(const struct walk *walk, uint32_t sw, uint16_t lid)
{
	return walk->plan ? plan_port(walk->plan, sw, lid)
			  : table_port(&walk->graph->switches[sw], lid);
}

/* Follows the entries from every switch to the switch `target`. */
void walk_follow(struct walk *walk, const uint8_t *entries, uint32_t target);

/* Each thread has its own record of every link, so more would cost memory for little time. */
enum { CHECK_THREADS = 4 };

/* In check.c: route_check, for a plan's tables if there is one. The caller is one of the threads.
 */
void walk_check(const struct route_graph *graph, const struct plan *plan, unsigned int threads,
		struct route_verdict *verdict, uint64_t *link_routes);

/* In bandwidth.c: route_bandwidth for the tables that the walk follows, with a choice of the number
 * of samples. */
enum { BANDWIDTH_SAMPLES = 48 };
struct route_bandwidth walk_bandwidth(const struct walk *walk, const uint32_t *hosts,
				      uint32_t count, int samples);

static_assert(PORTS == UINT8_MAX + 1 && PORTS % 64 == 0,
	      "any table entry must be a valid index into a port set or an array by port");

struct port_set {
	uint64_t words[PORTS / 64];
};

static inline void port_set_add(struct port_set *set, uint8_t port)
{
	set->words[port / 64] |= UINT64_C(1) << port % 64;
}

static inline void port_set_remove(struct port_set *set, uint8_t port)
{
	set->words[port / 64] &= ~(UINT64_C(1) << port % 64);
}

static inline void port_set_merge(struct port_set *set, const struct port_set *more)
{
	for (int word = 0; word < PORTS / 64; word++)
		set->words[word] |= more->words[word];
}

static inline bool port_set_has(const struct port_set *set, uint8_t port)
{
	return set->words[port / 64] >> port % 64 & 1;
}

/*
 * `turns` holds, for each link, the ports by which its packets leave the far switch. Routes that do
 * not arrive add theirs too, so that a forwarding loop shows as a credit loop.
 */
void walk_add_turns(const struct walk *walk, const uint8_t *entries, struct port_set *turns);
bool walk_find_loop(const struct route_graph *graph, const struct port_set *turns,
		    struct route_cycle *cycle);
