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

static void answer_again(struct model *model, void *node)
{
	(void)model;
	((struct model_node *)node)->mute = false;
}

static void fall_mute_for(struct model_node *node, uint64_t duration)
{
	node->mute = true;
	model_after(node->model, duration, answer_again, node);
}

/* The context has a flag for each node. */
static enum model_fate mute_at_first_pkey_request(struct model *model, struct model_mad *mad)
{
	struct model_node *node = mad->to->node;
	bool *done = (bool *)model->context + node->index;

	if (mad->sender && mad_attribute(mad) == UMAD_SM_ATTR_PKEY_TABLE && !*done &&
	    node->kind == MODEL_ADAPTER && node != model->hosts[0]->node && node->index % 2) {
		*done = true;
		fall_mute_for(node, SECONDS + model_random(model, SECONDS));
	}
	return FATE_DELIVER;
}

TEST(hosts_that_return_in_mid_sweep_all_come_up)
{
	for (int run = 0; run < 40; run++) {
		struct model *trial = model_create(model_random(model, UINT32_MAX));

		model_tree(trial, 4 + (int)model_random(trial, 29), 2, 6);
		trial->agent_time = 150;
		trial->context = calloc(trial->node_count, sizeof(bool));
		trial->meddle = mute_at_first_pkey_request;
		struct model_manager *manager = model_start(trial->hosts[0], NULL);

		model_run(trial, 20 * SECONDS);
		assert_settles(trial);
		assert_condition(manager, CONDITION_UP);
		free(trial->context);
		model_destroy(trial);
	}
}

TEST(hosts_whose_links_we_restart_all_return_and_none_is_blamed)
{
	large_tree(model);
	model->train_time = 8 * SECONDS;
	for (size_t i = 0; i < model->host_count; i++)
		model->hosts[i]->peer->vl_cap = 3;
	/* As an earlier manager left them. */
	for (size_t i = 0; i < model->host_count; i++)
		model->hosts[i]->set.vls = 4;
	struct model_manager *manager = model_start(model->hosts[0], NULL);

	assert_settles(model);
	assert_condition(manager, CONDITION_UP);
	assert_int_equal(model_logged(manager, "stopped answering"), 0);
}

/* Its link trains under the boot firmware, whose agent does not answer. */
static void reboot(struct model *model, void *node)
{
	model_reset(node);
	fall_mute_for(node, 30 * SECONDS + model_random(model, 10 * SECONDS));
}

static bool leaves_are_joined(struct model *model)
{
	for (size_t from = 0; from < model->host_count; from += 18)
		for (size_t to = 0; to < model->host_count; to += 2)
			if (!model_reaches(model->hosts[from], model->hosts[to], 0xffff))
				return false;
	return true;
}

/* Every second host reboots within `spread`, and a cable is cut at each of several moments. */
static void assert_repairs_beside_reboots(struct model *model, uint64_t spread)
{
	static const uint32_t pauses_ms[] = { 10, 3900, 30, 130, 400, 1500, 3000, 20000 };

	large_tree(model);
	struct model_manager *manager = bring_up(model, NULL);

	for (size_t i = 0; i < 320; i++)
		model_after(model, model_random(model, spread), reboot,
			    model->hosts[2 * i + 1]->node);
	for (size_t i = 0; i < sizeof(pauses_ms) / sizeof(*pauses_ms); i++) {
		struct model_port *cable = &model->switches[3 + i]->ports[19 + 2 * i];

		model_run(model, pauses_ms[i] * MILLISECONDS);
		uint64_t cut_at = model->now;

		model_cut(cable);
		assert_false(leaves_are_joined(model));
		while (!leaves_are_joined(model) && model->now < cut_at + 60 * SECONDS)
			model_run(model, 5 * MILLISECONDS);
		assert_in_range(model->now - cut_at, 0, 200 * MILLISECONDS - 1);
	}
	model_run(model, 50 * SECONDS);
	assert_settles(model);
	assert_condition(manager, CONDITION_UP);
}

TEST(a_cable_is_mended_while_320_hosts_reboot_over_ten_seconds)
{
	assert_repairs_beside_reboots(model, 10 * SECONDS);
}

TEST(a_cable_is_mended_while_320_hosts_reboot_at_once)
{
	assert_repairs_beside_reboots(model, 1);
}
