/* The Reports of traps 64 to 67 and 144, sent as fast as each subscriber answers them. */
#include "sm/sa/reports.h"

#include "sm/sa/state.h"

enum {
	MAX_SAVED_NOTICES = 65536, /* waiting to be reported */
	GENERIC = 0x80,
	TYPE_SUBNET_MANAGEMENT = 3,
	TYPE_INFORMATION = 4,
};

/* A dead subscriber holds a place only briefly at first, and then shares half of them. */
enum { PROMPT_TIMEOUT_MS = 100, SLOW_TIMEOUT_MS = 1000, SLOW_PLACES = REPORT_PLACES / 2 };

/* A subscriber is given up after both so many tries and so long. */
enum { MOST_MISSES = 5, MOST_UNANSWERED_SECONDS = 60 };

/* A send that fails inside the kernel brings no event, not even a timeout. */
#define EVENT_GRACE (500 * MILLISECONDS)

void reports_init(struct reports *reports)
{
	TAILQ_INIT(&reports->idle);
	TAILQ_INIT(&reports->ready);
	TAILQ_INIT(&reports->slow);
}

/* Puts it at the back of that line, or in none. */
static void line_up(struct subscriber *subscriber, struct subscribers *line)
{
	if (subscriber->line)
		TAILQ_REMOVE(subscriber->line, subscriber, turn);
	subscriber->line = line;
	if (line)
		TAILQ_INSERT_TAIL(line, subscriber, turn);
}

static void discard_notices_before(struct reports *reports, uint64_t serial)
{
	while (reports->first_serial < serial)
		free(reports->notices[reports->first_serial++ % MAX_SAVED_NOTICES]);
}

struct subscriber *subscriber_create(struct reports *reports, struct sa_client *client,
				     uint32_t qpn)
{
	struct subscriber *subscriber = allocate(1, sizeof(*subscriber));

	if (!reports->subscriber_count++)
		reports->notices = allocate(MAX_SAVED_NOTICES, sizeof(struct saved_notice *));
	subscriber->client = client;
	subscriber->qpn = qpn;
	subscriber->next_serial = reports->end_serial;
	line_up(subscriber, &reports->idle);
	return subscriber;
}

void subscriber_destroy(struct reports *reports, struct subscriber *subscriber)
{
	for (size_t i = 0; i < REPORT_PLACES; i++)
		if (reports->places[i].to == subscriber)
			reports->places[i].to = NULL;
	line_up(subscriber, NULL);
	free(subscriber);
	if (--reports->subscriber_count)
		return;
	discard_notices_before(reports, reports->end_serial);
	free(reports->notices);
	reports->notices = NULL;
}

static void announce(struct sa *sa, const struct saved_notice *head, const uint16_t *pkeys)
{
	struct reports *reports = &sa->reports;

	if (!reports->subscriber_count)
		return;
	if (reports->end_serial - reports->first_serial == MAX_SAVED_NOTICES)
		discard_notices_before(reports, reports->first_serial + 1);
	struct saved_notice *saved =
		allocate(1, sizeof(*saved) + head->pkey_count * sizeof(*pkeys));

	*saved = *head;
	for (size_t i = 0; i < head->pkey_count; i++)
		saved->pkeys[i] = pkeys[i];
	saved->serial = reports->end_serial++;
	reports->notices[saved->serial % MAX_SAVED_NOTICES] = saved;
	while (!TAILQ_EMPTY(&reports->idle))
		line_up(TAILQ_FIRST(&reports->idle), &reports->ready);
}

void reports_port_changed(struct sa *sa, const struct port *port)
{
	struct saved_notice saved = {
		.trap = service_of(port)->in_service ? UMAD_SM_GID_IN_SERVICE_TRAP
						     : UMAD_SM_GID_OUT_OF_SERVICE_TRAP,
		.type = TYPE_SUBNET_MANAGEMENT,
		.producer = PRODUCER_CLASS_MANAGER,
		.lid = port->lid,
		.pkey_count = port->pkey_count,
	};

	gid_of_port(sa, port, saved.gid);
	announce(sa, &saved, port->pkeys);
}

