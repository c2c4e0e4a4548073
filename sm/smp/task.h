/*
 * Every request that the manager makes belongs to a task that is due on some port. A layer
 * registers how its tasks make requests and take answers, and then only marks them as due: this
 * layer owns directed routes, M_Keys, pacing and retries.
 */
#pragma once

#include <assert.h>
#include <sys/queue.h>

#include "mad/window.h"
#include "sm/fabric/fabric.h"

struct scheduler;

/*
 * In the order in which one port does them. Those about a whole switch are due on its port 0.
 * sm/sweep/stages.c says which of them each stage of a sweep allows.
 */
enum task_id {
	TASK_NONE,
	/* Discovering. */
	TASK_READ_SWITCH,
	TASK_READ_PORT,
	TASK_READ_NAME,
	TASK_READ_NEIGHBOUR,
	TASK_IDENTIFY,
	TASK_READ_MANAGER,
	/* In several stages; see sm/vendor/vendor.h. */
	TASK_ASK_VENDOR,
	/* Reading what an earlier manager left, once it is certain that we are master. */
	TASK_READ_PKEYS,
	TASK_READ_LFT,
	TASK_FETCH_INTENT,
	/* Configuring, while the routes are computed. */
	TASK_CLAIM_SWITCH,
	TASK_WRITE_PKEYS,
	TASK_WRITE_QOS,
	TASK_CONFIGURE,
	/* Each of these is a stage of its own. */
	TASK_FILL_LFT,
	TASK_ACTIVATE_SWITCH_LINK,
	TASK_CHANGE_LFT,
	TASK_MFT,
	TASK_ACTIVATE_HOST,
	TASK_SWITCH_PORT,
	TASK_CONFIRM_NEIGHBOUR,
	/* In the background: when nothing else wants the wire, and no sweep waits for them. */
	TASK_POLL_MANAGER,
	TASK_COPY_INTENT,
	TASK_CHECK_STATE,
	TASK_RETRY_NEIGHBOUR,
	TASK_READ_FOR_SA,
	TASK_CONGESTION,
	TASK_ASK_VENDOR_LATER,
	TASK_COUNTERS,
	TASK_AUDIT,
	TASK_COUNT,
	FIRST_BACKGROUND_TASK = TASK_POLL_MANAGER,
};

static_assert(TASK_COUNT < 32, "a set of tasks, and the bit above it, fit in 32 bits");

#define TASK_BIT(task) (UINT32_C(1) << (task))
#define TASKS(first, last) (TASK_BIT((last) + 1) - TASK_BIT(first))
#define DISCOVERING_TASKS TASKS(TASK_READ_SWITCH, TASK_READ_MANAGER)
#define FOREGROUND_TASKS TASKS(TASK_READ_SWITCH, FIRST_BACKGROUND_TASK - 1)
#define READING_TASKS (DISCOVERING_TASKS | TASKS(TASK_POLL_MANAGER, TASK_RETRY_NEIGHBOUR))
#define ALL_TASKS TASKS(TASK_READ_SWITCH, TASK_COUNT - 1)

/* A sweep waits for the tasks in the foreground, but not for those in the background. */
enum urgency { FOREGROUND, BACKGROUND, URGENCIES };

enum { REQUEST_DATA = 192, STATUS_UNANSWERED = -1, STATUS_OVERDUE = -2 };

/* One request. It starts out as a directed-route Get, to the port's own node, of all zeroes. */
struct request {
	enum task_id task;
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
	uint8_t data[REQUEST_DATA]; /* from MAD byte 64 */
};

/* `owner` is the layer that has registered the task. */
struct task {
	const char *what; /* for messages: "P_Key table" */

	/* A task of one plain Get names its attribute, and has no `next`. */
	uint16_t attribute;

	/* Fills in the next request, or returns false when the task is done. */
	bool (*next)(void *owner, struct port *port, struct request *request);

	/* Takes a good answer. In a dry run each Set is answered with its own data. */
	void (*answered)(void *owner, struct port *port, const struct request *request,
			 const uint8_t *data);

