/*
 * Describes the tables found on a fabric, so that adopt.c can decide whether to keep them. Private
 * to routing/.
 */
#pragma once

#include "routing/state.h"
#include "routing/walk.h"

/* Here `i` and "by switch" mean a position in the graph, and `x` the router's switch index. */
struct found_tables {
	struct router *router; /* it holds a new baseline for this graph */
	const struct route_graph *graph;
	struct walk walk;
	uint8_t *entries; /* by switch, for the LID at hand */
	uint32_t lid_end; /* of the tables or of the LIDs in use, whichever is higher */
	struct port_set *turns, *all_turns; /* of the routes to LIDs in use; and to all LIDs */
	struct port_set
		*blind_exits; /* by switch: routes to other switches leave by no link there */

	/* Of the entries for the LIDs in use: */
	uint64_t total;
	uint64_t missing; /* are explained by a new LID, a blank switch or a cable that has gone */
	uint64_t holes; /* drop the LID for no such reason; the worst table is not counted */

	uint32_t blank_switches;
	bool partly_routed; /* some LID in use has entries, but not on every switch */
	bool match_baseline; /* the tables found are exactly the router's own */
};

/* The caller frees `tables->walk`. */
void route_examine_found(struct found_tables *tables, struct router *router,
			 const struct route_graph *graph);

/* The LID's route, or NULL if no end port of the graph has the LID. */
const struct lid_route *route_of_lid_in_use(const struct router *router, uint32_t lid);

/*
 * Reads the LID's entries into `tables->entries`. Returns false if they are blank, or lead away
 * from the switch where the LID now is.
 */
bool route_read_found(struct found_tables *tables, uint32_t lid);

/* Sets baseline ranks under which no turn goes down and then up. False if there are none. */
bool route_recover_order(struct found_tables *tables, const struct port_set *turns);

/*
 * In foreign.c: looks for multicast trees that add no credit loop to `turns`. If it finds any, it
 * gives them to the router, adds their turns, and returns true.
 */
bool route_find_foreign_trees(struct found_tables *tables, struct port_set *turns);
