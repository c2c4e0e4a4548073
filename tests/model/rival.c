/*
 * A scripted manager with OpenSM's manners. Its election is on the wire; its discovery and its
 * writes are not. It ignores a manager whose SM_Key is not its own, hands over without waiting,
 * and never acknowledges.
 */
#include "tests/model/private.h"

#define POLL_INTERVAL (10 * SECONDS)
#define SWEEP_TIME (900 * MILLISECONDS) /* long enough for four tries of each SMInfo Get */

enum { POLLS_BEFORE_TAKEOVER = 5, AT_SM_KEY = 8, AT_ACTIVITY = 16, AT_ROLE = 20 };

struct rank {
	struct model_port *port;
	uint8_t priority;
};

struct model_rival {
	struct model_timer timer;
	struct rank self;
	struct model_manners manners;
	enum sm_state state;
	uint32_t activity;
	bool sweeping, newly_master;
	struct rank master, best; /* among the others, in this sweep */
	unsigned int missed_polls;
};

static bool outranks(struct rank a, struct rank b)
{
	if (!a.port || !b.port)
		return a.port;
	return a.priority != b.priority ? a.priority > b.priority : a.port->guid < b.port->guid;
}

static void show_self(struct model_rival *rival, uint8_t *info)
{
	memset(info, 0, 64);
	put_be(info, 8, rival->self.port->guid);
	put_be(info + AT_SM_KEY, 8, rival->manners.hides_sm_key ? 0 : rival->manners.sm_key);
	put_be(info + AT_ACTIVITY, 4, ++rival->activity);
	info[AT_ROLE] = rival->self.priority << 4 | rival->state;
}

static bool accepts_key(const struct model_rival *rival, const uint8_t *info)
{
	uint64_t key = get_be(info + AT_SM_KEY, 8);

	return key == rival->manners.sm_key || !rival->manners.sm_key ||
	       (!key && rival->manners.hides_sm_key);
}

/* A Get if `control` is 0. */
static void send_sm_info(struct model_manager *manager, struct model_port *target, int control)
{
	struct model_mad *mad = model_request(manager->port, CLASS_DIRECTED,
					      control ? UMAD_METHOD_SET : UMAD_METHOD_GET,
					      UMAD_SM_ATTR_SM_INFO, MAD_SIZE);

	put_be(mad->bytes + AT_TID + 4, 4, ++model_of(target)->own->serial);
	put_be(mad->bytes + 20, 4, control);
	put_be(mad->bytes + AT_KEY, 8, manager->rival->manners.m_key);
	if (control)
		show_self(manager->rival, mad->bytes + AT_DATA);
	if (model_aim(mad, target))
		kernel_submit(manager, mad, 200, 3);
	else
		free(mad);
}

static void become(struct model_manager *manager, enum sm_state state)
{
	struct model_rival *rival = manager->rival;

	narrate(model_of(manager->port), "%s: the rival enters state %d", manager->port->node->name,
		state);
	rival->newly_master = state == SM_MASTER;
	rival->state = state;
	rival->missed_polls = 0;
	process_note_role(manager, state == SM_MASTER);
}

/* Shortest paths, found backwards from the LID, with no thought for credit loops. */
static void route_to(struct model_port *target)
{
	size_t count;
	struct model_port **ends = explore(target, false, &count);

	for (size_t i = 0; i < count; i++) {
		struct model_node *sw = ends[i]->node;

		if (!on_switch(ends[i]))
			continue;
		model_set_lft(sw, target->set.lid, i ? ends[i]->reached_from->peer->number : 0);
		sw->lft_top = later(sw->lft_top, target->set.lid);
	}
	free(ends);
}

static void give_lid(struct model_port *port)
{
	struct model *model = model_of(port);

	for (unsigned int lid = 1; !port->last_lid && !port->set.lid; lid++)
		if (!is_used(model, lid))
			port->last_lid = lid;
	if (!port->set.lid)
		port->set.lid = port->last_lid;
	note_used(model, port->set.lid);
}

