/*
 * Which ports the SA serves, when it is open, and what it remembers while it is not. A host that is
 * sent ClientReregister drops all its paths and loses traffic, so a master that was merely cut off
 * or stalled keeps the memberships, services and subscriptions of every host that is unchanged.
 */
#pragma once

#include "sm/fabric/fabric.h"

struct sa;

struct port_service {
	struct sa_client *client; /* what the SA keeps for it; freed when it leaves service */
	uint16_t suspended_lid; /* with which it was in service when the SA was suspended, or 0 */
	bool in_service; /* an end port that is Active and has its LID, so that the SA serves it */
	bool reregistered; /* it has been sent ClientReregister since the SA last forgot it */
};

/* For a node that has just been added to the fabric, and before one is freed. */
void service_attach(struct node *node);
void service_forget_node(struct sa *sa, struct node *node);

/* Call when an end port may have become usable, or has ceased to be. */
void port_update_service(struct sa *sa, struct port *port);

/* The port has been reset or gets another GID: it leaves service, and must reregister. */
void service_reset_port(struct sa *sa, struct port *port);
void port_leave_service(struct sa *sa, struct port *port);

/* Whether the next Set of the port's PortInfo must have ClientReregister. */
bool wants_reregistering(const struct sa *sa, const struct port *port);
void service_ask_to_reregister(struct port *port);
void service_note_reregistered(struct port *port);

static inline struct port_service *service_of(const struct port *port)
{
	return &port->node->service[port->number];
}

/* Opens the SA, once the ports have their LIDs and the policy is chosen; again after a reload. */
void service_open(struct sa *sa);

/* We may be master no more: the SA stops answering, but forgets nothing yet. */
void service_suspend(struct sa *sa);

/* Another master has been seen, so what the suspended SA remembers is of no more use. */
void service_end(struct sa *sa);
