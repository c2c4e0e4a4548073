/* Matches the switches and cables of a graph with those that the router remembers. */
#include "routing/state.h"

enum { SPARE_INDICES = 16 };

/*
 * Whether the baseline is about this fabric, which it is if they have a switch in common. An empty
 * graph counts as the same fabric with everything absent, so that the loss of the manager's own
 * link does not discard the baseline.
 */
bool route_knows_fabric(const struct router *router, const struct route_graph *graph)
{
	for (uint32_t i = 0; i < graph->switch_count; i++)
		FOR_EACH_SLOT(router, x)
			if (router->switches[x].guid == graph->switches[i].guid)
				return true;
	return !graph->switch_count && router->index_count > 1;
}

/* Grows to `capacity` switches of `stride` links each. A new stride renumbers every link. */
static void resize(struct router *router, uint32_t capacity, uint32_t stride)
{
	struct cable *cables;

	assert(capacity >= router->index_capacity && stride >= router->stride);
	ALLOCATE(cables, (size_t)capacity * stride);
	FOR_EACH_SLOT(router, x) {
		uint32_t shift = x * (stride - router->stride);

		FOR_EACH_LINK(router, x, link)
			cables[link + shift] = router->cables[link];
		router->links[x].first += shift;
		router->links[x].end += shift;
	}
	free(router->cables);
	free(router->far);
	router->cables = cables;
	ALLOCATE(router->far, (size_t)capacity * stride);
	GROW(router->switches, router->index_count, capacity);
	GROW(router->links, router->index_count, capacity);
	GROW(router->rank, router->index_count, capacity);
	GROW(router->by_rank, router->index_count, capacity);
	route_widen_lid_routes(router, capacity);
	router->index_capacity = capacity;
	router->stride = stride;
}

/*
 * Both ports keep their direction. The next ranking then sees it change to absent, and has the
 * routes over the cable repaired.
 */
static void forget_cable(struct router *router, uint32_t link)
{
	struct cable *cable = &router->cables[link];

	if (!cable->peer)
		return;
	struct cable *back = &router->cables[link_back(router, link)];

	*back = (struct cable){ .direction = back->direction };
	*cable = (struct cable){ .direction = cable->direction };
}

/*
 * Finds the switch that a new one replaces: the absent switch that had most of the new one's known
 * cables, on the same ports. Returns NO_SWITCH if there is none.
 */
static uint32_t replaced_switch(const struct router *router, const struct route_graph *graph,
				const struct route_switch *sw)
{
	uint32_t found = NO_SWITCH, inherited = 0, known = 0;

	for (uint32_t nth = 0; nth < sw->link_count; nth++) {
		const struct route_link *link = &graph->links[sw->first_link + nth];
		const struct cable *was =
			cable_at(router, router->index_of[link->far], link->far_port);

		known += was->peer != NO_SWITCH;
		if (!was->peer || is_present(router, was->peer) || was->peer_port != link->port)
			continue;
		if (!found)
			found = was->peer;
		inherited += was->peer == found;
	}
	return 2 * inherited > known ? found : NO_SWITCH;
}

/*
 * Finds an index for a new switch. Every index costs a byte for each LID, so endless replacements
 * must not add indices for ever: beyond twice the most switches ever present, the switch that has
 * been absent longest gives up its own.
 */
static uint32_t vacant_index(struct router *router)
{
	uint32_t oldest = 1;

	if (router->index_count <= 2 * router->most_present + SPARE_INDICES) {
		if (router->index_count == router->index_capacity)
			resize(router, router->index_capacity * 9 / 8 + SPARE_INDICES,
			       router->stride);
		return router->index_count++;
	}
	FOR_EACH_SLOT(router, x)
		if (router->switches[x].seen_at < router->switches[oldest].seen_at)
			oldest = x;
	assert(!is_present(router, oldest));
	FOR_EACH_LINK(router, oldest, link)
		forget_cable(router, link);
	route_forget_switch(router, oldest);
	return oldest;
}

