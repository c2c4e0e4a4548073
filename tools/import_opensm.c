/* Prints the ibsmd.conf that matches a folder of OpenSM's files, and stores its LIDs if asked. */
#include "tools/import_opensm.h"

#include <inttypes.h>
#include <jansson.h>
#include <limits.h>
#include <strings.h>
#include <unistd.h>

#include "sm/config/names.h"
#include "sm/config/options.h"
#include "sm/config/partitions.h"
#include "sm/daemon/state_file.h"
#include "tools/opensm_conf.h"

enum { EXIT_WRONG_CALL = 2, MOST_RATE_OF_OLD_HOSTS = 300 };

struct import {
	char *folder, *guid2lid, *state_dir, *output;
	bool take_lids, qos, json, help;

	struct reader reader;
	struct opensm_conf conf;
	struct config *config; /* what has been carried, for its checks */
	FILE *out;
	json_t *left; /* the keys that are not carried */
	size_t lids;
};

#define AT(member) FIELD(struct import, member)

static const struct setting flags[] = {
	{ "take-lids", read_yes_no, AT(take_lids), .help = "store guid2lid's LIDs for ibsmd" },
	{ "guid2lid", read_text, AT(guid2lid), .argument = "FILE",
	  .help = "if it is not in DIR; often /var/cache/opensm/guid2lid" },
	{ "state-dir", read_text, AT(state_dir), .argument = "DIR",
	  .help = "where to store them (" DEFAULT_STATE_DIR ")" },
	{ "qos", read_yes_no, AT(qos), .help = "OpenSM is started with --qos" },
	{ "output", read_text, AT(output), .argument = "FILE",
	  .help = "replace this file, instead of printing" },
	{ "json", read_yes_no, AT(json), .help = "print JSON" },
	{ "help", read_yes_no, AT(help), .help = "show this" },
	{ 0 },
};

struct path {
	char text[PATH_MAX];
};

static struct path path_in(const char *folder, const char *name)
{
	struct path path;

	snprintf(path.text, sizeof(path.text), "%s/%s", folder, name);
	return path;
}

static void put(struct import *import, const char *key, const char *value)
{
	opensm_put(&import->reader, options, import->config, key, value, import->out);
}

static void put_number(struct import *import, const char *key, uint64_t number, bool hex)
{
	char text[24];

	snprintf(text, sizeof(text), hex ? "0x%016" PRIx64 : "%" PRIu64, number);
	put(import, key, text);
}

static uint64_t take_number(struct import *import, const char *key, uint64_t fallback)
{
	return opensm_take_number(&import->reader, &import->conf, key, fallback);
}

static void carry_numbers(struct import *import)
{
	static const struct {
		const char *theirs, *ours;
		bool hex, not_zero;
	} keys[] = {
		{ "guid", "guid", true, false },
		{ "sm_priority", "priority", false, false },
		{ "lmc", "lmc", false, false },
		{ "subnet_prefix", "subnet-prefix", true, true },
		{ "sweep_interval", "sweep-interval", false, true },
		{ "sm_key", "sm-key", true, false },
		{ "sa_key", "sa-key", true, true },
		{ "m_key", "m-key", true, false },
	};

	for (size_t i = 0; i < COUNT(keys); i++) {
		struct opensm_entry *entry = opensm_take(&import->conf, keys[i].theirs);
		uint64_t number = take_number(import, keys[i].theirs, 0);

		if (entry && (number || !keys[i].not_zero))
			put_number(import, keys[i].ours, number, keys[i].hex);
		else if (entry)
			entry->carried = false;
	}
	if (import->config->m_key) {
		uint64_t lease = take_number(import, "m_key_lease_period", 0);
		uint64_t least = import->config->sweep_interval + 1;

		put_number(import, "m-key-lease", lease && lease < least ? least : lease, false);
		put_number(import, "m-key-protection",
			   take_number(import, "m_key_protection_level", 0), false);
	}
}

