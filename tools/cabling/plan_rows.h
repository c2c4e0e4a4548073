/* Shows how a fabric differs from a cabling plan, for diff and report alike. */
#pragma once

#include "sm/cabling/cabling.h"
#include "tools/query.h"

/* A plan, a capture or a snapshot; "-" is standard input. Free the result. */
char *read_cabling_file(struct query *query, const char *path, size_t *size);

/* Text has only each row's kind and its sentence. */
json_t *difference_rows(const struct query *query, const struct cabling_comparison *comparison);
json_t *difference_json(const struct cabling_difference *difference);

/* The counts, as an object and as a sentence or two. */
json_t *plan_counts_json(const struct cabling_comparison *comparison);
json_t *plan_summary(const struct cabling_comparison *comparison);

/* As port_json, under another name. */
json_t *port_json_as(const struct port *port, const char *name);
