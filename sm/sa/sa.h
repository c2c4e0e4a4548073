/* Subnet administration and multicast, as the rest of the core sees them. */
#pragma once

#include "sm/core/chores.h"

struct sa *sa_create(void);
void sa_destroy(struct sm *sm);

/* Takes any packet of the SA's class, in any role, and at most queues it. */
void sa_receive(struct sm *sm, const struct packet *packet);

/* Does about a millisecond's work at most, and says when to call again. */
uint64_t sa_run(struct sm *sm);

/*
 * Called whenever policy_settle has been. It opens the SA, if that is not open.
 * Hosts are told to reregister only after it, but ask at once: ports come into service later.
 */
void sa_serve(struct sm *sm);

/*
 * Falls silent and forgets the switches' tables, but keeps members, services and subscriptions.
 * Before the next sa_serve, each port that was in service is either resumed or changed.
 */
void sa_suspend(struct sm *sm);
void sa_port_resumed(struct sm *sm, struct port *port);

/* Forgets all members, services and subscriptions, and falls silent. */
void sa_stop(struct sm *sm);

/* port->in_service has changed. A port that is reset leaves service before it enters again. */
void sa_port_changed(struct sm *sm, struct port *port);

/* A port in service has another CapabilityMask in port->info than before. */
void sa_capabilities_changed(struct sm *sm, const struct port *port);

/* Brings sm->stored.groups up to date. */
void sa_store_groups(struct sm *sm);

/* A switch is new to us, or its tables can no longer be trusted. See tables->running. */
void multicast_switch_found(struct sm *sm, struct node *node);

/* It has left the fabric. Nothing may refer to it afterwards. */
void multicast_switch_gone(struct sm *sm, struct node *node);

/* A new plan is in force: cables and tables->tree_ports may have changed. */
void multicast_replanned(struct sm *sm);

/*
 * Called in each round once the unicast tables are in place, and again when the chores that it
 * added are done, until it returns false. To have a round come, make multicast_chore due.
 */
bool multicast_next_pass(struct sm *sm);

/* For the verdict on the subnet. Both set round.troubles_changed when they change. */
bool multicast_is_refused(const struct node *sw);
bool sa_lacks_groups(const struct sm *sm);

extern const struct chore multicast_chore;

/* Reads, in the background, the tables that a host has asked the SA for. */
extern const struct chore look_up_chore;
