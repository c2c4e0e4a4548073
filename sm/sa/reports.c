/* Subscriptions by InformInfo, and the Reports of traps 64 to 67 and 144 that they bring. */
#include "sm/sa/state.h"

enum {
	MAX_SUBSCRIPTIONS = 32, /* of one port */
	MAX_NEWS = 65536, /* waiting to be reported */
	REPORTS_PER_MILLISECOND = 8,
	REPORT_TIMEOUT_MS = 1000,
	REPORT_RETRIES = 3,
	GENERIC = 0x80,
	TYPE_SUBNET_MANAGEMENT = 3,
	TYPE_INFORMATION = 4,
	PRODUCER_CLASS_MANAGER = 4, /* 1 to 3 are the node types */
};

struct subscription {
	LIST_ENTRY(subscription) link, sibling; /* among all, and among its client's */
	struct sa_client *client;
	ib_mad_addr_t address;
	struct inform_info info;
};

/* It outlives its subject, and so has a copy of the subject's partitions. */
struct news {
	STAILQ_ENTRY(news) link;
	uint16_t trap;
	uint8_t type, producer;
	uint8_t gid[GID_SIZE]; /* of the subject, as are the rest */
	uint32_t capabilities;
	uint16_t lid, pkey_count;
	uint16_t pkeys[];
};

static void discard_news(struct reports *reports)
{
	struct news *news = STAILQ_FIRST(&reports->news);

	STAILQ_REMOVE_HEAD(&reports->news, link);
	free(news);
	reports->news_count--;
	reports->begun = false;
}

static void unsubscribe(struct reports *reports, struct subscription *subscription)
{
	if (reports->next == subscription)
		reports->next = LIST_NEXT(subscription, link);
	LIST_REMOVE(subscription, link);
	LIST_REMOVE(subscription, sibling);
	free(subscription);
	while (reports->news_count && LIST_EMPTY(&reports->subscriptions))
		discard_news(reports);
}

void reports_cancel(struct sm *sm, struct sa_client *client)
{
	struct subscription *each, *next;

	LIST_FOREACH_SAFE(each, &client->subscriptions, sibling, next)
		unsubscribe(&sm->sa->reports, each);
}

static bool is_same(const struct inform_info *a, const struct inform_info *b)
{
	return !memcmp(a->gid, b->gid, GID_SIZE) && a->first_lid == b->first_lid &&
	       a->last_lid == b->last_lid && a->is_generic == b->is_generic && a->type == b->type &&
	       a->trap == b->trap && !memcmp(a->producer, b->producer, sizeof(a->producer));
}

static int set_inform_info(struct query *query)
{
	const struct inform_info *asked = (const struct inform_info *)query->mad.data;
	struct reports *reports = &query->sm->sa->reports;
	struct subscription *each, *found = NULL;
	uint16_t trap = be16toh(asked->trap);
	unsigned int count = 0;

	if (asked->subscribe > 1 || asked->is_generic > 1)
		return SA_STATUS(REQ_INVALID);
	if (trap >= UMAD_SM_BAD_MKEY_TRAP && trap <= UMAD_SM_BAD_SWITCH_PKEY_TRAP &&
	    asked->is_generic && !query->trusted)
		return SA_STATUS(REQ_DENIED);
	LIST_FOREACH(each, &query->asker->subscriptions, sibling) {
		count++;
		if (each->address.qpn == query->address.qpn && is_same(&each->info, asked))
			found = each;
	}
	if (!found && !asked->subscribe)
		return SA_STATUS(REQ_INVALID);
	if (!found && count == MAX_SUBSCRIPTIONS) {
		sa_complain(query->sm, query->asker, "may not have more than %d subscriptions",
			    MAX_SUBSCRIPTIONS);
		return SA_STATUS(NO_RESOURCES);
	}
	if (!found) {
		found = allocate(1, sizeof(*found));
		found->client = query->asker;
		LIST_INSERT_HEAD(&reports->subscriptions, found, link);
		LIST_INSERT_HEAD(&query->asker->subscriptions, found, sibling);
	}
	found->address = query->address;
	found->info = *asked;
	put_be(found->info.qp, sizeof(found->info.qp), be32toh(query->address.qpn));
	if (!asked->subscribe)
		unsubscribe(reports, found);
	query_add(query, asked);
	return 0;
}

