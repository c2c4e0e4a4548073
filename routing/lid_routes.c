/*
 * Stores the forwarding tables by destination LID, and matches them with the graph's end ports.
 * Each LID has its baseline entries, and a second array only while it is rerouted.
 */
#include "routing/entries.h"
#include "routing/state.h"

void route_widen_lid_routes(struct router *router, uint32_t capacity)
{
	uint32_t old = router->index_capacity;

	FOR_EACH_COLUMN(router, route) {
		bool rerouted = is_rerouted(route);

		route->baseline = entries_widen(route->baseline, old, capacity);
		route->current =
			rerouted ? entries_widen(route->current, old, capacity) : route->baseline;
		if (route->steered)
			route->steered = entries_widen(route->steered, old, capacity);
	}
}

/* The route of a LID, which is blank if the LID is new. Pointers to other routes become invalid. */
struct lid_route *route_for_lid(struct router *router, uint32_t lid)
{
	assert(lid < ROUTE_LID_LIMIT);
	if (lid >= router->lid_end) {
		uint32_t end = roundup(lid + lid / 8 + 1, ROUTE_BLOCK);

		GROW(router->routes, router->lid_end, end);
		router->lid_end = end;
	}
	struct lid_route *route = &router->routes[lid];

	if (!route->baseline)
		route->baseline = route->current = entries_create(router->index_capacity);
	return route;
}

/*
 * The baseline, for writing. Unless the LID is rerouted, a write changes its current entries too.
 */
uint8_t *route_edit_baseline(const struct router *router, struct lid_route *route)
{
	bool rerouted = is_rerouted(route);
	uint8_t *entries = entries_unshare(route->baseline, router->index_capacity);

	route->baseline = entries;
	if (!rerouted)
		route->current = entries;
	return entries;
}

/* The current entries, for writing. Unless the LID is rerouted, they are its baseline too. */
static uint8_t *edit_current(const struct router *router, struct lid_route *route)
{
	if (!is_rerouted(route))
		return route_edit_baseline(router, route);
	uint8_t *entries = entries_unshare(route->current, router->index_capacity);

	route->current = entries;
	return entries;
}

void route_make_current_the_baseline(struct lid_route *route)
{
	if (is_rerouted(route))
		entries_release(route->baseline);
	route->baseline = route->current;
}

void route_free_lid_routes(struct router *router)
{
	FOR_EACH_COLUMN(router, route) {
		route_make_current_the_baseline(route);
		entries_release(route->baseline);
		entries_release(route->steered);
	}
	free(router->routes);
}

static void mark_changed(struct router *router, uint32_t x, const struct lid_route *route)
{
	size_t block = (size_t)(route - router->routes) / ROUTE_BLOCK;

	router->switches[x].changed_blocks[block / 64] |= UINT64_C(1) << block % 64;
}

/*
 * Marks the LID's block as changed on each switch whose entry differs, and returns whether any
 * does. Few differ as a rule, so they are compared in chunks.
 */
static bool mark_differences(struct router *router, const struct lid_route *route,
			     const uint8_t *old, const uint8_t *entries)
{
	enum { CHUNK = 32 };
	uint32_t count = router->index_count;

	if (!memcmp(entries, old, count))
		return false;
	for (uint32_t first = 0; first < count; first += CHUNK) {
		if (first + CHUNK <= count && !memcmp(entries + first, old + first, CHUNK))
			continue;
		for (uint32_t x = first; x < first + CHUNK && x < count; x++)
			if (entries[x] != old[x])
				mark_changed(router, x, route);
	}
	return true;
}

/*
 * Makes the entries current, and also the baseline if the LID is routed from scratch. Returns
 * whether any changed. It does not validate them; route_commit does.
 */
bool route_set_current(struct router *router, struct lid_route *route, const uint8_t *entries)
{
	uint32_t count = router->index_count;
	bool changed =
		router->replanning || mark_differences(router, route, route->current, entries);

	if (!changed && !is_rerouted(route))
		return false;
	if (route->from_scratch)
		memcpy(route_edit_baseline(router, route), entries, count);
	if (!memcmp(entries, route->baseline, count)) {
		if (is_rerouted(route))
			entries_release(route->current);
		route->current = route->baseline;
	} else if (changed) {
		if (!is_rerouted(route))
			route->current = entries_create(router->index_capacity);
		memcpy(edit_current(router, route), entries, count);
	}
	return changed;
}

/*
 * Puts these entries in force in place of the current ones, and returns whether that is a change.
 * They are kept even if they agree with those, which a repair may change under them.
 */
bool route_set_steered(struct router *router, struct lid_route *route, const uint8_t *entries)
{
	bool changed = mark_differences(router, route, entries_in_force(route), entries);

	if (changed || !route->steered) {
		entries_release(route->steered);
		route->steered = memcpy(entries_create(router->index_capacity), entries,
					router->index_count);
	}
	return changed;
}

