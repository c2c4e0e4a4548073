/*
 * Chooses the ports of the LID routes that are computed from scratch. Every candidate is safe, so
 * the choice goes by cost alone: join the host's dedicated down path, keep off the paths of its
 * other LIDs, and spare busy links.
 */
#include "routing/candidates.h"
#include "routing/validate.h"

/*
 * If a host's down path stops short of the top tier, its senders choose in this many runs. Each run
 * sees the load of those before it, so that they do not all take the same link.
 */
enum { SPREAD_RUNS = 8 };

/* A path costs the sum of its links' loads, plus these terms, each of which outweighs the next. */
#define BASE_COST (UINT64_C(1) << 62) /* once, so that no bonus takes the sum below 0 */
#define DOWN_PATH_BONUS (UINT64_C(1) << 58) /* less for each link of the down path */
#define OVERLAP_COST (UINT64_C(1) << 48) /* more for each link that a sibling LID uses */

static_assert(DOWN_PATH_BONUS < BASE_COST / DOWN_PATH_DEPTH,
	      "the bonuses of a whole down path must not take a cost below 0");
static_assert(OVERLAP_COST < DOWN_PATH_BONUS / 128,
	      "the down path must outweigh a link that all 128 LIDs of an end port use");

/* An uplink is slow if its speed is below the mean of its switch's uplinks. */
enum uplink_kind { NO_UPLINK, SLOW_UPLINK, FAST_UPLINK };

struct loads {
	uint64_t *link; /* with the bonuses and costs of the LID at hand */
	uint64_t *uplink_mean; /* by switch index: the mean load of its uplinks */
};

/* One switch's choice of a link for the LID at hand. */
struct port_choice {
	uint64_t cost; /* of the path that starts with `link` */
	uint32_t link;
	uint32_t flow; /* senders that have come this far and are yet to be sent on */
	uint32_t priced_in; /* the run in which `cost` was found */
	uint32_t fixed_for; /* the LID whose flows have taken `link`, which makes it final */
};

struct port_chooser {
	struct router *router;
	struct validator validator;
	struct candidates candidates;
	uint32_t *senders, sender_count; /* the other switches with hosts, from near to far */
	uint32_t lid, run; /* serial numbers, which spare clearing the choices */

	/* A base LID carries most of its port's traffic, so base LIDs are balanced separately. */
	struct loads first_lids, further_lids, *loads;

	/* By link: */
	uint32_t *unit_load;
	uint8_t *uplink_kind;
	uint8_t *overlaps; /* how many LIDs of the end port at hand use it */
	uint32_t *overlapped, overlapped_count; /* a list of the links that have overlaps */

	/* By switch index: */
	uint32_t *hosts;
	uint32_t *uplink_unit_load; /* of its uplinks as one bundle; 0 if it has none */
	struct port_choice *choices;
	uint8_t *entries;
	uint32_t *queue;
};

static void offer(struct port_choice *choice, uint32_t link, uint64_t cost)
{
	if (cost < choice->cost || (cost == choice->cost && link < choice->link)) {
		choice->cost = cost;
		choice->link = link;
	}
}

static uint64_t price(struct port_chooser *p, uint32_t x);

/* The cheapest candidate of x, leaving out uplinks loaded above the limit; or NO_CABLE. */
static uint32_t cheapest(struct port_chooser *p, uint32_t x, uint64_t limit)
{
	uint32_t first = link_at(p->router, x, 0);
	struct port_choice best = { .cost = UINT64_MAX, .link = NO_CABLE };

	for (uint32_t i = 0; i < p->candidates.count[x]; i++) {
		uint32_t link = first + p->candidates.ports[first + i];

		if (p->loads->link[link] <= limit || p->uplink_kind[link] == NO_UPLINK)
			offer(&best, link, p->loads->link[link] + price(p, p->router->far[link]));
	}
	return best.link;
}

/*
 * The cost of the best path from x. It is found only on demand, since on a tree most switches carry
 * nothing for a given host.
 */
