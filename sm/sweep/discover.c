/* Reads switches, ports and names, and works out from each answer what else to read. */
#include "sm/sweep/discover.h"

#include "sm/core/manager.h"
#include "sm/core/reach.h"
#include "sm/sa/sa.h"

enum { SWITCH_LIFE_TIME = 18 }; /* 4.096 us x 2^n, about a second */

void call_port_info(struct call *call, const struct port *port)
{
	call->attribute = UMAD_SM_ATTR_PORT_INFO;
	call->modifier = port->number;
}

static bool differs(const uint8_t *a, const uint8_t *b, enum MAD_FIELDS name)
{
	return field(a, name) != field(b, name);
}

/* Looks for signs that an end port has been reset, or written by someone else. */
static void check_settings_held(struct sm *sm, struct port *port, const uint8_t *data)
{
	unsigned int manager = field(data, IB_PORT_SMLID_F);
	bool new_manager = differs(data, port->info, IB_PORT_SMLID_F);

	if (field64(data, IB_PORT_MKEY_F) && differs(data, port->info, IB_PORT_MKEY_PROT_BITS_F))
		port->settings_digest = 0;
	if (!new_manager && !differs(data, port->info, IB_PORT_LID_F) &&
	    !differs(data, port->info, IB_PORT_LMC_F))
		return;
	if (new_manager && manager && manager < LID_LIMIT && manager != sm->fabric.local->lid)
		election_overwritten(sm, port);
	else if (is_switch(port->node))
		switch_unsettle(sm, port->node);
	else
		port_unsettle(sm, port);
}

static void store_info(struct sm *sm, struct port *port, const struct call *call,
		       const uint8_t *data)
{
	bool was_set = call->method == UMAD_METHOD_SET;
	uint64_t key = field64(was_set ? call->data : data, IB_PORT_MKEY_F);

	/* A protected port shows 0 in place of its key. */
	if (was_set || key || !field(data, IB_PORT_MKEY_PROT_BITS_F)) {
		port->m_key_known = was_set || key;
		port->m_key = key;
	} else {
		keys_note_hidden(sm, port);
	}
	memcpy(port->info, data, SMP_DATA);
	set_field64(port->info, IB_PORT_MKEY_F, 0);
	set_field(port->info, IB_PORT_CLIENT_REREG_F, 0);
}

static enum port_state state_shown(const struct port *port)
{
	unsigned int state = field(port->info, IB_PORT_STATE_F);

	/* The state of a base port 0 means nothing; state 5 is Active with a passing error. */
	if (!port->number && !field(port->node->tables->info, IB_SW_ENHANCED_PORT0_F))
		return PORT_ACTIVE;
	if (state == PORT_UNKNOWN)
		return port->state ? port->state : PORT_DOWN;
	return state > PORT_ACTIVE ? PORT_ACTIVE : state;
}

static void follow_link(struct sm *sm, struct port *port, enum port_state was)
{
	/* A state that has fallen means that the link has been down, even if it is back. */
	if (port->state == PORT_DOWN || port->state < was)
		link_lost(sm, port);
	if (port->state == PORT_DOWN) {
		port_clear_fault(sm, port);
		/* A second look that is still owed would keep the next link from being probed. */
		port->reported_fault = port->looks = 0;
	} else if (port->peer) {
		link_note_state(sm, port);
	} else if (!port->fault && !port->looks && !chore_is_due(port, CHORE_PROBE) &&
		   (is_switch(port->node) || port == sm->fabric.local)) {
		chore_add(sm, port, CHORE_PROBE);
	}
}

