/* Carries one request to its node and back: directed route, M_Key, deadline and retries. */
#pragma once

#include "mad/kernel_queue.h"
#include "mad/smp.h"
#include "sm/smp/task.h"

/* A request that is on the wire, through all its tries. */
struct transaction {
	struct port *port; /* NULL if the slot is free */
	struct request request;
	struct directed_route route;
	uint64_t started;
	uint64_t m_key; /* of the latest try */
	uint8_t losses, busy_answers;
};

struct transactions {
	struct window window;
	struct kernel_queue kernel_queue;
	struct transaction slots[WINDOW_SLOTS];
	uint64_t lossy_until; /* a retry has lately been answered, so a timeout proves less */
	uint64_t slowest, slow_until; /* the longest that an answer has lately taken */
};

/* False if the port cannot be reached. Otherwise it ends in scheduler_conclude or is cancelled. */
bool transaction_start(struct scheduler *scheduler, struct port *port,
		       const struct request *request);

void transaction_cancel(struct scheduler *scheduler, const struct port *port, enum task_id task);

/* Takes an answer, or one of our requests that has come back undelivered. */
void transactions_receive(struct scheduler *scheduler, const struct packet *packet);

/* Sends again, at once, what was sent along a directed route that is no longer the right one. */
void transactions_reroute(struct scheduler *scheduler);

/* Whether another request may be sent now. */
bool transactions_have_room(const struct scheduler *scheduler);

/* Whether the wire has lately lost an SMP that was answered when it was repeated. */
bool transactions_are_lossy(const struct scheduler *scheduler);

/* Repeats or gives up what has had its time. The second says when that is next needed. */
void transactions_expire(struct scheduler *scheduler);
uint64_t transactions_next_deadline(const struct scheduler *scheduler);

/* Whether a timeout of this request shows that the port's own node is unresponsive. */
bool answer_is_owed(const struct request *request);