/*
 * A switch that was absent in the last update may hold any table, so all its blocks count as
 * changed. Its entries were not repaired while it was absent, so every LID route is validated.
 */
static void mark_present(struct router *router, uint32_t x)
{
	struct known_switch *known = &router->switches[x];
	bool arrives = known->seen_at == UPDATE_ZERO || known->seen_at != router->now - 1;

	router->delta.validate_all |= arrives;
	memset(known->changed_blocks, arrives || router->replanning ? 0xff : 0,
	       sizeof(known->changed_blocks));
	known->seen_at = router->now;
}

/* Gives each switch that the router knows its old index. `given` is sorted by GUID. */
static void find_known_switches(struct router *router, const struct keyed *given, uint32_t count)
{
	uint32_t known_count = 0;
	struct keyed *known;

	SCRATCH(router, known, router->index_count);
	FOR_EACH_SLOT(router, x)
		known[known_count++] = (struct keyed){ router->switches[x].guid, x };
	route_sort(known, known_count);
	for (uint32_t i = 0, k = 0; i < count && k < known_count;) {
		if (given[i].key < known[k].key) {
			i++;
		} else if (given[i].key > known[k].key) {
			k++;
		} else {
			mark_present(router, known[k].index);
			router->index_of[given[i++].index] = known[k++].index;
		}
	}
}

/* A replacement inherits the old switch's index, and with it the table, so no route moves. */
static uint32_t admit_switch(struct router *router, const struct route_graph *graph,
			     const struct route_switch *sw)
{
	uint32_t x = replaced_switch(router, graph, sw);

	if (!x) {
		x = vacant_index(router);
		router->switches[x] = (struct known_switch){ .joined_later = true };
		router->delta.last_usable_at = UPDATE_ZERO;
	}
	router->switches[x].guid = sw->guid;
	router->switches[x].seen_at = UPDATE_ZERO;
	mark_present(router, x);
	return x;
}

/* New switches get indices in GUID order, so that no result depends on the graph's order. */
static void observe_switches(struct router *router, const struct route_graph *graph)
{
	struct keyed *given;

	SCRATCH(router, given, graph->switch_count);
	for (uint32_t i = 0; i < graph->switch_count; i++)
		given[i] = (struct keyed){ graph->switches[i].guid, i };
	route_sort(given, graph->switch_count);

	free(router->index_of);
	ALLOCATE(router->index_of, graph->switch_count);
	find_known_switches(router, given, graph->switch_count);
	for (uint32_t n = 0; n < graph->switch_count; n++) {
		uint32_t i = given[n].index;

		if (!router->index_of[i])
			router->index_of[i] = admit_switch(router, graph, &graph->switches[i]);
	}
}

static void plug(struct router *router, uint32_t x, uint8_t port, uint32_t peer, uint8_t peer_port)
{
	uint32_t link = link_at(router, x, port);
	struct span *links = &router->links[x];

	if (links->first == links->end)
		*links = (struct span){ link, link + 1 };
	links->first = MIN(links->first, link);
	links->end = MAX(links->end, link + 1);
	router->cables[link] = (struct cable){ .peer = peer, .peer_port = peer_port };
}

/*
 * Takes a port from whatever cable had it. Entries that name either port of that cable would now
 * lead to another switch, and could close a loop, so they are dropped.
 */
static void unplug(struct router *router, uint32_t x, uint8_t port, uint32_t new_peer)
{
	const struct cable *old = cable_at(router, x, port);

	if (old->peer && old->peer != new_peer) {
		route_forget_port(router, x, port);
		route_forget_port(router, old->peer, old->peer_port);
	}
	forget_cable(router, link_at(router, x, port));
}

