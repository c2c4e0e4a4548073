/* What Linux does between a manager and its port: TIDs, timeouts, retries and addresses. */
#include "tests/model/private.h"

enum { AT_RMPP = 24, RMPP_SIZE = 12, AT_STRIDE = 44 };

/* A request that waits for its answer. */
struct pending {
	struct pending *next;
	struct model_timer timer;
	struct model_manager *manager;
	struct model_mad *mad;
	uint64_t timeout;
	int retries;
	struct pending *next_in_backlog;
};

/* Linux lets only so many requests of a class wait for an answer, and holds back the rest. */
static struct backlog *backlog_of(const struct pending *pending)
{
	struct model_process *own = pending->manager->own;

	if (is_smp(pending->mad))
		return &own->smp_backlog;
	return mad_class(pending->mad) == CLASS_SA ? &own->sa_backlog : NULL;
}

static void try_request(struct model *model, struct pending *pending);

static void leave_backlog(struct model *model, struct backlog *backlog)
{
	struct pending *next = backlog->first;

	if (!next) {
		backlog->outstanding--;
		return;
	}
	backlog->first = next->next_in_backlog;
	try_request(model, next);
}

static void enter_backlog(struct model *model, struct pending *pending)
{
	struct backlog *backlog = backlog_of(pending);

	if (!backlog || backlog->outstanding < backlog->limit) {
		if (backlog)
			backlog->outstanding++;
		try_request(model, pending);
		return;
	}
	if (pending->manager->sm)
		violate(model, RULE_KERNEL_BACKLOG,
			"%s has more than %u requests of class %#x waiting in its kernel",
			pending->manager->port->node->name, backlog->limit,
			mad_class(pending->mad));
	*(backlog->first ? &backlog->last->next_in_backlog : &backlog->first) = pending;
	backlog->last = pending;
}

static struct pending **find_pending(struct model_manager *manager, const struct model_mad *mad)
{
	struct pending **link = &manager->own->requests[mad->bytes[AT_TID + 7] % REQUEST_BUCKETS];

	while (*link && (memcmp((*link)->mad->bytes + AT_TID, mad->bytes + AT_TID, 8) != 0 ||
			 mad_class((*link)->mad) != mad_class(mad)))
		link = &(*link)->next;
	return link;
}

/* Returns the request, which is now the caller's. */
static struct model_mad *end_pending(struct pending **link)
{
	struct pending *pending = *link;
	struct model_mad *mad = pending->mad;
	struct backlog *backlog = backlog_of(pending);

	*link = pending->next;
	timer_clear(model_of(mad->from), &pending->timer);
	free(pending);
	if (backlog)
		leave_backlog(model_of(mad->from), backlog);
	return mad;
}

void kernel_close(struct model_manager *manager)
{
	manager->own->smp_backlog.first = manager->own->sa_backlog.first = NULL;
	for (int i = 0; i < REQUEST_BUCKETS; i++)
		while (manager->own->requests[i])
			free(end_pending(&manager->own->requests[i]));
}

static bool transmit(struct model_manager *manager, struct model_mad *mad)
{
	struct model *model = model_of(manager->port);
	uint64_t leaves = later(manager->own->port_free_at, model->now);

	manager->own->port_free_at = leaves + model->send_time;
	return wire_send(mad, leaves - model->now);
}

static void try_request(struct model *model, struct pending *pending)
{
	timer_set(model, &pending->timer, model->now + pending->timeout);
	if (!transmit(pending->manager, mad_copy(pending->mad)))
		free(end_pending(find_pending(pending->manager, pending->mad)));
}

static void time_out(struct model *model, void *subject)
{
	struct pending *pending = subject;
	struct model_manager *manager = pending->manager;

	if (pending->retries-- > 0) {
		try_request(model, pending);
		return;
	}
	struct model_mad *mad = end_pending(find_pending(manager, pending->mad));

	mad->undelivered = true;
	mad->length = sizeof(struct umad_hdr);
	memset(mad->bytes + mad->length, 0, MAD_SIZE - mad->length);
	process_deliver(manager, mad);
}

static bool expects_answer(const struct model_mad *mad)
{
	return !is_response(mad) && mad_method(mad) != UMAD_METHOD_TRAP_REPRESS;
}

