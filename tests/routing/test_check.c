/* The verdicts of check.h find planted faults, and agree with a plain walk of every route. */
#include "tests/routing/net.h"

#include "routing/rating.h"

enum { SPINE = 0, LEAF = 2, UPLINK = 5 };

/* Two spines over four leaves of four hosts. */
static struct net *small_tree(void)
{
	struct net *net = net_create(1, ROUTE_UPDN);

	net_two_level(net, 4, 4, 2, 1);
	net_route(net, ROUTE_PLAN);
	return net;
}

static struct route_verdict check(const struct net *net)
{
	struct route_verdict verdict;

	route_check(&net->graph, &verdict, NULL);
	return verdict;
}

static void expect_a_real_cycle(const struct net *net, const struct route_cycle *cycle)
{
	for (uint32_t i = 0; i < cycle->length; i++) {
		struct route_hop hop = cycle->hops[i], next = cycle->hops[(i + 1) % cycle->length];
		const struct net_switch *from = &net->sw[net->switch_of[hop.sw]];
		const struct net_switch *to = &net->sw[net->switch_of[next.sw]];
		bool waits = false;

		EXPECT(net, from->port[hop.port].peer == net->switch_of[next.sw]);
		for (int lid = 1; lid < net->next_lid; lid++)
			waits |= from->table[lid] == hop.port && to->table[lid] == next.port;
		EXPECT(net, waits);
	}
}

static void verdicts_agree_with_the_judge(void **state)
{
	int loops = 0;

	(void)state;
	for (int seed = 0; seed < net_seeds(60); seed++) {
		struct net *net = net_create(seed, seed % 2 ? ROUTE_UPDN : ROUTE_MINHOP);
		struct route_verdict verdict;
		uint64_t routes[NET_SWITCHES * NET_PORTS], busiest = 0;

		net_any_fabric(net);
		net_route(net, ROUTE_PLAN);
		route_check(&net->graph, &verdict, routes);
		for (uint32_t link = 0; link < net->graph.link_count; link++)
			busiest = routes[link] > busiest ? routes[link] : busiest;
		EXPECT(net, !verdict.lost_host_pairs && !verdict.lost_other_pairs &&
				    !verdict.lost_count);
		EXPECT(net, busiest == (uint64_t)judge_busiest_link(net));
		EXPECT(net, net->engine == ROUTE_UPDN || !verdict.detoured_pairs);
		EXPECT(net, !verdict.cycle.length == !judge_has_credit_loop(net, false));
		expect_a_real_cycle(net, &verdict.cycle);
		expect_a_real_cycle(net, &net->result.cycle);
		loops += verdict.cycle.length > 0;
		net_destroy(net);
	}
	assert_true(loops);
}

static void holes_and_forwarding_loops_lose_pairs(void **state)
{
	struct net *net = small_tree();
	int lid = net->next_lid - 1, uplink = net->sw[LEAF].table[lid];

	(void)state;
	net->sw[LEAF].table[lid] = ROUTE_NO_PORT;
	struct route_verdict verdict = check(net);

	assert_int_equal(verdict.lost_host_pairs, 4);
	assert_int_equal(verdict.lost_other_pairs, 1);
	assert_int_equal(verdict.lost_count, 1);
	assert_int_equal(net->switch_of[verdict.lost[0].sw], LEAF);
	assert_int_equal(verdict.lost[0].lid, lid);

	net->sw[LEAF].table[lid] = uplink;
	net->sw[uplink - UPLINK].table[lid] = 1; /* back to the first leaf */
	assert_int_equal(check(net).lost_host_pairs, 12);

	net->sw[net->switch_count - 1].table[lid] = 1; /* to the wrong host */
	assert_int_equal(check(net).lost_host_pairs, 16);
	net_destroy(net);
}

static void a_detour_is_counted(void **state)
{
	struct net *net = small_tree();
	int lid = net->next_lid - 1;

	(void)state;
	net->sw[LEAF].table[lid] = UPLINK;
	net->sw[SPINE].table[lid] = 2;
	net->sw[LEAF + 1].table[lid] = net->sw[LEAF + 2].table[lid] = UPLINK + 1;
	assert_int_equal(check(net).detoured_pairs, 4);
	assert_int_equal(check(net).lost_host_pairs, 0);
	net_destroy(net);
}

