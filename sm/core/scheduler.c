/* Keeps the window full with the chores that are due, taking the nodes in turn. */
#include "sm/core/scheduler.h"

#include <strings.h>

#include "sm/base/memory.h"
#include "sm/core/manager.h"
#include "sm/core/reach.h"
#include "sm/election/sminfo.h"
#include "sm/policy/policy.h"
#include "sm/sa/sa.h"
#include "sm/sweep/counters.h"
#include "sm/sweep/discover.h"
#include "sm/sweep/overdue.h"
#include "sm/sweep/probe.h"
#include "sm/sweep/tables.h"

enum { EFFORT_PER_TURN = 2000, MOST_BACKGROUND_WAITING = 32 };

static const struct chore *const chores[CHORE_COUNT] = {
	[CHORE_READ_SWITCH] = &read_switch_chore,
	[CHORE_READ_PORT] = &read_port_chore,
	[CHORE_READ_NAME] = &read_name_chore,
	[CHORE_PROBE] = &probe_chore,
	[CHORE_IDENTIFY] = &identify_chore,
	[CHORE_READ_MANAGER] = &ask_manager_chore,
	[CHORE_READ_PKEYS] = &read_pkeys_chore,
	[CHORE_READ_TABLE] = &read_table_chore,
	[CHORE_CLAIM_SWITCH] = &claim_switch_chore,
	[CHORE_WRITE_PKEYS] = &write_pkeys_chore,
	[CHORE_WRITE_QOS] = &write_qos_chore,
	[CHORE_CONFIGURE] = &configure_chore,
	[CHORE_FILL_TABLE] = &write_table_chore,
	[CHORE_ACTIVATE_TRUNK] = &activate_chore,
	[CHORE_CHANGE_TABLE] = &write_table_chore,
	[CHORE_MULTICAST] = &multicast_chore,
	[CHORE_ACTIVATE_HOST] = &activate_chore,
	[CHORE_CONFIRM] = &probe_chore,
	[CHORE_POLL_MANAGER] = &ask_manager_chore,
	[CHORE_WATCH] = &watch_chore,
	[CHORE_KNOCK] = &knock_chore,
	[CHORE_CONGESTION] = &congestion_chore,
	[CHORE_COUNTERS] = &counters_chore,
	[CHORE_LOOK_UP] = &look_up_chore,
	[CHORE_ASK_VENDOR] = &ask_vendor_chore,
	[CHORE_ASK_VENDOR_LATER] = &ask_vendor_later_chore,
};

static void enqueue(struct node_queue *queue, struct node *node, enum urgency urgency)
{
	if (node->queued[urgency])
		return;
	node->queued[urgency] = true;
	node->next_queued[urgency] = NULL;
	*(queue->first ? &queue->last->next_queued[urgency] : &queue->first) = node;
	queue->last = node;
}

static void enqueue_first(struct node_queue *queue, struct node *node, enum urgency urgency)
{
	if (node->queued[urgency])
		return;
	node->queued[urgency] = true;
	node->next_queued[urgency] = queue->first;
	if (!queue->first)
		queue->last = node;
	queue->first = node;
}

static struct node *dequeue(struct node_queue *queue, enum urgency urgency)
{
	struct node *node = queue->first;

	queue->first = node->next_queued[urgency];
	node->queued[urgency] = false;
	return node;
}

static enum urgency urgency_of(enum chore_id chore)
{
	return chore >= FIRST_BACKGROUND_CHORE ? BACKGROUND : FOREGROUND;
}

static struct errand *errand_of(struct port *port, enum urgency urgency)
{
	return urgency == BACKGROUND ? &port->background_errand : &port->errand;
}

static void wake(struct sm *sm, struct node *node, enum urgency urgency)
{
	enqueue(&sm->scheduler.queues[urgency], node, urgency);
}

void scheduler_list(struct sm *sm, struct node *node)
{
	if (!node->listed)
		*APPEND(sm->scheduler.listed, sm->scheduler.listed_count) = node;
	node->listed = true;
}

void chore_add(struct sm *sm, struct port *port, enum chore_id chore)
{
	port->due |= CHORE_BIT(chore);
	if (port->number)
		port->node->cable_chores |= CHORE_BIT(chore);
	if (urgency_of(chore) == FOREGROUND)
		scheduler_list(sm, port->node);
	/* Behind hundreds of silent hosts, a poll would come so late that its manager seemed dead.
	 */
	if (chore == CHORE_POLL_MANAGER)
		enqueue_first(&sm->scheduler.queues[BACKGROUND], port->node, BACKGROUND);
	else if (urgency_of(chore) == BACKGROUND || (sm->scheduler.allowed & CHORE_BIT(chore)))
		wake(sm, port->node, urgency_of(chore));
}

