/* Reads opensm.conf, and translates its QoS and congestion control. */
#include "tools/opensm_conf.h"

#include <inttypes.h>
#include <string.h>

#include "sm/config/sections.h"

enum { DROPPING_VL = 15, NO_HIGH_LIMIT = 255, MOST_ENTRIES = 10000 };

#define PER_SL_PREFIX "cc_ca_cong_setting_"

/* OpenSM's defaults, other than those that are 0, FALSE or unset. */
static const char defaults[] =
	" m_key_lookup=TRUE sm_key=1 sa_key=1 subnet_prefix=0xfe80000000000000 packet_life_time=18"
	" vl_stall_count=7 leaf_vl_stall_count=7 head_of_queue_lifetime=18 max_op_vls=5 fdr10=1"
	" leaf_head_of_queue_lifetime=16 force_link_speed=15 force_link_speed_ext=31"
	" force_link_width=255 subnet_timeout=18 local_phy_errors_threshold=8 use_mfttop=TRUE"
	" overrun_errors_threshold=8 partition_config_file=/etc/opensm/partitions.conf"
	" part_enforce=both keep_pkey_indexes=TRUE sweep_interval=10 sweep_on_trap=TRUE"
	" nue_max_num_vls=1 torus_config=/etc/opensm/torus-2QoS.conf sminfo_polling_timeout=10000"
	" polling_retry_number=4 max_wire_smps=4 max_wire_smps2=4 max_smps_timeout=600000"
	" transaction_timeout=200 transaction_retries=3 long_transaction_timeout=500"
	" max_msg_fifo_timeout=10000 ipoib_mcgroup_creation_validation=TRUE"
	" mcgroup_join_validation=TRUE fsync_high_avail_files=TRUE perfmgr_redir=TRUE"
	" perfmgr_sweep_time_s=180 perfmgr_max_outstanding_queries=500 perfmgr_rm_nodes=TRUE"
	" perfmgr_log_errors=TRUE perfmgr_query_cpi=TRUE perfmgr_xmit_wait_threshold=65535"
	" log_flags=3 log_file=/var/log/opensm.log accum_log_file=TRUE dump_files_dir=/var/log/"
	" per_module_logging_file=/etc/opensm/per-module-logging.conf exit_on_fatal=TRUE"
	" console=off console_port=10000 qos_policy_file=/etc/opensm/qos-policy.conf"
	" qos_high_limit=-1 qos_ca_high_limit=-1 qos_sw0_high_limit=-1 qos_swe_high_limit=-1"
	" qos_rtr_high_limit=-1 cc_max_outstanding_mads=500"
	" prefix_routes_file=/etc/opensm/prefix-routes.conf ";

static bool is_default(const struct opensm_entry *entry)
{
	const char *value = entry->value;
	char pattern[96], usual[64];
	uint64_t ours, theirs;

	snprintf(pattern, sizeof(pattern), " %s=", entry->key);
	const char *known = strcasestr(defaults, pattern);
	if (!known || sscanf(known + strlen(pattern), "%63s", usual) != 1)
		return !strcasecmp(value, "(null)") || !strcasecmp(value, "FALSE") ||
		       (*value && !value[strspn(value, "0xX: ")]);
	if (text_c_number(value, &ours) && text_c_number(usual, &theirs))
		return ours == theirs;
	return !strcasecmp(value, usual);
}

bool opensm_is_left(const struct opensm_entry *entry)
{
	return !entry->carried && !is_default(entry);
}

static void read_entry(struct opensm_conf *conf, char *line)
{
	struct opensm_entry entry = { .key = strsep(&line, " "), .line = conf->lines.number };
	char *value = line ? text_trim(line) : strchr(entry.key, '\0');
	size_t length = strlen(value);

	if (length > 1 && strchr("\"'", *value) && value[length - 1] == *value) {
		value[length - 1] = '\0';
		value++;
	}
	entry.value = value;

	/* The last line with a key counts, except where there is one for each SL. */
	for (size_t i = 0; i < conf->count; i++)
		if (!strcasecmp(conf->entries[i].key, entry.key) &&
		    !strcasestr(entry.key, PER_SL_PREFIX))
			conf->entries[i].carried = true;
	*APPEND(conf->entries, conf->count) = entry;
}

