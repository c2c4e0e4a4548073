/*
 * Finds the leaves, and each switch's tier: its distance from the nearest one. Tiers bear only on
 * the quality of routes. With wrong ones the tables are still complete and free of credit loops.
 */
#include "routing/state.h"

/* The number of hosts on the median host's switch. */
static uint32_t typical_hosts(const struct router *router)
{
	uint32_t typical = 0;

	for (uint32_t counted = 0; 2 * counted < router->hosts;) {
		typical++;
		FOR_EACH_SLOT(router, x)
			if (router->switches[x].hosts == typical)
				counted += typical;
	}
	return typical;
}

/* Whether every neighbour of x is one of `leaf` too. `next_to` is working space, by slot. */
static bool is_cabled_like(const struct router *router, uint32_t x, uint32_t leaf,
			   uint32_t *next_to)
{
	FOR_EACH_LINK(router, leaf, link)
		next_to[router->far[link]] = leaf;
	FOR_EACH_LINK(router, x, link)
		if (router->far[link] && next_to[router->far[link]] != leaf)
			return false;
	return true;
}

/* A leaf whose hosts are off is cabled like one of the full leaves, and touches none of them. */
static bool is_empty_leaf(const struct router *router, uint32_t x, const bool *full,
			  uint32_t *next_to)
{
	uint32_t neighbour = NO_SWITCH;

	FOR_EACH_LINK(router, x, link) {
		if (full[router->far[link]])
			return false;
		if (!neighbour)
			neighbour = router->far[link];
	}
	FOR_EACH_LINK(router, neighbour, link)
		if (full[router->far[link]] &&
		    is_cabled_like(router, x, router->far[link], next_to))
			return true;
	return false;
}

/* Returns the tiers by slot. */
uint32_t *route_find_tiers(struct router *router)
{
	uint32_t typical = typical_hosts(router), leaves = 0;
	uint32_t *tier, *queue, *next_to;
	bool *full;

	SCRATCH(router, tier, router->index_count);
	SCRATCH(router, queue, router->index_count);
	SCRATCH(router, next_to, router->index_count);
	SCRATCH(router, full, router->index_count);
	FOR_EACH_SLOT(router, x)
		full[x] = 2 * router->switches[x].hosts > typical;
	FOR_EACH_SLOT(router, x)
		if (full[x] || is_empty_leaf(router, x, full, next_to))
			queue[leaves++] = x;
	route_clear_distances(router, tier);
	route_distances(router, queue, leaves, tier);

	/* In a part of the fabric that has no leaf, the first switch stands in for one. */
	FOR_EACH_SLOT(router, x)
		if (tier[x] == UNREACHED) {
			queue[0] = x;
			route_distances(router, queue, 1, tier);
		}
	return tier;
}
