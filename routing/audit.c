/* Reads the tables found on a fabric: what they lack, their order, and what trees suit them. */
#include "routing/audit.h"

enum { ROOTS_TRIED = 32 };

static const struct column *column_in_use(const struct router *router, uint32_t lid)
{
	return lid < router->lid_end && router->columns[lid].seen ? &router->columns[lid] : NULL;
}

/* Switches are found with 0 as well as 255 in unused entries. */
static bool leads_on(uint8_t port)
{
	return port && port != ROUTE_NO_PORT;
}

bool route_audit_read(struct audit *audit, uint32_t lid)
{
	const struct router *router = audit->router;
	const struct route_graph *graph = audit->walk.graph;
	const struct column *column = column_in_use(router, lid);
	bool routed = false;

	for (uint32_t i = 0; i < graph->switch_count; i++) {
		uint8_t port = audit->column[i] = table_port(&graph->switches[i], lid);
		bool is_target = column && router->slot_of[i] == column->sw;

		if (is_target && walk_link(&audit->walk, i, port) != NO_LINK)
			return false;
		routed |= leads_on(port) || (is_target && port == column->port);
	}
	return routed;
}

static bool is_blank(const struct route_switch *sw)
{
	for (uint32_t lid = 1; sw->table && lid < sw->table_size; lid++)
		if (leads_on(sw->table[lid]))
			return false;
	return true;
}

/* `known` is the length of each table, or 0 if it is blank. */
static void audit_lid(struct audit *audit, uint32_t lid, const uint32_t *known, uint32_t *holes)
{
	const struct router *router = audit->router;
	const struct column *column = column_in_use(router, lid);
	uint32_t count = audit->walk.graph->switch_count;

	audit->entries += column ? count : 0;
	if (!route_audit_read(audit, lid)) {
		audit->unknown += column ? count : 0;
		audit->as_planned &= !column;
		return;
	}
	walk_turns(&audit->walk, audit->column, column ? audit->turns : audit->all_turns);
	audit->as_planned &= column != NULL;
	for (uint32_t i = 0; column && i < count; i++) {
		uint32_t x = router->slot_of[i];
		uint8_t port = audit->column[i];

		audit->as_planned &= port == column->live[x];
		if (x == column->sw ? port == column->port
				    : walk_link(&audit->walk, i, port) != NO_LINK)
			continue;
		audit->gaps++;
		if (lid < known[i] && !leads_on(port))
			holes[i]++;
		else
			audit->unknown++;
	}
}

void route_audit(struct audit *audit, struct router *router, const struct route_graph *graph)
{
	uint32_t *known, *holes, worst = 0;

	*audit = (struct audit){ .router = router, .lid_end = router->lid_end, .as_planned = true };
	walk_init(&audit->walk, graph);
	BORROW(router, audit->column, graph->switch_count);
	BORROW(router, audit->turns, graph->link_count);
	BORROW(router, audit->all_turns, graph->link_count);
	BORROW(router, known, graph->switch_count);
	BORROW(router, holes, graph->switch_count);
	for (uint32_t i = 0; i < graph->switch_count; i++) {
		known[i] = is_blank(&graph->switches[i]) ? 0 : graph->switches[i].table_size;
		audit->blank_switches += !known[i];
		audit->lid_end = known[i] > audit->lid_end ? known[i] : audit->lid_end;
	}
	audit->lid_end = audit->lid_end < ROUTE_LID_LIMIT ? audit->lid_end : ROUTE_LID_LIMIT;
	for (uint32_t lid = 1; lid < audit->lid_end; lid++)
		audit_lid(audit, lid, known, holes);
	for (uint32_t i = 0; i < graph->switch_count; i++) {
		audit->holes += holes[i];
		worst = holes[i] > worst ? holes[i] : worst;
	}
	audit->holes -= worst; /* that may be one table, half written */
	for (uint32_t link = 0; link < graph->link_count; link++)
		for (int word = 0; word < PORTS / 64; word++)
			audit->all_turns[link].ports[word] |= audit->turns[link].ports[word];
}

