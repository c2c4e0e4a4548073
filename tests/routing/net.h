/* Fabrics to route, and a judge of their tables that shares no code with routing/. */
#pragma once

#include "routing/check.h"
#include "routing/router.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { NET_SWITCHES = 64, NET_PORTS = 255, NET_LIDS = 1024, NONE = -1 };

struct net_port {
	int peer, peer_port; /* peer is NONE without a cable to a switch */
	int gbps;
	bool down, avoid;
};

struct net_switch {
	uint64_t guid;
	int ports; /* the highest in use */
	bool off;
	bool seen; /* it was in the last graph */
	struct net_port port[NET_PORTS];
	uint8_t table[NET_LIDS];
	const uint8_t *blocks[NET_LIDS / ROUTE_BLOCK]; /* of the table, for the graph */
	uint8_t parent[ROUTE_TREES];
};

struct net_end_port {
	int sw, port, lid, lmc;
	bool is_host, off;
};

struct net {
	int seed;
	uint64_t random;
	int switch_count, end_port_count, next_lid;
	int manager; /* the switch whose part of the fabric is routed; NONE for all parts */
	int lmc; /* of the hosts yet to be added */
	struct net_switch sw[NET_SWITCHES];
	struct net_end_port end_ports[NET_LIDS];

	struct router *router;
	struct plan *plan; /* the last one */
	enum route_engine engine;
	struct route_graph graph; /* the last one, shuffled */
	int switch_of[NET_SWITCHES]; /* by index in the graph */
	struct route_result result;
	int changed_entries, changed_blocks, flagged_blocks,
		changed_parents; /* by the last update */
};

#define EXPECT(net, condition) \
	do { \
		if (!(condition)) \
			fail_msg("seed %d: %s", (net)->seed, #condition); \
	} while (0)

/* Each test runs on this many seeds; $IBSM_ROUTING_ROUNDS multiplies them. */
int net_seeds(int usual);

struct net *net_create(int seed, enum route_engine engine);
void net_destroy(struct net *net);
int net_random(struct net *net, int below);

int net_add_switch(struct net *net);
struct net_end_port *net_add_host(struct net *net, int sw);
int net_add_cable(struct net *net, int a, int b); /* returns a's port */
void net_plug(struct net *net, int a, int port_a, int b, int port_b);
void net_unplug(struct net *net, int sw, int port);
struct net_port *net_far_end(struct net *net, const struct net_port *port);
struct net_port *net_any_cable(struct net *net);
void net_set_down(struct net *net, struct net_port *port, bool down);
void net_set_speed(struct net *net, struct net_port *port, int gbps);

/* Spines come first, then leaves. */
void net_two_level(struct net *net, int leaves, int hosts, int spines, int cables);
void net_three_level(struct net *net, int pods, int width);
void net_torus(struct net *net, int width, int height, int hosts);
void net_any_tree(struct net *net);
void net_any_fabric(struct net *net); /* a tree, worn or not, a torus or a random graph */

void net_disturb(struct net *net); /* a cable, switch or host goes, returns or is drained */
void net_rebuild(struct net *net); /* one is added, moved or replaced */

void net_make_graph(struct net *net);
void net_restart(struct net *net); /* a new router, on the same tables */

/* Updates the router and writes the blocks that it names, then calls judge_all. */
void net_route(struct net *net, enum route_mode mode);
void net_route_graph(struct net *net, enum route_mode mode); /* on the graph already made */

struct net *net_copy(const struct net *net); /* to look at, and to free() */
bool net_same_lid_route(const struct net *a, const struct net *b, int lid);
bool net_same_routes(const struct net *a, const struct net *b); /* tables and trees */

bool judge_works(const struct net *net, int sw, int port);
bool judge_is_present(const struct net *net, const struct net_end_port *end_port);

/*
 * Hops from a switch to a LID of an end port, or NONE. `path` gets switch * NET_PORTS + port of
 * each hop.
 */
int judge_path(const struct net *net, int from, const struct net_end_port *to, int lid, int *path);
void judge_distances(const struct net *net, int from, bool by_avoided, int *hops);
bool judge_has_credit_loop(const struct net *net, bool with_trees);
int judge_routes_on(const struct net *net, int sw, int port); /* from host to host */
int judge_busiest_link(const struct net *net);

/* Complete, loop-free, off avoided cables, shortest for minhop, and with sound trees. */
void judge_all(const struct net *net);
