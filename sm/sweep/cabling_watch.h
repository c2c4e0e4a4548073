/* Logs how the fabric differs from the cabling plan, if one is configured. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct sm;

struct cabling_watch {
	uint64_t due; /* 0 unless something has changed since the last comparison */
	uint64_t *told; /* sorted digests of the differences that it found */
	size_t count;
	bool has_told;
};

uint64_t cabling_watch_run(struct sm *sm);