static uint64_t price(struct port_chooser *p, uint32_t x)
{
	struct port_choice *choice = &p->choices[x];

	if (choice->priced_in == p->run)
		return choice->cost;
	if (choice->fixed_for != p->lid)
		choice->link = cheapest(p, x, UINT64_MAX);
	choice->priced_in = p->run;
	choice->cost = p->loads->link[choice->link] + price(p, p->router->far[choice->link]);
	return choice->cost;
}

/*
 * Prices the switches that have a path through the top of the down path, outwards from there. The
 * bonus makes such a path the cheapest, so most of their candidates need no look.
 */
static void price_through(struct port_chooser *p, uint32_t top)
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
			struct port_choice *choice = &p->choices[x];

			if (choice->priced_in != run) {
				*choice = (struct port_choice){ .cost = UINT64_MAX,
								.priced_in = run };
				queue[count++] = x;
			}
			offer(choice, link, load[link] + rest);
		}
	}
}

/*
 * Moves x to another candidate if its uplink is overloaded. Down paths attract flows whatever the
 * load, so a lone cable beside doubled ones would otherwise carry twice as much. A fast uplink may
 * run a quarter over the mean.
 */
static void spare_uplink(struct port_chooser *p, uint32_t x)
{
	struct port_choice *choice = &p->choices[x];
	uint64_t mean = p->loads->uplink_mean[x];
	uint64_t limit = mean + (uint64_t)choice->flow * p->unit_load[choice->link];

	if (p->uplink_kind[choice->link] == FAST_UPLINK)
		limit += mean / 4;
	if (p->loads->link[choice->link] <= limit)
		return;
	uint32_t link = cheapest(p, x, limit);

	if (link != NO_CABLE)
		choice->link = link;
}

/* Sends the flows of some senders, from far to near, and adds them to the loads. */
static void send_flows(struct port_chooser *p, uint32_t first, uint32_t end)
{
	for (uint32_t i = first; i < end; i++) {
		price(p, p->senders[i]);
		p->choices[p->senders[i]].flow = p->hosts[p->senders[i]];
	}
	for (uint32_t i = p->candidates.reached - 1; i; i--) {
		uint32_t x = p->candidates.queue[i];
		struct port_choice *choice = &p->choices[x];

		if (!choice->flow)
			continue;
		if (choice->fixed_for != p->lid && p->uplink_kind[choice->link] != NO_UPLINK)
			spare_uplink(p, x);
		uint64_t flow = choice->flow;
		uint32_t link = choice->link;

		p->loads->link[link] += flow * p->unit_load[link];
		if (p->uplink_kind[link] != NO_UPLINK)
			p->loads->uplink_mean[x] += flow * p->uplink_unit_load[x];
		p->choices[p->router->far[link]].flow += flow;
		choice->fixed_for = p->lid;
		choice->flow = 0;
		p->entries[x] = port_of(p->router, x, link);
	}
	p->choices[p->candidates.target].flow = 0;
}

/* A host's dedicated down path, as far up as its cables work. */
struct down_path {
	uint32_t links[DOWN_PATH_DEPTH], length; /* the links that lead down, from the leaf up */
	uint32_t top;
};

static struct down_path down_path_of(const struct router *router, const struct lid_route *route)
{
	struct down_path down_path = { .top = route->sw };

	while (down_path.length < DOWN_PATH_DEPTH) {
		uint32_t uplink =
			link_at(router, down_path.top, route->down_path[down_path.length]);

		if (!router->far[uplink])
			break;
		down_path.links[down_path.length++] = link_back(router, uplink);
		down_path.top = router->far[uplink];
	}
	return down_path;
}

static struct loads *loads_of(struct port_chooser *p, const struct lid_route *route)
{
	return route->offset ? &p->further_lids : &p->first_lids;
}

