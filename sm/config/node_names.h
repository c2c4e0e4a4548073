/* A node-name-map, as OpenSM and the diagnostics read it: a node GUID and a name on each line. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

struct names;

/* NULL on failure, and then every error is one line in `messages`. */
struct names *names_load(const char *path, FILE *messages);
void names_free(struct names *names);

/* Safe to print. NULL if it has no name, or if `names` is NULL. */
const char *names_find(const struct names *names, uint64_t node_guid);
