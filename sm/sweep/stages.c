/*
 * The stages of a sweep, in their order. A cold start, a repair, a takeover and a reload all go
 * through the same ones; they differ only in which nodes are listed.
 */
#include "sm/sweep/stages.h"

#include "sm/base/memory.h"
#include "sm/sweep/choosing.h"
#include "sm/sweep/conductor.h"

static bool begin_checking(struct sm *sm)
{
	sm->stages.visits_ports = false;
	if (sm->verdict.faults || is_needed(sm->context, NEED_VERDICT))
		identify_behind_unresponsive(sm->discovery);
	return true;
}

static bool end_checking(struct sm *sm)
{
	election_note_asked(sm->election);
	return false;
}

static bool read_doubted_neighbours(struct sm *sm)
{
	return scheduler_release_deferred(sm->scheduler, TASK_BIT(TASK_READ_NEIGHBOUR));
}

static bool begin_asking_vendor(struct sm *sm)
{
	links_report_losses(sm->discovery);
	/* A manager that is not in charge keeps no list of nodes from one sweep to the next. */
	if (is_taking_over(sm->election))
		scheduler_list_all(sm->scheduler);
	return true;
}

static void ask_vendor(struct sm *sm, struct node *node)
{
	if (is_taking_over(sm->election) || is_needed(sm->context, NEED_ROUTES))
		vendor_ask_about_planes(sm->vendor, node);
}

static bool end_asking_vendor(struct sm *sm)
{
	planes_decide(sm->vendor);
	return false;
}

static void read_switch_tables(struct sm *sm, struct node *sw)
{
	/* A switch gets no LFT until its ports are read again, so its links must wait too. */
	if (!switch_check_running(sm->discovery, sw))
		change_note(sm->context, CHANGE_SWEEP_OVERTAKEN);
	if (sw->unresponsive)
		return;
	if (sw->tables->held->tables_read) {
		lft_read_unanswered(sm->program, sw);
		return;
	}
	sm->stages.strange_switches += sw->tables->running && !sw->ports[0].lid;
	lft_begin_reading(sm->program, sw);
	adaptive_ask(sm->vendor, sw);
	multicast_switch_found(sm->multicast, sw);
}

static void read_port_tables(struct sm *sm, struct port *port)
{
	if (!port->number)
		read_switch_tables(sm, port->node);
	else if (!link_is_active(port) || !held_by(port->peer)->configured)
		scheduler_list(sm->scheduler, port->peer->node);
	if (!pkeys_are_known(port) && !port->fault)
		task_add(sm->scheduler, port, TASK_READ_PKEYS);
	sm->stages.found_running_ports |=
		!held_by(port)->configured && is_end_port(port) && is_live(port);
}

static bool begin_reading_tables(struct sm *sm)
{
	if (!election_decide(sm->election) || election_is_barred(sm->election)) {
		successions_drop(sm->discovery);
		return false;
	}
	sm->stages.visits_ports |= sm->scheduler->sweep_has_sent || is_taking_over(sm->election) ||
				   is_needed(sm->context, NEED_ROUTES);
	return true;
}

/* A standby may hold changes that we lack, and the first write must follow them. */
static bool begin_fetching(struct sm *sm)
{
	if (is_taking_over(sm->election))
		fetch_from_all(sm->election);
	return true;
}

static void configure_port(struct sm *sm, struct port *port)
{
	link_note_state(sm->discovery, port);
	if (is_end_port(port))
		port_update_service(sm->sa, port);
	if (port->fault && port->fault != FAULT_SMALL_TABLE)
		return;
	if (!port->number)
		task_add(sm->scheduler, port, TASK_CLAIM_SWITCH);
	if (!held_by(port)->configured || is_needed(sm->context, NEED_PORT_SETTINGS)) {
		task_add(sm->scheduler, port, TASK_WRITE_PKEYS);
		task_add(sm->scheduler, port, TASK_WRITE_QOS);
		task_add(sm->scheduler, port, TASK_CONGESTION);
	}
	if (held_by(port)->pkeys.state == HELD_IN_DOUBT)
		task_add(sm->scheduler, port, TASK_WRITE_PKEYS);
	if (!held_by(port)->configured || is_needed(sm->context, NEED_PORT_SETTINGS) ||
	    port->state == PORT_INIT || !is_confirmed(&held_by(port)->port_info))
		task_add(sm->scheduler, port, TASK_CONFIGURE);
}

