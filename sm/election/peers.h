/* The other subnet managers: which there are, how they rank, and when one is given up. */
#pragma once

#include "sm/core/chores.h"

/* Another subnet manager, as it last answered. */
struct peer_manager {
	struct port *port;
	enum sm_state state; /* SM_NOT_ACTIVE until it has answered, and once it is given up */
	uint8_t priority;
	bool heard;
	bool foreign_key; /* it is a stranger, and takes no part in our election */
	bool hides_key; /* it shows SM_Key 0 */
	uint64_t proven_m_key; /* ours, at a time when it was seen to use that */
	bool had_its_turn; /* it was here when we became master */
	uint32_t activity;
	uint64_t alive_at;
	uint64_t declined_until; /* it did not take over when it was asked to */
	enum sm_control message; /* to be sent in place of the next poll, or 0 */
};

/* An end port has been read, perhaps for the first time since it was found. */
void peers_note_port(struct sm *sm, struct port *port, bool is_new);
struct peer_manager *peer_at(const struct sm *sm, const struct port *port);
void peers_forget(struct sm *sm, const struct node *node);

/* Whether a manager that shows or sends this SM_Key may be one of ours. */
bool sm_key_is_accepted(const struct sm *sm, uint64_t key);

/* Decides by the SM_Key in its answer whether the peer is a stranger. */
void peer_judge_key(const struct sm *sm, struct peer_manager *peer, uint64_t key);

/* The peer has stopped, or shows no life. */
void peer_give_up(struct sm *sm, struct peer_manager *peer);

/* Forgets those whose port shows no manager, and gives up on those that are long silent. */
void peers_drop_lost(struct sm *sm);

void peers_ask_all(struct sm *sm, enum chore_id chore);

/* The highest in rank of those that fit, or NULL. */
struct peer_manager *best_peer(const struct sm *sm,
			       bool (*fits)(const struct sm *, const struct peer_manager *));

bool counts_as_master(const struct sm *sm, const struct peer_manager *peer);
bool outranks_us(const struct sm *sm, const struct peer_manager *peer);
const struct peer_manager *other_master(const struct sm *sm);
