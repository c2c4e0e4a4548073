/* When the SA is open, and what it remembers while it is not. */
#include "sm/core/service.h"

#include "sm/core/manager.h"
#include "sm/sa/sa.h"

/* Another master that took our LID for itself looks like us in every port's MasterSMLID. */
static bool own_lid_was_usurped(const struct sm *sm)
{
	const struct port *local = sm->fabric.local;
	const struct port *entry = is_switch(local->node) ? local : local->peer;

	if (!entry || !is_switch(entry->node))
		return false;
	uint8_t out = switch_port_for(entry->node, local->lid);

	return out != ROUTE_NO_PORT && out != entry->number;
}

/* A reboot or a lost link leaves a port in Init, and another master leaves its own LID there. */
static bool is_as_we_left_it(const struct sm *sm, const struct port *port)
{
	return is_attached(port) && is_live(port) && (!port->number || link_is_active(port)) &&
	       port->lid == port->suspended_lid && lid_shown(port) == port->lid &&
	       field(port->info, IB_PORT_LMC_F) == port->lmc &&
	       field(port->info, IB_PORT_SMLID_F) == sm->fabric.local->lid &&
	       field64(port->info, IB_PORT_GID_PREFIX_F) == sm->fabric.subnet_prefix;
}

static void resume_ports(struct sm *sm)
{
	bool usurped = own_lid_was_usurped(sm);

	FOR_EACH_NODE(node, &sm->fabric) {
		FOR_EACH_PORT(port, node) {
			if (!port->suspended_lid)
				continue;
			port->in_service = port->reregistered =
				!usurped && is_as_we_left_it(sm, port);
			port->suspended_lid = 0;
			if (port->in_service)
				sa_port_resumed(sm, port);
			else
				sa_port_changed(sm, port);
		}
	}
}

void service_open(struct sm *sm)
{
	if (!sm->round.serving)
		resume_ports(sm);
	sm->round.serving = true;
	sa_serve(sm);
}

void service_suspend(struct sm *sm)
{
	if (!sm->round.serving)
		return;
	FOR_EACH_NODE(node, &sm->fabric) {
		FOR_EACH_PORT(port, node) {
			/* A host that had yet to reregister must still be told to. */
			if (!port->reregistered && (port_capabilities(port) & CAN_REREGISTER))
				port_leave_service(sm, port);
			port->suspended_lid = port->in_service ? port->lid : 0;
			port->in_service = false;
		}
	}
	sm->round.serving = false;
	sa_suspend(sm);
}

void service_end(struct sm *sm)
{
	FOR_EACH_NODE(node, &sm->fabric)
		FOR_EACH_PORT(port, node)
			port->suspended_lid = 0;
	sa_stop(sm);
}
