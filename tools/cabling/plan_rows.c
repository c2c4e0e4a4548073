/* Shows how a fabric differs from a cabling plan, for diff and report alike. */
#include "tools/cabling/plan_rows.h"

#include "sm/base/lines.h"
#include "sm/base/memory.h"
#include "tools/analysis/naming.h"
#include "tools/result.h"

char *read_cabling_file(struct query *query, const char *path, size_t *size)
{
	return read_marked_file(strcmp(path, "-") != 0 ? path : "/dev/stdin", CAPTURE_SIZE_LIMIT,
				SNAPSHOT_MAGIC, INPUT_SIZE_LIMIT, size, &query->problem);
}

json_t *port_json_as(const struct port *port, const char *name)
{
	json_t *end = port_json(port);

	json_object_set_new(end, "name", json_string(name));
	return end;
}

static json_t *end_json(const struct named_end *end)
{
	if (end->port)
		return port_json_as(end->port, end->label.text);
	if (!end->label.text[0])
		return json_null();
	return json_pack("{ss sn so}", "name", end->label.text, "guid", "port",
			 end->number ? json_integer(end->number) : json_null());
}

static json_t *cable_json(const struct wrong_cable *cable)
{
	return json_pack("{so so so si ss?}", "port", end_json(&cable->at), "expected",
			 end_json(&cable->expected), "found", end_json(&cable->found), "line",
			 (int)cable->planned->line, "notes", cable->planned->notes);
}

static json_t *sentence_row(const struct cabling_difference *difference)
{
	return or_die(json_pack("{ss ss}", "change", difference_name(difference->kind), "text",
				difference_wording(difference).what.text));
}

json_t *difference_json(const struct cabling_difference *difference)
{
	json_t *row = sentence_row(difference), *cable = cable_json(&difference->cable);
	json_t *guid = json_object_get(json_object_get(cable, "port"), "guid");

	json_object_set(row, "guid", difference->absent ? json_null() : guid);
	json_object_update_new(row, cable);
	if (difference->other.planned)
		json_object_set_new(row, "other", cable_json(&difference->other));
	json_object_set_new(row, "remedy", json_string(difference_wording(difference).remedy.text));
	return row;
}

json_t *difference_rows(const struct query *query, const struct cabling_comparison *comparison)
{
	json_t *rows = json_array();

	for (size_t i = 0; i < comparison->count; i++)
		json_array_append_new(rows, (query->json ? difference_json : sentence_row)(
						    &comparison->differences[i]));
	return rows;
}

json_t *plan_counts_json(const struct cabling_comparison *comparison)
{
	return json_pack("{sI sI sI sI}", "cables", (json_int_t)comparison->planned, "in_place",
			 (json_int_t)comparison->in_place, "by_place",
			 (json_int_t)comparison->by_place, "by_shared_name",
			 (json_int_t)comparison->by_shared_name);
}

json_t *plan_summary(const struct cabling_comparison *comparison)
{
	char by_place[128] = "", by_shared_name[128] = "";

	if (comparison->by_place)
		snprintf(by_place, sizeof(by_place),
			 " For %zu, the adapter has no name yet, "
			 "and is taken to be the planned one.",
			 comparison->by_place);
	if (comparison->by_shared_name)
		snprintf(by_shared_name, sizeof(by_shared_name),
			 " For %zu, any node or adapter of the planned name was accepted.",
			 comparison->by_shared_name);
	return json_sprintf("In place: %zu of %zu planned cable%s.%s%s", comparison->in_place,
			    comparison->planned, plural(comparison->planned), by_place,
			    by_shared_name);
}
