/* Reads the rows of a sheet, however a spreadsheet has saved it, and finds its heading. */
#include "sm/cabling/sheet.h"

#include <ctype.h>
#include <iconv.h>
#include <stdio.h>
#include <string.h>

#include "sm/base/memory.h"

#define SEPARATORS ",;\t"
#define SEPARATOR_HINT "sep="
#define COLUMNS_WANTED "the columns From, From Port, To and To Port"

enum { LAST_HEADING_LINE = 100, WORD_SIZE = 32 };

static const char *const role_names[] = { "From", "From Port", "To", "To Port" };

/* NULL if the bytes are not in that encoding. */
static char *to_utf8(const char *encoding, const char *bytes, size_t *size)
{
	iconv_t converter = iconv_open("UTF-8", encoding);
	size_t left = *size, room = 3 * left;

	if ((intptr_t)converter == -1)
		return NULL;
	char *text = allocate(room + 1, 1), *from = (char *)bytes, *to = text;
	bool converted = iconv(converter, &from, &left, &to, &room) != (size_t)-1;

	iconv_close(converter);
	if (converted) {
		*size = (size_t)(to - text);
		return text;
	}
	free(text);
	return NULL;
}

/* Excel's plain "CSV" is Windows-1252. lines_from knows UTF-16, which is full of NULs. */
static bool open_lines(struct lines *lines, const char *name, const char *bytes, size_t size,
		       struct problem *problem)
{
	char *text = to_utf8("UTF-8", bytes, &size);

	if (!text && !memchr(bytes, '\0', size))
		text = to_utf8("WINDOWS-1252", bytes, &size);
	bool opened = lines_from(lines, name, text ? text : bytes, size, problem);

	free(text);
	return opened;
}

static void clear_row(struct row *row)
{
	while (row->count)
		free(row->cells[--row->count]);
}

/* A stray quote is closed by some later row's, and its cell then holds the rows between. */
static bool holds_rows(const char *cell, char separator)
{
	size_t separators = 0;

	for (const char *at = strchr(cell, '\n'); at && *at; at++)
		separators += *at == separator;
	return separators && strchr(cell, '"');
}

static void take_cell(void *text, size_t length, void *context)
{
	struct sheet *sheet = context;

	if (sheet->row.count == MAX_COLUMNS)
		return;
	char *cell = or_die(strndup(length ? text : "", length));

	sheet->quote_is_open |= holds_rows(cell, (char)csv_get_delim(&sheet->parser));
	text_clean(cell, length + 1, cell, length);
	sheet->row.cells[sheet->row.count++] = cell;
}

static void end_row(int ending, void *context)
{
	(void)ending;
	((struct sheet *)context)->row_ended = true;
}

static void start_row(struct sheet *sheet)
{
	clear_row(&sheet->row);
	sheet->row_ended = sheet->quote_is_open = false;
}

static void parse_line(struct sheet *sheet, const char *line)
{
	csv_parse(&sheet->parser, line, strlen(line), take_cell, end_row, sheet);
	csv_parse(&sheet->parser, "\n", 1, take_cell, end_row, sheet);
}

bool sheet_next_row(struct sheet *sheet)
{
	start_row(sheet);
	sheet->row.line = sheet->lines.number + 1;
	for (const char *line; !sheet->row_ended && (line = lines_next(&sheet->lines));)
		parse_line(sheet, line);
	sheet->quote_is_open |= !sheet->row_ended && sheet->lines.number >= sheet->row.line;
	return sheet->row_ended && !sheet->quote_is_open;
}

const char *sheet_cell(const struct sheet *sheet, enum column_role role)
{
	size_t column = sheet->columns[role];

	return column < sheet->row.count ? sheet->row.cells[column] : "";
}

/* How well a heading names a column. */
enum fit { FIT_NONE, FIT_SYNONYM, FIT_EXACT };

/* A bare "Port" belongs to the node column before it, whose role comes in as `role`. */
static enum fit read_heading(const char *cell, enum column_role *role)
{
	static const struct {
		const char *word;
		enum column_role role;
		enum fit fit;
	} sides[] = {
		{ "from", COLUMN_FROM, FIT_EXACT },     { "to", COLUMN_TO, FIT_EXACT },
		{ "source", COLUMN_FROM, FIT_SYNONYM }, { "destination", COLUMN_TO, FIT_SYNONYM },
		{ "src", COLUMN_FROM, FIT_SYNONYM },    { "dst", COLUMN_TO, FIT_SYNONYM },
	};
	char word[WORD_SIZE] = "";

