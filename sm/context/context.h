/*
 * What every layer of the manager may use: the time, the configuration, the fabric as it was seen,
 * the stored state, the log, and the set of changes through which it reports upwards.
 */
#pragma once

#include "sm/config/config.h"
#include "sm/context/changes.h"
#include "sm/context/history.h"
#include "sm/context/platform.h"
#include "sm/intent/stored.h"

/* Counts since the start. They are for the operator, and no decision reads them. */
struct totals {
	uint64_t smps, lost_smps, blocks, traps, bad_mads;
	uint64_t sweep_smps; /* those that a sweep waited for */
	uint64_t sa_requests, sa_refused, sa_dropped, joins_refused;
	uint64_t bad_reloads, audit_differences;
	uint64_t pkey_differences; /* those of the audit's that were in P_Key tables */
};

struct context {
	struct sm_platform platform;
	struct config *config;
	uint64_t now, started;
	struct fabric fabric;
	struct stored stored;
	struct intent *intent; /* the stored one */
	struct history history;
	struct allowance allowances[EVENT_STRANDS];
	struct changes changes;
	struct totals totals;
};

/* Takes over `config` and the contents of `stored`. */
struct context *context_create(const struct sm_platform *platform, struct config *config,
			       struct stored *stored, uint64_t now);
void context_destroy(struct context *context);

/* Microseconds since 1970. */
static inline uint64_t wall_clock(const struct context *context)
{
	return context->now + context->platform.wall_clock_offset;
}

/* Hands a MAD to the port. False if the port refuses it at once. */
static inline bool context_send(const struct context *context, const struct packet *packet,
				int timeout_ms, int retries)
{
	return context->platform.send(context->platform.context, packet, timeout_ms, retries);
}

static inline uint64_t sooner(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}
