/* Allocation that cannot fail: without memory the program ends, and the fabric runs on. */
#include "sm/base/memory.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

void *or_die(void *allocated)
{
	if (!allocated) {
		fputs("out of memory\n", stderr);
		_Exit(EXIT_FAILURE);
	}
	return allocated;
}

void *allocate(size_t count, size_t size)
{
	return or_die(calloc(count ? count : 1, size ? size : 1));
}

void *reallocate(void *array, size_t count, size_t size)
{
	return or_die(reallocarray(array, count ? count : 1, size));
}

void *grow_zeroed(void *array, size_t old_count, size_t count, size_t size)
{
	assert(old_count <= count);
	void *grown = allocate(count, size);

	if (array)
		memcpy(grown, array, old_count * size);
	free(array);
	return grown;
}

void *duplicate(const void *bytes, size_t size)
{
	return size ? memcpy(reallocate(NULL, size, 1), bytes, size) : allocate(1, 1);
}

/* The capacity is implied: it doubles whenever the count reaches a power of two. */
void *make_room(void *array, size_t count, size_t size)
{
	if (!array || !(count & (count - 1)))
		array = reallocate(array, 2 * count, size);
	memset((char *)array + count * size, 0, size);
	return array;
}

void sort(void *array, size_t count, size_t size, int (*compare)(const void *, const void *))
{
	if (count > 1)
		qsort(array, count, size, compare);
}

/* FNV-1a. */
uint32_t digest_of(const void *bytes, size_t size)
{
	uint32_t digest = 0x811c9dc5;

	for (size_t i = 0; i < size; i++)
		digest = (digest ^ ((const uint8_t *)bytes)[i]) * 0x01000193;
	return digest ? digest : 1;
}

uint64_t number_load(const void *member, size_t size)
{
	if (size == sizeof(uint8_t))
		return *(const uint8_t *)member;
	if (size == sizeof(uint16_t))
		return *(const uint16_t *)member;
	return size == sizeof(uint32_t) ? *(const uint32_t *)member : *(const uint64_t *)member;
}

void number_store(void *member, size_t size, uint64_t number)
{
	if (size == sizeof(uint8_t))
		*(uint8_t *)member = (uint8_t)number;
	else if (size == sizeof(uint16_t))
		*(uint16_t *)member = (uint16_t)number;
	else if (size == sizeof(uint32_t))
		*(uint32_t *)member = (uint32_t)number;
	else
		*(uint64_t *)member = number;
}
