/* Adapters that fall silent and return: they hold up nobody else, and none is left behind. */
#include "tests/core/scenes.h"

/* 648 hosts, whose agents are as slow as real firmware. */
static void large_tree(struct model *model)
{
	model_tree(model, 36, 18, 18);
	model->agent_time = 150;
	model->host_paths = 0;
}

static uint64_t time_until_logged(struct model_manager *manager, const char *text)
{
	struct model *model = manager->port->node->model;
	uint64_t began = model->now;

	while (!model_logged(manager, text) && model->now < began + 120 * SECONDS)
		model_run(model, 10 * MILLISECONDS);
	return model->now - began;
}

static void assert_start_ignores_mute_hosts(struct model *model, size_t count, size_t stride)
{
	large_tree(model);
	for (size_t i = 0; i < count; i++)
		model->hosts[1 + i * stride]->node->mute = true;
	struct model_manager *manager = model_start(model->hosts[0], NULL);

	assert_in_range(time_until_logged(manager, "subnet degraded"), 0, 3 * SECONDS);
	assert_int_equal(model_logged(manager, "stopped answering"), 0);
	assert_settles(model);
}

TEST(a_start_with_128_mute_hosts_on_adjoining_leaves)
{
	assert_start_ignores_mute_hosts(model, 128, 1);
}

TEST(a_start_with_128_mute_hosts_spread_out)
{
	assert_start_ignores_mute_hosts(model, 128, 5);
}
