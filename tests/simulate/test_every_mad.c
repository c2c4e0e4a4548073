/* One mishap at each possible moment of a small fabric's life: a start, a cut and a repair. */
#include "tests/model/testing.h"

struct mishap {
	enum model_fate fate;
	uint64_t countdown; /* MADs until it strikes */
	bool struck;
};

static enum model_fate strike(struct model *model, struct model_mad *mad)
{
	struct mishap *mishap = model->context;

	(void)mad;
	if (mishap->struck || --mishap->countdown)
		return FATE_DELIVER;
	mishap->struck = true;
	return mishap->fate;
}

static struct model *small_fabric(void)
{
	struct model *model = model_create(1);

	model_tree(model, 2, 2, 1);
	model_node(model, "spine0")->enhanced_port0 = true;
	model_hosts_on(model);
	return model;
}

/* A manager that has crashed is started again, as a service manager would. */
static void recover(struct model *model, const char *what, uint64_t nth)
{
	model_run(model, SECONDS);
	if (!model_is_running(model->managers[0]))
		model_start(model->hosts[0], NULL);
	uint64_t crash_after = model->managers[0]->crash_after;

	model->managers[0]->crash_after = 0;
	const char *verdict = model_converge(model, 60 * SECONDS);

	model->managers[0]->crash_after = crash_after;
	if (verdict)
		fail_msg("%s MAD %d: %s", what, (int)nth, verdict);
}

static void live(struct model *model, const char *what, uint64_t nth)
{
	struct model_port *cable = model_port(model, "leaf0", 2);

	recover(model, what, nth);
	model_cut(cable);
	recover(model, what, nth);
	model_mend(cable);
	recover(model, what, nth);
}

static void strike_each_mad(enum model_fate fate, const char *what)
{
	for (uint64_t nth = 1;; nth++) {
		struct mishap mishap = { .fate = fate, .countdown = nth };
		struct model *model = small_fabric();

		model->meddle = strike;
		model->context = &mishap;
		model_start(model->hosts[0], NULL);
		live(model, what, nth);
		model_destroy(model);
		if (!mishap.struck) {
			assert_true(nth > 200);
			return;
		}
	}
}

TEST(any_one_mad_may_be_lost)
{
	(void)model;
	strike_each_mad(FATE_LOSE, "losing");
}

TEST(any_one_mad_may_come_late)
{
	(void)model;
	strike_each_mad(FATE_DELAY, "delaying");
}

TEST(any_one_mad_may_come_twice)
{
	(void)model;
	strike_each_mad(FATE_DOUBLE, "doubling");
}

static void crash_after_each_mad(bool with_standby)
{
	for (uint64_t nth = 1;; nth++) {
		struct model *model = small_fabric();
		struct model_manager *manager = model_start(model->hosts[0], model_priority(1));

		manager->crash_after = nth;
		if (with_standby)
			model_start(model->hosts[1], NULL);
		live(model, "crashing after", nth);
		bool crashed = !manager->crash_after;

		model_destroy(model);
		if (!crashed) {
			assert_true(nth > 100);
			return;
		}
	}
}

TEST(the_manager_may_crash_after_any_mad)
{
	(void)model;
	crash_after_each_mad(false);
}

TEST(the_master_of_two_may_crash_after_any_mad)
{
	(void)model;
	crash_after_each_mad(true);
}
