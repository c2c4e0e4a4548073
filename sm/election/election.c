/* Who is master: higher priority wins, then the lower GUID, and a newcomer waits to be asked. */
#include "sm/election/election.h"

#include <inttypes.h>

#include "sm/core/manager.h"
#include "sm/core/reach.h"
#include "sm/core/service.h"
#include "sm/core/stages.h"
#include "sm/election/sminfo.h"
#include "sm/sweep/addresses.h"
#include "sm/sweep/vendor_planes.h"

/* Not the length of a timeout, lest one manager's polls meet another's retries every time. */
#define QUICK_POLL (190 * MILLISECONDS)
#define SLOW_POLL (2 * SECONDS)

/* How long a better standby gets to take over by itself, before we do and hand over to it. */
#define STANDBY_PATIENCE (3 * SECONDS)
#define RIVAL_PATIENCE (60 * SECONDS)
#define HEIR_FRESHNESS (5 * SECONDS)
#define DECLINE_MEMORY (30 * SECONDS)

/* Traps go to the master alone, so what we read before a longer wait may no longer be so. */
#define SURVEY_LIFE SECONDS

enum { REMINDERS = 3, MOST_SEARCHES = 2 };

static bool is_fit_heir(const struct sm *sm, const struct peer_manager *peer)
{
	return peer->state == SM_STANDBY && !peer->foreign_key &&
	       sm->now < peer->alive_at + HEIR_FRESHNESS;
}

/*
 * A newcomer must discover the fabric again after a handover, so it is asked at once, as OpenSM
 * does it. If it lets that pass, it is asked again when it stands by.
 */
static bool is_due_heir(const struct sm *sm, const struct peer_manager *peer)
{
	bool newcomer = peer->state == SM_DISCOVERING && !peer->foreign_key && !peer->had_its_turn;

	return outranks_us(sm, peer) &&
	       (newcomer || (is_fit_heir(sm, peer) && sm->now >= peer->declined_until));
}

bool election_has_link(const struct sm *sm)
{
	const struct port *local = sm->fabric.local;

	return local && (local->number ? local->peer != NULL : local->node->present);
}

bool election_may_write(const struct sm *sm)
{
	const struct election *election = &sm->election;

	if (sm->config->dry_run)
		return election_has_link(sm);
	/* A handover may come before our own port has answered. */
	return election->state == SM_MASTER && sm->fabric.local && !election->has_rival &&
	       !election->unsure && !election->stopping && !sm->round.must_rediscover;
}

static void become(struct sm *sm, enum sm_state state)
{
	struct election *election = &sm->election;

	if (election->state == SM_MASTER) {
		round_step_down(sm);
		round_abort(sm);
	}
	election->state = state;
	election->has_rival = false;
	if (state == SM_MASTER)
		election->stepped_down = election->waited_out = false;
}

/* Another manager has been at work, so nothing that we know can be trusted. */
static void start_over(struct sm *sm, enum sm_state state, const char *cause)
{
	become(sm, state);
	sm->election.surveyed = true;
	sm->election.asked_again = false;
	sm->election.way_to_asker.hops = 0;
	sm->election.waiting_since = sm->election.surveyed_at = NEVER;
	round_rediscover(sm, cause);
}

/* The hosts have had dealings with another master's SA, so ours begins empty. */
static void succeed_other_master(struct sm *sm, const char *cause)
{
	start_over(sm, SM_MASTER, cause);
	service_end(sm);
}

static void stand_by(struct sm *sm, const struct peer_manager *master)
{
	struct election *election = &sm->election;
	bool is_news = election->state != SM_STANDBY || election->master_guid != master->port->guid;

	if (election->state == SM_DISCOVERING)
		addresses_note(sm);
	if (is_news) {
		report(sm, SEVERITY_INFO, EVENT_MANAGER,
		       "standing by and writing nothing: the master is on %s (0x%016" PRIx64
		       ", priority %u)%s",
		       port_label(master->port).text, master->port->guid, master->priority,
		       master->foreign_key ? ", and its SM_Key is not ours" : "");
		election->reminders = election->state == SM_MASTER ? 0 : REMINDERS;
		election->remind_at = sm->now + SECONDS / 2;
	}
	become(sm, SM_STANDBY);
	if (is_news)
		service_end(sm);
	election->master_guid = master->port->guid;
	election->surveyed = election->waited_out = false;
}

/* OpenSM never acknowledges, so we do not wait for that: the polls show what came of it. */
static void hand_over(struct sm *sm, struct peer_manager *heir)
{
	report(sm, SEVERITY_INFO, EVENT_MANAGER, "handing over to the manager on %s",
	       port_label(heir->port).text);
	if (heir->state != SM_DISCOVERING)
		heir->declined_until = sm->now + DECLINE_MEMORY;
	heir->state = SM_MASTER;
	heir->alive_at = sm->now;
	sminfo_send(sm, heir, SM_HANDOVER);
	stand_by(sm, heir);
}

