/* Carries one call of a chore to its node and back: route, key, deadline and retries. */
#include "sm/core/exchange.h"

#include "mad/vendor.h"
#include "sm/core/manager.h"
#include "sm/core/reach.h"
#include "sm/sweep/overdue.h"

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

static bool is_directed(const struct call *call)
{
	return call->mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE;
}

bool answer_is_owed(enum chore_id chore, const struct call *call)
{
	return chore < FIRST_BACKGROUND_CHORE && !call->beyond && !call->breaks_link &&
	       call->attribute != UMAD_SM_ATTR_SM_INFO && !is_vendor_attribute(call->attribute);
}

/* The port whose M_Key the request must carry, if we know which it is. */
static struct port *key_holder(const struct flight *flight)
{
	const struct port *target = flight->call.beyond ? flight->port->peer : flight->port;

	return target ? end_port_of(target) : NULL;
}

/* The first retry comes early, since one dropped SMP would hold up a whole repair. */
static unsigned int usual_retry_ms(const struct flight *flight)
{
	static const unsigned int rising_ms[TRIES] = { 50, 150, 200, 400 };

	if (flight->call.slow || flight->chore == CHORE_POLL_MANAGER)
		return SLOW_RETRY_MS;
	if (flight->chore >= FIRST_BACKGROUND_CHORE || flight->call.breaks_link ||
	    flight->losses >= TRIES)
		return RETRY_MS;
	return rising_ms[flight->losses];
}

/* Repeats pile up in a slow agent until it seems silent, so slow answers space them out. */
static uint64_t time_to_retry(const struct sm *sm, const struct flight *flight)
{
	uint64_t usual = usual_retry_ms(flight) * MILLISECONDS;
	uint64_t patient = sooner(2 * sm->exchange.slowest, LATE_ANSWER_MS * MILLISECONDS / 2);

	return sm->now < sm->exchange.slow_until && patient > usual ? patient : usual;
}

