/* Matches the switches and cables of a graph with those that the router remembers. */
#include "routing/state.h"

enum { SPARE_SLOTS = 16 };

static int by_key(const void *a, const void *b)
{
	const struct keyed *x = a, *y = b;

	return x->key != y->key ? COMPARE(x->key, y->key) : COMPARE(x->index, y->index);
}

void route_sort(struct keyed *items, uint32_t count)
{
	qsort(items, count, sizeof(*items), by_key);
}

/* Sets the slot of each switch whose GUID is known. Returns all the switches, sorted by GUID. */
static struct keyed *match_guids(struct router *router, const struct route_graph *graph,
				 uint32_t *slot_of)
{
	struct keyed *given, *known;
	uint32_t known_count = 0;

	BORROW(router, given, graph->switch_count);
	BORROW(router, known, router->count);
	for (uint32_t i = 0; i < graph->switch_count; i++)
		given[i] = (struct keyed){ graph->switches[i].guid, i };
	FOR_EACH_SLOT(router, x)
		known[known_count++] = (struct keyed){ router->slots[x].guid, x };
	route_sort(given, graph->switch_count);
	route_sort(known, known_count);
	for (uint32_t i = 0, k = 0; i < graph->switch_count && k < known_count;) {
		if (given[i].key < known[k].key)
			i++;
		else if (given[i].key > known[k].key)
			k++;
		else
			slot_of[given[i++].index] = known[k++].index;
	}
	return given;
}

bool route_knows_any(const struct router *router, const struct route_graph *graph)
{
	for (uint32_t i = 0; i < graph->switch_count; i++)
		FOR_EACH_SLOT(router, x)
			if (router->slots[x].guid == graph->switches[i].guid)
				return true;
	return !graph->switch_count && router->count > 1;
}

static void make_room(struct router *router, uint32_t capacity, uint32_t stride)
{
	struct cable *cables;

	ALLOC(cables, (size_t)capacity * stride);
	FOR_EACH_SLOT(router, x) {
		uint32_t shift = x * (stride - router->stride);

		FOR_EACH_LINK(router, x, link)
			cables[link + shift] = router->cables[link];
		router->spans[x].first += shift;
		router->spans[x].end += shift;
	}
	free(router->cables);
	free(router->far);
	router->cables = cables;
	ALLOC(router->far, (size_t)capacity * stride);
	GROW(router->slots, router->count, capacity);
	GROW(router->spans, router->count, capacity);
	GROW(router->rank, router->count, capacity);
	GROW(router->order, router->count, capacity);
	route_widen_columns(router, capacity);
	router->capacity = capacity;
	router->stride = stride;
}

/* Both ends keep their way until the next ranking, which so notices the loss. */
static void forget_cable(struct router *router, uint32_t link)
{
	struct cable *cable = &router->cables[link];

	if (!cable->peer)
		return;
	struct cable *back = &router->cables[link_back(router, link)];

	*back = (struct cable){ .way = back->way };
	*cable = (struct cable){ .way = cable->way };
}

/* A replacement inherits everything from the absent switch whose cables it has taken over. */
static uint32_t predecessor(const struct router *router, const struct route_graph *graph,
			    const struct route_switch *sw)
{
	uint32_t found = NOWHERE, votes = 0, voters = 0;

	for (uint32_t nth = 0; nth < sw->link_count; nth++) {
		const struct route_link *link = &graph->links[sw->first_link + nth];
		const struct cable *was = &router->cables[link_at(
			router, router->slot_of[link->far], link->far_port)];

		voters += was->peer != NOWHERE;
		if (!was->peer || is_present(router, was->peer) || was->peer_port != link->port)
			continue;
		found = found ? found : was->peer;
		votes += was->peer == found;
	}
	return 2 * votes > voters ? found : NOWHERE;
}

/* Absent switches are remembered until the slots number twice the most switches ever seen. */
static uint32_t vacant_slot(struct router *router)
{
	uint32_t oldest = 1;

	if (router->count <= 2 * router->most_present + SPARE_SLOTS) {
		if (router->count == router->capacity)
			make_room(router, router->capacity * 9 / 8 + SPARE_SLOTS, router->stride);
		return router->count++;
	}
	FOR_EACH_SLOT(router, x)
		if (router->slots[x].seen < router->slots[oldest].seen)
			oldest = x;
	FOR_EACH_LINK(router, oldest, link)
		forget_cable(router, link);
	route_forget_switch(router, oldest);
	return oldest;
}

static void mark_present(struct router *router, uint32_t x)
{
	struct slot *slot = &router->slots[x];
	bool arrives = !slot->seen || slot->seen != router->now - 1;

	router->news.upheaval |= arrives;
	memset(slot->changed, arrives ? 0xff : 0, sizeof(slot->changed));
	slot->seen = router->now;
}

