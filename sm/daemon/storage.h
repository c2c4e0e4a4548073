/* The daemon's state file: read at the start, and written off the loop. */
#pragma once

#include <limits.h>

#include "sm/daemon/job.h"
#include "sm/sweep/sm.h"

struct storage {
	char path[PATH_MAX];
	bool in_the_way; /* the file could be neither read nor set aside, so it is left alone */
	struct job job;
	struct sm *sm;
	char *bytes;
	size_t size;
	bool saved;
	struct problem problem;
};

/* If the file cannot be read, `stored` is empty and `problem` says what became of it. */
bool storage_open(struct storage *storage, struct ev_loop *loop, const struct config *config,
		  uint64_t port_guid, struct stored *stored, struct problem *problem);

/* Frees the bytes, and ends in sm_saved. */
void storage_save(struct storage *storage, struct sm *sm, char *bytes, size_t size);

void storage_close(struct storage *storage);
