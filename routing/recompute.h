/* Changes part of a column: some switches are opened, and settle again. Private to routing/. */
#pragma once

#include "routing/validate.h"

/* Fields that end in `_in` hold a pass, and are true in that pass only. */
struct switch_mark {
	uint32_t pending_in, measured_in, on_down_path_in;
	uint32_t hops; /* of its path; while it is open, of the shortest on offer */
	uint8_t down_path_port; /* by which the home leads down from it */
	uint8_t down_path_hops; /* how many links of its path are the home's */
};

struct recomputation {
	struct router *router;
	struct validator
		validator; /* of the entries begun with; settling keeps its hops up to date */
	const struct lid_route *route;
	const uint8_t *original; /* the entries begun with */
	bool rebalancing; /* cables that the column was routed without take their share */
	uint32_t pass; /* counts the beginnings, which spares clearing the marks */

	uint8_t *entries; /* by slot: the result */
	struct switch_mark *marks; /* by slot */
	uint32_t *pending, pending_count;
};

void route_recomputation_init(struct recomputation *recomputation, struct router *router);

/* Starts on a copy of `entries`, surveyed and with no switch open. */
void route_begin_recomputation(struct recomputation *recomputation, const struct lid_route *route,
			       const uint8_t *entries);
void route_begin_rebalancing(struct recomputation *recomputation);
void route_mark_pending(struct recomputation *recomputation, uint32_t x);

/* Gives new entries to the open switches, and to all that send through them. */
void route_recompute(struct recomputation *recomputation);

/* The length of the path from a switch that is not open. */
uint32_t route_hops_from(struct recomputation *recomputation, uint32_t x);
