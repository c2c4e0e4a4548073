/* Repairs: always sound, as small as can be, and undone when the fabric is whole again. */
#include "tests/routing/net.h"

static struct net_end_port *any_host(struct net *net)
{
	for (int tries = 0; tries < 100; tries++) {
		struct net_end_port *end_port =
			&net->end_ports[net_random(net, net->end_port_count)];

		if (end_port->port)
			return end_port;
	}
	return net_add_host(net, 0);
}

static void restore(struct net *net, const struct net *before)
{
	for (int x = 0; x < net->switch_count; x++) {
		net->sw[x].off = false;
		memcpy(net->sw[x].port, before->sw[x].port, sizeof(net->sw[x].port));
	}
	memcpy(net->end_ports, before->end_ports, sizeof(net->end_ports));
}

static void churn_leaves_no_trace(void **state)
{
	(void)state;
	for (int seed = 0; seed < net_seeds(40); seed++) {
		struct net *net = net_create(seed, seed % 4 ? ROUTE_UPDN : ROUTE_MINHOP);

		net_any_fabric(net);
		for (int x = 0; x < net->switch_count; x++)
			for (int port = 1; port <= net->sw[x].ports; port++)
				net->sw[x].port[port].down = false;
		for (int e = 0; e < net->end_port_count; e++)
			net->end_ports[e].off = false;
		any_host(net);
		net->manager = seed % 5 ? 0 : NONE;
		net_route(net, ROUTE_PLAN);
		struct net *baseline = net_copy(net);

		for (int step = 0; step < 30; step++) {
			do
				net_disturb(net);
			while (!net_random(net, 3));
			net_route(net, ROUTE_MEND);
			EXPECT(net, !net->result.planned);
		}
		restore(net, baseline);
		net_route(net, ROUTE_MEND);
		EXPECT(net, net_same_routes(net, baseline));
		free(baseline);
		net_destroy(net);
	}
}

static void rebuilding_keeps_the_tables_sound(void **state)
{
	(void)state;
	for (int seed = 0; seed < net_seeds(50); seed++) {
		struct net *net = net_create(seed, seed % 4 ? ROUTE_UPDN : ROUTE_MINHOP);

		net_any_fabric(net);
		net->manager = seed % 5 ? 0 : NONE;
		for (int step = 0; step < 25; step++) {
			do
				(net_random(net, 2) ? net_disturb : net_rebuild)(net);
			while (!net_random(net, 3));
			net_route(net, net_random(net, 12) ? ROUTE_MEND : ROUTE_ADOPT);
		}
		net_destroy(net);
	}
}

/* A path that still works in `net` must be the same there. */
static void expect_working_paths_kept(const struct net *net, const struct net *before, int from,
				      const struct net_end_port *to)
{
	int old[NET_SWITCHES], hops = judge_path(before, from, to, to->lid, old);

	for (int hop = 0; hop < hops; hop++)
		if (!judge_works(net, old[hop] / NET_PORTS, old[hop] % NET_PORTS))
			return;
	for (int hop = 0; hop < hops; hop++)
		EXPECT(net, net->sw[old[hop] / NET_PORTS].table[to->lid] == old[hop] % NET_PORTS);
}

static void only_routes_that_crossed_a_failure_change(void **state)
{
	(void)state;
	for (int seed = 0; seed < net_seeds(12); seed++) {
		struct net *net = net_create(seed, ROUTE_UPDN);

		net_any_tree(net);
		net->manager = NONE;
		net_route(net, ROUTE_PLAN);
		struct net *baseline = net_copy(net);

		for (int failure = 0; failure < 15; failure++) {
			if (failure % 3)
				net_set_down(net, net_any_cable(net), true);
			else
				net->sw[net_random(net, net->switch_count)].off = true;
			net_route(net, ROUTE_MEND);
			EXPECT(net, !(failure % 3) || net->flagged_blocks == net->changed_blocks);
			for (struct net_end_port *to = net->end_ports;
			     to < net->end_ports + net->end_port_count; to++)
				for (struct net_end_port *from = net->end_ports;
				     from < net->end_ports + net->end_port_count; from++)
					if (from->port == 1 && to->is_host && net->sw[to->sw].seen)
						expect_working_paths_kept(net, baseline, from->sw,
									  to);
			restore(net, baseline);
			net_route(net, ROUTE_MEND);
		}
		free(baseline);
		net_destroy(net);
	}
}

