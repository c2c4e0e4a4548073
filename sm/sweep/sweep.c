/* When sweeps start and end. Their stages are in stages.c. */
#include "sm/sweep/sweep.h"

#include <inttypes.h>

#include "sm/sweep/conductor.h"
#include "sm/sweep/dry_run.h"

/* Fifty sweeps may follow at once, and then fifty a second. */
#define SWEEP_COST (20 * MILLISECONDS)
#define SWEEP_CREDIT (50 * SWEEP_COST)

void sweep_follow_election(struct sm *sm)
{
	if (!is_needed(sm->context, NEED_SA_SUSPENDED | NEED_LIDS_NOTED | NEED_SA_EMPTIED))
		return;
	if (needs_take(sm->context, NEED_SA_SUSPENDED)) {
		service_suspend(sm->sa);
		verdict_withdraw(sm);
		recording_write(sm);
	}
	if (needs_take(sm->context, NEED_LIDS_NOTED))
		addresses_note(sm->program);
	if (needs_take(sm->context, NEED_SA_EMPTIED))
		service_end(sm->sa);
	mft_stop(sm->program);
}

static bool is_due(const struct sm *sm)
{
	return is_needed(sm->context, NEED_SWEEP) || sm->scheduler->deferred_count ||
	       sm->scheduler->listed_count;
}

bool sweep_is_idle(const struct sm *sm)
{
	return !sm->sweep.stage && !is_due(sm) && !is_computing(&sm->planning);
}

const char *sweep_stage_name(const struct sm *sm)
{
	return sm->sweep.stage ? sm->sweep.stage->name : "about to start";
}

struct sweep_record sweep_progress(const struct sm *sm)
{
	struct sweep_record record = {
		.started = sm->sweep.started,
		.duration = sm->context->now - sm->sweep.started,
		.smps = sm->context->totals.sweep_smps - sm->sweep.smps_before,
		.blocks = sm->context->totals.blocks - sm->sweep.blocks_before
	};

	memcpy(record.cause, sm->context->changes.cause, sizeof(record.cause));
	return record;
}

static void record(struct sm *sm)
{
	struct sweep *sweep = &sm->sweep;

	sweep->last = sweep_progress(sm);
	sweep->finished++;
	report(sm->context, SEVERITY_INFO, EVENT_SWEEP,
	       "sweep %" PRIu64 " (%s): %.1f ms, %" PRIu64 " SMPs, %" PRIu64 " table blocks",
	       sweep->finished, sweep->last.cause, sweep->last.duration / 1e3, sweep->last.smps,
	       sweep->last.blocks);
}

static void finish(struct sm *sm, bool completed)
{
	struct sweep *sweep = &sm->sweep;
	bool may_write = election_may_write(sm->election);

	sweep_follow_election(sm);
	sweep->stage = NULL;
	sweep->has_given_way &= !completed;
	links_report_losses(sm->discovery);
	program_report_sweep(sm->program);
	scheduler_allow(sm->scheduler, 0);
	planning_note_listed(sm);
	/* A master that merely has to ask the others first will go on where it left off. */
	if (completed || (!may_write && !sm->election->must_ask_peers))
		scheduler_prune(sm->scheduler, may_write ? ALL_TASKS : READING_TASKS);
	if (sm->stages.visits_ports)
		sweep->spent_until =
			SWEEP_COST + (sweep->spent_until > sm->context->now ? sweep->spent_until
									    : sm->context->now);
	/* What a stop cuts short is left undone, so the subnet must not pass for up. */
	if (!completed && is_stopping(sm->election))
		change_note(sm->context, CHANGE_WAIT_ENDED);
	if (!may_write)
		return;
	if (!completed || is_needed(sm->context, NEED_ROUTES))
		change_note_continuing(sm->context, CHANGE_WAIT_ENDED);
	if (sm->planning.dry_run) {
		if (completed)
			dry_run_finish(sm);
		return;
	}
	if (sm->planning.serial != sweep->plans_before &&
	    (is_needed(sm->context, NEED_LOG_LINE) || !sm->verdict.faults))
		record(sm);
	if (completed && !is_needed(sm->context, NEED_SWEEP) && !sm->scheduler->listed_count)
		verdict_announce(sm);
	if (completed)
		outcomes_note_sweep(sm);
}

