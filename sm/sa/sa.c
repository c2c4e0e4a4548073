/* The SA's queues: who is served, in what order, and for how long at a time. */
#include "sm/sa/sa.h"

#include <stdarg.h>

#include "sm/sa/state.h"

enum { MAX_QUEUED = 128 }; /* requests from one port */

struct sa *sa_create(struct election *election, struct policy *policy, struct multicast *multicast)
{
	struct sa *sa = allocate(1, sizeof(*sa));

	sa->context = election->context;
	sa->fabric = election->fabric;
	sa->scheduler = election->scheduler;
	sa->election = election;
	sa->policy = policy;
	sa->multicast = multicast;
	task_register(sa->scheduler, TASK_READ_FOR_SA, &table_read_task, sa);
	TAILQ_INIT(&sa->quick);
	TAILQ_INIT(&sa->slow);
	reports_init(&sa->reports);
	return sa;
}

void sa_destroy(struct sa *sa)
{
	sa_stop(sa);
	free(sa);
}

bool sa_is_open(const struct sa *sa)
{
	return sa->open;
}

struct sa_client *client_of(struct sa *sa, struct port *port)
{
	if (!port || !service_of(port)->in_service || !pkeys_are_known(port))
		return NULL;
	if (!service_of(port)->client) {
		service_of(port)->client = allocate(1, sizeof(*service_of(port)->client));
		service_of(port)->client->port = port;
		STAILQ_INIT(&service_of(port)->client->requests);
		LIST_INSERT_HEAD(&sa->clients, service_of(port)->client, link);
	}
	return service_of(port)->client;
}

void sa_complain(struct sa *sa, struct sa_client *client, const char *format, ...)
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
	report_at(sa->context, client->port, SEVERITY_WARNING, EVENT_SA, "%s %s",
		  port_label(client->port).text, text);
}

/* Puts the client at the back of that queue, or in none. */
static void line_up(struct sa_client *client, struct queue *queue)
{
	if (client->queue)
		TAILQ_REMOVE(client->queue, client, turn);
	client->queue = queue;
	if (queue)
		TAILQ_INSERT_TAIL(queue, client, turn);
}

static void finish_request(struct sa *sa, struct sa_client *client)
{
	struct sa_request *request = STAILQ_FIRST(&client->requests);

	STAILQ_REMOVE_HEAD(&client->requests, link);
	free(request);
	line_up(client, --client->request_count ? &sa->quick : NULL);
}

static void drop_requests(struct sa *sa, struct sa_client *client)
{
	if (sa->search.asker == client)
		query_clear(&sa->search);
	while (client->request_count)
		finish_request(sa, client);
	table_reads_cancel(sa, client);
}

static void forget_client(struct sa *sa, struct sa_client *client)
{
	drop_requests(sa, client);
	subscriptions_cancel_all(sa, client);
	groups_leave_all(sa, client);
	service_of(client->port)->client = NULL;
	LIST_REMOVE(client, link);
	free(client->services);
	free(client);
}

void sa_port_changed(struct sa *sa, struct port *port)
{
	if (!service_of(port)->in_service && service_of(port)->client)
		forget_client(sa, service_of(port)->client);
	/* A port that enters service before we have set it has been running all along. */
	if (service_of(port)->in_service && !held_by(port)->configured)
		services_recall(sa, port);
	else if (sa->open)
		services_store(sa, port);
	reports_port_changed(sa, port);
}

void sa_serve(struct sa *sa)
{
	const struct partition *partition;

	if (!sa->open) {
		mlids_recall(sa);
		services_drop_ended(sa);
	}
	sa->open = true;
	memset(sa->partition_sl, 0, sizeof(sa->partition_sl));
	for (size_t i = 0; (partition = policy_partition_at(sa->policy, i)); i++)
		sa->partition_sl[partition->pkey % PKEY_FULL] = partition->sl;
	groups_configure(sa);
}

void sa_store_all(struct sa *sa)
{
	if (!sa->open)
		return;
	mlids_store_all(sa);
	services_store_all(sa);
}

void sa_suspend(struct sa *sa)
{
	struct sa_client *client;

	sa->open = false;
	LIST_FOREACH(client, &sa->clients, link) {
		drop_requests(sa, client);
		groups_detach(sa, client);
	}
	multicast_clear(sa->multicast);
}