/* What a link will carry if every host sends over it to one LID. */
static uint64_t reservation(const struct port_chooser *p, uint32_t link)
{
	return (uint64_t)p->router->hosts * p->unit_load[link];
}

/* A down path counts as busy before its host is routed, so that earlier hosts keep off it. */
static void reserve_down_path(struct port_chooser *p, const struct lid_route *route)
{
	struct down_path down_path = down_path_of(p->router, route);

	for (uint32_t i = 0; i < down_path.length; i++)
		loads_of(p, route)->link[down_path.links[i]] += reservation(p, down_path.links[i]);
}

static void route_host(struct port_chooser *p, const struct lid_route *route)
{
	struct down_path down_path = down_path_of(p->router, route);
	bool cut_short = !p->router->switches[route->sw].tier && p->uplink_unit_load[down_path.top];
	bool through_top = down_path.length && !cut_short;
	uint32_t runs = cut_short ? SPREAD_RUNS : 1;

	p->loads = loads_of(p, route);
	for (uint32_t i = 0; i < down_path.length; i++) {
		p->loads->link[down_path.links[i]] -=
			reservation(p, down_path.links[i]) + DOWN_PATH_BONUS;
		through_top &= route_is_candidate(&p->candidates, down_path.links[i]);
	}
	for (uint32_t run = 0; run < runs; run++) {
		p->choices[route->sw] =
			(struct port_choice){ .cost = BASE_COST, .priced_in = ++p->run };
		if (through_top)
			price_through(p, down_path.top);
		send_flows(p, run * p->sender_count / runs, (run + 1) * p->sender_count / runs);
	}
	for (uint32_t i = 0; i < down_path.length; i++)
		p->loads->link[down_path.links[i]] += DOWN_PATH_BONUS;
}

/* Makes the links of the LID at hand costly for the further LIDs of its end port. */
static void charge_overlaps(struct port_chooser *p)
{
	for (uint32_t i = 1; i < p->candidates.reached; i++) {
		const struct port_choice *choice = &p->choices[p->candidates.queue[i]];

		if (choice->fixed_for != p->lid)
			continue;
		if (!p->overlaps[choice->link]++)
			p->overlapped[p->overlapped_count++] = choice->link;
		p->further_lids.link[choice->link] += OVERLAP_COST;
	}
}

static void clear_overlaps(struct port_chooser *p)
{
	while (p->overlapped_count) {
		uint32_t link = p->overlapped[--p->overlapped_count];

		p->further_lids.link[link] -= p->overlaps[link] * OVERLAP_COST;
		p->overlaps[link] = 0;
	}
}

/*
 * Gives every switch an entry, which stays where no host's traffic passes. Successive LIDs take the
 * candidates in turn, so that management traffic is spread too.
 */
static void fill_in_turn(struct port_chooser *p, const struct lid_route *route)
{
	const uint8_t *ports = p->candidates.ports, *counts = p->candidates.count;
	uint32_t turn = p->router->rank[route->sw] + route->port + route->offset;
	uint32_t switches = p->router->index_count, stride = p->router->stride;
	uint32_t divisor = 0, nth = 0; /* most counts are alike, and a division is slow */
	uint8_t *entries = p->entries;

	for (uint32_t x = 0; x < switches; x++) {
		if (counts[x] != divisor && counts[x] > 1) {
			divisor = counts[x];
			nth = turn % divisor;
		}
		entries[x] =
			counts[x] ? ports[x * stride + (counts[x] > 1 ? nth : 0)] : ROUTE_NO_PORT;
	}
	entries[route->sw] = route->port;
}

static void aim_at(struct port_chooser *p, uint32_t target)
{
	route_find_candidates(&p->candidates, target);
	p->sender_count = 0;
	for (uint32_t i = 1; i < p->candidates.reached; i++)
		if (p->hosts[p->candidates.queue[i]])
			p->senders[p->sender_count++] = p->candidates.queue[i];
}

