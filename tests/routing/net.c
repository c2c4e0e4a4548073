/* Builds test fabrics, shows them to a router in a random order, and writes down its answers. */
#include "tests/routing/net.h"

int net_seeds(int usual)
{
	const char *rounds = getenv("IBSM_ROUTING_ROUNDS");

	return rounds ? usual * (int)strtol(rounds, NULL, 10) : usual;
}

int net_random(struct net *net, int below)
{
	net->random = net->random * 6364136223846793005U + 1442695040888963407U;
	return (int)((net->random >> 33) % (unsigned)below);
}

struct net *net_create(int seed, enum route_engine engine)
{
	struct net *net = calloc(1, sizeof(*net));

	assert_non_null(net);
	net->seed = seed;
	net->random = (uint64_t)seed * 0x9e3779b97f4a7c15U;
	net->next_lid = 1;
	net->engine = engine;
	net->router = router_create(engine);
	net->graph.switches = calloc(NET_SWITCHES, sizeof(struct route_switch));
	net->graph.links = calloc(NET_SWITCHES * NET_PORTS, sizeof(struct route_link));
	net->graph.ends = calloc(NET_LIDS, sizeof(struct route_end));
	return net;
}

void net_destroy(struct net *net)
{
	router_destroy(net->router);
	plan_release(net->plan);
	free(net->graph.switches);
	free(net->graph.links);
	free(net->graph.ends);
	free(net);
}

void net_restart(struct net *net)
{
	router_destroy(net->router);
	net->router = router_create(net->engine);
}

static struct net_end_port *add_end_port(struct net *net, int sw, int port, int lmc)
{
	int size = 1 << lmc, lid = (net->next_lid + size - 1) / size * size;

	net->next_lid = lid + size;
	assert_true(net->next_lid <= NET_LIDS);
	net->end_ports[net->end_port_count] =
		(struct net_end_port){ sw, port, lid, lmc, port > 0, false };
	return &net->end_ports[net->end_port_count++];
}

int net_add_switch(struct net *net)
{
	assert_true(net->switch_count < NET_SWITCHES);
	struct net_switch *sw = &net->sw[net->switch_count];

	sw->guid = (uint64_t)net_random(net, 1 << 30) << 32 | (unsigned)net->switch_count;
	for (int port = 0; port < NET_PORTS; port++)
		sw->port[port].peer = NONE;
	memset(sw->table, ROUTE_NO_PORT, sizeof(sw->table));
	add_end_port(net, net->switch_count, 0, 0);
	return net->switch_count++;
}

struct net_end_port *net_add_host(struct net *net, int sw)
{
	return add_end_port(net, sw, ++net->sw[sw].ports, net->lmc);
}

void net_plug(struct net *net, int a, int port_a, int b, int port_b)
{
	net->sw[a].port[port_a] = (struct net_port){ b, port_b, 200, false, false };
	net->sw[b].port[port_b] = (struct net_port){ a, port_a, 200, false, false };
}

int net_add_cable(struct net *net, int a, int b)
{
	net_plug(net, a, ++net->sw[a].ports, b, ++net->sw[b].ports);
	return net->sw[a].ports;
}

struct net_port *net_far_end(struct net *net, const struct net_port *port)
{
	return &net->sw[port->peer].port[port->peer_port];
}

void net_unplug(struct net *net, int sw, int port)
{
	net_far_end(net, &net->sw[sw].port[port])->peer = NONE;
	net->sw[sw].port[port].peer = NONE;
}

struct net_port *net_any_cable(struct net *net)
{
	for (;;) {
		struct net_switch *sw = &net->sw[net_random(net, net->switch_count)];
		struct net_port *port = &sw->port[net_random(net, sw->ports + 1)];

		if (port->peer != NONE)
			return port;
	}
}

void net_set_down(struct net *net, struct net_port *port, bool down)
{
	port->down = net_far_end(net, port)->down = down;
}

void net_set_speed(struct net *net, struct net_port *port, int gbps)
{
	port->gbps = net_far_end(net, port)->gbps = gbps;
}

static int add_leaf(struct net *net, int hosts)
{
	int leaf = net_add_switch(net);

	while (hosts--)
		net_add_host(net, leaf);
	return leaf;
}

void net_two_level(struct net *net, int leaves, int hosts, int spines, int cables)
{
	int first = net->switch_count;

	for (int spine = 0; spine < spines; spine++)
		net_add_switch(net);
	while (leaves--) {
		int leaf = add_leaf(net, hosts);

		for (int cable = 0; cable < spines * cables; cable++)
			net_add_cable(net, leaf, first + cable / cables);
	}
}

void net_three_level(struct net *net, int pods, int width)
{
	for (int core = 0; core < width * width; core++)
		net_add_switch(net);
	while (pods--) {
		int spines = net->switch_count;

		net_two_level(net, width, width, width, 1);
		for (int core = 0; core < width * width; core++)
			net_add_cable(net, spines + core / width, core);
	}
}

