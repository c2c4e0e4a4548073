/* The log: one line for each event, in the form that suits where it goes. */
#pragma once

#include <stdio.h>

#include "sm/context/events.h"

struct log {
	FILE *file;
	bool journal; /* it adds the time itself, and reads a priority from each line */
};

struct log log_to(FILE *file);

/* The text is cleaned first. */
void log_line(const struct log *log, enum severity severity, const char *text);
