/*
 * Recomputes part of a LID route. Pending switches are finished from near to far, each on a
 * shortest legal path through switches that are not pending. That reaches them all, for the reason
 * given in candidates.c, and changes no other path.
 */
#include "routing/recompute.h"

void route_recomputation_init(struct recomputation *r, struct router *router)
{
	*r = (struct recomputation){ .router = router };
	route_validator_init(&r->validator, router);
	SCRATCH(router, r->entries, router->index_count);
	SCRATCH(router, r->marks, router->index_count);
	SCRATCH(router, r->pending, router->index_count);
}

void route_begin_recomputation(struct recomputation *r, const struct lid_route *route,
			       const uint8_t *entries)
{
	assert(!r->pending_count && route->sw != NO_SWITCH);
	r->route = route;
	r->original = entries;
	r->rebalancing = false;
	r->pass++;
	memcpy(r->entries, entries, r->router->index_count);
	r->entries[route->sw] = route->port;
	route_validate(&r->validator, r->entries, route->sw);
	r->marks[route->sw] = (struct switch_mark){ .measured_in = r->pass };
	r->marks[NO_SWITCH].pending_in = r->pass; /* so that no path is offered through it */
}

/* Marks the host's down path, so that a route that moves to a new cable still joins it. */
void route_begin_rebalancing(struct recomputation *r)
{
	const struct router *router = r->router;

	r->rebalancing = true;
	for (uint32_t depth = 0, x = r->route->sw; x && depth < DOWN_PATH_DEPTH; depth++) {
		uint32_t uplink = link_at(router, x, r->route->down_path[depth]);

		x = router->far[uplink];
		r->marks[x].on_down_path_in = r->pass;
		r->marks[x].down_path_port = router->cables[uplink].peer_port;
	}
}

static bool is_pending(const struct recomputation *r, uint32_t x)
{
	return r->marks[x].pending_in == r->pass;
}

void route_mark_pending(struct recomputation *r, uint32_t x)
{
	if (is_pending(r, x) || x == r->route->sw)
		return;
	r->marks[x].pending_in = r->pass;
	r->pending[r->pending_count++] = x;
}

/* How many links of the down path lie on the path that leaves x by this port, to y. */
static uint8_t down_path_hops(const struct recomputation *r, uint32_t x, uint8_t port, uint32_t y)
{
	const struct switch_mark *mark = &r->marks[x];

	return r->marks[y].down_path_hops +
	       (mark->on_down_path_in == r->pass && mark->down_path_port == port);
}

static void measure(struct recomputation *r, uint32_t x)
{
	struct switch_mark *mark = &r->marks[x];
	uint32_t y = r->validator.next_hop[x];

	mark->hops = route_hops_from(r, y) + 1;
	mark->down_path_hops = down_path_hops(r, x, r->entries[x], y);
	mark->measured_in = r->pass;
}

uint32_t route_hops_from(struct recomputation *r, uint32_t x)
{
	if (r->marks[x].measured_in != r->pass)
		measure(r, x);
	return r->marks[x].hops;
}

/* The up/down rule: a switch whose own hop goes up may be entered only by going up. */
static bool may_hop(const struct recomputation *r, uint32_t x, uint32_t y)
{
	return !r->validator.goes_up[y] || r->router->rank[y] < r->router->rank[x];
}

/* The length of the path that a link offers to the pending switch x, or ROUTE_UNREACHED. */
static uint32_t hops_by(struct recomputation *r, uint32_t x, uint32_t link)
{
	uint32_t y = r->router->far[link];

	return is_pending(r, y) || !may_hop(r, x, y) ? ROUTE_UNREACHED : route_hops_from(r, y) + 1;
}

static bool is_candidate(struct recomputation *r, uint32_t x, uint32_t link)
{
	return hops_by(r, x, link) == r->marks[x].hops;
}

/*
 * A fraction, in units of 2^-32, by which switch x picks a link for this LID. It moves by an
 * irrational step from one switch, port or LID offset to the next, so that the routes of a failed
 * cable spread evenly over the others. The steps are the fractional parts of the golden ratio and
 * of the square roots of 2 and 3.
 */
static uint32_t scatter(const struct recomputation *r, uint32_t x)
{
	const struct lid_route *route = r->route;
	uint32_t ranks =
		r->router->switches[x].baseline_rank + r->router->switches[route->sw].baseline_rank;

	return ranks * 0x9e3779b9U + route->port * 0x6a09e667U + route->offset * 0xbb67ae85U;
}

/*
 * Picks one of the candidates that follow the down path furthest. Over many LIDs, each is picked in
 * proportion to its speed.
 */
static uint32_t pick_by_speed(struct recomputation *r, uint32_t x)
{
	const struct router *router = r->router;
	uint32_t links[ROUTE_NO_PORT], count = 0, gbps = 0, furthest = 0;

	FOR_EACH_LINK(router, x, link) {
		if (!is_candidate(r, x, link))
			continue;
		uint32_t followed =
			down_path_hops(r, x, port_of(router, x, link), router->far[link]);

		if (followed < furthest)
			continue;
		if (followed > furthest)
			count = gbps = 0;
		furthest = followed;
		links[count++] = link;
		gbps += router->cables[link].gbps;
	}
	uint32_t point = (uint64_t)scatter(r, x) * gbps >> 32, link = NO_CABLE;

	for (uint32_t i = 0, passed = 0; i < count && passed <= point; i++) {
		link = links[i];
		passed += router->cables[link].gbps;
	}
	return link;
}

