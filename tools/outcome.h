/* How a command that the manager has accepted ends. */
#pragma once

#include "tools/query.h"

/* The outcome, to be released; NULL if that could not be learnt. */
json_t *await_outcome(struct query *query, const json_t *acceptance);

/* Sends the request, taking it over, and does the same. */
json_t *carry_out(struct query *query, json_t *request);

bool is_done(const json_t *outcome);

/* Into the result, unless it is missing or an empty list. */
void copy_member(struct query *query, const json_t *outcome, const char *key);

/* Call after the summary for success, which a failure replaces. Releases the outcome. */
bool tell(struct query *query, json_t *outcome);
