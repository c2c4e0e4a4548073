/* Tells the log whether the subnet is up or degraded, when that changes. */
#include "sm/core/announce.h"

#include "sm/core/manager.h"
#include "sm/sa/sa.h"
#include "sm/sweep/overdue.h"

struct census {
	unsigned int switches, adapter_ports, troubles;
	bool any_overdue, any_lagging;
	char first_trouble[EVENT_TEXT_SIZE / 2];
};

static void note_trouble(struct census *census, const char *who, const char *what)
{
	if (!census->troubles++)
		snprintf(census->first_trouble, sizeof(census->first_trouble), "%s %s", who, what);
}

static struct census take_census(const struct sm *sm)
{
	struct census census = { 0 };

	if (sm->planning.unsound)
		note_trouble(&census, "the routes", "could not be computed");
	if (sa_lacks_groups(sm))
		note_trouble(&census, "a partition's multicast group", "could not be created");
	FOR_EACH_NODE(node, &sm->fabric) {
		if (!node->present)
			continue;
		census.switches += is_switch(node);
		if (node_is_overdue(node))
			census.any_overdue = true;
		else if (node->silent)
			note_trouble(&census, node->name, "does not answer");
		if (is_switch(node) && multicast_is_refused(node))
			note_trouble(&census, node->name, "refuses its multicast table");
		if (node->vendor.adaptive_modes)
			note_trouble(&census, node->name, ADAPTIVE_TROUBLE);
		FOR_EACH_PORT(port, node) {
			census.adapter_ports += port->number && is_attached(port);
			census.any_lagging |= link_lags(port);
			if (neighbour_is_overdue(port))
				census.any_overdue = true;
			else if (port->fault)
				note_trouble(&census, port_label(port).text,
					     port_fault_text(port->fault));
			else if (link_lags(port))
				note_trouble(&census, port_label(port).text, "is not Active");
		}
	}
	return census;
}

static unsigned int count_absent_ports(const struct sm *sm)
{
	const uint64_t *owner = sm->stored.lids.owner;
	unsigned int absent = 0;

	for (unsigned int lid = 1; lid < LID_LIMIT; lid++)
		absent += owner[lid] && owner[lid] != owner[lid - 1] &&
			  !(sm->fabric.by_lid[lid] && is_attached(sm->fabric.by_lid[lid]));
	return absent;
}

static bool awaits_restarted_link(const struct sm *sm)
{
	if (sm->round.announced || sm->now >= sm->round.retrained_by)
		return false;
	FOR_EACH_NODE(node, &sm->fabric)
		FOR_EACH_CABLE_PORT(port, node)
			if (port->restarts && !port->fault)
				return true;
	return false;
}

void announce(struct sm *sm)
{
	struct round *round = &sm->round;
	char absent[64] = "";

	if ((round->announced && !round->troubles_changed) || awaits_restarted_link(sm))
		return;
	struct census census = take_census(sm);

	if (census.any_lagging && !round->troubles)
		watch_retry_soon(sm);
	round->awaits_overdue = census.any_overdue && !census.troubles;
	if (round->awaits_overdue)
		return;
	bool is_news = !round->announced || !census.troubles != !round->troubles;
	round->troubles = census.troubles;
	memcpy(round->first_trouble, census.first_trouble, sizeof(round->first_trouble));
	round->troubles_changed = census.any_lagging;
	round->announced = true;
	if (!is_news)
		return;
	unsigned int absent_count = count_absent_ports(sm);
	if (absent_count)
		snprintf(absent, sizeof(absent), "; %u ports seen earlier are absent",
			 absent_count);
	if (census.troubles)
		report(sm, SEVERITY_WARNING, EVENT_SUBNET, "subnet degraded: %s%s",
		       census.first_trouble, census.troubles > 1 ? ", and there is more" : "");
	else
		report(sm, SEVERITY_INFO, EVENT_SUBNET,
		       "SUBNET UP: %u switches, %u adapter ports%s", census.switches,
		       census.adapter_ports, absent);
}
