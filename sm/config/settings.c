/* The kinds of value that settings have, and the messages about them. */
#include "sm/config/settings.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

static void say(const struct reader *reader, const char *label, const char *format, va_list values)
{
	struct problem cause, line;

	vsnprintf(cause.text, sizeof(cause.text), format, values);
	if (!reader->file)
		fail(&line, "%s%s", label, cause.text);
	else if (!reader->line)
		fail(&line, "%s: %s%s", reader->file, label, cause.text);
	else
		fail(&line, "%s:%u: %s%s", reader->file, reader->line, label, cause.text);
	fprintf(reader->messages, "%s\n", line.text);
}

bool complain(struct reader *reader, const char *format, ...)
{
	va_list values;

	va_start(values, format);
	if (reader->errors < MAX_MESSAGES)
		say(reader, "", format, values);
	else if (reader->errors == MAX_MESSAGES)
		fprintf(reader->messages, "more than %d errors; the rest are not shown\n",
			MAX_MESSAGES);
	va_end(values);
	reader->errors++;
	return false;
}

void remark(struct reader *reader, const char *format, ...)
{
	va_list values;

	va_start(values, format);
	if (reader->notes++ < MAX_MESSAGES)
		say(reader, "note: ", format, values);
	va_end(values);
}

bool reader_open(struct reader *reader, struct lines *lines, const char *path)
{
	struct problem problem;

	reader->file = NULL;
	reader->line = 0;
	if (!lines_open(lines, path, CONFIG_SIZE_LIMIT, &problem))
		return complain(reader, "%s", problem.text);
	reader->file = path;

	/* Text that is pasted from a web page brings no-break spaces along. */
	char *to = lines->next;
	for (const char *from = to; *from; from++) {
		bool no_break = !strncmp(from, "\xc2\xa0", 2);

		*to++ = no_break ? ' ' : *from;
		from += no_break;
	}
	*to = '\0';
	return true;
}

struct hint hint_of(const struct suggestion *suggestion)
{
	struct hint hint = { "" };

	if (suggestion->best)
		snprintf(hint.text, sizeof(hint.text), "; did you mean %s?", suggestion->best);
	return hint;
}

static int folded(char letter)
{
	return letter == '_' ? '-' : tolower((unsigned char)letter);
}

bool same_name(const char *a, const char *b)
{
	for (; *a && folded(*a) == folded(*b); a++)
		b++;
	return !*a && !*b;
}

const struct setting *setting_find(const struct setting *table, struct suggestion *suggestion)
{
	for (const struct setting *setting = table; setting->name; setting++)
		if (same_name(setting->name, suggestion->typed))
			return setting;
	for (const struct setting *setting = table; setting->name; setting++)
		suggestion_offer(suggestion, setting->name);
	return NULL;
}

void setting_apply(struct reader *reader, const struct setting *setting, void *owner, char *text)
{
	if (*text || setting->list)
		setting->read(reader, setting, (char *)owner + setting->offset, text);
	else
		complain(reader, "%s needs a value", setting->name);
}

void setting_store(const struct setting *setting, void *value, uint64_t number)
{
	if (setting->size == sizeof(uint8_t))
		*(uint8_t *)value = (uint8_t)number;
	else if (setting->size == sizeof(uint16_t))
		*(uint16_t *)value = (uint16_t)number;
	else if (setting->size == sizeof(uint32_t))
		*(uint32_t *)value = (uint32_t)number;
	else
		*(uint64_t *)value = number;
}

bool text_c_number(const char *text, uint64_t *value)
{
	char *end;

	errno = 0;
	*value = strtoull(text, &end, 0);
	return isdigit((unsigned char)*text) && !errno && !*end;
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

void read_yes_no(struct reader *reader, const struct setting *setting, void *value, char *text)
{
	static const char *const words[] = { "no", "yes", "false", "true", "off", "on", "0", "1" };

	for (size_t i = 0; i < COUNT(words); i++) {
		if (same_name(text, words[i])) {
			*(bool *)value = i % 2;
			return;
		}
	}
	complain(reader, "%s must be yes or no, not '%.64s'", setting->name, text);
}

void read_number(struct reader *reader, const struct setting *setting, void *value, char *text)
{
	uint64_t number;

	if (text_number(text, &number) && number >= setting->least && number <= setting->most)
		setting_store(setting, value, number);
	else
		complain(reader, "%s must be a number from %" PRIu64 " to %" PRIu64 ", not '%.64s'",
			 setting->name, setting->least, setting->most, text);
}

void read_secret(struct reader *reader, const struct setting *setting, void *value, char *text)
{
	if (!text_number(text, value) || *(uint64_t *)value < setting->least)
		complain(reader, "%s must be a 64-bit number%s, decimal or with 0x", setting->name,
			 setting->least ? " other than 0" : "");
}

/* The first word has the value `least`, the second one more, and so on. */
void read_choice(struct reader *reader, const struct setting *setting, void *value, char *text)
{
	uint64_t number = setting->least;

	for (const char *word = setting->argument; *word; number++) {
		size_t length = strcspn(word, "|");

		if (strlen(text) == length && !strncasecmp(text, word, length)) {
			setting_store(setting, value, number);
			return;
		}
		word += length + (word[length] == '|');
	}
	complain(reader, "%s must be one of %s, not '%.64s'", setting->name, setting->argument,
		 text);
}

void read_guid(struct reader *reader, const struct setting *setting, void *value, char *text)
{
	if (!text_guid(text, value))
		complain(reader, "%s must look like 0x0002c90300000011, not '%.64s'", setting->name,
			 text);
}

void read_text(struct reader *reader, const struct setting *setting, void *value, char *text)
{
	(void)reader, (void)setting;
	free(*(char **)value);
	*(char **)value = or_die(strdup(text));
}

/* In a file, a relative path starts from that file's folder. */
void read_path(struct reader *reader, const struct setting *setting, void *value, char *text)
{
	const char *slash = reader->file && *text != '/' ? strrchr(reader->file, '/') : NULL;
	size_t folder = slash ? (size_t)(slash + 1 - reader->file) : 0;
	size_t size = folder + strlen(text) + 1;
	char *path = allocate(size, 1);

	snprintf(path, size, "%.*s%s", (int)folder, slash ? reader->file : "", text);
	read_text(reader, setting, value, path);
	free(path);
}
