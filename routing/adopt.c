/*
 * Takes over the tables found on a fabric. The router has just made a plan, which stands if they
 * are unsound, and is the yardstick for them if they are not.
 */
#include "routing/audit.h"

/* A few holes are the mark of a write cut short; more, of a manager that leaves LIDs unrouted. */
static enum route_rejection judge_holes(const struct audit *audit)
{
	uint32_t switches = audit->walk.graph->switch_count;
	uint64_t lids = audit->entries / switches;
	bool mostly_missing = 2 * (audit->unknown + audit->holes) > audit->entries;

	return mostly_missing || 4 * audit->holes > lids + switches ? ROUTE_HAD_HOLES : ROUTE_KEPT;
}

/* Tables that obey no order cannot be mended, so they stay untouched only while they are whole. */
static enum route_rejection judge_turns(struct audit *audit, struct route_cycle *cycle,
					bool *keep_absent)
{
	struct router *router = audit->router;
	const struct route_graph *graph = audit->walk.graph;
	struct route_cycle ignored;

	if (route_recover_order(audit, audit->all_turns) ||
	    route_recover_order(audit, audit->turns))
		return ROUTE_KEPT;
	if (walk_find_loop(graph, audit->turns, cycle))
		return ROUTE_HAD_LOOP;
	if (audit->gaps || !router->news.whole)
		return ROUTE_KEPT;
	*keep_absent = !walk_find_loop(graph, audit->all_turns, &ignored);
	router->foreign = route_find_trees(audit, *keep_absent ? audit->all_turns : audit->turns);
	return router->foreign ? ROUTE_KEPT : ROUTE_HAD_NO_TREE;
}

/* An absent LID belongs where all its routes leave the switches, if that is one place. */
static void infer_place(struct audit *audit, struct column *column)
{
	uint32_t exits = 0, drops = 0;

	for (uint32_t i = 0; i < audit->walk.graph->switch_count; i++) {
		uint8_t port = audit->column[i];

		drops += port == ROUTE_NO_PORT;
		if (port == ROUTE_NO_PORT || walk_link(&audit->walk, i, port) != NO_LINK)
			continue;
		exits++;
		column->sw = audit->router->slot_of[i];
		column->port = port;
		column->is_host = port;
	}
	if (exits != 1 || drops > audit->blank_switches)
		column->sw = NOWHERE;
}

static void take_tables(struct audit *audit, bool keep_absent)
{
	struct router *router = audit->router;

	for (uint32_t lid = 1; lid < audit->lid_end; lid++) {
		bool in_use = lid < router->lid_end && router->columns[lid].seen;
		bool routed = route_audit_read(audit, lid);

		if (!in_use && !(routed && keep_absent))
			continue;
		struct column *column = route_column(router, lid);

		route_keep_live(column);
		for (uint32_t i = 0; i < audit->walk.graph->switch_count; i++)
			column->base[router->slot_of[i]] =
				routed ? audit->column[i] : ROUTE_NO_PORT;
		if (!in_use)
			infer_place(audit, column);
		memset(column->home, 0, sizeof(column->home));
		column->born = router->now;
		column->fresh = !routed;
		column->suspect = !router->foreign;
		router->news.fresh |= column->fresh;
	}
}

static void read_own(struct audit *audit, const struct column *column)
{
	for (uint32_t i = 0; i < audit->walk.graph->switch_count; i++)
		audit->column[i] = column->live[audit->router->slot_of[i]];
}

struct inflow {
	uint32_t total, from_above, heaviest, from; /* `from` brings the heaviest from above */
};

/* Adds a host's routes to the loads. Its home is where most of them come down. */
static void learn_host(struct audit *audit, struct column *column, uint32_t target,
		       struct inflow *inflows)
{
	struct router *router = audit->router;
	struct walk *walk = &audit->walk;

	read_own(audit, column);
	walk_column(walk, audit->column, target);
	memset(inflows, 0, walk->graph->switch_count * sizeof(*inflows));
	for (uint32_t n = walk->arrived - 1; n; n--) {
		uint32_t i = walk->order[n], x = router->slot_of[i];
		uint32_t flow = inflows[i].total + router->slots[x].hosts;

		if (!flow)
			continue;
		const struct route_link *link = &walk->graph->links[walk->next[i]];
		struct cable *cable = &router->cables[link_at(router, x, link->port)];
		struct inflow *next = &inflows[link->far];

		cable->strain += column->offset ? 0 : (uint64_t)flow * route_strain(cable->gbps);
		next->total += flow;
		if (router->slots[x].tier <= router->slots[cable->peer].tier)
			continue;
		next->from_above += flow;
		next->from = flow > next->heaviest ? i : next->from;
		next->heaviest = flow > next->heaviest ? flow : next->heaviest;
	}
	for (uint32_t depth = 0, i = target; depth < HOME_DEPTH; depth++) {
		if (2 * inflows[i].heaviest <= inflows[i].from_above)
			break;
		i = inflows[i].from;
		column->home[depth] = walk->graph->links[walk->next[i]].far_port;
	}
}

