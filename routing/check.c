/* Verdicts on the tables of a graph, whoever made them. */
#include "routing/check.h"

#include "routing/alloc.h"
#include "routing/walk.h"

#include <string.h>

enum { HOP_LIMIT = 64, SAMPLES = 48 };

struct inspection {
	struct walk walk;
	struct route_verdict *verdict;
	uint64_t *link_routes;
	struct turns *host_turns, *all_turns;

	/* By switch: */
	uint8_t *column;
	uint32_t *hosts, *flow;
	int32_t *shortest;
};

static void count_faults(struct inspection *in, const struct route_end *end, uint16_t lid)
{
	struct route_verdict *verdict = in->verdict;
	bool delivers = in->column[end->sw] == end->port;

	for (uint32_t x = 0; x < in->walk.graph->switch_count; x++) {
		in->flow[x] = end->is_host ? in->hosts[x] : 0;
		if (delivers && in->walk.hops[x] != LOST) {
			if (in->walk.hops[x] > in->shortest[x])
				verdict->detoured_pairs += in->flow[x];
			continue;
		}
		verdict->lost_host_pairs += in->flow[x];
		verdict->lost_other_pairs += 1 + in->hosts[x] - in->flow[x];
		if (verdict->lost_count < ROUTE_LOST_EXAMPLES)
			verdict->lost[verdict->lost_count++] = (struct route_loss){ x, lid };
	}
}

static void inspect_lid(struct inspection *in, const struct route_end *end, uint16_t lid)
{
	const struct route_graph *graph = in->walk.graph;

	for (uint32_t x = 0; x < graph->switch_count; x++)
		in->column[x] = table_port(&graph->switches[x], lid);
	walk_column(&in->walk, in->column, end->sw);
	count_faults(in, end, lid);
	if (in->column[end->sw] != end->port)
		return;
	walk_turns(&in->walk, in->column, in->all_turns);
	for (uint32_t i = in->walk.arrived - 1; i; i--) {
		uint32_t x = in->walk.order[i], link = in->walk.next[x];
		uint32_t far = graph->links[link].far;

		if (!in->flow[x])
			continue;
		in->flow[far] += in->flow[x];
		turn_add(&in->host_turns[link], in->column[far]);
		if (in->link_routes && lid == end->lid)
			in->link_routes[link] += in->flow[x];
	}
}

static int by_switch_and_lid(const void *a, const void *b)
{
	const struct route_end *x = a, *y = b;

	return x->sw != y->sw ? (x->sw > y->sw) - (x->sw < y->sw) : x->lid - y->lid;
}

static void inspect_ends(struct inspection *in)
{
	const struct route_graph *graph = in->walk.graph;
	struct route_end *ends;

	ALLOC(ends, graph->end_count);
	for (uint32_t e = 0; e < graph->end_count; e++) {
		ends[e] = graph->ends[e];
		in->hosts[ends[e].sw] += ends[e].is_host;
	}
	qsort(ends, graph->end_count, sizeof(*ends), by_switch_and_lid);
	for (uint32_t e = 0; e < graph->end_count; e++) {
		if (!e || ends[e].sw != ends[e - 1].sw) {
			in->walk.order[0] = ends[e].sw;
			spread(graph, in->walk.order, 1, in->shortest);
		}
		for (uint32_t offset = 0; offset < 1U << ends[e].lmc; offset++)
			inspect_lid(in, &ends[e], ends[e].lid + offset);
	}
	free(ends);
}

