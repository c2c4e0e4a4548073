/* The other subnet managers: which there are, how they rank, and when one is given up. */
#include "sm/election/peers.h"

#include "sm/base/memory.h"
#include "sm/election/election.h"

/* How long a standby that did not take over when it was asked is not asked again. */
#define DECLINE_MEMORY (30 * SECONDS)

struct peer_manager *peer_at(const struct election *election, const struct port *port)
{
	for (size_t i = 0; i < election->peers.count; i++)
		if (election->peers.list[i].port == port)
			return &election->peers.list[i];
	return NULL;
}

static bool runs_manager(const struct port *port)
{
	return is_attached(port) && (port_capabilities(port) & CAP_IS_SM);
}

static bool names_itself(const struct port *port)
{
	return lid_shown(port) && lid_shown(port) == field(port->info, IB_PORT_SMLID_F);
}

void peers_note_port(struct election *election, struct port *port, bool is_new)
{
	if (port == election->fabric->local || !runs_manager(port))
		return;
	if (is_new)
		task_add(election->scheduler, port, TASK_READ_MANAGER);
	if (peer_at(election, port))
		return;
	/*
	 * A peer whose own MasterSMLID names it counts as master, even if it is too busy to answer
	 * SMInfo.
	 */
	*APPEND(election->peers.list, election->peers.count) = (struct peer_manager){
		.port = port,
		.state = names_itself(port) && port->state == PORT_ACTIVE ? SM_MASTER
									  : SM_NOT_ACTIVE,
		.alive_at = election->context->now,
	};
	task_add(election->scheduler, port, TASK_READ_MANAGER);
}

static void remove_peer(struct peers *peers, struct peer_manager *peer)
{
	fetch_end(&peer->copy.fetch);
	*peer = peers->list[--peers->count];
}

void peers_free(struct peers *peers)
{
	while (peers->count)
		remove_peer(peers, peers->list);
	free(peers->list);
}

void peers_forget(struct election *election, const struct node *node)
{
	for (size_t i = election->peers.count; i-- > 0;)
		if (election->peers.list[i].port->node == node)
			remove_peer(&election->peers, &election->peers.list[i]);
}

/* Key 0 is none at all: OpenSM up to 3.3.20 and the sminfo tool put it in place of theirs. */
bool sm_key_is_accepted(const struct election *election, uint64_t key)
{
	return !key || !election->context->config->sm_key ||
	       key == election->context->config->sm_key;
}

/* Our own port is blank after a reboot, so its neighbour is asked too. */
static bool fabric_has_our_m_key(const struct election *election)
{
	const struct port *local = election->fabric->local;

	return m_key_is_held(election->scheduler, local) ||
	       (local->peer && m_key_is_held(election->scheduler, end_port_of(local->peer)));
}

/*
 * A manager that the M_Key shuts out would leave the fabric unmanaged if it were given it. An
 * answer proves nothing, as OpenSM up to 3.3.20 answers under any M_Key. A manager that hides its
 * SM_Key must therefore have sent the M_Key to us, or have written to a port that holds it.
 */
void peer_judge_key(const struct election *election, struct peer_manager *peer, uint64_t key)
{
	if (names_itself(peer->port) && m_key_is_held(election->scheduler, peer->port))
		peer->proven_m_key = election->context->config->m_key;
	bool shut_out = fabric_has_our_m_key(election) &&
			peer->proven_m_key != election->context->config->m_key;

	peer->hides_key = !key;
	peer->foreign_key = !sm_key_is_accepted(election, key) ||
			    (!key && election->context->config->sm_key && shut_out);
}

/* The peer may have been master since we read the fabric, and have written or handed over. */
void peer_give_up(struct election *election, struct peer_manager *peer)
{
	if (peer->state != SM_NOT_ACTIVE)
		election_note_loss(election, false);
	peer->state = SM_NOT_ACTIVE;
}

void peer_note_handover(struct election *election, struct peer_manager *successor)
{
	if (successor->state != SM_DISCOVERING)
		successor->declined_until = election->context->now + DECLINE_MEMORY;
	successor->state = SM_MASTER;
	successor->alive_at = election->context->now;
}

void peers_note_takeover(struct election *election)
{
	for (size_t i = 0; i < election->peers.count; i++)
		election->peers.list[i].had_its_turn = true;
}

void peers_excuse(struct election *election, uint64_t duration)
{
	for (size_t i = 0; i < election->peers.count; i++)
		election->peers.list[i].alive_at =
			sooner(election->peers.list[i].alive_at + duration, election->context->now);
}

void peers_drop_lost(struct election *election)
{
	unsigned int timeout = election->context->config->master_timeout;

	for (size_t i = election->peers.count; i-- > 0;) {
		struct peer_manager *peer = &election->peers.list[i];

		if (!runs_manager(peer->port)) {
			if (peer->heard)
				report_at(election->context, peer->port, SEVERITY_WARNING,
					  EVENT_MANAGER, "the manager on %s is gone",
					  port_label(peer->port).text);
			remove_peer(&election->peers, peer);
			election_note_loss(election, false);
		} else if (peer->state &&
			   election->context->now > peer->alive_at + timeout * SECONDS) {
			report_at(election->context, peer->port, SEVERITY_WARNING, EVENT_MANAGER,
				  "the manager on %s has shown no life for %u s",
				  port_label(peer->port).text, timeout);
			election_note_loss(election, peer->state == SM_MASTER);
			peer_give_up(election, peer);
		}
	}
}

static bool outranks(uint8_t priority, uint64_t guid, uint8_t other_priority, uint64_t other_guid)
{
	return priority != other_priority ? priority > other_priority : guid < other_guid;
}

bool outranks_us(const struct election *election, const struct peer_manager *peer)
{
	return outranks(peer->priority, peer->port->guid, election->context->config->priority,
			election->fabric->local->guid);
}

/* A manager with another SM_Key is a stranger, who can be ignored if an M_Key shuts it out. */
bool counts_as_master(const struct election *election, const struct peer_manager *peer)
{
	return peer->state == SM_MASTER && !(peer->foreign_key && election->context->config->m_key);
}

struct peer_manager *best_peer(const struct election *election,
			       bool (*fits)(const struct election *, const struct peer_manager *))
{
	struct peer_manager *best = NULL;

	for (size_t i = 0; i < election->peers.count; i++) {
		struct peer_manager *peer = &election->peers.list[i];

		if (fits(election, peer) && (!best || outranks(peer->priority, peer->port->guid,
							       best->priority, best->port->guid)))
			best = peer;
	}
	return best;
}

struct peer_manager *other_master(const struct election *election)
{
	return best_peer(election, counts_as_master);
}

void peers_ask_all(struct election *election, enum task_id task)
{
	for (size_t i = 0; i < election->peers.count; i++)
		if (!task_is_due(election->peers.list[i].port, task))
			task_add(election->scheduler, election->peers.list[i].port, task);
}
