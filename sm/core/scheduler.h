/* Keeps the window full with the chores that are due, taking the nodes in turn. */
#pragma once

#include "sm/core/chores.h"

#define CHORE_BIT(chore) (UINT32_C(1) << (chore))
#define CHORES(first, last) (CHORE_BIT((last) + 1) - CHORE_BIT(first))
#define OBSERVING_CHORES CHORES(CHORE_READ_SWITCH, CHORE_READ_MANAGER)
#define FOREGROUND_CHORES CHORES(CHORE_READ_SWITCH, FIRST_BACKGROUND_CHORE - 1)
#define READING_CHORES (OBSERVING_CHORES | CHORES(CHORE_POLL_MANAGER, CHORE_KNOCK))
#define ALL_CHORES CHORES(CHORE_READ_SWITCH, CHORE_COUNT - 1)

struct node_queue {
	struct node *first, *last;
};

struct scheduler {
	struct node **listed; /* the nodes that this round, or the next, has to do with */
	size_t listed_count;
	uint32_t allowed; /* the chores of the present stage */
	struct node_queue queues[URGENCIES]; /* the nodes that may have a call to make */
	unsigned int waiting[URGENCIES]; /* calls on the wire */
	unsigned int effort; /* spent in this turn; a chore that computes a lot adds to it */
	uint64_t rehearsed[CHORE_COUNT]; /* the Sets that a dry run left out */
};

/* Has the next round, or the rest of this one, look at the node. */
void scheduler_list(struct sm *sm, struct node *node);

/* Begins a stage, or with 0 ends one. Chores that were under way become due again. */
void scheduler_allow(struct sm *sm, uint32_t allowed);

/* Between rounds: forgets all chores but those, and keeps listed the nodes that still have one. */
void scheduler_prune(struct sm *sm, uint32_t kept_chores);

/* Sends what it can. True if it stopped only so as not to hold the loop. */
bool scheduler_run(struct sm *sm);

bool scheduler_can_send(const struct sm *sm);
bool scheduler_stage_is_done(const struct sm *sm);

/* Stops the port's errand, and leaves its chore due. */
void scheduler_interrupt(struct sm *sm, struct port *port, enum urgency urgency);

/* Cancels and forgets all of the port's chores. */
void scheduler_drop(struct sm *sm, struct port *port);

/* Before a node is freed. */
void scheduler_forget(struct sm *sm, struct node *node);

/* The end of a call: `status` is 0, a MAD status or CALL_UNANSWERED. */
void scheduler_conclude(struct sm *sm, struct port *port, enum chore_id chore,
			const struct call *call, int status, const uint8_t *data);
