/* Prints a command's result, as aligned text or as JSON. */
#include "tools/render.h"

#include <string.h>
#include <sys/param.h>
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
	bool numeric;
	bool used; /* some row has a value for it */
};

struct printer printer_for(FILE *out, bool json, const char *json_only)
{
	const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
	bool plain = (no_colour && *no_colour) || (terminal && !strcmp(terminal, "dumb"));

	return (struct printer){ .out = out,
				 .json = json,
				 .json_only = json_only ? json_only : "",
				 .colour = isatty(fileno(out)) && !plain };
}

static bool is_shown(const struct printer *printer, const char *key)
{
	char word[64];

	snprintf(word, sizeof(word), " %s ", key);
	return !strstr(printer->json_only, word);
}

static bool is_time(const char *key)
{
	return !strcmp(key, "time") || !strcmp(key, "expires") || !strcmp(key, "since");
}

static void format_number(char text[CELL_SIZE], const char *key, const json_t *value)
{
	double number = json_number_value(value);

	if (is_time(key) && number >= 0 && number < UINT32_MAX) {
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

/* The value in words, which may lie in `scratch`. */
static const char *text_of(char scratch[CELL_SIZE], const char *key, const json_t *value)
{
	if (json_is_object(value))
		value = json_object_get(value, json_object_get(value, "label") ? "label" : "name");
	if (json_is_string(value))
		return json_string_value(value);
	if (json_is_boolean(value))
		return json_is_true(value) ? "yes" : "no";
	if (!json_is_number(value))
		return "-";
	format_number(scratch, key, value);
	return scratch;
}

/* In characters of UTF-8. */
static size_t width_of(const char *text)
{
	size_t width = 0;

	for (; *text && width < CELL_SIZE; text++)
		width += (*text & 0xc0) != 0x80;
	return width;
}

static const char *colour_of(const char *key, const char *text)
{
	static const char *const colours[][2] = {
		{ "fault", RED },      { "error", RED },   { "degraded", RED },
		{ "warning", YELLOW }, { "gone", YELLOW }, { "up", GREEN },
	};

	if (!strcmp(key, "remedy"))
		return DIM;
	if (!strcmp(key, "severity") || !strcmp(key, "condition") || !strcmp(key, "state"))
		for (size_t i = 0; i < COUNT(colours); i++)
			if (!strcmp(text, colours[i][0]))
				return colours[i][1];
	return NULL;
}

/* All text passes through here, and is cleaned, as a snapshot's JSON may hold anything. */
static void print_cell(struct printer *printer, const struct column *column, const char *text,
		       const char *colour)
{
	char clean[CELL_SIZE];
	size_t spare = column->width - MIN(column->width, width_of(text));

	text_clean(clean, sizeof(clean), text, sizeof(clean));
	for (printer->blanks += column->numeric ? spare : 0; printer->blanks; printer->blanks--)
		putc_unlocked(' ', printer->out);
	if (printer->colour && colour)
		fprintf(printer->out, "%s%s" PLAIN, colour, clean);
	else
		fputs_unlocked(clean, printer->out);
	printer->blanks = GAP + (column->numeric ? 0 : spare);
}

static void print_heading(struct printer *printer, const struct column *column)
{
	char text[CELL_SIZE];

	snprintf(text, sizeof(text), "%s", column->key);
	for (char *at = text; (at = strchr(at, '_'));)
		*at = ' ';
	print_cell(printer, column, text, BOLD);
}

static void print_value(struct printer *printer, const struct column *column, const json_t *value)
{
	char scratch[CELL_SIZE];
	const char *text = text_of(scratch, column->key, value);

	print_cell(printer, column, text, printer->colour ? colour_of(column->key, text) : NULL);
}

static void end_line(struct printer *printer)
{
	fputc('\n', printer->out);
	printer->blanks = 0;
}

static void print_line(struct printer *printer, size_t indent, const char *key, const json_t *value)
{
	printer->blanks += indent;
	print_value(printer, &(struct column){ .key = key }, value);
	end_line(printer);
}

static void print_title(struct printer *printer, const char *key)
{
	print_heading(printer, &(struct column){ .key = key });
	end_line(printer);
}

static void fit_column(struct column *column, const json_t *value)
{
	char scratch[CELL_SIZE];
	size_t width = width_of(text_of(scratch, column->key, value));

	column->width = MAX(column->width, width);
	column->numeric |= json_is_number(value) && !is_time(column->key);
	column->used |= value && !json_is_null(value);
}

/* The first row decides the columns. One that is empty all the way down is left out. */
static size_t plan_columns(const struct printer *printer, struct column *columns, json_t *rows)
{
	size_t count = 0, used = 0, index;
	json_t *row, *value;
	const char *key;

	json_object_foreach(json_array_get(rows, 0), key, value)
		if (count < MAX_COLUMNS && is_shown(printer, key) && strcmp(key, "remedy") != 0)
			columns[count++] = (struct column){ .key = key, .width = width_of(key) };
	json_array_foreach(rows, index, row)
		for (size_t i = 0; i < count; i++)
			fit_column(&columns[i], json_object_get(row, columns[i].key));
	for (size_t i = 0; i < count; i++)
		if (columns[i].used)
			columns[used++] = columns[i];
	return used;
}

static void print_table(struct printer *printer, json_t *rows)
{
	struct column columns[MAX_COLUMNS];
	size_t count = plan_columns(printer, columns, rows), index;
	json_t *row;

	/* Rows of sentences explain themselves. */
	if (count && !json_object_get(json_array_get(rows, 0), "text")) {
		for (size_t i = 0; i < count; i++)
			print_heading(printer, &columns[i]);
		end_line(printer);
	}
	json_array_foreach(rows, index, row) {
		json_t *remedy = json_object_get(row, "remedy");

		if (!json_is_object(row)) {
			print_line(printer, GAP, "", row);
			continue;
		}
		for (size_t i = 0; i < count; i++)
			print_value(printer, &columns[i], json_object_get(row, columns[i].key));
		end_line(printer);
		if (count && remedy &&
		    !json_equal(remedy, json_object_get(json_array_get(rows, index + 1), "remedy")))
			print_line(printer, columns[0].width + GAP + GAP, "remedy", remedy);
	}
}

static bool is_field(const struct printer *printer, const char *key, const json_t *value)
{
	return is_shown(printer, key) && !json_is_array(value) && !json_is_null(value) &&
	       strcmp(key, "summary") != 0;
}

/* Returns whether it printed any. An object's own fields go beneath its key. */
static bool print_fields(struct printer *printer, json_t *object, size_t indent)
{
	size_t width = 0;
	const char *key;
	json_t *value;

	json_object_foreach(object, key, value)
		if (is_field(printer, key, value))
			width = MAX(width, width_of(key));
	json_object_foreach(object, key, value) {
		if (!is_field(printer, key, value))
			continue;
		printer->blanks = indent;
		if (json_is_object(value) && !json_object_get(value, "name")) {
			print_title(printer, key);
			print_fields(printer, value, indent + GAP);
		} else {
			print_heading(printer, &(struct column){ .key = key, .width = width });
			print_line(printer, 0, key, value);
		}
	}
	return width > 0;
}

static void print_text(struct printer *printer, json_t *result)
{
	json_t *value, *summary = json_object_get(result, "summary");
	size_t lists = 0;
	const char *key;

	if (summary)
		print_line(printer, 0, "", summary);
	bool begun = print_fields(printer, result, 0) || summary;

	json_object_foreach(result, key, value)
		lists += json_is_array(value) && is_shown(printer, key);
	json_object_foreach(result, key, value) {
		if (!json_is_array(value) || !is_shown(printer, key))
			continue;
		if (!json_array_size(value)) {
			if (json_object_size(result) == 1)
				fprintf(printer->out, "No %s.\n", key);
			continue;
		}
		if (begun)
			end_line(printer);
		if (lists > 1)
			print_title(printer, key);
		print_table(printer, value);
		begun = true;
	}
}

void render(struct printer *printer, json_t *result)
{
	if (printer->json) {
		json_dumpf(result, printer->out, JSON_FLAGS | JSON_INDENT(2));
		end_line(printer);
	} else {
		print_text(printer, result);
	}
}

void render_row(struct printer *printer, json_t *row)
{
	const char *key;
	json_t *value;

	if (printer->json) {
		json_dumpf(row, printer->out, JSON_FLAGS);
	} else {
		json_object_foreach(row, key, value) {
			const struct column column = { .key = key, .width = SEVERITY_WIDTH };

			if (is_shown(printer, key))
				print_value(printer, &column, value);
		}
	}
	end_line(printer);
	fflush(printer->out);
}
