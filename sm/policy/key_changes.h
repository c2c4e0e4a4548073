/* Counts how many ports gain and lose each P_Key, so that the log needs one line for each key. */
#pragma once

#include "sm/config/partitions.h"

/* All zero to begin with. */
struct key_changes {
	uint32_t *counts; /* of losses by key, and then of gains; NULL while there are none */
	uint32_t next;
};

struct key_change {
	unsigned int ports;
	uint16_t key;
	bool gained;
};

/* One port goes from the first keys to the second. Empty slots may be among both. */
void key_changes_count(struct key_changes *changes, const uint16_t *before, size_t before_count,
		       const uint16_t *after, size_t after_count);

/* Gives the losses and then the gains. False after the last, with `changes` all zero again. */
bool key_changes_take(struct key_changes *changes, struct key_change *change);

/* "P_Key 0x8001, as full members of blue" */
struct key_description {
	char text[128];
};

struct key_description key_description(const struct partition_set *set, uint16_t key);
