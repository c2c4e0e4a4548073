/*
 * The election as a pure table: a state and an event give the next state and what to do on the
 * way. deciding.c works out which event has happened, and election.c carries out the actions.
 */
#pragma once

enum role {
	ROLE_DISCOVERING,
	ROLE_STANDBY,
	ROLE_MASTER,
	ROLE_CONTESTED, /* master in SMInfo, but writing nothing until a second master gives way */
	ROLES,
};

enum election_event {
	/* What the other managers' SMInfo shows. */
	SEEN_BETTER_MASTER, /* it outranks us, or has had its time to give way */
	SEEN_WORSE_MASTER, /* or one that we must not hand over to: a stranger, or unheard */
	SEEN_NO_OTHER_MASTER,
	SEEN_SUCCESSOR, /* a manager that is to have the fabric from us */
	SEEN_BETTER_CANDIDATE, /* with no master: one that outranks us, and may yet take over */
	SEEN_UNDECIDED_PEER, /* with no master: one that is discovering, or may be hidden */
	SEEN_NO_OBJECTION, /* with no master, and after asking everyone once more */

	/* What has happened to us. */
	VIEW_EXPIRED, /* a master may have written since we read the fabric */
	MANAGER_MISSED, /* there may be one that our discovery did not find */
	OWN_LINK_LOST,
	PORT_OVERWRITTEN, /* another master has set a port that we had set */
	FOUND_UNFIT, /* the fabric has planes, and there is no successor */

	/* Sets of SMInfo. */
	ORDERED_HANDOVER,
	ORDERED_DISCOVER,
	ELECTION_EVENTS,
};

/* They are carried out in this order. */
enum election_action {
	DO_HAND_OVER = 1 << 0, /* send HANDOVER to the peer */
	DO_NOTE_LIDS = 1 << 1,
	DO_STEP_DOWN = 1 << 2, /* end the sweep, and suspend the SA */
	DO_FOLLOW = 1 << 3, /* take the peer for our master */
	DO_HOLD_BACK = 1 << 4, /* give the peer time to hand over to us */
	DO_WAIT = 1 << 5, /* for another manager to make up its mind */
	DO_TAKE_OVER = 1 << 6,
	DO_REDISCOVER = 1 << 7,
	DO_EMPTY_SA = 1 << 8,
};

struct transition {
	enum role next;
	unsigned int actions;
};

/* An event that means nothing in that role leaves the role as it is, with no action. */
struct transition election_transition(enum role role, enum election_event event);
