/* Judges the tables of a test fabric in the plainest way: by following every route. */
#include "tests/routing/net.h"

bool judge_works(const struct net *net, int sw, int port)
{
	if (port >= NET_PORTS || !net->sw[sw].seen)
		return false;
	const struct net_port *cable = &net->sw[sw].port[port];

	return cable->peer != NONE && !cable->down && net->sw[cable->peer].seen;
}

bool judge_is_present(const struct net *net, const struct net_end_port *end_port)
{
	return !end_port->off && net->sw[end_port->sw].seen;
}

static bool is_avoided(const struct net *net, int sw, int port)
{
	const struct net_port *cable = &net->sw[sw].port[port];

	return cable->avoid || net->sw[cable->peer].port[cable->peer_port].avoid;
}

int judge_path(const struct net *net, int from, const struct net_end_port *to, int lid, int *path)
{
	for (int hops = 0, x = from; hops < net->switch_count; hops++) {
		int port = net->sw[x].table[lid];

		if (x == to->sw && port == to->port)
			return hops;
		if (!judge_works(net, x, port))
			break;
		path[hops] = x * NET_PORTS + port;
		x = net->sw[x].port[port].peer;
	}
	return NONE;
}

void judge_distances(const struct net *net, int from, bool by_avoided, int *hops)
{
	int queue[NET_SWITCHES] = { from }, count = 1;

	for (int x = 0; x < NET_SWITCHES; x++)
		hops[x] = x == from ? 0 : NONE;
	for (int head = 0; head < count; head++)
		for (int x = queue[head], port = 1; port <= net->sw[x].ports; port++) {
			int y = net->sw[x].port[port].peer;

			if (judge_works(net, x, port) && hops[y] == NONE &&
			    (by_avoided || !is_avoided(net, x, port))) {
				hops[y] = hops[x] + 1;
				queue[count++] = y;
			}
		}
}

static bool in_tree(const struct net *net, int tree, int sw, int port)
{
	const struct net_port *cable = &net->sw[sw].port[port];

	return judge_works(net, sw, port) &&
	       (net->sw[sw].parent[tree] == port ||
		net->sw[cable->peer].parent[tree] == cable->peer_port);
}

struct waiting {
	const struct net *net;
	bool with_trees;
	uint8_t state[NET_SWITCHES][NET_PORTS];
};

/* Whether the packets on a link wait, through other links, for a link on the search's own path. */
static bool deadlocks(struct waiting *waiting, int x, int port)
{
	enum { UNTRIED, WAITING, CLEAR };
	const struct net *net = waiting->net;
	bool next[ROUTE_NO_PORT + 1] = { false };

	if (!judge_works(net, x, port) || waiting->state[x][port] != UNTRIED)
		return port < NET_PORTS && waiting->state[x][port] == WAITING;
	int y = net->sw[x].port[port].peer, back = net->sw[x].port[port].peer_port;

	for (int lid = 1; lid < net->next_lid; lid++)
		next[net->sw[y].table[lid]] |= net->sw[x].table[lid] == port;
	for (int tree = 0; waiting->with_trees && tree < ROUTE_TREES; tree++)
		for (int out = 1; in_tree(net, tree, x, port) && out <= net->sw[y].ports; out++)
			next[out] |= out != back && in_tree(net, tree, y, out);
	waiting->state[x][port] = WAITING;
	for (int out = 1; out <= net->sw[y].ports; out++)
		if (next[out] && deadlocks(waiting, y, out))
			return true;
	waiting->state[x][port] = CLEAR;
	return false;
}

/* The LIDs of absent end ports count too, since hosts may still send to them. */
bool judge_has_credit_loop(const struct net *net, bool with_trees)
{
	struct waiting waiting = { .net = net, .with_trees = with_trees };

	for (int x = 0; x < net->switch_count; x++)
		for (int port = 1; port <= net->sw[x].ports; port++)
			if (deadlocks(&waiting, x, port))
				return true;
	return false;
}

