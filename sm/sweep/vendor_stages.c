/* Where a round turns to NVIDIA's own attributes, and what a dry run says of them. */
#include "sm/sweep/vendor_stages.h"

#include "sm/core/manager.h"
#include "sm/sweep/vendor_adaptive.h"
#include "sm/sweep/vendor_planes.h"
#include "sm/sweep/vendor_ports.h"
#include "sm/sweep/vendor_virtual.h"

/* The log would leave out what follows a longer list. */
enum { MOST_NAMED = 100 };

/* These answers change no route, so only a dry run waits for them. */
static void ask_for_details(struct sm *sm, struct port *port, enum urgency urgency)
{
	extended_port_survey(sm, port, urgency);
	virtual_survey(sm, port, urgency);
}

static void survey_node(struct sm *sm, struct node *node)
{
	FOR_EACH_CABLE_PORT(port, node) {
		planes_survey(sm, port);
		inner_node_survey(sm, port);
		if (sm->config->dry_run)
			ask_for_details(sm, port, FOREGROUND);
	}
}

bool vendor_begin_survey(struct sm *sm)
{
	/* A manager that is not in charge keeps no list of nodes from one round to the next. */
	if (sm->round.must_take_over) {
		FOR_EACH_NODE(node, &sm->fabric)
			survey_node(sm, node);
	} else if (sm->planning.outdated) {
		for (size_t i = 0; i < sm->scheduler.listed_count; i++)
			survey_node(sm, sm->scheduler.listed[i]);
	}
	return true;
}

bool vendor_end_survey(struct sm *sm)
{
	planes_decide(sm);
	return false;
}

bool vendor_begin_review(struct sm *sm)
{
	for (size_t i = 0; sm->round.observed && i < sm->scheduler.listed_count; i++) {
		struct node *node = sm->scheduler.listed[i];

		if (is_switch(node))
			adaptive_confirm(sm, node);
		FOR_EACH_CABLE_PORT(port, node)
			ask_for_details(sm, port, BACKGROUND);
	}
	return true;
}

bool vendor_end_review(struct sm *sm)
{
	adaptive_report_ended(sm);
	return false;
}

uint64_t vendor_run(struct sm *sm)
{
	return sooner(planes_run(sm), virtual_run(sm));
}

bool vendor_report_rehearsal(struct sm *sm)
{
	unsigned int switches = 0, hosts = 0;

	FOR_EACH_NODE(node, &sm->fabric) {
		if (node->present && node->vendor.adaptive_modes && switches++ < MOST_NAMED)
			report(sm, SEVERITY_WARNING, EVENT_ROUTING, "%s",
			       adaptive_statement(node->ports).text);
		FOR_EACH_CABLE_PORT(port, node)
			if (has_virtual_functions(port) && hosts++ < MOST_NAMED)
				report(sm, SEVERITY_WARNING, EVENT_NODE, "%s",
				       virtual_ports_statement(port).text);
	}
	if (switches)
		report(sm, SEVERITY_WARNING, EVENT_SUBNET,
		       "adaptive switches: %u; before a handover, reload NVIDIA's manager with "
		       "`routing_engine updn` and SHIELD off",
		       switches);
	if (hosts)
		report(sm, SEVERITY_WARNING, EVENT_SUBNET,
		       "ports with virtual functions (SR-IOV, Socket Direct): %u; ibsmd would "
		       "neither activate those functions nor answer their queries",
		       hosts);
	return switches;
}
