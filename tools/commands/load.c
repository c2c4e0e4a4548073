/* load: how a collective would run on the tables in force, by a static count of flows. */
#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "routing/check.h"
#include "sm/base/memory.h"
#include "sm/fabric/graph.h"
#include "sm/protocol/hostlist.h"
#include "tools/analysis/naming.h"
#include "tools/analysis/servers.h"
#include "tools/commands/commands.h"

enum { MOST_SHIFTS = 256, HOTTEST_SHOWN = 8 };

struct collective {
	struct fabric_graph built;
	uint32_t *ranks, count; /* adapters, as indices into the graph's ends, server by server */
	uint32_t *rails; /* for each rank: which of its server's adapters it is */
	uint32_t line_mbps; /* the fastest of them */
	uint64_t *flows; /* by link: the most at one time */
	uint32_t flows_per_rank;
	double share, mean_share; /* of line rate: the slowest flow's, and the mean of all */
};

/* Ranks the adapters of --hosts. An end is struck from `end_at_lid` once it has a rank. */
static bool take_hosts(struct query *query, struct collective *job, const struct servers *servers)
{
	json_t *names = hostlist_expand(query->hosts, &query->problem);
	uint32_t *end_at_lid = allocate(LID_LIMIT, sizeof(*end_at_lid));
	bool good = names;

	for (uint32_t end = 0; end < job->built.graph.end_count; end++)
		end_at_lid[job->built.graph.ends[end].lid] = end + 1;
	job->count = 0;
	for (size_t i = 0; good && i < json_array_size(names); i++) {
		const char *name = json_string_value(json_array_get(names, i));
		const struct server *server = server_named(servers, name);
		uint32_t before = job->count;

		for (size_t at = 0; server && at < server->port_count; at++) {
			uint32_t *end = &end_at_lid[server->ports[at]->lid];

			if (*end)
				job->ranks[job->count++] = *end - 1;
			*end = 0;
		}
		if (job->count == before)
			good = fail(&query->problem, "%s is not on the fabric, or is listed twice",
				    name);
	}
	query->wrong_call = !good;
	json_decref(names);
	free(end_at_lid);
	return good;
}

static const struct port *port_of_rank(const struct collective *job, uint32_t rank)
{
	return job->built.end_ports[job->ranks[rank]];
}

static bool choose_ranks(struct query *query, struct collective *job)
{
	struct servers servers;
	const struct server *last = NULL;

	servers_find(&servers, &query->subnet.fabric, NULL);
	job->ranks = fabric_graph_hosts(&job->built, &job->count);
	job->rails = allocate(job->count, sizeof(*job->rails));
	bool chosen = !query->hosts || take_hosts(query, job, &servers);

	/* Only the job's own adapters are to count as hosts when routes are counted. */
	for (uint32_t end = 0; end < job->built.graph.end_count; end++)
		job->built.graph.ends[end].is_host = false;
	for (uint32_t rank = 0; rank < job->count; rank++) {
		const struct port *port = port_of_rank(job, rank);
		const struct server *server = servers.of_node[port->node->index];
		uint32_t mbps = cable_mbps(port);

		job->built.graph.ends[job->ranks[rank]].is_host = true;
		job->rails[rank] = server && server == last ? job->rails[rank - 1] + 1 : 0;
		job->line_mbps = MAX(job->line_mbps, mbps);
		last = server;
	}
	servers_free(&servers);
	return chosen && (job->count > 1 ||
			  fail(&query->problem, "a job needs two adapters or more, on switches"));
}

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

/* Each rail has a ring of its own, as collective libraries build them. */
static void run_ring(struct collective *job)
{
	uint32_t *to = allocate(job->count, sizeof(*to)), next[MAX_ADAPTERS] = { 0 };

	/* The second lap closes each ring, from its last rank to its first. */
	for (int lap = 0; lap < 2; lap++) {
		for (uint32_t rank = job->count; rank-- > 0;) {
			to[rank] = next[job->rails[rank]];
			next[job->rails[rank]] = rank;
		}
	}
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

static const struct pattern {
	const char *name, *title;
	void (*run)(struct collective *job);
} patterns[] = {
	{ "ring", "A ring", run_ring },
	{ "all-to-all", "An all-to-all", run_all_to_all },
	{ "shift", "A series of shifts", run_shifts },
};

static bool predict(struct query *query, struct collective *job, const struct pattern *pattern)
{
	struct route_verdict verdict;

	route_check(&job->built.graph, &verdict, NULL);
	if (verdict.lost_host_pairs)
		return fail(&query->problem,
			    "%" PRIu64 " of the job's pairs have no route; see `ibsmquery check`",
			    verdict.lost_host_pairs);
	job->flows = allocate(job->built.graph.link_count, sizeof(*job->flows));
	pattern->run(job);
	list_hottest(query, job);
	query_summarise(query, "%s over %u adapters would run at %.0f%% of line rate.",
			pattern->title, job->count, 100 * job->share);
	query_set(query, "pattern", json_string(pattern->name));
	query_set(query, "adapters", json_integer(job->count));
	query_set(query, "line_gbps", gbps_json(job->line_mbps));
	query_set(query, "share", rounded_json(job->share));
	query_set(query, "mean_flow_share",
		  job->mean_share > 0 ? rounded_json(job->mean_share) : json_null());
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
	if (!query_load(query, TOPOLOGY | SECTION(TABLE)))
		return false;
	fabric_graph_build(&job.built, &query->subnet.fabric);
	bool predicted = choose_ranks(query, &job) && predict(query, &job, pattern);

	fabric_graph_free(&job.built);
	free(job.ranks);
	free(job.rails);
	free(job.flows);
	return predicted;
}
