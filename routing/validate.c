/*
 * Finds the faults of a LID route: entries that lead nowhere or break the engine's rule. A
 * forwarding loop must break the rule somewhere, so a route without faults arrives from every
 * switch, and no path needs to be followed.
 */
#include "routing/validate.h"

void route_validator_init(struct validator *validator, struct router *router)
{
	size_t count = router->index_count;

	*validator = (struct validator){ .router = router };
	SCRATCH(router, validator->faults, count);
	SCRATCH(router, validator->next_hop, count);
	SCRATCH(router, validator->goes_up, count);
	SCRATCH(router, validator->distance, count);
	SCRATCH(router, validator->steps, count * router->stride);
	FOR_EACH_SLOT(router, x)
		FOR_EACH_LINK(router, x, link) {
			bool up = router->engine == ROUTE_UPDN &&
				  router->cables[link].direction == DIRECTION_UP;

			validator->steps[port_of(router, x, link) * count + x] =
				router->far[link] << 1 | up;
		}
}

static void note_fault(struct validator *validator, uint32_t x, uint32_t target)
{
	if (x != target && validator->router->rank[x])
		validator->faults[validator->fault_count++] = x;
}

/* The rule of updn: no hop down to a switch that goes up. */
static void find_illegal_turns(struct validator *validator, uint32_t target)
{
	const uint32_t *next_hop = validator->next_hop, count = validator->router->index_count;
	uint8_t *goes_up = validator->goes_up;

	goes_up[target] = false;
	goes_up[NO_SWITCH] = 2; /* more than true, so that the same test finds every hop to it */
	for (uint32_t x = 1; x < count; x++)
		if (goes_up[next_hop[x]] > goes_up[x])
			note_fault(validator, x, target);
}

/* The rule of minhop: every hop leads nearer. */
static void find_detours(struct validator *validator, uint32_t target)
{
	const struct router *router = validator->router;
	uint32_t *distance = validator->distance;

	if (validator->distance_to != target) {
		uint32_t *queue = validator->faults; /* none are listed yet */

		queue[0] = validator->distance_to = target;
		route_clear_distances(router, distance);
		route_distances(router, queue, 1, distance);
	}
	FOR_EACH_SLOT(router, x)
		if (!validator->next_hop[x] || distance[validator->next_hop[x]] >= distance[x])
			note_fault(validator, x, target);
}

void route_validate(struct validator *validator, const uint8_t *entries, uint32_t target)
{
	const struct router *router = validator->router;
	const uint32_t *steps = validator->steps;
	size_t count = router->index_count, stride = router->stride;
	uint32_t *next_hop = validator->next_hop;
	uint8_t *goes_up = validator->goes_up;

	for (size_t x = 1; x < count; x++) {
		uint32_t step = entries[x] < stride ? steps[entries[x] * count + x] : NO_SWITCH;

		next_hop[x] = step >> 1;
		goes_up[x] = step & 1;
	}
	validator->fault_count = 0;
	if (router->engine == ROUTE_UPDN)
		find_illegal_turns(validator, target);
	else if (target)
		find_detours(validator, target);
}

void route_commit(struct validator *validator, struct lid_route *route, const uint8_t *entries)
{
	struct router *router = validator->router;

	if (!route_set_current(router, route, entries))
		return;
	route_validate(validator, route->current, route->sw);
	router->unsound |= route->current[route->sw] != route->port;
	for (uint32_t i = 0; i < validator->fault_count; i++) {
		uint32_t x = validator->faults[i];
		bool cut_off =
			router->switches[x].component != router->switches[route->sw].component;

		if (!cut_off || route->current[x] != ROUTE_NO_PORT)
			router->unsound = true;
	}
}
