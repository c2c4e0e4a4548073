/* When rounds start and end. Their stages are in stages.c. */
#include "sm/core/round.h"

#include <inttypes.h>
#include <stdarg.h>

#include "sm/base/memory.h"
#include "sm/core/announce.h"
#include "sm/core/manager.h"
#include "sm/core/rehearsal.h"
#include "sm/core/service.h"
#include "sm/core/stages.h"

/* Traps that come this soon after the first are one burst, and join its round. */
#define BURST_TIME (20 * MILLISECONDS)

/* Fifty rounds may follow at once, and then fifty a second. */
#define ROUND_COST (20 * MILLISECONDS)
#define ROUND_CREDIT (50 * ROUND_COST)

void round_cause(struct sm *sm, const char *format, ...)
{
	char *cause = sm->round.next_cause;
	va_list arguments;

	if (cause[0])
		return;
	va_start(arguments, format);
	vsnprintf(cause, sizeof(sm->round.next_cause), format, arguments);
	va_end(arguments);
	text_clean(cause, sizeof(sm->round.next_cause), cause, sizeof(sm->round.next_cause));
}

void round_request(struct sm *sm, const char *cause)
{
	round_cause(sm, "%s", cause);
	sm->round.wanted = true;
}

void round_defer(struct sm *sm, struct port *port, enum chore_id chore)
{
	struct round *round = &sm->round;

	if (chore != CHORE_PROBE && round->stage && stage_observes(round->stage) &&
	    sm->now < round->current.started + BURST_TIME) {
		round->next_cause[0] = '\0';
		chore_add(sm, port, chore);
		return;
	}
	if (!port->deferred)
		*APPEND(round->deferred, round->deferred_count) =
			(struct deferred_port){ port->node->guid, port->number };
	port->deferred |= CHORE_BIT(chore);
}

bool round_release_deferred(struct sm *sm, uint32_t chores)
{
	struct round *round = &sm->round;
	bool released = false;
	size_t kept = 0;

	for (size_t i = 0; i < round->deferred_count; i++) {
		struct node *node = fabric_node(&sm->fabric, round->deferred[i].node_guid);

		if (!node || round->deferred[i].number > node->port_count)
			continue;
		struct port *port = &node->ports[round->deferred[i].number];
		for (enum chore_id chore = CHORE_READ_SWITCH; chore <= CHORE_READ_MANAGER;
		     chore++) {
			if (node->present && (port->deferred & chores & CHORE_BIT(chore))) {
				chore_add(sm, port, chore);
				released = true;
			}
		}
		port->deferred &= ~chores;
		if (port->deferred)
			round->deferred[kept++] = round->deferred[i];
	}
	round->deferred_count = kept;
	return released;
}

void round_abort(struct sm *sm)
{
	sm->round.must_abort = true;
}

void round_rediscover(struct sm *sm, const char *cause)
{
	round_abort(sm);
	round_request(sm, cause);
	sm->round.must_rediscover = true;
}

void round_reconfigure(struct sm *sm, const char *cause)
{
	round_request(sm, cause);
	sm->round.must_reconfigure = true;
}

void round_step_down(struct sm *sm)
{
	struct round *round = &sm->round;

	service_suspend(sm);
	round->announced = round->awaits_overdue = false;
	round->must_take_over = true;
}

static bool is_due(const struct sm *sm)
{
	return sm->round.wanted || sm->round.deferred_count || sm->scheduler.listed_count;
}

bool round_is_idle(const struct sm *sm)
{
	return !sm->round.stage && !is_due(sm) && !sm->planning.computing;
}

const char *round_stage_name(const struct round *round)
{
	return round->stage ? round->stage->name : "about to start";
}