void net_torus(struct net *net, int width, int height, int hosts)
{
	for (int i = 0; i < width * height; i++)
		add_leaf(net, hosts);
	for (int i = 0; i < width * height; i++) {
		net_add_cable(net, i, i - i % width + (i + 1) % width);
		if (height > 1)
			net_add_cable(net, i, (i + width) % (width * height));
	}
}

void net_any_tree(struct net *net)
{
	int leaves = 2 + net_random(net, 7), hosts = 1 + net_random(net, 6);
	int spines = 2 + net_random(net, 4), cables = 1 + net_random(net, 2);

	if (net_random(net, 2))
		net_two_level(net, leaves, hosts, spines, cables);
	else
		net_three_level(net, spines, 1 + cables);
}

static void random_graph(struct net *net)
{
	int count = 2 + net_random(net, 20);

	for (int i = 0; i < count; i++) {
		add_leaf(net, net_random(net, 4));
		if (i)
			net_add_cable(net, i, net_random(net, i));
	}
	for (int extra = net_random(net, 2 * count); extra; extra--) {
		int a = net_random(net, count);

		net_add_cable(net, a, (a + 1 + net_random(net, count - 1)) % count);
	}
}

void net_any_fabric(struct net *net)
{
	int kind = net_random(net, 6), width = 3 + net_random(net, 3);

	net->lmc = net_random(net, 4) ? 0 : 1 + net_random(net, 2);
	if (kind < 3)
		net_any_tree(net);
	else if (kind == 3)
		net_torus(net, width, 1 + net_random(net, 4), 2);
	else
		random_graph(net);
	for (int wear = net_random(net, 2) ? 5 : 0; wear; wear--) {
		net->lmc = net_random(net, 2);
		net_add_host(net, net_random(net, net->switch_count))->is_host = wear > 1;
		net->end_ports[1 + net_random(net, net->end_port_count - 1)].off = true;
		net_set_speed(net, net_any_cable(net), 25 << net_random(net, 5));
		net_set_down(net, net_any_cable(net), wear % 2);
	}
	for (int e = 0; e < net->end_port_count; e++)
		net->end_ports[e].off &= net->end_ports[e].port > 0;
}

void net_disturb(struct net *net)
{
	struct net_switch *sw = &net->sw[net_random(net, net->switch_count)];
	struct net_end_port *end_port = &net->end_ports[net_random(net, net->end_port_count)];
	struct net_port *cable = net_any_cable(net);
	int kind = net_random(net, 12);
	bool bad = !net_random(net, 2);

	if (kind < 5)
		net_set_down(net, cable, bad);
	else if (kind < 7)
		cable->avoid = bad;
	else if (kind < 9)
		end_port->off = bad && end_port->port;
	else if (kind < 11)
		sw->off = bad;
	for (int port = 1; kind == 11 && port <= sw->ports; port++)
		sw->port[port].avoid = bad;
	for (int x = 0; !bad && x < net->switch_count; x++)
		net->sw[x].off &= net_random(net, 2);
}

static void swap_cables(struct net *net, struct net_port a, struct net_port b)
{
	struct net_port from_a = *net_far_end(net, &a), from_b = *net_far_end(net, &b);

	if (from_a.peer == b.peer || from_b.peer == a.peer)
		return;
	net_plug(net, from_a.peer, from_a.peer_port, b.peer, b.peer_port);
	net_plug(net, from_b.peer, from_b.peer_port, a.peer, a.peer_port);
}

void net_rebuild(struct net *net)
{
	int a = net_random(net, net->switch_count), b = net_random(net, net->switch_count);
	struct net_end_port *end_port = &net->end_ports[net_random(net, net->end_port_count)];
	struct net_port cable = *net_any_cable(net);
	int kind = net_random(net, 7), left = end_port->sw, port = end_port->port;

	if (kind == 0) {
		net_add_host(net, a);
	} else if (kind == 1 && a != b) {
		net_add_cable(net, a, b);
	} else if (kind == 2 && net->switch_count < NET_SWITCHES) {
		net_add_cable(net, net_add_switch(net), a);
		net_add_cable(net, net->switch_count - 1, b);
	} else if (kind == 3) {
		net->sw[a].guid += 1000;
		memset(net->sw[a].table, ROUTE_NO_PORT, NET_LIDS);
	} else if (kind == 4) {
		swap_cables(net, cable, *net_any_cable(net));
	} else if (port) { /* a host moves, perhaps unplugged, and a cable may take its port */
		end_port->sw = a;
		end_port->port = ++net->sw[a].ports;
		end_port->off = kind == 5;
		if (left != b && net_random(net, 2))
			net_plug(net, left, port, b, ++net->sw[b].ports);
	}
}

static void reach(struct net *net, int x)
{
	if (net->sw[x].seen || net->sw[x].off)
		return;
	net->sw[x].seen = true;
	for (int port = 1; port <= net->sw[x].ports; port++)
		if (net->sw[x].port[port].peer != NONE && !net->sw[x].port[port].down)
			reach(net, net->sw[x].port[port].peer);
}

/* Adds an item to a list at a random position. */
static void insert_at_random(struct net *net, int *list, uint32_t *count, int item)
{
	int position = net_random(net, (int)*count + 1);

	list[(*count)++] = list[position];
	list[position] = item;
}

