/*
 * Chooses the ports of the fresh columns. Every candidate is safe, so the choice goes by cost
 * alone: join the host's home, keep off the paths of its other LIDs, and spare busy links.
 */
#include "routing/candidates.h"
#include "routing/survey.h"

/* The senders to a host whose home is cut short choose in this many runs, which spreads them. */
enum { SPREAD_RUNS = 8 };

/* A path costs the sum of its links' loads, and these, each of which outweighs the next. */
#define BASE_COST (UINT64_C(1) << 62) /* once, so that no bonus takes the sum below 0 */
#define HOME_BONUS (UINT64_C(1) << 58) /* off for each link of the home */
#define OVERLAP_COST (UINT64_C(1) << 48) /* on for each link that a sibling LID uses */

enum riser_kind { NO_RISER, SLOW_RISER, FAST_RISER }; /* slow: below the mean of its switch */

struct loads {
	uint64_t *link; /* with the bonuses and costs of the LID at hand */
	uint64_t *riser_mean; /* by slot */
};

/* A switch's way to the LID at hand. */
struct choice {
	uint64_t cost; /* of the path that starts with `link` */
	uint32_t link;
	uint32_t flow; /* routes that have come this far and are yet to be sent on */
	uint32_t priced_in; /* the run in which `cost` was found */
	uint32_t fixed_for; /* the LID whose routes have taken `link`, so that it is final */
};

struct planner {
	struct router *router;
	struct survey survey;
	struct candidates candidates;
	uint32_t *senders, sender_count; /* the other switches with hosts, from near to far */
	uint32_t lid, run; /* serial numbers, which spare clearing the choices */

	/* An end's first LID carries most traffic, so those are balanced among themselves. */
	struct loads first_lids, further_lids, *loads;

	/* By link: */
	uint32_t *unit_load;
	uint8_t *riser_kind;
	uint8_t *overlaps; /* how many LIDs of the end at hand use it */
	uint32_t *overlapped, overlapped_count; /* a list of those that have any */

	/* By slot: */
	uint32_t *hosts;
	uint32_t *riser_unit_load; /* of its risers as one bundle; 0 if it has none */
	struct choice *choices;
	uint8_t *entries;
	uint32_t *queue;
};

static void offer(struct choice *choice, uint32_t link, uint64_t cost)
{
	if (cost < choice->cost || (cost == choice->cost && link < choice->link)) {
		choice->cost = cost;
		choice->link = link;
	}
}

static uint64_t price(struct planner *p, uint32_t x);

/* The cheapest candidate but for risers with more load than the limit; or NO_CABLE. */
static uint32_t cheapest(struct planner *p, uint32_t x, uint64_t limit)
{
	uint32_t first = link_at(p->router, x, 0);
	struct choice best = { .cost = UINT64_MAX, .link = NO_CABLE };

	for (uint32_t i = 0; i < p->candidates.count[x]; i++) {
		uint32_t link = first + p->candidates.ports[first + i];

		if (p->loads->link[link] <= limit || p->riser_kind[link] == NO_RISER)
			offer(&best, link, p->loads->link[link] + price(p, p->router->far[link]));
	}
	return best.link;
}

/* Paths are priced only when asked for: on a tree, most switches carry nothing for a given host. */
static uint64_t price(struct planner *p, uint32_t x)
{
	struct choice *choice = &p->choices[x];

	if (choice->priced_in == p->run)
		return choice->cost;
	if (choice->fixed_for != p->lid)
		choice->link = cheapest(p, x, UINT64_MAX);
	choice->priced_in = p->run;
	choice->cost = p->loads->link[choice->link] + price(p, p->router->far[choice->link]);
	return choice->cost;
}

/*
 * Prices the switches that have a path through the top of the home, outwards from there. No other
 * path can beat such a one, so this spares looking at most of their candidates.
 */
static void price_through(struct planner *p, uint32_t top)
{
	uint32_t *queue = p->queue, count = 1, stride = p->router->stride, run = p->run;
	const uint32_t *feeders = p->candidates.feeders;
	const uint64_t *load = p->loads->link;

	queue[0] = top;
	price(p, top);
	for (uint32_t head = 0; head < count; head++) {
		uint64_t rest = p->choices[queue[head]].cost;
		struct span range = p->candidates.feeders_of[queue[head]];

		for (uint32_t i = range.first; i < range.end; i++) {
			uint32_t x = feeders[i] >> 8, link = x * stride + (feeders[i] & 0xff);
			struct choice *choice = &p->choices[x];

			if (choice->priced_in != run) {
				*choice = (struct choice){ .cost = UINT64_MAX, .priced_in = run };
				queue[count++] = x;
			}
			offer(choice, link, load[link] + rest);
		}
	}
}

