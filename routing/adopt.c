/*
 * Takes over the tables found on a fabric, so that a restart or failover moves no traffic. The
 * router has just computed a baseline. That stays if the tables found are unsound, and otherwise
 * shows whether a replan would be worth while.
 */
#include "routing/found_tables.h"

/*
 * A few holes come from a write that was cut short, and are filled in. More come from a manager
 * that leaves LIDs unrouted, and such tables are replaced.
 */
static enum route_rejection judge_holes(const struct found_tables *tables)
{
	uint32_t switches = tables->graph->switch_count;
	uint64_t lids = tables->total / switches;
	bool mostly_missing = 2 * (tables->missing + tables->holes) > tables->total;

	return mostly_missing || 4 * tables->holes > lids + switches ? ROUTE_HAD_HOLES : ROUTE_KEPT;
}

/* Finds the order that the tables obey, or else whether they can stay as foreign tables. */
static enum route_rejection judge_turns(struct found_tables *tables, struct route_cycle *cycle,
					bool *keep_absent_lids)
{
	struct router *router = tables->router;
	struct route_cycle ignored;

	if (route_recover_order(tables, tables->all_turns) ||
	    route_recover_order(tables, tables->turns))
		return ROUTE_KEPT;
	if (walk_find_loop(tables->graph, tables->turns, cycle))
		return ROUTE_HAD_LOOP;

	/* Tables that need a repair are brought into the router's own order by that repair. */
	if (tables->partly_routed || !router->delta.nothing_missing)
		return ROUTE_KEPT;

	*keep_absent_lids = !walk_find_loop(tables->graph, tables->all_turns, &ignored);
	router->foreign = route_find_foreign_trees(tables, *keep_absent_lids ? tables->all_turns
									     : tables->turns);
	return router->foreign ? ROUTE_KEPT : ROUTE_HAD_NO_TREE;
}

/*
 * An absent LID belongs where all its routes leave the switches, if that is one port. But a port
 * that other switches' LIDs take leads to a switch that we cannot see, which may send it back.
 */
static void locate_absent_lid(const struct found_tables *tables, struct lid_route *route)
{
	uint32_t exits = 0, drops = 0;
	bool is_blind = false;

	for (uint32_t i = 0; i < tables->graph->switch_count; i++) {
		uint8_t port = tables->entries[i];

		if (port == ROUTE_NO_PORT) {
			drops++;
		} else if (walk_link(&tables->walk, i, port) == NO_LINK) {
			exits++;
			is_blind = port_set_has(&tables->blind_exits[i], port);
			route->sw = tables->router->index_of[i];
			route->port = port;
			route->is_host = port != 0;
		}
	}
	if (exits != 1 || is_blind || drops > tables->blank_switches)
		route->sw = NO_SWITCH;
}

/* Makes the tables found the baseline. A LID in use that they lack is routed from scratch. */
static void take_tables(struct found_tables *tables, bool keep_absent_lids)
{
	struct router *router = tables->router;

	for (uint32_t lid = 1; lid < tables->lid_end; lid++) {
		bool in_use = route_of_lid_in_use(router, lid);
		bool routed = route_read_found(tables, lid);

		if (!in_use && !(routed && keep_absent_lids))
			continue;
		struct lid_route *route = route_for_lid(router, lid);

		/* A job's paths must not become the baseline, or they would outlast the job. */
		if (route->has_flows && !router->foreign) {
			route->needs_validation = true;
			continue;
		}
		route_make_current_the_baseline(route);
		uint8_t *baseline = route_edit_baseline(router, route);

		for (uint32_t i = 0; i < tables->graph->switch_count; i++)
			baseline[router->index_of[i]] = routed ? tables->entries[i] : ROUTE_NO_PORT;
		if (!in_use)
			locate_absent_lid(tables, route);
		memset(route->down_path, 0, sizeof(route->down_path));
		route->routed_at = router->now;
		route->from_scratch = !routed;
		route->needs_validation = !router->foreign;
	}
}

/* The flows to one host that come into a switch. */
struct inflow {
	uint32_t total, from_above;
	uint32_t heaviest, heaviest_from; /* the most from one switch above, and which */
};

/* Sends flows along the entries just walked, far to near. A base LID's add to the loads. */
static void send_flows(struct found_tables *tables, const struct lid_route *route,
		       struct inflow *inflows)
{
	const struct router *router = tables->router;
	const struct walk *walk = &tables->walk;

	memset(inflows, 0, tables->graph->switch_count * sizeof(*inflows));
	for (uint32_t n = walk->arriver_count - 1; n; n--) {
		uint32_t i = walk->arrivers[n], x = router->index_of[i];
		uint32_t flow = inflows[i].total + router->switches[x].hosts;

		if (!flow)
			continue;
		const struct route_link *link = &tables->graph->links[walk->next[i]];
		struct cable *cable = cable_at(router, x, link->port);
		struct inflow *next = &inflows[link->far];

		if (!route->offset)
			cable->load += (uint64_t)flow * unit_load(cable->gbps);
		next->total += flow;
		if (router->switches[x].tier <= router->switches[cable->peer].tier)
			continue;
		next->from_above += flow;
		if (flow > next->heaviest) {
			next->heaviest = flow;
			next->heaviest_from = i;
		}
	}
}

