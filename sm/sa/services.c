/* ServiceRecords: what programs advertise. Each is kept with the port that its GID names. */
#include "sm/sa/state.h"

#include "sm/intent/words.h"

enum { MAX_SERVICES = 64 }; /* on one port */

struct service {
	struct service_record record;
	uint64_t expires;
	bool key_is_lost; /* an earlier master was given a ServiceKey, which is never copied */
};

static struct key key_for(const struct port *port)
{
	return key_of(RECORD_SERVICES, GUID_WORD, port->guid);
}

static void draft_service(struct draft *draft, const struct sa *sa, struct service service)
{
	static const uint8_t no_key[sizeof(service.record.key)];

	draft_number(draft, service.expires == NEVER
				    ? 0
				    : service.expires + sa->context->platform.wall_clock_offset);
	draft_number(draft, service.key_is_lost ||
				    memcmp(service.record.key, no_key, sizeof(no_key)) != 0);
	memset(service.record.key, 0, sizeof(no_key));
	draft_bytes(draft, &service.record, sizeof(service.record));
}

void services_store(struct sa *sa, const struct port *port)
{
	const struct sa_client *owner = service_of(port)->client;
	struct intent *intent = sa->context->intent;
	struct draft draft;

	if (owner && owner->service_count && !intent_has_room(intent))
		report(sa->context, SEVERITY_WARNING, EVENT_STATE,
		       "the intent is full, so the services of %s will not outlast this master",
		       port_label(port).text);
	if (!owner || !owner->service_count || !intent_has_room(intent)) {
		intent_remove(intent, key_for(port).text, "");
		return;
	}
	draft_begin(&draft);
	for (size_t i = 0; i < owner->service_count; i++)
		draft_service(&draft, sa, owner->services[i]);
	draft_store(&draft, intent, key_for(port).text);
}

static bool is_withdrawn(void *fabric, const struct record *record)
{
	struct scan key = scan_key(record);
	const struct port *port = fabric_port(fabric, scan_u64(&key));
	const struct sa_client *owner = port ? service_of(port)->client : NULL;

	return port && service_of(port)->in_service && (!owner || !owner->service_count);
}

void services_store_all(struct sa *sa)
{
	const struct sa_client *client;

	intent_remove_if(sa->context->intent, RECORD_SERVICES, is_withdrawn, sa->fabric, "");
	LIST_FOREACH(client, &sa->clients, link)
		if (client->service_count && service_of(client->port)->in_service)
			services_store(sa, client->port);
}

void services_recall(struct sa *sa, struct port *port)
{
	struct scan scan = { .rest = intent_value(sa->context->intent, key_for(port).text) };
	struct sa_client *owner = scan.rest ? client_of(sa, port) : NULL;
	uint64_t now = wall_clock(sa->context);

	while (owner && scan_has_more(&scan) && owner->service_count < MAX_SERVICES) {
		uint64_t expires = scan_number(&scan, SERIAL_LIMIT);
		struct service service = {
			.expires = expires ? sa->context->now + (expires - now) : NEVER,
			.key_is_lost = scan_number(&scan, true),
		};

		scan_bytes(&scan, &service.record, sizeof(service.record));
		if (!scan.bad && (!expires || expires > now))
			*APPEND(owner->services, owner->service_count) = service;
	}
}

static bool has_no_running_port(void *fabric, const struct record *record)
{
	struct scan key = scan_key(record);
	const struct port *port = fabric_port(fabric, scan_u64(&key));

	return !port || !is_attached(port) || !(is_live(port) || lid_is_unread(port));
}

void services_drop_ended(struct sa *sa)
{
	intent_remove_if(sa->context->intent, RECORD_SERVICES, has_no_running_port, sa->fabric, "");
}

static bool service_matches(const struct query *query, struct service service)
{
	if (service.key_is_lost)
		memcpy(service.record.key, ((const struct service_record *)query->mad.data)->key,
		       sizeof(service.record.key));
	return query_matches(query, &service.record);
}

static const struct service_record *asked_of(const struct query *query)
{
	return (const struct service_record *)query->mad.data;
}

/* The prefix is the advertiser's affair: osmtest sends it in the wrong byte order. */
static struct port *named_port(const struct query *query)
{
	return fabric_port(query->sa->fabric, guid_in(asked_of(query)->gid));
}

static void remove_service(struct sa_client *owner, struct service *service)
{
	*service = owner->services[--owner->service_count];
}

