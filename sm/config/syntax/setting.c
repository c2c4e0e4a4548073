/* Finds a setting in its table, and reads the common kinds of value. */
#include "sm/config/syntax/setting.h"

#include <inttypes.h>
#include <string.h>

#include "mad/speed.h"

const struct setting *setting_find(const struct setting *table, const char *name)
{
	for (const struct setting *setting = table; setting->name; setting++)
		if (text_same_name(setting->name, name))
			return setting;
	return NULL;
}

struct suggestion setting_nearest(const struct setting *table, const char *name)
{
	struct suggestion near = { .typed = name };

	for (const struct setting *setting = table; setting->name; setting++)
		suggestion_offer(&near, setting->name);
	return near;
}

/* Stops at the first wrong item. */
static void read_list(struct reader *reader, const struct setting *setting, void *value, char *text)
{
	unsigned int errors = reader->errors;

	for (char *item; reader->errors == errors && (item = strsep(&text, ", \t"));)
		if (*item)
			setting->read(reader, setting, value, item);
}

void setting_apply(struct reader *reader, const struct setting *setting, void *owner,
		   const char *text)
{
	void *value = (char *)owner + setting->offset;
	char *copy = or_die(strdup(text));

	if (setting->list)
		read_list(reader, setting, value, copy);
	else if (*copy || setting->may_be_empty)
		setting->read(reader, setting, value, copy);
	else
		complain(reader, "%s needs a value", setting->name);
	free(copy);
}

void read_yes_no(struct reader *reader, const struct setting *setting, void *value, char *text)
{
	static const char *const words[] = { "no", "yes", "false", "true", "off", "on", "0", "1" };

	for (size_t i = 0; i < COUNT(words); i++) {
		if (text_same_name(text, words[i])) {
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
		number_store(value, setting->size, number);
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

void read_choice(struct reader *reader, const struct setting *setting, void *value, char *text)
{
	uint64_t number = setting->least;

	for (const char *word = setting->argument; *word; number++) {
		size_t length = strcspn(word, "|");

		if (strlen(text) == length && !strncasecmp(text, word, length)) {
			number_store(value, setting->size, number);
			return;
		}
		word += length + (word[length] == '|');
	}
	complain(reader, "%s must be one of %s, not '%.64s'", setting->name, setting->argument,
		 text);
}

void read_rate(struct reader *reader, const struct setting *key, void *value, char *text)
{
	uint8_t *code = value;
	uint32_t mbps = 0;
	uint64_t gbps;

	if (!strcmp(text, "2.5"))
		mbps = 2500;
	else if (text_number(text, &gbps) && gbps < UINT16_MAX)
		mbps = (uint32_t)gbps * 1000;
	*code = rate_code_at_most(mbps);
	if (rate_code_mbps(*code) != mbps)
		complain(reader,
			 "%s must be a link rate in Gb/s, such as 2.5, 10, 56 or 200, not '%.64s'",
			 key->name, text);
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

void read_path(struct reader *reader, const struct setting *setting, void *value, char *text)
{
	const char *slash = reader->file ? strrchr(reader->file, '/') : NULL;

	if (!slash || *text == '/') {
		read_text(reader, setting, value, text);
		return;
	}
	int folder_length = (int)(slash - reader->file);
	size_t size = folder_length + strlen("/") + strlen(text) + 1;
	char **path = value;

	*path = reallocate(*path, size, 1);
	snprintf(*path, size, "%.*s/%s", folder_length, reader->file, text);
}
