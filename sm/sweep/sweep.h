/* A sweep: discover, plan, and write the difference. Every change to the fabric is one. */
#pragma once

#include "sm/context/changes.h"

struct sm;

/* What a sweep was for, and what it cost. */
struct sweep_record {
	char cause[CAUSE_SIZE];
	uint64_t started, duration;
	uint64_t smps, blocks;
};

struct sweep {
	const struct stage *stage; /* NULL between sweeps */
	uint64_t started;
	bool has_given_way; /* to a repair, and none has ended since */
	uint64_t smps_before, blocks_before, plans_before;
	uint64_t spent_until; /* a storm of sweeps is slowed down */
	struct sweep_record last; /* that changed something */
	uint64_t finished; /* how many of those have ended */
};

/* Does a bounded amount of work. The second says when there is more, timeouts aside. */
void sweep_run(struct sm *sm);
uint64_t sweep_next_work(const struct sm *sm);

/* Suspends or empties the SA, if our role has changed. Call after anything that may change it. */
void sweep_follow_election(struct sm *sm);

/* No sweep is under way, and none is due. */
bool sweep_is_idle(const struct sm *sm);

/* The sweep that is under way, as far as it has come. */
struct sweep_record sweep_progress(const struct sm *sm);
const char *sweep_stage_name(const struct sm *sm);