/* Not the port's own trap passed on: srp_daemon at once asks for the new PortInfoRecord. */
void sa_capabilities_changed(struct sa *sa, const struct port *port)
{
	struct saved_notice saved = {
		.trap = UMAD_SM_LOCAL_CHANGES_TRAP,
		.type = TYPE_INFORMATION,
		.producer = port->node->type,
		.capabilities = field(port->info, IB_PORT_CAPMASK_F),
		.lid = port->lid,
		.pkey_count = port->pkey_count,
	};

	gid_of_port(sa, port, saved.gid);
	announce(sa, &saved, port->pkeys);
}

void reports_group_changed(struct sa *sa, const struct group *group, uint16_t trap)
{
	uint16_t pkey = be16toh(group->record.pkey);
	struct saved_notice saved = {
		.trap = trap,
		.type = TYPE_SUBNET_MANAGEMENT,
		.producer = PRODUCER_CLASS_MANAGER,
		.lid = be16toh(group->record.mlid),
		.pkey_count = 1,
	};

	memcpy(saved.gid, group->record.mgid, GID_SIZE);
	announce(sa, &saved, &pkey);
}

static struct notice notice_of(const struct sa *sa, const struct saved_notice *saved)
{
	struct notice notice = {
		.generic_type = GENERIC | saved->type,
		.producer = { 0, 0, saved->producer },
		.trap = htobe16(saved->trap),
	};

	if (saved->producer == PRODUCER_CLASS_MANAGER) {
		memcpy(notice.gid, saved->gid, GID_SIZE);
		notice.issuer_lid = htobe16(sa->fabric->local->lid);
		gid_of_port(sa, sa->fabric->local, notice.issuer_gid);
	} else {
		notice.capabilities = htobe32(saved->capabilities);
		notice.issuer_lid = notice.lid = htobe16(saved->lid);
		memcpy(notice.issuer_gid, saved->gid, GID_SIZE);
	}
	return notice;
}

static void send_report(struct sa *sa, struct report_place *place, struct subscriber *to,
			const ib_mad_addr_t *address, const struct saved_notice *saved)
{
	int timeout_ms = to->is_slow ? SLOW_TIMEOUT_MS : PROMPT_TIMEOUT_MS;
	struct notice notice = notice_of(sa, saved);
	struct umad_sa_packet mad = { .attr_offset = htobe16(sizeof(notice) / 8) };
	struct packet packet = { .address = *address, .length = MAD_SIZE, .mad = (uint8_t *)&mad };

	line_up(to, NULL);
	*place = (struct report_place){
		.sent_at = sa->context->now,
		.free_at = sa->context->now + timeout_ms * MILLISECONDS + EVENT_GRACE,
		.tid = ++sa->reports.last_tid,
		.is_slow = to->is_slow,
		.to = to,
	};
	mad.mad_hdr = (struct umad_hdr){
		.base_version = UMAD_BASE_VERSION,
		.mgmt_class = UMAD_CLASS_SUBN_ADM,
		.class_version = UMAD_SA_CLASS_VERSION,
		.method = UMAD_METHOD_REPORT,
		.tid = htobe64(place->tid),
		.attr_id = htobe16(UMAD_ATTR_NOTICE),
	};
	memcpy(mad.data, &notice, sizeof(notice));
	packet.address.qkey = htobe32(UMAD_QKEY);
	if (!context_send(sa->context, &packet, timeout_ms, 0))
		sa->context->totals.sa_dropped++;
}

static void take_answer(struct sa *sa, struct subscriber *subscriber, uint64_t sent_at)
{
	subscriber->is_slow = sa->context->now - sent_at > PROMPT_TIMEOUT_MS * MILLISECONDS / 2;
	subscriber->misses = 0;
	subscriber->next_serial++;
	line_up(subscriber, &sa->reports.ready);
}

