/* counters: errors and congestion, as rates. */
#include "sm/base/memory.h"
#include "tools/analysis/naming.h"
#include "tools/analysis/readings.h"
#include "tools/commands/commands.h"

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

/* Errors that grow, then congestion, then errors that stand still, then traffic. */
static int urgency(const struct row *row)
{
	if (row->counter > COUNTER_WAIT)
		return 0;
	return row->measure.per_second > 0 ? 3 + (row->counter < COUNTER_WAIT)
					   : 1 + (row->counter < COUNTER_WAIT);
}

static int worst_first(const void *a, const void *b)
{
	const struct row *x = a, *y = b;

	if (urgency(x) != urgency(y))
		return urgency(y) - urgency(x);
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

	if (!state && (row->port->counters->flags & COUNTERS_FAILED))
		state = "stale";
	return json_pack("{so so ss sI so si ss?}", "port", port_json(row->port), "peer",
			 port_json(row->port->peer), "counter", counter_kinds[row->counter].name,
			 "total", (json_int_t)measure->total, "per_s",
			 measure->has_rate ? rounded_json(measure->per_second) : json_null(),
			 "age_s", (int)counters_age(row->port), "state", state);
}

static json_t *summary_json(const struct query *query, const struct tally *tally, size_t shown)
{
	json_int_t interval =
		json_integer_value(json_object_get(query->subnet.status, "counter_interval_s"));

	if (!interval)
		return json_string("The manager has been told not to poll counters.");
	if (!tally->polled)
		return json_sprintf("No port has been read yet; a full poll takes %lld s.",
				    (long long)interval);
	if (shown < tally->count)
		return json_sprintf("The worst %zu of %zu counts; --all lists them.", shown,
				    tally->count);
	return json_string(shown ? "Counts that are not zero, worst first."
				 : "No errors and no congestion.");
}

bool run_counters(struct query *query)
{
	struct tally tally = { 0 };
	struct place only = { 0 };

	if (!query_load_from_manager(query, TOPOLOGY | SECTION(COUNTERS)) ||
	    (query->arguments.count && !find_place(query, query->arguments.items[0], &only)))
		return false;
	FOR_EACH_NODE(node, &query->subnet.fabric)
		FOR_EACH_CABLE_PORT(port, node)
			if (has_link(port) && (!only.node || only.node == node) &&
			    (!only.port || only.port == port))
				tally_port(&tally, port, query->all || only.node);
	sort(tally.rows, tally.count, sizeof(*tally.rows), worst_first);
	bool whole = query->all || query->json || only.node || tally.count < MOST_SHOWN;
	size_t shown = whole ? tally.count : MOST_SHOWN;

	query_set(query, "summary", summary_json(query, &tally, shown));
	query_set(query, "ports", json_integer(tally.ports));
	query_set(query, "ports_read", json_integer(tally.polled));
	query_set(query, "ports_unanswered", json_integer(tally.failed));
	json_t *rows = query_list(query, "counters");

	for (size_t i = 0; i < shown; i++)
		json_array_append_new(rows, row_json(&tally.rows[i]));
	free(tally.rows);
	return true;
}
