/*
 * The declared flows of one update, and their paths. Private to routing/.
 *
 * A path is laid over the current entries of its LID, and must leave them legal. It does if it
 * never goes up after going down, and goes up only from switches whose current entry does: other
 * switches may be sending down to those whose entry goes down.
 */
#pragma once

#include "routing/state.h"

enum { FLOW_HOPS = 16, FULL_FLOW = 1024 };

struct flow_path {
	uint32_t length, links[FLOW_HOPS];
};

struct flow {
	struct lid_route *route; /* of the receiver */
	uint32_t from; /* the sender's switch */
	uint16_t job;
	uint16_t weight; /* FULL_FLOW fills the sender's link */
	bool is_open; /* this update chooses its path */
	bool is_placed; /* its weight is in the loads, and its path binds the others to that LID */
	struct flow_path path;
};

struct flows {
	struct router *router;
	struct flow *list; /* those to one LID are together */
	uint32_t count;
	uint32_t *load; /* by link */

	/* By switch index: where placed flows to the LID at hand go, if `pinned_in` fits. */
	uint32_t *pin, *pinned_in, pinning;
};

/* Where the flows to the LID of list[first] end. */
uint32_t flows_group_end(const struct flows *flows, uint32_t first);

/* Makes that group's LID the one at hand. */
void flows_pin_group(struct flows *flows, uint32_t first, uint32_t end);

/* The first adds the flow to the loads and the pins. The second takes it from the loads. */
void flow_place(struct flows *flows, struct flow *flow);
void flow_lift(struct flows *flows, struct flow *flow);

/* Of any link on its path, but at least FULL_FLOW. */
uint32_t flow_heaviest_load(const struct flows *flows, const struct flow *flow);

/* Follows the pins, and elsewhere the current entries. False if that does not arrive in time. */
bool flow_follow_entries(const struct flows *flows, struct flow *flow);

static inline uint32_t pinned_link(const struct flows *flows, uint32_t x)
{
	return flows->pinned_in[x] == flows->pinning ? flows->pin[x] : NO_CABLE;
}

static inline bool link_goes_up(const struct router *router, uint32_t link)
{
	return router->engine == ROUTE_UPDN && router->cables[link].direction == DIRECTION_UP;
}

/* steering.c: chooses and places the open flows, job by job. */
void flows_steer(struct flows *flows, uint32_t job_count);
