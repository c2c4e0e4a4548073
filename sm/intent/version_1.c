/* Reads version 1 of the state file, which has no stamps and whose last line counts the others. */
#include <strings.h>

#include "mad/sa.h"
#include "sm/base/memory.h"
#include "sm/intent/codec.h"
#include "sm/intent/drains.h"
#include "sm/intent/lids.h"
#include "sm/intent/words.h"

struct old_file {
	struct copy *copy;
	struct guid2lid lids; /* to find two ports with one LID */
	struct stamp stamp;
};

static bool take_lid(struct old_file *file, struct scan *scan)
{
	uint64_t guid = scan_u64(scan);
	unsigned int lid = scan_number(scan, LID_LIMIT - 1), lmc = scan_number(scan, MAX_LMC);

	if (!guid || !lid || lid % (1U << lmc) || guid2lid_find(&file->lids, guid))
		return false;
	for (unsigned int i = 0; i < 1U << lmc; i++)
		if (file->lids.owner[lid + i])
			return false;
	guid2lid_enter(&file->lids, guid, lid, lmc);
	intent_put(file->copy->intent, lid_key(lid).text, lid_value(guid, lmc).text, false,
		   file->stamp);
	return true;
}

static bool take_drain(struct old_file *file, struct scan *scan)
{
	uint64_t guid = scan_u64(scan);

	intent_put(file->copy->intent, drain_key(guid, scan_number(scan, MAX_PORTS)).text, "",
		   false, file->stamp);
	return true;
}

static bool take_group(struct old_file *file, char *words, struct scan *scan)
{
	const char *address = strsep(&words, " ");
	uint8_t mgid[GID_SIZE];
	struct draft draft;

	scan->rest = words ? words : "";
	unsigned int mlid = scan_number(scan, PERMISSIVE_LID - 1);

	if (mlid < LID_LIMIT || inet_pton(AF_INET6, address, mgid) != 1)
		return false;
	draft_begin(&draft);
	draft_bytes(&draft, mgid, sizeof(mgid));
	char *value = draft_end(&draft);

	intent_put(file->copy->intent, mlid_key(mlid).text, value, false, file->stamp);
	free(value);
	return true;
}

static bool take_line(struct old_file *file, const char *keyword, char *words)
{
	struct scan scan = { .rest = words };
	bool taken = false;

	if (!strcasecmp(keyword, "lid"))
		taken = take_lid(file, &scan);
	else if (!strcasecmp(keyword, "drain"))
		taken = take_drain(file, &scan);
	else if (!strcasecmp(keyword, "group"))
		taken = take_group(file, words, &scan);
	else if (!strcasecmp(keyword, "m_key"))
		taken = copy_take_m_key(file->copy, scan_u64(&scan));
	return taken && !scan.bad && !*scan.rest;
}

static bool take_lines(struct old_file *file, struct lines *lines, struct problem *problem)
{
	uint64_t taken = 0, count;

	for (char *words; (words = next_tidy_line(lines)); taken++) {
		const char *keyword = strsep(&words, " ");

		if (words && !strcasecmp(keyword, "end") && text_number(words, &count))
			return (count == taken && !next_tidy_line(lines)) ||
			       fail(problem, "%s:%u: lines were added or lost", lines->name,
				    lines->number);
		if (!words || !take_line(file, keyword, words))
			return fail(problem, "%s:%u: a damaged or conflicting line", lines->name,
				    lines->number);
	}
	return fail(problem, "%s:%u: the file is cut short", lines->name, lines->number);
}

/* The records get the lowest serial, and an author that stands for this very text. */
bool version_1_read(struct copy *copy, struct lines *lines, struct problem *problem)
{
	struct authors *authors = &copy->intent->authors;
	struct old_file file = {
		.copy = copy,
		.stamp = { .serial = 1, .author = digest_of(lines->next, strlen(lines->next)) },
	};

	*APPEND(authors->list, authors->count) =
		(struct author){ .id = file.stamp.author, .first = 1, .last = 1 };
	copy->intent->latest = 1;
	guid2lid_init(&file.lids);
	bool taken = take_lines(&file, lines, problem);

	guid2lid_free(&file.lids);
	return taken;
}
