/* health: what is wrong, worst first, and what to do about it. */
#include "sm/base/memory.h"
#include "tools/analysis/findings.h"
#include "tools/analysis/naming.h"
#include "tools/commands/commands.h"

enum { SHOWN_OF_A_KIND = 6 };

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

static void add_finding(json_t *rows, const struct finding *finding, json_t *text)
{
	const struct finding_class *class = &finding_classes[finding->kind];

	add_row(rows, "{ss ss so so ss}", "severity", finding_severity(finding->kind), "kind",
		class->name, "text", text, "port", port_json(finding->port), "remedy",
		class->remedy);
}

static json_t *virtual_ports_json(const struct virtual_ports *found)
{
	return json_pack("{sb si si si si si si ss si}", "enabled", found->enabled, "revision",
			 found->revision, "capacity", found->capacity, "top_index",
			 found->top_index, "waiting", found->waiting, "active", found->active,
			 "down", found->down, "check", vport_proof_name(found->proof),
			 "check_index", found->proof_index);
}

static void list_kind(struct query *query, json_t *rows, const struct finding *first, size_t count)
{
	size_t shown =
		query->all || query->json || count <= SHOWN_OF_A_KIND ? count : SHOWN_OF_A_KIND - 1;

	for (size_t i = 0; i < shown; i++) {
		add_finding(rows, &first[i], json_string(first[i].text));
		if (query->json && first->kind == FINDING_VIRTUAL_FUNCTIONS)
			json_object_set_new(
				json_array_get(rows, json_array_size(rows) - 1), "virtual_ports",
				virtual_ports_json(first[i].port->vendor.virtual_ports));
	}
	if (shown < count)
		add_finding(rows, first,
			    json_sprintf("and %zu more; --all lists them", count - shown));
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
		if (is_fault(kind))
			faults += end - first;
		else
			warnings += end - first;
		list_kind(query, rows, &findings.list[first], end - first);
	}
	query_summarise(query, "%s: %zu fault%s, %zu warning%s.",
			faults ? "Not healthy" : "Healthy", faults, plural(faults), warnings,
			plural(warnings));
	query_set(query, "faults", json_integer(faults));
	query_set(query, "warnings", json_integer(warnings));
	query_set(query, "findings", rows);
	query->fault = faults;
	findings_free(&findings);
	return true;
}
