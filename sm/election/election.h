/* Who is master: higher priority wins, then the lower GUID, and a newcomer waits to be asked. */
#pragma once

#include "mad/smp.h"
#include "sm/election/peers.h"

struct election {
	enum sm_state state;
	struct peer_manager *peers;
	size_t peer_count;
	uint64_t master_guid; /* that the log last named */
	uint64_t predecessor; /* the GUID of a manager that is owed an ACKNOWLEDGE */
	uint64_t waiting_since; /* for another manager to make up its mind */
	uint64_t surveyed_at; /* NEVER until the fabric has been read */
	uint64_t poll_at, remind_at, rival_due, stop_from, stop_by;
	unsigned int reminders; /* still to be sent to a master that has never asked for us */
	uint32_t answers;
	struct directed_route way_to_asker; /* the last that was no peer; 0 hops if none */
	unsigned int
		searches; /* for managers that discovery missed, since the subnet was last up */
	bool surveyed; /* the whole fabric has been read since a master was last seen */
	bool asked_again; /* and then all managers and our own port once more */
	bool waited_out; /* the last master has had its time to show life */
	bool unsure; /* we were stalled, and have yet to ask the others */
	bool has_rival; /* a second master, which is to hand over to us */
	bool stepped_down, disabled, stopping;
	bool link_awaited;
};

/* Call when the fabric has been observed. Changes our role if need be; true if we may write. */
bool election_decide(struct sm *sm);

bool election_may_write(const struct sm *sm);

/* Whether it would not become master, and shows that to the other managers. */
bool election_is_inactive(const struct sm *sm);
uint64_t election_run(struct sm *sm);

/* A peer's record has changed. */
void election_note_answer(struct sm *sm, const struct peer_manager *peer);

/* Someone at the end of that directed route has asked for our SMInfo. */
void election_note_asker(struct sm *sm, const struct directed_route *way);

/* Someone has written to our own port since the fabric was read. */
void election_resurvey(struct sm *sm, unsigned int sm_lid);

void election_switch_fell_silent(struct sm *sm, const struct node *sw);
void election_own_link_lost(struct sm *sm);
void election_overwritten(struct sm *sm, const struct port *port);
void election_stalled(struct sm *sm, uint64_t duration);

/* Ends the first stage of a round. Always false. */
bool election_note_asked(struct sm *sm);

/* Obeys a Set of SMInfo from the manager with that port GUID; false if it makes no sense now. */
bool election_obey(struct sm *sm, enum sm_control control, uint64_t sender);

/* Hands over to the best standby and stays out of the way; false if there is none. */
bool election_step_down(struct sm *sm);

bool election_has_link(const struct sm *sm);
