/*
 * The stages of a round, in their order. A cold start, a repair, a takeover and a reload all go
 * through the same ones; they differ only in which nodes are listed.
 */
#include "sm/core/stages.h"

#include "sm/base/memory.h"
#include "sm/core/manager.h"
#include "sm/core/rehearsal.h"
#include "sm/core/service.h"
#include "sm/policy/policy.h"
#include "sm/sa/sa.h"
#include "sm/sweep/addresses.h"
#include "sm/sweep/probe.h"
#include "sm/sweep/tables.h"
#include "sm/sweep/vendor_adaptive.h"
#include "sm/sweep/vendor_planes.h"
#include "sm/sweep/vendor_stages.h"

/* Visits the ports in use, on listed nodes. A visit may list more nodes. */
static void visit_ports(struct sm *sm, void (*visit)(struct sm *, struct port *))
{
	/* A round that is only for multicast has nothing to do with the ports. */
	for (size_t i = 0; sm->round.observed && i < sm->scheduler.listed_count; i++) {
		struct node *node = sm->scheduler.listed[i];

		sm->scheduler.effort++;
		FOR_EACH_PORT(port, node)
			if (node->present && (port->peer || !port->number))
				visit(sm, port);
	}
}

static void list_everything(struct sm *sm)
{
	sm->round.observed = true;
	FOR_EACH_NODE(node, &sm->fabric)
		if (node->present)
			scheduler_list(sm, node);
}

static bool begin_checking(struct sm *sm)
{
	identify_behind_silence(sm);
	return true;
}

static bool take_second_looks(struct sm *sm)
{
	return round_release_deferred(sm, CHORE_BIT(CHORE_PROBE));
}

static void survey_switch(struct sm *sm, struct node *sw)
{
	struct switch_tables *tables = sw->tables;
	/* What another manager has armed may have turned Active since we read it. */
	enum port_state in_use = tables->surveyed ? PORT_ACTIVE : PORT_ARMED;
	bool was_running = tables->running;

	tables->running = false;
	FOR_EACH_CABLE_PORT(port, sw)
		tables->running |= port->peer && port->state >= in_use;
	/* It may have rebooted, and our own Sets may have hidden the other signs of that. */
	if (tables->surveyed && was_running && !tables->running) {
		switch_unsettle(sm, sw);
		/* It gets no LFT until its ports are read again, so its links must wait. */
		round_abort(sm);
	}
	if (tables->surveyed || sw->silent)
		return;
	tables->surveyed = sm->planning.outdated = true;
	sm->round.strange_switches += tables->running && !sw->ports[0].lid;
	table_survey(sm, sw);
	adaptive_survey(sm, sw);
	multicast_switch_found(sm, sw);
}

static void survey_port(struct sm *sm, struct port *port)
{
	if (!port->number)
		survey_switch(sm, port->node);
	else if (!link_is_active(port) || !port->peer->ours)
		scheduler_list(sm, port->peer->node);
	if (!port->pkeys_known && !port->fault)
		chore_add(sm, port, CHORE_READ_PKEYS);
	sm->round.found_running_ports |= !port->ours && is_end_port(port) && is_live(port);
}

static bool begin_survey(struct sm *sm)
{
	struct round *round = &sm->round;

	if (!election_decide(sm) || planes_bar_takeover(sm))
		return false;
	round->observed |= round->current.smps || sm->planning.outdated;
	if (round->must_take_over)
		list_everything(sm);
	visit_ports(sm, survey_port);
	return true;
}

/* A running fabric that joins a smaller one of ours keeps its routes, as at a takeover. */
static bool is_outnumbered(const struct sm *sm)
{
	size_t routed = 0;

	if (!sm->round.strange_switches)
		return false;
	FOR_EACH_NODE(node, &sm->fabric)
		routed += is_switch(node) && node->tables->routed;
	return sm->round.strange_switches > routed;
}

