/* Reads PortInfo, and works out from it what has happened to the port and its link. */
#include "sm/discover/internal.h"

/* A changed LID, LMC or MasterSMLID shows that an end port was reset, or set by another manager. */
static void check_settings_held(struct discovery *discovery, struct port *port, const uint8_t *data)
{
	unsigned int manager = field(data, IB_PORT_SMLID_F);
	bool new_manager = field_differs(data, port->info, IB_PORT_SMLID_F);

	if (field64(data, IB_PORT_MKEY_F) &&
	    field_differs(data, port->info, IB_PORT_MKEY_PROT_BITS_F))
		held_doubt(&held_by(port)->port_info);
	if (!new_manager && !field_differs(data, port->info, IB_PORT_LID_F) &&
	    !field_differs(data, port->info, IB_PORT_LMC_F))
		return;
	if (new_manager && manager && manager < LID_LIMIT &&
	    manager != discovery->fabric->local->lid)
		election_overwritten(discovery->election, port);
	else if (is_switch(port->node))
		switch_invalidate(discovery, port->node);
	else
		port_invalidate(discovery, port);
}

static void store_info(struct discovery *discovery, struct port *port,
		       const struct request *request, const uint8_t *data)
{
	m_key_note_port_info(discovery->scheduler, port, request, data);
	memcpy(port->info, data, SMP_DATA);
	set_field64(port->info, IB_PORT_MKEY_F, 0);
	set_field(port->info, IB_PORT_CLIENT_REREG_F, 0);
}

static enum port_state state_shown(const struct port *port)
{
	unsigned int state = field(port->info, IB_PORT_STATE_F);

	/* The state of a base port 0 means nothing; state 5 is Active with a passing error. */
	if (is_base_port_0(port))
		return PORT_ACTIVE;
	/* The physical state may show first that a port has been switched off. */
	if (port->number &&
	    (shows_disabled(port) || field(port->info, IB_PORT_PHYS_STATE_F) == PHYSICAL_POLLING))
		return PORT_DOWN;
	if (state == PORT_UNKNOWN)
		return port->state ? port->state : PORT_DOWN;
	return state > PORT_ACTIVE ? PORT_ACTIVE : state;
}

static void follow_link(struct discovery *discovery, struct port *port, enum port_state was)
{
	/* A PortState that has fallen means that the link has been down, even if it is back. */
	if (port->state == PORT_DOWN || port->state < was)
		link_lost(discovery, port);
	if (port->state == PORT_DOWN) {
		port_clear_fault(discovery, port);
		discovery_of(port)->may_have_misled = false;
		/*
		 * A count of doubted answers that is left over would keep the next link's NodeInfo
		 * from being read.
		 */
		discovery_of(port)->reported_fault = discovery_of(port)->doubted_answers = 0;
	} else if (port->peer) {
		link_note_state(discovery, port);
	} else if (!port->fault && !discovery_of(port)->doubted_answers &&
		   !task_is_due(port, TASK_READ_NEIGHBOUR) &&
		   (is_switch(port->node) || port == discovery->fabric->local)) {
		task_add(discovery->scheduler, port, TASK_READ_NEIGHBOUR);
	}
}

void port_take_info(struct discovery *discovery, struct port *port, const struct request *request,
		    const uint8_t *data)
{
	enum port_state was = port->state;
	uint32_t old_mbps = link_rate_mbps(port->rate);
	bool new_capabilities =
		service_of(port)->in_service && field_differs(data, port->info, IB_PORT_CAPMASK_F);

	if (is_end_port(port) && held_by(port)->configured && request->method == UMAD_METHOD_GET)
		check_settings_held(discovery, port, data);
	else if (port == discovery->fabric->local && was && request->method == UMAD_METHOD_GET &&
		 field_differs(data, port->info, IB_PORT_SMLID_F))
		election_own_port_written(discovery->election, field(data, IB_PORT_SMLID_F));
	store_info(discovery, port, request, data);
	if (new_capabilities)
		sa_capabilities_changed(discovery->sa, port);
	port->state = state_shown(port);
	port->rate = vendor_rate(port, link_rate_active(port->info, port_capabilities(port)));
	if (is_switch_link(port) && was == PORT_ACTIVE && link_rate_mbps(port->rate) != old_mbps)
		change_note(discovery->context, CHANGE_LINK_RATE);
	if (is_end_port(port))
		peers_note_port(discovery->election, port, was == PORT_UNKNOWN);
	if (port->number)
		follow_link(discovery, port, was);
}

static bool read_port_next(void *owner, struct port *port, struct request *request)
{
	(void)owner;
	request_port_info(request, port);
	return request->step == 0;
}

static void read_port_answered(void *owner, struct port *port, const struct request *request,
			       const uint8_t *data)
{
	struct discovery *discovery = owner;
	bool knew_speeds = port_capabilities(port) & CAP_EXTENDED_SPEEDS;

	port_take_info(discovery, port, request, data);
	/*
	 * This Get could not ask for extended speeds, as the CapabilityMask was not yet known. An
	 * Active port gets no Set whose answer would show them.
	 */
	if (!knew_speeds && (port_capabilities(port) & CAP_EXTENDED_SPEEDS) && port->peer &&
	    port->state == PORT_ACTIVE)
		task_add(discovery->scheduler, port, TASK_READ_PORT);
}

bool read_failed(void *owner, struct port *port, const struct request *request, int status)
{
	struct discovery *discovery = owner;
	struct port *before = dr_path_last_hop(discovery->scheduler, port);
	char detail[64];

	/*
	 * The bad status may come from another node than we think, through a cable that was moved.
	 */
	if (before && !port->fault)
		task_defer(discovery->scheduler, before, TASK_READ_NEIGHBOUR);
	/* The next try goes without the extended-speeds bit, in case that was the cause. */
	if (is_end_port(port))
		set_field(port->info, IB_PORT_CAPMASK_F,
			  field(port->info, IB_PORT_CAPMASK_F) & ~CAP_EXTENDED_SPEEDS);
	snprintf(detail, sizeof(detail), "status 0x%04x for attribute 0x%04x", status,
		 request->attribute);
	port_set_fault(discovery, port, FAULT_BAD_REPLY, detail);
	return false;
}

const struct task read_port_task = {
	.what = "PortInfo",
	.next = read_port_next,
	.answered = read_port_answered,
	.failed = read_failed,
};
