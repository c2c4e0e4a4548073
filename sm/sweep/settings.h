/* Compares the managers' configurations, by a digest of each kind of section in the intent. */
#pragma once

#include "sm/context/context.h"

enum settings_section {
	SETTINGS_GLOBAL,
	SETTINGS_PARTITIONS,
	SETTINGS_CLASSES,
	SETTINGS_CONGESTION,
	SETTINGS_SECTIONS,
};

const char *settings_section_name(enum settings_section section);

/* Writes the record of our own configuration. */
void settings_store(struct context *context);

/* A bit for each section in which `config` differs from that manager's; 0 if that is not known. */
unsigned int settings_differences(const struct context *context, const struct config *config,
				  uint64_t port_guid);

/* The same for our own configuration as it was last stored, which is quicker. */
unsigned int settings_of_peer_differ(const struct context *context, uint64_t port_guid);
