/* What managers say to each other on the wire. */
#include "sm/election/sminfo.h"

#include "sm/core/manager.h"
#include "sm/core/reach.h"

/* OpenSM ignores a trap that keeps coming less than 5 s apart. */
#define REMINDER_INTERVAL (6 * SECONDS)

enum { MESSAGE_TRIES = 3, PRIORITY_CHANGED = 8, NOTICE_INFORMATIONAL = 4 };
enum { NOTICE_144_OTHER_CHANGES = 15, NOTICE_144_FLAGS = 20 };

void sminfo_describe(const struct sm *sm, uint8_t *data)
{
	const struct election *election = &sm->election;
	/* No master hands back to a manager that says it is not active. */
	bool retired =
		election_is_inactive(sm) || election->stopping ||
		(election->stepped_down && election->state == SM_STANDBY && election->master_guid);

	memset(data, 0, SMP_DATA);
	set_field64(data, IB_SMINFO_GUID_F, sm->host.port_guid);
	set_field(data, IB_SMINFO_ACT_F, (sm->now - sm->started) / SECONDS + election->answers);
	set_field(data, IB_SMINFO_PRIO_F, sm->config->priority);
	set_field(data, IB_SMINFO_STATE_F, retired ? SM_NOT_ACTIVE : election->state);
}

