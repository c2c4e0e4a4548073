/* What routing is told of a fabric: switches, the links between them, and the ports with LIDs. */
#pragma once

#include <assert.h>
#include <stdbool.h>
#include <stdint.h>

enum {
	ROUTE_NO_PORT = 255, /* the table entry that drops a packet */
	ROUTE_BLOCK = 64, /* LIDs in one block of a forwarding table */
	ROUTE_LID_LIMIT = 0xc000,
	ROUTE_BLOCK_WORDS = ROUTE_LID_LIMIT / ROUTE_BLOCK / 64, /* a bit for each block */
};

static_assert(ROUTE_BLOCK_WORDS * 64 * ROUTE_BLOCK == ROUTE_LID_LIMIT,
	      "a set of blocks must have a bit for the block of every LID");

/* One direction of a cable between two different switches. Both directions are listed. */
struct route_link {
	uint32_t far; /* the position in `switches` of the switch that it leads to */
	uint16_t gbps; /* at least 1 */
	uint8_t port, far_port;

	/* It is drained or unreliable, and carries routes only where no other path exists. */
	bool avoid;
};

struct route_switch {
	uint64_t guid;
	uint32_t first_link, link_count; /* its links, in port order */
	const uint8_t *const *table; /* the table in force, by block; NULL if not known */
	uint32_t table_size; /* LIDs from here on are dropped */
};

/* An end port: a port of an adapter or router, or port 0 of a switch. */
struct route_end {
	uint32_t sw; /* the position in `switches` of its switch */
	uint16_t lid; /* the first of 2^lmc */
	uint8_t lmc;
	uint8_t port; /* on that switch */
	bool is_host; /* carries traffic, unlike a switch or its aggregation node */
};

/* Traffic that a user's job has declared. Its end ports need not be present. */
struct route_flow {
	uint16_t from, to; /* base LIDs */
	uint16_t job; /* counted from 0, in the order in which jobs choose their paths */
	uint16_t fan_out; /* how many of this job's flows share the sender's link; at least 1 */
	bool is_new; /* otherwise it keeps the path that it has, as long as that works */
};

/* Switches and end ports may come in any order; no result depends on it. */
struct route_graph {
	struct route_switch *switches;
	struct route_link *links;
	struct route_end *ends;
	uint32_t switch_count, link_count, end_count;
	struct route_flow *flows;
	uint32_t flow_count, job_count;
};

/*
 * A copy that points into nothing of the original, so that another thread may use it while the
 * fabric changes. Tables are large, and are left out unless `with_tables` is set.
 */
struct route_graph *route_graph_copy(const struct route_graph *graph, bool with_tables);

/* Frees the result of route_graph_copy. Accepts NULL. */
void route_graph_destroy(struct route_graph *copy);

#define ROUTE_UNREACHED UINT32_MAX /* the hop count of a switch that a search has not reached */

/*
 * Searches breadth first from the first `count` switches in `queue`, which has room for all. They
 * get 0 in `hops`, and each ROUTE_UNREACHED switch that the search finds gets its distance.
 */
void route_graph_distances(const struct route_graph *graph, uint32_t *queue, uint32_t count,
			   uint32_t *hops);
