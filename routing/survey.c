/*
 * Finds the wrong entries of a column: those that lead nowhere or break the engine's rule. A loop
 * must break it somewhere, so a column without faults is complete.
 */
#include "routing/state.h"

void route_survey_init(struct survey *survey, struct router *router)
{
	*survey = (struct survey){ .router = router };
	BORROW(router, survey->faults, router->count);
	BORROW(router, survey->onward, router->count);
	BORROW(router, survey->climbs, router->count);
	BORROW(router, survey->shortest, router->count);
	BORROW(router, survey->steps, (size_t)router->count * router->stride);
	FOR_EACH_SLOT(router, x)
		FOR_EACH_LINK(router, x, link)
			survey->steps[(size_t)port_of(router, x, link) * router->count + x] =
				router->far[link] << 1 | (router->engine == ROUTE_UPDN &&
							  router->cables[link].way == WAY_UP);
}

static void note_fault(struct survey *survey, uint32_t x, uint32_t target)
{
	if (x != target && survey->router->rank[x])
		survey->faults[survey->fault_count++] = x;
}

static void find_bad_turns(struct survey *survey, uint32_t target)
{
	const uint32_t *onward = survey->onward, count = survey->router->count;
	uint8_t *climbs = survey->climbs;

	climbs[target] = 0;
	climbs[NOWHERE] = 2; /* so that no hop may lead there */
	for (uint32_t x = 1; x < count; x++)
		if (climbs[onward[x]] > climbs[x])
			note_fault(survey, x, target);
}

static void find_detours(struct survey *survey, uint32_t target)
{
	const struct router *router = survey->router;
	uint32_t *shortest = survey->shortest;

	if (survey->measured != target) {
		memset(shortest, 0xff, router->count * sizeof(*shortest));
		survey->faults[0] = survey->measured = target;
		route_spread(router, survey->faults, 1, shortest);
	}
	FOR_EACH_SLOT(router, x)
		if (!survey->onward[x] || shortest[survey->onward[x]] >= shortest[x])
			note_fault(survey, x, target);
}

/* With a target of NOWHERE, minhop has no rule to judge by, and only `onward` is filled in. */
void route_survey(struct survey *survey, const uint8_t *entries, uint32_t target)
{
	const struct router *router = survey->router;
	const uint32_t *steps = survey->steps;
	size_t count = router->count, stride = router->stride;
	uint32_t *onward = survey->onward;
	uint8_t *climbs = survey->climbs;

	for (size_t x = 1; x < count; x++) {
		uint32_t step = entries[x] < stride ? steps[entries[x] * count + x] : NOWHERE;

		onward[x] = step >> 1;
		climbs[x] = step & 1;
	}
	survey->fault_count = 0;
	if (router->engine == ROUTE_UPDN)
		find_bad_turns(survey, target);
	else if (target)
		find_detours(survey, target);
}

/* Puts a column in force, and checks it if that changes anything. */
void route_publish(struct survey *survey, struct column *column, const uint8_t *entries)
{
	struct router *router = survey->router;

	if (!route_set_live(router, column, entries))
		return;
	route_survey(survey, column->live, column->sw);
	router->unsound |= column->live[column->sw] != column->port;
	for (uint32_t i = 0; i < survey->fault_count; i++) {
		uint32_t x = survey->faults[i];

		router->unsound |= router->slots[x].part == router->slots[column->sw].part ||
				   column->live[x] != ROUTE_NO_PORT;
	}
}
