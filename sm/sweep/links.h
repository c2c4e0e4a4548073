/* What follows when a cable comes or goes. */
#pragma once

#include "sm/core/chores.h"

void link_found(struct sm *sm, struct port *near, struct port *far);
void link_lost(struct sm *sm, struct port *port);

/* Forgets the cable, without a word to the log or a look at the far end. */
void link_unplug(struct sm *sm, struct port *port);

/* Call when either end may have become Active. */
void link_note_state(struct sm *sm, struct port *port);
