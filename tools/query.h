/* One run of ibsmquery: what was asked, the subnet that it is about, and the result. */
#pragma once

#include <stdio.h>

#include "sm/config/names.h"
#include "tools/input/subnet.h"

struct words {
	const char **items;
	size_t count;
};

struct query {
	/* The command line. NULL, false or empty where not given. */
	const struct command *command;
	struct words arguments, tables, without;
	const char *socket, *file, *output, *names_file, *routing, *lmc_text;
	const char *since, *pattern, *hosts, *adapters, *ignore;
	bool json, all, dump, follow, dry_run, help, version;
	uint8_t lmc;

	char *found_socket;
	struct names *names;
	struct subnet subnet;

	json_t *result; /* an object, for the command to fill in */
	FILE *out; /* for a command that writes a format of its own */
	bool own_format;
	struct problem problem;
	bool fault, wrong_call; /* for the exit status */
};

#define TOPOLOGY (SECTION(STATUS) | SECTION(NODES) | SECTION(PORTS))

static inline bool note_wrong_call(struct query *query)
{
	query->wrong_call = true;
	return false;
}

/* As fail, for a mistake in the command line. */
#define WRONG_CALL(query, ...) (fail(&(query)->problem, __VA_ARGS__), note_wrong_call(query))

/* Sets query->socket, unless the command line has. */
bool query_find_manager(struct query *query);

/*
 * Fills query->subnet with at least those sections. A capture is planned if the tables are among
 * them, and --tables is honoured.
 */
bool query_load(struct query *query, unsigned int sections);

/* As query_load, but the nodes' own sections are left for query_load_node. */
bool query_load_lazily(struct query *query, unsigned int sections);
bool query_load_node(struct query *query, const struct node *node);

/* As query_load, for what no capture can tell. */
bool query_load_from_manager(struct query *query, unsigned int sections);

/* Fetches a snapshot whose tables are of one moment, if a few tries can get one. */
bool query_fetch(struct query *query, unsigned int sections, struct buffer *bytes);

/* Reads a file as it stands, with --names honoured, into an empty subnet. */
bool query_read_file(struct query *query, struct subnet *subnet, const char *path);

/* Adds a member to the result, and takes over the value. */
void query_set(struct query *query, const char *key, json_t *value);

/* Adds an empty list to the result, and returns it. */
json_t *query_list(struct query *query, const char *key);
