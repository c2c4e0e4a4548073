/* Tells the log whether the subnet is up or degraded, when that changes. */
#pragma once

struct sm;

/* Call only after a whole round as master, with nothing left to do. */
void announce(struct sm *sm);
