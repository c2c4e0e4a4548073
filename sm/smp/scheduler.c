/* Keeps the window full with the tasks that are due, taking the nodes in turn. */
#include "sm/smp/scheduler.h"

#include <strings.h>
#include <sys/param.h>

#include "sm/base/memory.h"

enum { EFFORT_PER_TURN = 2000, MOST_BACKGROUND_WAITING = 32 };

struct scheduler *scheduler_create(struct context *context)
{
	struct scheduler *scheduler = allocate(1, sizeof(*scheduler));

	scheduler->context = context;
	scheduler->fabric = &context->fabric;
	scheduler->local_stub = node_create(0, NODE_ADAPTER, 1);
	node_set_name(scheduler->local_stub, "our own port");
	for (enum urgency urgency = FOREGROUND; urgency < URGENCIES; urgency++)
		STAILQ_INIT(&scheduler->queues[urgency]);
	window_init(&scheduler->transactions.window);
	return scheduler;
}

void scheduler_destroy(struct scheduler *scheduler)
{
	node_destroy(scheduler->local_stub);
	free(scheduler->deferred);
	free(scheduler->listed);
	free(scheduler);
}

void tasks_attach(struct node *node)
{
	size_t ports = (node->port_count + 1U) * sizeof(struct port_tasks);

	node->tasks = allocate(1, sizeof(struct node_tasks) + ports);
}

void task_register(struct scheduler *scheduler, enum task_id id, const struct task *task,
		   void *owner)
{
	assert(!scheduler->tasks[id].task);
	scheduler->tasks[id] = (struct registered_task){ task, owner };
}

bool task_give_up(void *owner, struct port *port, const struct request *request, int status)
{
	(void)owner, (void)port, (void)request, (void)status;
	return false;
}

bool scheduler_permits(const struct scheduler *scheduler, enum task_id task)
{
	const struct registered_task *kind = &scheduler->tasks[task];

	return !kind->task->is_permitted || kind->task->is_permitted(kind->owner);
}

static void wake(struct scheduler *scheduler, struct node *node, enum urgency urgency)
{
	struct turn *turn = &node->tasks->turns[urgency];

	if (!turn->node)
		STAILQ_INSERT_TAIL(&scheduler->queues[urgency], turn, link);
	turn->node = node;
}

static void wake_first(struct scheduler *scheduler, struct node *node, enum urgency urgency)
{
	struct turn *turn = &node->tasks->turns[urgency];

	if (!turn->node)
		STAILQ_INSERT_HEAD(&scheduler->queues[urgency], turn, link);
	turn->node = node;
}

static struct node *dequeue(struct scheduler *scheduler, enum urgency urgency)
{
	struct turn *turn = STAILQ_FIRST(&scheduler->queues[urgency]);
	struct node *node = turn->node;

	STAILQ_REMOVE_HEAD(&scheduler->queues[urgency], link);
	turn->node = NULL;
	return node;
}

static enum urgency urgency_of(enum task_id task)
{
	return task >= FIRST_BACKGROUND_TASK ? BACKGROUND : FOREGROUND;
}

static struct cursor *cursor_of(struct port *port, enum urgency urgency)
{
	return urgency == BACKGROUND ? &tasks_of(port)->background_cursor : &tasks_of(port)->cursor;
}

void scheduler_list(struct scheduler *scheduler, struct node *node)
{
	if (!node->tasks->listed)
		*APPEND(scheduler->listed, scheduler->listed_count) = node;
	node->tasks->listed = true;
	node->tasks->only_lft_changes = false;
}

void scheduler_list_all(struct scheduler *scheduler)
{
	FOR_EACH_NODE(node, scheduler->fabric)
		if (node->present)
			scheduler_list(scheduler, node);
}

