/* Finds things by a 64-bit key that lies inside them. */
#include "sm/base/index.h"

#include <search.h>

#include "sm/base/memory.h"

static int by_value(const void *a, const void *b)
{
	return compare_u64(*(const uint64_t *)a, *(const uint64_t *)b);
}

void index_add(struct index *index, uint64_t *key)
{
	or_die(tsearch(key, &index->root, by_value));
}

void index_remove(struct index *index, const uint64_t *key)
{
	if (index_find(index, *key) == key)
		tdelete(key, &index->root, by_value);
}

uint64_t *index_find(const struct index *index, uint64_t value)
{
	uint64_t **found = tfind(&value, &index->root, by_value);

	return found ? *found : NULL;
}

static void leave_alone(void *key)
{
	(void)key;
}

void index_clear(struct index *index)
{
	tdestroy(index->root, leave_alone);
	index->root = NULL;
}
