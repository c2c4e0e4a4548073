/* Keeps a switch link that flaps or reports errors out of the routes, for longer each time. */
#pragma once

#include "sm/core/chores.h"

/* Call while the port still has its peer. */
void flapping_note_loss(struct sm *sm, struct port *port);

/* The port has sent trap 129, 130 or 131. */
void flapping_note_errors(struct sm *sm, struct port *port);

/* These two are joined by a cable that is new to them. */
void flapping_forget(struct port *a, struct port *b);

/* Ends the hold-downs that have run out, and says when the next one does. */
uint64_t flapping_run(struct sm *sm);
