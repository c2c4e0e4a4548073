/* Finds things by a 64-bit key that lies inside them. */
#include "sm/base/index.h"

#include "sm/base/memory.h"

/* Each table hashes in its own way, by its address, so that a host cannot pick keys that collide.
 */
static uint32_t home_of(const struct index *index, uint64_t value)
{
	return mix((uintptr_t)index->slots, value) & (index->size - 1);
}

static uint32_t slot_after(const struct index *index, uint32_t slot)
{
	return (slot + 1) & (index->size - 1);
}

/* The slot that has the value, or the empty one where it belongs. */
static uint32_t slot_for(const struct index *index, uint64_t value)
{
	uint32_t slot = home_of(index, value);

	while (index->slots[slot] && *index->slots[slot] != value)
		slot = slot_after(index, slot);
	return slot;
}

static void grow(struct index *index)
{
	struct index old = *index;

	index->size = old.size ? 2 * old.size : 4;
	ALLOCATE(index->slots, index->size);
	for (uint32_t slot = 0; slot < old.size; slot++)
		if (old.slots[slot])
			index->slots[slot_for(index, *old.slots[slot])] = old.slots[slot];
	free(old.slots);
}

void index_add(struct index *index, uint64_t *key)
{
	if (2 * index->count >= index->size)
		grow(index);
	uint64_t **slot = &index->slots[slot_for(index, *key)];

	if (!*slot) {
		*slot = key;
		index->count++;
	}
}

void index_remove(struct index *index, const uint64_t *key)
{
	if (index_find(index, *key) != key)
		return;
	uint32_t slot = slot_for(index, *key);

	index->slots[slot] = NULL;
	/* The keys that follow may have passed over this slot, and are placed again. */
	while (index->slots[slot = slot_after(index, slot)]) {
		uint64_t *moved = index->slots[slot];

		index->slots[slot] = NULL;
		index->slots[slot_for(index, *moved)] = moved;
	}
	if (!--index->count)
		index_clear(index);
}

uint64_t *index_find(const struct index *index, uint64_t value)
{
	return index->count ? index->slots[slot_for(index, value)] : NULL;
}

void index_clear(struct index *index)
{
	free(index->slots);
	*index = (struct index){ 0 };
}