bool election_step_down(struct sm *sm)
{
	struct peer_manager *heir = best_peer(sm, is_fit_heir);

	if (sm->election.state != SM_MASTER || !heir)
		return false;
	hand_over(sm, heir);
	sm->election.stepped_down = true;
	return true;
}

static void face_rival(struct sm *sm, struct peer_manager *rival)
{
	/* A worse one that has not found us will once it is handed the fabric, and hand back. */
	bool overdue = sm->election.has_rival && sm->now >= sm->election.rival_due;

	if (rival->heard && !rival->foreign_key && (overdue || outranks_us(sm, rival))) {
		hand_over(sm, rival);
	} else if (!sm->election.has_rival) {
		report(sm, SEVERITY_WARNING, EVENT_MANAGER,
		       "there is a second master, on %s%s: writing nothing until it gives way",
		       port_label(rival->port).text,
		       rival->foreign_key ? ", with another SM_Key" : "");
		sm->election.has_rival = true;
		sm->election.rival_due = sm->now + RIVAL_PATIENCE;
		sm->election.remind_at = sm->now;
	}
}

static void decide_as_master(struct sm *sm)
{
	struct peer_manager *rival = best_peer(sm, counts_as_master);
	struct peer_manager *heir = best_peer(sm, is_due_heir);

	if (rival)
		face_rival(sm, rival);
	else if (sm->election.has_rival)
		succeed_other_master(sm, "the second master has given way");
	else if (heir)
		hand_over(sm, heir);
}

static bool may_hide_others(const struct port *port)
{
	if (port->node->silent)
		return is_switch(port->node);
	return port->fault && !port->peer && port->state == PORT_ACTIVE &&
	       (!port->last_peer || is_switch(port->last_peer->node));
}

/* The fabric names a manager that we have not found, and part of it runs but does not answer. */
static bool master_may_be_hidden(const struct sm *sm)
{
	const struct port *local = sm->fabric.local;
	const struct port *witness =
		is_live(local) || !local->peer ? local : end_port_of(local->peer);
	unsigned int named = field(witness->info, IB_PORT_SMLID_F);
	bool hidden_part = false;

	if (!named || named == lid_book_find(&sm->stored.lids, local->guid) ||
	    sm->election.waited_out)
		return false;
	FOR_EACH_NODE(node, &sm->fabric) {
		FOR_EACH_PORT(port, node) {
			if (is_attached(port) && lid_shown(port) == named)
				return false;
			hidden_part |= node->present && may_hide_others(port);
		}
	}
	return hidden_part;
}

/*
 * With no master, we wait for a better manager to take over, and for a worse one to finish
 * discovering, as it may not have seen us. Returns the state to wait in, or SM_MASTER.
 */
static enum sm_state state_earned(const struct sm *sm)
{
	uint64_t waited = sm->now - sm->election.waiting_since;
	enum sm_state state = SM_MASTER;

	for (size_t i = 0; i < sm->election.peer_count; i++) {
		const struct peer_manager *peer = &sm->election.peers[i];
		bool discovers = peer->state == SM_DISCOVERING &&
				 waited < sm->config->master_timeout * SECONDS;
		bool stands_by = peer->state == SM_STANDBY && waited < STANDBY_PATIENCE;

		if (peer->foreign_key)
			continue;
		if (outranks_us(sm, peer) && (discovers || stands_by))
			return SM_STANDBY;
		if (discovers)
			state = SM_DISCOVERING;
	}
	return state;
}

static void survey_again(struct sm *sm)
{
	uint64_t waiting_since = sm->election.waiting_since;

	start_over(sm, SM_DISCOVERING, "takeover");
	sm->election.waiting_since = waiting_since;
}

