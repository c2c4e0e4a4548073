/*
 * Routes LIDs from scratch. One search from each switch finds the candidates for all its LIDs: the
 * first hops of the shortest legal paths. Any choice among them is safe, so the choice can go by
 * cost alone: join the host's home, keep off the paths of its other LIDs, and spare busy links.
 */
#include "routing/state.h"

enum { SPREAD_RUNS = 8 }; /* a host that found no room is reached by up to this many paths */

#define BASE_COST (UINT64_C(1) << 62)
#define HOME_BONUS (UINT64_C(1) << 58)
#define SHARING_COST (UINT64_C(1) << 48)

enum { NO_RISER, SLOW_RISER, FAST_RISER }; /* slow: below the mean of its switch */

struct loads {
	uint64_t *strain; /* by link, with the bonuses and costs of the LID at hand */
	uint64_t *riser_strain; /* by slot: the mean over its risers */
};

struct choice {
	uint64_t cost; /* of the path that starts with `link` */
	uint32_t link, flow;
	uint32_t priced,
		settled; /* the run in which `cost` was found; the LID for which `link` is final */
};

struct planner {
	struct router *router;
	struct survey survey;
	struct loads first, further, *loads; /* first LIDs carry most traffic, and balance alone */

	/* By link: */
	uint32_t *step; /* the strain of one route */
	uint8_t *back, *rises, *shared; /* the far port; what riser; LIDs of this end that use it */
	uint32_t *shared_links, shared_count;

	/* By slot: */
	uint32_t *hosts, *riser_step;
	struct choice *choices;
	uint8_t *entries;
	uint32_t run, lid, *scratch;

	/* The last search: */
	uint32_t target, *hops, *queue, reached, *senders, sender_count;
	bool *climbs;
	uint8_t *candidates, *candidate_count; /* ports, listed from each switch's link 0 */
	uint32_t *feeders; /* the switches that have a candidate to y, as slot << 8 | port */
	struct span *fed; /* by y: where they are listed */
};

/*
 * A switch with a candidate that goes up takes no down hops. Yet all are reached: the reached
 * switch of lowest rank can only go down, so its neighbours are reached too, and it must be the
 * first.
 */
static void expand(struct planner *planner, uint32_t y, uint32_t *feeder_count)
{
	const struct planner p = *planner; /* copies, which stores cannot alias */
	const uint32_t *far = p.router->far, *rank = p.router->rank, stride = p.router->stride;
	uint32_t hops = p.hops[y] + 1, floor = p.climbs[y] ? rank[y] : 0, listed = *feeder_count;
	uint32_t up_from = p.router->engine == ROUTE_UPDN ? rank[y] : FAR;

	FOR_EACH_LINK(p.router, y, link) {
		uint32_t x = far[link];

		if (p.hops[x] < hops || rank[x] <= floor)
			continue;
		if (p.hops[x] == FAR) {
			p.hops[x] = hops;
			p.queue[planner->reached++] = x;
		}
		p.climbs[x] |= rank[x] > up_from;
		p.candidates[x * stride + p.candidate_count[x]++] = p.back[link];
		p.feeders[listed++] = x << 8 | p.back[link];
	}
	*feeder_count = listed;
}

static void search(struct planner *p, uint32_t target)
{
	uint32_t count = p->router->count, feeder_count = 0;

	memset(p->hops, 0xff, count * sizeof(*p->hops));
	memset(p->climbs, 0, count * sizeof(*p->climbs));
	memset(p->candidate_count, 0, count);
	p->queue[0] = p->target = target;
	p->hops[target] = p->sender_count = 0;
	p->reached = 1;
	for (uint32_t head = 0; head < p->reached; head++) {
		uint32_t y = p->queue[head], farthest = p->hops[p->queue[p->reached - 1]];

		p->fed[y].first = feeder_count;
		if (p->reached < p->router->present || p->hops[y] < farthest)
			expand(p, y, &feeder_count);
		p->fed[y].end = feeder_count;
		if (head && p->hosts[y])
			p->senders[p->sender_count++] = y;
	}
}

