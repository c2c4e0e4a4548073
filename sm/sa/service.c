/* Which ports the SA serves, when it is open, and what it remembers while it is not. */
#include "sm/sa/service.h"

#include "sm/sa/state.h"

void service_attach(struct node *node)
{
	node->service = allocate(node->port_count + 1U, sizeof(*node->service));
}

void service_forget_node(struct sa *sa, struct node *node)
{
	FOR_EACH_PORT(port, node)
		if (service_of(port)->suspended_lid)
			sa_port_changed(sa, port);
}

void port_leave_service(struct sa *sa, struct port *port)
{
	if (!service_of(port)->in_service)
		return;
	/* The SA forgets its memberships, which its host repeats only when it is told to. */
	service_of(port)->in_service = service_of(port)->reregistered = false;
	sa_port_changed(sa, port);
}

void port_update_service(struct sa *sa, struct port *port)
{
	bool has_its_lid = port->lid && (held_by(port)->configured || port->lid == lid_shown(port));

	if (!is_attached(port) || !has_its_lid || !is_live(port) ||
	    (port->number && !link_is_active(port))) {
		port_leave_service(sa, port);
	} else if (!service_of(port)->in_service && sa->open) {
		service_of(port)->in_service = true;
		sa_port_changed(sa, port);
	}
}

void service_reset_port(struct sa *sa, struct port *port)
{
	port_leave_service(sa, port);
	service_ask_to_reregister(port);
}

/*
 * Memberships live only in the manager, and hosts do not repeat them unasked. A running host drops
 * all its paths when asked, so that waits until it can reach us.
 */
bool wants_reregistering(const struct sa *sa, const struct port *port)
{
	return is_end_port(port) && !service_of(port)->reregistered &&
	       (port_capabilities(port) & CAP_CLIENT_REREGISTRATION) &&
	       (!is_live(port) || service_of(sa->fabric->local)->in_service);
}

void service_ask_to_reregister(struct port *port)
{
	service_of(port)->reregistered = false;
}

void service_note_reregistered(struct port *port)
{
	service_of(port)->reregistered = true;
}

/* A port at which we have never seen a cable counts too, as the stranger may have left. */
static bool delivers_to_stranger(const struct node *sw, const struct port *local)
{
	uint8_t out = switch_port_for(sw, local->lid);

	if (!sw->present || out > sw->port_count)
		return false;
	const struct port *end = out ? far_end(&sw->ports[out]) : sw->ports;

	return !end || (is_end_port(end) && end != local);
}

/*
 * Another master that took our LID for itself looks like us in every port's MasterSMLID, but not in
 * the tables. Our own switch may have rebooted since, so the others are asked too.
 */
static bool own_lid_was_usurped(const struct sa *sa)
{
	const struct port *local = sa->fabric->local;
	const struct port *ingress = is_switch(local->node) ? local : local->peer;

	FOR_EACH_SWITCH(sw, sa->fabric)
		if (delivers_to_stranger(sw, local))
			return true;
	if (!ingress || !is_switch(ingress->node))
		return false;
	uint8_t out = switch_port_for(ingress->node, local->lid);

	return out != ROUTE_NO_PORT && out != ingress->number;
}

/* A reboot or a lost link leaves a port in Init, and another master leaves its own LID there. */
static bool is_as_we_left_it(const struct sa *sa, const struct port *port)
{
	return is_attached(port) && is_live(port) && (!port->number || link_is_active(port)) &&
	       port->lid == service_of(port)->suspended_lid && lid_shown(port) == port->lid &&
	       field(port->info, IB_PORT_LMC_F) == port->lmc &&
	       field(port->info, IB_PORT_SMLID_F) == sa->fabric->local->lid &&
	       field64(port->info, IB_PORT_GID_PREFIX_F) == sa->fabric->subnet_prefix;
}

static void resume_ports(struct sa *sa)
{
	bool usurped = own_lid_was_usurped(sa);

	FOR_EACH_NODE(node, sa->fabric) {
		FOR_EACH_PORT(port, node) {
			if (!service_of(port)->suspended_lid)
				continue;
			service_of(port)->in_service = service_of(port)->reregistered =
				!usurped && is_as_we_left_it(sa, port);
			service_of(port)->suspended_lid = 0;
			if (service_of(port)->in_service)
				sa_port_resumed(sa, port);
			else
				sa_port_changed(sa, port);
		}
	}
}

void service_open(struct sa *sa)
{
	if (!sa->open)
		resume_ports(sa);
	sa_serve(sa);
}

void service_suspend(struct sa *sa)
{
	if (!sa->open)
		return;
	FOR_EACH_NODE(node, sa->fabric) {
		FOR_EACH_PORT(port, node) {
			/* A host that had yet to reregister must still be told to. */
			if (!service_of(port)->reregistered &&
			    (port_capabilities(port) & CAP_CLIENT_REREGISTRATION))
				port_leave_service(sa, port);
			service_of(port)->suspended_lid =
				service_of(port)->in_service ? port->lid : 0;
			service_of(port)->in_service = false;
		}
	}
	sa_suspend(sa);
}

void service_end(struct sa *sa)
{
	FOR_EACH_NODE(node, sa->fabric)
		FOR_EACH_PORT(port, node)
			service_of(port)->suspended_lid = 0;
	sa_stop(sa);
}
