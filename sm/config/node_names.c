/* Reads a node-name-map. */
#include "sm/config/node_names.h"

#include <string.h>

#include "sm/base/index.h"
#include "sm/base/memory.h"
#include "sm/config/syntax/reader.h"

struct name {
	uint64_t guid;
	unsigned int line;
	const char *text; /* inside the file's text */
};

struct names {
	struct lines lines;
	struct name *list; /* sorted by GUID */
	size_t count;
};

static int by_guid(const void *a, const void *b)
{
	return compare_u64(((const struct name *)a)->guid, ((const struct name *)b)->guid);
}

static int by_guid_and_line(const void *a, const void *b)
{
	const struct name *first = a, *second = b;

	return by_guid(a, b) ? by_guid(a, b) : compare_u64(first->line, second->line);
}

/* A decimal GUID must not start with 0, which makes it octal to OpenSM. */
static bool read_guid(const char *text, uint64_t *guid)
{
	return text_guid(text, guid) || (*text != '0' && text_number(text, guid));
}

static void read_name(struct reader *reader, struct names *names, char *line)
{
	char *name = line + strcspn(line, " \t\"#");
	char after_guid = *name;
	uint64_t guid;

	*name = '\0';
	if (!read_guid(line, &guid)) {
		complain(reader, "expected a node GUID such as 0x0002c90300000100, not '%.64s'",
			 line);
		return;
	}
	*name = after_guid;
	name += strspn(name, " \t");
	bool quoted = *name == '"';
	name += quoted;
	name[strcspn(name, quoted && strchr(name, '"') ? "\"" : "#")] = '\0';
	text_clean(name, strlen(name) + 1, name, strlen(name));
	if (*name)
		*APPEND(names->list, names->count) = (struct name){ guid, reader->line, name };
}

/* As in the diagnostics, the first name given to a node counts. */
static void sort_and_drop_repeats(struct names *names)
{
	size_t kept = 0;

	sort(names->list, names->count, sizeof(*names->list), by_guid_and_line);
	for (size_t i = 0; i < names->count; i++)
		if (!kept || names->list[i].guid != names->list[kept - 1].guid)
			names->list[kept++] = names->list[i];
	names->count = kept;
}

struct names *names_load(const char *path, FILE *messages)
{
	struct reader reader = { .messages = messages };
	struct lines lines;

	if (!reader_open(&reader, &lines, path))
		return NULL;
	struct names *names = allocate(1, sizeof(*names));

	names->lines = lines;
	for (char *line; (line = reader_next_line(&reader, &names->lines));) {
		line = text_trim(line);
		if (*line && *line != '#')
			read_name(&reader, names, line);
	}
	if (reader.errors) {
		names_free(names);
		return NULL;
	}
	sort_and_drop_repeats(names);
	return names;
}

void names_free(struct names *names)
{
	if (!names)
		return;
	lines_close(&names->lines);
	free(names->list);
	free(names);
}

const char *names_find(const struct names *names, uint64_t node_guid)
{
	const struct name wanted = { .guid = node_guid }, *found = NULL;

	if (names && names->count)
		found = bsearch(&wanted, names->list, names->count, sizeof(wanted), by_guid);
	return found ? found->text : NULL;
}
