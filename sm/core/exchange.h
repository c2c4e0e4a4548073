/* Carries one call of a chore to its node and back: route, key, deadline and retries. */
#pragma once

#include "mad/kernel_queue.h"
#include "mad/smp.h"
#include "sm/core/chores.h"

/* A call that is on the wire. */
struct flight {
	struct port *port; /* NULL if the slot is free */
	enum chore_id chore;
	struct call call;
	struct directed_route route;
	uint64_t started;
	uint64_t m_key; /* of the latest try */
	uint8_t losses, busy_answers;
};

struct exchange {
	struct window window;
	struct kernel_queue kernel_queue;
	struct flight flights[WINDOW_SLOTS];
	uint64_t lossy_until; /* a retry has lately been answered, so silence proves less */
	uint64_t slowest, slow_until; /* the longest that an answer has lately taken */
};

/* False if the port cannot be reached. Otherwise it ends in scheduler_conclude or is cancelled. */
bool exchange_start(struct sm *sm, struct port *port, enum chore_id chore, const struct call *call);

void exchange_cancel(struct sm *sm, const struct port *port, enum chore_id chore);

/* Takes an answer, or one of our requests that has come back undelivered. */
void exchange_receive(struct sm *sm, const struct packet *packet);

/* Sends again, at once, what was sent along a directed route that is no longer the right one. */
void exchange_reroute(struct sm *sm);

/* Whether another request may be sent now. */
bool exchange_has_room(const struct sm *sm);

/* Repeats or gives up what has had its time. The second says when that is next needed. */
void exchange_expire(struct sm *sm);
uint64_t exchange_next_deadline(const struct sm *sm);

/* Whether silence after this call says that the port's own node has stopped answering. */
bool answer_is_owed(enum chore_id chore, const struct call *call);
