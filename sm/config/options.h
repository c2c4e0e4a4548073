/* ibsmd's options: each is a flag, a key of the INI file, or both. */
#pragma once

#include "sm/config/config.h"
#include "sm/config/settings.h"

#define DEFAULT_CONFIG_FILE "/etc/ibsm/ibsmd.conf"

extern const struct setting options[];
