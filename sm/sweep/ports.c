/* A port's standing with the manager: in service or not, faulty, or to be set up again. */
#include "sm/sweep/ports.h"

#include "sm/core/manager.h"
#include "sm/sa/sa.h"

void port_leave_service(struct sm *sm, struct port *port)
{
	if (!port->in_service)
		return;
	/* The SA forgets its memberships, which its host repeats only when it is told to. */
	port->in_service = port->reregistered = false;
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

void port_reset(struct sm *sm, struct port *port)
{
	scheduler_drop(sm, port);
	port_unsettle(sm, port);
	port_clear_fault(sm, port);
	port->looks = port->reported_fault = port->misses = 0;
	port->unconfirmed = port->shunned = port->link_announced = false;
}
