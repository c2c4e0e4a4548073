/* PortInfo, with the checks and the order of a real agent. A refused Set is partly applied. */
#include "tests/model/private.h"

#define EXTENDED_SPEEDS UINT32_C(0x80000000)

/* What the device can do goes by its fastest port. */
static unsigned int generation(const struct model_port *end)
{
	unsigned int fastest = MODEL_SDR;

	EACH_PORT(port, end->node)
		if (port->number && addressed(port) == end && port->speed > fastest)
			fastest = port->speed;
	return fastest;
}

uint32_t capability_mask(const struct model_port *port)
{
	const struct model_manager *manager = port->manager;
	unsigned int speed = generation(port);
	uint32_t mask = 1 << 3 | 1 << 6 | 1 << 11 | 1 << 22;

	if (manager && model_is_running(manager) && !manager->own->dry_run)
		mask |= 1 << 1;
	if (speed >= MODEL_FDR)
		mask |= 1 << 14;
	if (speed >= MODEL_HDR)
		mask |= 1 << 15;
	if (!on_switch(port))
		return mask | 1 << 25;
	return port->node->has_mft_top ? mask | 1 << 30 : mask;
}

static void show_address(const struct model_port *port, uint8_t *info)
{
	const struct model_settings *set = &port->set;
	unsigned int speed = generation(port);
	uint16_t mask2 = speed >= MODEL_HDR ? 1 << 4 | 1 << 5 : 0;

	if (port->vendor.vport_capacity)
		mask2 |= 1 << 2;
	if (speed >= MODEL_NDR)
		mask2 |= 1 << 10;
	if (speed >= MODEL_XDR)
		mask2 |= 1 << 11 | 1 << 12;
	put_be(info, 8, set->m_key);
	put_be(info + 8, 8, set->prefix);
	put_be(info + 16, 2, set->lid);
	put_be(info + 18, 2, set->sm_lid);
	put_be(info + 20, 4, capability_mask(port));
	put_be(info + 26, 2, set->lease);
	info[34] = set->protection << 6 | set->lmc;
	info[36] = set->sm_sl;
	put_be(info + 44, 2, set->key_violations);
	info[50] = 1;
	info[51] = set->subnet_timeout;
	put_be(info + 60, 2, mask2);
}

/* These fields mean nothing on an external port. */
static void show_garbage(const struct model_port *port, uint8_t *info)
{
	uint8_t garbage = port->number * 37 + port->node->index * 11;

	memset(info, garbage, 24);
	put_be(info + 16, 2, port->number % 2 ? port->number : 0xff00 | garbage);
	put_be(info + 60, 2, garbage * 0x101);
}

static void show_link(const struct model_port *port, uint8_t *info)
{
	static const uint8_t widths[] = { [1] = 1, [2] = 16, [4] = 2, [8] = 4, [12] = 8 };
	const struct model_settings *set = &port->set;
	unsigned int speed = link_speed(port);
	unsigned int basic = (2 << lower(port->speed, MODEL_QDR)) - 1;

	info[29] = info[30] = widths[port->lanes] | widths[link_lanes(port)] | 1;
	info[31] = widths[link_lanes(port)];
	info[32] = basic << 4 | port->state;
	info[33] = (set->disabled ? 3 : port->state > PORT_DOWN ? 5 : 2) << 4 | 2;
	info[35] = 1 << lower(speed, MODEL_QDR) << 4 | basic;
	info[36] |= set->mtu << 4;
	info[37] = port->vl_cap << 4;
	info[38] = set->high_limit;
	info[39] = info[40] = port->vl_cap > 1 ? 8 : 0;
	info[41] = port->mtu_cap;
	info[42] = set->stall_count << 5 | set->hoq_life;
	info[43] = operational_vls(port) << 4 | set->enforce_in << 3 | set->enforce_out << 2;
	info[53] = set->error_limits;
	if (port->speed >= MODEL_FDR)
		info[62] = info[63] = (2 << (lower(port->speed, MODEL_NDR) - MODEL_FDR)) - 1;
	if (speed >= MODEL_FDR)
		info[62] |= 1 << (lower(speed, MODEL_NDR) - MODEL_FDR) << 4;
	if (speed == MODEL_XDR)
		info[56] = 1 << 5 | 1 << 3 | 1;
}

