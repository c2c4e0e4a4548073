/* Follows every route of a graph's tables, to find lost routes, detours and credit loops. */
#include "routing/check.h"

#include <string.h>

#include "routing/walk.h"
#include "sm/base/memory.h"

struct inspection {
	const struct route_graph *graph;
	struct walk *walk;
	struct route_verdict *verdict;
	uint64_t *link_routes;
	struct port_set *host_turns, *all_turns;

	/* By switch: */
	uint32_t *hosts;
	uint32_t *distance; /* to the switch of the LID at hand */
	uint8_t *entries;
	uint32_t *flow; /* routes from hosts to that LID, if it is a host's */
	uint32_t *queue;
};

static void measure_distances(struct inspection *in, uint32_t target)
{
	for (uint32_t x = 0; x < in->graph->switch_count; x++)
		in->distance[x] = ROUTE_UNREACHED;
	in->queue[0] = target;
	route_graph_distances(in->graph, in->queue, 1, in->distance);
}

/* The senders at a switch are its hosts and the switch itself. */
static void count_faults(struct inspection *in, uint16_t lid, bool delivered)
{
	struct route_verdict *verdict = in->verdict;

	for (uint32_t x = 0; x < in->graph->switch_count; x++) {
		if (delivered && in->walk->hops[x] != LOST) {
			if ((uint32_t)in->walk->hops[x] > in->distance[x])
				verdict->detoured_pairs += in->flow[x];
			continue;
		}
		verdict->lost_host_pairs += in->flow[x];
		verdict->lost_other_pairs += 1 + in->hosts[x] - in->flow[x];
		if (verdict->lost_count < ROUTE_LOST_EXAMPLES)
			verdict->lost[verdict->lost_count++] = (struct route_loss){ x, lid };
	}
}

/* Notes the turns of the routes that arrive, and counts them on `link_routes` if that is given. */
static void send_flows(struct inspection *in, uint64_t *link_routes)
{
	for (uint32_t i = in->walk->arriver_count - 1; i; i--) {
		uint32_t x = in->walk->arrivers[i], link = in->walk->next[x];
		uint32_t far = in->graph->links[link].far;

		port_set_add(&in->all_turns[link], in->entries[far]);
		if (!in->flow[x])
			continue;
		in->flow[far] += in->flow[x];
		port_set_add(&in->host_turns[link], in->entries[far]);
		if (link_routes)
			link_routes[link] += in->flow[x];
	}
}

static void inspect_lid(struct inspection *in, const struct route_end *end_port, uint16_t lid)
{
	const struct route_graph *graph = in->graph;
	bool delivered = walk_port(in->walk, end_port->sw, lid) == end_port->port;

	for (uint32_t x = 0; x < graph->switch_count; x++) {
		in->entries[x] = walk_port(in->walk, x, lid);
		in->flow[x] = end_port->is_host ? in->hosts[x] : 0;
	}
	walk_follow(in->walk, in->entries, end_port->sw);
	count_faults(in, lid, delivered);
	if (delivered)
		send_flows(in, lid == end_port->lid ? in->link_routes : NULL);
}

static int by_switch_and_lid(const void *left, const void *right)
{
	const struct route_end *a = left, *b = right;

	if (a->sw != b->sw)
		return a->sw < b->sw ? -1 : 1;
	return a->lid - b->lid;
}

static void inspect_end_ports(struct inspection *in)
{
	const struct route_graph *graph = in->graph;
	struct route_end *ends;

	ALLOCATE(ends, graph->end_count);
	for (uint32_t e = 0; e < graph->end_count; e++) {
		ends[e] = graph->ends[e];
		in->hosts[ends[e].sw] += ends[e].is_host;
	}
	qsort(ends, graph->end_count, sizeof(*ends), by_switch_and_lid);
	for (uint32_t e = 0; e < graph->end_count; e++) {
		if (!e || ends[e].sw != ends[e - 1].sw)
			measure_distances(in, ends[e].sw);
		for (uint32_t offset = 0; offset < 1U << ends[e].lmc; offset++)
			inspect_lid(in, &ends[e], ends[e].lid + offset);
	}
	free(ends);
}

void walk_check(struct walk *walk, struct route_verdict *verdict, uint64_t *link_routes)
{
	const struct route_graph *graph = walk->graph;
	struct inspection in = {
		.graph = graph, .walk = walk, .verdict = verdict, .link_routes = link_routes
	};

	*verdict = (struct route_verdict){ 0 };
	if (link_routes)
		memset(link_routes, 0, graph->link_count * sizeof(*link_routes));
	ALLOCATE(in.host_turns, graph->link_count);
	ALLOCATE(in.all_turns, graph->link_count);
	ALLOCATE(in.hosts, graph->switch_count);
	ALLOCATE(in.distance, graph->switch_count);
	ALLOCATE(in.entries, graph->switch_count);
	ALLOCATE(in.flow, graph->switch_count);
	ALLOCATE(in.queue, graph->switch_count);

	inspect_end_ports(&in);
	verdict->hosts_alone_loop = walk_find_loop(graph, in.host_turns, &verdict->cycle);
	if (!verdict->hosts_alone_loop)
		walk_find_loop(graph, in.all_turns, &verdict->cycle);

	free(in.host_turns);
	free(in.all_turns);
	free(in.hosts);
	free(in.distance);
	free(in.entries);
	free(in.flow);
	free(in.queue);
}

void route_check(const struct route_graph *graph, struct route_verdict *verdict,
		 uint64_t *link_routes)
{
	struct walk walk;

	walk_init(&walk, graph);
	walk_check(&walk, verdict, link_routes);
	walk_free(&walk);
}
