/* The multicast tables. The model itself looks for a cycle after every write. */
#include "tests/sa/asking.h"

#define GROUP "ff12:401b:ffff::1"

static uint64_t writes(const struct model_manager *manager)
{
	return model_sent(manager, 1, SET, UMAD_SM_ATTR_MCAST_FT);
}

static unsigned int ports_in_tree(const struct model *model, uint16_t mlid)
{
	unsigned int count = 0;

	for (size_t i = 0; i < model->switch_count; i++)
		for (unsigned int port = 0; port <= model->switches[i]->port_count; port++)
			count += model_mft(model->switches[i], mlid, port);
	return count;
}

static void assert_ports_in_tree(struct model *model, uint16_t mlid, unsigned int count)
{
	assert_settles(model);
	assert_int_equal(ports_in_tree(model, mlid), count);
}

TEST(a_tree_has_only_the_links_between_members)
{
	struct model_manager *manager = bring_up(model, NULL);
	struct model_port **hosts = model->hosts;

	assert_int_equal(writes(manager), 0);
	uint16_t mlid = join(hosts[2], GROUP, FULL);

	join(hosts[3], GROUP, FULL);
	assert_ports_in_tree(model, mlid, 2);
	join(hosts[4], GROUP, FULL);
	assert_settles(model);
	assert_int_equal(model_copies(hosts[2], mlid, hosts[4]), 1);
	model_mark(manager);
	join(hosts[5], GROUP, NON_MEMBER);
	assert_settles(model);
	assert_int_equal(writes(manager), 1);
	leave(hosts[2], GROUP, FULL);
	model_power(hosts[3]->node, false);
	assert_ports_in_tree(model, mlid, 2);
	leave(hosts[4], GROUP, FULL);
	assert_ports_in_tree(model, mlid, 0);
}

TEST(a_member_that_only_sends_is_heard_and_gets_nothing)
{
	bring_up(model, NULL);
	uint16_t mlid = join(model->hosts[1], GROUP, SEND_ONLY_FULL);

	join(model->hosts[5], GROUP, FULL);
	assert_settles(model);
	assert_int_equal(model_copies(model->hosts[1], mlid, model->hosts[5]), 1);
	assert_int_equal(model_copies(model->hosts[5], mlid, model->hosts[1]), 0);
}

TEST(a_switch_and_the_last_port_of_the_widest_can_be_members)
{
	struct model_node *sw = model_add(model, MODEL_SWITCH, 254, "wide");

	sw->enhanced_port0 = true;
	model_add_host(sw);
	model_connect(&sw->ports[254], &model_add(model, MODEL_ADAPTER, 1, "last")->ports[1]);
	bring_up(model, NULL);
	join(sw->ports, BROADCAST, FULL);
	join(model->hosts[1], BROADCAST, FULL);
	assert_ports_in_tree(model, 0xc000, 2);
	assert_true(model_mft(sw, 0xc000, 0) && model_mft(sw, 0xc000, 254));
}

TEST(stale_tables_never_forward_our_groups)
{
	build_tree(model);
	for (size_t i = 0; i < model->switch_count; i++)
		model_make_stale(model->switches[i]);
	bring_up(model, NULL);
	for (int i = 0; i < 40; i++) {
		char mgid[INET6_ADDRSTRLEN];

		snprintf(mgid, sizeof(mgid), "ff12:401b:ffff::%x", i);
		join(model->hosts[2], mgid, FULL);
		assert_ports_in_tree(model, join(model->hosts[3], mgid, FULL), 2);
	}
}

TEST(writes_grow_with_the_members)
{
	model_tree3(model, 4, 4, 2, 16, 2);
	model_hosts_on(model);
	struct model_manager *manager = bring_up(model, NULL);

	assert_in_range(writes(manager), model->switch_count, model->host_count);
}

static void join_as_linux(struct model_port *port, uint8_t group, uint8_t state)
{
	member_record record = membership(port, GROUP, state);

	record.mgid[GID_SIZE - 1] = group;
	if (model_membership(port, record.mgid))
		model_leave(port, record.mgid);
	else
		model_join(port, record.mgid, state);
}

