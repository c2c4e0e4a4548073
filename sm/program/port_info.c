/* Gives ports their settings, and takes them through Armed to Active. */
#include "sm/program/internal.h"

/* OpenSM's values: it restarts every host link that differs from them when it takes over. */
enum {
	SUBNET_TIMEOUT = 18, /* these three are 4.096 us x 2^n */
	QUEUE_LIFE = 18,
	QUEUE_LIFE_FACING_HOST = 16,
	STALL_COUNT = 7,
	ERROR_THRESHOLD = 8,
	LINK_POLLING = 2,
	MOST_RESTARTS = 3,
	SPEED2_BYTE = 56,
	SPEED2_ENABLED = 7,
};

#define LONGEST_TRAINING (30 * SECONDS)

static void set_end_port_fields(const struct program *program, const struct port *port,
				uint8_t *info)
{
	m_key_fill_port_info(program->scheduler, port, info);
	set_field64(info, IB_PORT_GID_PREFIX_F, program->fabric->subnet_prefix);
	set_field(info, IB_PORT_LID_F, port->lid);
	set_field(info, IB_PORT_LMC_F, port->lmc);
	set_field(info, IB_PORT_SMLID_F, program->fabric->local->lid);
	set_field(info, IB_PORT_SMSL_F, 0);
	set_field(info, IB_PORT_SUBN_TIMEOUT_F, SUBNET_TIMEOUT);
}

static void set_link_fields(const struct program *program, const struct port *port, uint8_t *info)
{
	set_field(info, IB_PORT_NEIGHBOR_MTU_F, port_wanted_mtu(port));
	set_field(info, IB_PORT_OPER_VLS_F, port_wanted_vls(program->policy, port));
	set_field(info, IB_PORT_LINK_DOWN_DEF_F, LINK_POLLING);
	set_field(info, IB_PORT_LOCAL_PHYS_ERR_F, ERROR_THRESHOLD);
	set_field(info, IB_PORT_OVERRUN_ERR_F, ERROR_THRESHOLD);
	if (!port->peer || port->node->type == NODE_ADAPTER)
		return;
	bool faces_host = !is_switch(port->peer->node) || !is_switch(port->node);
	set_field(info, IB_PORT_HOQ_LIFE_F, faces_host ? QUEUE_LIFE_FACING_HOST : QUEUE_LIFE);
	if (is_switch(port->node))
		set_field(info, IB_PORT_VL_STALL_COUNT_F, STALL_COUNT);
}

static void set_our_fields(const struct program *program, const struct port *port, uint8_t *info)
{
	if (is_end_port(port))
		set_end_port_fields(program, port, info);
	if (!is_base_port_0(port))
		set_link_fields(program, port, info);
	else if (!field(port->info, IB_PORT_NEIGHBOR_MTU_F))
		set_field(info, IB_PORT_NEIGHBOR_MTU_F, port_wanted_mtu(port));
	enforcement_port_info(program, port, info);
	qos_port_info(program, port, info);
}

/*
 * The digest covers only the fields that we choose, since some of the others do not read back as
 * they were written.
 */
static uint32_t settings_digest(const struct program *program, const struct port *port)
{
	uint8_t info[SMP_DATA] = { 0 };

	set_our_fields(program, port, info);
	return digest_of(info, sizeof(info));
}

/* A digest of the fields that we choose, as that PortInfo shows them. */
static uint32_t shown_digest(const struct port *port, const uint8_t *info)
{
	static const enum MAD_FIELDS of_end_port[] = {
		IB_PORT_LID_F,  IB_PORT_LMC_F,          IB_PORT_SMLID_F,
		IB_PORT_SMSL_F, IB_PORT_SUBN_TIMEOUT_F, IB_PORT_MKEY_PROT_BITS_F
	};
	static const enum MAD_FIELDS of_link[] = {
		IB_PORT_NEIGHBOR_MTU_F, IB_PORT_OPER_VLS_F,     IB_PORT_LOCAL_PHYS_ERR_F,
		IB_PORT_OVERRUN_ERR_F,  IB_PORT_HOQ_LIFE_F,     IB_PORT_VL_STALL_COUNT_F,
		IB_PORT_PART_EN_INB_F,  IB_PORT_PART_EN_OUTB_F, IB_PORT_VL_HIGH_LIMIT_F,
	};
	uint8_t ours[SMP_DATA] = { 0 };

	if (is_end_port(port))
		set_field64(ours, IB_PORT_GID_PREFIX_F, field64(info, IB_PORT_GID_PREFIX_F));
	for (size_t i = 0; is_end_port(port) && i < COUNT(of_end_port); i++)
		set_field(ours, of_end_port[i], field(info, of_end_port[i]));
	for (size_t i = 0; !is_base_port_0(port) && i < COUNT(of_link); i++)
		set_field(ours, of_link[i], field(info, of_link[i]));
	return digest_of(ours, sizeof(ours));
}

