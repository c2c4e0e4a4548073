/* Decides whether the subnet is up or degraded, and tells the log when that changes. */
#pragma once

#include "sm/context/events.h"

struct sm;

struct verdict {
	unsigned int
		faults; /* unresponsive nodes, faulty ports and the like; 0 if the subnet is up */
	char first_fault[EVENT_TEXT_SIZE / 2];
	bool awaits_overdue; /* some host has yet to answer or be reported, so no verdict is due */
};

/* Call only after a whole sweep as master, with nothing left to do. */
void verdict_announce(struct sm *sm);

/* We have stepped down, and wait for no host any more. */
void verdict_withdraw(struct sm *sm);
