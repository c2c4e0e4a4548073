/* Matches the switches and cables of a graph with those that the router remembers. */
#include "routing/state.h"

enum { SPARE_SLOTS = 16 };

/* Whether the plan is about this fabric. An empty graph is that fabric with everything away. */
bool route_knows_fabric(const struct router *router, const struct route_graph *graph)
{
	for (uint32_t i = 0; i < graph->switch_count; i++)
		FOR_EACH_SLOT(router, x)
			if (router->slots[x].guid == graph->switches[i].guid)
				return true;
	return !graph->switch_count && router->slot_count > 1;
}

/* Grows to `capacity` slots of `stride` links each. */
static void resize(struct router *router, uint32_t capacity, uint32_t stride)
{
	struct cable *cables;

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
	GROW(router->slots, router->slot_count, capacity);
	GROW(router->links, router->slot_count, capacity);
	GROW(router->rank, router->slot_count, capacity);
	GROW(router->by_rank, router->slot_count, capacity);
	route_widen_columns(router, capacity);
	router->slot_capacity = capacity;
	router->stride = stride;
}

/* Both ends keep their way, so that the next ranking notices the loss. */
static void forget_cable(struct router *router, uint32_t link)
{
	struct cable *cable = &router->cables[link];

	if (!cable->peer)
		return;
	struct cable *back = &router->cables[link_back(router, link)];

	*back = (struct cable){ .way = back->way };
	*cable = (struct cable){ .way = cable->way };
}

/* The absent switch that had most of this one's known cables, on the same ports; or NOWHERE. */
static uint32_t replaced_switch(const struct router *router, const struct route_graph *graph,
				const struct route_switch *sw)
{
	uint32_t found = NOWHERE, inherited = 0, known = 0;

	for (uint32_t nth = 0; nth < sw->link_count; nth++) {
		const struct route_link *link = &graph->links[sw->first_link + nth];
		const struct cable *was =
			cable_at(router, router->slot_of[link->far], link->far_port);

		known += was->peer != NOWHERE;
		if (!was->peer || is_present(router, was->peer) || was->peer_port != link->port)
			continue;
		if (!found)
			found = was->peer;
		inherited += was->peer == found;
	}
	return 2 * inherited > known ? found : NOWHERE;
}

/* Absent switches are remembered until the slots number twice the most switches ever seen. */
static uint32_t vacant_slot(struct router *router)
{
	uint32_t oldest = 1;

	if (router->slot_count <= 2 * router->most_present + SPARE_SLOTS) {
		if (router->slot_count == router->slot_capacity)
			resize(router, router->slot_capacity * 9 / 8 + SPARE_SLOTS, router->stride);
		return router->slot_count++;
	}
	FOR_EACH_SLOT(router, x)
		if (router->slots[x].seen_at < router->slots[oldest].seen_at)
			oldest = x;
	FOR_EACH_LINK(router, oldest, link)
		forget_cable(router, link);
	route_forget_switch(router, oldest);
	return oldest;
}

/* A switch that was not there last time may hold any table. */
static void mark_present(struct router *router, uint32_t x)
{
	struct slot *slot = &router->slots[x];
	bool arrives = slot->seen_at == THE_START || slot->seen_at != router->now - 1;

	router->news.all_suspect |= arrives;
	memset(slot->changed_blocks, arrives || router->planning ? 0xff : 0,
	       sizeof(slot->changed_blocks));
	slot->seen_at = router->now;
}

/* `given` lists the graph's switches by GUID. */
static void find_known_switches(struct router *router, const struct keyed *given, uint32_t count)
{
	uint32_t known_count = 0;
	struct keyed *known;

	SCRATCH(router, known, router->slot_count);
	FOR_EACH_SLOT(router, x)
		known[known_count++] = (struct keyed){ router->slots[x].guid, x };
	route_sort(known, known_count);
	for (uint32_t i = 0, k = 0; i < count && k < known_count;) {
		if (given[i].key < known[k].key) {
			i++;
		} else if (given[i].key > known[k].key) {
			k++;
		} else {
			mark_present(router, known[k].index);
			router->slot_of[given[i++].index] = known[k++].index;
		}
	}
}

/* A replacement inherits the old switch's slot, and with it the table. */
static uint32_t admit_switch(struct router *router, const struct route_graph *graph,
			     const struct route_switch *sw)
{
	uint32_t x = replaced_switch(router, graph, sw);

	if (!x) {
		x = vacant_slot(router);
		router->slots[x] = (struct slot){ .unplanned = true };
		router->news.away_since = THE_START;
	}
	router->slots[x].guid = sw->guid;
	router->slots[x].seen_at = THE_START;
	mark_present(router, x);
	return x;
}

