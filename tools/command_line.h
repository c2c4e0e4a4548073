/* Reads ibsmquery's command line, and explains it. */
#pragma once

#include "tools/query.h"

/* Unless it asks for --help or --version, query->command is set on success. */
bool command_line_read(struct query *query, int argc, char **argv);

/* Of query->command, or of everything. */
void command_line_help(const struct query *query, FILE *out);

/* The place of "import-opensm", which has options of its own, if that is the command; or 0. */
int command_line_import_at(int argc, char **argv);

/* NULL if there is none. */
const struct command *command_named(const char *name);
