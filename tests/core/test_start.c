/* Cold starts: shapes of fabric, LIDs, capacity, and rest. */
#include "tests/core/scenes.h"

TEST(two_hosts_back_to_back)
{
	model_pair(model);
	bring_up(model, NULL);
}

TEST(one_switch)
{
	model_tree(model, 1, 0, 4);
	bring_up(model, NULL);
}

TEST(a_three_level_tree)
{
	model_tree3(model, 4, 3, 3, 3, 2);
	bring_up(model, NULL);
}

TEST(parallel_cables_share_the_load)
{
	model_tree(model, 2, 1, 6);
	struct model_port *second =
		model_link(model_node(model, "leaf0"), model_node(model, "spine0"));

	model_link(model_node(model, "leaf1"), model_node(model, "spine0"));
	bring_up(model, NULL);
	assert_int_equal(model_load(second), 3);
}

TEST(each_port_of_an_adapter_and_a_router_gets_a_lid)
{
	usual_tree(model);
	struct model_node *dual = model_add(model, MODEL_ADAPTER, 3, "dual");
	struct model_node *router = model_add(model, MODEL_ROUTER, 2, "router");

	model_link(dual, model_node(model, "leaf0"));
	model_link(dual, model_node(model, "leaf1"));
	model_link(router, model_node(model, "spine0"));
	bring_up(model, NULL);
	assert_true(model_reaches(&dual->ports[1], &dual->ports[2], 0xffff));
	assert_true(model_reaches(&dual->ports[2], &router->ports[1], 0xffff));
	assert_int_equal(dual->ports[3].set.lid, 0);
}

TEST(another_subnet_behind_an_adapter_is_left_alone)
{
	model_tree(model, 1, 0, 1);
	struct model_node *dual = model_add(model, MODEL_ADAPTER, 2, "dual");
	struct model_node *other = model_add(model, MODEL_SWITCH, 4, "other");

	model_link(dual, model_node(model, "leaf0"));
	model_link(dual, other);
	bring_up(model, NULL);
	assert_int_equal(dual->ports[2].state, PORT_INIT);
	assert_int_equal(other->ports[0].set.lid, 0);
}

TEST(the_manager_may_run_on_a_switch)
{
	usual_tree(model);
	model_hosts_on(model);
	model_node(model, "spine0")->enhanced_port0 = true;
	model_start(model_port(model, "spine0", 0), NULL);
	assert_settles(model);
}

TEST(minhop_reaches_every_pair)
{
	struct config *config = config_create();

	config->routing = ROUTE_MINHOP;
	model_graph(model, 9, 6, 12);
	bring_up(model, config);
}

TEST(a_node_beyond_63_hops_is_named)
{
	model_ring(model, 66, 0);
	struct model_port *host = model_add_host(model->switches[0]);

	model_unplug(&model->switches[0]->ports[2]);
	struct model_manager *manager = model_start(host, NULL);

	model_node(model, "switch63")->excused = true;
	assert_settles(model);
	assert_condition(manager, CONDITION_DEGRADED);
	assert_int_equal(events(manager, EVENT_FAULT, "switch62"), 1);
}

TEST(a_link_that_is_down_at_the_start_is_waited_for)
{
	usual_tree(model);
	model_cut(model->hosts[0]);
	struct model_manager *manager = model_start(model->hosts[0], NULL);

	model_run(model, 60 * SECONDS);
	assert_condition(manager, CONDITION_NO_LINK);
	assert_in_range(manager->log_count, 1, 2);
	model_mend(model->hosts[0]);
	assert_settles(model);
}

TEST(subnet_up_is_said_only_when_it_is_true)
{
	usual_tree(model);
	struct model_manager *manager = model_start(model->hosts[0], NULL);

	while (!model_logged(manager, "SUBNET UP"))
		assert_true(model_step(model, 10 * SECONDS));
	assert_null(model_verify(model));
}

TEST(subnet_up_waits_for_a_link_that_was_restarted)
{
	usual_tree(model);
	model->train_time = 5 * SECONDS;
	model->hosts[4]->peer->vl_cap = 2;
	struct model_manager *manager = model_start(model->hosts[0], NULL);

	while (!model_logged(manager, "SUBNET UP"))
		assert_true(model_step(model, 10 * SECONDS));
	assert_int_equal(model->hosts[4]->state, PORT_ACTIVE);
}

TEST(a_cold_start_sets_each_port_at_most_twice)
{
	usual_tree(model);
	struct model_manager *manager = model_start(model->hosts[0], NULL);
	uint64_t links = 12 + 8, switches = 6;

	assert_settles(model);
	assert_in_range(sets(manager, UMAD_SM_ATTR_PORT_INFO), 1, 4 * links + switches);
	assert_int_equal(blocks(manager), switches);
}

