/* What a dry run has to say: the changes it left out, and the present routes beside ours. */
#pragma once

#include "routing/job.h"

struct sm;

struct dry_run {
	struct route_comparison routes;
	bool has_switches;
	bool finished; /* the loop reads it at any time, so the routing job must leave it alone */
};

/* Once the LIDs are chosen, and before any Set is pretended. */
void dry_run_report_lids(struct sm *sm);

void dry_run_finish(struct sm *sm);
