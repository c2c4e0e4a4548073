/* Turns the members that a command names into port GUIDs. */
#pragma once

#include <jansson.h>

#include "sm/intent/tenants.h"

enum { MOST_MEMBERS = 1 << 16 }; /* in one command */

/* Port GUIDs. All zero to begin with; free `guids`. */
struct roll {
	uint64_t *guids;
	size_t count;
};

/*
 * `members` has GUIDs and host lists. If they are `leaving` a tenant, a name also means the members
 * that were added under it, so that a host cannot stay by changing its description.
 */
bool roll_resolve(struct roll *roll, const struct fabric *fabric, const struct intent *intent,
		  const json_t *members, const struct tenant *leaving, struct problem *problem);

/* Sorts it, and keeps each port once. */
void roll_tidy(struct roll *roll);

/* It must be tidy. */
bool roll_has(const struct roll *roll, uint64_t guid);
