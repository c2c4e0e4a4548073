/*
 * Takes over the tables found on a fabric. The router has just made a plan, which stands if they
 * are unsound, and is the yardstick for them if they are not.
 */
#include "routing/audit.h"

/* A few holes are the mark of a write cut short; more, of a manager that leaves LIDs unrouted. */
static enum route_rejection judge_holes(const struct audit *audit)
{
	uint32_t switches = audit->graph->switch_count;
	uint64_t lids = audit->total / switches;
	bool mostly_missing = 2 * (audit->missing + audit->holes) > audit->total;

	return mostly_missing || 4 * audit->holes > lids + switches ? ROUTE_HAD_HOLES : ROUTE_KEPT;
}

/* Finds the order that the tables obey, or else whether they can stay as foreign tables. */
static enum route_rejection judge_turns(struct audit *audit, struct route_cycle *cycle,
					bool *keep_absent_lids)
{
	struct router *router = audit->router;
	struct route_cycle ignored;

	if (route_recover_order(audit, audit->all_turns) ||
	    route_recover_order(audit, audit->turns))
		return ROUTE_KEPT;
	if (walk_find_loop(audit->graph, audit->turns, cycle))
		return ROUTE_HAD_LOOP;

	/* Tables that need a repair are brought into the planned order by it. */
	if (audit->partly_routed || !router->news.whole)
		return ROUTE_KEPT;

	*keep_absent_lids = !walk_find_loop(audit->graph, audit->all_turns, &ignored);
	router->foreign = route_find_foreign_trees(audit, *keep_absent_lids ? audit->all_turns
									    : audit->turns);
	return router->foreign ? ROUTE_KEPT : ROUTE_HAD_NO_TREE;
}

/* An absent LID belongs where all its routes leave the switches, if that is one port. */
static void locate_absent_lid(const struct audit *audit, struct column *column)
{
	uint32_t exits = 0, drops = 0;

	for (uint32_t i = 0; i < audit->graph->switch_count; i++) {
		uint8_t port = audit->entries[i];

		if (port == ROUTE_NO_PORT) {
			drops++;
		} else if (walk_link(&audit->walk, i, port) == NO_LINK) {
			exits++;
			column->sw = audit->router->slot_of[i];
			column->port = port;
			column->is_host = port != 0;
		}
	}
	if (exits != 1 || drops > audit->blank_switches)
		column->sw = NOWHERE;
}

/* Makes the tables found the plan. A LID in use that they do not route becomes fresh. */
static void take_tables(struct audit *audit, bool keep_absent_lids)
{
	struct router *router = audit->router;

	for (uint32_t lid = 1; lid < audit->lid_end; lid++) {
		bool in_use = route_column_in_use(router, lid);
		bool routed = route_audit_read(audit, lid);

		if (!in_use && !(routed && keep_absent_lids))
			continue;
		struct column *column = route_column(router, lid);

		route_make_live_the_plan(column);
		for (uint32_t i = 0; i < audit->graph->switch_count; i++)
			column->planned[router->slot_of[i]] =
				routed ? audit->entries[i] : ROUTE_NO_PORT;
		if (!in_use)
			locate_absent_lid(audit, column);
		memset(column->home, 0, sizeof(column->home));
		column->routed_at = router->now;
		column->fresh = !routed;
		column->suspect = !router->foreign;
	}
}

/* The routes to one host that come into a switch. */
struct inflow {
	uint32_t total, from_above;
	uint32_t heaviest, heaviest_from; /* the most from one switch above, and which */
};

/* Sends the routes just walked from far to near, and adds those of a first LID to the loads. */
static void send_flows(struct audit *audit, const struct column *column, struct inflow *inflows)
{
	const struct router *router = audit->router;
	const struct walk *walk = &audit->walk;

	memset(inflows, 0, audit->graph->switch_count * sizeof(*inflows));
	for (uint32_t n = walk->arriver_count - 1; n; n--) {
		uint32_t i = walk->arrivers[n], x = router->slot_of[i];
		uint32_t flow = inflows[i].total + router->slots[x].hosts;

		if (!flow)
			continue;
		const struct route_link *link = &audit->graph->links[walk->next[i]];
		struct cable *cable = cable_at(router, x, link->port);
		struct inflow *next = &inflows[link->far];

		if (!column->offset)
			cable->load += (uint64_t)flow * unit_load(cable->gbps);
		next->total += flow;
		if (router->slots[x].tier <= router->slots[cable->peer].tier)
			continue;
		next->from_above += flow;
		if (flow > next->heaviest) {
			next->heaviest = flow;
			next->heaviest_from = i;
		}
	}
}