/* Homes can draw too much onto one riser. A fast one may run a quarter over the mean. */
static void spare_riser(struct planner *p, uint32_t x)
{
	struct choice *choice = &p->choices[x];
	uint64_t mean = p->loads->riser_mean[x];
	uint64_t limit = mean + (uint64_t)choice->flow * p->unit_load[choice->link];

	if (p->riser_kind[choice->link] == FAST_RISER)
		limit += mean / 4;
	if (p->loads->link[choice->link] <= limit)
		return;
	uint32_t link = cheapest(p, x, limit);

	if (link != NO_CABLE)
		choice->link = link;
}

/* Sends the routes of some of the senders, from far to near, and adds them to the loads. */
static void send_flows(struct planner *p, uint32_t first, uint32_t end)
{
	for (uint32_t i = first; i < end; i++) {
		price(p, p->senders[i]);
		p->choices[p->senders[i]].flow = p->hosts[p->senders[i]];
	}
	for (uint32_t i = p->candidates.reached - 1; i; i--) {
		uint32_t x = p->candidates.queue[i];
		struct choice *choice = &p->choices[x];

		if (!choice->flow)
			continue;
		if (choice->fixed_for != p->lid && p->riser_kind[choice->link] != NO_RISER)
			spare_riser(p, x);
		uint64_t flow = choice->flow;
		uint32_t link = choice->link;

		p->loads->link[link] += flow * p->unit_load[link];
		if (p->riser_kind[link] != NO_RISER)
			p->loads->riser_mean[x] += flow * p->riser_unit_load[x];
		p->choices[p->router->far[link]].flow += flow;
		choice->fixed_for = p->lid;
		choice->flow = 0;
		p->entries[x] = port_of(p->router, x, link);
	}
	p->choices[p->candidates.target].flow = 0;
}

/* A home, as far up as its cables work. */
struct home {
	uint32_t links[HOME_DEPTH], length; /* the links that lead down, from the leaf up */
	uint32_t top;
};

static struct home home_of(const struct router *router, const struct column *column)
{
	struct home home = { .top = column->sw };

	while (home.length < HOME_DEPTH) {
		uint32_t riser = link_at(router, home.top, column->home[home.length]);

		if (!router->far[riser])
			break;
		home.links[home.length++] = link_back(router, riser);
		home.top = router->far[riser];
	}
	return home;
}

static struct loads *loads_of(struct planner *p, const struct column *column)
{
	return column->offset ? &p->further_lids : &p->first_lids;
}

/* What a link will carry if every host sends over it to one LID. */
static uint64_t reservation(const struct planner *p, uint32_t link)
{
	return (uint64_t)p->router->hosts * p->unit_load[link];
}

/* A home counts as busy before its host is routed, so that earlier hosts keep off it. */
static void reserve_home(struct planner *p, const struct column *column)
{
	struct home home = home_of(p->router, column);

	for (uint32_t i = 0; i < home.length; i++)
		loads_of(p, column)->link[home.links[i]] += reservation(p, home.links[i]);
}

static void route_host(struct planner *p, const struct column *column)
{
	struct home home = home_of(p->router, column);
	bool cut_short = !p->router->slots[column->sw].tier && p->riser_unit_load[home.top];
	bool through_top = home.length && !cut_short;
	uint32_t runs = cut_short ? SPREAD_RUNS : 1;

	p->loads = loads_of(p, column);
	for (uint32_t i = 0; i < home.length; i++) {
		p->loads->link[home.links[i]] -= reservation(p, home.links[i]) + HOME_BONUS;
		through_top &= route_is_candidate(&p->candidates, home.links[i]);
	}
	for (uint32_t run = 0; run < runs; run++) {
		p->choices[column->sw] =
			(struct choice){ .cost = BASE_COST, .priced_in = ++p->run };
		if (through_top)
			price_through(p, home.top);
		send_flows(p, run * p->sender_count / runs, (run + 1) * p->sender_count / runs);
	}
	for (uint32_t i = 0; i < home.length; i++)
		p->loads->link[home.links[i]] += HOME_BONUS;
}

/* Makes the links of the LID at hand dear for the further LIDs of its end. */
static void charge_overlaps(struct planner *p)
{
	for (uint32_t i = 1; i < p->candidates.reached; i++) {
		const struct choice *choice = &p->choices[p->candidates.queue[i]];

		if (choice->fixed_for != p->lid)
			continue;
		if (!p->overlaps[choice->link]++)
			p->overlapped[p->overlapped_count++] = choice->link;
		p->further_lids.link[choice->link] += OVERLAP_COST;
	}
}

static void clear_overlaps(struct planner *p)
{
	while (p->overlapped_count) {
		uint32_t link = p->overlapped[--p->overlapped_count];

		p->further_lids.link[link] -= p->overlaps[link] * OVERLAP_COST;
		p->overlaps[link] = 0;
	}
}

