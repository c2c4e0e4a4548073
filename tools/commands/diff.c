/* diff: what has changed between two snapshots or captures, or between a plan and the cabling. */
#include <inttypes.h>

#include "sm/base/memory.h"
#include "sm/protocol/protocol.h"
#include "tools/analysis/naming.h"
#include "tools/commands/commands.h"

struct side {
	struct subnet *subnet;
	struct node **nodes; /* in order of name */
	struct node **twins; /* by node index: the same node on the other side, or NULL */
};

struct comparison {
	struct side old, new;
	json_t *rows;
	json_t *moved; /* the keys of the new cables that have been reported as moved */
};

static bool is_unmatched(const struct side *side, const struct node *node)
{
	return node && node->present && !side->twins[node->index];
}

static void match(struct comparison *diff, struct node *old, struct node *new)
{
	if (is_unmatched(&diff->old, old) && is_unmatched(&diff->new, new) &&
	    old->type == new->type) {
		diff->old.twins[old->index] = new;
		diff->new.twins[new->index] = old;
	}
}

/* Port GUIDs come first, as ibnetdiscover -p shows no others. */
static void match_by_guid(struct comparison *diff, struct node *old)
{
	const struct fabric *fabric = &diff->new.subnet->fabric;

	if (is_made_up(old->guid))
		return;
	FOR_EACH_PORT(port, old) {
		const struct port *same = fabric_port(fabric, port->guid);

		if (same)
			match(diff, old, same->node);
	}
	match(diff, old, fabric_node(fabric, old->guid));
}

/* For each name, the index of the only unmatched node that has it, or else null. */
static json_t *index_names(const struct side *side)
{
	json_t *names = json_object();

	for (struct node **node = side->nodes; *node; node++)
		if (is_unmatched(side, *node))
			json_object_set_new(names, short_name(*node).text,
					    json_object_get(names, short_name(*node).text)
						    ? json_null()
						    : json_integer((*node)->index));
	return names;
}

/* A plan has no real GUIDs, and a part that was replaced has a new one. */
static void match_by_name(struct comparison *diff)
{
	json_t *old_names = index_names(&diff->old), *new_names = index_names(&diff->new), *old;
	const char *name;

	json_object_foreach(old_names, name, old) {
		const json_t *new = json_object_get(new_names, name);

		if (json_is_integer(old) && json_is_integer(new))
			match(diff, diff->old.subnet->fabric.nodes[json_integer_value(old)],
			      diff->new.subnet->fabric.nodes[json_integer_value(new)]);
	}
	json_decref(old_names);
	json_decref(new_names);
}

/* The same port on the other side, or NULL. */
static struct port *twin_port(const struct side *side, const struct port *port)
{
	const struct node *twin = side->twins[port->node->index];

	return twin && port->number <= twin->port_count ? &twin->ports[port->number] : NULL;
}

/* What is left is matched by the port of a matched node that it hangs from. */
static void match_by_place(struct comparison *diff, struct node *old)
{
	FOR_EACH_CABLE_PORT(port, old) {
		const struct port *far = has_link(port) ? twin_port(&diff->old, port->peer) : NULL;

		if (far && has_link(far))
			match(diff, old, far->peer->node);
	}
}

static void note(struct comparison *diff, const char *change, const struct node *node, json_t *text)
{
	add_row(diff->rows, "{ss so so}", "change", change, "text", text, "guid",
		guid_json(node->guid));
}

static unsigned int lid_of(const struct side *side, const struct port *port)
{
	unsigned int lid = side->subnet->is_capture ? field(port->info, IB_PORT_LID_F) : port->lid;

	return is_attached(port) && lid < LID_LIMIT ? lid : 0;
}

static void compare_node(struct comparison *diff, const struct node *old, const struct node *new)
{
	bool same_guid = old->guid == new->guid;

	FOR_EACH_PORT(port, old) {
		const struct port *twin = twin_port(&diff->old, port);

		same_guid |= twin && port->guid && twin->guid == port->guid;
		if (twin && lid_of(&diff->old, port) && lid_of(&diff->new, twin) &&
		    lid_of(&diff->old, port) != lid_of(&diff->new, twin))
			note(diff, "lid-changed", new,
			     json_sprintf("%s has LID %u, not %u", port_label(twin).text,
					  lid_of(&diff->new, twin), lid_of(&diff->old, port)));
	}
	if (!same_guid && !is_made_up(old->guid) && !is_made_up(new->guid))
		note(diff, "node-replaced", new,
		     json_sprintf("%s (0x%016" PRIx64 ") stands for %s (0x%016" PRIx64 ")",
				  new->name, new->guid, old->name, old->guid));
	else if (strcmp(short_name(old).text, short_name(new).text) != 0)
		note(diff, "node-renamed", new, json_sprintf("%s is now %s", old->name, new->name));
}

static bool has_twin_cable(const struct side *side, const struct port *port)
{
	const struct port *twin = twin_port(side, port);

	return twin && has_link(twin) && twin->peer == twin_port(side, port->peer);
}

