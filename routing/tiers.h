/* Tells leaves from spines and cores, by one rule for the router and for ibsmquery. */
#pragma once

#include "routing/graph.h"

/*
 * Gives each switch its tier: 0 for a leaf, and otherwise its distance from the nearest leaf.
 * `hosts` holds the number of hosts on each switch, and both arrays are by position in the graph.
 * Of the graph, only the switches' links and the far switch of each are read.
 *
 * If a component of the fabric has no leaf, its first switch counts as one. Callers that must agree
 * on such a fabric list the switches in GUID order.
 */
void route_find_tiers(const struct route_graph *graph, const uint32_t *hosts, uint32_t *tiers);
