/*
 * A plan is the result of one update of the router: every switch's linear forwarding table (LFT),
 * and the multicast trees. It never changes, and points into neither the router nor the graph. Any
 * thread may therefore read it while the router computes the next one, or after the router is gone.
 */
#pragma once

#include "routing/graph.h"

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
	bool adopted; /* it has kept tables that are not those of its own baseline */
	bool may_have_decayed; /* the tables have changed, and not by a new baseline */
	bool obeys_no_order; /* they are another manager's, and no flow can be steered in them */
	enum route_rejection rejection;

	/* A credit loop in the rejected tables, or in minhop's own after a replan or adoption. */
	struct route_cycle cycle;
};

/* The shares of line rate that a job's flows get, by a count of all jobs' flows on each link. */
struct route_shares {
	double slowest, mean;
};

struct route_job_figures {
	struct route_shares before, after; /* this update has moved the flows that it may */
};

struct plan;

/* Adds a holder, who must release the plan. The last release frees it. Both accept NULL. */
struct plan *plan_retain(struct plan *plan);
void plan_release(struct plan *plan);

/* A router's first plan is generation 1, and each further plan is one higher. */
uint64_t plan_generation(const struct plan *plan);
const struct route_result *plan_result(const struct plan *plan);

/* For a job of the graph. */
const struct route_job_figures *plan_job_figures(const struct plan *plan, uint32_t job);

/*
 * Below, `sw` is a position in the graph from which this plan was made. A later graph may list the
 * switches in another order, so a reader that outlives the graph finds a switch by its GUID.
 */
#define PLAN_NO_SWITCH UINT32_MAX
uint32_t plan_find_switch(const struct plan *plan, uint64_t guid);

/* One LFT entry, and one block of them. A LID that has no route gives ROUTE_NO_PORT. */
uint8_t plan_port(const struct plan *plan, uint32_t sw, uint16_t lid);
void plan_block(const struct plan *plan, uint32_t sw, uint32_t block, uint8_t ports[ROUTE_BLOCK]);

/*
 * ROUTE_BLOCK_WORDS words, with a bit for each block that may differ from the generation before.
 * A writer that skips a plan must still collect that plan's bits, or it leaves those blocks stale.
 */
const uint64_t *plan_changed_blocks(const struct plan *plan, uint32_t sw);

/*
 * ROUTE_TREES spanning trees for multicast, each as the port by which a switch reaches its parent;
 * the root has 0. Together with the unicast routes, any parts of them form no credit loop. A tree
 * changes only where a failure forces it.
 */
void plan_tree_ports(const struct plan *plan, uint32_t sw, uint8_t ports[ROUTE_TREES]);
