/* The other subnet managers: which there are, how they rank, and when one is given up. */
#include "sm/election/peers.h"

#include "sm/base/memory.h"
#include "sm/core/manager.h"

struct peer_manager *peer_at(const struct sm *sm, const struct port *port)
{
	for (size_t i = 0; i < sm->election.peer_count; i++)
		if (sm->election.peers[i].port == port)
			return &sm->election.peers[i];
	return NULL;
}

static bool runs_manager(const struct port *port)
{
	return is_attached(port) && (port_capabilities(port) & CAN_BE_MANAGER);
}

static bool names_itself(const struct port *port)
{
	return lid_shown(port) && lid_shown(port) == field(port->info, IB_PORT_SMLID_F);
}

void peers_note_port(struct sm *sm, struct port *port, bool is_new)
{
	if (port == sm->fabric.local || !runs_manager(port))
		return;
	if (is_new)
		chore_add(sm, port, CHORE_READ_MANAGER);
	if (peer_at(sm, port))
		return;
	/* One whose own port names it as master counts as such, even if too busy to say so. */
	*APPEND(sm->election.peers, sm->election.peer_count) = (struct peer_manager){
		.port = port,
		.state = names_itself(port) && port->state == PORT_ACTIVE ? SM_MASTER
									  : SM_NOT_ACTIVE,
		.alive_at = sm->now,
	};
	chore_add(sm, port, CHORE_READ_MANAGER);
}

void peers_forget(struct sm *sm, const struct node *node)
{
	struct election *election = &sm->election;

	for (size_t i = election->peer_count; i-- > 0;)
		if (election->peers[i].port->node == node)
			election->peers[i] = election->peers[--election->peer_count];
}

/* Key 0 is none at all: OpenSM up to 3.3.20 and the sminfo tool put it in place of theirs. */
bool sm_key_is_accepted(const struct sm *sm, uint64_t key)
{
	return !key || !sm->config->sm_key || key == sm->config->sm_key;
}

static bool holds_our_m_key(const struct sm *sm, const struct port *port)
{
	return sm->config->m_key && port->m_key_known && port->m_key == sm->config->m_key;
}

/* Our own port is blank after a reboot, so its neighbour is asked too. */
static bool fabric_has_our_m_key(const struct sm *sm)
{
	const struct port *local = sm->fabric.local;

	return holds_our_m_key(sm, local) ||
	       (local->peer && holds_our_m_key(sm, end_port_of(local->peer)));
}

/*
 * A manager that the M_Key shuts out would leave the fabric unmanaged if it were given it. An
 * answer proves nothing, as OpenSM up to 3.3.20 answers under any M_Key. A manager that hides its
 * SM_Key must therefore have sent the M_Key to us, or have written to a port that holds it.
 */
void peer_judge_key(const struct sm *sm, struct peer_manager *peer, uint64_t key)
{
	if (names_itself(peer->port) && holds_our_m_key(sm, peer->port))
		peer->proven_m_key = sm->config->m_key;
	bool shut_out = fabric_has_our_m_key(sm) && peer->proven_m_key != sm->config->m_key;

	peer->hides_key = !key;
	peer->foreign_key =
		!sm_key_is_accepted(sm, key) || (!key && sm->config->sm_key && shut_out);
}

/* It may have been master since we read the fabric, and have written or handed over. */
void peer_give_up(struct sm *sm, struct peer_manager *peer)
{
	sm->election.surveyed &= peer->state == SM_NOT_ACTIVE;
	peer->state = SM_NOT_ACTIVE;
}

void peers_drop_lost(struct sm *sm)
{
	struct election *election = &sm->election;
	unsigned int timeout = sm->config->master_timeout;

	for (size_t i = election->peer_count; i-- > 0;) {
		struct peer_manager *peer = &election->peers[i];

		if (!runs_manager(peer->port)) {
			if (peer->heard)
				report(sm, SEVERITY_WARNING, EVENT_MANAGER,
				       "the manager on %s is gone", port_label(peer->port).text);
			*peer = election->peers[--election->peer_count];
			election->surveyed = false;
		} else if (peer->state && sm->now > peer->alive_at + timeout * SECONDS) {
			report(sm, SEVERITY_WARNING, EVENT_MANAGER,
			       "the manager on %s has shown no life for %u s",
			       port_label(peer->port).text, timeout);
			election->waited_out |= peer->state == SM_MASTER;
			peer_give_up(sm, peer);
		}
	}
}

static bool outranks(uint8_t priority, uint64_t guid, uint8_t other_priority, uint64_t other_guid)
{
	return priority != other_priority ? priority > other_priority : guid < other_guid;
}

bool outranks_us(const struct sm *sm, const struct peer_manager *peer)
{
	return outranks(peer->priority, peer->port->guid, sm->config->priority,
			sm->fabric.local->guid);
}

/* A manager with another SM_Key is a stranger, who can be ignored if an M_Key shuts it out. */
bool counts_as_master(const struct sm *sm, const struct peer_manager *peer)
{
	return peer->state == SM_MASTER && !(peer->foreign_key && sm->config->m_key);
}

struct peer_manager *best_peer(const struct sm *sm,
			       bool (*fits)(const struct sm *, const struct peer_manager *))
{
	struct peer_manager *best = NULL;

	for (size_t i = 0; i < sm->election.peer_count; i++) {
		struct peer_manager *peer = &sm->election.peers[i];

		if (fits(sm, peer) && (!best || outranks(peer->priority, peer->port->guid,
							 best->priority, best->port->guid)))
			best = peer;
	}
	return best;
}

const struct peer_manager *other_master(const struct sm *sm)
{
	return best_peer(sm, counts_as_master);
}

void peers_ask_all(struct sm *sm, enum chore_id chore)
{
	for (size_t i = 0; i < sm->election.peer_count; i++)
		if (!chore_is_due(sm->election.peers[i].port, chore))
			chore_add(sm, sm->election.peers[i].port, chore);
}
