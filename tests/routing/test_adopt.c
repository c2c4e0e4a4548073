/* Taking over the tables found on a fabric: our own, another manager's, and broken ones. */
#include "tests/routing/net.h"

static void adopt(struct net *net)
{
	net_restart(net);
	net_route(net, ROUTE_ADOPT);
}

static void expect_kept(const struct net *net)
{
	EXPECT(net, !net->result.planned && net->result.rejection == ROUTE_KEPT);
}

static void a_restart_changes_nothing(void **state)
{
	(void)state;
	for (int seed = 0; seed < net_seeds(80); seed++) {
		struct net *net = net_create(seed, seed % 4 ? ROUTE_UPDN : ROUTE_MINHOP);

		net_any_fabric(net);
		net_add_host(net, 0);
		net_route(net, ROUTE_PLAN);
		adopt(net);
		expect_kept(net);
		EXPECT(net,
		       !net->changed_entries && !net->changed_parents && !net->result.improvable);
		for (int step = 0; step < 4; step++) {
			net_set_down(net, net_any_cable(net), true);
			net->sw[1 + net_random(net, net->switch_count - 1)].off |= step == 2;
			net->end_ports[net->end_port_count - 1].off = true;
			net_route(net, ROUTE_MEND);
		}
		adopt(net);
		expect_kept(net);
		EXPECT(net, !net->changed_entries);
		net->end_ports[net->end_port_count - 1].off = false;
		net_route(net, ROUTE_MEND);
		EXPECT(net, !net->changed_entries);
		net_destroy(net);
	}
}

static void routes_are_rebalanced_onto_a_cable_that_was_down_at_the_restart(void **state)
{
	(void)state;
	for (int seed = 0; seed < net_seeds(20); seed++) {
		struct net *net = net_create(seed, ROUTE_UPDN);

		net_two_level(net, 12, 6, 6, 1);
		net_route(net, ROUTE_PLAN);
		struct net_port *cable = net_any_cable(net);

		net_set_down(net, cable, true);
		net_route(net, ROUTE_MEND);
		adopt(net);
		net_set_down(net, cable, false);
		net_route(net, ROUTE_MEND);
		EXPECT(net, judge_busiest_link(net) == 72 - 6);
		net_destroy(net);
	}
}

static void missing_entries_are_filled_in(void **state)
{
	(void)state;
	for (int seed = 0; seed < net_seeds(30); seed++) {
		struct net *net = net_create(seed, ROUTE_UPDN);

		net_three_level(net, 3, 3);
		net_route(net, ROUTE_PLAN);
		int lids = net->next_lid, switches = net->switch_count;

		net_add_host(net, switches - 1);
		net_make_graph(net);
		net->graph.switches[0].table = NULL;
		net->graph.switches[1].table_size = 20;
		net_route_graph(net, ROUTE_ADOPT);
		expect_kept(net);
		EXPECT(net, net->changed_entries <= switches + 2 * lids);
		net_set_down(net, net_any_cable(net), true);
		adopt(net);
		expect_kept(net);
		net_destroy(net);
	}
}

static void blank_tables_get_a_plan(void **state)
{
	(void)state;
	for (int filler = 0; filler <= ROUTE_NO_PORT; filler += ROUTE_NO_PORT) {
		struct net *net = net_create(1, ROUTE_UPDN);

		net_two_level(net, 4, 4, 2, 1);
		for (int x = 0; x < net->switch_count; x++)
			memset(net->sw[x].table, filler, NET_LIDS);
		adopt(net);
		assert_true(net->result.planned);
		assert_int_equal(net->result.rejection, ROUTE_KEPT);
		net_route(net, ROUTE_PLAN);
		assert_int_equal(net->changed_entries, 0);
		net_destroy(net);
	}
}

static void tables_with_many_holes_are_replaced(void **state)
{
	struct net *net = net_create(1, ROUTE_UPDN);

	(void)state;
	net_two_level(net, 8, 4, 8, 1);
	net_route(net, ROUTE_PLAN);
	for (int spine = 0; spine < 8; spine++)
		for (int other = 0; other < 8; other++)
			net->sw[spine].table[net->end_ports[other].lid] =
				other == spine ? 0 : ROUTE_NO_PORT;
	adopt(net);
	assert_true(net->result.planned);
	assert_int_equal(net->result.rejection, ROUTE_HAD_HOLES);
	net_destroy(net);
}

/* Another manager's tables: every switch takes its lowest port on a shortest path. */
static void route_by_first_port(struct net *net)
{
	int hops[NET_SWITCHES];

	net_make_graph(net);
	for (struct net_end_port *to = net->end_ports; to < net->end_ports + net->end_port_count;
	     to++) {
		judge_distances(net, to->sw, true, hops);
		for (int x = 0; x < net->switch_count; x++) {
			int port = x == to->sw ? to->port : 1;

			while (x != to->sw && !(judge_works(net, x, port) &&
						hops[net->sw[x].port[port].peer] < hops[x]))
				port++;
			memset(net->sw[x].table + to->lid, port, 1U << to->lmc);
		}
	}
}

