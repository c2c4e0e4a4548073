/* Several managers, ours and ones with OpenSM's manners. The model sees any second writer. */
#include "tests/core/scenes.h"

static struct model_manager *add_standby(struct model *model, int host, struct config *config)
{
	struct model_manager *standby = model_start(model->hosts[host], config);

	assert_settles(model);
	assert_condition(standby, CONDITION_STANDBY);
	assert_int_equal(sets(standby, 0), 0);
	return standby;
}

static struct model_manager *bring_up_master(struct model *model)
{
	usual_tree(model);
	return bring_up(model, model_priority(5));
}

static void assert_takes_over(struct model_manager *standby, uint64_t least, uint64_t most)
{
	assert_in_range(time_to_mastery(standby), least, most);
	assert_settles(standby->port->node->model);
	assert_int_equal(blocks(standby), 0);
}

TEST(a_standby_writes_nothing_and_names_the_master)
{
	struct model_manager *master = bring_up_master(model);
	struct model_manager *standby = add_standby(model, 7, NULL);

	assert_true(events(standby, EVENT_MANAGER, "host0"));
	assert_int_equal(events(master, EVENT_MANAGER, "host7"), 1);
	model_mark(standby);
	model_run(model, 300 * SECONDS);
	assert_int_equal(standby->log_count + sets(standby, 0), 0);
}

TEST(priority_wins_and_then_the_lower_guid)
{
	usual_tree(model);
	model_start(model->hosts[0], model_priority(1));
	model_start(model->hosts[9], model_priority(2));
	struct model_manager *best = model_start(model->hosts[4], model_priority(2));

	assert_settles(model);
	assert_true(model_is_master(best));
}

TEST(however_close_the_starts_there_is_one_writer)
{
	(void)model;
	for (uint64_t gap = 0; gap < 6000; gap += 150) {
		for (int first_priority = 0; first_priority <= 2; first_priority += 2) {
			struct model *race = model_create(gap);

			usual_tree(race);
			model_hosts_on(race);
			model_start(race->hosts[0], model_priority(first_priority));
			model_run(race, gap);
			model_start(race->hosts[11], model_priority(1));
			assert_converges(race, 2 * LIGHT_SWEEP);
			assert_true(model_is_master(race->managers[!first_priority]));
			model_destroy(race);
		}
	}
}

TEST(a_better_newcomer_is_handed_the_fabric)
{
	struct model_manager *old = bring_up_master(model);

	assert_takes_over(model_start(model->hosts[7], model_priority(9)), 0, 2 * SECONDS);
	assert_condition(old, CONDITION_STANDBY);
	assert_int_equal(sets(old, UMAD_SM_ATTR_SM_INFO), 1);
}

TEST(a_killed_master_is_replaced_within_two_seconds_and_returns)
{
	struct model_manager *master = bring_up_master(model);
	struct model_manager *standby = add_standby(model, 7, NULL);

	model_kill(master);
	assert_takes_over(standby, 0, 2 * SECONDS);
	assert_takes_over(model_start(model->hosts[0], model_priority(5)), 0, 2 * SECONDS);
}

TEST(a_master_whose_port_is_down_is_replaced_within_two_seconds)
{
	struct model_manager *master = bring_up_master(model);
	struct model_manager *standby = add_standby(model, 7, NULL);

	model_cut(model->hosts[0]);
	assert_in_range(time_to_mastery(standby), 0, 2 * SECONDS);
	assert_settles(model);
	model_mend(model->hosts[0]);
	assert_settles(model);
	assert_true(model_is_master(master));
}

TEST(a_stalled_master_gets_thirty_seconds_and_asks_before_its_next_set)
{
	struct model_manager *master = bring_up_master(model);
	struct model_manager *standby = add_standby(model, 7, NULL);

	model_cut(model_port(model, "leaf2", 4));
	model_run(model, MILLISECONDS);
	model_stall(master, true);
	assert_in_range(time_to_mastery(standby), 29 * SECONDS, 33 * SECONDS);
	assert_settles(model);
	model_stall(master, false);
	assert_converges(model, LIGHT_SWEEP);
	assert_true(model_is_master(master));
}