static void observe_link(struct router *router, uint32_t x, const struct route_link *given,
			 bool heed_avoid)
{
	struct cable *cable = cable_at(router, x, given->port);
	uint32_t peer = router->index_of[given->far];

	assert(peer != NO_SWITCH && peer != x);
	if (cable->peer != peer || cable->peer_port != given->far_port) {
		unplug(router, x, given->port, peer);
		unplug(router, peer, given->far_port, x);
		plug(router, x, given->port, peer, given->far_port);
		plug(router, peer, given->far_port, x, given->port);
	}
	router->delta.new_speed |= cable->gbps && cable->gbps != MAX(given->gbps, 1);
	cable->gbps = MAX(given->gbps, 1);
	if (!cable->baseline_gbps)
		cable->baseline_gbps = cable->gbps;
	router->delta.speed_changed |= cable->gbps != cable->baseline_gbps;
	cable->seen_at = router->now;
	if (given->avoid && heed_avoid) {
		cable->avoided_at = router->now;
		cable_at(router, peer, given->far_port)->avoided_at = router->now;
	}
}

/* Sets `last_usable_at` if the cable is trusted now but was not in the last update. */
static void renew_trust(struct router *router, struct cable *cable)
{
	bool trusted = cable->seen_at == router->now && cable->avoided_at != router->now;

	router->delta.nothing_missing &= trusted || !cable->peer;
	cable->last_usable_at = NEVER;
	if (!trusted)
		return;
	if (cable->trusted_at == UPDATE_ZERO || cable->trusted_at != router->now - 1)
		cable->last_usable_at = cable->trusted_at;
	cable->trusted_at = router->now;
}

/* Lets routes use the trusted cables. ranks.c then adds the avoided ones that are needed. */
void route_use_trusted_cables(struct router *router)
{
	FOR_EACH_SLOT(router, x)
		FOR_EACH_LINK(router, x, link) {
			const struct cable *cable = &router->cables[link];

			router->far[link] =
				cable->trusted_at == router->now ? cable->peer : NO_SWITCH;
		}
}

static void find_earliest_last_usable(struct router *router)
{
	FOR_EACH_SLOT(router, x) {
		uint32_t since = NEVER;

		FOR_EACH_LINK(router, x, link)
			since = MIN(since, router->cables[link].last_usable_at);
		router->switches[x].last_usable_at = since;
		router->delta.last_usable_at = MIN(router->delta.last_usable_at, since);
	}
}

/*
 * The cables of a switch that joined later come up one by one, and the first are useless until a
 * later one completes a path. Each new cable therefore makes all of them count as new, or the first
 * would never get routes.
 */
static void count_all_cables_as_new(struct router *router, uint32_t x)
{
	FOR_EACH_LINK(router, x, link)
		if (router->far[link]) {
			router->cables[link].last_usable_at = UPDATE_ZERO;
			router->cables[link_back(router, link)].last_usable_at = UPDATE_ZERO;
		}
}

static void find_usable_cables(struct router *router)
{
	FOR_EACH_SLOT(router, x)
		FOR_EACH_LINK(router, x, link)
			renew_trust(router, &router->cables[link]);
	route_use_trusted_cables(router);
	find_earliest_last_usable(router);
	if (router->delta.last_usable_at != UPDATE_ZERO)
		return;

	FOR_EACH_SLOT(router, x)
		if (router->switches[x].joined_later &&
		    router->switches[x].last_usable_at == UPDATE_ZERO)
			count_all_cables_as_new(router, x);
	find_earliest_last_usable(router);
}

void route_observe_cabling(struct router *router, const struct route_graph *graph, bool heed_avoid)
{
	uint32_t stride = router->stride;

	for (uint32_t link = 0; link < graph->link_count; link++)
		stride = MAX(stride, graph->links[link].port + 1U);
	if (!router->index_capacity)
		resize(router, graph->switch_count + 1, stride);
	else if (stride > router->stride)
		resize(router, router->index_capacity, stride);
	router->most_present = MAX(router->most_present, graph->switch_count);

	observe_switches(router, graph);
	for (uint32_t i = 0; i < graph->switch_count; i++) {
		const struct route_switch *sw = &graph->switches[i];

		for (uint32_t nth = 0; nth < sw->link_count; nth++)
			observe_link(router, router->index_of[i],
				     &graph->links[sw->first_link + nth], heed_avoid);
	}
	find_usable_cables(router);
}
