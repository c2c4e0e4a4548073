/* Gives ports their settings, and takes them through Armed to Active. */
#include "sm/sweep/configure.h"

#include "sm/base/memory.h"
#include "sm/core/manager.h"
#include "sm/policy/policy.h"
#include "sm/sweep/discover.h"

/* OpenSM's values: it restarts every host link that differs from them when it takes over. */
enum {
	SUBNET_TIMEOUT = 18, /* these three are 4.096 us x 2^n */
	QUEUE_LIFE = 18,
	QUEUE_LIFE_FACING_HOST = 16,
	STALL_COUNT = 7,
	ERROR_THRESHOLD = 8,
	LINK_POLLING = 2,
	MOST_RESTARTS = 3,
	LARGEST_CODE = 5, /* of both MTU and VLs */
	SPEED2_BYTE = 56,
	SPEED2_ENABLED = 7,
};

#define LONGEST_TRAINING (30 * SECONDS)

static bool is_base_port_0(const struct port *port)
{
	return !port->number && !field(port->node->tables->info, IB_SW_ENHANCED_PORT0_F);
}

static uint8_t valid_code(const struct port *port, enum MAD_FIELDS name)
{
	unsigned int code = field(port->info, name);

	return code < 1 ? 1 : code > LARGEST_CODE ? LARGEST_CODE : code;
}

static uint8_t lower_capacity(const struct port *port, enum MAD_FIELDS capacity)
{
	uint8_t here = valid_code(port, capacity);
	uint8_t there = port->peer ? valid_code(port->peer, capacity) : here;

	return here < there ? here : there;
}

/* As much as both ends and `limit` allow, but an Active link whose ends agree is left alone. */
static uint8_t agreed_code(const struct port *port, enum MAD_FIELDS setting,
			   enum MAD_FIELDS capacity, uint8_t limit)
{
	const struct port *peer = port->peer ? port->peer : port;
	uint8_t most = lower_capacity(port, capacity);
	unsigned int held = field(port->info, setting);

	if (port->state == PORT_ACTIVE && peer->state == PORT_ACTIVE && held && held <= most &&
	    held == field(peer->info, setting))
		return held;
	return most < limit ? most : limit;
}

uint8_t link_most_vls(const struct port *port)
{
	return lower_capacity(port, IB_PORT_VL_CAP_F);
}

uint8_t port_wanted_vls(const struct sm *sm, const struct port *port)
{
	return agreed_code(port, IB_PORT_OPER_VLS_F, IB_PORT_VL_CAP_F, policy_max_vls(sm));
}

static void set_end_port_fields(const struct sm *sm, const struct port *port, uint8_t *info)
{
	keys_port_info(sm, port, info);
	set_field64(info, IB_PORT_GID_PREFIX_F, sm->fabric.subnet_prefix);
	set_field(info, IB_PORT_LID_F, port->lid);
	set_field(info, IB_PORT_LMC_F, port->lmc);
	set_field(info, IB_PORT_SMLID_F, sm->fabric.local->lid);
	set_field(info, IB_PORT_SMSL_F, 0);
	set_field(info, IB_PORT_SUBN_TIMEOUT_F, SUBNET_TIMEOUT);
}

