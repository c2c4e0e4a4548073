/* Decides whether the subnet is up or degraded, and tells the log when that changes. */
#include "sm/sweep/verdict.h"

#include "sm/sweep/conductor.h"

struct census {
	unsigned int switches, adapter_ports, faults;
	bool any_overdue, any_lagging;
	char first_fault[EVENT_TEXT_SIZE / 2];
};

static void note_fault(struct census *census, const char *who, const char *what)
{
	if (!census->faults++)
		snprintf(census->first_fault, sizeof(census->first_fault), "%s %s", who, what);
}

static struct census take_census(const struct sm *sm)
{
	struct census census = { 0 };

	if (sm->planning.unsound)
		note_fault(&census, "the routes", "could not be computed");
	if (sa_lacks_groups(sm->sa))
		note_fault(&census, "a partition's multicast group", "could not be created");
	FOR_EACH_NODE(node, sm->fabric) {
		if (!node->present)
			continue;
		census.switches += is_switch(node);
		if (node_is_overdue(node))
			census.any_overdue = true;
		else if (node->unresponsive)
			note_fault(&census, node_label(node).text, "does not answer");
		if (is_switch(node) && multicast_is_refused(node))
			note_fault(&census, node_label(node).text, "refuses its multicast table");
		if (node->vendor.adaptive_modes)
			note_fault(&census, node_label(node).text, ADAPTIVE_FAULT);
		FOR_EACH_PORT(port, node) {
			census.adapter_ports += port->number && is_attached(port);
			/* A link that lags has an end that is not Active. */
			if (port->state == PORT_ACTIVE && !port->fault)
				continue;
			census.any_lagging |= link_lags(port);
			if (neighbour_is_overdue(port))
				census.any_overdue = true;
			else if (port->fault)
				note_fault(&census, port_label(port).text,
					   port_fault_text(port->fault));
			else if (link_lags(port))
				note_fault(&census, port_label(port).text, "is not Active");
		}
	}
	return census;
}

static unsigned int count_absent_ports(const struct sm *sm)
{
	const uint64_t *owner = sm->context->stored.lids.owner;
	unsigned int absent = 0;

	for (unsigned int lid = 1; lid < LID_LIMIT; lid++)
		absent += owner[lid] && owner[lid] != owner[lid - 1] &&
			  !(sm->fabric->by_lid[lid] && is_attached(sm->fabric->by_lid[lid]));
	return absent;
}

void verdict_withdraw(struct sm *sm)
{
	sm->verdict.awaits_overdue = false;
}

void verdict_announce(struct sm *sm)
{
	struct verdict *verdict = &sm->verdict;
	char absent[64] = "";

	if ((has_announced(sm->election) && !is_needed(sm->context, NEED_VERDICT)) ||
	    awaits_restarted_link(sm->program))
		return;
	struct census census = take_census(sm);

	if (census.any_lagging && !verdict->faults)
		retry_faults_soon(sm->discovery);
	verdict->awaits_overdue = census.any_overdue && !census.faults;
	if (verdict->awaits_overdue)
		return;
	bool is_new = !has_announced(sm->election) || !census.faults != !verdict->faults;
	verdict->faults = census.faults;
	memcpy(verdict->first_fault, census.first_fault, sizeof(verdict->first_fault));
	needs_take(sm->context, NEED_VERDICT);
	/* No change is noted when a lagging link catches up, so the verdict stays open. */
	if (census.any_lagging)
		change_note(sm->context, CHANGE_FAULT);
	election_advance_tenure(sm->election, TENURE_ANNOUNCED);
	if (!is_new)
		return;
	unsigned int absent_count = count_absent_ports(sm);
	if (absent_count)
		snprintf(absent, sizeof(absent), "; %u ports seen earlier are absent",
			 absent_count);
	if (census.faults)
		report(sm->context, SEVERITY_WARNING, EVENT_SUBNET, "subnet degraded: %s%s",
		       census.first_fault, census.faults > 1 ? ", and there is more" : "");
	else
		report(sm->context, SEVERITY_INFO, EVENT_SUBNET,
		       "SUBNET UP: %u switches, %u adapter ports%s", census.switches,
		       census.adapter_ports, absent);
}
