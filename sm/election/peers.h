/* The other subnet managers: which there are, how they rank, and when one is given up. */
#pragma once

#include "mad/smp.h"
#include "sm/election/copies.h"

struct election;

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
	struct peer_copy copy;
};

struct peers {
	struct peer_manager *list;
	size_t count;
};

/* An end port has been read, perhaps for the first time since it was found. */
void peers_note_port(struct election *election, struct port *port, bool is_new);
struct peer_manager *peer_at(const struct election *election, const struct port *port);
void peers_free(struct peers *peers);
void peers_forget(struct election *election, const struct node *node);

/* Whether a manager that shows or sends this SM_Key may be one of ours. */
bool sm_key_is_accepted(const struct election *election, uint64_t key);

/* Decides by the SM_Key in its answer whether the peer is a stranger. */
void peer_judge_key(const struct election *election, struct peer_manager *peer, uint64_t key);

/* The peer has stopped, or shows no life. */
void peer_give_up(struct election *election, struct peer_manager *peer);

/* We are handing over to the peer, or have just become master with all of them present. */
void peer_note_handover(struct election *election, struct peer_manager *successor);
void peers_note_takeover(struct election *election);

/* We were stalled for that long, so the others' lack of answers in that time was our own fault. */
void peers_excuse(struct election *election, uint64_t duration);

/*
 * Forgets the peers whose port has lost IsSM, and gives up on those that have long been
 * unresponsive.
 */
void peers_drop_lost(struct election *election);

void peers_ask_all(struct election *election, enum task_id task);

/* The highest in rank of those that fit, or NULL. */
struct peer_manager *best_peer(const struct election *election,
			       bool (*fits)(const struct election *, const struct peer_manager *));

bool counts_as_master(const struct election *election, const struct peer_manager *peer);
bool outranks_us(const struct election *election, const struct peer_manager *peer);
struct peer_manager *other_master(const struct election *election);
