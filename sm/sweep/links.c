/* What follows when cables and nodes come and go, fall silent or go wrong. */
#include "sm/sweep/links.h"

#include "sm/core/manager.h"
#include "sm/sa/sa.h"
#include "sm/sweep/flapping.h"

/* A first sweep finds everything, and a standby's view is partial: neither has news. */
static bool changes_are_news(const struct sm *sm)
{
	return sm->round.announced;
}

void port_leave_service(struct sm *sm, struct port *port)
{
	if (!port->in_service)
		return;
	port->in_service = false;
	sa_port_changed(sm, port);
}

void port_update_service(struct sm *sm, struct port *port)
{
	bool has_its_lid = port->lid && (port->ours || port->lid == lid_shown(port));

	if (!is_attached(port) || !has_its_lid || !is_live(port) ||
	    (port->number && !link_is_active(port))) {
		port_leave_service(sm, port);
	} else if (!port->in_service && sm->round.serving) {
		port->in_service = true;
		sa_port_changed(sm, port);
	}
}

void port_set_fault(struct sm *sm, struct port *port, enum port_fault fault, const char *detail)
{
	port->fault = fault;
	sm->round.troubles_changed = true;
	sm->planning.outdated |= is_trunk(port) || !port->number;
	sm->planning.undermined |= is_trunk(port);
	if (port->reported_fault == fault)
		return;
	port->reported_fault = fault;
	watch_retry_soon(sm);
	report(sm, SEVERITY_ERROR, EVENT_FAULT, "%s %s%s%s", port_label(port).text,
	       port_fault_text(fault), detail ? ": " : "", detail ? detail : "");
}

void port_clear_fault(struct sm *sm, struct port *port)
{
	if (!port->fault)
		return;
	port->fault = FAULT_NONE;
	sm->round.troubles_changed = true;
	sm->planning.outdated |= is_trunk(port) || !port->number;
}

void port_unsettle(struct sm *sm, struct port *port)
{
	port_leave_service(sm, port);
	port->ours = port->pkeys_known = port->reregistered = false;
	port->qos_digest = port->settings_digest = 0;
}

void switch_unsettle(struct sm *sm, struct node *sw)
{
	FOR_EACH_PORT(port, sw)
		port_unsettle(sm, port);
	sw->tables->surveyed = false;
	sw->tables->ports_unread = true;
	sm->planning.outdated = true;
	chore_add(sm, sw->ports, CHORE_READ_SWITCH);
}

static void reset_port(struct sm *sm, struct port *port)
{
	scheduler_drop(sm, port);
	port_unsettle(sm, port);
	port_clear_fault(sm, port);
	port->looks = port->reported_fault = 0;
	port->unconfirmed = port->shunned = port->link_announced = false;
}

static void update_adapter_presence(struct sm *sm, struct node *node)
{
	node->present = node == sm->fabric.local->node;
	FOR_EACH_CABLE_PORT(port, node)
		node->present |= port->peer != NULL;
	sm->round.troubles_changed |= node->silent;
	node->silent &= node->present;
}

static void unplug(struct sm *sm, struct port *port)
{
	struct port *ends[] = { port, port->peer };

	port_disconnect(port);
	for (int i = 0; i < 2; i++) {
		struct node *node = ends[i]->node;

		/* A read that was asked for after this one was sent may show the link back. */
		bool unread = ends[i]->due & CHORE_BIT(CHORE_READ_PORT);

		reset_port(sm, ends[i]);
		if (unread && is_switch(node))
			chore_add(sm, ends[i], CHORE_READ_PORT);
		if (!is_switch(node))
			update_adapter_presence(sm, node);
		else if (node->tables->entry == ends[i])
			sm->reach_outdated = true;
	}
	sm->planning.outdated = true;
}

void link_lost(struct sm *sm, struct port *port)
{
	struct port *peer = port->peer;

	if (!peer)
		return;
	if (changes_are_news(sm) && port->link_announced)
		report(sm, SEVERITY_WARNING, EVENT_LINK, "link down: %s - %s",
		       port_label(port).text, port_label(peer).text);
	flapping_note_loss(sm, port);
	unplug(sm, port);
	if (port == sm->fabric.local || peer == sm->fabric.local)
		election_own_link_lost(sm);
	if (peer == port)
		return;
	/* The far end's trap may be lost, and the switch may have lost more than this cable. */
	peer->state = PORT_DOWN;
	if (is_switch(peer->node)) {
		chore_add(sm, peer->node->ports, CHORE_READ_SWITCH);
		chore_add(sm, peer, CHORE_READ_PORT);
	}
}

