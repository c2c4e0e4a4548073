/* The stages that choose what the ports are to be given, before the first Set of a sweep. */
#include "sm/sweep/choosing.h"

#include "sm/sweep/conductor.h"
#include "sm/sweep/dry_run.h"

void list_everything(struct sm *sm)
{
	sm->stages.visits_ports = true;
	scheduler_list_all(sm->scheduler);
}

/* When a larger running fabric is cabled to ours, its routes are adopted as at a takeover. */
static bool is_outnumbered(const struct sm *sm)
{
	size_t routed = 0;

	if (!sm->stages.strange_switches)
		return false;
	FOR_EACH_SWITCH(node, sm->fabric)
		routed += node->tables->held->routed;
	return sm->stages.strange_switches > routed;
}

bool begin_following_intent(struct sm *sm)
{
	if (is_taking_over(sm->election))
		recording_take_over(sm);
	else if (is_needed(sm->context, NEED_PORT_SETTINGS))
		list_everything(sm);
	successions_decide(sm->discovery);
	return true;
}

bool begin_choosing_addresses(struct sm *sm)
{
	bool adopts = sm->stages.adopts_routes |=
		is_taking_over(sm->election) || is_outnumbered(sm);

	if (is_taking_over(sm->election))
		addresses_forget(sm->program);
	if (adopts || is_needed(sm->context, NEED_PORT_SETTINGS))
		addresses_choose_policy(sm->program);
	if (adopts) {
		/* Running traffic keeps its routes, even if the LMC found has asked for a plan. */
		needs_take(sm->context, NEED_FRESH_PLAN);
		change_note(sm->context, CHANGE_LFTS_FOUND);
	}
	return true;
}

bool begin_choosing_lanes(struct sm *sm)
{
	if (sm->stages.adopts_routes || is_needed(sm->context, NEED_PORT_SETTINGS))
		policy_choose_lanes(sm->policy);
	return true;
}

bool begin_assigning_lids(struct sm *sm)
{
	/* The addresses or lanes that were just chosen may be new. */
	if (is_needed(sm->context, NEED_PORT_SETTINGS) && !is_taking_over(sm->election))
		list_everything(sm);
	if (sm->stages.visits_ports)
		addresses_begin_assigning(sm->program, sm->verdict.faults);
	return true;
}

bool assign_further(struct sm *sm)
{
	if (sm->stages.visits_ports && addresses_assign_further(sm->program))
		return true;
	if (sm->planning.dry_run)
		dry_run_report_lids(sm);
	return false;
}

bool begin_choosing_partitions(struct sm *sm)
{
	if (is_taking_over(sm->election) || is_needed(sm->context, NEED_PORT_SETTINGS) ||
	    sm->stages.found_running_ports) {
		policy_choose(sm->policy);
		if (!sm->context->config->dry_run)
			service_open(sm->sa);
	}
	/* Ports enter service from here on, so no later sweep may take their LIDs away again. */
	election_advance_tenure(sm->election, TENURE_IN_CHARGE);
	return true;
}
