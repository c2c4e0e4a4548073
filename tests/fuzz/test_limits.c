/* Input past each stated limit is refused by name, in less memory than it would take to hold. */
#include <sys/resource.h>
#include <unistd.h>

#include "sm/base/memory.h"
#include "sm/config/syntax/reader.h"
#include "sm/control/request.h"
#include "sm/intent/state_file.h"
#include "tools/source.h"

#include "tests/config/files.h"
#include "tests/model/testing.h"

enum { LITTLE_MEMORY = 64 << 20, MEMORY_FOR_A_FULL_FABRIC = 512 << 20 };

/* As `ulimit -v` does. */
static void limit_memory(rlim_t size)
{
	struct rlimit limit;

	assert_int_equal(getrlimit(RLIMIT_AS, &limit), 0);
	limit.rlim_cur = size;
	if (!SANITIZED)
		assert_int_equal(setrlimit(RLIMIT_AS, &limit), 0);
}

TEST(memory_is_limited)
{
	(void)model;
	if (SANITIZED) {
		print_message(
			"ASan cannot run under `ulimit -v`, so only the refusals are checked\n");
		skip();
	}
	limit_memory(LITTLE_MEMORY);
	void *volatile block = malloc(LITTLE_MEMORY);

	assert_null(block);
	free(block);
}

static void assert_names(const char *message, const char *cause)
{
	if (!strstr(message, cause))
		fail_msg("expected \"%s\" in: %s", cause, message);
}

/* The rest is a hole, which takes no room. */
static void put_large(const char *start, size_t size)
{
	put_file("large", "%s", start);
	assert_int_equal(truncate("large", (off_t)size), 0);
}

/* `line` has a conversion for its number, from 1. */
static void put_many(const char *start, const char *line, unsigned int count)
{
	FILE *file = or_die(fopen("many", "we"));

	fputs(start, file);
	for (unsigned int number = 1; number <= count; number++)
		fprintf(file, line, number);
	assert_int_equal(fclose(file), 0);
}

static void assert_config_refused(const char *arguments, const char *cause)
{
	struct loaded loaded = load_arguments(arguments);

	assert_int_equal(loaded.outcome, CONFIG_BAD_FILE);
	assert_names(loaded.messages, cause);
}

TEST(configuration_files)
{
	(void)model;
	limit_memory(LITTLE_MEMORY);
	put_large("#", CONFIG_SIZE_LIMIT + 1);
	assert_config_refused("--config large", "larger than the limit");
	assert_config_refused("--config /dev/null --partitions large", "larger than the limit");
	assert_config_refused("--config /dev/null --node-name-map large", "larger than the limit");
	assert_config_refused("--config /dev/zero", "not a text file");
	assert_config_refused("--config /dev/null --partitions /dev/zero", "not a text file");
	assert_config_refused("--config /dev/null --node-name-map /dev/zero", "not a text file");
}

TEST(configured_things)
{
	(void)model;
	limit_memory(LITTLE_MEMORY);
	put_many("", "[partition p%1$u]\npkey = %1$u\nfull = all\n", MAX_PARTITIONS);
	assert_config_refused("--config many", "more than 4096");
	put_many("[congestion]\n", "table = 0:%u\n", MAX_CCT_ENTRIES + 1);
	assert_config_refused("--config many", "more than 8192");
	put_many("", "[class c%1$u]\nsl = %1$u\nshare = 1\n", MAX_CLASSES);
	assert_config_refused("--config many", "more than 15");
	put_many("", "p%1$u=%1$u : ALL;\n", MAX_PARTITIONS);
	assert_config_refused("--config /dev/null --partitions many", "more than 4096");
	put_many("p=1 :\n", "mgid=ff12::%x\n", MAX_PARTITION_GROUPS + 1);
	assert_config_refused("--config /dev/null --partitions many", "more than 1024");
}

static void assert_state_refused(const char *path, const char *cause)
{
	struct stored stored;
	struct problem problem;

	assert_int_equal(state_file_read(path, false, &stored, &problem), STATE_FILE_IN_THE_WAY);
	assert_names(problem.text, cause);
	stored_free(&stored);
}

TEST(state_files)
{
	(void)model;
	limit_memory(LITTLE_MEMORY);
	put_large("ibsm-state 1\n", STORED_SIZE_LIMIT + 1);
	assert_state_refused("large", "larger than the limit");
	assert_state_refused("/dev/zero", "not a text file");
}

static void assert_query_refused(char *file, char *tables, const char *cause)
{
	struct query query = { .file = file,
			       .lmc = LMC_UNSET,
			       .tables = { &tables, tables != NULL } };

	subnet_init(&query.subnet);
	assert_false(query_load(&query, TOPOLOGY));
	assert_names(query.problem.text, cause);
	subnet_free(&query.subnet);
}

TEST(captures_snapshots_and_tables)
{
	(void)model;
	limit_memory(LITTLE_MEMORY);
	put_file("small", "Switch 2 \"a\"\n[1] \"b\"[1]\nSwitch 2 \"b\"\n[1] \"a\"[1]\n");
	put_large("#", CAPTURE_SIZE_LIMIT + 1);
	assert_query_refused("large", NULL, "larger than the limit of 131072 KiB");
	put_large(SNAPSHOT_MAGIC, INPUT_SIZE_LIMIT + 1);
	assert_query_refused("large", NULL, "larger than the limit of 524288 KiB");
	put_large("#", TABLES_SIZE_LIMIT + 1);
	assert_query_refused("small", "large", "larger than the limit");
	assert_query_refused("/dev/zero", NULL, "not a text file");
	assert_query_refused("small", "/dev/zero", "not a text file");
}

TEST(fabrics_in_files)
{
	(void)model;
	limit_memory(MEMORY_FOR_A_FULL_FABRIC);
	put_many("", "Switch 2 \"s%1$u\"\n[1] \"s%1$u\"[2]\n[2] \"s%1$u\"[1]\n", MAX_SWITCHES + 1);
	assert_query_refused("many", NULL, "10000");
	put_many("", "Ca 1 \"h%u\"\n", MAX_NODES + 1);
	assert_query_refused("many", NULL, "100000");
	put_many("", "Ca 254 \"h%u\"\n", 4000);
	assert_query_refused("many", NULL, "1000000");
}

TEST(socket_requests)
{
	static const char request[OWNER_REQUEST_SIZE_LIMIT] = "{";
	struct reply reply;

	limit_memory(LITTLE_MEMORY);
	model_pair(model);
	struct sm *sm = model_start(model->hosts[0], NULL)->sm;

	for (int trusted = 0; trusted < 2; trusted++) {
		reply_begin(&reply, sm, (struct caller){ .trusted = trusted }, request,
			    trusted ? sizeof(request) : REQUEST_SIZE_LIMIT);
		*buffer_extend(&reply.piece, 1) = '\0';
		assert_names((char *)reply.piece.bytes,
			     trusted ? "must be under 4194304 bytes" : "must be under 4096 bytes");
		reply_free(&reply);
	}
}
