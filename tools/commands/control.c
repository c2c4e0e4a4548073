/* drain, undrain, forget, reroute, reload and handover: the commands that change something. */
#include <unistd.h>

#include "sm/protocol/protocol.h"
#include "tools/analysis/plan.h"
#include "tools/commands/commands.h"
#include "tools/input/client.h"
#include "tools/place.h"

enum {
	FIRST_PAUSE = 2 * MILLISECONDS,
	LONGEST_PAUSE = 200 * MILLISECONDS,
	PATIENCE = 120 * SECONDS
};

static bool ask(struct query *query, json_t *request)
{
	return client_ask(query->socket, request, NULL, &query->problem);
}

static double blocks_written(const json_t *status)
{
	return number_in(json_object_get(status, "totals"), "blocks");
}

/* Whoever drains a cable pulls it next, so the routes must have moved by the time we say so. */
static bool await_round(struct query *query, json_int_t *blocks)
{
	for (uint64_t waited = 0, pause = FIRST_PAUSE; waited < PATIENCE; waited += pause) {
		json_t *answer = NULL;

		usleep(pause);
		pause = pause < LONGEST_PAUSE ? 2 * pause : pause;
		bool answered = client_ask(query->socket, json_pack("{ss}", "request", "status"),
					   &answer, &query->problem);
		const json_t *status = json_object_get(answer, "status");
		bool busy =
			!strcmp(text_in(status, "condition"), condition_name(CONDITION_SWEEPING));

		*blocks =
			(json_int_t)(blocks_written(status) - blocks_written(query->subnet.status));
		json_decref(answer);
		if (!answered || !busy)
			return answered;
	}
	return fail(&query->problem, "accepted, but not done yet; see `ibsmquery status`");
}

static bool change_drain(struct query *query, const char *request, const char *outcome)
{
	json_int_t blocks;

	if (!query_find_manager(query) || !query_load(query, TOPOLOGY))
		return false;
	const struct port *port = find_link_or_switch(query, query_argument(query));
	if (!port ||
	    !ask(query, json_pack("{ss so si}", "request", request, "node",
				  guid_json(port->node->guid), "port", port->number)) ||
	    !await_round(query, &blocks))
		return false;
	query_summarise(query, "%s%s%s %s.", port_label(port).text, port->peer ? " to " : "",
			port->peer ? port_label(port->peer).text : "", outcome);
	query_set(query, "blocks", json_integer(blocks));
	return true;
}

bool run_drain(struct query *query)
{
	if (!change_drain(query, "drain", "is drained"))
		return false;
	if (managers_in_state(&query->subnet, "standby"))
		query_set(query, "warning", json_string("the standby does not inherit this drain"));
	return true;
}

bool run_undrain(struct query *query)
{
	return change_drain(query, "undrain", "is no longer drained");
}

/* NULL means all that is gone. The hosts that went with a switch are forgotten with it. */
static bool forget(struct query *query, const struct node *node)
{
	if (!ask(query, json_pack("{ss so*}", "request", "forget", "node",
				  node ? guid_json(node->guid) : NULL)))
		return false;
	if (!node || node->present || !is_switch(node))
		return true;
	FOR_EACH_CABLE_PORT(port, node) {
		struct node *far = far_end(port) ? far_end(port)->node : NULL;

		if (!far || is_switch(far) || far->present)
			continue;
		if (!forget(query, far))
			return false;
		/* It may have a second cable to this switch, and can be forgotten only once. */
		fabric_remove_node(&query->subnet.fabric, far);
	}
	return true;
}

bool run_forget(struct query *query)
{
	struct place place;

	if (query->all == (query->arguments.count > 0))
		return WRONG_CALL(query, "name one node to forget, or give --all");
	if (!query_find_manager(query) || !query_load(query, TOPOLOGY) ||
	    !find_argument(query, &place))
		return false;
	if (place.by_port_number)
		return WRONG_CALL(query,
				  "forget takes all the lost cables of a node, so name no port");
	if (!forget(query, place.node))
		return false;
	if (!place.node)
		query_summarise(query, "All that was gone is forgotten.");
	else if (place.node->present)
		query_summarise(query, "The lost cables of %s are forgotten.", place.node->name);
	else
		query_summarise(query, "%s is forgotten.", place.node->name);
	return true;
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
	if (!query->dry_run &&
	    !(ask(query, json_pack("{ss}", "request", "reroute")) && await_round(query, &blocks)))
		return false;
	query_summarise(query, "%s",
			!blocks          ? "The routes are already those of a fresh plan."
			: query->dry_run ? "A fresh plan would change the routes."
					 : "A fresh plan is in force.");
	query_set(query, "dry_run", json_boolean(query->dry_run));
	query_set(query, "blocks", json_integer(blocks));
	return true;
}

bool run_reload(struct query *query)
{
	json_t *answer = NULL;

	if (!query_find_manager(query))
		return false;
	bool reloaded = client_ask(query->socket, json_pack("{ss}", "request", "reload"), &answer,
				   &query->problem);
	json_t *messages = json_object_get(answer, "messages");

	if (messages) {
		query_summarise(query, "%s",
				reloaded ? "The configuration is reloaded."
					 : "The configuration has errors, so nothing changed.");
		query_set(query, "reloaded", json_boolean(reloaded));
		query_set(query, "messages", json_incref(messages));
	}
	json_decref(answer);
	query->fault = !reloaded;
	return messages || reloaded;
}

bool run_handover(struct query *query)
{
	if (!query_find_manager(query) || !ask(query, json_pack("{ss}", "request", "handover")))
		return false;
	query_summarise(query,
			"Handing over to the standby; `ibsmquery status` shows who is master.");
	return true;
}
