/* Writes and reads the words of records. */
#include "sm/intent/words.h"

#include <ctype.h>
#include <string.h>

#include "sm/base/memory.h"

enum { NUMBER_SIZE = 24 };

void draft_begin(struct draft *draft)
{
	draft->file = or_die(open_memstream(&draft->text, &draft->size));
}

/* Every word is written with a blank after it, and draft_end cuts the last. */
void draft_number(struct draft *draft, uint64_t number)
{
	fprintf(draft->file, "%" PRIu64 " ", number);
}

void draft_guid(struct draft *draft, uint64_t guid)
{
	fprintf(draft->file, GUID_WORD " ", guid);
}

void draft_bytes(struct draft *draft, const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		fprintf(draft->file, "%02x", ((const uint8_t *)bytes)[i]);
	fputc(' ', draft->file);
}

/* As in a URL's query. The quote in front keeps an empty text a word. */
void draft_text(struct draft *draft, const char *text, size_t size)
{
	fputc('\'', draft->file);
	for (size_t i = 0; i < size && text[i]; i++) {
		unsigned char byte = text[i];

		if (byte < ' ' || byte > '~' || byte == '%' || byte == '+')
			fprintf(draft->file, "%%%02x", byte);
		else
			fputc(byte == ' ' ? '+' : byte, draft->file);
	}
	fputc(' ', draft->file);
}

char *draft_end(struct draft *draft)
{
	char *text = or_die(fclose(draft->file) ? NULL : draft->text);

	if (draft->size)
		text[draft->size - 1] = '\0';
	return text;
}

bool draft_store(struct draft *draft, struct intent *intent, const char *key)
{
	char *value = draft_end(draft);
	bool changed = intent_set(intent, key, value);

	free(value);
	return changed;
}

/* Returns where the word begins. */
static const char *next_word(struct scan *scan, size_t *length)
{
	const char *word = scan->rest;

	*length = strcspn(word, " ");
	scan->rest += *length + (word[*length] == ' ');
	return word;
}

struct scan scan_key(const struct record *record)
{
	struct scan scan = { .rest = record->key };
	size_t length;

	next_word(&scan, &length);
	return scan;
}

struct scan scan_value(const struct record *record)
{
	return (struct scan){ .rest = record->value };
}

uint64_t scan_number(struct scan *scan, uint64_t most)
{
	char text[NUMBER_SIZE] = "";
	uint64_t number = 0;
	size_t length;
	const char *word = next_word(scan, &length);

	if (length < sizeof(text))
		memcpy(text, word, length);
	scan->bad |= !text_number(text, &number) || number > most;
	return scan->bad ? 0 : number;
}

static uint8_t hex_byte(struct scan *scan, const char *digits)
{
	if (!isxdigit((unsigned char)digits[0]) || !isxdigit((unsigned char)digits[1])) {
		scan->bad = true;
		return 0;
	}
	return strtoul((char[]){ digits[0], digits[1], '\0' }, NULL, 16);
}

void scan_bytes(struct scan *scan, void *bytes, size_t size)
{
	size_t length;
	const char *word = next_word(scan, &length);

	scan->bad |= length != 2 * size;
	for (size_t i = 0; i < size; i++)
		((uint8_t *)bytes)[i] = scan->bad ? 0 : hex_byte(scan, word + 2 * i);
}

void scan_text(struct scan *scan, char *text, size_t size)
{
	size_t length, used = 0;
	const char *word = next_word(scan, &length);

	scan->bad |= *word != '\'';
	for (size_t i = 1; !scan->bad && i < length && used + 1 < size; i++) {
		if (word[i] == '%') {
			text[used++] = (char)hex_byte(scan, word + i + 1);
			i += 2;
		} else {
			text[used++] = word[i] == '+' ? ' ' : word[i];
		}
	}
	text[used] = '\0';
}
