/* A port's last two readings of its performance counters. There is one for each cabled port. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Snapshots list them in this order. */
enum counter {
	/* Signs of a bad cable or connector. */
	COUNTER_SYMBOL_ERRORS,
	COUNTER_RECOVERIES,
	COUNTER_RECEIVE_ERRORS,
	COUNTER_INTEGRITY_ERRORS,
	COUNTER_OVERRUNS,
	/* Signs of a fault elsewhere. */
	COUNTER_LINK_DOWNED,
	COUNTER_REMOTE_ERRORS,
	COUNTER_RELAY_ERRORS,
	COUNTER_DISCARDS,
	COUNTER_SEND_CONSTRAINTS,
	COUNTER_RECEIVE_CONSTRAINTS,
	COUNTER_VL15_DROPS,
	ERROR_COUNTERS,
	CABLE_COUNTERS = COUNTER_LINK_DOWNED,
};

enum { ERROR_MEMORY_SECONDS = 3600 };

/*
 * So many new errors within an hour are a fault. A link may have a few symbol errors, while each of
 * the others has cost a packet or a retraining.
 */
enum { FAULTY_ERRORS = 120, FAULTY_GRAVE_ERRORS = 10 };

enum reading { LATEST, PREVIOUS, READINGS };

enum counter_flag {
	COUNTERS_KNOWN = 1, /* the agent has said what it can do, which is the next two */
	COUNTERS_WIDE = 2, /* the data counters have 64 bits, not 32 */
	COUNTERS_WAIT = 4,
	COUNTERS_FAILED = 8, /* the last poll got no good answer */
	COUNTERS_WIDE_ERRORS = 16, /* the error and wait counters have 64 bits too */
	COUNTERS_GRAVE = 32, /* FAULTY_GRAVE_ERRORS of the `cable_errors` are no symbol errors */
};

/* The value at which an error counter sticks in PortCounters. */
static inline uint16_t narrow_counter_top(enum counter counter)
{
	switch (counter) {
	case COUNTER_INTEGRITY_ERRORS:
	case COUNTER_OVERRUNS:
		return 15;
	case COUNTER_RECOVERIES:
	case COUNTER_LINK_DOWNED:
	case COUNTER_SEND_CONSTRAINTS:
	case COUNTER_RECEIVE_CONSTRAINTS:
		return UINT8_MAX;
	default:
		return UINT16_MAX;
	}
}

struct port_counters {
	uint64_t sent[READINGS], received[READINGS]; /* in words of 4 bytes */
	uint64_t wait[READINGS]; /* ticks in which it had data but could not send */
	uint64_t errors[READINGS][ERROR_COUNTERS];
	uint32_t read_ms; /* the low bits of the manager's clock */
	uint32_t interval_ms; /* between the two readings */
	uint16_t cable_errors; /* new in the last hour; or if they are a fault, until a quiet one */
	uint16_t quiet_seconds; /* since the last of those */
	uint16_t noisy_seconds; /* since the first of those; not in snapshots, like the next two */
	uint8_t grave_errors;
	bool drain_refused; /* the log has said why these errors did not drain it */
	uint8_t readings, data_readings; /* how many of the two are valid */
	uint8_t flags;
};

static inline bool errors_are_a_fault(const struct port_counters *counters)
{
	return counters->cable_errors >= FAULTY_ERRORS || (counters->flags & COUNTERS_GRAVE);
}
