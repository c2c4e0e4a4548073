/*
 * Chooses tiers, and the order in which switches are ranked. Both bear only on the quality of
 * routes: in any order the tables are complete and free of credit loops.
 */
#include "routing/state.h"

/* Hops from the first `count` switches in `queue` to those still FAR. Returns all it queued. */
uint32_t route_spread(const struct router *router, uint32_t *queue, uint32_t count, uint32_t *hops)
{
	hops[NOWHERE] = 0;
	for (uint32_t i = 0; i < count; i++)
		hops[queue[i]] = 0;
	for (uint32_t head = 0; head < count; head++)
		FOR_EACH_LINK(router, queue[head], link)
			if (hops[router->far[link]] == FAR) {
				hops[router->far[link]] = hops[queue[head]] + 1;
				queue[count++] = router->far[link];
			}
	return count;
}

/* The number of hosts on the median host's switch. */
static uint32_t typical_hosts(const struct router *router)
{
	uint32_t typical = 0;

	for (uint32_t counted = 0; 2 * counted < router->hosts;) {
		typical++;
		FOR_EACH_SLOT(router, x)
			counted += router->slots[x].hosts == typical ? typical : 0;
	}
	return typical;
}

static bool covers_neighbours(const struct router *router, uint32_t leaf, uint32_t x,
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
	uint32_t neighbour = NOWHERE;

	FOR_EACH_LINK(router, x, link) {
		if (full[router->far[link]])
			return false;
		neighbour = neighbour ? neighbour : router->far[link];
	}
	FOR_EACH_LINK(router, neighbour, link)
		if (full[router->far[link]] &&
		    covers_neighbours(router, router->far[link], x, next_to))
			return true;
	return false;
}

/* A switch's tier is its distance from the nearest leaf. */
static uint32_t *find_tiers(struct router *router)
{
	uint32_t typical = typical_hosts(router), leaves = 0, *tier, *queue, *next_to;
	bool *full;

	memset(BORROW(router, tier, router->count), 0xff, router->count * sizeof(*tier));
	BORROW(router, queue, router->count);
	BORROW(router, next_to, router->count);
	BORROW(router, full, router->count);
	FOR_EACH_SLOT(router, x)
		full[x] = 2 * router->slots[x].hosts > typical;
	FOR_EACH_SLOT(router, x)
		if (full[x] || is_empty_leaf(router, x, full, next_to))
			queue[leaves++] = x;
	route_spread(router, queue, leaves, tier);
	FOR_EACH_SLOT(router, x)
		if (tier[x] == FAR) {
			queue[0] = x;
			route_spread(router, queue, 1, tier);
		}
	return tier;
}

struct placing {
	struct router *router;
	uint32_t *order, placed, seen;
	struct standing {
		uint32_t cables, seen; /* to placed switches; when the first of them was placed */
		bool placed;
	} * standing;
};

static void place(struct placing *placing, uint32_t x)
{
	struct router *router = placing->router;

	router->slots[x].priority = placing->placed;
	placing->order[placing->placed++] = x;
	placing->standing[x].placed = true;
	FOR_EACH_LINK(router, x, link)
		if (!placing->standing[router->far[link]].cables++)
			placing->standing[router->far[link]].seen = ++placing->seen;
}

/* Places a switch and all above it, so that each precedes all but one of the switches below it. */
static void lift(struct placing *placing, uint32_t start)
{
	struct router *router = placing->router;
	uint32_t head = placing->placed;

	for (place(placing, start); head < placing->placed; head++)
		FOR_EACH_LINK(router, placing->order[head], link)
			if (is_riser(router, placing->order[head], link) &&
			    !placing->standing[router->far[link]].placed)
				place(placing, router->far[link]);
}

static bool goes_before(const struct placing *placing, uint32_t x, uint32_t y)
{
	const struct standing *a = &placing->standing[x], *b = &placing->standing[y];
	const struct slot *slots = placing->router->slots;

	if (!a->cables || !b->cables) /* the first switch of a part is its first leaf */
		return a->cables || (!b->cables && slots[x].tier < slots[y].tier);
	if (slots[x].tier != slots[y].tier)
		return slots[x].tier > slots[y].tier;
	return a->cables != b->cables ? a->cables > b->cables : a->seen < b->seen;
}

void route_plan_order(struct router *router)
{
	struct placing placing = { .router = router };
	uint32_t *tier = find_tiers(router);

	BORROW(router, placing.order, router->count);
	BORROW(router, placing.standing, router->count);
	FOR_EACH_SLOT(router, x) {
		router->slots[x].tier = tier[x];
		router->slots[x].unplanned = false;
	}
	while (placing.placed < router->count - 1) {
		uint32_t best = NOWHERE;

		FOR_EACH_SLOT(router, x)
			if (!placing.standing[x].placed &&
			    (!best || goes_before(&placing, x, best)))
				best = x;
		lift(&placing, best);
	}
}

/* Moves a switch ahead of those below it, or it could carry nothing between them. */
static void move_ahead(const struct router *router, uint32_t x, const uint32_t *tier,
		       struct keyed *keys)
{
	FOR_EACH_LINK(router, x, link) {
		uint32_t y = router->far[link];
		uint64_t ahead = keys[y].key > 1 ? keys[y].key - 1 : 1; /* never before the first */

		if (y && tier[y] < tier[x] && ahead < keys[x].key)
			keys[x].key = ahead;
	}
}

/* Finds a tier and a priority for each switch that is new or has a cable that is. */
void route_amend_order(struct router *router)
{
	enum { SPACING = 256 };
	uint32_t *tier = find_tiers(router), count = 0;
	struct keyed *keys, *movers;

	BORROW(router, keys, router->count);
	BORROW(router, movers, router->count);
	FOR_EACH_SLOT(router, x) {
		struct slot *slot = &router->slots[x];
		bool last = slot->unplanned && (!slot->gap || !slot->priority);

		keys[x] =
			(struct keyed){ (uint64_t)(last ? router->count : slot->priority) * SPACING,
					x };
		if (!slot->gap) {
			slot->tier = tier[x];
			movers[count++] = (struct keyed){ tier[x], x };
		}
	}
	route_sort(movers, count);
	for (uint32_t i = 0; i < count; i++)
		move_ahead(router, movers[i].index, tier, keys);
	route_sort(keys + 1, router->count - 1);
	FOR_EACH_SLOT(router, i)
		router->slots[keys[i].index].priority = i - 1;
}
