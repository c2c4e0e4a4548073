/* Hands the router its job, and takes the result. */
#include "sm/core/planning.h"

#include "sm/core/manager.h"
#include "sm/core/rehearsal.h"
#include "sm/sa/sa.h"
#include "sm/sweep/vendor_adaptive.h"

/* A fresh plan rewrites many blocks, so one that nobody asked for waits for this much quiet. */
#define QUIET_BEFORE_REPLAN (5 * SECONDS)

void planning_request(struct sm *sm, enum route_mode mode, const char *cause)
{
	if (mode > sm->planning.next_mode)
		sm->planning.next_mode = mode;
	sm->planning.outdated = true;
	round_request(sm, cause);
}

/* Ports that are away count too, so that their return changes no switch. */
static uint16_t highest_lid(const struct sm *sm)
{
	unsigned int lid = lids_capacity(&sm->fabric) - 1;

	while (lid > sm->fabric.top_lid && !sm->stored.lids.owner[lid])
		lid--;
	return lid > sm->fabric.top_lid ? lid : sm->fabric.top_lid;
}

/* A dry run's job also rates the tables in force and a fresh plan. */
static struct route_job *create_job(const struct planning *planning)
{
	const struct route_graph *graph = &planning->built.graph;

	if (!planning->rehearsal)
		return route_job_create(planning->router, graph, planning->mode);

	uint32_t count, *hosts = fabric_graph_hosts(&planning->built, &count);
	struct route_job *job =
		route_job_create_comparing(planning->router, graph, planning->mode, hosts, count);

	free(hosts);
	return job;
}

void planning_start(struct sm *sm)
{
	struct planning *planning = &sm->planning;

	planning->undermined = false;
	if (!planning->outdated)
		return;
	if (!planning->router || router_engine(planning->router) != sm->config->routing) {
		if (planning->router) {
			router_destroy(planning->router);
			planning->next_mode = ROUTE_PLAN;
		}
		planning->router = router_create(sm->config->routing);
	}
	if (planning->next_mode != ROUTE_MEND || sm->fabric.top_lid > planning->top_lid)
		planning->top_lid = highest_lid(sm);
	fabric_graph_build(&planning->built, &sm->fabric);
	planning->mode = planning->next_mode;
	planning->next_mode = ROUTE_MEND;
	planning->outdated = false;
	/*
	 * No LFT is written until the next plan is there. Holding this one meanwhile would make the
	 * router copy every LID's entries that it changes, which after a replan is all of them.
	 */
	plan_release(planning->plan);
	planning->plan = NULL;
	planning->job = create_job(planning);
	planning->computing = true;
	sm->host.compute(sm->host.context);
}

void sm_compute(struct sm *sm)
{
	route_job_run(sm->planning.job);
}

static void report_cycle(struct sm *sm, const char *what)
{
	const struct route_cycle *cycle = &plan_result(sm->planning.plan)->cycle;
	char text[EVENT_TEXT_SIZE] = "";
	size_t used = 0;

	for (uint32_t i = 0; i < cycle->length && i < ROUTE_CYCLE_MAX && used < sizeof(text); i++)
		used += snprintf(text + used, sizeof(text) - used, "%s%s[%u]", i ? " -> " : "",
				 sm->planning.built.switches[cycle->hops[i].sw]->name,
				 cycle->hops[i].port);
	report(sm, SEVERITY_WARNING, EVENT_ROUTING, "%s: %s", what, text);
}

