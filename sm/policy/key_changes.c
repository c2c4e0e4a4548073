/* Counts how many ports gain and lose each P_Key. */
#include "sm/policy/key_changes.h"

#include <stdio.h>

#include "sm/base/memory.h"

enum { KEYS = 1 << 16, LOSSES = 0, GAINS = KEYS };

/* Counts, from that place on, each of the first keys that is not among the second. */
static void count_missing(struct key_changes *changes, size_t place, const uint16_t *keys,
			  size_t count, const uint16_t *others, size_t other_count)
{
	for (size_t i = 0; i < count; i++) {
		/* Most keys stay where they are. */
		bool found = !pkey_base(keys[i]) || (i < other_count && others[i] == keys[i]);

		for (size_t j = 0; !found && j < other_count; j++)
			found = others[j] == keys[i];
		if (found)
			continue;
		if (!changes->counts)
			ALLOCATE(changes->counts, 2 * (size_t)KEYS);
		changes->counts[place + keys[i]]++;
	}
}

void key_changes_count(struct key_changes *changes, const uint16_t *before, size_t before_count,
		       const uint16_t *after, size_t after_count)
{
	count_missing(changes, LOSSES, before, before_count, after, after_count);
	count_missing(changes, GAINS, after, after_count, before, before_count);
}

bool key_changes_take(struct key_changes *changes, struct key_change *change)
{
	while (changes->counts && changes->next < 2 * KEYS) {
		uint32_t place = changes->next++;

		*change =
			(struct key_change){ changes->counts[place], place % KEYS, place >= GAINS };
		if (change->ports)
			return true;
	}
	free(changes->counts);
	*changes = (struct key_changes){ 0 };
	return false;
}

struct key_description key_description(const struct partition_set *set, uint16_t key)
{
	const struct partition *partition = partitions_find(set, key);
	struct key_description description;

	snprintf(description.text, sizeof(description.text), "P_Key 0x%04x, as %s members of %s",
		 key, key & PKEY_FULL ? "full" : "limited",
		 partition ? partition->name : "a partition that is not configured");
	return description;
}
