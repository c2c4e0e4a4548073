/* Text from outside made harmless, and the small parsers and messages that every reader needs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* Why something failed, in words for the operator. */
struct problem {
	char text[512];
};

/* Always false, so that a failing function can return it. The text is cleaned. */
PRINTF_LIKE(2) bool fail(struct problem *problem, const char *format, ...);

/*
 * Copies up to `length` bytes, or to a NUL, as valid UTF-8 on one line: control characters,
 * direction marks and bad bytes become '?', and blanks at either end go. May work in place.
 */
void text_clean(char *out, size_t size, const char *text, size_t length);

/* Cuts blanks from both ends, in place. */
char *text_trim(char *text);

/* Cuts a pair of single or double quotes from the ends, in place. */
char *text_unquote(char *text);

/* The whole text as a decimal or 0x number. */
bool text_number(const char *text, uint64_t *value);

/* The same as C and OpenSM read it, so a leading 0 means octal. */
bool text_c_number(const char *text, uint64_t *value);

/* 0x and up to 16 digits, or four groups of digits with colons between. Never 0. */
bool text_guid(const char *text, uint64_t *guid);

/* Exactly 16 hex digits, with no 0x. */
bool text_bare_guid(const char *text, uint64_t *guid);

/* "90s", "10m", "2h" or "1d". */
bool text_age(const char *text, double *seconds);

/* Letter case does not count, and '_' is as good as '-'. */
bool text_same_name(const char *a, const char *b);

/* Looks for the near name to suggest: start with { .typed = ... }, and offer each candidate. */
struct suggestion {
	const char *typed, *best;
	size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);
