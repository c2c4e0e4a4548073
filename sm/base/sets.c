/* Disjoint sets (union-find): each item points towards the item that stands for its set. */
#include "sm/base/sets.h"

#include "sm/base/memory.h"

uint32_t *sets_create(uint32_t count)
{
	uint32_t *sets = allocate(count, sizeof(*sets));

	for (uint32_t i = 0; i < count; i++)
		sets[i] = i;
	return sets;
}

uint32_t set_of(uint32_t *sets, uint32_t item)
{
	while (sets[item] != item)
		item = sets[item] = sets[sets[item]];
	return item;
}

void sets_join(uint32_t *sets, uint32_t a, uint32_t b)
{
	uint32_t root = set_of(sets, a);

	sets[set_of(sets, b)] = root;
}
