/*
 * Open switches settle from near to far, each on a shortest legal path through switches that are
 * not open. That reaches them all, for the reason given in candidates.c, and touches no other path.
 */
#include "routing/settle.h"

void route_settling_init(struct settling *s, struct router *router)
{
	*s = (struct settling){ .router = router };
	route_survey_init(&s->survey, router);
	SCRATCH(router, s->entries, router->slot_count);
	SCRATCH(router, s->marks, router->slot_count);
	SCRATCH(router, s->open, router->slot_count);
}

void route_begin_settling(struct settling *s, const struct column *column, const uint8_t *entries)
{
	s->column = column;
	s->original = entries;
	s->sharing = false;
	s->pass++;
	memcpy(s->entries, entries, s->router->slot_count);
	s->entries[column->sw] = column->port;
	route_survey(&s->survey, s->entries, column->sw);
	s->marks[column->sw] = (struct mark){ .measured_in = s->pass };
	s->marks[NOWHERE].open_in = s->pass; /* so that no path is offered through it */
}

void route_begin_sharing(struct settling *s)
{
	const struct router *router = s->router;

	s->sharing = true;
	for (uint32_t depth = 0, x = s->column->sw; x && depth < HOME_DEPTH; depth++) {
		uint32_t riser = link_at(router, x, s->column->home[depth]);

		x = router->far[riser];
		s->marks[x].on_home_in = s->pass;
		s->marks[x].home_port = router->cables[riser].peer_port;
	}
}

static bool is_open(const struct settling *s, uint32_t x)
{
	return s->marks[x].open_in == s->pass;
}

void route_open(struct settling *s, uint32_t x)
{
	if (is_open(s, x) || x == s->column->sw)
		return;
	s->marks[x].open_in = s->pass;
	s->open[s->open_count++] = x;
}

/* The links of the home on the path from x that starts by this port, to y. */
static uint8_t home_hops(const struct settling *s, uint32_t x, uint8_t port, uint32_t y)
{
	const struct mark *mark = &s->marks[x];

	return s->marks[y].home_hops + (mark->on_home_in == s->pass && mark->home_port == port);
}

static void measure(struct settling *s, uint32_t x)
{
	struct mark *mark = &s->marks[x];
	uint32_t y = s->survey.onward[x];

	mark->hops = route_hops_from(s, y) + 1;
	mark->home_hops = home_hops(s, x, s->entries[x], y);
	mark->measured_in = s->pass;
}

uint32_t route_hops_from(struct settling *s, uint32_t x)
{
	if (s->marks[x].measured_in != s->pass)
		measure(s, x);
	return s->marks[x].hops;
}

static bool may_hop(const struct settling *s, uint32_t x, uint32_t y)
{
	return !s->survey.goes_up[y] || s->router->rank[y] < s->router->rank[x];
}

/* The length of the path that a link offers to the open switch x, or FAR. */
static uint32_t hops_by(struct settling *s, uint32_t x, uint32_t link)
{
	uint32_t y = s->router->far[link];

	return is_open(s, y) || !may_hop(s, x, y) ? FAR : route_hops_from(s, y) + 1;
}

static bool is_candidate(struct settling *s, uint32_t x, uint32_t link)
{
	return hops_by(s, x, link) == s->marks[x].hops;
}

/*
 * A fraction, in units of 2^-32. It moves by an irrational step from one switch, port or LID offset
 * to the next, so that the values are spread evenly. The steps are the fractions of the golden
 * ratio and of the square roots of 2 and 3.
 */
static uint32_t scatter(const struct settling *s, uint32_t x)
{
	const struct column *column = s->column;
	uint32_t places = s->router->slots[x].place + s->router->slots[column->sw].place;

	return places * 0x9e3779b9U + column->port * 0x6a09e667U + column->offset * 0xbb67ae85U;
}

