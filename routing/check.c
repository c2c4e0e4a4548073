/* Follows every route of a graph's tables, to find lost routes, detours and credit loops. */
#include "routing/check.h"

#include <pthread.h>
#include <string.h>

#include "routing/walk.h"
#include "sm/base/memory.h"

/*
 * Tables are stored by switch, so following one LID at a time misses the cache at every step. The
 * LIDs of one switch, the target, are therefore taken in batches, and a set of them is one word.
 */
enum { BATCH = 32 };

struct batch {
	uint32_t target, count;
	const struct route_end *end_ports[BATCH];
	uint16_t lids[BATCH];

	/* By switch, and then by position in the batch: */
	uint8_t (*entries)[BATCH];
	uint32_t (*flow)[BATCH];
};

/* What has crossed a link and gone on by one of 64 ports. Few switches have more. */
struct crossings {
	uint64_t turns[2]; /* a bit for each port: from hosts, and from switches alone */
	uint64_t routes; /* from hosts to hosts */
};

/* One thread's share of the end ports. */
struct inspection {
	const struct route_graph *graph;
	const struct route_end *first, *end;
	pthread_t thread;
	bool is_threaded;
	struct walk walk;
	struct route_verdict verdict;
	struct crossings *crossings[PORTS / 64]; /* by a port set's word, and then by link */
	struct batch batch;

	/* By switch: */
	uint32_t *hosts;
	uint32_t *distance; /* to the target; not measured for one without hosts */
	uint32_t *queue; /* from near to far */
	uint8_t *entries; /* for one LID */
	uint32_t *flow; /* routes from hosts to that LID, if it is a host's */
};

static void measure_distances(struct inspection *in)
{
	for (uint32_t x = 0; x < in->graph->switch_count; x++)
		in->distance[x] = ROUTE_UNREACHED;
	in->queue[0] = in->batch.target;
	route_graph_distances(in->graph, in->queue, 1, in->distance);
}

/* The senders at a switch are its hosts and the switch itself. */
static void count_faults(struct inspection *in, uint16_t lid, bool delivered)
{
	struct route_verdict *verdict = &in->verdict;

	for (uint32_t x = 0; x < in->graph->switch_count; x++) {
		if (delivered && in->walk.hops[x] != LOST) {
			if ((uint32_t)in->walk.hops[x] > in->distance[x])
				verdict->detoured_pairs += in->flow[x];
			continue;
		}
		verdict->lost_host_pairs += in->flow[x];
		verdict->lost_other_pairs += 1 + in->hosts[x] - in->flow[x];
		if (verdict->lost_count < ROUTE_LOST_EXAMPLES)
			verdict->lost[verdict->lost_count++] = (struct route_loss){ x, lid };
	}
}

/* Only a base LID's routes are counted on the links. */
static bool counts_routes(const struct inspection *in, uint32_t nth)
{
	return in->batch.lids[nth] == in->batch.end_ports[nth]->lid;
}

static inline void cross(struct inspection *in, uint32_t link, uint8_t next_port, uint32_t flow,
			 bool counts)
{
	struct crossings *at = &in->crossings[next_port / 64][link];

	at->turns[!flow] |= UINT64_C(1) << next_port % 64;
	at->routes += counts * flow;
}

/* Follows one LID of the batch, wherever its entries lead. */
static void inspect_lid(struct inspection *in, uint32_t nth)
{
	const struct route_end *end_port = in->batch.end_ports[nth];
	const struct walk *walk = &in->walk;
	bool delivered = in->batch.entries[end_port->sw][nth] == end_port->port;

	for (uint32_t x = 0; x < in->graph->switch_count; x++) {
		in->entries[x] = in->batch.entries[x][nth];
		in->flow[x] = end_port->is_host ? in->hosts[x] : 0;
	}
	walk_follow(&in->walk, in->entries, end_port->sw);
	count_faults(in, in->batch.lids[nth], delivered);
	for (uint32_t i = walk->arriver_count - 1; delivered && i; i--) {
		uint32_t x = walk->arrivers[i], far = walk->far[x];

		cross(in, walk->next[x], in->entries[far], in->flow[x], counts_routes(in, nth));
		in->flow[far] += in->flow[x];
	}
}

