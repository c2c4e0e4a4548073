/* What follows when a cable comes or goes. */
#include "sm/sweep/links.h"

#include "sm/core/manager.h"
#include "sm/sweep/flapping.h"

static void update_adapter_presence(struct sm *sm, struct node *node)
{
	node->present = node == sm->fabric.local->node;
	FOR_EACH_CABLE_PORT(port, node)
		node->present |= port->peer != NULL;
	sm->round.troubles_changed |= node->silent;
	node->silent &= node->present;
	node->silence_reported &= node->present;
	/* The port through which it was being asked may be the one that has gone. */
	if (node->silent)
		watch_retry_soon(sm);
}

void link_unplug(struct sm *sm, struct port *port)
{
	struct port *ends[] = { port, port->peer };

	port_disconnect(port);
	for (int i = 0; i < 2; i++) {
		struct node *node = ends[i]->node;

		/* A read that was asked for after this one was sent may show the link back. */
		bool unread = ends[i]->due & CHORE_BIT(CHORE_READ_PORT);

		port_reset(sm, ends[i]);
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
	if (sm->round.announced && port->link_announced)
		report(sm, SEVERITY_WARNING, EVENT_LINK, "link down: %s - %s",
		       port_label(port).text, port_label(peer).text);
	flapping_note_loss(sm, port);
	link_unplug(sm, port);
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

	if (sm->round.announced && !port->link_announced)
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
