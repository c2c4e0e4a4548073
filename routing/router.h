/*
 * The router computes baseline routes once, and then follows each new graph by changing as few
 * table entries as it can.
 */
#pragma once

#include "routing/plan.h"

enum route_engine { ROUTE_UPDN, ROUTE_MINHOP };

enum route_mode {
	ROUTE_MEND, /* change the least; a router without a baseline computes one */
	ROUTE_ADOPT, /* take the graph's tables as the baseline, if they are sound */
	ROUTE_PLAN, /* compute a new baseline */
};

struct router;

struct router *router_create(enum route_engine engine);
void router_destroy(struct router *router);

/*
 * Updates the router to the graph, and returns the plan, which the caller must release.
 *
 * Switches are recognised by GUID and end ports by LID. An end port that has left the graph keeps
 * its routes, so that its return changes nothing. The graph's tables are read only by ROUTE_ADOPT.
 * The graph must not change during the call, so a router on another thread is given the result of
 * route_graph_copy. Only one thread at a time may use a router.
 */
struct plan *router_compute(struct router *router, const struct route_graph *graph,
			    enum route_mode mode);

/* The plan that a new router would make. */
struct plan *router_compute_once(enum route_engine engine, const struct route_graph *graph);

/*
 * The same update without a plan, for a caller that reads the router itself, and so must not read
 * while an update runs. Each function answers as its namesake in plan.h does.
 */
void router_update(struct router *router, const struct route_graph *graph, enum route_mode mode,
		   struct route_result *result);
uint8_t router_port(const struct router *router, uint32_t sw, uint16_t lid);
void router_block(const struct router *router, uint32_t sw, uint32_t block,
		  uint8_t ports[ROUTE_BLOCK]);
const uint64_t *router_changed_blocks(const struct router *router, uint32_t sw);
void router_tree_ports(const struct router *router, uint32_t sw, uint8_t ports[ROUTE_TREES]);
