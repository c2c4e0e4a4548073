/* The stored state on disk: one file for each port, replaced whole. */
#pragma once

#include "sm/config/config.h"
#include "sm/intent/stored.h"

/* Read by a manager that has no file of its own yet. */
#define IMPORTED_STATE_NAME "imported.state"

/* Makes the folder if need be. After a crash the file is either the old one or the new. */
bool state_file_write(const char *path, const char *bytes, size_t size, struct problem *problem);

enum state_file_outcome {
	STATE_FILE_READ, /* or there was none */
	STATE_FILE_SET_ASIDE, /* it could not be read, and `problem` says where it is now */
	STATE_FILE_IN_THE_WAY, /* it could be neither read nor moved, and must not be replaced */
};

/* Initialises `stored` in every case. With `may_move` false, nothing on disk changes. */
enum state_file_outcome state_file_read(const char *path, bool may_move, struct stored *stored,
					struct problem *problem);
