/* A port's counters as totals and rates. */
#include "tools/analysis/readings.h"

#include <math.h>

enum { BYTES_PER_WORD = 4 };

const struct counter_kind counter_kinds[ALL_COUNTERS] = {
	[COUNTER_SYMBOL_ERRORS] = { "symbol_errors", "Minor errors on the lanes" },
	[COUNTER_RECOVERIES] = { "link_recoveries", "Times the link retrained" },
	[COUNTER_RECEIVE_ERRORS] = { "receive_errors", "Bad packets received" },
	[COUNTER_INTEGRITY_ERRORS] = { "link_integrity_errors", "Bursts of errors" },
	[COUNTER_OVERRUNS] = { "buffer_overruns", "Bursts of overruns" },
	[COUNTER_LINK_DOWNED] = { "link_downed", "Times the link failed to retrain" },
	[COUNTER_REMOTE_ERRORS] = { "remote_errors", "Packets that came marked as bad" },
	[COUNTER_RELAY_ERRORS] = { "relay_errors", "Packets that had no route" },
	[COUNTER_DISCARDS] = { "transmit_discards", "Packets dropped, not sent" },
	[COUNTER_SEND_CONSTRAINTS] = { "transmit_constraint_errors",
				       "Packets not sent for a wrong P_Key" },
	[COUNTER_RECEIVE_CONSTRAINTS] = { "receive_constraint_errors",
					  "Packets refused for a wrong P_Key" },
	[COUNTER_VL15_DROPS] = { "vl15_drops", "Management packets dropped" },
	[COUNTER_WAIT] = { "transmit_wait", "Ticks spent waiting to send" },
	[COUNTER_SENT] = { "transmit_bytes", "Data sent" },
	[COUNTER_RECEIVED] = { "receive_bytes", "Data received" },
};

static uint64_t value_of(const struct port_counters *counters, int counter, enum reading age)
{
	if (counter < ERROR_COUNTERS)
		return counters->errors[age][counter];
	if (counter == COUNTER_WAIT)
		return counters->wait[age];
	return counter == COUNTER_SENT ? counters->sent[age] : counters->received[age];
}

/* The value at which it sticks. */
static uint64_t top_of(const struct port_counters *counters, int counter)
{
	if (counters->flags & (counter >= COUNTER_SENT ? COUNTERS_WIDE : COUNTERS_WIDE_ERRORS))
		return UINT64_MAX;
	return counter < ERROR_COUNTERS ? narrow_counter_top(counter) : UINT32_MAX;
}

struct measure measure_of(const struct port *port, int counter)
{
	const struct port_counters *counters = port->counters;
	bool is_data = counter >= COUNTER_SENT;

	if (!counters || (counter == COUNTER_WAIT && !(counters->flags & COUNTERS_WAIT)))
		return (struct measure){ 0 };
	unsigned int readings = is_data ? counters->data_readings : counters->readings;
	uint64_t now = value_of(counters, counter, LATEST), scale = is_data ? BYTES_PER_WORD : 1;
	uint64_t before = value_of(counters, counter, PREVIOUS);
	struct measure measure = {
		.known = readings > 0,
		.saturated = readings > 0 && now == top_of(counters, counter),
		.reset = readings >= READINGS && now < before,
		.total = now <= INT64_MAX / scale ? now * scale : INT64_MAX,
	};

	measure.has_rate = readings >= READINGS && counters->interval_ms && !measure.saturated &&
			   !measure.reset && has_link(port) && !(counters->flags & COUNTERS_FAILED);
	if (measure.has_rate)
		measure.per_second = (double)(now - before) * scale * 1000 / counters->interval_ms;
	return measure;
}

/*
 * A tick of PortXmitWait is a device's own unit. By ibdiagnet's manual, a Quantum counts one for
 * each 8 bytes that it could not send, and the switches before it one for 32 bytes on each lane.
 */
double stalled_share(const struct port *port)
{
	struct measure wait = measure_of(port, COUNTER_WAIT);
	double bytes =
		port->rate.speed >= HDR && port->rate.speed != FDR10 ? 8 : 32.0 * port->rate.lanes;
	uint32_t mbps = link_rate_mbps(port->rate);

	if (!wait.has_rate || !mbps || port->rate.speed < FDR)
		return -1;
	return fmin(wait.per_second * bytes * 8 / (mbps * 1e6), 1);
}