/* Deals routes out, in proportion to speed, to the candidates that follow the home furthest. */
static uint32_t deal(struct settling *s, uint32_t x)
{
	const struct router *router = s->router;
	uint32_t links[ROUTE_NO_PORT], count = 0, gbps = 0, furthest = 0;

	FOR_EACH_LINK(router, x, link) {
		if (!is_candidate(s, x, link))
			continue;
		uint32_t followed = home_hops(s, x, port_of(router, x, link), router->far[link]);

		if (followed < furthest)
			continue;
		if (followed > furthest)
			count = gbps = 0;
		furthest = followed;
		links[count++] = link;
		gbps += router->cables[link].gbps;
	}
	uint32_t point = (uint64_t)scatter(s, x) * gbps >> 32, link = NO_CABLE;

	for (uint32_t i = 0, passed = 0; i < count && passed <= point; i++) {
		link = links[i];
		passed += router->cables[link].gbps;
	}
	return link;
}

/* A switch stays with a port that it has had, unless the route is a new cable's share. */
static uint32_t choose(struct settling *s, uint32_t x)
{
	const struct router *router = s->router;
	const struct column *column = s->column;
	uint32_t original = link_at(router, x, s->original[x]);
	uint32_t live = link_at(router, x, column->live[x]);

	if (s->sharing && was_routed_without(column, router->slots[x].away_since)) {
		uint32_t link = deal(s, x);

		if (was_routed_without(column, router->cables[link].away_since))
			return link;
	}
	if (is_candidate(s, x, original))
		return original;
	if (is_candidate(s, x, live))
		return live;
	return deal(s, x);
}

/* Chooses a path for x, and offers it to the open neighbours. */
static void settle_switch(struct settling *s, uint32_t x)
{
	const struct router *router = s->router;
	uint32_t chosen = choose(s, x), y = router->far[chosen];
	struct mark *mark = &s->marks[x];

	s->entries[x] = port_of(router, x, chosen);
	s->survey.onward[x] = y;
	s->survey.goes_up[x] = router->engine == ROUTE_UPDN && router->rank[y] < router->rank[x];
	measure(s, x);
	mark->open_in = 0;
	FOR_EACH_LINK(router, x, link) {
		uint32_t z = router->far[link];

		if (is_open(s, z) && s->marks[z].hops > mark->hops && may_hop(s, z, x))
			s->marks[z].hops = mark->hops + 1;
	}
}

static void open_upstream(struct settling *s)
{
	const uint32_t *far = s->router->far, *onward = s->survey.onward;

	for (uint32_t i = 0; i < s->open_count; i++) {
		uint32_t x = s->open[i];

		FOR_EACH_LINK(s->router, x, link)
			if (onward[far[link]] == x)
				route_open(s, far[link]);
	}
}

static void gather_offers(struct settling *s, uint32_t x)
{
	uint32_t fewest = FAR;

	FOR_EACH_LINK(s->router, x, link) {
		uint32_t hops = hops_by(s, x, link);

		fewest = MIN(fewest, hops);
	}
	s->marks[x].hops = fewest;
}

static uint32_t shortest_offer(const struct settling *s)
{
	uint32_t fewest = FAR;

	for (uint32_t i = 0; i < s->open_count; i++)
		fewest = MIN(fewest, s->marks[s->open[i]].hops);
	return fewest;
}

void route_settle(struct settling *s)
{
	open_upstream(s);
	for (uint32_t i = 0; i < s->open_count; i++)
		gather_offers(s, s->open[i]);
	for (uint32_t hops = shortest_offer(s); hops != FAR; hops = shortest_offer(s)) {
		uint32_t left = 0;

		for (uint32_t i = 0; i < s->open_count; i++)
			if (s->marks[s->open[i]].hops == hops)
				settle_switch(s, s->open[i]);
			else
				s->open[left++] = s->open[i];
		s->open_count = left;
	}
	while (s->open_count) /* in another part of a split fabric */
		s->entries[s->open[--s->open_count]] = ROUTE_NO_PORT;
}
