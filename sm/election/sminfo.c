/* What managers say to each other on the wire. */
#include "sm/election/sminfo.h"

#include "sm/election/election.h"

/* OpenSM ignores a trap that keeps coming less than 5 s apart. */
#define REMINDER_INTERVAL (6 * SECONDS)

enum { MESSAGE_TRIES = 3, REMINDERS = 3, PRIORITY_CHANGED = 8, NOTICE_INFORMATIONAL = 4 };
enum { NOTICE_144_OTHER_CHANGES = 15, NOTICE_144_FLAGS = 20 };

/* One that has stepped down stands again only when it has seen that no master is left. */
static bool keeps_out(const struct election *election)
{
	if (election->candidacy != CANDIDACY_STEPPED_DOWN)
		return false;
	return election->role == ROLE_STANDBY ? election->master_guid != 0
					      : election->waiting_since == NEVER;
}

void sminfo_describe(const struct election *election, uint8_t *data)
{
	/* No master hands back to a manager that says it is not active. */
	bool retired =
		election_is_inactive(election) || is_stopping(election) || keeps_out(election);

	memset(data, 0, SMP_DATA);
	set_field64(data, IB_SMINFO_GUID_F, election->context->platform.port_guid);
	set_field(data, IB_SMINFO_ACT_F,
		  (election->context->now - election->context->started) / SECONDS +
			  election->sminfo.answers);
	set_field(data, IB_SMINFO_PRIO_F, election->context->config->priority);
	set_field(data, IB_SMINFO_STATE_F, retired ? SM_NOT_ACTIVE : election_state(election));
}

static uint16_t status_of_set(struct election *election, const struct umad_smp *smp)
{
	uint64_t sender = field64(smp->data, IB_SMINFO_GUID_F);
	uint32_t control = be32toh(smp->attr_mod);

	if (!sm_key_is_accepted(election, field64(smp->data, IB_SMINFO_KEY_F))) {
		report(election->context, SEVERITY_WARNING, EVENT_TRAP,
		       "refused an order from a manager with another SM_Key");
		return UMAD_STATUS_INVALID_ATTR_VALUE;
	}
	if (control > SM_DISCOVER || sender == election->context->platform.port_guid ||
	    !election_obey(election, control, sender))
		return UMAD_STATUS_INVALID_ATTR_VALUE;
	return 0;
}

/* Of 0 hops if the request came by LID. */
static struct directed_route way_back(const struct umad_smp *smp)
{
	struct directed_route way = { 0 };

	if (smp->mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE && smp->hop_cnt <= MAX_HOPS)
		for (way.hops = 0; way.hops < smp->hop_cnt; way.hops++)
			way.ports[way.hops + 1] = smp->return_path[smp->hop_cnt - way.hops];
	return way;
}

/* The end port that a request came from, or NULL if we do not know the way. */
static const struct port *sender_of(const struct election *election, const struct packet *request)
{
	struct directed_route way = way_back(smp_of(request));

	return header_of(request)->mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE
		       ? dr_path_end(election->scheduler, &way)
		       : fabric_port_at_lid(election->fabric, be16toh(request->address.lid));
}

static void note_m_key_used(struct election *election, const struct packet *request)
{
	struct peer_manager *peer = peer_at(election, sender_of(election, request));

	if (peer)
		peer->proven_m_key = election->context->config->m_key;
}

static bool asks_for_piece(const struct umad_smp *smp)
{
	return smp->method == UMAD_METHOD_GET && be16toh(smp->attr_id) == UMAD_SM_ATTR_SM_INFO &&
	       (be32toh(smp->attr_mod) & COPY_PIECE) && copy_has_mark(smp->data);
}

