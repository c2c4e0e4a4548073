/* Zeroed arrays. Routing has no way to go on without memory, so a lack of it is fatal. */
#pragma once

#include <stdlib.h>

static inline void *route_alloc(size_t count, size_t size)
{
	void *memory = calloc(count + 1, size);

	if (!memory)
		abort();
	return memory;
}

#define ALLOC(array, count) ((array) = route_alloc(count, sizeof(*(array))))
