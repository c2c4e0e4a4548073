/* Configuration files for tests, in a scratch folder that is the working one and goes at exit. */
#pragma once

#include "sm/base/text.h"
#include "sm/config/config.h"

struct loaded {
	enum config_outcome outcome;
	struct config *config;
	char messages[8192];
};

PRINTF_LIKE(2) void put_file(const char *name, const char *format, ...);

/* Blanks part the arguments. */
struct loaded load_arguments(const char *arguments);

/* Loads an ibsmd.conf or a partitions.conf, and aborts unless it is valid. */
PRINTF_LIKE(1) struct config *config_of(const char *format, ...);
PRINTF_LIKE(1) struct config *partitions_of(const char *format, ...);

/* "ffff 0010", as the configuration has them for an adapter's port that is not the manager's. */
const char *keys_text(const struct config *config, uint64_t guid);
