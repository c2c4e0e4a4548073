/* A port's standing with the manager: in service or not, faulty, or to be set up again. */
#pragma once

#include "sm/core/chores.h"

/* Tells the SA if an end port has become usable, or has ceased to be. */
void port_update_service(struct sm *sm, struct port *port);
void port_leave_service(struct sm *sm, struct port *port);

/* Gives the port a fault, which degrades the subnet and keeps it from Active; reports it once. */
void port_set_fault(struct sm *sm, struct port *port, enum port_fault fault, const char *detail);
void port_clear_fault(struct sm *sm, struct port *port);

/* The port, or the whole switch, no longer holds what we wrote. */
void port_unsettle(struct sm *sm, struct port *port);
void switch_unsettle(struct sm *sm, struct node *sw);

/* Its link is gone, and with that its chores and faults. */
void port_reset(struct sm *sm, struct port *port);