static void report_result(struct sm *sm)
{
	struct planning *planning = &sm->planning;
	const struct route_result *result = plan_result(planning->plan);
	bool own_loop = result->cycle.length && result->rejection != ROUTE_HAD_LOOP;
	bool some_unread = adaptive_report_found(sm);

	if (result->rejection == ROUTE_HAD_LOOP)
		report_cycle(sm, "replacing the tables found, which have a credit loop");
	else if (result->rejection == ROUTE_HAD_HOLES && some_unread)
		report(sm, SEVERITY_WARNING, EVENT_ROUTING,
		       "replacing the other switches' tables too, as too few routes are known");
	else if (result->rejection == ROUTE_HAD_HOLES)
		report(sm, SEVERITY_WARNING, EVENT_ROUTING,
		       "replacing the tables found, which leave some LIDs unreachable");
	else if (result->rejection == ROUTE_HAD_NO_TREE)
		report(sm, SEVERITY_WARNING, EVENT_ROUTING,
		       "replacing the tables found, with which multicast would close a credit loop");
	else if (planning->mode == ROUTE_ADOPT && !result->planned &&
		 planning->built.graph.link_count)
		report(sm, SEVERITY_INFO, EVENT_ROUTING, "keeping the %s, which are sound%s",
		       some_unread ? "other switches' tables" : "tables found",
		       result->improvable ? "; `ibsmquery reroute` may carry more traffic" : "");
	if (own_loop && !planning->had_loop)
		report_cycle(sm, "these routes have a credit loop, which --routing updn would not");
	planning->had_loop = own_loop || (planning->had_loop && !result->planned);
	if (result->unsound)
		report(sm, SEVERITY_ERROR, EVENT_ROUTING,
		       "the new routes fail their own check, and are not written");
}

static void mark_stale_blocks(struct sm *sm)
{
	const struct planning *planning = &sm->planning;
	bool all = planning->mode != ROUTE_MEND || plan_result(planning->plan)->planned;

	for (uint32_t i = 0; i < planning->built.graph.switch_count; i++) {
		struct node *sw = planning->built.switches[i];
		const uint64_t *changed = plan_changed_blocks(planning->plan, i);

		sw->tables->routed = sw->present;
		for (int word = 0; word < ROUTE_BLOCK_WORDS; word++)
			sw->tables->stale_blocks[word] |= all ? UINT64_MAX : changed[word];
	}
}

void sm_computed(struct sm *sm)
{
	struct planning *planning = &sm->planning;

	planning->plan = plan_retain(route_job_plan(planning->job));
	if (planning->rehearsal) {
		planning->rehearsal->routes = *route_job_comparison(planning->job);
		planning->rehearsal->has_switches = planning->built.graph.switch_count;
	}
	route_job_destroy(planning->job);
	planning->job = NULL;

	const struct route_result *result = plan_result(planning->plan);

	report_result(sm);
	mark_stale_blocks(sm);
	planning->computing = false;
	planning->trees_changed = sm->round.planned = true;
	planning->unsound = result->unsound;
	planning->replan_at = result->outgrown ? sm->now + QUIET_BEFORE_REPLAN : NEVER;
	sm->round.reroute_would_help = result->improvable;
	if (result->unsound && !result->planned)
		planning_request(sm, ROUTE_PLAN, "unsound routes");
	fabric_graph_free(&planning->built);
}

void planning_publish_trees(struct sm *sm)
{
	if (!sm->planning.trees_changed)
		return;
	sm->planning.trees_changed = false;
	FOR_EACH_NODE(node, &sm->fabric)
		if (is_switch(node) && node->tables->routed)
			plan_tree_ports(sm->planning.plan, node->tables->route_index,
					node->tables->tree_ports);
	multicast_replanned(sm);
}

uint64_t planning_run(struct sm *sm)
{
	if (sm->now >= sm->planning.replan_at) {
		sm->planning.replan_at = NEVER;
		if (election_may_write(sm))
			planning_request(sm, ROUTE_PLAN,
					 "the fabric has doubled since it was planned");
	}
	return sm->planning.replan_at;
}

void planning_free(struct planning *planning)
{
	route_job_destroy(planning->job);
	plan_release(planning->plan);
	router_destroy(planning->router);
	fabric_graph_free(&planning->built);
	free(planning->rehearsal);
}
