/* [congestion]: the settings of standard congestion control. */
#include <string.h>

#include "sm/config/sections/sections.h"

enum { DEFAULT_CCT_ENTRIES = 128, MAX_SHIFT = 3, MULTIPLIER_BITS = 14 };

static void read_delay(struct reader *reader, const struct setting *key, void *value, char *text)
{
	struct congestion_settings *settings = value;
	const char *left = strsep(&text, ":");
	uint64_t shift, multiplier;

	if (!text || !text_number(left, &shift) || !text_number(text, &multiplier) ||
	    shift > MAX_SHIFT || multiplier >> MULTIPLIER_BITS)
		complain(reader, "%s takes SHIFT:MULTIPLIER, up to 3:16383, not '%.32s%s%.32s'",
			 key->name, left, text ? ":" : "", text ? text : "");
	else if (settings->table_size == MAX_CCT_ENTRIES)
		complain(reader, "%s has more than %d entries", key->name, MAX_CCT_ENTRIES);
	else
		*APPEND(settings->table, settings->table_size) =
			(uint16_t)(shift << MULTIPLIER_BITS | multiplier);
}

#define AT(member) FIELD(struct congestion_settings, member)

static const struct setting congestion_keys[] = {
	{ "threshold", read_number, AT(threshold), .most = 15 },
	{ "packet-size", read_number, AT(packet_size), .most = UINT8_MAX },
	{ "marking-rate", read_number, AT(marking_rate), .most = UINT16_MAX },
	{ "ccti-timer", read_number, AT(ccti_timer), .most = UINT16_MAX },
	{ "ccti-increase", read_number, AT(ccti_increase), .most = UINT8_MAX },
	{ "ccti-min", read_number, AT(ccti_min), .most = UINT8_MAX },
	{ "trigger-threshold", read_number, AT(trigger_threshold), .most = UINT8_MAX },
	{ "table", read_delay, .list = true },
	{ "cc-key", read_secret, AT(key) },
	{ 0 },
};

void congestion_complete(struct reader *reader, struct congestion_settings *settings)
{
	/* By default the delay grows in even steps. */
	if (!settings->table_size)
		for (int step = 0; step < DEFAULT_CCT_ENTRIES; step++)
			*APPEND(settings->table, settings->table_size) = (uint16_t)step;
	if (settings->ccti_min >= settings->table_size)
		complain(reader, "ccti-min lies beyond the table's %zu entries",
			 settings->table_size);
}

static void add_congestion(struct reader *reader, struct config *config, struct section *section)
{
	config->congestion = duplicate(section->values, sizeof(*config->congestion));
	if (!section->faulty)
		congestion_complete(reader, config->congestion);
}

static const struct congestion_settings defaults = {
	.threshold = 15,
	.packet_size = 8,
	.marking_rate = 1,
	.ccti_timer = 150,
	.ccti_increase = 1,
};

const struct section_kind congestion_section = {
	.word = "congestion",
	.keys = congestion_keys,
	.defaults = &defaults,
	.size = sizeof(defaults),
	.add = add_congestion,
};
