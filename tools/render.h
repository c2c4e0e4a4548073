/* Prints a command's result, as aligned text or as JSON, so that the two cannot drift apart. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

struct printer {
	FILE *out;
	bool json, colour;
	const char *json_only; /* keys that text leaves out, each with a blank before and after */
	size_t blanks; /* held back until text follows, so that no line ends in padding */
};

struct printer printer_for(FILE *out, bool json, const char *json_only);

/*
 * In text, a list of objects is a table, an object with a "name" is its "label" or that name, and
 * "time" and "since" and "expires" are dates. A "summary" stands alone, and a "remedy" goes beneath
 * the last row that has it.
 */
void render(struct printer *printer, json_t *result);

/* One row of a stream, on a line of its own. */
void render_row(struct printer *printer, json_t *row);
