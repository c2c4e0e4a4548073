/* Changes to a running fabric: little is asked, less is written, and all comes back as it was. */
#include "tests/config/files.h"
#include "tests/core/scenes.h"

/* Its LIDs fill three blocks. */
static struct model_manager *bring_up_three_levels(struct model *model)
{
	model_tree3(model, 6, 4, 4, 4, 4);
	return bring_up(model, NULL);
}

TEST(a_cut_cable_is_mended_in_milliseconds_and_its_return_undoes_that)
{
	struct model_manager *manager = bring_up_three_levels(model);
	struct model_port *cable = model_port(model, "leaf9", 6);
	uint64_t before = model_routes_digest(model);

	model_cut(cable);
	model_run(model, 20 * MILLISECONDS);
	assert_null(model_verify(model));
	assert_int_equal(events(manager, EVENT_LINK, "leaf9[6]"), 1);
	assert_int_equal(events(manager, EVENT_SWEEP, ""), 1);
	assert_in_range(model_sent(manager, 0, UMAD_METHOD_GET, UMAD_SM_ATTR_PORT_INFO), 1, 30);
	model_mend(cable);
	assert_settles(model);
	assert_int_equal(model_routes_digest(model), before);
}

static size_t active_hosts(const struct model *model)
{
	size_t active = 0;

	for (size_t i = 0; i < model->host_count; i++)
		active += model->hosts[i]->state == PORT_ACTIVE;
	return active;
}

TEST(a_repair_does_not_wait_for_the_last_host_to_come_up)
{
	model_tree(model, 40, 2, 30);
	struct model_port *cable = model_port(model, "leaf9", 32);

	model->agent_time = 500;
	model_start(model->hosts[0], NULL);
	while (active_hosts(model) < 40)
		assert_true(model_step(model, 60 * SECONDS));
	assert_true(model_load(cable) > 0);
	model_cut(cable);
	while (model_load(cable))
		assert_true(model_step(model, 60 * SECONDS));
	assert_in_range(active_hosts(model), 40, model->host_count / 2);
	assert_settles(model);
}

TEST(a_repair_does_not_wait_for_the_last_block_of_a_reroute)
{
	struct problem problem;

	model_tree3(model, 12, 6, 6, 6, 6);
	for (size_t leaf = 0; leaf < 72; leaf++)
		model_cut(&model->switches[leaf]->ports[7 + leaf * leaf % 5]);
	struct model_manager *manager = bring_up(model, config_of("rebalance = no"));
	struct model_port *cable = model_port(model, "leaf40", 12);

	for (size_t leaf = 0; leaf < 72; leaf++)
		model_mend(&model->switches[leaf]->ports[7 + leaf * leaf % 5]);
	assert_settles(model);
	model_mark(manager);
	assert_true(sm_reroute(manager->sm, &problem));
	model_wake(manager);
	run_until_smp(model, NULL, NULL, UMAD_METHOD_SET, UMAD_SM_ATTR_LINEAR_FT);
	assert_true(model_load(cable) > 0);
	model_cut(cable);
	while (model_load(cable) || model_load(cable->peer))
		assert_true(model_step(model, 60 * SECONDS));
	uint64_t until_mended = blocks(manager);

	assert_settles(model);
	assert_in_range(until_mended, 1, blocks(manager) / 4);
}

/* The blocks that are on their way when the sweep gives way arrive, but are never acknowledged. */
TEST(no_cable_that_fails_during_a_reroute_makes_a_loop)
{
	enum { LEAVES = 16 };
	struct model_port *late[LEAVES], *cable;
	struct problem problem;

	(void)model;
	for (uint64_t seed = 1; seed <= 64; seed++) {
		struct model *own = model_create(seed);

		model_tree3(own, 4, 4, 4, 6, 3);
		for (int i = 0; i < LEAVES; i++)
			model_cut(late[i] = &own->switches[i]->ports[7 + model_random(own, 3)]);
		struct model_manager *manager = bring_up(own, config_of("rebalance = no"));

		for (int i = 0; i < LEAVES; i++)
			model_mend(late[i]);
		model_settle(own);
		assert_true(sm_reroute(manager->sm, &problem));
		model_wake(manager);
		run_until_smp(own, NULL, NULL, UMAD_METHOD_SET, UMAD_SM_ATTR_LINEAR_FT);
		model_run(own, model_random(own, 300));
		do {
			struct model_node *sw = own->switches[model_random(own, own->switch_count)];

			cable = &sw->ports[1 + model_random(own, sw->port_count)];
		} while (!cable->peer || cable->peer->node->kind != MODEL_SWITCH);
		model_cut(cable);
		assert_converges(own, LIGHT_SWEEP);
		model_destroy(own);
	}
}

