/* Gives ports their settings, and takes them through Armed to Active. */
#pragma once

#include "sm/core/chores.h"

extern const struct chore configure_chore, activate_chore;

bool wants_reregistering(const struct sm *sm, const struct port *port);

/* The OperationalVLs code that the port has or is about to get. */
uint8_t port_wanted_vls(const struct sm *sm, const struct port *port);

/* The highest code that both ends of its link can take. */
uint8_t link_most_vls(const struct port *port);

/* Nothing is wrong with either end of the port's cable, and yet it is not Active. */
bool link_lags(const struct port *port);
