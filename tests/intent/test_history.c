/* Events and what is gone outlast a manager, and no flood hides anything else. */
#include "tests/intent/operator.h"

static size_t count_kind(json_t *health, const char *kind)
{
	size_t count = 0, index;
	json_t *finding;

	json_array_foreach(at(health, "findings"), index, finding)
		count += !strcmp(text_at(finding, "kind"), kind);
	return count;
}

static void lose_three_things(struct model *model)
{
	model_power(model->hosts[4]->node, false);
	model_cut(model_port(model, "leaf2", 4));
	model_power(model_node(model, "spine2"), false);
	assert_settles(model);
	model_run(model, 2 * SECONDS);
}

static void assert_all_three_are_missed(void)
{
	json_t *health = query_json(1, "health");

	assert_int_equal(count_kind(health, "gone-host"), 1);
	assert_int_equal(count_kind(health, "lost-cable"), 1);
	assert_int_equal(count_kind(health, "gone-switch"), 1);
	assert_holds(query_text(1, "health"), "host4 is gone from leaf1[2]");
	assert_holds(query_text(0, "lids"), "host4");
	assert_holds(query_text(0, "events host4"), "link down");
}

TEST(what_is_gone_outlasts_a_restart_until_it_is_forgotten)
{
	model_tree(model, 4, 3, 3);
	struct model_manager *manager = bring_up(model, NULL);

	lose_three_things(model);
	model_kill(manager);
	serve(model, config_of("#"));
	assert_all_three_are_missed();
	query_text(0, "forget host4");
	model_kill(manager);
	serve(model, config_of("#"));
	assert_int_equal(count_kind(query_json(1, "health"), "gone-host"), 0);
	model_power(model_node(model, "spine2"), true);
	model_mend(model_port(model, "leaf2", 4));
	assert_converges(model, LIGHT_SWEEP);
	query_text(0, "health");
	serve_end();
}

TEST(and_a_takeover_by_a_standby_that_never_saw_it)
{
	model_tree(model, 4, 3, 3);
	struct model_manager *first = model_start(model->hosts[11], model_priority(5));

	assert_settles(model);
	lose_three_things(model);
	struct model_manager *second = serve(model, config_of("#"));

	model_kill(first);
	time_to_mastery(second);
	assert_settles(model);
	assert_all_three_are_missed();
	serve_end();
}

TEST(a_standby_does_not_miss_what_the_master_was_told_to_forget)
{
	model_tree(model, 4, 3, 3);
	struct model_manager *first = model_start(model->hosts[11], model_priority(5));
	struct problem problem;

	assert_settles(model);
	struct model_manager *second = serve(model, config_of("#"));

	lose_three_things(model);
	assert_true(sm_forget(first->sm, 0, &problem));
	assert_done(outcome_of(first));
	model_kill(first);
	time_to_mastery(second);
	assert_settles(model);
	query_text(0, "health --ignore uneven-uplinks");
	serve_end();
}

TEST(an_event_names_both_ends_of_its_cable_and_is_found_by_either)
{
	usual_tree(model);
	serve(model, config_of("#"));
	model_cut(model_port(model, "leaf2", 4));
	model_cut(model->hosts[7]);
	assert_settles(model);
	json_t *found = query_json(0, "events spine0");
	bool leaf_is_near = number_at(found, "events/0/port") == 4;

	assert_null(at(found, "events/1"));
	assert_int_equal(
		strtoull(text_at(found, leaf_is_near ? "events/0/guid" : "events/0/far_guid"), NULL,
			 0),
		model_node(model, "leaf2")->guid);
	assert_number(found, leaf_is_near ? "events/0/far_port" : "events/0/port", 3);
	assert_int_equal(json_array_size(at(query_json(0, "events leaf2"), "events")), 2);
	assert_int_equal(json_array_size(at(query_json(0, "events leaf2:4"), "events")), 1);
	serve_end();
}

TEST(a_switchs_loss_is_one_line)
{
	model_tree(model, 16, 4, 2);
	struct model_manager *manager = bring_up(model, NULL);

	for (const char *const *name = (const char *const[]){ "spine0", "spine3", "leaf7", NULL };
	     *name; name++) {
		model_mark(manager);
		model_power(model_node(model, *name), false);
		assert_settles(model);
		assert_int_equal(events(manager, EVENT_NODE, "is gone"), 1);
		assert_int_equal(events(manager, EVENT_LINK, ""), 0);
	}
}

TEST(rebooting_hosts_hide_no_cable_between_switches_from_the_log_or_the_history)
{
	model_tree(model, 8, 2, 32);
	model->train_time = 100 * MILLISECONDS;
	struct model_manager *manager = serve(model, config_of("counter-interval = 0"));

	for (int reboot = 0; reboot < 14; reboot++) {
		for (size_t i = 1; i < model->host_count; i++)
			model_reset(model->hosts[i]->node);
		model_run(model, SECONDS);
		if (!reboot)
			model_cut(model_port(model, "leaf2", 33));
		model_run(model, 300 * SECONDS);
	}
	assert_true(manager->log_count > EVENT_HISTORY);
	assert_holds(query_text(0, "events spine0"), "link down");
	serve_end();
}

TEST(a_burst_of_errors_is_logged_as_it_grows)
{
	struct model_manager *manager = bring_up_tree(model);
	uint64_t *errors = &model_port(model, "leaf1", 4)->counters[MODEL_SYMBOL_ERRORS];

	model_run(model, 70 * SECONDS);
	for (int minute = 0; minute < 5; minute++) {
		*errors += minute < 4 ? 2 : 9400;
		model_run(model, 60 * SECONDS);
	}
	assert_int_equal(events(manager, EVENT_ERRORS, ""), 2);
	assert_int_equal(events(manager, EVENT_ERRORS,
				"leaf1[4] has counted 9408 new errors from spine0[2]"),
			 1);
}

TEST(lids_that_a_merge_moves_are_logged)
{
	usual_tree(model);
	model_cut(model_port(model, "leaf3", 4));
	model_cut(model_port(model, "leaf3", 5));
	struct pair pair = start_pair(model, NULL, NULL);

	model_mend(model_port(model, "leaf3", 4));
	model_run(model, 30 * SECONDS);
	assert_settles(model);
	assert_int_equal(events(pair.first, EVENT_NODE, "4 running ports must move to another LID"),
			 1);
}
