/* A fabric that misbehaves, and a disk that does: each fault gets one clear event. */
#include "tests/core/scenes.h"

/* The rest is up, the status names the culprit, and time adds nothing to the log. */
static void assert_degraded_by(struct model_manager *manager, const char *name)
{
	struct model *model = manager->port->node->model;
	char status[512];

	assert_converges(model, 3 * LIGHT_SWEEP);
	assert_int_equal(events(manager, EVENT_FAULT, name), 1);
	assert_int_equal(model_logged(manager, "SUBNET UP"), 0);
	assert_condition(manager, CONDITION_DEGRADED);
	sm_status_line(manager->sm, status, sizeof(status));
	assert_non_null(strstr(status, name));
	model_mark(manager);
	model_run(model, 120 * SECONDS);
	assert_int_equal(manager->log_count, 0);
}

static void assert_recovers(struct model_manager *manager)
{
	struct model *model = manager->port->node->model;

	model_run(model, 2 * LIGHT_SWEEP);
	assert_settles(model);
	assert_condition(manager, CONDITION_UP);
	assert_int_equal(model_logged(manager, "SUBNET UP"), 1);
}

TEST(a_silent_neighbour_holds_nothing_up_and_is_asked_again)
{
	usual_tree(model);
	model->hosts[4]->node->mute = true;
	struct model_manager *manager = model_start(model->hosts[0], NULL);

	assert_degraded_by(manager, "leaf1[2]");
	model->hosts[4]->node->mute = false;
	assert_recovers(manager);
}

TEST(many_silent_neighbours_cost_one_timeout)
{
	model_tree(model, 4, 2, 20);
	for (size_t i = 1; i < model->host_count; i += 2)
		model->hosts[i]->node->mute = true;
	model_start(model->hosts[0], NULL);
	model_run(model, 4 * SECONDS);
	assert_null(model_verify(model));
}

TEST(a_switch_that_forwards_but_does_not_answer)
{
	struct model_manager *manager = bring_up_tree(model);

	model_node(model, "spine0")->mute = true;
	model_run(model, 2 * LIGHT_SWEEP);
	model_host_on(model_add_host(model_node(model, "leaf2")));
	assert_degraded_by(manager, "spine0");
	model_node(model, "spine0")->mute = false;
	assert_recovers(manager);
}

static enum model_fate hang_at_the_first_block(struct model *model, struct model_mad *mad)
{
	if (is_manager_set(mad, UMAD_SM_ATTR_LINEAR_FT) &&
	    mad->to->node == model_node(model, "spine0")) {
		mad->to->node->mute = true;
		model->meddle = NULL;
	}
	return FATE_DELIVER;
}

TEST(a_switch_that_stops_in_mid_sweep)
{
	usual_tree(model);
	model->meddle = hang_at_the_first_block;
	struct model_manager *manager = model_start(model->hosts[0], NULL);

	assert_degraded_by(manager, "spine0");
	model_node(model, "spine0")->mute = false;
	assert_recovers(manager);
}

/* spine0 gives a wrong GUID, and then leaf1 claims that spine0 is at a host's port. */
static enum model_fate mislead_once(struct model *model, struct model_mad *mad)
{
	if (mad_method(mad) != UMAD_METHOD_GET_RESP || mad_attribute(mad) != UMAD_SM_ATTR_NODE_INFO)
		return FATE_DELIVER;
	if (mad->from->node == model_node(model, "spine0"))
		set_field64(mad->bytes + SMP_DATA, IB_NODE_GUID_F, 1);
	if (mad->from->node == model_node(model, "leaf1")) {
		set_field(mad->bytes + SMP_DATA, IB_NODE_LOCAL_PORT_F, 2);
		model->meddle = NULL;
	}
	return FATE_DELIVER;
}

