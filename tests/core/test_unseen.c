/* Changes that fall between two of the manager's requests, and leave almost no sign. */
#include "tests/core/scenes.h"

static void swap_cables(struct model_port *a, struct model_port *b)
{
	struct model_port *a_peer = a->peer, *b_peer = b->peer;

	model_unplug(a);
	model_unplug(b);
	model_connect(a, b_peer);
	model_connect(b, a_peer);
}

/*
 * Swaps two cables between a cold start's discovery and its first Set. The links are at Init before
 * and after, so no port's state shows it, and no manager can keep its first Sets from going astray.
 */
static struct model_manager *start_with_swap(struct model_port *a, struct model_port *b)
{
	struct model *model = a->node->model;
	struct model_manager *manager = model_start(model->hosts[0], NULL);

	model->train_time = 0;
	run_until_logged(manager, "now master");
	swap_cables(a, b);
	return manager;
}

TEST(hosts_swapped_before_they_are_active_are_told_apart)
{
	usual_tree(model);
	struct model_manager *manager = start_with_swap(model->hosts[4], model->hosts[7]);

	assert_converges(model, LIGHT_SWEEP);
	model_cut(model->hosts[4]);
	assert_settles(model);
	assert_int_equal(events(manager, EVENT_LINK, "link down: leaf2[2] - host4"), 1);
}

/* The Sets for switch2 land on switch0, which stays in reach and so is not discovered afresh. */
TEST(a_switch_that_got_the_settings_of_another_is_set_up_again)
{
	model_ring(model, 4, 1);
	start_with_swap(model_port(model, "switch1", 2), model_port(model, "switch3", 3));
	assert_converges(model, LIGHT_SWEEP);
}

/* The drain's blocks for switch2 land on switch0, which stays in reach. */
TEST(tables_that_were_written_through_a_moved_cable_are_read_again)
{
	model_ring(model, 4, 1);
	struct model_manager *manager = bring_up(model, NULL);
	struct problem problem;

	model->train_time = 0;
	model->tolerated = 1U << RULE_FORWARDING_LOOP | 1U << RULE_ROUTE_DROPPED;
	for (size_t i = 0; i < model->switch_count; i++)
		model->switches[i]->trapless = true;
	swap_cables(model_port(model, "switch1", 2), model_port(model, "switch3", 3));
	model_run(model, MILLISECONDS);
	assert_true(sm_drain(manager->sm, model_node(model, "switch2")->guid, 2, true, &problem));
	model_wake(manager);
	model_run(model, LIGHT_SWEEP);
	assert_settles(model);
}

TEST(a_table_that_comes_into_force_during_discovery_is_kept)
{
	model_kill(bring_up_tree(model));
	struct model_node *leaf = model_node(model, "leaf2");
	uint16_t top = leaf->lft_top;

	leaf->lft_top = 0;
	struct model_manager *manager = model_start(model->hosts[0], NULL);

	run_until_smp(model, NULL, leaf, UMAD_METHOD_GET, UMAD_SM_ATTR_PORT_INFO);
	leaf->lft_top = top;
	model_mark(manager);
	assert_settles(model);
	assert_int_equal(blocks(manager), 0);
}

/*
 * The takeover's Sets would give the blank switch its LID and its table's top back, but not its
 * table. Its uplink is at Init before and after, so the manager never loses its way there.
 */
TEST(a_switch_that_reboots_once_its_table_is_read_gets_it_again)
{
	model->train_time = 0;
	model_tree(model, 2, 1, 2);
	model_kill(bring_up(model, NULL));
	struct model_port *uplink = model_port(model, "leaf1", 3);

	model_cut(uplink);
	model_mend(uplink);
	model_start(model->hosts[0], NULL);
	run_until_smp(model, uplink->node, NULL, UMAD_METHOD_GET_RESP, UMAD_SM_ATTR_LINEAR_FT);
	model_reset(uplink->node);
	assert_converges(model, 2 * LIGHT_SWEEP);
}

/* The Set is sent again and restores the top, so the loss of every link is the only sign left. */
TEST(the_managers_own_switch_that_reboots_under_a_set_gets_its_table_again)
{
	model->train_time = 0;
	model_kill(bring_up_tree(model));
	struct model_node *spine = model_node(model, "spine0");

	/* A pending PortStateChange calls for a Set of SwitchInfo. */
	spine->state_changed = true;
	model_start(spine->ports, NULL);
	run_until_smp(model, NULL, spine, UMAD_METHOD_SET, UMAD_SM_ATTR_SWITCH_INFO);
	model_reset(spine);
	assert_converges(model, 2 * LIGHT_SWEEP);
}

struct late_answer {
	struct model_port *port;
	uint8_t info[SMP_DATA];
	bool held;
};

/*
 * Holds back the answer that shows the port Down until it is asked for again, and mends the link.
 */
static enum model_fate answer_late(struct model *model, struct model_mad *mad)
{
	struct late_answer *late = model->context;

	if (mad->from->node != late->port->node || mad_method(mad) != UMAD_METHOD_GET_RESP ||
	    mad_attribute(mad) != UMAD_SM_ATTR_PORT_INFO ||
	    (uint8_t)mad_modifier(mad) != late->port->number)
		return FATE_DELIVER;
	if (late->held) {
		memcpy(mad->bytes + SMP_DATA, late->info, SMP_DATA);
		model->meddle = NULL;
		return FATE_DELIVER;
	}
	memcpy(late->info, mad->bytes + SMP_DATA, SMP_DATA);
	late->held = true;
	model_mend(late->port);
	return FATE_LOSE;
}

/* The trap of its return is dealt with, and PortStateChange cleared, before the old news comes. */
TEST(a_link_that_is_back_before_the_answer_that_shows_it_down_is_brought_up)
{
	bring_up_tree(model);
	struct late_answer late = { .port = model->hosts[4]->peer };

	model->train_time = 0;
	model->context = &late;
	model->meddle = answer_late;
	model_cut(late.port);
	assert_settles(model);
	assert_null(model->meddle);
}

TEST(a_discovery_that_was_stalled_does_not_go_on_along_moved_cables)
{
	model_tree(model, 3, 1, 2);
	bring_up(model, model_priority(5));
	struct model_manager *newcomer = model_start(model->hosts[2], NULL);

	run_until_smp(model, newcomer->port->node, model_node(model, "spine0"), UMAD_METHOD_GET,
		      UMAD_SM_ATTR_PORT_INFO);
	model_stall(newcomer, true);
	swap_cables(model_port(model, "leaf1", 3), model_port(model, "leaf1", 2));
	model_run(model, LIGHT_SWEEP);
	model_stall(newcomer, false);
	assert_converges(model, LIGHT_SWEEP);
	assert_int_equal(events(newcomer, EVENT_FAULT, ""), 0);
	assert_condition(newcomer, CONDITION_STANDBY);
}
