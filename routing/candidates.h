/*
 * The candidate ports of every switch for the LIDs on one switch, the target. Private to routing/.
 */
#pragma once

#include "routing/state.h"

struct candidates {
	const struct router *router;
	uint8_t *far_port; /* by link: the cable's `peer_port`, copied so that it stays in cache */

	uint32_t target;
	uint32_t *queue, reached; /* the switches that can reach it, from near to far */
	uint32_t *hops; /* by switch index: the length of its shortest legal path */
	bool *goes_up; /* by switch index: a candidate goes up, so no down hop may lead here */

	/* The candidates of switch x are `count[x]` ports, from `ports[x * stride]` on. */
	uint8_t *ports, *count;

	/*
	 * The candidates that lead to switch y are the range `feeders_of[y]` of `feeders`. Each is
	 * stored as switch index << 8 | port.
	 */
	struct span *feeders_of;
	uint32_t *feeders, feeder_count;
};

void route_candidates_init(struct candidates *candidates, struct router *router);
void route_find_candidates(struct candidates *candidates, uint32_t target);
bool route_is_candidate(const struct candidates *candidates, uint32_t link);