TEST(no_single_write_of_any_repair_makes_a_loop)
{
	model_tree3(model, 3, 2, 2, 6, 2);
	bring_up(model, NULL);
	uint64_t before = model_routes_digest(model);

	for (size_t i = 0; i < model->switch_count; i++) {
		struct model_node *sw = model->switches[i];

		for (int number = 1; number <= sw->port_count; number++) {
			struct model_port *peer = sw->ports[number].peer;

			if (!peer || peer->node->kind != MODEL_SWITCH ||
			    peer->node->index < sw->index)
				continue;
			model_cut(peer);
			assert_settles(model);
			model_mend(peer);
			assert_settles(model);
			assert_int_equal(model_routes_digest(model), before);
		}
	}
}

TEST(only_the_routes_that_crossed_the_failure_change)
{
	bring_up_tree(model);
	struct model_node *leaf = model_node(model, "leaf1");
	uint8_t before[12];

	for (int i = 0; i < 12; i++)
		before[i] = model_lft(leaf, model->hosts[i]->set.lid);
	model_cut(model_port(model, "leaf3", 4));
	assert_settles(model);
	for (int i = 0; i < 9; i++)
		assert_int_equal(model_lft(leaf, model->hosts[i]->set.lid), before[i]);
}

TEST(a_switch_that_goes_and_returns_leaves_the_tables_as_they_were)
{
	bring_up_three_levels(model);
	uint64_t before = model_routes_digest(model);

	for (const char *const *name = (const char *const[]){ "core3", "spine0", "leaf5", NULL };
	     *name; name++) {
		model_power(model_node(model, *name), false);
		assert_converges(model, LIGHT_SWEEP);
		model_power(model_node(model, *name), true);
		assert_settles(model);
		assert_int_equal(model_routes_digest(model), before);
	}
}

TEST(a_host_that_goes_and_returns_changes_no_block)
{
	struct model_manager *manager = bring_up_three_levels(model);

	model_power(model->hosts[50]->node, false);
	assert_settles(model);
	model_power(model->hosts[50]->node, true);
	assert_settles(model);
	assert_int_equal(blocks(manager), 0);
	assert_in_range(smps(manager), 1, 150);
}

TEST(a_new_host_changes_no_other_route)
{
	struct model_manager *manager = bring_up_tree(model);
	uint64_t before = model_routes_digest(model);

	model_host_on(model_add_host(model_node(model, "leaf2")));
	assert_settles(model);
	assert_in_range(blocks(manager), 1, model->switch_count);
	model->host_count--;
	assert_int_equal(model_routes_digest(model), before);
}

TEST(a_cable_that_was_down_at_the_start_takes_its_share)
{
	model_tree(model, 4, 2, 4);
	struct model_port *cable = model_port(model, "leaf1", 5);

	model_cut(cable);
	bring_up(model, NULL);
	model_mend(cable);
	assert_settles(model);
	assert_in_range(model_load(cable), 4, 8);
}

TEST(a_replaced_switch_takes_its_share)
{
	model_tree(model, 4, 2, 4);
	bring_up(model, NULL);
	struct model_node *spare = model_add(model, MODEL_SWITCH, 6, "spare");

	for (int i = 0; i < 4; i++)
		model_unplug(&model->switches[i]->ports[5]);
	assert_converges(model, LIGHT_SWEEP);
	for (int i = 0; i < 4; i++)
		model_link(model->switches[i], spare);
	assert_settles(model);
	assert_in_range(model_load(model_port(model, "leaf1", 5)), 4, 8);
}

TEST(the_light_sweep_finds_what_no_trap_told)
{
	struct model_manager *manager = bring_up_tree(model);

	for (size_t i = 0; i < model->switch_count; i++)
		model->switches[i]->trapless = true;
	model_cut(model_port(model, "leaf2", 5));
	model_run(model, LIGHT_SWEEP);
	assert_null(model_verify(model));
	assert_int_equal(events(manager, EVENT_LINK, "leaf2[5]"), 1);
}

