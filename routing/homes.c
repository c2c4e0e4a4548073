/*
 * Gives each host a home: a private path down from the top of the tree. If all senders join it,
 * flows to different hosts never meet on the way down. Hosts climb tier by tier, and at each switch
 * share out its risers. Hosts that arrive alike favour the same port, which on a regular tree is
 * D-mod-k, and stays aligned where hosts or cables are missing.
 *
 * A host keeps its home unless a switch on it gains a riser that the host never had the choice of.
 * A column whose home changes becomes fresh.
 */
#include "routing/state.h"
#include "routing/walk.h"

/* A host on its way up. */
struct arrival {
	struct column *column;
	uint32_t sw;
	uint8_t port, nth; /* it is the nth to come in by this port */
	bool done; /* its home goes on by a riser of this switch, or ends here */
};

struct riser {
	uint32_t link, gbps;
	uint32_t homes, room;
	uint8_t port;
};

/* The climb of one tier, for the LIDs of one offset. */
struct climb {
	struct router *router;
	uint32_t depth, offset;
	uint32_t lmc; /* the highest of any end */
	uint8_t favourite[PORTS][PORTS]; /* the riser's port, by an arrival's port and nth */
	uint32_t used[PORTS]; /* homes on each port number, over the switches done */

	/* The switch at hand: */
	struct riser risers[PORTS], *by_port[PORTS];
	uint32_t riser_count;
};

/* Lists the risers in port order, but with cables to one switch together. */
static void list_risers(struct climb *climb, uint32_t x)
{
	const struct router *router = climb->router;

	memset(climb->by_port, 0, sizeof(climb->by_port));
	climb->riser_count = 0;
	FOR_EACH_LINK(router, x, first) {
		if (!is_riser(router, x, first) || climb->by_port[port_of(router, x, first)])
			continue;
		for (uint32_t link = first; link < router->links[x].end; link++) {
			if (router->far[link] != router->far[first])
				continue;
			struct riser *riser = &climb->risers[climb->riser_count++];

			*riser = (struct riser){ .link = link,
						 .port = port_of(router, x, link),
						 .gbps = router->cables[link].gbps };
			climb->by_port[riser->port] = riser;
		}
	}
}

/*
 * Room goes by speed, rounded down, but a riser in the faster half has room for at least one home.
 * Returns the total.
 */
static uint32_t share_room(struct climb *climb, uint32_t arrivals)
{
	uint32_t gbps = 0, room = 0;

	for (uint32_t i = 0; i < climb->riser_count; i++)
		gbps += climb->risers[i].gbps;
	for (uint32_t i = 0; i < climb->riser_count; i++) {
		struct riser *riser = &climb->risers[i];
		uint32_t faster = 0;

		for (uint32_t j = 0; j < climb->riser_count; j++)
			faster += climb->risers[j].gbps > riser->gbps;
		riser->room = (uint64_t)arrivals * riser->gbps / gbps;
		if (!riser->room && 2 * faster < climb->riser_count)
			riser->room = 1;
		room += riser->room;
	}
	return room;
}

/* How many of the end's earlier LIDs have come the same way and take this riser. */
static uint32_t siblings_on(const struct climb *climb, const struct column *own, uint8_t port)
{
	uint32_t count = 0;

	for (const struct column *other = own - own->offset; other != own; other++)
		count += other->home[climb->depth] == port &&
			 !memcmp(other->home, own->home, climb->depth);
	return count;
}

/* The LIDs of one end share a riser only once they outnumber the risers. */
static bool may_take(const struct climb *climb, const struct arrival *arrival,
		     const struct riser *riser)
{
	if (!riser || riser->homes >= riser->room)
		return false;
	return siblings_on(climb, arrival->column, riser->port) * climb->riser_count <=
	       climb->offset;
}

/* Without a riser, the home ends here. */
static void take(struct climb *climb, struct arrival *arrival, struct riser *riser)
{
	uint8_t *favourite = &climb->favourite[arrival->port][arrival->nth];
	uint8_t *home = arrival->column->home, port = riser ? riser->port : 0;

	arrival->done = true;
	if (home[climb->depth] != port) {
		memset(home + climb->depth, 0, HOME_DEPTH - climb->depth);
		home[climb->depth] = port;
		arrival->column->fresh = true;
	}
	if (riser)
		riser->homes++;
	if (!*favourite)
		*favourite = port;
}

/* The riser of the home that the host has, if there is one and it works. */
static struct riser *home_riser(const struct climb *climb, const struct arrival *arrival)
{
	return climb->by_port[arrival->column->home[climb->depth]];
}

/* Hosts that have had their choice keep what they have. The others do so if there is room. */
static void keep_homes(struct climb *climb, struct arrival *arrivals, uint32_t count)
{
	uint32_t away_since = climb->router->slots[arrivals->sw].away_since;

	for (struct arrival *arrival = arrivals; arrival < arrivals + count; arrival++) {
		if (arrival->column->fresh || was_routed_without(arrival->column, away_since))
			continue;
		arrival->done = true;
		if (home_riser(climb, arrival))
			take(climb, arrival, home_riser(climb, arrival));
	}
	for (struct arrival *arrival = arrivals; arrival < arrivals + count; arrival++)
		if (!arrival->done && may_take(climb, arrival, home_riser(climb, arrival)))
			take(climb, arrival, home_riser(climb, arrival));
}

/*
 * Unless the arrivals fill the risers exactly, a port number loses favour when it has more than 1.1
 * times the mean number of homes, plus one.
 */
