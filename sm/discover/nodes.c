/* What follows when a node arrives, departs or becomes unresponsive. */
#include "sm/discover/internal.h"

#include "sm/intent/drains.h"

void node_arrives(struct discovery *discovery, struct port *ingress, uint8_t hops)
{
	struct node *node = ingress->node;

	node->present = true;
	scheduler_forgive(node);
	if (!is_switch(node))
		return;
	if (node->discovery->reported_gone && has_announced(discovery->election))
		report_at(discovery->context, node->ports, SEVERITY_INFO, EVENT_NODE,
			  "switch %s is back", node_label(node).text);
	node->discovery->reported_gone = false;
	FOR_EACH_PORT(port, node)
		drain_follow(discovery->context->intent, port);
	dr_path_set(ingress, hops);
	vendor_forget(node->ports);
	/*
	 * Port 0's old CapabilityMask may have come through a cable that was moved unseen, and
	 * would put a bit in the next Get that this switch refuses.
	 */
	set_field(node->ports[0].info, IB_PORT_CAPMASK_F, 0);
	switch_invalidate(discovery, node);
	task_add(discovery->scheduler, node->ports, TASK_READ_NAME);
}

static void switch_departs(struct discovery *discovery, struct node *sw)
{
	unsigned int adapters = 0;

	FOR_EACH_PORT(port, sw) {
		adapters += port->peer && !is_switch(port->peer->node);
		if (port->peer)
			link_unplug(discovery, port);
		port_reset(discovery, port);
		port->state = PORT_UNKNOWN;
	}
	sw->discovery->reported_gone = has_announced(discovery->election);
	if (sw->discovery->reported_gone)
		report_at(discovery->context, sw->ports,
			  sw->ports[0].drained ? SEVERITY_INFO : SEVERITY_WARNING, EVENT_NODE,
			  "switch %s is gone, with %u adapter ports", node_label(sw).text,
			  adapters);
	if (sw->unresponsive)
		change_note(discovery->context, CHANGE_FAULT);
	sw->present = sw->unresponsive = sw->discovery->reported_unresponsive = false;
	sw->tables->running = false;
	dr_path_forget(sw);
	held_note_departure(sw);
	multicast_switch_gone(discovery->multicast, sw);
}

void drop_unreachable_switches(struct discovery *discovery)
{
	FOR_EACH_SWITCH(node, discovery->fabric)
		if (node->present && !dr_path_exists(node))
			switch_departs(discovery, node);
}

bool switch_check_running(struct discovery *discovery, struct node *sw)
{
	struct switch_tables *tables = sw->tables;
	/* A port that another manager has armed may have turned Active since we read it. */
	enum port_state in_use = tables->held->tables_read ? PORT_ACTIVE : PORT_ARMED;
	bool was_running = tables->running;

	tables->running = false;
	FOR_EACH_CABLE_PORT(port, sw)
		tables->running |= port->peer && port->state >= in_use;
	if (!tables->held->tables_read || !was_running || tables->running)
		return true;
	/*
	 * The switch may have rebooted, and our own Sets may have hidden the other signs of that.
	 */
	switch_invalidate(discovery, sw);
	return false;
}

void node_forget(struct discovery *discovery, struct node *node)
{
	assert(!node->present);
	service_forget_node(discovery->sa, node);
	peers_forget(discovery->election, node);
	scheduler_forget(discovery->scheduler, node);
	fabric_remove_node(discovery->fabric, node);
}

void node_unanswered(struct discovery *discovery, struct node *node)
{
	node->unresponsive = node->discovery->reported_unresponsive = true;
	change_note(discovery->context,
		    is_switch(node) ? CHANGE_SWITCH_UNRESPONSIVE : CHANGE_HOST_UNRESPONSIVE);
	retry_faults_soon(discovery);
	if (node != discovery->scheduler->local_stub)
		report_at(discovery->context, node->ports, SEVERITY_ERROR, EVENT_FAULT,
			  "%s has stopped answering", node_label(node).text);
	if (is_switch(node))
		election_switch_unresponsive(discovery->election, node);
	/*
	 * No trap reaches us yet, and the timeouts took long enough for another manager to set up
	 * the fabric. Our own MasterSMLID would show that.
	 */
	else if (!has_announced(discovery->election) && election_may_write(discovery->election))
		task_add(discovery->scheduler, discovery->fabric->local, TASK_READ_PORT);
}

static void read_again(struct discovery *discovery, struct node *node)
{
	if (is_switch(node)) {
		switch_doubt_ports(node);
		task_add(discovery->scheduler, node->ports, TASK_READ_SWITCH);
		return;
	}
	FOR_EACH_CABLE_PORT(port, node)
		if (port->peer || port == discovery->fabric->local)
			task_add(discovery->scheduler, port, TASK_READ_PORT);
}

void node_revive(struct discovery *discovery, struct node *node)
{
	if (!node->unresponsive)
		return;
	if (node->discovery->reported_unresponsive)
		report_at(discovery->context, node->ports, SEVERITY_INFO, EVENT_FAULT,
			  "%s answers again", node_label(node).text);
	node->unresponsive = node->discovery->reported_unresponsive = false;
	scheduler_forgive(node);
	change_note(discovery->context, CHANGE_NODE_RESPONDS);
	cause_name(discovery->context, "%s answers again", node_label(node).text);
	read_again(discovery, node);
	/*
	 * The sweep under way may have passed the host's switch already, and leave its port in
	 * Init. A deferred Get brings a whole further sweep.
	 */
	FOR_EACH_CABLE_PORT(port, node)
		if (!is_switch(node) && port->peer)
			task_defer(discovery->scheduler, port, TASK_READ_PORT);
	/*
	 * A manager that could not see past the switch may have taken over what lies behind it, and
	 * the switch has sent no trap for a neighbour that rebooted.
	 */
	FOR_EACH_CABLE_PORT(port, node)
		if (is_switch_link(port))
			read_again(discovery, port->peer->node);
}

void distrust_everything(struct discovery *discovery)
{
	FOR_EACH_NODE(node, discovery->fabric) {
		if (!node->present)
			continue;
		if (is_switch(node))
			switch_invalidate(discovery, node);
		FOR_EACH_CABLE_PORT(port, node)
			port_invalidate(discovery, port);
		read_again(discovery, node);
	}
}

void rediscover(struct discovery *discovery)
{
	struct port *local = discovery->fabric->local;

	FOR_EACH_SWITCH(node, discovery->fabric)
		if (node->present)
			switch_departs(discovery, node);
	if (local) {
		if (local->peer)
			link_unplug(discovery, local);
		port_reset(discovery, local);
		local->state = PORT_UNKNOWN;
		local->node->unresponsive = local->node->discovery->reported_unresponsive = false;
	}
	discovery->scheduler->local_stub->unresponsive = false;
	task_add(discovery->scheduler, &discovery->scheduler->local_stub->ports[1],
		 TASK_READ_NEIGHBOUR);
}
