/* Carries one request to its node and back: directed route, M_Key, deadline and retries. */
#include "sm/smp/transaction.h"

#include "mad/vendor.h"
#include "sm/smp/scheduler.h"

enum {
	RETRY_MS = 200,
	SLOW_RETRY_MS = 600,
	LATE_ANSWER_MS = 1500, /* how long the kernel passes on an answer, if it has the room */
	TRIES = 4,
	LOSSY_TRIES = 12,
	BACKGROUND_TRIES = 2,
	MOST_BUSY_ANSWERS = 10,
};

#define BUSY_PAUSE (5 * MILLISECONDS)
#define LOSSY_MEMORY (60 * SECONDS)
#define SLOW_MEMORY (5 * SECONDS)
#define EXTENDED_SPEEDS_BIT (UINT32_C(1) << 31)

static bool is_directed(const struct request *request)
{
	return request->mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE;
}

bool answer_is_owed(const struct request *request)
{
	return request->task < FIRST_BACKGROUND_TASK && !request->beyond && !request->breaks_link &&
	       request->attribute != UMAD_SM_ATTR_SM_INFO &&
	       !is_vendor_attribute(request->attribute);
}

/* The port whose M_Key the request must carry, if we know which it is. */
static struct port *key_holder(const struct transaction *transaction)
{
	const struct port *target =
		transaction->request.beyond ? transaction->port->peer : transaction->port;

	return target ? end_port_of(target) : NULL;
}

/* The first retry comes early, since one dropped SMP would hold up a whole repair. */
static unsigned int usual_retry_ms(const struct transaction *transaction)
{
	static const unsigned int rising_ms[TRIES] = { 50, 150, 200, 400 };

	if (transaction->request.slow || transaction->request.task == TASK_POLL_MANAGER)
		return SLOW_RETRY_MS;
	if (transaction->request.task > TASK_COPY_INTENT || transaction->request.breaks_link ||
	    transaction->losses >= TRIES)
		return RETRY_MS;
	return rising_ms[transaction->losses];
}

/* Repeats pile up in a slow agent until it seems unresponsive, so slow answers space them out. */
static uint64_t time_to_retry(const struct scheduler *scheduler,
			      const struct transaction *transaction)
{
	uint64_t usual = usual_retry_ms(transaction) * MILLISECONDS;
	uint64_t patient =
		sooner(2 * scheduler->transactions.slowest, LATE_ANSWER_MS * MILLISECONDS / 2);

	return scheduler->context->now < scheduler->transactions.slow_until && patient > usual
		       ? patient
		       : usual;
}

static void note_latency(struct transactions *transactions, uint64_t latency, uint64_t now)
{
	if (now >= transactions->slow_until || latency > transactions->slowest) {
		transactions->slowest = latency;
		transactions->slow_until = now + SLOW_MEMORY;
	}
}

/* Every port is in the default partition, but our own may hold that key at any index. */
static uint16_t default_pkey_index(const struct port *local)
{
	for (uint16_t index = 0; index < local->pkey_count; index++)
		if (local->pkeys[index] == (DEFAULT_PKEY | PKEY_FULL))
			return index;
	return 0;
}

/* Returns the timeout for the kernel. Once its queue fills, no try outstays its own deadline. */
static int queue_in_kernel(struct scheduler *scheduler, uint32_t tid, uint64_t patience)
{
	struct kernel_queue *queue = &scheduler->transactions.kernel_queue;
	int timeout_ms =
		kernel_queue_is_roomy(queue) ? LATE_ANSWER_MS : (int)(patience / MILLISECONDS) + 1;

	kernel_queue_add(queue, tid, scheduler->context->now + timeout_ms * MILLISECONDS);
	return timeout_ms;
}

static void transmit(struct scheduler *scheduler, int slot)
{
	struct transaction *transaction = &scheduler->transactions.slots[slot];
	const struct request *request = &transaction->request;
	uint32_t modifier = request->modifier;
	uint64_t patience = time_to_retry(scheduler, transaction);
	uint32_t tid = window_send(&scheduler->transactions.window, slot, scheduler->context->now,
				   patience);
	int timeout_ms =
		is_directed(request) ? queue_in_kernel(scheduler, tid, patience) : LATE_ANSWER_MS;
	struct outgoing out;

	if (is_directed(request)) {
		smp_directed(&out, &transaction->route);
		transaction->m_key =
			m_key_guess(scheduler, key_holder(transaction), transaction->losses);
		scheduler->context->totals.smps++;
		scheduler->context->totals.sweep_smps += request->task < FIRST_BACKGROUND_TASK;
		scheduler->sweep_has_sent |= request->task < FIRST_BACKGROUND_TASK;
	} else {
		general_mad(&out, end_port_of(transaction->port)->lid, request->mgmt_class,
			    request->class_version);
		out.packet.address.pkey_index = default_pkey_index(scheduler->fabric->local);
	}
	/* An agent that knows no extended speeds would take the bit for part of the port number. */
	if (is_directed(request) && request->attribute == UMAD_SM_ATTR_PORT_INFO &&
	    (port_capabilities(transaction->port) & CAP_EXTENDED_SPEEDS))
		modifier |= EXTENDED_SPEEDS_BIT;
	out.smp.method = request->method;
	out.smp.attr_id = htobe16(request->attribute);
	out.smp.attr_mod = htobe32(modifier);
	out.smp.mkey = htobe64(is_directed(request) ? transaction->m_key : request->key);
	out.smp.tid = htobe64(tid);
	memcpy((uint8_t *)&out.smp + SMP_DATA, request->data,
	       is_directed(request) ? SMP_DATA : REQUEST_DATA);
	/* A send that is refused runs into its deadline like any other loss. */
	context_send(scheduler->context, &out.packet, timeout_ms, 0);
}

