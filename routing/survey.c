/*
 * Finds the faults of a column: entries that lead nowhere or break the engine's rule. A loop must
 * break the rule somewhere, so a column without faults is complete.
 */
#include "routing/survey.h"

void route_survey_init(struct survey *survey, struct router *router)
{
	size_t count = router->slot_count;

	*survey = (struct survey){ .router = router };
	SCRATCH(router, survey->faults, count);
	SCRATCH(router, survey->onward, count);
	SCRATCH(router, survey->goes_up, count);
	SCRATCH(router, survey->distance, count);
	SCRATCH(router, survey->steps, count * router->stride);
	FOR_EACH_SLOT(router, x)
		FOR_EACH_LINK(router, x, link) {
			bool up =
				router->engine == ROUTE_UPDN && router->cables[link].way == WAY_UP;

			survey->steps[port_of(router, x, link) * count + x] =
				router->far[link] << 1 | up;
		}
}

static void note_fault(struct survey *survey, uint32_t x, uint32_t target)
{
	if (x != target && survey->router->rank[x])
		survey->faults[survey->fault_count++] = x;
}

/* The rule of updn: no hop down to a switch that goes up. */
static void find_illegal_turns(struct survey *survey, uint32_t target)
{
	const uint32_t *onward = survey->onward, count = survey->router->slot_count;
	uint8_t *goes_up = survey->goes_up;

	goes_up[target] = false;
	goes_up[NOWHERE] = 2; /* more than true, so that the same test finds every hop to it */
	for (uint32_t x = 1; x < count; x++)
		if (goes_up[onward[x]] > goes_up[x])
			note_fault(survey, x, target);
}

/* The rule of minhop: every hop leads nearer. */
static void find_detours(struct survey *survey, uint32_t target)
{
	const struct router *router = survey->router;
	uint32_t *distance = survey->distance;

	if (survey->distance_to != target) {
		uint32_t *queue = survey->faults; /* none are listed yet */

		queue[0] = survey->distance_to = target;
		route_clear_distances(router, distance);
		route_distances(router, queue, 1, distance);
	}
	FOR_EACH_SLOT(router, x)
		if (!survey->onward[x] || distance[survey->onward[x]] >= distance[x])
			note_fault(survey, x, target);
}

void route_survey(struct survey *survey, const uint8_t *entries, uint32_t target)
{
	const struct router *router = survey->router;
	const uint32_t *steps = survey->steps;
	size_t count = router->slot_count, stride = router->stride;
	uint32_t *onward = survey->onward;
	uint8_t *goes_up = survey->goes_up;

	for (size_t x = 1; x < count; x++) {
		uint32_t step = entries[x] < stride ? steps[entries[x] * count + x] : NOWHERE;

		onward[x] = step >> 1;
		goes_up[x] = step & 1;
	}
	survey->fault_count = 0;
	if (router->engine == ROUTE_UPDN)
		find_illegal_turns(survey, target);
	else if (target)
		find_detours(survey, target);
}

void route_publish(struct survey *survey, struct column *column, const uint8_t *entries)
{
	struct router *router = survey->router;

	if (!route_set_live(router, column, entries))
		return;
	route_survey(survey, column->live, column->sw);
	router->unsound |= column->live[column->sw] != column->port;
	for (uint32_t i = 0; i < survey->fault_count; i++) {
		uint32_t x = survey->faults[i];
		bool cut_off = router->slots[x].part != router->slots[column->sw].part;

		if (!cut_off || column->live[x] != ROUTE_NO_PORT)
			router->unsound = true;
	}
}
