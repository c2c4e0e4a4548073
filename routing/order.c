/*
 * Gives each switch its place in the planned order. Any order is safe. A good one has a spine or
 * core before all but one of the switches below it, so that shortest paths through it are legal.
 */
#include "routing/state.h"

struct standing {
	uint32_t cables; /* to switches that are placed */
	uint32_t met; /* counts up as switches get their first such cable */
	bool placed;
};

struct placing {
	struct router *router;
	struct standing *standing; /* by slot */
	uint32_t *by_place;
	uint32_t placed, met;
};

static void place(struct placing *placing, uint32_t x)
{
	struct router *router = placing->router;

	router->slots[x].place = placing->placed;
	placing->by_place[placing->placed++] = x;
	placing->standing[x].placed = true;
	FOR_EACH_LINK(router, x, link) {
		struct standing *neighbour = &placing->standing[router->far[link]];

		if (!neighbour->cables++)
			neighbour->met = ++placing->met;
	}
}

/* Places a switch and then, breadth first, all that risers reach from it. */
static void place_with_all_above(struct placing *placing, uint32_t start)
{
	struct router *router = placing->router;
	uint32_t head = placing->placed;

	place(placing, start);
	while (head < placing->placed) {
		uint32_t x = placing->by_place[head++];

		FOR_EACH_LINK(router, x, link)
			if (is_riser(router, x, link) &&
			    !placing->standing[router->far[link]].placed)
				place(placing, router->far[link]);
	}
}

/*
 * Switches next to placed ones go first: the highest, then the best connected, then the first met.
 * If there are none, a new part of the fabric starts with its first leaf.
 */
static bool goes_before(const struct placing *placing, uint32_t x, uint32_t y)
{
	const struct standing *a = &placing->standing[x], *b = &placing->standing[y];
	const struct slot *slots = placing->router->slots;

	if (!a->cables && !b->cables)
		return slots[x].tier < slots[y].tier;
	if (!a->cables || !b->cables)
		return a->cables > b->cables;
	if (slots[x].tier != slots[y].tier)
		return slots[x].tier > slots[y].tier;
	if (a->cables != b->cables)
		return a->cables > b->cables;
	return a->met < b->met;
}

void route_plan_order(struct router *router)
{
	struct placing placing = { .router = router };
	const uint32_t *tier = route_find_tiers(router);

	SCRATCH(router, placing.by_place, router->slot_count);
	SCRATCH(router, placing.standing, router->slot_count);
	FOR_EACH_SLOT(router, x) {
		router->slots[x].tier = tier[x];
		router->slots[x].unplanned = false;
	}
	while (placing.placed < router->slot_count - 1) {
		uint32_t best = NOWHERE;

		FOR_EACH_SLOT(router, x)
			if (!placing.standing[x].placed &&
			    (!best || goes_before(&placing, x, best)))
				best = x;
		place_with_all_above(&placing, best);
	}
}

/* Moves a switch ahead of those below it, or it could carry nothing between them. */
static void move_ahead(const struct router *router, uint32_t x, const uint32_t *tier,
		       struct keyed *places)
{
	FOR_EACH_LINK(router, x, link) {
		uint32_t y = router->far[link];
		uint64_t ahead = MAX(places[y].key, 2) - 1; /* never before the first switch */

		if (y && tier[y] < tier[x])
			places[x].key = MIN(places[x].key, ahead);
	}
}

/*
 * Finds a tier and a place for each switch that has a new cable. Those that the plan never saw
 * start at the end. Then all move ahead, lower tiers first; the other switches keep their order.
 */
void route_amend_order(struct router *router)
{
	enum { SPACING = 256 }; /* room between two places for those that move in */
	const uint32_t *tier = route_find_tiers(router);
	struct keyed *places, *movers;
	uint32_t mover_count = 0;

	SCRATCH(router, places, router->slot_count);
	SCRATCH(router, movers, router->slot_count);
	FOR_EACH_SLOT(router, x) {
		struct slot *slot = &router->slots[x];
		bool has_new_cable = slot->away_since == THE_START;
		bool starts_last = slot->unplanned && (has_new_cable || !slot->place);
		uint64_t start = starts_last ? router->slot_count : slot->place;

		places[x] = (struct keyed){ start * SPACING, x };
		if (has_new_cable) {
			slot->tier = tier[x];
			movers[mover_count++] = (struct keyed){ tier[x], x };
		}
	}
	route_sort(movers, mover_count);
	for (uint32_t i = 0; i < mover_count; i++)
		move_ahead(router, movers[i].index, tier, places);

	route_sort(places + 1, router->slot_count - 1);
	for (uint32_t i = 1; i < router->slot_count; i++)
		router->slots[places[i].index].place = i - 1;
}
