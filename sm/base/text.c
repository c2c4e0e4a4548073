/* Text from outside made harmless, and the small parsers and messages that every reader needs. */
#include "sm/base/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sm/base/memory.h"

enum { LONGEST_SUGGESTION = 96 };

bool fail(struct problem *problem, const char *format, ...)
{
	char text[sizeof(problem->text)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	text_clean(problem->text, sizeof(problem->text), text, sizeof(text));
	return false;
}

static bool is_harmless(uint32_t code)
{
	static const uint32_t banned[][2] = {
		{ 0, 0x1f }, /* control characters */
		{ 0x7f, 0x9f }, /* more of them */
		{ 0x200b, 0x200f }, /* invisible spaces and direction marks */
		{ 0x2028, 0x202e }, /* line breaks and direction overrides */
		{ 0x2066, 0x2069 }, /* direction isolates */
		{ 0xd800, 0xdfff }, /* surrogates */
		{ 0xfffe, 0xffff }, /* no characters, and not allowed in XML */
		{ 0x110000, UINT32_MAX }, /* beyond Unicode */
	};

	for (size_t i = 0; i < COUNT(banned); i++)
		if (code >= banned[i][0] && code <= banned[i][1])
			return false;
	return true;
}

/* The length of the harmless UTF-8 character that starts here, or 0. */
static size_t character_length(const uint8_t *bytes, size_t available)
{
	/* By length; a lower code has a shorter form, and only that one is valid. */
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	size_t length = 0;

	/* The first byte's leading ones count the bytes. */
	while (length < 5 && (bytes[0] << length & 0x80))
		length++;
	if (!length)
		return is_harmless(bytes[0]);
	if (length == 1 || length > 4 || length > available)
		return 0;
	uint32_t code = bytes[0] & (0x7fU >> length);
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	return code >= least[length] && is_harmless(code) ? length : 0;
}

void text_clean(char *out, size_t size, const char *text, size_t length)
{
	size_t used = 0;

	length = strnlen(text, length);
	for (size_t at = 0; at < length;) {
		size_t whole = character_length((const uint8_t *)text + at, length - at);
		size_t step = whole ? whole : 1;

		if (used + step >= size)
			break;
		if (whole)
			memmove(out + used, text + at, whole);
		else
			out[used] = isspace((unsigned char)text[at]) ? ' ' : '?';
		used += step;
		at += step;
	}
	out[used] = '\0';
	const char *trimmed = text_trim(out);
	memmove(out, trimmed, strlen(trimmed) + 1);
}

char *text_trim(char *text)
{
	size_t length = strlen(text);

	while (length && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

char *text_unquote(char *text)
{
	size_t length = strlen(text);

	if (length < 2 || !strchr("\"'", *text) || text[length - 1] != *text)
		return text;
	text[length - 1] = '\0';
	return text + 1;
}

static bool read_in_base(const char *text, int base, uint64_t *value)
{
	char *end;

	/* strtoull would also take blanks and a sign. */
	if (!isdigit((unsigned char)*text))
		return false;
	errno = 0;
	*value = strtoull(text, &end, base);
	return !errno && !*end;
}

bool text_number(const char *text, uint64_t *value)
{
	return read_in_base(text, strncasecmp(text, "0x", 2) != 0 ? 10 : 16, value);
}

bool text_c_number(const char *text, uint64_t *value)
{
	return read_in_base(text, 0, value);
}

bool text_bare_guid(const char *text, uint64_t *guid)
{
	if (strlen(text) != 16 || strspn(text, "0123456789abcdefABCDEF") != 16)
		return false;
	*guid = strtoull(text, NULL, 16);
	return true;
}

bool text_guid(const char *text, uint64_t *guid)
{
	char joined[sizeof("0x0123456789abcdef")];

	if (strlen(text) == 19 && text[4] == ':' && text[9] == ':' && text[14] == ':') {
		snprintf(joined, sizeof(joined), "0x%.4s%.4s%.4s%.4s", text, text + 5, text + 10,
			 text + 15);
		text = joined;
	}
	return !strncasecmp(text, "0x", 2) && text_number(text, guid) && *guid;
}

static int folded(char letter)
{
	return letter == '_' ? '-' : tolower((unsigned char)letter);
}

bool text_same_name(const char *a, const char *b)
{
	for (; *a && folded(*a) == folded(*b); a++)
		b++;
	return !*a && !*b;
}

/* Levenshtein's distance, blind to case. */
static size_t edit_distance(const char *a, const char *b)
{
	size_t row[LONGEST_SUGGESTION + 1], length = strnlen(b, LONGEST_SUGGESTION);

	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (size_t i = 0; a[i] && i < LONGEST_SUGGESTION; i++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			bool same =
				tolower((unsigned char)a[i]) == tolower((unsigned char)b[j - 1]);
			size_t changed = diagonal + !same;
			size_t skipped = 1 + (row[j] < row[j - 1] ? row[j] : row[j - 1]);

			diagonal = row[j];
			row[j] = changed < skipped ? changed : skipped;
		}
	}
	return row[length];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
	size_t distance = edit_distance(suggestion->typed, candidate);

	if (distance <= 2 + strlen(suggestion->typed) / 6 &&
	    (!suggestion->best || distance < suggestion->distance)) {
		suggestion->best = candidate;
		suggestion->distance = distance;
	}
}

bool text_age(const char *text, double *seconds)
{
	static const struct {
		const char *name;
		int seconds;
	} units[] = { { "s", 1 }, { "m", 60 }, { "min", 60 }, { "h", 3600 }, { "d", 86400 } };
	char *unit;
	double count = strtod(text, &unit);

	for (size_t i = 0; unit != text && count >= 0 && i < sizeof(units) / sizeof(*units); i++) {
		if (!strcmp(unit + strspn(unit, " "), units[i].name)) {
			*seconds = count * units[i].seconds;
			return true;
		}
	}
	return false;
}
