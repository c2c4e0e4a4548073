/* users: whose traffic a link carries. */
#include "sm/base/memory.h"
#include "sm/fabric/path.h"
#include "sm/protocol/hostlist.h"
#include "tools/analysis/flows.h"
#include "tools/analysis/naming.h"
#include "tools/commands/commands.h"
#include "tools/place.h"

enum { HOSTS_WIDTH = 60 };

static bool crosses(const struct port *from, const struct port *to, const struct port *out)
{
	const struct port *exits[MAX_HOPS];

	for (size_t hop = route_exits(from, to, exits); hop-- > 0;)
		if (exits[hop] == out)
			return true;
	return false;
}

/* One host of each switch stands for all of them, as they have the same routes. */
static struct port_list list_senders(const struct fabric *fabric, const struct port *out)
{
	struct port_list senders = { 0 };

	if (!is_switch(out->node)) {
		*APPEND(senders.ports, senders.count) = (struct port *)out;
		return senders;
	}
	FOR_EACH_NODE(node, fabric) {
		FOR_EACH_CABLE_PORT(port, node) {
			if (!faces_host(port) || !is_host(port->peer->node))
				continue;
			*APPEND(senders.ports, senders.count) = port->peer;
			break;
		}
	}
	return senders;
}

static void add_hosts_beside(json_t **names, const struct port *sender, const struct port *out)
{
	if (sender == out) {
		hostlist_add(names, host_name(sender->node).text);
		return;
	}
	FOR_EACH_CABLE_PORT(port, sender->peer->node)
		if (port != out && port->peer && is_host(port->peer->node))
			hostlist_add(names, host_name(port->peer->node).text);
}

static json_t *names_json(const struct query *query, json_t *names)
{
	json_t *list =
		names ? hostlist_compress(names, query->json || query->all ? SIZE_MAX : HOSTS_WIDTH)
		      : json_null();

	json_decref(names);
	return list;
}

static void add_direction(const struct query *query, json_t *rows, const struct port *out)
{
	const struct fabric *fabric = &query->subnet.fabric;
	struct port_list senders = list_senders(fabric, out);
	bool *sends = allocate(senders.count, sizeof(*sends));
	json_t *sender_names = NULL, *receiver_names = NULL;

	for (unsigned int lid = 1; lid <= fabric->top_lid; lid++) {
		const struct port *to = fabric->by_lid[lid];
		bool receives = false;

		if (!to || to == out || to->lid != lid || !is_attached(to) || !is_host(to->node) ||
		    (is_switch(out->node) && switch_port_for(out->node, lid) != out->number))
			continue;
		for (size_t i = 0; i < senders.count; i++)
			if ((!receives || !sends[i]) && crosses(senders.ports[i], to, out))
				receives = sends[i] = true;
		if (receives)
			hostlist_add(&receiver_names, host_name(to->node).text);
	}
	for (size_t i = 0; i < senders.count; i++)
		if (sends[i])
			add_hosts_beside(&sender_names, senders.ports[i], out);
	add_row(rows, "{so so so so}", "from", port_json(out), "to", port_json(out->peer),
		"senders", names_json(query, sender_names), "receivers",
		names_json(query, receiver_names));
	free(sends);
	free(senders.ports);
}

static bool crosses_any(const struct job_flow *flow, const struct port_list *links)
{
	for (size_t i = 0; i < links->count; i++)
		if (has_link(links->ports[i]) &&
		    (crosses(flow->from, flow->to, links->ports[i]) ||
		     crosses(flow->from, flow->to, links->ports[i]->peer)))
			return true;
	return false;
}

static void list_jobs(struct query *query, const struct port_list *links)
{
	const struct subnet *subnet = &query->subnet;
	json_t *rows = query_list(query, "jobs");

	for (size_t i = 0; i < subnet->job_count; i++) {
		struct job_flows flows = { 0 };
		int crossing = 0;

		job_flows_add(&flows, &subnet->fabric, &subnet->jobs[i], false);
		for (size_t k = 0; k < flows.count; k++)
			crossing += crosses_any(&flows.list[k], links);
		if (crossing)
			add_row(rows, "{ss si}", "name", subnet->jobs[i].name, "flows", crossing);
		free(flows.list);
	}
}

static bool list_users(struct query *query, const struct port_list *links)
{
	if (!links->ports[0]->number)
		return WRONG_CALL(query, "name one link, as NODE[PORT], or a server");
	json_t *rows = query_list(query, "directions");

	for (size_t i = 0; i < links->count; i++) {
		if (!has_link(links->ports[i]))
			continue;
		add_direction(query, rows, links->ports[i]);
		add_direction(query, rows, links->ports[i]->peer);
	}
	if (!json_array_size(rows))
		return fail(&query->problem, "%s has no link, so nobody uses it",
			    port_label(links->ports[0]).text);
	list_jobs(query, links);
	return true;
}

bool run_users(struct query *query)
{
	struct port_list links = { 0 };
	bool listed = query_load(query, TOPOLOGY | SECTION(TABLE)) &&
		      find_links_or_switches(query, &query->arguments, &links) &&
		      list_users(query, &links);

	free(links.ports);
	return listed;
}
