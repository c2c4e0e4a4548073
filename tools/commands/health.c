/* health: what is wrong, worst first, and what to do about it. */
#include "sm/base/memory.h"
#include "tools/analysis/findings.h"
#include "tools/analysis/naming.h"
#include "tools/commands/commands.h"
#include "tools/finding_rows.h"
#include "tools/scope.h"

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

bool run_health(struct query *query)
{
	bool ignored[FINDING_KINDS] = { false };
	struct findings findings;
	struct scope scope;
	size_t faults = 0, warnings = 0;

	if (!read_ignored(query, ignored) ||
	    !query_load(query, TOPOLOGY | FINDING_SECTIONS | scope_sections(query)))
		return false;
	bool has_scope = scope_read(&scope, query);

	if (has_scope)
		scope_findings(&scope, &query->subnet, &findings);
	scope_free(&scope);
	if (!has_scope)
		return false;
	for (size_t i = 0; i < findings.count; i++)
		if (!ignored[findings.list[i].kind])
			++*(is_fault(findings.list[i].kind) ? &faults : &warnings);
	query_summarise(query, "%s: %zu fault%s, %zu warning%s%s.",
			faults ? "Not healthy" : "Healthy", faults, plural(faults), warnings,
			plural(warnings), scope_sections(query) ? " on the job's paths" : "");
	query_set(query, "faults", json_integer(faults));
	query_set(query, "warnings", json_integer(warnings));
	query_set(query, "findings", finding_rows(query, &findings, ignored));
	query->fault = faults;
	findings_free(&findings);
	return true;
}
