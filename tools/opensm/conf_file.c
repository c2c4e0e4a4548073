/* Reads opensm.conf, and tells a site's own settings from the defaults that OpenSM writes there. */
#include "tools/opensm/conf_file.h"

#include <ctype.h>
#include <string.h>

#include "sm/base/memory.h"

enum { MOST_ENTRIES = 10000 };

/* OpenSM's defaults, other than those that are 0, FALSE or unset. */
static const struct {
	const char *key, *value;
} defaults[] = {
	{ "accum_log_file", "TRUE" },
	{ "cc_max_outstanding_mads", "500" },
	{ "console", "off" },
	{ "console_port", "10000" },
	{ "dump_files_dir", "/var/log/" },
	{ "exit_on_fatal", "TRUE" },
	{ "fdr10", "1" },
	{ "force_link_speed", "15" },
	{ "force_link_speed_ext", "31" },
	{ "force_link_width", "255" },
	{ "fsync_high_avail_files", "TRUE" },
	{ "head_of_queue_lifetime", "18" },
	{ "ipoib_mcgroup_creation_validation", "TRUE" },
	{ "keep_pkey_indexes", "TRUE" },
	{ "leaf_head_of_queue_lifetime", "16" },
	{ "leaf_vl_stall_count", "7" },
	{ "local_phy_errors_threshold", "8" },
	{ "log_file", "/var/log/opensm.log" },
	{ "log_flags", "3" },
	{ "long_transaction_timeout", "500" },
	{ "m_key_lookup", "TRUE" },
	{ "max_msg_fifo_timeout", "10000" },
	{ "max_op_vls", "5" },
	{ "max_smps_timeout", "600000" },
	{ "max_wire_smps", "4" },
	{ "max_wire_smps2", "4" },
	{ "mcgroup_join_validation", "TRUE" },
	{ "nue_max_num_vls", "1" },
	{ "overrun_errors_threshold", "8" },
	{ "packet_life_time", "18" },
	{ "part_enforce", "both" },
	{ "partition_config_file", "/etc/opensm/partitions.conf" },
	{ "per_module_logging_file", "/etc/opensm/per-module-logging.conf" },
	{ "perfmgr_log_errors", "TRUE" },
	{ "perfmgr_max_outstanding_queries", "500" },
	{ "perfmgr_query_cpi", "TRUE" },
	{ "perfmgr_redir", "TRUE" },
	{ "perfmgr_rm_nodes", "TRUE" },
	{ "perfmgr_sweep_time_s", "180" },
	{ "perfmgr_xmit_wait_threshold", "65535" },
	{ "polling_retry_number", "4" },
	{ "prefix_routes_file", "/etc/opensm/prefix-routes.conf" },
	{ "qos_ca_high_limit", "-1" },
	{ "qos_high_limit", "-1" },
	{ "qos_policy_file", "/etc/opensm/qos-policy.conf" },
	{ "qos_rtr_high_limit", "-1" },
	{ "qos_sw0_high_limit", "-1" },
	{ "qos_swe_high_limit", "-1" },
	{ "sa_key", "1" },
	{ "sm_key", "1" },
	{ "sminfo_polling_timeout", "10000" },
	{ "subnet_prefix", "0xfe80000000000000" },
	{ "subnet_timeout", "18" },
	{ "sweep_interval", "10" },
	{ "sweep_on_trap", "TRUE" },
	{ "torus_config", "/etc/opensm/torus-2QoS.conf" },
	{ "transaction_retries", "3" },
	{ "transaction_timeout", "200" },
	{ "use_mfttop", "TRUE" },
	{ "vl_stall_count", "7" },
};

static bool same_value(const char *a, const char *b)
{
	uint64_t number_a, number_b;

	if (text_c_number(a, &number_a) && text_c_number(b, &number_b))
		return number_a == number_b;
	return !strcasecmp(a, b);
}