const struct record_type inform_info_type = {
	.attribute = UMAD_ATTR_INFORM_INFO,
	.size = sizeof(struct inform_info),
	.set = set_inform_info,
};

static void visit_subscriber(struct query *query, const struct port *port)
{
	struct inform_record record = { 0 };
	const struct subscription *each;
	uint16_t number = 0;

	if (!port->client)
		return;
	gid_of_port(query->sm, port, record.subscriber);
	LIST_FOREACH(each, &port->client->subscriptions, sibling) {
		record.number = htobe16(number++);
		record.info = each->info;
		if (!query->trusted)
			memset(record.info.qp, 0, sizeof(record.info.qp));
		query_offer(query, &record);
	}
}

const struct record_type inform_record_type = {
	.attribute = UMAD_SA_ATTR_INFORM_INFO_REC,
	.size = sizeof(struct inform_record),
	.widths = WIDTHS(128, 16, 48, 128, 16, 16, 16, 8, 8, 16, 16, 24, 3, 5, 8, 24),
	.visit_port = visit_subscriber,
};

static void announce(struct sm *sm, const struct news *head, const uint16_t *pkeys)
{
	struct reports *reports = &sm->sa->reports;

	if (LIST_EMPTY(&reports->subscriptions))
		return;
	if (reports->news_count == MAX_NEWS) {
		report(sm, SEVERITY_WARNING, EVENT_SA,
		       "%d notices wait for their subscribers: the oldest is dropped", MAX_NEWS);
		discard_news(reports);
	}
	struct news *news = allocate(1, sizeof(*news) + head->pkey_count * sizeof(*pkeys));

	*news = *head;
	for (size_t i = 0; i < head->pkey_count; i++)
		news->pkeys[i] = pkeys[i];
	STAILQ_INSERT_TAIL(&reports->news, news, link);
	reports->news_count++;
}

void reports_port_changed(struct sm *sm, const struct port *port)
{
	struct news news = {
		.trap = port->in_service ? UMAD_SM_GID_IN_SERVICE_TRAP
					 : UMAD_SM_GID_OUT_OF_SERVICE_TRAP,
		.type = TYPE_SUBNET_MANAGEMENT,
		.producer = PRODUCER_CLASS_MANAGER,
		.lid = port->lid,
		.pkey_count = port->pkey_count,
	};

	gid_of_port(sm, port, news.gid);
	announce(sm, &news, port->pkeys);
}

/* Not the port's own trap passed on: srp_daemon at once asks for the new PortInfoRecord. */
void sa_capabilities_changed(struct sm *sm, const struct port *port)
{
	struct news news = {
		.trap = UMAD_SM_LOCAL_CHANGES_TRAP,
		.type = TYPE_INFORMATION,
		.producer = port->node->type,
		.capabilities = field(port->info, IB_PORT_CAPMASK_F),
		.lid = port->lid,
		.pkey_count = port->pkey_count,
	};

	gid_of_port(sm, port, news.gid);
	announce(sm, &news, port->pkeys);
}

void reports_group_changed(struct sm *sm, const struct group *group, uint16_t trap)
{
	uint16_t pkey = be16toh(group->record.pkey);
	struct news news = {
		.trap = trap,
		.type = TYPE_SUBNET_MANAGEMENT,
		.producer = PRODUCER_CLASS_MANAGER,
		.lid = be16toh(group->record.mlid),
		.pkey_count = 1,
	};

	memcpy(news.gid, group->record.mgid, GID_SIZE);
	announce(sm, &news, &pkey);
}

static bool covers_lid(const struct inform_info *info, uint16_t lid)
{
	uint16_t first = be16toh(info->first_lid), last = be16toh(info->last_lid);

	return first == ALL_TRAPS || lid == first || (lid > first && lid <= last);
}