/* A host's home goes up for as long as more than half of the routes come down one link. */
static void learn_home(const struct audit *audit, struct column *column, uint32_t target,
		       const struct inflow *inflows)
{
	for (uint32_t depth = 0, i = target; depth < HOME_DEPTH; depth++) {
		if (2 * inflows[i].heaviest <= inflows[i].from_above)
			break;
		i = inflows[i].heaviest_from;
		column->home[depth] = audit->graph->links[audit->walk.next[i]].far_port;
	}
}

/* Later updates go by loads and homes, which for these tables no plan has left behind. */
static void learn_loads_and_homes(struct audit *audit)
{
	struct router *router = audit->router;
	struct inflow *inflows;
	uint32_t *index_of;

	SCRATCH(router, inflows, audit->graph->switch_count);
	SCRATCH(router, index_of, router->slot_count);
	for (uint32_t i = 0; i < audit->graph->switch_count; i++) {
		index_of[router->slot_of[i]] = i;
		FOR_EACH_LINK(router, router->slot_of[i], link)
			router->cables[link].load = 0;
	}
	FOR_EACH_COLUMN(router, column) {
		if (!column->is_host || !column->sw || column->fresh)
			continue;
		route_read_live(router, column, audit->graph, audit->entries);
		walk_follow(&audit->walk, audit->entries, index_of[column->sw]);
		send_flows(audit, column, inflows);
		learn_home(audit, column, index_of[column->sw], inflows);
	}
}

/* Names are unknown here, so sample traffic takes the hosts leaf by leaf, as jobs usually do. */
static uint32_t *list_hosts(struct router *router, const struct route_graph *graph)
{
	struct keyed *keys;
	uint32_t *hosts, count = 0;

	SCRATCH(router, keys, router->hosts);
	SCRATCH(router, hosts, router->hosts);
	for (uint32_t e = 0; e < graph->end_count; e++) {
		const struct route_end *end = &graph->ends[e];
		uint64_t rank = router->rank[router->slot_of[end->sw]];

		if (end->is_host)
			keys[count++] = (struct keyed){ rank << 8 | end->port, e };
	}
	route_sort(keys, count);
	for (uint32_t i = 0; i < count; i++)
		hosts[i] = keys[i].index;
	return hosts;
}

static void take_over(struct audit *audit, bool keep_absent_lids)
{
	const double worthwhile = 1.03;
	struct router *router = audit->router;
	const uint32_t *hosts = list_hosts(router, audit->graph);
	int samples = router->hosts < 1000 ? 48 : 8; /* many hosts even out chance */
	struct route_bandwidth planned, found;

	audit->walk.router = router;
	planned = walk_bandwidth(&audit->walk, hosts, router->hosts, samples);

	take_tables(audit, keep_absent_lids);
	learn_loads_and_homes(audit);
	route_use_trusted_cables(router); /* the order found may need other avoided ones */
	route_follow_news(router);

	found = walk_bandwidth(&audit->walk, hosts, router->hosts, samples);
	router->improvable = planned.shift > worthwhile * found.shift ||
			     planned.random > worthwhile * found.random;
}

void route_adopt(struct router *router, const struct route_graph *graph,
		 struct route_result *result)
{
	struct audit audit;
	bool keep_absent_lids = true;

	route_audit(&audit, router, graph);
	bool blank = audit.blank_switches == graph->switch_count;

	if (!blank && !audit.as_planned) {
		result->rejection = judge_holes(&audit);
		if (result->rejection == ROUTE_KEPT && router->engine == ROUTE_UPDN)
			result->rejection = judge_turns(&audit, &result->cycle, &keep_absent_lids);
		if (result->rejection == ROUTE_KEPT)
			take_over(&audit, keep_absent_lids);
	}
	result->planned = blank || result->rejection != ROUTE_KEPT;
	walk_free(&audit.walk);
}
