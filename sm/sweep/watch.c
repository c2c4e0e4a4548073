/* What goes on between rounds: our own link, the light sweep, and new tries at what has failed. */
#include "sm/sweep/watch.h"

#include "sm/core/manager.h"
#include "sm/core/reach.h"
#include "sm/sweep/discover.h"
#include "sm/sweep/flapping.h"
#include "sm/sweep/overdue.h"

/* No trap tells of our own link. */
#define OWN_PORT_INTERVAL SECONDS
#define LEAST_SWEEP_GAP SECONDS
#define FIRST_RETRY (250 * MILLISECONDS)

static bool watch_next(struct sm *sm, struct port *port, struct call *call)
{
	(void)sm;
	/* A silent node's route may cross a cable moved unseen, so it must say who it is. */
	if (port->node->silent)
		call->attribute = UMAD_SM_ATTR_NODE_INFO;
	else if (port->number)
		call_port_info(call, port);
	else
		call->attribute = UMAD_SM_ATTR_SWITCH_INFO;
	return call->step == 0;
}

static void look_closer(struct sm *sm, struct port *port)
{
	round_cause(sm, "a check of %s", port_label(port).text);
	round_defer(sm, port, port->number ? CHORE_READ_PORT : CHORE_READ_SWITCH);
}

static bool shows_change(const struct port *port, const uint8_t *data)
{
	if (port->number)
		return field(data, IB_PORT_STATE_F) != port->state ||
		       field(data, IB_PORT_LID_F) != lid_shown(port) ||
		       field(data, IB_PORT_SMLID_F) != field(port->info, IB_PORT_SMLID_F);
	return field(data, IB_SW_STATE_CHANGE_F) ||
	       field(data, IB_SW_LINEAR_FDB_TOP_F) !=
		       field(port->node->tables->info, IB_SW_LINEAR_FDB_TOP_F);
}

/* The host has had all its tries. The round that is asked for gives the verdict on the subnet. */
static void end_overdue(struct sm *sm, struct port *port)
{
	if (is_switch(port->node))
		port_set_fault(sm, port, FAULT_SILENT_NEIGHBOUR, NULL);
	else
		node_unanswered(sm, port->node);
	round_request(sm, "a silent host");
}

static void watch_answered(struct sm *sm, struct port *port, const struct call *call,
			   const uint8_t *data)
{
	if (call->attribute != UMAD_SM_ATTR_NODE_INFO) {
		if (shows_change(port, data))
			look_closer(sm, port);
	} else if (field64(data, IB_NODE_GUID_F) == port->node->guid) {
		node_revive(sm, port->node);
	} else if (reach_last_hop(sm, port)) {
		/* Another node has taken its place, and no link was seen to go down. */
		round_defer(sm, reach_last_hop(sm, port), CHORE_PROBE);
		if (node_is_overdue(port->node))
			end_overdue(sm, port);
	}
}

/* A silent switch may be reachable another way, so each try comes in by another cable. */
static void shun_entry(struct sm *sm, struct node *sw)
{
	if (sw->tables->entry->shunned)
		FOR_EACH_CABLE_PORT(port, sw)
			port->shunned = false;
	sw->tables->entry->shunned = sm->reach_outdated = true;
}

static bool watch_failed(struct sm *sm, struct port *port, const struct call *call, int status)
{
	(void)call, (void)status;
	if (!port->node->silent)
		look_closer(sm, port);
	else if (is_switch(port->node))
		shun_entry(sm, port->node);
	else if (node_is_overdue(port->node))
		end_overdue(sm, port);
	return false;
}

const struct chore watch_chore = { "state", watch_next, watch_answered, watch_failed };

static bool knock_next(struct sm *sm, struct port *port, struct call *call)
{
	(void)sm;
	call->attribute = UMAD_SM_ATTR_NODE_INFO;
	call->beyond = true;
	return call->step == 0 && !port->peer;
}

static void knock_answered(struct sm *sm, struct port *port, const struct call *call,
			   const uint8_t *data)
{
	(void)call, (void)data;
	round_cause(sm, "an answer behind %s", port_label(port).text);
	port_clear_fault(sm, port);
	chore_add(sm, port, CHORE_READ_PORT);
}

