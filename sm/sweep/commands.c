/* The operator's commands. */
#include "sm/sweep/conductor.h"

#include "sm/base/memory.h"
#include "sm/base/sets.h"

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

static bool is_drained(const struct port *port)
{
	return port->drained || port->node->ports[0].drained;
}

/*
 * The switches, by node index, in the sets that Active and undrained links join. Free the result.
 */
static uint32_t *join_undrained(const struct fabric *fabric)
{
	uint32_t *sets = sets_create(fabric->node_count);

	FOR_EACH_NODE(node, fabric)
		FOR_EACH_CABLE_PORT(port, node)
			if (is_switch_link(port) && link_is_active(port) && !is_drained(port) &&
			    !is_drained(port->peer))
				sets_join(sets, node->index, port->peer->node->index);
	return sets;
}

static bool is_alone(const struct fabric *fabric, uint32_t *sets, const struct node *sw)
{
	FOR_EACH_NODE(node, fabric)
		if (node != sw && set_of(sets, node->index) == set_of(sets, sw->index))
			return false;
	return true;
}

/* A switch with hosts that the undrained cables do not join to the others, or NULL. */
static const struct node *cut_off_switch(const struct fabric *fabric)
{
	uint32_t *sets = join_undrained(fabric);
	const struct node *first = NULL, *cut_off = NULL;

	FOR_EACH_NODE(node, fabric) {
		if (!is_switch(node) || !switch_has_hosts(node))
			continue;
		if (!first)
			first = node;
		if (set_of(sets, node->index) != set_of(sets, first->index)) {
			/*
			 * The operator is told of the lone switch, not of the rest of the fabric.
			 */
			cut_off = is_alone(fabric, sets, first) ? first : node;
			break;
		}
	}
	free(sets);
	return cut_off;
}

static bool drain(struct sm *sm, struct port *port, struct problem *problem)
{
	struct label label = port_label(port);

	if (!is_switch(port->node) || (port->peer && !is_switch(port->peer->node)))
		return fail(problem, "%s is a host's only way into the fabric", label.text);
	if (!port->number && switch_has_hosts(port->node))
		return fail(problem, "%s has hosts, which would be cut off", label.text);
	if (port->drained) {
		intent_affirm(sm->context->intent, drain_key(port->node->guid, port->number).text);
		return true;
	}
	port->drained = true;
	const struct node *cut_off = cut_off_switch(sm->fabric);
	if (cut_off) {
		port->drained = false;
		return fail(problem, "without %s, the hosts on %s would be cut off from others",
			    label.text, cut_off->name);
	}
	intent_set(sm->context->intent, drain_key(port->node->guid, port->number).text, "");
	return true;
}

static void undrain(struct sm *sm, struct port *port)
{
	port->drained = false;
	intent_remove(sm->context->intent, drain_key(port->node->guid, port->number).text, "");
}

bool sm_drain(struct sm *sm, uint64_t node_guid, uint8_t number, bool drained,
	      struct problem *problem)
{
	struct node *node = fabric_node(sm->fabric, node_guid);

	if (!require_master(sm, problem))
		return false;
	if (!node || number > node->port_count)
		return fail(problem, "there is no such node or port");
	struct port *port = &node->ports[number];
	struct port *far = port->peer ? port->peer : port->last_peer;
	if (drained && !drain(sm, port, problem))
		return false;
	if (!drained && !port->drained && !(far && far->drained))
		return fail(problem, "%s is not drained", port_label(port).text);
	if (!drained) {
		undrain(sm, port);
		undrain(sm, far ? far : port);
	}
	report_at(sm->context, port, SEVERITY_INFO, EVENT_COMMAND, "moving routes %s %s, as asked",
		  drained ? "off" : "back onto", port_label(port).text);
	planning_note_drain(sm, drained);
	struct outcome *outcome = outcome_open(sm, drained ? COMMAND_DRAIN : COMMAND_UNDRAIN);

	outcome->node_guid = node_guid;
	outcome->port = number;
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
			undrain(sm, port);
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
	       "forgetting what is missing of %s, as asked", node ? node->name : "the fabric");
	if (node)
		forget(sm, node);
	else
		forget_all(sm);
	gone_store(sm->discovery);
	recording_write(sm);
	outcome_open(sm, COMMAND_RECORD);
	return true;
}
