/* status: how the manager stands. */
#include "tools/analysis/naming.h"
#include "tools/commands/commands.h"

#define REROUTE_ADVICE "A fresh plan would probably carry more: see `ibsmquery reroute --dry-run`."
#define DRAIN_ADVICE "A standby keeps no copy of the drains: after a takeover, drain again there."

static void describe_capture(struct query *query)
{
	int switches = 0, adapters = 0, links = 0;

	FOR_EACH_NODE(node, &query->subnet.fabric) {
		switches += is_switch(node);
		adapters += !is_switch(node);
		FOR_EACH_CABLE_PORT(port, node)
			links += port->peer && is_first_end(port);
	}
	query_summarise(query, "A capture, which has no manager.");
	query_set(query, "switches", json_integer(switches));
	query_set(query, "adapters", json_integer(adapters));
	query_set(query, "links", json_integer(links));
}

static bool has_standby_without_copy(const json_t *status)
{
	size_t index;
	json_t *manager;

	json_array_foreach(json_object_get(status, "managers"), index, manager)
		if (!strcmp(text_in(manager, "state"), "standby") &&
		    !strcmp(text_in(manager, "intent"), "none"))
			return true;
	return false;
}

bool run_status(struct query *query)
{
	if (!query_load(query, SECTION(STATUS)))
		return false;
	json_t *status = query->subnet.status;
	if (!status) {
		describe_capture(query);
		return true;
	}
	json_object_update(query->result, status);
	json_t *advice = query_list(query, "advice");

	if (json_is_true(json_object_get(status, "reroute_would_help")))
		json_array_append_new(advice, json_string(REROUTE_ADVICE));
	if (json_array_size(json_object_get(status, "drained")) && has_standby_without_copy(status))
		json_array_append_new(advice, json_string(DRAIN_ADVICE));
	return true;
}
