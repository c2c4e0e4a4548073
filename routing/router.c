/* Up/down routes in breadth-first order from the switch with the lowest GUID. */
#include "routing/router.h"

#include "routing/alloc.h"
#include "routing/walk.h"

#include <string.h>

struct router {
	enum route_engine engine;
	uint32_t switch_count, lid_count;
	uint8_t *tables, *parent;
	uint64_t changed[ROUTE_BLOCK_WORDS];
};

struct router *router_create(enum route_engine engine)
{
	struct router *router;

	ALLOC(router, 1)->engine = engine;
	memset(router->changed, 0xff, sizeof(router->changed));
	return router;
}

void router_destroy(struct router *router)
{
	if (!router)
		return;
	free(router->tables);
	free(router->parent);
	free(router);
}

static void rank_switches(struct router *router, const struct route_graph *graph, uint32_t *rank,
			  uint32_t *queue, int32_t *hops)
{
	for (uint32_t placed = 0; placed < graph->switch_count;) {
		queue[0] = NO_LINK;
		for (uint32_t x = 0; x < graph->switch_count; x++)
			if (!rank[x] && (queue[0] == NO_LINK ||
					 graph->switches[x].guid < graph->switches[queue[0]].guid))
				queue[0] = x;
		for (uint32_t i = 0, count = spread(graph, queue, 1, hops); i < count; i++) {
			const struct route_switch *sw = &graph->switches[queue[i]];

			for (uint32_t l = sw->first_link + sw->link_count; l-- > sw->first_link;)
				if (rank[graph->links[l].far])
					router->parent[queue[i]] = graph->links[l].port;
			rank[queue[i]] = ++placed;
		}
	}
}

static void route_end(struct router *router, const struct route_graph *graph,
		      const struct route_end *end, const uint32_t *rank, uint32_t *queue,
		      int32_t *hops, bool *down_only)
{
	bool any = router->engine == ROUTE_MINHOP;

	memset(hops, 0xff, graph->switch_count * sizeof(*hops));
	hops[queue[0] = end->sw] = 0;
	for (uint32_t head = 0, tail = 1; head < tail; head++) {
		uint32_t x = queue[head], count = 0;
		const struct route_link *links = &graph->links[graph->switches[x].first_link];
		uint8_t ports[PORTS];

		down_only[x] = true;
		for (uint32_t n = 0; head && n < graph->switches[x].link_count; n++) {
			uint32_t y = links[n].far;

			if (hops[y] == hops[x] - 1 && (any || rank[y] < rank[x] || down_only[y])) {
				ports[count++] = links[n].port;
				down_only[x] &= rank[y] > rank[x];
			}
		}
		for (uint32_t lid = end->lid; lid < end->lid + (1U << end->lmc); lid++)
			router->tables[(size_t)x * router->lid_count + lid] =
				count ? ports[(end->port + lid - end->lid) % count] : end->port;
		for (uint32_t n = 0; n < graph->switches[x].link_count; n++) {
			uint32_t y = links[n].far;

			if (hops[y] == LOST && (any || rank[y] > rank[x] || down_only[x]))
				hops[queue[tail++] = y] = hops[x] + 1;
		}
	}
}

void router_update(struct router *router, const struct route_graph *graph, enum route_mode mode,
		   struct route_result *result)
{
	size_t count = router->switch_count = graph->switch_count;
	uint32_t *rank, *queue;
	int32_t *hops;
	bool *down_only;

	*result = (struct route_result){ .planned = mode != ROUTE_MEND || !router->tables };
	free(router->tables);
	free(router->parent);
	for (const struct route_end *end = graph->ends; end < graph->ends + graph->end_count; end++)
		if (end->lid + (1U << end->lmc) > router->lid_count)
			router->lid_count = end->lid + (1U << end->lmc);
	memset(ALLOC(router->tables, count * router->lid_count), 0xff, count * router->lid_count);
	ALLOC(router->parent, count);
	ALLOC(rank, count);
	ALLOC(queue, count);
	ALLOC(hops, count);
	ALLOC(down_only, count);
	rank_switches(router, graph, rank, queue, hops);
	for (uint32_t e = 0; e < graph->end_count; e++)
		route_end(router, graph, &graph->ends[e], rank, queue, hops, down_only);
	free(rank);
	free(queue);
	free(hops);
	free(down_only);
}

uint8_t router_port(const struct router *router, uint32_t sw, uint16_t lid)
{
	return lid < router->lid_count ? router->tables[(size_t)sw * router->lid_count + lid]
				       : ROUTE_NO_PORT;
}

void router_block(const struct router *router, uint32_t sw, uint32_t block,
		  uint8_t ports[ROUTE_BLOCK])
{
	for (uint32_t i = 0; i < ROUTE_BLOCK; i++)
		ports[i] = router_port(router, sw, block * ROUTE_BLOCK + i);
}

const uint64_t *router_changed_blocks(const struct router *router, uint32_t sw)
{
	(void)sw;
	return router->changed;
}

void router_tree_ports(const struct router *router, uint32_t sw, uint8_t ports[ROUTE_TREES])
{
	memset(ports, router->parent[sw], ROUTE_TREES);
}
