/* Reads the configuration again, off the loop, since its files may lie on a server that hangs. */
#pragma once

#include "sm/daemon/job.h"
#include "sm/sweep/sm.h"

struct loader {
	int argc;
	char **argv;
	struct job job;
	struct sm *sm;
	struct config *config;
	char *messages;
};

void loader_open(struct loader *loader, struct ev_loop *loop, int argc, char **argv);

/* Ends in sm_loaded. */
void loader_start(struct loader *loader, struct sm *sm);

void loader_close(struct loader *loader);
