/*
 * The router computes baseline routes once, and then follows each new graph by changing as few
 * table entries as it can.
 */
#pragma once

#include "routing/graph.h"

enum route_engine { ROUTE_UPDN, ROUTE_MINHOP };

enum route_mode {
	ROUTE_MEND, /* change the least; a router without a baseline computes one */
	ROUTE_ADOPT, /* take the graph's tables as the baseline, if they are sound */
	ROUTE_PLAN, /* compute a new baseline */
};

enum { ROUTE_TREES = 16, ROUTE_CYCLE_MAX = 32 };

/* A credit loop: each hop leaves a switch by a port and waits for the next hop. */
struct route_cycle {
	uint32_t length; /* 0 if there is none; only the first ROUTE_CYCLE_MAX hops are listed */
	struct route_hop {
		uint32_t sw;
		uint8_t port;
	} hops[ROUTE_CYCLE_MAX];
};

/* Why the tables in force were not kept. */
enum route_rejection { ROUTE_KEPT, ROUTE_HAD_HOLES, ROUTE_HAD_LOOP, ROUTE_HAD_NO_TREE };

struct route_result {
	bool planned; /* this update computed a new baseline */
	bool unsound; /* the new tables failed their own check, and must not be written */
	bool improvable; /* a new baseline would probably carry more traffic */
	bool outgrown; /* hosts or switches have doubled since the baseline: replan when quiet */
	enum route_rejection rejection;

	/* A credit loop in the rejected tables, or in minhop's own after a replan or adoption. */
	struct route_cycle cycle;
};

struct router;

struct router *router_create(enum route_engine engine);
void router_destroy(struct router *router);

/*
 * Switches are recognised by GUID and end ports by LID. An end port that has left the graph keeps
 * its routes, so that its return changes nothing. The router keeps no pointer into the graph.
 */
void router_update(struct router *router, const struct route_graph *graph, enum route_mode mode,
		   struct route_result *result);

/* Below, `sw` is an index into the graph of the last update. */
uint8_t router_port(const struct router *router, uint32_t sw, uint16_t lid);
void router_block(const struct router *router, uint32_t sw, uint32_t block,
		  uint8_t ports[ROUTE_BLOCK]);

/* ROUTE_BLOCK_WORDS words, with a bit set for each block that the last update may have changed. */
const uint64_t *router_changed_blocks(const struct router *router, uint32_t sw);

/*
 * ROUTE_TREES spanning trees for multicast, each as the port by which a switch reaches its parent;
 * the root has 0. Together with the unicast routes, any parts of them form no credit loop. A tree
 * changes only where a failure forces it.
 */
void router_tree_ports(const struct router *router, uint32_t sw, uint8_t ports[ROUTE_TREES]);
