/*
 * Reroutes LIDs around failures, and rebalances them onto new cables. A repair always starts from
 * the baseline entries, so a LID route returns to its baseline once the failures are gone.
 */
#include "routing/recompute.h"

struct repair {
	struct router *router;
	struct recomputation recomputation;

	/* The switches with a link whose direction has changed, and those with a new link. */
	uint32_t *changed_switches, changed_count;
	uint32_t *new_link_switches, new_link_count;

	uint32_t *former_hops; /* by position in `new_link_switches` */
	uint32_t *reached_from; /* by switch index */
};

static void reroute_around_faults(struct recomputation *recomputation, struct lid_route *route)
{
	struct validator *validator = &recomputation->validator;

	route_begin_recomputation(recomputation, route, route->baseline);
	if (!validator->fault_count) { /* the baseline has just passed validation */
		route_set_current(recomputation->router, route, recomputation->entries);
		return;
	}
	for (uint32_t i = 0; i < validator->fault_count; i++)
		route_mark_pending(recomputation, validator->faults[i]);
	route_recompute(recomputation);
	route_commit(validator, route, recomputation->entries);
}

/*
 * Keeps the baseline complete after a repair. If no cable is missing, no return can bring the old
 * baseline back, so the current entries replace it. Otherwise the baseline takes only the entries
 * that it lacks: those of a new switch, and the last hop of an end port that has moved. Taking more
 * would make the detours around a failure permanent.
 */
static void amend_baseline(const struct router *router, struct lid_route *route)
{
	bool may_lack_entries =
		route->needs_validation || router->delta.last_usable_at == UPDATE_ZERO;

	if (router->delta.nothing_missing)
		route_make_current_the_baseline(route);
	if (!is_rerouted(route) || !may_lack_entries)
		return;
	uint8_t *baseline = route_edit_baseline(router, route);

	FOR_EACH_SLOT(router, x)
		if (baseline[x] == ROUTE_NO_PORT || x == route->sw)
			baseline[x] = route->current[x];
	if (!memcmp(route->baseline, route->current, router->index_count))
		route_make_current_the_baseline(route);
}

/* Recomputes the switches with a new link. Returns whether one of them got a shorter path. */
static bool offer_new_links(struct repair *repair, const struct lid_route *route)
{
	struct recomputation *recomputation = &repair->recomputation;
	const uint32_t *new_link_switches = repair->new_link_switches;

	for (uint32_t i = 0; i < repair->new_link_count; i++)
		repair->former_hops[i] = route_hops_from(recomputation, new_link_switches[i]);
	for (uint32_t i = 0; i < repair->new_link_count; i++)
		if (was_routed_without(
			    route, repair->router->switches[new_link_switches[i]].last_usable_at))
			route_mark_pending(recomputation, new_link_switches[i]);
	route_recompute(recomputation);
	for (uint32_t i = 0; i < repair->new_link_count; i++)
		if (route_hops_from(recomputation, new_link_switches[i]) < repair->former_hops[i])
			return true;
	return false;
}

/*
 * Commits the recomputed entries, and copies those that changed into the baseline. Otherwise the
 * next repair, which starts from the baseline, would undo the rebalance.
 */
static void commit_to_baseline(struct recomputation *recomputation, struct lid_route *route)
{
	const uint8_t *entries = recomputation->entries;
	bool was_rerouted = is_rerouted(route);

	if (was_rerouted)
		FOR_EACH_SLOT(recomputation->router, x)
			if (entries[x] != route->current[x])
				route_edit_baseline(recomputation->router, route)[x] = entries[x];
	route_commit(&recomputation->validator, route, entries);
	if (!was_rerouted)
		route_make_current_the_baseline(route);
}

/* Offers a LID route the cables that were missing when it was computed. */
static void rebalance(struct repair *repair, struct lid_route *route)
{
	struct router *router = repair->router;
	struct recomputation *recomputation = &repair->recomputation;

	route_begin_recomputation(recomputation, route, route->current);
	if (recomputation->validator.fault_count) /* the fabric is split */
		return;
	route_begin_rebalancing(recomputation);
	if (offer_new_links(repair, route)) { /* any switch may gain from a shorter path */
		for (uint32_t i = 0; i < router->present; i++)
			route_mark_pending(recomputation, router->by_rank[i]);
		route_recompute(recomputation);
	}
	if (memcmp(recomputation->entries, route->current, router->index_count) != 0)
		commit_to_baseline(recomputation, route);
}