static void hosts_disturb_no_other_lid(void **state)
{
	(void)state;
	for (int seed = 0; seed < net_seeds(30); seed++) {
		struct net *net = net_create(seed, ROUTE_UPDN);

		net_any_fabric(net);
		struct net_end_port *host = net_add_host(net, 0);

		net_route(net, ROUTE_PLAN);
		net_set_down(net, net_any_cable(net), seed % 2);
		net_route(net, ROUTE_MEND);
		for (int step = 0; step < 2; step++) {
			host->off = !host->off;
			net_route(net, ROUTE_MEND);
			EXPECT(net, !net->flagged_blocks && !net->changed_parents);
		}
		struct net *before = net_copy(net);

		host->sw = net_random(net, net->switch_count);
		host->port = ++net->sw[host->sw].ports;
		net_add_host(net, net_random(net, net->switch_count));
		net_route(net, ROUTE_MEND);
		for (int lid = 1; lid < host->lid; lid++)
			EXPECT(net, net_same_lid_route(net, before, lid));
		free(before);
		net_destroy(net);
	}
}

static void hosts_added_one_by_one_are_balanced(void **state)
{
	struct net *net = net_create(1, ROUTE_UPDN);

	(void)state;
	net_two_level(net, 8, 4, 4, 1);
	for (int e = 0; e < net->end_port_count; e++)
		net->end_ports[e].off = net->end_ports[e].port > 2;
	net_route(net, ROUTE_PLAN);
	for (int e = 0; e < net->end_port_count; e++) {
		net->end_ports[e].off = false;
		net_route(net, ROUTE_MEND);
	}
	assert_true(net->result.may_have_decayed);
	assert_in_range(judge_busiest_link(net), 32 - 4, 32);
	net_destroy(net);
}

enum late { LATE_CABLE, LATE_SWITCH, CABLE_BY_CABLE, MOVED_CABLE, REPLACED_SWITCH, LATE_KINDS };

static void arrive_late(struct net *net, enum late kind, struct net_port *cable)
{
	int x = cable->peer, port = cable->peer_port;
	struct net_switch *sw = &net->sw[x];

	sw->off = kind == LATE_SWITCH || kind == CABLE_BY_CABLE;
	net_set_down(net, cable, kind == LATE_CABLE);
	net_route(net, ROUTE_PLAN);
	sw->off = false;
	net_set_down(net, cable, false);
	sw->guid += kind == REPLACED_SWITCH ? 1000 : 0;
	if (kind == MOVED_CABLE) {
		int peer = sw->port[port].peer, peer_port = sw->port[port].peer_port;

		net_unplug(net, x, port);
		net_plug(net, x, ++sw->ports, peer, peer_port);
	}
	for (int last = 1; kind == CABLE_BY_CABLE && last < sw->ports; last++) {
		for (int p = 1; p <= sw->ports; p++)
			if (sw->port[p].peer != NONE)
				net_set_down(net, &sw->port[p], p > last);
		net_route(net, ROUTE_MEND);
		net_set_down(net, &sw->port[sw->ports], false);
	}
	net_route(net, ROUTE_MEND);
}

