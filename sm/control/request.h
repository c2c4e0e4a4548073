/* Answers the requests of the control socket, as bytes in and bytes out. See docs/formats.md. */
#pragma once

#include "sm/control/snapshot.h"
#include "sm/protocol/protocol.h"
#include "sm/sweep/sm.h"

/* A reply comes in pieces, so that a client that stalls holds little memory. */
struct reply {
	struct buffer piece;
	enum {
		THEN_NOTHING,
		THEN_SNAPSHOT,
		THEN_EVENTS,
		THEN_FOLLOW,
		THEN_ACCEPTANCE,
		THEN_OUTCOME
	} then;
	struct snapshot_writer snapshot;
	uint64_t last_event;
	uint64_t command; /* whose acceptance or outcome is the whole answer */
};

/* Carries out the request, and makes the first piece. Only a `trusted` client changes anything. */
void reply_begin(struct reply *reply, struct sm *sm, bool trusted, const char *text, size_t size);

/* Replaces the piece, or returns false at the end. It is empty while there is no news. */
bool reply_continue(struct reply *reply, struct sm *sm);

void reply_free(struct reply *reply);