static bool is_default(const struct opensm_entry *entry)
{
	const char *value = entry->value;
	bool only_zeroes = *value && !value[strspn(value, "0xX: ")];

	for (size_t i = 0; i < COUNT(defaults); i++)
		if (!strcasecmp(defaults[i].key, entry->key))
			return same_value(defaults[i].value, value);
	return only_zeroes || !strcasecmp(value, "FALSE") || !strcasecmp(value, "(null)");
}

bool opensm_is_left(const struct opensm_entry *entry)
{
	return !entry->carried && !is_default(entry);
}

struct opensm_entry *opensm_find(const struct opensm_conf *conf, const char *key)
{
	for (size_t i = conf->count; i-- > 0;)
		if (!strcasecmp(conf->entries[i].key, key))
			return &conf->entries[i];
	return NULL;
}

static void remark_on_false(struct reader *reader, const char *key, const char *value)
{
	remark(reader,
	       "OpenSM reads '%.64s %.64s' as FALSE, as only TRUE in capitals is true to it", key,
	       value);
}

static void read_entry(struct opensm_conf *conf, char *line)
{
	const char *key = strsep(&line, " ");
	const char *value = line ? text_unquote(text_trim(line)) : "";
	struct opensm_entry *earlier = opensm_find(conf, key);

	if (!isalpha((unsigned char)*key) || strpbrk(key, "@$:=,;")) {
		remark(conf->reader, "skipped a line that is not a key, a blank and a value");
		return;
	}
	if (!strcasecmp(value, "TRUE") && strcmp(value, "TRUE") != 0) {
		remark_on_false(conf->reader, key, value);
		value = "FALSE";
	}
	if (earlier && !strcasestr(key, PER_SL_PREFIX))
		earlier->carried = true;
	*APPEND(conf->entries, conf->count) =
		(struct opensm_entry){ .key = key, .value = value, .line = conf->lines.number };
}

void opensm_conf_read(struct opensm_conf *conf, const char *path)
{
	if (!reader_open(conf->reader, &conf->lines, path))
		return;
	for (char *line; (line = reader_next_line(conf->reader, &conf->lines));) {
		text_clean(line, strlen(line) + 1, line, strcspn(line, "#"));
		if (!*line)
			continue;
		if (conf->count == MOST_ENTRIES) {
			complain(conf->reader, "more than %d settings", MOST_ENTRIES);
			return;
		}
		read_entry(conf, line);
	}
}

void opensm_conf_free(struct opensm_conf *conf)
{
	lines_close(&conf->lines);
	for (size_t i = 0; i < conf->loss_count; i++)
		free(conf->losses[i]);
	free(conf->losses);
	free(conf->entries);
}

struct opensm_entry *opensm_take(struct opensm_conf *conf, const char *key)
{
	struct opensm_entry *entry = opensm_find(conf, key);

	if (!entry)
		return NULL;
	entry->carried = true;
	if (is_default(entry))
		return NULL;
	conf->reader->line = entry->line;
	return entry;
}

bool opensm_take_flag(struct opensm_conf *conf, const char *key)
{
	const struct opensm_entry *entry = opensm_take(conf, key);
	bool is_true = entry && !strcmp(entry->value, "TRUE");

	if (entry && !is_true)
		remark_on_false(conf->reader, key, entry->value);
	return is_true;
}

uint64_t opensm_take_number(struct opensm_conf *conf, const char *key, uint64_t fallback)
{
	const struct opensm_entry *entry = opensm_take(conf, key);
	uint64_t number;

	if (!entry)
		return fallback;
	if (text_c_number(entry->value, &number))
		return number;
	complain(conf->reader, "%s must be a number", key);
	return fallback;
}

size_t opensm_read_list(const struct opensm_conf *conf, const struct opensm_entry *entry,
			unsigned long most, unsigned int *list, size_t room)
{
	const char *text = entry->value;
	size_t count = 0;

	conf->reader->line = entry->line;
	for (char *end; *(text += strspn(text, ",: ")) && count < room; text = end) {
		unsigned long number = strtoul(text, &end, 0);

		if (end == text || number > most) {
			complain(conf->reader, "%s takes numbers up to %lu", entry->key, most);
			break;
		}
		list[count++] = (unsigned int)number;
	}
	return count;
}
