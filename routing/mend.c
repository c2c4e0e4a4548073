/*
 * Bends columns round failures, and lets new cables take their share.
 *
 * A column starts from its planned entries. The switches whose paths meet a fault are opened, and
 * settle again from near to far, each on a shortest legal path through those already settled. That
 * reaches them all, for the reason given in plan.c, and touches no path that still works.
 */
#include "routing/state.h"

struct mender {
	struct router *router;
	struct survey survey;
	struct column *column;
	const uint8_t *preferred; /* entries to go back to, ahead of those in force */
	bool sharing; /* new cables take the routes that a plan would have given them */
	uint32_t pass;
	uint32_t *turned, turned_count, *gainers, gainer_count; /* switches with such cables */

	/* By slot: */
	uint8_t *entries;
	struct mark {
		uint32_t open, known,
			homed; /* the pass in which it is open; has hops; is on the home */
		uint32_t hops; /* while open, the fewest on offer */
		uint8_t home_port, home_hops; /* its descent on the home; descents on its path */
	} * marks;
	uint32_t *open, open_count, *former_hops;
};

static bool is_open(const struct mender *m, uint32_t x)
{
	return m->marks[x].open == m->pass;
}

static void open_switch(struct mender *m, uint32_t x)
{
	if (is_open(m, x) || x == m->column->sw)
		return;
	m->marks[x].open = m->pass;
	m->open[m->open_count++] = x;
}

static uint8_t home_hops(const struct mender *m, uint32_t x, uint8_t port, uint32_t y)
{
	const struct mark *mark = &m->marks[x];

	return m->marks[y].home_hops + (mark->homed == m->pass && mark->home_port == port);
}

/* The length of the path from a switch that is not open. */
static uint32_t hops_from(struct mender *m, uint32_t x)
{
	struct mark *mark = &m->marks[x];

	if (mark->known != m->pass) {
		uint32_t y = m->survey.onward[x];

		mark->hops = hops_from(m, y) + 1;
		mark->home_hops = home_hops(m, x, m->entries[x], y);
		mark->known = m->pass;
	}
	return mark->hops;
}

static bool may_hop(const struct mender *m, uint32_t x, uint32_t y)
{
	return !m->survey.climbs[y] || m->router->rank[y] < m->router->rank[x];
}

static uint32_t hops_by(struct mender *m, uint32_t x, uint32_t link)
{
	uint32_t y = m->router->far[link];

	return is_open(m, y) || !may_hop(m, x, y) ? FAR : hops_from(m, y) + 1;
}

static bool is_candidate(struct mender *m, uint32_t x, uint8_t port)
{
	return hops_by(m, x, link_at(m->router, x, port)) == m->marks[x].hops;
}

/*
 * Deals a switch's routes out to its candidates in proportion to their speed. Steps of irrational
 * size, from one source or destination to the next, spread them evenly with no record of loads.
 */
static uint32_t deal(struct mender *m, uint32_t x)
{
	const struct router *router = m->router;
	const struct column *column = m->column;
	uint32_t point =
		(router->slots[x].priority + router->slots[column->sw].priority) * 0x9e3779b9U +
		column->port * 0x6a09e667U + column->offset * 0xbb67ae85U;
	uint32_t links[ROUTE_NO_PORT], count = 0, gbps = 0, best = 0;

	FOR_EACH_LINK(router, x, link) {
		if (hops_by(m, x, link) != m->marks[x].hops)
			continue;
		uint32_t homeward = home_hops(m, x, port_of(router, x, link), router->far[link]);

		if (homeward > best)
			count = gbps = 0;
		if (homeward < best)
			continue;
		best = homeward;
		links[count++] = link;
		gbps += router->cables[link].gbps;
	}
	uint32_t share = (uint64_t)point * gbps >> 32, link = 0;

	for (uint32_t i = 0, before = 0; i < count && before <= share; i++) {
		link = links[i];
		before += router->cables[link].gbps;
	}
	return link;
}

static uint8_t choose(struct mender *m, uint32_t x)
{
	const struct router *router = m->router;
	const struct column *column = m->column;

	if (m->sharing && router->slots[x].gap < column->born) {
		uint32_t link = deal(m, x);

		if (router->cables[link].gap < column->born)
			return port_of(router, x, link);
	}
	if (is_candidate(m, x, m->preferred[x]))
		return m->preferred[x];
	if (is_candidate(m, x, column->live[x]))
		return column->live[x];
	return port_of(router, x, deal(m, x));
}

