/* Hosts are told to reregister whenever the SA has forgotten them, and at no other time. */
#include "tests/core/scenes.h"

static const uint8_t some_group[16] = { 0xff, 0x12, 0x40, 0x1b, 0xff, 0xff, [15] = 7 };

static struct config *with_addresses(uint8_t lmc, uint64_t prefix)
{
	struct config *config = config_create();

	config->lmc = lmc;
	config->subnet_prefix = prefix;
	return config;
}

/* Of all hosts but the first, on which the manager runs. */
static unsigned int reregistrations(const struct model *model)
{
	unsigned int count = 0;

	for (size_t i = 1; i < model->host_count; i++)
		count += model->hosts[i]->reregistrations;
	return count;
}

static struct model_manager *bring_up_with_a_group(struct model *model)
{
	struct model_manager *manager = bring_up_tree(model);

	model_join(model->hosts[4], some_group, 1);
	model_join(model->hosts[10], some_group, 1);
	assert_settles(model);
	return manager;
}

/* Trees that a master finds in the switches outlast their members by a minute. */
static void assert_settles_for_good(struct model *model)
{
	assert_converges(model, LIGHT_SWEEP);
	model_run(model, 70 * SECONDS);
	assert_settles(model);
}

TEST(a_lower_lmc_that_moves_no_lid_loses_no_membership)
{
	usual_tree(model);
	struct model_manager *manager = bring_up(model, with_addresses(2, 0));

	model_reconfigure(manager, with_addresses(0, 0));
	assert_settles_for_good(model);
}

TEST(a_new_subnet_prefix_reaches_the_hosts)
{
	struct model_manager *manager = bring_up_with_a_group(model);

	model_reconfigure(manager, with_addresses(0, UINT64_C(0xfe80000000000007)));
	assert_settles_for_good(model);
}

TEST(the_return_of_the_managers_own_link_disturbs_no_other_host)
{
	bring_up_with_a_group(model);
	unsigned int before = reregistrations(model);

	model_cut(model->hosts[0]);
	model_run(model, 30 * SECONDS);
	model_mend(model->hosts[0]);
	assert_settles_for_good(model);
	assert_int_equal(reregistrations(model), before);
}

TEST(a_stall_with_no_other_manager_disturbs_no_host)
{
	struct model_manager *manager = bring_up_with_a_group(model);
	unsigned int before = reregistrations(model);

	model_stall(manager, true);
	model_run(model, 40 * SECONDS);
	model_stall(manager, false);
	assert_settles_for_good(model);
	assert_int_equal(reregistrations(model), before);
}

TEST(hosts_that_changed_while_the_managers_link_was_down_are_taken_afresh)
{
	bring_up_with_a_group(model);
	unsigned int before = reregistrations(model);

	model_cut(model->hosts[0]);
	model_run(model, 5 * SECONDS);
	model_reset(model->hosts[7]->node);
	model_power(model->hosts[10]->node, false);
	model_run(model, 10 * SECONDS);
	model_mend(model->hosts[0]);
	assert_settles_for_good(model);
	assert_int_equal(reregistrations(model), before + 1);
	assert_int_equal(model_copies(model->hosts[4],
				      model_membership(model->hosts[4], some_group)->mlid,
				      model->hosts[10]),
			 0);
}

TEST(hosts_that_served_under_another_master_meanwhile_reregister)
{
	bring_up_with_a_group(model);
	model_cut(model->hosts[0]);
	model_run(model, 5 * SECONDS);
	struct model_manager *stand_in = model_start(model->hosts[5], NULL);

	assert_settles(model);
	model_kill(stand_in);
	unsigned int before = reregistrations(model);

	model_mend(model->hosts[0]);
	assert_settles_for_good(model);
	assert_int_equal(reregistrations(model), before + model->host_count - 1);
}

/* With no state and no LID, the stand-in gives itself the lowest that it sees free. */
static void run_a_stand_in_with_our_lid(struct model *model)
{
	model_reset(model->hosts[5]->node);
	model_run(model, 10 * SECONDS);
	model->hosts[5]->last_lid = 0;
	model_start(model->hosts[5], NULL);
	assert_settles(model);
	assert_int_equal(model->hosts[5]->set.lid, model->hosts[0]->set.lid);
	model_power(model->hosts[5]->node, false);
}

TEST(hosts_reregister_if_another_master_has_used_our_lid_meanwhile)
{
	bring_up_with_a_group(model);
	model_cut(model->hosts[0]);
	run_a_stand_in_with_our_lid(model);
	model_mend(model->hosts[0]);
	assert_settles_for_good(model);
}

TEST(and_also_if_our_own_switch_has_rebooted_and_shows_no_sign_of_that)
{
	bring_up_with_a_group(model);
	struct model_node *leaf = model->hosts[0]->peer->node;

	model_power(leaf, false);
	run_a_stand_in_with_our_lid(model);
	model_power(leaf, true);
	assert_settles_for_good(model);
}