/* A Set writes the whole attribute; 0 leaves a state, width or speed as it is. */
void request_set_port(struct request *request, const struct port *port, enum port_state state)
{
	static const enum MAD_FIELDS unchanged[] = {
		IB_PORT_PHYS_STATE_F,
		IB_PORT_LINK_DOWN_DEF_F,
		IB_PORT_LINK_WIDTH_ENABLED_F,
		IB_PORT_LINK_SPEED_ENABLED_F,
		IB_PORT_LINK_SPEED_EXT_ENABLED_F,
	};

	request_set(request, UMAD_SM_ATTR_PORT_INFO, port->number);
	memcpy(request->data, port->info, SMP_DATA);
	for (size_t i = 0; i < sizeof(unchanged) / sizeof(*unchanged); i++)
		set_field(request->data, unchanged[i], 0);
	request->data[SPEED2_BYTE] &= ~SPEED2_ENABLED;
	set_field(request->data, IB_PORT_STATE_F, state);
}

static void request_settings(const struct program *program, struct request *request,
			     struct port *port, enum port_state state)
{
	/*
	 * The settings may change before the answer comes, and a Set that timed out may have been
	 * done all the same.
	 */
	held_want(&held_by(port)->port_info, settings_digest(program, port));
	request_set_port(request, port, state);
	set_our_fields(program, port, request->data);
	set_field(request->data, IB_PORT_CLIENT_REREG_F, wants_reregistering(program->sa, port));
}

static bool wants_arming(const struct port *port)
{
	return port->state == PORT_INIT && port_is_fit(port) &&
	       (!port->peer || port_is_fit(port->peer));
}

/*
 * A switch's cable port that shows our settings needs no Set, and counts as configured from then
 * on. An end port always gets one, since its M_Key cannot be read back.
 */
static bool wants_settings(const struct program *program, struct port *port)
{
	struct held *held = &held_by(port)->port_info;
	uint32_t digest = settings_digest(program, port);
	uint8_t wanted[SMP_DATA];

	if (held_by(port)->configured || is_end_port(port))
		return !held_by(port)->configured || !is_confirmed(held) ||
		       held->wanted != digest || wants_reregistering(program->sa, port);
	memcpy(wanted, port->info, SMP_DATA);
	set_our_fields(program, port, wanted);
	held_by(port)->configured = !memcmp(wanted, port->info, SMP_DATA);
	held_want(held, digest);
	held_by(port)->port_info_shown = shown_digest(port, port->info);
	if (held_by(port)->configured)
		held_confirm(held);
	return !held_by(port)->configured;
}

/* An adapter takes up a new number of lanes only when its link starts again. */
static bool wants_restart(const struct program *program, const struct port *port)
{
	unsigned int lanes = field(port->info, IB_PORT_OPER_VLS_F);

	return port->peer && held_by(port)->restarts < MOST_RESTARTS && lanes &&
	       lanes != port_wanted_vls(program->policy, port) &&
	       (!is_switch(port->node) || port->state > PORT_INIT);
}

/*
 * Settings and Armed go in one Set. If that is refused we read the port, since a Set whose answer
 * was lost is refused when repeated, and then try the two apart.
 */
enum { MERGED, READ_AFTER_MERGED, SETTINGS_ALONE, ARMED_ALONE, READ_AFTER_ARMED };

static bool configure_next(void *owner, struct port *port, struct request *request)
{
	struct program *program = owner;
	bool linked = !port->number || (port->peer && port->peer->state >= PORT_INIT);

	if (!linked || (is_end_port(port) && !(port->lid && program->fabric->local->lid)))
		return false;
	bool settings = wants_settings(program, port), arm = wants_arming(port);
	if (!settings && !arm)
		return false;
	if (request->step == SETTINGS_ALONE && !settings)
		request->step = ARMED_ALONE;
	if (request->step == MERGED && wants_restart(program, port)) {
		held_by(port)->restarts++;
		request->breaks_link = true;
		program->retrained_by = program->context->now + LONGEST_TRAINING;
		request_settings(program, request, port, PORT_DOWN);
	} else if (request->step == MERGED || (request->step == ARMED_ALONE && !settings)) {
		request_settings(program, request, port, arm ? PORT_ARMED : PORT_UNKNOWN);
	} else if (request->step == SETTINGS_ALONE) {
		request_settings(program, request, port, PORT_UNKNOWN);
	} else if (request->step <= READ_AFTER_ARMED) {
		request_port_info(request, port);
	} else {
		port_set_fault(program->discovery, port, FAULT_REFUSED,
			       settings ? "PortInfo" : "the Armed state");
		return false;
	}
	return true;
}

static void note_restart(struct program *program, struct port *port)
{
	link_lost(program->discovery, port);
	if (is_switch(port->node))
		task_add(program->scheduler, port, TASK_READ_PORT);
}

static void port_answered(void *owner, struct port *port, const struct request *request,
			  const uint8_t *data)
{
	struct program *program = owner;
	bool was_set = request->method == UMAD_METHOD_SET;

	if (was_set) {
		held_by(port)->configured = true;
		if (field(request->data, IB_PORT_CLIENT_REREG_F))
			service_note_reregistered(port);
		held_confirm(&held_by(port)->port_info);
		held_by(port)->port_info_shown = shown_digest(port, data);
	}
	port_take_info(program->discovery, port, request, data);
	if (!port->number)
		port_update_service(program->sa, port);
	if (was_set && field(request->data, IB_PORT_STATE_F) == PORT_DOWN)
		note_restart(program, port);
}

