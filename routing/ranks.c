/*
 * Ranks the switches that are present, which gives the current up/down order. The next rank always
 * goes to the neighbour of a ranked switch that has the lowest baseline rank. So every switch but
 * the first has a link up, which the proof in candidates.c needs, and a failure reverses few links.
 *
 * Trusted cables join switches into islands. An avoided cable is used only to attach a further
 * island to one that is ranked, so that no route crosses one unless it must.
 */
#include "routing/state.h"
#include "sm/base/sets.h"

struct ranking {
	struct router *router;
	uint32_t *by_baseline_rank;

	/* By switch index. An island is known by the index of one of its switches. */
	uint32_t *island, *island_size;
	uint32_t components;

	/* Sets of switches, with a bit for each baseline rank: */
	uint64_t *unranked;
	uint64_t *by_trusted, *by_avoided; /* next to a ranked switch, by such a cable */
	uint32_t words;
};

static void add(uint64_t *set, uint32_t baseline_rank)
{
	set[baseline_rank / 64] |= UINT64_C(1) << baseline_rank % 64;
}

static uint32_t earliest_unranked(const struct ranking *ranking, const uint64_t *among)
{
	for (uint32_t word = 0; word < ranking->words; word++) {
		uint64_t bits = ranking->unranked[word] & among[word];

		if (bits)
			return ranking->by_baseline_rank[word * 64 + __builtin_ctzll(bits)];
	}
	return NO_SWITCH;
}

/*
 * Returns the first switch of the largest island. Ranking starts there, so that a switch whose
 * cables are all avoided does not become the root that other routes must pass.
 */
static uint32_t find_islands(struct ranking *ranking)
{
	struct router *router = ranking->router;
	uint32_t largest = NO_SWITCH, largest_size = 0, *sets = sets_create(router->index_count);

	FOR_EACH_SLOT(router, x)
		FOR_EACH_LINK(router, x, link)
			if (router->far[link] > x)
				sets_join(sets, x, router->far[link]);
	FOR_EACH_SLOT(router, x) {
		ranking->island[x] = set_of(sets, x);
		ranking->island_size[ranking->island[x]] += is_present(router, x);
	}
	free(sets);

	for (uint32_t rank = 0; rank < router->index_count - 1; rank++) {
		uint32_t x = ranking->by_baseline_rank[rank];

		if (ranking->island_size[ranking->island[x]] > largest_size) {
			largest = x;
			largest_size = ranking->island_size[ranking->island[x]];
		}
	}
	return largest;
}

static void use_cable(struct router *router, uint32_t x, uint32_t link)
{
	router->far[link] = router->cables[link].peer;
	router->far[link_back(router, link)] = x;
}

/*
 * Attaches the island of x by one avoided cable, to the neighbour of lowest rank. With a second
 * cable, routes between trusted switches could take a short cut through the island.
 */
static void attach_island(struct ranking *ranking, uint32_t x)
{
	struct router *router = ranking->router;
	uint32_t best = NO_CABLE, anchor = NO_SWITCH;

	FOR_EACH_LINK(router, x, link) {
		uint32_t y = router->cables[link].peer;

		if (router->cables[link].seen_at == router->now && router->rank[y] &&
		    (!anchor || router->rank[y] < router->rank[anchor])) {
			anchor = y;
			best = link;
		}
	}
	assert(best != NO_CABLE);
	use_cable(router, x, best);
	if (router->engine == ROUTE_MINHOP || ranking->island_size[ranking->island[x]] > 1)
		return;

	/*
	 * A lone switch keeps all its cables to that island, for the sake of its hosts' bandwidth.
	 * No route can pass through it, since that would go down and then up.
	 */
	FOR_EACH_LINK(router, x, link)
		if (router->cables[link].seen_at == router->now &&
		    ranking->island[router->cables[link].peer] == ranking->island[anchor])
			use_cable(router, x, link);
}

static uint32_t next_to_rank(struct ranking *ranking)
{
	uint32_t x = earliest_unranked(ranking, ranking->by_trusted);

	if (x)
		return x;
	x = earliest_unranked(ranking, ranking->by_avoided);
	if (x) {
		attach_island(ranking, x);
		return x;
	}
	ranking->components++;
	return earliest_unranked(ranking, ranking->unranked);
}

static void give_rank(struct ranking *ranking, uint32_t x)
{
	struct router *router = ranking->router;
	struct known_switch *known = &router->switches[x];

	assert(is_present(router, x) && !router->rank[x]);
	router->by_rank[router->present++] = x;
	router->rank[x] = router->present;
	known->component = ranking->components;
	ranking->unranked[known->baseline_rank / 64] &= ~(UINT64_C(1) << known->baseline_rank % 64);
	FOR_EACH_LINK(router, x, link) {
		const struct cable *cable = &router->cables[link];

		if (cable->seen_at == router->now && !router->rank[cable->peer])
			add(router->far[link] ? ranking->by_trusted : ranking->by_avoided,
			    router->switches[cable->peer].baseline_rank);
	}
}

/* Records the link's direction, and whether the new ranks have changed it. */
static void note_direction(struct router *router, uint32_t x, uint32_t link)
{
	struct cable *cable = &router->cables[link];
	enum direction direction =
		cable->seen_at == router->now ? DIRECTION_AVOIDED : DIRECTION_ABSENT;

	if (router->far[link]) {
		direction =
			router->rank[cable->peer] < router->rank[x] ? DIRECTION_UP : DIRECTION_DOWN;
		router->delta.gained |= cable->direction == DIRECTION_ABSENT ||
					cable->direction == DIRECTION_AVOIDED;
	}
	cable->direction_changed = direction != cable->direction;
	cable->direction = direction;
	router->delta.direction_changed |= cable->direction_changed;
}

void route_assign_ranks(struct router *router)
{
	struct ranking ranking = { .router = router, .words = router->index_count / 64 + 1 };
	bool was_split = router->split;

	SCRATCH(router, ranking.by_baseline_rank, router->index_count);
	SCRATCH(router, ranking.island, router->index_count);
	SCRATCH(router, ranking.island_size, router->index_count);
	SCRATCH(router, ranking.unranked, ranking.words);
	SCRATCH(router, ranking.by_trusted, ranking.words);
	SCRATCH(router, ranking.by_avoided, ranking.words);
	router->present = 0;
	FOR_EACH_SLOT(router, x) {
		router->rank[x] = 0;
		ranking.by_baseline_rank[router->switches[x].baseline_rank] = x;
		if (is_present(router, x))
			add(ranking.unranked, router->switches[x].baseline_rank);
	}
	for (uint32_t x = find_islands(&ranking); x; x = next_to_rank(&ranking))
		give_rank(&ranking, x);
	router->split = ranking.components > 1;

	FOR_EACH_SLOT(router, x)
		FOR_EACH_LINK(router, x, link)
			note_direction(router, x, link);
	router->delta.validate_all |=
		router->delta.direction_changed && (was_split || router->split);
}