/* OpenSM asks the moment that our port shows a manager, before we have read that port. */
void sminfo_answer(struct election *election, const struct packet *request)
{
	const struct umad_smp *smp = smp_of(request);
	const struct config *config = election->context->config;
	/* The port's agent leaves the M_Key check of this attribute to us. */
	bool has_m_key = !config->m_key || be64toh(smp->mkey) == config->m_key;
	bool is_set = smp->method == UMAD_METHOD_SET;
	uint16_t status = 0;
	struct outgoing out;

	if (!has_m_key && (is_set || config->m_key_protection > 1))
		return;
	if (config->m_key && has_m_key)
		note_m_key_used(election, request);
	if (asks_for_piece(smp)) {
		uint8_t piece[SMP_DATA] = { 0 };

		status = has_m_key ? fetch_answer(election, smp, piece)
				   : UMAD_STATUS_INVALID_ATTR_VALUE;
		smp_reply(&out, request, UMAD_METHOD_GET_RESP, status);
		memcpy(out.smp.data, piece, SMP_DATA);
		context_send(election->context, &out.packet, 0, 0);
		return;
	}
	if (be16toh(smp->attr_id) != UMAD_SM_ATTR_SM_INFO)
		status = UMAD_STATUS_ATTR_NOT_SUPPORTED;
	else if (is_set)
		status = status_of_set(election, smp);
	/*
	 * A master polls its standbys by directed route, so this one knows of us and needs no trap
	 * 144.
	 */
	if (smp->mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE &&
	    election_state(election) == SM_STANDBY)
		election->sminfo.reminders = 0;
	struct directed_route way = way_back(smp);

	if (way.hops && !is_set)
		election_note_asker(election, &way);
	election->sminfo.answers++;
	smp_reply(&out, request, UMAD_METHOD_GET_RESP, status);
	sminfo_describe(election, out.smp.data);
	if (!status && (has_m_key || !config->m_key_protection))
		set_field64(out.smp.data, IB_SMINFO_KEY_F, config->sm_key);
	if (!status && !is_set && has_m_key)
		copies_answer_poll(election, smp->data, out.smp.data);
	context_send(election->context, &out.packet, 0, 0);
}

void sminfo_send(struct election *election, struct peer_manager *peer, enum sm_control message)
{
	peer->message = message;
	/* A poll that is on its way would bring back the state from before. */
	scheduler_interrupt(election->scheduler, peer->port, BACKGROUND);
	task_add(election->scheduler, peer->port, TASK_POLL_MANAGER);
}

bool sminfo_note_handover(struct election *election, uint64_t sender)
{
	struct peer_manager *peer = peer_at(election, fabric_port(election->fabric, sender));
	bool is_new = election->sminfo.predecessor != sender;

	if (peer)
		peer->state = SM_STANDBY;
	election->sminfo.predecessor = sender;
	return is_new;
}

void sminfo_acknowledge(struct election *election)
{
	if (!election->sminfo.predecessor)
		return;
	struct peer_manager *peer =
		peer_at(election, fabric_port(election->fabric, election->sminfo.predecessor));
	if (peer && election_state(election) == SM_MASTER)
		sminfo_send(election, peer, SM_ACKNOWLEDGE);
	election->sminfo.predecessor = 0;
}

static bool ask_next(void *owner, struct port *port, struct request *request)
{
	struct election *election = owner;
	struct peer_manager *peer = peer_at(election, port);

	request->attribute = UMAD_SM_ATTR_SM_INFO;
	if (!peer || (!peer->message && request->step))
		return false;
	if (!peer->message) {
		copies_fill_poll(election, peer, request->data);
		return true;
	}
	request_set(request, UMAD_SM_ATTR_SM_INFO, peer->message);
	sminfo_describe(election, request->data);
	set_field64(request->data, IB_SMINFO_KEY_F, election->context->config->sm_key);
	/*
	 * OpenSM refuses a HANDOVER that does not show a master, and an ACKNOWLEDGE that does not
	 * show a standby.
	 */
	set_field(request->data, IB_SMINFO_STATE_F,
		  peer->message == SM_HANDOVER ? SM_MASTER : SM_STANDBY);
	return true;
}

static void report_state(struct election *election, const struct peer_manager *peer)
{
	static const char *const names[] = { "not active", "discovering", "standing by", "master" };
	const char *why_foreign = peer->hides_key
					  ? ", and has shown neither our SM_Key nor our M_Key"
					  : " and another SM_Key";

	if (peer->state != SM_DISCOVERING &&
	    (peer->state != SM_MASTER || election->context->config->dry_run || peer->foreign_key))
		report_at(election->context, peer->port,
			  peer->foreign_key ? SEVERITY_WARNING : SEVERITY_INFO, EVENT_MANAGER,
			  "the manager on %s is %s, with priority %u%s",
			  port_label(peer->port).text, names[peer->state], peer->priority,
			  peer->foreign_key ? why_foreign : "");
}

/*
 * A pending ACKNOWLEDGE is sent by whichever SMInfo task runs next. If that was a Get on which a
 * sweep waits, the Get must still be made.
 */
static void end_message(struct election *election, struct peer_manager *peer)
{
	if (peer->message == SM_ACKNOWLEDGE)
		task_add(election->scheduler, peer->port, TASK_READ_MANAGER);
	peer->message = 0;
}

