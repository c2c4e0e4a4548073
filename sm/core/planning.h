/* Hands the router its job, and takes the result. */
#pragma once

#include "routing/job.h"
#include "sm/fabric/graph.h"

struct sm;

struct planning {
	struct router *router; /* the job's alone while `computing` */
	struct route_job *job; /* while `computing`; all that the routing thread reads */
	struct plan *plan; /* the latest; NULL before the first, and while `computing` */
	enum route_mode next_mode, mode;
	struct fabric_graph
		built; /* while `computing`: the node at each position of the job's graph */
	struct rehearsal *rehearsal; /* in a dry run */
	uint16_t top_lid; /* that the tables must reach */
	uint64_t replan_at; /* for a fabric that has outgrown its plan */
	bool outdated; /* the fabric has changed since the graph was built */
	bool undermined; /* and the plan uses a cable that has since failed to come up */
	bool computing;
	bool unsound;
	bool in_order; /* this pass writes an entry only once its onward route is in place */
	bool trees_changed;
	bool had_loop;
};

/* Has a round come and route in that mode, unless a stronger one is already asked for. */
void planning_request(struct sm *sm, enum route_mode mode, const char *cause);

/* Starts the job, if the fabric has changed. */
void planning_start(struct sm *sm);

/* Hands the plan's multicast trees to the switches' records. */
void planning_publish_trees(struct sm *sm);

uint64_t planning_run(struct sm *sm);
void planning_free(struct planning *planning);