static unsigned int wanted_vls(const struct model_rival *rival, const struct model_port *port)
{
	unsigned int most = lower(port->vl_cap, port->peer->vl_cap);

	return rival->manners.max_vls ? lower(most, rival->manners.max_vls) : most;
}

/* An adapter takes up another number of lanes only when its link starts again. */
static void limit_lanes(const struct model_rival *rival, struct model_port *end)
{
	if (!rival->manners.max_vls || on_switch(end) || !has_link(end) ||
	    operational_vls(end) == wanted_vls(rival, end))
		return;
	if (link_carries_data(end))
		violate(model_of(end), RULE_LINK_BOUNCED, "the rival restarted the link of %s",
			end->node->name);
	end->set.vls = wanted_vls(rival, end);
	link_restart(end);
}

static void set_up_link(const struct model_rival *rival, struct model_port *port)
{
	port->set.mtu = lower(port->mtu_cap, port->peer->mtu_cap);
	port->set.vls = wanted_vls(rival, port);
	port->set.hoq_life = on_switch(port->peer) ? 18 : 16;
	port->set.enforce_in = port->set.enforce_out =
		on_switch(port) && !on_switch(port->peer) && port->node->can_enforce;
	port->set.pkeys[0] = 0xffff;
	port->state = PORT_ACTIVE;
}

static void set_up(struct model_manager *manager, struct model_port *end)
{
	struct model_node *node = end->node;
	bool fresh = end->state != PORT_ACTIVE || manager->rival->newly_master;

	if (end->set.m_key && end->set.m_key != manager->rival->manners.m_key)
		return;
	end->set.m_key = manager->rival->manners.m_key;
	end->set.sm_lid = manager->port->set.lid;
	end->set.prefix = DEFAULT_SUBNET_PREFIX;
	end->set.subnet_timeout = node->lifetime = 18;
	if (on_switch(end) || has_link(end))
		end->state = PORT_ACTIVE;
	node->state_changed = false;
	node->owner = manager;
	node->owned_at = node->model->now;
	EACH_PORT(port, node)
		if (addressed(port) == end && has_link(port))
			set_up_link(manager->rival, port);
	route_to(end);
	if (fresh)
		host_restart(end);
}

static void set_up_fabric(struct model_manager *manager)
{
	size_t count;
	struct model_port **ends = explore(manager->port, true, &count);

	for (size_t i = 0; i < count; i++)
		give_lid(ends[i]);
	for (size_t i = 0; i < count; i++)
		limit_lanes(manager->rival, ends[i]);
	for (size_t i = 0; count > 1 && i < count; i++)
		set_up(manager, ends[i]);
	manager->rival->newly_master = false;
	free(ends);
}

static void begin_sweep(struct model_manager *manager)
{
	struct model *model = model_of(manager->port);
	struct model_rival *rival = manager->rival;

	rival->sweeping = true;
	rival->master = rival->best = (struct rank){ 0 };
	for (size_t i = 0; i < model->manager_count; i++) {
		struct model_port *port = model->managers[i]->port;

		if (port != manager->port && capability_mask(port) & 2)
			send_sm_info(manager, port, 0);
	}
	timer_set(model, &rival->timer, model->now + SWEEP_TIME);
}

static void end_sweep(struct model_manager *manager)
{
	struct model_rival *rival = manager->rival;
	bool outranked = outranks(rival->best, rival->self);

	rival->sweeping = false;
	if (rival->state == SM_DISCOVERING) {
		become(manager, rival->master.port || outranked ? SM_STANDBY : SM_MASTER);
	} else if (rival->state == SM_MASTER && outranked) {
		send_sm_info(manager, rival->best.port, SM_HANDOVER);
		rival->master = rival->best;
		become(manager, SM_STANDBY);
	}
	if (rival->state == SM_STANDBY && !rival->master.port)
		rival->master = rival->best;
	if (rival->state == SM_MASTER && !rival->master.port)
		set_up_fabric(manager);
}