static void count_routes(const struct net *net, int routes[NET_SWITCHES * NET_PORTS])
{
	int hosts[NET_SWITCHES] = { 0 }, path[NET_SWITCHES];

	for (const struct net_end_port *end_port = net->end_ports;
	     end_port < net->end_ports + net->end_port_count; end_port++)
		hosts[end_port->sw] += end_port->is_host && judge_is_present(net, end_port);
	for (const struct net_end_port *to = net->end_ports;
	     to < net->end_ports + net->end_port_count; to++)
		for (int x = 0; to->is_host && judge_is_present(net, to) && x < net->switch_count;
		     x++)
			for (int hop = judge_path(net, x, to, to->lid, path); hop > 0; hop--)
				routes[path[hop - 1]] += hosts[x];
}

int judge_routes_on(const struct net *net, int sw, int port)
{
	int routes[NET_SWITCHES * NET_PORTS] = { 0 };

	count_routes(net, routes);
	return routes[sw * NET_PORTS + port];
}

int judge_busiest_link(const struct net *net)
{
	int routes[NET_SWITCHES * NET_PORTS] = { 0 }, most = 0;

	count_routes(net, routes);
	for (int link = 0; link < NET_SWITCHES * NET_PORTS; link++)
		most = routes[link] > most ? routes[link] : most;
	return most;
}

static void judge_end_port(const struct net *net, const struct net_end_port *to)
{
	int by_any[NET_SWITCHES], by_trusted[NET_SWITCHES], path[NET_SWITCHES];

	judge_distances(net, to->sw, true, by_any);
	judge_distances(net, to->sw, false, by_trusted);
	for (int x = 0; x < net->switch_count; x++)
		for (int lid = to->lid; by_any[x] != NONE && lid < to->lid + (1 << to->lmc);
		     lid++) {
			int hops = judge_path(net, x, to, lid, path);

			EXPECT(net, hops != NONE);
			if (by_trusted[x] == NONE)
				continue;
			EXPECT(net, net->engine != ROUTE_MINHOP || hops == by_trusted[x]);
			while (hops-- > 0)
				EXPECT(net, !is_avoided(net, path[hops] / NET_PORTS,
							path[hops] % NET_PORTS));
		}
}

/* Where a packet stops, or NONE if it never does. A negative LID names a tree. */
static int last_switch(const struct net *net, int x, int lid)
{
	for (int hops = 0; hops < net->switch_count; hops++) {
		int port = lid < 0 ? net->sw[x].parent[-1 - lid] : net->sw[x].table[lid];

		if (!judge_works(net, x, port))
			return x;
		x = net->sw[x].port[port].peer;
	}
	return NONE;
}

static void judge_switch(const struct net *net, int x)
{
	const struct net_switch *sw = &net->sw[x];
	int by_trusted[NET_SWITCHES];

	for (int lid = 1; lid < net->next_lid; lid++)
		EXPECT(net, last_switch(net, x, lid) != NONE);
	judge_distances(net, x, false, by_trusted);
	for (int tree = 0; tree < ROUTE_TREES; tree++) {
		int root = last_switch(net, x, -1 - tree), up = sw->parent[tree];

		EXPECT(net, root != NONE && !net->sw[root].parent[tree]);
		EXPECT(net,
		       !up || !is_avoided(net, x, up) || by_trusted[sw->port[up].peer] == NONE);
		for (int port = 1; port <= sw->ports; port++)
			EXPECT(net,
			       !judge_works(net, x, port) ||
				       last_switch(net, sw->port[port].peer, -1 - tree) == root);
	}
}

void judge_all(const struct net *net)
{
	for (int e = 0; e < net->end_port_count; e++)
		if (judge_is_present(net, &net->end_ports[e]))
			judge_end_port(net, &net->end_ports[e]);
	for (int x = 0; x < net->switch_count; x++)
		if (net->sw[x].seen)
			judge_switch(net, x);
	EXPECT(net, net->engine == ROUTE_MINHOP || !judge_has_credit_loop(net, true));
}