void route_check(const struct route_graph *graph, struct route_verdict *verdict,
		 uint64_t *link_routes)
{
	struct inspection in = { .verdict = verdict, .link_routes = link_routes };

	*verdict = (struct route_verdict){ 0 };
	if (link_routes)
		memset(link_routes, 0, graph->link_count * sizeof(*link_routes));
	walk_init(&in.walk, graph);
	ALLOC(in.host_turns, graph->link_count);
	ALLOC(in.all_turns, graph->link_count);
	ALLOC(in.column, graph->switch_count);
	ALLOC(in.hosts, graph->switch_count);
	ALLOC(in.flow, graph->switch_count);
	ALLOC(in.shortest, graph->switch_count);

	inspect_ends(&in);
	verdict->hosts_alone_loop = find_credit_loop(graph, in.host_turns, &verdict->cycle);
	if (!verdict->hosts_alone_loop)
		find_credit_loop(graph, in.all_turns, &verdict->cycle);

	walk_free(&in.walk);
	free(in.host_turns);
	free(in.all_turns);
	free(in.column);
	free(in.hosts);
	free(in.flow);
	free(in.shortest);
}

/* Lists the links from one end to another. Returns whether the route arrives. */
static bool trace(const struct walk *walk, uint32_t from, uint32_t to, uint32_t path[HOP_LIMIT],
		  uint32_t *length)
{
	const struct route_graph *graph = walk->graph;
	const struct route_end *end = &graph->ends[to];
	uint32_t x = graph->ends[from].sw;

	for (*length = 0; x != end->sw && *length < HOP_LIMIT;) {
		uint32_t link = walk_link(walk, x, table_port(&graph->switches[x], end->lid));

		if (link == NO_LINK)
			break;
		path[(*length)++] = link;
		x = graph->links[link].far;
	}
	return x == end->sw;
}

static double permutation(const struct walk *walk, const uint32_t *hosts, const uint32_t *to,
			  uint32_t count, uint32_t *link_flows)
{
	uint32_t path[HOP_LIMIT], length;
	double share = 0;

	memset(link_flows, 0, walk->graph->link_count * sizeof(*link_flows));
	for (uint32_t i = 0; i < count; i++) {
		trace(walk, hosts[i], hosts[to[i]], path, &length);
		while (length--)
			link_flows[path[length]]++;
	}
	for (uint32_t i = 0; i < count; i++) {
		uint32_t most = 1;

		if (!trace(walk, hosts[i], hosts[to[i]], path, &length))
			continue;
		while (length--)
			if (link_flows[path[length]] > most)
				most = link_flows[path[length]];
		share += 1.0 / most;
	}
	return count ? share / count : 0;
}

double route_permutation(const struct route_graph *graph, const uint32_t *hosts, const uint32_t *to,
			 uint32_t count, uint32_t *link_flows)
{
	struct walk walk;

	walk_init(&walk, graph);
	double share = permutation(&walk, hosts, to, count, link_flows);

	walk_free(&walk);
	return share;
}

static void shuffle(uint32_t *items, uint32_t count, unsigned short seed[3])
{
	for (uint32_t i = count - 1; i; i--) {
		uint32_t j = nrand48(seed) % (i + 1), held = items[i];

		items[i] = items[j];
		items[j] = held;
	}
}

struct route_bandwidth route_bandwidth(const struct route_graph *graph, const uint32_t *hosts,
				       uint32_t count)
{
	unsigned short seed[3] = { 0x330e, 1, 0 }; /* the sequence of srand48(1) */
	struct route_bandwidth result = { 0 };
	uint32_t *to, *flows;
	struct walk walk;

	walk_init(&walk, graph);
	ALLOC(to, count);
	ALLOC(flows, graph->link_count);
	for (int sample = 0; count > 1 && sample < SAMPLES; sample++) {
		uint32_t by = 1 + nrand48(seed) % (count - 1);

		for (uint32_t i = 0; i < count; i++)
			to[i] = (i + by) % count;
		result.shift += permutation(&walk, hosts, to, count, flows) / SAMPLES;
		for (uint32_t link = 0; link < graph->link_count; link++)
			if (flows[link] > result.shift_worst)
				result.shift_worst = flows[link];
		shuffle(to, count, seed);
		result.random += permutation(&walk, hosts, to, count, flows) / SAMPLES;
	}
	if (count > 1 && !result.shift_worst)
		result.shift_worst = 1; /* each host's own link */
	walk_free(&walk);
	free(to);
	free(flows);
	return result;
}
