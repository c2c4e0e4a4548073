/*
 * Every request that the manager makes belongs to a chore that is due on some port. Marking a
 * chore as due is all it takes: the scheduler owns routes, keys, pacing and retries.
 */
#pragma once

#include "sm/fabric/fabric.h"

struct sm;

/* In the order in which one port does them. Those about a whole switch are due on its port 0. */
enum chore_id {
	CHORE_NONE,
	/* Observing. */
	CHORE_READ_SWITCH,
	CHORE_READ_PORT,
	CHORE_READ_NAME,
	CHORE_PROBE,
	CHORE_IDENTIFY,
	CHORE_READ_MANAGER,
	/* In several stages; see sm/sweep/vendor.h. */
	CHORE_ASK_VENDOR,
	/* Surveying what an earlier manager left, once it is certain that we are master. */
	CHORE_READ_PKEYS,
	CHORE_READ_TABLE,
	/* Configuring, while the routes are computed. */
	CHORE_CLAIM_SWITCH,
	CHORE_WRITE_PKEYS,
	CHORE_WRITE_QOS,
	CHORE_CONFIGURE,
	/* Each of these is a stage of its own. */
	CHORE_FILL_TABLE,
	CHORE_ACTIVATE_TRUNK,
	CHORE_CHANGE_TABLE,
	CHORE_MULTICAST,
	CHORE_ACTIVATE_HOST,
	CHORE_CONFIRM,
	/* In the background: when nothing else wants the wire, and no round waits for them. */
	CHORE_POLL_MANAGER,
	CHORE_WATCH,
	CHORE_KNOCK,
	CHORE_LOOK_UP,
	CHORE_CONGESTION,
	CHORE_ASK_VENDOR_LATER,
	CHORE_COUNTERS,
	CHORE_COUNT,
	FIRST_BACKGROUND_CHORE = CHORE_POLL_MANAGER,
};

enum { CALL_DATA = 192, CALL_UNANSWERED = -1, CALL_OVERDUE = -2 };

/* One request. It starts out as a directed-route Get, to the port's own node, of all zeroes. */
struct call {
	uint16_t step; /* 0 at first, and 1 more after each answer; `next` may move it on */
	uint8_t mgmt_class; /* any other class goes by LID to QP 1, with no key filled in */
	uint8_t class_version;
	uint8_t method;
	uint16_t attribute;
	uint32_t modifier;
	uint64_t key; /* other classes: MAD bytes 24 to 31 */
	bool beyond; /* to whatever is at the far end of the port's cable */
	bool slow; /* the node may take half a second */
	bool breaks_link; /* it may cut off its own answer, and is not to be repeated */
	uint8_t data[CALL_DATA]; /* from MAD byte 64 */
};

struct chore {
	const char *what; /* for messages: "P_Key table" */

	/* Fills in the next request, or returns false when the chore is done. */
	bool (*next)(struct sm *sm, struct port *port, struct call *call);

	/* Takes a good answer; may be NULL. In a dry run each Set is answered with its own data. */
	void (*answered)(struct sm *sm, struct port *port, const struct call *call,
			 const uint8_t *data);

	/*
	 * Takes a bad status or CALL_UNANSWERED, and returns whether to go on to the next step.
	 * If NULL the chore ends, and outside the background a bad status gives the port
	 * FAULT_REFUSED, which keeps it from becoming Active. Outside the background, silence from
	 * the port's own node never comes here: the chore starts again once the node answers.
	 */
	bool (*failed)(struct sm *sm, struct port *port, const struct call *call, int status);
};

/* Makes a chore due, again if it is under way, and sees that a round comes to do it. */
void chore_add(struct sm *sm, struct port *port, enum chore_id chore);

static inline bool chore_is_due(const struct port *port, enum chore_id chore)
{
	return (port->due >> chore & 1) || port->errand.chore == chore ||
	       port->background_errand.chore == chore;
}

/* From `answered`, outside the background: no further step is needed. */
static inline void chore_finish(struct port *port)
{
	port->errand = (struct errand){ 0 };
}

static inline void call_set(struct call *call, uint16_t attribute, uint32_t modifier)
{
	call->method = UMAD_METHOD_SET;
	call->attribute = attribute;
	call->modifier = modifier;
}