static void offer(struct choice *choice, uint32_t link, uint64_t cost)
{
	if (cost < choice->cost || (cost == choice->cost && link < choice->link)) {
		choice->cost = cost;
		choice->link = link;
	}
}

static uint64_t price(struct planner *p, uint32_t x);

/* The cheapest candidate whose strain is within the limit; its link is 0 if there is none. */
static struct choice cheapest(struct planner *p, uint32_t x, uint64_t limit)
{
	uint32_t first = link_at(p->router, x, 0);
	struct choice best = { .cost = UINT64_MAX };

	for (uint32_t i = 0; i < p->candidate_count[x]; i++) {
		uint32_t link = first + p->candidates[first + i];

		if (p->loads->strain[link] <= limit || !p->rises[link])
			offer(&best, link, p->loads->strain[link] + price(p, p->router->far[link]));
	}
	return best;
}

/* Paths are priced only when asked for: on a tree, most switches carry nothing for a given host. */
static uint64_t price(struct planner *p, uint32_t x)
{
	struct choice *choice = &p->choices[x];

	if (choice->priced == p->run)
		return choice->cost;
	if (choice->settled != p->lid)
		choice->link = cheapest(p, x, UINT64_MAX).link;
	choice->priced = p->run;
	choice->cost = p->loads->strain[choice->link] + price(p, p->router->far[choice->link]);
	return choice->cost;
}

/* No path can beat one through the top of the home, so those who have one look no further. */
static void price_through(struct planner *p, uint32_t top)
{
	uint32_t *queue = p->scratch, count = 1, stride = p->router->stride, run = p->run;
	const uint64_t *strain = p->loads->strain;

	price(p, queue[0] = top);
	for (uint32_t head = 0; head < count; head++) {
		uint64_t rest = p->choices[queue[head]].cost;
		struct span fed = p->fed[queue[head]];

		for (uint32_t i = fed.first; i < fed.end; i++) {
			uint32_t x = p->feeders[i] >> 8, link = x * stride + (p->feeders[i] & 0xff);
			struct choice *choice = &p->choices[x];

			if (choice->priced != run) {
				*choice = (struct choice){ .cost = UINT64_MAX, .priced = run };
				queue[count++] = x;
			}
			offer(choice, link, strain[link] + rest);
		}
	}
}

/* Homes can draw too much onto one riser. A fast one may run a quarter over the mean. */
static void spare_riser(struct planner *p, uint32_t x)
{
	struct choice *choice = &p->choices[x];
	uint64_t mean = p->loads->riser_strain[x];
	uint64_t limit = mean + (uint64_t)choice->flow * p->step[choice->link];

	if (p->rises[choice->link] == FAST_RISER)
		limit += mean / 4;
	if (p->loads->strain[choice->link] <= limit)
		return;
	uint32_t link = cheapest(p, x, limit).link;

	choice->link = link ? link : choice->link;
}

/* Sends the flows of some of the senders, from far to near. */
static void send_flows(struct planner *p, uint32_t first, uint32_t end)
{
	for (uint32_t i = first; i < end; i++) {
		price(p, p->senders[i]);
		p->choices[p->senders[i]].flow = p->hosts[p->senders[i]];
	}
	for (uint32_t i = p->reached - 1; i; i--) {
		uint32_t x = p->queue[i];
		struct choice *choice = &p->choices[x];

		if (!choice->flow)
			continue;
		if (choice->settled != p->lid && p->rises[choice->link])
			spare_riser(p, x);
		uint64_t flow = choice->flow;
		uint32_t link = choice->link;

		p->loads->strain[link] += flow * p->step[link];
		p->loads->riser_strain[x] += p->rises[link] ? flow * p->riser_step[x] : 0;
		p->choices[p->router->far[link]].flow += flow;
		choice->settled = p->lid;
		choice->flow = 0;
		p->entries[x] = port_of(p->router, x, link);
	}
	p->choices[p->target].flow = 0;
}

