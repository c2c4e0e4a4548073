/* The users' jobs: their records in the intent, and the flows that the router is given for them. */
#pragma once

#include "sm/fabric/graph.h"
#include "sm/intent/intent.h"
#include "sm/protocol/protocol.h"

struct sm;
struct outcome;

/* A record as it was last read, so that no plan has to read all flows again. */
struct declared_job {
	char name[JOB_NAME_SIZE];
	struct stamp stamp;
	uint64_t expires_at; /* microseconds since 1970, or 0 */
	struct job_port {
		uint64_t guid;
		uint16_t lid; /* as last looked up */
		uint16_t fan_out; /* of a sender */
	} * ports; /* senders and receivers in turn; or with `all_to_all`, each port once */
	size_t port_count;
	bool all_to_all;
	bool is_new; /* the router has yet to choose its paths */
	uint32_t index; /* in the router's latest job, or NOT_PLANNED */
	struct route_job_figures figures; /* `before` is from when its paths were chosen */
};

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
