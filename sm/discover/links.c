/* What follows when a cable is found or lost. */
#include "sm/discover/internal.h"

static void update_adapter_presence(struct discovery *discovery, struct node *node)
{
	node->present = node == discovery->fabric->local->node;
	FOR_EACH_CABLE_PORT(port, node)
		node->present |= port->peer != NULL;
	if (node->unresponsive)
		change_note(discovery->context, CHANGE_FAULT);
	node->unresponsive &= node->present;
	node->discovery->reported_unresponsive &= node->present;
	/*
	 * An unresponsive adapter may have been retried through the port that has just lost its
	 * link.
	 */
	if (node->unresponsive)
		retry_faults_soon(discovery);
}

void link_unplug(struct discovery *discovery, struct port *port)
{
	struct port *ends[] = { port, port->peer };

	port_disconnect(port);
	for (int i = 0; i < 2; i++) {
		struct node *node = ends[i]->node;

		/*
		 * A Get of PortInfo that fell due after the last one was sent may show the link
		 * back, so it must outlive the reset.
		 */
		bool unread = task_is_pending(ends[i], TASK_READ_PORT);

		port_reset(discovery, ends[i]);
		if (unread && is_switch(node))
			task_add(discovery->scheduler, ends[i], TASK_READ_PORT);
		if (!is_switch(node))
			update_adapter_presence(discovery, node);
	}
	change_note(discovery->context, CHANGE_LINK);
}

/* NULL if it has been forgotten. */
static struct port *end_of_loss(const struct discovery *discovery, const struct link_loss *loss,
				int end)
{
	const struct node *node = fabric_node(discovery->fabric, loss->node_guids[end]);

	return node && loss->numbers[end] <= node->port_count ? &node->ports[loss->numbers[end]]
							      : NULL;
}

/* A switch that is gone has a line of its own. But if it hung on one cable, that may be the fault.
 */
static bool went_with_switch(const struct discovery *discovery, const struct port *end)
{
	const struct node *sw = end->node;
	unsigned int cables = 0;

	if (!is_switch(sw) || sw->present || !has_announced(discovery->election))
		return false;
	FOR_EACH_CABLE_PORT(port, sw)
		cables += port->last_peer && is_switch(port->last_peer->node) &&
			  port->last_peer->node->present;
	return cables > 1;
}

void links_report_losses(struct discovery *discovery)
{
	for (size_t i = 0; i < discovery->loss_count; i++) {
		const struct port *near = end_of_loss(discovery, &discovery->losses[i], 0);
		const struct port *far = end_of_loss(discovery, &discovery->losses[i], 1);

		if (near && far && !went_with_switch(discovery, near) &&
		    !went_with_switch(discovery, far))
			report_at(discovery->context, near,
				  is_in_maintenance(near) ? SEVERITY_INFO : SEVERITY_WARNING,
				  EVENT_LINK, "link down: %s - %s", port_label(near).text,
				  port_label(far).text);
	}
	discovery->loss_count = 0;
}

void link_lost(struct discovery *discovery, struct port *port)
{
	struct port *peer = port->peer;

	if (!peer)
		return;
	if (has_announced(discovery->election) && discovery_of(port)->link_announced)
		*APPEND(discovery->losses, discovery->loss_count) =
			(struct link_loss){ { port->node->guid, peer->node->guid },
					    { port->number, peer->number } };
	flapping_note_loss(discovery, port);
	discovery_of(port)->may_have_misled = is_ingress(peer) && held_by(port)->configured;
	discovery_of(peer)->may_have_misled = is_ingress(port) && held_by(peer)->configured;
	link_unplug(discovery, port);
	if (port == discovery->fabric->local || peer == discovery->fabric->local)
		election_own_link_lost(discovery->election);
	if (peer == port)
		return;
	/* The far switch's trap may be lost, and it may have lost more than this cable. */
	peer->state = PORT_DOWN;
	if (is_switch(peer->node)) {
		task_add(discovery->scheduler, peer->node->ports, TASK_READ_SWITCH);
		task_add(discovery->scheduler, peer, TASK_READ_PORT);
	}
}

/* Whether the cable was moved and came up again while directed routes still ran through it. */
static bool has_misled(const struct port *end, const struct port *new_peer)
{
	return discovery_of(end)->may_have_misled && end->last_peer != new_peer;
}

void link_found(struct discovery *discovery, struct port *near, struct port *far)
{
	struct node *node = far->node;
	uint8_t hops = is_switch(near->node) ? near->node->tasks->hops + 1 : 1;
	bool arrives = !node->present;

	/* Our Sets may have reached any node, and left it with another's settings. */
	if (has_misled(near, far) || has_misled(far, near))
		distrust_everything(discovery);
	discovery_of(near)->may_have_misled = discovery_of(far)->may_have_misled = false;
	if (near->last_peer)
		succession_note(discovery, near->last_peer->node->guid, far);
	if (far->last_peer)
		succession_note(discovery, far->last_peer->node->guid, near);
	if (near->last_peer != far)
		flapping_forget(near, far);
	port_connect(near, far);
	port_clear_fault(discovery, near);
	port_clear_fault(discovery, far);
	discovery_of(near)->doubted_answers = discovery_of(far)->doubted_answers = 0;
	change_note(discovery->context, CHANGE_LINK);
	scheduler_list(discovery->scheduler, node);
	if (arrives)
		node_arrives(discovery, far, hops);
	if (!is_switch(node)) {
		far->state = PORT_UNKNOWN;
		task_add(discovery->scheduler, far, TASK_READ_PORT);
		task_add(discovery->scheduler, far, TASK_READ_NAME);
	} else if (hops < node->tasks->hops) {
		dr_path_set(far, hops);
	}
	/*
	 * A cable that is moved before it is Active shows no change of PortState, so its NodeInfo
	 * is read again later. Between known switches that is done from the other side, which also
	 * unmasks a second switch with the same GUID.
	 */
	if (is_switch_link(near) && !arrives)
		discovery_of(far)->unconfirmed = true;
	else
		discovery_of(near)->unconfirmed = near->state != PORT_ACTIVE;
}

void link_note_state(struct discovery *discovery, struct port *port)
{
	if (!link_is_active(port))
		return;
	struct port *ends[] = { port, port->peer };

	/* PortInfo shows FDR10 as QDR, and the vendor's attribute is read later. */
	if (has_announced(discovery->election) && !discovery_of(port)->link_announced)
		report_at(discovery->context, port, SEVERITY_INFO, EVENT_LINK,
			  "link up: %s - %s, %ux %s", port_label(port).text,
			  port_label(port->peer).text, port->rate.lanes,
			  port->rate.speed == QDR ? "QDR or FDR10" : speed_name(port->rate.speed));
	for (int i = 0; i < 2; i++) {
		discovery_of(ends[i])->link_announced = true;
		held_note_active(ends[i]);
		if (is_switch(ends[i]->node))
			ends[i]->node->tables->running = true;
		port_update_service(discovery->sa, end_port_of(ends[i]));
	}
}

bool link_is_unconfirmed(const struct port *port)
{
	return discovery_of(port)->unconfirmed;
}