static void routes_are_rebalanced_onto_late_cables_and_switches(void **state)
{
	(void)state;
	for (int seed = 0; seed < net_seeds(60); seed++) {
		struct net *net = net_create(seed, ROUTE_UPDN);
		enum late kind = seed % LATE_KINDS;

		if (seed % 2)
			net_three_level(net, 4, 4);
		else
			net_two_level(net, 12, 6, 6, 1);
		net->manager = NONE;
		net_route(net, ROUTE_PLAN);
		int best = judge_busiest_link(net), entries = net->changed_entries;
		struct net_port *cable = net_any_cable(net);

		while (kind == CABLE_BY_CABLE && net->sw[cable->peer].port[1].peer == NONE)
			cable = net_any_cable(net); /* not a leaf */
		int x = net_far_end(net, cable)->peer, port = net_far_end(net, cable)->peer_port;

		arrive_late(net, kind, cable);
		EXPECT(net, !net->result.planned && net->changed_entries < entries / 3);
		EXPECT(net, kind != REPLACED_SWITCH || !net->changed_entries);
		EXPECT(net, 2 * judge_routes_on(net, x, port) > best);
		EXPECT(net, 2 * judge_routes_on(net, cable->peer, cable->peer_port) > best);
		EXPECT(net, 2 * judge_busiest_link(net) <= 3 * best);
		net_destroy(net);
	}
}

static void a_drained_leaf_keeps_all_its_cables(void **state)
{
	(void)state;
	for (int leaf = 4; leaf < 8; leaf++) {
		struct net *net = net_create(1, ROUTE_UPDN);

		net_two_level(net, 4, 4, 4, 1);
		net_route(net, ROUTE_PLAN);
		for (int port = 5; port <= 8; port++)
			net->sw[leaf].port[port].avoid = true;
		net_route(net, ROUTE_MEND);
		assert_int_equal(judge_busiest_link(net), 16 - 4);
		net_destroy(net);
	}
}

static void trees_move_only_where_they_must(void **state)
{
	(void)state;
	for (int seed = 0; seed < net_seeds(30); seed++) {
		struct net *net = net_create(seed, ROUTE_UPDN);

		net_two_level(net, 6, 4, 4, 1);
		net_route(net, ROUTE_PLAN);
		net_set_down(net, net_any_cable(net), true);
		net_route(net, ROUTE_MEND);

		/* At worst a spine loses its parent in all trees, which turns one cable. */
		EXPECT(net, net->changed_parents <= ROUTE_TREES + ROUTE_TREES / 4);
		net_destroy(net);
	}
}

static void a_slowed_cable_makes_the_tables_improvable(void **state)
{
	struct net *net = net_create(1, ROUTE_UPDN);

	(void)state;
	net_two_level(net, 4, 4, 4, 1);
	net_route(net, ROUTE_PLAN);
	for (int gbps = 50; gbps <= 200; gbps *= 4) {
		net_set_speed(net, &net->sw[0].port[1], gbps);
		net_route(net, ROUTE_MEND);
		assert_int_equal(net->result.improvable, gbps < 200);
		assert_int_equal(net->flagged_blocks, 0);
	}
	net_destroy(net);
}

static void endless_replacements_stay_sound(void **state)
{
	struct net *net = net_create(1, ROUTE_UPDN);

	(void)state;
	net_two_level(net, 3, 2, 2, 1);
	int roamer = net_add_switch(net), port = 0;

	net_add_host(net, roamer);
	for (int step = 0; step < 120; step++) {
		int at = net_random(net, roamer);

		if (port)
			net_unplug(net, roamer, port);
		port = net_add_cable(net, roamer, at);
		net->sw[roamer].guid += 1000;
		net->end_ports[net->end_port_count - 1].lid = net->next_lid++;
		net_route(net, ROUTE_MEND);
	}
	net_destroy(net);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(churn_leaves_no_trace),
		cmocka_unit_test(rebuilding_keeps_the_tables_sound),
		cmocka_unit_test(only_routes_that_crossed_a_failure_change),
		cmocka_unit_test(hosts_disturb_no_other_lid),
		cmocka_unit_test(hosts_added_one_by_one_are_balanced),
		cmocka_unit_test(routes_are_rebalanced_onto_late_cables_and_switches),
		cmocka_unit_test(a_drained_leaf_keeps_all_its_cables),
		cmocka_unit_test(trees_move_only_where_they_must),
		cmocka_unit_test(a_slowed_cable_makes_the_tables_improvable),
		cmocka_unit_test(endless_replacements_stay_sound),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
