/* diff: what has changed between two snapshots or captures, or between a plan and the cabling. */
#include <inttypes.h>

#include "sm/base/memory.h"
#include "sm/cabling/names.h"
#include "sm/protocol/protocol.h"
#include "tools/analysis/naming.h"
#include "tools/cabling/plan_rows.h"
#include "tools/commands/commands.h"

struct side {
	struct subnet *subnet;
	struct node **nodes; /* in order of name */
	struct node **twins; /* by node index: the same node on the other side, or NULL */
	struct name_index names;
};

struct comparison {
	struct side old, new;
	json_t *rows;
	json_t *moved; /* the keys of the new cables that have been reported as moved */
	json_t *nameless; /* the rows of nodes that have only lost their name, or got their first */
	bool with_ends; /* text has them in its sentences */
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

static json_t *change_row(const char *change, const struct node *node, json_t *text)
{
	return or_die(json_pack("{ss so so}", "change", change, "text", text, "guid",
				guid_json(node->guid)));
}

static void note(struct comparison *diff, const char *change, const struct node *node, json_t *text)
{
	json_array_append_new(diff->rows, change_row(change, node, text));
}

/* For a port of either side. A node that has no name of its own now goes by its old one. */
static struct label label_of(const struct comparison *diff, const struct port *port)
{
	const struct node *node = port->node;
	bool is_new = fabric_node_at(&diff->new.subnet->fabric, node->index) == node;
	const struct port *old = is_new ? twin_port(&diff->new, port) : NULL;

	if (old && is_nameless(&diff->new.names, node) && !is_nameless(&diff->old.names, old->node))
		return port_label(old);
	return port_label(port);
}

static json_t *end_json(const struct comparison *diff, const struct port *port)
{
	return port ? port_json_as(port, label_of(diff, port).text) : json_null();
}

/* A port of the old side as it is now, since a plan's own GUIDs are made up. */
static const struct port *as_now(const struct comparison *diff, const struct port *old)
{
	return old && twin_port(&diff->old, old) ? twin_port(&diff->old, old) : old;
}

/* Adds to the last row where that port led, and where it leads. Any of them may be NULL. */
static void note_ends(struct comparison *diff, const struct port *port, const struct port *expected,
		      const struct port *found)
{
	if (diff->with_ends)
		json_object_update_new(json_array_get(diff->rows, json_array_size(diff->rows) - 1),
				       json_pack("{so so so}", "port", end_json(diff, port),
						 "expected", end_json(diff, expected), "found",
						 end_json(diff, found)));
}

/* Where the same port leads on the other side, or NULL. */
static const struct port *twin_peer(const struct side *side, const struct port *port)
{
	const struct port *twin = port ? twin_port(side, port) : NULL;

	return twin && has_link(twin) ? twin->peer : NULL;
}

static void note_renamed(struct comparison *diff, const struct node *old, const struct node *new)
{
	json_t *row =
		change_row("node-renamed", new, json_sprintf("%s is now %s", old->name, new->name));
	bool nameless = is_nameless(&diff->old.names, old) || is_nameless(&diff->new.names, new);

	if (diff->with_ends)
		json_object_set_new(row, "nameless", json_boolean(nameless));
	json_array_append_new(nameless ? diff->nameless : diff->rows, row);
}

/* Before the hosts are installed there is one for each adapter, so they come last, and folded. */
static void list_nameless(struct comparison *diff)
{
	size_t count = json_array_size(diff->nameless);
	json_t *first = json_array_get(diff->nameless, 0);

	if (!diff->with_ends && count > 1) {
		json_object_set_new(first, "text",
				    json_sprintf("%s; %zu more had or have no name of their own, "
						 "and --json lists them",
						 text_in(first, "text"), count - 1));
		json_array_append(diff->rows, first);
	} else {
		json_array_extend(diff->rows, diff->nameless);
	}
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
			     json_sprintf("%s has LID %u, not %u", label_of(diff, twin).text,
					  lid_of(&diff->new, twin), lid_of(&diff->old, port)));
	}
	if (!same_guid && !is_made_up(old->guid) && !is_made_up(new->guid))
		note(diff, "node-replaced", new,
		     json_sprintf("%s (0x%016" PRIx64 ") stands for %s (0x%016" PRIx64 ")",
				  new->name, new->guid, old->name, old->guid));
	else if (strcmp(short_name(old).text, short_name(new).text) != 0)
		note_renamed(diff, old, new);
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
		if (link_rate_mbps(was) && link_rate_mbps(is) &&
		    memcmp(&was, &is, sizeof(is)) != 0) {
			note(diff, "rate-changed", port->node,
			     json_sprintf("%s to %s runs at %s, not %s", here.text, there.text,
					  rate_label(is).text, rate_label(was).text));
			note_ends(diff, as_now(diff, port), stayed, stayed);
		}
	} else if (stayed) {
		const struct port *expected =
			stayed == twin_port(&diff->old, port) ? port->peer : port;

		note(diff, "cable-moved", stayed->node,
		     json_sprintf("%s leads to %s, not %s", label_of(diff, stayed).text,
				  label_of(diff, stayed->peer).text, port_label(expected).text));
		note_ends(diff, stayed, as_now(diff, expected), stayed->peer);
		json_object_set_new(diff->moved, cable_key(stayed).text, json_null());
	} else {
		note(diff, "cable-removed", port->node,
		     json_sprintf("%s to %s", here.text, there.text));
		note_ends(diff, as_now(diff, port), as_now(diff, port->peer), NULL);
	}
}

