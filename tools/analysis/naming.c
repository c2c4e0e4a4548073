/* How nodes, ports and rates are named: by the operator, and to the operator. */
#include "tools/analysis/naming.h"

#include <inttypes.h>
#include <math.h>

#include "sm/base/memory.h"
#include "sm/control/status.h"

enum match { NO_MATCH, BY_SERVER, BY_SHORT_NAME, BY_OTHER_CASE, BY_NAME };

struct label short_name(const struct node *node)
{
	const char *start = strchr(node->name, ';'), *end = start ? strrchr(start, ':') : NULL;
	const char *part = end ? strchr(end, '/') : NULL, *unit = end ? strrchr(end, '/') : NULL;
	struct label label;

	/* A director's boards share a name, and differ in the middle: "MF0;ib1:MCS8500/L01/U1". */
	if (strncmp(node->name, "MF0;", strlen("MF0;")) != 0 || !end || end == start + 1)
		snprintf(label.text, sizeof(label.text), "%s", node->name);
	else
		snprintf(label.text, sizeof(label.text), "%.*s%.*s", (int)(end - start - 1),
			 start + 1, (int)(unit - part), part ? part : "");
	return label;
}

struct label server_name(const struct node *node)
{
	static const char *const factory_marks[] = { "Mellanox Technologies", "QLogic " };
	static const char allowed[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_";
	size_t length = strspn(node->name, allowed);
	struct label label = { "" };

	if (node->type != NODE_ADAPTER || !is_host(node) || !strchr(" .", node->name[length]) ||
	    !strncmp(node->name, "0x", strlen("0x")))
		return label;
	for (size_t i = 0; i < COUNT(factory_marks); i++)
		if (strcasestr(node->name, factory_marks[i]))
			return label;
	memcpy(label.text, node->name, length);
	return strcmp(label.text, "localhost") != 0 ? label : (struct label){ "" };
}

const char *adapter_name(const struct node *node)
{
	const char *gap = node->name + strcspn(node->name, " ");

	return gap + strspn(gap, " ");
}

void add_host_name(json_t *set, const struct node *node)
{
	struct label server = server_name(node);

	json_object_set_new(set, server.text[0] ? server.text : node->name, json_null());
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

struct node **nodes_in_order(const struct fabric *fabric)
{
	struct node **nodes = allocate(fabric->node_count + 1, sizeof(*nodes));

	FOR_EACH_NODE(node, fabric)
		nodes[node->index] = node;
	sort(nodes, fabric->node_count, sizeof(*nodes), compare_nodes);
	return nodes;
}

static enum match match_of(const struct node *node, const char *text)
{
	if (!strcmp(text, node->name))
		return BY_NAME;
	if (!strcasecmp(text, node->name) ||
	    (strlen(text) <= SMP_DATA &&
	     !strncasecmp(text, (const char *)node->description, SMP_DATA)))
		return BY_OTHER_CASE;
	if (!strcasestr(node->name, text) && !strchr(text, '/'))
		return NO_MATCH;
	if (is_switch(node))
		return strcasecmp(text, short_name(node).text) ? NO_MATCH : BY_SHORT_NAME;
	return strcasecmp(text, server_name(node).text) ? NO_MATCH : BY_SERVER;
}

/* The best two matches, if they are equally good. A node that is present beats one that is gone. */
static enum match find_by_name(const struct fabric *fabric, const char *text, struct node *found[2])
{
	unsigned int best = 0;

	FOR_EACH_NODE(node, fabric) {
		enum match match = *text ? match_of(node, text) : NO_MATCH;
		unsigned int score = 2 * match + node->present;

		if (!match || score < best)
			continue;
		bool first = score > best || compare_nodes(&node, &found[0]) < 0;
		found[1] = score > best ? NULL : first ? found[0] : node;
		found[0] = first ? node : found[0];
		best = score;
	}
	return best / 2;
}

static bool find_by_number(const struct fabric *fabric, const char *text, struct place *place)
{
	uint64_t number;

	if (strlen(text) == 16 && strspn(text, "0123456789abcdefABCDEF") == 16)
		number = strtoull(text, NULL, 16);
	else if (!text_number(text, &number))
		return false;
	struct port *port = number < LID_LIMIT ? fabric_port_at_lid(fabric, number) : NULL;

	place->lid = port ? number : 0;
	port = port ? port : fabric_port(fabric, number);
	place->node = port ? port->node : fabric_node(fabric, number);
	place->port = port && port->number ? port : NULL;
	return place->node;
}

static bool refuse_name(struct query *query, const char *text)
{
	const struct fabric *fabric = &query->subnet.fabric;
	struct label *others = allocate(fabric->node_count, sizeof(*others));
	struct suggestion near = { .typed = text };

	FOR_EACH_NODE(node, fabric) {
		others[node->index] = is_switch(node) ? short_name(node) : server_name(node);
		suggestion_offer(&near, node->name);
		if (others[node->index].text[0])
			suggestion_offer(&near, others[node->index].text);
	}
	if (near.best)
		WRONG_CALL(query, "there is no node \"%s\"; did you mean \"%s\"?", text, near.best);
	else
		WRONG_CALL(query, "there is no node \"%s\"; `ibsmquery nodes` lists them", text);
	free(others);
	return false;
}

/* Cuts [PORT] or :PORT off the end. */
static bool cut_port(char *text, unsigned long *number)
{
	size_t length = strlen(text);
	bool bracket = length && text[length - 1] == ']';
	char *mark = strrchr(text, bracket ? '[' : ':');
	size_t digits = mark ? strspn(mark + 1, "0123456789") : 0;

	if (!digits || mark + 1 + digits + bracket != text + length)
		return false;
	*number = strtoul(mark + 1, NULL, 10);
	*mark = '\0';
	return true;
}

static bool find(struct query *query, const char *text, struct place *place, bool any_adapter)
{
	const struct fabric *fabric = &query->subnet.fabric;
	struct node *found[2] = { NULL, NULL };
	char name[2 * NAME_SIZE];
	unsigned long number = 0;

	*place = (struct place){ 0 };
	text_clean(name, sizeof(name), text, strlen(text));
	enum match match = find_by_name(fabric, name, found);
	bool has_port = !match && cut_port(name, &number);

	if (has_port)
		match = find_by_name(fabric, name, found);
	if (!find_by_number(fabric, name, place)) {
		if (!found[0])
			return refuse_name(query, name);
		if (found[1] && !(any_adapter && match == BY_SERVER))
			return WRONG_CALL(query,
					  "\"%s\" could be %s (0x%016" PRIx64
					  ") or %s (0x%016" PRIx64
					  "); give a full name, a GUID or a LID",
					  name, found[0]->name, found[0]->guid, found[1]->name,
					  found[1]->guid);
		place->node = found[0];
	}
	if (!has_port)
		return true;
	if (!number || number > place->node->port_count)
		return WRONG_CALL(query, "%s has ports 1 to %u", place->node->name,
				  place->node->port_count);
	place->port = &place->node->ports[number];
	place->lid = 0;
	return true;
}

bool find_place(struct query *query, const char *text, struct place *place)
{
	return find(query, text, place, false);
}

bool find_end_port(struct query *query, const char *text, struct place *place)
{
	if (!find(query, text, place, true))
		return false;
	FOR_EACH_PORT(port, place->node)
		if (!place->port && is_attached(port))
			place->port = port;
	if (place->port)
		place->port = end_port_of(place->port);
	if (!place->port || !is_attached(place->port))
		return fail(&query->problem, "%s is not attached to the fabric now",
			    place->port ? port_label(place->port).text : place->node->name);
	if (!place->lid)
		place->lid = place->port->lid;
	return place->lid || fail(&query->problem, "%s has no LID", port_label(place->port).text);
}

struct port *find_link_or_switch(struct query *query, const char *text)
{
	struct place place;
	unsigned int cables = 0;

	if (!find_place(query, text, &place))
		return NULL;
	if (place.port || is_switch(place.node))
		return place.port ? place.port : place.node->ports;
	FOR_EACH_CABLE_PORT(port, place.node) {
		cables += far_end(port) != NULL;
		place.port = far_end(port) ? port : place.port;
	}
	if (cables == 1)
		return place.port;
	WRONG_CALL(query, "%s has %u cables; name one as NODE[PORT]", place.node->name, cables);
	return NULL;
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

json_t *port_json(const struct port *port)
{
	if (!port)
		return json_null();
	return json_pack("{ss so si}", "name", port_label(port).text, "guid",
			 guid_json(port->node->guid), "port", port->number);
}

json_t *gbps_json(uint32_t mbps)
{
	if (!mbps)
		return json_null();
	return mbps % 1000 ? json_real(mbps / 1000.0) : json_integer(mbps / 1000);
}

json_t *rounded_json(double value)
{
	return json_real(round(value * 1000) / 1000);
}