static void settle(struct mender *m, uint32_t x)
{
	const struct router *router = m->router;
	uint8_t port = m->entries[x] = choose(m, x);
	uint32_t y = m->survey.onward[x] = router->far[link_at(router, x, port)];
	struct mark *mark = &m->marks[x];

	m->survey.climbs[x] = router->engine == ROUTE_UPDN && router->rank[y] < router->rank[x];
	mark->home_hops = home_hops(m, x, port, y);
	mark->known = m->pass;
	mark->open = 0;
	FOR_EACH_LINK(router, x, link) {
		uint32_t z = router->far[link];

		if (is_open(m, z) && m->marks[z].hops > mark->hops && may_hop(m, z, x))
			m->marks[z].hops = mark->hops + 1;
	}
}

/* Opens also the switches that send through open ones. */
static void open_upstream(struct mender *m)
{
	const uint32_t *far = m->router->far, *onward = m->survey.onward;

	for (uint32_t i = 0; i < m->open_count; i++) {
		uint32_t x = m->open[i];

		FOR_EACH_LINK(m->router, x, link)
			if (onward[far[link]] == x)
				open_switch(m, far[link]);
	}
}

/* Returns the fewest hops on offer to any open switch. */
static uint32_t gather_offers(struct mender *m)
{
	uint32_t level = FAR;

	for (uint32_t i = 0; i < m->open_count; i++) {
		uint32_t x = m->open[i], fewest = FAR;

		FOR_EACH_LINK(m->router, x, link) {
			uint32_t hops = hops_by(m, x, link);

			fewest = hops < fewest ? hops : fewest;
		}
		m->marks[x].hops = fewest;
		level = fewest < level ? fewest : level;
	}
	return level;
}

static void settle_open(struct mender *m)
{
	open_upstream(m);
	for (uint32_t level = gather_offers(m); level != FAR;) {
		uint32_t left = 0;

		for (uint32_t i = 0; i < m->open_count; i++)
			if (m->marks[m->open[i]].hops == level)
				settle(m, m->open[i]);
			else
				m->open[left++] = m->open[i];
		m->open_count = left;
		for (level = FAR; left--;)
			if (m->marks[m->open[left]].hops < level)
				level = m->marks[m->open[left]].hops;
	}
	while (m->open_count) /* in another part of a split fabric */
		m->entries[m->open[--m->open_count]] = ROUTE_NO_PORT;
}

/* Starts on a copy of `entries`, with no switch open. */
static void begin(struct mender *m, const uint8_t *entries)
{
	const struct column *column = m->column;

	memcpy(m->entries, entries, m->router->count);
	m->entries[column->sw] = column->port;
	m->preferred = entries;
	m->sharing = false;
	route_survey(&m->survey, m->entries, column->sw);
	m->marks[column->sw] = (struct mark){ .known = ++m->pass };
	m->marks[NOWHERE].open = m->pass;
}

static void repair(struct mender *m)
{
	struct column *column = m->column;

	begin(m, column->base);
	if (!m->survey.fault_count) { /* that was the check */
		route_set_live(m->router, column, m->entries);
		return;
	}
	for (uint32_t i = 0; i < m->survey.fault_count; i++)
		open_switch(m, m->survey.faults[i]);
	settle_open(m);
	route_publish(&m->survey, column, m->entries);
}

/* What the plan has no word on, it learns. With nothing missing, there is nothing to go back to. */
static void amend_plan(struct mender *m)
{
	struct column *column = m->column;

	if (m->router->news.whole)
		route_keep_live(column);
	if (column->live == column->base || (m->router->news.gap && !column->suspect))
		return;
	FOR_EACH_SLOT(m->router, x)
		if (column->base[x] == ROUTE_NO_PORT || x == column->sw)
			column->base[x] = column->live[x];
	if (!memcmp(column->base, column->live, m->router->count))
		route_keep_live(column);
}

static void mark_home(struct mender *m)
{
	const struct router *router = m->router;

	for (uint32_t depth = 0, x = m->column->sw; x && depth < HOME_DEPTH; depth++) {
		uint32_t link = link_at(router, x, m->column->home[depth]);

		x = router->far[link];
		m->marks[x].homed = m->pass;
		m->marks[x].home_port = router->cables[link].peer_port;
	}
}

