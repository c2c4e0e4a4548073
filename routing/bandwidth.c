/* Estimates the fraction of line rate that tables give to traffic patterns, by counting flows. */
#include <string.h>
#include <sys/param.h>

#include "routing/walk.h"
#include "sm/base/memory.h"

/* Each flow gets an equal fraction of the busiest link on its path, or nothing if it is lost. */
static double permutation(const struct walk *walk, const uint32_t *hosts, const uint32_t *to,
			  uint32_t count, uint32_t *link_flows)
{
	const struct route_end *ends = walk->graph->ends;
	uint32_t path[WALK_HOP_LIMIT], length;
	double fraction = 0;

	memset(link_flows, 0, walk->graph->link_count * sizeof(*link_flows));
	for (uint32_t i = 0; i < count; i++) {
		walk_path(walk, ends[hosts[i]].sw, &ends[hosts[to[i]]], path, &length);
		for (uint32_t hop = 0; hop < length; hop++)
			link_flows[path[hop]]++;
	}
	for (uint32_t i = 0; i < count; i++) {
		uint32_t most = 1;

		if (!walk_path(walk, ends[hosts[i]].sw, &ends[hosts[to[i]]], path, &length))
			continue;
		for (uint32_t hop = 0; hop < length; hop++)
			most = MAX(most, link_flows[path[hop]]);
		fraction += 1.0 / most;
	}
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
