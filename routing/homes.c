/*
 * Gives each host a home: a private path down from the top of the tree. If all sources join it,
 * flows to different hosts never meet on the way down. Hosts climb tier by tier, and at each switch
 * share out its risers. Hosts that arrive alike favour the same port, which on a regular tree is
 * D-mod-k, and stays aligned where hosts or cables are missing.
 *
 * A host keeps its home unless a switch on it gains a riser that the host never had the choice of.
 */
#include "routing/state.h"

enum { PORTS = 256 };

struct arrival {
	struct column *column;
	uint32_t sw;
	uint8_t port, nth; /* it is the nth to come in by this port */
	bool done;
};

struct riser {
	uint32_t link, room, homes, gbps;
	uint8_t port;
};

/* One tier of one LID offset. */
struct climb {
	struct router *router;
	uint32_t depth, offset, lmc;
	uint8_t favourite[PORTS][PORTS]; /* by the arrival's port and nth */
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
		for (uint32_t link = first; link < router->spans[x].end; link++) {
			struct riser *riser = &climb->risers[climb->riser_count];

			if (router->far[link] != router->far[first])
				continue;
			*riser = (struct riser){ .link = link,
						 .port = port_of(router, x, link),
						 .gbps = router->cables[link].gbps };
			climb->by_port[riser->port] = riser;
			climb->riser_count++;
		}
	}
}

/* Room goes by speed, rounded down: the hosts left over are spread. Returns the total. */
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
static uint32_t clashes(const struct climb *climb, const struct arrival *arrival, uint8_t port)
{
	const struct column *own = arrival->column;
	uint32_t count = 0;

	for (const struct column *other = own - own->offset; other != own; other++)
		count += other->home[climb->depth] == port &&
			 !memcmp(other->home, own->home, climb->depth);
	return count;
}

static bool has_room(const struct climb *climb, const struct arrival *arrival,
		     const struct riser *riser)
{
	return riser && riser->homes < riser->room &&
	       clashes(climb, arrival, riser->port) * climb->riser_count <= climb->offset;
}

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

static void keep_homes(struct climb *climb, struct arrival *arrivals, uint32_t count)
{
	uint32_t gap = climb->router->slots[arrivals->sw].gap;

	for (int movable = 0; movable < 2; movable++)
		for (struct arrival *arrival = arrivals; arrival < arrivals + count; arrival++) {
			const struct column *column = arrival->column;
			struct riser *riser = climb->by_port[column->home[climb->depth]];

			if (movable != (column->fresh || column->born > gap))
				continue;
			arrival->done = !movable;
			if (movable ? has_room(climb, arrival, riser) : riser != NULL)
				take(climb, arrival, riser);
		}
}

/* Where there is a choice, a port number that is far more used than the rest loses favour. */
static void take_favourites(struct climb *climb, struct arrival *arrivals, uint32_t count,
			    bool choice)
{
	uint64_t used = 0, risers = climb->riser_count;

	for (uint32_t i = 0; i < risers; i++)
		used += climb->used[climb->risers[i].port];
	for (struct arrival *arrival = arrivals; arrival < arrivals + count; arrival++) {
		uint8_t port = climb->favourite[arrival->port][arrival->nth];
		bool worn = 10 * risers * climb->used[port] > 11 * used + 10 * risers;

		if (!arrival->done && has_room(climb, arrival, climb->by_port[port]) &&
		    !(choice && worn))
			take(climb, arrival, climb->by_port[port]);
	}
}

/* Each LID offset starts at another riser, so that an end's paths part at once. */
static struct riser *emptiest(struct climb *climb, const struct arrival *arrival)
{
	uint32_t count = climb->riser_count, step = count >> climb->lmc ? count >> climb->lmc : 1;
	struct riser *best = NULL;

	for (uint32_t i = 0; i < count; i++) {
		struct riser *riser = &climb->risers[(i + climb->offset * step) % count];

		if (!has_room(climb, arrival, riser))
			continue;
		int fuller = best ? COMPARE((riser->homes + 1) * best->gbps,
					    (best->homes + 1) * riser->gbps)
				  : -1;

		if (fuller < 0 || (!fuller && climb->used[riser->port] < climb->used[best->port]))
			best = riser;
	}
	return best;
}

/* Moves the arrivals at one switch on to the next, or to NOWHERE if their homes end here. */
static void share_risers(struct climb *climb, struct arrival *arrivals, uint32_t count)
{
	list_risers(climb, arrivals->sw);
	uint32_t room = share_room(climb, count);

	for (uint32_t i = 0; i < count; i++) {
		bool follows = i && arrivals[i].port == arrivals[i - 1].port;

		arrivals[i].nth = follows ? arrivals[i - 1].nth + 1 : 0;
	}
	keep_homes(climb, arrivals, count);
	take_favourites(climb, arrivals, count, room != count);
	for (struct arrival *arrival = arrivals; arrival < arrivals + count; arrival++) {
		if (!arrival->done)
			take(climb, arrival, emptiest(climb, arrival));
		const struct riser *riser = climb->by_port[arrival->column->home[climb->depth]];
		const struct cable *cable = &climb->router->cables[riser ? riser->link : 0];

		*arrival = (struct arrival){ arrival->column, cable->peer, cable->peer_port, 0,
					     false };
	}
	for (uint32_t i = 0; i < climb->riser_count; i++)
		climb->used[climb->risers[i].port] += climb->risers[i].homes;
}

/* Returns how many of the arrivals climb on; they are moved to the front, in order. */
static uint32_t climb_tier(struct climb *climb, struct arrival *arrivals, uint32_t count)
{
	struct arrival *sorted;
	struct keyed *keys;
	uint32_t left = 0;

	ALLOC(sorted, count);
	ALLOC(keys, count);
	for (uint32_t i = 0; i < count; i++) {
		uint64_t at = (uint64_t)climb->router->rank[arrivals[i].sw] << 8 | arrivals[i].port;

		keys[i] = (struct keyed){ at << 8 | arrivals[i].column->port, i };
	}
	route_sort(keys, count);
	for (uint32_t i = 0; i < count; i++)
		sorted[i] = arrivals[keys[i].index];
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
	free(keys);
	return left;
}

/* Only hosts on leaves have homes. An absent host gives up its room to a successor on its port. */
static uint32_t list_hosts(const struct climb *climb, struct column **columns, uint32_t count,
			   struct arrival *arrivals)
{
	uint32_t listed = 0;

	for (uint32_t i = 0; i < count; i++) {
		struct column *column = columns[i];
		const struct arrival *last = &arrivals[listed ? listed - 1 : 0];

		if (column->is_host && column->offset == climb->offset &&
		    !climb->router->slots[column->sw].tier &&
		    !(listed && last->sw == column->sw && last->port == column->port))
			arrivals[listed++] =
				(struct arrival){ column, column->sw, column->port, 0, false };
	}
	return listed;
}

void route_assign_homes(struct router *router)
{
	uint32_t count;
	struct column **columns = route_sorted_columns(router, &count);
	struct arrival *arrivals;
	struct climb *climb;

	BORROW(router, arrivals, count);
	BORROW(router, climb, 1)->router = router;
	for (uint32_t i = 0; i < count; i++)
		while (columns[i]->offset >> climb->lmc)
			climb->lmc++;
	for (; climb->offset < 1U << climb->lmc; climb->offset++) {
		uint32_t climbers = list_hosts(climb, columns, count, arrivals);

		for (climb->depth = 0; climbers && climb->depth < HOME_DEPTH; climb->depth++)
			climbers = climb_tier(climb, arrivals, climbers);
	}
}
