/* The SA's queues: who is served, in what order, and for how long at a time. */
#include "sm/sa/state.h"

#include <stdarg.h>

#include "sm/policy/policy.h"

enum { MAX_QUEUED = 128 }; /* requests from one port */

struct sa *sa_create(void)
{
	struct sa *sa = allocate(1, sizeof(*sa));

	TAILQ_INIT(&sa->quick);
	TAILQ_INIT(&sa->slow);
	reports_init(&sa->reports);
	return sa;
}

void sa_destroy(struct sm *sm)
{
	sa_stop(sm);
	forest_free(&sm->sa->forest);
	free(sm->sa);
}

struct sa_client *client_of(struct sm *sm, struct port *port)
{
	if (!port || !port->in_service || !port->pkeys_known)
		return NULL;
	if (!port->client) {
		port->client = allocate(1, sizeof(*port->client));
		port->client->port = port;
		STAILQ_INIT(&port->client->requests);
		LIST_INSERT_HEAD(&sm->sa->clients, port->client, link);
	}
	return port->client;
}

void sa_complain(struct sm *sm, struct sa_client *client, const char *format, ...)
{
	char text[EVENT_TEXT_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	uint32_t digest = digest_of(text, strlen(text));
	for (size_t i = 0; i < COMPLAINTS_KEPT; i++)
		if (client->complaints[i] == digest)
			return;
	client->complaints[client->complaint_count++ % COMPLAINTS_KEPT] = digest;
	report(sm, SEVERITY_WARNING, EVENT_SA, "%s %s", port_label(client->port).text, text);
}

/* Puts it at the back of that lane, or in none. */
static void line_up(struct sa_client *client, struct lane *lane)
{
	if (client->lane)
		TAILQ_REMOVE(client->lane, client, turn);
	client->lane = lane;
	if (lane)
		TAILQ_INSERT_TAIL(lane, client, turn);
}

static void finish_request(struct sa *sa, struct sa_client *client)
{
	struct request *request = STAILQ_FIRST(&client->requests);

	STAILQ_REMOVE_HEAD(&client->requests, link);
	free(request);
	line_up(client, --client->request_count ? &sa->quick : NULL);
}

static void drop_requests(struct sm *sm, struct sa_client *client)
{
	if (sm->sa->search.asker == client)
		query_clear(&sm->sa->search);
	while (client->request_count)
		finish_request(sm->sa, client);
	look_ups_cancel(sm, client);
}

static void forget_client(struct sm *sm, struct sa_client *client)
{
	drop_requests(sm, client);
	subscriptions_cancel_all(sm, client);
	groups_leave_all(sm, client);
	client->port->client = NULL;
	LIST_REMOVE(client, link);
	free(client->services);
	free(client);
}

void sa_port_changed(struct sm *sm, struct port *port)
{
	if (!port->in_service && port->client)
		forget_client(sm, port->client);
	reports_port_changed(sm, port);
}

void sa_serve(struct sm *sm)
{
	size_t count;
	const struct partition *partitions = policy_partitions(sm, &count);

	if (!sm->sa->open)
		mlids_recall(sm);
	sm->sa->open = true;
	memset(sm->sa->partition_sl, 0, sizeof(sm->sa->partition_sl));
	for (size_t i = 0; i < count; i++)
		sm->sa->partition_sl[partitions[i].pkey % PKEY_FULL] = partitions[i].sl;
	groups_configure(sm, partitions, count);
}

void sa_suspend(struct sm *sm)
{
	struct sa_client *client;

	sa_store_groups(sm);
	sm->sa->open = false;
	LIST_FOREACH(client, &sm->sa->clients, link) {
		drop_requests(sm, client);
		groups_unseat(sm, client);
	}
	forest_clear(&sm->sa->forest);
}

void sa_port_resumed(struct sm *sm, struct port *port)
{
	if (port->client)
		groups_reseat(sm, port->client);
}

void sa_stop(struct sm *sm)
{
	struct sa *sa = sm->sa;
	struct sa_client *client, *next;

	sa_store_groups(sm);
	sa->open = false;
	LIST_FOREACH_SAFE(client, &sa->clients, link, next)
		forget_client(sm, client);
	groups_clear(sm);
	forest_clear(&sa->forest);
	query_clear(&sa->query);
}

/* Whether the method is one that expects an answer from us. */
static bool is_request(const struct umad_hdr *header)
{
	return header->base_version == UMAD_BASE_VERSION && header->method != UMAD_METHOD_SEND &&
	       header->method != UMAD_METHOD_TRAP && header->method != UMAD_METHOD_TRAP_REPRESS;
}

/* A host that tires of waiting asks again, which would double the work. */
static bool is_repeat(const struct sa_client *client, const struct packet *packet, size_t length)
{
	const struct request *request;

	STAILQ_FOREACH(request, &client->requests, link)
		if (request->mad.mad_hdr.tid == header_of(packet)->tid &&
		    request->address.qpn == packet->address.qpn &&
		    !memcmp(&request->mad, packet->mad, length))
			return true;
	return false;
}

/* False if it is dropped. */
static bool enqueue(struct sm *sm, const struct packet *packet)
{
	const struct record_type *type = record_type_of(header_of(packet));
	size_t length = SA_HEADER + type->size;

	/* A MultiPathRecord is as long as its list of GIDs. */
	if (!sm->sa->open || !is_request(header_of(packet)) ||
	    packet->length < (type->get_multi ? SA_HEADER : length))
		return false;
	struct sa_client *client = client_of(sm, port_with_lid(sm, be16toh(packet->address.lid)));

	if (!client || client->request_count == MAX_QUEUED)
		return false;
	if (is_repeat(client, packet, length))
		return true;
	struct request *request = or_die(malloc(sizeof(*request)));

	request->address = packet->address;
	memcpy(&request->mad, packet->mad, sizeof(request->mad));
	STAILQ_INSERT_TAIL(&client->requests, request, link);
	if (!client->request_count++)
		line_up(client, &sm->sa->quick);
	return true;
}

void sa_receive(struct sm *sm, const struct packet *packet)
{
	uint8_t method = header_of(packet)->method;

	if (method == (packet->undelivered ? UMAD_METHOD_REPORT : UMAD_METHOD_REPORT_RESP))
		reports_receive(sm, packet);
	/* The kernel repeats tables, so their timeouts need nothing more. */
	if (packet->undelivered || (method & UMAD_METHOD_RESP_MASK))
		return;
	sm->totals.sa_requests++;
	if (!enqueue(sm, packet))
		sm->totals.sa_dropped++;
}

static void conclude(struct query *query)
{
	struct sa_client *client = query->asker;
	struct sa *sa = query->sm->sa;

	if (!query->status && query->count && query->type->look_up)
		look_up_begin(query);
	else
		query_reply(query);
	finish_request(sa, client);
}

/* A request that turns out to need a search goes to the slow lane, to be opened again there. */
static void serve_quick(struct sm *sm, struct sa_client *client)
{
	struct query *query = &sm->sa->query;

	sm->sa->work += WORK_MAD;
	query_open(query, sm, client, STAILQ_FIRST(&client->requests));
	if (!query_is_done(query) && query->end_lid - query->next_lid > 1) {
		line_up(client, &sm->sa->slow);
		return;
	}
	if (!query_is_done(query))
		query_advance(query);
	conclude(query);
}

static void serve_slow(struct sm *sm, struct sa_client *client)
{
	struct query *search = &sm->sa->search;

	if (!search->asker)
		query_open(search, sm, client, STAILQ_FIRST(&client->requests));
	while (!query_is_done(search) && sm->sa->work < WORK_PER_TURN)
		query_advance(search);
	if (query_is_done(search)) {
		conclude(search);
		query_clear(search);
	}
}

uint64_t sa_run(struct sm *sm)
{
	struct sa *sa = sm->sa;

	if (!sa->open)
		return NEVER;
	for (sa->work = 0; sa->work < WORK_PER_TURN && !TAILQ_EMPTY(&sa->quick);)
		serve_quick(sm, TAILQ_FIRST(&sa->quick));
	sa->work = 0;
	if (!TAILQ_EMPTY(&sa->slow))
		serve_slow(sm, TAILQ_FIRST(&sa->slow));

	uint64_t due = sooner(sooner(look_ups_run(sm), reports_run(sm)), multicast_run(sm));

	return TAILQ_EMPTY(&sa->quick) && TAILQ_EMPTY(&sa->slow) ? due : sm->now;
}
