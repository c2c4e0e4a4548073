/* A setting is one row of a table, from which come its name, its check and its help. */
#pragma once

#include <stdio.h>

#include "sm/base/lines.h"
#include "sm/base/memory.h"

enum { CONFIG_SIZE_LIMIT = 16 << 20, MAX_MESSAGES = 200 };

/* Where text is being read, and what has been wrong so far. */
struct reader {
	FILE *messages;
	const char *file; /* NULL on the command line */
	unsigned int line; /* 0 for the file as a whole */
	unsigned int errors, notes;
};

enum setting_place { ANYWHERE, FLAG_ONLY, FILE_ONLY };

/* A table ends with a row that has no name. */
struct setting {
	const char *name;
	void (*read)(struct reader *reader, const struct setting *setting, void *value, char *text);
	size_t offset, size;
	uint64_t least, most;
	const char *argument, *help; /* for --help; `argument` also holds the words of a choice */
	enum setting_place place;
	bool list; /* it may be repeated, and may go on over several lines */
};

#define FIELD(type, member) .offset = offsetof(type, member), .size = sizeof(((type *)0)->member)

/* Both print one line. `complain` counts an error and is always false. */
PRINTF_LIKE(2) bool complain(struct reader *reader, const char *format, ...);
PRINTF_LIKE(2) void remark(struct reader *reader, const char *format, ...);

/* lines_open, with a complaint on failure. */
bool reader_open(struct reader *reader, struct lines *lines, const char *path);

/* "; did you mean ...?", or nothing. */
struct hint {
	char text[96];
};

struct hint hint_of(const struct suggestion *suggestion);

/* Letter case does not count, and '_' is as good as '-'. */
bool same_name(const char *a, const char *b);

/* Offers every other name to `suggestion`. */
const struct setting *setting_find(const struct setting *table, struct suggestion *suggestion);

void setting_apply(struct reader *reader, const struct setting *setting, void *owner, char *text);
void setting_store(const struct setting *setting, void *value, uint64_t number);

/* Stops at the first wrong flag. If `operand` is not NULL, it takes one word that is no flag. */
bool flags_read(struct reader *reader, const struct setting *table, void *owner, int argc,
		char **argv, char **operand);
void flags_print(FILE *out, const struct setting *table);

/* As OpenSM reads numbers: decimal, 0x, or octal after a 0. */
bool text_c_number(const char *text, uint64_t *value);

/* 0x and up to 16 digits, or four groups of digits with colons between. */
bool text_guid(const char *text, uint64_t *guid);

typedef void read_value(struct reader *, const struct setting *, void *value, char *text);
read_value read_yes_no, read_number, read_secret, read_choice, read_guid, read_text, read_path;