TEST(requests_for_a_switch_that_end_at_a_host)
{
	model_tree(model, 2, 2, 2);
	model->meddle = mislead_once;
	model->tolerated = 1U << RULE_BAD_REQUEST;
	model_start(model->hosts[0], NULL);
	model_run(model, SECONDS);
	model_cut(model_port(model, "leaf1", 3));
	assert_converges(model, 60 * SECONDS);
}

TEST(a_port_that_refuses_its_settings)
{
	usual_tree(model);
	struct model_node *node = model->hosts[7]->node;

	node->refuses_sets = node->excused = true;
	struct model_manager *manager = model_start(model->hosts[0], NULL);

	assert_degraded_by(manager, "host7");
	node->refuses_sets = node->excused = false;
	model_reset(node);
	assert_recovers(manager);
}

TEST(a_switch_that_refuses_its_tables_is_routed_round)
{
	usual_tree(model);
	struct model_node *spine = model_node(model, "spine0");

	spine->refuses_sets = spine->excused = true;
	struct model_manager *manager = model_start(model->hosts[0], NULL);

	assert_settles(model);
	assert_condition(manager, CONDITION_DEGRADED);
	assert_true(events(manager, EVENT_FAULT, "spine0"));
}

TEST(a_switch_that_reboots_blank_between_two_sweeps)
{
	struct model_manager *manager = bring_up_tree(model);
	uint64_t before = model_routes_digest(model);

	for (size_t i = 0; i < model->switch_count; i++)
		model->switches[i]->trapless = true;
	model_reset(model_node(model, "leaf2"));
	model_run(model, LIGHT_SWEEP);
	assert_settles(model);
	assert_int_equal(model_routes_digest(model), before);
	assert_int_equal(events(manager, EVENT_NODE, "leaf2 has lost its tables"), 1);
}

TEST(a_cable_moved_to_another_port)
{
	struct model_manager *manager = bring_up_tree(model);

	model_unplug(model->hosts[4]);
	model_connect(model->hosts[4], model_port(model, "leaf3", 6));
	assert_settles(model);
	assert_condition(manager, CONDITION_UP);
	assert_int_equal(events(manager, EVENT_LINK, "leaf3[6]"), 1);
	assert_int_equal(events(manager, EVENT_FAULT, ""), 0);
}

TEST(a_hosts_port_that_becomes_a_switch_link_closes_no_loop)
{
	bring_up_tree(model);
	struct model_port *port = model->hosts[4]->peer;

	model_unplug(port);
	model_connect(port, model_port(model, "spine0", 5));
	assert_settles(model);
}

TEST(two_cables_swapped_unseen)
{
	struct model_manager *manager = bring_up_tree(model);
	struct model_port *a = model_port(model, "leaf1", 4), *b = model_port(model, "leaf1", 5);
	struct model_port *a_peer = a->peer, *b_peer = b->peer;

	model_unplug(a);
	model_unplug(b);
	model_connect(a, b_peer);
	model_connect(b, a_peer);
	assert_converges(model, LIGHT_SWEEP);
	assert_int_equal(events(manager, EVENT_FAULT, ""), 0);
}

TEST(a_cable_moved_at_a_silent_switch_sends_no_write_astray)
{
	model_tree(model, 2, 1, 2);
	struct model_manager *manager = bring_up(model, NULL);
	struct model_node *stranger = model_add(model, MODEL_SWITCH, 8, "stranger");
	struct model_port *uplink = model_port(model, "leaf0", 3);

	uplink->node->mute = true;
	model_run(model, 2 * LIGHT_SWEEP);
	model_unplug(uplink);
	model_connect(uplink, &stranger->ports[1]);
	model_run(model, 2 * LIGHT_SWEEP);
	assert_int_equal(events(manager, EVENT_LINK, "link down: leaf0[3] - spine0[1]"), 1);
	assert_null(stranger->owner);
}

