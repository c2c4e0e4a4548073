/*
 * Builds and repairs the spanning trees for multicast. Each switch's parent is up from it, so no
 * turn in a tree goes down and then up. The trees thus obey the rule of the unicast routes, and add
 * no credit loop to them.
 */
#include "routing/state.h"

static bool goes_up(const struct router *router, uint32_t x, uint8_t port)
{
	return cable_at(router, x, port)->direction == DIRECTION_UP;
}

/*
 * The port that goes up to the neighbour of least `distance`, or 0 if none goes up. Successive
 * trees take equal ports in turn, which spreads the groups over the cables.
 */
static uint8_t nearest_parent(const struct router *router, uint32_t x, uint32_t tree,
			      const uint32_t *distance)
{
	uint8_t ports[ROUTE_NO_PORT];
	uint32_t count = 0, least = ROUTE_UNREACHED;

	FOR_EACH_LINK(router, x, link) {
		uint32_t y = router->far[link];

		if (!y || router->rank[y] > router->rank[x] || distance[y] > least)
			continue;
		if (distance[y] < least)
			count = 0;
		least = distance[y];
		ports[count++] = port_of(router, x, link);
	}
	return count ? ports[tree % count] : 0;
}

static uint32_t parent_of(const struct router *router, uint32_t x, uint32_t tree)
{
	return router->far[link_at(router, x, router->switches[x].parent[tree])];
}

/*
 * A tree has a root path from one top switch to its root, the switch of rank 1. Every other switch
 * joins the root path by the fewest hops up.
 */
static void build_tree(struct router *router, uint32_t tree, uint32_t top, uint32_t *distance)
{
	route_clear_distances(router, distance);
	for (uint32_t x = top; x; x = parent_of(router, x, tree)) {
		router->switches[x].parent[tree] = nearest_parent(router, x, tree, router->rank);
		distance[x] = 0;
	}
	distance[NO_SWITCH] = 0;
	for (uint32_t i = 0; i < router->present; i++) {
		uint32_t x = router->by_rank[i];
		struct known_switch *known = &router->switches[x];

		if (distance[x]) {
			known->parent[tree] = nearest_parent(router, x, tree, distance);
			distance[x] = distance[parent_of(router, x, tree)] + 1;
		}
		known->baseline_parent[tree] = known->parent[tree];
	}
}

static bool is_top(const struct router *router, uint32_t x)
{
	FOR_EACH_LINK(router, x, link)
		if (is_uplink(router, x, link))
			return false;
	return true;
}

/* The root paths are spread evenly over the top switches, so that no spine carries all groups. */
void route_build_trees(struct router *router)
{
	uint32_t *tops, *distance, count = 0;

	SCRATCH(router, tops, router->index_count);
	SCRATCH(router, distance, router->index_count);
	for (uint32_t i = 0; i < router->present; i++)
		if (is_top(router, router->by_rank[i]))
			tops[count++] = router->by_rank[i];
	for (uint32_t tree = 0; count && tree < ROUTE_TREES; tree++) {
		uint32_t nth = count < ROUTE_TREES ? tree % count : tree * count / ROUTE_TREES;

		build_tree(router, tree, tops[nth], distance);
	}
}

/*
 * A switch takes its baseline parent whenever that link goes up, and otherwise keeps its current
 * parent if it can, since each change of parent rewrites multicast tables.
 */
void route_repair_trees(struct router *router)
{
	uint32_t *depth;

	SCRATCH(router, depth, router->index_count);
	for (uint32_t tree = 0; tree < ROUTE_TREES; tree++)
		for (uint32_t i = 0; i < router->present; i++) {
			uint32_t x = router->by_rank[i];
			struct known_switch *known = &router->switches[x];

			if (goes_up(router, x, known->baseline_parent[tree]))
				known->parent[tree] = known->baseline_parent[tree];
			else if (!goes_up(router, x, known->parent[tree]))
				known->parent[tree] = nearest_parent(router, x, tree, depth);
			if (router->delta.nothing_missing)
				known->baseline_parent[tree] = known->parent[tree];
			depth[x] = depth[parent_of(router, x, tree)] + 1;
		}
}
