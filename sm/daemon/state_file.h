/* The stored state on disk: one file for each port, replaced whole. */
#pragma once

#include "sm/config/config.h"
#include "sm/core/stored.h"

/* Read by a manager that has no file of its own yet. */
#define IMPORTED_STATE_NAME "imported.state"

/* Makes the folder if need be. After a crash the file is either the old one or the new. */
bool state_file_write(const char *path, const char *bytes, size_t size, struct problem *problem);
