/* What outlives the manager, and its versioned text form. */
#pragma once

#include "sm/base/text.h"
#include "sm/fabric/lids.h"

enum { STORED_VERSION = 1, STORED_KEYS = 4, STORED_SIZE_LIMIT = 16 << 20 };

struct stored_drain {
	uint64_t node_guid;
	uint8_t port; /* 0 for a whole switch */
};

struct stored_group {
	uint8_t mgid[16];
	uint16_t mlid;
};

struct stored {
	struct guid2lid lids;
	struct stored_drain *drains;
	size_t drain_count;
	struct stored_group *groups; /* so that a restart gives each group its old MLID */
	size_t group_count;
	uint64_t m_keys[STORED_KEYS]; /* that ports may hold, newest first; 0 where unused */
};

void stored_init(struct stored *stored);
void stored_free(struct stored *stored);

/* Free the result. */
char *stored_encode(const struct stored *stored, size_t *size);

/* Initialises `stored`, which is left empty on failure. `name` is for the message. */
bool stored_decode(struct stored *stored, const char *name, const char *bytes, size_t size,
		   struct problem *problem);