/* The hosts' LIDs that every switch sends one hop nearer, which rules out losses and detours. */
static uint32_t find_direct_lids(const struct inspection *in)
{
	const struct batch *batch = &in->batch;
	uint32_t direct = 0;

	for (uint32_t nth = 0; nth < batch->count; nth++)
		if (batch->end_ports[nth]->is_host &&
		    batch->entries[batch->target][nth] == batch->end_ports[nth]->port)
			direct |= 1U << nth;
	for (uint32_t x = 0; direct && x < in->graph->switch_count; x++) {
		for (uint32_t nth = 0; x != batch->target && nth < batch->count; nth++) {
			uint32_t link = walk_link(&in->walk, x, batch->entries[x][nth]);

			if (link == NO_LINK ||
			    in->distance[in->graph->links[link].far] >= in->distance[x])
				direct &= ~(1U << nth);
		}
	}
	return direct;
}

/* The switches come in the order of their distance, which the processor cannot foresee. */
static void prefetch_links(const struct inspection *in, uint32_t x)
{
	const struct route_switch *sw = &in->graph->switches[x];

	for (uint32_t link = sw->first_link; link < sw->first_link + sw->link_count; link += 2) {
		__builtin_prefetch(&in->crossings[0][link]);
		__builtin_prefetch(&in->graph->links[link]);
	}
}

/* Direct LIDs all go from far switches to near ones, so one pass sends them together. */
static void inspect_direct_lids(struct inspection *in, uint32_t direct)
{
	const struct walk walk = in->walk; /* copies, which the stores below cannot alias */
	const struct route_link *links = in->graph->links;
	const struct batch batch = in->batch;
	uint32_t counted = 0;

	for (uint32_t nth = 0; nth < batch.count; nth++)
		counted |= (uint32_t)counts_routes(in, nth) << nth;
	memset(batch.flow, 0, in->graph->switch_count * sizeof(*batch.flow));
	for (uint32_t i = in->graph->switch_count - 1; i; i--) {
		uint32_t x = in->queue[i], hosts = in->hosts[x];

		prefetch_links(in, in->queue[i - 1]);
		for (uint32_t nth = 0; nth < batch.count; nth++) {
			if (!(direct >> nth & 1))
				continue;
			uint32_t link = walk_link(&walk, x, batch.entries[x][nth]);
			uint32_t far = links[link].far, flow = batch.flow[x][nth] + hosts;

			cross(in, link, batch.entries[far][nth], flow, counted >> nth & 1);
			batch.flow[far][nth] += flow;
		}
	}
}

static void inspect_batch(struct inspection *in)
{
	const struct walk walk = in->walk;
	const struct batch batch = in->batch;

	/* A pass for one LID alone lets the processor fetch from many tables at once. */
	for (uint32_t x = 0; batch.count && x < in->graph->switch_count; x++)
		batch.entries[x][0] = walk_port(&walk, x, batch.lids[0]);
	for (uint32_t x = 0; x < in->graph->switch_count; x++)
		for (uint32_t nth = 1; nth < batch.count; nth++)
			batch.entries[x][nth] = walk_port(&walk, x, batch.lids[nth]);
	uint32_t direct = find_direct_lids(in);

	if (direct)
		inspect_direct_lids(in, direct);
	for (uint32_t nth = 0; nth < batch.count; nth++)
		if (!(direct >> nth & 1))
			inspect_lid(in, nth);
	in->batch.count = 0;
}

static void add_to_batch(struct inspection *in, const struct route_end *end_port, uint16_t lid)
{
	struct batch *batch = &in->batch;
	bool is_new_target = end_port->sw != batch->target;

	if (batch->count == BATCH || (batch->count && is_new_target))
		inspect_batch(in);
	batch->target = end_port->sw;
	if (is_new_target && in->hosts[batch->target])
		measure_distances(in);
	batch->end_ports[batch->count] = end_port;
	batch->lids[batch->count++] = lid;
}

static int by_switch_and_lid(const void *left, const void *right)
{
	const struct route_end *a = left, *b = right;

	if (a->sw != b->sw)
		return a->sw < b->sw ? -1 : 1;
	return a->lid - b->lid;
}

static void *inspect(void *argument)
{
	struct inspection *in = argument;

	for (const struct route_end *each = in->first; each < in->end; each++)
		for (uint32_t offset = 0; offset < 1U << each->lmc; offset++)
			add_to_batch(in, each, each->lid + offset);
	inspect_batch(in);
	return NULL;
}