static void remove_expired(const struct sa *sa, struct sa_client *owner)
{
	for (size_t i = owner->service_count; i-- > 0;)
		if (owner->services[i].expires <= sa->context->now)
			remove_service(owner, &owner->services[i]);
}

static void add_service(struct query *query, const struct service *service)
{
	struct service_record record = service->record;

	if (service->expires != NEVER)
		record.lease = htobe32((service->expires - query->sa->context->now + SECONDS - 1) /
				       SECONDS);
	if (!query->trusted)
		memset(record.key, 0, sizeof(record.key));
	query_add(query, &record);
}

static int begin(struct query *query)
{
	if (query_has(query, SERVICE_GID))
		query_only(query, named_port(query));
	return 0;
}

static void visit_port(struct query *query, const struct port *port)
{
	if (!service_of(port)->client)
		return;
	remove_expired(query->sa, service_of(port)->client);
	query->sa->work += service_of(port)->client->service_count * WORK_RECORD;
	for (size_t i = 0; i < service_of(port)->client->service_count; i++) {
		const struct service *service = &service_of(port)->client->services[i];
		uint16_t pkey = be16toh(service->record.pkey);

		if (service_matches(query, *service) &&
		    (!pkey || ports_share(query->asker->port, port, pkey)))
			add_service(query, service);
	}
}

/* Only a trusted asker may change the services of another port. */
static int find_owner(struct query *query, struct sa_client **owner)
{
	*owner = query->asker;
	if (query_has(query, SERVICE_GID)) {
		struct port *port = named_port(query);

		if (!port || !is_attached(port) || !query_may_see(query, port))
			return SA_STATUS(INVALID_GID);
		if (port != query->asker->port && !query->trusted)
			return SA_STATUS(REQ_DENIED);
		*owner = client_of(query->sa, port);
		if (!*owner)
			return STATUS_NO_REPLY;
	}
	remove_expired(query->sa, *owner);
	return 0;
}

/* The service with the same ID and partition, or else a new one if there is room. */
static struct service *place_for(struct sa_client *owner, const struct service_record *record)
{
	for (size_t i = 0; i < owner->service_count; i++)
		if (owner->services[i].record.id == record->id &&
		    owner->services[i].record.pkey == record->pkey)
			return &owner->services[i];
	if (owner->service_count == MAX_SERVICES)
		return NULL;
	return APPEND(owner->services, owner->service_count);
}

static int advertise(struct query *query)
{
	uint32_t lease =
		query_has(query, SERVICE_LEASE) ? be32toh(asked_of(query)->lease) : UINT32_MAX;
	struct service_record record;
	struct sa_client *owner;

	if (!query_has(query, SERVICE_ID | SERVICE_GID))
		return SA_STATUS(INSUF_COMPS);
	int status = find_owner(query, &owner);

	if (status)
		return status;
	for (size_t i = 0; i < sizeof(record); i++)
		((uint8_t *)&record)[i] = query->mad.data[i] & query->compared[i];
	record.lease = htobe32(lease);
	if (record.pkey && !ports_share(query->asker->port, owner->port, be16toh(record.pkey)))
		return SA_STATUS(REQ_INVALID);

	struct service *service = place_for(owner, &record);

	if (!service) {
		sa_complain(query->sa, owner, "may not have more than %d services", MAX_SERVICES);
		return SA_STATUS(NO_RESOURCES);
	}
	*service = (struct service){ .record = record };
	service->expires = lease == UINT32_MAX ? NEVER : query->sa->context->now + lease * SECONDS;
	services_store(query->sa, owner->port);
	add_service(query, service);
	return 0;
}

static int withdraw(struct query *query)
{
	struct service *found = NULL;
	struct sa_client *owner;
	int status = find_owner(query, &owner);

	if (status)
		return status;
	for (size_t i = 0; i < owner->service_count; i++)
		if (service_matches(query, owner->services[i])) {
			found = &owner->services[i];
			add_service(query, found);
		}
	/* More than one match has made the status "too many". */
	if (found && !query->status) {
		remove_service(owner, found);
		services_store(query->sa, owner->port);
	}
	return 0;
}

const struct record_type service_type = {
	.attribute = UMAD_SA_ATTR_SERVICE_REC,
	.size = sizeof(struct service_record),
	.widths = WIDTHS(64, 128, 16, 16, 32, 128, 512, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8,
			 8, 16, 16, 16, 16, 16, 16, 16, 16, 32, 32, 32, 32, 64, 64),
	.not_compared = SERVICE_LEASE,
	.begin = begin,
	.visit_port = visit_port,
	.set = advertise,
	.remove = withdraw,
};
