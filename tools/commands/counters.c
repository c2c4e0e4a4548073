/* counters: errors and congestion, as rates. */
#include <math.h>

#include "sm/base/memory.h"
#include "tools/analysis/naming.h"
#include "tools/analysis/readings.h"
#include "tools/commands/commands.h"
#include "tools/place.h"
#include "tools/scope.h"

enum { MOST_SHOWN = 30 };

struct row {
	const struct port *port;
	int counter;
	struct measure measure;
};

struct tally {
	struct row *rows;
	size_t count, ports, polled, failed;
};

enum interest { TRAFFIC, OLD_CONGESTION, OLD_ERRORS, CONGESTION, ERRORS };

static enum interest interest_of(const struct row *row)
{
	bool grows = row->measure.per_second > 0;

	if (row->counter < ERROR_COUNTERS)
		return grows ? ERRORS : OLD_ERRORS;
	if (row->counter == COUNTER_WAIT)
		return grows ? CONGESTION : OLD_CONGESTION;
	return TRAFFIC;
}

static int worst_first(const void *a, const void *b)
{
	const struct row *x = a, *y = b;

	if (interest_of(x) != interest_of(y))
		return compare_u64(interest_of(y), interest_of(x));
	if (x->measure.per_second != y->measure.per_second)
		return x->measure.per_second > y->measure.per_second ? -1 : 1;
	if (x->measure.total != y->measure.total)
		return compare_u64(y->measure.total, x->measure.total);
	return x->port != y->port ? compare_ports(&x->port, &y->port) : x->counter - y->counter;
}

static void tally_port(struct tally *tally, const struct port *port, bool with_traffic)
{
	tally->ports++;
	tally->polled += port->counters && port->counters->readings;
	tally->failed += port->counters && (port->counters->flags & COUNTERS_FAILED);
	for (int counter = 0; counter < (with_traffic ? ALL_COUNTERS : COUNTER_SENT); counter++) {
		struct measure measure = measure_of(port, counter);

		if (measure.known && (measure.total || measure.reset))
			*APPEND(tally->rows, tally->count) = (struct row){ port, counter, measure };
	}
}

static json_t *row_json(const struct row *row)
{
	const struct measure *measure = &row->measure;
	const char *state = measure->saturated ? "saturated" : measure->reset ? "reset" : NULL;
	double stalled = row->counter == COUNTER_WAIT ? stalled_share(row->port) : -1;

	if (!state && (row->port->counters->flags & COUNTERS_FAILED))
		state = "stale";
	return json_pack("{so so ss sI so so si ss?}", "port", port_json(row->port), "peer",
			 port_json(row->port->peer), "counter", counter_kinds[row->counter].name,
			 "total", (json_int_t)measure->total, "per_s",
			 measure->has_rate ? rounded_json(measure->per_second) : json_null(),
			 "stalled_percent",
			 stalled >= 0 ? json_integer(lround(100 * stalled)) : json_null(), "age_s",
			 (int)counters_age(row->port), "state", state);
}

static void summarise(struct query *query, const struct tally *tally, size_t shown)
{
	double interval = number_in(query->subnet.status, "counter_interval_s");

	if (!interval)
		query_summarise(query, "The manager has been told not to poll counters.");
	else if (!tally->polled)
		query_summarise(query, "No port has been read yet; a full poll takes %.0f s.",
				interval);
	else if (shown < tally->count)
		query_summarise(query, "The worst %zu of %zu counts; --all lists them.", shown,
				tally->count);
	else if (shown)
		query_summarise(query, "Counts that are not zero, worst first.");
	else
		query_summarise(query, "No errors and no congestion.");
}

bool run_counters(struct query *query)
{
	struct tally tally = { 0 };
	struct scope scope = { 0 };
	struct place only;
	bool loaded = query_load_from_manager(query, TOPOLOGY | SECTION(COUNTERS) |
							     scope_sections(query)) &&
		      find_argument(query, &only) && scope_read(&scope, query);

	FOR_EACH_NODE(node, &query->subnet.fabric)
		FOR_EACH_CABLE_PORT(port, node)
			if (loaded && has_link(port) && place_has_port(&only, port) &&
			    scope_has(&scope, port))
				tally_port(&tally, port, query->all || only.node);
	scope_free(&scope);
	if (!loaded)
		return false;
	sort(tally.rows, tally.count, sizeof(*tally.rows), worst_first);
	bool whole = query->all || query->json || only.node || tally.count < MOST_SHOWN;
	size_t shown = whole ? tally.count : MOST_SHOWN;

	summarise(query, &tally, shown);
	query_set(query, "ports", json_integer(tally.ports));
	query_set(query, "ports_read", json_integer(tally.polled));
	query_set(query, "ports_unanswered", json_integer(tally.failed));
	json_t *rows = query_list(query, "counters");

	for (size_t i = 0; i < shown; i++)
		json_array_append_new(rows, row_json(&tally.rows[i]));
	free(tally.rows);
	return true;
}