static void inspection_init(struct inspection *in, const struct route_graph *graph,
			    const struct plan *plan)
{
	*in = (struct inspection){ .graph = graph, .batch.target = UINT32_MAX };
	walk_init(&in->walk, graph);
	in->walk.plan = plan;
	for (int word = 0; word < PORTS / 64; word++)
		ALLOCATE(in->crossings[word], graph->link_count);
	ALLOCATE(in->hosts, graph->switch_count);
	ALLOCATE(in->distance, graph->switch_count);
	ALLOCATE(in->batch.entries, graph->switch_count);
	ALLOCATE(in->batch.flow, graph->switch_count);
	ALLOCATE(in->entries, graph->switch_count);
	ALLOCATE(in->flow, graph->switch_count);
	ALLOCATE(in->queue, graph->switch_count);
	for (uint32_t e = 0; e < graph->end_count; e++)
		in->hosts[graph->ends[e].sw] += graph->ends[e].is_host;
}

static void inspection_free(struct inspection *in)
{
	walk_free(&in->walk);
	for (int word = 0; word < PORTS / 64; word++)
		free(in->crossings[word]);
	free(in->hosts);
	free(in->distance);
	free(in->batch.entries);
	free(in->batch.flow);
	free(in->entries);
	free(in->flow);
	free(in->queue);
}

static bool find_loop(const struct inspection *shares, unsigned int count, bool hosts_alone,
		      struct route_cycle *cycle)
{
	const struct route_graph *graph = shares->graph;
	struct port_set *turns;

	ALLOCATE(turns, graph->link_count);
	for (const struct inspection *in = shares; in < shares + count; in++) {
		for (uint32_t link = 0; link < graph->link_count; link++) {
			for (int word = 0; word < PORTS / 64; word++) {
				const uint64_t *ports = in->crossings[word][link].turns;

				turns[link].words[word] |= ports[0] | (hosts_alone ? 0 : ports[1]);
			}
		}
	}
	bool found = walk_find_loop(graph, turns, cycle);

	free(turns);
	return found;
}

static void add_findings(const struct inspection *in, struct route_verdict *verdict,
			 uint64_t *link_routes)
{
	const struct route_verdict *found = &in->verdict;

	verdict->lost_host_pairs += found->lost_host_pairs;
	verdict->lost_other_pairs += found->lost_other_pairs;
	verdict->detoured_pairs += found->detoured_pairs;
	for (uint32_t i = 0; i < found->lost_count && verdict->lost_count < ROUTE_LOST_EXAMPLES;
	     i++)
		verdict->lost[verdict->lost_count++] = found->lost[i];
	for (int word = 0; link_routes && word < PORTS / 64; word++)
		for (uint32_t link = 0; link < in->graph->link_count; link++)
			link_routes[link] += in->crossings[word][link].routes;
}

void walk_check(const struct route_graph *graph, const struct plan *plan, unsigned int threads,
		struct route_verdict *verdict, uint64_t *link_routes)
{
	struct route_end *ends = duplicate(graph->ends, graph->end_count * sizeof(*ends));
	struct inspection *shares = allocate(threads, sizeof(*shares));

	sort(ends, graph->end_count, sizeof(*ends), by_switch_and_lid);
	for (size_t i = 0; i < threads; i++) {
		struct inspection *in = &shares[i];

		inspection_init(in, graph, plan);
		in->first = ends + i * graph->end_count / threads;
		in->end = ends + (i + 1) * graph->end_count / threads;
		in->is_threaded = i && !pthread_create(&in->thread, NULL, inspect, in);
	}
	*verdict = (struct route_verdict){ 0 };
	if (link_routes)
		memset(link_routes, 0, graph->link_count * sizeof(*link_routes));
	for (struct inspection *in = shares; in < shares + threads; in++) {
		if (in->is_threaded)
			pthread_join(in->thread, NULL);
		else
			inspect(in);
		add_findings(in, verdict, link_routes);
	}
	verdict->hosts_alone_loop = find_loop(shares, threads, true, &verdict->cycle);
	if (!verdict->hosts_alone_loop)
		find_loop(shares, threads, false, &verdict->cycle);
	for (size_t i = 0; i < threads; i++)
		inspection_free(&shares[i]);
	free(shares);
	free(ends);
}

void route_check(const struct route_graph *graph, struct route_verdict *verdict,
		 uint64_t *link_routes)
{
	walk_check(graph, NULL, CHECK_THREADS, verdict, link_routes);
}
