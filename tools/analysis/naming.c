/* The names of nodes, cables and rates, and the order in which reports list them. */
#include "tools/analysis/naming.h"

#include <stdio.h>

#include "sm/base/memory.h"

struct label host_name(const struct node *node)
{
	struct label label = server_name(node);

	return label.text[0] ? label : node_label(node);
}

int compare_nodes(const void *a, const void *b)
{
	const struct node *x = *(struct node *const *)a, *y = *(struct node *const *)b;
	int order = strverscmp(x->name, y->name);

	return order ? order : compare_u64(x->guid, y->guid);
}

int compare_ports(const void *a, const void *b)
{
	const struct port *x = *(struct port *const *)a, *y = *(struct port *const *)b;

	return x->node == y->node ? x->number - y->number : compare_nodes(&x->node, &y->node);
}

static struct node **sorted_nodes(const struct fabric *fabric,
				  int (*compare)(const void *, const void *))
{
	struct node **nodes = allocate(fabric->node_count + 1, sizeof(*nodes));

	FOR_EACH_NODE(node, fabric)
		nodes[node->index] = node;
	sort(nodes, fabric->node_count, sizeof(*nodes), compare);
	return nodes;
}

static int switches_first(const void *a, const void *b)
{
	int order = is_switch(*(struct node *const *)b) - is_switch(*(struct node *const *)a);

	return order ? order : compare_nodes(a, b);
}

struct node **nodes_in_order(const struct fabric *fabric)
{
	return sorted_nodes(fabric, compare_nodes);
}

struct node **nodes_switches_first(const struct fabric *fabric)
{
	return sorted_nodes(fabric, switches_first);
}

bool is_first_end(const struct port *port)
{
	const struct port *far = far_end(port);

	if (is_switch(port->node) != is_switch(far->node))
		return is_switch(port->node);
	return compare_ports(&port, &far) <= 0;
}

struct link_rate cable_rate(const struct port *port)
{
	const struct port *far = port->peer ? port->peer : port;
	uint32_t there = link_rate_mbps(far->rate), here = link_rate_mbps(port->rate);

	return there && (!here || there < here) ? far->rate : port->rate;
}

uint32_t cable_mbps(const struct port *port)
{
	return link_rate_mbps(cable_rate(port));
}

struct label rate_label(struct link_rate rate)
{
	struct label label;

	snprintf(label.text, sizeof(label.text), "%ux%s", rate.lanes, speed_name(rate.speed));
	return rate.lanes ? label : (struct label){ "???" };
}

const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

bool names_partition(const char *text, const char *name, uint16_t pkey)
{
	uint64_t number;

	if (text_number(text, &number))
		return (number & ~PKEY_FULL) == pkey;
	return name && !strcasecmp(name, text);
}
