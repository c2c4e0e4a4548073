/* Packets go where the manager's tables send them, and nowhere else. */
#include <stdlib.h>

#include "tests/linux/fabric/fabric.h"

enum { MOST_HOPS = 16 };

static void arrive(struct port *entry, struct message *packet, int hops);

static bool drop(const struct port *port, const struct message *packet, const char *why)
{
	note(port->node, "port %d drops %#x to %#x: %s", port->number, packet->head.slid,
	     packet->head.dlid, why);
	return false;
}

static bool is_smp(const struct message *packet)
{
	return packet->head.dest_qp == 0;
}

static bool is_directed(const struct message *packet)
{
	return is_smp(packet) && packet->data[1] == UMAD_CLASS_SUBN_DIRECTED_ROUTE;
}

static bool holds_pkey(const struct port *port, uint16_t pkey)
{
	for (int i = 0; i < PKEYS; i++)
		if (pkeys_match(pkey, be16toh(port->tables.pkeys[i])))
			return true;
	return false;
}

/* Inbound, a switch port lets a host use the keys that it has, and no better ones. */
static bool may_use_pkey(const struct port *port, uint16_t pkey)
{
	return holds_pkey(port, pkey & 0x7fff) ||
	       (pkey < 0x8000 && holds_pkey(port, pkey | 0x8000));
}

static bool may_cross(struct port *exit, int input, const struct message *packet)
{
	const struct header *head = &packet->head;
	struct port *far = exit->peer;
	unsigned lane = exit->lanes[input][head->sl / 2] >> (head->sl % 2 ? 0 : 4) & 15;

	if (GET(exit, STATE) == DOWN)
		return drop(exit, packet, "no link");
	if (head->dest_qp <= 1 && rand() % 100 < exit->node->percent_lost)
		return drop(exit, packet, "bad luck");
	if (is_smp(packet))
		return true;
	if (GET(exit, STATE) != ACTIVE || GET(far, STATE) < ARMED)
		return drop(exit, packet, "not active");
	if (head->length > 128 << GET(exit, NEIGHBOR_MTU))
		return drop(exit, packet, "above the MTU");
	if (lane >= 1U << (GET(exit, OPER_VLS) - 1) || GET(exit, OPER_VLS) != GET(far, OPER_VLS))
		return drop(exit, packet, "no such lane");
	if (is_switch(exit->node) && GET(exit, PART_EN_OUTB) && !holds_pkey(exit, head->pkey))
		return drop(exit, packet, "outbound P_Key");
	if (is_switch(far->node) && GET(far, PART_EN_INB) && !may_use_pkey(far, head->pkey))
		return drop(far, packet, "inbound P_Key");
	return true;
}

static void leave(struct port *entry, unsigned number, struct message *packet, int hops)
{
	struct port *exit = &entry->node->ports[number <= SWITCH_PORTS ? number : 0];

	if (!exit->peer)
		drop(entry, packet, "no route");
	else if (hops > MOST_HOPS)
		drop(entry, packet, "loop");
	else if (may_cross(exit, is_switch(exit->node) ? entry->number : 0, packet))
		arrive(exit->peer, packet, hops + 1);
}

static bool has_lid(struct port *port, unsigned lid)
{
	return lid >> GET(port, LMC) == GET(port, LID) >> GET(port, LMC);
}

/* Only routes that are directed from end to end. */
static void direct(struct port *entry, struct message *packet)
{
	struct umad_smp *smp = (struct umad_smp *)packet->data;

	if (smp->dr_slid != PERMISSIVE || smp->dr_dlid != PERMISSIVE || !smp->hop_ptr ||
	    smp->hop_ptr > smp->hop_cnt || smp->hop_cnt >= UMAD_SMP_MAX_HOPS) {
		drop(entry, packet, "bad directed route");
	} else if (be16toh(smp->status) & UMAD_SMP_DIRECTION) {
		leave(entry, smp->return_path[--smp->hop_ptr], packet, 0);
	} else {
		smp->return_path[smp->hop_ptr] = entry->number;
		if (smp->hop_ptr < smp->hop_cnt)
			leave(entry, smp->initial_path[++smp->hop_ptr], packet, 0);
		else if (answer(entry, packet->data))
			leave(entry, entry->number, packet, 0);
	}
}

static void replicate(struct port *entry, struct message *packet, int hops)
{
	struct node *node = entry->node;
	unsigned row = packet->head.dlid - FIRST_MLID, top = SWITCH_GET(node, MCAST_FDB_TOP);

	if (row >= MLIDS || (top && packet->head.dlid > top)) {
		drop(entry, packet, "above MulticastFDBTop");
		return;
	}
	for (int i = 1; i <= SWITCH_PORTS; i++)
		if (i != entry->number && be16toh(node->mft[i / 16][row]) >> i % 16 & 1)
			leave(entry, i, packet, hops);
}

static void to_switch_itself(struct port *entry, struct message *packet)
{
	struct header *head = &packet->head;
	struct port *own = end_port(entry->node);

	if (!has_lid(own, head->dlid) || head->dest_qp > 1 || head->length != MAD_BYTES)
		drop(own, packet, "not for this switch");
	else if (!is_smp(packet) && (GET(own, STATE) != ACTIVE || !holds_pkey(own, head->pkey)))
		drop(own, packet, "not active, or no such P_Key");
	else if (answer(entry, packet->data)) {
		*head = (struct header){ .sl = head->sl,
					 .dlid = head->slid,
					 .slid = head->dlid,
					 .pkey = be16toh(own->tables.pkeys[0]),
					 .length = MAD_BYTES,
					 .dest_qp = head->source_qp,
					 .source_qp = head->dest_qp,
					 .qkey = UMAD_QKEY };
		arrive(own, packet, 0);
	}
}

static void arrive(struct port *entry, struct message *packet, int hops)
{
	struct node *node = entry->node;
	unsigned dlid = packet->head.dlid;

	if (!is_switch(node)) {
		if (dlid >= FIRST_MLID || has_lid(entry, dlid))
			to_driver(node, packet);
		else
			drop(entry, packet, "wrong LID");
	} else if (is_directed(packet)) {
		direct(entry, packet);
	} else if (dlid >= FIRST_MLID) {
		replicate(entry, packet, hops);
	} else if (dlid > SWITCH_GET(node, LINEAR_FDB_TOP)) {
		drop(entry, packet, "above LinearFDBTop");
	} else if (node->lft[dlid] == 0) {
		to_switch_itself(entry, packet);
	} else {
		leave(entry, node->lft[dlid], packet, hops);
	}
}

void send_from(struct node *node, struct message *packet)
{
	struct port *own = end_port(node);
	struct umad_hdr *mad = (struct umad_hdr *)packet->data;

	if (packet->head.dest_qp == 1 || (is_smp(packet) && mad->method == UMAD_METHOD_TRAP))
		note(node, "sends to %#x class %#x method %#x attribute %#x status %#x tid %x",
		     packet->head.dlid, mad->mgmt_class, mad->method, be16toh(mad->attr_id),
		     be16toh(mad->status), (unsigned)be64toh(mad->tid));
	if (is_directed(packet) && packet->head.dlid == PERMISSIVE)
		packet->head.slid = PERMISSIVE;
	if (is_switch(node) || (packet->head.dlid < FIRST_MLID && has_lid(own, packet->head.dlid)))
		arrive(own, packet, 0);
	else
		leave(own, 1, packet, 0);
}
