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
enum route_engine router_engine(const struct router *router);

/*
 * Updates the router to the graph, and returns the plan, which the caller must release.
 *
 * Switches are recognised by GUID and end ports by LID. An end port that has left the graph keeps
 * its routes, so that its return changes nothing. The graph's tables are read by ROUTE_ADOPT, and
 * by ROUTE_PLAN for the paths that flows have. The graph must not change during the call, and only
 * one thread at a time may use a router. job.h runs an update on another thread.
 */
struct plan *router_compute(struct router *router, const struct route_graph *graph,
			    enum route_mode mode);

/* The plan that a new router would make. */
struct plan *router_compute_once(enum route_engine engine, const struct route_graph *graph);