void kernel_submit(struct model_manager *manager, struct model_mad *mad, int timeout_ms,
		   int retries)
{
	if (expects_answer(mad))
		put_be(mad->bytes + AT_TID, 4, manager->own->life);
	if (!expects_answer(mad) || timeout_ms <= 0) {
		transmit(manager, mad);
		return;
	}
	struct pending *pending = zeroed(sizeof(*pending));

	*pending = (struct pending){
		.timer = { .fire = time_out, .subject = pending },
		.manager = manager,
		.mad = mad,
		.timeout = timeout_ms * MILLISECONDS,
		.retries = retries,
	};
	*find_pending(manager, mad) = pending;
	enter_backlog(model_of(manager->port), pending);
}

static const char *directed_error(const struct model_mad *mad)
{
	const uint8_t *bytes = mad->bytes;

	if (mad->dlid != PERMISSIVE_LID || get_be(bytes + 32, 4) != UINT32_MAX)
		return "a directed SMP needs permissive LIDs";
	if (bytes[AT_HOPS] > MAX_HOPS || (bytes[4] >> 7) != is_response(mad))
		return "bad hop count or direction";
	if (is_response(mad))
		return bytes[6] == bytes[AT_HOPS] + 1 || !bytes[AT_HOPS] ? NULL : "bad hop pointer";
	if (bytes[6])
		return "bad hop pointer";
	if (bytes[AT_HOPS] && !on_switch(mad->from) && bytes[AT_PATH + 1] != mad->from->number)
		return "the first hop is not the manager's own port";
	return NULL;
}

static const char *sa_reply_error(const struct model_mad *mad, int retries)
{
	static const uint8_t no_rmpp[RMPP_SIZE];
	const uint8_t *rmpp = mad->bytes + AT_RMPP;
	size_t stride = 8 * get_be(mad->bytes + AT_STRIDE, 2);

	if ((mad_method(mad) != UMAD_SA_METHOD_GET_TABLE_RESP &&
	     mad_method(mad) != UMAD_SA_METHOD_GET_MULTI_RESP) ||
	    mad_status(mad))
		return mad->length == MAD_SIZE && !memcmp(rmpp, no_rmpp, RMPP_SIZE)
			       ? NULL
			       : "a plain reply must be 256 bytes with no RMPP header";
	if (rmpp[0] != 1 || rmpp[1] != 1 || !(rmpp[2] & 1) || retries < 1)
		return "a table needs RMPP, with retries";
	if (mad->length < AT_RECORD ||
	    (stride ? (mad->length - AT_RECORD) % stride : mad->length - AT_RECORD))
		return "a table's length is not a whole number of records";
	return NULL;
}

static const char *send_error(struct model_mad *mad, int timeout_ms, int retries)
{
	if (is_smp(mad) && (mad->target_qp != 0 || mad->length != MAD_SIZE))
		return "an SMP is 256 bytes to QP 0";
	if (!is_smp(mad) && mad->qkey != GSI_QKEY)
		return "wrong Q_Key";
	if (!expects_answer(mad) && timeout_ms)
		return "a reply must have no timeout";
	if (expects_answer(mad)) {
		put_be(mad->bytes + AT_TID, 4, mad->sender->own->life);
		if (*find_pending(mad->sender, mad))
			return "its TID is still in flight";
	}
	if (mad_class(mad) == CLASS_DIRECTED)
		return directed_error(mad);
	return mad_class(mad) == CLASS_SA && is_response(mad) ? sa_reply_error(mad, retries) : NULL;
}

static struct model_mad *wrap(struct model_manager *manager, const struct packet *packet)
{
	const ib_mad_addr_t *address = &packet->address;
	struct model_port *port = manager->port;
	struct model_mad *mad = mad_create(packet->length);

	memcpy(mad->bytes, packet->mad, packet->length);
	mad->from = port;
	mad->sender = manager;
	mad->slid = port->set.lid | (address->path_bits & ((1 << port->set.lmc) - 1));
	mad->dlid = be16toh(address->lid);
	mad->pkey = address->pkey_index < port->pkey_cap ? port->set.pkeys[address->pkey_index] : 0;
	mad->source_qp = !is_smp(mad);
	mad->target_qp = be32toh(address->qpn);
	mad->qkey = be32toh(address->qkey);
	mad->sl = address->sl;
	mad->grh = address->grh_present;
	return mad;
}

