/* Judges the tables in force, whoever made them. */
#pragma once

#include "routing/rating.h"
#include "sm/fabric/graph.h"

struct rating {
	struct fabric_graph built;
	struct route_verdict verdict;
	struct route_bandwidth bandwidth;
	uint64_t *link_routes; /* the host-to-host routes on each link of the graph */
	uint64_t busiest; /* the most of those */
};

void rating_make(struct rating *rating, struct fabric *fabric);
void rating_free(struct rating *rating);
