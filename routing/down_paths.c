/*
 * Gives each host a dedicated down path: a chain of links from the top of the tree to its leaf. If
 * all senders join that path, flows to different hosts never meet while going down. The paths are
 * built from the leaves up, tier by tier, and each switch divides its uplinks among the hosts that
 * arrive at it. Hosts that arrive by the same port number prefer the same uplink port. On a regular
 * tree that is D-mod-k, and it stays aligned where hosts or cables are missing.
 *
 * A host keeps its down path unless a switch on it gains an uplink that was missing when the host
 * was routed. A LID whose down path changes is routed from scratch.
 */
#include "routing/state.h"
#include "routing/walk.h"

/* A host whose down path has been built as far as the switch `sw`. */
struct arrival {
	struct lid_route *route;
	uint32_t sw;
	uint8_t port, nth; /* it is the nth host to arrive by this port */
	bool done; /* its uplink from this switch is decided, or it gets none */
};

struct uplink {
	uint32_t link, gbps;
	uint32_t down_paths, room;
	uint8_t port;
};

/* The climb of one tier, for the LIDs of one offset. */
struct climb {
	struct router *router;
	uint32_t depth, offset;
	uint32_t lmc; /* the highest of any end port */
	uint8_t preferred[PORTS][PORTS]; /* the uplink port, by an arrival's port and nth */
	uint32_t used[PORTS]; /* down paths on each port number, over the switches done so far */

	/* The switch at hand: */
	struct uplink uplinks[PORTS], *by_port[PORTS];
	uint32_t uplink_count;
};

/* Lists the uplinks of x in port order, but with cables to the same switch together. */
static void list_uplinks(struct climb *climb, uint32_t x)
{
	const struct router *router = climb->router;

	memset(climb->by_port, 0, sizeof(climb->by_port));
	climb->uplink_count = 0;
	FOR_EACH_LINK(router, x, first) {
		if (!is_uplink(router, x, first) || climb->by_port[port_of(router, x, first)])
			continue;
		for (uint32_t link = first; link < router->links[x].end; link++) {
			if (router->far[link] != router->far[first])
				continue;
			struct uplink *uplink = &climb->uplinks[climb->uplink_count++];

			*uplink = (struct uplink){ .link = link,
						   .port = port_of(router, x, link),
						   .gbps = router->cables[link].gbps };
			climb->by_port[uplink->port] = uplink;
		}
	}
}

/*
 * Decides how many down paths each uplink has room for, and returns the total. Room is in
 * proportion to speed and rounded down, since a link with one path too many would be the
 * bottleneck. An uplink in the faster half has room for at least one, or a switch with few hosts
 * would give out none.
 */
static uint32_t allot_room(struct climb *climb, uint32_t arrivals)
{
	uint32_t gbps = 0, room = 0;

	for (uint32_t i = 0; i < climb->uplink_count; i++)
		gbps += climb->uplinks[i].gbps;
	for (uint32_t i = 0; i < climb->uplink_count; i++) {
		struct uplink *uplink = &climb->uplinks[i];
		uint32_t faster = 0;

		for (uint32_t j = 0; j < climb->uplink_count; j++)
			faster += climb->uplinks[j].gbps > uplink->gbps;
		uplink->room = (uint64_t)arrivals * uplink->gbps / gbps;
		if (!uplink->room && 2 * faster < climb->uplink_count)
			uplink->room = 1;
		room += uplink->room;
	}
	return room;
}

/* How many lower LIDs of the same end port have come by the same links and take this uplink. */
static uint32_t siblings_on(const struct climb *climb, const struct lid_route *own, uint8_t port)
{
	uint32_t count = 0;

	for (const struct lid_route *other = own - own->offset; other != own; other++)
		count += other->down_path[climb->depth] == port &&
			 !memcmp(other->down_path, own->down_path, climb->depth);
	return count;
}

/*
 * An uplink must have room. The LIDs of one end port use the same uplink only once they outnumber
 * the uplinks, since LMC is meant to give disjoint paths.
 */
static bool may_take(const struct climb *climb, const struct arrival *arrival,
		     const struct uplink *uplink)
{
	if (!uplink || uplink->down_paths >= uplink->room)
		return false;
	return siblings_on(climb, arrival->route, uplink->port) * climb->uplink_count <=
	       climb->offset;
}