static void settle_addresses(struct sm *sm)
{
	struct round *round = &sm->round;
	bool adopts = round->must_take_over || is_outnumbered(sm);

	if (round->must_take_over)
		addresses_forget(sm);
	if (adopts || round->must_reconfigure)
		addresses_choose_policy(sm);
	if (adopts) {
		sm->planning.next_mode = ROUTE_ADOPT;
		sm->planning.outdated = true;
	}
	if (round->must_reconfigure)
		list_everything(sm);
	if (round->observed)
		addresses_assign(sm);
	if (sm->planning.rehearsal)
		rehearsal_report_lids(sm);
}

static void configure_port(struct sm *sm, struct port *port)
{
	link_note_state(sm, port);
	if (is_end_port(port))
		port_update_service(sm, port);
	if (port->fault && port->fault != FAULT_SMALL_TABLE)
		return;
	if (!port->number)
		chore_add(sm, port, CHORE_CLAIM_SWITCH);
	if (!port->ours || sm->round.must_reconfigure) {
		chore_add(sm, port, CHORE_WRITE_PKEYS);
		chore_add(sm, port, CHORE_WRITE_QOS);
		chore_add(sm, port, CHORE_CONGESTION);
	}
	if (!port->ours || sm->round.must_reconfigure || port->state == PORT_INIT ||
	    !port->settings_digest)
		chore_add(sm, port, CHORE_CONFIGURE);
}

/* Armed ports pass no traffic, so they can be set up while the routes are computed. */
static bool begin_configuring(struct sm *sm)
{
	struct round *round = &sm->round;

	settle_addresses(sm);
	if (round->must_take_over || round->must_reconfigure || round->found_running_ports) {
		policy_settle(sm);
		if (!sm->config->dry_run)
			service_open(sm);
	}
	planning_start(sm);
	visit_ports(sm, configure_port);
	round->hosts_untold |= round->serving && !sm->fabric.local->in_service;
	round->must_take_over = round->must_reconfigure = round->found_running_ports = false;
	round->strange_switches = 0;
	/* All that was asked for until now is being done. */
	round->wanted = false;
	if (!round->deferred_count)
		round->next_cause[0] = '\0';
	return true;
}

/* True if any switch is behind. */
static bool add_table_chores(struct sm *sm, enum chore_id chore)
{
	bool any = false;

	if (!sm->round.observed)
		return false;
	FOR_EACH_NODE(node, &sm->fabric) {
		if (!is_switch(node) || (chore == CHORE_FILL_TABLE && node->tables->running) ||
		    !table_is_behind(sm, node))
			continue;
		chore_add(sm, node->ports, chore);
		any = true;
	}
	return any;
}

/* A switch gets its table before it gets any traffic. */
static bool begin_filling(struct sm *sm)
{
	if (sm->planning.unsound)
		return false;
	add_table_chores(sm, CHORE_FILL_TABLE);
	return true;
}

static bool begin_multicast(struct sm *sm)
{
	if (sm->round.serving)
		planning_publish_trees(sm);
	return true;
}

static bool multicast_further(struct sm *sm)
{
	return sm->round.serving && multicast_next_pass(sm);
}

static void clear_way(struct sm *sm, struct port *port)
{
	sm->round.opens_trunks |= opens_to_switch(port);
	if (!port->number && port->node->tables->running && table_cut_loops(port->node))
		chore_add(sm, port, CHORE_FILL_TABLE);
}

/* Tables may still name a port for the sake of what was cabled to it before. */
static bool begin_clearing(struct sm *sm)
{
	sm->round.opens_trunks = false;
	visit_ports(sm, clear_way);
	return !sm->round.opens_trunks || begin_multicast(sm);
}

static bool clear_further(struct sm *sm)
{
	return sm->round.opens_trunks && multicast_further(sm);
}

/* Of each cable, one end is enough: the chore goes on to the other. */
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

static void activate_trunk(struct sm *sm, struct port *port)
{
	if (joins_switches(port) && starts_activation(port))
		chore_add(sm, port, CHORE_ACTIVATE_TRUNK);
}

static void activate_host(struct sm *sm, struct port *port)
{
	if (!joins_switches(port) && starts_activation(port))
		chore_add(sm, port, CHORE_ACTIVATE_HOST);
}

/* A cable is Active before any route moves onto it. */
static bool begin_trunks(struct sm *sm)
{
	visit_ports(sm, activate_trunk);
	return true;
}

