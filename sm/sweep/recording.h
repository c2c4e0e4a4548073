/* Keeps the intent and the running manager in line with each other, in both directions. */
#pragma once

#include <stdint.h>

struct sm;

struct recording {
	uint64_t gone_after; /* the fabric is searched for what is gone at most once a second */
};

void recording_start(struct sm *sm);

/* In the first sweep as master, before anything is written: takes up all that the intent says. */
void recording_take_over(struct sm *sm);

/* Writes the records of new LIDs and events. The second also writes what is gone, due or not. */
void recording_write(struct sm *sm);
void recording_write_all(struct sm *sm);

/* Takes up the partitions and tenants that a merge has brought, if any. */
void recording_follow_partitions(struct sm *sm);

/* Follows what a merge has changed, and writes what is due. Says when to call again. */
uint64_t recording_run(struct sm *sm);
