/*
 * Ranks the switches that are present: always the one of first priority among those next to a
 * ranked switch. So every switch but the first has a way up, and a failure turns few cables round.
 *
 * Trusted cables join switches into islands. Avoided cables are used only to hang each further
 * island from one that is ranked, so that no route crosses one unless it must.
 */
#include "routing/state.h"

struct ranking {
	struct router *router;
	uint32_t *by_priority, *island, *island_size;
	uint32_t words, parts;

	/* Unranked switches, as a bit for each priority: */
	uint64_t *waiting, *by_trusted, *by_any; /* all; next to a ranked one, by such a cable */
};

static void add(uint64_t *set, uint32_t bit)
{
	set[bit / 64] |= UINT64_C(1) << bit % 64;
}

static uint32_t first_waiting(const struct ranking *ranking, const uint64_t *among)
{
	for (uint32_t word = 0; word < ranking->words; word++) {
		uint64_t bits = ranking->waiting[word] & among[word];

		if (bits)
			return ranking->by_priority[word * 64 + __builtin_ctzll(bits)];
	}
	return NOWHERE;
}

/* An island is named after its switch of first priority. Returns the largest. */
static uint32_t find_islands(struct ranking *ranking)
{
	struct router *router = ranking->router;
	uint32_t largest = NOWHERE, *queue, *hops;

	BORROW(router, queue, router->count);
	memset(BORROW(router, hops, router->count), 0xff, router->count * sizeof(*hops));
	for (uint32_t priority = 0; priority < router->count - 1; priority++) {
		uint32_t x = queue[0] = ranking->by_priority[priority];

		if (!is_present(router, x) || ranking->island[x])
			continue;
		ranking->island_size[x] = route_spread(router, queue, 1, hops);
		for (uint32_t i = 0; i < ranking->island_size[x]; i++)
			ranking->island[queue[i]] = x;
		if (ranking->island_size[x] > ranking->island_size[largest])
			largest = x;
	}
	return largest;
}

static void use_cable(struct router *router, uint32_t x, uint32_t link)
{
	router->far[link] = router->cables[link].peer;
	router->far[link_back(router, link)] = x;
}

/* A lone switch may keep all its cables to that island: down to it and up again is no route. */
static void hang_island(struct ranking *ranking, uint32_t x)
{
	struct router *router = ranking->router;
	uint32_t best = 0, anchor = NOWHERE;

	FOR_EACH_LINK(router, x, link) {
		uint32_t y = router->cables[link].peer;

		if (router->cables[link].seen == router->now && router->rank[y] &&
		    (!anchor || router->rank[y] < router->rank[anchor])) {
			anchor = y;
			best = link;
		}
	}
	use_cable(router, x, best);
	if (router->engine == ROUTE_MINHOP || ranking->island_size[ranking->island[x]] > 1)
		return;
	FOR_EACH_LINK(router, x, link)
		if (router->cables[link].seen == router->now &&
		    ranking->island[router->cables[link].peer] == ranking->island[anchor])
			use_cable(router, x, link);
}

static uint32_t next_to_rank(struct ranking *ranking)
{
	uint32_t x = first_waiting(ranking, ranking->by_trusted);

	if (x)
		return x;
	x = first_waiting(ranking, ranking->by_any);
	if (x) {
		hang_island(ranking, x);
		return x;
	}
	ranking->parts++;
	return first_waiting(ranking, ranking->waiting);
}

static void give_rank(struct ranking *ranking, uint32_t x)
{
	struct router *router = ranking->router;
	struct slot *slot = &router->slots[x];

	router->order[router->present++] = x;
	router->rank[x] = router->present;
	slot->part = ranking->parts;
	ranking->waiting[slot->priority / 64] &= ~(UINT64_C(1) << slot->priority % 64);
	FOR_EACH_LINK(router, x, link) {
		const struct cable *cable = &router->cables[link];

		if (cable->seen == router->now && !router->rank[cable->peer])
			add(router->far[link] ? ranking->by_trusted : ranking->by_any,
			    router->slots[cable->peer].priority);
	}
}

static void note_ways(struct router *router, uint32_t x)
{
	router->slots[x].turned = false;
	FOR_EACH_LINK(router, x, link) {
		struct cable *cable = &router->cables[link];
		enum way way = cable->seen == router->now ? WAY_SHUNNED : WAY_NONE;

		if (router->far[link])
			way = router->rank[cable->peer] < router->rank[x] ? WAY_UP : WAY_DOWN;
		router->news.gained |= way >= WAY_UP && cable->way < WAY_UP;
		cable->turned = way != cable->way;
		cable->way = way;
		router->slots[x].turned |= cable->turned;
	}
	router->news.turned |= router->slots[x].turned;
}

void route_rank(struct router *router)
{
	struct ranking ranking = { .router = router, .words = router->count / 64 + 1 };

	BORROW(router, ranking.by_priority, router->count);
	BORROW(router, ranking.island, router->count);
	BORROW(router, ranking.island_size, router->count);
	BORROW(router, ranking.waiting, 3 * ranking.words);
	ranking.by_trusted = ranking.waiting + ranking.words;
	ranking.by_any = ranking.by_trusted + ranking.words;
	router->present = 0;
	FOR_EACH_SLOT(router, x) {
		router->rank[x] = 0;
		ranking.by_priority[router->slots[x].priority] = x;
		if (is_present(router, x))
			add(ranking.waiting, router->slots[x].priority);
	}
	for (uint32_t x = find_islands(&ranking); x; x = next_to_rank(&ranking))
		give_rank(&ranking, x);
	FOR_EACH_SLOT(router, x)
		note_ways(router, x);
	router->news.upheaval |= router->news.turned && (router->split || ranking.parts > 1);
	router->split = ranking.parts > 1;
}