void model_port_info(const struct model_port *port, uint8_t *info)
{
	static const uint8_t any_state[] = { PORT_ACTIVE, PORT_INIT, PORT_DOWN };

	memset(info, 0, 64);
	if (is_external(port))
		show_garbage(port, info);
	else
		show_address(port, info);
	if (is_base_port0(port))
		info[32] = any_state[port->node->index % 3];
	else
		show_link(port, info);
	info[28] = port->number;
}

static bool is_unicast(unsigned int lid)
{
	return lid > 0 && lid < FIRST_MLID;
}

static bool is_shared(const struct model_port *port, unsigned int lid)
{
	const struct model *model = model_of(port);

	for (size_t i = 0; i < model->node_count; i++)
		EACH_PORT(other, model->nodes[i])
			if (other != port && (owns_lid(other, lid) || other->last_lid == lid))
				return true;
	return false;
}

static bool is_in_use(const struct model_port *end)
{
	EACH_PORT(port, end->node)
		if (addressed(port) == end && link_carries_data(port))
			return end->set.lid;
	return false;
}

static void change_lid(const struct model_manager *writer, struct model_port *port,
		       unsigned int lid, unsigned int lmc)
{
	struct model_settings *set = &port->set;
	unsigned int old = set->lid ? set->lid : port->last_lid;

	if (lid == set->lid && lmc == set->lmc)
		return;
	if (is_unicast(old) && old != lid && (!set->lid || lmc == set->lmc) &&
	    !is_shared(port, old) && !got_stray_request(port->node) &&
	    (is_in_use(port) || lid_is_known(port, writer)))
		violate(model_of(port), is_in_use(port) ? RULE_LID_MOVED : RULE_LID_FORGOTTEN,
			"%s had LID %u and was given %u", port->node->name, old, lid);
	bool moves = lid != set->lid;

	if (lid != port->last_lid)
		port->lid_known_to = 0;
	set->lid = port->last_lid = lid;
	set->lmc = lmc;
	for (unsigned int i = 0; i < 1u << lmc; i++)
		note_used(model_of(port), lid + i);
	/* A new LMC alone raises no event in the host. */
	if (moves)
		host_restart(port);
}

static const char *set_address(const struct model_mad *mad, struct model_port *port)
{
	const uint8_t *info = mad->bytes + AT_DATA;
	struct model_settings *set = &port->set;
	unsigned int lid = get_be(info + 16, 2), sm_lid = get_be(info + 18, 2), lmc = info[34] & 7;

	set->m_key = get_be(info, 8);
	set->prefix = get_be(info + 8, 8);
	set->lease = get_be(info + 26, 2);
	set->protection = info[34] >> 6;
	if (!is_unicast(lid) || !is_unicast(sm_lid))
		return "LID or MasterSMLID out of range";
	if (lid % (1 << lmc) || (lmc && is_base_port0(port)))
		return "LMC does not suit the port or its LID";
	change_lid(mad->sender, port, lid, lmc);
	if (mad->sender)
		note_lid_known(port, mad->sender);
	set->sm_lid = sm_lid;
	set->sm_sl = info[36] & 15;
	set->subnet_timeout = info[51] & 31;
	if (!get_be(info + 44, 2))
		set->key_violations = 0;
	if (info[51] & 0x80) {
		if (on_switch(port))
			return "ClientReregister without the capability";
		port->reregistrations++;
		host_restart(port);
	}
	return NULL;
}

