/* Hands the stored state to the host when it has changed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct sm;

struct saving {
	bool wanted, under_way, failing;
	uint64_t earliest;
	uint64_t newest_key; /* in the copy that is being saved */
};

/* Has sm->stored saved soon, after asking the SA for its groups. */
void sm_save_soon(struct sm *sm);

uint64_t saving_run(struct sm *sm);
bool saving_is_done(const struct sm *sm);
