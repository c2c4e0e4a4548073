/* Our role in the election, and the actions that transitions.c gives for each event. */
#include "sm/election/internal.h"

#include <inttypes.h>

#include "sm/base/memory.h"

#define SECOND_MASTER_PATIENCE (60 * SECONDS)

struct election *election_create(struct scheduler *scheduler)
{
	struct election *election = allocate(1, sizeof(*election));

	*election = (struct election){ .context = scheduler->context,
				       .fabric = scheduler->fabric,
				       .scheduler = scheduler,
				       .view = VIEW_DISCOVERED,
				       .discovered_at = NEVER,
				       .waiting_since = NEVER };
	task_register(scheduler, TASK_READ_MANAGER, &ask_manager_task, election);
	task_register(scheduler, TASK_POLL_MANAGER, &ask_manager_task, election);
	task_register(scheduler, TASK_FETCH_INTENT, &fetch_task, election);
	task_register(scheduler, TASK_COPY_INTENT, &fetch_task, election);
	election_follow_handover(election);
	return election;
}

void election_destroy(struct election *election)
{
	peers_free(&election->peers);
	copies_free(&election->copies);
	free(election);
}

enum sm_state election_state(const struct election *election)
{
	static const enum sm_state states[ROLES] = { [ROLE_DISCOVERING] = SM_DISCOVERING,
						     [ROLE_STANDBY] = SM_STANDBY,
						     [ROLE_MASTER] = SM_MASTER,
						     [ROLE_CONTESTED] = SM_MASTER };

	return states[election->role];
}

bool election_has_link(const struct election *election)
{
	const struct port *local = election->fabric->local;

	return local && (local->number ? local->peer != NULL : local->node->present);
}

bool election_may_write(const struct election *election)
{
	if (election->context->config->dry_run)
		return election_has_link(election);
	/* A HANDOVER may come before our own port has answered. */
	return election->role == ROLE_MASTER && election->fabric->local &&
	       !election->must_ask_peers && !is_stopping(election) &&
	       !is_needed(election->context, NEED_REDISCOVERY);
}

bool election_is_barred(const struct election *election)
{
	return election->fabric_has_planes && is_taking_over(election) &&
	       !election->context->config->multi_plane;
}

bool election_is_inactive(const struct election *election)
{
	return election->candidacy == CANDIDACY_DISABLED || election->is_stuck ||
	       election_is_barred(election);
}

void election_note_planes(struct election *election, bool found)
{
	election->fabric_has_planes = found;
}

void election_advance_tenure(struct election *election, enum tenure tenure)
{
	if (tenure > election->tenure)
		election->tenure = tenure;
}

bool election_is_settled_standby(const struct election *election)
{
	const struct peer_manager *master = other_master(election);

	return election->role == ROLE_STANDBY && master &&
	       (outranks_us(election, master) || election->candidacy != CANDIDACY_WILLING);
}

/* The actions. */

/* OpenSM never acknowledges, so we do not wait for that: the polls show what came of it. */
static void hand_over(struct election *election, struct peer_manager *successor)
{
	assert(successor);
	report_at(election->context, successor->port, SEVERITY_INFO, EVENT_MANAGER,
		  "handing over to the manager on %s", port_label(successor->port).text);
	peer_note_handover(election, successor);
	sminfo_send(election, successor, SM_HANDOVER);
}

static void follow(struct election *election, const struct peer_manager *master, enum role old_role)
{
	assert(master);
	if (old_role != ROLE_STANDBY || election->master_guid != master->port->guid) {
		report_at(election->context, master->port, SEVERITY_INFO, EVENT_MANAGER,
			  "standing by and writing nothing: the master is on %s (0x%016" PRIx64
			  ", priority %u)%s",
			  port_label(master->port).text, master->port->guid, master->priority,
			  master->foreign_key ? ", and its SM_Key is not ours" : "");
		/* A master that we have handed over to knows of us already. */
		sminfo_note_master(election, old_role >= ROLE_MASTER);
		change_note(election->context, CHANGE_OTHER_MASTER);
	}
	election->master_guid = master->port->guid;
	election->view = VIEW_OUTDATED;
	election->waited_out = false;
}

static void hold_back(struct election *election, const struct peer_manager *second_master)
{
	assert(second_master);
	report_at(election->context, second_master->port, SEVERITY_WARNING, EVENT_MANAGER,
		  "there is a second master, on %s%s: writing nothing until it gives way",
		  port_label(second_master->port).text,
		  second_master->foreign_key ? ", with another SM_Key" : "");
	election->contested_until = election->context->now + SECOND_MASTER_PATIENCE;
	sminfo_remind_soon(election);
}

static void wait_for_others(struct election *election)
{
	election->master_guid = 0;
	if (election->view == VIEW_CONFIRMED)
		election->view = VIEW_DISCOVERED;
}

static void take_over(struct election *election)
{
	peers_note_takeover(election);
	report(election->context, SEVERITY_INFO, EVENT_MANAGER, "now master, with priority %u",
	       election->context->config->priority);
}

static void start_discovery(struct election *election, const char *cause)
{
	election->view = VIEW_DISCOVERED;
	election->way_to_asker.hops = 0;
	election->waiting_since = election->discovered_at = NEVER;
	change_note_because(election->context, CHANGE_TOPOLOGY_IN_DOUBT, cause);
}

bool election_take_event(struct election *election, enum election_event event,
			 struct peer_manager *peer, const char *cause)
{
	enum role old_role = election->role;
	struct transition transition = election_transition(old_role, event);
	unsigned int actions = transition.actions;

	assert(cause || !(actions & DO_REDISCOVER));
	election->role = transition.next;
	if (actions && transition.next == ROLE_MASTER) {
		stand_again(election);
		election->waited_out = false;
	}
	if (actions & DO_HAND_OVER)
		hand_over(election, peer);
	if (actions & DO_NOTE_LIDS)
		change_note(election->context, CHANGE_STANDING_BY);
	if (actions & DO_STEP_DOWN) {
		election->tenure = TENURE_NONE;
		change_note(election->context, CHANGE_STEPPED_DOWN);
	}
	if (actions & DO_FOLLOW)
		follow(election, peer, old_role);
	if (actions & DO_HOLD_BACK)
		hold_back(election, peer);
	if (actions & DO_WAIT)
		wait_for_others(election);
	if (actions & DO_TAKE_OVER)
		take_over(election);
	if (actions & DO_REDISCOVER)
		start_discovery(election, cause);
	if (actions & DO_EMPTY_SA)
		change_note(election->context, CHANGE_OTHER_MASTER);
	return actions;
}