bool transaction_start(struct scheduler *scheduler, struct port *port,
		       const struct request *request)
{
	struct directed_route route;

	if (!dr_path_to(scheduler, port, request->beyond, &route))
		return false;
	int slot = window_take(&scheduler->transactions.window,
			       answer_is_owed(request) ? &port->node->tasks->pace : NULL);
	scheduler->transactions.slots[slot] =
		(struct transaction){ .port = port,
				      .request = *request,
				      .route = route,
				      .started = scheduler->context->now };
	transmit(scheduler, slot);
	return true;
}

static void release(struct transactions *transactions, int slot)
{
	window_release(&transactions->window, slot);
	transactions->slots[slot].port = NULL;
}

void transaction_cancel(struct scheduler *scheduler, const struct port *port, enum task_id task)
{
	struct transactions *transactions = &scheduler->transactions;

	for (int slot = 0; slot < WINDOW_SLOTS; slot++)
		if (transactions->slots[slot].port == port &&
		    transactions->slots[slot].request.task == task)
			release(transactions, slot);
}

static void conclude(struct scheduler *scheduler, int slot, int status, const uint8_t *data)
{
	struct transaction transaction = scheduler->transactions.slots[slot];

	release(&scheduler->transactions, slot);
	scheduler_conclude(scheduler, transaction.port, &transaction.request, status, data);
}

static bool makes_last_tries(const struct scheduler *scheduler,
			     const struct transaction *transaction)
{
	return scheduler->on_failure.makes_last_tries(transaction->port, transaction->request.task);
}

bool transactions_are_lossy(const struct scheduler *scheduler)
{
	return scheduler->context->now < scheduler->transactions.lossy_until;
}

static unsigned int allowed_tries(const struct scheduler *scheduler,
				  const struct transaction *transaction)
{
	unsigned int tries = transactions_are_lossy(scheduler) ? LOSSY_TRIES : TRIES;

	if (makes_last_tries(scheduler, transaction))
		tries--;
	else if (transaction->request.task >= FIRST_BACKGROUND_TASK ||
		 transaction->request.task == TASK_ASK_VENDOR)
		tries = BACKGROUND_TRIES;
	if (transaction->request.breaks_link ||
	    !scheduler_permits(scheduler, transaction->request.task))
		tries = 1;
	return tries * m_keys_count(scheduler, key_holder(transaction));
}

static bool is_overdue(const struct scheduler *scheduler, const struct transaction *transaction)
{
	const struct request *request = &transaction->request;

	return transaction->request.task < FIRST_BACKGROUND_TASK &&
	       (request->beyond || answer_is_owed(request)) &&
	       transaction->losses >= m_keys_count(scheduler, key_holder(transaction)) &&
	       scheduler->on_failure.may_set_aside(scheduler->on_failure.owner, transaction->port,
						   request);
}

static void take_loss(struct scheduler *scheduler, int slot)
{
	struct transaction *transaction = &scheduler->transactions.slots[slot];

	scheduler->context->totals.lost_smps +=
		is_directed(&transaction->request) &&
		!is_vendor_attribute(transaction->request.attribute);
	window_note_loss(&scheduler->transactions.window, slot, scheduler->context->now);
	/* The likeliest cause is a dead cable on the way, and asking is quicker than retrying. */
	if (++transaction->losses == 1 && transaction->request.task <= TASK_POLL_MANAGER)
		dr_path_check(scheduler, transaction->port);
	/* With several keys to try, an answer must show which one it was. */
	if (m_keys_count(scheduler, key_holder(transaction)) > 1)
		window_disown_tries(&scheduler->transactions.window, slot);
	if (transaction->losses >= allowed_tries(scheduler, transaction))
		conclude(scheduler, slot, STATUS_UNANSWERED, NULL);
	else if (is_overdue(scheduler, transaction))
		conclude(scheduler, slot, STATUS_OVERDUE, NULL);
	else
		window_pause(&scheduler->transactions.window, slot, scheduler->context->now);
}