static const char *set_link(struct model_port *port, const uint8_t *info)
{
	struct model_settings *set = &port->set;
	unsigned int mtu = info[36] >> 4, vls = info[43] >> 4;
	bool filters = is_external(port) && port->node->can_enforce;

	if ((info[33] & 15) > 2)
		return "LinkDownDefaultState out of range";
	if (mtu < 1 || mtu > port->mtu_cap)
		return "NeighborMTU out of range";
	set->mtu = mtu;
	if (vls > port->vl_cap)
		return "OperationalVLs out of range";
	if (vls)
		set->vls = vls;
	set->high_limit = info[38];
	set->stall_count = info[42] >> 5;
	set->hoq_life = info[42] & 31;
	set->enforce_in = filters && info[43] & 8;
	set->enforce_out = filters && info[43] & 4;
	set->error_limits = info[53];
	return NULL;
}

/* False if the port is not ready for that step, which a retry can cause. */
static bool set_state(struct model_port *port, unsigned int state, unsigned int physical)
{
	if (physical)
		port->set.disabled = physical == 3;
	if (state == PORT_DOWN || physical) {
		link_restart(port);
		return true;
	}
	if (!state)
		return true;
	if (state != port->state + 1u ||
	    (state == PORT_ACTIVE && port->number && port->peer->state < PORT_ARMED))
		return false;
	port->state = state;
	if (state == PORT_ACTIVE) {
		watch_new_link(port);
		host_restart(port);
	}
	return true;
}

static bool changes_settings(const struct model_port *port, const uint8_t *info)
{
	return info[36] >> 4 != port->set.mtu ||
	       (info[43] >> 4 && info[43] >> 4 != operational_vls(port)) ||
	       (!is_external(port) && get_be(info + 16, 2) != port->set.lid);
}

static uint16_t set_port_info(const struct model_mad *mad, struct model_port *port)
{
	const uint8_t *info = mad->bytes + AT_DATA;
	unsigned int state = info[32] & 15, physical = info[33] >> 4;
	bool carried = link_carries_data(port);
	const char *error = NULL;

	if (port->node->fussy && state > PORT_INIT && changes_settings(port, info))
		return STATUS_INVALID;
	if (!is_external(port))
		error = set_address(mad, port);
	if (!error && !is_base_port0(port))
		error = set_link(port, info);
	if (!error && (physical > 3 || state == PORT_INIT || state > PORT_ACTIVE))
		error = "a state that cannot be set";
	if (!error && is_base_port0(port) && (state || physical))
		error = "base port 0 has no state";
	if (error)
		return refuse(mad, error);
	bool stepped = set_state(port, state, physical);

	if (carried && !link_carries_data(port))
		violate(model_of(port), RULE_LINK_BOUNCED, "the Active link at %s[%d] was broken",
			port->node->name, port->number);
	return stepped ? STATUS_OK : STATUS_INVALID;
}

uint16_t serve_port_info(struct model_mad *mad, bool set)
{
	struct model_node *node = mad->to->node;
	const struct model_port *end = addressed(mad->to);
	uint32_t number = mad_modifier(mad);
	uint8_t *info = mad->bytes + AT_DATA;
	uint8_t reregister = set ? info[51] & 0x80 : 0;

	if (number & EXTENDED_SPEEDS && generation(end) >= MODEL_FDR)
		number &= ~EXTENDED_SPEEDS;
	if (number > node->port_count)
		return refuse(mad, "no such port");
	struct model_port *port = number || on_switch(end) ? &node->ports[number] : mad->to;
	uint16_t status = set && addressed(port) == end ? set_port_info(mad, port) : STATUS_OK;

	model_port_info(port, info);
	mad->shown = port;
	mad->shown_changes = port->changes;
	info[28] = mad->to->number;
	info[51] |= reregister;
	if (!set && end->set.protection && get_be(mad->bytes + AT_KEY, 8) != end->set.m_key)
		memset(info, 0, 8);
	return status;
}
