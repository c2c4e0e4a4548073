/* Gets the subnet that a command is about: from a manager, a snapshot or a capture. */
#pragma once

#include "tools/query.h"

#define TOPOLOGY (SECTION(STATUS) | SECTION(NODES) | SECTION(PORTS))

/* Sets query->socket, unless the command line has. */
bool query_find_manager(struct query *query);

/*
 * Fills query->subnet with at least those sections. A capture is planned if the tables are among
 * them, and --tables is honoured.
 */
bool query_load(struct query *query, unsigned int sections);

/* As query_load, but a manager is asked for a node's own sections only by query_load_node. */
bool query_load_lazily(struct query *query, unsigned int sections);
bool query_load_node(struct query *query, const struct node *node);

/* As query_load, for what no capture can tell. */
bool query_load_from_manager(struct query *query, unsigned int sections);

/* False if the subnet has come from a manager that is too old to list its members. */
bool query_needs_policy(struct query *query);

/* Fetches a snapshot whose tables are of one moment, if a few tries can get one. */
bool query_fetch(struct query *query, unsigned int sections, struct buffer *bytes);

/* Reads a file as it stands, with --names honoured, into an empty subnet. */
bool query_read_file(struct query *query, struct subnet *subnet, const char *path);
