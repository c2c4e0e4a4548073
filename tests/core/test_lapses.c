/* Rare orders of events that once left a port down, moved a LID or let a standby write. */
#include "tests/config/files.h"
#include "tests/core/scenes.h"

TEST(a_silent_host_that_is_replaced_unseen_gives_way_to_the_new_one)
{
	struct model_manager *manager = bring_up_tree(model);
	struct model_port *old = model->hosts[4], *socket = old->peer;

	model_reset(old->node);
	run_until_smp(model, NULL, old->node, UMAD_METHOD_GET, UMAD_SM_ATTR_PORT_INFO);
	old->node->mute = true;
	run_until_logged(manager, "has stopped answering");
	model_unplug(old);
	model_connect(&model_add(model, MODEL_ADAPTER, 1, "successor")->ports[1], socket);
	assert_converges(model, 3 * LIGHT_SWEEP);
	assert_condition(manager, CONDITION_UP);
}

TEST(a_two_port_host_that_loses_a_link_while_it_is_asked_comes_back)
{
	usual_tree(model);
	struct model_node *host = model_add(model, MODEL_ADAPTER, 2, "twin");

	model_link(host, model->switches[1]);
	model_link(host, model->switches[2]);
	struct model_manager *manager = bring_up(model, NULL);

	model_cut(&host->ports[2]);
	assert_settles(model);
	model_mend(&host->ports[2]);
	run_until_smp(model, NULL, host, UMAD_METHOD_GET, UMAD_SM_ATTR_PKEY_TABLE);
	model_cut(&host->ports[2]);
	model_run(model, 300 * MILLISECONDS);
	model_mend(&host->ports[2]);
	assert_converges(model, LIGHT_SWEEP);
	assert_condition(manager, CONDITION_UP);
}

/* The model fails the test if the running host is given another LID. */
TEST(a_host_that_is_silent_at_a_takeover_keeps_its_lid_from_a_newcomer)
{
	struct model_manager *first = bring_up_tree(model);
	struct model_port *silent = model->hosts[4];
	uint16_t lid = silent->set.lid;

	model_kill(first);
	silent->node->mute = true;
	struct model_port *newcomer = model_add_host(model->switches[0]);
	struct model_manager *second = model_start(model->hosts[1], NULL);

	run_until_logged(second, "subnet degraded");
	assert_int_not_equal(newcomer->set.lid, lid);
	silent->node->mute = false;
	assert_converges(model, LIGHT_SWEEP);
	assert_int_equal(silent->set.lid, lid);
}

/* The model fails the test at a second writer. */
TEST(a_master_that_hands_over_at_once_writes_no_more_congestion_control)
{
	usual_tree(model);
	struct model_manager *first =
		model_start(model->hosts[0], config_of("[congestion]\nthreshold = 15\n"));

	run_until_logged(first, "SUBNET UP");
	model_start(model->hosts[5], config_of("priority = 1\n[congestion]\nthreshold = 15\n"));
	model_run(model, LIGHT_SWEEP);
	assert_settles(model);
	assert_condition(first, CONDITION_STANDBY);
}

TEST(a_master_that_is_stopped_in_mid_sweep_does_not_say_up)
{
	struct model_manager *manager = bring_up_tree(model);
	struct model_port *newcomer = model_add_host(model->switches[1]);

	run_until_state(newcomer, PORT_ARMED);
	assert_true(model_stop(manager));
	assert_int_not_equal(newcomer->state, PORT_ACTIVE);
	assert_null(model_broken_rule(model));
}

static enum model_fate refuse_tables(struct model *model, struct model_mad *mad)
{
	if (mad->fate == FATE_FEIGN)
		put_be(mad->bytes + 4, 2, UMAD_SMP_DIRECTION | UMAD_STATUS_INVALID_ATTR_VALUE);
	return is_manager_set(mad, UMAD_SM_ATTR_LINEAR_FT) && mad->to->node == model->context
		       ? FATE_FEIGN
		       : FATE_DELIVER;
}

TEST(a_new_switch_that_refuses_its_table_gets_no_active_link)
{
	usual_tree(model);
	struct model_node *spine = model->context = model_node(model, "spine1");

	model_make_stale(spine);
	model->meddle = refuse_tables;
	struct model_manager *manager = model_start(model->hosts[0], NULL);

	run_until_logged(manager, "subnet degraded");
	for (int number = 1; number <= spine->port_count; number++)
		assert_int_not_equal(spine->ports[number].state, PORT_ACTIVE);
	assert_true(model_reaches(model->hosts[0], model->hosts[11], 0xffff));
	model->meddle = NULL;
	assert_converges(model, LIGHT_SWEEP);
}

/* Its discovery waits for a mute host, and meanwhile its link returns to a managed fabric. */
TEST(a_newcomer_that_an_unknown_master_polls_looks_again_before_it_writes)
{
	usual_tree(model);
	model->hosts[1]->node->mute = true;
	struct model_manager *first = model_start(model->hosts[0], NULL);

	run_until_logged(first, "now master");
	model->hosts[2]->node->mute = true;
	model_cut(model->hosts[0]);
	struct model_manager *second = model_start(model->hosts[6], model_priority(1));

	model->hosts[1]->node->mute = model->hosts[2]->node->mute = false;
	run_until_logged(second, "now master");
	model_mend(model->hosts[0]);
	assert_converges(model, LIGHT_SWEEP);
	assert_int_equal(model->violations[RULE_WRITERS_MET].count, 0);
	assert_true(model_is_master(second));
}

