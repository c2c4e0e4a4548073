/* Runs one update of the router on its own copy of the graph. */
#include "routing/job.h"

#include "sm/base/memory.h"

struct route_job {
	struct router *router;
	enum route_mode mode;
	struct route_graph *graph; /* NULL once the job has run */
	struct plan *plan; /* NULL until then */

	bool compares;
	uint32_t *hosts, host_count;
	struct route_comparison comparison;
};

static struct route_job *create(struct router *router, const struct route_graph *graph,
				enum route_mode mode, bool compares)
{
	struct route_job *job = allocate(1, sizeof(*job));

	job->router = router;
	job->mode = mode;
	job->compares = compares;
	/* A repair never reads the tables in force, and copying them would outlast it. */
	job->graph = route_graph_copy(graph, compares || mode == ROUTE_ADOPT ||
						     (mode == ROUTE_PLAN && graph->flow_count));
	return job;
}

struct route_job *route_job_create(struct router *router, const struct route_graph *graph,
				   enum route_mode mode)
{
	return create(router, graph, mode, false);
}

struct route_job *route_job_create_comparing(struct router *router, const struct route_graph *graph,
					     enum route_mode mode, const uint32_t *hosts,
					     uint32_t host_count)
{
	struct route_job *job = create(router, graph, mode, true);

	job->hosts = duplicate(hosts, host_count * sizeof(*hosts));
	job->host_count = host_count;
	return job;
}

/* The job's own plan may have adopted the present tables, so the fresh one is computed apart. */
static void compare(struct route_job *job)
{
	struct plan *fresh = router_compute_once(router_engine(job->router), job->graph);

	job->comparison.present = route_rate(job->graph, NULL, job->hosts, job->host_count);
	job->comparison.fresh = route_rate(job->graph, fresh, job->hosts, job->host_count);
	plan_release(fresh);
}

void route_job_run(struct route_job *job)
{
	assert(!job->plan);
	job->plan = router_compute(job->router, job->graph, job->mode);
	if (job->compares)
		compare(job);
	route_graph_destroy(job->graph);
	job->graph = NULL;
}

struct plan *route_job_plan(const struct route_job *job)
{
	assert(job->plan);
	return job->plan;
}

const struct route_comparison *route_job_comparison(const struct route_job *job)
{
	assert(job->plan && job->compares);
	return &job->comparison;
}

void route_job_destroy(struct route_job *job)
{
	if (!job)
		return;
	route_graph_destroy(job->graph);
	plan_release(job->plan);
	free(job->hosts);
	free(job);
}