void task_add(struct scheduler *scheduler, struct port *port, enum task_id task)
{
	assert(scheduler->tasks[task].task);
	tasks_of(port)->due |= TASK_BIT(task);
	if (port->number)
		port->node->tasks->cable_tasks |= TASK_BIT(task);
	if (urgency_of(task) == FOREGROUND) {
		struct node_tasks *tasks = port->node->tasks;
		bool had_other_work = tasks->listed && !tasks->only_lft_changes;

		scheduler_list(scheduler, port->node);
		tasks->only_lft_changes = task == TASK_CHANGE_LFT && !had_other_work;
	}
	/*
	 * Behind hundreds of unresponsive hosts, an SMInfo poll would come so late that its manager
	 * seemed dead.
	 */
	if (task == TASK_POLL_MANAGER || task == TASK_COPY_INTENT)
		wake_first(scheduler, port->node, BACKGROUND);
	else if (urgency_of(task) == BACKGROUND || (scheduler->allowed & TASK_BIT(task)))
		wake(scheduler, port->node, urgency_of(task));
}

static void set_waiting(struct scheduler *scheduler, struct port *port, enum urgency urgency,
			bool waiting)
{
	cursor_of(port, urgency)->waiting = waiting;
	scheduler->waiting[urgency] += waiting ? 1 : -1;
	/*
	 * A request to a neighbour does not occupy the switch's own agent, so the next need not
	 * wait for it.
	 */
	bool is_for_neighbour = cursor_of(port, urgency)->task == TASK_RETRY_NEIGHBOUR;

	if (urgency == BACKGROUND && !is_for_neighbour)
		port->node->tasks->background_waiting = waiting;
	if (!waiting && cursor_of(port, urgency)->task == TASK_COPY_INTENT)
		wake_first(scheduler, port->node, urgency);
	else if (!waiting || is_for_neighbour)
		wake(scheduler, port->node, urgency);
}

void scheduler_interrupt(struct scheduler *scheduler, struct port *port, enum urgency urgency)
{
	struct cursor *cursor = cursor_of(port, urgency);

	if (!cursor->task)
		return;
	if (cursor->waiting) {
		transaction_cancel(scheduler, port, cursor->task);
		set_waiting(scheduler, port, urgency, false);
	}
	tasks_of(port)->due |= TASK_BIT(cursor->task);
	*cursor = (struct cursor){ 0 };
}

void scheduler_drop(struct scheduler *scheduler, struct port *port)
{
	scheduler_interrupt(scheduler, port, FOREGROUND);
	scheduler_interrupt(scheduler, port, BACKGROUND);
	tasks_of(port)->due = 0;
}

void scheduler_forgive(struct node *node)
{
	node->tasks->failures = 0;
}

void scheduler_forget(struct scheduler *scheduler, struct node *node)
{
	FOR_EACH_PORT(port, node)
		scheduler_drop(scheduler, port);
	for (size_t i = 0; node->tasks->listed && i < scheduler->listed_count; i++) {
		if (scheduler->listed[i] != node)
			continue;
		scheduler->listed[i] = scheduler->listed[--scheduler->listed_count];
		scheduler->visited_count = MIN(scheduler->visited_count, i);
	}
	for (enum urgency urgency = FOREGROUND; urgency < URGENCIES; urgency++)
		if (node->tasks->turns[urgency].node)
			STAILQ_REMOVE(&scheduler->queues[urgency], &node->tasks->turns[urgency],
				      turn, link);
}

void scheduler_allow(struct scheduler *scheduler, uint32_t allowed)
{
	bool unfinished = !scheduler_stage_is_done(scheduler);

	scheduler->allowed = allowed;
	for (size_t i = 0; (allowed || unfinished) && i < scheduler->listed_count; i++) {
		struct node *node = scheduler->listed[i];

		if (unfinished)
			FOR_EACH_PORT(port, node)
				scheduler_interrupt(scheduler, port, FOREGROUND);
		if ((tasks_of(node->ports)->due | node->tasks->cable_tasks) & allowed)
			wake(scheduler, node, FOREGROUND);
	}
}

void scheduler_prune(struct scheduler *scheduler, uint32_t kept_tasks)
{
	size_t kept = 0;

	for (size_t i = 0; i < scheduler->listed_count; i++) {
		struct node *node = scheduler->listed[i];
		uint32_t due = 0;

		FOR_EACH_PORT(port, node)
			due |= tasks_of(port)->due &= kept_tasks;
		if (due & ~FOREGROUND_TASKS)
			wake(scheduler, node, BACKGROUND);
		node->tasks->listed = (due & FOREGROUND_TASKS) && !node->unresponsive;
		if (node->tasks->listed)
			scheduler->listed[kept++] = node;
	}
	scheduler->listed_count = kept;
}

