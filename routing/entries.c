/*
 * Counts the references to each array of entries, and copies one before a plan could see a write.
 */
#include "routing/entries.h"

#include <assert.h>
#include <stdatomic.h>
#include <string.h>

#include "routing/graph.h"
#include "sm/base/memory.h"

struct counted_entries {
	atomic_size_t references;
	uint8_t entries[];
};

static struct counted_entries *owner_of(const uint8_t *entries)
{
	return OWNER_OF(entries, struct counted_entries, entries);
}

uint8_t *entries_create(uint32_t size)
{
	struct counted_entries *counted = reallocate(NULL, 1, sizeof(*counted) + size);

	atomic_init(&counted->references, 1);
	return memset(counted->entries, ROUTE_NO_PORT, size);
}

const uint8_t *entries_retain(const uint8_t *entries)
{
	if (entries)
		atomic_fetch_add(&owner_of(entries)->references, 1);
	return entries;
}

void entries_release(const uint8_t *entries)
{
	if (entries && atomic_fetch_sub(&owner_of(entries)->references, 1) == 1)
		free(owner_of(entries));
}

uint8_t *entries_widen(const uint8_t *entries, uint32_t old_size, uint32_t size)
{
	assert(old_size <= size);
	uint8_t *copy = memcpy(entries_create(size), entries, old_size);

	entries_release(entries);
	return copy;
}

/* A count of 1 cannot rise behind the caller's back, since no other thread retains. */
uint8_t *entries_unshare(const uint8_t *entries, uint32_t size)
{
	struct counted_entries *counted = owner_of(entries);

	if (atomic_load(&counted->references) == 1)
		return counted->entries;
	return entries_widen(entries, size, size);
}
