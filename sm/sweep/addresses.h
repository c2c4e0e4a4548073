/* Settles the subnet prefix, the LMC and the LIDs, before anything is written. */
#pragma once

#include "sm/core/chores.h"

/* Forgets which port has which LID, so that the fabric and the book decide again. */
void addresses_forget(struct sm *sm);

/* Takes the prefix and LMC from the configuration, or else from the running ports. */
void addresses_choose_policy(struct sm *sm);

/* Sees that each port of the listed nodes has a LID. */
void addresses_assign(struct sm *sm);

/* For a standby: learns the LIDs in use, to keep for hosts that are away when it takes over. */
void addresses_note(struct sm *sm);
