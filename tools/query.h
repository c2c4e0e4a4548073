/* One run of ibsmquery: what was asked, the subnet that it is about, and the result. */
#pragma once

#include <stdio.h>

#include "sm/config/node_names.h"
#include "tools/input/subnet.h"

struct query;

enum { ANY_NUMBER = UINT8_MAX, SL_UNSET = UINT8_MAX };

struct command {
	const char *name, *usage, *purpose;
	bool (*run)(struct query *query);
	uint8_t least_arguments, most_arguments; /* the second may be ANY_NUMBER */
	const char *json_only; /* see struct printer */
	enum {
		ANY_MANAGER,
		BETTER_ON_MASTER,
		ONLY_ON_MASTER
	} place; /* a standby reads no tables */
};

struct words {
	char **items;
	size_t count;
};

struct query {
	/* The command line. NULL, false or empty where not given. */
	const struct command *command;
	struct words arguments, tables, without;
	char *socket, *file, *output, *names_file, *routing;
	char *since, *pattern, *hosts, *adapters, *ignore, *pairs, *expires;
	char *job, *reason, *form;
	bool json, all, dump, follow, dry_run, undo, csv, ticket, help, version;
	uint8_t lmc;
	struct partition_flags {
		uint16_t pkey;
		uint8_t mtu, rate, sl; /* the first two as the SA codes them */
		bool limited, index0;
	} partition;
	uint64_t flags_given; /* a bit for each */
	struct words *open_list; /* while it is read: the option that takes further words */

	struct names *names;
	struct subnet subnet;

	/* The outcome; see tools/result.h. */
	json_t *result;
	FILE *out;
	bool has_document;
	struct problem problem;
	bool fault, wrong_call; /* for the exit status */
};

void query_init(struct query *query);
void query_free(struct query *query);

/* Runs query->command, and prints its result. On failure, query->problem says why. */
bool query_run(struct query *query, FILE *out);

/* The command's first argument, or NULL. */
static inline const char *query_argument(const struct query *query)
{
	return query->arguments.count ? query->arguments.items[0] : NULL;
}

static inline bool note_wrong_call(struct query *query)
{
	query->wrong_call = true;
	return false;
}

/* As fail, for a mistake in the command line. */
#define WRONG_CALL(query, ...) (fail(&(query)->problem, __VA_ARGS__), note_wrong_call(query))
