/* Reads a text file line by line, however it was saved: any line ending, a BOM, or UTF-16. */
#pragma once

#include "sm/base/text.h"

struct lines {
	const char *name; /* of the file, for messages */
	unsigned int number; /* of the line last returned */
	char *text, *next;
};

/* Reads a whole file, or a pipe, of at most `limit` bytes. Free the result. errno is kept. */
char *read_file(const char *path, size_t limit, size_t *size, struct problem *problem);

/* The same, but a file that starts with `mark` has a limit of its own. */
char *read_marked_file(const char *path, size_t limit, const char *mark, size_t marked_limit,
		       size_t *size, struct problem *problem);

/* Both refuse what is not text, and make no-break spaces blanks. End with lines_close. */
bool lines_open(struct lines *lines, const char *path, size_t limit, struct problem *problem);
bool lines_from(struct lines *lines, const char *name, const char *bytes, size_t size,
		struct problem *problem);

/* The next line without its ending, to cut up at will; NULL at the end. */
char *lines_next(struct lines *lines);

void lines_close(struct lines *lines);

typedef bool line_visitor(void *context, char *line);

/*
 * Reads a file of any size in little memory. A visitor that fails says why in `problem`, and the
 * file and line are put before that. `lines` keeps the count, and needs no closing.
 */
bool lines_visit(struct lines *lines, const char *path, size_t limit, line_visitor *visit,
		 void *context, struct problem *problem);
