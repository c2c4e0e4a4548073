/* Takes the steps of an update in order: observe the graph, compute or repair, and make a plan. */
#include "routing/state.h"
#include "routing/walk.h"

static void start_blank(struct router *router, enum route_engine engine, uint64_t generation)
{
	*router = (struct router){ .engine = engine, .generation = generation, .index_count = 1 };
	ALLOCATE(router->routes, 0);
}

static void forget_all(struct router *router)
{
	route_free_lid_routes(router);
	free(router->switches);
	free(router->links);
	free(router->rank);
	free(router->by_rank);
	free(router->index_of);
	free(router->cables);
	free(router->far);
}

struct router *router_create(enum route_engine engine)
{
	struct router *router = allocate(1, sizeof(*router));

	start_blank(router, engine, 0);
	return router;
}

void router_destroy(struct router *router)
{
	if (router)
		forget_all(router);
	free(router);
}

enum route_engine router_engine(const struct router *router)
{
	return router->engine;
}

static void observe(struct router *router, const struct route_graph *graph, bool heed_avoid)
{
	router->now++;
	router->delta = (struct topology_delta){ .last_usable_at = NEVER, .nothing_missing = true };
	route_observe_cabling(router, graph, heed_avoid);
	route_observe_end_ports(router, graph);
}

/* Assigning down paths and ports is slow, and is skipped when no LID route needs it. */
static bool some_down_path_may_change(const struct router *router)
{
	FOR_EACH_COLUMN(router, route)
		if (route->from_scratch || was_routed_without(route, router->delta.last_usable_at))
			return true;
	return false;
}

/*
 * Brings the up/down order, the tables and the multicast trees in line with the graph that was last
 * observed. Foreign tables obey no order and so cannot be repaired: once the cabling changes, every
 * LID route is validated against the router's own order.
 */
void route_apply_delta(struct router *router)
{
	struct topology_delta *delta = &router->delta;

	if (delta->last_usable_at == UPDATE_ZERO)
		route_amend_order(router);
	route_assign_ranks(router);
	if (router->foreign) {
		bool same_cabling =
			delta->nothing_missing && !delta->direction_changed && !delta->validate_all;

		if (same_cabling && route_extend_foreign(router))
			return;
		router->foreign = false;
		delta->validate_all = true;
	}
	if (some_down_path_may_change(router)) {
		route_assign_down_paths(router);
		route_choose_ports(router);
	}
	route_repair_lid_routes(router);
	route_repair_trees(router);
}

/*
 * Forgets everything, and routes the graph from scratch. The baseline uses avoided cables too, so
 * that they have routes to take back when they recover; the repair that follows in the same update
 * moves the routes off them.
 */
static void compute_baseline(struct router *router, const struct route_graph *graph)
{
	forget_all(router);
	start_blank(router, router->engine, router->generation);
	router->replanning = true;
	observe(router, graph, false);

	route_build_order(router);
	route_assign_ranks(router);
	route_assign_down_paths(router);
	route_choose_ports(router);
	route_build_trees(router);
	route_free_scratch(router);
}

/* minhop does not prevent credit loops, so the operator is told of one. */
static void find_credit_loop(struct router *router, const struct route_graph *graph,
			     struct route_cycle *cycle)
{
	struct walk walk;
	struct port_set *turns;
	uint8_t *entries;

	walk_init(&walk, graph);
	SCRATCH(router, turns, graph->link_count);
	SCRATCH(router, entries, graph->switch_count);
	FOR_EACH_COLUMN(router, route) {
		route_read_current(router, route, graph, entries);
		walk_add_turns(&walk, entries, turns);
	}
	walk_find_loop(graph, turns, cycle);
	walk_free(&walk);
}

static bool has_changed_blocks(const struct router *router)
{
	for (uint32_t i = 0; i < router->present; i++)
		for (int word = 0; word < ROUTE_BLOCK_WORDS; word++)
			if (router->switches[router->by_rank[i]].changed_blocks[word])
				return true;
	return false;
}

struct plan *router_compute(struct router *router, const struct route_graph *graph,
			    enum route_mode mode)
{
	bool afresh = mode != ROUTE_MEND || !route_knows_fabric(router, graph);
	struct route_result result = { .planned = afresh };

	router->generation++;
	router->unsound = false;
	if (afresh)
		compute_baseline(router, graph);
	observe(router, graph, true);
	if (router->review)
		route_take_better_routes(router);
	route_apply_delta(router);
	if (mode == ROUTE_ADOPT)
		route_adopt(router, graph, &result);
	if (afresh && router->engine == ROUTE_MINHOP)
		find_credit_loop(router, graph, &result.cycle);
	result.may_have_decayed = !result.planned && (result.adopted || router->delta.new_speed ||
						      (!afresh && has_changed_blocks(router)));
	route_place_flows(router, graph, afresh);
	router->replanning = false;
	result.obeys_no_order = router->foreign;
	result.unsound = router->unsound;
	result.improvable = router->improvable || router->delta.speed_changed;
	struct plan *plan = route_make_plan(router, graph, &result);

	route_free_scratch(router);
	router->jobs = NULL;
	return plan;
}

struct plan *router_compute_once(enum route_engine engine, const struct route_graph *graph)
{
	struct router *router = router_create(engine);
	struct plan *plan = router_compute(router, graph, ROUTE_PLAN);

	router_destroy(router);
	return plan;
}
