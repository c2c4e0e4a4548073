/* Digests of the configuration. No key goes into one, since a short key could be found from it. */
#include "sm/sweep/settings.h"

#include "sm/base/memory.h"
#include "sm/intent/partitions.h"
#include "sm/intent/words.h"

const char *settings_section_name(enum settings_section section)
{
	static const char *const names[SETTINGS_SECTIONS] = { "global", "partition", "class",
							      "congestion" };

	return names[section];
}

/* The port, the priority and the paths are each manager's own. */
static char *global_text(const struct config *config)
{
	struct draft draft;

	draft_begin(&draft);
	fprintf(draft.file, "%d %u %u %" PRIx64 " %u %u %u %u %d %d %u %u %d ", config->routing,
		config->lmc, config->max_vls, config->subnet_prefix, config->sweep_interval,
		config->master_timeout, config->counter_interval, config->max_path_gbps,
		config->multi_plane, config->m_key != 0, config->m_key_lease,
		config->m_key_protection, config->rebalance);
	if (config->drain_errors || config->sheet)
		fprintf(draft.file, "%u %u ", config->drain_errors,
			digest_of(config->sheet, config->sheet_size));
	return draft_end(&draft);
}

static char *classes_text(const struct config *config)
{
	struct draft draft;

	draft_begin(&draft);
	for (size_t i = 0; i < config->class_count; i++)
		fprintf(draft.file, "class %u %u %u %d ", config->classes[i].sls,
			config->classes[i].sl, config->classes[i].share,
			config->classes[i].high_priority);
	for (size_t i = 0; i < config->service_count; i++)
		fprintf(draft.file, "%" PRIx64 " %" PRIx64 " %u ", config->services[i].first,
			config->services[i].last, config->services[i].sl);
	return draft_end(&draft);
}

static char *congestion_text(const struct congestion_settings *settings)
{
	struct draft draft;

	draft_begin(&draft);
	if (settings)
		fprintf(draft.file, "%u %u %u %u %u %u %u ", settings->threshold,
			settings->packet_size, settings->marking_rate, settings->ccti_timer,
			settings->ccti_increase, settings->ccti_min, settings->trigger_threshold);
	for (size_t i = 0; settings && i < settings->table_size; i++)
		draft_number(&draft, settings->table[i]);
	return draft_end(&draft);
}

/* Free the result. */
static char *record_value(const struct config *config)
{
	char *texts[SETTINGS_SECTIONS] = {
		[SETTINGS_GLOBAL] = global_text(config),
		[SETTINGS_PARTITIONS] = partitions_text(config->partitions),
		[SETTINGS_CLASSES] = classes_text(config),
		[SETTINGS_CONGESTION] = congestion_text(config->congestion),
	};
	struct draft draft;

	draft_begin(&draft);
	for (enum settings_section section = 0; section < SETTINGS_SECTIONS; section++) {
		draft_number(&draft, digest_of(texts[section], strlen(texts[section])));
		free(texts[section]);
	}
	return draft_end(&draft);
}

static struct key key_for(uint64_t port_guid)
{
	return key_of(RECORD_SETTINGS, GUID_WORD, port_guid);
}

void settings_store(struct context *context)
{
	char *value = record_value(context->config);

	intent_set(context->intent, key_for(context->platform.port_guid).text, value);
	free(value);
}

static unsigned int compare(const struct context *context, const char *value, uint64_t port_guid)
{
	struct scan ours = { .rest = value };
	struct scan theirs = { .rest = intent_value(context->intent, key_for(port_guid).text) };
	unsigned int differences = 0;

	for (enum settings_section section = 0;
	     ours.rest && theirs.rest && section < SETTINGS_SECTIONS; section++)
		differences |= (unsigned int)(scan_u64(&ours) != scan_u64(&theirs)) << section;
	return differences;
}

unsigned int settings_differences(const struct context *context, const struct config *config,
				  uint64_t port_guid)
{
	char *value = record_value(config);
	unsigned int differences = compare(context, value, port_guid);

	free(value);
	return differences;
}

unsigned int settings_of_peer_differ(const struct context *context, uint64_t port_guid)
{
	return compare(context,
		       intent_value(context->intent, key_for(context->platform.port_guid).text),
		       port_guid);
}