TEST(a_replaced_adapter_gets_a_lid_of_its_own)
{
	struct model_manager *manager = bring_up_tree(model);

	model_unplug(model->hosts[4]);
	struct model_port *spare = model_add_host(model_node(model, "leaf1"));

	model_host_on(spare);
	assert_settles(model);
	assert_int_not_equal(spare->set.lid, model->hosts[4]->set.lid);
	assert_int_equal(events(manager, EVENT_LINK, "host12"), 1);
}

static void assert_twin_is_shut_out(struct model *model, struct model_node *twin, uint64_t guid)
{
	struct model_manager *manager = model->managers[0];

	twin->guid = twin->ports[0].guid = guid;
	twin->excused = true;
	model_link(twin, model_node(model, "leaf3"));
	assert_degraded_by(manager, "leaf3[6]");
	assert_int_equal(twin->ports[1].state, PORT_INIT);
	model_cut(&twin->ports[1]);
	assert_recovers(manager);
}

TEST(an_adapter_with_a_duplicate_guid)
{
	bring_up_tree(model);
	struct model_node *twin = model_add(model, MODEL_ADAPTER, 1, "twin");

	twin->ports[1].guid = model->hosts[4]->guid;
	assert_twin_is_shut_out(model, twin, model->hosts[4]->node->guid);
}

TEST(an_adapter_with_a_duplicate_port_guid)
{
	bring_up_tree(model);
	struct model_node *twin = model_add(model, MODEL_ADAPTER, 1, "twin");

	twin->ports[1].guid = model->hosts[4]->guid;
	assert_twin_is_shut_out(model, twin, twin->guid);
}

TEST(of_twins_found_at_a_start_the_one_with_traffic_stays)
{
	model_kill(bring_up_tree(model));
	struct model_port *working = model->hosts[11];
	struct model_node *twin = model_add(model, MODEL_ADAPTER, 1, "twin");
	unsigned int lid = working->set.lid;

	twin->guid = twin->ports[0].guid = working->node->guid;
	twin->ports[1].guid = working->guid;
	twin->excused = true;
	/* It is nearer to the manager, and so is found first. */
	model_link(twin, model_node(model, "leaf0"));
	assert_degraded_by(model_start(model->hosts[0], NULL), "leaf0[6]");
	assert_int_equal(twin->ports[1].state, PORT_INIT);
	assert_int_equal(working->state, PORT_ACTIVE);
	assert_int_equal(working->set.lid, lid);
}

TEST(a_switch_with_a_duplicate_guid)
{
	bring_up_tree(model);
	assert_twin_is_shut_out(model, model_add(model, MODEL_SWITCH, 7, "twin"),
				model_node(model, "leaf1")->guid);
}

TEST(an_adapter_with_guid_zero)
{
	bring_up_tree(model);
	assert_twin_is_shut_out(model, model_add(model, MODEL_ADAPTER, 1, "twin"), 0);
}

TEST(a_fabric_cut_in_two_and_joined_again)
{
	model_tree(model, 4, 1, 3);
	struct model_manager *manager = bring_up(model, NULL);
	uint64_t before = model_routes_digest(model);

	model_cut(model_port(model, "leaf0", 4));
	assert_settles(model);
	assert_int_equal(events(manager, EVENT_LINK, "leaf0[4]"), 1);
	model_mend(model_port(model, "leaf0", 4));
	assert_settles(model);
	assert_int_equal(model_routes_digest(model), before);
}

TEST(the_managers_own_link_is_lost_and_comes_back)
{
	struct model_manager *manager = bring_up_tree(model);

	model_cut(model->hosts[0]);
	model_run(model, 2 * SECONDS);
	assert_condition(manager, CONDITION_NO_LINK);
	model_run(model, 60 * SECONDS);
	assert_in_range(manager->log_count, 1, 2);
	model_mend(model->hosts[0]);
	assert_settles(model);
	assert_int_equal(blocks(manager), 0);
}

TEST(the_managers_adapter_is_reset)
{
	struct model_manager *manager = bring_up_tree(model);

	model_reset(model->hosts[0]->node);
	assert_settles(model);
	assert_int_equal(blocks(manager), 0);
}

