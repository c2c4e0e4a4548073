/* Hands the stored state to the platform when it has changed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct sm;

struct saving {
	bool under_way, failing;
	uint64_t earliest;
	uint64_t newest_key; /* in the copy that is being saved */
};

uint64_t saving_run(struct sm *sm);
bool saving_is_done(const struct sm *sm);
