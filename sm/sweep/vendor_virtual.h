/* Finds the hosts whose virtual functions wait for a manager, with Gets alone. */
#pragma once

#include "sm/sweep/vendor.h"

extern const struct question virtualization_question, vport_states_question, vport_question;

/* Checks the port if it has virtual ports, once for each time that its link is found. */
void virtual_survey(struct sm *sm, struct port *port, enum urgency urgency);

/* Takes a Notice of the vendor's form. `sender` is NULL if its LID is not known. */
void virtual_take_notice(struct sm *sm, struct port *sender, const uint8_t *notice);

/* Checks each such port again now and then, since a trap may be lost or never sent. */
uint64_t virtual_run(struct sm *sm);
