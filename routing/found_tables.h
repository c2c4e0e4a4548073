/* What the tables found on a fabric are like, to decide on their adoption. Private to routing/. */
#pragma once

#include "routing/state.h"
#include "routing/walk.h"

/* Here a switch is an index into the graph, `i`, unless it is called a slot or `x`. */
struct found_tables {
	struct router *router; /* it holds a fresh plan */
	const struct route_graph *graph;
	struct walk walk;
	uint8_t *entries; /* by switch, for the LID at hand */
	uint32_t lid_end; /* of the tables or of the LIDs in use, whichever is higher */
	struct port_set *turns, *all_turns; /* to the LIDs in use; and to absent LIDs too */

	/* Of the entries for the LIDs in use: */
	uint64_t total;
	uint64_t missing; /* have an excuse: a new LID, a blank switch, a cable that has gone */
	uint64_t holes; /* drop the LID without one; the table that has most is not counted */

	uint32_t blank_switches;
	bool partly_routed; /* some LID in use has entries, but not on every switch */
	bool match_baseline; /* the tables are exactly the router's */
};

/* The caller frees `audit->walk`. */
void route_examine_found(struct found_tables *tables, struct router *router,
			 const struct route_graph *graph);

/* NULL unless an end of the graph has the LID. */
const struct lid_route *route_of_lid_in_use(const struct router *router, uint32_t lid);

/* Reads `audit->entries`. Returns false if they are blank, or lead away from where the LID is. */
bool route_read_found(struct found_tables *tables, uint32_t lid);

/* Gives the switches places in which no turn goes down and then up, if there are any. */
bool route_recover_order(struct found_tables *tables, const struct port_set *turns);

/* In foreign.c: sets trees that add no credit loop to `turns`, and adds theirs, if it finds any. */
bool route_find_foreign_trees(struct found_tables *tables, struct port_set *turns);
