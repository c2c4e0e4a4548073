/* Hands the router its job, and takes the result. */
#include "sm/sweep/planning.h"

#include "sm/sweep/conductor.h"
#include "sm/sweep/dry_run.h"

/* Several times what the largest fabric needs on a slow processor. */
#define LONGEST_COMPUTATION (60 * SECONDS)

enum { MANY_NODES = 1000 };

/* Ports that are away count too, so that their return changes no switch. */
static uint16_t highest_lid(const struct sm *sm)
{
	unsigned int lid = lids_capacity(sm->fabric) - 1;

	while (lid > sm->fabric->top_lid && !sm->context->stored.lids.owner[lid])
		lid--;
	return lid > sm->fabric->top_lid ? lid : sm->fabric->top_lid;
}

/* A dry run's job also rates the tables in force and a fresh plan. */
static struct route_job *create_job(const struct planning *planning)
{
	const struct route_graph *graph = &planning->built.graph;

	if (!planning->dry_run)
		return route_job_create(planning->router, graph, planning->mode);

	uint32_t count, *hosts = fabric_graph_hosts(&planning->built, &count);
	struct route_job *job =
		route_job_create_comparing(planning->router, graph, planning->mode, hosts, count);

	free(hosts);
	return job;
}

static enum route_mode choose_mode(struct sm *sm, bool adopts)
{
	struct planning *planning = &sm->planning;
	bool afresh = needs_take(sm->context, NEED_FRESH_PLAN);

	if (planning->router && router_engine(planning->router) != sm->context->config->routing) {
		router_destroy(planning->router);
		planning->router = NULL;
		afresh = true;
	}
	if (!planning->router)
		planning->router = router_create(sm->context->config->routing);
	if (afresh)
		return ROUTE_PLAN;
	return adopts ? ROUTE_ADOPT : ROUTE_MEND;
}

void planning_note_listed(struct sm *sm)
{
	const struct scheduler *scheduler = sm->scheduler;

	/* To go through that many nodes would take as long as to build the graph. */
	if (scheduler->listed_count > sm->fabric->switch_count + MANY_NODES) {
		change_note(sm->context, CHANGE_MANY_NODES);
		return;
	}
	for (size_t i = 0; i < scheduler->listed_count; i++)
		if (!scheduler->listed[i]->tasks->only_lft_changes)
			fabric_graph_outdate(scheduler->listed[i]);
}

void planning_start(struct sm *sm, bool adopts)
{
	struct planning *planning = &sm->planning;

	assert(!is_computing(planning));
	needs_take(sm->context, NEED_PLAN_DROPPED);
	if (!needs_take(sm->context, NEED_ROUTES))
		return;
	planning->mode = choose_mode(sm, adopts);
	if (planning->mode != ROUTE_MEND || sm->fabric->top_lid > planning->top_lid)
		planning->top_lid = highest_lid(sm);
	if (planning->mode != ROUTE_MEND)
		planning->adopted_with_drains = planning->mode == ROUTE_ADOPT &&
						intent_has_any(sm->context->intent, RECORD_DRAIN);
	rebalancing_prepare_job(sm);
	planning->job_began = sm->context->now;
	planning_note_listed(sm);
	if (needs_take(sm->context, NEED_WHOLE_GRAPH) || planning->mode != ROUTE_MEND)
		fabric_graph_free(&planning->built);
	fabric_graph_update(&planning->built, sm->fabric);
	/*
	 * No LFT is written until the next plan is there. Holding this one meanwhile would make the
	 * router copy every LID's entries that it changes, which after a replan is all of them.
	 */
	lft_withdraw_plan(sm->program);
	planning->outdated = planning->plan;
	planning->plan = NULL;
	jobs_add_flows(sm, &planning->built.graph);
	planning->job = create_job(planning);
	free(planning->built.graph.flows);
	sm->context->platform.compute(sm->context->platform.context);
}

void sm_compute(struct sm *sm)
{
	plan_release(sm->planning.outdated);
	sm->planning.outdated = NULL;
	route_job_run(sm->planning.job);
}

static void report_cycle(struct sm *sm, const char *what)
{
	const struct route_cycle *cycle = &plan_result(sm->planning.plan)->cycle;
	char text[EVENT_TEXT_SIZE] = "";
	size_t used = 0;

	for (uint32_t i = 0; i < cycle->length && i < ROUTE_CYCLE_MAX && used < sizeof(text); i++)
		used += snprintf(text + used, sizeof(text) - used, "%s%s[%u]", i ? " -> " : "",
				 node_label(sm->planning.built.switches[cycle->hops[i].sw]).text,
				 cycle->hops[i].port);
	report(sm->context, SEVERITY_WARNING, EVENT_ROUTING, "%s: %s", what, text);
}

