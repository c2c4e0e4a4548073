/* load: how a collective would run on the tables in force, by a static count of flows. */
#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "routing/check.h"
#include "sm/base/memory.h"
#include "sm/protocol/protocol.h"
#include "tools/analysis/naming.h"
#include "tools/collective.h"
#include "tools/commands/commands.h"
#include "tools/finding_rows.h"
#include "tools/scope.h"

enum { MOST_SHIFTS = 256, HOTTEST_SHOWN = 8 };

/* The share of its line rate that a rank gets, if this link is what holds it back. */
static double share_at(const struct collective *job, const struct port *port, uint64_t flows)
{
	uint32_t mbps = cable_mbps(port);
	double room = mbps && job->line_mbps ? (double)mbps / job->line_mbps : 1;

	return flows ? fmin(room * job->flows_per_rank / (double)flows, 1) : 1;
}

/* A step lasts as long as its slowest flow. Returns how long, with 1 for line rate. */
static double run_step(struct collective *job, const uint32_t *to)
{
	uint32_t *flows = allocate(job->built.graph.link_count, sizeof(*flows));
	double share = 1;

	job->mean_share += route_permutation(&job->built.graph, job->ranks, to, job->count, flows);
	for (uint32_t link = 0; link < job->built.graph.link_count; link++) {
		share = fmin(share, share_at(job, job->built.link_ports[link], flows[link]));
		job->flows[link] = MAX(job->flows[link], flows[link]);
	}
	free(flows);
	return 1 / share;
}

static void run_ring(struct collective *job)
{
	uint32_t *to = ring_successors(job);

	job->share = 1 / run_step(job, to);
	free(to);
}

static void run_shifts(struct collective *job)
{
	uint32_t steps = MIN(job->count - 1, MOST_SHIFTS);
	uint32_t *to = allocate(job->count, sizeof(*to));
	double time = 0;

	for (uint32_t step = 0; step < steps; step++) {
		uint32_t by = 1 + step * (job->count - 1) / steps;

		for (uint32_t rank = 0; rank < job->count; rank++)
			to[rank] = (rank + by) % job->count;
		time += run_step(job, to);
	}
	job->share = steps / time;
	job->mean_share /= steps;
	free(to);
}

static void run_all_to_all(struct collective *job)
{
	struct route_verdict verdict;

	route_check(&job->built.graph, &verdict, job->flows);
	job->flows_per_rank = job->count - 1;
	job->share = 1;
	for (uint32_t link = 0; link < job->built.graph.link_count; link++)
		job->share = fmin(job->share,
				  share_at(job, job->built.link_ports[link], job->flows[link]));
}

struct hot_link {
	const struct port *port;
	uint64_t flows;
	double share;
};

static int hottest_first(const void *a, const void *b)
{
	const struct hot_link *x = a, *y = b;

	if (x->share != y->share)
		return x->share < y->share ? -1 : 1;
	return x->flows != y->flows ? compare_u64(y->flows, x->flows)
				    : compare_ports(&x->port, &y->port);
}

/* The hosts' own links count too, as a slow one holds everybody back. */
static void list_hottest(struct query *query, struct collective *job)
{
	uint32_t links = job->built.graph.link_count, count = links + job->count;
	struct hot_link *hot = allocate(count, sizeof(*hot));
	json_t *rows = query_list(query, "hottest_links");

	for (uint32_t i = 0; i < count; i++) {
		hot[i].port = i < links ? job->built.link_ports[i] : port_of_rank(job, i - links);
		hot[i].flows = i < links ? job->flows[i] : job->flows_per_rank;
		hot[i].share = share_at(job, hot[i].port, hot[i].flows);
		if (i >= links)
			job->share = fmin(job->share, hot[i].share);
	}
	sort(hot, count, sizeof(*hot), hottest_first);
	for (uint32_t i = 0; i < count && i < HOTTEST_SHOWN && hot[i].share < 1; i++)
		add_row(rows, "{so so ss sI so}", "from", port_json(hot[i].port), "to",
			port_json(hot[i].port->peer), "rate",
			rate_label(cable_rate(hot[i].port)).text, "flows", (json_int_t)hot[i].flows,
			"share", rounded_json(hot[i].share));
	free(hot);
}

static void add_flow(struct route_graph *graph, const struct collective *job, uint32_t from,
		     uint32_t to)
{
	if (from != to)
		*APPEND(graph->flows, graph->flow_count) =
			(struct route_flow){ port_of_rank(job, from)->lid,
					     port_of_rank(job, to)->lid, 0, job->flows_per_rank,
					     true };
}