TEST(groups_stay_whole_through_joins_failures_and_lost_packets)
{
	model_graph(model, 10, 12, 16);
	model_hosts_on(model);
	bring_up(model, NULL);
	for (int round = 0; round < 40; round++) {
		struct model_node *sw = model->switches[model_random(model, model->switch_count)];
		struct model_port *port = &sw->ports[1 + model_random(model, sw->port_count)];
		bool cut = port->peer && port->peer->node->kind == MODEL_SWITCH;

		model->noise[FATE_LOSE] = 20;
		for (int i = 0; i < 12; i++) {
			join_as_linux(model->hosts[model_random(model, model->host_count)],
				      1 + model_random(model, 20), i % 4 ? FULL : SEND_ONLY_FULL);
			if (i == 5 && cut)
				model_cut(port);
			model_run(model, model_random(model, 3000));
		}
		model_run(model, SECONDS);
		if (cut)
			model_mend(port);
		model->noise[FATE_LOSE] = 0;
		assert_converges(model, 90 * SECONDS);
	}
}

static struct model_port *tree_trunk(struct model_node *leaf, uint16_t mlid)
{
	for (struct model_port *port = leaf->ports + 1; port <= leaf->ports + leaf->port_count;
	     port++)
		if (port->peer && port->peer->node->kind == MODEL_SWITCH &&
		    model_mft(leaf, mlid, port->number))
			return port;
	fail_msg("%s is not on the tree", leaf->name);
	return NULL;
}

TEST(a_tree_goes_round_a_lost_cable_and_returns_to_a_rebooted_switch)
{
	model_tree(model, 4, 3, 2);
	model_hosts_on(model);
	bring_up(model, NULL);
	model_cut(tree_trunk(model_node(model, "leaf2"), 0xc000));
	assert_converges(model, 20 * SECONDS);
	model_reset(tree_trunk(model_node(model, "leaf1"), 0xc000)->peer->node);
	assert_converges(model, 20 * SECONDS);
}

TEST(no_cycle_runs_through_a_switch_that_cannot_be_written)
{
	model_graph(model, 8, 10, 16);
	model->tolerated = 1 << RULE_FORWARDING_LOOP;
	model_hosts_on(model);
	bring_up(model, NULL);
	for (size_t i = 0; i < 16 * model->host_count; i++)
		join_as_linux(model->hosts[i / 16], 1 + i % 16, FULL);
	assert_settles(model);
	for (int round = 0; round < 400; round++) {
		struct model_node *stuck =
			model->switches[model_random(model, model->switch_count)];
		struct model_node *sw = model->switches[model_random(model, model->switch_count)];
		struct model_port *port = &sw->ports[1 + model_random(model, sw->port_count)];

		if (stuck == model->hosts[0]->peer->node || !port->peer ||
		    port->peer->node->kind != MODEL_SWITCH)
			continue;
		stuck->mute = true;
		model_cut(port);
		model_run(model, 25 * SECONDS);
		stuck->mute = false;
		model_mend(port);
		assert_converges(model, 300 * SECONDS);
	}
}

TEST(a_switch_that_refuses_is_reported_and_tried_again)
{
	struct model_manager *manager = bring_up(model, NULL);
	struct model_node *leaf = model->hosts[4]->peer->node;

	leaf->refuses_sets = true;
	join(model->hosts[4], BROADCAST, FULL);
	join(model->hosts[1], BROADCAST, FULL);
	model_run(model, 25 * SECONDS);
	assert_int_equal(model_logged(manager, "refuses to change its multicast table"), 1);
	leaf->refuses_sets = false;
	model_run(model, 11 * SECONDS);
	assert_int_equal(model_copies(model->hosts[1], 0xc000, model->hosts[4]), 1);
}

