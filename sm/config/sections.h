/* The sections of ibsmd.conf. */
#pragma once

#include "sm/config/ini_file.h"

extern const struct section_kind section_kinds[];
extern const struct setting congestion_keys[];

void sections_read(struct reader *reader, struct config *config, const char *path);
