/* Represses every trap, and sends the next round to where it came from. */
#include "sm/core/traps.h"

#include "sm/core/manager.h"
#include "sm/sweep/flapping.h"
#include "sm/sweep/vendor_virtual.h"

/* Offsets in a Notice. */
enum { FIRST_LID = 12, PORT_NUMBER = 14, SECOND_LID = 14, SYSTEM_GUID = 16 };

static void repress(struct sm *sm, const struct packet *trap, const struct port *sender)
{
	struct outgoing out;

	smp_reply(&out, trap, UMAD_METHOD_TRAP_REPRESS, 0);
	out.smp.mkey = htobe64(keys_guess(sm, sender, 0));
	if (!trap->address.lid && sender)
		out.packet.address.lid = htobe16(lid_shown(sender));
	sm->host.send(sm->host.context, &out.packet, 0, 0);
}

static struct label label_at_lid(const struct sm *sm, const uint8_t *lid_bytes)
{
	unsigned int lid = get_be(lid_bytes, 2);
	const struct port *port = fabric_port_at_lid(&sm->fabric, lid);
	struct label label;

	if (port)
		return port_label(port);
	snprintf(label.text, sizeof(label.text), "LID %u", lid);
	return label;
}

static void take_link_errors(struct sm *sm, struct port *sender, const uint8_t *notice,
			     const char *what)
{
	const struct node *node = sender->node;

	if (is_switch(node) && notice[PORT_NUMBER] <= node->port_count)
		sender = &node->ports[notice[PORT_NUMBER]];
	report(sm, SEVERITY_WARNING, EVENT_TRAP, "%s reports %s", port_label(sender).text, what);
	flapping_note_errors(sm, sender);
}

static void report_bad_key(struct sm *sm, const struct port *sender, const uint8_t *notice,
			   const char *key)
{
	report(sm, SEVERITY_WARNING, EVENT_TRAP, "%s dropped a packet from %s to %s for its %s",
	       port_label(sender).text, label_at_lid(sm, notice + FIRST_LID).text,
	       label_at_lid(sm, notice + SECOND_LID).text, key);
}

static void read_soon(struct sm *sm, struct port *sender, enum chore_id chore)
{
	round_cause(sm, "a trap from %s", port_label(sender).text);
	round_defer(sm, sender, chore);
}

/* The trap's flags are optional, so all that may have changed is read. */
static void take_local_change(struct sm *sm, struct port *sender)
{
	read_soon(sm, sender, CHORE_READ_NAME);
	read_soon(sm, sender, sender->number ? CHORE_READ_PORT : CHORE_READ_SWITCH);
	if (!sender->number)
		sender->node->tables->ports_unread = true;
	if (peer_at(sm, sender))
		read_soon(sm, sender, CHORE_READ_MANAGER);
}

static void take_notice(struct sm *sm, struct port *sender, const uint8_t *notice)
{
	switch (field(notice, IB_NOTICE_TRAP_NUMBER_F)) {
	case UMAD_SM_LINK_STATE_CHANGED_TRAP:
		if (!sender->number)
			read_soon(sm, sender, CHORE_READ_SWITCH);
		break;
	case UMAD_SM_LOCAL_CHANGES_TRAP:
		take_local_change(sm, sender);
		break;
	case UMAD_SM_SYS_IMG_GUID_CHANGED_TRAP:
		set_field64(sender->node->info, IB_NODE_SYSTEM_GUID_F,
			    get_be(notice + SYSTEM_GUID, 8));
		break;
	case UMAD_SM_LINK_INTEGRITY_THRESHOLD_TRAP:
		take_link_errors(sm, sender, notice, "many errors on its link");
		break;
	case UMAD_SM_BUFFER_OVERRUN_THRESHOLD_TRAP:
		take_link_errors(sm, sender, notice, "buffer overruns");
		break;
	case UMAD_SM_WATCHDOG_TIMER_EXPIRED_TRAP:
		take_link_errors(sm, sender, notice, "that its flow control has stopped");
		break;
	case UMAD_SM_BAD_MKEY_TRAP:
		report(sm, SEVERITY_WARNING, EVENT_TRAP, "%s was sent a wrong M_Key",
		       port_label(sender).text);
		/* That has started its lease, which only a request with the right key stops. */
		read_soon(sm, sender, CHORE_READ_PORT);
		break;
	case UMAD_SM_BAD_PKEY_TRAP:
	case UMAD_SM_BAD_SWITCH_PKEY_TRAP:
		report_bad_key(sm, sender, notice, "P_Key");
		break;
	case UMAD_SM_BAD_QKEY_TRAP:
		report_bad_key(sm, sender, notice, "Q_Key");
		break;
	default:
		break;
	}
}

void trap_receive(struct sm *sm, const struct packet *packet)
{
	const struct umad_smp *smp = smp_of(packet);
	unsigned int lid = be16toh(packet->address.lid);
	struct port *sender = lid ? fabric_port_at_lid(&sm->fabric, lid) : sm->fabric.local;

	sm->totals.traps++;
	repress(sm, packet, sender);
	if (be16toh(smp->attr_id) != UMAD_ATTR_NOTICE || sm->election.state != SM_MASTER)
		return;
	if (!field(smp->data, IB_NOTICE_IS_GENERIC_F))
		virtual_take_notice(sm, sender, smp->data);
	else if (!sender || !is_attached(sender))
		watch_sweep_soon(sm);
	else if (sender->node->silent)
		chore_add(sm, sender, CHORE_WATCH);
	else
		take_notice(sm, sender, smp->data);
}