/* One leaf claims MulticastFDBTop, and then refuses it. `context` counts the Sets. */
static enum model_fate refuse_top(struct model *model, struct model_mad *mad)
{
	if (mad->fate == FATE_FEIGN)
		put_be(mad->bytes + 4, 2, UMAD_SMP_DIRECTION | UMAD_STATUS_INVALID_ATTR_VALUE);
	if (mad_attribute(mad) != UMAD_SM_ATTR_SWITCH_INFO || mad_method(mad) != SET ||
	    mad->to->node != model->hosts[4]->peer->node ||
	    field(mad->bytes + SMP_DATA, IB_SW_MCAST_FDB_TOP_F) == mad->to->node->mft_top)
		return FATE_DELIVER;
	++*(int *)model->context;
	return FATE_FEIGN;
}

static uint16_t join_many(struct model *model, int count)
{
	uint16_t mlid = 0;

	for (int i = 1; i <= count; i++) {
		char mgid[32];

		snprintf(mgid, sizeof(mgid), "ff12:401b:ffff::%x", i);
		join(model->hosts[1], mgid, FULL);
		mlid = join(model->hosts[4], mgid, FULL);
		model_run(model, 20 * MILLISECONDS);
	}
	return mlid;
}

TEST(a_switch_that_refuses_its_top_still_gets_its_blocks)
{
	int tops = 0;

	model->meddle = refuse_top;
	model->context = &tops;
	struct model_manager *manager = bring_up(model, NULL);

	assert_int_equal(model_copies(model->hosts[1], join_many(model, 40), model->hosts[4]), 1);
	model_run(model, 60 * SECONDS);
	assert_int_equal(sm_condition(manager->sm), CONDITION_UP);
	assert_int_equal(tops, 1);
	assert_int_equal(model_logged(manager, "MulticastFDBTop"), 1);
}

TEST(a_top_that_was_once_accepted_is_tried_again_as_it_blocks_new_groups)
{
	struct model_manager *manager = bring_up(model, NULL);
	int tops = 0;

	join_many(model, 1);
	model->meddle = refuse_top;
	model->context = &tops;
	uint16_t mlid = join_many(model, 40);

	assert_int_equal(sm_condition(manager->sm), CONDITION_DEGRADED);
	model->meddle = NULL;
	model_run(model, 11 * SECONDS);
	assert_int_equal(model_copies(model->hosts[1], mlid, model->hosts[4]), 1);
}

TEST(multicast_keeps_flowing_through_a_restart_until_the_grace_ends)
{
	struct model_manager *manager = bring_up(model, NULL);
	struct model_port **hosts = model->hosts;

	join(hosts[1], "ff12:401b:ffff::7", FULL);
	uint16_t mlid = join(hosts[1], GROUP, SEND_ONLY_FULL);

	join(hosts[2], GROUP, FULL);
	join(hosts[5], GROUP, FULL);
	assert_settles(model);
	model_kill(manager);
	manager = model_start(hosts[0], NULL);
	model_mark(manager);
	for (uint64_t end = model->now + 20 * SECONDS; model_step(model, end);)
		assert_true(model_copies(hosts[1], mlid, hosts[2]) &&
			    model_copies(hosts[1], mlid, hosts[5]));
	assert_int_equal(writes(manager), 0);
	assert_int_equal(join(hosts[1], GROUP, SEND_ONLY_FULL), mlid);
	join(hosts[2], GROUP, FULL);
	model_run(model, SECONDS);
	assert_int_equal(model_copies(hosts[1], mlid, hosts[5]), 1);
	model_run(model, 60 * SECONDS);
	assert_int_equal(model_copies(hosts[1], mlid, hosts[2]), 1);
	assert_int_equal(model_copies(hosts[1], mlid, hosts[5]), 0);
	assert_int_equal(ports_in_tree(model, mlid - 1), 0);
}

TEST(hosts_join_again_under_a_standby_that_takes_over)
{
	build_tree(model);
	model_hosts_on(model);
	struct model_manager *master = bring_up(model, model_priority(9));

	model_start(model->hosts[5], NULL);
	join_as_linux(model->hosts[2], 1, FULL);
	join_as_linux(model->hosts[4], 1, FULL);
	assert_settles(model);
	model_kill(master);
	for (uint64_t end = model->now + 60 * SECONDS; model_step(model, end);)
		assert_int_equal(model_copies(model->hosts[1], 0xc000, model->hosts[4]), 1);
	assert_settles(model);
}