static void record(struct sm *sm)
{
	struct round *round = &sm->round;

	round->current.duration = sm->now - round->current.started;
	round->last = round->current;
	round->finished++;
	report(sm, SEVERITY_INFO, EVENT_ROUND,
	       "round %" PRIu64 " (%s): %.1f ms, %" PRIu64 " SMPs, %" PRIu64 " table blocks",
	       round->finished, round->last.cause, round->last.duration / 1e3, round->last.smps,
	       round->last.blocks);
}

static void finish(struct sm *sm, bool completed)
{
	struct round *round = &sm->round;
	bool may_write = election_may_write(sm);

	round->stage = NULL;
	scheduler_allow(sm, 0);
	/* A master that merely has to ask the others first will go on where it left off. */
	if (completed || (!may_write && !sm->election.unsure))
		scheduler_prune(sm, may_write ? ALL_CHORES : READING_CHORES);
	if (round->observed)
		round->spent_until =
			ROUND_COST + (round->spent_until > sm->now ? round->spent_until : sm->now);
	/* What a stop cuts short is left undone, so the subnet must not pass for up. */
	round->wanted |= !completed && sm->election.stopping;
	if (!may_write)
		return;
	if (!completed || sm->planning.outdated)
		round_request(sm, round->current.cause);
	if (sm->planning.rehearsal) {
		if (completed)
			rehearsal_finish(sm);
		return;
	}
	/* A new try at an old fault is no news. */
	if (round->planned && (round->current.blocks ||
			       sm->events.last_serial != round->last_event || !round->troubles))
		record(sm);
	if (completed && !round->wanted && !sm->scheduler.listed_count)
		announce(sm);
}

static void start(struct sm *sm)
{
	struct round *round = &sm->round;

	round->current = (struct round_record){ .started = sm->now };
	snprintf(round->current.cause, sizeof(round->current.cause), "%s",
		 round->next_cause[0] ? round->next_cause : "further changes");
	round->next_cause[0] = '\0';
	round->wanted = round->planned = round->observed = round->met_overdue = false;
	round->last_event = sm->events.last_serial;
	if (round->must_rediscover)
		rediscover(sm);
	round->must_rediscover = false;
	/* Our own port shows whether we were cut off, or another master has been at work. */
	if (round_release_deferred(sm, OBSERVING_CHORES) && election_has_link(sm))
		chore_add(sm, sm->fabric.local, CHORE_READ_PORT);
	round->stage = stage_begin(sm, NULL);
}

static uint64_t earliest_start(const struct sm *sm)
{
	const struct rehearsal *rehearsal = sm->planning.rehearsal;
	uint64_t spent_until = sm->round.spent_until;

	if (!is_due(sm) || sm->planning.computing || sm->election.stopping ||
	    (rehearsal && rehearsal->finished))
		return NEVER;
	return spent_until > ROUND_CREDIT ? spent_until - ROUND_CREDIT : 0;
}

static bool stage_is_over(const struct sm *sm)
{
	return scheduler_stage_is_done(sm) && !sm->planning.computing;
}

uint64_t round_next_work(const struct sm *sm)
{
	if (sm->round.must_abort || sm->reach_outdated || scheduler_can_send(sm))
		return sm->now;
	if (!sm->round.stage)
		return earliest_start(sm);
	return stage_is_over(sm) ? sm->now : NEVER;
}

void round_run(struct sm *sm)
{
	struct round *round = &sm->round;

	for (sm->scheduler.effort = 0;;) {
		if (round->must_abort && round->stage)
			finish(sm, false);
		round->must_abort = false;
		if (!round->stage && earliest_start(sm) <= sm->now)
			start(sm);
		if (scheduler_run(sm))
			return;
		if (round->must_abort)
			continue;
		if (!round->stage || !stage_is_over(sm))
			return;
		if (round->stage->go_on && round->stage->go_on(sm))
			continue;
		const struct stage *next = round->must_abort ? NULL : stage_begin(sm, round->stage);
		if (next)
			round->stage = next;
		else if (!round->must_abort)
			finish(sm, true);
	}
}
