/* What a manager keeps in its state file: the intent, and the M_Keys, which no peer is given. */
#pragma once

#include "sm/intent/codec.h"
#include "sm/intent/lids.h"

enum { STORED_SIZE_LIMIT = INTENT_SIZE_LIMIT + (1 << 20) };

struct stored {
	struct intent *intent;
	struct guid2lid lids; /* ahead of the intent until lids_store */
	uint64_t m_keys[STORED_KEYS]; /* that ports may hold, newest first; 0 where unused */
};

void stored_init(struct stored *stored);
void stored_free(struct stored *stored);

/* Free the result. */
char *stored_encode(const struct stored *stored, size_t *size);

/* Initialises `stored`, which is left empty on failure. `name` is for the message. */
bool stored_decode(struct stored *stored, const char *name, const char *bytes, size_t size,
		   struct problem *problem);
