/* report: whether a fabric passes acceptance, and the work that is left if it does not. */
#include <limits.h>
#include <time.h>

#include "sm/base/memory.h"
#include "tools/analysis/naming.h"
#include "tools/cabling/plan_rows.h"
#include "tools/cabling/ticket.h"
#include "tools/commands/commands.h"
#include "tools/finding_rows.h"
#include "tools/render.h"

#define NOT_KNOWN "serial and part numbers, and bit error rates"

struct report {
	const char *plan_name; /* NULL without a plan */
	struct cabling_plan plan;
	struct cabling_comparison comparison;
	struct findings findings;
};

static bool read_plan(struct query *query, struct report *report)
{
	size_t size;
	char *bytes = read_cabling_file(query, report->plan_name, &size);
	bool read = bytes && cabling_plan_read(&report->plan, report->plan_name, bytes, size,
					       &query->problem);

	if (bytes && !read && !cabling_is_sheet(bytes, size))
		fail(&query->problem,
		     "%s; `topology --csv` makes a sheet of a capture or a snapshot",
		     query->problem.text);
	free(bytes);
	return read;
}

/* A plan's differences are listed by themselves, so the findings must not have them too. */
static void take_watched_plan(struct report *report, struct subnet *subnet)
{
	if (report->plan_name || !subnet->plan.cable_count) {
		cabling_plan_free(&subnet->plan);
	} else {
		report->plan_name = "the manager's cabling-plan";
		report->plan = subnet->plan;
	}
	subnet->plan = (struct cabling_plan){ 0 };
}

/* The findings and the list of devices then speak of a nameless node as the plan does. */
static void lend_names(struct fabric *fabric, const struct cabling_comparison *comparison)
{
	FOR_EACH_NODE(node, fabric)
		if (comparison->names[node->index])
			node_set_name(node, comparison->names[node->index]);
}

static json_t *date_json(time_t seconds)
{
	char text[sizeof("1970-01-01T00:00:00Z")];

	strftime(text, sizeof(text), "%FT%TZ", gmtime(&seconds));
	return seconds ? json_string(text) : json_null();
}

static json_t *path_json(const char *path)
{
	char clean[PATH_MAX];

	if (!path)
		return json_null();
	text_clean(clean, sizeof(clean), path, strlen(path));
	return json_string(clean);
}

static void set_heading(struct query *query, const struct report *report)
{
	size_t differences = report->comparison.count, faults = report->findings.faults;
	size_t warnings = report->findings.count - faults;
	char cabling[64] = "no plan given";

	if (report->plan_name)
		snprintf(cabling, sizeof(cabling), "%zu difference%s from the plan", differences,
			 plural(differences));
	query->fault = differences || faults;
	query_summarise(query, "%s: %s, %zu fault%s, %zu warning%s.",
			query->fault ? "FAIL" : "PASS", cabling, faults, plural(faults), warnings,
			plural(warnings));
	if (query->json)
		query_set(query, "pass", json_boolean(!query->fault));
	query_set(query, "date", date_json(time(NULL)));
	query_set(query, "source", path_json(query->file ? query->file : query->socket));
	query_set(query, "source_date", date_json(time_in(query->subnet.status, "time")));
	query_set(query, "plan_file", path_json(report->plan_name));
	query_set(query, "not_known",
		  json_string(query->subnet.is_capture
				      ? "revisions, error counters, firmware versions, " NOT_KNOWN
				      : NOT_KNOWN));
}

static void set_counts(struct query *query, const struct report *report)
{
	json_int_t nodes[NODE_ROUTER + 1] = { 0 }, cables = 0;

	FOR_EACH_NODE(node, &query->subnet.fabric) {
		nodes[node->type] += node->present;
		FOR_EACH_CABLE_PORT(port, node)
			cables += has_link(port) && is_first_end(port);
	}
	query_set(query, "switches", json_integer(nodes[NODE_SWITCH]));
	query_set(query, "adapters", json_integer(nodes[NODE_ADAPTER]));
	query_set(query, "routers", json_integer(nodes[NODE_ROUTER]));
	query_set(query, "cables", json_integer(cables));
	query_set(query, "plan",
		  !report->plan_name ? json_null()
		  : query->json      ? plan_counts_json(&report->comparison)
				     : plan_summary(&report->comparison));
	if (!query->json)
		return;
	query_set(query, "faults", json_integer(report->findings.faults));
	query_set(query, "warnings",
		  json_integer(report->findings.count - report->findings.faults));
}

static void list_differences(struct query *query, const struct cabling_comparison *comparison)
{
	json_t *rows = difference_rows(query, comparison);

	for (size_t i = 0; !query->json && i < comparison->count; i++)
		json_object_set_new(
			json_array_get(rows, i), "remedy",
			json_string(difference_wording(&comparison->differences[i]).remedy.text));
	query_set(query, "changes", rows);
}

static void list_findings(struct query *query, const struct findings *findings)
{
	/* A document that is filed away has to be complete. */
	query->all = true;
	json_t *rows = finding_rows(query, findings, NULL);

	for (size_t i = 0; !query->json && i < json_array_size(rows); i++)
		json_object_del(json_array_get(rows, i), "port");
	query_set(query, "findings", rows);
}

static void list_devices(struct query *query)
{
	struct node **nodes = nodes_switches_first(&query->subnet.fabric);
	json_t *rows = query_list(query, "devices");

	for (struct node **node = nodes; *node; node++)
		if ((*node)->present)
			json_array_append_new(rows, device_json(&query->subnet, *node));
	free(nodes);
}

static void write_report(struct query *query, const struct report *report)
{
	set_counts(query, report);
	list_differences(query, &report->comparison);
	list_findings(query, &report->findings);
	list_devices(query);
}

static void write_ticket(struct query *query, const struct report *report)
{
	json_t *steps = ticket_steps(&query->subnet, &report->comparison, &report->findings);

	if (!query->json) {
		struct printer printer = printer_for(query_document(query), false, NULL);

		render(&printer, query->result);
		ticket_print_steps(printer.out, steps);
		if (!json_array_size(steps))
			fputs("\nThere is no work to do.\n", printer.out);
	}
	query_set(query, "steps", steps);
}

bool run_report(struct query *query)
{
	struct report report = { .plan_name = query_argument(query) };
	bool loaded = (!report.plan_name || read_plan(query, &report)) &&
		      query_load(query, TOPOLOGY | FINDING_SECTIONS);

	if (loaded) {
		take_watched_plan(&report, &query->subnet);
		report.comparison = cabling_compare(&report.plan, &query->subnet.fabric);
		lend_names(&query->subnet.fabric, &report.comparison);
		findings_collect(&report.findings, &query->subnet);
		set_heading(query, &report);
		(query->ticket ? write_ticket : write_report)(query, &report);
		findings_free(&report.findings);
		cabling_comparison_free(&report.comparison);
	}
	cabling_plan_free(&report.plan);
	return loaded;
}