static void set_link_fields(const struct sm *sm, const struct port *port, uint8_t *info)
{
	set_field(info, IB_PORT_NEIGHBOR_MTU_F,
		  agreed_code(port, IB_PORT_NEIGHBOR_MTU_F, IB_PORT_MTU_CAP_F, LARGEST_CODE));
	set_field(info, IB_PORT_OPER_VLS_F, port_wanted_vls(sm, port));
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

static void set_our_fields(const struct sm *sm, const struct port *port, uint8_t *info)
{
	if (is_end_port(port))
		set_end_port_fields(sm, port, info);
	if (!is_base_port_0(port))
		set_link_fields(sm, port, info);
	else if (!field(port->info, IB_PORT_NEIGHBOR_MTU_F))
		set_field(info, IB_PORT_NEIGHBOR_MTU_F, valid_code(port, IB_PORT_MTU_CAP_F));
	policy_port_info(sm, port, info);
}

/* Of our own fields alone, since some do not read back as they were written. */
static uint32_t settings_digest(const struct sm *sm, const struct port *port)
{
	uint8_t info[SMP_DATA] = { 0 };

	set_our_fields(sm, port, info);
	return digest_of(info, sizeof(info));
}

/* A Set writes the whole attribute; 0 leaves a state, width or speed as it is. */
static void call_set_port(struct call *call, const struct port *port, enum port_state state)
{
	static const enum MAD_FIELDS unchanged[] = {
		IB_PORT_PHYS_STATE_F,
		IB_PORT_LINK_DOWN_DEF_F,
		IB_PORT_LINK_WIDTH_ENABLED_F,
		IB_PORT_LINK_SPEED_ENABLED_F,
		IB_PORT_LINK_SPEED_EXT_ENABLED_F,
	};

	call_set(call, UMAD_SM_ATTR_PORT_INFO, port->number);
	memcpy(call->data, port->info, SMP_DATA);
	for (size_t i = 0; i < sizeof(unchanged) / sizeof(*unchanged); i++)
		set_field(call->data, unchanged[i], 0);
	call->data[SPEED2_BYTE] &= ~SPEED2_ENABLED;
	set_field(call->data, IB_PORT_STATE_F, state);
}

/*
 * Memberships live only in the manager, and hosts do not repeat them unasked. A running host drops
 * all its paths when asked, so that waits until it can reach us.
 */
bool wants_reregistering(const struct sm *sm, const struct port *port)
{
	return is_end_port(port) && !port->reregistered &&
	       (port_capabilities(port) & CAN_REREGISTER) &&
	       (!is_live(port) || sm->fabric.local->in_service);
}

static void call_settings(const struct sm *sm, struct call *call, struct port *port,
			  enum port_state state)
{
	/* The settings may change before the answer, and a Set given up may have been done. */
	port->offered_digest = settings_digest(sm, port);
	if (port->settings_digest != port->offered_digest)
		port->settings_digest = 0;
	call_set_port(call, port, state);
	set_our_fields(sm, port, call->data);
	set_field(call->data, IB_PORT_CLIENT_REREG_F, wants_reregistering(sm, port));
}

static bool is_fit(const struct port *port)
{
	enum port_fault own = end_port_of(port)->fault;

	/* A switch that takes no table would forward by whatever it holds, which may loop. */
	if (own == FAULT_REFUSED || own == FAULT_BAD_REPLY)
		return false;
	return port->state >= PORT_INIT && !port->fault && !port->node->silent &&
	       (!is_end_port(port) || port->lid);
}

bool link_lags(const struct port *port)
{
	return port->peer && !link_is_active(port) && is_fit(port) && is_fit(port->peer);
}

static bool wants_arming(const struct port *port)
{
	return port->state == PORT_INIT && is_fit(port) && (!port->peer || is_fit(port->peer));
}

/* A switch's cable port that already has our settings needs no Set. An end port always gets one. */
static bool wants_settings(const struct sm *sm, struct port *port)
{
	uint32_t digest = settings_digest(sm, port);
	uint8_t wanted[SMP_DATA];

	if (port->ours || is_end_port(port))
		return !port->ours || port->settings_digest != digest ||
		       wants_reregistering(sm, port);
	memcpy(wanted, port->info, SMP_DATA);
	set_our_fields(sm, port, wanted);
	port->ours = !memcmp(wanted, port->info, SMP_DATA);
	port->settings_digest = digest;
	return !port->ours;
}

/* An adapter takes up a new number of lanes only when its link starts again. */
static bool wants_restart(const struct sm *sm, const struct port *port)
{
	unsigned int lanes = field(port->info, IB_PORT_OPER_VLS_F);

	return port->peer && port->restarts < MOST_RESTARTS && lanes &&
	       lanes != port_wanted_vls(sm, port) &&
	       (!is_switch(port->node) || port->state > PORT_INIT);
}

/*
 * Settings and Armed go in one Set. If that is refused we read the port, since a Set whose answer
 * was lost is refused when repeated, and then try the two apart.
 */
enum { MERGED, READ_AFTER_MERGED, SETTINGS_ALONE, ARMED_ALONE, READ_AFTER_ARMED };

static bool configure_next(struct sm *sm, struct port *port, struct call *call)
{
	bool linked = !port->number || (port->peer && port->peer->state >= PORT_INIT);

	if (!linked || (is_end_port(port) && !(port->lid && sm->fabric.local->lid)))
		return false;
	bool settings = wants_settings(sm, port), arm = wants_arming(port);
	if (!settings && !arm)
		return false;
	if (call->step == SETTINGS_ALONE && !settings)
		call->step = ARMED_ALONE;
	if (call->step == MERGED && wants_restart(sm, port)) {
		port->restarts++;
		call->breaks_link = true;
		sm->round.retrained_by = sm->now + LONGEST_TRAINING;
		call_settings(sm, call, port, PORT_DOWN);
	} else if (call->step == MERGED || (call->step == ARMED_ALONE && !settings)) {
		call_settings(sm, call, port, arm ? PORT_ARMED : PORT_UNKNOWN);
	} else if (call->step == SETTINGS_ALONE) {
		call_settings(sm, call, port, PORT_UNKNOWN);
	} else if (call->step <= READ_AFTER_ARMED) {
		call_port_info(call, port);
	} else {
		port_set_fault(sm, port, FAULT_REFUSED, settings ? "PortInfo" : "the Armed state");
		return false;
	}
	return true;
}

static void note_restart(struct sm *sm, struct port *port)
{
	link_lost(sm, port);
	if (is_switch(port->node))
		chore_add(sm, port, CHORE_READ_PORT);
}

static void port_answered(struct sm *sm, struct port *port, const struct call *call,
			  const uint8_t *data)
{
	bool was_set = call->method == UMAD_METHOD_SET;

	if (was_set) {
		port->ours = true;
		port->reregistered |= field(call->data, IB_PORT_CLIENT_REREG_F);
		port->settings_digest = port->offered_digest;
	}
	port_take_info(sm, port, call, data);
	if (!port->number)
		port_update_service(sm, port);
	if (was_set && field(call->data, IB_PORT_STATE_F) == PORT_DOWN)
		note_restart(sm, port);
}

/* A restart cuts off its own answer, and the node cannot be asked again until the link is back. */
static bool go_on(struct sm *sm, struct port *port, const struct call *call, int status)
{
	if (!call->breaks_link || status != CALL_UNANSWERED)
		return true;
	note_restart(sm, port);
	return false;
}

const struct chore configure_chore = { "port settings", configure_next, port_answered, go_on };

static bool may_activate(const struct port *port)
{
	const struct port *peer = port->peer ? port->peer : port;

	return port->state == PORT_ARMED && peer->state >= PORT_ARMED && port->ours && peer->ours &&
	       is_fit(port) && is_fit(peer);
}

/* One end after the other, so that a host can be heard as soon as it is Active. */
static bool activate_next(struct sm *sm, struct port *port, struct call *call)
{
	enum { ACTIVATE, READ, ACTIVATE_AGAIN, READ_AGAIN };

	if (port->state == PORT_ACTIVE && port->peer && may_activate(port->peer))
		chore_add(sm, port->peer, port->errand.chore);
	if (!may_activate(port))
		return false;
	if (call->step > READ_AGAIN) {
		port_set_fault(sm, port, FAULT_REFUSED, "the Active state");
		return false;
	}
	/* The far end may have fallen back to Init, unseen, before this one was armed. */
	if (call->step == READ && port->peer)
		chore_add(sm, port->peer, CHORE_READ_PORT);
	if (call->step == ACTIVATE || call->step == ACTIVATE_AGAIN)
		call_settings(sm, call, port, PORT_ACTIVE);
	else
		call_port_info(call, port);
	return true;
}

const struct chore activate_chore = { "activation", activate_next, port_answered, go_on };