/* The end of a changed cable that is still plugged in, on the other side; a host's before all. */
static const struct port *end_that_stayed(const struct side *side, const struct port *port)
{
	const struct port *ends[] = { twin_port(side, port->peer), twin_port(side, port) };

	for (size_t i = 0; i < COUNT(ends); i++)
		if (ends[i] && has_link(ends[i]))
			return ends[i];
	return NULL;
}

static struct label cable_key(const struct port *port)
{
	struct label key;

	port = is_first_end(port) ? port : port->peer;
	snprintf(key.text, sizeof(key.text), "%u %u", port->node->index, port->number);
	return key;
}

static void compare_old_cable(struct comparison *diff, const struct port *port)
{
	const struct port *stayed = end_that_stayed(&diff->old, port);
	struct label here = port_label(port), there = port_label(port->peer);

	if (stayed && has_twin_cable(&diff->old, port)) {
		struct link_rate was = cable_rate(port), is = cable_rate(stayed);

		/* An older snapshot has FDR10 as QDR, so only the fall from it is a change. */
		if (was.speed == QDR && is.speed == FDR10 && was.lanes == is.lanes)
			was.speed = FDR10;
		if (link_rate_mbps(was) && link_rate_mbps(is) && memcmp(&was, &is, sizeof(is)) != 0)
			note(diff, "rate-changed", port->node,
			     json_sprintf("%s to %s runs at %s, not %s", here.text, there.text,
					  rate_label(is).text, rate_label(was).text));
	} else if (stayed) {
		note(diff, "cable-moved", stayed->node,
		     json_sprintf("%s leads to %s, not %s", port_label(stayed).text,
				  port_label(stayed->peer).text,
				  stayed == twin_port(&diff->old, port) ? there.text : here.text));
		json_object_set_new(diff->moved, cable_key(stayed).text, json_null());
	} else {
		note(diff, "cable-removed", port->node,
		     json_sprintf("%s to %s", here.text, there.text));
	}
}

/* A node that came or went is reported with where it was, and its cables are not. */
static void note_unmatched(struct comparison *diff, const char *change, const struct node *node)
{
	const struct port *at = NULL;

	FOR_EACH_CABLE_PORT(port, node)
		at = !at && !is_switch(node) && has_link(port) ? port->peer : at;
	note(diff, change, node,
	     at ? json_sprintf("%s at %s", node->name, port_label(at).text)
		: json_string(node->name));
}

static bool joins_known_nodes(const struct side *side, const struct port *port)
{
	return has_link(port) && is_first_end(port) && side->twins[port->node->index] &&
	       side->twins[port->peer->node->index];
}

static void list_changes(struct comparison *diff)
{
	for (struct node **node = diff->old.nodes; *node; node++) {
		if (is_unmatched(&diff->old, *node))
			note_unmatched(diff, "node-removed", *node);
		else if ((*node)->present)
			compare_node(diff, *node, diff->old.twins[(*node)->index]);
		FOR_EACH_CABLE_PORT(port, *node)
			if (joins_known_nodes(&diff->old, port))
				compare_old_cable(diff, port);
	}
	for (struct node **node = diff->new.nodes; *node; node++) {
		if (is_unmatched(&diff->new, *node))
			note_unmatched(diff, "node-added", *node);
		FOR_EACH_CABLE_PORT(port, *node)
			if (joins_known_nodes(&diff->new, port) &&
			    !has_twin_cable(&diff->new, port) &&
			    !json_object_get(diff->moved, cable_key(port).text))
				note(diff, "cable-added", *node,
				     json_sprintf("%s to %s", port_label(port).text,
						  port_label(port->peer).text));
	}
}

static struct side side_of(struct subnet *subnet)
{
	return (struct side){ subnet, nodes_in_order(&subnet->fabric),
			      allocate(subnet->fabric.node_count, sizeof(struct node *)) };
}

static void compare(struct query *query, struct subnet *old)
{
	struct comparison diff = { .old = side_of(old),
				   .new = side_of(&query->subnet),
				   .rows = query_list(query, "changes"),
				   .moved = json_object() };

	FOR_EACH_NODE(node, &old->fabric)
		match_by_guid(&diff, node);
	match_by_name(&diff);
	struct node **switches_first = nodes_switches_first(&old->fabric);

	for (struct node **node = switches_first; *node; node++)
		match_by_place(&diff, *node);
	free(switches_first);
	list_changes(&diff);
	query->fault = json_array_size(diff.rows);
	json_decref(diff.moved);
	free(diff.old.nodes);
	free(diff.old.twins);
	free(diff.new.nodes);
	free(diff.new.twins);
}

bool run_diff(struct query *query)
{
	struct subnet old;

	if (query->arguments.count == 2 && (query->file || query->socket))
		return WRONG_CALL(query, "with both OLD and NEW, give no --file or --socket");
	if (query->arguments.count == 2)
		query->file = or_die(strdup(query->arguments.items[1]));
	subnet_init(&old);
	bool loaded = query_read_file(query, &old, query->arguments.items[0]) &&
		      query_load(query, TOPOLOGY);

	if (loaded)
		compare(query, &old);
	subnet_free(&old);
	return loaded;
}
