/*
 * The SMPs for whose answers the kernel still waits. Linux sends only 128 at a time and holds back
 * the rest without saying so. A try keeps its place until its answer or the kernel's timeout comes,
 * even if we gave it up long before, so requests to healthy nodes would time out inside the host.
 */
#pragma once

#include "mad/wire.h"

/* This leaves room for the diagnostic tools, which share the limit on some kernels. */
enum { KERNEL_QUEUE_MOST = 96 };

/* All zero to begin with. */
struct kernel_queue {
	struct queued_try {
		uint32_t tid;
		uint64_t ends_at;
	} tries[KERNEL_QUEUE_MOST];
	unsigned int count;
};

bool kernel_queue_has_room(const struct kernel_queue *queue);

/* Whether a try may be left to wait for a late answer, after it has been repeated or given up. */
bool kernel_queue_is_roomy(const struct kernel_queue *queue);

void kernel_queue_add(struct kernel_queue *queue, uint32_t tid, uint64_t ends_at);

/* The kernel has passed on the answer to that TID, or its timeout. */
void kernel_queue_remove(struct kernel_queue *queue, uint32_t tid);

/* Forgets tries whose time is over, since a send that fails may bring no event at all. */
void kernel_queue_expire(struct kernel_queue *queue, uint64_t now);

/* When a full queue will have room at the latest; NEVER if it is not full. */
uint64_t kernel_queue_room_at(const struct kernel_queue *queue);
