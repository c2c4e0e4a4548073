/* The text form of what outlives the manager. The last line counts the others, to show a cut. */
#include "sm/stored/stored.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "sm/base/lines.h"
#include "sm/base/memory.h"

enum { MOST_WORDS = 4 };

#define MAGIC "ibsm-state"

void stored_init(struct stored *stored)
{
	*stored = (struct stored){ 0 };
	guid2lid_init(&stored->lids);
}

void stored_free(struct stored *stored)
{
	guid2lid_free(&stored->lids);
	free(stored->drains);
	free(stored->groups);
	*stored = (struct stored){ 0 };
}

static size_t write_lids(FILE *out, const uint64_t *owner)
{
	size_t written = 0;

	for (unsigned int lid = 1, count; lid < LID_LIMIT; lid += count) {
		for (count = 1; lid + count < LID_LIMIT && owner[lid + count] == owner[lid];)
			count++;
		if (!owner[lid])
			continue;
		fprintf(out, "lid 0x%016" PRIx64 " %u %d\n", owner[lid], lid, ffs(count) - 1);
		written++;
	}
	return written;
}

char *stored_encode(const struct stored *stored, size_t *size)
{
	char *bytes, mgid[INET6_ADDRSTRLEN];
	FILE *out = or_die(open_memstream(&bytes, size));
	size_t records = stored->drain_count + stored->group_count;

	fprintf(out, MAGIC " %d\n", STORED_VERSION);
	records += write_lids(out, stored->lids.owner);
	for (size_t i = 0; i < stored->drain_count; i++)
		fprintf(out, "drain 0x%016" PRIx64 " %u\n", stored->drains[i].node_guid,
			stored->drains[i].port);
	for (size_t i = 0; i < stored->group_count; i++)
		fprintf(out, "group %s 0x%04x\n",
			inet_ntop(AF_INET6, stored->groups[i].mgid, mgid, sizeof(mgid)),
			stored->groups[i].mlid);
	for (int i = 0; i < STORED_KEYS && stored->m_keys[i]; i++, records++)
		fprintf(out, "m_key 0x%016" PRIx64 "\n", stored->m_keys[i]);
	fprintf(out, "end %zu\n", records);
	return or_die(fclose(out) ? NULL : bytes);
}

struct record {
	const char *words[MOST_WORDS];
	uint64_t numbers[MOST_WORDS];
	unsigned int count, numeric; /* `numeric` has a bit for each word that is a number */
};

/* False at the end of the file. */
static bool next_record(struct lines *lines, struct record *record)
{
	*record = (struct record){ 0 };
	for (char *line; !record->count && (line = lines_next(lines));) {
		char *rest;

		for (char *word = strtok_r(line, " \t", &rest); word;
		     word = strtok_r(NULL, " \t", &rest), record->count++) {
			if (record->count >= MOST_WORDS)
				continue;
			record->words[record->count] = word;
			if (text_number(word, &record->numbers[record->count]))
				record->numeric |= 1U << record->count;
		}
	}
	return record->count > 0;
}

/* Whether it is that keyword and so many numbers. */
static bool has_form(const struct record *record, const char *keyword, unsigned int numbers)
{
	return record->count == numbers + 1 && !strcasecmp(record->words[0], keyword) &&
	       record->numeric == (2U << numbers) - 2;
}

static bool take_lid(struct guid2lid *cache, uint64_t guid, uint64_t lid, uint64_t lmc)
{
	if (!guid || !lid || lid >= LID_LIMIT || lmc > MAX_LMC || lid % (1U << lmc) ||
	    guid2lid_find(cache, guid))
		return false;
	for (unsigned int i = 0; i < 1U << lmc; i++)
		if (cache->owner[lid + i])
			return false;
	guid2lid_enter(cache, guid, lid, lmc);
	return true;
}

static bool take_group(struct stored *stored, const struct record *record)
{
	struct stored_group group = { .mlid = record->numbers[2] };

	if (record->count != 3 || !(record->numeric & 1U << 2) || record->numbers[2] < LID_LIMIT ||
	    record->numbers[2] >= PERMISSIVE_LID ||
	    inet_pton(AF_INET6, record->words[1], group.mgid) != 1)
		return false;
	*APPEND(stored->groups, stored->group_count) = group;
	return true;
}

static bool take_key(struct stored *stored, uint64_t key)
{
	for (int i = 0; key && i < STORED_KEYS; i++) {
		if (!stored->m_keys[i]) {
			stored->m_keys[i] = key;
			return true;
		}
	}
	return false;
}

static bool take_record(struct stored *stored, const struct record *record)
{
	const uint64_t *numbers = record->numbers;

	if (has_form(record, "lid", 3))
		return take_lid(&stored->lids, numbers[1], numbers[2], numbers[3]);
	if (has_form(record, "m_key", 1))
		return take_key(stored, numbers[1]);
	if (!strcasecmp(record->words[0], "group"))
		return take_group(stored, record);
	if (!has_form(record, "drain", 2) || numbers[2] > MAX_PORTS)
		return false;
	*APPEND(stored->drains, stored->drain_count) =
		(struct stored_drain){ .node_guid = numbers[1], .port = numbers[2] };
	return true;
}

/* No message quotes the file, which holds keys. */
static bool take_file(struct stored *stored, struct lines *lines, struct problem *problem)
{
	struct record record;

	if (!next_record(lines, &record) || !has_form(&record, MAGIC, 1))
		return fail(problem, "%s:%u: not a state file of ibsmd", lines->name,
			    lines->number ? lines->number : 1);
	if (record.numbers[1] != STORED_VERSION)
		return fail(problem, "%s:%u: version %" PRIu64 ", but this ibsmd reads version %d",
			    lines->name, lines->number, record.numbers[1], STORED_VERSION);
	for (uint64_t taken = 0; next_record(lines, &record); taken++) {
		if (has_form(&record, "end", 1))
			return (record.numbers[1] == taken && !next_record(lines, &record)) ||
			       fail(problem, "%s:%u: lines were added or lost", lines->name,
				    lines->number);
		if (!take_record(stored, &record))
			return fail(problem, "%s:%u: a damaged or conflicting line", lines->name,
				    lines->number);
	}
	return fail(problem, "%s:%u: the file is cut short", lines->name, lines->number);
}

bool stored_decode(struct stored *stored, const char *name, const char *bytes, size_t size,
		   struct problem *problem)
{
	struct lines lines;

	stored_init(stored);
	if (!lines_from(&lines, name, bytes, size, problem))
		return false;
	bool taken = take_file(stored, &lines, problem);
	lines_close(&lines);
	if (!taken) {
		stored_free(stored);
		stored_init(stored);
	}
	stored->lids.changed = false;
	return taken;
}
