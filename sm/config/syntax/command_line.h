/* Reads the command line of any of our programs by a table of settings. */
#pragma once

#include "sm/config/syntax/setting.h"

struct command_line {
	const struct setting *flags;
	void *owner;

	/* Takes a word that is no flag, or returns false if none is expected. NULL takes none. */
	bool (*take_word)(struct reader *reader, void *owner, char *word);

	/* Hears of each flag before its value is stored. May be NULL. */
	void (*note_flag)(void *owner, const struct setting *flag);

	/* Complains of an unknown flag and returns true, if it is another program's. May be NULL.
	 */
	bool (*explain_foreign)(struct reader *reader, const char *flag);

	/* As getopt_long has it: a flag may be cut short, and any word may be its value. */
	bool like_getopt;
};

/* Stops at the first mistake. After a bare "--", no word is a flag. */
bool flags_read(struct reader *reader, const struct command_line *syntax, int argc, char **argv);

/* Lists the flags that have a help text. The second prints one line of such a list. */
void flags_print(FILE *out, const struct setting *flags);
void help_line(FILE *out, const char *prefix, const char *name, const char *usage,
	       const char *purpose);
