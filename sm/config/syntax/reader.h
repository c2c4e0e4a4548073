/* Keeps the place in a file or command line that is being read, and reports mistakes there. */
#pragma once

#include <stdio.h>

#include "sm/base/lines.h"

enum { CONFIG_SIZE_LIMIT = 16 << 20, MAX_MESSAGES = 200 };

struct reader {
	FILE *messages;
	const char *file; /* NULL on the command line */
	unsigned int line; /* 0 for the file as a whole */
	unsigned int errors, notes;
};

/* Both print one line. `complain` counts an error and is always false. */
PRINTF_LIKE(2) bool complain(struct reader *reader, const char *format, ...);
PRINTF_LIKE(2) void remark(struct reader *reader, const char *format, ...);

/* No further error would be shown, so there is no point in reading on. */
static inline bool reader_gave_up(const struct reader *reader)
{
	return reader->errors > MAX_MESSAGES;
}

/* lines_open, with a complaint on failure. */
bool reader_open(struct reader *reader, struct lines *lines, const char *path);

/* lines_next, and messages are then about that line. NULL too once the reader has given up. */
char *reader_next_line(struct reader *reader, struct lines *lines);

/*
 * Looks through a file that has just been opened. If most of its lines are "key value", it makes
 * one complaint that names the `expected` form, in place of one for every line.
 */
bool reader_refuses_opensm_conf(struct reader *reader, const struct lines *lines,
				const char *expected);

struct hint {
	char text[96];
};

/* To end a complaint with: "; did you mean ...?", or nothing. */
struct hint did_you_mean(const struct suggestion *suggestion);
