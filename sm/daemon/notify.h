/* Tells systemd how we are, if it has asked; see sd_notify(3). */
#pragma once

#include "sm/base/text.h"

PRINTF_LIKE(1) void notify(const char *format, ...);

/* How often to send WATCHDOG=1, in seconds, or 0. */
double watchdog_interval(void);
