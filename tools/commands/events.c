/* events: what has happened, and what happens next. */
#include <math.h>
#include <time.h>

#include "sm/base/memory.h"
#include "tools/commands/commands.h"
#include "tools/input/client.h"
#include "tools/place.h"
#include "tools/render.h"
#include "tools/scope.h"

/* Both readers take the present time in `since`, and replace it. */
static bool read_age(const char *text, double *since)
{
	double age = 0;
	bool is_age = text_age(text, &age);

	*since -= age;
	return is_age;
}

static bool read_date(const char *text, double *since)
{
	static const char *const forms[] = { "%Y-%m-%d %T", "%Y-%m-%dT%T", "%Y-%m-%d %R",
					     "%Y-%m-%dT%R", "%Y-%m-%d",    "%T",
					     "%R",          "@%s" };
	time_t now = (time_t)*since;

	for (size_t i = 0; i < COUNT(forms); i++) {
		struct tm date;

		localtime_r(&now, &date);
		date.tm_hour = date.tm_min = date.tm_sec = 0;
		date.tm_isdst = -1;
		char *rest = strptime(text, forms[i], &date);
		double fraction = rest && *rest == '.' ? strtod(rest, &rest) : 0;

		if (rest && !*rest) {
			int day = date.tm_mday;

			*since = (double)mktime(&date) + fraction;
			/* mktime would take 31 February for a day in March. */
			return date.tm_mday == day;
		}
	}
	return false;
}

/* An age counts back from when the snapshot was taken. */
static bool read_since(struct query *query, double *since)
{
	double taken = number_in(query->subnet.status, "time");

	*since = query->since && taken >= 0 && taken < UINT32_MAX ? taken : 0;
	return !query->since || read_age(query->since, since) || read_date(query->since, since) ||
	       WRONG_CALL(query, "--since takes an age like 90s, 10m, 2h or 1d, or a time like "
				 "09:30 or \"2025-01-31 09:30\"");
}

struct filter {
	double since;
	const struct fabric *fabric;
	struct place place; /* empty for all */
	struct scope scope;
	const char *job;
};

static bool end_passes(const struct filter *filter, const json_t *event, const char *guid_key,
		       const char *port_key)
{
	uint64_t guid;
	const struct node *node = text_number(text_in(event, guid_key), &guid)
					  ? fabric_node(filter->fabric, guid)
					  : NULL;
	double number = number_in(event, port_key);

	if (!node || !(number >= 0 && number <= node->port_count))
		return false;
	const struct port *port = &node->ports[(int)number];

	return scope_has(&filter->scope, port) &&
	       (filter->place.by_port_number ? port == filter->place.port
					     : place_has_node(&filter->place, node));
}

static bool is_about_job(const json_t *event, const char *job)
{
	const char *name = job && !strcmp(text_in(event, "kind"), "job")
				   ? strstr(text_in(event, "text"), " job ")
				   : NULL;

	name = name ? name + strlen(" job ") : NULL;
	return name && strcspn(name, ",") == strlen(job) && !strncasecmp(name, job, strlen(job));
}

static bool passes(const struct filter *filter, const json_t *event)
{
	return number_in(event, "time") >= filter->since &&
	       ((!filter->place.node && !filter->scope.ports) || is_about_job(event, filter->job) ||
		end_passes(filter, event, "guid", "port") ||
		end_passes(filter, event, "far_guid", "far_port"));
}

/* Those of an earlier master reach a manager after some of its own. */
static int by_time(const void *a, const void *b)
{
	const json_t *first = *(json_t *const *)a, *second = *(json_t *const *)b;
	const char *key = number_in(first, "time") != number_in(second, "time") ? "time" : "serial";

	return (number_in(first, key) > number_in(second, key)) -
	       (number_in(first, key) < number_in(second, key));
}

/* People are shown who logged an event, if that was another manager. Returns a new reference. */
static json_t *for_display(const struct query *query, json_t *event)
{
	const char *logger = text_in(event, "manager"), *name = logger;
	size_t index;
	json_t *manager;

	json_array_foreach(json_object_get(query->subnet.status, "managers"), index, manager)
		if (!strcmp(text_in(manager, "guid"), logger))
			name = json_is_true(json_object_get(manager, "self"))
				       ? ""
				       : text_in(manager, "name");
	if (query->json || !*name ||
	    !json_array_size(json_object_get(query->subnet.status, "managers")))
		return json_incref(event);
	json_t *shown = json_copy(event);

	json_object_set_new(shown, "text",
			    json_sprintf("(on %s) %s", name, text_in(event, "text")));
	return shown;
}

static bool follow(struct query *query, const struct filter *filter)
{
	const json_t *history = query->subnet.events;
	/* The history has gaps of its own, where a flood has been thinned out. */
	double last_of_history =
		number_in(json_array_get(history, json_array_size(history) - 1), "serial");
	struct printer printer = printer_for(query->out, query->json, query->command->json_only);
	FILE *stream = client_open(query->socket,
				   json_pack("{ss sb}", "request", "events", "follow", true), NULL,
				   &query->problem);
	json_int_t last = 0;

	if (!stream)
		return false;
	for (json_t *event; (event = json_loadf(stream, JSON_DISABLE_EOF_CHECK, NULL));) {
		json_int_t serial = json_integer_value(json_object_get(event, "serial"));

		if ((double)last >= last_of_history && serial - 1 > last)
			fputs("ibsmquery: some events were lost here, as reading was slow\n",
			      stderr);
		last = serial;
		json_t *shown = for_display(query, event);

		if (passes(filter, event))
			render_row(&printer, shown);
		json_decref(shown);
		json_decref(event);
	}
	fclose(stream);
	return fail(&query->problem, "ibsmd has stopped, or has hung up");
}

static void list_events(struct query *query, const struct filter *filter)
{
	json_t *rows = query_list(query, "events"), *event, **chosen = NULL;
	double oldest = number_in(query->subnet.status, "time");
	size_t index, count = 0;

	json_array_foreach(query->subnet.events, index, event) {
		oldest = fmin(oldest, number_in(event, "time"));
		if (passes(filter, event))
			*APPEND(chosen, count) = event;
	}
	sort(chosen, count, sizeof(*chosen), by_time);
	for (size_t i = 0; i < count; i++)
		json_array_append_new(rows, for_display(query, chosen[i]));
	if (query->since && filter->since < oldest)
		query_set(query, "history", json_pack("{sf}", "since", oldest));
	free(chosen);
}

bool run_events(struct query *query)
{
	unsigned int sections = SECTION(STATUS) | SECTION(EVENTS) | scope_sections(query) |
				(query_argument(query) ? TOPOLOGY : 0);
	struct filter filter = { .fabric = &query->subnet.fabric, .job = query->job };

	if (query->follow && query->output)
		return WRONG_CALL(query, "--follow never ends, so it cannot have an --output");
	bool done = (!query->follow || query_find_manager(query)) &&
		    query_load_from_manager(query, sections) && read_since(query, &filter.since) &&
		    find_argument(query, &filter.place) && scope_read(&filter.scope, query);

	if (done && query->follow)
		done = follow(query, &filter);
	else if (done)
		list_events(query, &filter);
	scope_free(&filter.scope);
	return done;
}
