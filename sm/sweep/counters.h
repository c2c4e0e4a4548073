/* Polls the ports' error and traffic counters in the background, and never clears them. */
#pragma once

#include "sm/core/chores.h"

extern const struct chore counters_chore;

/* Called only while we are master and the subnet has come up; says when to call again. */
uint64_t counters_run(struct sm *sm);