static void take_miss(struct sa *sa, struct subscriber *subscriber, uint64_t sent_at)
{
	struct subscribers *slow = &sa->reports.slow;

	subscriber->is_slow = true;
	if (!subscriber->misses++) {
		/*
		 * One lost packet is likelier than a dead subscriber, so this one goes ahead of
		 * those that have long been unresponsive.
		 */
		subscriber->unanswered_since = sent_at;
		subscriber->line = slow;
		TAILQ_INSERT_HEAD(slow, subscriber, turn);
	} else if (subscriber->misses < MOST_MISSES ||
		   sa->context->now - subscriber->unanswered_since <
			   MOST_UNANSWERED_SECONDS * SECONDS) {
		line_up(subscriber, slow);
	} else {
		sa_complain(sa, subscriber->client,
			    "has a subscriber that answers no Report: its subscriptions are ended");
		subscriptions_cancel(sa, subscriber->client, subscriber->qpn);
	}
}

static void vacate(struct sa *sa, struct report_place *place, bool answered)
{
	struct report_place was = *place;

	*place = (struct report_place){ 0 };
	if (was.to && answered)
		take_answer(sa, was.to, was.sent_at);
	else if (was.to)
		take_miss(sa, was.to, was.sent_at);
}

void reports_receive(struct sa *sa, const struct packet *packet)
{
	/* The upper half of a TID is the kernel's. */
	uint32_t tid = (uint32_t)be64toh(header_of(packet)->tid);

	for (size_t i = 0; i < REPORT_PLACES; i++) {
		struct report_place *place = &sa->reports.places[i];

		if (place->free_at && place->tid == tid)
			vacate(sa, place, !packet->undelivered);
	}
}

/*
 * Sends the subscriber its next notice in that place, passes over the notice, or makes the
 * subscriber wait.
 */
static void serve(struct sa *sa, struct subscriber *subscriber, struct report_place *place)
{
	struct reports *reports = &sa->reports;

	if (subscriber->next_serial < reports->first_serial) {
		sa_complain(sa, subscriber->client,
			    "has a subscriber for which %d notices wait: the oldest is dropped",
			    MAX_SAVED_NOTICES);
		subscriber->next_serial = reports->first_serial;
	}
	if (subscriber->next_serial == reports->end_serial) {
		subscriber->misses = 0;
		line_up(subscriber, &reports->idle);
		return;
	}
	const struct saved_notice *saved =
		reports->notices[subscriber->next_serial % MAX_SAVED_NOTICES];
	const ib_mad_addr_t *address = subscriptions_match(sa, subscriber, saved);

	if (!address)
		subscriber->next_serial++;
	else if (subscriber->is_slow && subscriber->line != &reports->slow)
		line_up(subscriber, &reports->slow);
	else
		send_report(sa, place, subscriber, address, saved);
}

static struct subscriber *whose_turn(const struct reports *reports)
{
	unsigned int slow_places = 0;

	if (TAILQ_EMPTY(&reports->slow))
		return TAILQ_FIRST(&reports->ready);
	for (size_t i = 0; i < REPORT_PLACES; i++)
		slow_places += reports->places[i].is_slow;
	return TAILQ_FIRST(slow_places < SLOW_PLACES ? &reports->slow : &reports->ready);
}

uint64_t reports_run(struct sa *sa)
{
	struct reports *reports = &sa->reports;
	struct report_place *place, *end = reports->places + REPORT_PLACES;
	struct subscriber *subscriber;
	unsigned int work = 0;
	uint64_t due = NEVER;

	if (!sa->fabric->local)
		return NEVER;
	for (place = reports->places; place < end; place++)
		if (place->free_at && place->free_at <= sa->context->now)
			vacate(sa, place, false);
	for (place = reports->places; place < end; place++) {
		while (!place->free_at && (subscriber = whose_turn(reports))) {
			if (work++ == WORK_PER_TURN)
				return sa->context->now + MILLISECONDS;
			serve(sa, subscriber, place);
		}
		if (place->free_at)
			due = sooner(due, place->free_at);
	}
	/* With no Report under way, every subscriber has heard all. */
	if (due == NEVER)
		discard_notices_before(reports, reports->end_serial);
	return due;
}