/* New switches get their slots by GUID, so that nothing depends on the order of the graph. */
static void observe_switches(struct router *router, const struct route_graph *graph)
{
	struct keyed *given;

	SCRATCH(router, given, graph->switch_count);
	for (uint32_t i = 0; i < graph->switch_count; i++)
		given[i] = (struct keyed){ graph->switches[i].guid, i };
	route_sort(given, graph->switch_count);

	free(router->slot_of);
	ALLOCATE(router->slot_of, graph->switch_count);
	find_known_switches(router, given, graph->switch_count);
	for (uint32_t n = 0; n < graph->switch_count; n++) {
		uint32_t i = given[n].index;

		if (!router->slot_of[i])
			router->slot_of[i] = admit_switch(router, graph, &graph->switches[i]);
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

/* Takes a port from whatever cable had it. Routes that would now lead elsewhere are void. */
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
	uint32_t peer = router->slot_of[given->far];

	if (cable->peer != peer || cable->peer_port != given->far_port) {
		unplug(router, x, given->port, peer);
		unplug(router, peer, given->far_port, x);
		plug(router, x, given->port, peer, given->far_port);
		plug(router, peer, given->far_port, x, given->port);
	}
	cable->gbps = MAX(given->gbps, 1);
	if (!cable->planned_gbps)
		cable->planned_gbps = cable->gbps;
	router->news.speed_changed |= cable->gbps != cable->planned_gbps;
	cable->seen_at = router->now;
	if (given->avoid && heed_avoid) {
		cable->avoided_at = router->now;
		cable_at(router, peer, given->far_port)->avoided_at = router->now;
	}
}

static void renew_trust(struct router *router, struct cable *cable)
{
	bool trusted = cable->seen_at == router->now && cable->avoided_at != router->now;

	router->news.whole &= trusted || !cable->peer;
	cable->away_since = NEVER;
	if (!trusted)
		return;
	if (cable->trusted_at == THE_START || cable->trusted_at != router->now - 1)
		cable->away_since = cable->trusted_at;
	cable->trusted_at = router->now;
}

/* Ranking may then add some avoided cables. */
void route_use_trusted_cables(struct router *router)
{
	FOR_EACH_SLOT(router, x)
		FOR_EACH_LINK(router, x, link) {
			const struct cable *cable = &router->cables[link];

			router->far[link] =
				cable->trusted_at == router->now ? cable->peer : NOWHERE;
		}
}

static void find_longest_absences(struct router *router)
{
	FOR_EACH_SLOT(router, x) {
		uint32_t since = NEVER;

		FOR_EACH_LINK(router, x, link)
			since = MIN(since, router->cables[link].away_since);
		router->slots[x].away_since = since;
		router->news.away_since = MIN(router->news.away_since, since);
	}
}

/* A new switch's cables come up one by one, and each may be what makes the others useful. */
static void count_all_cables_as_new(struct router *router, uint32_t x)
{
	FOR_EACH_LINK(router, x, link)
		if (router->far[link]) {
			router->cables[link].away_since = THE_START;
			router->cables[link_back(router, link)].away_since = THE_START;
		}
}

static void find_usable_cables(struct router *router)
{
	FOR_EACH_SLOT(router, x)
		FOR_EACH_LINK(router, x, link)
			renew_trust(router, &router->cables[link]);
	route_use_trusted_cables(router);
	find_longest_absences(router);
	if (router->news.away_since != THE_START)
		return;

	FOR_EACH_SLOT(router, x)
		if (router->slots[x].unplanned && router->slots[x].away_since == THE_START)
			count_all_cables_as_new(router, x);
	find_longest_absences(router);
}

void route_observe_cabling(struct router *router, const struct route_graph *graph, bool heed_avoid)
{
	uint32_t stride = router->stride;

	for (uint32_t link = 0; link < graph->link_count; link++)
		stride = MAX(stride, graph->links[link].port + 1U);
	if (!router->slot_capacity)
		resize(router, graph->switch_count + 1, stride);
	else if (stride > router->stride)
		resize(router, router->slot_capacity, stride);
	router->most_present = MAX(router->most_present, graph->switch_count);

	observe_switches(router, graph);
	for (uint32_t i = 0; i < graph->switch_count; i++) {
		const struct route_switch *sw = &graph->switches[i];

		for (uint32_t nth = 0; nth < sw->link_count; nth++)
			observe_link(router, router->slot_of[i],
				     &graph->links[sw->first_link + nth], heed_avoid);
	}
	find_usable_cables(router);
}