TEST(a_master_that_stalls_at_any_point_of_a_sweep_finishes_it)
{
	(void)model;
	for (uint64_t moment = 0; moment < 4000; moment += 100) {
		struct model *stall = model_create(1);

		usual_tree(stall);
		struct model_manager *manager = model_start(stall->hosts[0], NULL);

		model_run(stall, moment);
		model_stall(manager, true);
		model_run(stall, 5 * SECONDS);
		model_stall(manager, false);
		assert_settles(stall);
		model_destroy(stall);
	}
}

TEST(the_patience_with_a_silent_master_can_be_set)
{
	struct model_manager *master = bring_up_master(model);
	struct config *config = config_create();

	config->master_timeout = 5;
	struct model_manager *standby = add_standby(model, 7, config);

	model_stall(master, true);
	assert_takes_over(standby, 4 * SECONDS, 8 * SECONDS);
}

static enum model_fate lose_polls(struct model *model, struct model_mad *mad)
{
	(void)model;
	return mad_attribute(mad) == UMAD_SM_ATTR_SM_INFO ? FATE_LOSE : FATE_DELIVER;
}

TEST(lost_polls_and_a_broken_path_cause_no_takeover)
{
	bring_up_master(model);
	struct model_manager *standby = add_standby(model, 7, NULL);

	model->meddle = lose_polls;
	model_run(model, 10 * SECONDS);
	model->meddle = NULL;
	model_cut(model_port(model, "leaf2", 4));
	model_run(model, 90 * SECONDS);
	assert_settles(model);
	assert_int_equal(sets(standby, 0), 0);
}

TEST(two_standbys_never_wait_for_each_other)
{
	struct model_manager *master = bring_up_master(model);
	struct model_manager *worse = add_standby(model, 4, model_priority(1));
	struct model_manager *better = add_standby(model, 7, model_priority(2));

	model_kill(master);
	assert_takes_over(better, 0, 2 * SECONDS);
	assert_int_equal(sets(worse, 0), 0);
}

TEST(a_stalled_standby_is_not_waited_for_without_end)
{
	struct model_manager *master = bring_up_master(model);
	struct model_manager *worse = add_standby(model, 4, model_priority(1));

	model_stall(add_standby(model, 7, model_priority(2)), true);
	model_kill(master);
	assert_takes_over(worse, 0, 35 * SECONDS);
}

TEST(a_manager_that_has_waited_reads_the_fabric_again_before_it_takes_over)
{
	model_tree(model, 3, 1, 2);
	struct model_manager *master = bring_up(model, NULL);

	model_cut(model_port(model, "leaf0", 3));
	model_node(model, "leaf2")->mute = true;
	struct model_manager *newcomer = model_start(model->hosts[2], NULL);

	model_run(model, 5 * SECONDS);
	model_mend(model_port(model, "leaf0", 3));
	model_run(model, 5 * SECONDS);
	model_node(model, "leaf2")->mute = false;
	assert_converges(model, 60 * SECONDS);
	assert_true(model_is_master(master));
	assert_int_equal(sets(newcomer, 0), 0);
}

TEST(a_clean_stop_hands_over)
{
	struct model_manager *master = bring_up_master(model);
	struct model_manager *standby = add_standby(model, 7, NULL);

	assert_true(model_stop(master));
	assert_int_equal(sets(master, UMAD_SM_ATTR_SM_INFO), 1);
	assert_takes_over(standby, 0, 0);
}

TEST(a_master_that_steps_down_stays_down_until_it_is_needed)
{
	struct model_manager *master = bring_up_master(model);
	struct problem problem;

	assert_false(sm_hand_over(master->sm, &problem));
	struct model_manager *standby = add_standby(model, 7, NULL);

	assert_true(sm_hand_over(master->sm, &problem));
	model_wake(master);
	assert_takes_over(standby, 0, SECONDS);
	model_run(model, 120 * SECONDS);
	assert_true(model_is_master(standby));
	model_kill(standby);
	assert_takes_over(master, 0, 2 * SECONDS);
}

static enum model_fate lose_handovers(struct model *model, struct model_mad *mad)
{
	return mad_method(mad) == UMAD_METHOD_SET ? lose_polls(model, mad) : FATE_DELIVER;
}

TEST(a_handover_that_is_lost_leaves_one_master)
{
	bring_up_master(model);
	model->meddle = lose_handovers;
	struct model_manager *better = model_start(model->hosts[7], model_priority(9));

	model_run(model, 5 * SECONDS);
	model->meddle = NULL;
	model_run(model, 2 * LIGHT_SWEEP);
	assert_settles(model);
	assert_true(model_is_master(better));
}