/* Returns whether the new cables give some switch a shorter path. */
static bool reopen_gainers(struct mender *m)
{
	bool shorter = false;

	for (uint32_t i = 0; i < m->gainer_count; i++)
		m->former_hops[i] = hops_from(m, m->gainers[i]);
	for (uint32_t i = 0; i < m->gainer_count; i++)
		if (m->router->slots[m->gainers[i]].gap < m->column->born)
			open_switch(m, m->gainers[i]);
	settle_open(m);
	for (uint32_t i = 0; i < m->gainer_count; i++)
		shorter |= m->marks[m->gainers[i]].hops < m->former_hops[i];
	return shorter;
}

/* Offers a column the cables that were not there when it was routed. */
static void share(struct mender *m)
{
	struct router *router = m->router;
	struct column *column = m->column;

	begin(m, column->live);
	if (m->survey.fault_count)
		return;
	m->sharing = true;
	mark_home(m);
	if (reopen_gainers(m)) {
		for (uint32_t i = 0; i < router->present; i++)
			open_switch(m, router->order[i]);
		settle_open(m);
	}
	if (!memcmp(m->entries, column->live, router->count))
		return;
	if (column->live != column->base)
		FOR_EACH_SLOT(router, x)
			if (m->entries[x] != column->live[x])
				column->base[x] = m->entries[x];
	bool planned = column->live == column->base;

	route_publish(&m->survey, column, m->entries);
	if (planned)
		route_keep_live(column);
}

/* Minhop has no rule that a loop must break, so each path is followed. */
static void cut_loops(struct mender *m)
{
	uint32_t first_pass = m->pass + 1;

	FOR_EACH_SLOT(m->router, start) {
		uint32_t x = start;

		for (m->pass++; x && m->marks[x].known < first_pass; x = m->survey.onward[x])
			m->marks[x].known = m->pass;
		if (x && m->marks[x].known == m->pass)
			m->entries[x] = ROUTE_NO_PORT;
	}
}

/* The LIDs of an absent switch keep their entries, but for those that could do harm. */
static void make_harmless(struct mender *m)
{
	struct router *router = m->router;
	const struct survey *survey = &m->survey;

	memcpy(m->entries, m->column->live, router->count);
	route_survey(&m->survey, m->entries, NOWHERE);
	for (uint32_t i = 0; i < survey->fault_count; i++)
		if (survey->onward[survey->onward[survey->faults[i]]])
			m->entries[survey->faults[i]] = ROUTE_NO_PORT;
	FOR_EACH_SLOT(router, x)
		if (!survey->onward[x] &&
		    router->cables[link_at(router, x, m->entries[x])].way == WAY_SHUNNED)
			m->entries[x] = ROUTE_NO_PORT;
	if (router->engine == ROUTE_MINHOP)
		cut_loops(m);
	route_set_live(router, m->column, m->entries);
}

static bool is_affected(const struct mender *m)
{
	const struct router *router = m->router;
	const struct column *column = m->column;
	bool may_shorten = column->live != column->base || router->engine == ROUTE_MINHOP;

	if (column->suspect || router->news.upheaval || (router->news.gained && may_shorten))
		return true;
	for (uint32_t i = 0; i < m->turned_count; i++) {
		uint32_t x = m->turned[i];

		if (router->cables[link_at(router, x, column->live[x])].turned ||
		    router->cables[link_at(router, x, column->base[x])].turned)
			return true;
	}
	return false;
}

static void mend_column(struct mender *m)
{
	if (!is_present(m->router, m->column->sw)) {
		if (is_affected(m))
			make_harmless(m);
		return;
	}
	if (is_affected(m)) {
		repair(m);
		amend_plan(m);
	}
	if (m->column->born > m->router->news.gap)
		share(m);
}

void route_mend_columns(struct router *router)
{
	struct mender m = { .router = router };

	route_survey_init(&m.survey, router);
	BORROW(router, m.turned, router->count);
	BORROW(router, m.gainers, router->count);
	BORROW(router, m.entries, router->count);
	BORROW(router, m.marks, router->count);
	BORROW(router, m.open, router->count);
	BORROW(router, m.former_hops, router->count);
	for (uint32_t i = 0; i < router->present; i++) {
		uint32_t x = router->order[i];

		if (router->slots[x].turned)
			m.turned[m.turned_count++] = x;
		if (router->slots[x].gap != NEVER)
			m.gainers[m.gainer_count++] = x;
	}
	FOR_EACH_COLUMN(router, column) {
		m.column = column;
		if (!column->fresh)
			mend_column(&m);
		column->fresh = column->suspect = false;
	}
}
