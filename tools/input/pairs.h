/* Reads a file of flows, with a sender and a receiver on each line. */
#pragma once

#include "tools/query.h"

/* Adds their port GUIDs to the list, in turn. The subnet is loaded only if a line has a name. */
bool pairs_read(struct query *query, const char *path, json_t *ports);