static void decide_without_master(struct sm *sm)
{
	struct election *election = &sm->election;

	/* Perhaps only our way to it has broken. */
	if (!election->surveyed) {
		start_over(sm, SM_DISCOVERING, "takeover");
		return;
	}
	election->waiting_since = sooner(election->waiting_since, sm->now);
	election->surveyed_at = sooner(election->surveyed_at, sm->now);
	enum sm_state earned = state_earned(sm);
	if (earned == SM_MASTER && master_may_be_hidden(sm)) {
		earned = SM_DISCOVERING;
		/* Others have waited as long, so the election starts afresh. */
		election->waited_out =
			sm->now - election->waiting_since >= sm->config->master_timeout * SECONDS;
		election->surveyed = !election->waited_out;
	}
	if (earned != SM_MASTER) {
		become(sm, earned);
		election->master_guid = 0;
		election->asked_again = false;
	} else if (!election->asked_again && sm->now > election->surveyed_at + SURVEY_LIFE) {
		survey_again(sm);
	} else if (!election->asked_again) {
		election->asked_again = true;
		peers_ask_all(sm, CHORE_READ_MANAGER);
		chore_add(sm, sm->fabric.local, CHORE_READ_PORT);
		round_request(sm, sm->round.current.cause);
	} else {
		for (size_t i = 0; i < election->peer_count; i++)
			election->peers[i].had_its_turn = true;
		become(sm, SM_MASTER);
		report(sm, SEVERITY_INFO, EVENT_MANAGER, "now master, with priority %u",
		       sm->config->priority);
		decide_as_master(sm);
	}
}

/*
 * Until the subnet is up no trap reaches us, so a manager that has come since discovery shows only
 * by asking for our SMInfo. A diagnostic tool asks in the same way, hence the limit on searches.
 */
static bool asker_is_missed(const struct sm *sm)
{
	const struct election *election = &sm->election;

	return election->way_to_asker.hops && !sm->round.announced &&
	       election->state != SM_STANDBY && election->searches < MOST_SEARCHES &&
	       !peer_at(sm, reach_end_of(sm, &election->way_to_asker));
}

static void seek_asker(struct sm *sm)
{
	struct election *election = &sm->election;
	struct port *asker = reach_end_of(sm, &election->way_to_asker);

	election->searches++;
	election->way_to_asker.hops = 0;
	if (!asker) {
		start_over(sm, election->state, "a manager that was not found");
		return;
	}
	chore_add(sm, asker, CHORE_READ_PORT);
	round_abort(sm);
	round_request(sm, sm->round.current.cause);
}

void election_note_asker(struct sm *sm, const struct directed_route *way)
{
	if (peer_at(sm, reach_end_of(sm, way)))
		return;
	/* Its polls come faster than a timeout, so only the first may end the round. */
	bool was_missed = asker_is_missed(sm);

	sm->election.way_to_asker = *way;
	if (election_may_write(sm) && !was_missed && asker_is_missed(sm))
		round_abort(sm);
}

bool election_is_inactive(const struct sm *sm)
{
	return sm->election.disabled || planes_bar_takeover(sm);
}

/* A fabric may be handed to a newcomer before that has seen its planes, and then goes back. */
static void abstain(struct sm *sm)
{
	if (sm->election.state == SM_MASTER && !election_step_down(sm))
		become(sm, SM_DISCOVERING);
	sm->election.surveyed = false;
}

bool election_decide(struct sm *sm)
{
	struct election *election = &sm->election;
	bool linked = election_has_link(sm);

	if (!linked && !election->link_awaited && sm->fabric.local)
		report(sm, SEVERITY_WARNING, EVENT_MANAGER, "waiting for a link on our own port");
	election->link_awaited = !linked && sm->fabric.local;
	if (!linked || sm->config->dry_run || sm->round.must_rediscover || election->unsure)
		return election_may_write(sm);
	if (sm->round.announced)
		election->searches = 0;
	if (asker_is_missed(sm) && !other_master(sm)) {
		seek_asker(sm);
		return false;
	}
	peers_drop_lost(sm);
	if (planes_bar_takeover(sm))
		abstain(sm);
	const struct peer_manager *master = other_master(sm);
	if (election->state == SM_MASTER)
		decide_as_master(sm);
	else if (master)
		stand_by(sm, master);
	else if (!election_is_inactive(sm))
		decide_without_master(sm);
	return election_may_write(sm);
}

void election_note_answer(struct sm *sm, const struct peer_manager *peer)
{
	/* A round that has begun to write must stop. Between rounds, election_run decides. */
	if (election_may_write(sm) && !sm->config->dry_run && counts_as_master(sm, peer)) {
		sm->election.unsure = true;
		round_abort(sm);
		round_request(sm, "a second master");
	}
}

void election_resurvey(struct sm *sm, unsigned int sm_lid)
{
	sm->election.surveyed = false;
	if (sm_lid && sm_lid != sm->fabric.local->lid && !sm->round.announced)
		election_overwritten(sm, sm->fabric.local);
}

/* Until our ports name us, a manager that cannot see past the switch has no sign of us. */
void election_switch_fell_silent(struct sm *sm, const struct node *sw)
{
	struct election *election = &sm->election;
	bool hides_us = election->peer_count || sw->hops <= 1;

	if (election->state != SM_MASTER || !hides_us || sm->round.announced || !sm->round.stage ||
	    stage_observes(sm->round.stage) || election->searches >= MOST_SEARCHES)
		return;
	election->searches++;
	start_over(sm, SM_MASTER, "a silent switch");
}

