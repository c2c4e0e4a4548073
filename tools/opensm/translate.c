/* Writes the ibsmd.conf that says what OpenSM's files say, and lists what it cannot say. */
#include "tools/opensm/translate.h"

#include <inttypes.h>
#include <string.h>

#include "sm/config/node_names.h"
#include "sm/config/opensm_partitions.h"
#include "sm/config/sections/sections.h"
#include "tools/opensm/losses.h"
#include "tools/opensm/translate_qos.h"

enum { MOST_GBPS_OF_OLD_HOSTS = 300 };

struct translation {
	struct opensm_conf *conf;
	const char *folder;
	bool qos;
	FILE *out;

	/*
	 * Each value is read into these as ibsmd would read it, so that it meets the same checks.
	 */
	struct config *config;
	struct congestion_settings congestion;
};

struct path path_in(const char *folder, const char *name)
{
	struct path path;

	snprintf(path.text, sizeof(path.text), "%s/%s", folder, name);
	return path;
}

/* The key is a global one, or else one of [congestion]. */
static void put(struct translation *work, const char *key, const char *value)
{
	const struct setting *global = setting_find(global_section.keys, key);

	if (global)
		setting_apply(work->conf->reader, global, work->config, value);
	else
		setting_apply(work->conf->reader, setting_find(congestion_section.keys, key),
			      &work->congestion, value);
	fprintf(work->out, "%s = %s\n", key, value);
}

static void put_number(struct translation *work, const char *key, uint64_t number)
{
	char text[24];

	snprintf(text, sizeof(text), "%" PRIu64, number);
	put(work, key, text);
}

static void put_hex(struct translation *work, const char *key, uint64_t number)
{
	char text[24];

	snprintf(text, sizeof(text), "0x%016" PRIx64, number);
	put(work, key, text);
}

/* NVIDIA's manager takes a list of ports, of which the first is its main one. */
static void carry_guid(struct translation *work)
{
	const struct opensm_entry *entry = opensm_take(work->conf, "guid");
	char *first = entry ? or_die(strndup(entry->value, strcspn(entry->value, ","))) : NULL;
	uint64_t guid = 0;

	if (first && !text_c_number(text_trim(first), &guid))
		complain(work->conf->reader, "guid must be a port GUID, or several with commas");
	if (guid)
		put_hex(work, "guid", guid);
	if (guid && strchr(entry->value, ','))
		opensm_lose(work->conf, "guid", entry->line,
			    "ibsmd runs on one port, so only the first GUID is carried over. Run "
			    "another ibsmd on each other port, as a standby.");
	free(first);
}

static void carry_numbers(struct translation *work)
{
	static const struct {
		const char *theirs, *ours;
		void (*put)(struct translation *work, const char *key, uint64_t number);
		bool not_zero; /* ibsmd has nothing that matches OpenSM's 0 */
	} keys[] = {
		{ "sm_priority", "priority", put_number, false },
		{ "lmc", "lmc", put_number, false },
		{ "subnet_prefix", "subnet-prefix", put_hex, true },
		{ "sweep_interval", "sweep-interval", put_number, true },
		{ "sm_key", "sm-key", put_hex, false },
		{ "sa_key", "sa-key", put_hex, true },
		{ "m_key", "m-key", put_hex, false },
	};

	for (size_t i = 0; i < COUNT(keys); i++) {
		struct opensm_entry *entry = opensm_take(work->conf, keys[i].theirs);
		uint64_t number = opensm_take_number(work->conf, keys[i].theirs, 0);

		if (entry && (number || !keys[i].not_zero))
			keys[i].put(work, keys[i].ours, number);
		else if (entry)
			entry->carried = false;
	}
}

/* Both are written even if OpenSM has its defaults, since ibsmd's differ. */
static void carry_m_key_terms(struct translation *work)
{
	uint64_t lease = opensm_take_number(work->conf, "m_key_lease_period", 0);
	uint64_t least = work->config->sweep_interval + 1;

	put_number(work, "m-key-lease", lease && lease < least ? least : lease);
	put_number(work, "m-key-protection",
		   opensm_take_number(work->conf, "m_key_protection_level", 0));
}

