/*
 * Gives each switch its baseline rank, its position in the up/down order of the whole fabric. Any
 * order is safe. A good one has a spine or core before all but one of the switches below it, so
 * that the shortest paths through it are legal.
 */
#include "routing/state.h"
#include "routing/tiers.h"

/* The tiers by switch index, as the usable links and the present hosts make them. */
static const uint32_t *find_tiers(struct router *router)
{
	struct route_graph graph = { .switch_count = router->index_count };
	uint32_t *hosts, *tiers;

	SCRATCH(router, graph.switches, router->index_count);
	SCRATCH(router, hosts, router->index_count);
	SCRATCH(router, tiers, router->index_count);
	ALLOCATE(graph.links, (size_t)router->index_count * router->stride);
	FOR_EACH_SLOT(router, x) {
		struct route_switch *sw = &graph.switches[x];

		hosts[x] = router->switches[x].hosts;
		sw->first_link = graph.link_count;
		FOR_EACH_LINK(router, x, link)
			if (router->far[link])
				graph.links[graph.link_count++].far = router->far[link];
		sw->link_count = graph.link_count - sw->first_link;
	}
	route_find_tiers(&graph, hosts, tiers);
	free(graph.links);
	return tiers;
}

/* How a switch is cabled to the switches that are already in the order. */
struct attachment {
	uint32_t cables; /* how many lead to them */
	uint32_t met; /* when it got the first such cable, as a serial number */
	bool ordered;
};

struct ordering {
	struct router *router;
	struct attachment *attachment; /* by switch index */
	uint32_t *order;
	uint32_t ordered, met;
};

static void append(struct ordering *ordering, uint32_t x)
{
	struct router *router = ordering->router;

	assert(x != NO_SWITCH && !ordering->attachment[x].ordered);
	router->switches[x].baseline_rank = ordering->ordered;
	ordering->order[ordering->ordered++] = x;
	ordering->attachment[x].ordered = true;
	FOR_EACH_LINK(router, x, link) {
		struct attachment *neighbour = &ordering->attachment[router->far[link]];

		if (!neighbour->cables++)
			neighbour->met = ++ordering->met;
	}
}

/* Appends a switch and then, breadth first, every switch that uplinks reach from it. */
static void append_with_all_above(struct ordering *ordering, uint32_t start)
{
	struct router *router = ordering->router;
	uint32_t head = ordering->ordered;

	append(ordering, start);
	while (head < ordering->ordered) {
		uint32_t x = ordering->order[head++];

		FOR_EACH_LINK(router, x, link)
			if (is_uplink(router, x, link) &&
			    !ordering->attachment[router->far[link]].ordered)
				append(ordering, router->far[link]);
	}
}

/*
 * Whether x is appended before y. Neighbours of ordered switches go first: the highest tier, then
 * the most cables to them, then the first met. If there is no such neighbour, another component of
 * the fabric starts with its first leaf.
 */
static bool goes_before(const struct ordering *ordering, uint32_t x, uint32_t y)
{
	const struct attachment *a = &ordering->attachment[x], *b = &ordering->attachment[y];
	const struct known_switch *switches = ordering->router->switches;

	if (!a->cables && !b->cables)
		return switches[x].tier < switches[y].tier;
	if (!a->cables || !b->cables)
		return a->cables > b->cables;
	if (switches[x].tier != switches[y].tier)
		return switches[x].tier > switches[y].tier;
	if (a->cables != b->cables)
		return a->cables > b->cables;
	return a->met < b->met;
}

void route_build_order(struct router *router)
{
	struct ordering ordering = { .router = router };
	const uint32_t *tier = find_tiers(router);

	SCRATCH(router, ordering.order, router->index_count);
	SCRATCH(router, ordering.attachment, router->index_count);
	FOR_EACH_SLOT(router, x) {
		router->switches[x].tier = tier[x];
		router->switches[x].joined_later = false;
	}
	while (ordering.ordered < router->index_count - 1) {
		uint32_t best = NO_SWITCH;

		FOR_EACH_SLOT(router, x)
			if (!ordering.attachment[x].ordered &&
			    (!best || goes_before(&ordering, x, best)))
				best = x;
		append_with_all_above(&ordering, best);
	}
}

/*
 * Moves a switch ahead of its neighbours in lower tiers. Behind them, every path through it would
 * go down and then up, and it could carry nothing between them.
 */
static void move_ahead(const struct router *router, uint32_t x, const uint32_t *tier,
		       struct keyed *keys)
{
	FOR_EACH_LINK(router, x, link) {
		uint32_t y = router->far[link];
		uint64_t ahead = MAX(keys[y].key, 2) - 1; /* never before the first switch */

		if (y && tier[y] < tier[x])
			keys[x].key = MIN(keys[x].key, ahead);
	}
}

/*
 * Finds a tier and a baseline rank for each switch that has a new cable. Switches that joined after
 * the baseline start at the end of the order. Then all of them move ahead, lower tiers first. The
 * other switches keep their order, so that their routes stay legal.
 */
void route_amend_order(struct router *router)
{
	enum { SPACING = 256 }; /* room between two ranks for the switches that move in */
	const uint32_t *tier = find_tiers(router);
	struct keyed *keys, *movers;
	uint32_t mover_count = 0;

	SCRATCH(router, keys, router->index_count);
	SCRATCH(router, movers, router->index_count);
	FOR_EACH_SLOT(router, x) {
		struct known_switch *known = &router->switches[x];
		bool has_new_cable = known->last_usable_at == UPDATE_ZERO;
		bool starts_last = known->joined_later && (has_new_cable || !known->baseline_rank);
		uint64_t start = starts_last ? router->index_count : known->baseline_rank;

		keys[x] = (struct keyed){ start * SPACING, x };
		if (has_new_cable) {
			known->tier = tier[x];
			movers[mover_count++] = (struct keyed){ tier[x], x };
		}
	}
	route_sort(movers, mover_count);
	for (uint32_t i = 0; i < mover_count; i++)
		move_ahead(router, movers[i].index, tier, keys);

	route_sort(keys + 1, router->index_count - 1);
	for (uint32_t i = 1; i < router->index_count; i++)
		router->switches[keys[i].index].baseline_rank = i - 1;
}