void route_end_steering(struct router *router, struct lid_route *route)
{
	mark_differences(router, route, entries_in_force(route), route->current);
	entries_release(route->steered);
	route->steered = NULL;
}

/* Reads the current entries into an array that is indexed by position in the graph. */
void route_read_current(const struct router *router, const struct lid_route *route,
			const struct route_graph *graph, uint8_t *entries)
{
	for (uint32_t i = 0; i < graph->switch_count; i++)
		entries[i] = route->current[router->index_of[i]];
}

/* Drops every entry of switch x that names the port, because its cable now leads elsewhere. */
void route_forget_port(struct router *router, uint32_t x, uint8_t port)
{
	FOR_EACH_COLUMN(router, route) {
		if (route->current[x] != port && route->baseline[x] != port)
			continue;
		route->needs_validation = true;
		mark_changed(router, x, route);
		if (route->current[x] == port)
			edit_current(router, route)[x] = ROUTE_NO_PORT;
		if (route->baseline[x] == port)
			route_edit_baseline(router, route)[x] = ROUTE_NO_PORT;
	}
}

/* Drops every entry of switch x, so that a switch that takes over its index inherits none. */
void route_forget_switch(struct router *router, uint32_t x)
{
	FOR_EACH_COLUMN(router, route) {
		if (route->current[x] != ROUTE_NO_PORT)
			edit_current(router, route)[x] = ROUTE_NO_PORT;
		if (route->baseline[x] != ROUTE_NO_PORT)
			route_edit_baseline(router, route)[x] = ROUTE_NO_PORT;
		if (route->sw == x)
			route->sw = NO_SWITCH;
	}
}

static void observe_lid(struct router *router, const struct route_end *end_port, uint32_t offset)
{
	uint32_t lid = end_port->lid + offset, x = router->index_of[end_port->sw];
	bool is_new = lid >= router->lid_end || !router->routes[lid].baseline;
	struct lid_route *route = route_for_lid(router, lid);

	if (route->seen_at == router->now) /* two end ports claim the LID */
		return;
	if (route->sw != x)
		memset(route->down_path, 0, sizeof(route->down_path));
	route->from_scratch = is_new || (route->sw && route->sw != x);
	route->needs_validation |= route->sw != x || route->port != end_port->port;
	route->sw = x;
	route->port = end_port->port;
	route->offset = offset;
	route->is_host = end_port->is_host;
	route->seen_at = router->now;
}

void route_observe_end_ports(struct router *router, const struct route_graph *graph)
{
	router->hosts = 0;
	FOR_EACH_SLOT(router, x)
		router->switches[x].hosts = 0;
	for (uint32_t e = 0; e < graph->end_count; e++) {
		const struct route_end *end_port = &graph->ends[e];

		router->switches[router->index_of[end_port->sw]].hosts += end_port->is_host;
		router->hosts += end_port->is_host;
		for (uint32_t offset = 0; end_port->lid && offset < 1U << end_port->lmc; offset++)
			if (end_port->lid + offset < ROUTE_LID_LIMIT)
				observe_lid(router, end_port, offset);
	}
	FOR_EACH_COLUMN(router, route)
		route->has_flows = false;
	for (uint32_t i = 0; i < graph->flow_count; i++)
		if (graph->flows[i].to < router->lid_end && !graph->flows[i].is_new)
			router->routes[graph->flows[i].to].has_flows = true;

	/*
	 * If the port of an absent LID now leads to a switch, its last entry would send packets
	 * back into the fabric. The LID loses its location, and repair.c makes its entries
	 * harmless.
	 */
	FOR_EACH_COLUMN(router, route)
		if (route->seen_at != router->now &&
		    cable_at(router, route->sw, route->port)->seen_at == router->now) {
			route->sw = NO_SWITCH;
			route->needs_validation = true;
		}
}

/*
 * Lists the LID routes of the switches that are present, by rank, port and offset, with a present
 * end port before an absent one that had its port. The order owes nothing to the LIDs' values, so
 * that the same cabling gives the same routes however it is numbered.
 */
struct lid_route **route_sorted_lid_routes(struct router *router, uint32_t *count)
{
	struct lid_route **sorted;
	struct keyed *keys;

	SCRATCH(router, keys, router->lid_end);
	*count = 0;
	FOR_EACH_COLUMN(router, route) {
		uint64_t port = (uint64_t)router->rank[route->sw] << 8 | route->port;
		uint64_t key = (port << 8 | route->offset) << 1 | (route->seen_at != router->now);

		if (is_present(router, route->sw))
			keys[(*count)++] = (struct keyed){ key, route - router->routes };
	}
	route_sort(keys, *count);
	SCRATCH(router, sorted, *count);
	for (uint32_t i = 0; i < *count; i++)
		sorted[i] = &router->routes[keys[i].index];
	return sorted;
}
