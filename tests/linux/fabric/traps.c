/* Traps 128 and 144, which a node repeats until they are repressed. */
#include <string.h>

#include "tests/linux/fabric/fabric.h"

#define TRAP_INTERVAL 1.0

/* It replaces any trap that is still waiting to be repressed. */
void raise_trap(struct node *node, int number, bool new_description)
{
	static uint64_t tid = 0x7ea9ULL << 40; /* a repress must echo the upper half too */
	struct port *own = end_port(node);
	uint8_t *notice = node->trap.data;

	if (!GET(own, SMLID))
		return;
	node->trap = (struct umad_smp){ .base_version = 1,
					.mgmt_class = UMAD_CLASS_SUBN_LID_ROUTED,
					.class_version = 1,
					.method = UMAD_METHOD_TRAP,
					.tid = htobe64(++tid),
					.attr_id = htobe16(UMAD_ATTR_NOTICE) };
	mad_set_field(notice, 0, IB_NOTICE_IS_GENERIC_F, 1);
	mad_set_field(notice, 0, IB_NOTICE_TYPE_F, number == 128 ? 1 : 4);
	mad_set_field(notice, 0, IB_NOTICE_PRODUCER_F, is_switch(node) ? 2 : 1);
	mad_set_field(notice, 0, IB_NOTICE_TRAP_NUMBER_F, number);
	mad_set_field(notice, 0, IB_NOTICE_ISSUER_LID_F, GET(own, LID));
	if (number == 128) {
		mad_set_field(notice, 0, IB_NOTICE_DATA_LID_F, GET(own, LID));
	} else {
		mad_set_field(notice, 0, IB_NOTICE_DATA_144_LID_F, GET(own, LID));
		mad_set_field(notice, 0, IB_NOTICE_DATA_144_CAPMASK_F, GET(own, CAPMASK));
		notice[15] = notice[21] = new_description;
	}
	node->trap_due = now();
}

void send_trap_if_due(struct node *node, double time)
{
	if (!node->trap_due || node->trap_due > time)
		return;
	struct message trap = { .head = { .dlid = GET(end_port(node), SMLID),
					  .slid = GET(end_port(node), LID),
					  .length = MAD_BYTES } };

	node->trap_due = time + TRAP_INTERVAL;
	memcpy(trap.data, &node->trap, MAD_BYTES);
	send_from(node, &trap);
}
