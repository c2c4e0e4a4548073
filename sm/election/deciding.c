/* Works out which event of the election has happened, from what is known of the other managers. */
#include "sm/election/internal.h"

#include <inttypes.h>

/* Not the length of a timeout, lest one manager's polls meet another's retries every time. */
#define QUICK_POLL (190 * MILLISECONDS)
#define SLOW_POLL (2 * SECONDS)

/* How long a better standby gets to take over by itself, before we do and hand over to it. */
#define STANDBY_PATIENCE (3 * SECONDS)

/* Traps go to the master alone, so what we read before a longer wait may no longer be so. */
#define VIEW_LIFE SECONDS

enum { MOST_SEARCHES = 2 };

/*
 * A newcomer must discover the fabric again after a handover, so it is asked at once, as OpenSM
 * does it. If it lets that pass, it is asked again when it stands by. An ibsmd must first have
 * caught up with the intent.
 */
static bool is_due_successor(const struct election *election, const struct peer_manager *peer)
{
	bool newcomer = peer->state == SM_DISCOVERING && !peer->foreign_key && !peer->had_its_turn;

	return outranks_us(election, peer) && copy_is_current(election, peer) &&
	       (newcomer || (is_fit_successor(election, peer) &&
			     election->context->now >= peer->declined_until));
}

/*
 * Of two masters the lower-ranked must send HANDOVER, but it may not have discovered us. After
 * SECOND_MASTER_PATIENCE we hand over to it instead. That makes it sweep, find us, and hand back.
 */
static void face_master(struct election *election, struct peer_manager *master)
{
	bool overdue = election->role == ROLE_CONTESTED &&
		       election->context->now >= election->contested_until;
	bool better =
		master->heard && !master->foreign_key && (overdue || outranks_us(election, master));

	election_take_event(election, better ? SEEN_BETTER_MASTER : SEEN_WORSE_MASTER, master,
			    NULL);
}

static void decide_as_sole_master(struct election *election)
{
	struct peer_manager *successor = best_peer(election, is_due_successor);

	if (!election_take_event(election, SEEN_NO_OTHER_MASTER, NULL,
				 "the second master has given way") &&
	    successor)
		election_take_event(election, SEEN_SUCCESSOR, successor, NULL);
}

static bool may_hide_others(const struct port *port)
{
	if (port->node->unresponsive)
		return is_switch(port->node);
	return port->fault && !port->peer && port->state == PORT_ACTIVE &&
	       (!port->last_peer || is_switch(port->last_peer->node));
}

