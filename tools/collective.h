/* The adapters that take part in a collective, in the order of their ranks. */
#pragma once

#include "sm/fabric/graph.h"
#include "tools/query.h"

struct collective {
	bool allows_absent; /* a host that is down, and a job of one adapter or none */
	const struct port **adapters; /* all that the servers of --hosts have, or have had */
	size_t adapter_count;
	double rail_share; /* the fewest working adapters of a server, over the most that one has
			      had */
	struct fabric_graph built;
	uint32_t *ranks, count; /* adapters, as indices into the graph's ends, server by server */
	uint32_t *rails; /* for each rank: which of a whole server's adapters it is */
	uint32_t line_mbps; /* the fastest of them */
	uint64_t *flows; /* by link: the most at one time */
	uint32_t flows_per_rank;
	double share, mean_share; /* of line rate: the slowest flow's, and the mean of all */
};

/* Those of --hosts, or else all. End with collective_free in any case. */
bool choose_ranks(struct query *query, struct collective *job);
void collective_free(struct collective *job);

const struct port *port_of_rank(const struct collective *job, uint32_t rank);

/* For each rank, the next on its ring. Each rail has a ring, as collective libraries build them. */
uint32_t *ring_successors(const struct collective *job);
