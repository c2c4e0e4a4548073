/* What a dry run has to say: the changes it left out, and the present routes beside ours. */
#pragma once

#include "routing/check.h"
#include "sm/fabric/graph.h"

struct sm;

struct route_figures {
	struct route_verdict verdict;
	struct route_bandwidth bandwidth;
	uint64_t busiest_link;
};

struct rehearsal {
	struct route_figures present, ours;
	bool has_switches;
	bool finished; /* the loop reads it at any time, so the routing job must leave it alone */
};

/* Part of the routing job. */
void rehearsal_compare(struct rehearsal *rehearsal, const struct fabric_graph *built,
		       enum route_engine engine);

/* Once the LIDs are chosen, and before any Set is pretended. */
void rehearsal_report_lids(struct sm *sm);

void rehearsal_finish(struct sm *sm);
