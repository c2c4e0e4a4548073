/* whatif: what it would cost to pull a cable or a switch. */
#include "sm/base/memory.h"
#include "sm/protocol/hostlist.h"
#include "tools/analysis/naming.h"
#include "tools/analysis/parts.h"
#include "tools/analysis/plan.h"
#include "tools/commands/commands.h"
#include "tools/place.h"

enum { HOSTS_WIDTH = 1000 };

/* Port 0 stands for a whole switch, which takes its aggregation node along. */
static void pull(struct port *port)
{
	port_disconnect(port);
	if (port->number)
		return;
	port->node->present = false;
	FOR_EACH_CABLE_PORT(each, port->node) {
		if (each->peer && !is_switch(each->peer->node) && !is_host(each->peer->node))
			each->peer->node->present = false;
		port_disconnect(each);
	}
}

/* Takes them out of the fabric, as the manager would, and returns how many. */
static size_t list_cut_off(struct query *query)
{
	struct fabric *fabric = &query->subnet.fabric;
	struct node **nodes = nodes_in_order(fabric);
	json_t *rows = query_list(query, "cut_off_nodes"), *hosts = NULL;
	bool *cut_off = cut_off_nodes(fabric);
	int switches = 0, adapters = 0;

	for (struct node **each = nodes; *each; each++) {
		struct node *node = *each;

		if (!cut_off[node->index])
			continue;
		node->present = false;
		switches += is_switch(node);
		adapters += is_host(node);
		if (is_host(node))
			hostlist_add(&hosts, host_name(node).text);
		if (is_switch(node) || is_host(node))
			json_array_append_new(rows, port_json(node->ports));
	}
	query_set(query, "switches_cut_off", json_integer(switches));
	query_set(query, "adapters_cut_off", json_integer(adapters));
	query_set(query, "hosts",
		  adapters ? hostlist_compress(hosts, query->json ? SIZE_MAX : HOSTS_WIDTH)
			   : json_null());
	json_decref(hosts);
	free(cut_off);
	free(nodes);
	return json_array_size(rows);
}

static bool find_all(struct query *query, struct port_list *pulled)
{
	size_t linked = 0;

	if (!find_links_or_switches(query, &query->without, pulled))
		return false;
	for (size_t i = 0; i < pulled->count; i++) {
		const struct port *port = pulled->ports[i];

		linked += port->number ? has_link(port) : port->node->present;
		/* A server may be named whole, though one of its adapters is down. */
		if (port->number ? !has_link(port) && (is_switch(port->node) ||
						       (!linked && i + 1 == pulled->count))
				 : !port->node->present)
			return fail(&query->problem, "%s has no link as it is",
				    port_label(port).text);
	}
	return true;
}

static void predict(struct query *query, const struct port_list *pulled)
{
	struct fabric *fabric = &query->subnet.fabric;
	struct router *router = resume_router(&query->subnet);
	json_t *figures = json_array();

	add_bandwidth_row(figures, fabric, "now");
	for (size_t i = 0; i < pulled->count; i++)
		pull(pulled->ports[i]);
	size_t cut_off = list_cut_off(query);
	uint64_t blocks = install_next_plan(router, fabric, ROUTE_MEND);
	bool unmanaged = fabric->local && !is_attached(fabric->local);

	add_bandwidth_row(figures, fabric, "after");
	query_set(query, "summary",
		  cut_off ? json_sprintf("Not safe: %zu node%s would be cut off%s.", cut_off,
					 plural(cut_off),
					 unmanaged ? ", the manager's among them" : "")
			  : json_sprintf("Safe: nobody would be cut off%s.",
					 unmanaged ? ", but the manager would lose its port" : ""));
	query_set(query, "blocks", json_integer((json_int_t)blocks));
	query_set(query, "bandwidth", figures);
	query->fault = cut_off || unmanaged;
}

bool run_whatif(struct query *query)
{
	if (!query->without.count)
		return WRONG_CALL(query,
				  "say what to pull, as in --without leaf1[7] or --without spine2");
	struct port_list pulled = { 0 };
	bool found = query_load(query, TOPOLOGY | SECTION(TABLE)) && find_all(query, &pulled);

	if (found)
		predict(query, &pulled);
	free(pulled.ports);
	return found;
}