static void route_lid(struct port_chooser *p, struct lid_route *route)
{
	if (route->sw != p->candidates.target)
		aim_at(p, route->sw);
	p->lid++;
	fill_in_turn(p, route);
	if (route->is_host)
		route_host(p, route);
	route->routed_at = p->router->now;
	route->needs_validation = false;
	route_commit(&p->validator, route, p->entries);
}

static bool is_further_lid(const struct lid_route *next, const struct lid_route *route)
{
	return next->sw == route->sw && next->port == route->port && next->offset > route->offset;
}

static void describe_switch(struct port_chooser *p, uint32_t x)
{
	const struct router *router = p->router;
	uint32_t uplinks = 0, gbps = 0;
	uint64_t carried = 0;

	p->hosts[x] = router->switches[x].hosts;
	FOR_EACH_LINK(router, x, link) {
		const struct cable *cable = &router->cables[link];

		p->first_lids.link[link] = cable->load;
		p->unit_load[link] = router->far[link] ? unit_load(cable->gbps) : 0;
		if (is_uplink(router, x, link)) {
			uplinks++;
			gbps += cable->gbps;
			carried += cable->load * cable->gbps;
		}
	}
	if (!gbps)
		return;

	p->uplink_unit_load[x] = unit_load(gbps);
	p->first_lids.uplink_mean[x] = carried / gbps;
	FOR_EACH_LINK(router, x, link)
		if (is_uplink(router, x, link))
			p->uplink_kind[link] = router->cables[link].gbps * uplinks < gbps
						       ? SLOW_UPLINK
						       : FAST_UPLINK;
}

static void start_chooser(struct port_chooser *p, struct router *router)
{
	size_t switches = router->index_count, links = switches * router->stride;

	*p = (struct port_chooser){ .router = router };
	route_validator_init(&p->validator, router);
	route_candidates_init(&p->candidates, router);
	SCRATCH(router, p->first_lids.link, links);
	SCRATCH(router, p->further_lids.link, links);
	SCRATCH(router, p->unit_load, links);
	SCRATCH(router, p->uplink_kind, links);
	SCRATCH(router, p->overlaps, links);
	SCRATCH(router, p->overlapped, links);
	SCRATCH(router, p->first_lids.uplink_mean, switches);
	SCRATCH(router, p->further_lids.uplink_mean, switches);
	SCRATCH(router, p->senders, switches);
	SCRATCH(router, p->hosts, switches);
	SCRATCH(router, p->uplink_unit_load, switches);
	SCRATCH(router, p->choices, switches);
	SCRATCH(router, p->entries, switches);
	SCRATCH(router, p->queue, switches);
	FOR_EACH_SLOT(router, x)
		describe_switch(p, x);
}

/*
 * Keeps the loads for later updates. Old routes are about to be rebalanced onto a new cable, so it
 * counts as no less busy than the switch's other cables. Otherwise it would look idle, and draw
 * every new host as well.
 */
static void keep_loads(struct port_chooser *p, uint32_t x)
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
		if (cable->last_usable_at == UPDATE_ZERO && old_cables)
			cable->load = MAX(cable->load, old_load / old_cables);
	}
}

void route_choose_ports(struct router *router)
{
	struct port_chooser chooser;
	uint32_t all, count = 0;
	struct lid_route **routes = route_sorted_lid_routes(router, &all);

	for (uint32_t i = 0; i < all; i++)
		if (routes[i]->from_scratch)
			routes[count++] = routes[i];

	start_chooser(&chooser, router);
	for (uint32_t i = 0; i < count; i++)
		if (routes[i]->is_host)
			reserve_down_path(&chooser, routes[i]);
	for (uint32_t i = 0; i < count; i++) {
		route_lid(&chooser, routes[i]);
		if (i + 1 < count && is_further_lid(routes[i + 1], routes[i]))
			charge_overlaps(&chooser);
		else
			clear_overlaps(&chooser);
	}
	FOR_EACH_SLOT(router, x)
		keep_loads(&chooser, x);
}
