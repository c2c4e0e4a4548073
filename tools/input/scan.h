/* Takes a line apart from left to right. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "mad/speed.h"

/* Takes out a terminal's colour codes. */
char *strip_escapes(char *line);

char *skip_blanks(char *text);

/* Each moves on past what it wants, and any blanks before that, if it is there. Case is free. */
bool take_word(char **at, const char *word);
bool take_hex(char **at, uint64_t *value);
bool take_number(char **at, unsigned int *value); /* decimal; 65535 stands for all above it */

/* "4xHDR" or "4x HDR". A speed that is not known is no error. */
bool take_rate(char **at, struct link_rate *rate);

/* Cuts out the text between the first quote and the last; NULL if there is none. */
char *take_description(char **at);