static uint32_t kind_of(uint8_t mgmt_class, uint8_t method, uint16_t attribute)
{
	return (uint32_t)(mgmt_class & 0x7f) << 24 | method << 16 | attribute;
}

static void count(struct model_manager *manager, const struct model_mad *mad)
{
	uint32_t kind = kind_of(mad_class(mad), mad_method(mad), mad_attribute(mad));
	struct tally *tally = manager->own->tallies, *last = tally + TALLIES - 1;

	while (tally < last && tally->count && tally->kind != kind)
		tally++;
	tally->kind = kind;
	tally->count++;
}

uint64_t model_sent(const struct model_manager *manager, uint8_t mgmt_class, uint8_t method,
		    uint16_t attribute)
{
	uint32_t mask = kind_of(mgmt_class ? 0xff : 0, method ? 0xff : 0, attribute ? 0xffff : 0);
	uint64_t total = 0;

	for (int i = 0; i < TALLIES; i++)
		if ((manager->own->tallies[i].kind & mask) ==
		    kind_of(mgmt_class, method, attribute))
			total += manager->own->tallies[i].count;
	return total;
}

bool kernel_send(void *context, const struct packet *packet, int timeout_ms, int retries)
{
	struct model_manager *manager = context;
	struct model *model = model_of(manager->port);

	if (manager->own->dying)
		return true;
	struct model_mad *mad = wrap(manager, packet);
	const char *error = send_error(mad, timeout_ms, retries);

	count(manager, mad);
	manager->own->restless = 0;
	if (manager->own->dry_run && mad_method(mad) != UMAD_METHOD_GET)
		violate(model, RULE_DRY_RUN_WROTE, "a dry run sent method %#x", mad_method(mad));
	if (error) {
		violate(model, is_response(mad) ? RULE_BAD_REPLY : RULE_BAD_REQUEST,
			"class %#x, attribute %#x: %s", mad_class(mad), mad_attribute(mad), error);
		free(mad);
		return false;
	}
	if (mad_class(mad) == CLASS_SA && mad_method(mad) == UMAD_METHOD_GET_RESP &&
	    mad_attribute(mad) == UMAD_SA_ATTR_MCMEMBER_REC && !mad_status(mad))
		note_used(model, get_be(mad->bytes + AT_RECORD + 36, 2));
	kernel_submit(manager, mad, timeout_ms, retries);
	if (manager->crash_after && !--manager->crash_after)
		manager->own->dying = true;
	return true;
}

/* The kernel itself refuses a Get or Set that no program has asked for. */
static void turn_away(struct model_mad *mad)
{
	if (mad_method(mad) == UMAD_METHOD_GET || mad_method(mad) == UMAD_METHOD_SET)
		wire_answer(mad, STATUS_UNSUPPORTED);
	else
		free(mad);
}

void kernel_receive(struct model_mad *mad)
{
	struct model_manager *manager = addressed(mad->to)->manager;
	bool running = manager && model_is_running(manager);

	if (mad->to->node->mute) {
		free(mad);
	} else if (is_response(mad)) {
		struct pending **link = running ? find_pending(manager, mad) : NULL;

		if (link && *link) {
			free(end_pending(link));
			process_deliver(manager, mad);
		} else {
			free(mad);
		}
	} else if (running && !manager->own->dry_run) {
		/* An adapter that takes a directed request has stepped past the last hop. */
		if (mad_class(mad) == CLASS_DIRECTED)
			mad->bytes[6] = mad->bytes[AT_HOPS] + 1;
		process_deliver(manager, mad);
	} else {
		turn_away(mad);
	}
}

void kernel_describe(const struct model_mad *mad, struct packet *packet)
{
	ib_mad_addr_t *address = &packet->address;

	*packet = (struct packet){ .undelivered = mad->undelivered,
				   .length = mad->length,
				   .mad = mad->bytes };
	if (mad->undelivered)
		return;
	const struct model_port *port = addressed(mad->to);

	address->lid = htobe16(mad_class(mad) == CLASS_DIRECTED ? PERMISSIVE_LID : mad->slid);
	address->qpn = htobe32(mad->source_qp);
	if (is_smp(mad))
		return;
	address->sl = mad->sl;
	address->path_bits = mad->dlid & ((1 << port->set.lmc) - 1);
	address->pkey_index = pkey_index(port, mad->pkey);
	address->grh_present = mad->grh;
	if (mad->grh)
		put_gid(address->gid, addressed(mad->from));
}
