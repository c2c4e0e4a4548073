/* A survey finds the faults of a column. Private to routing/. */
#pragma once

#include "routing/state.h"

struct validator {
	struct router *router;

	/* What the last survey found: */
	uint32_t *faults, fault_count; /* the switches whose entries are wrong */
	uint32_t *next_hop; /* by slot: the next switch */
	uint8_t *goes_up; /* by slot: its hop is up, so that no down hop may lead to it */

	/* Each link as far << 1 | goes_up; by port and then slot, since a column uses few ports. */
	uint32_t *steps;
	uint32_t *distance, distance_to; /* for minhop: hops by slot, and to which switch */
};

/* The survey holds until the ranks change or the update ends. */
void route_validator_init(struct validator *validator, struct router *router);

/* With a target of NOWHERE, minhop has no rule to judge by, and finds no fault. */
void route_validate(struct validator *validator, const uint8_t *entries, uint32_t target);

/* Puts entries in force. If that changes any, a fault among them makes the update unsound. */
void route_commit(struct validator *validator, struct lid_route *route, const uint8_t *entries);