/* A host's down path goes on upwards while more than half of the flows come down one link. */
static void learn_down_path(const struct found_tables *tables, struct lid_route *route,
			    uint32_t target, const struct inflow *inflows)
{
	for (uint32_t depth = 0, i = target; depth < DOWN_PATH_DEPTH; depth++) {
		if (2 * inflows[i].heaviest <= inflows[i].from_above)
			break;
		i = inflows[i].heaviest_from;
		route->down_path[depth] = tables->graph->links[tables->walk.next[i]].far_port;
	}
}

/*
 * Derives loads and down paths from the adopted tables. Later updates choose ports by them, and
 * those of the discarded baseline would put new hosts on links that are in fact busy.
 */
static void learn_loads_and_down_paths(struct found_tables *tables)
{
	struct router *router = tables->router;
	struct inflow *inflows;
	uint32_t *position_of;

	SCRATCH(router, inflows, tables->graph->switch_count);
	SCRATCH(router, position_of, router->index_count);
	for (uint32_t i = 0; i < tables->graph->switch_count; i++) {
		position_of[router->index_of[i]] = i;
		FOR_EACH_LINK(router, router->index_of[i], link)
			router->cables[link].load = 0;
	}
	FOR_EACH_COLUMN(router, route) {
		if (!route->is_host || !route->sw || route->from_scratch)
			continue;
		route_read_current(router, route, tables->graph, tables->entries);
		walk_follow(&tables->walk, tables->entries, position_of[route->sw]);
		send_flows(tables, route, inflows);
		learn_down_path(tables, route, position_of[route->sw], inflows);
	}
}

/* The router knows no host names, so sample traffic takes the hosts leaf by leaf, as jobs do. */
static uint32_t *list_hosts(struct router *router, const struct route_graph *graph)
{
	struct keyed *keys;
	uint32_t *hosts, count = 0;

	SCRATCH(router, keys, router->hosts);
	SCRATCH(router, hosts, router->hosts);
	for (uint32_t e = 0; e < graph->end_count; e++) {
		const struct route_end *end_port = &graph->ends[e];
		uint64_t rank = router->rank[router->index_of[end_port->sw]];

		if (end_port->is_host)
			keys[count++] = (struct keyed){ rank << 8 | end_port->port, e };
	}
	route_sort(keys, count);
	for (uint32_t i = 0; i < count; i++)
		hosts[i] = keys[i].index;
	return hosts;
}

/* The bandwidth of the router's current tables. */
static struct route_bandwidth estimate_bandwidth(struct found_tables *tables, const uint32_t *hosts)
{
	const struct router *router = tables->router;
	struct plan *plan = route_make_plan(router, tables->graph, &(struct route_result){ 0 });
	int samples = router->hosts < 1000 ? BANDWIDTH_SAMPLES : 8; /* many hosts even out chance */

	tables->walk.plan = plan;
	struct route_bandwidth bandwidth =
		walk_bandwidth(&tables->walk, hosts, router->hosts, samples);

	tables->walk.plan = NULL;
	plan_release(plan);
	return bandwidth;
}

static void take_over(struct found_tables *tables, bool keep_absent_lids)
{
	const double worthwhile = 1.03;
	struct router *router = tables->router;
	const uint32_t *hosts = list_hosts(router, tables->graph);
	struct route_bandwidth own = estimate_bandwidth(tables, hosts);

	take_tables(tables, keep_absent_lids);
	learn_loads_and_down_paths(tables);
	route_use_trusted_cables(router); /* the order found may need other avoided ones */
	route_apply_delta(router);

	struct route_bandwidth found = estimate_bandwidth(tables, hosts);

	router->improvable =
		own.shift > worthwhile * found.shift || own.random > worthwhile * found.random;
}

void route_adopt(struct router *router, const struct route_graph *graph,
		 struct route_result *result)
{
	struct found_tables tables;
	bool keep_absent_lids = true;

	route_examine_found(&tables, router, graph);
	bool blank = tables.blank_switches == graph->switch_count;

	if (!blank && !tables.match_baseline) {
		result->rejection = judge_holes(&tables);
		if (result->rejection == ROUTE_KEPT && router->engine == ROUTE_UPDN)
			result->rejection = judge_turns(&tables, &result->cycle, &keep_absent_lids);
		result->adopted = result->rejection == ROUTE_KEPT;
		if (result->adopted)
			take_over(&tables, keep_absent_lids);
	}
	result->planned = blank || result->rejection != ROUTE_KEPT;
	walk_free(&tables.walk);
}
