/*
 * Finds the leaves, and each switch's tier: its distance from the nearest one. Tiers bear only on
 * the quality of routes. With wrong ones the tables are still complete and free of credit loops.
 */
#include "routing/tiers.h"

#include "sm/base/memory.h"

/* The number of hosts on the median host's switch. */
static uint32_t typical_hosts(const struct route_graph *graph, const uint32_t *hosts)
{
	uint32_t typical = 0, total = 0;

	for (uint32_t x = 0; x < graph->switch_count; x++)
		total += hosts[x];
	for (uint32_t counted = 0; 2 * counted < total;) {
		typical++;
		for (uint32_t x = 0; x < graph->switch_count; x++)
			if (hosts[x] == typical)
				counted += typical;
	}
	return typical;
}

static uint32_t neighbour(const struct route_graph *graph, uint32_t x, uint32_t nth)
{
	return graph->links[graph->switches[x].first_link + nth].far;
}

/*
 * Whether every neighbour of x is a neighbour of `leaf` too. `next_to` is working space by switch,
 * in which the leaf's neighbours get a mark that no other leaf uses, so that it needs no clearing.
 */
static bool is_cabled_like(const struct route_graph *graph, uint32_t x, uint32_t leaf,
			   uint32_t *next_to)
{
	uint32_t mark = leaf + 1;

	for (uint32_t nth = 0; nth < graph->switches[leaf].link_count; nth++)
		next_to[neighbour(graph, leaf, nth)] = mark;
	for (uint32_t nth = 0; nth < graph->switches[x].link_count; nth++)
		if (next_to[neighbour(graph, x, nth)] != mark)
			return false;
	return true;
}

/*
 * A leaf whose hosts are off is cabled like one of the full leaves, and touches none of them. By
 * distance alone it would pass for a core, and draw down paths that lead nowhere.
 */
static bool is_empty_leaf(const struct route_graph *graph, uint32_t x, const bool *full,
			  uint32_t *next_to)
{
	if (!graph->switches[x].link_count)
		return false;
	for (uint32_t nth = 0; nth < graph->switches[x].link_count; nth++)
		if (full[neighbour(graph, x, nth)])
			return false;

	uint32_t spine = neighbour(graph, x, 0);

	for (uint32_t nth = 0; nth < graph->switches[spine].link_count; nth++) {
		uint32_t leaf = neighbour(graph, spine, nth);

		if (full[leaf] && is_cabled_like(graph, x, leaf, next_to))
			return true;
	}
	return false;
}

void route_find_tiers(const struct route_graph *graph, const uint32_t *hosts, uint32_t *tiers)
{
	uint32_t count = graph->switch_count, typical = typical_hosts(graph, hosts), leaves = 0;
	uint32_t *queue, *next_to;
	bool *full;

	ALLOCATE(queue, count);
	ALLOCATE(next_to, count);
	ALLOCATE(full, count);

	/* A spine may carry a few storage or management hosts, and must not pass for a leaf. */
	for (uint32_t x = 0; x < count; x++)
		full[x] = 2 * hosts[x] > typical;
	for (uint32_t x = 0; x < count; x++) {
		tiers[x] = ROUTE_UNREACHED;
		if (full[x] || is_empty_leaf(graph, x, full, next_to))
			queue[leaves++] = x;
	}
	route_graph_distances(graph, queue, leaves, tiers);

	for (uint32_t x = 0; x < count; x++) {
		if (tiers[x] == ROUTE_UNREACHED) {
			queue[0] = x;
			route_graph_distances(graph, queue, 1, tiers);
		}
	}
	free(queue);
	free(next_to);
	free(full);
}