/* Armed ports pass no traffic, so they can be set up while the routes are computed. */
static bool begin_configuring(struct sm *sm)
{
	sm->stages.configured++;
	/* A command may have come since the tables were read. */
	sm->stages.visits_ports |= is_needed(sm->context, NEED_ROUTES);
	planning_start(sm, sm->stages.adopts_routes);
	sm->stages.adopts_routes = false;
	sm->stages.reregistration_waits |=
		sa_is_open(sm->sa) && !service_of(sm->fabric->local)->in_service;
	sm->stages.found_running_ports = false;
	sm->stages.strange_switches = 0;
	/* This sweep is doing all that has been asked for until now. */
	needs_take(sm->context, NEED_SWEEP | NEED_PORT_SETTINGS);
	if (!sm->scheduler->deferred_count)
		cause_forget(sm->context);
	return true;
}

/* True if any switch is behind. */
static bool add_table_tasks(struct sm *sm, enum task_id task)
{
	bool any = false;

	if (!sm->stages.visits_ports)
		return false;
	FOR_EACH_SWITCH(node, sm->fabric) {
		if ((task == TASK_FILL_LFT && node->tables->running) ||
		    !lft_is_behind(sm->program, node))
			continue;
		task_add(sm->scheduler, node->ports, task);
		any = true;
	}
	return any;
}

/* A switch gets its table before it gets any traffic. */
static bool begin_filling(struct sm *sm)
{
	if (sm->planning.unsound)
		return false;
	add_table_tasks(sm, TASK_FILL_LFT);
	return true;
}

static bool begin_multicast(struct sm *sm)
{
	if (sa_is_open(sm->sa))
		planning_publish_trees(sm);
	return true;
}

static bool multicast_further(struct sm *sm)
{
	return mft_next_pass(sm->program);
}

static void clear_way(struct sm *sm, struct port *port)
{
	sm->stages.opens_switch_links |= opens_to_switch(port);
	if (!port->number && port->node->tables->running && lft_cut_loops(port->node))
		task_add(sm->scheduler, port, TASK_FILL_LFT);
}

/*
 * An LFT or MFT may still name a port for the sake of what was cabled to it before, and would loop
 * once the new link is Active.
 */
static bool begin_clearing(struct sm *sm)
{
	sm->stages.opens_switch_links = false;
	return true;
}

static bool clear_further(struct sm *sm)
{
	return sm->stages.opens_switch_links && begin_multicast(sm) && multicast_further(sm);
}

/* Of each cable, one end is enough: the task goes on to the other. */
static bool starts_activation(const struct port *port)
{
	const struct port *peer = port->peer;

	if (!peer || (port->state != PORT_ARMED && peer->state != PORT_ARMED))
		return port->state == PORT_ARMED;
	if (is_switch(port->node) != is_switch(peer->node))
		return is_switch(port->node);
	return port->node == peer->node ? port->number <= peer->number
					: port->node->guid < peer->node->guid;
}

static bool joins_switches(const struct port *port)
{
	return is_switch(port->node) && (!port->peer || is_switch(port->peer->node));
}

/* A cable is Active before any route moves onto it. */
static void activate_switch_link(struct sm *sm, struct port *port)
{
	if (joins_switches(port) && starts_activation(port))
		task_add(sm->scheduler, port, TASK_ACTIVATE_SWITCH_LINK);
}