/* Whether a route passes through this switch between two neighbours that are not yet peeled. */
static bool is_passage(const struct walk *walk, const struct turns *turns, uint32_t i,
		       const bool *peeled)
{
	const struct route_switch *sw = &walk->graph->switches[i];
	const struct route_link *links = walk->graph->links + sw->first_link;
	struct turns in_use = { 0 };

	for (uint32_t nth = 0; nth < sw->link_count; nth++) {
		const struct turns *from =
			&turns[walk_link(walk, links[nth].far, links[nth].far_port)];

		for (int word = 0; !peeled[links[nth].far] && word < PORTS / 64; word++)
			in_use.ports[word] |= from->ports[word];
	}
	for (uint32_t nth = 0; nth < sw->link_count; nth++)
		if (!peeled[links[nth].far] && turn_made(&in_use, links[nth].port))
			return true;
	return false;
}

/*
 * The last switch of an order is no passage, and peeling it off makes no other switch one. So this
 * finds an order whenever there is one. Of several, it takes the nearest to the planned order.
 */
bool route_recover_order(struct audit *audit, const struct turns *turns)
{
	struct router *router = audit->router;
	uint32_t count = audit->walk.graph->switch_count, *order;
	bool *peeled;

	BORROW(router, order, count);
	BORROW(router, peeled, count);
	for (uint32_t i = 0; i < count; i++)
		order[router->slots[router->slot_of[i]].priority] = i;
	for (uint32_t left = count; left; left--) {
		uint32_t at = left;

		while (at && is_passage(&audit->walk, turns, order[at - 1], peeled))
			at--;
		if (!at)
			return false;
		uint32_t last = order[at - 1];

		memmove(order + at - 1, order + at, (left - at) * sizeof(*order));
		order[left - 1] = last;
		peeled[last] = true;
	}
	for (uint32_t priority = 0; priority < count; priority++)
		router->slots[router->slot_of[order[priority]]].priority = priority;
	return true;
}

/* Adds the tree in `audit->column` to the turns, unless that makes a credit loop. */
static bool try_tree(struct audit *audit, struct turns *turns, struct turns *trial,
		     struct turns *branches)
{
	const struct route_graph *graph = audit->walk.graph;
	struct route_cycle cycle;

	memset(branches, 0, graph->switch_count * sizeof(*branches));
	memcpy(trial, turns, graph->link_count * sizeof(*turns));
	for (uint32_t i = 0; i < graph->switch_count; i++) {
		uint32_t link = walk_link(&audit->walk, i, audit->column[i]);

		if (link != NO_LINK) {
			turn_add(&branches[i], audit->column[i]);
			turn_add(&branches[graph->links[link].far], graph->links[link].far_port);
		}
	}
	for (uint32_t l = 0; l < graph->link_count; l++) {
		const struct route_link *link = &graph->links[l];

		for (uint32_t port = 1;
		     turn_made(&branches[link->far], link->far_port) && port < PORTS; port++)
			if (port != link->far_port && turn_made(&branches[link->far], port))
				turn_add(&trial[l], port);
	}
	if (walk_find_loop(graph, trial, &cycle))
		return false;
	memcpy(turns, trial, graph->link_count * sizeof(*turns));
	return true;
}

/* The router's own trees come first, then the routes to one switch after another. */
static bool propose_tree(struct audit *audit, uint32_t attempt)
{
	const struct router *router = audit->router;
	uint32_t count = audit->walk.graph->switch_count;

	if (attempt < ROUTE_TREES) {
		for (uint32_t i = 0; i < count; i++)
			audit->column[i] =
				router->slots[router->slot_of[i]].planned_parent[attempt];
		return true;
	}
	uint32_t root = router->order[(uint64_t)(attempt - ROUTE_TREES) * count / ROOTS_TRIED];

	FOR_EACH_COLUMN(router, column)
		if (column->sw == root && !column->port)
			return route_audit_read(audit, column - router->columns);
	return false;
}

bool route_find_trees(struct audit *audit, struct turns *turns)
{
	struct router *router = audit->router;
	const struct route_graph *graph = audit->walk.graph;
	struct turns *trial, *branches;
	uint32_t found = 0;

	BORROW(router, trial, graph->link_count);
	BORROW(router, branches, graph->switch_count);
	for (uint32_t attempt = 0; attempt < ROUTE_TREES + ROOTS_TRIED && found < ROUTE_TREES;
	     attempt++) {
		if (!propose_tree(audit, attempt) || !try_tree(audit, turns, trial, branches))
			continue;
		for (uint32_t i = 0; i < graph->switch_count; i++)
			router->slots[router->slot_of[i]].parent[found] = audit->column[i];
		found++;
	}
	for (uint32_t tree = found; found && tree < ROUTE_TREES; tree++)
		FOR_EACH_SLOT(router, x)
			router->slots[x].parent[tree] = router->slots[x].parent[tree - found];
	return found;
}