TEST(two_fabrics_cabled_together_end_with_one_master_and_no_lid_twice)
{
	model_tree(model, 2, 1, 2);
	model_ring(model, 3, 2);
	model_hosts_on(model);
	struct model_manager *worse = model_start(model->hosts[0], model_priority(1));
	struct model_manager *better = model_start(model->hosts[5], model_priority(2));

	assert_settles(model);
	assert_true(model_is_master(worse) && model_is_master(better));
	model_link(model_node(model, "leaf1"), model_node(model, "switch2"));
	assert_converges(model, LIGHT_SWEEP);
	assert_true(model_is_master(better));
}

TEST(each_half_of_a_cut_fabric_has_a_master_until_they_meet_again)
{
	model_tree(model, 3, 1, 2);
	struct model_manager *master = bring_up(model, model_priority(5));
	struct model_manager *standby = add_standby(model, 4, NULL);

	model_cut(model_port(model, "leaf0", 3));
	assert_in_range(time_to_mastery(standby), 0, 2 * SECONDS);
	assert_settles(model);
	model_mend(model_port(model, "leaf0", 3));
	assert_converges(model, LIGHT_SWEEP);
	assert_true(model_is_master(master));
}

TEST(a_new_master_keeps_the_prefix_and_lmc_that_it_finds)
{
	struct config *config = model_priority(5);

	config->lmc = 1;
	config->subnet_prefix = UINT64_C(0xfec0000000000007);
	usual_tree(model);
	struct model_manager *master = bring_up(model, config);
	struct model_manager *standby = add_standby(model, 7, NULL);

	model_kill(master);
	assert_takes_over(standby, 0, 2 * SECONDS);
	struct model_port *newcomer = model_add_host(model_node(model, "leaf2"));

	assert_settles(model);
	assert_int_equal(newcomer->set.prefix, UINT64_C(0xfec0000000000007));
	assert_int_equal(newcomer->set.lmc, 1);
	assert_true(model_logged(standby, "prefix") && model_logged(standby, "lmc"));
}

static struct model_manager *bring_up_rival(struct model *model, uint8_t priority, uint64_t key)
{
	model_hosts_on(model);
	struct model_manager *rival = model_start_rival(model->hosts[0], priority, key);

	assert_settles(model);
	return rival;
}

TEST(beside_opensm_it_stands_by_takes_over_and_goes_back)
{
	usual_tree(model);
	struct model_manager *rival = bring_up_rival(model, 3, 1);
	struct model_manager *ours = add_standby(model, 7, NULL);

	model_reconfigure(ours, model_priority(9));
	assert_in_range(time_to_mastery(ours), 0, LIGHT_SWEEP);
	model_run(model, 120 * SECONDS);
	assert_settles(model);
	assert_false(model_is_master(rival));
	model_reconfigure(ours, model_priority(0));
	assert_in_range(time_to_mastery(rival), 0, LIGHT_SWEEP);
	assert_settles(model);
}

TEST(a_better_opensm_is_handed_the_fabric_and_outlived)
{
	struct model_manager *ours = bring_up_master(model);
	struct model_manager *rival = model_start_rival(model->hosts[7], 9, 1);

	assert_in_range(time_to_mastery(rival), 0, 2 * LIGHT_SWEEP);
	assert_settles(model);
	model_kill(rival);
	assert_in_range(time_to_mastery(ours), 0, 2 * SECONDS);
	assert_settles(model);
}

TEST(a_master_with_another_sm_key_is_not_fought)
{
	usual_tree(model);
	bring_up_rival(model, 0, 0x77);
	struct model_manager *ours = add_standby(model, 7, model_priority(9));

	model_run(model, 120 * SECONDS);
	assert_int_equal(sets(ours, 0), 0);
	assert_in_range(events(ours, EVENT_MANAGER, "SM_Key"), 1, 2);
}

enum { SITE_M_KEY = 0x5ec2e7 };

static struct model_manager *start_old_opensm(struct model_port *port, uint8_t priority,
					      uint64_t m_key)
{
	struct model_manners manners = {
		.priority = priority, .sm_key = 1, .m_key = m_key, .hides_sm_key = true
	};

	return model_start_rival_as(port, manners);
}

static struct config *with_m_key(uint8_t priority, uint64_t m_key)
{
	struct config *config = model_priority(priority);

	config->m_key = m_key;
	return config;
}