void link_found(struct sm *sm, struct port *near, struct port *far)
{
	struct node *node = far->node;
	uint8_t hops = is_switch(near->node) ? near->node->hops + 1 : 1;
	bool arrives = !node->present;

	if (near->last_peer != far)
		flapping_forget(near, far);
	port_connect(near, far);
	port_clear_fault(sm, near);
	port_clear_fault(sm, far);
	near->looks = far->looks = 0;
	sm->planning.outdated = true;
	scheduler_list(sm, node);
	if (arrives)
		node_arrives(sm, far, hops);
	if (!is_switch(node)) {
		far->state = PORT_UNKNOWN;
		chore_add(sm, far, CHORE_READ_PORT);
		chore_add(sm, far, CHORE_READ_NAME);
	} else if (hops < node->hops) {
		node->hops = hops;
		node->tables->entry = far;
	}
	/*
	 * A cable that is moved before it is Active shows no change of state. Between known
	 * switches, a probe from the other side also unmasks a second switch with the same GUID.
	 */
	if (is_trunk(near) && !arrives)
		far->unconfirmed = true;
	else
		near->unconfirmed = near->state != PORT_ACTIVE;
}

void link_note_state(struct sm *sm, struct port *port)
{
	if (!link_is_active(port))
		return;
	struct port *ends[] = { port, port->peer };

	if (changes_are_news(sm) && !port->link_announced)
		report(sm, SEVERITY_INFO, EVENT_LINK, "link up: %s - %s, %ux %s",
		       port_label(port).text, port_label(port->peer).text, port->rate.lanes,
		       speed_name(port->rate.speed));
	for (int i = 0; i < 2; i++) {
		ends[i]->link_announced = true;
		ends[i]->restarts = 0;
		if (is_switch(ends[i]->node))
			ends[i]->node->tables->running = true;
		port_update_service(sm, end_port_of(ends[i]));
	}
}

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
	switch_unsettle(sm, node);
	chore_add(sm, node->ports, CHORE_READ_NAME);
}

void switch_departs(struct sm *sm, struct node *sw)
{
	unsigned int adapters = 0;

	FOR_EACH_PORT(port, sw) {
		adapters += port->peer && !is_switch(port->peer->node);
		if (port->peer)
			unplug(sm, port);
		reset_port(sm, port);
		port->state = PORT_UNKNOWN;
	}
	if (changes_are_news(sm))
		report(sm, SEVERITY_WARNING, EVENT_NODE, "switch %s is gone, with %u adapter ports",
		       sw->name, adapters);
	sm->round.troubles_changed |= sw->silent;
	sw->present = sw->silent = false;
	sw->tables->entry = NULL;
	sw->tables->routed = sw->tables->running = sw->tables->surveyed = false;
	multicast_switch_gone(sm, sw);
}

void node_forget(struct sm *sm, struct node *node)
{
	election_forget(sm, node);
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
	node->silent = true;
	sm->round.troubles_changed = true;
	if (is_switch(node))
		sm->planning.outdated = sm->planning.undermined = sm->reach_outdated = true;
	watch_retry_soon(sm);
	if (node != sm->doorstep)
		report(sm, SEVERITY_ERROR, EVENT_FAULT, "%s has stopped answering", node->name);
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
	report(sm, SEVERITY_INFO, EVENT_FAULT, "%s answers again", node->name);
	node->silent = false;
	node->failures = 0;
	sm->round.troubles_changed = sm->planning.outdated = true;
	round_cause(sm, "%s answers again", node->name);
	read_again(sm, node);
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
			unplug(sm, local);
		reset_port(sm, local);
		local->state = PORT_UNKNOWN;
		local->node->silent = false;
	}
	sm->reach_outdated = sm->doorstep->silent = false;
	chore_add(sm, &sm->doorstep->ports[1], CHORE_PROBE);
}