static void loops_of_switch_traffic_are_told_apart(void **state)
{
	struct net *tree = small_tree(), *ring = net_create(1, ROUTE_MINHOP);

	(void)state;
	tree->sw[SPINE].table[tree->end_ports[SPINE + 1].lid] = 1;
	tree->sw[SPINE + 1].table[tree->end_ports[SPINE].lid] = 2;
	assert_int_equal(check(tree).cycle.length, 4);
	assert_false(check(tree).hosts_alone_loop);

	net_torus(ring, ROUTE_CYCLE_MAX + 9, 1, 1);
	net_route(ring, ROUTE_PLAN);
	assert_int_equal(check(ring).cycle.length, ROUTE_CYCLE_MAX + 9);
	assert_true(check(ring).hosts_alone_loop);
	net_destroy(tree);
	net_destroy(ring);
}

static void flows_that_share_a_link_share_its_rate(void **state)
{
	struct net *net = net_create(1, ROUTE_UPDN);
	uint32_t hosts[6], across[6] = { 3, 4, 5, 0, 1, 2 }, flows[2];

	(void)state;
	net_torus(net, 2, 1, 3);
	net_unplug(net, 0, 4);
	net_route(net, ROUTE_PLAN);
	for (uint32_t e = 0; e < net->graph.end_count; e++)
		if (net->graph.ends[e].is_host)
			hosts[net->graph.ends[e].sw * 3 + net->graph.ends[e].port - 1] = e;
	assert_float_equal(route_permutation(&net->graph, hosts, across, 6, flows), 1.0 / 3, 1e-6);
	assert_int_equal(flows[0], 3);
	assert_int_equal(route_bandwidth(&net->graph, hosts, 6).shift_worst, 3);
	assert_float_equal(route_bandwidth(&net->graph, hosts, 3).random, 1, 1e-6);

	memset(net->sw[0].table, ROUTE_NO_PORT, NET_LIDS);
	assert_float_equal(route_permutation(&net->graph, hosts, across, 6, flows), 1.0 / 6, 1e-6);
	net_destroy(net);
}

static void a_plan_is_rated_like_the_tables_written_from_it(void **state)
{
	(void)state;
	for (int seed = 0; seed < net_seeds(20); seed++) {
		struct net *net = net_create(seed, seed % 2 ? ROUTE_UPDN : ROUTE_MINHOP);
		uint32_t hosts[NET_LIDS], count = 0;

		net_any_fabric(net);
		net_route(net, ROUTE_PLAN);
		for (uint32_t e = 0; e < net->graph.end_count; e++)
			if (net->graph.ends[e].is_host)
				hosts[count++] = e;
		struct route_graph *blank = route_graph_copy(&net->graph, false);
		struct plan *plan = router_compute_once(net->engine, blank);
		struct route_rating of_plan = route_rate(blank, plan, hosts, count);
		struct route_rating of_tables = route_rate(&net->graph, NULL, hosts, count);

		EXPECT(net, of_plan.busiest_link == (uint64_t)judge_busiest_link(net));
		EXPECT(net, of_plan.busiest_link == of_tables.busiest_link);
		EXPECT(net, of_plan.bandwidth.random == of_tables.bandwidth.random);
		EXPECT(net, of_plan.verdict.cycle.length == of_tables.verdict.cycle.length);
		EXPECT(net, !of_plan.verdict.lost_count);
		plan_release(plan);
		route_graph_destroy(blank);
		net_destroy(net);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(verdicts_agree_with_the_judge),
		cmocka_unit_test(holes_and_forwarding_loops_lose_pairs),
		cmocka_unit_test(a_plan_is_rated_like_the_tables_written_from_it),
		cmocka_unit_test(a_detour_is_counted),
		cmocka_unit_test(loops_of_switch_traffic_are_told_apart),
		cmocka_unit_test(flows_that_share_a_link_share_its_rate),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
