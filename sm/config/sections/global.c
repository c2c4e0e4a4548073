/* ibsmd's options: each is a flag, a key of the [global] section, or both. */
#include <arpa/inet.h>
#include <string.h>
#include <sys/stat.h>

#include "mad/wire.h"
#include "sm/config/sections/sections.h"

enum { DAY = 86400 };

static void read_prefix(struct reader *reader, const struct setting *setting, void *value,
			char *text)
{
	uint64_t *prefix = value;
	char *mask = strchr(text, '/');
	uint8_t address[16];

	if (mask && !strcmp(mask, "/64"))
		*mask = '\0';
	if (inet_pton(AF_INET6, text, address) == 1 && !get_be(address + 8, 8))
		*prefix = get_be(address, 8);
	else if (!text_guid(text, prefix))
		*prefix = 0;
	/* A first byte of 0xff would make every GID a multicast address. */
	if (!(*prefix >> 56) || *prefix >> 56 == 0xff)
		complain(reader,
			 "%s must look like 0xfe80000000000001 or fe80:0:0:1::, not '%.64s'",
			 setting->name, text);
}

static void read_lanes(struct reader *reader, const struct setting *setting, void *value,
		       char *text)
{
	uint64_t lanes;

	if (text_number(text, &lanes) && code_of_lanes(lanes))
		*(uint8_t *)value = (uint8_t)lanes;
	else
		complain(reader, "%s must be 1, 2, 4, 8 or 15 lanes, not '%.64s'", setting->name,
			 text);
}

#define AT(member) FIELD(struct config, member)

static const struct setting options[] = {
	{ "config", read_path, AT(file), .place = FLAG_ONLY, .argument = "FILE",
	  .help = "the configuration (" DEFAULT_CONFIG_FILE ")" },
	{ "state-dir", read_path, AT(state_dir), .argument = "DIR",
	  .help = "where LIDs are remembered (" DEFAULT_STATE_DIR ")" },
	{ "socket", read_path, AT(socket), .argument = "PATH",
	  .help = "for ibsmquery (/run/ibsm/PORTGUID.sock)" },
	{ "guid", read_guid, AT(guid), .argument = "GUID",
	  .help = "the local port to use (the first InfiniBand port)" },
	{ "ca", read_text, AT(ca), .argument = "NAME", .help = "or the local adapter, by name" },
	{ "port", read_number, AT(port), .most = MAX_PORTS, .argument = "N",
	  .help = "and its port, by number" },
	{ "priority", read_number, AT(priority), .most = 15, .argument = "0-15",
	  .help = "the manager with the highest becomes master (0)" },
	{ "routing", read_choice, AT(routing), .argument = "updn|minhop",
	  .help = "minhop is shorter on some fabrics, but can deadlock (updn)" },
	{ "lmc", read_number, AT(lmc), .most = 7, .argument = "N",
	  .help = "give each host port 2^N LIDs (as found, or 0)" },
	{ "max-vls", read_lanes, AT(max_vls), .argument = "1|2|4|8|15",
	  .help = "the most virtual lanes on a link (as found, or 15)" },
	{ "subnet-prefix", read_prefix, AT(subnet_prefix), .argument = "PREFIX",
	  .help = "the upper half of every GID (as found, or fe80::)" },
	{ "partitions", read_path, AT(partitions_file), .argument = "FILE",
	  .help = "read partitions from an OpenSM partitions.conf" },
	{ "node-name-map", read_path, AT(names_file), .argument = "FILE",
	  .help = "name nodes by GUID" },
	{ "cabling-plan", read_path, AT(plan_file), .argument = "FILE",
	  .help = "watch for differences from this sheet of cables" },
	{ "sweep-interval", read_number, AT(sweep_interval), .least = 1, .most = DAY,
	  .argument = "SECONDS", .help = "between checks for unreported changes (10)" },
	{ "master-timeout", read_number, AT(master_timeout), .least = 1, .most = DAY,
	  .argument = "SECONDS",
	  .help = "how long a standby waits for an unresponsive master (30)" },
	{ "counter-interval", read_number, AT(counter_interval), .most = DAY, .argument = "SECONDS",
	  .help = "between readings of port counters; 0 is never (60)" },
	{ "drain-errors", read_number, AT(drain_errors), .most = UINT16_MAX, .argument = "N",
	  .help = "drain a switch link at N new errors; 0 is never (0)" },
	{ "max-path-gbps", read_number, AT(max_path_gbps), .most = 100000, .argument = "N",
	  .help = "the highest rate to give in a path; 0 is no limit (800)" },
	{ "rebalance", read_yes_no, AT(rebalance), .argument = "yes|no",
	  .help = "move routes that carry less than a fresh plan's would (yes)" },
	{ "multi-plane", read_yes_no, AT(multi_plane),
	  .help = "take over even a fabric of planes, which is not supported" },
	{ "sm-key", read_secret, AT(sm_key), .place = KEY_ONLY },
	{ "sa-key", read_secret, AT(sa_key), .least = 1, .place = KEY_ONLY },
	{ "m-key", read_secret, AT(m_key), .place = KEY_ONLY },
	{ "m-key-lease", read_number, AT(m_key_lease), .most = UINT16_MAX, .place = KEY_ONLY },
	{ "m-key-protection", read_number, AT(m_key_protection), .most = 3, .place = KEY_ONLY },
	{ "once", read_yes_no, AT(once), .place = FLAG_ONLY,
	  .help = "bring the fabric up, then exit" },
	{ "dry-run", read_yes_no, AT(dry_run), .place = FLAG_ONLY,
	  .help = "only read the fabric, and print what would change" },
	{ "check-config", read_yes_no, AT(check_config), .place = FLAG_ONLY,
	  .help = "report every error in the configuration, then exit" },
	{ "help", read_yes_no, AT(help), .place = FLAG_ONLY, .help = "print this, then exit" },
	{ "version", read_yes_no, AT(version), .place = FLAG_ONLY,
	  .help = "print the version, then exit" },
	{ 0 },
};

static void check_options(struct reader *reader, struct config *config, struct section *section)
{
	bool holds_keys = config->m_key || config->sm_key > 1 || config->sa_key > 1;
	struct stat status;

	reader->line = section_key_line(section, "guid");
	if (config->guid && (config->ca || config->port >= 0))
		complain(reader, "choose the port by guid, or by ca and port, but not both");
	reader->line = 0;
	if (holds_keys && !stat(reader->file, &status) && status.st_mode & S_IROTH)
		remark(reader, "it holds keys, and every user can read it");
}

const struct section_kind global_section = {
	.word = "global",
	.keys = options,
	.add = check_options,
};

/* Classes come before the partitions that name them. */
const struct section_kind *const section_kinds[] = {
	&global_section, &class_section, &partition_section, &congestion_section, NULL,
};