/* MasterSMLID names a manager that we have not found, and part of the fabric is unresponsive. */
static bool master_may_be_hidden(const struct election *election)
{
	const struct port *local = election->fabric->local;
	const struct port *witness =
		is_live(local) || !local->peer ? local : end_port_of(local->peer);
	unsigned int named = field(witness->info, IB_PORT_SMLID_F);
	bool hidden_part = false;

	if (!named || named == guid2lid_find(&election->context->stored.lids, local->guid) ||
	    election->waited_out)
		return false;
	FOR_EACH_NODE(node, election->fabric) {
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
 * discovering, as it may not have seen us.
 */
static enum election_event weigh_candidates(const struct election *election)
{
	uint64_t waited = election->context->now - election->waiting_since;
	enum election_event event = SEEN_NO_OBJECTION;

	for (size_t i = 0; i < election->peers.count; i++) {
		const struct peer_manager *peer = &election->peers.list[i];
		bool discovers = peer->state == SM_DISCOVERING &&
				 waited < election->context->config->master_timeout * SECONDS;
		bool stands_by = peer->state == SM_STANDBY && waited < STANDBY_PATIENCE;

		if (peer->foreign_key)
			continue;
		if (outranks_us(election, peer) && (discovers || stands_by))
			return SEEN_BETTER_CANDIDATE;
		if (discovers)
			event = SEEN_UNDECIDED_PEER;
	}
	return event;
}

/* Two managers that start together each read the other before it has decided. */
static void confirm_view(struct election *election)
{
	uint64_t waiting_since = election->waiting_since;

	if (election->context->now > election->discovered_at + VIEW_LIFE) {
		election_take_event(election, VIEW_EXPIRED, NULL, "takeover");
		election->waiting_since = waiting_since;
		return;
	}
	election->view = VIEW_CONFIRMED;
	peers_ask_all(election, TASK_READ_MANAGER);
	task_add(election->scheduler, election->fabric->local, TASK_READ_PORT);
	change_note_continuing(election->context, CHANGE_WAIT_ENDED);
}

static void decide_without_master(struct election *election)
{
	/* The master may be alive, and only our directed route to it broken. */
	if (election->view == VIEW_OUTDATED) {
		election_take_event(election, VIEW_EXPIRED, NULL, "takeover");
		return;
	}
	election->waiting_since = sooner(election->waiting_since, election->context->now);
	election->discovered_at = sooner(election->discovered_at, election->context->now);
	enum election_event event = weigh_candidates(election);

	if (event == SEEN_NO_OBJECTION && master_may_be_hidden(election)) {
		event = SEEN_UNDECIDED_PEER;
		/* Other managers have waited as long, so the election then starts afresh. */
		if (election->context->now - election->waiting_since >=
		    election->context->config->master_timeout * SECONDS)
			election_note_loss(election, true);
	}
	if (event != SEEN_NO_OBJECTION) {
		election_take_event(election, event, NULL, NULL);
	} else if (election->view != VIEW_CONFIRMED) {
		confirm_view(election);
	} else {
		election_take_event(election, event, NULL, NULL);
		decide_as_sole_master(election);
	}
}

/*
 * Until the subnet is up no trap reaches us, so a manager that has come since discovery shows only
 * by asking for our SMInfo. A diagnostic tool asks in the same way, hence the limit on searches.
 */
static bool asker_is_missed(const struct election *election)
{
	return election->way_to_asker.hops && !has_announced(election) &&
	       election->role != ROLE_STANDBY && election->searches < MOST_SEARCHES &&
	       !peer_at(election, dr_path_end(election->scheduler, &election->way_to_asker));
}

static void seek_asker(struct election *election)
{
	struct port *asker = dr_path_end(election->scheduler, &election->way_to_asker);

	election->searches++;
	election->way_to_asker.hops = 0;
	if (!asker) {
		election_take_event(election, MANAGER_MISSED, NULL, "a manager that was not found");
		return;
	}
	task_add(election->scheduler, asker, TASK_READ_PORT);
	change_note_continuing(election->context, CHANGE_MASTERY_IN_DOUBT);
}

/* A fabric may be handed to a newcomer before that has seen its planes, and then goes back. */
static void abstain(struct election *election)
{
	if (!step_down(election))
		election_take_event(election, FOUND_UNFIT, NULL, NULL);
	election->view = VIEW_OUTDATED;
}

bool election_decide(struct election *election)
{
	bool linked = election_has_link(election);

	if (!linked && !election->link_awaited && election->fabric->local)
		report(election->context, SEVERITY_WARNING, EVENT_MANAGER,
		       "waiting for a link on our own port");
	election->link_awaited = !linked && election->fabric->local;
	if (!linked || election->context->config->dry_run ||
	    is_needed(election->context, NEED_REDISCOVERY) || election->must_ask_peers)
		return election_may_write(election);
	if (has_announced(election))
		election->searches = 0;
	if (asker_is_missed(election) && !other_master(election)) {
		seek_asker(election);
		return false;
	}
	peers_drop_lost(election);
	if (election_is_barred(election))
		abstain(election);
	struct peer_manager *master = other_master(election);

	if (master)
		face_master(election, master);
	else if (is_master(election))
		decide_as_sole_master(election);
	else if (!election_is_inactive(election))
		decide_without_master(election);
	return election_may_write(election);
}

/* Events that come from outside. */

void election_note_asker(struct election *election, const struct directed_route *way)
{
	if (peer_at(election, dr_path_end(election->scheduler, way)))
		return;
	/* The asker's polls come faster than a timeout, so only the first may end the sweep. */
	bool was_missed = asker_is_missed(election);

	election->way_to_asker = *way;
	if (election_may_write(election) && !was_missed && asker_is_missed(election))
		change_note(election->context, CHANGE_SWEEP_OVERTAKEN);
}

void election_note_answer(struct election *election, const struct peer_manager *peer)
{
	/* A sweep that has begun to write must stop. Between sweeps, election_run decides. */
	if (election_may_write(election) && !election->context->config->dry_run &&
	    counts_as_master(election, peer)) {
		election->must_ask_peers = true;
		change_note_because(election->context, CHANGE_MASTERY_IN_DOUBT, "a second master");
	}
}

void election_note_loss(struct election *election, bool timed_out)
{
	election->view = VIEW_OUTDATED;
	election->waited_out |= timed_out;
}

void election_own_port_written(struct election *election, unsigned int sm_lid)
{
	election->view = VIEW_OUTDATED;
	if (sm_lid && sm_lid != election->fabric->local->lid && !has_announced(election))
		election_overwritten(election, election->fabric->local);
}

/* Until MasterSMLID names us, a manager that cannot see past the switch has no sign of us. */
void election_switch_unresponsive(struct election *election, const struct node *sw)
{
	bool hides_us = election->peers.count || sw->tasks->hops <= 1;
	bool is_writing =
		election->scheduler->allowed && !scheduler_is_discovering(election->scheduler);

	if (!is_master(election) || !hides_us || has_announced(election) || !is_writing ||
	    election->searches >= MOST_SEARCHES)
		return;
	election->searches++;
	election_take_event(election, MANAGER_MISSED, NULL, "an unresponsive switch");
}

void election_own_link_lost(struct election *election)
{
	if (!election->context->config->dry_run)
		election_take_event(election, OWN_LINK_LOST, NULL, "our own link");
}

void election_overwritten(struct election *election, const struct port *port)
{
	if (!is_needed(election->context, NEED_REDISCOVERY) &&
	    election_take_event(election, PORT_OVERWRITTEN, NULL, "another manager's writes"))
		report_at(election->context, port, SEVERITY_WARNING, EVENT_MANAGER,
			  "another manager has written to %s", port_label(port).text);
}

void election_stalled(struct election *election, uint64_t duration)
{
	peers_excuse(election, duration);
	if (!election->fabric->local || election->context->config->dry_run)
		return;
	report(election->context, SEVERITY_WARNING, EVENT_MANAGER,
	       "stalled for %.1f s: asking the other managers before writing again",
	       duration / 1e6);
	election->must_ask_peers = true;
	election->view = VIEW_OUTDATED;
	peers_ask_all(election, TASK_READ_MANAGER);
	task_add(election->scheduler, election->fabric->local, TASK_READ_PORT);
	change_note_because(election->context, CHANGE_MASTERY_IN_DOUBT, "a stall");
	/* An unknown manager takes over after its timeout, or at once if no port names us yet. */
	if (!has_announced(election) ||
	    2 * duration >= election->context->config->master_timeout * SECONDS)
		election_take_event(election, MANAGER_MISSED, NULL, "a stall");
}

void election_note_asked(struct election *election)
{
	struct peer_manager *master = other_master(election);

	if (election->must_ask_peers && master && is_master(election))
		face_master(election, master);
	election->must_ask_peers = false;
}

static void accept_handover(struct election *election, uint64_t sender)
{
	/* A HANDOVER is repeated if our answer was lost. */
	if (!sminfo_note_handover(election, sender) && is_master(election))
		return;
	report(election->context, SEVERITY_INFO, EVENT_MANAGER,
	       "now master, with priority %u: 0x%016" PRIx64 " has handed over",
	       election->context->config->priority, sender);
	election_take_event(election, ORDERED_HANDOVER, NULL, "handover");
}

bool election_obey(struct election *election, enum sm_control control, uint64_t sender)
{
	bool stands_by = election->role == ROLE_STANDBY;

	if (is_stopping(election))
		return control == SM_ACKNOWLEDGE;
	if (control == SM_HANDOVER && !election_is_inactive(election))
		accept_handover(election, sender);
	else if (control == SM_DISABLE && stands_by)
		election->candidacy = CANDIDACY_DISABLED;
	else if (control == SM_GO_STANDBY && stands_by)
		election->candidacy = CANDIDACY_WILLING;
	else if (control == SM_DISCOVER && election->candidacy != CANDIDACY_DISABLED)
		return election_take_event(election, ORDERED_DISCOVER, NULL, "the master's order");
	else
		return control == SM_ACKNOWLEDGE;
	return true;
}

static bool is_undecided(const struct election *election, const struct peer_manager *peer)
{
	return peer->state == SM_DISCOVERING ||
	       (!peer->heard && election->context->now < peer->alive_at + SLOW_POLL);
}

uint64_t election_run(struct election *election, bool sweep_is_idle)
{
	if (is_stopping(election))
		return next_stop_time(election);
	if (election->context->config->dry_run)
		return NEVER;
	if (sweep_is_idle && election->fabric->local) {
		if (election_decide(election) && is_taking_over(election))
			change_note_because(election->context, CHANGE_WAIT_ENDED, "takeover");
		sminfo_acknowledge(election);
	}
	if (!election->peers.count)
		return NEVER;
	bool at_ease = election_may_write(election) && !best_peer(election, is_undecided) &&
		       !best_peer(election, copy_is_awaited);
	uint64_t interval = at_ease ? SLOW_POLL : QUICK_POLL;

	if (election->context->now >= election->poll_at + interval) {
		election->poll_at = election->context->now;
		peers_ask_all(election, TASK_POLL_MANAGER);
		sminfo_remind_master(election);
	}
	return election->poll_at + interval;
}
