/* How a MAD crosses the fabric: by directed route or by LID, through queues, and not always. */
#include "tests/model/private.h"

struct model_mad *mad_create(size_t length)
{
	struct model_mad *mad = zeroed(sizeof(*mad) + later(length, MAD_SIZE));

	mad->length = length;
	return mad;
}

struct model_mad *mad_copy(const struct model_mad *mad)
{
	size_t size = sizeof(*mad) + later(mad->length, MAD_SIZE);
	struct model_mad *copy = memcpy(resized(NULL, size), mad, size);

	copy->timer.place = 0;
	return copy;
}

void mad_append(struct model_mad **first, struct model_mad **last, struct model_mad *mad)
{
	mad->next = NULL;
	*(*first ? &(*last)->next : first) = mad;
	*last = mad;
}

void mads_free(struct model_mad *first)
{
	for (struct model_mad *next; first; first = next) {
		next = first->next;
		free(first);
	}
}

/* The entry that admits a packet with that key, or -1. Two limited members cannot talk. */
int pkey_index(const struct model_port *port, uint16_t pkey)
{
	for (int i = 0; i < port->pkey_cap; i++) {
		uint16_t held = port->set.pkeys[i];

		if ((held & 0x7fff) && !((held ^ pkey) & 0x7fff) && ((held | pkey) & 0x8000))
			return i;
	}
	return -1;
}

/* A switch port lets by the very key that it holds, or a limited one of a full key. */
static bool passes_filter(const struct model_port *port, uint16_t pkey)
{
	for (int i = 0; i < port->pkey_cap; i++)
		if (port->set.pkeys[i] == pkey || port->set.pkeys[i] == (pkey | 0x8000))
			return true;
	return false;
}

static bool drops(const struct model_node *node)
{
	return node->loss && model_random(node->model, 1000) < node->loss;
}

static bool cross(const struct model_port *out, unsigned int input, struct journey *journey)
{
	static const uint16_t lane_gbps_doubled[] = { 5, 10, 20, 28, 50, 100, 200, 400 };
	static const uint8_t vl_counts[] = { 0, 1, 2, 4, 8, 15 };
	const struct model_port *in = out->peer;

	if (!has_link(out) || (journey->lossy && drops(in->node)))
		return false;
	journey->hops++;
	if (journey->management)
		return true;
	journey->changed_at =
		later(journey->changed_at, later(out->fell_at, out->node->rerouted_at));
	journey->mtu = lower(journey->mtu, out->set.mtu);
	journey->gbps =
		lower(journey->gbps, lane_gbps_doubled[link_speed(out)] * link_lanes(out) / 2);
	return link_carries_data(out) &&
	       model_vl(out, input, journey->sl) < vl_counts[operational_vls(out)] &&
	       (!out->set.enforce_out || pkey_index(out, journey->pkey) >= 0) &&
	       (!in->set.enforce_in || passes_filter(in, journey->pkey));
}

static bool takes_data(const struct model_port *port)
{
	return port->state == PORT_ACTIVE || is_base_port0(port);
}

struct model_port *travel(struct model_port *from, struct journey *journey)
{
	struct model_port *at = from;

	journey->mtu = journey->gbps = UINT16_MAX;
	if (!journey->management && !takes_data(from))
		return NULL;
	if (!on_switch(from) && !owns_lid(from, journey->dlid)) {
		if (!cross(from, 0, journey))
			return NULL;
		at = from->peer;
	}
	while (on_switch(at)) {
		unsigned int number = model_lft(at->node, journey->dlid);

		if (number == 0 || (at == from && owns_lid(from, journey->dlid)))
			break;
		if (number > at->node->port_count || journey->hops > MAX_HOPS ||
		    !cross(&at->node->ports[number], at->number, journey))
			return NULL;
		at = at->node->ports[number].peer;
	}
	struct model_port *end = addressed(at);

	if (!owns_lid(end, journey->dlid))
		return NULL;
	return journey->management || (takes_data(end) && pkey_index(end, journey->pkey) >= 0)
		       ? at
		       : NULL;
}

/*
 * A route is followed when the MAD is sent, so queues are reckoned in the order of sending: by a
 * time that leaves out what is spent under way.
 */
struct passage {
	uint64_t queued_until, under_way;
};

/* Waits for a turn at something that serves one at a time; false if too many wait already. */
static bool take_turn(struct model *model, uint64_t *free_at, uint64_t service,
		      struct passage *time)
{
	if (*free_at > time->queued_until + service * model->queue_depth) {
		model->overflows++;
		return false;
	}
	time->queued_until = later(*free_at, time->queued_until);
	time->under_way += service;
	*free_at = time->queued_until + service;
	return true;
}

/* Both directions return the port by which it comes in. The way out fills in the way back. */
static struct model_port *follow_route(struct model_mad *mad, struct passage *time)
{
	struct model *model = model_of(mad->from);
	struct model_port *at = mad->from;
	uint8_t *out_path = mad->bytes + AT_PATH, *back_path = out_path + 64;
	unsigned int hops = mad->bytes[AT_HOPS];
	bool back = is_response(mad);

	for (unsigned int hop = 1; hop <= hops && hop <= MAX_HOPS; hop++) {
		struct model_node *node = at->node;
		unsigned int number = back ? back_path[hops + 1 - hop] : out_path[hop];

		if (!on_switch(at) && (hop > 1 || number != at->number))
			return NULL;
		if (number > node->port_count || !has_link(&node->ports[number]))
			return NULL;
		if (hop > 1 && !back &&
		    !take_turn(model, &node->relay_free_at, model->relay_time, time))
			return NULL;
		mad->misled |= mad->sender && cable_may_mislead(&node->ports[number], mad->sender);
		at = node->ports[number].peer;
		if (drops(at->node))
			return NULL;
		if (!back)
			back_path[hop] = at->number;
		time->under_way += model->hop_time;
	}
	return at;
}

