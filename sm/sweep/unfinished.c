/* Finds what the fabric has not acknowledged of a command, from the tables and settings in force.
 */
#include "sm/sweep/conductor.h"

#include "sm/base/memory.h"

/* Whether some host's packets for that LID come to the switch. `start` guards against a loop. */
static bool is_on_a_route(const struct node *sw, unsigned int lid, const struct node *start,
			  const bool *has_hosts)
{
	if (has_hosts[sw->index])
		return true;
	FOR_EACH_CABLE_PORT(port, sw) {
		const struct port *far = is_switch_link(port) ? port->peer : NULL;

		if (far && far->node != start && switch_port_for(far->node, lid) == far->number &&
		    is_on_a_route(far->node, lid, start, has_hosts))
			return true;
	}
	return false;
}

/* A drained switch keeps routes of its own, which carry nothing but its management. */
static size_t list_routes_out_of(const struct sm *sm, struct outcome *outcome,
				 const struct port *out, const bool *has_hosts)
{
	const struct node *sw = out->node;
	unsigned int routes = 0;

	for (unsigned int lid = 1; lid < sw->tables->lft_size; lid++) {
		const struct port *target = sm->fabric->by_lid[lid];

		routes += sw->tables->lft[lid] == out->number && target && is_attached(target) &&
			  is_host(target->node) && is_on_a_route(sw, lid, sw, has_hosts);
	}
	if (routes)
		outcome_add(outcome, "left", "%s still carries the routes to %u host LID%s%s",
			    port_label(out).text, routes, routes == 1 ? "" : "s",
			    sw->unresponsive ? ", as its switch does not answer" : "");
	return routes > 0;
}

static size_t list_routes_left(const struct sm *sm, struct outcome *outcome)
{
	const struct node *node = fabric_node(sm->fabric, outcome->node_guid);
	size_t left = 0;

	if (!node || outcome->port > node->port_count)
		return 0;
	if (!node->ports[outcome->port].drained) {
		outcome_add(outcome, "left", "it has been undrained meanwhile");
		return 1;
	}
	bool *has_hosts = allocate(sm->fabric->node_count, sizeof(*has_hosts));

	FOR_EACH_NODE(each, sm->fabric)
		has_hosts[each->index] = is_switch(each) && switch_has_hosts(each);
	FOR_EACH_CABLE_PORT(port, node) {
		if (!is_switch_link(port) || (outcome->port && port->number != outcome->port))
			continue;
		left += list_routes_out_of(sm, outcome, port->peer, has_hosts);
		if (outcome->port)
			left += list_routes_out_of(sm, outcome, port, has_hosts);
	}
	free(has_hosts);
	return left;
}

static const char *excuse_of(const struct port *port)
{
	if (port->node->unresponsive)
		return ": it does not answer";
	return port->fault == FAULT_REFUSED ? ": it refuses" : "";
}

/* A drain is hindered only by the switches at its own cables. */
static bool concerns(const struct outcome *outcome, const struct node *sw)
{
	if (outcome->command != COMMAND_DRAIN)
		return true;
	FOR_EACH_CABLE_PORT(port, sw) {
		const struct port *far = port->peer;

		if (far && far->node->guid == outcome->node_guid &&
		    (!outcome->port || far->number == outcome->port))
			return true;
	}
	return outcome->port && sw->guid == outcome->node_guid;
}

static size_t list_tables(const struct sm *sm, struct outcome *outcome)
{
	size_t left = 0;

	FOR_EACH_NODE(node, sm->fabric) {
		if (!is_switch(node) || !node->present || !concerns(outcome, node))
			continue;
		unsigned int blocks = lft_blocks_left(sm->program, node);

		if (blocks)
			outcome_add(outcome, "left",
				    "%s has not acknowledged %u block%s of its forwarding table%s",
				    node->name, blocks, blocks == 1 ? "" : "s",
				    excuse_of(node->ports));
		if (multicast_is_refused(node))
			outcome_add(outcome, "left", "%s refuses its multicast table", node->name);
		left += blocks || multicast_is_refused(node);
	}
	return left;
}

/* A running host that has never answered holds whatever an earlier manager gave it. */
static bool leads_to_stranger(const struct port *port)
{
	return port->state == PORT_ACTIVE &&
	       (port->peer ? lid_is_unread(port->peer)
			   : port->fault == FAULT_UNRESPONSIVE_NEIGHBOUR);
}

static bool list_lack(const struct sm *sm, struct outcome *outcome, const struct port *port)
{
	bool only_pkeys =
		outcome->command == COMMAND_TENANT || outcome->command == COMMAND_READ_PKEYS;
	const char *lack = (only_pkeys ? port_lacks_pkeys : port_lacks)(sm->program, port);

	if (lack)
		outcome_add(outcome, "left", "%s has not acknowledged its %s%s",
			    port_label(port).text, lack, excuse_of(port));
	return lack;
}

static size_t list_members(const struct sm *sm, struct outcome *outcome)
{
	size_t left = 0;

	for (size_t i = 0; i < outcome->port_count; i++) {
		const struct port *port = fabric_port(sm->fabric, outcome->port_guids[i]);

		if (!port || !is_attached(port))
			continue;
		if (port->peer && leads_to_stranger(port->peer)) {
			outcome_add(outcome, "left", "%s does not answer", port_label(port).text);
			left++;
		}
		left += list_lack(sm, outcome, port);
		left += port->peer && list_lack(sm, outcome, port->peer);
	}
	return left;
}

static size_t list_ports(const struct sm *sm, struct outcome *outcome)
{
	bool reads = reads_back(outcome);
	size_t left = 0;

	FOR_EACH_NODE(node, sm->fabric) {
		if (!node->present)
			continue;
		if (reads && node->unresponsive) {
			outcome_add(outcome, "left", "%s could not be read: it does not answer",
				    node->name);
			left++;
			continue;
		}
		FOR_EACH_PORT(port, node) {
			if (list_lack(sm, outcome, port)) {
				left++;
				continue;
			}
			if (leads_to_stranger(port))
				outcome_add(outcome, "left",
					    "the running node behind %s does not answer",
					    port_label(port).text);
			else if (reads && held_by(port)->audit_owed)
				outcome_add(outcome, "left", "%s could not be read",
					    port_label(port).text);
			else
				continue;
			left++;
		}
	}
	return left;
}

size_t list_unfinished(const struct sm *sm, struct outcome *outcome)
{
	if (outcome->command == COMMAND_TENANT)
		return list_members(sm, outcome);
	if (outcome->command == COMMAND_READ_PKEYS)
		return list_ports(sm, outcome);
	if (sm->planning.unsound) {
		outcome_add(outcome, "left",
			    "the new routes fail their own check, and are not written");
		return 1;
	}
	size_t left = outcome->command == COMMAND_DRAIN ? list_routes_left(sm, outcome) : 0;

	/* A reload in the middle of a takeover can be overtaken by another manager's copy. */
	if (outcome->command == COMMAND_RELOAD && sm->policy->is_keeping) {
		outcome_add(
			outcome, "left",
			"another manager's partitions have come into force meanwhile; reload again to replace them");
		left++;
	}
	if (outcome->command == COMMAND_RELOAD || outcome->command == COMMAND_RESWEEP)
		left += list_ports(sm, outcome);
	return left + list_tables(sm, outcome);
}