/* A restart cuts off its own answer, and the node cannot be asked again until the link is back. */
static bool go_on(void *owner, struct port *port, const struct request *request, int status)
{
	struct program *program = owner;

	if (!request->breaks_link || status != STATUS_UNANSWERED)
		return true;
	note_restart(program, port);
	return false;
}

const struct task configure_task = {
	.what = "port settings",
	.next = configure_next,
	.answered = port_answered,
	.failed = go_on,
};

static bool may_activate(const struct port *port)
{
	const struct port *peer = port->peer ? port->peer : port;

	return port->state == PORT_ARMED && peer->state >= PORT_ARMED &&
	       held_by(port)->configured && held_by(peer)->configured && port_is_fit(port) &&
	       port_is_fit(peer);
}

/* One end after the other, so that a host can be heard as soon as it is Active. */
static bool activate_next(void *owner, struct port *port, struct request *request)
{
	struct program *program = owner;
	enum { ACTIVATE, READ, ACTIVATE_AGAIN, READ_AGAIN };

	if (port->state == PORT_ACTIVE && port->peer && may_activate(port->peer))
		task_add(program->scheduler, port->peer, request->task);
	if (!may_activate(port))
		return false;
	if (request->step > READ_AGAIN) {
		port_set_fault(program->discovery, port, FAULT_REFUSED, "the Active state");
		return false;
	}
	/* The far end may have fallen back to Init, unseen, before this one was armed. */
	if (request->step == READ && port->peer)
		task_add(program->scheduler, port->peer, TASK_READ_PORT);
	if (request->step == ACTIVATE || request->step == ACTIVATE_AGAIN)
		request_settings(program, request, port, PORT_ACTIVE);
	else
		request_port_info(request, port);
	return true;
}

const struct task activate_task = {
	.what = "activation",
	.next = activate_next,
	.answered = port_answered,
	.failed = go_on,
};

bool awaits_restarted_link(const struct program *program)
{
	if (has_announced(program->election) || program->context->now >= program->retrained_by)
		return false;
	FOR_EACH_NODE(node, program->fabric)
		FOR_EACH_CABLE_PORT(port, node)
			if (held_by(port)->restarts && !port->fault)
				return true;
	return false;
}

void restarts_run(struct program *program)
{
	if (!program->retrained_by || program->context->now < program->retrained_by)
		return;
	program->retrained_by = 0;
	if (!has_announced(program->election))
		change_note_because(program->context, CHANGE_WAIT_ENDED,
				    "links that have not come back");
}

bool port_info_is_behind(const struct program *program, const struct port *port)
{
	const struct held *held = &held_by(port)->port_info;

	return !is_confirmed(held) || held->wanted != settings_digest(program, port);
}

static bool ask_for_audit(const struct program *program, const struct port *port,
			  unsigned int *block, struct request *request)
{
	(void)program;
	request_port_info(request, port);
	return !*block;
}

/* One host that names some other LID has lost a setting. A switch that does has another master. */
static bool shows_other_master(const struct program *program, const struct port *port,
			       const uint8_t *data)
{
	unsigned int named = field(data, IB_PORT_SMLID_F);

	return is_end_port(port) && named != field(port->info, IB_PORT_SMLID_F) &&
	       (is_switch(port->node) || port == program->fabric->local ||
		peer_at(program->election, fabric_port_at_lid(program->fabric, named)));
}

static enum audit_finding compare_for_audit(struct program *program, struct port *port,
					    unsigned int block, const struct request *request,
					    const uint8_t *data)
{
	struct port_held *held = held_by(port);

	(void)block, (void)request;
	if (field(data, IB_PORT_STATE_F) != field(port->info, IB_PORT_STATE_F) ||
	    field(data, IB_PORT_CAPMASK_F) != field(port->info, IB_PORT_CAPMASK_F) ||
	    shows_other_master(program, port, data)) {
		task_defer(program->scheduler, port, TASK_READ_PORT);
		return AUDIT_OVERTAKEN;
	}
	if (!held->configured || !is_confirmed(&held->port_info) ||
	    held->port_info_shown == shown_digest(port, data))
		return AUDIT_SAME;
	/* Its host has been using wrong addresses, and reads them again only on ClientReregister.
	 */
	if (is_end_port(port) &&
	    (field(data, IB_PORT_LID_F) != port->lid ||
	     field(data, IB_PORT_SMLID_F) != program->fabric->local->lid ||
	     field64(data, IB_PORT_GID_PREFIX_F) != program->fabric->subnet_prefix))
		service_ask_to_reregister(port);
	held_doubt(&held->port_info);
	task_add(program->scheduler, port, TASK_CONFIGURE);
	return AUDIT_DIFFERS;
}

const struct audit_part port_info_audit = { "port settings", ask_for_audit, compare_for_audit };
