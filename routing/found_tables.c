/*
 * Reads the tables found on a fabric: which entries they lack, and which up/down order they obey.
 */
#include "routing/found_tables.h"

const struct lid_route *route_of_lid_in_use(const struct router *router, uint32_t lid)
{
	return lid < router->lid_end && router->routes[lid].seen_at ? &router->routes[lid] : NULL;
}

/* Switches are found with 0 as well as 255 in unused entries. */
static bool leads_on(uint8_t port)
{
	return port && port != ROUTE_NO_PORT;
}

bool route_read_found(struct found_tables *tables, uint32_t lid)
{
	const struct router *router = tables->router;
	const struct route_graph *graph = tables->graph;
	const struct lid_route *route = route_of_lid_in_use(router, lid);
	bool routed = false;

	for (uint32_t i = 0; i < graph->switch_count; i++) {
		uint8_t port = table_port(&graph->switches[i], lid);
		bool is_target = route && router->index_of[i] == route->sw;

		tables->entries[i] = port;
		if (is_target && walk_link(&tables->walk, i, port) != NO_LINK)
			return false;
		routed |= leads_on(port) || (is_target && port == route->port);
	}
	return routed;
}

static bool is_blank(const struct route_switch *sw)
{
	for (uint32_t lid = 1; sw->table && lid < sw->table_size; lid++)
		if (leads_on(table_port(sw, lid)))
			return false;
	return true;
}

/* Both arrays are by switch. `sizes` has the length of each table, or 0 if it is blank. */
static void examine_lid_in_use(struct found_tables *tables, uint32_t lid, const uint32_t *sizes,
			       uint32_t *holes)
{
	const struct router *router = tables->router;
	const struct lid_route *route = &router->routes[lid];
	uint32_t count = tables->graph->switch_count;

	tables->total += count;
	if (!route_read_found(tables, lid)) {
		tables->missing += count;
		tables->match_baseline = false;
		return;
	}
	walk_add_turns(&tables->walk, tables->entries, tables->turns);
	for (uint32_t i = 0; i < count; i++) {
		uint32_t x = router->index_of[i];
		uint8_t port = tables->entries[i];
		bool works = x == route->sw ? port == route->port
					    : walk_link(&tables->walk, i, port) != NO_LINK;

		tables->match_baseline &= port == route->current[x];
		if (works)
			continue;
		tables->partly_routed = true;
		if (x != route->sw && leads_on(port))
			port_set_add(&tables->blind_exits[i], port);
		if (lid < sizes[i] && !leads_on(port))
			holes[i]++;
		else
			tables->missing++;
	}
}

static void examine_lids(struct found_tables *tables, const uint32_t *sizes)
{
	uint32_t *holes, most = 0;

	SCRATCH(tables->router, holes, tables->graph->switch_count);
	for (uint32_t lid = 1; lid < tables->lid_end; lid++) {
		if (route_of_lid_in_use(tables->router, lid)) {
			examine_lid_in_use(tables, lid, sizes, holes);
		} else if (route_read_found(tables, lid)) {
			walk_add_turns(&tables->walk, tables->entries, tables->all_turns);
			tables->match_baseline = false;
		}
	}
	for (uint32_t link = 0; link < tables->graph->link_count; link++)
		port_set_merge(&tables->all_turns[link], &tables->turns[link]);

	for (uint32_t i = 0; i < tables->graph->switch_count; i++) {
		tables->holes += holes[i];
		most = MAX(most, holes[i]);
	}

	/*
	 * The worst table may be one whose writing was cut short, which says nothing of the rest.
	 */
	tables->holes -= most;
}

void route_examine_found(struct found_tables *tables, struct router *router,
			 const struct route_graph *graph)
{
	uint32_t *sizes, lid_end = router->lid_end;

	*tables = (struct found_tables){ .router = router, .graph = graph, .match_baseline = true };
	walk_init(&tables->walk, graph);
	SCRATCH(router, tables->entries, graph->switch_count);
	SCRATCH(router, tables->turns, graph->link_count);
	SCRATCH(router, tables->all_turns, graph->link_count);
	SCRATCH(router, tables->blind_exits, graph->switch_count);
	SCRATCH(router, sizes, graph->switch_count);
	for (uint32_t i = 0; i < graph->switch_count; i++) {
		sizes[i] = is_blank(&graph->switches[i]) ? 0 : graph->switches[i].table_size;
		tables->blank_switches += !sizes[i];
		lid_end = MAX(lid_end, sizes[i]);
	}
	tables->lid_end = MIN(lid_end, ROUTE_LID_LIMIT);
	examine_lids(tables, sizes);
}

/* Whether a route passes through this switch between two neighbours that are not yet peeled. */
static bool is_passage(const struct walk *walk, const struct port_set *turns, uint32_t i,
		       const bool *peeled)
{
	const struct route_switch *sw = &walk->graph->switches[i];
	const struct route_link *links = walk->graph->links + sw->first_link;
	struct port_set exits = { 0 };

	for (const struct route_link *link = links; link < links + sw->link_count; link++)
		if (!peeled[link->far])
			port_set_merge(&exits, &turns[walk_link(walk, link->far, link->far_port)]);
	for (const struct route_link *link = links; link < links + sw->link_count; link++)
		if (!peeled[link->far] && port_set_has(&exits, link->port))
			return true;
	return false;
}

/*
 * Peels switches off from the end of the order. No route passes through the last switch, since it
 * would go down and then up, and peeling a switch off never puts a route through another. So this
 * finds an order whenever one exists. Of several, it takes the nearest to the router's own.
 */
bool route_recover_order(struct found_tables *tables, const struct port_set *turns)
{
	struct router *router = tables->router;
	uint32_t count = tables->graph->switch_count, *order;
	bool *peeled;

	/* The baseline is new, so no switch is absent and every rank fits `order`. */
	assert(router->index_count == count + 1);
	SCRATCH(router, order, count);
	SCRATCH(router, peeled, count);
	for (uint32_t i = 0; i < count; i++)
		order[router->switches[router->index_of[i]].baseline_rank] = i;
	for (uint32_t left = count; left; left--) {
		uint32_t at = left;

		while (at && is_passage(&tables->walk, turns, order[at - 1], peeled))
			at--;
		if (!at)
			return false;
		uint32_t last = order[at - 1];

		memmove(order + at - 1, order + at, (left - at) * sizeof(*order));
		order[left - 1] = last;
		peeled[last] = true;
	}
	for (uint32_t baseline_rank = 0; baseline_rank < count; baseline_rank++)
		router->switches[router->index_of[order[baseline_rank]]].baseline_rank =
			baseline_rank;
	return true;
}