void opensm_conf_read(struct reader *reader, struct opensm_conf *conf, const char *path)
{
	if (!reader_open(reader, &conf->lines, path))
		return;
	for (char *line; (line = lines_next(&conf->lines));) {
		if (conf->count == MOST_ENTRIES) {
			complain(reader, "more than %d settings", MOST_ENTRIES);
			return;
		}
		text_clean(line, strlen(line) + 1, line, strcspn(line, "#"));
		if (*line)
			read_entry(conf, line);
	}
}

void opensm_conf_free(struct opensm_conf *conf)
{
	lines_close(&conf->lines);
	free(conf->entries);
}

struct opensm_entry *opensm_take(struct opensm_conf *conf, const char *key)
{
	for (size_t i = conf->count; i-- > 0;) {
		struct opensm_entry *entry = &conf->entries[i];

		if (!strcasecmp(entry->key, key)) {
			entry->carried = true;
			return is_default(entry) ? NULL : entry;
		}
	}
	return NULL;
}

bool opensm_take_flag(struct opensm_conf *conf, const char *key)
{
	struct opensm_entry *entry = opensm_take(conf, key);

	if (entry)
		entry->carried = !strcasecmp(entry->value, "TRUE");
	return entry && entry->carried;
}

uint64_t opensm_take_number(struct reader *reader, struct opensm_conf *conf, const char *key,
			    uint64_t fallback)
{
	const struct opensm_entry *entry = opensm_take(conf, key);
	uint64_t number;

	if (!entry)
		return fallback;
	reader->line = entry->line;
	if (text_c_number(entry->value, &number))
		return number;
	complain(reader, "%s must be a number", key);
	return fallback;
}

/* Reads numbers up to `most`, with any of ",: " between them, and returns how many. */
static size_t read_list(struct reader *reader, const struct opensm_entry *entry,
			const char *fallback, unsigned long most, unsigned int *list, size_t room)
{
	const char *text = entry ? entry->value : fallback;
	size_t count = 0;

	reader->line = entry ? entry->line : 0;
	for (char *end; *(text += strspn(text, ",: ")) && count < room; text = end) {
		unsigned long number = strtoul(text, &end, 0);

		if (entry && (end == text || number > most)) {
			complain(reader, "%s takes numbers up to %lu", entry->key, most);
			break;
		}
		list[count++] = (unsigned int)number;
	}
	return count;
}

/* Switch ports are where links are shared, so their settings are the ones that are carried. */
static struct opensm_entry *take_qos(struct opensm_conf *conf, const char *name)
{
	static const char *const prefixes[] = { "qos_swe_", "qos_", "qos_ca_", "qos_sw0_",
						"qos_rtr_" };
	struct opensm_entry *chosen = NULL;
	char key[32];

	for (size_t i = 0; i < COUNT(prefixes); i++) {
		snprintf(key, sizeof(key), "%s%s", prefixes[i], name);
		struct opensm_entry *entry = opensm_take(conf, key);

		if (!chosen && i < 2)
			chosen = entry;
		if (entry)
			entry->carried = chosen && !strcmp(entry->value, chosen->value);
	}
	return chosen;
}

struct lane {
	unsigned int sls, weight[2], share; /* the weights are the low table's and the high one's */
};

static void read_map(struct reader *reader, struct opensm_conf *conf, struct lane *lanes)
{
	struct opensm_entry *entry = take_qos(conf, "sl2vl");
	unsigned int map[SL_COUNT] = { 0 };

	read_list(reader, entry, "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,7", DROPPING_VL, map,
		  SL_COUNT);
	for (unsigned int sl = 0; sl < SL_COUNT; sl++) {
		if (entry && map[sl] == DROPPING_VL)
			entry->carried = false;
		lanes[map[sl]].sls |= 1U << sl;
	}
}

/* Returns the sum of the weights of the lanes in use. */
static unsigned int read_weights(struct reader *reader, struct opensm_conf *conf,
				 struct lane *lanes, bool high)
{
	unsigned int list[128], total = 0;
	size_t count = read_list(
		reader, take_qos(conf, high ? "vlarb_high" : "vlarb_low"),
		high ? "0:4" : "1:4,2:4,3:4,4:4,5:4,6:4,7:4,8:4,9:4,10:4,11:4,12:4,13:4,14:4",
		UINT8_MAX, list, COUNT(list));

	for (size_t i = 0; i + 1 < count; i += 2) {
		if (list[i] < DROPPING_VL && lanes[list[i]].sls) {
			lanes[list[i]].weight[high] += list[i + 1];
			total += list[i + 1];
		}
	}
	return total;
}

