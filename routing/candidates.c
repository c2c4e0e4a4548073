/*
 * Finds the candidates: the first hops of the shortest legal paths to a switch, by one
 * breadth-first search from it. Any choice among them is free of credit loops, because a down hop
 * leads only to a switch whose candidates all go down.
 *
 * That rule still leaves no switch without a path. The reached switch of lowest rank can only go
 * down, so all its neighbours may send to it and are reached too. It therefore has no neighbour of
 * lower rank, and is the first switch, which every other switch can reach by going up.
 */
#include "routing/candidates.h"

void route_candidates_init(struct candidates *candidates, struct router *router)
{
	size_t switches = router->index_count, links = switches * router->stride;

	*candidates = (struct candidates){ .router = router };
	SCRATCH(router, candidates->far_port, links);
	SCRATCH(router, candidates->ports, links);
	SCRATCH(router, candidates->feeders, links);
	SCRATCH(router, candidates->queue, switches);
	SCRATCH(router, candidates->hops, switches);
	SCRATCH(router, candidates->goes_up, switches);
	SCRATCH(router, candidates->count, switches);
	SCRATCH(router, candidates->feeders_of, switches);
	FOR_EACH_SLOT(router, x)
		FOR_EACH_LINK(router, x, link)
			candidates->far_port[link] = router->cables[link].peer_port;
}

/* Makes y a candidate of each neighbour x that may hop to it and has no shorter path. */
static void offer_to_neighbours(struct candidates *candidates, uint32_t y)
{
	struct candidates c = *candidates; /* a copy, which the stores below cannot alias */
	const uint32_t *far = c.router->far, *rank = c.router->rank, stride = c.router->stride;
	uint32_t hops = c.hops[y] + 1;

	/* Switches up to this rank may not send to y. That always bars NO_SWITCH, of rank 0. */
	uint32_t barred_up_to = c.goes_up[y] ? rank[y] : 0;
	uint32_t up_beyond = c.router->engine == ROUTE_UPDN ? rank[y] : UINT32_MAX;

	FOR_EACH_LINK(c.router, y, link) {
		uint32_t x = far[link];

		if (c.hops[x] < hops || rank[x] <= barred_up_to)
			continue;
		if (c.hops[x] == ROUTE_UNREACHED) {
			c.hops[x] = hops;
			c.queue[candidates->reached++] = x;
		}
		c.goes_up[x] |= rank[x] > up_beyond;
		c.ports[x * stride + c.count[x]++] = c.far_port[link];
		c.feeders[c.feeder_count++] = x << 8 | c.far_port[link];
	}
	candidates->feeder_count = c.feeder_count;
}

void route_find_candidates(struct candidates *c, uint32_t target)
{
	const struct router *router = c->router;

	route_clear_distances(router, c->hops);
	memset(c->goes_up, 0, router->index_count * sizeof(*c->goes_up));
	memset(c->count, 0, router->index_count * sizeof(*c->count));
	c->queue[0] = c->target = target;
	c->hops[target] = 0;
	c->reached = 1;
	c->feeder_count = 0;
	for (uint32_t head = 0; head < c->reached; head++) {
		uint32_t y = c->queue[head], farthest = c->hops[c->queue[c->reached - 1]];

		/* Once all are reached, the farthest switches are nobody's next hop. */
		c->feeders_of[y].first = c->feeder_count;
		if (c->reached < router->present || c->hops[y] < farthest)
			offer_to_neighbours(c, y);
		c->feeders_of[y].end = c->feeder_count;
	}
}

bool route_is_candidate(const struct candidates *candidates, uint32_t link)
{
	const struct router *router = candidates->router;
	uint32_t x = link / router->stride;

	return memchr(candidates->ports + link_at(router, x, 0), port_of(router, x, link),
		      candidates->count[x]);
}