/* Entries for the switches that will carry no host's traffic: LIDs take the candidates in turn. */
static void fill_in_turn(struct planner *p, const struct column *column)
{
	const uint8_t *ports = p->candidates.ports, *counts = p->candidates.count;
	uint32_t turn = p->router->rank[column->sw] + column->port + column->offset;
	uint32_t slots = p->router->slot_count, stride = p->router->stride;
	uint32_t divisor = 0, nth = 0; /* most counts are alike, and a division is slow */
	uint8_t *entries = p->entries;

	for (uint32_t x = 0; x < slots; x++) {
		if (counts[x] != divisor && counts[x] > 1) {
			divisor = counts[x];
			nth = turn % divisor;
		}
		entries[x] =
			counts[x] ? ports[x * stride + (counts[x] > 1 ? nth : 0)] : ROUTE_NO_PORT;
	}
	entries[column->sw] = column->port;
}

static void aim_at(struct planner *p, uint32_t target)
{
	route_find_candidates(&p->candidates, target);
	p->sender_count = 0;
	for (uint32_t i = 1; i < p->candidates.reached; i++)
		if (p->hosts[p->candidates.queue[i]])
			p->senders[p->sender_count++] = p->candidates.queue[i];
}

static void route_lid(struct planner *p, struct column *column)
{
	if (column->sw != p->candidates.target)
		aim_at(p, column->sw);
	p->lid++;
	fill_in_turn(p, column);
	if (column->is_host)
		route_host(p, column);
	column->routed_at = p->router->now;
	column->suspect = false;
	route_publish(&p->survey, column, p->entries);
}

static bool is_further_lid(const struct column *next, const struct column *column)
{
	return next->sw == column->sw && next->port == column->port &&
	       next->offset > column->offset;
}

static void describe_switch(struct planner *p, uint32_t x)
{
	const struct router *router = p->router;
	uint32_t risers = 0, gbps = 0;
	uint64_t carried = 0;

	p->hosts[x] = router->slots[x].hosts;
	FOR_EACH_LINK(router, x, link) {
		const struct cable *cable = &router->cables[link];

		p->first_lids.link[link] = cable->load;
		p->unit_load[link] = router->far[link] ? unit_load(cable->gbps) : 0;
		if (is_riser(router, x, link)) {
			risers++;
			gbps += cable->gbps;
			carried += cable->load * cable->gbps;
		}
	}
	if (!gbps)
		return;

	p->riser_unit_load[x] = unit_load(gbps);
	p->first_lids.riser_mean[x] = carried / gbps;
	FOR_EACH_LINK(router, x, link)
		if (is_riser(router, x, link))
			p->riser_kind[link] =
				router->cables[link].gbps * risers < gbps ? SLOW_RISER : FAST_RISER;
}

static void start_planner(struct planner *p, struct router *router)
{
	size_t slots = router->slot_count, links = slots * router->stride;

	*p = (struct planner){ .router = router };
	route_survey_init(&p->survey, router);
	route_candidates_init(&p->candidates, router);
	SCRATCH(router, p->first_lids.link, links);
	SCRATCH(router, p->further_lids.link, links);
	SCRATCH(router, p->unit_load, links);
	SCRATCH(router, p->riser_kind, links);
	SCRATCH(router, p->overlaps, links);
	SCRATCH(router, p->overlapped, links);
	SCRATCH(router, p->first_lids.riser_mean, slots);
	SCRATCH(router, p->further_lids.riser_mean, slots);
	SCRATCH(router, p->senders, slots);
	SCRATCH(router, p->hosts, slots);
	SCRATCH(router, p->riser_unit_load, slots);
	SCRATCH(router, p->choices, slots);
	SCRATCH(router, p->entries, slots);
	SCRATCH(router, p->queue, slots);
	FOR_EACH_SLOT(router, x)
		describe_switch(p, x);
}

/*
 * Keeps the loads for later updates. A new cable is about to take its share of the old routes too,
 * so it counts as no less busy than the switch's others.
 */
static void keep_loads(struct planner *p, uint32_t x)
{
	struct router *router = p->router;
	uint64_t old_load = 0, old_cables = 0;

	FOR_EACH_LINK(router, x, link) {
		old_load += router->cables[link].load;
		old_cables += router->cables[link].load > 0;
	}
	FOR_EACH_LINK(router, x, link) {
		struct cable *cable = &router->cables[link];

		cable->load = p->first_lids.link[link];
		if (cable->away_since == THE_START && old_cables)
			cable->load = MAX(cable->load, old_load / old_cables);
	}
}

void route_choose_ports(struct router *router)
{
	struct planner planner;
	uint32_t all, count = 0;
	struct column **columns = route_sorted_columns(router, &all);

	for (uint32_t i = 0; i < all; i++)
		if (columns[i]->fresh)
			columns[count++] = columns[i];

	start_planner(&planner, router);
	for (uint32_t i = 0; i < count; i++)
		if (columns[i]->is_host)
			reserve_home(&planner, columns[i]);
	for (uint32_t i = 0; i < count; i++) {
		route_lid(&planner, columns[i]);
		if (i + 1 < count && is_further_lid(columns[i + 1], columns[i]))
			charge_overlaps(&planner);
		else
			clear_overlaps(&planner);
	}
	FOR_EACH_SLOT(router, x)
		keep_loads(&planner, x);
}
