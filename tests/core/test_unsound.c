/* Routes that fail the router's own check must reach no switch. */
#include "routing/router.h"
#include "tests/core/scenes.h"

/* The linker's --wrap sends the manager's calls of plan_result to failing_result. */
__typeof__(plan_result) real_result __asm__("__real_plan_result");
__typeof__(plan_result) failing_result __asm__("__wrap_plan_result");

static bool check_fails;

const struct route_result *failing_result(const struct plan *plan)
{
	static struct route_result result;

	result = *real_result(plan);
	result.unsound |= check_fails;
	return &result;
}

static void assert_withholds_routes(struct model_manager *manager)
{
	run_until_logged(manager, "fail their own check");
	model_run(manager->port->node->model, LIGHT_SWEEP);
	assert_int_equal(blocks(manager), 0);
	assert_int_equal(model_logged(manager, "SUBNET UP"), 0);
}

static void assert_a_reroute_recovers(struct model_manager *manager)
{
	struct problem problem;

	check_fails = false;
	assert_true(sm_reroute(manager->sm, &problem));
	model_wake(manager);
	assert_converges(manager->port->node->model, LIGHT_SWEEP);
	assert_condition(manager, CONDITION_UP);
}

TEST(unsound_routes_bring_no_host_up)
{
	usual_tree(model);
	check_fails = true;
	struct model_manager *manager = model_start(model->hosts[0], NULL);

	assert_withholds_routes(manager);
	for (size_t i = 0; i < model->host_count; i++)
		assert_int_not_equal(model->hosts[i]->state, PORT_ACTIVE);
	assert_a_reroute_recovers(manager);
}

TEST(an_unsound_repair_leaves_the_running_tables_alone)
{
	check_fails = false;
	struct model_manager *manager = bring_up_tree(model);
	uint64_t before = model_routes_digest(model);

	check_fails = true;
	model_cut(model_port(model, "leaf1", 4));
	assert_withholds_routes(manager);
	assert_int_equal(model_routes_digest(model), before);
	assert_a_reroute_recovers(manager);
}

TEST(a_join_while_the_routes_are_unsound_lets_the_loop_sleep)
{
	static const uint8_t mgid[16] = { 0xff, 0x12, 0x40, 0x1b, 0xff, 0xff, [15] = 7 };

	check_fails = false;
	struct model_manager *manager = bring_up_tree(model);

	check_fails = true;
	model_cut(model_port(model, "leaf3", 4));
	assert_withholds_routes(manager);
	model_mark(manager);
	model_join(model->hosts[1], mgid, 1);
	model_run(model, 5 * SECONDS);
	assert_in_range(manager->wakeups, 1, 200);
	assert_condition(manager, CONDITION_DEGRADED);
	assert_a_reroute_recovers(manager);
}