static void observe_switches(struct router *router, const struct route_graph *graph)
{
	free(router->slot_of);
	ALLOC(router->slot_of, graph->switch_count);

	struct keyed *sorted = match_guids(router, graph, router->slot_of);

	for (uint32_t i = 0; i < graph->switch_count; i++)
		if (router->slot_of[i])
			mark_present(router, router->slot_of[i]);
	for (uint32_t n = 0; n < graph->switch_count; n++) {
		uint32_t i = sorted[n].index;

		if (router->slot_of[i])
			continue;
		uint32_t x = predecessor(router, graph, &graph->switches[i]);

		if (!x) {
			x = vacant_slot(router);
			router->slots[x] = (struct slot){ .unplanned = true };
			router->news.gap = 0;
		}
		router->slots[x].guid = sorted[n].key;
		router->slots[x].seen = 0;
		router->slot_of[i] = x;
		mark_present(router, x);
	}
}

static void plug(struct router *router, uint32_t x, uint8_t port, uint32_t peer, uint8_t peer_port)
{
	uint32_t link = link_at(router, x, port);
	struct span *span = &router->spans[x];

	if (span->first == span->end)
		*span = (struct span){ link, link + 1 };
	span->first = link < span->first ? link : span->first;
	span->end = link < span->end ? span->end : link + 1;
	router->cables[link] = (struct cable){ .peer = peer, .peer_port = peer_port };
}

/* Takes a port from whatever cable had it. Routes that would now lead elsewhere are void. */
static void unplug(struct router *router, uint32_t x, uint8_t port, uint32_t new_peer)
{
	uint32_t link = link_at(router, x, port), peer = router->cables[link].peer;

	if (peer && peer != new_peer) {
		route_forget_port(router, x, port);
		route_forget_port(router, peer, router->cables[link].peer_port);
	}
	forget_cable(router, link);
}

static void observe_link(struct router *router, uint32_t x, const struct route_link *given,
			 bool heed_avoid)
{
	uint32_t link = link_at(router, x, given->port), peer = router->slot_of[given->far];
	struct cable *cable = &router->cables[link];

	if (cable->peer != peer || cable->peer_port != given->far_port) {
		unplug(router, x, given->port, peer);
		unplug(router, peer, given->far_port, x);
		plug(router, x, given->port, peer, given->far_port);
		plug(router, peer, given->far_port, x, given->port);
	}
	cable->gbps = given->gbps ? given->gbps : 1;
	if (!cable->planned_gbps)
		cable->planned_gbps = cable->gbps;
	router->news.retrained |= cable->gbps != cable->planned_gbps;
	cable->seen = router->now;
	if (given->avoid && heed_avoid)
		cable->avoided = router->cables[link_back(router, link)].avoided = router->now;
}

static void renew_trust(struct router *router, uint32_t x)
{
	struct slot *slot = &router->slots[x];

	slot->gap = NEVER;
	FOR_EACH_LINK(router, x, link) {
		struct cable *cable = &router->cables[link];
		bool trusted = cable->seen == router->now && cable->avoided != router->now;

		router->news.whole &= trusted || !cable->peer;
		cable->gap = NEVER;
		if (!trusted)
			continue;
		if (!cable->trusted || cable->trusted != router->now - 1)
			cable->gap = cable->trusted;
		cable->trusted = router->now;
		slot->gap = cable->gap < slot->gap ? cable->gap : slot->gap;
	}
}

/* A new switch's cables come up one by one, and each may be what makes the others useful. */
static void renew_offer(struct router *router, uint32_t x)
{
	if (!router->slots[x].unplanned || router->slots[x].gap)
		return;
	FOR_EACH_LINK(router, x, link)
		if (router->far[link])
			router->cables[link].gap = router->cables[link_back(router, link)].gap = 0;
}

/* Ranking may then add some avoided cables. */
void route_use_trusted(struct router *router)
{
	FOR_EACH_SLOT(router, x)
		FOR_EACH_LINK(router, x, link)
			router->far[link] = router->cables[link].trusted == router->now
						    ? router->cables[link].peer
						    : NOWHERE;
}

static void find_gaps(struct router *router)
{
	FOR_EACH_SLOT(router, x)
		renew_trust(router, x);
	route_use_trusted(router);
	FOR_EACH_SLOT(router, x)
		renew_offer(router, x);
	FOR_EACH_SLOT(router, x) {
		struct slot *slot = &router->slots[x];

		FOR_EACH_LINK(router, x, link)
			slot->gap = router->cables[link].gap ? slot->gap : 0;
		router->news.gap = slot->gap < router->news.gap ? slot->gap : router->news.gap;
	}
}

void route_observe_cabling(struct router *router, const struct route_graph *graph, bool heed_avoid)
{
	uint32_t stride = router->stride;

	for (uint32_t l = 0; l < graph->link_count; l++)
		if (graph->links[l].port >= stride)
			stride = graph->links[l].port + 1;
	if (!router->capacity || stride > router->stride)
		make_room(router, router->capacity ? router->capacity : graph->switch_count + 1,
			  stride);
	if (graph->switch_count > router->most_present)
		router->most_present = graph->switch_count;
	observe_switches(router, graph);
	for (uint32_t i = 0; i < graph->switch_count; i++) {
		const struct route_switch *sw = &graph->switches[i];

		for (uint32_t nth = 0; nth < sw->link_count; nth++)
			observe_link(router, router->slot_of[i],
				     &graph->links[sw->first_link + nth], heed_avoid);
	}
	find_gaps(router);
}