	for (size_t length = 0; *cell && length + 1 < sizeof(word); cell++)
		if (isalnum((unsigned char)*cell))
			word[length++] = (char)tolower((unsigned char)*cell);
	if (!strcmp(word, "port") && (*role == COLUMN_FROM || *role == COLUMN_TO)) {
		++*role;
		return FIT_SYNONYM;
	}
	for (size_t i = 0; i < COUNT(sides); i++) {
		if (strncmp(word, sides[i].word, strlen(sides[i].word)) != 0)
			continue;
		const char *rest = word + strlen(sides[i].word);
		bool is_port = !strcmp(rest, "port");

		if (!*rest || is_port || !strcmp(rest, "node") || !strcmp(rest, "device")) {
			*role = sides[i].role + is_port;
			return *rest && !is_port ? FIT_SYNONYM : sides[i].fit;
		}
	}
	return FIT_NONE;
}

/* Takes the row for the heading. Returns how many of the four columns it has. */
static size_t find_columns(struct sheet *sheet, const char **doubled, const char **missing)
{
	enum fit best[COLUMN_ROLES] = { FIT_NONE }, rival[COLUMN_ROLES] = { FIT_NONE };
	enum column_role role = COLUMN_ROLES;
	size_t found = 0;

	for (size_t column = 0; column < sheet->row.count; column++) {
		enum fit fit = read_heading(sheet->row.cells[column], &role);

		if (fit && fit == best[role])
			rival[role] = fit;
		if (fit && fit > best[role]) {
			best[role] = fit;
			sheet->columns[role] = column;
		}
	}
	*doubled = *missing = NULL;
	for (size_t each = COLUMN_ROLES; each--;) {
		found += best[each] != FIT_NONE;
		if (!best[each])
			*missing = role_names[each];
		else if (rival[each] == best[each])
			*doubled = role_names[each];
	}
	return found;
}

/* A heading may wrap within its cells, so this reads a whole row, from a copy of the text. */
static void try_row(struct sheet *sheet, char separator)
{
	struct lines real = sheet->lines;
	char *copy = or_die(strndup(real.next, MAX_COLUMNS * WORD_SIZE));

	sheet->lines.next = copy;
	csv_set_delim(&sheet->parser, separator);
	sheet_next_row(sheet);
	csv_fini(&sheet->parser, NULL, NULL, NULL);
	sheet->lines = real;
	free(copy);
}

/* The separator is the one that makes a heading of some line, so no count of them can mislead. */
static bool find_heading(struct sheet *sheet, struct problem *problem)
{
	const char *name = sheet->lines.name, *start = sheet->lines.next, *doubled, *missing;
	char separators[] = SEPARATORS;
	size_t most = 1;

	if (!strncasecmp(start, SEPARATOR_HINT, strlen(SEPARATOR_HINT)))
		snprintf(separators, sizeof(separators), "%.1s", start + strlen(SEPARATOR_HINT));
	fail(problem, "%s: no heading with " COLUMNS_WANTED " in the first %d lines", name,
	     LAST_HEADING_LINE);
	do {
		for (const char *separator = separators; *separator; separator++) {
			try_row(sheet, *separator);
			size_t found = find_columns(sheet, &doubled, &missing);

			if (found <= most)
				continue;
			most = found;
			sheet->has_heading = true;
			if (missing)
				fail(problem, "%s:%u: no column %s; a plan has " COLUMNS_WANTED,
				     name, sheet->row.line, missing);
			else if (doubled)
				return fail(problem, "%s:%u: two columns are headed %s", name,
					    sheet->row.line, doubled);
			else
				return true;
		}
	} while (lines_next(&sheet->lines) && sheet->lines.number < LAST_HEADING_LINE);
	return false;
}

bool sheet_open(struct sheet *sheet, const char *name, const char *bytes, size_t size,
		struct problem *problem)
{
	*sheet = (struct sheet){ 0 };
	csv_init(&sheet->parser, CSV_REPALL_NL);
	/* A ZIP archive, as .xlsx and .ods are, or the container of .xls. */
	if (size >= 4 && (!memcmp(bytes, "PK\3\4", 4) || !memcmp(bytes, "\xd0\xcf\x11\xe0", 4))) {
		sheet->has_heading = true;
		return fail(problem, "%s: this is a workbook; save its sheet as CSV", name);
	}
	if (!open_lines(&sheet->lines, name, bytes, size, problem) || !find_heading(sheet, problem))
		return false;
	sheet_next_row(sheet);
	sheet->heading = sheet->row;
	sheet->row.count = 0;
	return true;
}

void sheet_close(struct sheet *sheet)
{
	clear_row(&sheet->heading);
	clear_row(&sheet->row);
	csv_free(&sheet->parser);
	lines_close(&sheet->lines);
}
