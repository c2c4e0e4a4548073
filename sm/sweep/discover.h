/* Reads switches, ports and names, and works out from each answer what else to read. */
#pragma once

#include "sm/core/chores.h"

extern const struct chore read_switch_chore, read_port_chore, read_name_chore, claim_switch_chore;

void call_port_info(struct call *call, const struct port *port);

/* Takes the answer to a Get or a Set of PortInfo. */
void port_take_info(struct sm *sm, struct port *port, const struct call *call, const uint8_t *data);

/* Starts a Set of SwitchInfo that changes nothing yet. */
void call_set_switch_info(struct call *call, const struct node *sw);

/* From the name map or the description. */
void node_rename(const struct sm *sm, struct node *node);