static bool answers(const struct packet *packet, const struct request *request)
{
	const struct umad_hdr *header = header_of(packet);
	uint32_t modifier = be32toh(header->attr_mod);

	if (header->mgmt_class != request->mgmt_class ||
	    be16toh(header->attr_id) != request->attribute)
		return false;
	return packet->undelivered ||
	       (header->method == UMAD_METHOD_GET_RESP && packet->length >= MAD_SIZE &&
		!((modifier ^ request->modifier) & ~EXTENDED_SPEEDS_BIT));
}

static void take_answer(struct scheduler *scheduler, int slot, const struct packet *packet)
{
	struct transactions *transactions = &scheduler->transactions;
	struct transaction *transaction = &transactions->slots[slot];
	const struct slot *latest = &transactions->window.slots[slot];
	bool is_latest = (uint32_t)be64toh(header_of(packet)->tid) == latest->tid;
	int status = be16toh(header_of(packet)->status) & ~UMAD_SMP_DIRECTION;

	window_note_answer(&transactions->window, slot);
	if (transaction->losses || makes_last_tries(scheduler, transaction))
		transactions->lossy_until = scheduler->context->now + LOSSY_MEMORY;
	note_latency(transactions,
		     scheduler->context->now - (is_latest ? latest->sent_at : transaction->started),
		     scheduler->context->now);
	if ((status & UMAD_STATUS_BUSY) && transaction->busy_answers < MOST_BUSY_ANSWERS) {
		transaction->busy_answers++;
		window_disown_tries(&transactions->window, slot);
		window_pause(&transactions->window, slot,
			     scheduler->context->now + BUSY_PAUSE * transaction->busy_answers *
							       transaction->busy_answers);
		return;
	}
	if (is_directed(&transaction->request))
		m_key_note_answer(scheduler, key_holder(transaction), transaction);
	conclude(scheduler, slot, status & UMAD_STATUS_BUSY ? STATUS_UNANSWERED : status,
		 packet->mad + SMP_DATA);
}

void transactions_receive(struct scheduler *scheduler, const struct packet *packet)
{
	/* The kernel has overwritten the upper half of the TID. */
	uint32_t tid = (uint32_t)be64toh(header_of(packet)->tid);
	const struct window *window = &scheduler->transactions.window;
	int slot = window_find(window, tid);

	kernel_queue_remove(&scheduler->transactions.kernel_queue, tid);
	if (slot < 0)
		return;
	if (!answers(packet, &scheduler->transactions.slots[slot].request))
		scheduler->context->totals.bad_mads++;
	else if (!packet->undelivered)
		take_answer(scheduler, slot, packet);
	else if (tid == window->slots[slot].tid && !window->slots[slot].paused)
		take_loss(scheduler, slot);
}

void transactions_reroute(struct scheduler *scheduler)
{
	for (int slot = 0; slot < WINDOW_SLOTS; slot++) {
		struct transaction *transaction = &scheduler->transactions.slots[slot];
		struct directed_route route;

		if (!transaction->port)
			continue;
		if (!dr_path_to(scheduler, transaction->port, transaction->request.beyond,
				&route)) {
			scheduler_drop(scheduler, transaction->port);
		} else if (memcmp(&route, &transaction->route, sizeof(route)) != 0) {
			transaction->route = route;
			transaction->losses = 0;
			window_disown_tries(&scheduler->transactions.window, slot);
			window_pause(&scheduler->transactions.window, slot,
				     scheduler->context->now);
		}
	}
}

bool transactions_have_room(const struct scheduler *scheduler)
{
	return window_has_room(&scheduler->transactions.window) &&
	       kernel_queue_has_room(&scheduler->transactions.kernel_queue);
}

uint64_t transactions_next_deadline(const struct scheduler *scheduler)
{
	return sooner(scheduler->transactions.window.next_deadline,
		      kernel_queue_room_at(&scheduler->transactions.kernel_queue));
}

void transactions_expire(struct scheduler *scheduler)
{
	struct window *window = &scheduler->transactions.window;
	struct kernel_queue *queue = &scheduler->transactions.kernel_queue;

	if (!kernel_queue_is_roomy(queue))
		kernel_queue_expire(queue, scheduler->context->now);
	/* Nothing is sent again along a route that is outdated, or for a sweep that is to end. */
	for (int slot; !is_needed(scheduler->context, NEED_DR_PATHS | NEED_ABORT) &&
		       (slot = window_expired(window, scheduler->context->now)) >= 0;) {
		if (!window->slots[slot].paused)
			take_loss(scheduler, slot);
		else if (kernel_queue_has_room(queue))
			transmit(scheduler, slot);
		else
			window_pause(window, slot, kernel_queue_room_at(queue));
	}
}
