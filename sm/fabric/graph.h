/* Turns a fabric into the graph that routing works on. */
#pragma once

#include "routing/graph.h"
#include "sm/fabric/fabric.h"

struct fabric_graph {
	struct route_graph graph; /* its tables point into the fabric's */
	struct node **switches; /* by the graph's indices, as are the next two */
	struct port **link_ports; /* the port that each link leaves by */
	struct port **end_ports;
	uint32_t *first_ends; /* by switch, and one more: where its end ports begin */
};

/*
 * Takes every present switch and every attached port with a LID, and leaves out cables that
 * cannot be made Active. Sets each switch's route_index.
 */
void fabric_graph_build(struct fabric_graph *built, struct fabric *fabric);

/*
 * The second does the same for a graph that is zeroed or was built before. It reads only the
 * switches at and next to the nodes that the first has named, so a repair need not read all ports.
 */
void fabric_graph_outdate(struct node *node);
void fabric_graph_update(struct fabric_graph *built, struct fabric *fabric);

void fabric_graph_free(struct fabric_graph *built);

/* The ends that are hosts, in natural order of their descriptions, as jobs rank them. Free it. */
uint32_t *fabric_graph_hosts(const struct fabric_graph *built, uint32_t *count);
