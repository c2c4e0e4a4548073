/* Represses every trap, and has the next sweep read the node that sent it. */
#include "sm/discover/internal.h"

/* Offsets in a Notice. */
enum { FIRST_LID = 12, PORT_NUMBER = 14, SECOND_LID = 14, SYSTEM_GUID = 16 };

static void repress(struct discovery *discovery, const struct packet *trap,
		    const struct port *sender)
{
	struct outgoing out;

	smp_reply(&out, trap, UMAD_METHOD_TRAP_REPRESS, 0);
	out.smp.mkey = htobe64(m_key_guess(discovery->scheduler, sender, 0));
	if (!trap->address.lid && sender)
		out.packet.address.lid = htobe16(lid_shown(sender));
	context_send(discovery->context, &out.packet, 0, 0);
}

static struct label label_at_lid(const struct discovery *discovery, const uint8_t *lid_bytes)
{
	unsigned int lid = get_be(lid_bytes, 2);
	const struct port *port = fabric_port_at_lid(discovery->fabric, lid);
	struct label label;

	if (port)
		return port_label(port);
	snprintf(label.text, sizeof(label.text), "LID %u", lid);
	return label;
}

static void take_link_errors(struct discovery *discovery, struct port *sender,
			     const uint8_t *notice, const char *what)
{
	const struct node *node = sender->node;

	if (is_switch(node) && notice[PORT_NUMBER] <= node->port_count)
		sender = &node->ports[notice[PORT_NUMBER]];
	report_at(discovery->context, sender, SEVERITY_WARNING, EVENT_TRAP, "%s reports %s",
		  port_label(sender).text, what);
	flapping_note_errors(discovery, sender);
}

static void report_bad_key(struct discovery *discovery, const struct port *sender,
			   const uint8_t *notice, const char *key)
{
	report_at(discovery->context, sender, SEVERITY_WARNING, EVENT_TRAP,
		  "%s dropped a packet from %s to %s for its %s", port_label(sender).text,
		  label_at_lid(discovery, notice + FIRST_LID).text,
		  label_at_lid(discovery, notice + SECOND_LID).text, key);
}

static void read_soon(struct discovery *discovery, struct port *sender, enum task_id task)
{
	cause_name(discovery->context, "a trap from %s", port_label(sender).text);
	task_defer(discovery->scheduler, sender, task);
}

/* The trap's flags are optional, so all that may have changed is read. */
static void take_local_change(struct discovery *discovery, struct port *sender)
{
	read_soon(discovery, sender, TASK_READ_NAME);
	read_soon(discovery, sender, sender->number ? TASK_READ_PORT : TASK_READ_SWITCH);
	if (!sender->number)
		switch_doubt_ports(sender->node);
	if (peer_at(discovery->election, sender))
		read_soon(discovery, sender, TASK_READ_MANAGER);
}

static void take_notice(struct discovery *discovery, struct port *sender, const uint8_t *notice)
{
	switch (field(notice, IB_NOTICE_TRAP_NUMBER_F)) {
	case UMAD_SM_LINK_STATE_CHANGED_TRAP:
		if (sender->number)
			break;
		read_soon(discovery, sender, TASK_READ_SWITCH);
		if (tasks_of(sender)->deferred && !switch_has_hosts(sender->node))
			change_note(discovery->context, CHANGE_TRUNK_TRAP);
		break;
	case UMAD_SM_LOCAL_CHANGES_TRAP:
		take_local_change(discovery, sender);
		break;
	case UMAD_SM_SYS_IMG_GUID_CHANGED_TRAP:
		set_field64(sender->node->info, IB_NODE_SYSTEM_GUID_F,
			    get_be(notice + SYSTEM_GUID, 8));
		break;
	case UMAD_SM_LINK_INTEGRITY_THRESHOLD_TRAP:
		take_link_errors(discovery, sender, notice, "many errors on its link");
		break;
	case UMAD_SM_BUFFER_OVERRUN_THRESHOLD_TRAP:
		take_link_errors(discovery, sender, notice, "buffer overruns");
		break;
	case UMAD_SM_WATCHDOG_TIMER_EXPIRED_TRAP:
		take_link_errors(discovery, sender, notice, "that its flow control has stopped");
		break;
	case UMAD_SM_BAD_MKEY_TRAP:
		report_at(discovery->context, sender, SEVERITY_WARNING, EVENT_TRAP,
			  "%s was sent a wrong M_Key", port_label(sender).text);
		/*
		 * The wrong key has started the port's M_Key lease, which only a request with the
		 * right key stops.
		 */
		read_soon(discovery, sender, TASK_READ_PORT);
		break;
	case UMAD_SM_BAD_PKEY_TRAP:
	case UMAD_SM_BAD_SWITCH_PKEY_TRAP:
		report_bad_key(discovery, sender, notice, "P_Key");
		break;
	case UMAD_SM_BAD_QKEY_TRAP:
		report_bad_key(discovery, sender, notice, "Q_Key");
		break;
	default:
		break;
	}
}

void trap_receive(struct discovery *discovery, const struct packet *packet)
{
	const struct umad_smp *smp = smp_of(packet);
	unsigned int lid = be16toh(packet->address.lid);
	struct port *sender =
		lid ? fabric_port_at_lid(discovery->fabric, lid) : discovery->fabric->local;

	discovery->context->totals.traps++;
	repress(discovery, packet, sender);
	if (be16toh(smp->attr_id) != UMAD_ATTR_NOTICE ||
	    election_state(discovery->election) != SM_MASTER)
		return;
	if (!field(smp->data, IB_NOTICE_IS_GENERIC_F))
		virtual_take_notice(discovery->vendor, sender, smp->data);
	else if (!sender || !is_attached(sender))
		light_sweep_soon(discovery);
	else if (sender->node->unresponsive)
		task_add(discovery->scheduler, sender, TASK_CHECK_STATE);
	else
		take_notice(discovery, sender, smp->data);
}
