/* The names of nodes, cables and rates, and the order in which reports list them. */
#pragma once

#include "sm/fabric/servers.h"
#include "tools/input/subnet.h"

/* Its server's name, or else its own. */
struct label host_name(const struct node *node);

/* For arrays of pointers: natural order of name, so that n9 comes before n10. */
int compare_nodes(const void *a, const void *b);
int compare_ports(const void *a, const void *b);

/* Every node in that order, ended by NULL. Free the result. */
struct node **nodes_in_order(const struct fabric *fabric);
struct node **nodes_switches_first(const struct fabric *fabric);

/* Whether this is the end that stands for its cable: the switch's, or else the first by name. */
bool is_first_end(const struct port *port);

/* The lower of the two ends', which may disagree in a capture. */
struct link_rate cable_rate(const struct port *port);
uint32_t cable_mbps(const struct port *port);

struct label rate_label(struct link_rate rate); /* "4xHDR" */
const char *plural(uint64_t count);

/* Whether the text is that partition's name, which may be NULL, or its P_Key. */
bool names_partition(const char *text, const char *name, uint16_t pkey);
