/* Hands the stored state to the platform when it has changed. */
#pragma once

#include "sm/intent/intent.h"

struct sm;

struct saving {
	bool under_way;
	struct problem failure; /* of the last save; empty if that succeeded */
	uint64_t began, earliest;
	uint64_t newest_key; /* in the copy that is being saved, or was last */
	struct authors authors; /* in the copy that is being saved */
	uint64_t serial; /* our own latest, in that copy or the last */
	uint64_t saved_serial, failed_serial; /* the same, when a save last ended in that way */
};

uint64_t saving_run(struct sm *sm);
bool saving_is_done(const struct sm *sm);

/* Why the state is not being stored, or NULL. */
const char *saving_trouble(const struct sm *sm);
