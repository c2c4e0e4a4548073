/* nodes, links and lids: what the fabric has. */
#include "sm/base/memory.h"
#include "sm/protocol/protocol.h"
#include "tools/analysis/naming.h"
#include "tools/commands/commands.h"
#include "tools/place.h"

static const char *type_name(const struct node *node)
{
	if (node->type != NODE_ADAPTER)
		return is_switch(node) ? "switch" : "router";
	return is_host(node) ? "adapter" : "aggregation";
}

static const char *node_state(const struct node *node)
{
	if (!node->present)
		return "gone";
	if (node->unresponsive)
		return "silent";
	return node->ports[0].drained ? "drained" : "up";
}

static json_t *node_row(const struct node *node)
{
	char description[NAME_SIZE];
	int links = 0, lid = 0;

	FOR_EACH_PORT(port, node) {
		links += has_link(port);
		lid = lid ? lid : port->lid;
	}
	text_clean(description, sizeof(description), (const char *)node->description, SMP_DATA);
	return json_pack("{ss ss so so si si ss ss}", "name", node->name, "type", type_name(node),
			 "guid", guid_json(node->guid), "lid",
			 lid ? json_integer(lid) : json_null(), "ports", node->port_count, "links",
			 links, "state", node_state(node), "description", description);
}

bool run_nodes(struct query *query)
{
	struct place only;

	if (!query_load(query, TOPOLOGY) || !find_argument(query, &only))
		return false;
	struct node **nodes = nodes_switches_first(&query->subnet.fabric);
	json_t *rows = query_list(query, "nodes");

	for (struct node **node = nodes; *node; node++)
		if (place_has_node(&only, *node))
			json_array_append_new(rows, node_row(*node));
	free(nodes);
	return true;
}

static const char *link_state(const struct port *port)
{
	static const char *const names[] = { "unknown", "down", "init", "armed", "active" };
	const struct port *far = port->peer;

	if (port->fault || (far && far->fault))
		return "fault";
	if (!has_link(port) && (port->disabled || (far_end(port) && far_end(port)->disabled)))
		return "disabled";
	if (!has_link(port))
		return "gone";
	if (port->held_down || far->held_down)
		return "held-down";
	if (is_in_maintenance(port))
		return "drained";
	return names[port->state < far->state ? port->state : far->state];
}

static json_t *link_row(const struct port *port)
{
	return json_pack(
		"{so so ss? so ss}", "from", port_json(port), "to", port_json(far_end(port)),
		"rate", has_link(port) ? rate_label(cable_rate(port)).text : NULL, "gbps",
		gbps_json(has_link(port) ? cable_mbps(port) : 0), "state", link_state(port));
}

/* A port that is asked about by itself has more to say than that it has no link. */
static bool explain_no_link(struct query *query, const struct port *port)
{
	static const char *const states[] = { "unknown",  "Sleep",  "Polling",    "Disabled",
					      "training", "LinkUp", "recovering", "under test" };

	if (!query->subnet.is_capture && !query_load_node(query, port->node))
		return false;
	unsigned int state = field(port->info, IB_PORT_PHYS_STATE_F);

	state = state < COUNT(states) && port->node->present && is_switch(port->node) ? state : 0;
	query_summarise(query, "%s has no link; its physical state is %s.", port_label(port).text,
			states[state]);
	return true;
}

bool run_links(struct query *query)
{
	struct place only;

	if (!query_load(query, TOPOLOGY) || !find_argument(query, &only))
		return false;
	if (only.port && !has_link(only.port) && !explain_no_link(query, only.port))
		return false;
	struct node **nodes = nodes_in_order(&query->subnet.fabric);
	json_t *rows = query_list(query, "links");

	for (struct node **node = nodes; *node; node++) {
		FOR_EACH_CABLE_PORT(port, *node) {
			bool wanted = only.node ? place_has_port(&only, port)
						: !far_end(port) || is_first_end(port);

			if (wanted && (far_end(port) || port->fault || port->disabled))
				json_array_append_new(rows, link_row(port));
		}
	}
	free(nodes);
	return true;
}

bool run_lids(struct query *query)
{
	const struct fabric *fabric = &query->subnet.fabric;

	if (!query_load(query, TOPOLOGY))
		return false;
	json_t *rows = query_list(query, "lids");

	for (unsigned int lid = 1; lid <= fabric->top_lid; lid++) {
		const struct port *port = fabric->by_lid[lid];

		if (port && port->lid == lid)
			add_row(rows, "{si si ss ss so ss}", "lid", lid, "lmc", port->lmc, "name",
				port_name(port).text, "type", type_name(port->node), "guid",
				guid_json(port->guid), "state", is_attached(port) ? "up" : "gone");
	}
	return true;
}
