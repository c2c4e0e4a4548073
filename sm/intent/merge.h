/* Merges another manager's copy into our intent. Of two changes to one record, the later stands. */
#pragma once

#include "sm/intent/codec.h"

struct merge_listener {
	void *context;

	/* Our intent now says this. */
	void (*changed)(void *context, const struct record *record);

	/* The two differ, and neither author knew of the other's change. */
	void (*lost)(void *context, const struct record *loser, const struct record *winner);
};

/*
 * The highest `since` with which a copy of that intent has all that ours lacks. `known_horizon` is
 * the one that it had when we last merged it.
 */
uint64_t merge_needs_since(const struct intent *ours, const struct intent *theirs,
			   uint64_t known_horizon);

/* Whether the result would be within INTENT_SIZE_LIMIT. */
bool merge_fits(const struct intent *ours, const struct intent *theirs);

/* The copy must reach back as far as merge_needs_since says. */
void merge(struct intent *ours, const struct copy *copy, const struct merge_listener *listener);
