/* M_Keys on the model: set, changed, removed, and lost. */
#include "tests/config/files.h"
#include "tests/model/testing.h"

enum { FIRST_KEY = 0x5ec2e701, SECOND_KEY = 0x5ec2e702 };

static struct config *keyed(unsigned int key, unsigned int level)
{
	return config_of("m-key = %u\nm-key-protection = %u", key, level);
}

static void assert_key_everywhere(const struct model *model, uint64_t key, unsigned int level)
{
	for (size_t i = 0; i < model->node_count; i++) {
		const struct model_node *node = model->nodes[i];
		const struct model_settings *set = &node->ports[node->kind != MODEL_SWITCH].set;

		assert_int_equal(set->m_key, key);
		assert_int_equal(set->protection, key ? level : 0);
		assert_int_equal(set->lease, key ? 60 : 0);
	}
}

static struct model_manager *start_keyed(struct model *model, unsigned int level)
{
	model_tree(model, 2, 1, 2);
	struct model_manager *manager = model_start(model->hosts[0], keyed(FIRST_KEY, level));
	assert_settles(model);
	assert_key_everywhere(model, FIRST_KEY, level);
	return manager;
}

static void forget_state(struct model_manager *manager)
{
	free(manager->state);
	manager->state = NULL;
	manager->state_size = 0;
}

TEST(a_key_is_changed_and_removed_by_reload_and_is_never_logged)
{
	struct model_manager *manager = start_keyed(model, 2);

	for (unsigned int level = 0; level <= 3; level++) {
		model_reconfigure(manager, keyed(SECOND_KEY + level, level));
		assert_settles(model);
		model_reset(model->hosts[3]->node);
		assert_settles(model);
		assert_key_everywhere(model, SECOND_KEY + level, level);
	}
	model_reconfigure(manager, config_create());
	assert_settles(model);
	assert_key_everywhere(model, 0, 0);
	assert_int_equal(model_logged(manager, "5ec2e7") + model_logged(manager, "15898314"), 0);
}

TEST(a_key_is_changed_and_removed_across_restarts)
{
	struct model_manager *manager = start_keyed(model, 3);

	model_kill(manager);
	model_start(model->hosts[0], keyed(SECOND_KEY, 3));
	assert_converges(model, 30 * SECONDS);
	assert_key_everywhere(model, SECOND_KEY, 3);
	model_kill(manager);
	model_start(model->hosts[0], NULL);
	assert_converges(model, 30 * SECONDS);
	assert_key_everywhere(model, 0, 0);
}

TEST(a_crash_in_the_midst_of_a_change_locks_nobody_out)
{
	struct model_manager *manager = start_keyed(model, 2);

	for (unsigned int mads = 1; mads < 12; mads++) {
		manager->crash_after = mads;
		model_reconfigure(manager, keyed(SECOND_KEY + 2 * mads, 2));
		model_run(model, SECONDS);
		if (model_is_running(manager))
			model_kill(manager);
		manager->crash_after = 0;
		model_start(model->hosts[0], keyed(SECOND_KEY + 2 * mads + 1, 2));
		assert_converges(model, 30 * SECONDS);
		assert_key_everywhere(model, SECOND_KEY + 2 * mads + 1, 2);
	}
}

TEST(a_change_survives_lost_answers)
{
	struct model_manager *manager = start_keyed(model, 2);

	for (unsigned int round = 0; round < 20; round++) {
		model->noise[FATE_LOSE] = 150;
		model_reconfigure(manager, keyed(SECOND_KEY + round, 1 + round % 2));
		model_run(model, 2 * SECONDS);
		model->noise[FATE_LOSE] = 0;
		assert_converges(model, 30 * SECONDS);
		assert_key_everywhere(model, SECOND_KEY + round, 1 + round % 2);
	}
}

TEST(a_host_that_was_away_during_a_change_is_let_back_in)
{
	struct model_manager *manager = start_keyed(model, 2);

	model_cut(model->hosts[3]);
	assert_settles(model);
	model_reconfigure(manager, keyed(SECOND_KEY, 2));
	assert_settles(model);
	model_mend(model->hosts[3]);
	assert_converges(model, 30 * SECONDS);
	assert_key_everywhere(model, SECOND_KEY, 2);
}

static void recover_by_lease(struct model *model, unsigned int level)
{
	struct model_manager *manager = start_keyed(model, level);

	/* A repress with the wrong key does not count. */
	model->tolerated = 1 << RULE_TRAP_UNREPRESSED;
	model_kill(manager);
	forget_state(manager);
	model_start(model->hosts[0], keyed(SECOND_KEY, level));
	model_run(model, 600 * SECONDS);
	assert_settles(model);
	assert_key_everywhere(model, SECOND_KEY, level);
	assert_int_not_equal(model_logged(manager, "M_Key"), 0);
}

TEST(a_lost_key_that_only_guards_changes_wears_off)
{
	recover_by_lease(model, 1);
}

TEST(a_lost_key_that_also_guards_reading_wears_off)
{
	recover_by_lease(model, 2);
}

TEST(a_stray_wrong_key_does_not_end_the_protection)
{
	start_keyed(model, 2);
	struct model_mad *mad = model_request(model->hosts[1], UMAD_CLASS_SUBN_DIRECTED_ROUTE,
					      UMAD_METHOD_GET, UMAD_SM_ATTR_PORT_INFO, MAD_SIZE);

	assert_true(model_aim(mad, model->hosts[3]));
	assert_null(model_ask(mad));
	model_run(model, 200 * SECONDS);
	assert_key_everywhere(model, FIRST_KEY, 2);
}

TEST(a_standby_with_the_key_takes_over)
{
	struct model_manager *first = start_keyed(model, 2);
	struct model_manager *second = model_start(model->hosts[3], keyed(FIRST_KEY, 2));

	assert_settles(model);
	model_kill(first);
	assert_converges(model, 10 * SECONDS);
	assert_true(model_is_master(second));
	assert_key_everywhere(model, FIRST_KEY, 2);
}
