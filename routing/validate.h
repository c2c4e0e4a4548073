/*
 * Finds the entries of a LID route that lead nowhere or break the engine's rule. Private to
 * routing/.
 */
#pragma once

#include "routing/state.h"

struct validator {
	struct router *router;

	/* What the last validation found: */
	uint32_t *faults, fault_count; /* the switches whose entries are wrong */
	uint32_t *next_hop; /* by switch index: the switch that its entry leads to */
	uint8_t *goes_up; /* by switch index: its hop is up, so no down hop may lead to it */

	/*
	 * Each link as far switch << 1 | goes_up. It is indexed by port and then by switch, since
	 * one LID route uses few port numbers and so touches little memory.
	 */
	uint32_t *steps;
	uint32_t *distance, distance_to; /* for minhop: hops by switch index, and to which switch */
};

/* The validator copies the links' directions, so it is void once the ranks change. */
void route_validator_init(struct validator *validator, struct router *router);

/*
 * Lists the faults of entries that should lead to the switch `target`. With a target of NO_SWITCH,
 * minhop has no distances to judge by, and finds no fault.
 */
void route_validate(struct validator *validator, const uint8_t *entries, uint32_t target);

/*
 * Makes the entries current, and validates them if any changed. A fault then marks the whole update
 * as unsound, so that a mistake in the router is never written to a switch.
 */
void route_commit(struct validator *validator, struct lid_route *route, const uint8_t *entries);
