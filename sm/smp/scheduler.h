/* Keeps the window full with the tasks that are due, taking the nodes in turn. */
#pragma once

#include "sm/context/context.h"
#include "sm/smp/dr_path.h"
#include "sm/smp/m_key.h"
#include "sm/smp/task.h"
#include "sm/smp/transaction.h"

/* What becomes of a node that does not answer, or refuses. sm/discover registers these. */
struct failure_handlers {
	void *owner;

	/* Whether the sweep may go on after one missed try of this request; see overdue.c. */
	bool (*may_set_aside)(const void *owner, const struct port *port,
			      const struct request *request);
	void (*set_aside)(void *owner, struct port *port, const struct request *request);

	/* Whether that background task makes the remaining tries of a host that was set aside. */
	bool (*makes_last_tries)(const struct port *port, enum task_id task);

	/* The node has missed all tries of a request that it must answer. */
	void (*unanswered)(void *owner, struct node *node);

	/* The port has answered with a bad status, and the task has no `failed` to take that. */
	void (*refused)(void *owner, struct port *port, const char *what, int status);
};

/* By GUID, since the node may be forgotten before the next sweep. */
struct deferred_port {
	uint64_t node_guid;
	uint8_t number;
};

struct scheduler {
	struct context *context;
	struct fabric *fabric;

	struct registered_task {
		const struct task *task;
		void *owner;
	} tasks[TASK_COUNT];
	struct failure_handlers on_failure;
	struct node *local_stub; /* stands for our own node until its NodeInfo has been read */
	struct transactions transactions;
	struct m_keys m_keys;

	struct node **listed; /* the nodes that this sweep, or the next, has to do with */
	size_t listed_count;
	size_t visited_count; /* those at the start of the list that the present stage has seen */
	struct deferred_port *deferred;
	size_t deferred_count;
	uint32_t allowed; /* the foreground tasks of the present stage, once it is ready */
	uint64_t sweep_started;
	bool sweep_has_sent; /* an SMP in the foreground */
	STAILQ_HEAD(, turn) queues[URGENCIES]; /* the nodes that may have a request to make */
	unsigned int waiting[URGENCIES]; /* requests on the wire */
	unsigned int effort; /* spent in this turn of the loop */
	uint64_t sets_left_out[TASK_COUNT]; /* by a dry run */
};

struct scheduler *scheduler_create(struct context *context);
void scheduler_destroy(struct scheduler *scheduler);

/* Has the next sweep, or the rest of this one, look at the node. */
void scheduler_list(struct scheduler *scheduler, struct node *node);
void scheduler_list_all(struct scheduler *scheduler);

/* Stops the port's task, and leaves it due. */
void scheduler_interrupt(struct scheduler *scheduler, struct port *port, enum urgency urgency);

/* Cancels and forgets all of the port's tasks. */
void scheduler_drop(struct scheduler *scheduler, struct port *port);

/* The node is new or answers again, so the requests that it has missed no longer count. */
void scheduler_forgive(struct node *node);

/* Before a node is freed. */
void scheduler_forget(struct scheduler *scheduler, struct node *node);

/* Ends this turn of the loop, for one who has computed enough in it. */
void scheduler_yield(struct scheduler *scheduler);

static inline bool scheduler_is_discovering(const struct scheduler *scheduler)
{
	return scheduler->allowed & TASK_BIT(TASK_READ_MANAGER);
}

/* For the conductor. */

void scheduler_begin_sweep(struct scheduler *scheduler);

/* Makes those of the deferred tasks due, and says whether there were any. */
bool scheduler_release_deferred(struct scheduler *scheduler, uint32_t tasks);

/* Begins a stage, or with 0 ends one. Tasks that were under way become due again. */
void scheduler_allow(struct scheduler *scheduler, uint32_t allowed);
bool scheduler_stage_is_done(const struct scheduler *scheduler);

/* Between sweeps: forgets all tasks but those, and keeps listed the nodes that still have one. */
void scheduler_prune(struct scheduler *scheduler, uint32_t kept_tasks);

/*
 * One turn of the loop may do only so much. The second counts a step, and says if it may be made.
 */
void scheduler_renew_effort(struct scheduler *scheduler);
bool scheduler_may_go_on(struct scheduler *scheduler);

/* The second gives the next node its turn, and may be called only if the first is true. */
bool scheduler_can_send(const struct scheduler *scheduler);
void scheduler_serve_next(struct scheduler *scheduler);

/* For transaction.c. */

/* The end of a request: `status` is 0, a MAD status, STATUS_UNANSWERED or STATUS_OVERDUE. */
void scheduler_conclude(struct scheduler *scheduler, struct port *port,
			const struct request *request, int status, const uint8_t *data);
bool scheduler_permits(const struct scheduler *scheduler, enum task_id task);