static void carry_behaviour(struct import *import)
{
	struct opensm_conf *conf = &import->conf;
	struct opensm_entry *engine = opensm_take(conf, "routing_engine");

	if (engine)
		engine->carried =
			same_name(engine->value, "updn") || same_name(engine->value, "minhop");
	if (engine && engine->carried)
		put(import, "routing", same_name(engine->value, "updn") ? "updn" : "minhop");
	if (opensm_take(conf, "sminfo_polling_timeout") ||
	    opensm_take(conf, "polling_retry_number")) {
		uint64_t milliseconds = take_number(import, "sminfo_polling_timeout", 10000) *
					take_number(import, "polling_retry_number", 4);

		put_number(import, "master-timeout", milliseconds < 1000 ? 1 : milliseconds / 1000,
			   false);
	}
	if (opensm_take_flag(conf, "perfmgr"))
		put_number(import, "counter-interval",
			   take_number(import, "perfmgr_sweep_time_s", 180), false);
	if (opensm_take_flag(conf, "use_original_extended_sa_rates_only"))
		put_number(import, "max-path-gbps", MOST_RATE_OF_OLD_HOSTS, false);
}

/* Looks in the folder first, which may be a copy. False if there is no such file. */
static bool carry_file(struct import *import, const char *theirs, const char *usual_name,
		       const char *ours)
{
	struct opensm_entry *entry = opensm_take(&import->conf, theirs);
	const char *named = entry ? entry->value : usual_name;
	char *path = NULL;

	if (named)
		path = realpath(path_in(import->folder, basename(named)).text, NULL);
	if (!path && entry)
		path = realpath(named, NULL);
	if (entry)
		entry->carried = path;
	if (!path && usual_name)
		path = realpath(path_in(import->folder, usual_name).text, NULL);
	if (!path)
		return false;
	import->reader.line = entry ? entry->line : 0;
	if (strpbrk(path, "\r\n\t") || strstr(path, " #") || strstr(path, " ;"))
		complain(&import->reader, "ibsmd.conf cannot hold the name %s", path);
	put(import, ours, path);
	free(path);
	return true;
}

/* Both managers then read the same files, for as long as they run side by side. */
static void carry_files(struct import *import, bool qos)
{
	struct config *config = import->config;
	struct reader reader = { .messages = stderr };

	if (carry_file(import, "partition_config_file", "partitions.conf", "partitions"))
		partitions_conf_read(&reader, config, config->partitions_file);
	for (size_t i = 0; !qos && i < config->partition_count; i++) {
		reader.line = config->partitions[i].line;
		if (config->partitions[i].sl)
			remark(&reader, "ibsmd will use this sl, which OpenSM ignores without QoS");
	}
	if (carry_file(import, "node_name_map_name", NULL, "node-name-map")) {
		config->names = names_load(config->names_file, stderr);
		reader.errors += !config->names;
	}
	import->reader.errors += reader.errors;
}

static void list_the_rest(struct import *import, bool qos)
{
	for (size_t i = 0; i < import->conf.count; i++) {
		const struct opensm_entry *entry = &import->conf.entries[i];
		bool secret =
			strcasestr(entry->key, "key") && strlen(entry->value) > strlen("FALSE");

		if (!opensm_is_left(entry))
			continue;
		if (!json_array_size(import->left))
			fputs("\n# Not carried over from opensm.conf:\n", import->out);
		json_array_append_new(import->left, json_string(entry->key));
		fprintf(import->out, "#   line %u: %s %s%s\n", entry->line, entry->key,
			secret ? "(hidden)" : entry->value,
			!qos && !strncasecmp(entry->key, "qos_", 4) ? " (QoS is off; see --qos)"
								    : "");
	}
}

static void print_config(struct import *import)
{
	struct path path = path_in(import->folder, "opensm.conf");

	if (!access(path.text, F_OK))
		opensm_conf_read(&import->reader, &import->conf, path.text);
	else if (access(path_in(import->folder, "partitions.conf").text, F_OK) &&
		 access(import->guid2lid, F_OK))
		complain(&import->reader, "%s holds no opensm.conf, partitions.conf or guid2lid",
			 import->folder);
	bool qos = opensm_take_flag(&import->conf, "qos") || import->qos;

	fputs("# Made from OpenSM's files by ibsmquery import-opensm. See ibsmd.conf(5).\n",
	      import->out);
	carry_numbers(import);
	carry_behaviour(import);
	carry_files(import, qos);
	if (qos)
		opensm_print_classes(&import->reader, &import->conf, import->out);
	opensm_print_congestion(&import->reader, &import->conf, import->out);
	list_the_rest(import, qos);
	import->reader.file = NULL;
	if (qos && !access(path_in(import->folder, "qos-policy.conf").text, F_OK))
		remark(&import->reader, "qos-policy.conf is not carried over");
}