static void learn_loads(struct audit *audit)
{
	struct router *router = audit->router;
	struct inflow *inflows;
	uint32_t *index_of;

	BORROW(router, inflows, router->count);
	BORROW(router, index_of, router->count);
	for (uint32_t i = 0; i < audit->walk.graph->switch_count; i++) {
		index_of[router->slot_of[i]] = i;
		FOR_EACH_LINK(router, router->slot_of[i], link)
			router->cables[link].strain = 0;
	}
	FOR_EACH_COLUMN(router, column)
		if (column->is_host && column->sw && !column->fresh)
			learn_host(audit, column, index_of[column->sw], inflows);
}

/* Ranks are unknown here, so hosts are taken leaf by leaf, as jobs usually are. */
static uint32_t *list_hosts(struct router *router, const struct route_graph *graph)
{
	struct keyed *keys;
	uint32_t *hosts, count = 0;

	BORROW(router, keys, router->hosts);
	BORROW(router, hosts, router->hosts);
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

static void take_over(struct audit *audit, bool keep_absent)
{
	const double worthwhile = 1.03;
	const int samples = audit->router->hosts < 1000 ? 48 : 8; /* many hosts even out chance */
	struct router *router = audit->router;
	const uint32_t *hosts = list_hosts(router, audit->walk.graph);

	audit->walk.router = router;
	struct route_bandwidth planned =
		walk_bandwidth(&audit->walk, hosts, router->hosts, samples);

	take_tables(audit, keep_absent);
	learn_loads(audit);
	route_use_trusted(router);
	route_react(router);

	struct route_bandwidth found = walk_bandwidth(&audit->walk, hosts, router->hosts, samples);

	router->improvable = planned.shift > worthwhile * found.shift ||
			     planned.random > worthwhile * found.random;
}

void route_adopt(struct router *router, const struct route_graph *graph,
		 struct route_result *result)
{
	struct audit audit;
	bool keep_absent = true;

	route_audit(&audit, router, graph);
	bool blank = audit.blank_switches == graph->switch_count;

	if (!blank && !audit.as_planned) {
		result->rejection = judge_holes(&audit);
		if (!result->rejection && router->engine == ROUTE_UPDN)
			result->rejection = judge_turns(&audit, &result->cycle, &keep_absent);
		if (!result->rejection)
			take_over(&audit, keep_absent);
	}
	result->planned = blank || result->rejection;
	walk_free(&audit.walk);
}

/*
 * Foreign tables take a new LID as a copy of another on its switch, which makes no new turn.
 * Returns false if there is none.
 */
bool route_imitate(struct router *router)
{
	uint32_t count;
	struct column **sorted = route_sorted_columns(router, &count);
	uint8_t *entries;

	BORROW(router, entries, router->count);
	for (uint32_t first = 0, end = 0; first < count; first = end) {
		const struct column *models[PORTS];
		uint32_t model_count = 0;

		for (; end < count && sorted[end]->sw == sorted[first]->sw; end++)
			if (!sorted[end]->fresh && !sorted[end]->suspect && model_count < PORTS)
				models[model_count++] = sorted[end];
		for (uint32_t i = first; i < end; i++) {
			struct column *column = sorted[i];

			if (!column->fresh && !column->suspect)
				continue;
			if (!model_count)
				return false;
			memcpy(entries, models[(i - first) % model_count]->live, router->count);
			entries[column->sw] = column->port;
			route_set_live(router, column, entries);
			route_keep_live(column);
			column->fresh = column->suspect = false;
		}
	}
	return true;
}

void route_find_own_loop(struct router *router, const struct route_graph *graph,
			 struct route_cycle *cycle)
{
	struct audit audit = { .router = router };

	walk_init(&audit.walk, graph);
	BORROW(router, audit.column, graph->switch_count);
	BORROW(router, audit.turns, graph->link_count);
	FOR_EACH_COLUMN(router, column) {
		read_own(&audit, column);
		walk_turns(&audit.walk, audit.column, audit.turns);
	}
	walk_find_loop(graph, audit.turns, cycle);
	walk_free(&audit.walk);
}
