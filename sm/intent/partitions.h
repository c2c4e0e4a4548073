/* The partitions in force as one record, so that no merge can mix two sets of them. */
#pragma once

#include "sm/config/partitions.h"
#include "sm/intent/intent.h"

#define PARTITIONS_KEY "partitions in-force"

/* The words that stand for the set, which is NULL if none is configured. Free the result. */
char *partitions_text(const struct partition_set *set);

/* NULL for "none is configured", and for a text that is not sound. */
struct partition_set *partitions_of_text(const char *text);

/* Whether the text, which may be NULL, stands for no set. */
bool partitions_are_none(const char *text);

/*
 * The record's value is a lineage and then that text. The lineage names the author that first
 * stored partitions, and passes to each later set. Two that differ are of managers that have run
 * different subnets.
 */
uint64_t partitions_lineage(const struct intent *intent); /* 0 without a record */
const char *partitions_stored(const struct intent *intent); /* NULL without a record */
void partitions_store(struct intent *intent, const char *text);

bool partitions_record_is_sound(const struct record *record);
