/* What follows when cables and nodes come and go, fall silent or go wrong. */
#pragma once

#include "sm/core/chores.h"

void link_found(struct sm *sm, struct port *near, struct port *far);
void link_lost(struct sm *sm, struct port *port);

/* Call when either end may have become Active. */
void link_note_state(struct sm *sm, struct port *port);

/* A node that is new or was absent has answered at that port. */
void node_arrives(struct sm *sm, struct port *entry, uint8_t hops);
void switch_departs(struct sm *sm, struct node *sw);

/* Frees a node that is absent. */
void node_forget(struct sm *sm, struct node *node);

void node_unanswered(struct sm *sm, struct node *node);
void node_revive(struct sm *sm, struct node *node);

/* The port, or the whole switch, no longer holds what we wrote. */
void port_unsettle(struct sm *sm, struct port *port);
void switch_unsettle(struct sm *sm, struct node *sw);

/* Keeps the cabling, but reads every port and table again. */
void distrust_everything(struct sm *sm);

/* Forgets the cabling, and starts again from our own port. */
void rediscover(struct sm *sm);

/* Gives the port a fault, which degrades the subnet and keeps it from Active; reports it once. */
void port_set_fault(struct sm *sm, struct port *port, enum port_fault fault, const char *detail);
void port_clear_fault(struct sm *sm, struct port *port);

/* Tells the SA if an end port has become usable, or has ceased to be. */
void port_update_service(struct sm *sm, struct port *port);
void port_leave_service(struct sm *sm, struct port *port);