/* Makes the next request of the port's task. False if the task is over instead. */
static bool continue_cursor(struct scheduler *scheduler, struct port *port, enum urgency urgency)
{
	struct cursor *cursor = cursor_of(port, urgency);
	enum task_id task = cursor->task;
	const struct registered_task *kind = &scheduler->tasks[task];
	struct request request = { .task = task,
				   .step = cursor->step,
				   .mgmt_class = UMAD_CLASS_SUBN_DIRECTED_ROUTE,
				   .class_version = 1,
				   .method = UMAD_METHOD_GET };

	scheduler->effort++;
	request.attribute = kind->task->attribute;
	bool has_more =
		kind->task->next ? kind->task->next(kind->owner, port, &request) : !request.step;

	if (!has_more || cursor->task != task)
		return false;
	bool left_out = scheduler->context->config->dry_run && request.method != UMAD_METHOD_GET;
	if (!left_out && !transaction_start(scheduler, port, &request))
		return false;
	set_waiting(scheduler, port, urgency, true);
	if (left_out) {
		scheduler->sets_left_out[task]++;
		scheduler_conclude(scheduler, port, &request, 0, request.data);
	}
	return true;
}

static bool serve_port(struct scheduler *scheduler, struct port *port, enum urgency urgency,
		       uint32_t allowed)
{
	struct cursor *cursor = cursor_of(port, urgency);

	while (!cursor->waiting && (cursor->task || (tasks_of(port)->due & allowed))) {
		if (!cursor->task) {
			*cursor = (struct cursor){ .task = ffs(tasks_of(port)->due & allowed) - 1 };
			tasks_of(port)->due &= ~TASK_BIT(cursor->task);
		}
		if (continue_cursor(scheduler, port, urgency))
			return true;
		*cursor = (struct cursor){ 0 };
	}
	return false;
}

/* This looks only at the node's record of tasks, so that idle ports stay out of the cache. */
static bool has_work(const struct port_tasks *tasks, enum urgency urgency, uint32_t allowed)
{
	return (tasks->due & allowed) ||
	       (urgency == BACKGROUND ? tasks->background_cursor : tasks->cursor).task;
}

static void recount_cable_tasks(struct node *node)
{
	struct node_tasks *tasks = node->tasks;

	tasks->cable_tasks = 0;
	for (const struct port_tasks *port = tasks->ports + 1;
	     port <= tasks->ports + node->port_count; port++)
		tasks->cable_tasks |= port->due | TASK_BIT(port->cursor.task) |
				      TASK_BIT(port->background_cursor.task);
}

/* Makes one request, if the node has any to make. */
static bool serve_node(struct scheduler *scheduler, struct node *node, enum urgency urgency,
		       uint32_t allowed)
{
	struct node_tasks *tasks = node->tasks;

	if (serve_port(scheduler, node->ports, urgency, allowed))
		return true;
	if (!(tasks->cable_tasks & allowed))
		return false;
	for (unsigned int number = 1; number <= node->port_count; number++)
		if (has_work(&tasks->ports[number], urgency, allowed) &&
		    serve_port(scheduler, &node->ports[number], urgency, allowed))
			return true;
	recount_cable_tasks(node);
	return false;
}

/*
 * A copy of the intent does not wait for the foreground, or a new standby would have none until it
 * had discovered the whole fabric. It has one request on the wire at a time.
 */
static bool copy_is_next(const struct scheduler *scheduler)
{
	const struct turn *turn = STAILQ_FIRST(&scheduler->queues[BACKGROUND]);

	for (unsigned int i = 0; turn && i <= (is_switch(turn->node) ? 0 : turn->node->port_count);
	     i++)
		if (task_is_due(&turn->node->ports[i], TASK_COPY_INTENT))
			return true;
	return false;
}

bool scheduler_can_send(const struct scheduler *scheduler)
{
	const struct window *window = &scheduler->transactions.window;

	if (!STAILQ_EMPTY(&scheduler->queues[FOREGROUND]))
		return transactions_have_room(scheduler);
	return !STAILQ_EMPTY(&scheduler->queues[BACKGROUND]) && transactions_have_room(scheduler) &&
	       window->counted < WINDOW_FIRST &&
	       scheduler->waiting[BACKGROUND] < MOST_BACKGROUND_WAITING;
}

