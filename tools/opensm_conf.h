/* An opensm.conf, and which of its settings have been carried over. */
#pragma once

#include "sm/config/settings.h"

struct opensm_entry {
	const char *key, *value;
	unsigned int line;
	bool carried;
};

struct opensm_conf {
	struct lines lines;
	struct opensm_entry *entries;
	size_t count;
};

void opensm_conf_read(struct reader *reader, struct opensm_conf *conf, const char *path);
void opensm_conf_free(struct opensm_conf *conf);

/* The last line with that key, now counted as carried; NULL if it has the default value. */
struct opensm_entry *opensm_take(struct opensm_conf *conf, const char *key);

bool opensm_take_flag(struct opensm_conf *conf, const char *key);

/* Complains if it is no number. */
uint64_t opensm_take_number(struct reader *reader, struct opensm_conf *conf, const char *key,
			    uint64_t fallback);

/* It is neither carried nor the default. */
bool opensm_is_left(const struct opensm_entry *entry);

/* Prints "key = value", and checks it by storing it in `values` as ibsmd would. */
void opensm_put(struct reader *reader, const struct setting *keys, void *values, const char *key,
		const char *value, FILE *out);

/* Print [class] sections, and [congestion] if it is turned on. */
void opensm_print_classes(struct reader *reader, struct opensm_conf *conf, FILE *out);
void opensm_print_congestion(struct reader *reader, struct opensm_conf *conf, FILE *out);