TEST(a_better_master_that_shows_no_sm_key_is_handed_our_half)
{
	model_tree(model, 2, 1, 2);
	model_ring(model, 3, 2);
	struct model_manager *ours = bring_up(model, model_priority(1));
	struct model_manager *rival = start_old_opensm(model->hosts[5], 10, 0);

	model_run(model, LIGHT_SWEEP);
	assert_true(model_is_master(ours) && model_is_master(rival));
	struct model_port *joint =
		model_link(model_node(model, "leaf1"), model_node(model, "switch2"));

	model_run(model, 2 * LIGHT_SWEEP);
	assert_condition(ours, CONDITION_STANDBY);
	assert_int_equal(sets(ours, UMAD_SM_ATTR_SM_INFO), 1);
	assert_int_equal(joint->state, PORT_ACTIVE);
}

static void migrate_and_go_back(struct model *model, uint64_t m_key)
{
	struct problem problem;

	usual_tree(model);
	model_hosts_on(model);
	struct model_manager *rival = start_old_opensm(model->hosts[0], 10, m_key);

	assert_settles(model);
	struct model_manager *ours = add_standby(model, 7, with_m_key(1, m_key));

	model_run(model, 120 * SECONDS);
	assert_int_equal(sets(ours, 0), 0);
	model_reconfigure(ours, with_m_key(11, m_key));
	assert_in_range(time_to_mastery(ours), 0, LIGHT_SWEEP);
	assert_settles(model);
	assert_int_equal(model_logged(ours, "has handed over"), 1);
	assert_true(sm_hand_over(ours->sm, &problem));
	model_wake(ours);
	assert_in_range(time_to_mastery(rival), 0, SECONDS);
	assert_settles(model);
	assert_int_equal(model_logged(ours, "SM_Key"), 0);
}

TEST(beside_a_manager_that_shows_no_sm_key_the_migration_works)
{
	migrate_and_go_back(model, 0);
}

TEST(beside_a_manager_that_shows_no_sm_key_the_migration_works_under_an_m_key)
{
	migrate_and_go_back(model, SITE_M_KEY);
}

TEST(a_standby_with_a_new_m_key_leaves_a_master_that_shows_no_sm_key_alone)
{
	usual_tree(model);
	start_old_opensm(model->hosts[0], 10, 0);
	assert_settles(model);
	struct model_manager *ours = add_standby(model, 7, with_m_key(1, SITE_M_KEY));

	model_run(model, 120 * SECONDS);
	assert_int_equal(sets(ours, 0), 0);
}

static void assert_hands_to_better_newcomer(struct model *model, uint64_t m_key)
{
	usual_tree(model);
	struct model_manager *ours = bring_up(model, with_m_key(5, m_key));

	assert_in_range(time_to_mastery(start_old_opensm(model->hosts[7], 9, m_key)), 0,
			2 * LIGHT_SWEEP);
	assert_settles(model);
	assert_condition(ours, CONDITION_STANDBY);
}

TEST(a_better_standby_that_shows_no_sm_key_is_handed_the_fabric)
{
	assert_hands_to_better_newcomer(model, 0);
}

TEST(a_better_standby_that_shows_no_sm_key_but_has_our_m_key_is_handed_the_fabric)
{
	assert_hands_to_better_newcomer(model, SITE_M_KEY);
}

TEST(a_manager_that_shows_neither_key_never_gets_a_protected_fabric)
{
	struct problem problem;

	usual_tree(model);
	struct model_manager *ours = bring_up(model, with_m_key(5, SITE_M_KEY));

	start_old_opensm(model->hosts[7], 15, 0);
	model_run(model, 120 * SECONDS);
	assert_condition(ours, CONDITION_UP);
	assert_false(sm_hand_over(ours->sm, &problem));
	assert_int_equal(sets(ours, UMAD_SM_ATTR_SM_INFO), 0);
	assert_true(model_logged(ours, "neither our SM_Key nor our M_Key"));
	model_kill(ours);
	model_run(model, 120 * SECONDS);
	assert_in_range(time_to_mastery(model_start(model->hosts[0], with_m_key(5, SITE_M_KEY))), 0,
			2 * SECONDS);
}

