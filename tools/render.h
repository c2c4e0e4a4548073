/* Prints a command's result, as aligned text or as JSON, so that the two cannot drift apart. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

struct style {
	bool json, colour;
	const char *json_only; /* keys that text leaves out, each with a blank before and after */
};

/*
 * In text, a list of objects is a table, an object with a "name" is that name, and "time" is a
 * date. A "summary" stands alone, and a "remedy" goes beneath the last row that has it.
 */
void render(FILE *out, json_t *result, const struct style *style);

/* One row of a stream, on a line of its own. */
void render_row(FILE *out, json_t *row, const struct style *style);

struct style style_for(FILE *out, bool json, const char *json_only);
