/* What follows when a node comes, goes or falls silent. */
#include "sm/sweep/nodes.h"

#include "sm/core/manager.h"
#include "sm/sa/sa.h"

void node_arrives(struct sm *sm, struct port *entry, uint8_t hops)
{
	struct node *node = entry->node;

	node->present = true;
	node->failures = 0;
	if (!is_switch(node))
		return;
	for (size_t i = 0; i < sm->stored.drain_count; i++) {
		const struct stored_drain *drain = &sm->stored.drains[i];

		if (drain->node_guid == node->guid && drain->port <= node->port_count)
			node->ports[drain->port].drained = true;
	}
	node->hops = hops;
	node->tables->entry = entry;
	/* What we last read as its CapabilityMask may have come through a cable moved unseen. */
	set_field(node->ports[0].info, IB_PORT_CAPMASK_F, 0);
	switch_unsettle(sm, node);
	chore_add(sm, node->ports, CHORE_READ_NAME);
}

void switch_departs(struct sm *sm, struct node *sw)
{
	unsigned int adapters = 0;

	FOR_EACH_PORT(port, sw) {
		adapters += port->peer && !is_switch(port->peer->node);
		if (port->peer)
			link_unplug(sm, port);
		port_reset(sm, port);
		port->state = PORT_UNKNOWN;
	}
	if (sm->round.announced)
		report(sm, SEVERITY_WARNING, EVENT_NODE, "switch %s is gone, with %u adapter ports",
		       sw->name, adapters);
	sm->round.troubles_changed |= sw->silent;
	sw->present = sw->silent = sw->silence_reported = false;
	sw->tables->entry = NULL;
	sw->tables->routed = sw->tables->running = sw->tables->surveyed = false;
	multicast_switch_gone(sm, sw);
}

void node_forget(struct sm *sm, struct node *node)
{
	FOR_EACH_PORT(port, node)
		if (port->suspended_lid)
			sa_port_changed(sm, port);
	peers_forget(sm, node);
	scheduler_forget(sm, node);
	fabric_remove_node(&sm->fabric, node);
}

void node_unanswered(struct sm *sm, struct node *node)
{
	/* The fault may lie on the way, so a switch gets a second chance by another route. */
	if (is_switch(node) && !node->failures++) {
		node->tables->entry->shunned = sm->reach_outdated = true;
		return;
	}
	node->silent = node->silence_reported = true;
	sm->round.troubles_changed = true;
	if (is_switch(node))
		sm->planning.outdated = sm->planning.undermined = sm->reach_outdated = true;
	watch_retry_soon(sm);
	if (node != sm->doorstep)
		report(sm, SEVERITY_ERROR, EVENT_FAULT, "%s has stopped answering", node->name);
	if (is_switch(node))
		election_switch_fell_silent(sm, node);
	/* No trap reaches us yet, and the wait was long enough for another manager to set us up. */
	else if (!sm->round.announced && election_may_write(sm))
		chore_add(sm, sm->fabric.local, CHORE_READ_PORT);
}

static void read_again(struct sm *sm, struct node *node)
{
	if (is_switch(node)) {
		node->tables->ports_unread = true;
		chore_add(sm, node->ports, CHORE_READ_SWITCH);
		return;
	}
	FOR_EACH_CABLE_PORT(port, node)
		if (port->peer || port == sm->fabric.local)
			chore_add(sm, port, CHORE_READ_PORT);
}

void node_revive(struct sm *sm, struct node *node)
{
	if (!node->silent)
		return;
	if (node->silence_reported)
		report(sm, SEVERITY_INFO, EVENT_FAULT, "%s answers again", node->name);
	node->silent = node->silence_reported = false;
	node->failures = 0;
	sm->round.troubles_changed = sm->planning.outdated = true;
	round_cause(sm, "%s answers again", node->name);
	read_again(sm, node);
	/*
	 * The round under way may have passed its switch already, which would then stay in Init.
	 * A deferred read brings a whole further round.
	 */
	FOR_EACH_CABLE_PORT(port, node)
		if (!is_switch(node) && port->peer)
			round_defer(sm, port, CHORE_READ_PORT);
	/*
	 * A manager that could not see past the switch may have taken over what lies behind it, and
	 * the switch has sent no trap for a neighbour that rebooted.
	 */
	FOR_EACH_CABLE_PORT(port, node)
		if (is_trunk(port))
			read_again(sm, port->peer->node);
}

void distrust_everything(struct sm *sm)
{
	FOR_EACH_NODE(node, &sm->fabric) {
		if (!node->present)
			continue;
		if (is_switch(node))
			switch_unsettle(sm, node);
		FOR_EACH_CABLE_PORT(port, node)
			port_unsettle(sm, port);
		read_again(sm, node);
	}
}

void rediscover(struct sm *sm)
{
	struct port *local = sm->fabric.local;

	FOR_EACH_NODE(node, &sm->fabric)
		if (is_switch(node) && node->present)
			switch_departs(sm, node);
	if (local) {
		if (local->peer)
			link_unplug(sm, local);
		port_reset(sm, local);
		local->state = PORT_UNKNOWN;
		local->node->silent = local->node->silence_reported = false;
	}
	sm->reach_outdated = sm->doorstep->silent = false;
	chore_add(sm, &sm->doorstep->ports[1], CHORE_PROBE);
}
