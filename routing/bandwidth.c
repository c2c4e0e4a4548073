/* Estimates the fraction of line rate that tables give to traffic patterns, by counting flows. */
#include <string.h>
#include <sys/param.h>

#include "routing/walk.h"
#include "sm/base/memory.h"

struct flow {
	uint32_t at, target; /* switches */
	uint32_t most; /* flows on the busiest link of its path */
	uint16_t lid;
	uint8_t port; /* by which it leaves `at` */
};

struct crossing {
	uint32_t flow, link;
};

/*
 * Moves all flows on by one hop at a time, because the processor can fetch many table entries at
 * once only if none depends on another. A forwarding loop ends at WALK_HOP_LIMIT links.
 */
static struct crossing *send_flows(const struct walk *walk, struct flow *flows, uint32_t count,
				   size_t *crossing_count)
{
	struct crossing *crossings = NULL;
	uint32_t *moving, moving_count = 0;

	ALLOCATE(moving, count);
	for (uint32_t i = 0; i < count; i++)
		if (flows[i].at != flows[i].target)
			moving[moving_count++] = i;
	for (int hop = 0; moving_count && hop < WALK_HOP_LIMIT; hop++) {
		uint32_t left = 0;

		crossings =
			reallocate(crossings, *crossing_count + moving_count, sizeof(*crossings));
		for (uint32_t i = 0; i < moving_count; i++) {
			struct flow *flow = &flows[moving[i]];

			flow->port = walk_port(walk, flow->at, flow->lid);
		}
		for (uint32_t i = 0; i < moving_count; i++) {
			struct flow *flow = &flows[moving[i]];
			uint32_t link = walk_link(walk, flow->at, flow->port);

			if (link == NO_LINK)
				continue;
			crossings[(*crossing_count)++] = (struct crossing){ moving[i], link };
			flow->at = walk->graph->links[link].far;
			if (flow->at != flow->target)
				moving[left++] = moving[i];
		}
		moving_count = left;
	}
	free(moving);
	return crossings;
}

/* Each flow gets an equal fraction of the busiest link on its path, or nothing if it is lost. */
static double permutation(const struct walk *walk, const uint32_t *hosts, const uint32_t *to,
			  uint32_t count, uint32_t *link_flows)
{
	const struct route_end *ends = walk->graph->ends;
	size_t crossing_count = 0;
	double fraction = 0;
	struct flow *flows;

	ALLOCATE(flows, count);
	for (uint32_t i = 0; i < count; i++) {
		const struct route_end *end = &ends[hosts[to[i]]];

		flows[i] = (struct flow){
			.at = ends[hosts[i]].sw, .target = end->sw, .most = 1, .lid = end->lid
		};
	}
	struct crossing *crossings = send_flows(walk, flows, count, &crossing_count);

	memset(link_flows, 0, walk->graph->link_count * sizeof(*link_flows));
	for (size_t i = 0; i < crossing_count; i++)
		link_flows[crossings[i].link]++;
	for (size_t i = 0; i < crossing_count; i++) {
		struct flow *flow = &flows[crossings[i].flow];

		flow->most = MAX(flow->most, link_flows[crossings[i].link]);
	}
	for (uint32_t i = 0; i < count; i++)
		if (flows[i].at == flows[i].target)
			fraction += 1.0 / flows[i].most;
	free(crossings);
	free(flows);
	return count ? fraction / count : 0;
}

double route_permutation(const struct route_graph *graph, const uint32_t *hosts, const uint32_t *to,
			 uint32_t count, uint32_t *link_flows)
{
	struct walk walk;

	walk_init(&walk, graph);
	double fraction = permutation(&walk, hosts, to, count, link_flows);

	walk_free(&walk);
	return fraction;
}

static void shuffle(uint32_t *items, uint32_t count, unsigned short seed[3])
{
	for (uint32_t i = count - 1; i; i--) {
		uint32_t j = nrand48(seed) % (i + 1), held = items[i];

		items[i] = items[j];
		items[j] = held;
	}
}

/* Each sample is a shift, in which host i sends to host i + k, and a random pairing. */
struct route_bandwidth walk_bandwidth(const struct walk *walk, const uint32_t *hosts,
				      uint32_t count, int samples)
{
	const struct route_graph *graph = walk->graph;
	unsigned short seed[3] = { 0x330e, 1, 0 }; /* the sequence of srand48(1) */
	struct route_bandwidth result = { .shift_worst = count > 1 }; /* on a host's own link */
	uint32_t *to, *flows;

	ALLOCATE(to, count);
	ALLOCATE(flows, graph->link_count);
	for (int sample = 0; count > 1 && sample < samples; sample++) {
		uint32_t by = 1 + nrand48(seed) % (count - 1);

		for (uint32_t i = 0; i < count; i++)
			to[i] = (i + by) % count;
		result.shift += permutation(walk, hosts, to, count, flows) / samples;
		for (uint32_t link = 0; link < graph->link_count; link++)
			result.shift_worst = MAX(result.shift_worst, flows[link]);
		shuffle(to, count, seed);
		result.random += permutation(walk, hosts, to, count, flows) / samples;
	}
	free(to);
	free(flows);
	return result;
}

struct route_bandwidth route_bandwidth(const struct route_graph *graph, const uint32_t *hosts,
				       uint32_t count)
{
	struct walk walk;

	walk_init(&walk, graph);
	struct route_bandwidth result = walk_bandwidth(&walk, hosts, count, BANDWIDTH_SAMPLES);

	walk_free(&walk);
	return result;
}
