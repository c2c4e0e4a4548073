/* Hands the router its job, and takes the result. */
#pragma once

#include "routing/job.h"
#include "sm/fabric/graph.h"

struct sm;

struct planning {
	struct router *router; /* the job's alone while there is one */
	struct route_job *job; /* all that the routing thread reads; NULL unless it is at work */
	struct fabric_graph
		built; /* the latest job's graph, whose nodes are sure to exist only during it */
	enum route_mode mode; /* of the latest job */
	struct plan *plan; /* the latest; NULL before the first, and during a job */
	struct plan *outdated; /* the job releases it, as that would hold the loop */
	uint64_t serial; /* rises with each plan */
	uint64_t published_serial; /* of the plan whose spanning trees multicast follows */
	struct dry_run *dry_run; /* in a dry run */
	uint16_t top_lid; /* that the LFTs must reach */
	uint64_t job_began;
	bool adopted_with_drains; /* so the router knows no routes to give back to what is undrained
				   */
	bool unsound; /* the plan has failed its own check, and is not written */
	bool had_loop; /* a credit loop of minhop has been reported */
	bool reroute_would_help;
	bool is_orderly; /* the tables obey an order, within which single routes can be moved */
};

static inline bool is_computing(const struct planning *planning)
{
	return planning->job != NULL;
}

/* Starts the job, if routes are needed. With `adopts` it starts from the LFTs that were read. */
void planning_start(struct sm *sm, bool adopts);

/* Before the list of nodes is emptied: the next graph must read them again. */
void planning_note_listed(struct sm *sm);

/* A link or a switch has been drained, or is so no longer. */
void planning_note_drain(struct sm *sm, bool drained);

/* Has the multicast trees follow the latest plan. */
void planning_publish_trees(struct sm *sm);

/* Watches over a job that takes too long. */
void planning_run(struct sm *sm);
void planning_free(struct planning *planning);
