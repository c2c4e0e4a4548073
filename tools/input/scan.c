/* Takes a line apart from left to right. */
#include "tools/input/scan.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

char *strip_escapes(char *line)
{
	char *to = line;

	for (const char *at = line; *at;) {
		if (at[0] == '\033' && at[1] == '[') {
			at += 2 + strspn(at + 2, "0123456789;?");
			at += isalpha((unsigned char)*at) != 0;
		} else {
			*to++ = *at++;
		}
	}
	*to = '\0';
	return line;
}

char *skip_blanks(char *text)
{
	return text + strspn(text, " \t");
}

bool take_word(char **at, const char *word)
{
	char *start = skip_blanks(*at);

	if (strncasecmp(start, word, strlen(word)) != 0)
		return false;
	*at = start + strlen(word);
	return true;
}

bool take_hex(char **at, uint64_t *value)
{
	char *start = skip_blanks(*at);

	if (!isxdigit((unsigned char)*start))
		return false;
	*value = strtoull(start, at, 16);
	return true;
}

bool take_number(char **at, unsigned int *value)
{
	char *start = skip_blanks(*at);

	if (!isdigit((unsigned char)*start))
		return false;
	unsigned long number = strtoul(start, at, 10);
	*value = number < UINT16_MAX ? number : UINT16_MAX;
	return true;
}

bool take_rate(char **at, struct link_rate *rate)
{
	unsigned int lanes = 0;

	if (!(take_number(at, &lanes) && take_word(at, "x")) && !take_word(at, "??"))
		return false;
	char *speed = skip_blanks(*at);
	size_t length = strcspn(speed, " \t");

	*at = speed + length;
	*rate = (struct link_rate){ .lanes = lanes <= 12 ? lanes : 0 };
	/* FDR10 comes after FDR, with whose name it begins. */
	for (enum speed each = SDR; each < SPEEDS; each++)
		if (!strncasecmp(speed, speed_name(each), strlen(speed_name(each))))
			rate->speed = each;
	return length >= strlen("SDR");
}

char *take_description(char **at)
{
	char *first = strchr(*at, '"'), *last = strrchr(*at, '"');

	if (first == last)
		return NULL;
	*last = '\0';
	*at = last + 1;
	return first + 1;
}
