/* Finds things by a 64-bit key that lies inside them. It is a balanced tree, as hosts pick keys. */
#pragma once

#include <stdint.h>

struct index {
	void *root;
};

/* Does nothing if that value is there already. The key must stay put until it is removed. */
void index_add(struct index *index, uint64_t *key);

/* Does nothing unless this very key, not just its value, was added. */
void index_remove(struct index *index, const uint64_t *key);

uint64_t *index_find(const struct index *index, uint64_t value);
void index_clear(struct index *index);

static inline int compare_u64(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

/* For sort and bsearch. */
static inline int compare_u64_at(const void *a, const void *b)
{
	return compare_u64(*(const uint64_t *)a, *(const uint64_t *)b);
}
