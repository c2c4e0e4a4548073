/* Zeroed arrays. Routing has no way to go on without memory, so a lack of it is fatal. */
#pragma once

#include <stdlib.h>
#include <string.h>
#include <sys/param.h> /* MIN and MAX */

static inline void *route_alloc(size_t count, size_t size)
{
	void *memory = calloc(count ? count : 1, size);

	if (!memory)
		abort();
	return memory;
}

static inline void *route_grow(void *old, size_t old_count, size_t count, size_t size)
{
	void *memory = route_alloc(count, size);

	if (old)
		memcpy(memory, old, old_count * size);
	free(old);
	return memory;
}

#define ALLOC(array, count) ((array) = route_alloc(count, sizeof(*(array))))
#define GROW(array, old, count) ((array) = route_grow(array, old, count, sizeof(*(array))))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
