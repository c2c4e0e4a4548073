/* Reads the rows of a sheet, however a spreadsheet has saved it, and finds its heading. */
#pragma once

#include <csv.h>

#include "sm/base/lines.h"

enum { MAX_COLUMNS = 256 }; /* cells further to the right are dropped */

enum column_role { COLUMN_FROM, COLUMN_FROM_PORT, COLUMN_TO, COLUMN_TO_PORT, COLUMN_ROLES };

/* Its cells are safe to print, and have no blanks at their ends. */
struct row {
	char *cells[MAX_COLUMNS];
	size_t count;
	unsigned int line; /* where it starts */
};

struct sheet {
	struct lines lines;
	struct csv_parser parser;
	struct row heading, row;
	size_t columns[COLUMN_ROLES];
	bool has_heading; /* though it may be a faulty one */
	bool row_ended, quote_is_open;
};

/* Reads up to the heading. Close the sheet even after a failure. */
bool sheet_open(struct sheet *sheet, const char *name, const char *bytes, size_t size,
		struct problem *problem);
void sheet_close(struct sheet *sheet);

/* Fills sheet->row. False at the end, and at a row that sets quote_is_open. */
bool sheet_next_row(struct sheet *sheet);

/* Of that row; empty if it is too short. */
const char *sheet_cell(const struct sheet *sheet, enum column_role role);