static bool begin_changing(struct sm *sm)
{
	if (sm->planning.undermined) {
		round_abort(sm);
		return false;
	}
	sm->planning.in_order = true;
	sm->round.blocks_before_pass = sm->totals.blocks;
	add_table_chores(sm, CHORE_CHANGE_TABLE);
	return true;
}

/* Each pass writes the entries whose onward routes the last one has finished. */
static bool change_further(struct sm *sm)
{
	uint64_t progress = sm->totals.blocks;

	if (!sm->planning.in_order && progress == sm->round.blocks_before_pass)
		return false;
	/* If nothing could be written, the order cannot be kept: a pass drops what would loop. */
	sm->planning.in_order = progress != sm->round.blocks_before_pass;
	sm->round.blocks_before_pass = progress;
	return add_table_chores(sm, CHORE_CHANGE_TABLE);
}

/* Hosts ask for paths the moment that they are Active, so they come last. */
static bool begin_hosts(struct sm *sm)
{
	visit_ports(sm, activate_host);
	return true;
}

static void confirm_port(struct sm *sm, struct port *port)
{
	if (port->unconfirmed && !(port->peer && port->peer->node->silent))
		chore_add(sm, port, CHORE_CONFIRM);
	if (port->ours && !port->fault && wants_reregistering(sm, port))
		chore_add(sm, port, CHORE_CONFIGURE);
}

static bool begin_confirming(struct sm *sm)
{
	if (sm->config->dry_run)
		return false;
	if (sm->round.hosts_untold && sm->fabric.local->in_service) {
		sm->round.hosts_untold = false;
		list_everything(sm);
	}
	visit_ports(sm, confirm_port);
	/* Directed routes follow the new tables, and traps were lost while there were none. */
	sm->reach_outdated |= sm->round.current.blocks || !sm->round.announced;
	if (!sm->round.announced)
		watch_sweep_soon(sm);
	return true;
}

static const struct stage stages[] = {
	{ "asking the other managers", CHORES(CHORE_IDENTIFY, CHORE_READ_MANAGER), begin_checking,
	  election_note_asked },
	{ "discovering", OBSERVING_CHORES, NULL, take_second_looks },
	{ "looking for planes", CHORE_BIT(CHORE_ASK_VENDOR), vendor_begin_survey,
	  vendor_end_survey },
	{ "reading tables", CHORES(CHORE_ASK_VENDOR, CHORE_READ_TABLE), begin_survey, NULL },
	{ "configuring ports", CHORES(CHORE_CLAIM_SWITCH, CHORE_CONFIGURE), begin_configuring,
	  NULL },
	{ "filling tables", CHORE_BIT(CHORE_FILL_TABLE), begin_filling, NULL },
	{ "clearing old routes", CHORE_BIT(CHORE_FILL_TABLE) | CHORE_BIT(CHORE_MULTICAST),
	  begin_clearing, clear_further },
	{ "activating switch links", CHORE_BIT(CHORE_ACTIVATE_TRUNK), begin_trunks, NULL },
	{ "changing tables", CHORE_BIT(CHORE_CHANGE_TABLE), begin_changing, change_further },
	{ "writing multicast", CHORE_BIT(CHORE_MULTICAST), begin_multicast, multicast_further },
	{ "activating hosts", CHORE_BIT(CHORE_ACTIVATE_HOST), begin_hosts, NULL },
	{ "confirming cables", CHORE_BIT(CHORE_CONFIRM) | CHORE_BIT(CHORE_CONFIGURE),
	  begin_confirming, NULL },
	{ "checking adaptive switches", CHORE_BIT(CHORE_ASK_VENDOR), vendor_begin_review,
	  vendor_end_review },
};

const struct stage *stage_begin(struct sm *sm, const struct stage *previous)
{
	const struct stage *stage = previous ? previous + 1 : stages;

	if (stage == stages + COUNT(stages) || (stage->begin && !stage->begin(sm)))
		return NULL;
	/* A port may be read at any stage, to find the dead cable behind a timeout. */
	scheduler_allow(sm, stage->chores | CHORE_BIT(CHORE_READ_PORT));
	return stage;
}

bool stage_observes(const struct stage *stage)
{
	return stage <= &stages[1];
}
