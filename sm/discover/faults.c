/* A port's faults, and what is forgotten of a port that has been reset. */
#include "sm/discover/internal.h"

void port_set_fault(struct discovery *discovery, struct port *port, enum port_fault fault,
		    const char *detail)
{
	port->fault = fault;
	if (is_switch_link(port))
		change_note(discovery->context, CHANGE_SWITCH_LINK_FAILED);
	else
		change_note(discovery->context, port->number ? CHANGE_FAULT : CHANGE_SWITCH_FAULT);
	if (discovery_of(port)->reported_fault == fault)
		return;
	discovery_of(port)->reported_fault = fault;
	change_note(discovery->context, CHANGE_FAULT_REPORTED);
	retry_faults_soon(discovery);
	report_at(discovery->context, port, SEVERITY_ERROR, EVENT_FAULT, "%s %s%s%s",
		  port_label(port).text, port_fault_text(fault), detail ? ": " : "",
		  detail ? detail : "");
}

void port_clear_fault(struct discovery *discovery, struct port *port)
{
	if (!port->fault)
		return;
	port->fault = FAULT_NONE;
	change_note(discovery->context,
		    is_switch_link(port) || !port->number ? CHANGE_SWITCH_FAULT : CHANGE_FAULT);
}

enum port_fault port_reported_fault(const struct port *port)
{
	return discovery_of(port)->reported_fault;
}

/* A manager may since have been moved behind a port that was disabled. */
bool may_be_disabled(const struct port *port)
{
	return !port->peer || !discovery_of(port->peer)->is_own;
}

bool port_is_fit(const struct port *port)
{
	enum port_fault own = end_port_of(port)->fault;

	/* A switch that takes no table would forward by whatever it holds, which may loop. */
	if (own == FAULT_REFUSED || own == FAULT_BAD_REPLY)
		return false;
	if (port->disabled && may_be_disabled(port))
		return false;
	return port->state >= PORT_INIT && !port->fault && !port->node->unresponsive &&
	       (!is_end_port(port) || port->lid);
}

bool link_lags(const struct port *port)
{
	return port->peer && !link_is_active(port) && port_is_fit(port) && port_is_fit(port->peer);
}

void port_invalidate(struct discovery *discovery, struct port *port)
{
	service_reset_port(discovery->sa, port);
	held_invalidate(port);
}

void switch_invalidate(struct discovery *discovery, struct node *sw)
{
	FOR_EACH_PORT(port, sw)
		port_invalidate(discovery, port);
	held_invalidate_tables(sw);
	switch_doubt_ports(sw);
	change_note(discovery->context, CHANGE_SWITCH_RESET);
	task_add(discovery->scheduler, sw->ports, TASK_READ_SWITCH);
}

void port_reset(struct discovery *discovery, struct port *port)
{
	scheduler_drop(discovery->scheduler, port);
	port_invalidate(discovery, port);
	port_clear_fault(discovery, port);
	discovery_of(port)->doubted_answers = discovery_of(port)->reported_fault =
		discovery_of(port)->misses = 0;
	discovery_of(port)->unconfirmed = discovery_of(port)->link_announced = false;
	dr_path_note_loss(discovery->scheduler, port);
}
