/* Takes links and switches out of service, and brings them back. */
#pragma once

#include "sm/fabric/fabric.h"

struct sm;

/* Marks the ports as the intent says, after a merge or at a takeover. */
void maintenance_follow_intent(struct sm *sm);

/* At a takeover, logs what is out of service. */
void maintenance_report(struct sm *sm);

/* Drains the links that have counted too many errors, if that is configured. */
void maintenance_run(struct sm *sm);

/*
 * connectivity.c: a switch that would be parted from the others without the ports that the test
 * picks, or NULL. With `only_hosts`, switches without hosts and drained ones do not matter.
 */
const struct node *switch_cut_off(const struct fabric *fabric,
				  bool (*is_out)(const struct port *port), bool only_hosts);

/* Whether at most one part in `parts` of each end's uplinks would be out without that link. */
bool uplinks_can_spare(const struct fabric *fabric, const struct port *port, unsigned int parts);
