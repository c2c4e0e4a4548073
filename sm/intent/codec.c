/* Writes and reads the intent's text form. Its last line is a check of all the others. */
#include "sm/intent/codec.h"

#include <ctype.h>
#include <sys/param.h>

#include "sm/base/memory.h"
#include "sm/intent/drains.h"
#include "sm/intent/lids.h"
#include "sm/intent/partitions.h"
#include "sm/intent/tenants.h"
#include "sm/intent/words.h"

#define MAGIC "ibsm-state"

/* Between the key and the value of a record, and of a removal. */
#define IS " ="
#define WAS_REMOVED " !"

/* FNV-1a over the tidy lines, in which letter case and line endings do not count. */
static uint32_t check_further(uint32_t check, const char *text)
{
	for (; *text; text++)
		if (*text != '\n')
			check = (check ^ (*text | 0x20)) * 0x01000193U;
	return check;
}

static void write_records(FILE *out, const struct copy *copy)
{
	const struct record *record;
	struct stamp stamp = { 0 };

	for (enum record_kind kind = 0; kind < RECORD_KINDS; kind++) {
		TAILQ_FOREACH(record, &copy->intent->records[kind], link) {
			if (record->stamp.serial <= copy->since)
				continue;
			if (memcmp(&stamp, &record->stamp, sizeof(stamp)) != 0)
				fprintf(out, "at %" PRIu64 " 0x%" PRIx64 "\n", record->stamp.serial,
					record->stamp.author);
			stamp = record->stamp;
			fputs_unlocked(record->key, out);
			fputs_unlocked(record->removed ? WAS_REMOVED : IS, out);
			if (*record->value)
				fputc_unlocked(' ', out);
			fputs_unlocked(record->value, out);
			fputc_unlocked('\n', out);
		}
	}
}

char *copy_encode(const struct copy *copy, size_t *size)
{
	const struct authors *authors = &copy->intent->authors;
	char *bytes;
	FILE *out = or_die(open_memstream(&bytes, size));

	copy->intent->serial_is_open = false;
	fprintf(out, MAGIC " %d\nsince %" PRIu64 " %" PRIu64 "\n", INTENT_VERSION, copy->since,
		copy->intent->horizon);
	for (size_t i = 0; i < authors->count; i++)
		fprintf(out, "author 0x%" PRIx64 " " GUID_WORD " %" PRIu64 " %" PRIu64 "\n",
			authors->list[i].id, authors->list[i].port_guid, authors->list[i].first,
			authors->list[i].last);
	for (int i = 0; i < STORED_KEYS && copy->m_keys[i]; i++)
		fprintf(out, "m_key " GUID_WORD "\n", copy->m_keys[i]);
	write_records(out, copy);
	or_die(fflush(out) ? NULL : out);
	fprintf(out, "end 0x%08" PRIx32 "\n", check_further(0, strchr(bytes, '\n')));
	return or_die(fclose(out) ? NULL : bytes);
}

char *next_tidy_line(struct lines *lines)
{
	for (char *line; (line = lines_next(lines));) {
		char *to = line;

		for (const char *from = line; *from; from++)
			if (!isblank((unsigned char)*from))
				*to++ = *from;
			else if (to > line && to[-1] != ' ')
				*to++ = ' ';
		to -= to > line && to[-1] == ' ';
		*to = '\0';
		if (*line)
			return line;
	}
	return NULL;
}

bool copy_take_m_key(struct copy *copy, uint64_t key)
{
	for (int i = 0; key && i < STORED_KEYS; i++) {
		if (!copy->m_keys[i]) {
			copy->m_keys[i] = key;
			return true;
		}
	}
	return false;
}

/* Whether the line begins with that word. If so, `scan` gets the others. */
static bool begins(const char *line, const char *word, struct scan *scan)
{
	size_t length = strlen(word);

	if (strncasecmp(line, word, length) != 0 || line[length] != ' ')
		return false;
	*scan = (struct scan){ .rest = line + length + 1 };
	return true;
}

static bool member_is_sound(const struct record *record)
{
	struct member member;
	bool is_sound = member_read(record, &member);

	free(member.seats);
	return is_sound;
}

/* Others are read leniently, as what they tell is soon learnt again. */
static bool record_is_sound(const struct record *record)
{
	struct tenant tenant;
	struct scan key = scan_key(record);
	struct lid_record lid;

	if (record->kind == RECORD_LID)
		return lid_record_read(record, &lid);
	if (record->kind == RECORD_PARTITIONS && !record->removed)
		return partitions_record_is_sound(record);
	if (record->kind == RECORD_TENANT)
		return tenant_read(record, &tenant);
	if (record->kind == RECORD_MEMBER)
		return member_is_sound(record);
	if (record->kind != RECORD_DRAIN)
		return true;
	uint64_t guid = scan_u64(&key);

	return !strcmp(record->key, drain_key(guid, scan_number(&key, MAX_PORTS)).text);
}

