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

/* Who is at the other end of the socket, as the kernel tells it. */
struct caller {
	bool trusted; /* and only then may it change anything */
	uint32_t uid, pid;
};

static inline size_t request_size_limit(struct caller caller)
{
	return caller.trusted ? OWNER_REQUEST_SIZE_LIMIT : REQUEST_SIZE_LIMIT;
}

/* Carries out the request, and makes the first piece. */
void reply_begin(struct reply *reply, struct sm *sm, struct caller caller, const char *text,
		 size_t size);

/* Replaces the piece, or returns false at the end. It is empty while there is no news. */
bool reply_continue(struct reply *reply, struct sm *sm);

void reply_free(struct reply *reply);