static void tick(struct model *model, void *subject)
{
	struct model_manager *manager = subject;
	struct model_rival *rival = manager->rival;

	timer_set(model, &rival->timer, model->now + POLL_INTERVAL);
	if (manager->stalled)
		return;
	if (rival->sweeping) {
		end_sweep(manager);
	} else if (rival->state != SM_STANDBY) {
		begin_sweep(manager);
	} else if (rival->missed_polls++ < POLLS_BEFORE_TAKEOVER) {
		send_sm_info(manager, rival->master.port, 0);
	} else {
		become(manager, SM_DISCOVERING);
		begin_sweep(manager);
	}
}

static void hear_answer(struct model_manager *manager, const struct model_mad *mad)
{
	struct model_rival *rival = manager->rival;
	const uint8_t *info = mad->bytes + AT_DATA;
	struct rank other = { addressed(mad->from), info[AT_ROLE] >> 4 };
	enum sm_state state = info[AT_ROLE] & 15;

	if (mad_status(mad) || mad_modifier(mad) || get_be(info, 8) != other.port->guid ||
	    !accepts_key(rival, info) || state == SM_NOT_ACTIVE)
		return;
	if (rival->sweeping) {
		if (state == SM_MASTER)
			rival->master = other;
		if (outranks(other, rival->best))
			rival->best = other;
	} else if (rival->state == SM_STANDBY &&
		   (state == SM_MASTER || outranks(other, rival->self))) {
		rival->missed_polls = 0;
		if (outranks(rival->self, other))
			trap_raise(manager->port, TRAP_PRIORITY);
	}
}

static uint16_t obey(struct model_manager *manager, const struct model_mad *mad)
{
	struct model_rival *rival = manager->rival;

	if (mad_modifier(mad) != SM_HANDOVER)
		return mad_modifier(mad) == SM_ACKNOWLEDGE && rival->state == SM_STANDBY ? 0 : 7;
	if ((mad->bytes[AT_DATA + AT_ROLE] & 15) != SM_MASTER)
		return 7;
	if (rival->state != SM_DISCOVERING)
		become(manager, SM_MASTER);
	begin_sweep(manager);
	return STATUS_OK;
}

/* Returns whether the request has gone on as its own answer. */
static bool answer(struct model_manager *manager, struct model_mad *mad)
{
	struct model_rival *rival = manager->rival;
	uint16_t status = STATUS_OK;

	if (mad_method(mad) == UMAD_METHOD_SET) {
		if (!accepts_key(rival, mad->bytes + AT_DATA))
			return false;
		status = obey(manager, mad);
	}
	show_self(rival, mad->bytes + AT_DATA);
	wire_answer(mad, status);
	return true;
}

static void take_trap(struct model_manager *manager, struct model_mad *mad)
{
	mad->to = mad->from;
	trap_repress(mad);
	if (manager->rival->state == SM_MASTER && !manager->rival->sweeping)
		begin_sweep(manager);
}

void rival_receive(struct model_manager *manager, struct model_mad *mad)
{
	bool heard = !manager->stalled && !mad->undelivered && is_smp(mad);

	if (heard && is_response(mad))
		hear_answer(manager, mad);
	else if (heard && mad_method(mad) == UMAD_METHOD_TRAP)
		take_trap(manager, mad);
	else if (heard && answer(manager, mad))
		return;
	free(mad);
}

struct model_manager *model_start_rival(struct model_port *port, uint8_t priority, uint64_t sm_key)
{
	return model_start_rival_as(
		port, (struct model_manners){ .priority = priority, .sm_key = sm_key });
}

struct model_manager *model_start_rival_as(struct model_port *port, struct model_manners manners)
{
	struct model_manager *manager = process_open(port);

	manager->rival = zeroed(sizeof(*manager->rival));
	*manager->rival = (struct model_rival){
		.timer = { .fire = tick, .subject = manager },
		.self = { port, manners.priority },
		.manners = manners,
		.state = SM_DISCOVERING,
	};
	trap_raise(port, TRAP_CAPABILITIES);
	begin_sweep(manager);
	return manager;
}

bool rival_is_busy(const struct model_manager *manager)
{
	return manager->rival->sweeping && !manager->stalled;
}

void rival_free(struct model_manager *manager)
{
	if (manager->rival)
		timer_clear(model_of(manager->port), &manager->rival->timer);
	free(manager->rival);
	manager->rival = NULL;
}
