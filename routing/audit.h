/* What the tables of a graph are like, to decide whether to adopt them. Private to routing/. */
#pragma once

#include "routing/state.h"
#include "routing/walk.h"

/* Unlike the router's, a column here is indexed like the graph's switches. */
struct audit {
	struct router *router;
	struct walk walk;
	uint8_t *column;
	uint32_t lid_end; /* of the tables or of the LIDs in use, whichever is higher */
	struct turns *turns, *all_turns; /* to the LIDs in use; and to absent LIDs too */

	uint64_t entries; /* for the LIDs in use, of which: */
	uint64_t unknown; /* are simply missing: a new LID, a blank switch, a cable that has gone */
	uint64_t gaps; /* are holes, or missing on the way to a LID that is otherwise routed */
	uint64_t holes; /* drop the LID, in other tables than the one with most such entries */
	uint32_t blank_switches;
	bool as_planned; /* the tables are exactly those that the router has */
};

void route_audit(struct audit *audit, struct router *router, const struct route_graph *graph);

/* Reads `audit->column`. Returns false if it is blank, or leads elsewhere than the LID now is. */
bool route_audit_read(struct audit *audit, uint32_t lid);

/* Gives the switches priorities in which no turn goes down and then up, if there are any. */
bool route_recover_order(struct audit *audit, const struct turns *turns);

/* Sets trees that add no credit loop to `turns`, and adds theirs, if it finds any. */
bool route_find_trees(struct audit *audit, struct turns *turns);