/* Where the line's key ends, or NULL if it is no record. */
static char *find_sign(char *line)
{
	for (char *blank = line; (blank = strchr(blank, ' ')); blank++)
		if ((blank[1] == IS[1] || blank[1] == WAS_REMOVED[1]) &&
		    (!blank[2] || blank[2] == ' '))
			return blank;
	return NULL;
}

static bool take_record(struct copy *copy, char *line, char *sign, struct stamp stamp)
{
	const char *value = sign + strlen(IS) + (sign[strlen(IS)] == ' ');

	for (char *at = line; *at; at++) {
		if (*at < ' ' || *at > '~')
			return false;
		*at = at < sign ? (char)tolower(*at) : *at;
	}
	*sign = '\0';
	return stamp.serial > copy->since && sign - line < KEY_SIZE &&
	       !intent_find(copy->intent, line) &&
	       record_is_sound(
		       intent_put(copy->intent, line, value, sign[1] == WAS_REMOVED[1], stamp));
}

static bool take_author(struct intent *intent, struct scan *scan)
{
	struct author author;

	author.id = scan_u64(scan);
	author.port_guid = scan_u64(scan);
	author.first = scan_number(scan, SERIAL_LIMIT);
	author.last = scan_number(scan, SERIAL_LIMIT);
	if (!author.first || author.first > author.last || intent->authors.count == MOST_AUTHORS ||
	    author_find(&intent->authors, author.id))
		return false;
	*APPEND(intent->authors.list, intent->authors.count) = author;
	intent->latest = MAX(intent->latest, author.last);
	return true;
}

/* `stamp` is that of the records which follow. */
static bool take_line(struct copy *copy, char *line, struct stamp *stamp)
{
	char *sign = find_sign(line);
	struct scan scan;
	bool taken = true;

	if (sign)
		return take_record(copy, line, sign, *stamp);
	if (begins(line, "at", &scan)) {
		stamp->serial = scan_number(&scan, SERIAL_LIMIT);
		stamp->author = scan_u64(&scan);
		copy->intent->latest = MAX(copy->intent->latest, stamp->serial);
	} else if (begins(line, "since", &scan) && !stamp->serial) {
		copy->since = scan_number(&scan, SERIAL_LIMIT);
		copy->intent->horizon = scan_number(&scan, SERIAL_LIMIT);
	} else if (begins(line, "author", &scan)) {
		taken = take_author(copy->intent, &scan);
	} else {
		taken = begins(line, "m_key", &scan) && copy_take_m_key(copy, scan_u64(&scan));
	}
	return taken && !scan.bad && !*scan.rest;
}

/* No message quotes the text, which may hold keys. */
static bool take_lines(struct copy *copy, struct lines *lines, struct problem *problem)
{
	struct stamp stamp = { 0 };
	uint32_t check = 0;
	struct scan scan;

	for (char *line; (line = next_tidy_line(lines));) {
		if (begins(line, "end", &scan) && !find_sign(line))
			return (scan_u64(&scan) == check && !scan.bad && !next_tidy_line(lines)) ||
			       fail(problem, "%s:%u: lines were added, changed or lost",
				    lines->name, lines->number);
		check = check_further(check, line);
		if (!take_line(copy, line, &stamp))
			return fail(problem, "%s:%u: a damaged or conflicting line", lines->name,
				    lines->number);
		if (copy->intent->size > INTENT_SIZE_LIMIT)
			return fail(problem, "%s:%u: the records pass the limit of %d MiB",
				    lines->name, lines->number, INTENT_SIZE_LIMIT >> 20);
	}
	return fail(problem, "%s:%u: the file is cut short", lines->name, lines->number);
}

static bool take_text(struct copy *copy, struct lines *lines, struct problem *problem)
{
	const char *first = next_tidy_line(lines);
	struct scan scan;
	uint64_t version = first && begins(first, MAGIC, &scan) ? scan_u64(&scan) : 0;

	if (!version || *scan.rest)
		return fail(problem, "%s:%u: not a state file of ibsmd", lines->name,
			    lines->number ? lines->number : 1);
	if (version > INTENT_VERSION)
		return fail(problem, "%s:%u: version %" PRIu64 ", but this ibsmd reads up to %d",
			    lines->name, lines->number, version, INTENT_VERSION);
	return version == 1 ? version_1_read(copy, lines, problem)
			    : take_lines(copy, lines, problem);
}

bool copy_decode(struct copy *copy, const char *name, const char *bytes, size_t size,
		 struct problem *problem)
{
	struct lines lines;

	*copy = (struct copy){ 0 };
	if (!lines_from(&lines, name, bytes, size, problem))
		return false;
	copy->intent = intent_create();
	bool taken = take_text(copy, &lines, problem);

	lines_close(&lines);
	if (!taken) {
		intent_destroy(copy->intent);
		*copy = (struct copy){ 0 };
	}
	return taken;
}