/* Sends a Set as the sminfo tool does, and returns its status, or -1 if it is not answered. */
static int order(struct model_port *from, const struct model_manager *to, enum sm_control control,
		 uint64_t sm_key, uint64_t m_key)
{
	struct model_mad *mad = model_request(from, UMAD_CLASS_SUBN_LID_ROUTED, UMAD_METHOD_SET,
					      UMAD_SM_ATTR_SM_INFO, MAD_SIZE);
	struct umad_smp *smp = (struct umad_smp *)mad->bytes;

	mad->dlid = to->port->set.lid;
	smp->attr_mod = htobe32(control);
	smp->mkey = htobe64(m_key);
	set_field64(smp->data, IB_SMINFO_KEY_F, sm_key);
	const struct model_mad *answer = model_ask(mad);

	return answer ? mad_status(answer) : -1;
}

TEST(an_order_without_an_sm_key_needs_only_the_m_key)
{
	usual_tree(model);
	bring_up(model, with_m_key(5, SITE_M_KEY));
	struct model_manager *standby = add_standby(model, 7, with_m_key(0, SITE_M_KEY));

	assert_int_equal(order(model->hosts[3], standby, SM_DISABLE, 0, 0), -1);
	assert_int_equal(order(model->hosts[3], standby, SM_DISABLE, 0x77, SITE_M_KEY),
			 UMAD_STATUS_INVALID_ATTR_VALUE);
	assert_int_equal(order(model->hosts[3], standby, SM_DISABLE, 0, SITE_M_KEY), 0);
}

TEST(with_sm_key_0_any_other_is_accepted)
{
	struct config *config = model_priority(1), *other = model_priority(9);

	config->sm_key = 0;
	other->sm_key = 0x77;
	usual_tree(model);
	struct model_manager *first = bring_up(model, config);

	assert_takes_over(model_start(model->hosts[7], other), 0, 2 * SECONDS);
	assert_int_equal(order(model->hosts[3], first, SM_DISABLE, 0x78, 0), 0);
	assert_int_equal(model_logged(first, "SM_Key"), 0);
}

static enum model_fate lose_node_info(struct model *model, struct model_mad *mad)
{
	(void)model;
	return mad_attribute(mad) == UMAD_SM_ATTR_NODE_INFO ? FATE_LOSE : FATE_DELIVER;
}

/* OpenSM asks within 3 ms of the trap that a start raises, and may then hand over at once. */
TEST(a_manager_answers_before_it_has_read_its_own_port)
{
	model_kill(bring_up_tree(model));
	model->meddle = lose_node_info;
	struct model_manager *ours = model_start(model->hosts[7], model_priority(9));
	struct model_mad *get = model_request(model->hosts[0], UMAD_CLASS_SUBN_DIRECTED_ROUTE,
					      UMAD_METHOD_GET, UMAD_SM_ATTR_SM_INFO, MAD_SIZE);

	assert_true(model_aim(get, ours->port));
	const struct model_mad *answer = model_ask(get);

	assert_non_null(answer);
	assert_int_equal(mad_status(answer), 0);
	assert_int_equal(field64(answer->bytes + SMP_DATA, IB_SMINFO_GUID_F), ours->port->guid);
	assert_int_equal(field(answer->bytes + SMP_DATA, IB_SMINFO_PRIO_F), 9);
	assert_int_equal(field(answer->bytes + SMP_DATA, IB_SMINFO_STATE_F), SM_DISCOVERING);
	assert_int_equal(order(model->hosts[0], ours, SM_HANDOVER, 1, 0), 0);
	model_run(model, 5 * SECONDS);
	assert_int_equal(sets(ours, 0), 0);
	model->meddle = NULL;
	assert_converges(model, LIGHT_SWEEP);
	assert_condition(ours, CONDITION_UP);
}

TEST(tables_with_a_credit_loop_are_replaced_and_the_log_says_why)
{
	model_ring(model, 7, 1);
	model_kill(bring_up_rival(model, 0, 1));
	struct model_manager *ours = model_start(model->hosts[3], NULL);

	assert_settles(model);
	assert_int_equal(events(ours, EVENT_ROUTING, "credit loop"), 1);
}

TEST(tables_with_a_hole_are_mended_and_the_log_says_why)
{
	model_kill(bring_up_tree(model));
	model_set_lft(model_node(model, "leaf2"), model->hosts[1]->set.lid, 255);
	struct model_manager *manager = model_start(model->hosts[0], NULL);

	assert_settles(model);
	assert_int_equal(events(manager, EVENT_ROUTING, ""), 1);
}
