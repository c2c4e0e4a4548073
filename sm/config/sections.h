/* The sections of ibsmd.conf. */
#pragma once

#include "sm/config/ini_file.h"

extern const struct section_kind section_kinds[];
extern const struct setting congestion_keys[];

/* Supplies the default table, and checks the settings against each other. */
void congestion_complete(struct reader *reader, struct congestion_settings *settings);

void sections_read(struct reader *reader, struct config *config, const char *path);
