/* What managers say to each other on the wire. */
#pragma once

#include "sm/election/election.h"

extern const struct chore ask_manager_chore;

/* Answers a Get or Set that has reached us; all but SMInfo are refused. */
void sminfo_answer(struct sm *sm, const struct packet *request);

void sminfo_send(struct sm *sm, struct peer_manager *peer, enum sm_control message);

/* Sends the ACKNOWLEDGE that a handover is owed, if one is. */
void sminfo_acknowledge(struct sm *sm);

/* Now and then, draws the attention of a master that should hand over or may not know of us. */
void sminfo_remind_master(struct sm *sm);

/* Fills in our SMInfo, without the key. */
void sminfo_describe(const struct sm *sm, uint8_t *data);
