/* Gives the fabric up: at the operator's handover, when we are stuck, and when we stop. */
#include "sm/election/internal.h"

#include "sm/intent/words.h"

#define SUCCESSOR_FRESHNESS (5 * SECONDS)

/* A successor begins by asking for our SMInfo, and OpenSM waits for the answer. */
#define FAREWELL_TIME (500 * MILLISECONDS)
#define LONGEST_STOP (2 * SECONDS)

static struct key handover_key(uint64_t port_guid)
{
	return key_of(RECORD_HANDOVER, GUID_WORD, port_guid);
}

bool has_handed_over(const struct election *election, uint64_t port_guid)
{
	return intent_value(election->context->intent, handover_key(port_guid).text);
}

void election_follow_handover(struct election *election)
{
	bool stays_out = has_handed_over(election, election->context->platform.port_guid);

	if (election->candidacy <= CANDIDACY_STEPPED_DOWN && !is_master(election))
		election->candidacy = stays_out ? CANDIDACY_STEPPED_DOWN : CANDIDACY_WILLING;
}

void stand_again(struct election *election)
{
	struct context *context = election->context;

	if (intent_remove(context->intent, handover_key(context->platform.port_guid).text, ""))
		report(context, SEVERITY_INFO, EVENT_MANAGER,
		       "the handover has ended, as this manager is needed as master");
	if (election->candidacy == CANDIDACY_STEPPED_DOWN)
		election->candidacy = CANDIDACY_WILLING;
}

bool is_fit_successor(const struct election *election, const struct peer_manager *peer)
{
	return peer->state == SM_STANDBY && !peer->foreign_key &&
	       election->context->now < peer->alive_at + SUCCESSOR_FRESHNESS;
}

static bool is_current_successor(const struct election *election, const struct peer_manager *peer)
{
	return is_fit_successor(election, peer) && copy_is_current(election, peer);
}

/* A successor that lags fetches the rest before it writes, for as long as we are there. */
bool step_down(struct election *election)
{
	struct peer_manager *successor = best_peer(election, is_current_successor);

	if (!successor)
		successor = best_peer(election, is_fit_successor);
	if (!successor || !election_take_event(election, SEEN_SUCCESSOR, successor, NULL))
		return false;
	election->candidacy = CANDIDACY_STEPPED_DOWN;
	return true;
}

static bool keeps_out_as_asked(const struct election *election, const struct peer_manager *peer)
{
	return has_handed_over(election, peer->port->guid);
}

bool election_may_hand_over(const struct election *election, struct problem *problem)
{
	const struct peer_manager *standby = best_peer(election, is_fit_successor);
	const struct peer_manager *absentee = best_peer(election, keeps_out_as_asked);

	if (!standby && absentee)
		return fail(
			problem,
			"there is no standby to hand over to: %s has handed over itself, which `ibsmquery handover --undo` ends",
			port_label(absentee->port).text);
	if (standby && !best_peer(election, is_current_successor))
		return fail(problem, "the standby on %s is still copying the intent; try again",
			    port_label(standby->port).text);
	return standby || fail(problem, "there is no standby to hand over to");
}

void election_hand_over(struct election *election)
{
	struct context *context = election->context;

	if (step_down(election))
		intent_set(context->intent, handover_key(context->platform.port_guid).text, "");
}

bool election_undo_handovers(struct election *election)
{
	struct intent *intent = election->context->intent;

	if (!intent_has_any(intent, RECORD_HANDOVER))
		return false;
	intent_remove_if(intent, RECORD_HANDOVER, NULL, NULL, "");
	election_follow_handover(election);
	return true;
}

void election_note_stuck(struct election *election, bool is_stuck)
{
	if (election->is_stuck && !is_stuck)
		election_follow_handover(election);
	election->is_stuck = is_stuck;
	if (is_stuck && is_master(election) && !is_stopping(election))
		step_down(election);
}

void election_stop(struct election *election)
{
	if (is_stopping(election))
		return;
	election->stop_from = election->context->now + (step_down(election) ? FAREWELL_TIME : 0);
	election->stop_by = election->context->now + LONGEST_STOP;
	election->candidacy = CANDIDACY_STOPPING;
	change_note(election->context, CHANGE_SWEEP_OVERTAKEN);
}

/* A standby that lacks our last changes can fetch them only while we are there. */
static bool needs_us(const struct election *election, const struct peer_manager *peer)
{
	return election->context->now < election->stop_by &&
	       (peer->message == SM_HANDOVER || copy_is_awaited(election, peer));
}

bool election_has_stopped(const struct election *election)
{
	return is_stopping(election) && election->context->now >= election->stop_from &&
	       !best_peer(election, needs_us);
}

uint64_t next_stop_time(const struct election *election)
{
	if (election->stop_from > election->context->now)
		return election->stop_from;
	return election->stop_by > election->context->now ? election->stop_by : NEVER;
}
