/* What ibsmd.conf may say: each kind of section has a file here, with its keys and its checks. */
#pragma once

#include "sm/config/config.h"
#include "sm/config/syntax/ini_file.h"

#define DEFAULT_CONFIG_FILE "/etc/ibsm/ibsmd.conf"

/* The keys of the global section are also ibsmd's flags. */
extern const struct section_kind global_section;
extern const struct section_kind class_section, partition_section, congestion_section;

/* All of them, for ini_file_read. */
extern const struct section_kind *const section_kinds[];

/* Supplies the default table, and checks the settings against each other. */
void congestion_complete(struct reader *reader, struct congestion_settings *settings);
