/* Reads a command line by a table of settings. */
#pragma once

#include "sm/config/syntax/setting.h"

/* Stops at the first wrong flag. If `operand` is not NULL, it takes one word that is no flag. */
bool flags_read(struct reader *reader, const struct setting *table, void *owner, int argc,
		char **argv, char **operand);

void flags_print(FILE *out, const struct setting *table);
