/* What managers say to each other on the wire. */
#pragma once

#include "sm/election/peers.h"

struct sminfo {
	uint64_t predecessor; /* the GUID of a manager that is owed an ACKNOWLEDGE */
	uint64_t remind_at;
	unsigned int reminders; /* still to be sent to a master that has never asked for us */
	uint32_t answers; /* for ActCount, and as the TID of our traps */
};

extern const struct task ask_manager_task;

/* Answers a Get or Set that has reached us; all but SMInfo are refused. */
void sminfo_answer(struct election *election, const struct packet *request);

void sminfo_send(struct election *election, struct peer_manager *peer, enum sm_control message);

/* That manager has sent HANDOVER. False if it is still owed the ACKNOWLEDGE for an earlier one. */
bool sminfo_note_handover(struct election *election, uint64_t sender);

/* Sends the ACKNOWLEDGE that a handover is owed, if one is. */
void sminfo_acknowledge(struct election *election);

/* We stand by for a new master, or wait for a second master to give way. */
void sminfo_note_master(struct election *election, bool it_knows_us);
void sminfo_remind_soon(struct election *election);

/* Now and then, draws the attention of a master that should hand over or may not know of us. */
void sminfo_remind_master(struct election *election);

/* Fills in our SMInfo, without the key. */
void sminfo_describe(const struct election *election, uint8_t *data);
