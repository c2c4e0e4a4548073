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

/* A drained switch keeps routes of its own, which carry nothing but its management. Its own
 * hosts keep theirs too. */
static size_t list_routes_out_of(const struct sm *sm, struct outcome *outcome,
				 const struct port *out, const bool *has_hosts,
				 const struct node *drained)
{
	const struct node *sw = out->node;
	unsigned int routes = 0;

	for (unsigned int lid = 1; lid < sw->tables->lft_size; lid++) {
		const struct port *target = sm->fabric->by_lid[lid];

		routes += switch_port_for(sw, lid) == out->number && target &&
			  is_attached(target) && is_host(target->node) &&
			  target->peer->node != drained && is_on_a_route(sw, lid, sw, has_hosts);
	}
	if (routes)
		outcome_add(outcome, "left", "%s still carries the routes to %u host LID%s%s",
			    port_label(out).text, routes, routes == 1 ? "" : "s",
			    sw->unresponsive ? ", as its switch does not answer" : "");
	return routes > 0;
}

static size_t list_routes_left(const struct sm *sm, struct outcome *outcome,
			       const struct port *drained)
{
	size_t left = 0;

	if (!drained->drained) {
		outcome_add(outcome, "left", "%s has been undrained meanwhile",
			    port_label(drained).text);
		return 1;
	}
	bool *has_hosts = allocate(sm->fabric->node_count, sizeof(*has_hosts));

	FOR_EACH_NODE(each, sm->fabric)
		has_hosts[each->index] = is_switch(each) && switch_has_hosts(each);
	FOR_EACH_CABLE_PORT(port, drained->node) {
		if (!is_switch_link(port) || (drained->number && port != drained))
			continue;
		left += list_routes_out_of(sm, outcome, port->peer, has_hosts,
					   drained->number ? NULL : drained->node);
		if (drained->number)
			left += list_routes_out_of(sm, outcome, port, has_hosts, NULL);
	}
	free(has_hosts);
	return left;
}

/* Judged by what the port showed when it was last read. */
static const char *switching_left(const struct outcome *outcome,
				  const struct awaited_place *awaited, const struct port *port)
{
	if (outcome->command == COMMAND_DISABLE)
		return shows_disabled(port) ? NULL : "does not show as disabled";
	if (outcome->command == COMMAND_ENABLE)
		return port->node->present && shows_disabled(port) ? "still shows as disabled"
								   : NULL;
	if (outcome->command != COMMAND_RESET)
		return NULL;
	if (!link_is_active(port))
		return "has no Active link again yet";
	return port->link_losses == awaited->link_losses && !awaited->was_inactive
		       ? "has not taken the reset"
		       : NULL;
}

static size_t list_places(const struct sm *sm, struct outcome *outcome)
{
	size_t left = 0;

	for (size_t i = 0; i < outcome->place_count; i++) {
		const struct awaited_place *awaited = &outcome->places[i];
		const struct node *node = fabric_node(sm->fabric, awaited->place.node_guid);

		if (!node || awaited->place.port > node->port_count)
			continue;
		const struct port *port = &node->ports[awaited->place.port];
		const char *lack = switching_left(outcome, awaited, port);

		if (lack)
			outcome_add(outcome, "left", "%s %s", port_label(port).text, lack);
		left += outcome->command == COMMAND_DRAIN ? list_routes_left(sm, outcome, port)
							  : lack != NULL;
	}
	return left;
}

static const char *excuse_of(const struct port *port)
{
	if (port->node->unresponsive)
		return ": it does not answer";
	return port->fault == FAULT_REFUSED ? ": it refuses" : "";
}

static bool is_at(struct port_place place, const struct node *sw)
{
	FOR_EACH_CABLE_PORT(port, sw) {
		const struct port *far = port->peer;

		if (far && far->node->guid == place.node_guid &&
		    (!place.port || far->number == place.port))
			return true;
	}
	return place.port && sw->guid == place.node_guid;
}

/* A drain is hindered only by the switches at its own cables, and so is a port that is switched. */
static bool concerns(const struct outcome *outcome, const struct node *sw)
{
	for (size_t i = 0; i < outcome->place_count; i++)
		if (is_at(outcome->places[i].place, sw))
			return true;
	return !outcome->place_count || outcome->command == COMMAND_UNDRAIN;
}

static size_t list_tables(const struct sm *sm, struct outcome *outcome)
{
	size_t left = 0;

	FOR_EACH_SWITCH(node, sm->fabric) {
		if (!node->present || !concerns(outcome, node))
			continue;
		unsigned int blocks = lft_blocks_left(sm->program, node);

		if (blocks)
			outcome_add(outcome, "left",
				    "%s has not acknowledged %u block%s of its forwarding table%s",
				    node_label(node).text, blocks, blocks == 1 ? "" : "s",
				    excuse_of(node->ports));
		if (multicast_is_refused(node))
			outcome_add(outcome, "left", "%s refuses its multicast table",
				    node_label(node).text);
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
				    node_label(node).text);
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
	size_t left = list_places(sm, outcome);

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
