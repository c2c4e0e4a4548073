/* Plans and rates routes with the daemon's own code. */
#pragma once

#include "routing/check.h"
#include "sm/fabric/graph.h"
#include "tools/input/subnet.h"

/* Keeps the LIDs that a capture shows, where it can. LMC_UNSET keeps its LMC too. */
void plan_lids(struct fabric *fabric, uint8_t lmc);

/* Replaces the tables with a fresh plan. */
uint64_t plan_tables(struct subnet *subnet);

/* Puts the router's answer into the tables. Both return how many blocks change. */
uint64_t plan_update(struct router *router, struct fabric *fabric, enum route_mode mode);

/* A router in the state that the manager's would be in, with these tables in force. */
struct router *plan_resume(struct subnet *subnet);

struct rating {
	struct fabric_graph built;
	struct route_verdict verdict;
	struct route_bandwidth bandwidth;
	uint64_t *link_routes, busiest;
};

void rating_make(struct rating *rating, struct fabric *fabric);
void rating_free(struct rating *rating);

/* The main figures of the tables as they stand, for a comparison. */
json_t *figures_row(struct fabric *fabric, const char *when);
