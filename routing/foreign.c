/*
 * Supports foreign tables: adopted tables that have no credit loop, but obey no up/down order. No
 * rule says what may safely be added to them, so each multicast tree is tested for credit loops,
 * and a new LID copies the route of an old one.
 */
#include "routing/found_tables.h"

enum { ROOTS_TRIED = 32 };

/* Adds the turns of the tree whose parent ports are `tables->entries`. `branches` is by switch. */
static void add_tree_turns(const struct found_tables *tables, struct port_set *turns,
			   struct port_set *branches)
{
	const struct route_graph *graph = tables->graph;

	memset(branches, 0, graph->switch_count * sizeof(*branches));
	for (uint32_t i = 0; i < graph->switch_count; i++) {
		uint32_t link = walk_link(&tables->walk, i, tables->entries[i]);

		if (link != NO_LINK) {
			port_set_add(&branches[i], tables->entries[i]);
			port_set_add(&branches[graph->links[link].far],
				     graph->links[link].far_port);
		}
	}

	/* A packet that comes in by one branch leaves by all the others. */
	for (uint32_t link = 0; link < graph->link_count; link++) {
		struct port_set exits = branches[graph->links[link].far];
		uint8_t entrance = graph->links[link].far_port;

		if (port_set_has(&exits, entrance)) {
			port_set_remove(&exits, entrance);
			port_set_merge(&turns[link], &exits);
		}
	}
}

/*
 * Puts a tree into `tables->entries`. The first attempts give the router's own trees, and later
 * ones the unicast routes to one switch after another. Returns false if this attempt gives none.
 */
static bool propose_tree(struct found_tables *tables, uint32_t attempt)
{
	const struct router *router = tables->router;
	uint32_t count = tables->graph->switch_count;

	if (attempt < ROUTE_TREES) {
		for (uint32_t i = 0; i < count; i++)
			tables->entries[i] =
				router->switches[router->index_of[i]].baseline_parent[attempt];
		return true;
	}
	uint32_t root = router->by_rank[(uint64_t)(attempt - ROUTE_TREES) * count / ROOTS_TRIED];

	FOR_EACH_COLUMN(router, route)
		if (route->sw == root && !route->port)
			return route_read_found(tables, route - router->routes);
	return false;
}

bool route_find_foreign_trees(struct found_tables *tables, struct port_set *turns)
{
	struct router *router = tables->router;
	const struct route_graph *graph = tables->graph;
	struct port_set *trial, *branches;
	struct route_cycle cycle;
	uint32_t found = 0;

	SCRATCH(router, trial, graph->link_count);
	SCRATCH(router, branches, graph->switch_count);
	for (uint32_t attempt = 0; attempt < ROUTE_TREES + ROOTS_TRIED && found < ROUTE_TREES;
	     attempt++) {
		if (!propose_tree(tables, attempt))
			continue;
		memcpy(trial, turns, graph->link_count * sizeof(*turns));
		add_tree_turns(tables, trial, branches);
		if (walk_find_loop(graph, trial, &cycle))
			continue;
		memcpy(turns, trial, graph->link_count * sizeof(*turns));
		for (uint32_t i = 0; i < graph->switch_count; i++)
			router->switches[router->index_of[i]].parent[found] = tables->entries[i];
		found++;
	}
	if (!found)
		return false;

	for (uint32_t tree = found; tree < ROUTE_TREES; tree++)
		FOR_EACH_SLOT(router, x)
			router->switches[x].parent[tree] = router->switches[x].parent[tree - found];
	return true;
}

static bool needs_routes(const struct lid_route *route)
{
	return route->from_scratch || route->needs_validation;
}

/* Routes the new LIDs of one switch like its others. `entries` is working space. */
static bool copy_routes(struct router *router, struct lid_route **routes, uint32_t count,
			uint8_t *entries)
{
	const struct lid_route *models[PORTS];
	uint32_t model_count = 0;

	for (uint32_t i = 0; i < count && model_count < PORTS; i++)
		if (!needs_routes(routes[i]))
			models[model_count++] = routes[i];
	if (!model_count)
		return false;

	for (uint32_t i = 0; i < count; i++) {
		struct lid_route *route = routes[i];

		if (!needs_routes(route))
			continue;
		memcpy(entries, models[i % model_count]->current, router->index_count);
		entries[route->sw] = route->port;
		route_set_current(router, route, entries);
		route_make_current_the_baseline(route);
		route->from_scratch = route->needs_validation = false;
	}
	return true;
}

/*
 * Routes each new or moved LID like another LID on its switch. That makes no new turn, and so no
 * credit loop. Returns false if some switch has no other LID to copy.
 */
bool route_extend_foreign(struct router *router)
{
	uint32_t count;
	struct lid_route **sorted = route_sorted_lid_routes(router, &count);
	uint8_t *entries;

	SCRATCH(router, entries, router->index_count);
	for (uint32_t first = 0, end = 0; first < count; first = end) {
		while (end < count && sorted[end]->sw == sorted[first]->sw)
			end++;
		if (!copy_routes(router, sorted + first, end - first, entries))
			return false;
	}
	return true;
}