TEST(one_trap_is_enough_for_both_ends)
{
	bring_up_tree(model);
	model_node(model, "leaf2")->trapless = true;
	model_cut(model_port(model, "leaf2", 5));
	model_run(model, 50 * MILLISECONDS);
	assert_null(model_verify(model));
}

TEST(directed_routes_round_a_dead_link_need_no_rediscovery)
{
	struct model_manager *manager = bring_up_three_levels(model);

	model_cut(model_port(model, "leaf0", 5));
	model_run(model, 50 * MILLISECONDS);
	assert_null(model_verify(model));
	assert_int_equal(model_sent(manager, 0, 0, UMAD_SM_ATTR_NODE_INFO), 0);
}

TEST(a_burst_of_changes_is_one_sweep)
{
	struct model_manager *manager = bring_up_tree(model);

	for (int i = 3; i < 12; i++)
		model_cut(model->hosts[i]);
	assert_settles(model);
	assert_int_equal(events(manager, EVENT_SWEEP, ""), 1);
}

TEST(a_new_description_is_read_on_trap_144)
{
	struct model_manager *manager = bring_up_tree(model);

	model_rename(model->hosts[4]->node, "node17 \033[2J");
	model_run(model, SECONDS);
	model_cut(model->hosts[4]);
	assert_settles(model);
	assert_true(model_logged(manager, "node17"));
	assert_int_equal(model_logged(manager, "\033"), 0);
}

TEST(a_new_system_guid_is_read_on_trap_145)
{
	bring_up_tree(model);
	uint8_t record[4] = { 0 };

	model->hosts[4]->node->system_guid = 0x145;
	model_trap(model->hosts[4], 145);
	assert_settles(model);
	put_be(record, 2, model->hosts[4]->set.lid);
	const struct model_mad *answer = model_ask(model_sa_request(
		model->hosts[1], UMAD_METHOD_GET, 0x11, 1, record, sizeof(record)));

	assert_int_equal(get_be(answer->bytes + 56 + 8, 8), 0x145);
}

TEST(a_restart_writes_no_block_and_multicast_keeps_flowing)
{
	struct model_manager *manager = bring_up_three_levels(model);
	uint16_t mlid = model->hosts[0]->host->groups->mlid;

	model_cut(model_port(model, "leaf9", 6));
	assert_settles(model);
	model_kill(manager);
	model_start(model->hosts[0], NULL);
	for (uint64_t end = model->now + 90 * SECONDS; model_step(model, end);)
		if (model->last_set_at == model->now)
			assert_int_equal(model_copies(model->hosts[3], mlid, model->hosts[90]), 1);
	assert_settles(model);
	assert_int_equal(blocks(manager), 0);
}

static void drain(struct model_manager *manager, const struct model_port *port, bool drained)
{
	struct model *model = port->node->model;
	struct problem problem;

	assert_true(sm_drain(manager->sm, port->node->guid, port->number, drained, &problem));
	model_wake(manager);
	assert_settles(model);
}

TEST(a_drained_link_stays_active_and_empty_over_a_restart)
{
	struct model_manager *manager = bring_up_tree(model);
	struct model_port *cable = model_port(model, "leaf1", 4);

	drain(manager, cable, true);
	assert_int_equal(model_load(cable), 0);
	model_kill(manager);
	model_start(model->hosts[0], NULL);
	assert_settles(model);
	assert_int_equal(model_load(cable) + model_load(cable->peer), 0);
	drain(manager, cable, false);
	assert_true(model_load(cable));
}

TEST(a_drained_switch_carries_no_host_route)
{
	struct model_manager *manager = bring_up_tree(model);
	uint64_t before = model_routes_digest(model);

	drain(manager, model_port(model, "spine1", 0), true);
	for (int i = 0; i < 4; i++)
		assert_int_equal(model_load(&model->switches[i]->ports[5]), 0);
	drain(manager, model_port(model, "spine1", 0), false);
	assert_int_equal(model_routes_digest(model), before);
}

TEST(a_reroute_balances_the_tables_that_another_manager_left)
{
	struct problem problem;

	model_tree(model, 4, 2, 4);
	model_start_rival(model->hosts[1], 0, 1);
	assert_settles(model);
	model_kill(model->managers[0]);
	struct model_manager *manager = bring_up(model, NULL);

	assert_true(sm_reroute(manager->sm, &problem));
	model_wake(manager);
	assert_settles(model);
	assert_int_equal(model_load(model_port(model, "leaf1", 6)), 6);
}