static bool knock_failed(struct sm *sm, struct port *port, const struct call *call, int status)
{
	(void)call, (void)status;
	if (neighbour_is_overdue(port))
		end_overdue(sm, port);
	return false;
}

const struct chore knock_chore = { "neighbour", knock_next, knock_answered, knock_failed };

static void retry_port(struct sm *sm, struct port *port)
{
	if (port->number && !port->peer && port->state >= PORT_INIT) {
		chore_add(sm, port, CHORE_KNOCK);
		return;
	}
	round_cause(sm, "a new try at %s", port_label(port).text);
	port_clear_fault(sm, port);
	if (port->number) {
		port_unsettle(sm, port);
		chore_add(sm, port, CHORE_READ_PORT);
	} else {
		switch_unsettle(sm, port->node);
	}
}

/* Whether there was anything to try. */
static bool retry_troubles(struct sm *sm)
{
	bool any = false;

	FOR_EACH_NODE(node, &sm->fabric) {
		if (!node->present)
			continue;
		any |= node->silent;
		FOR_EACH_PORT(port, node) {
			/* These two last until the set of ports or switches changes. */
			if (port->fault == FAULT_NO_LID || port->fault == FAULT_SMALL_TABLE)
				continue;
			any |= port->fault;
			/* A working node's routine check may fall due at each try, and is none. */
			if (chore_is_due(port, CHORE_KNOCK) ||
			    (node->silent && chore_is_due(port, CHORE_WATCH)))
				continue;
			if (link_lags(port)) {
				any = true;
				round_cause(sm, "a new try at %s", port_label(port).text);
				chore_add(sm, port, CHORE_READ_PORT);
			}
			if (node->silent && is_attached(port))
				chore_add(sm, port, CHORE_WATCH);
			else if (!node->silent && port->fault)
				retry_port(sm, port);
		}
	}
	return any;
}

void watch_retry_soon(struct sm *sm)
{
	sm->watch.retry_delay = FIRST_RETRY;
	sm->watch.retry_at = sooner(sm->watch.retry_at, sm->now + FIRST_RETRY);
}

void watch_sweep_soon(struct sm *sm)
{
	sm->watch.sweep_at = sooner(sm->watch.sweep_at, sm->watch.swept_at + LEAST_SWEEP_GAP);
}

static void check_own_port(struct sm *sm)
{
	struct port *local = sm->fabric.local;

	if (local && local->node->present && (local->number || local->node->silent))
		chore_add(sm, local, CHORE_WATCH);
	else if (round_is_idle(sm) && (!local || !local->node->present))
		round_rediscover(sm, "start");
}

static void sweep_lightly(struct sm *sm)
{
	sm->watch.swept_at = sm->now;
	if (!election_may_write(sm))
		return;
	FOR_EACH_NODE(node, &sm->fabric)
		if (is_switch(node) && node->present && !node->silent)
			chore_add(sm, node->ports, CHORE_WATCH);
}

uint64_t watch_run(struct sm *sm)
{
	struct watch *watch = &sm->watch;
	uint64_t interval = sm->config->sweep_interval * SECONDS;

	if (sm->now >= watch->own_port_at) {
		watch->own_port_at = sm->now + OWN_PORT_INTERVAL;
		check_own_port(sm);
	}
	if (!round_is_idle(sm))
		return watch->own_port_at;
	if (sm->round.retrained_by && sm->now >= sm->round.retrained_by) {
		sm->round.retrained_by = 0;
		if (!sm->round.announced)
			round_request(sm, "links that have not come back");
	}
	if (sm->now >= watch->sweep_at) {
		watch->sweep_at = sm->now + interval;
		sweep_lightly(sm);
	}
	if (sm->now >= watch->retry_at) {
		watch->retry_delay = sooner(2 * watch->retry_delay, interval);
		watch->retry_at = retry_troubles(sm) ? sm->now + watch->retry_delay : NEVER;
	}
	return sooner(sooner(watch->own_port_at, flapping_run(sm)),
		      sooner(watch->sweep_at, watch->retry_at));
}