/* Hosts ask for paths the moment that they are Active, so they come last. */
static void activate_host(struct sm *sm, struct port *port)
{
	if (!joins_switches(port) && starts_activation(port))
		task_add(sm->scheduler, port, TASK_ACTIVATE_HOST);
}

static bool begin_changing(struct sm *sm)
{
	if (is_needed(sm->context, NEED_PLAN_DROPPED)) {
		change_note(sm->context, CHANGE_SWEEP_OVERTAKEN);
		return false;
	}
	lft_begin_passes(sm->program, sm->sweep.has_given_way);
	add_table_tasks(sm, TASK_CHANGE_LFT);
	return true;
}

static bool change_further(struct sm *sm)
{
	return lft_next_pass(sm->program) && add_table_tasks(sm, TASK_CHANGE_LFT);
}

/* The routes that a fresh plan or a rebalance replaces work, but for those that need the repair. */
static bool is_replacing_routes(const struct sm *sm)
{
	return (sm->planning.mode == ROUTE_PLAN || sm->rebalancing.phase == MOVING) &&
	       sm->planning.serial != sm->sweep.plans_before;
}

static bool always(const struct sm *sm)
{
	(void)sm;
	return true;
}

/* A port is switched off only when no route is left on it. */
static void switch_ports(struct sm *sm, struct node *node)
{
	if (!sm->stages.visits_ports || !is_switch(node) || node->tasks->only_lft_changes)
		return;
	FOR_EACH_CABLE_PORT(port, node)
		if (port_awaits_switching(sm->program, port))
			task_add(sm->scheduler, port, TASK_SWITCH_PORT);
}

static void confirm_port(struct sm *sm, struct port *port)
{
	if (link_is_unconfirmed(port) && !(port->peer && port->peer->node->unresponsive))
		task_add(sm->scheduler, port, TASK_CONFIRM_NEIGHBOUR);
	if (held_by(port)->configured && !port->fault && wants_reregistering(sm->sa, port))
		task_add(sm->scheduler, port, TASK_CONFIGURE);
}

static bool begin_confirming(struct sm *sm)
{
	if (sm->context->config->dry_run)
		return false;
	if (sm->stages.reregistration_waits && service_of(sm->fabric->local)->in_service) {
		sm->stages.reregistration_waits = false;
		list_everything(sm);
	}
	/*
	 * Directed routes should follow the paths of traps, and traps were lost while there were no
	 * LFTs.
	 */
	if (needs_take(sm->context, NEED_DR_PATHS_BY_LFT) || !has_announced(sm->election))
		change_note(sm->context, CHANGE_DR_PATH_SUSPECT);
	if (!has_announced(sm->election))
		light_sweep_soon(sm->discovery);
	return true;
}

static void review_vendor(struct sm *sm, struct node *node)
{
	if (sm->stages.visits_ports)
		vendor_review(sm->vendor, node);
}

static bool end_vendor_review(struct sm *sm)
{
	adaptive_report_ended(sm->vendor);
	return false;
}

