/* The operator's commands. */
#include "sm/sweep/conductor.h"

#include "sm/base/memory.h"
#include "sm/intent/drains.h"

bool sm_is_in_charge(const struct sm *sm, struct label *master)
{
	const struct peer_manager *other = other_master(sm->election);

	*master = other ? port_label(other->port) : (struct label){ "" };
	return election_may_write(sm->election) && sa_is_open(sm->sa) &&
	       !is_taking_over(sm->election);
}

bool require_master(const struct sm *sm, struct problem *problem)
{
	struct label master;

	return sm_is_in_charge(sm, &master) ||
	       fail(problem, "this manager is not in charge of the fabric%s%s",
		    *master.text ? ": ask the master, on " : "", master.text);
}

bool sm_reroute(struct sm *sm, struct problem *problem)
{
	if (!require_master(sm, problem))
		return false;
	report(sm->context, SEVERITY_INFO, EVENT_COMMAND, "planning the routes afresh, as asked");
	change_note_because(sm->context, CHANGE_PLAN_UNFIT, "reroute");
	outcome_open(sm, COMMAND_REROUTE);
	return true;
}

bool sm_resweep(struct sm *sm, struct problem *problem)
{
	if (!require_master(sm, problem))
		return false;
	report(sm->context, SEVERITY_INFO, EVENT_COMMAND,
	       "reading the whole fabric back, as asked");
	audit_now(sm->program, AUDIT_EVERYTHING);
	retry_faults_soon(sm->discovery);
	outcome_open(sm, COMMAND_RESWEEP);
	return true;
}

bool sm_read_pkeys(struct sm *sm, struct problem *problem)
{
	if (!require_master(sm, problem))
		return false;
	audit_now(sm->program, AUDIT_PKEYS);
	outcome_open(sm, COMMAND_READ_PKEYS);
	return true;
}

bool sm_hand_over(struct sm *sm, struct problem *problem)
{
	if (!require_master(sm, problem) || !election_may_hand_over(sm->election, problem))
		return false;
	recording_write_all(sm);
	election_hand_over(sm->election);
	outcome_open(sm, COMMAND_HANDOVER);
	return true;
}

bool sm_undo_handover(struct sm *sm, struct problem *problem)
{
	if (!election_undo_handovers(sm->election))
		return fail(problem, "no manager has handed over");
	report(sm->context, SEVERITY_INFO, EVENT_COMMAND, "ending the handover, as asked");
	outcome_open(sm, COMMAND_RECORD);
	return true;
}

static void forget(struct sm *sm, struct node *node)
{
	FOR_EACH_PORT(port, node) {
		port_forget_last_peer(port);
		if (port->guid && !is_attached(port) && port != sm->fabric->local) {
			guid2lid_erase(&sm->context->stored.lids, port->guid);
			fabric_set_lid(sm->fabric, port, 0, 0);
		}
		if (!node->present)
			drain_remove(sm->context->intent, port);
	}
	if (!node->present)
		node_forget(sm->discovery, node);
}

static void forget_all(struct sm *sm)
{
	struct guid2lid *cache = &sm->context->stored.lids;

	for (uint32_t i = sm->fabric->node_count; i-- > 0;)
		forget(sm, sm->fabric->nodes[i]);
	/* Those that left while no manager was looking are only in guid2lid. */
	for (unsigned int lid = 1; lid < LID_LIMIT; lid++)
		if (!sm->fabric->by_lid[lid])
			guid2lid_erase(cache, cache->owner[lid]);
}

bool sm_forget(struct sm *sm, uint64_t node_guid, struct problem *problem)
{
	if (!require_master(sm, problem))
		return false;
	if (is_computing(&sm->planning))
		return fail(problem, "routes are being computed; try again in a moment");
	/* Only what has a record can be recorded as forgotten. */
	recording_write_all(sm);
	struct node *node = fabric_node(sm->fabric, node_guid);

	if (node_guid && !node)
		return fail(problem, "there is no such node");
	report(sm->context, SEVERITY_INFO, EVENT_COMMAND,
	       "forgetting what is missing of %s, as asked",
	       node ? node_label(node).text : "the fabric");
	if (node)
		forget(sm, node);
	else
		forget_all(sm);
	gone_store(sm->discovery);
	recording_write(sm);
	outcome_open(sm, COMMAND_RECORD);
	return true;
}
