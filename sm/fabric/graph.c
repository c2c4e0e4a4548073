/* Turns a fabric into the graph that routing works on. */
#include "sm/fabric/graph.h"

#include <string.h>

#include "sm/base/memory.h"

/* No other hosts' routes cross a leaf, and its own hosts need all its cables while it runs. */
static bool is_leaf(const struct node *sw)
{
	FOR_EACH_CABLE_PORT(port, sw)
		if (is_switch_link(port) && switch_has_hosts(port->peer->node))
			return false;
	return switch_has_hosts(sw);
}

/*
 * An unresponsive switch cannot learn new routes, but its own hosts are best served by the old
 * ones.
 */
static bool is_avoided(const struct port *port)
{
	const struct node *sw = port->node;

	return port->drained || port->held_down || port->fault ||
	       (sw->ports[0].drained && !is_leaf(sw)) ||
	       ((sw->unresponsive || sw->ports[0].fault) && !switch_has_hosts(sw));
}

static bool can_carry_routes(const struct port *port)
{
	const struct port *peer = port->peer;

	if (link_has_mark(port, MARK_MANAGEMENT))
		return false;
	return link_is_active(port) ||
	       !(port->fault || peer->fault || port->disabled || peer->disabled ||
		 port->node->unresponsive || peer->node->unresponsive);
}

static void add_link(struct fabric_graph *built, struct port *port)
{
	const struct port *peer = port->peer;
	/* The ends may disagree in a capture, and both directions must weigh the same. */
	uint32_t here = link_rate_mbps(port->rate), there = link_rate_mbps(peer->rate);
	uint32_t gbps = (here < there ? here : there) / 1000;

	built->link_ports[built->graph.link_count] = port;
	built->graph.links[built->graph.link_count++] = (struct route_link){
		.far = peer->node->tables->route_index,
		.gbps = gbps ? gbps : 1,
		.port = port->number,
		.far_port = peer->number,
		.avoid = is_avoided(port) || is_avoided(peer),
	};
}

static void add_end(struct fabric_graph *built, struct port *end, const struct port *on_switch)
{
	if (!end->lid)
		return;
	built->end_ports[built->graph.end_count] = end;
	built->graph.ends[built->graph.end_count++] = (struct route_end){
		.sw = on_switch->node->tables->route_index,
		.lid = end->lid,
		.lmc = end->lmc,
		.port = on_switch->number,
		.is_host = is_host(end->node),
	};
}

static void add_ports(struct fabric_graph *built, struct node *node)
{
	add_end(built, node->ports, node->ports);
	FOR_EACH_CABLE_PORT(port, node) {
		if (!port->peer || !port->peer->node->present)
			continue;
		if (!is_switch(port->peer->node))
			add_end(built, port->peer, port);
		else if (is_switch_link(port) && can_carry_routes(port))
			add_link(built, port);
	}
}

static void copy_ports(struct fabric_graph *built, const struct fabric_graph *old, uint32_t i)
{
	struct route_graph *graph = &built->graph;
	const struct route_switch *sw = &old->graph.switches[i];
	uint32_t first_end = old->first_ends[i], ends = old->first_ends[i + 1] - first_end;

	memcpy(graph->links + graph->link_count, old->graph.links + sw->first_link,
	       sw->link_count * sizeof(*graph->links));
	memcpy(built->link_ports + graph->link_count, old->link_ports + sw->first_link,
	       sw->link_count * sizeof(*built->link_ports));
	memcpy(graph->ends + graph->end_count, old->graph.ends + first_end,
	       ends * sizeof(*graph->ends));
	memcpy(built->end_ports + graph->end_count, old->end_ports + first_end,
	       ends * sizeof(*built->end_ports));
	graph->link_count += sw->link_count;
	graph->end_count += ends;
}

/* On a large fabric each port is a miss in the cache. */
static void prefetch_ports(const struct node *sw)
{
	FOR_EACH_PORT(port, sw) {
		__builtin_prefetch(port);
		__builtin_prefetch(&port->vendor.marks);
	}
}

