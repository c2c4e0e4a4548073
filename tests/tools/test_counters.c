/* The polling of counters, and what ibsmquery makes of them. */
#include "tests/config/files.h"
#include "tests/tools/serving.h"

enum { PORT_COUNTERS = 0x12, EXTENDED_COUNTERS = 0x1d, LINK_ENDS = 30, INTERVAL = 10 };

static uint64_t polls(const struct model_manager *manager)
{
	return model_sent(manager, UMAD_CLASS_PERF_MGMT, UMAD_METHOD_GET, PORT_COUNTERS);
}

static struct model_manager *serve_polled(struct model *model)
{
	struct model_manager *manager = serve(model, config_of("counter-interval = %d", INTERVAL));

	assert_int_equal(polls(manager), 0);
	model_run(model, 2 * INTERVAL * SECONDS);
	return manager;
}

TEST(every_port_is_read_once_an_interval_in_small_parts_and_never_cleared)
{
	model_tree(model, 3, 2, 3);
	struct model_manager *manager = serve_polled(model);

	model_mark(manager);
	for (int second = 0; second < INTERVAL; second++) {
		uint64_t before = polls(manager);

		model_run(model, SECONDS);
		assert_in_range(polls(manager) - before, 1, LINK_ENDS / 3);
	}
	assert_int_equal(polls(manager), LINK_ENDS);
	assert_int_equal(model_sent(manager, UMAD_CLASS_PERF_MGMT, 0, EXTENDED_COUNTERS),
			 LINK_ENDS);
	assert_int_equal(model_sent(manager, UMAD_CLASS_PERF_MGMT, 0, 0), 2 * LINK_ENDS);
	assert_int_equal(model_sent(manager, UMAD_CLASS_PERF_MGMT, UMAD_METHOD_SET, 0), 0);

	model_reconfigure(manager, config_of("counter-interval = 0"));
	model_mark(manager);
	model_run(model, 2 * INTERVAL * SECONDS);
	assert_int_equal(model_sent(manager, UMAD_CLASS_PERF_MGMT, 0, 0), 0);
	assert_holds(query_text(0, "counters"), "told not to poll");
	assert_settles(model);
	serve_end();
}

TEST(a_large_fabric_is_read_within_the_interval_and_in_small_turns)
{
	enum { LEAVES = 50, SPINES = 30, HOSTS = 10, STEP = 100 * MILLISECONDS };

	model_tree(model, LEAVES, SPINES, HOSTS);
	struct model_manager *manager = serve_polled(model);

	model_mark(manager);
	for (uint64_t passed = 0; passed < INTERVAL * SECONDS; passed += STEP) {
		uint64_t before = polls(manager);

		model_run(model, STEP);
		assert_in_range(polls(manager) - before, 0, 300);
	}
	assert_int_equal(polls(manager), 2 * LEAVES * (SPINES + HOSTS));
	serve_end();
}

TEST(polls_wait_for_a_repair_but_not_for_ever)
{
	model_tree(model, 3, 2, 3);
	struct model_manager *manager = serve_polled(model);

	model->compute_time = 5 * SECONDS;
	model_mark(manager);
	while (!polls(manager))
		assert_true(model_step(model, model->now + INTERVAL * SECONDS));
	model_cut(model_port(model, "leaf1", 4));
	model_run(model, 100 * MILLISECONDS);
	model_mark(manager);
	model_run(model, 1800 * MILLISECONDS);
	assert_int_equal(polls(manager), 0);
	model_run(model, 3 * SECONDS);
	assert_int_equal(sm_condition(manager->sm), CONDITION_SWEEPING);
	assert_true(polls(manager) > 0);
	serve_end();
}

TEST(new_errors_are_a_fault_for_an_hour_and_old_ones_are_not)
{
	model_tree(model, 3, 2, 3);
	uint64_t *counters = model_port(model, "leaf1", 4)->counters;

	counters[MODEL_SYMBOL_ERRORS] = 100;
	serve_polled(model);
	assert_holds(query_text(0, "health"), "leaf1[4] has 100 errors from spine0[2]");

	counters[MODEL_SYMBOL_ERRORS] += 150;
	counters[MODEL_XMIT_WAIT] += 3000;
	counters[MODEL_XMIT_DATA] += UINT64_C(10000000000);
	model_run(model, INTERVAL * SECONDS);
	json_t *report = query_json(0, "counters leaf1:4");
	assert_text(report, "counters/0/counter", "symbol_errors");
	assert_number(report, "counters/0/total", 250);
	assert_float_equal(number_at(report, "counters/0/per_s"), 15, 0.03);
	assert_float_equal(number_at(report, "counters/1/per_s"), 300, 0.5);
	assert_float_equal(number_at(report, "counters/2/per_s"), 4e9, 1e7);

	model_run(model, 3500 * SECONDS);
	assert_only_fault("errors", "leaf1[4] has counted 150 new errors");
	model_run(model, 120 * SECONDS);
	query_text(0, "health");
	serve_end();
}

TEST(a_host_that_reboots_has_no_new_errors)
{
	model_tree(model, 3, 2, 3);
	serve_polled(model);
	model_reset(model->hosts[4]->node);
	model->hosts[4]->peer->counters[MODEL_SYMBOL_ERRORS] += 900;
	model_run(model, 2 * INTERVAL * SECONDS);
	assert_holds(query_text(0, "health"), "leaf1[2] has 900 errors");
	serve_end();
}

TEST(saturated_and_reset_counters_have_no_rate)
{
	model_tree(model, 3, 2, 3);
	struct model_port *port = model->hosts[4];

	port->node->wide_counters = false;
	port->counters[MODEL_RCV_ERRORS] = 1000000;
	port->counters[MODEL_XMIT_DISCARDS] = 7;
	port->counters[MODEL_XMIT_DATA] = UINT64_C(1) << 40;
	serve_polled(model);
	port->counters[MODEL_XMIT_DISCARDS] = 0;
	model_run(model, INTERVAL * SECONDS);

	json_t *report = query_json(0, "counters host4");
	assert_text(report, "counters/0/counter", "receive_errors");
	assert_text(report, "counters/0/state", "saturated");
	assert_text(report, "counters/1/state", "reset");
	assert_text(report, "counters/2/counter", "transmit_bytes");
	assert_text(report, "counters/2/state", "saturated");
	assert_true(json_is_null(at(report, "counters/0/per_s")));
	assert_true(json_is_null(at(report, "counters/1/per_s")));
	assert_holds(query_text(0, "health"), "host4 has saturated");
	assert_settles(model);
	serve_end();
}
