/* Every switch's candidates for the LIDs on one switch, the target. Private to routing/. */
#pragma once

#include "routing/state.h"

struct candidates {
	const struct router *router;
	uint8_t *far_port; /* by link: a compact copy of the cable's */

	uint32_t target;
	uint32_t *queue, reached; /* the switches that can reach it, from near to far */
	uint32_t *hops; /* by slot */
	bool *goes_up; /* by slot: some candidate does, so that no down hop may lead to it */

	/* Those of x are `count[x]` ports, from `ports[x * stride]` on. */
	uint8_t *ports, *count;

	/* Those that lead to y are the range `feeders_of[y]` of `feeders`, as slot << 8 | port. */
	struct span *feeders_of;
	uint32_t *feeders, feeder_count;
};

void route_candidates_init(struct candidates *candidates, struct router *router);
void route_find_candidates(struct candidates *candidates, uint32_t target);
bool route_is_candidate(const struct candidates *candidates, uint32_t link);
