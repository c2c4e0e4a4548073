/*
 * Recomputes part of a LID route. The caller marks some switches as pending, and they get new
 * entries while all other paths stay as they are. Private to routing/.
 */
#pragma once

#include "routing/validate.h"

/* A member that ends in `_in` holds the number of a pass, and is true in that pass only. */
struct switch_mark {
	uint32_t pending_in, measured_in, on_down_path_in;
	uint32_t crowded_in; /* its only paths lead over the twin of a cable that is lost */
	uint32_t hops; /* of its path; while it is pending, of the shortest on offer */
	uint8_t down_path_port; /* by which the dedicated down path leaves it */
	uint8_t down_path_hops; /* how many links of its path belong to the down path */
};

struct recomputation {
	struct router *router;
	struct validator
		validator; /* its `next_hop` and `goes_up` follow `entries` as they change */
	const struct lid_route *route;
	const uint8_t *original; /* the entries that this pass began with */
	bool rebalancing; /* cables that the LID was routed without may take it over */
	uint32_t pass; /* a serial number, which spares clearing the marks for each LID */

	uint8_t *entries; /* by switch index: the result */
	struct switch_mark *marks; /* by switch index */
	uint32_t *pending, pending_count;
};

void route_recomputation_init(struct recomputation *recomputation, struct router *router);

/* Starts a pass on a copy of `entries`, which it validates. No switch is pending yet. */
void route_begin_recomputation(struct recomputation *recomputation, const struct lid_route *route,
			       const uint8_t *entries);
void route_begin_rebalancing(struct recomputation *recomputation);
void route_mark_pending(struct recomputation *recomputation, uint32_t x);

/* Gives new entries to the pending switches, and to all switches that send through them. */
void route_recompute(struct recomputation *recomputation);

/* The length of the path from a switch that is not pending. */
uint32_t route_hops_from(struct recomputation *recomputation, uint32_t x);
