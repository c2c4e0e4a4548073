/* A plan against a running manager, which remembers what is gone and has read each NodeInfo. */
#include "tests/config/files.h"
#include "tests/tools/serving.h"

/* Each leaf has hosts on ports 1 to 3, and spines on 4 and 5. */
static void serve_and_plan(struct model *model)
{
	model_tree(model, 3, 2, 3);
	serve(model, config_of("priority = 5"));
	query_text(0, "topology --csv --output plan");
}

TEST(a_manager_passes_its_own_sheet)
{
	serve_and_plan(model);
	json_t *report = query_json(0, "report plan");

	assert_number(report, "plan/in_place", 15);
	assert_holds(text_at(report, "devices/0/revision"), "0x");
	assert_true(json_is_null(at(report, "devices/0/firmware")));
	assert_holds(text_at(report, "source_date"), "Z");
	serve_end();
}

TEST(what_is_gone_is_one_step_each)
{
	serve_and_plan(model);
	model_cut(model->hosts[8]);
	for (int port = 1; port <= 3; port++)
		model_cut(model_port(model, "spine0", port));
	assert_settles(model);
	json_t *ticket = query_json(1, "report plan --ticket");

	assert_int_equal(json_array_size(at(ticket, "steps")), 2);
	assert_holds(text_at(ticket, "steps/0/text"),
		     "spine0, with 3 cables, is not in the fabric");
	assert_holds(text_at(ticket, "steps/1/text"), "host8 is not in the fabric");
	serve_end();
}

TEST(a_dead_leaf_is_told_from_its_spine)
{
	serve_and_plan(model);
	model_cut(model_port(model, "leaf2", 4));
	model_cut(model_port(model, "leaf2", 5));
	assert_settles(model);
	json_t *ticket = query_json(1, "report plan --ticket");

	assert_text(ticket, "steps/3/text",
		    "leaf2, with 5 cables, is not in the fabric; spine0[3] should lead to it");
	assert_int_equal(json_array_size(at(ticket, "steps")), 4);
	serve_end();
}

TEST(a_lost_cable_is_one_step_until_it_returns)
{
	serve_and_plan(model);
	model_cut(model_port(model, "leaf1", 4));
	assert_settles(model);
	json_t *ticket = query_json(1, "report plan --ticket");

	assert_number(ticket, "steps/0/rows/0/line", 10);
	assert_text(ticket, "steps/0/text", "leaf1[4] to spine0[2] has no link");
	assert_int_equal(json_array_size(at(ticket, "steps")), 1);
	model_mend(model_port(model, "leaf1", 4));
	assert_settles(model);
	assert_string_equal(query_text(0, "diff plan"), "In place: 15 of 15 planned cables.\n");
	serve_end();
}