static void list_links(struct net *net, int i, const int *index_of)
{
	struct route_graph *graph = &net->graph;
	struct net_switch *sw = &net->sw[net->switch_of[i]];
	uint32_t first = graph->link_count;

	for (int p = 1; p <= sw->ports; p++) {
		const struct net_port *port = &sw->port[p];

		if (judge_works(net, net->switch_of[i], p))
			graph->links[graph->link_count++] =
				(struct route_link){ index_of[port->peer], port->gbps, p,
						     port->peer_port, port->avoid };
	}
	for (size_t block = 0; block < NET_LIDS / ROUTE_BLOCK; block++)
		sw->blocks[block] = sw->table + block * ROUTE_BLOCK;
	graph->switches[i] = (struct route_switch){ sw->guid, first, graph->link_count - first,
						    sw->blocks, NET_LIDS };
}

void net_make_graph(struct net *net)
{
	struct route_graph *graph = &net->graph;
	int index_of[NET_SWITCHES] = { 0 }, ends[NET_LIDS] = { 0 };

	graph->switch_count = graph->link_count = graph->end_count = 0;
	for (int x = 0; x < net->switch_count; x++)
		net->sw[x].seen = false;
	for (int x = 0; x < net->switch_count; x++)
		if (net->manager == NONE || net->manager == x)
			reach(net, x);
	for (int x = 0; x < net->switch_count; x++)
		if (net->sw[x].seen)
			insert_at_random(net, net->switch_of, &graph->switch_count, x);
	for (uint32_t i = 0; i < graph->switch_count; i++)
		index_of[net->switch_of[i]] = (int)i;
	for (uint32_t i = 0; i < graph->switch_count; i++)
		list_links(net, (int)i, index_of);
	for (int e = 0; e < net->end_port_count; e++)
		if (judge_is_present(net, &net->end_ports[e]))
			insert_at_random(net, ends, &graph->end_count, e);
	for (uint32_t i = 0; i < graph->end_count; i++) {
		const struct net_end_port *end_port = &net->end_ports[ends[i]];

		graph->ends[i] =
			(struct route_end){ index_of[end_port->sw], end_port->lid, end_port->lmc,
					    end_port->port, end_port->is_host };
	}
}

static void write_switch(struct net *net, uint32_t i)
{
	struct net_switch *sw = &net->sw[net->switch_of[i]];
	uint8_t ports[ROUTE_BLOCK];

	for (int block = 0; block * ROUTE_BLOCK < net->next_lid; block++) {
		bool flagged = plan_changed_blocks(net->plan, i)[block / 64] >> block % 64 & 1;
		uint8_t *held = sw->table + block * ROUTE_BLOCK;
		int changed = 0, probe = net_random(net, ROUTE_BLOCK);

		plan_block(net->plan, i, block, ports);
		EXPECT(net, ports[probe] == plan_port(net->plan, i, block * ROUTE_BLOCK + probe));
		for (int n = 0; n < ROUTE_BLOCK; n++)
			changed += ports[n] != held[n];
		EXPECT(net, flagged || !changed);
		memcpy(held, ports, ROUTE_BLOCK);
		net->changed_entries += changed;
		net->changed_blocks += changed > 0;
		net->flagged_blocks += flagged;
	}
	plan_tree_ports(net->plan, i, ports);
	for (int tree = 0; tree < ROUTE_TREES; tree++)
		net->changed_parents += ports[tree] != sw->parent[tree];
	memcpy(sw->parent, ports, ROUTE_TREES);
}

void net_route_graph(struct net *net, enum route_mode mode)
{
	struct route_graph *copy = route_graph_copy(&net->graph, mode == ROUTE_ADOPT);
	struct plan *plan = router_compute(net->router, copy, mode);

	route_graph_destroy(copy);
	plan_release(net->plan);
	net->plan = plan;
	net->result = *plan_result(plan);
	EXPECT(net, !net->result.unsound);
	net->changed_entries = net->changed_blocks = net->flagged_blocks = net->changed_parents = 0;
	for (uint32_t i = 0; i < net->graph.switch_count; i++)
		write_switch(net, i);
	judge_all(net);
}

void net_route(struct net *net, enum route_mode mode)
{
	net_make_graph(net);
	net_route_graph(net, mode);
}

struct net *net_copy(const struct net *net)
{
	struct net *copy = malloc(sizeof(*copy));

	assert_non_null(copy);
	return memcpy(copy, net, sizeof(*copy));
}

bool net_same_lid_route(const struct net *a, const struct net *b, int lid)
{
	for (int x = 0; x < a->switch_count; x++)
		if (a->sw[x].seen && b->sw[x].seen && a->sw[x].table[lid] != b->sw[x].table[lid])
			return false;
	return true;
}

bool net_same_routes(const struct net *a, const struct net *b)
{
	for (int x = 0; x < a->switch_count; x++)
		if (memcmp(a->sw[x].table, b->sw[x].table, NET_LIDS) != 0 ||
		    memcmp(a->sw[x].parent, b->sw[x].parent, ROUTE_TREES) != 0)
			return false;
	return true;
}
