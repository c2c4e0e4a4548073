/* Reads an INI file into sections, by tables of settings. */
#pragma once

#include "sm/config/config.h"
#include "sm/config/settings.h"

enum { MAX_SECTION_KEYS = 32, MAX_HEADING = 48 };

struct section {
	const struct section_kind *kind;
	char name[MAX_HEADING + 1];
	unsigned int line;
	unsigned int key_lines[MAX_SECTION_KEYS]; /* by row; 0 if not given */
	bool faulty; /* an error has been reported in it */
	void *values;
};

/* A table of kinds starts with the global one, whose values are the config, and ends with {0}. */
struct section_kind {
	const char *word;
	bool named;
	const struct setting *keys;
	const void *defaults;
	size_t size;

	/* Runs after the whole file, kind by kind. It must free what the values point to. */
	void (*finish)(struct reader *reader, struct config *config, struct section *section);
};

void ini_file_read(struct reader *reader, struct config *config, const char *path,
		   const struct section_kind *kinds);

/* The line on which the key was first given, or 0. */
unsigned int section_key_line(const struct section *section, const char *key);
