/*
 * A review compares the router's tables with those that a cold start would make. It works on
 * copies, so it can run on a thread of its own while the router goes on repairing. If it finds a
 * loss, the router can then take over its better routes, some LIDs in each update.
 */
#pragma once

#include "routing/job.h"

enum { ROUTE_NAME_SIZE = 64 };

struct route_review;

/* Fills in the description of the host with that LID, by which jobs rank it; or leaves it empty. */
typedef void route_namer(void *context, uint16_t lid, char name[ROUTE_NAME_SIZE]);

/* Hosts that are away count as present, so that nothing moves for their sake or at their return. */
struct route_review *route_review_create(struct router *router, route_namer *namer, void *context);
void route_review_destroy(struct route_review *review);

/* Once, on any thread. */
void route_review_run(struct route_review *review);

/* The rest is for a review that has run. */

const struct route_comparison *route_review_comparison(const struct route_review *review);
bool route_review_found_loss(const struct route_review *review);

/* Has the router's next update, which must be a mending one, take the next of the better routes. */
void router_take_from(struct router *router, struct route_review *review);
bool route_review_is_spent(const struct route_review *review);