void port_take_info(struct sm *sm, struct port *port, const struct call *call, const uint8_t *data)
{
	enum port_state was = port->state;
	uint32_t old_mbps = link_rate_mbps(port->rate);
	bool new_capabilities = port->in_service && differs(data, port->info, IB_PORT_CAPMASK_F);

	if (is_end_port(port) && port->ours && call->method == UMAD_METHOD_GET)
		check_settings_held(sm, port, data);
	else if (port == sm->fabric.local && was && call->method == UMAD_METHOD_GET &&
		 differs(data, port->info, IB_PORT_SMLID_F))
		election_resurvey(sm, field(data, IB_PORT_SMLID_F));
	store_info(sm, port, call, data);
	if (new_capabilities)
		sa_capabilities_changed(sm, port);
	port->state = state_shown(port);
	port->rate = vendor_rate(port, link_rate_active(port->info, port_capabilities(port)));
	if (is_trunk(port) && was == PORT_ACTIVE && link_rate_mbps(port->rate) != old_mbps)
		sm->planning.outdated = true;
	if (is_end_port(port))
		peers_note_port(sm, port, was == PORT_UNKNOWN);
	if (port->number)
		follow_link(sm, port, was);
}

static bool read_port_next(struct sm *sm, struct port *port, struct call *call)
{
	(void)sm;
	call_port_info(call, port);
	return call->step == 0;
}

static void read_port_answered(struct sm *sm, struct port *port, const struct call *call,
			       const uint8_t *data)
{
	bool knew_speeds = port_capabilities(port) & CAN_EXTEND_SPEED;

	port_take_info(sm, port, call, data);
	/* This Get could not ask for extended speeds. A port that is still to be set will tell. */
	if (!knew_speeds && (port_capabilities(port) & CAN_EXTEND_SPEED) && port->peer &&
	    port->state == PORT_ACTIVE)
		chore_add(sm, port, CHORE_READ_PORT);
}

static bool read_failed(struct sm *sm, struct port *port, const struct call *call, int status)
{
	struct port *before = reach_last_hop(sm, port);
	char detail[64];

	/* Another node than we think may be answering. */
	if (before && !port->fault)
		round_defer(sm, before, CHORE_PROBE);
	/* The next try goes without the extended-speeds bit, in case that was the cause. */
	if (is_end_port(port))
		set_field(port->info, IB_PORT_CAPMASK_F,
			  field(port->info, IB_PORT_CAPMASK_F) & ~CAN_EXTEND_SPEED);
	snprintf(detail, sizeof(detail), "status 0x%04x for attribute 0x%04x", status,
		 call->attribute);
	port_set_fault(sm, port, FAULT_BAD_REPLY, detail);
	return false;
}

const struct chore read_port_chore = { "PortInfo", read_port_next, read_port_answered,
				       read_failed };

void call_set_switch_info(struct call *call, const struct node *sw)
{
	const uint8_t *info = sw->tables->info;

	call_set(call, UMAD_SM_ATTR_SWITCH_INFO, 0);
	memcpy(call->data, info, SMP_DATA);
	set_field(call->data, IB_SW_STATE_CHANGE_F, 0);
	set_field(call->data, IB_SW_LIFE_TIME_F, SWITCH_LIFE_TIME);
	if (field(info, IB_SW_LINEAR_FDB_TOP_F) >= LID_LIMIT)
		set_field(call->data, IB_SW_LINEAR_FDB_TOP_F, 0);
}

static void read_cable_ports(struct sm *sm, struct node *sw)
{
	sw->tables->ports_unread = false;
	FOR_EACH_CABLE_PORT(port, sw) {
		chore_add(sm, port, CHORE_READ_PORT);
		if (port->fault && !port->peer)
			chore_add(sm, port, CHORE_KNOCK);
	}
}

/* PortStateChange is cleared before the ports are read, so that no change falls between. */
enum { GET_SWITCH_INFO, CLEAR_CHANGE, GET_PORT_0, READ_THE_REST };

static bool read_switch_next(struct sm *sm, struct port *port, struct call *call)
{
	struct switch_tables *tables = port->node->tables;

	if (call->step == GET_SWITCH_INFO) {
		call->attribute = UMAD_SM_ATTR_SWITCH_INFO;
		return true;
	}
	if (call->step == CLEAR_CHANGE) {
		/* A switch that is not yet ours may have another master. */
		if (field(tables->info, IB_SW_STATE_CHANGE_F) && port->ours &&
		    election_may_write(sm)) {
			call_set_switch_info(call, port->node);
			set_field(call->data, IB_SW_STATE_CHANGE_F, 1);
			return true;
		}
		call->step = GET_PORT_0;
	}
	if (call->step == GET_PORT_0) {
		call_port_info(call, port);
		return tables->ports_unread;
	}
	read_cable_ports(sm, port->node);
	return false;
}

