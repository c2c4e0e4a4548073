/* events: what has happened, and what happens next. */
#include <time.h>

#include "sm/base/memory.h"
#include "tools/commands/commands.h"
#include "tools/input/client.h"
#include "tools/render.h"

/* Both readers take the present time in `since`, and replace it. */
static bool read_age(const char *text, double *since)
{
	static const struct {
		const char *name;
		int seconds;
	} units[] = { { "s", 1 }, { "m", 60 }, { "min", 60 }, { "h", 3600 }, { "d", 86400 } };
	char *unit;
	double count = strtod(text, &unit);

	for (size_t i = 0; unit != text && count >= 0 && i < COUNT(units); i++) {
		if (!strcmp(unit + strspn(unit, " "), units[i].name)) {
			*since -= count * units[i].seconds;
			return true;
		}
	}
	return false;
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

static bool follow(struct query *query, double since)
{
	struct printer printer = printer_for(query->out, query->json, query->command->json_only);
	FILE *stream = client_open(query->socket,
				   json_pack("{ss sb}", "request", "events", "follow", true), NULL,
				   &query->problem);
	json_int_t last = 0;

	if (!stream)
		return false;
	for (json_t *event; (event = json_loadf(stream, JSON_DISABLE_EOF_CHECK, NULL));) {
		json_int_t serial = json_integer_value(json_object_get(event, "serial"));

		if (last && serial - 1 > last)
			fputs("ibsmquery: some events were lost here, as reading was slow\n",
			      stderr);
		last = serial;
		if (number_in(event, "time") >= since)
			render_row(&printer, event);
		json_decref(event);
	}
	fclose(stream);
	return fail(&query->problem, "ibsmd has stopped, or has hung up");
}

bool run_events(struct query *query)
{
	double since;
	size_t index;
	json_t *event;

	if (query->follow && query->output)
		return WRONG_CALL(query, "--follow never ends, so it cannot have an --output");
	if ((query->follow && !query_find_manager(query)) ||
	    !query_load_from_manager(query, SECTION(STATUS) | SECTION(EVENTS)) ||
	    !read_since(query, &since))
		return false;
	if (query->follow)
		return follow(query, since);
	json_t *rows = query_list(query, "events");

	json_array_foreach(query->subnet.events, index, event)
		if (number_in(event, "time") >= since)
			json_array_append(rows, event);
	return true;
}