static void tables_with_a_credit_loop_are_replaced_unless_by_minhop(void **state)
{
	(void)state;
	for (enum route_engine engine = ROUTE_UPDN; engine <= ROUTE_MINHOP; engine++) {
		struct net *net = net_create(1, engine);

		net_torus(net, 7, 1, 2);
		route_by_first_port(net);
		adopt(net);
		assert_int_equal(net->result.cycle.length, 7);
		assert_int_equal(net->result.rejection,
				 engine == ROUTE_UPDN ? ROUTE_HAD_LOOP : ROUTE_KEPT);
		assert_int_equal(net->changed_entries > 0, engine == ROUTE_UPDN);
		net_destroy(net);
	}
}

static void lopsided_tables_are_kept_but_improvable(void **state)
{
	struct net *net = net_create(1, ROUTE_UPDN);

	(void)state;
	net_two_level(net, 6, 4, 4, 1);
	route_by_first_port(net);
	adopt(net);
	expect_kept(net);
	assert_true(net->result.improvable && !net->changed_entries);
	net_route(net, ROUTE_PLAN);
	assert_false(net->result.improvable);
	net_destroy(net);
}

/* On a mesh that is cabled row by row, the first port routes by dimension: no order allows that. */
static void build_mesh(struct net *net, int width, int height)
{
	for (int i = 0; i < width * height; i++)
		net_add_host(net, net_add_switch(net));
	for (int i = 0; i < width * height; i++)
		if (i % width)
			net_add_cable(net, i, i - 1);
	for (int i = width; i < width * height; i++)
		net_add_cable(net, i, i - width);
}

static void foreign_tables_are_kept_only_if_trees_fit_them(void **state)
{
	const int first = 300; /* tables that no tree fits are rare, and these seeds have some */
	int kept = 0, treeless = 0;

	(void)state;
	for (int seed = first; seed < first + net_seeds(100); seed++) {
		struct net *net = net_create(seed, ROUTE_UPDN);

		if (seed % 2)
			build_mesh(net, 2 + seed / 2 % 3, 2 + seed / 6 % 3);
		else
			build_mesh(net, 6 + seed / 2 % 4, 1);
		for (int chords = seed % 2 ? 0 : 3 + seed / 8 % 6; chords; chords--) {
			int a = net_random(net, net->switch_count - 2);

			net_add_cable(net, a, a + 2 + net_random(net, net->switch_count - 2 - a));
		}
		route_by_first_port(net);
		bool looped = judge_has_credit_loop(net, false);

		adopt(net);
		EXPECT(net, looped == (net->result.rejection == ROUTE_HAD_LOOP));
		EXPECT(net, net->result.rejection || !net->changed_entries);
		kept += seed % 2 && !net->result.rejection;
		treeless += net->result.rejection == ROUTE_HAD_NO_TREE;
		net_add_host(net, 1);
		net_route(net, seed % 3 ? ROUTE_MEND : ROUTE_ADOPT);
		EXPECT(net, net->changed_entries == net->switch_count);
		for (int step = 0; step < 4; step++) {
			(step % 2 ? net_rebuild : net_disturb)(net);
			net_route(net, ROUTE_MEND);
		}
		net_destroy(net);
	}
	assert_true(kept && treeless);
}

static void garbage_is_never_left_in_force(void **state)
{
	(void)state;
	for (int seed = 0; seed < net_seeds(100); seed++) {
		struct net *net = net_create(seed, seed % 4 ? ROUTE_UPDN : ROUTE_MINHOP);

		net_any_fabric(net);
		net_route(net, ROUTE_PLAN);
		net->next_lid += 4;
		for (int damage = 1 << net_random(net, 9); damage; damage--) {
			struct net_switch *sw = &net->sw[net_random(net, net->switch_count)];

			sw->table[1 + net_random(net, net->next_lid - 1)] =
				net_random(net, sw->ports + 3) - 1;
		}
		adopt(net);
		net_destroy(net);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_restart_changes_nothing),
		cmocka_unit_test(routes_are_rebalanced_onto_a_cable_that_was_down_at_the_restart),
		cmocka_unit_test(missing_entries_are_filled_in),
		cmocka_unit_test(blank_tables_get_a_plan),
		cmocka_unit_test(tables_with_many_holes_are_replaced),
		cmocka_unit_test(tables_with_a_credit_loop_are_replaced_unless_by_minhop),
		cmocka_unit_test(lopsided_tables_are_kept_but_improvable),
		cmocka_unit_test(foreign_tables_are_kept_only_if_trees_fit_them),
		cmocka_unit_test(garbage_is_never_left_in_force),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
