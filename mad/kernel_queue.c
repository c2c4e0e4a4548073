/* The SMPs for whose answers the kernel still waits. */
#include "mad/kernel_queue.h"

#include <assert.h>

/* The kernel's timers tick in jiffies, and its timeouts come from a work queue. */
#define KERNEL_LATENESS (20 * MILLISECONDS)

bool kernel_queue_has_room(const struct kernel_queue *queue)
{
	return queue->count < KERNEL_QUEUE_MOST;
}

bool kernel_queue_is_roomy(const struct kernel_queue *queue)
{
	return queue->count < KERNEL_QUEUE_MOST / 3;
}

void kernel_queue_add(struct kernel_queue *queue, uint32_t tid, uint64_t ends_at)
{
	assert(kernel_queue_has_room(queue));
	queue->tries[queue->count++] = (struct queued_try){ tid, ends_at + KERNEL_LATENESS };
}

void kernel_queue_remove(struct kernel_queue *queue, uint32_t tid)
{
	for (unsigned int i = 0; i < queue->count; i++) {
		if (queue->tries[i].tid == tid) {
			queue->tries[i] = queue->tries[--queue->count];
			return;
		}
	}
}

void kernel_queue_expire(struct kernel_queue *queue, uint64_t now)
{
	for (unsigned int i = queue->count; i-- > 0;)
		if (queue->tries[i].ends_at <= now)
			queue->tries[i] = queue->tries[--queue->count];
}

uint64_t kernel_queue_room_at(const struct kernel_queue *queue)
{
	uint64_t earliest = NEVER;

	for (unsigned int i = 0; !kernel_queue_has_room(queue) && i < queue->count; i++)
		if (queue->tries[i].ends_at < earliest)
			earliest = queue->tries[i].ends_at;
	return earliest;
}
