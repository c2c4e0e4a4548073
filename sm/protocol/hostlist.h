/* Slurm's lists of names, such as n[01-16,20],login1. */
#pragma once

#include <jansson.h>

#include "sm/base/text.h"

/* A JSON list of the names in order, or NULL. */
json_t *hostlist_expand(const char *text, struct problem *problem);

/* A set of names is the keys of a JSON object, or NULL while it is empty. */
void hostlist_add(json_t **set, const char *name);

/* Sorts the set and compresses its last numbers, into a string that is cut past `most` bytes. */
json_t *hostlist_compress(json_t *set, size_t most);