static void ask_answered(void *owner, struct port *port, const struct request *request,
			 const uint8_t *data)
{
	struct election *election = owner;
	struct peer_manager *peer = peer_at(election, port);
	unsigned int state = field(data, IB_SMINFO_STATE_F);
	uint32_t activity = field(data, IB_SMINFO_ACT_F);

	if (peer && request->method == UMAD_METHOD_SET) {
		end_message(election, peer);
		return;
	}
	if (!peer || peer->message == SM_HANDOVER || state > SM_MASTER ||
	    field64(data, IB_SMINFO_GUID_F) != port->guid)
		return;
	copies_take_answer(election, peer, data);
	/*
	 * A master whose ActCount stands still answers SMInfo but does nothing else, and must time
	 * out.
	 */
	if (state == SM_MASTER && peer->heard && activity == peer->activity)
		return;
	bool was_foreign = peer->foreign_key;

	peer_judge_key(election, peer, field64(data, IB_SMINFO_KEY_F));
	bool is_new = !peer->heard || state != peer->state || peer->foreign_key != was_foreign;
	/* A peer that has ceased to be master may have written since we read the fabric. */
	if (state == SM_NOT_ACTIVE || (peer->state == SM_MASTER && state != SM_MASTER))
		peer_give_up(election, peer);
	peer->heard = true;
	peer->state = state;
	peer->activity = activity;
	peer->alive_at = election->context->now;
	peer->priority = field(data, IB_SMINFO_PRIO_F);
	if (state == SM_MASTER)
		peer->declined_until = 0;
	if (is_new)
		report_state(election, peer);
	election_note_answer(election, peer);
}

static bool ask_failed(void *owner, struct port *port, const struct request *request, int status)
{
	struct election *election = owner;
	struct peer_manager *peer = peer_at(election, port);

	if (!peer)
		return false;
	if (request->method == UMAD_METHOD_SET) {
		if (status != STATUS_UNANSWERED || request->step + 1 >= MESSAGE_TRIES)
			end_message(election, peer);
		return true;
	}
	/* A refusal comes from the host's kernel, when no manager is there to ask. */
	if (status != STATUS_UNANSWERED)
		peer_give_up(election, peer);
	/* Its PortInfo shows whether the peer still has a link, and IsSM. */
	task_add(election->scheduler, port, TASK_READ_PORT);
	return false;
}

const struct task ask_manager_task = {
	.what = "SMInfo",
	.next = ask_next,
	.answered = ask_answered,
	.failed = ask_failed,
};

void sminfo_note_master(struct election *election, bool it_knows_us)
{
	election->sminfo.reminders = it_knows_us ? 0 : REMINDERS;
	election->sminfo.remind_at = election->context->now + SECONDS / 2;
}

void sminfo_remind_soon(struct election *election)
{
	election->sminfo.remind_at = election->context->now;
}

void sminfo_remind_master(struct election *election)
{
	const struct peer_manager *master = other_master(election);
	const struct port *local = election->fabric->local;
	struct outgoing out;

	if (!master || master->foreign_key || election->context->now < election->sminfo.remind_at ||
	    election_is_inactive(election) || election->candidacy == CANDIDACY_STEPPED_DOWN ||
	    local->state != PORT_ACTIVE || !lid_shown(master->port) ||
	    (outranks_us(election, master) && !election->sminfo.reminders))
		return;
	election->sminfo.reminders -= election->sminfo.reminders > 0;
	election->sminfo.remind_at = election->context->now + REMINDER_INTERVAL;
	smp_by_lid(&out, lid_shown(master->port));
	out.smp.method = UMAD_METHOD_TRAP;
	out.smp.attr_id = htobe16(UMAD_ATTR_NOTICE);
	out.smp.tid = htobe64((uint64_t)++election->sminfo.answers);
	set_field(out.smp.data, IB_NOTICE_IS_GENERIC_F, 1);
	set_field(out.smp.data, IB_NOTICE_TYPE_F, NOTICE_INFORMATIONAL);
	set_field(out.smp.data, IB_NOTICE_PRODUCER_F, local->node->type);
	set_field(out.smp.data, IB_NOTICE_TRAP_NUMBER_F, UMAD_SM_LOCAL_CHANGES_TRAP);
	set_field(out.smp.data, IB_NOTICE_ISSUER_LID_F, lid_shown(local));
	set_field(out.smp.data, IB_NOTICE_DATA_144_LID_F, lid_shown(local));
	set_field(out.smp.data, IB_NOTICE_DATA_144_CAPMASK_F,
		  (uint32_t)(port_capabilities(local) | CAP_IS_SM));
	out.smp.data[NOTICE_144_OTHER_CHANGES] = 1;
	put_be(out.smp.data + NOTICE_144_FLAGS, 2, PRIORITY_CHANGED);
	context_send(election->context, &out.packet, 0, 0);
}