static void take_favourites(struct climb *climb, struct arrival *arrivals, uint32_t count,
			    bool exact_fit)
{
	uint64_t used = 0, risers = climb->riser_count;

	for (uint32_t i = 0; i < risers; i++)
		used += climb->used[climb->risers[i].port];
	for (struct arrival *arrival = arrivals; arrival < arrivals + count; arrival++) {
		uint8_t port = climb->favourite[arrival->port][arrival->nth];
		bool overused = 10 * risers * climb->used[port] > 11 * used + 10 * risers;

		if (!arrival->done && (exact_fit || !overused) &&
		    may_take(climb, arrival, climb->by_port[port]))
			take(climb, arrival, climb->by_port[port]);
	}
}

/* By homes per unit of speed, with one home more; then by the use of its port number. */
static bool is_emptier(const struct climb *climb, const struct riser *a, const struct riser *b)
{
	uint32_t a_share = (a->homes + 1) * b->gbps, b_share = (b->homes + 1) * a->gbps;

	if (a_share != b_share)
		return a_share < b_share;
	return climb->used[a->port] < climb->used[b->port];
}

/* Each LID offset starts looking at another riser, so that an end's paths part at once. */
static struct riser *emptiest(struct climb *climb, const struct arrival *arrival)
{
	uint32_t count = climb->riser_count, start = climb->offset * MAX(count >> climb->lmc, 1);
	struct riser *best = NULL;

	for (uint32_t i = 0; i < count; i++) {
		struct riser *riser = &climb->risers[(start + i) % count];

		if (may_take(climb, arrival, riser) && (!best || is_emptier(climb, riser, best)))
			best = riser;
	}
	return best;
}

/* Moves the arrivals at one switch on to the next, or to NOWHERE if their homes end here. */
static void share_risers(struct climb *climb, struct arrival *arrivals, uint32_t count)
{
	list_risers(climb, arrivals->sw);
	uint32_t room = share_room(climb, count);

	for (uint32_t i = 1; i < count; i++)
		if (arrivals[i].port == arrivals[i - 1].port)
			arrivals[i].nth = arrivals[i - 1].nth + 1;
	keep_homes(climb, arrivals, count);
	take_favourites(climb, arrivals, count, room == count);
	for (struct arrival *arrival = arrivals; arrival < arrivals + count; arrival++) {
		if (!arrival->done)
			take(climb, arrival, emptiest(climb, arrival));
		const struct riser *riser = home_riser(climb, arrival);
		const struct cable *cable = &climb->router->cables[riser ? riser->link : NO_CABLE];

		*arrival = (struct arrival){ .column = arrival->column,
					     .sw = cable->peer,
					     .port = cable->peer_port };
	}
	for (uint32_t i = 0; i < climb->riser_count; i++)
		climb->used[climb->risers[i].port] += climb->risers[i].homes;
}

/* A copy, sorted by the rank of the switch, the port of arrival, and the host's own port. */
static struct arrival *sort_arrivals(const struct router *router, const struct arrival *arrivals,
				     uint32_t count)
{
	struct arrival *sorted;
	struct keyed *keys;

	ALLOCATE(sorted, count);
	ALLOCATE(keys, count);
	for (uint32_t i = 0; i < count; i++) {
		uint64_t port = (uint64_t)router->rank[arrivals[i].sw] << 8 | arrivals[i].port;

		keys[i] = (struct keyed){ port << 8 | arrivals[i].column->port, i };
	}
	route_sort(keys, count);
	for (uint32_t i = 0; i < count; i++)
		sorted[i] = arrivals[keys[i].index];
	free(keys);
	return sorted;
}

/* Leaves in `arrivals` those that climb on, and returns their number. */
static uint32_t climb_tier(struct climb *climb, struct arrival *arrivals, uint32_t count)
{
	struct arrival *sorted = sort_arrivals(climb->router, arrivals, count);
	uint32_t left = 0;

	memset(climb->favourite, 0, sizeof(climb->favourite));
	memset(climb->used, 0, sizeof(climb->used));
	for (uint32_t first = 0, end = 0; first < count; first = end) {
		while (end < count && sorted[end].sw == sorted[first].sw)
			end++;
		share_risers(climb, sorted + first, end - first);
	}
	for (uint32_t i = 0; i < count; i++)
		if (sorted[i].sw)
			arrivals[left++] = sorted[i];
	free(sorted);
	return left;
}

/* Only hosts on leaves have homes. An absent host gives up its room to a successor on its port. */
static uint32_t list_hosts(const struct climb *climb, struct column **columns, uint32_t count,
			   struct arrival *arrivals)
{
	const struct column *last = NULL;
	uint32_t listed = 0;

	for (uint32_t i = 0; i < count; i++) {
		struct column *column = columns[i];

		if (!column->is_host || column->offset != climb->offset ||
		    climb->router->slots[column->sw].tier)
			continue;
		if (last && last->sw == column->sw && last->port == column->port)
			continue;
		arrivals[listed++] = (struct arrival){ .column = column,
						       .sw = column->sw,
						       .port = column->port };
		last = column;
	}
	return listed;
}

void route_assign_homes(struct router *router)
{
	uint32_t count;
	struct column **columns = route_sorted_columns(router, &count);
	struct arrival *arrivals;
	struct climb *climb;

	SCRATCH(router, arrivals, count);
	SCRATCH(router, climb, 1);
	climb->router = router;
	for (uint32_t i = 0; i < count; i++)
		while (columns[i]->offset >> climb->lmc)
			climb->lmc++;
	for (climb->offset = 0; climb->offset < 1U << climb->lmc; climb->offset++) {
		uint32_t climbers = list_hosts(climb, columns, count, arrivals);

		for (climb->depth = 0; climbers && climb->depth < HOME_DEPTH; climb->depth++)
			climbers = climb_tier(climb, arrivals, climbers);
	}
}
