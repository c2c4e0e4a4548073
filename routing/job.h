/*
 * One update of the router, as work for another thread. A job owns everything that it reads, so the
 * fabric may change while it runs. Only route_job_run may touch the job or its router meanwhile.
 */
#pragma once

#include "routing/rating.h"
#include "routing/router.h"

/* The tables in force beside those that a new router would compute. */
struct route_comparison {
	struct route_rating present, fresh;
};

struct route_job;

/* Copies the graph, which the caller may then change or free. The router is only borrowed. */
struct route_job *route_job_create(struct router *router, const struct route_graph *graph,
				   enum route_mode mode);

/*
 * The same, and the job also makes a comparison. `hosts` is as for route_bandwidth, and is copied.
 */
struct route_job *route_job_create_comparing(struct router *router, const struct route_graph *graph,
					     enum route_mode mode, const uint32_t *hosts,
					     uint32_t host_count);

/* Once for each job, on any thread. */
void route_job_run(struct route_job *job);

/* The results of a job that has run. They last as long as the job, unless the plan is retained. */
struct plan *route_job_plan(const struct route_job *job);
const struct route_comparison *route_job_comparison(const struct route_job *job);

/* Accepts NULL, and a job that never ran. */
void route_job_destroy(struct route_job *job);
