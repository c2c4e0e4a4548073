/* The log: one line for each event, in the form that suits where it goes. */
#pragma once

#include <stdio.h>

#include "sm/context/events.h"

struct log {
	FILE *file;
	bool journal; /* it adds the time itself, and reads a priority from each line */
	struct log_writer *writer; /* NULL while lines are written directly */
};

struct log log_to(FILE *file);

/* From now on a thread does the writing, so that a reader that stalls costs lines and nothing else.
 */
void log_detach(struct log *log);

/* Waits a moment for the lines that are still on their way. */
void log_close(struct log *log);

/* The text is cleaned first. */
void log_line(const struct log *log, enum severity severity, const char *text);
