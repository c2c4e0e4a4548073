/*
 * Checks the tables of a graph, whoever made them, for lost routes, detours and credit loops, and
 * estimates their bandwidth.
 */
#pragma once

#include "routing/plan.h"

enum { ROUTE_LOST_EXAMPLES = 8 };

struct route_verdict {
	uint64_t lost_host_pairs, lost_other_pairs; /* "other": from or to a switch */
	uint64_t detoured_pairs; /* host pairs whose route is longer than the shortest */
	struct route_loss {
		uint32_t sw; /* where a route starts that does not arrive */
		uint16_t lid;
	} lost[ROUTE_LOST_EXAMPLES];
	uint32_t lost_count;
	struct route_cycle cycle;
	bool hosts_alone_loop; /* there is a credit loop even without the switches' own traffic */
};

/* `link_routes`, if not NULL, gets the number of host-to-host routes on each link. */
void route_check(const struct route_graph *graph, struct route_verdict *verdict,
		 uint64_t *link_routes);

/* Below, `hosts` lists positions among the graph's end ports, in the order of a job's ranks. */

/*
 * Each hosts[i] sends to hosts[to[i]]. Returns the mean fraction of line rate, by a static count of
 * flows; `link_flows` gets that count for each link.
 */
double route_permutation(const struct route_graph *graph, const uint32_t *hosts, const uint32_t *to,
			 uint32_t count, uint32_t *link_flows);

struct route_bandwidth {
	double shift, random; /* mean fraction of line rate, over a fixed sample of patterns */
	uint32_t shift_worst; /* most flows on one link */
};

struct route_bandwidth route_bandwidth(const struct route_graph *graph, const uint32_t *hosts,
				       uint32_t count);