/*
 * Armed links pass for running ones at a takeover. A reload then starts the sweep again,
 * which finds that they are not. The LFT that the switch has from elsewhere could close a loop.
 */
TEST(a_switch_that_was_left_armed_gets_its_table_before_its_links)
{
	usual_tree(model);
	struct model_node *spine = model_node(model, "spine1");
	struct model_manager *first = model_start(model->hosts[0], NULL);

	model_make_stale(spine);
	run_until_state(&spine->ports[1], PORT_ARMED);
	model_kill(first);
	struct model_manager *second = model_start(model->hosts[3], NULL);

	run_until_smp(model, NULL, spine, UMAD_METHOD_SET, UMAD_SM_ATTR_PORT_INFO);
	model_reconfigure(second, config_of("lmc = 0\n"));
	run_until_smp(model, NULL, spine, UMAD_METHOD_SET, UMAD_SM_ATTR_LINEAR_FT);
	for (int number = 1; number <= spine->port_count; number++)
		assert_int_not_equal(spine->ports[number].state, PORT_ACTIVE);
	assert_converges(model, LIGHT_SWEEP);
	assert_condition(second, CONDITION_UP);
}

/* Short stalls make the check of its own port and the next try fall due at the same moments. */
TEST(a_mute_neighbour_is_tried_again_whatever_else_is_due)
{
	usual_tree(model);
	model_node(model, "leaf0")->mute = true;
	struct model_manager *manager = model_start(model->hosts[0], NULL);

	model_run(model, 20500 * MILLISECONDS);
	for (int stall = 0; stall < 12; stall++) {
		model_stall(manager, true);
		model_run(model, 990 * MILLISECONDS);
		model_stall(manager, false);
		model_run(model, 10 * MILLISECONDS);
	}
	model_node(model, "leaf0")->mute = false;
	assert_converges(model, 2 * LIGHT_SWEEP);
	assert_condition(manager, CONDITION_UP);
}

TEST(polls_from_a_hidden_manager_do_not_keep_a_new_master_from_finishing)
{
	usual_tree(model);
	struct model_node *leaf = model_node(model, "leaf3");

	leaf->mute = true;
	run_until_logged(model_start(model->hosts[0], NULL), "subnet degraded");
	struct model_manager *second = model_start(model->hosts[3], model_priority(1));

	for (int poll = 0; poll < 100; poll++) {
		struct model_mad *mad =
			model_request(model->hosts[9], UMAD_CLASS_SUBN_DIRECTED_ROUTE,
				      UMAD_METHOD_GET, UMAD_SM_ATTR_SM_INFO, MAD_SIZE);

		leaf->mute = false;
		assert_true(model_aim(mad, model->hosts[3]));
		leaf->mute = true;
		model_send(mad);
		model_run(model, 190 * MILLISECONDS);
	}
	assert_int_equal(model_logged(second, "subnet degraded"), 1);
}

TEST(a_stored_lid_is_not_given_back_while_a_mute_host_may_be_running_with_it)
{
	usual_tree(model);
	struct model_manager *first = model_start(model->hosts[0], NULL);

	assert_settles(model);
	uint16_t lid = model->hosts[1]->set.lid;

	model_kill(first);
	for (size_t i = 0; i < model->node_count; i++)
		model_reset(model->nodes[i]);
	model_power(model->hosts[1]->node, false);
	model_run(model, 2 * model->train_time);
	struct model_manager *second = model_start(model->hosts[3], NULL);

	assert_settles(model);
	assert_int_equal(model->hosts[2]->set.lid, lid);
	model_kill(second);
	model_power(model->hosts[1]->node, true);
	model_run(model, 2 * model->train_time);
	model->hosts[2]->node->mute = true;
	run_until_logged(model_start(model->hosts[0], NULL), "subnet degraded");
	model->hosts[2]->node->mute = false;
	assert_converges(model, LIGHT_SWEEP);
	assert_int_equal(model->hosts[2]->set.lid, lid);
}

TEST(a_first_sweep_that_has_waited_long_looks_whether_another_master_has_come)
{
	usual_tree(model);
	struct model_manager *first = model_start(model->hosts[0], NULL);

	run_until_logged(first, "now master");
	model->hosts[1]->node->mute = true;
	model_run(model, 100 * MILLISECONDS);
	model->hosts[0]->set.sm_lid = 40;
	assert_converges(model, LIGHT_SWEEP);
	assert_int_equal(model_logged(first, "another manager has written to host0"), 1);
}

/* switch3 still sends the absent host's LID to switch2, which has lost its own entry for it. */
TEST(an_absent_lid_is_not_routed_into_a_silent_switch)
{
	model_ring(model, 5, 1);
	model->train_time = 0;
	model_kill(bring_up(model, config_of("routing = minhop")));
	struct model_node *blank = model_node(model, "switch2");
	unsigned int lid = model->hosts[2]->set.lid;

	model_cut(model->hosts[2]);
	model_reset(blank);
	model_node(model, "switch3")->mute = true;
	model_start(model->hosts[0], config_of("routing = minhop"));
	model_run(model, 5 * SECONDS);
	assert_int_equal(model_port(model, "switch2", 2)->state, PORT_ACTIVE);
	assert_int_equal(model_lft(blank, lid), 255);
}
