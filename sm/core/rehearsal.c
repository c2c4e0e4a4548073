/* What a dry run has to say: the changes it left out, and the present routes beside ours. */
#include "sm/core/rehearsal.h"

#include <inttypes.h>

#include "sm/core/manager.h"
#include "sm/sweep/vendor_stages.h"

void rehearsal_report_lids(struct sm *sm)
{
	unsigned int kept = 0, given = 0, moved = 0;

	FOR_EACH_NODE(node, &sm->fabric) {
		FOR_EACH_PORT(port, node) {
			if (!is_attached(port) || !port->lid)
				continue;
			if (port->lid == lid_shown(port)) {
				kept++;
			} else if (!is_live(port)) {
				given++;
			} else {
				moved++;
				report(sm, SEVERITY_WARNING, EVENT_NODE,
				       "%s would move from LID %u to %u", port_label(port).text,
				       lid_shown(port), port->lid);
			}
		}
	}
	report(sm, SEVERITY_INFO, EVENT_SUBNET, "LIDs: %u would be kept, %u given and %u moved",
	       kept, given, moved);
}

static void report_figures(struct sm *sm, const char *whose, const struct route_rating *figures)
{
	const struct route_verdict *verdict = &figures->verdict;

	report(sm, SEVERITY_INFO, EVENT_ROUTING,
	       "%s: %" PRIu64 " unreachable pairs, %s credit loop, %" PRIu64
	       " routes on the busiest link, %.3f of line rate for shifts and %.3f for random pairs",
	       whose, verdict->lost_host_pairs + verdict->lost_other_pairs,
	       verdict->cycle.length ? "a" : "no", figures->busiest_link, figures->bandwidth.shift,
	       figures->bandwidth.random);
}

void rehearsal_finish(struct sm *sm)
{
	struct rehearsal *rehearsal = sm->planning.rehearsal;
	const uint64_t *sets = sm->scheduler.rehearsed;
	bool adaptive = vendor_report_rehearsal(sm);

	report(sm, SEVERITY_INFO, EVENT_SUBNET,
	       "would write %" PRIu64 " table blocks, %" PRIu64 " P_Key blocks, %" PRIu64
	       " QoS tables and the settings of %" PRIu64 " ports, and make %" PRIu64
	       " ports Active",
	       sm->totals.blocks, sets[CHORE_WRITE_PKEYS], sets[CHORE_WRITE_QOS],
	       sets[CHORE_CONFIGURE], sets[CHORE_ACTIVATE_TRUNK] + sets[CHORE_ACTIVATE_HOST]);
	if (rehearsal->has_switches) {
		if (adaptive)
			report(sm, SEVERITY_INFO, EVENT_ROUTING,
			       "the present routes cannot be judged, since some are adaptive");
		else
			report_figures(sm, "the present routes", &rehearsal->routes.present);
		report_figures(sm, "a fresh plan", &rehearsal->routes.fresh);
	}
	report(sm, SEVERITY_INFO, EVENT_SUBNET, "this was a dry run: nothing was written");
	rehearsal->finished = true;
}
