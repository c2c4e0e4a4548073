/* Has the platform read the configuration again, off the loop, and takes the result. */
#pragma once

#include "sm/base/text.h"

struct sm;

struct reloading {
	/* Files may be edited while they are read, so a request waits for a reading that begins
	 * later. */
	enum load { LOAD_NONE, LOAD_TO_PREVIEW, LOAD_TO_APPLY } wanted, under_way;
	struct problem refusal; /* the first error, until a reload succeeds; else empty */
};

void reloading_run(struct sm *sm);
