/* How nodes, ports and rates are named: by the operator, and to the operator. */
#pragma once

#include "tools/query.h"

/* A node, or one of its ports if that was named too. */
struct place {
	struct node *node;
	struct port *port;
	uint16_t lid; /* if it was named by one */
};

/* By LID, GUID or name, perhaps with [PORT] or :PORT. A server's name finds its one adapter. */
bool find_place(struct query *query, const char *text, struct place *place);

/* The port with the LID; of a server's adapters, the first. Always sets `lid`. */
bool find_end_port(struct query *query, const char *text, struct place *place);

/* A port with a cable, or port 0 for a whole switch. */
struct port *find_link_or_switch(struct query *query, const char *text);

/* "leaf1" for "MF0;leaf1:MQM8700/U1". */
struct label short_name(const struct node *node);

/* "n01" for "n01.example.org mlx5_0"; empty for a switch, or an adapter that no host has named. */
struct label server_name(const struct node *node);

/* "mlx5_0" for the same. */
const char *adapter_name(const struct node *node);

/* Adds its server's name, or else its own, to the keys of an object. */
void add_host_name(json_t *set, const struct node *node);

/* For arrays of pointers: natural order of name, so that n9 comes before n10. */
int compare_nodes(const void *a, const void *b);
int compare_ports(const void *a, const void *b);

/* Every node in that order, ended by NULL. Free the result. */
struct node **nodes_in_order(const struct fabric *fabric);

/* Whether this is the end that stands for its cable: the switch's, or else the first by name. */
bool is_first_end(const struct port *port);

/* The lower of the two ends', which may disagree in a capture. */
struct link_rate cable_rate(const struct port *port);

struct label rate_label(struct link_rate rate); /* "4xHDR" */
const char *plural(uint64_t count);

json_t *port_json(const struct port *port); /* null for NULL */
json_t *gbps_json(uint32_t mbps); /* null for 0 */
json_t *rounded_json(double value); /* to 3 decimals */