static void report_result(struct sm *sm)
{
	struct planning *planning = &sm->planning;
	const struct route_result *result = plan_result(planning->plan);
	bool own_loop = result->cycle.length && result->rejection != ROUTE_HAD_LOOP;
	bool some_unread = adaptive_report_found(sm->vendor);

	if (result->rejection == ROUTE_HAD_LOOP)
		report_cycle(sm, "replacing the tables found, which have a credit loop");
	else if (result->rejection == ROUTE_HAD_HOLES && some_unread)
		report(sm->context, SEVERITY_WARNING, EVENT_ROUTING,
		       "replacing the other switches' tables too, as too few routes are known");
	else if (result->rejection == ROUTE_HAD_HOLES)
		report(sm->context, SEVERITY_WARNING, EVENT_ROUTING,
		       "replacing the tables found, which leave some LIDs unreachable");
	else if (result->rejection == ROUTE_HAD_NO_TREE)
		report(sm->context, SEVERITY_WARNING, EVENT_ROUTING,
		       "replacing the tables found, with which multicast would close a credit loop");
	else if (planning->mode == ROUTE_ADOPT && !result->planned &&
		 planning->built.graph.link_count)
		report(sm->context, SEVERITY_INFO, EVENT_ROUTING,
		       "keeping the %s, which are sound%s",
		       some_unread ? "other switches' tables" : "tables found",
		       result->improvable ? "; `ibsmquery reroute` may carry more traffic" : "");
	if (own_loop && !planning->had_loop)
		report_cycle(sm, "these routes have a credit loop, which --routing updn would not");
	planning->had_loop = own_loop || (planning->had_loop && !result->planned);
	if (result->unsound)
		report(sm->context, SEVERITY_ERROR, EVENT_ROUTING,
		       "the new routes fail their own check, and are not written");
}

void sm_computed(struct sm *sm)
{
	struct planning *planning = &sm->planning;

	planning->plan = plan_retain(route_job_plan(planning->job));
	if (planning->dry_run) {
		planning->dry_run->routes = *route_job_comparison(planning->job);
		planning->dry_run->has_switches = planning->built.graph.switch_count;
	}
	route_job_destroy(planning->job);
	planning->job = NULL;

	const struct route_result *result = plan_result(planning->plan);

	report_result(sm);
	lft_follow_plan(sm->program, planning->plan, &planning->built, planning->top_lid,
			planning->mode != ROUTE_MEND || result->planned);
	planning->serial++;
	if (planning->unsound != result->unsound)
		change_note(sm->context, CHANGE_FAULT);
	planning->unsound = result->unsound;
	rebalancing_note_plan(sm, result);
	jobs_note_plan(sm);
	planning->is_orderly = !result->obeys_no_order;
	planning->reroute_would_help = result->improvable;
	if (result->unsound && !result->planned)
		change_note_because(sm->context, CHANGE_PLAN_UNFIT, "unsound routes");
}

void planning_publish_trees(struct sm *sm)
{
	if (sm->planning.published_serial == sm->planning.serial)
		return;
	sm->planning.published_serial = sm->planning.serial;
	multicast_replanned(sm->multicast, sm->planning.plan);
}

void planning_note_drain(struct sm *sm, bool drained)
{
	bool needs_plan = !drained && sm->planning.adopted_with_drains;

	change_note_because(sm->context, needs_plan ? CHANGE_PLAN_UNFIT : CHANGE_LINK_USE,
			    drained ? "drain" : "undrain");
}

bool sm_is_stuck(const struct sm *sm)
{
	return is_computing(&sm->planning) &&
	       sm->context->now >= sm->planning.job_began + LONGEST_COMPUTATION;
}

/* No sweep can start while the router works, so one that never ends leaves every fault unmended. */
void planning_run(struct sm *sm)
{
	if (sm_is_stuck(sm) && !sm->election->is_stuck)
		report(sm->context, SEVERITY_ERROR, EVENT_ROUTING,
		       "the routes are not computed after 60 s: giving way to any standby, and no longer feeding the watchdog");
	election_note_stuck(sm->election, sm_is_stuck(sm));
}

void planning_free(struct planning *planning)
{
	route_job_destroy(planning->job);
	plan_release(planning->plan);
	plan_release(planning->outdated);
	router_destroy(planning->router);
	fabric_graph_free(&planning->built);
	free(planning->dry_run);
}