/* A node that came or went is reported with where it was, and its cables are not. */
static void note_unmatched(struct comparison *diff, const struct side *side,
			   const struct node *node)
{
	const struct port *at = NULL;

	FOR_EACH_CABLE_PORT(port, node)
		at = !at && !is_switch(node) && has_link(port) ? port->peer : at;
	note(diff, side == &diff->old ? "node-removed" : "node-added", node,
	     at ? json_sprintf("%s at %s", node->name, label_of(diff, at).text)
		: json_string(node->name));
	const struct port *own = at ? at->peer : &node->ports[!is_switch(node)];

	if (side == &diff->old)
		note_ends(diff, as_now(diff, at), own, twin_peer(side, at));
	else
		note_ends(diff, at, as_now(diff, twin_peer(side, at)), own);
}

static bool joins_known_nodes(const struct side *side, const struct port *port)
{
	return has_link(port) && is_first_end(port) && side->twins[port->node->index] &&
	       side->twins[port->peer->node->index];
}

static void note_added_cable(struct comparison *diff, const struct port *port)
{
	note(diff, "cable-added", port->node,
	     json_sprintf("%s to %s", label_of(diff, port).text, label_of(diff, port->peer).text));
	note_ends(diff, port, as_now(diff, twin_peer(&diff->new, port)), port->peer);
}

static void list_changes(struct comparison *diff)
{
	for (struct node **node = diff->old.nodes; *node; node++) {
		if (is_unmatched(&diff->old, *node))
			note_unmatched(diff, &diff->old, *node);
		else if ((*node)->present)
			compare_node(diff, *node, diff->old.twins[(*node)->index]);
		FOR_EACH_CABLE_PORT(port, *node)
			if (joins_known_nodes(&diff->old, port))
				compare_old_cable(diff, port);
	}
	for (struct node **node = diff->new.nodes; *node; node++) {
		if (is_unmatched(&diff->new, *node))
			note_unmatched(diff, &diff->new, *node);
		FOR_EACH_CABLE_PORT(port, *node)
			if (joins_known_nodes(&diff->new, port) &&
			    !has_twin_cable(&diff->new, port) &&
			    !json_object_get(diff->moved, cable_key(port).text))
				note_added_cable(diff, port);
	}
	list_nameless(diff);
}

static struct side side_of(struct subnet *subnet)
{
	struct side side = { .subnet = subnet, .nodes = nodes_in_order(&subnet->fabric) };

	ALLOCATE(side.twins, subnet->fabric.node_count);
	name_index_build(&side.names, &subnet->fabric);
	return side;
}

static void side_free(struct side *side)
{
	free(side->nodes);
	free(side->twins);
	name_index_free(&side->names);
}

static void compare(struct query *query, struct subnet *old)
{
	struct comparison diff = { .old = side_of(old),
				   .new = side_of(&query->subnet),
				   .rows = query_list(query, "changes"),
				   .moved = json_object(),
				   .nameless = json_array(),
				   .with_ends = query->json };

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
	json_decref(diff.nameless);
	side_free(&diff.old);
	side_free(&diff.new);
}

static bool diff_fabric(struct query *query, struct subnet *old)
{
	FOR_EACH_NODE(node, &old->fabric)
		if (names_find(query->names, node->guid))
			node_set_name(node, names_find(query->names, node->guid));
	if (!query_load(query, TOPOLOGY))
		return false;
	compare(query, old);
	return true;
}

static bool diff_sheet(struct query *query, const char *bytes, size_t size)
{
	struct cabling_plan plan;
	bool loaded =
		cabling_plan_read(&plan, query_argument(query), bytes, size, &query->problem) &&
		query_load(query, TOPOLOGY);

	if (loaded) {
		struct cabling_comparison comparison =
			cabling_compare(&plan, &query->subnet.fabric);

		query_set(query, "summary", plan_summary(&comparison));
		if (query->json)
			query_set(query, "plan", plan_counts_json(&comparison));
		query_set(query, "changes", difference_rows(query, &comparison));
		query->fault = comparison.count;
		cabling_comparison_free(&comparison);
	}
	cabling_plan_free(&plan);
	return loaded;
}

/* A capture is tried first, as a node's description in one could pass for a sheet's heading. */
static bool diff_bytes(struct query *query, const char *bytes, size_t size)
{
	struct subnet old;
	bool done = false;

	subnet_init(&old);
	if (subnet_read(&old, query_argument(query), bytes, size, &query->problem))
		done = diff_fabric(query, &old);
	else if (cabling_is_sheet(bytes, size))
		done = diff_sheet(query, bytes, size);
	else if (old.is_capture && !old.fabric.node_count)
		fail(&query->problem, "%s; a plan has the columns From, From Port, To and To Port",
		     query->problem.text);
	subnet_free(&old);
	return done;
}

bool run_diff(struct query *query)
{
	size_t size;

	if (query->arguments.count == 2 && (query->file || query->socket))
		return WRONG_CALL(query, "with both OLD and NEW, give no --file or --socket");
	if (query->arguments.count == 2)
		query->file = or_die(strdup(query->arguments.items[1]));
	char *bytes = read_cabling_file(query, query_argument(query), &size);
	bool done = bytes && diff_bytes(query, bytes, size);

	free(bytes);
	return done;
}
