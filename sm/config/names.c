/* Reads a node-name-map. */
#include "sm/config/names.h"

#include <string.h>

#include "sm/base/index.h"
#include "sm/config/settings.h"

struct name {
	uint64_t guid;
	unsigned int line;
	const char *text; /* inside the file's text */
};

struct names {
	struct lines lines;
	struct name *list; /* by GUID, then by line */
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

static void read_name(struct reader *reader, struct names *names, char *line)
{
	char *name = line + strcspn(line, " \t\"#");
	char after_guid = *name;
	uint64_t guid;

	*name = '\0';
	if (!text_guid(line, &guid) && (*line == '0' || !text_number(line, &guid))) {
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

struct names *names_load(const char *path, FILE *messages)
{
	struct names *names = allocate(1, sizeof(*names));
	struct reader reader = { .messages = messages };
	size_t kept = 0;

	if (reader_open(&reader, &names->lines, path)) {
		for (char *line; (line = lines_next(&names->lines));) {
			reader.line = names->lines.number;
			line = text_trim(line);
			if (*line && *line != '#')
				read_name(&reader, names, line);
		}
	}
	/* As in the diagnostics, the first name given to a node counts. */
	sort(names->list, names->count, sizeof(*names->list), by_guid_and_line);
	for (size_t i = 0; i < names->count; i++)
		if (!kept || names->list[i].guid != names->list[kept - 1].guid)
			names->list[kept++] = names->list[i];
	names->count = kept;
	if (!reader.errors)
		return names;
	names_free(names);
	return NULL;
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
