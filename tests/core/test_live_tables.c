/* Forwarding tables that carry traffic: when they are kept, and in what order they change. */
#include "tests/core/scenes.h"

static void assert_all_pairs_reach(const struct model *model)
{
	for (size_t from = 0; from < model->host_count; from++)
		for (size_t to = 0; to < model->host_count; to++)
			if (!model_reaches(model->hosts[from], model->hosts[to], 0xffff))
				fail_msg("host%zu does not reach host%zu", from, to);
}

static void drain_without_loss(struct model_manager *manager, const struct model_port *cable,
			       bool drained)
{
	struct model *model = cable->node->model;
	struct problem problem;

	assert_true(sm_drain(manager->sm, cable->node->guid, cable->number, drained, &problem));
	model_wake(manager);
	for (uint64_t until = model->now + SECONDS; model_step(model, until);)
		assert_all_pairs_reach(model);
	assert_settles(model);
	assert_int_equal(model_load(cable) + model_load(cable->peer) == 0, drained);
}

/* In a ring, routes leave a cable by turning round, so each switch must wait for the next one. */
TEST(routes_that_turn_round_drop_no_packet_at_any_write)
{
	model_ring(model, 6, 1);
	struct model_manager *manager = bring_up(model, NULL);

	for (size_t i = 0; i < model->switch_count; i++) {
		drain_without_loss(manager, &model->switches[i]->ports[2], true);
		drain_without_loss(manager, &model->switches[i]->ports[2], false);
	}
}

/* The drain's plan turns switch1's routes round, over a cable that fails while it is computed. */
TEST(a_working_route_is_not_moved_onto_a_cable_that_is_known_to_be_lost)
{
	model_ring(model, 6, 1);
	struct model_manager *manager = bring_up(model, NULL);
	struct problem problem;

	model->compute_time = 100 * MILLISECONDS;
	assert_true(sm_drain(manager->sm, model->switches[1]->guid, 3, true, &problem));
	model_wake(manager);
	model_run(model, MILLISECONDS);
	struct model_port *cable = &model->switches[4]->ports[3];
	struct node *seen = fabric_node(&sm_context(manager->sm)->fabric, cable->node->guid);
	struct port_place place = { seen->guid, cable->number };

	model_cut(cable);
	assert_true(sm_command_ports(
		manager->sm, &(struct port_command){ VERB_ENABLE, &place, .count = 1 }, &problem));
	model_wake(manager);
	model_run(model, 150 * MILLISECONDS);
	assert_true(model_reaches(model->hosts[1], model->hosts[2], 0xffff));
	assert_settles(model);
}

/* Leaves the fabric running on shortest paths, which are not the routes that we would plan. */
static void leave_foreign_tables(struct model *model)
{
	struct model_manager *rival = model_start_rival(model->hosts[0], 0, 1);

	assert_settles(model);
	model_kill(rival);
}

TEST(a_running_fabric_that_joins_a_smaller_one_keeps_its_routes)
{
	model->train_time = MILLISECONDS;
	model_tree(model, 4, 2, 3);
	struct model_node *annex = model_add(model, MODEL_SWITCH, 4, "annex");
	struct model_port *home = model_add_host(annex);
	struct model_port *cable = model_link(annex, model_node(model, "leaf0"));
	struct model_port *uplink = model_port(model, "leaf2", 4);

	leave_foreign_tables(model);
	unsigned int load = model_load(uplink);

	model_cut(cable);
	struct model_manager *manager = model_start(home, NULL);

	run_until_logged(manager, "SUBNET UP");
	model_mark(manager);
	model_mend(cable);
	assert_converges(model, LIGHT_SWEEP);
	model_run(model, LIGHT_SWEEP);
	assert_int_equal(model_load(uplink), load);
	assert_int_equal(events(manager, EVENT_ROUTING, "keeping the tables found"), 1);
}

static void change_links(struct model *model, enum port_state from, enum port_state to)
{
	for (size_t i = 0; i < model->node_count; i++)
		for (int number = 1; number <= model->nodes[i]->port_count; number++)
			if (model->nodes[i]->ports[number].state == from)
				model->nodes[i]->ports[number].state = to;
}

/* The last manager's final Sets arrive after the new one has read the ports. */
TEST(tables_behind_armed_ports_are_changed_as_if_they_carried_traffic)
{
	model_ring(model, 7, 1);
	leave_foreign_tables(model);
	change_links(model, PORT_ACTIVE, PORT_ARMED);
	struct model_manager *manager = model_start(model->hosts[3], NULL);

	run_until_smp(model, manager->port->node, NULL, UMAD_METHOD_SET, 0);
	change_links(model, PORT_ARMED, PORT_ACTIVE);
	assert_settles(model);
	assert_true(blocks(manager));
}
