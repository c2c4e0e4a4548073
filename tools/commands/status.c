/* status and health: how things stand. */
#include "sm/base/memory.h"
#include "tools/analysis/findings.h"
#include "tools/analysis/naming.h"
#include "tools/commands/commands.h"

#define REROUTE_ADVICE "A fresh plan would probably carry more: see `ibsmquery reroute --dry-run`."
#define DRAIN_ADVICE "A standby does not inherit drains: after a takeover, drain again there."

enum { SHOWN_OF_A_KIND = 6 };

static void describe_capture(struct query *query)
{
	int switches = 0, adapters = 0, links = 0;

	FOR_EACH_NODE(node, &query->subnet.fabric) {
		switches += is_switch(node);
		adapters += !is_switch(node);
		FOR_EACH_CABLE_PORT(port, node)
			links += port->peer && is_first_end(port);
	}
	query_set(query, "summary", json_string("A capture, which has no manager."));
	query_set(query, "switches", json_integer(switches));
	query_set(query, "adapters", json_integer(adapters));
	query_set(query, "links", json_integer(links));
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
	if (json_array_size(json_object_get(status, "drained")) &&
	    managers_in_state(&query->subnet, "standby"))
		json_array_append_new(advice, json_string(DRAIN_ADVICE));
	return true;
}

static bool read_ignored(struct query *query, bool ignored[FINDING_KINDS])
{
	char *copy = or_die(strdup(query->ignore ? query->ignore : "")), *rest;
	bool known = true;

	for (char *name = strtok_r(copy, ", ", &rest); known && name;
	     name = strtok_r(NULL, ", ", &rest)) {
		struct suggestion near = { .typed = name };

		for (int kind = 0; kind < FINDING_KINDS; kind++) {
			ignored[kind] |= !strcasecmp(name, finding_classes[kind].name);
			suggestion_offer(&near, finding_classes[kind].name);
		}
		if (!near.best)
			known = WRONG_CALL(query, "no finding is of kind %s; see ibsmquery(8)",
					   name);
		else if (near.distance)
			known = WRONG_CALL(query, "no finding is of kind %s; did you mean %s?",
					   name, near.best);
	}
	free(copy);
	return known;
}

static void add_row(json_t *rows, const struct finding *finding, json_t *text)
{
	const struct finding_class *class = &finding_classes[finding->kind];

	json_array_append_new(rows, json_pack("{ss ss so so ss}", "severity",
					      finding->kind < FIRST_WARNING ? "fault" : "warning",
					      "kind", class->name, "text", text, "port",
					      port_json(finding->port), "remedy", class->remedy));
}

static void list_kind(struct query *query, json_t *rows, const struct finding *first, size_t count)
{
	size_t shown =
		query->all || query->json || count <= SHOWN_OF_A_KIND ? count : SHOWN_OF_A_KIND - 1;

	for (size_t i = 0; i < shown; i++)
		add_row(rows, &first[i], json_string(first[i].text));
	if (shown < count)
		add_row(rows, first, json_sprintf("and %zu more; --all lists them", count - shown));
}

bool run_health(struct query *query)
{
	bool ignored[FINDING_KINDS] = { false };
	struct findings findings;
	size_t faults = 0, warnings = 0;

	if (!read_ignored(query, ignored) || !query_load(query, TOPOLOGY | FINDING_SECTIONS))
		return false;
	findings_collect(&findings, &query->subnet);
	json_t *rows = json_array();

	for (size_t first = 0, end = 0; first < findings.count; first = end) {
		enum finding_kind kind = findings.list[first].kind;

		while (end < findings.count && findings.list[end].kind == kind)
			end++;
		if (ignored[kind])
			continue;
		*(kind < FIRST_WARNING ? &faults : &warnings) += end - first;
		list_kind(query, rows, &findings.list[first], end - first);
	}
	query_set(query, "summary",
		  json_sprintf("%s: %zu fault%s, %zu warning%s.",
			       faults ? "Not healthy" : "Healthy", faults, plural(faults), warnings,
			       plural(warnings)));
	query_set(query, "faults", json_integer(faults));
	query_set(query, "warnings", json_integer(warnings));
	query_set(query, "findings", rows);
	query->fault = faults;
	findings_free(&findings);
	return true;
}
