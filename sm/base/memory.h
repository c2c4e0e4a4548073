/* Allocation that cannot fail: without memory the program ends, and the fabric runs on. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define OWNER_OF(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* Adds a zeroed element to an array that only APPEND has ever sized, and points at it. */
#define APPEND(array, count) \
	((array) = make_room((array), (count), sizeof(*(array))), &(array)[(count)++])

/* Points `array` at `count` zeroed elements of its own type. */
#define ALLOCATE(array, count) ((array) = allocate(count, sizeof(*(array))))

/* Grows an array from `old` to `count` elements. The new elements are zeroed. */
#define GROW(array, old, count) ((array) = grow_zeroed(array, old, count, sizeof(*(array))))

/* None of these returns NULL. `allocate` zeroes its memory, and `reallocate` does not. */
__attribute__((returns_nonnull)) void *allocate(size_t count, size_t size);
__attribute__((returns_nonnull)) void *reallocate(void *array, size_t count, size_t size);
__attribute__((returns_nonnull)) void *grow_zeroed(void *array, size_t old_count, size_t count,
						   size_t size);
__attribute__((returns_nonnull)) void *duplicate(const void *bytes, size_t size);
__attribute__((returns_nonnull)) void *make_room(void *array, size_t count, size_t size);

/* For what a library has allocated. */
__attribute__((returns_nonnull)) void *or_die(void *allocated);

/* qsort, for an array that may be empty and NULL. */
void sort(void *array, size_t count, size_t size, int (*compare)(const void *, const void *));

/* A short stand-in for the bytes, to notice a change by. Never 0. */
uint32_t digest_of(const void *bytes, size_t size);

/* An unsigned member of 1, 2, 4 or 8 bytes, which a table names by its place and size. */
uint64_t number_load(const void *member, size_t size);
void number_store(void *member, size_t size, uint64_t number);
