/* Reads the switches' forwarding tables, and writes where they differ from the plan. */
#pragma once

#include "sm/core/chores.h"

/*
 * A port may now lead elsewhere than when the table was written. Drops the entries that would loop
 * once the switch's new cables are Active, and says whether the table must be filled for that.
 */
bool table_cut_loops(struct node *sw);

/* Its cable leads to a switch, and is about to become Active. */
static inline bool opens_to_switch(const struct port *port)
{
	return port->peer && is_switch(port->node) && is_switch(port->peer->node) &&
	       !link_is_active(port) && port->state >= PORT_ARMED &&
	       port->peer->state >= PORT_ARMED;
}

extern const struct chore read_table_chore, write_table_chore;

/* For a switch that is new or was reset: reads its table if it is in use, else writes all. */
void table_survey(struct sm *sm, struct node *sw);

/* Whether a switch in the plan may still hold something else. */
bool table_is_behind(const struct sm *sm, const struct node *sw);
