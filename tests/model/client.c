/* Requests from ports that are not managers, and the checks that their kernel makes on a reply. */
#include "tests/model/private.h"

static uint16_t default_pkey(const struct model_port *port)
{
	int index = pkey_index(port, 0x7fff);

	return index < 0 ? 0x7fff : port->set.pkeys[index];
}

struct model_mad *model_request(struct model_port *from, uint8_t mgmt_class, uint8_t method,
				uint16_t attribute, size_t length)
{
	struct model_mad *mad = mad_create(length);

	mad->bytes[0] = 1;
	mad->bytes[1] = mgmt_class;
	mad->bytes[2] = mgmt_class == CLASS_SA || mgmt_class == CLASS_CONGESTION ? 2 : 1;
	mad->bytes[3] = method;
	put_be(mad->bytes + 16, 2, attribute);
	mad->from = from;
	mad->slid = from->set.lid;
	mad->dlid = from->set.sm_lid;
	mad->sl = from->set.sm_sl;
	mad->pkey = default_pkey(from);
	mad->source_qp = mad->target_qp = !is_smp(mad);
	mad->qkey = GSI_QKEY;
	return mad;
}

struct model_mad *model_sa_request(struct model_port *from, uint8_t method, uint16_t attribute,
				   uint64_t mask, const void *record, size_t size)
{
	struct model_mad *mad = model_request(from, CLASS_SA, method, attribute, MAD_SIZE);

	put_be(mad->bytes + 48, 8, mask);
	if (size)
		memcpy(mad->bytes + AT_RECORD, record, size);
	return mad;
}

bool model_aim(struct model_mad *mad, struct model_port *target)
{
	unsigned int hops = 0;

	if (!is_within_sight(mad->from, target))
		return false;
	for (struct model_port *at = target; at != mad->from; at = addressed(at->reached_from))
		hops++;
	if (hops > MAX_HOPS)
		return false;
	mad->bytes[AT_HOPS] = hops;
	for (struct model_port *at = target; at != mad->from; at = addressed(at->reached_from))
		mad->bytes[AT_PATH + hops--] = at->reached_from->number;
	mad->dlid = PERMISSIVE_LID;
	put_be(mad->bytes + 32, 4, UINT32_MAX);
	return true;
}

/* The upper half of a TID is ours to choose, so it carries what the reply has to match. */
static uint32_t address_digest(const struct model_mad *mad, uint32_t qp, uint16_t far_lid)
{
	bool in_default = (mad->pkey & 0x7fff) == 0x7fff;

	if (is_smp(mad))
		return TID_FLAG;
	return TID_FLAG | mad->grh << 29 | in_default << 28 | mad->sl << 24 | (qp & 255) << 16 |
	       far_lid;
}

void client_send(struct model_mad *mad, uint32_t tid)
{
	put_be(mad->bytes + AT_TID, 4, address_digest(mad, mad->source_qp, mad->dlid));
	put_be(mad->bytes + AT_TID + 4, 4, tid);
	wire_send(mad, 0);
}

void model_send(struct model_mad *mad)
{
	client_send(mad, ++model_of(mad->from)->own->serial);
}

void client_receive(struct model_mad *mad)
{
	struct model_port *port = addressed(mad->to);

	if (!is_response(mad)) {
		if (!port->node->mute)
			wire_answer(mad_copy(mad), STATUS_OK);
		mad_append(&port->inbox, &port->inbox_last, mad);
	} else if (get_be(mad->bytes + AT_TID, 4) !=
		   address_digest(mad, mad->target_qp, mad->slid)) {
		/* The manager's LID may have changed since it was asked. */
		if (get_be(mad->bytes + AT_TID, 2) != address_digest(mad, mad->target_qp, 0) >> 16)
			violate(model_of(port), RULE_BAD_REPLY,
				"a reply to %s is not addressed as it asked", port->node->name);
		free(mad);
	} else if (get_be(mad->bytes + AT_TID + 4, 4) & TID_FLAG) {
		host_receive(mad);
		free(mad);
	} else {
		mad_append(&port->inbox, &port->inbox_last, mad);
	}
}

static const struct model_mad *hand_out(struct model_port *port, struct model_mad *previous)
{
	struct model_private *own = model_of(port)->own;
	struct model_mad **link = previous ? &previous->next : &port->inbox;
	struct model_mad *mad = *link, **kept = &own->answers[own->answer_count++ % KEPT_ANSWERS];

	*link = mad->next;
	if (port->inbox_last == mad)
		port->inbox_last = previous;
	free(*kept);
	return *kept = mad;
}

const struct model_mad *model_receive(struct model_port *port)
{
	return port->inbox ? hand_out(port, NULL) : NULL;
}

const struct model_mad *model_ask(struct model_mad *mad)
{
	struct model_port *port = mad->from;
	struct model *model = model_of(port);
	uint64_t limit = model->now + SECONDS;
	uint32_t tid = ++model->own->serial;
	struct model_mad *previous = port->inbox ? port->inbox_last : NULL;

	client_send(mad, tid);
	while (model_step(model, limit)) {
		struct model_mad *next = previous ? previous->next : port->inbox;

		if (next && is_response(next) && get_be(next->bytes + AT_TID + 4, 4) == tid)
			return hand_out(port, previous);
		if (next)
			previous = next;
	}
	return NULL;
}
