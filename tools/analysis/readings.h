/* A port's counters as totals and rates. */
#pragma once

#include "tools/input/subnet.h"

/* These follow on from enum counter. */
enum { COUNTER_WAIT = ERROR_COUNTERS, COUNTER_SENT, COUNTER_RECEIVED, ALL_COUNTERS };

struct counter_kind {
	const char *name, *meaning;
};

extern const struct counter_kind counter_kinds[ALL_COUNTERS];

struct measure {
	bool known;
	bool has_rate; /* not until the second reading, nor if saturated or reset */
	bool saturated, reset;
	uint64_t total; /* bytes, for data */
	double per_second;
};

struct measure measure_of(const struct port *port, int counter);

/* An estimate of the part of the time in which the port had data and could not send; or else -1. */
double stalled_share(const struct port *port);

/* Seconds since the port's counters were read. It must have some. */
static inline unsigned int counters_age(const struct port *port)
{
	return -port->counters->read_ms / 1000;
}
