/* What a dry run has to say: the changes it left out, and the present routes beside ours. */
#include "sm/sweep/dry_run.h"

#include <inttypes.h>

#include "sm/sweep/conductor.h"

void dry_run_report_lids(struct sm *sm)
{
	unsigned int kept = 0, given = 0, moved = 0;

	FOR_EACH_NODE(node, sm->fabric) {
		FOR_EACH_PORT(port, node) {
			if (!is_attached(port) || !port->lid)
				continue;
			if (port->lid == lid_shown(port)) {
				kept++;
			} else if (!is_live(port)) {
				given++;
			} else {
				moved++;
				report_at(sm->context, port, SEVERITY_WARNING, EVENT_NODE,
					  "%s would move from LID %u to %u", port_label(port).text,
					  lid_shown(port), port->lid);
			}
		}
	}
	report(sm->context, SEVERITY_INFO, EVENT_SUBNET,
	       "LIDs: %u would be kept, %u given and %u moved", kept, given, moved);
}

static void report_figures(struct sm *sm, const char *whose, const struct route_rating *figures)
{
	const struct route_verdict *verdict = &figures->verdict;

	report(sm->context, SEVERITY_INFO, EVENT_ROUTING,
	       "%s: %" PRIu64 " unreachable pairs, %s credit loop, %" PRIu64
	       " routes on the busiest link, %.3f of line rate for shifts and %.3f for random pairs",
	       whose, verdict->lost_host_pairs + verdict->lost_other_pairs,
	       verdict->cycle.length ? "a" : "no", figures->busiest_link, figures->bandwidth.shift,
	       figures->bandwidth.random);
}

void dry_run_finish(struct sm *sm)
{
	struct dry_run *dry_run = sm->planning.dry_run;
	const uint64_t *sets = sm->scheduler->sets_left_out;
	bool adaptive = vendor_report_dry_run(sm->vendor);

	report(sm->context, SEVERITY_INFO, EVENT_SUBNET,
	       "would write %" PRIu64 " table blocks, %" PRIu64 " P_Key blocks, %" PRIu64
	       " QoS tables and the settings of %" PRIu64 " ports, and make %" PRIu64
	       " ports Active",
	       sm->context->totals.blocks, sets[TASK_WRITE_PKEYS], sets[TASK_WRITE_QOS],
	       sets[TASK_CONFIGURE], sets[TASK_ACTIVATE_SWITCH_LINK] + sets[TASK_ACTIVATE_HOST]);
	if (dry_run->has_switches) {
		if (adaptive)
			report(sm->context, SEVERITY_INFO, EVENT_ROUTING,
			       "the present routes cannot be judged, since some are adaptive");
		else
			report_figures(sm, "the present routes", &dry_run->routes.present);
		report_figures(sm, "a fresh plan", &dry_run->routes.fresh);
	}
	report(sm->context, SEVERITY_INFO, EVENT_SUBNET, "this was a dry run: nothing was written");
	dry_run->finished = true;
}