/* Follows the path from each switch, and drops the entry at which a path meets itself. */
static void cut_loops(struct repair *repair, uint8_t *entries)
{
	const uint32_t *next_hop = repair->recomputation.validator.next_hop;
	uint32_t *reached_from = repair->reached_from;

	memset(reached_from, 0, repair->router->index_count * sizeof(*reached_from));
	FOR_EACH_SLOT(repair->router, start) {
		uint32_t x = start;

		for (; x && !reached_from[x]; x = next_hop[x])
			reached_from[x] = start;
		if (reached_from[x] == start)
			entries[x] = ROUTE_NO_PORT;
	}
}

/*
 * The LIDs of an absent switch keep their entries, so that its return changes little. Hosts may
 * still send to them, though. A dead end does no harm, but an illegal turn or a loop could deadlock
 * the fabric, and a hop over an avoided cable would defeat a drain, so such entries are dropped.
 */
static void make_harmless(struct repair *repair, struct lid_route *route)
{
	struct router *router = repair->router;
	struct validator *validator = &repair->recomputation.validator;
	uint8_t *entries = repair->recomputation.entries;

	memcpy(entries, route->current, router->index_count);
	route_validate(validator, entries, NO_SWITCH);
	for (uint32_t i = 0; i < validator->fault_count; i++) {
		uint32_t x = validator->faults[i], next = validator->next_hop[x];

		if (validator->next_hop[next])
			entries[x] = ROUTE_NO_PORT;
	}
	FOR_EACH_SLOT(router, x)
		if (!validator->next_hop[x] &&
		    cable_at(router, x, entries[x])->direction == DIRECTION_AVOIDED)
			entries[x] = ROUTE_NO_PORT;

	/* a loop breaks no rule of minhop's, so validation misses it */
	if (router->engine == ROUTE_MINHOP)
		cut_loops(repair, entries);
	route_set_current(router, route, entries);
}

/*
 * Whether the topology delta can have broken or shortened the route. Skipping the other LIDs is
 * what makes a repair fast; skipping one too many leaves a dead route in force.
 */
static bool is_affected(const struct repair *repair, const struct lid_route *route)
{
	const struct router *router = repair->router;
	bool may_shorten = is_rerouted(route) || router->engine == ROUTE_MINHOP;

	if (route->needs_validation || router->delta.validate_all ||
	    (router->delta.gained && may_shorten))
		return true;
	for (uint32_t i = 0; i < repair->changed_count; i++) {
		uint32_t x = repair->changed_switches[i];

		if (cable_at(router, x, route->current[x])->direction_changed ||
		    cable_at(router, x, route->baseline[x])->direction_changed)
			return true;
	}
	return false;
}

static void repair_lid_route(struct repair *repair, struct lid_route *route)
{
	const struct router *router = repair->router;

	if (!is_present(router, route->sw)) {
		if (is_affected(repair, route))
			make_harmless(repair, route);
		return;
	}
	if (is_affected(repair, route)) {
		reroute_around_faults(&repair->recomputation, route);
		amend_baseline(router, route);
	}
	if (was_routed_without(route, router->delta.last_usable_at))
		rebalance(repair, route);
}

static bool has_changed_cable(const struct router *router, uint32_t x)
{
	FOR_EACH_LINK(router, x, link)
		if (router->cables[link].direction_changed)
			return true;
	return false;
}

void route_repair_lid_routes(struct router *router)
{
	struct repair repair = { .router = router };

	route_recomputation_init(&repair.recomputation, router);
	SCRATCH(router, repair.changed_switches, router->index_count);
	SCRATCH(router, repair.new_link_switches, router->index_count);
	SCRATCH(router, repair.former_hops, router->index_count);
	SCRATCH(router, repair.reached_from, router->index_count);
	for (uint32_t i = 0; i < router->present; i++) {
		uint32_t x = router->by_rank[i];

		if (has_changed_cable(router, x))
			repair.changed_switches[repair.changed_count++] = x;
		if (router->switches[x].last_usable_at != NEVER)
			repair.new_link_switches[repair.new_link_count++] = x;
	}
	FOR_EACH_COLUMN(router, route) {
		if (!route->from_scratch)
			repair_lid_route(&repair, route);
		route->from_scratch = route->needs_validation = false;
	}
}
