/* Settles the subnet prefix, the LMC and the LIDs, before anything is written. */
#include "sm/sweep/addresses.h"

#include <inttypes.h>

#include "sm/core/manager.h"
#include "sm/policy/policy.h"

static void take_lid_away(struct sm *sm, struct port *port)
{
	port_leave_service(sm, port);
	fabric_set_lid(&sm->fabric, port, 0, 0);
}

void addresses_forget(struct sm *sm)
{
	for (unsigned int lid = 1; lid <= sm->fabric.top_lid; lid++)
		if (sm->fabric.by_lid[lid])
			take_lid_away(sm, sm->fabric.by_lid[lid]);
}

/* Boyer and Moore's vote: if any value has a majority, it is the one left standing. */
struct vote {
	uint64_t value;
	size_t lead;
};

static void cast(struct vote *vote, uint64_t value)
{
	if (!vote->lead)
		vote->value = value;
	vote->lead += vote->value == value ? 1 : -1;
}

static void poll_running_ports(const struct sm *sm, struct vote *prefix, struct vote *lmc)
{
	FOR_EACH_NODE(node, &sm->fabric) {
		FOR_EACH_CABLE_PORT(port, node) {
			if (!is_attached(port) || !is_live(port))
				continue;
			cast(lmc, field(port->info, IB_PORT_LMC_F));
			if (field64(port->info, IB_PORT_GID_PREFIX_F))
				cast(prefix, field64(port->info, IB_PORT_GID_PREFIX_F));
		}
	}
}

/* Every GID changes with it, and hosts read theirs again only when told to reregister. */
static void change_prefix(struct sm *sm, uint64_t prefix)
{
	FOR_EACH_NODE(node, &sm->fabric) {
		FOR_EACH_PORT(port, node) {
			port_leave_service(sm, port);
			port->reregistered = false;
		}
	}
	sm->fabric.subnet_prefix = prefix;
}

void addresses_choose_policy(struct sm *sm)
{
	const struct config *config = sm->config;
	struct vote prefix = { .value = sm->fabric.subnet_prefix }, lmc = { .value = sm->lmc };
	uint64_t old_prefix = sm->fabric.subnet_prefix;
	uint8_t old_lmc = sm->lmc;

	poll_running_ports(sm, &prefix, &lmc);
	uint64_t new_prefix = config->subnet_prefix ? config->subnet_prefix : prefix.value;

	if (new_prefix != old_prefix)
		change_prefix(sm, new_prefix);
	sm->lmc = config->lmc != LMC_UNSET ? config->lmc : lmc.value;
	if (!config->subnet_prefix && prefix.value != old_prefix)
		report(sm, SEVERITY_WARNING, EVENT_POLICY,
		       "keeping the subnet prefix that is in use; for it to outlast a power cycle, configure subnet_prefix = 0x%016" PRIx64,
		       prefix.value);
	if (config->lmc == LMC_UNSET && sm->lmc != old_lmc)
		report(sm, SEVERITY_WARNING, EVENT_POLICY,
		       "keeping the LMC that is in use; for it to outlast a power cycle, configure lmc = %u",
		       sm->lmc);
	if (sm->lmc != old_lmc) {
		addresses_forget(sm);
		planning_request(sm, ROUTE_PLAN, "new LMC");
	}
	if (sm->lmc != old_lmc || sm->fabric.subnet_prefix != old_prefix)
		round_reconfigure(sm, "new addresses");
	policy_choose_lanes(sm);
}

/* A port that another manager has renumbered keeps that LID, if it is nobody else's. */
static bool has_other_live_lid(const struct sm *sm, const struct port *port)
{
	unsigned int shown = lid_shown(port);

	return !port->ours && is_live(port) && shown && shown < LID_LIMIT &&
	       !sm->stored.lids.owner[shown];
}

static bool any_lid_is_missing(struct sm *sm)
{
	bool missing = false;

	for (size_t i = 0; i < sm->scheduler.listed_count; i++) {
		FOR_EACH_PORT(port, sm->scheduler.listed[i]) {
			if (!is_attached(port))
				continue;
			if (port->lid && has_other_live_lid(sm, port))
				take_lid_away(sm, port);
			missing |= !port->lid && !lid_is_unread(port);
		}
	}
	return missing;
}

/* Running ports are not renumbered for the sake of a small switch that has joined them. */
static void check_capacity(struct sm *sm, struct node *sw, unsigned int highest)
{
	unsigned int capacity = field(sw->tables->info, IB_SW_LINEAR_FDB_CAP_F);
	char detail[64];

	if (capacity && capacity <= highest) {
		snprintf(detail, sizeof(detail), "it ends at LID %u, and %u is in use",
			 capacity - 1, highest);
		port_set_fault(sm, sw->ports, FAULT_SMALL_TABLE, detail);
	} else if (sw->ports[0].fault == FAULT_SMALL_TABLE) {
		port_clear_fault(sm, sw->ports);
	}
}

static void report_shortage(struct sm *sm)
{
	char detail[64];

	snprintf(detail, sizeof(detail), "the smallest table ends at LID %u",
		 lids_capacity(&sm->fabric) - 1);
	FOR_EACH_NODE(node, &sm->fabric) {
		FOR_EACH_PORT(port, node) {
			if (port->fault == FAULT_NO_LID)
				port_set_fault(sm, port, FAULT_NO_LID, detail);
			else if (port->reported_fault == FAULT_NO_LID && !port->ours)
				scheduler_list(sm, node);
		}
	}
}

void addresses_assign(struct sm *sm)
{
	struct fabric *fabric = &sm->fabric;

	if (any_lid_is_missing(sm) || (sm->round.troubles && sm->planning.outdated)) {
		lids_assign(fabric, &sm->stored.lids, sm->lmc);
		report_shortage(sm);
		sm->planning.outdated = sm->round.troubles_changed = true;
	}
	if (!sm->planning.outdated)
		return;
	unsigned int highest = fabric->top_lid;
	while (highest && !(fabric->by_lid[highest] && is_attached(fabric->by_lid[highest])))
		highest--;
	FOR_EACH_NODE(node, fabric)
		if (is_switch(node) && node->present)
			check_capacity(sm, node, highest);
}

void addresses_note(struct sm *sm)
{
	addresses_forget(sm);
	addresses_choose_policy(sm);
	lids_note(&sm->fabric, &sm->stored.lids, sm->lmc);
}