/* Lists the descents of a home from the leaf up, as far as its cables work. */
static uint32_t home_links(const struct router *router, const struct column *column,
			   uint32_t links[HOME_DEPTH], uint32_t *top)
{
	uint32_t count = 0;

	for (*top = column->sw; count < HOME_DEPTH; count++) {
		uint32_t riser = link_at(router, *top, column->home[count]);

		if (!router->far[riser])
			break;
		links[count] = link_back(router, riser);
		*top = router->far[riser];
	}
	return count;
}

/* A home counts as busy before its host is routed, so that earlier hosts keep off it. */
static void reserve_home(struct planner *p, const struct column *column, int sign)
{
	uint32_t links[HOME_DEPTH], top, count = home_links(p->router, column, links, &top);
	uint64_t *strain = column->offset ? p->further.strain : p->first.strain;

	while (count--)
		strain[links[count]] += sign * (uint64_t)p->router->hosts * p->step[links[count]];
}

static bool is_candidate(const struct planner *p, uint32_t link)
{
	uint32_t x = link / p->router->stride;

	return memchr(p->candidates + link_at(p->router, x, 0), (int)(link % p->router->stride),
		      p->candidate_count[x]);
}

static void route_host(struct planner *p, const struct column *column)
{
	uint32_t home[HOME_DEPTH], top, length = home_links(p->router, column, home, &top);
	bool is_short = !p->router->slots[column->sw].tier && p->riser_step[top];
	uint32_t runs = is_short ? SPREAD_RUNS : 1;
	bool descends = length && !is_short;

	p->loads = column->offset ? &p->further : &p->first;
	reserve_home(p, column, -1);
	for (uint32_t i = 0; i < length; i++) {
		p->loads->strain[home[i]] -= HOME_BONUS;
		descends &= is_candidate(p, home[i]);
	}
	for (uint32_t run = 0; run < runs; run++) {
		p->choices[p->target] = (struct choice){ .cost = BASE_COST, .priced = ++p->run };
		if (descends)
			price_through(p, top);
		send_flows(p, run * p->sender_count / runs, (run + 1) * p->sender_count / runs);
	}
	for (uint32_t i = 0; i < length; i++)
		p->loads->strain[home[i]] += HOME_BONUS;
}

/* Makes the links of the last LID dear for the next LIDs of its end. */
static void note_sharing(struct planner *p)
{
	for (uint32_t i = 1; i < p->reached; i++) {
		const struct choice *choice = &p->choices[p->queue[i]];

		if (choice->settled != p->lid)
			continue;
		if (!p->shared[choice->link]++)
			p->shared_links[p->shared_count++] = choice->link;
		p->further.strain[choice->link] += SHARING_COST;
	}
}

static void forget_sharing(struct planner *p)
{
	while (p->shared_count) {
		uint32_t link = p->shared_links[--p->shared_count];

		p->further.strain[link] -= p->shared[link] * SHARING_COST;
		p->shared[link] = 0;
	}
}

/* Switches that carry no host's traffic to a LID take their candidates in turn. */
static void fill_idle(struct planner *p, const struct column *column)
{
	const uint8_t *candidates = p->candidates, *counts = p->candidate_count;
	uint32_t turn = p->router->rank[column->sw] + column->port + column->offset;
	uint32_t slots = p->router->count, stride = p->router->stride, count = 0, nth = 0;
	uint8_t *entries = p->entries;

	for (uint32_t x = 0; x < slots; x++) {
		if (counts[x] != count && counts[x] > 1) {
			count = counts[x];
			nth = turn % count;
		}
		entries[x] = counts[x] ? candidates[x * stride + (counts[x] > 1 ? nth : 0)]
				       : ROUTE_NO_PORT;
	}
	entries[column->sw] = column->port;
}

