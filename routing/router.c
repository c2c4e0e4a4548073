/* An update, step by step, and the answers that the router gives between updates. */
#include "routing/state.h"

#include <stddef.h>

struct loan {
	struct loan *next;
	max_align_t memory[];
};

void *route_borrow(struct router *router, size_t count, size_t size)
{
	struct loan *loan = route_alloc(1, sizeof(*loan) + count * size);

	loan->next = router->loans;
	router->loans = loan;
	return loan->memory;
}

static void return_loans(struct router *router)
{
	while (router->loans) {
		struct loan *loan = router->loans;

		router->loans = loan->next;
		free(loan);
	}
}

static void release(struct router *router)
{
	FOR_EACH_COLUMN(router, column)
		route_free_column(column);
	free(router->columns);
	free(router->slots);
	free(router->spans);
	free(router->rank);
	free(router->order);
	free(router->slot_of);
	free(router->cables);
	free(router->far);
}

static void start_blank(struct router *router, enum route_engine engine)
{
	*router = (struct router){ .engine = engine, .count = 1 };
	ALLOC(router->columns, 0);
}

struct router *router_create(enum route_engine engine)
{
	struct router *router;

	start_blank(ALLOC(router, 1), engine);
	return router;
}

void router_destroy(struct router *router)
{
	if (router)
		release(router);
	free(router);
}

static void observe(struct router *router, const struct route_graph *graph, bool heed_avoid)
{
	router->now++;
	router->news = (struct news){ .gap = NEVER, .whole = true };
	route_observe_cabling(router, graph, heed_avoid);
	route_observe_ends(router, graph);
}

static void route_anew(struct router *router)
{
	route_assign_homes(router);
	route_fresh_columns(router);
}

static bool some_column_missed_a_cable(const struct router *router)
{
	FOR_EACH_COLUMN(router, column)
		if (column->born > router->news.gap)
			return true;
	return false;
}

/* Brings the order, the tables and the trees in line with what was last observed. */
void route_react(struct router *router)
{
	if (!router->news.gap)
		route_amend_order(router);
	route_rank(router);
	if (router->foreign) {
		if (router->news.whole && !router->news.turned && !router->news.upheaval &&
		    route_imitate(router))
			return;
		router->foreign = false;
		router->news.upheaval = true;
	}
	if (router->news.fresh || some_column_missed_a_cable(router))
		route_anew(router);
	route_mend_columns(router);
	route_mend_trees(router);
}

/* A plan counts on avoided cables too, and is then mended: so it is there when they return. */
static void plan(struct router *router, const struct route_graph *graph)
{
	release(router);
	start_blank(router, router->engine);
	observe(router, graph, false);
	router->planning = true;
	router->planned_hosts = router->hosts;
	router->planned_switches = graph->switch_count;
	route_plan_order(router);
	route_rank(router);
	route_anew(router);
	route_plan_trees(router);
	return_loans(router);
	observe(router, graph, true);
	route_react(router);
}

void router_update(struct router *router, const struct route_graph *graph, enum route_mode mode,
		   struct route_result *result)
{
	bool afresh = mode != ROUTE_MEND || !route_knows_any(router, graph);

	*result = (struct route_result){ .planned = afresh };
	router->unsound = false;
	if (afresh) {
		plan(router, graph);
	} else {
		observe(router, graph, true);
		route_react(router);
	}
	if (mode == ROUTE_ADOPT)
		route_adopt(router, graph, result);
	if (afresh && router->engine == ROUTE_MINHOP)
		route_find_own_loop(router, graph, &result->cycle);
	for (uint32_t x = 1; afresh && x < router->count; x++)
		memset(router->slots[x].changed, 0xff, sizeof(router->slots[x].changed));
	router->planning = false;
	return_loans(router);
	result->unsound = router->unsound;
	result->improvable = router->improvable || router->news.retrained;
	result->outgrown = (router->hosts && router->hosts >= 2 * router->planned_hosts) ||
			   (router->present && router->present >= 2 * router->planned_switches);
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
	return router->slots[router->slot_of[sw]].changed;
}

void router_tree_ports(const struct router *router, uint32_t sw, uint8_t ports[ROUTE_TREES])
{
	memcpy(ports, router->slots[router->slot_of[sw]].parent, ROUTE_TREES);
}