/* "GUID FIRST LAST". Like OpenSM, it passes over a range that no port can have. */
static void read_lids(struct import *import, struct lid_book *book, char *line)
{
	uint64_t numbers[3];
	size_t count = 0;
	bool good = true;

	for (char *word; good && (word = strtok_r(count ? NULL : line, " \t", &line)); count++)
		good = count < COUNT(numbers) && text_c_number(word, &numbers[count]);
	if (!good || count != COUNT(numbers)) {
		complain(&import->reader, "expected a port GUID, its first LID and its last LID");
		return;
	}
	uint64_t first = numbers[1], size = numbers[2] - first + 1;
	if (!numbers[0] || !first || first > numbers[2] || numbers[2] >= LID_LIMIT ||
	    size > 1U << MAX_LMC || size & (size - 1) || first % size) {
		remark(&import->reader, "skipped LIDs that no port can have");
		return;
	}
	lid_book_enter(book, numbers[0], (uint16_t)first, (uint8_t)(ffs((int)size) - 1));
	import->lids++;
}

static void write_file(struct import *import, const char *path, const char *bytes, size_t size)
{
	struct problem problem;

	import->reader.file = NULL;
	if (!import->reader.errors && !state_file_write(path, bytes, size, &problem))
		complain(&import->reader, "%s", problem.text);
}

static void take_lids(struct import *import)
{
	struct path path = path_in(import->state_dir, IMPORTED_STATE_NAME);
	struct stored stored;
	struct lines lines;
	size_t size;

	if (!reader_open(&import->reader, &lines, import->guid2lid))
		return;
	stored_init(&stored);
	for (char *line; (line = lines_next(&lines));) {
		import->reader.line = lines.number;
		line[strcspn(line, "#")] = '\0';
		if (*text_trim(line))
			read_lids(import, &stored.lids, line);
	}
	char *bytes = stored_encode(&stored, &size);
	write_file(import, path.text, bytes, size);
	if (!import->reader.errors)
		remark(&import->reader, "stored the LIDs of %zu ports in %s", import->lids,
		       path.text);
	free(bytes);
	stored_free(&stored);
	lines_close(&lines);
}

static void deliver(struct import *import, const char *text)
{
	json_t *result = json_pack("{s:s?, s:O, s:I}", "document", text, "not_carried",
				   import->left, "lids_taken", (json_int_t)import->lids);
	char *json = import->json ? json_dumps(result, JSON_INDENT(2)) : NULL;

	if (import->json && !json)
		complain(&import->reader, "JSON cannot hold a file name that is not UTF-8");
	else if (import->output && strcmp(import->output, "-") != 0)
		write_file(import, import->output, json ? json : text, strlen(json ? json : text));
	else if (printf("%s%s", json ? json : text, json ? "\n" : "") < 0 || fflush(stdout))
		complain(&import->reader, "cannot write the output");
	if (json_array_size(import->left) && !import->reader.errors)
		remark(&import->reader, "settings not carried over, and listed at the end: %zu",
		       json_array_size(import->left));
	free(json);
	json_decref(result);
}

static void run(struct import *import)
{
	char *text;
	size_t size;

	if (!import->guid2lid)
		import->guid2lid = or_die(strdup(path_in(import->folder, "guid2lid").text));
	import->config = config_create();
	import->left = json_array();
	import->out = or_die(open_memstream(&text, &size));
	print_config(import);
	fclose(import->out);
	if (import->take_lids)
		take_lids(import);
	if (!import->reader.errors)
		deliver(import, text);
	free(text);
	json_decref(import->left);
	config_destroy(import->config);
	opensm_conf_free(&import->conf);
}

int import_opensm_main(int argc, char **argv)
{
	struct import import = { .reader.messages = stderr,
				 .state_dir = or_die(strdup(DEFAULT_STATE_DIR)) };
	bool understood =
		flags_read(&import.reader, flags, &import, argc, argv, &import.folder) &&
		(import.folder || import.help ||
		 complain(&import.reader, "import-opensm needs a folder, such as /etc/opensm"));

	if (understood && import.help) {
		puts("Usage: ibsmquery import-opensm DIR [OPTION]...\n"
		     "Prints the ibsmd.conf that matches opensm.conf and partitions.conf in DIR.\n");
		flags_print(stdout, flags);
	} else if (understood) {
		run(&import);
	}
	free(import.guid2lid);
	free(import.state_dir);
	free(import.output);
	return !understood ? EXIT_WRONG_CALL : import.reader.errors ? EXIT_FAILURE : EXIT_SUCCESS;
}
