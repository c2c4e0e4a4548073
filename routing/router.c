/* An update, step by step, and the answers that the router gives between updates. */
#include "routing/state.h"
#include "routing/walk.h"

static void start_blank(struct router *router, enum route_engine engine)
{
	*router = (struct router){ .engine = engine, .slot_count = 1 };
	ALLOCATE(router->columns, 0);
}

static void forget_all(struct router *router)
{
	route_free_columns(router);
	free(router->slots);
	free(router->links);
	free(router->rank);
	free(router->by_rank);
	free(router->slot_of);
	free(router->cables);
	free(router->far);
}

struct router *router_create(enum route_engine engine)
{
	struct router *router = allocate(1, sizeof(*router));

	start_blank(router, engine);
	return router;
}

void router_destroy(struct router *router)
{
	if (router)
		forget_all(router);
	free(router);
}

static void observe(struct router *router, const struct route_graph *graph, bool heed_avoid)
{
	router->now++;
	router->news = (struct news){ .away_since = NEVER, .whole = true };
	route_observe_cabling(router, graph, heed_avoid);
	route_observe_ends(router, graph);
}

static bool some_home_may_change(const struct router *router)
{
	FOR_EACH_COLUMN(router, column)
		if (column->fresh || was_routed_without(column, router->news.away_since))
			return true;
	return false;
}

/* Brings the order, the tables and the trees in line with what was last observed. */
void route_follow_news(struct router *router)
{
	struct news *news = &router->news;

	if (news->away_since == THE_START)
		route_amend_order(router);
	route_assign_ranks(router);
	if (router->foreign) {
		bool same_cabling = news->whole && !news->turned && !news->all_suspect;

		if (same_cabling && route_extend_foreign(router))
			return;
		router->foreign = false;
		news->all_suspect = true;
	}
	if (some_home_may_change(router)) {
		route_assign_homes(router);
		route_choose_ports(router);
	}
	route_repair_columns(router);
	route_repair_trees(router);
}

/* A plan counts on avoided cables too, so that they have routes to take back when they recover. */
static void plan(struct router *router, const struct route_graph *graph)
{
	forget_all(router);
	start_blank(router, router->engine);
	router->planning = true;
	observe(router, graph, false);
	router->planned_hosts = router->hosts;
	router->planned_switches = graph->switch_count;

	route_plan_order(router);
	route_assign_ranks(router);
	route_assign_homes(router);
	route_choose_ports(router);
	route_plan_trees(router);
	route_free_scratch(router);
}

static void find_credit_loop(struct router *router, const struct route_graph *graph,
			     struct route_cycle *cycle)
{
	struct walk walk;
	struct port_set *turns;
	uint8_t *entries;

	walk_init(&walk, graph);
	SCRATCH(router, turns, graph->link_count);
	SCRATCH(router, entries, graph->switch_count);
	FOR_EACH_COLUMN(router, column) {
		route_read_live(router, column, graph, entries);
		walk_add_turns(&walk, entries, turns);
	}
	walk_find_loop(graph, turns, cycle);
	walk_free(&walk);
}

static bool has_doubled(uint32_t count, uint32_t planned)
{
	return count && count >= 2 * planned;
}

void router_update(struct router *router, const struct route_graph *graph, enum route_mode mode,
		   struct route_result *result)
{
	bool afresh = mode != ROUTE_MEND || !route_knows_fabric(router, graph);

	*result = (struct route_result){ .planned = afresh };
	router->unsound = false;
	if (afresh)
		plan(router, graph);
	observe(router, graph, true);
	route_follow_news(router);
	if (mode == ROUTE_ADOPT)
		route_adopt(router, graph, result);
	if (afresh && router->engine == ROUTE_MINHOP)
		find_credit_loop(router, graph, &result->cycle);
	router->planning = false;
	route_free_scratch(router);

	result->unsound = router->unsound;
	result->improvable = router->improvable || router->news.speed_changed;
	result->outgrown = has_doubled(router->hosts, router->planned_hosts) ||
			   has_doubled(router->present, router->planned_switches);
}

uint8_t router_port(const struct router *router, uint32_t sw, uint16_t lid)
{
	const uint8_t *entries = lid < router->lid_end ? router->columns[lid].live : NULL;

	return entries ? entries[router->slot_of[sw]] : ROUTE_NO_PORT;
}

void router_block(const struct router *router, uint32_t sw, uint32_t block,
		  uint8_t ports[ROUTE_BLOCK])
{
	if (block >= router->lid_end / ROUTE_BLOCK) {
		memset(ports, ROUTE_NO_PORT, ROUTE_BLOCK);
		return;
	}
	const struct column *columns = &router->columns[block * ROUTE_BLOCK];
	uint32_t x = router->slot_of[sw];

	for (uint32_t i = 0; i < ROUTE_BLOCK; i++)
		ports[i] = columns[i].live ? columns[i].live[x] : ROUTE_NO_PORT;
}

const uint64_t *router_changed_blocks(const struct router *router, uint32_t sw)
{
	return router->slots[router->slot_of[sw]].changed_blocks;
}

void router_tree_ports(const struct router *router, uint32_t sw, uint8_t ports[ROUTE_TREES])
{
	memcpy(ports, router->slots[router->slot_of[sw]].parent, ROUTE_TREES);
}
