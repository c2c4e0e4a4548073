/* Reads an INI file into sections, by a table of settings for each kind of section. */
#pragma once

#include "sm/config/syntax/setting.h"

enum { MAX_SECTION_KEYS = 32, MAX_HEADING = 48 };

struct config;

/* One [WORD] or [WORD NAME], with what its keys have said. */
struct section {
	const struct section_kind *kind;
	char name[MAX_HEADING + 1];
	unsigned int line;
	unsigned int key_lines[MAX_SECTION_KEYS]; /* by row of the table; 0 if not given */
	bool faulty; /* an error has been reported in it */
	void *values;
};

struct section_kind {
	const char *word;
	bool named;
	const struct setting *keys;
	const void *defaults; /* a section's values start as a copy of these */
	size_t size;

	/*
	 * Moves a section into the configuration, and frees what its values point to. Runs once the
	 * whole file is read, kind by kind, so a section may refer to any of an earlier kind.
	 */
	void (*add)(struct reader *reader, struct config *config, struct section *section);

	/* Looks at the kind as a whole, after every section is added. May be NULL. */
	void (*finish)(struct reader *reader, struct config *config);
};

/*
 * `kinds` ends with NULL. Its first is the global one, which also takes the keys before any
 * heading, and whose values are `config` itself.
 */
void ini_file_read(struct reader *reader, struct config *config, const char *path,
		   const struct section_kind *const *kinds);

/* The line on which the key was first given, or 0. */
unsigned int section_key_line(const struct section *section, const char *key);
