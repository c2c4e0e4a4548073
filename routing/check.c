/* Verdicts on the tables of a graph, whoever made them. */
#include "routing/check.h"

#include "routing/alloc.h"
#include "routing/walk.h"

struct inspection {
	struct walk *walk;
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

	for (uint32_t x = 0; x < in->walk->graph->switch_count; x++) {
		in->flow[x] = end->is_host ? in->hosts[x] : 0;
		if (delivers && in->walk->hops[x] != LOST) {
			if (in->walk->hops[x] > in->shortest[x])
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
	const struct route_graph *graph = in->walk->graph;

	for (uint32_t x = 0; x < graph->switch_count; x++)
		in->column[x] = table_port(&graph->switches[x], lid);
	walk_column(in->walk, in->column, end->sw);
	count_faults(in, end, lid);
	if (in->column[end->sw] != end->port)
		return;
	for (uint32_t i = in->walk->arrived - 1; i; i--) {
		uint32_t x = in->walk->order[i], link = in->walk->next[x];
		uint32_t far = graph->links[link].far;

		turn_add(&in->all_turns[link], in->column[far]);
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

	return x->sw != y->sw ? COMPARE(x->sw, y->sw) : x->lid - y->lid;
}

static void inspect_ends(struct inspection *in)
{
	const struct route_graph *graph = in->walk->graph;
	struct route_end *ends;

	ALLOC(ends, graph->end_count);
	for (uint32_t e = 0; e < graph->end_count; e++) {
		ends[e] = graph->ends[e];
		in->hosts[ends[e].sw] += ends[e].is_host;
	}
	qsort(ends, graph->end_count, sizeof(*ends), by_switch_and_lid);
	for (uint32_t e = 0; e < graph->end_count; e++) {
		if (!e || ends[e].sw != ends[e - 1].sw) {
			in->walk->order[0] = ends[e].sw;
			walk_spread(graph, in->walk->order, 1, in->shortest);
		}
		for (uint32_t offset = 0; offset < 1U << ends[e].lmc; offset++)
			inspect_lid(in, &ends[e], ends[e].lid + offset);
	}
	free(ends);
}

void route_check(const struct route_graph *graph, struct route_verdict *verdict,
		 uint64_t *link_routes)
{
	struct walk walk;
	struct inspection in = { .walk = &walk, .verdict = verdict, .link_routes = link_routes };

	*verdict = (struct route_verdict){ 0 };
	if (link_routes)
		memset(link_routes, 0, graph->link_count * sizeof(*link_routes));
	walk_init(&walk, graph);
	ALLOC(in.host_turns, graph->link_count);
	ALLOC(in.all_turns, graph->link_count);
	ALLOC(in.column, graph->switch_count);
	ALLOC(in.hosts, graph->switch_count);
	ALLOC(in.flow, graph->switch_count);
	ALLOC(in.shortest, graph->switch_count);

	inspect_ends(&in);
	verdict->hosts_alone_loop = walk_find_loop(graph, in.host_turns, &verdict->cycle);
	if (!verdict->hosts_alone_loop)
		walk_find_loop(graph, in.all_turns, &verdict->cycle);

	walk_free(&walk);
	free(in.host_turns);
	free(in.all_turns);
	free(in.column);
	free(in.hosts);
	free(in.flow);
	free(in.shortest);
}
