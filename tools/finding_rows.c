/* Lists findings as rows of a result. */
#include "tools/finding_rows.h"

#include "tools/result.h"

enum { SHOWN_OF_A_KIND = 6 };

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

static void list_kind(const struct query *query, json_t *rows, const struct finding *first,
		      size_t count)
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

json_t *finding_rows(const struct query *query, const struct findings *findings,
		     const bool *ignored)
{
	json_t *rows = json_array();

	for (size_t first = 0, end = 0; first < findings->count; first = end) {
		enum finding_kind kind = findings->list[first].kind;

		while (end < findings->count && findings->list[end].kind == kind)
			end++;
		if (!ignored || !ignored[kind])
			list_kind(query, rows, &findings->list[first], end - first);
	}
	return rows;
}