/* Extends the host's down path by the uplink, or ends it here if that is NULL. */
static void take(struct climb *climb, struct arrival *arrival, struct uplink *uplink)
{
	uint8_t *preferred = &climb->preferred[arrival->port][arrival->nth];
	uint8_t *down_path = arrival->route->down_path, port = uplink ? uplink->port : 0;

	assert(climb->depth < DOWN_PATH_DEPTH);
	arrival->done = true;
	if (down_path[climb->depth] != port) {
		memset(down_path + climb->depth, 0, DOWN_PATH_DEPTH - climb->depth);
		down_path[climb->depth] = port;
		arrival->route->from_scratch = true;
	}
	if (uplink)
		uplink->down_paths++;
	if (!*preferred)
		*preferred = port;
}

/* The uplink by which the host's down path goes on now, or NULL if it has none that works. */
static struct uplink *down_path_uplink(const struct climb *climb, const struct arrival *arrival)
{
	return climb->by_port[arrival->route->down_path[climb->depth]];
}

/*
 * Keeps existing down paths, because moving one rewrites that LID in many tables. A host that was
 * routed while all these uplinks were there keeps its path even if the uplink is full. A host that
 * missed one, or is routed from scratch, keeps its path only if the uplink has room; the rest are
 * left for the new uplinks.
 */
static void keep_down_paths(struct climb *climb, struct arrival *arrivals, uint32_t count)
{
	uint32_t last_usable_at = climb->router->switches[arrivals->sw].last_usable_at;

	for (struct arrival *arrival = arrivals; arrival < arrivals + count; arrival++) {
		if (arrival->route->from_scratch ||
		    was_routed_without(arrival->route, last_usable_at))
			continue;
		arrival->done = true;
		if (down_path_uplink(climb, arrival))
			take(climb, arrival, down_path_uplink(climb, arrival));
	}
	for (struct arrival *arrival = arrivals; arrival < arrivals + count; arrival++)
		if (!arrival->done && may_take(climb, arrival, down_path_uplink(climb, arrival)))
			take(climb, arrival, down_path_uplink(climb, arrival));
}

/*
 * Gives hosts the uplink port that like arrivals took at earlier switches. Unless the arrivals fill
 * the uplinks exactly, a port number is passed over once it has more than 1.1 times the mean number
 * of down paths, plus one. Otherwise half-empty leaves would all crowd onto the same spines.
 */
static void take_preferred(struct climb *climb, struct arrival *arrivals, uint32_t count,
			   bool exact_fit)
{
	uint64_t used = 0, uplinks = climb->uplink_count;

	for (uint32_t i = 0; i < uplinks; i++)
		used += climb->used[climb->uplinks[i].port];
	for (struct arrival *arrival = arrivals; arrival < arrivals + count; arrival++) {
		uint8_t port = climb->preferred[arrival->port][arrival->nth];
		bool overused = 10 * uplinks * climb->used[port] > 11 * used + 10 * uplinks;

		if (!arrival->done && (exact_fit || !overused) &&
		    may_take(climb, arrival, climb->by_port[port]))
			take(climb, arrival, climb->by_port[port]);
	}
}

/* Compares down paths per unit of speed, with one more path; then the use of the port numbers. */
static bool is_emptier(const struct climb *climb, const struct uplink *a, const struct uplink *b)
{
	uint32_t a_load = (a->down_paths + 1) * b->gbps, b_load = (b->down_paths + 1) * a->gbps;

	if (a_load != b_load)
		return a_load < b_load;
	return climb->used[a->port] < climb->used[b->port];
}

/*
 * The emptiest uplink that the host may take, or NULL. Each LID offset starts its search at another
 * uplink, so that the paths of one end port part at the first hop.
 */
static struct uplink *emptiest(struct climb *climb, const struct arrival *arrival)
{
	uint32_t count = climb->uplink_count, start = climb->offset * MAX(count >> climb->lmc, 1);
	struct uplink *best = NULL;

