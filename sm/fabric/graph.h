/* Turns a fabric into the graph that routing works on. */
#pragma once

#include "routing/graph.h"
#include "sm/fabric/fabric.h"

struct fabric_graph {
	struct route_graph graph; /* its tables point into the fabric's */
	struct node **switches; /* by the graph's indices, as are the next two */
	struct port **link_ports; /* the port that each link leaves by */
	struct port **end_ports;
};

/*
 * Takes every present switch and every attached port with a LID, and leaves out cables with a
 * fault. Sets each switch's route_index.
 */
void fabric_graph_build(struct fabric_graph *built, struct fabric *fabric);
void fabric_graph_free(struct fabric_graph *built);