/* OpenSM's value is a code, and one above the largest is no limit. */
static void carry_lanes(struct translation *work)
{
	struct opensm_entry *entry = opensm_take(work->conf, "max_op_vls");
	uint64_t code = opensm_take_number(work->conf, "max_op_vls", 0);

	if (code)
		put_number(work, "max-vls",
			   lanes_of_code(code < LARGEST_VLS_CODE ? code : LARGEST_VLS_CODE));
	else if (entry)
		entry->carried = false;
}

static void carry_behaviour(struct translation *work)
{
	struct opensm_conf *conf = work->conf;
	struct opensm_entry *engine = opensm_take(conf, "routing_engine");

	if (engine && !strcasecmp(engine->value, "updn"))
		put(work, "routing", "updn");
	else if (engine && !strcasecmp(engine->value, "minhop"))
		put(work, "routing", "minhop");
	else if (engine)
		engine->carried = false;

	if (opensm_take(conf, "sminfo_polling_timeout") ||
	    opensm_take(conf, "polling_retry_number")) {
		uint64_t milliseconds = opensm_take_number(conf, "sminfo_polling_timeout", 10000);
		uint64_t seconds =
			milliseconds * opensm_take_number(conf, "polling_retry_number", 4) / 1000;

		put_number(work, "master-timeout", seconds ? seconds : 1);
	}
	if (opensm_take_flag(conf, "perfmgr"))
		put_number(work, "counter-interval",
			   opensm_take_number(conf, "perfmgr_sweep_time_s", 180));
	if (opensm_take_flag(conf, "use_original_extended_sa_rates_only"))
		put_number(work, "max-path-gbps", MOST_GBPS_OF_OLD_HOSTS);
}

/* Looks in the folder first, which may be a copy. NULL if there is no such file; else free it. */
static char *find_file(struct translation *work, const char *key, const char *usual_name)
{
	struct opensm_entry *entry = opensm_take(work->conf, key);
	char *path = NULL;

	work->conf->reader->line = entry ? entry->line : 0;
	if (entry) {
		path = realpath(path_in(work->folder, basename(entry->value)).text, NULL);
		if (!path)
			path = realpath(entry->value, NULL);
		entry->carried = path != NULL;
	}
	if (!path && usual_name)
		path = realpath(path_in(work->folder, usual_name).text, NULL);
	return path;
}

/* False if there is no such file. */
static bool carry_file(struct translation *work, const char *theirs, const char *usual_name,
		       const char *ours)
{
	char *path = find_file(work, theirs, usual_name);

	if (!path)
		return false;
	if (strpbrk(path, "\r\n\t") || strstr(path, " #") || strstr(path, " ;"))
		complain(work->conf->reader, "ibsmd.conf cannot hold the name %s", path);
	put(work, ours, path);
	free(path);
	return true;
}

/* Both managers then read the same files, for as long as they run side by side. */
static void carry_files(struct translation *work)
{
	struct config *config = work->config;
	struct reader reader = { .messages = stderr };

	if (carry_file(work, "partition_config_file", "partitions.conf", "partitions"))
		config->partitions = opensm_partitions_read(&reader, config->partitions_file);
	for (size_t i = 0; !work->qos && config->partitions && i < config->partitions->count; i++) {
		reader.line = config->partitions->list[i].line;
		if (config->partitions->list[i].sl)
			remark(&reader, "ibsmd will use this sl, which OpenSM ignores without QoS");
	}
	if (carry_file(work, "node_name_map_name", NULL, "node-name-map")) {
		config->names = names_load(config->names_file, stderr);
		reader.errors += !config->names;
	}
	work->conf->reader->errors += reader.errors;
}

