/* Plans: sound on any graph, the same from any point of view, and well balanced. */
#include "tests/routing/net.h"

static void any_fabric_is_routed_soundly(void **state)
{
	(void)state;
	for (int seed = 0; seed < net_seeds(150); seed++) {
		struct net *net = net_create(seed, seed % 4 ? ROUTE_UPDN : ROUTE_MINHOP);

		net_any_fabric(net);
		net->manager = NONE;
		for (int faults = seed % 3 ? 0 : 8; faults; faults--) {
			net_set_down(net, net_any_cable(net), true);
			net_any_cable(net)->avoid = true;
		}
		net_route(net, seed % 2 ? ROUTE_PLAN : ROUTE_MEND);
		EXPECT(net, net->result.planned && !net->result.improvable &&
				    !net->result.may_have_decayed);
		EXPECT(net, !net->result.cycle.length == !judge_has_credit_loop(net, false));
		net_destroy(net);
	}
}

static void odd_fabrics_are_routed(void **state)
{
	struct net *net = net_create(1, ROUTE_UPDN);

	(void)state;
	for (enum route_mode mode = ROUTE_MEND; mode <= ROUTE_PLAN; mode++)
		net_route(net, mode); /* no switch */
	net_add_switch(net);
	net_route(net, ROUTE_MEND); /* no host */
	net_add_host(net, 0);
	net_route(net, ROUTE_MEND);
	net_route(net, ROUTE_ADOPT);
	assert_int_equal(net->changed_entries, 0);
	net_add_switch(net);
	net_add_switch(net);
	while (net->sw[0].ports < 254)
		net_add_cable(net, 0, 1 + net->sw[0].ports % 2);
	net->lmc = 7;
	net_add_host(net, 1);
	net_route(net, ROUTE_MEND);
	net_route(net, ROUTE_PLAN);
	assert_int_equal(plan_port(net->plan, 0, 0xffff), ROUTE_NO_PORT);
	net_destroy(net);
}

static void a_plan_owes_nothing_to_lids_or_input_order(void **state)
{
	(void)state;
	for (int seed = 0; seed < net_seeds(40); seed++) {
		struct net *net = net_create(seed, ROUTE_UPDN);

		net_any_fabric(net);
		net_route(net, ROUTE_PLAN);
		struct net *before = net_copy(net);

		net->next_lid = NET_LIDS;
		for (struct net_end_port *end_port = net->end_ports;
		     end_port < net->end_ports + net->end_port_count; end_port++)
			end_port->lid = NET_LIDS - end_port->lid - (1 << end_port->lmc);
		net_route(net, ROUTE_PLAN);
		for (int e = 0; e < net->end_port_count; e++)
			for (int x = 0; x < net->switch_count; x++)
				EXPECT(net, !memcmp(net->sw[x].table + net->end_ports[e].lid,
						    before->sw[x].table + before->end_ports[e].lid,
						    1U << net->end_ports[e].lmc));
		EXPECT(net, !net->changed_parents);
		free(before);
		net_destroy(net);
	}
}

static void full_trees_carry_every_shift_at_line_rate(void **state)
{
	(void)state;
	for (int seed = 0; seed < 8; seed++) {
		struct net *net = net_create(seed, ROUTE_UPDN);
		uint32_t hosts[NET_LIDS], count = 0;

		if (seed % 2)
			net_three_level(net, 4, 3);
		else
			net_two_level(net, 7, 6, 3, 2);
		net_route(net, ROUTE_PLAN);
		for (int lid = 1; lid < net->next_lid; lid++)
			for (uint32_t e = 0; e < net->graph.end_count; e++)
				if (net->graph.ends[e].lid == lid && net->graph.ends[e].is_host)
					hosts[count++] = e;
		assert_int_equal(judge_busiest_link(net), seed % 2 ? 36 - 3 : 42 - 6);
		assert_true(route_bandwidth(&net->graph, hosts, count).shift >
			    (seed % 2 ? 0.9 : 0.999));
		net_destroy(net);
	}
}