/* The high table sends up to its limit in packets of 4 KiB for each one of the low table. */
static void work_out_shares(struct reader *reader, struct opensm_conf *conf, struct lane *lanes)
{
	unsigned int totals[] = { read_weights(reader, conf, lanes, false),
				  read_weights(reader, conf, lanes, true) };
	unsigned int limit = 0, sum = 0;
	struct lane *largest = lanes;

	read_list(reader, take_qos(conf, "high_limit"), "0", NO_HIGH_LIMIT, &limit, 1);
	unsigned int high = !totals[1]   ? 0
			    : !totals[0] ? 100
			    : limit      ? 100 * limit / (limit + 1)
					 : 50;
	for (struct lane *lane = lanes; lane < lanes + DROPPING_VL; lane++) {
		if (totals[0])
			lane->share += (100 - high) * lane->weight[0] / totals[0];
		if (totals[1])
			lane->share += high * lane->weight[1] / totals[1];
		if (!lane->share && (lane->weight[0] || lane->weight[1] || lane->sls & 1))
			lane->share = 1;
		sum += lane->share;
		largest = lane->share > largest->share ? lane : largest;
	}
	/* If SL 0 was dropped, it needs a share now. */
	sum += lanes[DROPPING_VL].sls & 1;
	largest->share -= sum > 100 ? sum - 100 : 0;
}

void opensm_print_classes(struct reader *reader, struct opensm_conf *conf, FILE *out)
{
	struct lane lanes[DROPPING_VL + 1] = { 0 };

	read_map(reader, conf, lanes);
	work_out_shares(reader, conf, lanes);
	fputs("\n# The shares are the nearest to OpenSM's weights and high limit. An SL that OpenSM\n"
	      "# drops, or whose lane has no weight, travels with SL 0.\n"
	      "# A QoS policy file is not read: give its SLs to partitions and services by hand.\n",
	      out);
	for (unsigned int vl = 0; vl < DROPPING_VL; vl++) {
		if (!lanes[vl].share)
			continue;
		fprintf(out, "[class vl%u]\nsl =", vl);
		for (unsigned int sl = 0; sl < SL_COUNT; sl++)
			if (lanes[vl].sls >> sl & 1)
				fprintf(out, " %u", sl);
		fprintf(out, "\nshare = %u\n%s", lanes[vl].share,
			lanes[vl].weight[1] ? "priority = high\n" : "");
	}
}

/* Lines of "SL VALUE". All SLs get the first value that is not 0. */
static unsigned int take_per_sl(struct reader *reader, struct opensm_conf *conf, const char *key)
{
	unsigned int chosen = 0;

	for (size_t i = 0; i < conf->count; i++) {
		unsigned int pair[2] = { 0 };

		if (strcasecmp(conf->entries[i].key, key) != 0)
			continue;
		read_list(reader, &conf->entries[i], "", UINT16_MAX, pair, COUNT(pair));
		chosen = chosen ? chosen : pair[1];
		conf->entries[i].carried = pair[1] == chosen;
	}
	return chosen;
}

void opensm_put(struct reader *reader, const struct setting *keys, void *values, const char *key,
		const char *value, FILE *out)
{
	struct suggestion near = { .typed = key };
	char *copy = or_die(strdup(value));

	setting_apply(reader, setting_find(keys, &near), values, copy);
	fprintf(out, "%s = %s\n", key, value);
	free(copy);
}

void opensm_print_congestion(struct reader *reader, struct opensm_conf *conf, FILE *out)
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
	struct congestion_settings settings = { 0 };
	char number[24];

	if (!opensm_take_flag(conf, "congestion_control"))
		return;
	fputs("\n[congestion]\n", out);
	for (size_t i = 0; i < COUNT(keys); i++) {
		snprintf(number, sizeof(number), "%" PRIu64,
			 strstr(keys[i][0], PER_SL_PREFIX)
				 ? take_per_sl(reader, conf, keys[i][0])
				 : opensm_take_number(reader, conf, keys[i][0], 0));
		opensm_put(reader, congestion_keys, &settings, keys[i][1], number, out);
	}
	const struct opensm_entry *table = opensm_take(conf, "cc_cct");
	reader->line = table ? table->line : 0;
	opensm_put(reader, congestion_keys, &settings, "table", table ? table->value : "0:0", out);
	if (!reader->errors)
		congestion_complete(reader, &settings);
	free(settings.table);
}
