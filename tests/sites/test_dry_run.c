/* What a dry run says that a takeover would lose and change. */
#include "tests/vendor/nvidia.h"

#define OPEN_DEFAULT "[partition default]\nfull = all\n"
#define TENANT "[partition blue]\npkey = 0x10\n"

static struct model_manager *rehearse(struct model *model, struct config *config)
{
	config->dry_run = true;
	struct model_manager *manager = model_start(model->hosts[5], config);

	run_until_logged(manager, "this was a dry run");
	assert_int_equal(sets(manager, 0), 0);
	return manager;
}

static size_t line_with(const struct model_manager *manager, const char *text)
{
	for (size_t i = 0; i < manager->log_count; i++)
		if (strstr(manager->log[i].text, text))
			return i;
	fail_msg("no line has '%s'", text);
	return 0;
}

TEST(with_the_same_settings_nothing_is_lost)
{
	bring_up_tree(model);
	struct model_manager *manager = rehearse(model, config_create());

	assert_int_equal(model_logged(manager, "would lose"), 1);
	assert_true(line_with(manager, "would lose nothing that") < line_with(manager, "LIDs: "));
	assert_int_equal(model_logged(manager, "tell running ports of the new master"), 1);
	assert_int_equal(model_logged(manager, "present routes: every host reaches every other"),
			 1);
	assert_int_equal(model_logged(manager, "would keep the present routes"), 1);
	assert_int_equal(model_logged(manager, "QoS would"), 0);
	assert_int_equal(model_logged(manager, "would change"), 0);
}

TEST(a_partition_that_would_go_is_named_first)
{
	usual_tree(model);
	bring_up(model, config_of(OPEN_DEFAULT TENANT "full = adapters"));
	struct model_manager *manager =
		rehearse(model, config_of(OPEN_DEFAULT TENANT "limited = adapters"));

	assert_true(line_with(manager, "would lose partitions") <
		    line_with(manager, "P_Keys would change"));
	assert_int_equal(model_logged(manager, "lacks: host5 and 11 more"), 1);
	assert_int_equal(model_logged(manager, "would lose nothing else"), 1);
}

TEST(adaptive_routes_and_virtual_functions_are_named_first)
{
	usual_tree(model);
	make_modern(model, MODEL_HDR);
	add_functions(model->hosts[7], 3);
	leave_running(model);
	model_make_adaptive(model_node(model, "leaf1"), LFT_SET_ENDS_ADAPTING);
	struct model_manager *manager = rehearse(model, config_create());

	assert_true(line_with(manager, "routes are static: leaf1") < line_with(manager, "LIDs: "));
	assert_true(line_with(manager, "physical ports: host7") < line_with(manager, "LIDs: "));
}

TEST(a_partition_that_would_come_is_no_loss)
{
	bring_up_tree(model);
	struct model_manager *manager =
		rehearse(model, config_of(OPEN_DEFAULT TENANT "full = adapters"));

	assert_int_equal(model_logged(manager, "would lose nothing that"), 1);
}

TEST(another_prefix_is_a_loss_but_running_links_keep_their_lanes)
{
	bring_up_tree(model);
	struct model_manager *manager =
		rehearse(model, config_of("subnet-prefix = fe80:0:0:1::\nmax-vls = 2"));

	assert_int_equal(model_logged(manager, "whose subnet prefix would change"), 1);
	assert_int_equal(model_logged(manager, "must restart"), 0);
}

TEST(classes_are_given_in_words)
{
	bring_up_tree(model);
	struct model_manager *manager = rehearse(
		model, config_of("[class storage]\nsl = 2-3\nshare = 30\npriority = high"));

	assert_int_equal(
		model_logged(
			manager,
			"class storage (SL 2 3) 30% of a busy link, at high priority, on VL 1"),
		1);
	assert_int_equal(model_logged(manager, "class default (SL 0 1 4 5 "), 1);
	assert_int_equal(model_logged(manager, "(VLHighLimit) from 0 to 1 on ports such as"), 3);
}

TEST(missing_routes_between_switches_get_one_verdict)
{
	struct model_manager *master = bring_up_tree(model);

	model_kill(master);
	model_set_lft(model_node(model, "spine0"), model_port(model, "spine1", 0)->set.lid,
		      ROUTE_NO_PORT);
	struct model_manager *manager = rehearse(model, config_create());

	assert_int_equal(model_logged(manager, "present routes: every host reaches every other"),
			 1);
	assert_int_equal(model_logged(manager, "that they lack, which are from or to switches"), 1);
	assert_int_equal(model_logged(manager, "unreachable"), 0);
}
