/* The audit finds and mends what a device has lost, at its own pace or at once. */
#include "tests/intent/operator.h"

#define ROUND (600 * SECONDS)

static struct model_manager *bring_up_with_everything(struct model *model)
{
	usual_tree(model);
	return bring_up(model,
			config_of("[partition default]\nfull = all\n[partition blue]\npkey = 0x10\n"
				  "full = adapters\n[class bulk]\nsl = 1\nshare = 30\n"));
}

static void spoil_seven_things(struct model *model)
{
	struct model_node *leaf = model_node(model, "leaf2");

	model_set_lft(leaf, model->hosts[1]->set.lid, 255);
	memset(model_node(model, "leaf1")->mft, 0, sizeof(uint16_t));
	leaf->lifetime = 3;
	model->hosts[4]->set.pkeys[1] = 0x8099;
	model->hosts[5]->set.sm_lid = model->hosts[6]->set.lid;
	model->hosts[7]->peer->set.enforce_in = false;
	model->hosts[8]->set.sl2vl[0][0] = 0;
}

static void assert_all_mended(struct model *model, const struct model_manager *manager)
{
	static const char *const lines[] = {
		"leaf2 no longer holds its forwarding table",
		"leaf1 no longer holds its multicast table",
		"leaf2 no longer holds its SwitchInfo",
		"host4 no longer holds its P_Keys",
		"host5 no longer holds its port settings",
		"leaf2[2] no longer holds its port settings",
		"host8 no longer holds its QoS tables",
	};

	for (size_t i = 0; i < sizeof(lines) / sizeof(*lines); i++)
		if (events(manager, EVENT_AUDIT, lines[i]) != 1)
			fail_msg("not once: %s", lines[i]);
	assert_int_equal(events(manager, EVENT_AUDIT, ""), 7);
	assert_int_equal(model_node(model, "leaf2")->lifetime, 18);
	assert_true(model_reaches(model->hosts[4], model->hosts[1], 0x8010));
	assert_false(memmem(model->hosts[4]->set.pkeys, sizeof(model->hosts[4]->set.pkeys),
			    &(uint16_t){ 0x8099 }, 2));
	assert_int_equal(model->hosts[5]->set.sm_lid, model->hosts[0]->set.lid);
	assert_true(model->hosts[7]->peer->set.enforce_in);
	assert_int_equal(model->hosts[8]->set.sl2vl[0][0], 1);
	assert_settles(model);
}

TEST(one_round_mends_everything_and_disturbs_no_other_host)
{
	struct model_manager *manager = bring_up_with_everything(model);
	unsigned int reregistrations = model->hosts[2]->reregistrations;

	spoil_seven_things(model);
	model_run(model, ROUND + SECONDS);
	assert_all_mended(model, manager);
	assert_int_equal(model->hosts[2]->reregistrations, reregistrations);
}

TEST(a_resweep_has_done_so_when_it_returns)
{
	struct model_manager *manager = bring_up_with_everything(model);

	spoil_seven_things(model);
	json_t *outcome = command(manager, sm_resweep);

	assert_done(outcome);
	assert_number(outcome, "differences", 7);
	assert_all_mended(model, manager);
	assert_number(command(manager, sm_resweep), "differences", 0);
}

TEST(a_port_that_has_lost_the_default_key_or_its_lid_gets_it_back_with_nothing_configured)
{
	struct model_manager *manager = bring_up_tree(model);
	uint16_t lid = model->hosts[5]->set.lid;

	model->tolerated |= 1 << RULE_LID_MOVED;
	model->hosts[4]->set.pkeys[0] = 0;
	model->hosts[5]->set.lid = 999;
	assert_number(command(manager, sm_resweep), "differences", 2);
	assert_int_equal(model->hosts[4]->set.pkeys[0], 0xffff);
	assert_int_equal(model->hosts[5]->set.lid, lid);
}

TEST(a_resweep_names_what_it_could_not_read)
{
	struct model_manager *manager = bring_up_tree(model);

	model->hosts[4]->node->mute = true;
	json_t *outcome = command(manager, sm_resweep);

	assert_true(json_is_false(at(outcome, "ok")));
	assert_text(outcome, "left/0", "host4 could not be read: it does not answer");
}

TEST(a_sound_fabric_is_only_read)
{
	struct model_manager *manager = bring_up_with_everything(model);

	model_run(model, 2 * ROUND + SECONDS);
	assert_int_equal(sets(manager, 0) + manager->log_count + manager->saves, 0);
	assert_int_equal(model_sent(manager, 1, UMAD_METHOD_GET, UMAD_SM_ATTR_LINEAR_FT),
			 2 * model->switch_count);
}

TEST(a_large_fabric_is_read_no_faster_than_a_thousand_smps_a_second)
{
	model_tree(model, 60, 30, 30);
	struct model_manager *manager =
		bring_up(model, config_of("sweep-interval = 1\ncounter-interval = 0\nlmc = 4\n"));
	uint64_t light_sweeps = 30 * (model->switch_count + 1);

	model_run(model, 30 * SECONDS);
	assert_in_range(smps(manager) - light_sweeps, 5000, 31000);
}

TEST(repairs_amid_the_reading_are_neither_held_up_nor_taken_for_differences)
{
	model_tree(model, 8, 4, 8);
	struct model_manager *manager = bring_up(model, config_of("lmc = 3\n"));
	struct problem problem;

	for (int leaf = 0; leaf < 8; leaf++) {
		assert_true(sm_resweep(manager->sm, &problem));
		model_wake(manager);
		model_run(model, model_random(model, 2 * MILLISECONDS));
		model_cut(&model->hosts[8 * leaf]->peer->node->ports[9]);
		model_run(model, 15 * MILLISECONDS);
		assert_null(model_verify(model));
		assert_number(outcome_of(manager), "differences", 0);
	}
}