static struct model_port *follow_tables(struct model_mad *mad, struct passage *time)
{
	struct journey journey = { mad->dlid, mad->pkey, mad->sl, is_smp(mad), .lossy = true };
	struct model_port *to = travel(addressed(mad->from), &journey);

	time->under_way += journey.hops * model_of(mad->from)->hop_time;
	return is_smp(mad) || mad->qkey == GSI_QKEY ? to : NULL;
}

static bool is_for_agent(const struct model_mad *mad)
{
	if (is_response(mad) || mad_class(mad) == CLASS_SA)
		return false;
	return !is_smp(mad) ||
	       (mad_method(mad) != UMAD_METHOD_TRAP && mad_attribute(mad) != UMAD_SM_ATTR_SM_INFO);
}

void mad_arrive(struct model *model, void *subject)
{
	struct model_mad *mad = subject;
	bool by_manager = !(get_be(mad->bytes + AT_TID, 4) & TID_FLAG);

	(void)model;
	if (mad->to->node->off || mad->to->node->resets != mad->resets)
		free(mad);
	else if (is_for_agent(mad))
		agent_receive(mad);
	else if (is_response(mad) ? by_manager : mad_method(mad) != UMAD_METHOD_REPORT)
		kernel_receive(mad);
	else
		client_receive(mad);
}

static enum model_fate draw_fate(struct model *model, struct model_mad *mad)
{
	enum model_fate fate = model->meddle ? model->meddle(model, mad) : FATE_DELIVER;

	for (int other = FATE_LOSE; other < FATE_COUNT && fate == FATE_DELIVER; other++)
		if (model->noise[other] && model_random(model, 1000) < model->noise[other])
			fate = other;
	return fate;
}

static void describe(const struct model_mad *mad)
{
	static const char *const fates[] = { "",      " lost",  " late",     " doubled",
					     " busy", " wrong", " vanished", " feigned" };

	narrate(model_of(mad->from),
		"  %s > %s[%d] class %x method %x attribute %x modifier %x status %x%s",
		mad->from->node->name, mad->to ? mad->to->node->name : "nowhere",
		mad->to ? mad->to->number : 0, mad_class(mad), mad_method(mad), mad_attribute(mad),
		mad_modifier(mad), mad_status(mad), fates[mad->fate]);
}

static void land(struct model *model, struct model_mad *mad, struct passage time)
{
	if (mad->fate == FATE_DELAY) {
		time.under_way +=
			model_random(model, (is_for_agent(mad) ? 20 : 600) * MILLISECONDS);
	} else if (is_for_agent(mad) &&
		   !take_turn(model, &mad->to->node->agent_free_at, model->agent_time, &time)) {
		free(mad);
		return;
	}
	mad->resets = mad->to->node->resets;
	mad->timer = (struct model_timer){ .fire = mad_arrive, .subject = mad };
	timer_set(model, &mad->timer, time.queued_until + time.under_way);
}

static void add_to_digest(struct model *model, const struct model_mad *mad)
{
	const uint64_t prime = UINT64_C(0x100000001b3);
	uint64_t digest = (model->digest ^ model->now ^ (uint64_t)mad->dlid << 48) * prime;

	for (size_t at = 0; at + 8 <= mad->length; at += 8)
		digest = (digest ^ digest >> 29 ^ get_be(mad->bytes + at, 8)) * prime;
	model->digest = digest;
}

bool wire_send(struct model_mad *mad, uint64_t delay)
{
	struct model *model = model_of(mad->from);
	struct passage time = { model->now + delay, 1 };

	model->mads++;
	if (mad->sender)
		add_to_digest(model, mad);
	mad->to = (mad_class(mad) == CLASS_DIRECTED ? follow_route : follow_tables)(mad, &time);
	enum model_fate fate = mad->fate = mad->to ? draw_fate(model, mad) : FATE_LOSE;

	if (model->verbose > 1)
		describe(mad);
	if (fate == FATE_LOSE || fate == FATE_VANISH) {
		free(mad);
		return fate == FATE_LOSE;
	}
	if (mad->sender)
		watch_writer(mad->sender, mad);
	if (fate == FATE_WRONG && is_response(mad) && mad_class(mad) != CLASS_SA) {
		mad->bytes[model_random(model, 2) ? 17 : 23] ^= 1;
		memset(mad->bytes + AT_DATA, 0xa5, 64);
	}
	if (fate == FATE_DOUBLE)
		land(model, mad_copy(mad), time);
	land(model, mad, time);
	return true;
}

void wire_answer(struct model_mad *mad, uint16_t status)
{
	uint16_t asker = mad->slid;

	mad->bytes[3] = mad_method(mad) == UMAD_METHOD_SET ? 0x81 : mad_method(mad) | 0x80;
	put_be(mad->bytes + 4, 2, status | (mad_class(mad) == CLASS_DIRECTED ? 0x8000 : 0));
	mad->from = mad->to;
	mad->slid = mad->dlid;
	mad->dlid = asker;
	mad->target_qp = mad->source_qp;
	mad->source_qp = !is_smp(mad);
	mad->sender = NULL;
	if (!is_smp(mad)) {
		const struct model_port *end = addressed(mad->from);
		int index = pkey_index(end, mad->pkey);

		mad->pkey = index < 0 ? 0 : end->set.pkeys[index];
	}
	wire_send(mad, 0);
}