static uint16_t status_of_set(struct sm *sm, const struct umad_smp *smp)
{
	uint64_t sender = field64(smp->data, IB_SMINFO_GUID_F);
	uint32_t control = be32toh(smp->attr_mod);

	if (!sm_key_is_accepted(sm, field64(smp->data, IB_SMINFO_KEY_F))) {
		report(sm, SEVERITY_WARNING, EVENT_TRAP,
		       "refused an order from a manager with another SM_Key");
		return UMAD_STATUS_INVALID_ATTR_VALUE;
	}
	if (control > SM_DISCOVER || sender == sm->host.port_guid ||
	    !election_obey(sm, control, sender))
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
static const struct port *sender_of(const struct sm *sm, const struct packet *request)
{
	struct directed_route way = way_back(smp_of(request));

	return header_of(request)->mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE
		       ? reach_end_of(sm, &way)
		       : fabric_port_at_lid(&sm->fabric, be16toh(request->address.lid));
}

static void note_m_key_used(struct sm *sm, const struct packet *request)
{
	struct peer_manager *peer = peer_at(sm, sender_of(sm, request));

	if (peer)
		peer->proven_m_key = sm->config->m_key;
}

/* OpenSM asks the moment that our port shows a manager, before we have read that port. */
void sminfo_answer(struct sm *sm, const struct packet *request)
{
	const struct umad_smp *smp = smp_of(request);
	const struct config *config = sm->config;
	/* The port's agent leaves the M_Key check of this attribute to us. */
	bool has_m_key = !config->m_key || be64toh(smp->mkey) == config->m_key;
	bool is_set = smp->method == UMAD_METHOD_SET;
	uint16_t status = 0;
	struct outgoing out;

	if (!has_m_key && (is_set || config->m_key_protection > 1))
		return;
	if (config->m_key && has_m_key)
		note_m_key_used(sm, request);
	if (be16toh(smp->attr_id) != UMAD_SM_ATTR_SM_INFO)
		status = UMAD_STATUS_ATTR_NOT_SUPPORTED;
	else if (is_set)
		status = status_of_set(sm, smp);
	/* A manager of ours polls by directed route, so it knows that we are here. */
	if (smp->mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE && sm->election.state == SM_STANDBY)
		sm->election.reminders = 0;
	struct directed_route way = way_back(smp);

	if (way.hops && !is_set)
		election_note_asker(sm, &way);
	sm->election.answers++;
	smp_reply(&out, request, UMAD_METHOD_GET_RESP, status);
	sminfo_describe(sm, out.smp.data);
	if (!status && (has_m_key || !config->m_key_protection))
		set_field64(out.smp.data, IB_SMINFO_KEY_F, config->sm_key);
	sm->host.send(sm->host.context, &out.packet, 0, 0);
}

void sminfo_send(struct sm *sm, struct peer_manager *peer, enum sm_control message)
{
	peer->message = message;
	/* A poll that is on its way would bring back the state from before. */
	scheduler_interrupt(sm, peer->port, BACKGROUND);
	chore_add(sm, peer->port, CHORE_POLL_MANAGER);
}

void sminfo_acknowledge(struct sm *sm)
{
	struct election *election = &sm->election;

	if (!election->predecessor)
		return;
	struct peer_manager *peer = peer_at(sm, fabric_port(&sm->fabric, election->predecessor));
	if (peer && election->state == SM_MASTER)
		sminfo_send(sm, peer, SM_ACKNOWLEDGE);
	election->predecessor = 0;
}

static bool ask_next(struct sm *sm, struct port *port, struct call *call)
{
	const struct peer_manager *peer = peer_at(sm, port);

	call->attribute = UMAD_SM_ATTR_SM_INFO;
	if (!peer || !peer->message)
		return peer && call->step == 0;
	call_set(call, UMAD_SM_ATTR_SM_INFO, peer->message);
	sminfo_describe(sm, call->data);
	set_field64(call->data, IB_SMINFO_KEY_F, sm->config->sm_key);
	/* The states that OpenSM insists on finding in these two. */
	set_field(call->data, IB_SMINFO_STATE_F,
		  peer->message == SM_HANDOVER ? SM_MASTER : SM_STANDBY);
	return true;
}

static void report_state(struct sm *sm, const struct peer_manager *peer)
{
	static const char *const names[] = { "not active", "discovering", "standing by", "master" };
	const char *why_foreign = peer->hides_key
					  ? ", and has shown neither our SM_Key nor our M_Key"
					  : " and another SM_Key";

	if (peer->state != SM_DISCOVERING &&
	    (peer->state != SM_MASTER || sm->config->dry_run || peer->foreign_key))
		report(sm, peer->foreign_key ? SEVERITY_WARNING : SEVERITY_INFO, EVENT_MANAGER,
		       "the manager on %s is %s, with priority %u%s", port_label(peer->port).text,
		       names[peer->state], peer->priority, peer->foreign_key ? why_foreign : "");
}

/* An old ACKNOWLEDGE may have gone in place of a question that a round is waiting on. */
static void end_message(struct sm *sm, struct peer_manager *peer)
{
	if (peer->message == SM_ACKNOWLEDGE)
		chore_add(sm, peer->port, CHORE_READ_MANAGER);
	peer->message = 0;
}

static void ask_answered(struct sm *sm, struct port *port, const struct call *call,
			 const uint8_t *data)
{
	struct peer_manager *peer = peer_at(sm, port);
	unsigned int state = field(data, IB_SMINFO_STATE_F);
	uint32_t activity = field(data, IB_SMINFO_ACT_F);

	if (peer && call->method == UMAD_METHOD_SET) {
		end_message(sm, peer);
		return;
	}
	if (!peer || peer->message == SM_HANDOVER || state > SM_MASTER ||
	    field64(data, IB_SMINFO_GUID_F) != port->guid)
		return;
	/* A master whose count stands still answers, but does nothing else. */
	if (state == SM_MASTER && peer->heard && activity == peer->activity)
		return;
	bool was_foreign = peer->foreign_key;

	peer_judge_key(sm, peer, field64(data, IB_SMINFO_KEY_F));
	bool is_news = !peer->heard || state != peer->state || peer->foreign_key != was_foreign;
	/* A master that is one no more may have written since we read the fabric. */
	if (state == SM_NOT_ACTIVE || (peer->state == SM_MASTER && state != SM_MASTER))
		peer_give_up(sm, peer);
	peer->heard = true;
	peer->state = state;
	peer->activity = activity;
	peer->alive_at = sm->now;
	peer->priority = field(data, IB_SMINFO_PRIO_F);
	if (state == SM_MASTER)
		peer->declined_until = 0;
	if (is_news)
		report_state(sm, peer);
	election_note_answer(sm, peer);
}

static bool ask_failed(struct sm *sm, struct port *port, const struct call *call, int status)
{
	struct peer_manager *peer = peer_at(sm, port);

	if (!peer)
		return false;
	if (call->method == UMAD_METHOD_SET) {
		if (status != CALL_UNANSWERED || call->step + 1 >= MESSAGE_TRIES)
			end_message(sm, peer);
		return true;
	}
	/* A refusal comes from the host's kernel, when no manager is there to ask. */
	if (status != CALL_UNANSWERED)
		peer_give_up(sm, peer);
	/* The port shows whether it still has a link and a manager. */
	chore_add(sm, port, CHORE_READ_PORT);
	return false;
}

const struct chore ask_manager_chore = { "SMInfo", ask_next, ask_answered, ask_failed };

void sminfo_remind_master(struct sm *sm)
{
	struct election *election = &sm->election;
	const struct peer_manager *master = other_master(sm);
	const struct port *local = sm->fabric.local;
	struct outgoing out;

	if (!master || master->foreign_key || sm->now < election->remind_at ||
	    election_is_inactive(sm) || election->stepped_down || local->state != PORT_ACTIVE ||
	    !lid_shown(master->port) || (outranks_us(sm, master) && !election->reminders))
		return;
	election->reminders -= election->reminders > 0;
	election->remind_at = sm->now + REMINDER_INTERVAL;
	smp_by_lid(&out, lid_shown(master->port));
	out.smp.method = UMAD_METHOD_TRAP;
	out.smp.attr_id = htobe16(UMAD_ATTR_NOTICE);
	out.smp.tid = htobe64((uint64_t)++election->answers);
	set_field(out.smp.data, IB_NOTICE_IS_GENERIC_F, 1);
	set_field(out.smp.data, IB_NOTICE_TYPE_F, NOTICE_INFORMATIONAL);
	set_field(out.smp.data, IB_NOTICE_PRODUCER_F, local->node->type);
	set_field(out.smp.data, IB_NOTICE_TRAP_NUMBER_F, UMAD_SM_LOCAL_CHANGES_TRAP);
	set_field(out.smp.data, IB_NOTICE_ISSUER_LID_F, lid_shown(local));
	set_field(out.smp.data, IB_NOTICE_DATA_144_LID_F, lid_shown(local));
	set_field(out.smp.data, IB_NOTICE_DATA_144_CAPMASK_F,
		  (uint32_t)(port_capabilities(local) | CAN_BE_MANAGER));
	out.smp.data[NOTICE_144_OTHER_CHANGES] = 1;
	put_be(out.smp.data + NOTICE_144_FLAGS, 2, PRIORITY_CHANGED);
	sm->host.send(sm->host.context, &out.packet, 0, 0);
}