/* The manager's own router is run on the tables. It knows of no other job, as a file has none. */
static void predict_declared(struct query *query, const struct collective *job, bool is_ring)
{
	struct fabric_graph built;
	uint32_t *to = ring_successors(job);
	struct router *router = router_create(query->subnet.engine);

	fabric_graph_build(&built, &query->subnet.fabric);
	for (uint32_t rank = 0; rank < job->count; rank++)
		for (uint32_t other = 0; other < (is_ring ? 1 : job->count); other++)
			add_flow(&built.graph, job, rank, is_ring ? to[rank] : other);
	built.graph.job_count = 1;
	struct plan *plan = router_compute(router, &built.graph, ROUTE_ADOPT);
	struct route_shares shares = plan_job_figures(plan, 0)->after;

	query_set(query, "with_job_add",
		  json_pack("{so so}", "share", rounded_json(shares.slowest * job->rail_share),
			    "mean_flow_share", rounded_json(shares.mean)));
	plan_release(plan);
	router_destroy(router);
	free(built.graph.flows);
	fabric_graph_free(&built);
	free(to);
}

static const struct pattern {
	const char *name, *title;
	void (*run)(struct collective *job);
} patterns[] = {
	{ "ring", "A ring", run_ring },
	{ "all-to-all", "An all-to-all", run_all_to_all },
	{ "shift", "A series of shifts", run_shifts },
};

/* A drain hides the faults of what is down, so then it is the only word on a lost adapter. */
static bool slows_jobs(const struct finding *finding, const void *context)
{
	const struct collective *job = context;

	if (finding->kind == FINDING_DRAINED)
		return job->adapter_count > job->count;
	return finding->port &&
	       ((finding->kind >= FINDING_GONE_SWITCH && finding->kind <= FINDING_MISSING_RAIL &&
		 finding->kind != FINDING_UNJOINABLE && finding->kind != FINDING_MISCABLED) ||
		finding->kind == FINDING_ODD_RAILS || finding->kind == FINDING_CONGESTION ||
		finding->kind == FINDING_DISCARDS);
}

/*
 * A server that lacks a rail holds all others to its own pace. What errors, flapping and other
 * traffic cost cannot be counted, so with those the share is only an upper bound.
 */
static bool allow_for_faults(struct query *query, struct collective *job, bool is_ring,
			     size_t *count)
{
	struct findings findings;
	struct scope scope;
	bool made = scope_make(&scope, query, is_ring),
	     lacks_rail = job->adapter_count > job->count;

	if (made) {
		scope_findings(&scope, &query->subnet, &findings);
		findings_filter(&findings, slows_jobs, job);
		for (size_t i = 0; i < findings.count; i++)
			lacks_rail |= findings.list[i].kind == FINDING_MISSING_RAIL ||
				      findings.list[i].kind == FINDING_ODD_RAILS ||
				      findings.list[i].kind == FINDING_GONE_HOST ||
				      findings.list[i].kind == FINDING_GONE_SWITCH;
		job->rail_share = query->hosts && lacks_rail ? job->rail_share : 1;
		job->share *= job->rail_share;
		*count = findings.count;
		query_set(query, "findings", finding_rows(query, &findings, NULL));
		findings_free(&findings);
	}
	scope_free(&scope);
	return made;
}

static bool predict(struct query *query, struct collective *job, const struct pattern *pattern)
{
	struct route_verdict verdict;
	size_t findings = 0;

	route_check(&job->built.graph, &verdict, NULL);
	if (verdict.lost_host_pairs)
		return fail(&query->problem,
			    "%" PRIu64 " of the job's pairs have no route; see `ibsmquery check`",
			    verdict.lost_host_pairs);
	job->flows = allocate(job->built.graph.link_count, sizeof(*job->flows));
	pattern->run(job);
	list_hottest(query, job);
	if (!allow_for_faults(query, job, pattern->run == run_ring, &findings))
		return false;
	query_summarise(query, "%s over %u adapters would run at %s%.0f%% of line rate%s.",
			pattern->title, job->count, findings ? "no more than " : "",
			100 * job->share,
			findings ? ", and what is wrong on its paths may slow it further" : "");
	query_set(query, "pattern", json_string(pattern->name));
	query_set(query, "adapters", json_integer(job->count));
	query_set(query, "line_gbps", gbps_json(job->line_mbps));
	query_set(query, "share", rounded_json(job->share));
	query_set(query, "mean_flow_share",
		  job->mean_share > 0 ? rounded_json(job->mean_share) : json_null());
	if (pattern->run != run_shifts && job->built.graph.link_count &&
	    (uint64_t)job->count * job->flows_per_rank <= MOST_JOB_FLOWS)
		predict_declared(query, job, pattern->run == run_ring);
	return true;
}

bool run_load(struct query *query)
{
	const struct pattern *pattern = patterns;
	struct collective job = { .flows_per_rank = 1 };

	while (query->pattern && strcmp(query->pattern, pattern->name) != 0)
		if (++pattern == patterns + COUNT(patterns))
			return WRONG_CALL(query, "--pattern is ring, all-to-all or shift, not %s",
					  query->pattern);
	if (!query_load(query, TOPOLOGY | SECTION(TABLE) | FINDING_SECTIONS))
		return false;
	bool predicted = choose_ranks(query, &job) && predict(query, &job, pattern);

	collective_free(&job);
	return predicted;
}