static void set_waiting(struct sm *sm, struct port *port, enum urgency urgency, bool waiting)
{
	errand_of(port, urgency)->waiting = waiting;
	sm->scheduler.waiting[urgency] += waiting ? 1 : -1;
	/* A knock is not for the switch's own agent, so the next need not wait for it. */
	bool knocks = errand_of(port, urgency)->chore == CHORE_KNOCK;

	if (urgency == BACKGROUND && !knocks)
		port->node->background_waiting = waiting;
	if (!waiting || knocks)
		wake(sm, port->node, urgency);
}

void scheduler_interrupt(struct sm *sm, struct port *port, enum urgency urgency)
{
	struct errand *errand = errand_of(port, urgency);

	if (!errand->chore)
		return;
	if (errand->waiting) {
		exchange_cancel(sm, port, errand->chore);
		set_waiting(sm, port, urgency, false);
	}
	port->due |= CHORE_BIT(errand->chore);
	*errand = (struct errand){ 0 };
}

void scheduler_drop(struct sm *sm, struct port *port)
{
	scheduler_interrupt(sm, port, FOREGROUND);
	scheduler_interrupt(sm, port, BACKGROUND);
	port->due = 0;
}

void scheduler_forget(struct sm *sm, struct node *node)
{
	struct scheduler *scheduler = &sm->scheduler;

	FOR_EACH_PORT(port, node)
		scheduler_drop(sm, port);
	for (size_t i = 0; node->listed && i < scheduler->listed_count; i++)
		if (scheduler->listed[i] == node)
			scheduler->listed[i] = scheduler->listed[--scheduler->listed_count];
	for (enum urgency urgency = FOREGROUND; urgency < URGENCIES; urgency++) {
		struct node_queue kept = { 0 };

		if (!node->queued[urgency])
			continue;
		while (scheduler->queues[urgency].first) {
			struct node *each = dequeue(&scheduler->queues[urgency], urgency);

			if (each != node)
				enqueue(&kept, each, urgency);
		}
		scheduler->queues[urgency] = kept;
	}
}

void scheduler_allow(struct sm *sm, uint32_t allowed)
{
	struct scheduler *scheduler = &sm->scheduler;
	bool unfinished = !scheduler_stage_is_done(sm);

	scheduler->allowed = allowed;
	for (size_t i = 0; i < scheduler->listed_count; i++) {
		struct node *node = scheduler->listed[i];

		if (unfinished)
			FOR_EACH_PORT(port, node)
				scheduler_interrupt(sm, port, FOREGROUND);
		if ((node->ports[0].due | node->cable_chores) & allowed)
			wake(sm, node, FOREGROUND);
	}
}

void scheduler_prune(struct sm *sm, uint32_t kept_chores)
{
	struct scheduler *scheduler = &sm->scheduler;
	size_t kept = 0;

	for (size_t i = 0; i < scheduler->listed_count; i++) {
		struct node *node = scheduler->listed[i];
		uint32_t due = 0;

		FOR_EACH_PORT(port, node)
			due |= port->due &= kept_chores;
		if (due & ~FOREGROUND_CHORES)
			wake(sm, node, BACKGROUND);
		node->listed = (due & FOREGROUND_CHORES) && !node->silent;
		if (node->listed)
			scheduler->listed[kept++] = node;
	}
	scheduler->listed_count = kept;
}

/* Makes the next call of the port's errand. False if the errand is over instead. */
static bool continue_errand(struct sm *sm, struct port *port, enum urgency urgency)
{
	struct errand *errand = errand_of(port, urgency);
	enum chore_id chore = errand->chore;
	struct call call = { .step = errand->step,
			     .mgmt_class = UMAD_CLASS_SUBN_DIRECTED_ROUTE,
			     .class_version = 1,
			     .method = UMAD_METHOD_GET };

	sm->scheduler.effort++;
	if (!chores[chore]->next(sm, port, &call) || errand->chore != chore)
		return false;
	bool rehearsed = sm->config->dry_run && call.method != UMAD_METHOD_GET;
	if (!rehearsed && !exchange_start(sm, port, chore, &call))
		return false;
	set_waiting(sm, port, urgency, true);
	if (rehearsed) {
		sm->scheduler.rehearsed[chore]++;
		scheduler_conclude(sm, port, chore, &call, 0, call.data);
	}
	return true;
}

