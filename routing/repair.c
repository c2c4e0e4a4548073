/*
 * Bends columns round failures, and lets new cables take their share. A repair always starts from
 * the planned entries, so a column is the plan's again once its faults are gone.
 */
#include "routing/settle.h"

struct repair {
	struct router *router;
	struct settling settling;

	/* The switches with a cable that has turned; with one that has come into use. */
	uint32_t *turned, turned_count;
	uint32_t *gainers, gainer_count;

	uint32_t *former_hops; /* by gainer */
	uint32_t *reached_from; /* by slot */
};

static void bend_round_faults(struct settling *settling, struct column *column)
{
	struct survey *survey = &settling->survey;

	route_begin_settling(settling, column, column->planned);
	if (!survey->fault_count) { /* then there is no need to survey them again */
		route_set_live(settling->router, column, settling->entries);
		return;
	}
	for (uint32_t i = 0; i < survey->fault_count; i++)
		route_open(settling, survey->faults[i]);
	route_settle(settling);
	route_publish(survey, column, settling->entries);
}

/*
 * With nothing missing there is no plan to go back to, and the live entries become the plan.
 * Otherwise the plan takes over only those that it has no word on: a new switch's, a moved end's.
 */
static void amend_plan(const struct router *router, struct column *column)
{
	bool may_lack_entries = column->suspect || router->news.away_since == THE_START;

	if (router->news.whole)
		route_make_live_the_plan(column);
	if (!is_bent(column) || !may_lack_entries)
		return;
	FOR_EACH_SLOT(router, x)
		if (column->planned[x] == ROUTE_NO_PORT || x == column->sw)
			column->planned[x] = column->live[x];
	if (!memcmp(column->planned, column->live, router->slot_count))
		route_make_live_the_plan(column);
}

/* Returns whether the new cables give some switch a shorter path. */
static bool resettle_gainers(struct repair *repair, const struct column *column)
{
	struct settling *settling = &repair->settling;
	const uint32_t *gainers = repair->gainers;

	for (uint32_t i = 0; i < repair->gainer_count; i++)
		repair->former_hops[i] = route_hops_from(settling, gainers[i]);
	for (uint32_t i = 0; i < repair->gainer_count; i++)
		if (was_routed_without(column, repair->router->slots[gainers[i]].away_since))
			route_open(settling, gainers[i]);
	route_settle(settling);
	for (uint32_t i = 0; i < repair->gainer_count; i++)
		if (route_hops_from(settling, gainers[i]) < repair->former_hops[i])
			return true;
	return false;
}

/* Puts entries in force, and makes those that differ part of the plan. */
static void publish_as_planned(struct settling *settling, struct column *column)
{
	const uint8_t *entries = settling->entries;
	bool was_bent = is_bent(column);

	if (was_bent)
		FOR_EACH_SLOT(settling->router, x)
			if (entries[x] != column->live[x])
				column->planned[x] = entries[x];
	route_publish(&settling->survey, column, entries);
	if (!was_bent)
		route_make_live_the_plan(column);
}

/* Offers a column the cables that were not there when it was routed. */
static void give_share(struct repair *repair, struct column *column)
{
	struct router *router = repair->router;
	struct settling *settling = &repair->settling;

	route_begin_settling(settling, column, column->live);
	if (settling->survey.fault_count) /* the fabric is split */
		return;
	route_begin_sharing(settling);
	if (resettle_gainers(repair, column)) { /* any switch may gain from a shorter path */
		for (uint32_t i = 0; i < router->present; i++)
			route_open(settling, router->by_rank[i]);
		route_settle(settling);
	}
	if (memcmp(settling->entries, column->live, router->slot_count) != 0)
		publish_as_planned(settling, column);
}

/* Follows the surveyed path from each switch, and drops the packet where one meets itself. */
static void cut_loops(struct repair *repair, uint8_t *entries)
{
	const uint32_t *onward = repair->settling.survey.onward;
	uint32_t *reached_from = repair->reached_from;

	memset(reached_from, 0, repair->router->slot_count * sizeof(*reached_from));
	FOR_EACH_SLOT(repair->router, start) {
		uint32_t x = start;

		for (; x && !reached_from[x]; x = onward[x])
			reached_from[x] = start;
		if (reached_from[x] == start)
			entries[x] = ROUTE_NO_PORT;
	}
}

/*
 * The LIDs of an absent switch keep their entries, so that its return changes little. A dead end
 * does no harm. An illegal turn, a hop over an avoided cable or a loop would, and is dropped.
 */
static void make_harmless(struct repair *repair, struct column *column)
{
	struct router *router = repair->router;
	struct survey *survey = &repair->settling.survey;
	uint8_t *entries = repair->settling.entries;

	memcpy(entries, column->live, router->slot_count);
	route_survey(survey, entries, NOWHERE);
	for (uint32_t i = 0; i < survey->fault_count; i++) {
		uint32_t x = survey->faults[i], next = survey->onward[x];

		if (survey->onward[next])
			entries[x] = ROUTE_NO_PORT;
	}
	FOR_EACH_SLOT(router, x)
		if (!survey->onward[x] && cable_at(router, x, entries[x])->way == WAY_AVOIDED)
			entries[x] = ROUTE_NO_PORT;
	if (router->engine == ROUTE_MINHOP) /* which has no rule that a loop must break */
		cut_loops(repair, entries);
	route_set_live(router, column, entries);
}

static bool is_affected(const struct repair *repair, const struct column *column)
{
	const struct router *router = repair->router;
	bool may_shorten = is_bent(column) || router->engine == ROUTE_MINHOP;

	if (column->suspect || router->news.all_suspect || (router->news.gained && may_shorten))
		return true;
	for (uint32_t i = 0; i < repair->turned_count; i++) {
		uint32_t x = repair->turned[i];

		if (cable_at(router, x, column->live[x])->turned ||
		    cable_at(router, x, column->planned[x])->turned)
			return true;
	}
	return false;
}

static void repair_column(struct repair *repair, struct column *column)
{
	const struct router *router = repair->router;

	if (!is_present(router, column->sw)) {
		if (is_affected(repair, column))
			make_harmless(repair, column);
		return;
	}
	if (is_affected(repair, column)) {
		bend_round_faults(&repair->settling, column);
		amend_plan(router, column);
	}
	if (was_routed_without(column, router->news.away_since))
		give_share(repair, column);
}

static bool has_turned_cable(const struct router *router, uint32_t x)
{
	FOR_EACH_LINK(router, x, link)
		if (router->cables[link].turned)
			return true;
	return false;
}

void route_repair_columns(struct router *router)
{
	struct repair repair = { .router = router };

	route_settling_init(&repair.settling, router);
	SCRATCH(router, repair.turned, router->slot_count);
	SCRATCH(router, repair.gainers, router->slot_count);
	SCRATCH(router, repair.former_hops, router->slot_count);
	SCRATCH(router, repair.reached_from, router->slot_count);
	for (uint32_t i = 0; i < router->present; i++) {
		uint32_t x = router->by_rank[i];

		if (has_turned_cable(router, x))
			repair.turned[repair.turned_count++] = x;
		if (router->slots[x].away_since != NEVER)
			repair.gainers[repair.gainer_count++] = x;
	}
	FOR_EACH_COLUMN(router, column) {
		if (!column->fresh)
			repair_column(&repair, column);
		column->fresh = column->suspect = false;
	}
}