static void take_switch_info(struct sm *sm, struct node *sw, const uint8_t *data)
{
	if (sw->tables->surveyed && differs(data, sw->tables->info, IB_SW_LINEAR_FDB_TOP_F)) {
		report(sm, SEVERITY_WARNING, EVENT_NODE, "switch %s has lost its tables", sw->name);
		switch_unsettle(sm, sw);
	}
	memcpy(sw->tables->info, data, SMP_DATA);
}

static void read_switch_answered(struct sm *sm, struct port *port, const struct call *call,
				 const uint8_t *data)
{
	struct node *sw = port->node;

	if (call->step == GET_PORT_0) {
		port_take_info(sm, port, call, data);
		return;
	}
	take_switch_info(sm, sw, data);
	sw->tables->ports_unread |= field(data, IB_SW_STATE_CHANGE_F);
}

const struct chore read_switch_chore = { "SwitchInfo", read_switch_next, read_switch_answered,
					 read_failed };

enum { CHECK_TOP, CLAIM };

static bool claim_switch_next(struct sm *sm, struct port *port, struct call *call)
{
	const uint8_t *info = port->node->tables->info;
	bool changed = field(info, IB_SW_STATE_CHANGE_F);

	(void)sm;
	if (call->step > CLAIM || (!changed && field(info, IB_SW_LIFE_TIME_F) == SWITCH_LIFE_TIME))
		return false;
	/* The Set repeats the table's top, and would hide a reboot since the table was read. */
	if (call->step == CHECK_TOP && port->node->tables->running) {
		call->attribute = UMAD_SM_ATTR_SWITCH_INFO;
		return true;
	}
	call->step = CLAIM;
	call_set_switch_info(call, port->node);
	set_field(call->data, IB_SW_STATE_CHANGE_F, changed);
	return true;
}

/* The ports were read before this clear. Those at Init are about to answer a Set anyway. */
static void claim_switch_answered(struct sm *sm, struct port *port, const struct call *call,
				  const uint8_t *data)
{
	if (call->step == CHECK_TOP) {
		take_switch_info(sm, port->node, data);
		return;
	}
	memcpy(port->node->tables->info, data, SMP_DATA);
	if (!field(call->data, IB_SW_STATE_CHANGE_F) || sm->config->dry_run)
		return;
	FOR_EACH_PORT(each, port->node)
		if (each->number ? each->state != PORT_INIT : each->ours)
			chore_add(sm, each, CHORE_READ_PORT);
}

const struct chore claim_switch_chore = { "SwitchInfo", claim_switch_next, claim_switch_answered,
					  NULL };

void node_rename(const struct sm *sm, struct node *node)
{
	node_set_name(node, config_node_name(sm->config, node->guid));
}

static bool read_name_next(struct sm *sm, struct port *port, struct call *call)
{
	(void)sm, (void)port;
	call->attribute = UMAD_SM_ATTR_NODE_DESC;
	return call->step == 0;
}

static void read_name_answered(struct sm *sm, struct port *port, const struct call *call,
			       const uint8_t *data)
{
	struct node *node = port->node;
	struct label old = port_label(port);
	bool was_host = is_host(node), had_name = node->description[0];

	(void)call;
	memcpy(node->description, data, SMP_DATA);
	node_rename(sm, node);
	sm->planning.outdated |= was_host != is_host(node);
	if (had_name && port->ours && strcmp(old.text, port_label(port).text) != 0)
		report(sm, SEVERITY_INFO, EVENT_NODE, "%s is now called %s", old.text, node->name);
}

/* A node without a name still works. */
static bool read_name_failed(struct sm *sm, struct port *port, const struct call *call, int status)
{
	(void)sm, (void)port, (void)call, (void)status;
	return false;
}

const struct chore read_name_chore = { "description", read_name_next, read_name_answered,
				       read_name_failed };
