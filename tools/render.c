/* Prints a command's result, as aligned text or as JSON. */
#include "tools/render.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

#include "sm/base/memory.h"
#include "sm/base/text.h"

#define BOLD "\033[1m"
#define DIM "\033[2m"
#define RED "\033[1;31m"
#define YELLOW "\033[33m"
#define GREEN "\033[32m"
#define PLAIN "\033[0m"

/* Some characters beyond ASCII steer a terminal, so they are escaped too. */
#define JSON_FLAGS (JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15))

enum { CELL_SIZE = 2048, MAX_COLUMNS = 16, GAP = 2, SEVERITY_WIDTH = 7 };

struct column {
	const char *key;
	size_t width;
	bool numeric, used;
};

struct style style_for(FILE *out, bool json, const char *json_only)
{
	const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");

	return (struct style){ .json = json,
			       .json_only = json_only ? json_only : "",
			       .colour = isatty(fileno(out)) && !(no_colour && *no_colour) &&
					 !(terminal && !strcmp(terminal, "dumb")) };
}

static bool is_shown(const struct style *style, const char *key)
{
	char word[64];

	snprintf(word, sizeof(word), " %s ", key);
	return !strstr(style->json_only, word);
}

static void format_number(char *text, const char *key, const json_t *value)
{
	double number = json_number_value(value);

	if (!strcmp(key, "time") && number >= 0 && number < UINT32_MAX) {
		time_t whole = (time_t)number;
		size_t length = strftime(text, CELL_SIZE, "%F %T", localtime(&whole));

		snprintf(text + length, CELL_SIZE - length, ".%03d",
			 (int)((number - (double)whole) * 1000));
	} else if (json_is_integer(value)) {
		snprintf(text, CELL_SIZE, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
	} else {
		snprintf(text, CELL_SIZE, number > 0 && number < 1000 ? "%.3f" : "%.0f", number);
	}
}

/* Formats the value, or else the key itself. Returns its width on a terminal. */
static size_t fill(char text[CELL_SIZE], const char *key, const json_t *value)
{
	size_t width = 0;

	if (json_object_get(value, "name"))
		value = json_object_get(value, "name");
	const char *words = !value ? key : json_is_string(value) ? json_string_value(value) : "-";

	if (json_is_number(value))
		format_number(text, key, value);
	else if (json_is_boolean(value))
		snprintf(text, CELL_SIZE, json_is_true(value) ? "yes" : "no");
	else
		*stpncpy(text, words, strnlen(words, CELL_SIZE - 1)) = '\0';
	for (char *at = text; *at; at++) {
		width += (*at & 0xc0) != 0x80;
		if (!value && *at == '_')
			*at = ' ';
	}
	return width;
}

static const char *colour_of(const char *key, const char *text)
{
	static const char *const colours[][2] = {
		{ "fault", RED },      { "error", RED },   { "degraded", RED },
		{ "warning", YELLOW }, { "gone", YELLOW }, { "up", GREEN },
	};

	if (!strcmp(key, "severity") || !strcmp(key, "condition") || !strcmp(key, "state"))
		for (size_t i = 0; i < COUNT(colours); i++)
			if (!strcmp(text, colours[i][0]))
				return colours[i][1];
	return NULL;
}

/* A NULL value prints the key, as a heading. Blanks are owed until more text follows. */
static void print_cell(FILE *out, const struct style *style, const struct column *column,
		       json_t *value, size_t *owed)
{
	char text[CELL_SIZE];
	size_t width = fill(text, column->key, value);
	size_t spare = column->width > width ? column->width - width : 0;
	const char *colour = value ? colour_of(column->key, text) : BOLD;

	text_clean(text, CELL_SIZE, text, CELL_SIZE);
	if (!strcmp(column->key, "remedy"))
		colour = DIM;
	for (*owed += column->numeric ? spare : 0; *owed; --*owed)
		putc_unlocked(' ', out);
	if (style->colour && colour)
		fprintf(out, "%s%s" PLAIN, colour, text);
	else
		fputs(text, out);
	*owed = GAP + (column->numeric ? 0 : spare);
}

static void print_line(FILE *out, const struct style *style, const char *key, json_t *value,
		       size_t indent)
{
	print_cell(out, style, &(struct column){ .key = key }, value, &indent);
	fputc('\n', out);
}

/* The first row decides the columns. One that is empty all the way down is left out. */
static size_t plan_columns(struct column *columns, json_t *rows, const struct style *style)
{
	size_t count = 0, index;
	json_t *row, *value;
	char text[CELL_SIZE];
	const char *key;

	json_object_foreach(json_array_get(rows, 0), key, value) {
		if (count == MAX_COLUMNS || !is_shown(style, key) || !strcmp(key, "remedy"))
			continue;
		struct column column = { .key = key, .width = fill(text, key, NULL) };

		json_array_foreach(rows, index, row) {
			json_t *each = json_object_get(row, key);
			size_t width = fill(text, key, each);

			column.width = width > column.width ? width : column.width;
			column.numeric |= json_is_number(each) && strcmp(key, "time") != 0;
			column.used |= each && !json_is_null(each);
		}
		if (column.used)
			columns[count++] = column;
	}
	return count;
}

/* A NULL row prints the headings. */
static void print_row(FILE *out, const struct style *style, const struct column *columns,
		      size_t count, json_t *row)
{
	size_t owed = 0;

	for (size_t i = 0; i < count; i++) {
		json_t *value = json_object_get(row, columns[i].key);

		print_cell(out, style, &columns[i], value || !row ? value : json_null(), &owed);
	}
	fputc('\n', out);
}

static void print_table(FILE *out, json_t *rows, const struct style *style)
{
	struct column columns[MAX_COLUMNS];
	size_t count = plan_columns(columns, rows, style), index;
	json_t *row;

	/* Rows of sentences explain themselves. */
	if (count && !json_object_get(json_array_get(rows, 0), "text"))
		print_row(out, style, columns, count, NULL);
	json_array_foreach(rows, index, row) {
		json_t *remedy = json_object_get(row, "remedy");

		if (!json_is_object(row)) {
			print_line(out, style, "", row, GAP);
			continue;
		}
		print_row(out, style, columns, count, row);
		if (count && remedy &&
		    !json_equal(remedy, json_object_get(json_array_get(rows, index + 1), "remedy")))
			print_line(out, style, "remedy", remedy, columns[0].width + GAP + GAP);
	}
}

static bool is_field(const struct style *style, const char *key, const json_t *value)
{
	return is_shown(style, key) && !json_is_array(value) && !json_is_null(value) &&
	       strcmp(key, "summary") != 0;
}

/* Returns how many it printed. An object's own fields go beneath its key. */
static size_t print_fields(FILE *out, json_t *result, const struct style *style, size_t indent)
{
	size_t width = 0, printed = 0;
	const char *key;
	json_t *value;

	json_object_foreach(result, key, value)
		if (is_field(style, key, value) && strlen(key) > width)
			width = strlen(key);
	json_object_foreach(result, key, value) {
		size_t owed = indent;

		if (!is_field(style, key, value))
			continue;
		if (json_is_object(value) && !json_object_get(value, "name")) {
			print_line(out, style, key, NULL, indent);
			printed += print_fields(out, value, style, indent + GAP);
			continue;
		}
		print_cell(out, style, &(struct column){ .key = key, .width = width }, NULL, &owed);
		print_line(out, style, key, value, owed);
		printed++;
	}
	return printed;
}

static void print_text(FILE *out, json_t *result, const struct style *style)
{
	json_t *value, *summary = json_object_get(result, "summary");
	size_t lists = 0;
	const char *key;

	if (summary)
		print_line(out, style, "", summary, 0);
	size_t fields = print_fields(out, result, style, 0);
	bool begun = summary || fields;

	json_object_foreach(result, key, value)
		lists += json_is_array(value) && is_shown(style, key);
	json_object_foreach(result, key, value) {
		if (!json_is_array(value) || !is_shown(style, key))
			continue;
		if (!json_array_size(value)) {
			if (json_object_size(result) == 1)
				fprintf(out, "No %s.\n", key);
			continue;
		}
		if (begun)
			fputc('\n', out);
		if (lists > 1)
			print_line(out, style, key, NULL, 0);
		print_table(out, value, style);
		begun = true;
	}
}

void render(FILE *out, json_t *result, const struct style *style)
{
	if (!style->json) {
		print_text(out, result, style);
		return;
	}
	json_dumpf(result, out, JSON_FLAGS | JSON_INDENT(2));
	fputc('\n', out);
}

void render_row(FILE *out, json_t *row, const struct style *style)
{
	size_t owed = 0;
	const char *key;
	json_t *value;

	if (style->json) {
		json_dumpf(row, out, JSON_FLAGS);
	} else {
		json_object_foreach(row, key, value) {
			const struct column column = { .key = key, .width = SEVERITY_WIDTH };

			if (is_shown(style, key))
				print_cell(out, style, &column, value, &owed);
		}
	}
	fputc('\n', out);
	fflush(out);
}
