/* Writes a snapshot of the running manager. */
#pragma once

#include "sm/protocol/buffer.h"
#include "sm/protocol/snapshot.h"

struct sm;

/*
 * The topology is copied at once. The nodes' own sections are too large for that, and are copied a
 * slice at a time, as the client takes them.
 */
struct snapshot_writer {
	unsigned int sections;
	uint64_t *guids; /* of the nodes whose own sections are wanted */
	size_t guid_count, next;
	uint64_t lft_serial;
};

/* `only_guid`, if not 0, is the one node whose own sections are wanted. */
void snapshot_begin(struct snapshot_writer *writer, const struct sm *sm, unsigned int sections,
		    uint64_t only_guid, struct buffer *out);

/* Adds the next slice, and returns whether more will follow. */
bool snapshot_continue(struct snapshot_writer *writer, const struct sm *sm, struct buffer *out);

void snapshot_writer_free(struct snapshot_writer *writer);
