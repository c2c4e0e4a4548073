/* drain, disable, reset, their opposites, and acknowledge. */
#include <pwd.h>
#include <unistd.h>

#include "tools/analysis/naming.h"
#include "tools/commands/commands.h"
#include "tools/outcome.h"
#include "tools/place.h"

static const char *user_name(void)
{
	const struct passwd *user = getpwuid(getuid());

	return getenv("SUDO_USER") ? getenv("SUDO_USER") : user ? user->pw_name : NULL;
}

static json_t *clean_json(const char *text)
{
	char clean[sizeof(struct problem)];

	if (!text)
		return NULL;
	text_clean(clean, sizeof(clean), text, strlen(text));
	return json_string(clean);
}

static json_t *request_for(const struct query *query, const struct port_list *list)
{
	json_t *places = list->count ? json_array() : NULL;

	for (size_t i = 0; i < list->count; i++)
		add_row(places, "{so si}", "node", guid_json(list->ports[i]->node->guid), "port",
			list->ports[i]->number);
	return json_pack("{ss so* so* so*}", "request", query->command->name, "places", places,
			 "user", clean_json(user_name()), "reason", clean_json(query->reason));
}

static struct cable_label {
	char text[2 * sizeof(struct label) + sizeof(" to ")];
} cable_label(const struct port *port)
{
	struct cable_label label;

	snprintf(label.text, sizeof(label.text), "%s%s%s", port_label(port).text,
		 port->peer ? " to " : "", port->peer ? port_label(port->peer).text : "");
	return label;
}

static bool command_ports(struct query *query, const char *result)
{
	struct port_list list = { 0 };
	bool found = query_find_manager(query) && query_load(query, TOPOLOGY) &&
		     find_links_or_switches(query, &query->arguments, &list);
	json_t *outcome = found ? carry_out(query, request_for(query, &list)) : NULL;

	if (list.count == 1)
		query_summarise(query, "%s %s.", cable_label(list.ports[0]).text, result);
	else
		query_summarise(query, "Each %s %s.", list.count ? "of these" : "link", result);
	copy_member(query, outcome, "blocks");
	for (size_t i = 0; list.count > 1 && i < list.count; i++)
		json_array_append_new(i ? json_object_get(query->result, "places")
					: query_list(query, "places"),
				      json_string(cable_label(list.ports[i]).text));
	free(list.ports);
	return tell(query, outcome);
}

bool run_drain(struct query *query)
{
	return command_ports(query, "is drained");
}

bool run_undrain(struct query *query)
{
	return command_ports(query, "is no longer drained");
}

bool run_disable(struct query *query)
{
	return command_ports(query, "is disabled");
}

bool run_enable(struct query *query)
{
	return command_ports(query, "is enabled; `ibsmquery links` shows when it has trained");
}

bool run_reset(struct query *query)
{
	return command_ports(query, "has been reset, and is Active again");
}

bool run_acknowledge(struct query *query)
{
	if (query->all == (query->arguments.count > 0))
		return WRONG_CALL(query, "name what has been repaired, or give --all");
	return command_ports(query, "starts afresh, with no errors or losses");
}
