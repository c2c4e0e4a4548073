/* Who is master: higher priority wins, then the lower GUID, and a newcomer waits to be asked. */
#pragma once

#include "sm/election/peers.h"
#include "sm/election/sminfo.h"
#include "sm/election/transitions.h"
#include "sm/smp/scheduler.h"

/* How far we have come since we last became master. */
enum tenure {
	TENURE_NONE, /* the next sweep that may write starts from what the fabric has */
	TENURE_IN_CHARGE, /* LIDs and policy are chosen, but traps may not reach us yet */
	TENURE_ANNOUNCED, /* the log has said how the subnet stands, and now reports each change */
};

/* Whether we would become master. */
enum candidacy {
	CANDIDACY_WILLING,
	CANDIDACY_STEPPED_DOWN, /* by the operator: only if no other manager is left */
	CANDIDACY_DISABLED, /* by the master's order */
	CANDIDACY_STOPPING,
};

/* How far what we have read can be trusted, while there is no master. */
enum view {
	VIEW_OUTDATED, /* a master has been at work since */
	VIEW_DISCOVERED,
	VIEW_CONFIRMED, /* all managers and our own port have then been read once more */
};

struct election {
	struct context *context;
	struct fabric *fabric;
	struct scheduler *scheduler;

	enum role role;
	enum tenure tenure;
	enum candidacy candidacy;
	enum view view;
	uint64_t discovered_at; /* NEVER until the fabric has been read */
	uint64_t waiting_since; /* for another manager to make up its mind */
	uint64_t contested_until; /* then we hand over to a second master that has not */
	uint64_t master_guid; /* that the log last named */
	uint64_t poll_at, stop_from, stop_by;
	struct directed_route way_to_asker; /* of the last that was no peer; 0 hops if none */
	unsigned int searches; /* for missed managers, since the subnet was last up */
	bool waited_out; /* the last master has had its time to show life */
	bool must_ask_peers; /* before we write again, since one of them may be master */
	bool link_awaited;
	bool fabric_has_planes;
	bool is_stuck; /* it answers, but cannot do a master's work */

	struct peers peers;
	struct sminfo sminfo;
	struct copies copies;
};

struct election *election_create(struct scheduler *scheduler);
void election_destroy(struct election *election);

/* What the rest of the manager asks. */

bool election_may_write(const struct election *election);
bool election_has_link(const struct election *election);

/* As in SMInfo, which shows a contested master as master. */
enum sm_state election_state(const struct election *election);

/* Whether it would not become master, and shows that to the other managers. */
bool election_is_inactive(const struct election *election);

/* Whether the fabric's planes keep it from writing and from becoming master. */
bool election_is_barred(const struct election *election);

static inline bool is_taking_over(const struct election *election)
{
	return election->tenure == TENURE_NONE;
}

static inline bool has_announced(const struct election *election)
{
	return election->tenure == TENURE_ANNOUNCED;
}

static inline bool is_stopping(const struct election *election)
{
	return election->candidacy == CANDIDACY_STOPPING;
}

/* What discovery has seen. */

/* Someone has given our own port that MasterSMLID since the fabric was read. */
void election_own_port_written(struct election *election, unsigned int sm_lid);

/* A port that we had set names another master. */
void election_overwritten(struct election *election, const struct port *port);

void election_switch_unresponsive(struct election *election, const struct node *sw);
void election_own_link_lost(struct election *election);
void election_note_planes(struct election *election, bool found);

/* For the conductor. */

/* Ends the stage in which the other managers are asked, and acts on a second master. */
void election_note_asked(struct election *election);

/* Call when the fabric has been discovered. Changes our role if need be; true if we may write. */
bool election_decide(struct election *election);

/* A tenure only ever advances. It ends when we step down. */
void election_advance_tenure(struct election *election, enum tenure tenure);

/* Polls the other managers, and decides if no sweep is due. Says when to call again. */
uint64_t election_run(struct election *election, bool sweep_is_idle);

/* The manager was not run for that long. */
void election_stalled(struct election *election, uint64_t duration);

/* Hands over to the best standby, and stays out of the way until that is undone or it dies. */
bool election_may_hand_over(const struct election *election, struct problem *problem);
void election_hand_over(struct election *election);

/* Lets every manager that has handed over stand again. False if none has. */
bool election_undo_handovers(struct election *election);

/* Makes our candidacy what the intent says. */
void election_follow_handover(struct election *election);

/* While it is stuck the manager gives way to any standby. */
void election_note_stuck(struct election *election, bool is_stuck);

/* We stand by, and the master is not about to hand over to us. */
bool election_is_settled_standby(const struct election *election);

bool has_handed_over(const struct election *election, uint64_t port_guid);

/* Hands over if it can. The second says when the other managers no longer need us. */
void election_stop(struct election *election);
bool election_has_stopped(const struct election *election);

/* For peers.c and sminfo.c. */

/* A peer's SMInfo has been read. */
void election_note_answer(struct election *election, const struct peer_manager *peer);

/*
 * A peer that may have written or handed over is gone. `timed_out` is for a master that stopped
 * answering.
 */
void election_note_loss(struct election *election, bool timed_out);

/* Someone at the end of that directed route has asked for our SMInfo. */
void election_note_asker(struct election *election, const struct directed_route *way);

/* Obeys a Set of SMInfo from the manager with that port GUID; false if it makes no sense now. */
bool election_obey(struct election *election, enum sm_control control, uint64_t sender);