static bool serve_port(struct sm *sm, struct port *port, enum urgency urgency, uint32_t allowed)
{
	struct errand *errand = errand_of(port, urgency);

	while (!errand->waiting && (errand->chore || (port->due & allowed))) {
		if (!errand->chore) {
			*errand = (struct errand){ .chore = ffs(port->due & allowed) - 1 };
			port->due &= ~CHORE_BIT(errand->chore);
		}
		if (continue_errand(sm, port, urgency))
			return true;
		*errand = (struct errand){ 0 };
	}
	return false;
}

static void recount_cable_chores(struct node *node)
{
	node->cable_chores = 0;
	FOR_EACH_CABLE_PORT(port, node)
		node->cable_chores |= port->due | CHORE_BIT(port->errand.chore) |
				      CHORE_BIT(port->background_errand.chore);
}

/* Makes one call, if the node has any to make. */
static bool serve_node(struct sm *sm, struct node *node, enum urgency urgency, uint32_t allowed)
{
	if (serve_port(sm, node->ports, urgency, allowed))
		return true;
	if (!(node->cable_chores & allowed))
		return false;
	FOR_EACH_CABLE_PORT(port, node)
		if (serve_port(sm, port, urgency, allowed))
			return true;
	recount_cable_chores(node);
	return false;
}

bool scheduler_can_send(const struct sm *sm)
{
	const struct scheduler *scheduler = &sm->scheduler;
	const struct window *window = &sm->exchange.window;

	if (scheduler->queues[FOREGROUND].first)
		return exchange_has_room(sm);
	return scheduler->queues[BACKGROUND].first && exchange_has_room(sm) &&
	       window->counted < WINDOW_FIRST &&
	       scheduler->waiting[BACKGROUND] < MOST_BACKGROUND_WAITING;
}

/* A node that cannot be served now is woken by its next answer. */
static void take_turn(struct sm *sm)
{
	struct scheduler *scheduler = &sm->scheduler;

	if (scheduler->queues[FOREGROUND].first) {
		struct node *node = dequeue(&scheduler->queues[FOREGROUND], FOREGROUND);

		if (!node->silent && pace_has_room(&node->pace) &&
		    serve_node(sm, node, FOREGROUND, scheduler->allowed))
			wake(sm, node, FOREGROUND);
		return;
	}
	struct node *node = dequeue(&scheduler->queues[BACKGROUND], BACKGROUND);
	uint32_t allowed = CHORES(FIRST_BACKGROUND_CHORE, CHORE_COUNT - 1);
	/* It goes by LID, so it waits for the round to bring the port up. */
	if (node->listed || !election_may_write(sm))
		allowed &= ~CHORE_BIT(CHORE_CONGESTION);
	if (!node->background_waiting)
		serve_node(sm, node, BACKGROUND, allowed);
}

bool scheduler_run(struct sm *sm)
{
	while (sm->scheduler.effort++ < EFFORT_PER_TURN) {
		reach_refresh(sm);
		exchange_expire(sm);
		if (sm->round.must_abort)
			return false;
		if (sm->reach_outdated)
			continue;
		if (!scheduler_can_send(sm))
			return false;
		take_turn(sm);
	}
	return true;
}

bool scheduler_stage_is_done(const struct sm *sm)
{
	return !sm->scheduler.queues[FOREGROUND].first && !sm->scheduler.waiting[FOREGROUND];
}

static void take_refusal(struct sm *sm, struct port *port, enum chore_id chore, int status)
{
	char detail[80];

	if (urgency_of(chore) == BACKGROUND || status == CALL_UNANSWERED)
		return;
	snprintf(detail, sizeof(detail), "status 0x%04x for its %s", status, chores[chore]->what);
	port_set_fault(sm, port, FAULT_REFUSED, detail);
}

void scheduler_conclude(struct sm *sm, struct port *port, enum chore_id chore,
			const struct call *call, int status, const uint8_t *data)
{
	struct errand *errand = errand_of(port, urgency_of(chore));
	const struct chore *kind = chores[chore];

	set_waiting(sm, port, urgency_of(chore), false);
	if (status == CALL_OVERDUE) {
		if (call->beyond)
			*errand = (struct errand){ 0 };
		overdue_begin(sm, port, call);
		return;
	}
	errand->step = call->step + 1;
	if (status != CALL_UNANSWERED && answer_is_owed(chore, call))
		port->node->failures = 0;
	if (!status) {
		if (kind->answered)
			kind->answered(sm, port, call, data);
	} else if (status == CALL_UNANSWERED && answer_is_owed(chore, call)) {
		FOR_EACH_PORT(each, port->node)
			scheduler_interrupt(sm, each, FOREGROUND);
		node_unanswered(sm, port->node);
	} else if (!kind->failed || !kind->failed(sm, port, call, status)) {
		*errand = (struct errand){ 0 };
		if (!kind->failed)
			take_refusal(sm, port, chore, status);
	}
}
