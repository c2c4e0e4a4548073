/* Finds errors, discards and congestion in a port's counters. */
#include <inttypes.h>

#include "tools/analysis/findings.h"
#include "tools/analysis/naming.h"
#include "tools/analysis/readings.h"

#define CONGESTED 0.1

static bool check_saturation(struct findings *findings, const struct port *port, int counter)
{
	if (!measure_of(port, counter).saturated)
		return false;
	finding_add(findings, FINDING_SATURATED, port, 0,
		    "%s has saturated its count of %s, which hides new ones", port_label(port).text,
		    counter_kinds[counter].name);
	return true;
}

void check_counters(struct findings *findings, const struct port *port)
{
	struct label here = port_label(port), there = port_label(port->peer);
	unsigned int recent = port->counters->cable_errors;
	unsigned int quiet = port->counters->quiet_seconds + counters_age(port);
	struct measure discards = measure_of(port, COUNTER_DISCARDS);
	bool saturated = false;
	uint64_t total = 0;

	for (int counter = CABLE_COUNTERS; counter-- > 0;) {
		total += measure_of(port, counter).total;
		saturated = saturated || check_saturation(findings, port, counter);
	}
	check_saturation(findings, port, COUNTER_DISCARDS);
	check_saturation(findings, port, COUNTER_WAIT);
	if (recent && quiet < ERROR_MEMORY_SECONDS)
		finding_add(findings,
			    errors_are_a_fault(port->counters) ? FINDING_ERRORS
							       : FINDING_FEW_ERRORS,
			    port, recent,
			    "%s has counted %u new error%s from %s, the last seen %u s ago",
			    here.text, recent, plural(recent), there.text, quiet);
	else if (total && !saturated)
		finding_add(findings, FINDING_OLD_ERRORS, port, total,
			    "%s has %" PRIu64 " error%s from %s, none seen to be new", here.text,
			    total, plural(total), there.text);
	if (discards.per_second > 0)
		finding_add(findings, FINDING_DISCARDS, port,
			    (uint64_t)(discards.per_second * 1000),
			    "%s drops %.3g packets a second on their way to %s", here.text,
			    discards.per_second, there.text);
	if (stalled_share(port) >= CONGESTED)
		finding_add(findings, FINDING_CONGESTION, port,
			    (uint64_t)(stalled_share(port) * 1000),
			    "%s waits to send to %s for about %.0f%% of the time", here.text,
			    there.text, 100 * stalled_share(port));
}
