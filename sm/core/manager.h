/* The manager's whole state, for the parts of the core. */
#pragma once

#include "sm/core/chores.h"
#include "sm/core/exchange.h"
#include "sm/core/keys.h"
#include "sm/core/planning.h"
#include "sm/core/round.h"
#include "sm/core/saving.h"
#include "sm/core/scheduler.h"
#include "sm/core/sm.h"
#include "sm/election/election.h"
#include "sm/fabric/graph.h"
#include "sm/sweep/configure.h"
#include "sm/sweep/links.h"
#include "sm/sweep/nodes.h"
#include "sm/sweep/ports.h"
#include "sm/sweep/vendor.h"
#include "sm/sweep/watch.h"

/* Counts since the start. */
struct totals {
	uint64_t smps, lost_smps, blocks, traps, bad_mads;
	uint64_t sa_requests, sa_refused, sa_dropped, joins_refused;
	uint64_t bad_reloads;
};

struct sm {
	struct sm_host host;
	struct config *config;
	uint64_t now, started;
	uint64_t expected_at; /* when we asked to be run next */
	struct fabric fabric;
	struct node *doorstep; /* stands for our own node until that has answered */
	uint8_t lmc; /* in force */
	bool reach_outdated;
	struct stored stored;
	struct events events;
	struct election election;
	struct round round;
	struct scheduler scheduler;
	struct exchange exchange;
	struct planning planning;
	struct keys keys;
	struct saving saving;
	struct watch watch;
	struct vendor vendor;
	struct totals totals;
	struct policy *policy;
	struct sa *sa;
	uint64_t counters_due;
};

static inline uint64_t sooner(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}
