/* Subscriptions by InformInfo, and which notices each asks for. */
#include "sm/sa/state.h"

enum { MAX_SUBSCRIPTIONS = 32 }; /* of one port */

struct subscription {
	LIST_ENTRY(subscription) sibling;
	struct subscriber *subscriber; /* shared by all from the same QP */
	uint64_t first_serial; /* earlier notices are not for it */
	ib_mad_addr_t address;
	struct inform_info info;
};

static struct subscriber *subscriber_at(const struct sa_client *client, uint32_t qpn)
{
	const struct subscription *each;

	LIST_FOREACH(each, &client->subscriptions, sibling)
		if (each->address.qpn == qpn)
			return each->subscriber;
	return NULL;
}

static struct subscription *subscribe(struct reports *reports, struct sa_client *client,
				      uint32_t qpn)
{
	struct subscription *subscription = allocate(1, sizeof(*subscription));
	struct subscriber *known = subscriber_at(client, qpn);

	subscription->subscriber = known ? known : subscriber_create(reports, client, qpn);
	subscription->first_serial = reports->end_serial;
	LIST_INSERT_HEAD(&client->subscriptions, subscription, sibling);
	return subscription;
}

static void unsubscribe(struct reports *reports, struct subscription *subscription)
{
	struct subscriber *subscriber = subscription->subscriber;

	LIST_REMOVE(subscription, sibling);
	if (!subscriber_at(subscriber->client, subscription->address.qpn))
		subscriber_destroy(reports, subscriber);
	free(subscription);
}

void subscriptions_cancel(struct sa *sa, struct sa_client *client, uint32_t qpn)
{
	struct subscription *each, *next;

	LIST_FOREACH_SAFE(each, &client->subscriptions, sibling, next)
		if (each->address.qpn == qpn)
			unsubscribe(&sa->reports, each);
}

void subscriptions_cancel_all(struct sa *sa, struct sa_client *client)
{
	struct subscription *each, *next;

	LIST_FOREACH_SAFE(each, &client->subscriptions, sibling, next)
		unsubscribe(&sa->reports, each);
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
	struct reports *reports = &query->sa->reports;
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
		sa_complain(query->sa, query->asker, "may not have more than %d subscriptions",
			    MAX_SUBSCRIPTIONS);
		return SA_STATUS(NO_RESOURCES);
	}
	if (!found)
		found = subscribe(reports, query->asker, query->address.qpn);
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

	if (!service_of(port)->client)
		return;
	gid_of_port(query->sa, port, record.subscriber);
	LIST_FOREACH(each, &service_of(port)->client->subscriptions, sibling) {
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

static bool covers_lid(const struct inform_info *info, uint16_t lid)
{
	uint16_t first = be16toh(info->first_lid), last = be16toh(info->last_lid);

	return first == ALL_TRAPS || lid == first || (lid > first && lid <= last);
}

/* A subscription may name either the subject or, for the traps that we issue, us. */
static bool wants(const struct sa *sa, const struct inform_info *info,
		  const struct saved_notice *saved)
{
	uint32_t producer = get_be(info->producer, sizeof(info->producer));
	uint16_t type = be16toh(info->type), trap = be16toh(info->trap);
	bool ours = saved->producer == PRODUCER_CLASS_MANAGER;

	if (!info->is_generic || (trap != ALL_TRAPS && trap != saved->trap) ||
	    (type != ALL_TRAPS && type != saved->type) ||
	    (producer != ALL_PRODUCERS && producer != saved->producer))
		return false;
	if (gid_is_zero(info->gid))
		return covers_lid(info, saved->lid) ||
		       (ours && covers_lid(info, sa->fabric->local->lid));
	return !memcmp(info->gid, saved->gid, GID_SIZE) ||
	       (ours && port_with_gid(sa, info->gid) == sa->fabric->local);
}

static bool may_hear(const struct port *subscriber, const struct saved_notice *saved)
{
	for (size_t i = 0; i < saved->pkey_count; i++) {
		uint16_t own = port_pkey(subscriber, saved->pkeys[i]);

		if (own && ((own | saved->pkeys[i]) & PKEY_FULL))
			return true;
	}
	return false;
}

const ib_mad_addr_t *subscriptions_match(const struct sa *sa, const struct subscriber *subscriber,
					 const struct saved_notice *saved)
{
	const struct subscription *each;

	LIST_FOREACH(each, &subscriber->client->subscriptions, sibling)
		if (each->subscriber == subscriber && saved->serial >= each->first_serial &&
		    wants(sa, &each->info, saved))
			return may_hear(subscriber->client->port, saved) ? &each->address : NULL;
	return NULL;
}
