/* The stages of a round, in their order. */
#pragma once

#include "sm/core/chores.h"

struct stage {
	const char *name;
	uint32_t chores;

	/* Makes the stage's chores due; false ends the round instead. May be NULL. */
	bool (*begin)(struct sm *sm);

	/* When those are done, may add more and return true. May be NULL. */
	bool (*go_on)(struct sm *sm);
};

/* Begins the stage after that one, or the first. NULL if the round is over. */
const struct stage *stage_begin(struct sm *sm, const struct stage *previous);

bool stage_observes(const struct stage *stage);