void election_own_link_lost(struct sm *sm)
{
	if (!sm->config->dry_run)
		start_over(sm, SM_DISCOVERING, "our own link");
}

void election_overwritten(struct sm *sm, const struct port *port)
{
	if (sm->election.state != SM_MASTER || sm->round.must_rediscover)
		return;
	report(sm, SEVERITY_WARNING, EVENT_MANAGER, "another manager has written to %s",
	       port_label(port).text);
	succeed_other_master(sm, "another manager's writes");
}

void election_stalled(struct sm *sm, uint64_t duration)
{
	struct election *election = &sm->election;

	/* The others' silence in that time was our own. */
	for (size_t i = 0; i < election->peer_count; i++)
		election->peers[i].alive_at =
			sooner(election->peers[i].alive_at + duration, sm->now);
	if (!sm->fabric.local || sm->config->dry_run)
		return;
	report(sm, SEVERITY_WARNING, EVENT_MANAGER,
	       "stalled for %.1f s: asking the other managers before writing again",
	       duration / 1e6);
	election->unsure = true;
	election->surveyed = election->asked_again = false;
	peers_ask_all(sm, CHORE_READ_MANAGER);
	chore_add(sm, sm->fabric.local, CHORE_READ_PORT);
	round_abort(sm);
	round_request(sm, "a stall");
	/* One that we do not know may have taken over: soon, if our port did not yet name us. */
	if (election->state == SM_MASTER &&
	    (!sm->round.announced || 2 * duration >= sm->config->master_timeout * SECONDS))
		start_over(sm, SM_MASTER, "a stall");
	else if (election->state == SM_DISCOVERING)
		start_over(sm, SM_DISCOVERING, "a stall");
}

bool election_note_asked(struct sm *sm)
{
	struct election *election = &sm->election;
	struct peer_manager *rival = best_peer(sm, counts_as_master);

	if (election->unsure && rival && election->state == SM_MASTER)
		face_rival(sm, rival);
	election->unsure = false;
	return false;
}

static void accept_handover(struct sm *sm, uint64_t sender)
{
	struct election *election = &sm->election;
	struct peer_manager *peer = peer_at(sm, fabric_port(&sm->fabric, sender));

	if (peer)
		peer->state = SM_STANDBY;
	/* A repeat, sent because our answer was lost. */
	if (election->state == SM_MASTER && election->predecessor == sender)
		return;
	report(sm, SEVERITY_INFO, EVENT_MANAGER,
	       "now master, with priority %u: 0x%016" PRIx64 " has handed over",
	       sm->config->priority, sender);
	election->predecessor = sender;
	succeed_other_master(sm, "handover");
}

bool election_obey(struct sm *sm, enum sm_control control, uint64_t sender)
{
	struct election *election = &sm->election;
	bool stands_by = election->state == SM_STANDBY;

	if (election->stopping)
		return control == SM_ACKNOWLEDGE;
	if (control == SM_HANDOVER && !election_is_inactive(sm))
		accept_handover(sm, sender);
	else if (control == SM_DISABLE && stands_by)
		election->disabled = true;
	else if (control == SM_GO_STANDBY && stands_by)
		election->disabled = election->stepped_down = false;
	else if (control == SM_DISCOVER && stands_by && !election->disabled)
		start_over(sm, SM_DISCOVERING, "the master's order");
	else
		return control == SM_ACKNOWLEDGE;
	return true;
}

static bool is_undecided(const struct sm *sm, const struct peer_manager *peer)
{
	return peer->state == SM_DISCOVERING ||
	       (!peer->heard && sm->now < peer->alive_at + SLOW_POLL);
}

uint64_t election_run(struct sm *sm)
{
	struct election *election = &sm->election;

	if (sm->config->dry_run || election->stopping)
		return NEVER;
	if (round_is_idle(sm) && sm->fabric.local) {
		if (election_decide(sm) && sm->round.must_take_over)
			round_request(sm, "takeover");
		sminfo_acknowledge(sm);
	}
	if (!election->peer_count)
		return NEVER;
	bool at_ease = election_may_write(sm) && !best_peer(sm, is_undecided);
	if (sm->now >= election->poll_at + (at_ease ? SLOW_POLL : QUICK_POLL)) {
		election->poll_at = sm->now;
		peers_ask_all(sm, CHORE_POLL_MANAGER);
		sminfo_remind_master(sm);
	}
	return election->poll_at + (at_ease ? SLOW_POLL : QUICK_POLL);
}