static void note_latency(struct exchange *exchange, uint64_t latency, uint64_t now)
{
	if (now >= exchange->slow_until || latency > exchange->slowest) {
		exchange->slowest = latency;
		exchange->slow_until = now + SLOW_MEMORY;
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
static int queue_in_kernel(struct sm *sm, uint32_t tid, uint64_t patience)
{
	struct kernel_queue *queue = &sm->exchange.kernel_queue;
	int timeout_ms =
		kernel_queue_is_roomy(queue) ? LATE_ANSWER_MS : (int)(patience / MILLISECONDS) + 1;

	kernel_queue_add(queue, tid, sm->now + timeout_ms * MILLISECONDS);
	return timeout_ms;
}

static void transmit(struct sm *sm, int slot)
{
	struct flight *flight = &sm->exchange.flights[slot];
	const struct call *call = &flight->call;
	uint32_t modifier = call->modifier;
	uint64_t patience = time_to_retry(sm, flight);
	uint32_t tid = window_send(&sm->exchange.window, slot, sm->now, patience);
	int timeout_ms = is_directed(call) ? queue_in_kernel(sm, tid, patience) : LATE_ANSWER_MS;
	struct outgoing out;

	if (is_directed(call)) {
		smp_directed(&out, &flight->route);
		flight->m_key = keys_guess(sm, key_holder(flight), flight->losses);
		sm->totals.smps++;
		sm->round.current.smps += flight->chore < FIRST_BACKGROUND_CHORE;
	} else {
		general_mad(&out, end_port_of(flight->port)->lid, call->mgmt_class,
			    call->class_version);
		out.packet.address.pkey_index = default_pkey_index(sm->fabric.local);
	}
	/* An agent that knows no extended speeds would take the bit for part of the port number. */
	if (is_directed(call) && call->attribute == UMAD_SM_ATTR_PORT_INFO &&
	    (port_capabilities(flight->port) & CAN_EXTEND_SPEED))
		modifier |= EXTENDED_SPEEDS_BIT;
	out.smp.method = call->method;
	out.smp.attr_id = htobe16(call->attribute);
	out.smp.attr_mod = htobe32(modifier);
	out.smp.mkey = htobe64(is_directed(call) ? flight->m_key : call->key);
	out.smp.tid = htobe64(tid);
	memcpy((uint8_t *)&out.smp + SMP_DATA, call->data,
	       is_directed(call) ? SMP_DATA : CALL_DATA);
	/* A send that is refused runs into its deadline like any other loss. */
	sm->host.send(sm->host.context, &out.packet, timeout_ms, 0);
}

bool exchange_start(struct sm *sm, struct port *port, enum chore_id chore, const struct call *call)
{
	struct directed_route route;

	if (!reach_route(sm, port, call->beyond, &route))
		return false;
	int slot = window_take(&sm->exchange.window,
			       answer_is_owed(chore, call) ? &port->node->pace : NULL);
	sm->exchange.flights[slot] = (struct flight){
		.port = port, .chore = chore, .call = *call, .route = route, .started = sm->now
	};
	transmit(sm, slot);
	return true;
}

static void release(struct exchange *exchange, int slot)
{
	window_release(&exchange->window, slot);
	exchange->flights[slot].port = NULL;
}

void exchange_cancel(struct sm *sm, const struct port *port, enum chore_id chore)
{
	struct exchange *exchange = &sm->exchange;

	for (int slot = 0; slot < WINDOW_SLOTS; slot++)
		if (exchange->flights[slot].port == port && exchange->flights[slot].chore == chore)
			release(exchange, slot);
}

static void conclude(struct sm *sm, int slot, int status, const uint8_t *data)
{
	struct flight flight = sm->exchange.flights[slot];

	release(&sm->exchange, slot);
	scheduler_conclude(sm, flight.port, flight.chore, &flight.call, status, data);
}

static unsigned int allowed_tries(const struct sm *sm, const struct flight *flight)
{
	unsigned int tries = sm->now < sm->exchange.lossy_until ? LOSSY_TRIES : TRIES;

	if (decides_overdue(flight->port, flight->chore))
		tries--;
	else if (flight->chore >= FIRST_BACKGROUND_CHORE || flight->chore == CHORE_ASK_VENDOR)
		tries = BACKGROUND_TRIES;
	if (flight->call.breaks_link ||
	    (flight->chore == CHORE_CONGESTION && !election_may_write(sm)))
		tries = 1;
	return tries * keys_count(sm, key_holder(flight));
}

static bool is_overdue(const struct sm *sm, const struct flight *flight)
{
	const struct call *call = &flight->call;

	return flight->chore < FIRST_BACKGROUND_CHORE &&
	       (call->beyond || answer_is_owed(flight->chore, call)) &&
	       flight->losses >= keys_count(sm, key_holder(flight)) &&
	       overdue_allows(sm, flight->port, call);
}

static void take_loss(struct sm *sm, int slot)
{
	struct flight *flight = &sm->exchange.flights[slot];

	sm->totals.lost_smps +=
		is_directed(&flight->call) && !is_vendor_attribute(flight->call.attribute);
	window_note_loss(&sm->exchange.window, slot, sm->now);
	/* The likeliest cause is a dead cable on the way, and asking is quicker than retrying. */
	if (++flight->losses == 1 && flight->chore <= CHORE_POLL_MANAGER)
		reach_doubt(sm, flight->port);
	/* With several keys to try, an answer must show which one it was. */
	if (keys_count(sm, key_holder(flight)) > 1)
		window_disown_tries(&sm->exchange.window, slot);
	if (flight->losses >= allowed_tries(sm, flight))
		conclude(sm, slot, CALL_UNANSWERED, NULL);
	else if (is_overdue(sm, flight))
		conclude(sm, slot, CALL_OVERDUE, NULL);
	else
		window_pause(&sm->exchange.window, slot, sm->now);
}

static bool answers(const struct packet *packet, const struct call *call)
{
	const struct umad_hdr *header = header_of(packet);
	uint32_t modifier = be32toh(header->attr_mod);

	if (header->mgmt_class != call->mgmt_class || be16toh(header->attr_id) != call->attribute)
		return false;
	return packet->undelivered ||
	       (header->method == UMAD_METHOD_GET_RESP && packet->length >= MAD_SIZE &&
		!((modifier ^ call->modifier) & ~EXTENDED_SPEEDS_BIT));
}

static void take_answer(struct sm *sm, int slot, const struct packet *packet)
{
	struct exchange *exchange = &sm->exchange;
	struct flight *flight = &exchange->flights[slot];
	const struct slot *latest = &exchange->window.slots[slot];
	bool is_latest = (uint32_t)be64toh(header_of(packet)->tid) == latest->tid;
	int status = be16toh(header_of(packet)->status) & ~UMAD_SMP_DIRECTION;

	window_note_answer(&exchange->window, slot);
	if (flight->losses || decides_overdue(flight->port, flight->chore))
		exchange->lossy_until = sm->now + LOSSY_MEMORY;
	note_latency(exchange, sm->now - (is_latest ? latest->sent_at : flight->started), sm->now);
	if ((status & UMAD_STATUS_BUSY) && flight->busy_answers < MOST_BUSY_ANSWERS) {
		flight->busy_answers++;
		window_disown_tries(&exchange->window, slot);
		window_pause(&exchange->window, slot,
			     sm->now + BUSY_PAUSE * flight->busy_answers * flight->busy_answers);
		return;
	}
	if (is_directed(&flight->call))
		keys_note_answer(sm, key_holder(flight), flight);
	conclude(sm, slot, status & UMAD_STATUS_BUSY ? CALL_UNANSWERED : status,
		 packet->mad + SMP_DATA);
}

void exchange_receive(struct sm *sm, const struct packet *packet)
{
	/* The kernel has overwritten the upper half of the TID. */
	uint32_t tid = (uint32_t)be64toh(header_of(packet)->tid);
	const struct window *window = &sm->exchange.window;
	int slot = window_find(window, tid);

	kernel_queue_remove(&sm->exchange.kernel_queue, tid);
	if (slot < 0)
		return;
	if (!answers(packet, &sm->exchange.flights[slot].call))
		sm->totals.bad_mads++;
	else if (!packet->undelivered)
		take_answer(sm, slot, packet);
	else if (tid == window->slots[slot].tid && !window->slots[slot].paused)
		take_loss(sm, slot);
}

void exchange_reroute(struct sm *sm)
{
	for (int slot = 0; slot < WINDOW_SLOTS; slot++) {
		struct flight *flight = &sm->exchange.flights[slot];
		struct directed_route route;

		if (!flight->port)
			continue;
		if (!reach_route(sm, flight->port, flight->call.beyond, &route)) {
			scheduler_drop(sm, flight->port);
		} else if (memcmp(&route, &flight->route, sizeof(route)) != 0) {
			flight->route = route;
			flight->losses = 0;
			window_disown_tries(&sm->exchange.window, slot);
			window_pause(&sm->exchange.window, slot, sm->now);
		}
	}
}

bool exchange_has_room(const struct sm *sm)
{
	return window_has_room(&sm->exchange.window) &&
	       kernel_queue_has_room(&sm->exchange.kernel_queue);
}

uint64_t exchange_next_deadline(const struct sm *sm)
{
	return sooner(sm->exchange.window.next_deadline,
		      kernel_queue_room_at(&sm->exchange.kernel_queue));
}

void exchange_expire(struct sm *sm)
{
	struct window *window = &sm->exchange.window;
	struct kernel_queue *queue = &sm->exchange.kernel_queue;

	if (!kernel_queue_is_roomy(queue))
		kernel_queue_expire(queue, sm->now);
	/* Nothing is sent again along a route that is outdated, or for a round that is to end. */
	for (int slot; !sm->reach_outdated && !sm->round.must_abort &&
		       (slot = window_expired(window, sm->now)) >= 0;) {
		if (!window->slots[slot].paused)
			take_loss(sm, slot);
		else if (kernel_queue_has_room(queue))
			transmit(sm, slot);
		else
			window_pause(window, slot, kernel_queue_room_at(queue));
	}
}
