/* Copies a graph for another thread, and measures distances in one. */
#include "routing/graph.h"

#include <string.h>

#include "sm/base/memory.h"

/* One allocation, with the blocks behind the pointers to them. */
static const uint8_t *const *copy_table(const struct route_switch *sw)
{
	uint32_t count = (sw->table_size + ROUTE_BLOCK - 1) / ROUTE_BLOCK;
	const uint8_t **table = reallocate(NULL, count, sizeof(*table) + ROUTE_BLOCK);
	uint8_t *ports = (uint8_t *)(table + count);

	for (size_t block = 0; block < count; block++)
		table[block] = memcpy(ports + block * ROUTE_BLOCK, sw->table[block], ROUTE_BLOCK);
	return table;
}

struct route_graph *route_graph_copy(const struct route_graph *graph, bool with_tables)
{
	struct route_graph *copy = duplicate(graph, sizeof(*graph));

	copy->switches = duplicate(graph->switches, graph->switch_count * sizeof(*graph->switches));
	copy->links = duplicate(graph->links, graph->link_count * sizeof(*graph->links));
	copy->ends = duplicate(graph->ends, graph->end_count * sizeof(*graph->ends));
	copy->flows = graph->flow_count
			      ? duplicate(graph->flows, graph->flow_count * sizeof(*graph->flows))
			      : NULL;
	for (uint32_t i = 0; i < copy->switch_count; i++) {
		struct route_switch *sw = &copy->switches[i];

		if (with_tables && sw->table) {
			sw->table = copy_table(sw);
		} else {
			sw->table = NULL;
			sw->table_size = 0;
		}
	}
	return copy;
}

void route_graph_destroy(struct route_graph *copy)
{
	if (!copy)
		return;
	for (uint32_t i = 0; i < copy->switch_count; i++)
		free((void *)copy->switches[i].table);
	free(copy->switches);
	free(copy->links);
	free(copy->ends);
	free(copy->flows);
	free(copy);
}

void route_graph_distances(const struct route_graph *graph, uint32_t *queue, uint32_t count,
			   uint32_t *hops)
{
	for (uint32_t i = 0; i < count; i++)
		hops[queue[i]] = 0;
	for (uint32_t head = 0; head < count; head++) {
		const struct route_switch *sw = &graph->switches[queue[head]];

		for (uint32_t nth = 0; nth < sw->link_count; nth++) {
			uint32_t far = graph->links[sw->first_link + nth].far;

			if (hops[far] == ROUTE_UNREACHED) {
				hops[far] = hops[queue[head]] + 1;
				queue[count++] = far;
			}
		}
	}
}