/* Compares the first of a switch's cables with the mean of the rest, in each direction. */
static void expect_share(const struct net *net, int sw, int first, double share)
{
	double slow[2] = { 0 }, fast[2] = { 0 };

	for (int port = first; port <= net->sw[sw].ports; port++) {
		const struct net_port *cable = &net->sw[sw].port[port];
		double *routes = port == first ? slow : fast;

		routes[0] += judge_routes_on(net, sw, port);
		routes[1] += judge_routes_on(net, cable->peer, cable->peer_port);
	}
	for (int direction = 0; direction < 2; direction++) {
		double ratio = slow[direction] / fast[direction] * (net->sw[sw].ports - first);

		if (ratio < 0.7 * share || ratio > 1.3 * share)
			fail_msg("a link of %.2f times the speed carries %.2f times the routes",
				 share, ratio);
	}
}

static void slow_links_carry_less_in_proportion(void **state)
{
	(void)state;
	for (int gbps = 50; gbps <= 100; gbps *= 2) {
		struct net *tree = net_create(gbps, ROUTE_UPDN),
			   *pair = net_create(gbps, ROUTE_UPDN);

		net_two_level(tree, 24, 8, 8, 1);
		net_set_speed(tree, &tree->sw[10].port[9], gbps);
		net_route(tree, ROUTE_PLAN);
		expect_share(tree, 10, 9, gbps / 200.0);

		net_torus(pair, 2, 1, 30);
		net_set_speed(pair, &pair->sw[0].port[31], gbps);
		net_route(pair, ROUTE_PLAN);
		expect_share(pair, 0, 31, gbps / 200.0);
		net_destroy(tree);
		net_destroy(pair);
	}
}

static bool paths_are_disjoint(const struct net *net, int from, const struct net_end_port *to)
{
	int links[4 * NET_SWITCHES], count = 0;

	for (int offset = 0; offset < 1 << to->lmc; offset++)
		count += judge_path(net, from, to, to->lid + offset, links + count);
	for (int i = 0; i < count; i++)
		for (int j = 0; j < i; j++)
			if (links[i] == links[j])
				return false;
	return true;
}

static void the_lids_of_an_end_port_take_disjoint_paths(void **state)
{
	(void)state;
	for (int seed = 0; seed < 12; seed++) {
		struct net *net = net_create(seed, ROUTE_UPDN);

		net->lmc = seed % 3 ? 1 : 2;
		if (seed % 3 == 0)
			net_two_level(net, 6, 3 + seed / 3, 4 + seed % 2, 1);
		else if (seed % 3 == 1)
			net_three_level(net, 3, 3);
		else
			net_torus(net, 2, 1, 5);
		net_route(net, ROUTE_PLAN);
		for (struct net_end_port *to = net->end_ports;
		     to < net->end_ports + net->end_port_count; to++)
			for (struct net_end_port *from = net->end_ports;
			     from < net->end_ports + net->end_port_count; from++)
				EXPECT(net,
				       !from->is_host || paths_are_disjoint(net, from->sw, to));
		net_destroy(net);
	}
}

static void trees_are_spread_over_the_spines(void **state)
{
	struct net *net = net_create(1, ROUTE_UPDN);
	int trees_through[8] = { 0 };

	(void)state;
	net_two_level(net, 6, 8, 8, 1);
	net_route(net, ROUTE_PLAN);
	for (int leaf = 8; leaf < net->switch_count; leaf++)
		for (int tree = 0; tree < ROUTE_TREES; tree++)
			if (net->sw[leaf].parent[tree])
				trees_through
					[net->sw[leaf].port[net->sw[leaf].parent[tree]].peer]++;
	for (int spine = 0; spine < 8; spine++)
		assert_int_equal(trees_through[spine], 5 * 2);
	net_destroy(net);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_fabric_is_routed_soundly),
		cmocka_unit_test(odd_fabrics_are_routed),
		cmocka_unit_test(a_plan_owes_nothing_to_lids_or_input_order),
		cmocka_unit_test(full_trees_carry_every_shift_at_line_rate),
		cmocka_unit_test(slow_links_carry_less_in_proportion),
		cmocka_unit_test(the_lids_of_an_end_port_take_disjoint_paths),
		cmocka_unit_test(trees_are_spread_over_the_spines),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
