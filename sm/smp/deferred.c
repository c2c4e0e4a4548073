/* Tasks that wait for the next sweep, so that a stream of traps cannot keep one from ending. */
#include "sm/smp/scheduler.h"

#include "sm/base/memory.h"

/* Traps that come this soon after the first are one burst, and join its sweep. */
#define BURST_TIME (20 * MILLISECONDS)

void task_defer(struct scheduler *scheduler, struct port *port, enum task_id task)
{
	assert(TASK_BIT(task) & DISCOVERING_TASKS);
	if (task != TASK_READ_NEIGHBOUR && scheduler_is_discovering(scheduler) &&
	    scheduler->context->now < scheduler->sweep_started + BURST_TIME) {
		cause_forget(scheduler->context);
		task_add(scheduler, port, task);
		return;
	}
	if (!tasks_of(port)->deferred)
		*APPEND(scheduler->deferred, scheduler->deferred_count) =
			(struct deferred_port){ port->node->guid, port->number };
	tasks_of(port)->deferred |= TASK_BIT(task);
}

bool scheduler_release_deferred(struct scheduler *scheduler, uint32_t tasks)
{
	bool released = false;
	size_t kept = 0;

	for (size_t i = 0; i < scheduler->deferred_count; i++) {
		struct node *node =
			fabric_node(scheduler->fabric, scheduler->deferred[i].node_guid);

		if (!node || scheduler->deferred[i].number > node->port_count)
			continue;
		struct port *port = &node->ports[scheduler->deferred[i].number];
		for (enum task_id task = TASK_READ_SWITCH; task <= TASK_READ_MANAGER; task++) {
			if (node->present && (tasks_of(port)->deferred & tasks & TASK_BIT(task))) {
				task_add(scheduler, port, task);
				released = true;
			}
		}
		tasks_of(port)->deferred &= ~tasks;
		if (tasks_of(port)->deferred)
			scheduler->deferred[kept++] = scheduler->deferred[i];
	}
	scheduler->deferred_count = kept;
	return released;
}