	for (uint32_t i = 0; i < count; i++) {
		struct uplink *uplink = &climb->uplinks[(start + i) % count];

		if (may_take(climb, arrival, uplink) && (!best || is_emptier(climb, uplink, best)))
			best = uplink;
	}
	return best;
}

/* Moves the arrivals at one switch on to the next, or to NO_SWITCH if their paths end here. */
static void assign_uplinks(struct climb *climb, struct arrival *arrivals, uint32_t count)
{
	list_uplinks(climb, arrivals->sw);
	uint32_t room = allot_room(climb, count);

	for (uint32_t i = 1; i < count; i++)
		if (arrivals[i].port == arrivals[i - 1].port)
			arrivals[i].nth = arrivals[i - 1].nth + 1;
	keep_down_paths(climb, arrivals, count);
	take_preferred(climb, arrivals, count, room == count);
	for (struct arrival *arrival = arrivals; arrival < arrivals + count; arrival++) {
		if (!arrival->done)
			take(climb, arrival, emptiest(climb, arrival));
		const struct uplink *uplink = down_path_uplink(climb, arrival);
		const struct cable *cable =
			&climb->router->cables[uplink ? uplink->link : NO_CABLE];

		*arrival = (struct arrival){ .route = arrival->route,
					     .sw = cable->peer,
					     .port = cable->peer_port };
	}
	for (uint32_t i = 0; i < climb->uplink_count; i++)
		climb->used[climb->uplinks[i].port] += climb->uplinks[i].down_paths;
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

		keys[i] = (struct keyed){ port << 8 | arrivals[i].route->port, i };
	}
	route_sort(keys, count);
	for (uint32_t i = 0; i < count; i++)
		sorted[i] = arrivals[keys[i].index];
	free(keys);
	return sorted;
}

/* Climbs one tier. Keeps in `arrivals` the hosts that climb on, and returns their number. */
static uint32_t climb_tier(struct climb *climb, struct arrival *arrivals, uint32_t count)
{
	struct arrival *sorted = sort_arrivals(climb->router, arrivals, count);
	uint32_t left = 0;

	memset(climb->preferred, 0, sizeof(climb->preferred));
	memset(climb->used, 0, sizeof(climb->used));
	for (uint32_t first = 0, end = 0; first < count; first = end) {
		while (end < count && sorted[end].sw == sorted[first].sw)
			end++;
		assign_uplinks(climb, sorted + first, end - first);
	}
	for (uint32_t i = 0; i < count; i++)
		if (sorted[i].sw)
			arrivals[left++] = sorted[i];
	free(sorted);
	return left;
}

/*
 * Lists the hosts that get a down path, which are those on leaves. Of several LIDs that have been
 * on one port only the first counts, so that a replaced adapter does not take up the room of its
 * successor.
 */
static uint32_t list_hosts(const struct climb *climb, struct lid_route **routes, uint32_t count,
			   struct arrival *arrivals)
{
	const struct lid_route *last = NULL;
	uint32_t listed = 0;

	for (uint32_t i = 0; i < count; i++) {
		struct lid_route *route = routes[i];

		if (!route->is_host || route->offset != climb->offset ||
		    climb->router->switches[route->sw].tier)
			continue;
		if (last && last->sw == route->sw && last->port == route->port)
			continue;
		arrivals[listed++] =
			(struct arrival){ .route = route, .sw = route->sw, .port = route->port };
		last = route;
	}
	return listed;
}

void route_assign_down_paths(struct router *router)
{
	uint32_t count;
	struct lid_route **routes = route_sorted_lid_routes(router, &count);
	struct arrival *arrivals;
	struct climb *climb;

	SCRATCH(router, arrivals, count);
	SCRATCH(router, climb, 1);
	climb->router = router;
	for (uint32_t i = 0; i < count; i++)
		while (routes[i]->offset >> climb->lmc)
			climb->lmc++;
	for (climb->offset = 0; climb->offset < 1U << climb->lmc; climb->offset++) {
		uint32_t climbers = list_hosts(climb, routes, count, arrivals);

		for (climb->depth = 0; climbers && climb->depth < DOWN_PATH_DEPTH; climb->depth++)
			climbers = climb_tier(climb, arrivals, climbers);
	}
}