/* Those without tasks are stages so that the loop gets a turn between them. */
static const struct stage stages[] = {
	{ "asking the other managers", TASKS(TASK_IDENTIFY, TASK_READ_MANAGER),
	  .begin = begin_checking, .go_on = end_checking },
	{ "discovering", DISCOVERING_TASKS, .go_on = read_doubted_neighbours },
	{ "looking for planes", TASK_BIT(TASK_ASK_VENDOR), .begin = begin_asking_vendor,
	  .visit_node = ask_vendor, .go_on = end_asking_vendor },
	{ "reading tables", TASKS(TASK_ASK_VENDOR, TASK_READ_LFT), .begin = begin_reading_tables,
	  .visit_port = read_port_tables },
	{ "fetching the intent", TASK_BIT(TASK_FETCH_INTENT), .begin = begin_fetching },
	{ "configuring ports", .begin = begin_following_intent },
	{ "configuring ports", .begin = begin_choosing_addresses },
	{ "configuring ports", .begin = begin_choosing_lanes },
	{ "configuring ports", .begin = begin_assigning_lids, .go_on = assign_further },
	{ "configuring ports", .begin = begin_choosing_partitions, .visit_port = configure_port },
	{ "configuring ports", TASKS(TASK_CLAIM_SWITCH, TASK_CONFIGURE),
	  .begin = begin_configuring },
	{ "filling tables", TASK_BIT(TASK_FILL_LFT), .begin = begin_filling },
	{ "clearing old routes", TASK_BIT(TASK_FILL_LFT) | TASK_BIT(TASK_MFT),
	  .begin = begin_clearing, .visit_port = clear_way, .go_on = clear_further },
	{ "activating switch links", TASK_BIT(TASK_ACTIVATE_SWITCH_LINK),
	  .visit_port = activate_switch_link },
	{ "changing tables", TASK_BIT(TASK_CHANGE_LFT), .begin = begin_changing,
	  .go_on = change_further, .can_wait = is_replacing_routes },
	{ "writing multicast", TASK_BIT(TASK_MFT), .begin = begin_multicast,
	  .go_on = multicast_further },
	{ "activating hosts", TASK_BIT(TASK_ACTIVATE_HOST), .visit_port = activate_host,
	  .can_wait = always },
	{ "switching ports", TASK_BIT(TASK_SWITCH_PORT), .visit_node = switch_ports },
	{ "confirming cables", TASK_BIT(TASK_CONFIRM_NEIGHBOUR) | TASK_BIT(TASK_CONFIGURE),
	  .begin = begin_confirming, .visit_port = confirm_port, .can_wait = always },
	{ "checking adaptive switches", TASK_BIT(TASK_ASK_VENDOR), .visit_node = review_vendor,
	  .go_on = end_vendor_review },
};

static void visit(struct sm *sm, const struct stage *stage, struct node *node)
{
	if (stage->visit_node)
		stage->visit_node(sm, node);
	if (node->tasks->only_lft_changes)
		return;
	task_spend(sm->scheduler, node->port_count / 2U);
	/* A sweep that is only for multicast has nothing to do with the ports. */
	FOR_EACH_PORT(port, node)
		if (stage->visit_port && sm->stages.visits_ports && node->present &&
		    (port->peer || !port->number))
			stage->visit_port(sm, port);
}

static void visit_further(struct sm *sm, const struct stage *stage)
{
	struct scheduler *scheduler = sm->scheduler;

	while ((stage->visit_node || stage->visit_port) &&
	       scheduler->visited_count < scheduler->listed_count) {
		visit(sm, stage, scheduler->listed[scheduler->visited_count++]);
		if (!scheduler_may_go_on(scheduler))
			return;
	}
	sm->stages.is_visiting = false;
	/* A port may be read at any stage, to find the dead cable behind a timeout. */
	if (stage->tasks)
		scheduler_allow(scheduler, stage->tasks | TASK_BIT(TASK_READ_PORT));
}

const struct stage *stage_begin(struct sm *sm, const struct stage *previous)
{
	const struct stage *stage = previous ? previous + 1 : stages;

	if (stage == stages + COUNT(stages) || (stage->begin && !stage->begin(sm)))
		return NULL;
	/* A stage's beginning looks at many nodes when many are listed. */
	task_spend(sm->scheduler, sm->scheduler->listed_count / 4);
	scheduler_allow(sm->scheduler, 0);
	sm->scheduler->visited_count = 0;
	sm->stages.is_visiting = true;
	visit_further(sm, stage);
	return stage;
}

bool stage_go_on(struct sm *sm, const struct stage *stage)
{
	if (!sm->stages.is_visiting)
		return stage->go_on && stage->go_on(sm);
	visit_further(sm, stage);
	return true;
}

bool stages_are_enrolling(const struct sm *sm)
{
	return sm->stages.adopts_routes && sm->stages.is_visiting && sm->sweep.stage &&
	       sm->sweep.stage->visit_port == configure_port;
}