void sa_port_resumed(struct sa *sa, struct port *port)
{
	if (service_of(port)->client)
		groups_reattach(sa, service_of(port)->client);
}

void sa_stop(struct sa *sa)
{
	struct sa_client *client, *next;

	sa->open = false;
	LIST_FOREACH_SAFE(client, &sa->clients, link, next)
		forget_client(sa, client);
	groups_clear(sa);
	multicast_clear(sa->multicast);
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
	const struct sa_request *request;

	STAILQ_FOREACH(request, &client->requests, link)
		if (request->mad.mad_hdr.tid == header_of(packet)->tid &&
		    request->address.qpn == packet->address.qpn &&
		    !memcmp(&request->mad, packet->mad, length))
			return true;
	return false;
}

/* False if it is dropped. */
static bool enqueue(struct sa *sa, const struct packet *packet)
{
	const struct record_type *type = record_type_of(header_of(packet));
	size_t length = SA_HEADER + type->size;

	/* A MultiPathRecord is as long as its list of GIDs. */
	if (!sa->open || !is_request(header_of(packet)) ||
	    packet->length < (type->get_multi ? SA_HEADER : length))
		return false;
	struct sa_client *client = client_of(sa, port_with_lid(sa, be16toh(packet->address.lid)));

	if (!client || client->request_count == MAX_QUEUED)
		return false;
	if (is_repeat(client, packet, length))
		return true;
	struct sa_request *request = or_die(malloc(sizeof(*request)));

	request->address = packet->address;
	memcpy(&request->mad, packet->mad, sizeof(request->mad));
	STAILQ_INSERT_TAIL(&client->requests, request, link);
	if (!client->request_count++)
		line_up(client, &sa->quick);
	return true;
}

void sa_receive(struct sa *sa, const struct packet *packet)
{
	uint8_t method = header_of(packet)->method;

	if (method == (packet->undelivered ? UMAD_METHOD_REPORT : UMAD_METHOD_REPORT_RESP))
		reports_receive(sa, packet);
	/* The kernel repeats tables, so their timeouts need nothing more. */
	if (packet->undelivered || (method & UMAD_METHOD_RESP_MASK))
		return;
	sa->context->totals.sa_requests++;
	if (!enqueue(sa, packet))
		sa->context->totals.sa_dropped++;
}

static void conclude(struct query *query)
{
	struct sa_client *client = query->asker;
	struct sa *sa = query->sa;

	if (!query->status && query->count && query->type->table_read)
		table_read_begin(query);
	else
		query_reply(query);
	finish_request(sa, client);
}

/* A request that turns out to need a search goes to the slow queue, to be opened again there. */
static void serve_quick(struct sa *sa, struct sa_client *client)
{
	struct query *query = &sa->query;

	sa->work += WORK_MAD;
	query_open(query, sa, client, STAILQ_FIRST(&client->requests));
	if (!query_is_done(query) && query->end_lid - query->next_lid > 1) {
		line_up(client, &sa->slow);
		return;
	}
	if (!query_is_done(query))
		query_advance(query);
	conclude(query);
}

static void serve_slow(struct sa *sa, struct sa_client *client)
{
	struct query *search = &sa->search;

	if (!search->asker)
		query_open(search, sa, client, STAILQ_FIRST(&client->requests));
	while (!query_is_done(search) && sa->work < WORK_PER_TURN)
		query_advance(search);
	if (query_is_done(search)) {
		conclude(search);
		query_clear(search);
	}
}

uint64_t sa_run(struct sa *sa)
{
	if (!sa->open)
		return NEVER;
	for (sa->work = 0; sa->work < WORK_PER_TURN && !TAILQ_EMPTY(&sa->quick);)
		serve_quick(sa, TAILQ_FIRST(&sa->quick));
	sa->work = 0;
	if (!TAILQ_EMPTY(&sa->slow))
		serve_slow(sa, TAILQ_FIRST(&sa->slow));

	uint64_t due = sooner(table_reads_run(sa), reports_run(sa));

	return TAILQ_EMPTY(&sa->quick) && TAILQ_EMPTY(&sa->slow) ? due : sa->context->now;
}
