/* The directed route (DR path) to each node. Every switch remembers only its ingress port. */
#pragma once

#include "mad/smp.h"
#include "sm/smp/task.h"

/* To the port's node, through that port on an adapter; or on through the port's cable. */
bool dr_path_to(const struct scheduler *scheduler, const struct port *port, bool beyond,
		struct directed_route *route);

/* The port that a request to this one leaves by last; NULL if it is local, or out of reach. */
struct port *dr_path_last_hop(const struct scheduler *scheduler, const struct port *port);

/* The end port at which that route ends, or NULL if it crosses a cable that we do not know. */
struct port *dr_path_end(const struct scheduler *scheduler, const struct directed_route *route);

/* Has the PortInfo of each cable on the way to the port read. */
void dr_path_check(struct scheduler *scheduler, const struct port *port);

/* A node has been reached through that port, for the first time or by a shorter way. */
void dr_path_set(struct port *ingress, uint8_t hops);
void dr_path_forget(struct node *sw);

/* The port has lost its link. */
void dr_path_note_loss(struct scheduler *scheduler, struct port *port);

/* Has requests to the switch come in by another cable, if it has one. */
void dr_path_suspect(struct scheduler *scheduler, struct node *sw);

/* The same, and starts again with the first cable once all have been tried. */
void dr_path_rotate(struct scheduler *scheduler, struct node *sw);

/* Finds new routes over the known cables. The second says which switches are left with none. */
void dr_paths_refresh(struct scheduler *scheduler);
bool dr_path_exists(const struct node *sw);

/* Whether the directed route to the port's switch comes in by that port. */
static inline bool is_ingress(const struct port *port)
{
	return port->node->tasks->ingress == port;
}
