/* Lists findings as rows of a result. */
#pragma once

#include "tools/analysis/findings.h"
#include "tools/query.h"

/* They must be sorted. `ignored` is by kind, or NULL. Text gets only the first few of each kind. */
json_t *finding_rows(const struct query *query, const struct findings *findings,
		     const bool *ignored);
