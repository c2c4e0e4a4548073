/* Reads what PortInfo does not show of a link: FDR10, and whether it lies inside a switch. */
#pragma once

#include "sm/sweep/vendor.h"

extern const struct question port_question;

/* A switch with an aggregation node would be planned as one with hosts, so its plan waits. */
void inner_node_survey(struct sm *sm, struct port *port);

/* Asks the ends of the port's link, if it is one of the few that MlnxExtPortInfo can tell about. */
void extended_port_survey(struct sm *sm, struct port *port, enum urgency urgency);
