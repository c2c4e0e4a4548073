/* The commands that change something. Each returns when the manager knows how it has ended. */
#include "sm/protocol/protocol.h"
#include "tools/analysis/naming.h"
#include "tools/analysis/plan.h"
#include "tools/commands/commands.h"
#include "tools/input/client.h"
#include "tools/outcome.h"
#include "tools/place.h"

/* NULL means all that is gone. The hosts that went with a switch are forgotten with it. */
static bool forget(struct query *query, const struct node *node, json_t **acceptance)
{
	json_decref(*acceptance);
	if (!client_ask(query->socket,
			json_pack("{ss so*}", "request", "forget", "node",
				  node ? guid_json(node->guid) : NULL),
			acceptance, &query->problem))
		return false;
	if (!node || node->present || !is_switch(node))
		return true;
	FOR_EACH_CABLE_PORT(port, node) {
		struct node *far = far_end(port) ? far_end(port)->node : NULL;

		if (!far || is_switch(far) || far->present)
			continue;
		if (!forget(query, far, acceptance))
			return false;
		/* It may have a second cable to this switch, and can be forgotten only once. */
		fabric_remove_node(&query->subnet.fabric, far);
	}
	return true;
}

static bool forget_place(struct query *query, const struct place *place, json_t **acceptance)
{
	if (!*place->server.text)
		return forget(query, place->node, acceptance);
	FOR_EACH_NODE(node, &query->subnet.fabric)
		if (place_has_node(place, node) && !forget(query, node, acceptance))
			return false;
	return true;
}

static bool has_lost_something(const struct fabric *fabric, const struct place *place)
{
	FOR_EACH_NODE(node, fabric)
		FOR_EACH_PORT(port, node)
			if (place_has_node(place, node) &&
			    (!node->present || (far_end(port) && !port->peer)))
				return true;
	return false;
}

bool run_forget(struct query *query)
{
	struct place place = { 0 };

	if (query->all == (query->arguments.count > 0))
		return WRONG_CALL(query, "name one node to forget, or give --all");
	if (!query_find_manager(query) || !query_load(query, TOPOLOGY) ||
	    (!query->all && !find_gone_place(query, query_argument(query), &place)))
		return false;
	if (place.by_port_number)
		return WRONG_CALL(
			query,
			"forget takes all the lost cables of a node, so name no port; after a repair, see `ibsmquery acknowledge`");
	bool has_lost = has_lost_something(&query->subnet.fabric, &place);
	json_t *last = NULL;
	/* Changes are stored in order, so the last stands for all. */
	json_t *outcome = forget_place(query, &place, &last) ? await_outcome(query, last) : NULL;

	json_decref(last);
	if (!place.node)
		query_summarise(query, "All that was gone is forgotten.");
	else if (!has_lost)
		query_summarise(
			query, "Nothing of %s is known to be gone, so there is nothing to forget.",
			*place.server.text ? place.server.text : node_label(place.node).text);
	else if (*place.server.text)
		query_summarise(query, "What was gone of %s is forgotten.", place.server.text);
	else if (place.node->present)
		query_summarise(query, "The lost cables of %s are forgotten.",
				node_label(place.node).text);
	else
		query_summarise(query, "%s is forgotten.", node_label(place.node).text);
	return tell(query, outcome);
}

bool run_reroute(struct query *query)
{
	struct fabric *fabric = &query->subnet.fabric;

	if (!query->dry_run && query->tables.count)
		return WRONG_CALL(query, "--tables goes only with --dry-run");
	if ((!query->dry_run && !query_find_manager(query)) ||
	    !query_load(query, TOPOLOGY | SECTION(TABLE)))
		return false;
	json_t *figures = query_list(query, "bandwidth");

	add_bandwidth_row(figures, fabric, "before");
	json_int_t blocks = (json_int_t)plan_tables(&query->subnet);

	add_bandwidth_row(figures, fabric, "after");
	json_t *outcome =
		query->dry_run ? NULL : carry_out(query, json_pack("{ss}", "request", "reroute"));

	if (outcome)
		blocks = (json_int_t)number_in(outcome, "blocks");
	query_summarise(query, "%s",
			!blocks          ? "The routes are already those of a fresh plan."
			: query->dry_run ? "A fresh plan would change the routes."
					 : "A fresh plan is in force.");
	query_set(query, "dry_run", json_boolean(query->dry_run));
	query_set(query, "blocks", json_integer(blocks));
	return query->dry_run || tell(query, outcome);
}

static const char *reload_summary(const struct query *query, bool is_sound)
{
	if (!is_sound)
		return "The configuration has errors, so nothing changed.";
	return query->dry_run
		       ? "The configuration is in order. This was a dry run: nothing changed."
		       : "The configuration is reloaded.";
}

bool run_reload(struct query *query)
{
	json_t *acceptance = NULL, *outcome = NULL;

	if (!query_find_manager(query))
		return false;
	bool is_sound = client_ask(query->socket,
				   json_pack("{ss so*}", "request", "reload", "dry_run",
					     query->dry_run ? json_true() : NULL),
				   &acceptance, &query->problem);
	json_t *messages = json_object_get(acceptance, "messages");
	bool has_answer = is_sound || json_array_size(messages);

	if (is_sound && !query->dry_run)
		outcome = await_outcome(query, acceptance);
	json_array_extend(messages, json_object_get(outcome, "messages"));
	query_summarise(query, "%s", reload_summary(query, is_sound));
	query_set(query, "reloaded", json_boolean(is_sound && !query->dry_run));
	if (messages)
		query_set(query, "messages", json_incref(messages));
	json_decref(acceptance);
	query->fault = !is_sound;
	return is_sound && !query->dry_run ? tell(query, outcome) : has_answer;
}

bool run_resweep(struct query *query)
{
	if (!query_find_manager(query))
		return false;
	json_t *outcome = carry_out(query, json_pack("{ss}", "request", "resweep"));
	size_t differences = (size_t)number_in(outcome, "differences");

	query_summarise(query, "The fabric has been read back: %zu difference%s found and mended.",
			differences, plural(differences));
	copy_member(query, outcome, "differences");
	copy_member(query, outcome, "blocks");
	copy_member(query, outcome, "messages");
	return tell(query, outcome);
}

bool run_handover(struct query *query)
{
	if (!query_find_manager(query))
		return false;
	json_t *outcome = carry_out(query, json_pack("{ss so*}", "request", "handover", "undo",
						     query->undo ? json_true() : NULL));

	if (query->undo)
		query_summarise(query, "The handover is undone, so the priorities decide again.");
	else
		query_summarise(
			query,
			"The manager on %s is master, until it stops or `ibsmquery handover --undo`.",
			text_in(outcome, "master"));
	return tell(query, outcome);
}
