/* The operator's commands. */
#include "sm/sweep/conductor.h"

#include "sm/base/memory.h"
#include "sm/base/sets.h"

static bool require_master(const struct sm *sm, struct problem *problem)
{
	return (election_may_write(sm->election) && sa_is_open(sm->sa)) ||
	       fail(problem, "this manager is not in charge of the fabric");
}

bool sm_reroute(struct sm *sm, struct problem *problem)
{
	if (!require_master(sm, problem))
		return false;
	report(sm->context, SEVERITY_INFO, EVENT_COMMAND, "planning the routes afresh, as asked");
	change_note_because(sm->context, CHANGE_PLAN_UNFIT, "reroute");
	return true;
}

bool sm_hand_over(struct sm *sm, struct problem *problem)
{
	return require_master(sm, problem) &&
	       (election_step_down(sm->election) ||
		fail(problem, "there is no standby to hand over to"));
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
	if (port->drained)
		return true;
	port->drained = true;
	const struct node *cut_off = cut_off_switch(sm->fabric);
	if (cut_off) {
		port->drained = false;
		return fail(problem, "without %s, the hosts on %s would be cut off from others",
			    label.text, cut_off->name);
	}
	*APPEND(sm->context->stored.drains, sm->context->stored.drain_count) =
		(struct stored_drain){ .node_guid = port->node->guid, .port = port->number };
	return true;
}

static void undrain(struct stored *stored, struct port *port)
{
	port->drained = false;
	for (size_t i = stored->drain_count; i-- > 0;)
		if (stored->drains[i].node_guid == port->node->guid &&
		    stored->drains[i].port == port->number)
			stored->drains[i] = stored->drains[--stored->drain_count];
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
		undrain(&sm->context->stored, port);
		undrain(&sm->context->stored, far ? far : port);
	}
	report(sm->context, SEVERITY_INFO, EVENT_COMMAND, "moving routes %s %s, as asked",
	       drained ? "off" : "back onto", port_label(port).text);
	change_note(sm->context, CHANGE_STORED_STATE);
	change_note_because(sm->context, CHANGE_LINK_USE, drained ? "drain" : "undrain");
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
			undrain(&sm->context->stored, port);
	}
	if (!node->present)
		node_forget(sm->discovery, node);
}

bool sm_forget(struct sm *sm, uint64_t node_guid, struct problem *problem)
{
	struct fabric *fabric = sm->fabric;
	struct node *node = fabric_node(fabric, node_guid);

	if (!require_master(sm, problem))
		return false;
	if (is_computing(&sm->planning))
		return fail(problem, "routes are being computed; try again in a moment");
	if (node_guid && !node)
		return fail(problem, "there is no such node");
	report(sm->context, SEVERITY_INFO, EVENT_COMMAND,
	       "forgetting what is missing of %s, as asked", node ? node->name : "the fabric");
	change_note(sm->context, CHANGE_STORED_STATE);
	if (node) {
		forget(sm, node);
		return true;
	}
	for (uint32_t i = fabric->node_count; i-- > 0;)
		forget(sm, fabric->nodes[i]);
	/* Those that left before this manager started are only in guid2lid. */
	for (unsigned int lid = 1; lid < LID_LIMIT; lid++)
		if (!fabric->by_lid[lid])
			guid2lid_erase(&sm->context->stored.lids,
				       sm->context->stored.lids.owner[lid]);
	return true;
}
