/* What the files of the election ask of each other. */
#pragma once

#include "sm/election/election.h"

static inline bool is_master(const struct election *election)
{
	return election_state(election) == SM_MASTER;
}

/* election.c */

/*
 * The only place where the role changes. `peer` is the manager that the event is about, if any, and
 * `cause` names the sweep that may follow. Returns whether the event meant anything in this role.
 */
bool election_take_event(struct election *election, enum election_event event,
			 struct peer_manager *peer, const char *cause);

/* leaving.c */

bool is_fit_successor(const struct election *election, const struct peer_manager *peer);

/* Hands over to the best standby. False if there is none. */
bool step_down(struct election *election);

/* Ends our own handover, as we are becoming master. */
void stand_again(struct election *election);

/* While we are stopping: when to look again whether we may. */
uint64_t next_stop_time(const struct election *election);
