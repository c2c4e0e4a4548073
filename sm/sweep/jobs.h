/* The users' jobs: their records in the intent, and the flows that the router is given for them. */
#pragma once

#include "sm/fabric/graph.h"
#include "sm/intent/jobs.h"
#include "sm/protocol/protocol.h"

struct sm;
struct outcome;

struct jobs {
	struct declared_job *list; /* the oldest first */
	size_t count, flow_count;
};

void jobs_free(struct jobs *jobs);

/* Reads the records that have changed. At a takeover, all keep the paths that the switches hold. */
void jobs_follow_intent(struct sm *sm);

/* Around each job of the router. Free the graph's flows once it has copied them. */
void jobs_add_flows(struct sm *sm, struct route_graph *graph);
void jobs_note_plan(struct sm *sm);

/* Adds the job's figures to a command's result. */
void jobs_complete_outcome(const struct sm *sm, struct outcome *outcome);

/* Follows merges, and ends the jobs that have expired. Says when to call again. */
uint64_t jobs_run(struct sm *sm);
