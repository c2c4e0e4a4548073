/* What a command answers with: members of one JSON object, or a document in a format of its own. */
#pragma once

#include "sm/protocol/protocol.h"
#include "tools/query.h"

/* Adds a member to the result, and takes over the value. */
void query_set(struct query *query, const char *key, json_t *value);

/* Sets the sentence that heads the result. */
PRINTF_LIKE(2) void query_summarise(struct query *query, const char *format, ...);

/* Adds an empty list to the result, and returns it. */
json_t *query_list(struct query *query, const char *key);

/* Where to write a document, which takes the result's place unless there is --json. */
FILE *query_document(struct query *query);

/* Adds to a list what json_pack makes of the rest. */
void add_row(json_t *rows, const char *format, ...);

/* Adds the main figures of the tables as they stand, for a comparison. */
void add_bandwidth_row(json_t *rows, struct fabric *fabric, const char *when);

json_t *gbps_json(uint32_t mbps); /* null for 0 */
json_t *rounded_json(double value); /* to 3 decimals */