/* It takes several turns of the loop to number, visit and store this many ports. */
TEST(a_large_fabric_is_numbered_leaf_by_leaf_and_stored_whole)
{
	enum { LEAVES = 43, HOSTS = 100 };
	struct problem problem;
	struct stored stored;

	model_tree(model, LEAVES, 1, HOSTS);
	struct model_manager *manager = model_start(model->hosts[0], NULL);

	assert_settles(model);
	assert_true(stored_decode(&stored, "state", manager->state, manager->state_size, &problem));
	for (size_t i = 0; i < model->host_count; i++) {
		assert_int_equal(model->hosts[i]->set.lid, 1 + i + i / HOSTS);
		assert_int_equal(guid2lid_find(&stored.lids, model->hosts[i]->guid),
				 model->hosts[i]->set.lid);
	}
	stored_free(&stored);
}

TEST(valid_lids_are_kept_and_others_replaced)
{
	usual_tree(model);
	model->hosts[1]->set.lid = 700;
	model->hosts[2]->set.lid = model->hosts[7]->set.lid = 90;
	model->hosts[3]->set.lid = 0xffff;
	model->hosts[4]->set.lid = 0xc001;
	bring_up(model, NULL);
	assert_int_equal(model->hosts[1]->set.lid, 700);
	assert_true(model->hosts[2]->set.lid == 90 || model->hosts[7]->set.lid == 90);
}

TEST(a_host_that_was_away_over_a_restart_gets_its_lid_back)
{
	struct model_manager *manager = bring_up_tree(model);
	uint16_t lid = model->hosts[4]->set.lid;

	model_power(model->hosts[4]->node, false);
	assert_settles(model);
	model_kill(manager);
	struct model_port *newcomer = model_add_host(model_node(model, "leaf1"));

	model_start(model->hosts[0], NULL);
	assert_settles(model);
	assert_int_not_equal(newcomer->set.lid, lid);
	model_power(model->hosts[4]->node, true);
	assert_settles(model);
	assert_int_equal(model->hosts[4]->set.lid, lid);
}

TEST(an_lmc_gives_each_host_an_aligned_range)
{
	struct config *config = config_create();

	config->lmc = 2;
	usual_tree(model);
	bring_up(model, config);
	for (size_t i = 0; i < model->host_count; i++)
		assert_int_equal(model->hosts[i]->set.lmc, 2);
	assert_int_equal(model->switches[0]->ports[0].set.lmc, 0);
}

TEST(lids_stay_below_the_smallest_table)
{
	model_tree(model, 5, 2, 11);
	model_node(model, "spine1")->lft_cap = 64;
	model->hosts[9]->set.lid = 5000;
	model->tolerated = 1 << RULE_LID_FORGOTTEN;
	bring_up(model, NULL);
}

TEST(running_out_of_lids_is_a_clear_error)
{
	size_t active = 0;

	model_tree(model, 2, 1, 32);
	model_node(model, "spine0")->lft_cap = 64;
	struct model_manager *manager = model_start(model->hosts[0], NULL);

	assert_true(model_settle(model));
	for (size_t i = 0; i < model->host_count; i++) {
		model->hosts[i]->node->excused = model->hosts[i]->state != PORT_ACTIVE;
		active += model->hosts[i]->state == PORT_ACTIVE;
	}
	assert_int_equal(active, 63 - 3);
	assert_settles(model);
	assert_condition(manager, CONDITION_DEGRADED);
	assert_int_equal(events(manager, EVENT_FAULT, "no LID"), 4);
	assert_int_equal(model_logged(manager, "SUBNET UP"), 0);
}

TEST(at_rest_it_is_silent_and_writes_nothing)
{
	struct model_manager *manager = bring_up_tree(model);

	model_run(model, 600 * SECONDS);
	assert_int_equal(manager->log_count, 0);
	assert_int_equal(manager->saves, 0);
	assert_int_equal(model_sent(manager, 0, UMAD_METHOD_SET, 0), 0);

	/* Its own port twice a second, and each switch every ten. */
	assert_in_range(smps(manager), 60 * 6, 2 * 600 + 61 * 6);
	assert_in_range(manager->wakeups, 1, 10 * 600);
}

TEST(a_clean_stop_leaves_the_fabric_running)
{
	struct model_manager *manager = bring_up_tree(model);

	assert_true(model_stop(manager));
	assert_int_equal(sets(manager, 0), 0);
	assert_true(model_reaches(model->hosts[1], model->hosts[11], 0xffff));
}

static struct config *dry_run(void)
{
	struct config *config = config_create();

	config->dry_run = true;
	return config;
}

TEST(a_dry_run_on_a_cold_fabric_sends_only_gets)
{
	usual_tree(model);
	struct model_manager *manager = model_start(model->hosts[0], dry_run());

	assert_true(model_settle(model));
	assert_condition(manager, CONDITION_DRY_RUN_ENDED);
	assert_null(model_broken_rule(model));
	assert_int_equal(model->last_set_at, 0);
	assert_int_equal(model_logged(manager, "SUBNET UP"), 0);
}

TEST(a_dry_run_beside_a_master_goes_unnoticed)
{
	struct model_manager *master = bring_up_tree(model);
	struct model_manager *rehearsal = model_start(model->hosts[5], dry_run());

	assert_settles(model);
	assert_condition(rehearsal, CONDITION_DRY_RUN_ENDED);
	assert_true(model_sent(rehearsal, 0, UMAD_METHOD_GET, UMAD_SM_ATTR_LINEAR_FT));
	assert_int_equal(master->log_count, 0);
}
