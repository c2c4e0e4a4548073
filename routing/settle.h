/* Changes part of a column: some switches are opened, and settle again. Private to routing/. */
#pragma once

#include "routing/survey.h"

/* Fields that end in `_in` hold a pass, and are true in that pass only. */
struct mark {
	uint32_t open_in, measured_in, on_home_in;
	uint32_t hops; /* of its path; while it is open, of the shortest on offer */
	uint8_t home_port; /* by which the home leads down from it */
	uint8_t home_hops; /* how many links of its path are the home's */
};

struct settling {
	struct router *router;
	struct survey survey; /* of the entries begun with; settling keeps its hops up to date */
	const struct column *column;
	const uint8_t *original; /* the entries begun with */
	bool sharing; /* cables that the column was routed without take their share */
	uint32_t pass; /* counts the beginnings, which spares clearing the marks */

	uint8_t *entries; /* by slot: the result */
	struct mark *marks; /* by slot */
	uint32_t *open, open_count;
};

void route_settling_init(struct settling *settling, struct router *router);

/* Starts on a copy of `entries`, surveyed and with no switch open. */
void route_begin_settling(struct settling *settling, const struct column *column,
			  const uint8_t *entries);
void route_begin_sharing(struct settling *settling);
void route_open(struct settling *settling, uint32_t x);

/* Gives new entries to the open switches, and to all that send through them. */
void route_settle(struct settling *settling);

/* The length of the path from a switch that is not open. */
uint32_t route_hops_from(struct settling *settling, uint32_t x);