/* A node that cannot be served now is woken by its next answer. */
void scheduler_serve_next(struct scheduler *scheduler)
{
	assert(scheduler_can_send(scheduler));
	if (!STAILQ_EMPTY(&scheduler->queues[FOREGROUND]) && !copy_is_next(scheduler)) {
		struct node *node = dequeue(scheduler, FOREGROUND);

		if (!node->unresponsive && pace_has_room(&node->tasks->pace) &&
		    serve_node(scheduler, node, FOREGROUND, scheduler->allowed))
			wake(scheduler, node, FOREGROUND);
		return;
	}
	struct node *node = dequeue(scheduler, BACKGROUND);
	uint32_t allowed = TASKS(FIRST_BACKGROUND_TASK, TASK_COUNT - 1);
	/* Congestion control goes by LID, so it waits for the sweep to bring the port up. */
	if (node->tasks->listed || !scheduler_permits(scheduler, TASK_CONGESTION))
		allowed &= ~TASK_BIT(TASK_CONGESTION);
	if (!node->tasks->background_waiting)
		serve_node(scheduler, node, BACKGROUND, allowed);
}

void scheduler_begin_sweep(struct scheduler *scheduler)
{
	scheduler->sweep_started = scheduler->context->now;
	scheduler->sweep_has_sent = false;
	/* The last sweep was cut short, and a switch that it left behind gets a whole look. */
	for (size_t i = 0; i < scheduler->listed_count; i++)
		scheduler->listed[i]->tasks->only_lft_changes = false;
}

void scheduler_renew_effort(struct scheduler *scheduler)
{
	scheduler->effort = 0;
}

bool scheduler_may_go_on(struct scheduler *scheduler)
{
	return scheduler->effort++ < EFFORT_PER_TURN;
}

void scheduler_yield(struct scheduler *scheduler)
{
	scheduler->effort = EFFORT_PER_TURN;
}

void task_spend(struct scheduler *scheduler, unsigned int effort)
{
	scheduler->effort += effort;
}

bool scheduler_stage_is_done(const struct scheduler *scheduler)
{
	return STAILQ_EMPTY(&scheduler->queues[FOREGROUND]) && !scheduler->waiting[FOREGROUND];
}

/* The fault may lie on the way, so a switch gets a second chance by another directed route. */
static void give_up_node(struct scheduler *scheduler, struct node *node)
{
	FOR_EACH_PORT(port, node)
		scheduler_interrupt(scheduler, port, FOREGROUND);
	if (is_switch(node) && !node->tasks->failures++)
		dr_path_suspect(scheduler, node);
	else
		scheduler->on_failure.unanswered(scheduler->on_failure.owner, node);
}

void scheduler_conclude(struct scheduler *scheduler, struct port *port,
			const struct request *request, int status, const uint8_t *data)
{
	const struct failure_handlers *on_failure = &scheduler->on_failure;
	const struct task *task = scheduler->tasks[request->task].task;
	void *owner = scheduler->tasks[request->task].owner;
	enum urgency urgency = urgency_of(request->task);
	struct cursor *cursor = cursor_of(port, urgency);

	assert(cursor->waiting && cursor->task == request->task);
	set_waiting(scheduler, port, urgency, false);
	if (status == STATUS_OVERDUE) {
		if (request->beyond)
			*cursor = (struct cursor){ 0 };
		on_failure->set_aside(on_failure->owner, port, request);
		return;
	}
	cursor->step = request->step + 1;
	port->node->tasks->sets_ended += request->method == UMAD_METHOD_SET;
	if (status != STATUS_UNANSWERED && answer_is_owed(request))
		port->node->tasks->failures = 0;
	if (!status) {
		task->answered(owner, port, request, data);
	} else if (status == STATUS_UNANSWERED && answer_is_owed(request)) {
		give_up_node(scheduler, port->node);
	} else if (!task->failed || !task->failed(owner, port, request, status)) {
		*cursor = (struct cursor){ 0 };
		if (!task->failed && urgency == FOREGROUND && status != STATUS_UNANSWERED)
			on_failure->refused(on_failure->owner, port, task->what, status);
	}
}