static void flap(struct model_port *cable, int times)
{
	while (times-- > 0) {
		model_cut(cable);
		model_run(cable->node->model, SECONDS);
		model_mend(cable);
		model_run(cable->node->model, SECONDS);
	}
}

static uint64_t time_out_of_use(struct model *model, const struct model_port *cable)
{
	uint64_t began = model->now;

	while (!model_load(cable) && model->now < began + 3600 * SECONDS)
		model_run(model, SECONDS);
	return model->now - began;
}

TEST(a_flapping_link_is_held_down_from_its_third_loss_for_ever_longer)
{
	struct model_manager *manager = bring_up_tree(model);
	struct model_port *cable = model_port(model, "leaf1", 4);
	uint64_t before = model_routes_digest(model);

	flap(cable, 2);
	assert_true(model_load(cable));
	flap(cable, 1);
	assert_null(model_verify(model));
	assert_int_equal(model_load(cable) + model_load(cable->peer), 0);
	assert_int_equal(model_logged(manager, "flapping"), 1);
	uint64_t first = time_out_of_use(model, cable);

	flap(cable, 3);
	assert_in_range(time_out_of_use(model, cable), first + SECONDS, 3000 * SECONDS);
	assert_settles(model);
	assert_int_equal(model_routes_digest(model), before);
}

TEST(a_flapping_link_that_is_the_only_way_is_used)
{
	model_tree(model, 3, 1, 2);
	bring_up(model, NULL);
	flap(model_port(model, "leaf1", 3), 5);
	assert_null(model_verify(model));
}

TEST(a_trap_storm_costs_bounded_work_and_holds_up_no_repair)
{
	static const uint16_t numbers[] = { 128, 129, 144, 257, 4242 };
	struct model_manager *manager = bring_up_tree(model);

	for (int i = 0; i < 20000; i++) {
		model_trap(model_port(model, "leaf3", 1), numbers[i % 5]);
		model_run(model, 500);
		if (i == 10000)
			model_cut(model_port(model, "leaf1", 4));
		if (i == 10400)
			assert_null(model_verify(model));
	}
	assert_settles(model);
	assert_in_range(model_sent(manager, 0, UMAD_METHOD_TRAP_REPRESS, 0), 20000, 20010);

	/* Ten seconds of at most fifty rounds each, and a dozen reads in a round. */
	assert_in_range(model_sent(manager, 0, UMAD_METHOD_GET, 0), 1, 10 * 50 * 12);
	/* The traps about the switch and those about its host each have an allowance of lines. */
	assert_in_range(manager->log_count, 1, 2 * 220);
}

TEST(a_truncated_state_file_renumbers_nothing)
{
	model_tree(model, 2, 1, 1);
	struct model_manager *manager = bring_up(model, NULL);

	for (size_t size = manager->state_size; size-- > 0;) {
		model_kill(manager);
		manager->state_size = size;
		model_start(model->hosts[0], NULL);
		assert_true(manager->state_refused || manager->state[size] == '\n');
		assert_settles(model);
	}
}

TEST(a_state_file_with_any_byte_changed_renumbers_nothing)
{
	model_tree(model, 2, 1, 1);
	struct model_manager *manager = bring_up(model, NULL);

	for (size_t at = 0; at < manager->state_size; at++) {
		model_kill(manager);
		manager->state[at] ^= 1;
		model_start(model->hosts[0], NULL);
		assert_settles(model);
	}
}

TEST(a_full_disk_is_reported_once_and_tried_again)
{
	usual_tree(model);
	struct model_manager *manager = model_start(model->hosts[0], NULL);

	manager->disk_failure = "No space left on device";
	model_run(model, 300 * SECONDS);
	assert_settles(model);
	assert_int_equal(events(manager, EVENT_STATE, "No space left"), 1);
	manager->disk_failure = NULL;
	model_run(model, 120 * SECONDS);
	assert_non_null(manager->state);
}
