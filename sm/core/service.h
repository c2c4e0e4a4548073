/*
 * When the SA is open, and what it remembers while it is not. A host that is told to reregister
 * drops all its paths and loses traffic, so a master that was merely cut off or stalled keeps the
 * memberships, services and subscriptions of every host that nothing has happened to.
 */
#pragma once

struct sm;

/* Opens the SA, once the ports have their LIDs and the policy is chosen; again after a reload. */
void service_open(struct sm *sm);

/* We may be master no more: the SA falls silent, but forgets nothing yet. */
void service_suspend(struct sm *sm);

/* Another master has been seen, so what the suspended SA remembers is of no more use. */
void service_end(struct sm *sm);
