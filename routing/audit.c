/* Reads the tables found on a fabric: what they lack, and what order they obey. */
#include "routing/audit.h"

const struct column *route_column_in_use(const struct router *router, uint32_t lid)
{
	return lid < router->lid_end && router->columns[lid].seen_at ? &router->columns[lid] : NULL;
}

/* Switches are found with 0 as well as 255 in unused entries. */
static bool leads_on(uint8_t port)
{
	return port && port != ROUTE_NO_PORT;
}

bool route_audit_read(struct audit *audit, uint32_t lid)
{
	const struct router *router = audit->router;
	const struct route_graph *graph = audit->graph;
	const struct column *column = route_column_in_use(router, lid);
	bool routed = false;

	for (uint32_t i = 0; i < graph->switch_count; i++) {
		uint8_t port = table_port(&graph->switches[i], lid);
		bool is_target = column && router->slot_of[i] == column->sw;

		audit->entries[i] = port;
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

/* Both arrays are by switch. `sizes` has the length of each table, or 0 if it is blank. */
static void audit_lid_in_use(struct audit *audit, uint32_t lid, const uint32_t *sizes,
			     uint32_t *holes)
{
	const struct router *router = audit->router;
	const struct column *column = &router->columns[lid];
	uint32_t count = audit->graph->switch_count;

	audit->total += count;
	if (!route_audit_read(audit, lid)) {
		audit->missing += count;
		audit->as_planned = false;
		return;
	}
	walk_add_turns(&audit->walk, audit->entries, audit->turns);
	for (uint32_t i = 0; i < count; i++) {
		uint32_t x = router->slot_of[i];
		uint8_t port = audit->entries[i];
		bool works = x == column->sw ? port == column->port
					     : walk_link(&audit->walk, i, port) != NO_LINK;

		audit->as_planned &= port == column->live[x];
		if (works)
			continue;
		audit->partly_routed = true;
		if (lid < sizes[i] && !leads_on(port))
			holes[i]++;
		else
			audit->missing++;
	}
}

static void audit_lids(struct audit *audit, const uint32_t *sizes)
{
	uint32_t *holes, most = 0;

	SCRATCH(audit->router, holes, audit->graph->switch_count);
	for (uint32_t lid = 1; lid < audit->lid_end; lid++) {
		if (route_column_in_use(audit->router, lid)) {
			audit_lid_in_use(audit, lid, sizes, holes);
		} else if (route_audit_read(audit, lid)) {
			walk_add_turns(&audit->walk, audit->entries, audit->all_turns);
			audit->as_planned = false;
		}
	}
	for (uint32_t link = 0; link < audit->graph->link_count; link++)
		port_set_merge(&audit->all_turns[link], &audit->turns[link]);

	for (uint32_t i = 0; i < audit->graph->switch_count; i++) {
		audit->holes += holes[i];
		most = MAX(most, holes[i]);
	}
	audit->holes -= most; /* that may be one table, half written */
}

void route_audit(struct audit *audit, struct router *router, const struct route_graph *graph)
{
	uint32_t *sizes, lid_end = router->lid_end;

	*audit = (struct audit){ .router = router, .graph = graph, .as_planned = true };
	walk_init(&audit->walk, graph);
	SCRATCH(router, audit->entries, graph->switch_count);
	SCRATCH(router, audit->turns, graph->link_count);
	SCRATCH(router, audit->all_turns, graph->link_count);
	SCRATCH(router, sizes, graph->switch_count);
	for (uint32_t i = 0; i < graph->switch_count; i++) {
		sizes[i] = is_blank(&graph->switches[i]) ? 0 : graph->switches[i].table_size;
		audit->blank_switches += !sizes[i];
		lid_end = MAX(lid_end, sizes[i]);
	}
	audit->lid_end = MIN(lid_end, ROUTE_LID_LIMIT);
	audit_lids(audit, sizes);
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
 * Peels switches off from the end of the order. The last switch is no passage, since a route
 * through it would go down and then up, and peeling it off makes no other switch one. So this
 * finds an order whenever there is one. Of several, it takes the nearest to the planned order.
 */
bool route_recover_order(struct audit *audit, const struct port_set *turns)
{
	struct router *router = audit->router;
	uint32_t count = audit->graph->switch_count, *order;
	bool *peeled;

	SCRATCH(router, order, count);
	SCRATCH(router, peeled, count);
	for (uint32_t i = 0; i < count; i++)
		order[router->slots[router->slot_of[i]].place] = i;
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
	for (uint32_t place = 0; place < count; place++)
		router->slots[router->slot_of[order[place]]].place = place;
	return true;
}