static bool is_crowded(const struct recomputation *r, uint32_t link)
{
	return r->marks[r->router->far[link]].crowded_in == r->pass;
}

/*
 * The twin of a lost cable would carry double if all senders kept their ports. So they choose
 * again, as they would if the cable had no twin, from the nearest switch that has another way.
 */
static bool has_only_crowded_ways(struct recomputation *r, uint32_t x, uint32_t original)
{
	const struct router *router = r->router;
	uint32_t lost_peer = router->far[original] ? NO_SWITCH : router->cables[original].peer;

	if (!r->route->is_host || (!lost_peer && !is_crowded(r, original)))
		return false;
	FOR_EACH_LINK(router, x, link)
		if (is_candidate(r, x, link) && router->far[link] != lost_peer &&
		    !is_crowded(r, link))
			return false;
	return true;
}

/*
 * A switch keeps its original or current port if that is a candidate, since each change costs a
 * block write. The exceptions are a rebalance that picks a new cable, and a crowded way.
 */
static uint32_t choose(struct recomputation *r, uint32_t x)
{
	const struct router *router = r->router;
	const struct lid_route *route = r->route;
	uint32_t original = link_at(router, x, r->original[x]);
	uint32_t current = link_at(router, x, route->current[x]);

	if (r->rebalancing && was_routed_without(route, router->switches[x].last_usable_at)) {
		uint32_t link = pick_by_speed(r, x);

		if (was_routed_without(route, router->cables[link].last_usable_at))
			return link;
	}
	bool has_no_choice = has_only_crowded_ways(r, x, original);

	if (has_no_choice)
		r->marks[x].crowded_in = r->pass;
	if (is_candidate(r, x, original) && (has_no_choice || !is_crowded(r, original)))
		return original;
	if (is_candidate(r, x, current) && (has_no_choice || !is_crowded(r, current)))
		return current;
	return pick_by_speed(r, x);
}

/* Chooses a path for x, and offers it to the pending neighbours. */
static void finish_switch(struct recomputation *r, uint32_t x)
{
	const struct router *router = r->router;
	uint32_t chosen = choose(r, x), y = router->far[chosen];
	struct switch_mark *mark = &r->marks[x];

	r->entries[x] = port_of(router, x, chosen);
	r->validator.next_hop[x] = y;
	r->validator.goes_up[x] = router->engine == ROUTE_UPDN && router->rank[y] < router->rank[x];
	measure(r, x);
	mark->pending_in = 0;
	FOR_EACH_LINK(router, x, link) {
		uint32_t z = router->far[link];

		if (is_pending(r, z) && r->marks[z].hops > mark->hops && may_hop(r, z, x))
			r->marks[z].hops = mark->hops + 1;
	}
}

/*
 * A switch that sends through a pending one becomes pending too. Otherwise it could be offered as a
 * path to that same switch, which would close a forwarding loop.
 */
static void mark_upstream_pending(struct recomputation *r)
{
	const uint32_t *far = r->router->far, *next_hop = r->validator.next_hop;

	for (uint32_t i = 0; i < r->pending_count; i++) {
		uint32_t x = r->pending[i];

		FOR_EACH_LINK(r->router, x, link)
			if (next_hop[far[link]] == x)
				route_mark_pending(r, far[link]);
	}
}

static void gather_offers(struct recomputation *r, uint32_t x)
{
	uint32_t fewest = ROUTE_UNREACHED;

	FOR_EACH_LINK(r->router, x, link) {
		uint32_t hops = hops_by(r, x, link);

		fewest = MIN(fewest, hops);
	}
	r->marks[x].hops = fewest;
}

static uint32_t shortest_offer(const struct recomputation *r)
{
	uint32_t fewest = ROUTE_UNREACHED;

	for (uint32_t i = 0; i < r->pending_count; i++)
		fewest = MIN(fewest, r->marks[r->pending[i]].hops);
	return fewest;
}

void route_recompute(struct recomputation *r)
{
	mark_upstream_pending(r);
	for (uint32_t i = 0; i < r->pending_count; i++)
		gather_offers(r, r->pending[i]);
	for (uint32_t hops = shortest_offer(r); hops != ROUTE_UNREACHED; hops = shortest_offer(r)) {
		uint32_t left = 0;

		for (uint32_t i = 0; i < r->pending_count; i++)
			if (r->marks[r->pending[i]].hops == hops)
				finish_switch(r, r->pending[i]);
			else
				r->pending[left++] = r->pending[i];
		r->pending_count = left;
	}
	while (r->pending_count) /* these are in another component of a split fabric */
		r->entries[r->pending[--r->pending_count]] = ROUTE_NO_PORT;
}
