/* What goes on between rounds: our own link, the light sweep, and new tries at what has failed. */
#pragma once

#include "sm/core/chores.h"

struct watch {
	uint64_t own_port_at, sweep_at, swept_at;
	uint64_t retry_at, retry_delay;
	uint64_t hold_ends; /* the first hold-down to run out */
};

extern const struct chore watch_chore, knock_chore;

uint64_t watch_run(struct sm *sm);

/* Something may have changed, and we do not know where. */
void watch_sweep_soon(struct sm *sm);

/* There is a new fault, which may well pass. */
void watch_retry_soon(struct sm *sm);
