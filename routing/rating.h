/* Rates a set of tables by all the figures with which an operator compares two routings. */
#pragma once

#include "routing/check.h"

struct route_rating {
	struct route_verdict verdict;
	struct route_bandwidth bandwidth;
	uint64_t busiest_link; /* the most host-to-host routes on one link */
};

/*
 * Rates a plan that was made from this graph or, if `plan` is NULL, the graph's own tables. `hosts`
 * is as for route_bandwidth.
 */
struct route_rating route_rate(const struct route_graph *graph, const struct plan *plan,
			       const uint32_t *hosts, uint32_t host_count);

/* The graph's own tables, for a caller that waits. `link_routes` gets each link's routes. */
struct route_rating route_rate_on_threads(const struct route_graph *graph, const uint32_t *hosts,
					  uint32_t host_count, uint64_t *link_routes);
