/* Whatever the order in which a fabric came up, its routes end as good as a cold start's. */
#include <sys/param.h>

#include "tests/intent/operator.h"

enum { LEAVES = 8, SPINES = 8 };

/* Some uplinks are out at first, so the plan is made without them. */
static void plug_late_cables(struct model *model, bool on)
{
	for (size_t leaf = 0; leaf < LEAVES; leaf++)
		for (size_t spine = 1; spine < SPINES; spine++)
			if ((leaf * 5 + spine * spine) % 7 < 3)
				(on ? model_mend
				    : model_cut)(&model->hosts[leaf * SPINES]
							  ->peer->node->ports[SPINES + 1 + spine]);
}

static unsigned int busiest_uplink(const struct model *model)
{
	unsigned int most = 0;

	for (size_t leaf = 0; leaf < LEAVES; leaf++)
		for (int port = SPINES + 1; port <= 2 * SPINES; port++)
			most = MAX(
				most,
				model_load(&model->hosts[leaf * SPINES]->peer->node->ports[port]));
	return most;
}

static struct model_manager *boot_in_two_waves(struct model *model, struct config *config)
{
	model_tree(model, LEAVES, SPINES, SPINES);
	plug_late_cables(model, false);
	struct model_manager *manager = bring_up(model, config);

	plug_late_cables(model, true);
	assert_converges(model, 30 * SECONDS);
	return manager;
}

TEST(late_cables_are_rebalanced_and_the_routes_come_to_rest)
{
	struct model_manager *manager = boot_in_two_waves(model, NULL);

	model_run(model, 20 * SECONDS);
	assert_int_equal(events(manager, EVENT_ROUTING, ": rebalancing"), 1);
	assert_int_equal(busiest_uplink(model), LEAVES - 1);
	assert_null(at(status_of(manager), "route_loss"));
	model_mark(manager);
	model_run(model, 120 * SECONDS);
	assert_int_equal(blocks(manager), 0);

	assert_true(model_stop(manager));
	manager = model_start(model->hosts[0], NULL);
	model_run(model, 60 * SECONDS);
	assert_true(model_is_master(manager));
	assert_int_equal(blocks(manager), 0);
}

TEST(a_flapping_host_does_not_hold_it_off)
{
	struct model_manager *manager = boot_in_two_waves(model, NULL);

	for (int i = 0; i < 5; i++) {
		model_cut(model->hosts[9]);
		model_run(model, SECONDS);
		model_mend(model->hosts[9]);
		model_run(model, 3 * SECONDS);
	}
	assert_int_equal(events(manager, EVENT_ROUTING, ": rebalancing"), 1);
}

TEST(turned_off_it_only_tells_the_loss)
{
	struct model_manager *manager =
		boot_in_two_waves(model, config_of("[global]\nrebalance = no\n"));
	uint64_t before = model_routes_digest(model);

	model_run(model, 20 * SECONDS);
	assert_int_equal(model_routes_digest(model), before);
	assert_non_null(at(status_of(manager), "route_loss/fresh"));

	assert_done(reload(manager, config_of("%s", "")));
	model_run(model, 20 * SECONDS);
	assert_int_equal(busiest_uplink(model), LEAVES - 1);
	assert_null(at(status_of(manager), "route_loss"));
}

TEST(another_managers_tables_stay_until_a_reroute)
{
	model_tree(model, LEAVES, SPINES, SPINES);
	struct model_manager *rival = model_start_rival(model->hosts[9], 0, 0);

	model_run(model, 10 * SECONDS);
	uint64_t found = model_routes_digest(model);

	model_kill(rival);
	struct model_manager *manager = bring_up(model, NULL);

	model_run(model, 60 * SECONDS);
	assert_int_equal(model_routes_digest(model), found);
	assert_non_null(at(status_of(manager), "route_loss/fresh"));
	assert_done(command(manager, sm_reroute));
	assert_int_equal(busiest_uplink(model), LEAVES - 1);
}

/* How many other leaves send to that host by way of that spine. */
static unsigned int senders_through(const struct model *model, const struct model_node *spine,
				    const struct model_port *to)
{
	unsigned int count = 0;

	for (size_t i = 0; i < LEAVES; i++) {
		const struct model_node *leaf = model->hosts[i * SPINES]->peer->node;

		count += leaf->ports[leaf->lft[to->last_lid]].peer->node == spine;
	}
	return count;
}

TEST(the_twin_of_a_lost_cable_does_not_take_its_whole_load)
{
	for (int i = 0; i < LEAVES; i++) {
		struct model_node *leaf = model_add(model, MODEL_SWITCH, 2 * SPINES, "leaf%d", i);

		for (int host = 0; host < SPINES; host++)
			model_add_host(leaf);
	}
	for (int i = 0; i < SPINES / 2; i++) {
		struct model_node *spine = model_add(model, MODEL_SWITCH, 2 * LEAVES, "spine%d", i);

		for (int cable = 0; cable < 2 * LEAVES; cable++)
			model_link(model->switches[cable / 2], spine);
	}
	bring_up(model, NULL);
	uint64_t before = model_routes_digest(model);
	unsigned int paths = 0;

	model_cut(model_port(model, "spine1", 7));
	model_run(model, SECONDS);
	for (int host = 3 * SPINES; host < 4 * SPINES; host++)
		paths += senders_through(model, model_node(model, "spine1"), model->hosts[host]);
	assert_in_range(paths, LEAVES - 1, (LEAVES - 1) * 3 / 2);
	model_mend(model_port(model, "spine1", 7));
	assert_converges(model, 30 * SECONDS);
	assert_int_equal(model_routes_digest(model), before);
}
