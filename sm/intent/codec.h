/* The one text form of the intent, for the state file and for a copy that crosses the fabric. */
#pragma once

#include "sm/base/lines.h"
#include "sm/intent/intent.h"

enum { INTENT_VERSION = 2, STORED_KEYS = 4 };

/* Serials are microseconds, so no clock comes near this, and adding to one cannot overflow. */
#define SERIAL_LIMIT (UINT64_C(1) << 62)

/* What a text holds. */
struct copy {
	struct intent *intent;
	uint64_t since; /* it has only the records with a later serial; 0 if it is whole */
	uint64_t m_keys[STORED_KEYS]; /* only ever in a file; 0 where unused */
};

/* Free the result. */
char *copy_encode(const struct copy *copy, size_t *size);

/* Takes all of it or nothing: copy->intent is NULL on failure. `name` is for the message. */
bool copy_decode(struct copy *copy, const char *name, const char *bytes, size_t size,
		 struct problem *problem);

/* For version_1.c. */

/* The next line that has words, with one blank between two of them; NULL at the end. */
char *next_tidy_line(struct lines *lines);

bool copy_take_m_key(struct copy *copy, uint64_t key);

/* Reads the lines that follow the first. */
bool version_1_read(struct copy *copy, struct lines *lines, struct problem *problem);