static void carry_qos(struct translation *work)
{
	char *path = find_file(work, "qos_policy_file", "qos-policy.conf");
	struct reader reader = { .messages = stderr, .file = path };
	struct qos_policy policy = { .default_sl = NO_SL };

	if (path && work->qos)
		qos_policy_read(&policy, &reader, work->conf, path);
	else if (path)
		remark(&reader, "not read, as OpenSM ignores it while QoS is off; see --qos");
	if (work->qos)
		opensm_translate_qos(work->conf, work->config, &policy, work->out);
	work->conf->reader->errors += reader.errors;
	qos_policy_free(&policy);
	free(path);
}

/* Lines of "SL VALUE". All SLs get the first value that is not 0. */
static unsigned int take_per_sl(struct opensm_conf *conf, const char *key)
{
	unsigned int chosen = 0;

	for (size_t i = 0; i < conf->count; i++) {
		unsigned int pair[2] = { 0 };

		if (strcasecmp(conf->entries[i].key, key) != 0)
			continue;
		opensm_read_list(conf, &conf->entries[i], UINT16_MAX, pair, COUNT(pair));
		chosen = chosen ? chosen : pair[1];
		conf->entries[i].carried = pair[1] == chosen;
	}
	return chosen;
}

static void carry_congestion(struct translation *work)
{
	static const char *const keys[][2] = {
		{ "cc_key", "cc-key" },
		{ "cc_sw_cong_setting_threshold", "threshold" },
		{ "cc_sw_cong_setting_packet_size", "packet-size" },
		{ "cc_sw_cong_setting_marking_rate", "marking-rate" },
		{ PER_SL_PREFIX "ccti_timer", "ccti-timer" },
		{ PER_SL_PREFIX "ccti_increase", "ccti-increase" },
		{ PER_SL_PREFIX "ccti_min", "ccti-min" },
		{ PER_SL_PREFIX "trigger_threshold", "trigger-threshold" },
	};
	struct opensm_conf *conf = work->conf;

	fputs("\n[congestion]\n", work->out);
	for (size_t i = 0; i < COUNT(keys); i++) {
		const char *theirs = keys[i][0], *ours = keys[i][1];

		if (strstr(theirs, PER_SL_PREFIX))
			put_number(work, ours, take_per_sl(conf, theirs));
		else
			put_number(work, ours, opensm_take_number(conf, theirs, 0));
	}
	const struct opensm_entry *table = opensm_take(conf, "cc_cct");

	put(work, "table", table ? table->value : "0:0");
	if (!conf->reader->errors)
		congestion_complete(conf->reader, &work->congestion);
	free(work->congestion.table);
}

/* A name that ends in "key", or one that has the word and more than a switch or a small count. */
static bool may_be_secret(const struct opensm_entry *entry)
{
	const char *word = strcasestr(entry->key, "key");

	return word && (!strcasecmp(word, "key") || strlen(entry->value) > strlen("FALSE"));
}

static void list_the_rest(const struct translation *work)
{
	const char *heading = "\n# Not carried over from opensm.conf:\n";

	for (size_t i = 0; i < work->conf->count; i++) {
		const struct opensm_entry *entry = &work->conf->entries[i];
		bool needs_qos = !work->qos && !strncasecmp(entry->key, "qos_", strlen("qos_"));

		if (!opensm_is_left(entry))
			continue;
		fprintf(work->out, "%s#   line %u: %s %s%s\n", heading, entry->line, entry->key,
			may_be_secret(entry) ? "(hidden)" : entry->value,
			needs_qos ? " (QoS is off; see --qos)" : "");
		heading = "";
	}
}

void opensm_translate(struct opensm_conf *conf, const char *folder, bool qos, FILE *out)
{
	struct translation work = {
		.conf = conf,
		.folder = folder,
		.qos = opensm_take_flag(conf, "qos") || qos,
		.out = out,
		.config = config_create(),
	};

	carry_guid(&work);
	carry_numbers(&work);
	if (work.config->m_key)
		carry_m_key_terms(&work);
	carry_lanes(&work);
	carry_behaviour(&work);
	carry_files(&work);
	carry_qos(&work);
	if (opensm_take_flag(conf, "congestion_control"))
		carry_congestion(&work);
	list_the_rest(&work);
	opensm_find_lost_features(conf);
	config_destroy(work.config);
}
