/* Talks to ibsmd over its control socket. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "sm/base/text.h"
#include "sm/protocol/buffer.h"

/* The only socket in the folder, to be freed; or NULL. */
char *client_find_socket(const char *folder, struct problem *problem);

/*
 * Sends the request, taking it over, and returns the stream of what follows the answer; or NULL.
 * `answer`, if not NULL, gets the answer, even a refusal. A stream to follow has no time limit.
 */
FILE *client_open(const char *path, json_t *request, json_t **answer, struct problem *problem);

/* The same, for a request that has only an answer. */
bool client_ask(const char *path, json_t *request, json_t **answer, struct problem *problem);

/* Replaces `bytes` with a snapshot of those sections. `node_guid` is 0 for every node. */
bool client_snapshot(const char *path, unsigned int sections, uint64_t node_guid,
		     struct buffer *bytes, struct problem *problem);
