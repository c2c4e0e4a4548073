/* An opensm.conf, and which of its settings have been carried over. */
#pragma once

#include "sm/config/syntax/reader.h"

/* Keys that start so have a line for each SL. */
#define PER_SL_PREFIX "cc_ca_cong_setting_"

struct opensm_entry {
	const char *key, *value;
	unsigned int line;
	bool carried; /* or overridden by a later line */
};

struct opensm_conf {
	struct reader *reader;
	struct lines lines;
	struct opensm_entry *entries;
	size_t count;
	char **losses; /* see losses.h */
	size_t loss_count;
};

void opensm_conf_read(struct opensm_conf *conf, const char *path);
void opensm_conf_free(struct opensm_conf *conf);

/* The last line with that key, or NULL. */
struct opensm_entry *opensm_find(const struct opensm_conf *conf, const char *key);

/*
 * The last line with that key, which now counts as carried, and is the place for complaints.
 * NULL if there is none, or if it has the default value.
 */
struct opensm_entry *opensm_take(struct opensm_conf *conf, const char *key);

bool opensm_take_flag(struct opensm_conf *conf, const char *key);

/* Complains if it is no number. */
uint64_t opensm_take_number(struct opensm_conf *conf, const char *key, uint64_t fallback);

/* Reads numbers up to `most`, with any of ",: " between them, and returns how many. */
size_t opensm_read_list(const struct opensm_conf *conf, const struct opensm_entry *entry,
			unsigned long most, unsigned int *list, size_t room);

/* It is neither carried nor the default. */
bool opensm_is_left(const struct opensm_entry *entry);
