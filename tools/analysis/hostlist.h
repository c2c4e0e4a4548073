/* Slurm's lists of names, such as n[01-16,20],login1. */
#pragma once

#include <jansson.h>

#include "sm/base/text.h"

/* A JSON list of the names in order, or NULL. */
json_t *hostlist_expand(const char *text, struct problem *problem);

/* Sorts a JSON list of names, and compresses their last numbers. Free the result. */
char *hostlist_compress(const json_t *names);

/* The same for the keys of an object, as a string that is cut short past `most` bytes. */
json_t *hostlist_json(json_t *set, size_t most);