static void list_switches(struct fabric_graph *built, struct fabric *fabric)
{
	struct route_graph *graph = &built->graph;
	size_t ports = 0;

	*built = (struct fabric_graph){ 0 };
	FOR_EACH_SWITCH(node, fabric) {
		if (!node->present)
			continue;
		node->tables->route_index = graph->switch_count;
		*APPEND(built->switches, graph->switch_count) = node;
		ports += node->port_count + 1U;
	}
	graph->switches = allocate(graph->switch_count, sizeof(*graph->switches));
	graph->links = reallocate(NULL, ports, sizeof(*graph->links));
	graph->ends = reallocate(NULL, ports, sizeof(*graph->ends));
	built->link_ports = reallocate(NULL, ports, sizeof(*built->link_ports));
	built->end_ports = reallocate(NULL, ports, sizeof(*built->end_ports));
	built->first_ends = allocate(graph->switch_count + 1, sizeof(*built->first_ends));
}

/* Without `old`, every switch is read. */
static void add_switches(struct fabric_graph *built, const struct fabric_graph *old)
{
	struct route_graph *graph = &built->graph;

	for (uint32_t i = 0; i < graph->switch_count; i++) {
		struct node *node = built->switches[i];
		uint32_t first_link = graph->link_count;

		if (!old && i + 2 < graph->switch_count) {
			prefetch_ports(built->switches[i + 2]);
			node_prefetch_peers(built->switches[i + 1]);
		}
		if (!old || node->tables->is_outdated)
			add_ports(built, node);
		else
			copy_ports(built, old, i);
		node->tables->is_outdated = false;
		built->first_ends[i + 1] = graph->end_count;
		graph->switches[i] = (struct route_switch){
			.guid = node->guid,
			.first_link = first_link,
			.link_count = graph->link_count - first_link,
			.table = node->tables->lft,
			.table_size = node->tables->lft_size,
		};
	}
}

void fabric_graph_build(struct fabric_graph *built, struct fabric *fabric)
{
	list_switches(built, fabric);
	add_switches(built, NULL);
}

void fabric_graph_outdate(struct node *node)
{
	if (is_switch(node))
		node->tables->is_outdated = true;
	FOR_EACH_CABLE_PORT(port, node)
		if (far_end(port) && is_switch(far_end(port)->node))
			far_end(port)->node->tables->is_outdated = true;
}

/* Whether a drained switch is avoided depends on its neighbours' hosts, two cables from a change.
 */
static bool can_be_updated(const struct fabric_graph *built, const struct fabric_graph *old)
{
	if (built->graph.switch_count != old->graph.switch_count)
		return false;
	for (uint32_t i = 0; i < built->graph.switch_count; i++)
		if (built->switches[i]->guid != old->graph.switches[i].guid ||
		    built->switches[i]->ports[0].drained)
			return false;
	return true;
}

void fabric_graph_update(struct fabric_graph *built, struct fabric *fabric)
{
	struct fabric_graph old = *built;

	list_switches(built, fabric);
	add_switches(built, can_be_updated(built, &old) ? &old : NULL);
	fabric_graph_free(&old);
}

void fabric_graph_free(struct fabric_graph *built)
{
	free(built->graph.switches);
	free(built->graph.links);
	free(built->graph.ends);
	free(built->switches);
	free(built->link_ports);
	free(built->end_ports);
	free(built->first_ends);
	*built = (struct fabric_graph){ 0 };
}

static int by_description(const void *a, const void *b, void *end_ports)
{
	const struct port *ports[] = { ((struct port **)end_ports)[*(const uint32_t *)a],
				       ((struct port **)end_ports)[*(const uint32_t *)b] };
	char texts[2][SMP_DATA + 1] = { 0 };

	for (int i = 0; i < 2; i++)
		memcpy(texts[i], ports[i]->node->description, SMP_DATA);
	int order = strverscmp(texts[0], texts[1]);
	return order ? order : compare_u64(ports[0]->guid, ports[1]->guid);
}

uint32_t *fabric_graph_hosts(const struct fabric_graph *built, uint32_t *count)
{
	uint32_t *hosts = allocate(built->graph.end_count, sizeof(*hosts));

	*count = 0;
	for (uint32_t end = 0; end < built->graph.end_count; end++)
		if (built->graph.ends[end].is_host)
			hosts[(*count)++] = end;
	qsort_r(hosts, *count, sizeof(*hosts), by_description, built->end_ports);
	return hosts;
}
