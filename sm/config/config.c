/* Puts the configuration together: defaults, then files, then flags. */
#include "sm/config/config.h"

#include <string.h>

#include "sm/config/names.h"
#include "sm/config/options.h"

struct config *config_create(void)
{
	const struct config defaults = {
		.state_dir = or_die(strdup(DEFAULT_STATE_DIR)),
		.port = -1,
		.routing = ROUTE_UPDN,
		.lmc = LMC_UNSET,
		.sweep_interval = 10,
		.master_timeout = 30,
		.counter_interval = 60,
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
	free(config);
}

enum config_outcome config_load(struct config **config, int argc, char **argv, FILE *messages)
{
	struct reader reader = { .messages = messages };
	enum config_outcome outcome = CONFIG_LOADED;

	*config = config_create();
	if (!flags_read(&reader, *config, argc, argv)) {
		outcome = CONFIG_BAD_CALL;
	} else if ((*config)->help) {
		flags_print_help(stdout);
		outcome = CONFIG_HELP_SHOWN;
	} else if ((*config)->version) {
		puts("ibsmd " IBSM_VERSION);
		outcome = CONFIG_HELP_SHOWN;
	}
	if (outcome != CONFIG_LOADED) {
		config_destroy(*config);
		*config = NULL;
	}
	return outcome;
}

const char *config_node_name(const struct config *config, uint64_t node_guid)
{
	return names_find(config->names, node_guid);
}

int config_service_sl(const struct config *config, uint64_t service_id)
{
	(void)config, (void)service_id;
	return -1;
}