static void start(struct sm *sm)
{
	struct sweep *sweep = &sm->sweep;

	assert(!is_computing(&sm->planning));
	sweep->started = sm->context->now;
	sweep->smps_before = sm->context->totals.sweep_smps;
	sweep->blocks_before = sm->context->totals.blocks;
	sweep->plans_before = sm->planning.serial;
	cause_advance(sm->context);
	needs_take(sm->context,
		   NEED_SWEEP | NEED_LOG_LINE | NEED_DR_PATHS_BY_LFT | NEED_REPAIR_FIRST);
	scheduler_begin_sweep(sm->scheduler);
	discovery_begin_sweep(sm->discovery);
	if (is_needed(sm->context, NEED_REDISCOVERY)) {
		rediscover(sm->discovery);
		needs_take(sm->context, NEED_REDISCOVERY | NEED_DR_PATHS);
	}
	/* Our own port shows whether we were cut off, or another master has been at work. */
	if (scheduler_release_deferred(sm->scheduler, DISCOVERING_TASKS) &&
	    election_has_link(sm->election))
		task_add(sm->scheduler, sm->fabric->local, TASK_READ_PORT);
	sweep->stage = stage_begin(sm, NULL);
}

static uint64_t earliest_start(const struct sm *sm)
{
	const struct dry_run *dry_run = sm->planning.dry_run;
	uint64_t spent_until = sm->sweep.spent_until;

	if (!is_due(sm) || is_computing(&sm->planning) || is_stopping(sm->election) ||
	    (dry_run && dry_run->finished))
		return NEVER;
	return spent_until > SWEEP_CREDIT ? spent_until - SWEEP_CREDIT : 0;
}

static bool stage_is_over(const struct sm *sm)
{
	return scheduler_stage_is_done(sm->scheduler) && !is_computing(&sm->planning);
}

uint64_t sweep_next_work(const struct sm *sm)
{
	if (is_needed(sm->context, NEED_ABORT | NEED_DR_PATHS) || scheduler_can_send(sm->scheduler))
		return sm->context->now;
	if (!sm->sweep.stage)
		return earliest_start(sm);
	return stage_is_over(sm) ? sm->context->now : NEVER;
}

static void refresh_dr_paths(struct sm *sm)
{
	dr_paths_refresh(sm->scheduler);
	drop_unreachable_switches(sm->discovery);
	/* The cables of a switch that has left were on no remaining directed route. */
	needs_take(sm->context, NEED_DR_PATHS);
	transactions_reroute(sm->scheduler);
}

/* Sends what can be sent. False if it has stopped only so as not to hold the loop. */
static bool send_requests(struct sm *sm)
{
	while (scheduler_may_go_on(sm->scheduler)) {
		if (is_needed(sm->context, NEED_DR_PATHS))
			refresh_dr_paths(sm);
		transactions_expire(sm->scheduler);
		sweep_follow_election(sm);
		if (is_needed(sm->context, NEED_ABORT))
			return true;
		if (is_needed(sm->context, NEED_DR_PATHS))
			continue;
		if (!scheduler_can_send(sm->scheduler))
			return true;
		scheduler_serve_next(sm->scheduler);
		sweep_follow_election(sm);
	}
	return false;
}

/*
 * Bringing thousands of hosts up or replacing every table takes long, and traffic may be lost
 * meanwhile. A sweep gives way only once, so that no stream of traps can keep it from ending.
 */
static void give_way_to_repair(struct sm *sm)
{
	struct sweep *sweep = &sm->sweep;

	if (!sweep->stage || !sweep->stage->can_wait || !sweep->stage->can_wait(sm) ||
	    sweep->has_given_way || scheduler_stage_is_done(sm->scheduler) ||
	    !needs_take(sm->context, NEED_REPAIR_FIRST))
		return;
	sweep->has_given_way = true;
	change_note(sm->context, CHANGE_SWEEP_OVERTAKEN);
}

void sweep_run(struct sm *sm)
{
	struct sweep *sweep = &sm->sweep;

	for (scheduler_renew_effort(sm->scheduler);;) {
		sweep_follow_election(sm);
		give_way_to_repair(sm);
		if (needs_take(sm->context, NEED_ABORT) && sweep->stage)
			finish(sm, false);
		if (!sweep->stage && earliest_start(sm) <= sm->context->now)
			start(sm);
		if (!send_requests(sm))
			return;
		if (is_needed(sm->context, NEED_ABORT))
			continue;
		if (!sweep->stage || !stage_is_over(sm))
			return;
		if (stage_go_on(sm, sweep->stage))
			continue;
		const struct stage *next =
			is_needed(sm->context, NEED_ABORT) ? NULL : stage_begin(sm, sweep->stage);

		if (next)
			sweep->stage = next;
		else if (!is_needed(sm->context, NEED_ABORT))
			finish(sm, true);
	}
}