/* A subscription may name either the subject or, for the traps that we issue, us. */
static bool wants(const struct sm *sm, const struct inform_info *info, const struct news *news)
{
	uint32_t producer = get_be(info->producer, sizeof(info->producer));
	uint16_t type = be16toh(info->type), trap = be16toh(info->trap);
	bool ours = news->producer == PRODUCER_CLASS_MANAGER;

	if (!info->is_generic || (trap != ALL_TRAPS && trap != news->trap) ||
	    (type != ALL_TRAPS && type != news->type) ||
	    (producer != ALL_PRODUCERS && producer != news->producer))
		return false;
	if (gid_is_zero(info->gid))
		return covers_lid(info, news->lid) ||
		       (ours && covers_lid(info, sm->fabric.local->lid));
	return !memcmp(info->gid, news->gid, GID_SIZE) ||
	       (ours && port_with_gid(sm, info->gid) == sm->fabric.local);
}

static bool may_hear(const struct port *subscriber, const struct news *news)
{
	for (size_t i = 0; i < news->pkey_count; i++) {
		uint16_t own = port_pkey(subscriber, news->pkeys[i]);

		if (own && ((own | news->pkeys[i]) & PKEY_FULL))
			return true;
	}
	return false;
}

static struct notice notice_of(const struct sm *sm, const struct news *news)
{
	struct notice notice = {
		.generic_type = GENERIC | news->type,
		.producer = { 0, 0, news->producer },
		.trap = htobe16(news->trap),
	};

	if (news->producer == PRODUCER_CLASS_MANAGER) {
		memcpy(notice.gid, news->gid, GID_SIZE);
		notice.issuer_lid = htobe16(sm->fabric.local->lid);
		gid_of_port(sm, sm->fabric.local, notice.issuer_gid);
	} else {
		notice.capabilities = htobe32(news->capabilities);
		notice.issuer_lid = notice.lid = htobe16(news->lid);
		memcpy(notice.issuer_gid, news->gid, GID_SIZE);
	}
	return notice;
}

static void send_report(struct sm *sm, const struct subscription *to, const struct news *news)
{
	struct notice notice = notice_of(sm, news);
	struct umad_sa_packet mad = { .attr_offset = htobe16(sizeof(notice) / 8) };
	struct packet packet = { .address = to->address,
				 .length = MAD_SIZE,
				 .mad = (uint8_t *)&mad };

	mad.mad_hdr = (struct umad_hdr){
		.base_version = UMAD_BASE_VERSION,
		.mgmt_class = UMAD_CLASS_SUBN_ADM,
		.class_version = UMAD_SA_CLASS_VERSION,
		.method = UMAD_METHOD_REPORT,
		.tid = htobe64(++sm->sa->reports.last_tid),
		.attr_id = htobe16(UMAD_ATTR_NOTICE),
	};
	memcpy(mad.data, &notice, sizeof(notice));
	packet.address.qkey = htobe32(UMAD_QKEY);
	if (!sm->host.send(sm->host.context, &packet, REPORT_TIMEOUT_MS, REPORT_RETRIES))
		sm->totals.sa_dropped++;
}

/* Paced, since the answers to a burst of Reports would overflow our own receive queue. */
uint64_t reports_run(struct sm *sm)
{
	struct reports *reports = &sm->sa->reports;
	unsigned int sent = 0;

	if (!reports->news_count || !sm->fabric.local)
		return NEVER;
	if (sm->now < reports->resume_at)
		return reports->resume_at;
	for (unsigned int work = 0; work < WORK_PER_TURN && sent < REPORTS_PER_MILLISECOND;
	     work++) {
		const struct news *news = STAILQ_FIRST(&reports->news);
		struct subscription *to =
			reports->begun ? reports->next : LIST_FIRST(&reports->subscriptions);

		if (!news)
			break;
		if (!to) {
			discard_news(reports);
			continue;
		}
		reports->begun = true;
		reports->next = LIST_NEXT(to, link);
		if (wants(sm, &to->info, news) && may_hear(to->client->port, news)) {
			send_report(sm, to, news);
			sent++;
		}
	}
	reports->resume_at = sm->now + MILLISECONDS;
	return reports->news_count ? reports->resume_at : NEVER;
}
