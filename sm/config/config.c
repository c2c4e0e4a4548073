/* Puts the configuration together: defaults, then files, then flags. */
#include "sm/config/config.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "sm/base/lines.h"
#include "sm/config/node_names.h"
#include "sm/config/opensm_flags.h"
#include "sm/config/opensm_partitions.h"
#include "sm/config/sections/sections.h"
#include "sm/config/syntax/command_line.h"

struct config *config_create(void)
{
	const struct config defaults = {
		.state_dir = or_die(strdup(DEFAULT_STATE_DIR)),
		.port = -1,
		.routing = ROUTE_UPDN,
		.rebalance = true,
		.lmc = LMC_UNSET,
		.sweep_interval = 10,
		.master_timeout = 30,
		.counter_interval = 60,
		.max_path_gbps = 800, /* mlx5 refuses the codes above, even where it knows XDR */
		.sm_key = 1,
		.sa_key = 1,
		.m_key_lease = 60,
		.m_key_protection = 1,
	};

	return duplicate(&defaults, sizeof(defaults));
}

void config_destroy(struct config *config)
{
	if (!config)
		return;
	free(config->file);
	free(config->state_dir);
	free(config->socket);
	free(config->ca);
	free(config->partitions_file);
	free(config->names_file);
	names_free(config->names);
	cabling_plan_free(&config->plan);
	free(config->plan_file);
	free(config->sheet);
	partitions_destroy(config->partitions);
	free(config->services);
	if (config->congestion)
		free(config->congestion->table);
	free(config->congestion);
	free(config);
}

static void print_help(void)
{
	puts("Usage: ibsmd [OPTION]...\n"
	     "An InfiniBand subnet manager. It stays in the foreground and logs to standard error.\n"
	     "Flags override the configuration file. Defaults are in brackets.\n");
	flags_print(stdout, global_section.keys);
	puts("\nKeys, partitions, QoS and congestion control are set in the file: see ibsmd.conf(5).");
}

static bool read_flags(struct reader *reader, struct config *config, int argc, char **argv)
{
	const struct command_line syntax = { .flags = global_section.keys,
					     .owner = config,
					     .explain_foreign = explain_opensm_flag };

	return flags_read(reader, &syntax, argc, argv);
}

static enum config_outcome read_flags_alone(struct reader *reader, struct config *flags, int argc,
					    char **argv)
{
	if (!read_flags(reader, flags, argc, argv))
		return CONFIG_BAD_CALL;
	if (flags->help)
		print_help();
	else if (flags->version)
		puts("ibsmd " IBSM_VERSION);
	else if (flags->guid && (flags->ca || flags->port >= 0))
		complain(reader, "choose the port by --guid, or by --ca and --port, but not both");
	else
		return CONFIG_LOADED;
	return reader->errors ? CONFIG_BAD_CALL : CONFIG_HELP_SHOWN;
}

static void read_main_file(struct reader *reader, struct config *config, const struct config *flags)
{
	if (flags->file)
		ini_file_read(reader, config, flags->file, section_kinds);
	else if (!access(DEFAULT_CONFIG_FILE, F_OK) || errno != ENOENT)
		ini_file_read(reader, config, DEFAULT_CONFIG_FILE, section_kinds);

	/* A port chosen by flags replaces the file's, whichever way either names it. */
	if (flags->guid) {
		free(config->ca);
		config->ca = NULL;
		config->port = -1;
	} else if (flags->ca || flags->port >= 0) {
		config->guid = 0;
	}
}

static void read_cabling_plan(struct reader *reader, struct config *config)
{
	struct problem problem;

	config->sheet =
		read_file(config->plan_file, SHEET_SIZE_LIMIT, &config->sheet_size, &problem);
	if (config->sheet && cabling_plan_read(&config->plan, config->plan_file, config->sheet,
					       config->sheet_size, &problem))
		return;
	fprintf(reader->messages, "%s\n", problem.text);
	reader->errors++;
}

static void read_named_files(struct reader *reader, struct config *config)
{
	if (config->partitions_file && config->partitions)
		complain(reader, "partitions come from %s or from [partition] sections, not both",
			 config->partitions_file);
	else if (config->partitions_file)
		config->partitions = opensm_partitions_read(reader, config->partitions_file);
	if (config->plan_file)
		read_cabling_plan(reader, config);
	if (config->names_file) {
		config->names = names_load(config->names_file, reader->messages);
		reader->errors += !config->names;
	}
}

/* `flags` is what the command line says by itself. NULL after a complaint. */
static struct config *read_everything(struct reader *reader, const struct config *flags, int argc,
				      char **argv)
{
	struct config *config = config_create();

	read_main_file(reader, config, flags);
	read_flags(reader, config, argc, argv);
	if (config->m_key && config->m_key_lease && config->m_key_lease <= config->sweep_interval)
		complain(reader, "m-key-lease (%u s) must be longer than sweep-interval (%u s)",
			 config->m_key_lease, config->sweep_interval);
	if (config->max_vls && config->class_count > config->max_vls)
		remark(reader,
		       "max-vls = %u leaves no lane for class %s or any after it: they share VL 0",
		       config->max_vls, config->classes[config->max_vls].name);
	read_named_files(reader, config);
	if (!reader->errors)
		return config;
	config_destroy(config);
	return NULL;
}

/* The flags are read twice: first to learn which file to read, and then to override it. */
enum config_outcome config_load(struct config **config, int argc, char **argv, FILE *messages)
{
	struct reader reader = { .messages = messages };
	struct config *flags = config_create();
	enum config_outcome outcome = read_flags_alone(&reader, flags, argc, argv);

	*config = outcome == CONFIG_LOADED ? read_everything(&reader, flags, argc, argv) : NULL;
	config_destroy(flags);
	return outcome == CONFIG_LOADED && !*config ? CONFIG_BAD_FILE : outcome;
}

const char *config_node_name(const struct config *config, uint64_t node_guid)
{
	return names_find(config->names, node_guid);
}

static int against_range(const void *key, const void *element)
{
	const uint64_t *id = key;
	const struct service_range *range = element;

	return (*id > range->last) - (*id < range->first);
}

int config_service_sl(const struct config *config, uint64_t service_id)
{
	const struct service_range *range = NULL;

	if (config->service_count)
		range = bsearch(&service_id, config->services, config->service_count,
				sizeof(*range), against_range);
	return range ? range->sl : -1;
}
