/* Chooses the subnet prefix, the LMC and the LIDs, before anything is written. */
#include "sm/program/internal.h"

#include <inttypes.h>

static void take_lid_away(struct program *program, struct port *port)
{
	port_leave_service(program->sa, port);
	fabric_set_lid(program->fabric, port, 0, 0);
}

void addresses_forget(struct program *program)
{
	for (unsigned int lid = 1; lid <= program->fabric->top_lid; lid++)
		if (program->fabric->by_lid[lid])
			take_lid_away(program, program->fabric->by_lid[lid]);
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

static void poll_running_ports(const struct program *program, struct vote *prefix, struct vote *lmc)
{
	FOR_EACH_NODE(node, program->fabric) {
		FOR_EACH_END_PORT(port, node) {
			if (is_switch(node) || !is_attached(port) || !is_live(port))
				continue;
			cast(lmc, field(port->info, IB_PORT_LMC_F));
			if (field64(port->info, IB_PORT_GID_PREFIX_F))
				cast(prefix, field64(port->info, IB_PORT_GID_PREFIX_F));
		}
	}
}

/* Every GID changes with the prefix, and hosts read theirs again only on ClientReregister. */
static void change_prefix(struct program *program, uint64_t prefix)
{
	FOR_EACH_NODE(node, program->fabric) {
		FOR_EACH_PORT(port, node)
			service_reset_port(program->sa, port);
	}
	program->fabric->subnet_prefix = prefix;
}

void addresses_choose_policy(struct program *program)
{
	const struct config *config = program->context->config;
	struct vote prefix = { .value = program->fabric->subnet_prefix },
		    lmc = { .value = program->lmc };
	uint64_t old_prefix = program->fabric->subnet_prefix;
	uint8_t old_lmc = program->lmc;

	poll_running_ports(program, &prefix, &lmc);
	uint64_t new_prefix = config->subnet_prefix ? config->subnet_prefix : prefix.value;

	if (new_prefix != old_prefix)
		change_prefix(program, new_prefix);
	program->lmc = config->lmc != LMC_UNSET ? config->lmc : lmc.value;
	if (!config->subnet_prefix && prefix.value != old_prefix)
		report(program->context, SEVERITY_WARNING, EVENT_POLICY,
		       "keeping the subnet prefix that is in use; for it to outlast a power cycle, configure subnet_prefix = 0x%016" PRIx64,
		       prefix.value);
	if (config->lmc == LMC_UNSET && program->lmc != old_lmc)
		report(program->context, SEVERITY_WARNING, EVENT_POLICY,
		       "keeping the LMC that is in use; for it to outlast a power cycle, configure lmc = %u",
		       program->lmc);
	if (program->lmc != old_lmc) {
		addresses_forget(program);
		change_note_because(program->context, CHANGE_PLAN_UNFIT, "new LMC");
	}
	if (program->lmc != old_lmc || program->fabric->subnet_prefix != old_prefix)
		change_note_because(program->context, CHANGE_PORT_SETTINGS, "new addresses");
}

/* A port that another manager has renumbered keeps that LID, if it is nobody else's. */
static bool has_other_live_lid(const struct program *program, const struct port *port)
{
	unsigned int shown = lid_shown(port);

	return !held_by(port)->configured && is_live(port) && shown && shown < LID_LIMIT &&
	       !program->context->stored.lids.owner[shown];
}

static bool any_lid_is_missing(struct program *program)
{
	bool missing = false;

	for (size_t i = 0; i < program->scheduler->listed_count; i++) {
		FOR_EACH_END_PORT(port, program->scheduler->listed[i]) {
			if (!is_attached(port))
				continue;
			if (port->lid && has_other_live_lid(program, port))
				take_lid_away(program, port);
			missing |= !port->lid && !lid_is_unread(port);
		}
	}
	return missing;
}

/* Running ports are not renumbered for the sake of a small switch that has joined them. */
static void check_capacity(struct program *program, struct node *sw, unsigned int highest)
{
	unsigned int capacity = switch_lid_capacity(sw);
	char detail[64];

	if (capacity <= highest) {
		snprintf(detail, sizeof(detail), "it ends at LID %u, and %u is in use",
			 capacity - 1, highest);
		port_set_fault(program->discovery, sw->ports, FAULT_SMALL_TABLE, detail);
	} else if (sw->ports[0].fault == FAULT_SMALL_TABLE) {
		port_clear_fault(program->discovery, sw->ports);
	}
}

static void report_shortage(struct program *program)
{
	char detail[64];

	snprintf(detail, sizeof(detail), "the smallest table ends at LID %u",
		 lids_capacity(program->fabric) - 1);
	FOR_EACH_NODE(node, program->fabric) {
		FOR_EACH_END_PORT(port, node) {
			if (port->fault == FAULT_NO_LID)
				port_set_fault(program->discovery, port, FAULT_NO_LID, detail);
			else if (port_reported_fault(port) == FAULT_NO_LID &&
				 !held_by(port)->configured)
				scheduler_list(program->scheduler, node);
		}
	}
}

/* As when two running subnets with the same LIDs are cabled together. */
static void report_moves(struct program *program)
{
	const struct port *first = NULL;
	unsigned int moved = 0;

	for (size_t i = 0; i < program->scheduler->listed_count; i++) {
		FOR_EACH_END_PORT(port, program->scheduler->listed[i]) {
			if (!is_attached(port) || !is_live(port) || !port->lid ||
			    !lid_shown(port) || port->lid == lid_shown(port))
				continue;
			first = first ? first : port;
			moved++;
		}
	}
	if (first && !program->context->config->dry_run)
		report_at(
			program->context, first, SEVERITY_WARNING, EVENT_NODE,
			"%u running port%s must move to another LID, which breaks %s connections: the first is %s, from %u to %u",
			moved, moved == 1 ? "" : "s", moved == 1 ? "its" : "their",
			port_label(first).text, lid_shown(first), first->lid);
}

void addresses_begin_assigning(struct program *program, bool degraded)
{
	program->is_assigning = any_lid_is_missing(program) ||
				(degraded && is_needed(program->context, NEED_ROUTES));
	if (!program->is_assigning)
		return;
	lids_keep(program->fabric, &program->context->stored.lids, program->lmc,
		  &program->lid_queue);
	change_note(program->context, CHANGE_LIDS);
}

bool addresses_assign_further(struct program *program)
{
	enum { PORTS_AT_ONCE = 4096 };
	struct fabric *fabric = program->fabric;

	if (program->is_assigning && program->lid_queue.count) {
		task_spend(program->scheduler, program->lid_queue.count);
		lids_give(fabric, &program->context->stored.lids, program->lmc, &program->lid_queue,
			  PORTS_AT_ONCE);
		return true;
	}
	if (program->is_assigning) {
		report_shortage(program);
		report_moves(program);
	}
	if (!is_needed(program->context, NEED_ROUTES))
		return false;
	unsigned int highest = fabric->top_lid;
	while (highest && !(fabric->by_lid[highest] && is_attached(fabric->by_lid[highest])))
		highest--;
	FOR_EACH_SWITCH(node, fabric)
		if (node->present)
			check_capacity(program, node, highest);
	return false;
}

void addresses_note(struct program *program)
{
	addresses_forget(program);
	addresses_choose_policy(program);
	policy_choose_lanes(program->policy);
	lids_note(program->fabric, &program->context->stored.lids, program->lmc);
}