	/*
	 * Takes a bad status or STATUS_UNANSWERED, and returns whether to go on to the next step.
	 * If NULL the task ends, and in the foreground a bad status gives the port FAULT_REFUSED,
	 * which keeps it from becoming Active. In the foreground, a timeout of the port's own node
	 * never comes here: the task starts again once the node answers.
	 */
	bool (*failed)(void *owner, struct port *port, const struct request *request, int status);

	/* For a background task that writes: whether it may now. NULL means always. */
	bool (*is_permitted)(const void *owner);
};

/* How far a port has come with one task. */
struct cursor {
	uint8_t task;
	bool waiting; /* for an answer */
	uint16_t step;
};

struct port_tasks {
	uint64_t m_key; /* of an end port, if m_key_known */
	uint32_t due;
	struct cursor cursor, background_cursor;
	uint8_t deferred; /* the tasks that wait for the next sweep */
	bool m_key_known;
	bool suspect; /* directed routes that came in by this port went unanswered */
};

static_assert(DISCOVERING_TASKS <= UINT8_MAX, "the tasks that can be deferred fit in `deferred`");

/* A node's place in one of the scheduler's queues. */
struct turn {
	struct node *node; /* NULL unless it is queued */
	STAILQ_ENTRY(turn) link;
};

struct node_tasks {
	struct pace pace;
	struct port *ingress; /* switches: where the directed route comes in */
	struct turn turns[URGENCIES];
	uint32_t cable_tasks; /* at least those that are due or under way on ports 1 and up */
	uint32_t sets_ended; /* so that a Get can tell whether a Set has overtaken it */
	uint8_t hops; /* switches: the length of the directed route */
	uint8_t failures; /* requests given up since it last answered */
	bool background_waiting;
	bool listed;
	bool only_lft_changes; /* it is listed for nothing else, so its ports need no visit */
	struct port_tasks ports[];
};

/* For a node that has just been added to the fabric. */
void tasks_attach(struct node *node);

void task_register(struct scheduler *scheduler, enum task_id id, const struct task *task,
		   void *owner);

/* Makes a task due, again if it is under way. One in the foreground brings a sweep to do it. */
void task_add(struct scheduler *scheduler, struct port *port, enum task_id task);

/* As task_add for a discovering task, but it must not keep the sweep under way from ending. */
void task_defer(struct scheduler *scheduler, struct port *port, enum task_id task);

/* A task that computes much says so, in units of about a microsecond, lest it hold the loop. */
void task_spend(struct scheduler *scheduler, unsigned int effort);

/* A `failed` for a task whose failure ends it, and is no fault of the port. */
bool task_give_up(void *owner, struct port *port, const struct request *request, int status);

static inline struct port_tasks *tasks_of(const struct port *port)
{
	return &port->node->tasks->ports[port->number];
}

/* It has been made due since it last began. */
static inline bool task_is_pending(const struct port *port, enum task_id task)
{
	return tasks_of(port)->due & TASK_BIT(task);
}

/* It is pending, or under way. */
static inline bool task_is_due(const struct port *port, enum task_id task)
{
	return task_is_pending(port, task) || tasks_of(port)->cursor.task == task ||
	       tasks_of(port)->background_cursor.task == task;
}

/* For a task that has not begun. */
static inline void task_withdraw(struct port *port, enum task_id task)
{
	tasks_of(port)->due &= ~TASK_BIT(task);
}

/* From `answered` or `failed`, in the foreground: no further step is needed. */
static inline void task_finish(struct port *port)
{
	tasks_of(port)->cursor = (struct cursor){ 0 };
}

/* Likewise: the next request is that of another step than the following one. */
static inline void task_continue_at(struct port *port, uint16_t step)
{
	tasks_of(port)->cursor.step = step;
}

/* The same two for a task in the background. The second makes that request again. */
static inline void task_finish_in_background(struct port *port)
{
	tasks_of(port)->background_cursor = (struct cursor){ 0 };
}

static inline void task_repeat_in_background(struct port *port, const struct request *request)
{
	tasks_of(port)->background_cursor.step = request->step;
}

static inline void request_set(struct request *request, uint16_t attribute, uint32_t modifier)
{
	request->method = UMAD_METHOD_SET;
	request->attribute = attribute;
	request->modifier = modifier;
}

static inline void request_port_info(struct request *request, const struct port *port)
{
	request->attribute = UMAD_SM_ATTR_PORT_INFO;
	request->modifier = port->number;
}