static void route_lid(struct planner *p, struct column *column, const struct column *next)
{
	if (column->sw != p->target)
		search(p, column->sw);
	p->lid++;
	fill_idle(p, column);
	if (column->is_host)
		route_host(p, column);
	if (next && next->sw == column->sw && next->port == column->port &&
	    next->offset > column->offset)
		note_sharing(p);
	else
		forget_sharing(p);
	column->born = p->router->now;
	column->suspect = false;
	route_publish(&p->survey, column, p->entries);
}

static void describe_switch(struct planner *p, uint32_t x)
{
	const struct router *router = p->router;
	uint32_t gbps = 0, risers = 0;
	uint64_t carried = 0;

	p->hosts[x] = router->slots[x].hosts;
	FOR_EACH_LINK(router, x, link) {
		risers += is_riser(router, x, link);
		gbps += is_riser(router, x, link) ? router->cables[link].gbps : 0;
	}
	FOR_EACH_LINK(router, x, link) {
		const struct cable *cable = &router->cables[link];

		p->first.strain[link] = cable->strain;
		p->back[link] = cable->peer_port;
		p->step[link] = router->far[link] ? route_strain(cable->gbps) : 0;
		if (!is_riser(router, x, link))
			continue;
		p->rises[link] = cable->gbps * risers < gbps ? SLOW_RISER : FAST_RISER;
		carried += cable->strain * cable->gbps;
	}
	p->riser_step[x] = gbps ? route_strain(gbps) : 0;
	p->first.riser_strain[x] = gbps ? carried / gbps : 0;
}

static void start_planner(struct planner *p, struct router *router)
{
	size_t slots = router->count, links = slots * router->stride;

	p->router = router;
	route_survey_init(&p->survey, router);
	BORROW(router, p->first.strain, links);
	BORROW(router, p->further.strain, links);
	BORROW(router, p->step, links);
	BORROW(router, p->back, links);
	BORROW(router, p->rises, links);
	BORROW(router, p->shared, links);
	BORROW(router, p->shared_links, links);
	BORROW(router, p->candidates, links);
	BORROW(router, p->feeders, links);
	BORROW(router, p->first.riser_strain, slots);
	BORROW(router, p->further.riser_strain, slots);
	BORROW(router, p->hosts, slots);
	BORROW(router, p->riser_step, slots);
	BORROW(router, p->choices, slots);
	BORROW(router, p->entries, slots);
	BORROW(router, p->scratch, slots);
	BORROW(router, p->hops, slots);
	BORROW(router, p->queue, slots);
	BORROW(router, p->senders, slots);
	BORROW(router, p->climbs, slots);
	BORROW(router, p->candidate_count, slots);
	BORROW(router, p->fed, slots);
	FOR_EACH_SLOT(router, x)
		describe_switch(p, x);
}

/* A new cable also takes a share of the old routes, so later hosts must not take it for idle. */
static void keep_strain(struct planner *p, uint32_t x)
{
	struct router *router = p->router;
	uint64_t old_strain = 0, old_cables = 0;

	FOR_EACH_LINK(router, x, link) {
		old_strain += router->cables[link].strain;
		old_cables += router->cables[link].strain > 0;
	}
	FOR_EACH_LINK(router, x, link) {
		struct cable *cable = &router->cables[link];

		cable->strain = p->first.strain[link];
		if (!cable->gap && old_cables && cable->strain < old_strain / old_cables)
			cable->strain = old_strain / old_cables;
	}
}

void route_fresh_columns(struct router *router)
{
	struct planner planner = { 0 };
	uint32_t all, count = 0;
	struct column **columns = route_sorted_columns(router, &all);

	start_planner(&planner, router);
	for (uint32_t i = 0; i < all; i++)
		if (columns[i]->fresh)
			columns[count++] = columns[i];
	for (uint32_t i = 0; i < count; i++)
		if (columns[i]->is_host)
			reserve_home(&planner, columns[i], 1);
	for (uint32_t i = 0; i < count; i++)
		route_lid(&planner, columns[i], i + 1 < count ? columns[i + 1] : NULL);
	FOR_EACH_SLOT(router, x)
		keep_strain(&planner, x);
}
