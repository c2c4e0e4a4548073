/* What to tell someone who gives ibsmd one of OpenSM's flags. */
#include "sm/config/opensm_flags.h"

#include <string.h>

#include "sm/base/memory.h"

enum { MOST_NAMES = 12 };

static const struct {
	const char *letters, *names[MOST_NAMES], *advice;
} flags[] = {
	{ "F", { 0 }, "did you mean --config? `ibsmquery import-opensm` converts an opensm.conf" },
	{ "g", { 0 }, "did you mean --guid?" },
	{ "p", { 0 }, "did you mean --priority?" },
	{ "l", { 0 }, "did you mean --lmc?" },
	{ "o", { 0 }, "did you mean --once?" },
	{ "P", { "Pconfig" }, "did you mean --partitions?" },
	{ "R", { "routing_engine" }, "did you mean --routing?" },
	{ "s", { "sweep" }, "did you mean --sweep-interval?" },
	{ "I", { "inactive" }, "did you mean --dry-run?" },
	{ "", { "perfmgr", "perfmgr_sweep_time_s" }, "did you mean --counter-interval?" },
	{ "k", { "smkey" }, "set sm-key in the configuration file" },
	{ "c", { "create-config" }, "`ibsmquery import-opensm` writes a configuration" },
	{ "QY",
	  { "qos", "qos_policy_file" },
	  "QoS is set by [class] sections, which `ibsmquery import-opensm --qos` writes" },
	{ "", { "congestion_control", "cc_key" }, "use a [congestion] section" },
	{ "BJ", { "daemon", "pidfile" }, "ibsmd stays in the foreground, for systemd to run" },
	{ "fLedDvV",
	  { "log_file", "log_limit", "erase_log_file", "log_prefix", "debug", "verbose" },
	  "ibsmd logs to standard error, at one level of detail" },
	{ "qC", { "console", "console-port" }, "ibsmquery takes the place of the console" },
	{ "NZW",
	  { "no_part_enforce", "part_enforce", "allow_both_pkeys" },
	  "configured partitions are always enforced, and a member is full or limited" },
	{ "r", { "reassign_lids" }, "ibsmd keeps the LIDs that it finds" },
	{ "auGHmXiwOzAMU",
	  { "root_guid_file", "cn_guid_file", "io_guid_file", "max_reverse_hops", "ids_guid_file",
	    "guid_routing_order_file", "ignore_guids", "hop_weights_file", "connect_roots",
	    "ucast_cache", "lid_matrix_file", "lfts_file" },
	  "ibsmd's routing takes no tuning, and finds its roots by itself" },
	{ "tnSxy",
	  { "timeout", "retries", "maxsmps", "sadb_file", "honor_guid2lid", "stay_on_fatal" },
	  "ibsmd needs no such setting" },
};

/* A short flag may have its value joined on, as in -p5. */
static bool is_among(const char *flag, const char *letters, const char *const *names)
{
	for (size_t i = 0; i < MOST_NAMES && names[i]; i++)
		if (text_same_name(flag + strspn(flag, "-"), names[i]))
			return true;
	return flag[1] && strchr(letters, flag[1]) && (!flag[2] || strchr("0123456789/", flag[2]));
}

bool explain_opensm_flag(struct reader *reader, const char *flag)
{
	for (size_t i = 0; i < COUNT(flags); i++) {
		if (is_among(flag, flags[i].letters, flags[i].names)) {
			/* What follows -k could be a secret. */
			complain(reader, "unknown option %.*s, which is OpenSM's; %s",
				 flag[1] == '-' ? (int)strlen(flag) : 2, flag, flags[i].advice);
			return true;
		}
	}
	return false;
}
