/* Finds things by a 64-bit key that lies inside them. An empty index is all zero, and owns no
 * memory. */
#pragma once

#include <stdint.h>

struct index {
	uint64_t **slots; /* a hash table, at most half full */
	uint32_t size, count;
};

/* Does nothing if that value is there already. The key must stay put until it is removed. */
void index_add(struct index *index, uint64_t *key);

/* Does nothing unless this very key, not just its value, was added. */
void index_remove(struct index *index, const uint64_t *key);

uint64_t *index_find(const struct index *index, uint64_t value);
void index_clear(struct index *index);

/* The finishing steps of SplitMix64: every bit of both counts for every bit of the result. */
static inline uint64_t mix(uint64_t a, uint64_t b)
{
	uint64_t mixed = a * UINT64_C(0x9e3779b97f4a7c15) + b;

	mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
	return mixed ^ mixed >> 31;
}

static inline int compare_u64(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

/* For sort and bsearch. */
static inline int compare_u64_at(const void *a, const void *b)
{
	return compare_u64(*(const uint64_t *)a, *(const uint64_t *)b);
}
