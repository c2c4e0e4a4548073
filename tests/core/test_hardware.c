/*
 * Ways to pass on a simulator and fail on hardware. The model enforces most of them in every
 * test; each of these makes sure that one of them comes into play.
 */
#include "tests/core/scenes.h"

#include <infiniband/umad_sa.h>

TEST(small_queues_and_slow_agents)
{
	model_tree3(model, 3, 3, 3, 4, 2);
	model->queue_depth = 2;
	model->relay_time = 30;
	model->agent_time = 400;
	bring_up(model, NULL);
	assert_in_range(model->overflows, 1, model->mads / 50);
}

static void weather(struct model *model, enum model_fate fate, unsigned int per_thousand)
{
	usual_tree(model);
	model_hosts_on(model);
	model->noise[fate] = per_thousand;
	struct model_manager *manager = model_start(model->hosts[0], NULL);

	assert_converges(model, 60 * SECONDS);
	model_cut(model_port(model, "leaf1", 4));
	assert_converges(model, 60 * SECONDS);
	assert_int_equal(events(manager, EVENT_LINK, "leaf1[4]"), 1);
}

TEST(lost_mads)
{
	weather(model, FATE_LOSE, 50);
}

TEST(late_and_reordered_mads)
{
	weather(model, FATE_DELAY, 100);
}

TEST(doubled_mads)
{
	weather(model, FATE_DOUBLE, 300);
}

TEST(busy_agents)
{
	weather(model, FATE_BUSY, 300);
}

TEST(replies_about_something_else)
{
	weather(model, FATE_WRONG, 100);
}

TEST(sends_that_fail_with_no_event)
{
	weather(model, FATE_VANISH, 50);
}

TEST(a_tenth_is_lost_at_five_switches)
{
	model_tree(model, 8, 4, 4);
	for (int i = 0; i < 5; i++)
		model->switches[2 * i]->loss = 100;
	model_start(model->hosts[0], NULL);
	assert_converges(model, 120 * SECONDS);
}

TEST(the_manager_sits_on_port_two)
{
	usual_tree(model);
	struct model_node *adapter = model_add(model, MODEL_ADAPTER, 2, "manager");

	model_link(adapter, model_node(model, "leaf0"));
	model_link(adapter, model_node(model, "leaf3"));
	model_start(&adapter->ports[2], NULL);
	assert_settles(model);
	assert_int_equal(adapter->ports[1].set.sm_lid, adapter->ports[2].set.lid);
}

TEST(a_table_comes_whole_by_rmpp)
{
	bring_up_tree(model);
	const struct model_mad *answer = model_ask(model_sa_request(
		model->hosts[5], UMAD_SA_METHOD_GET_TABLE, UMAD_SA_ATTR_NODE_REC, 0, NULL, 0));

	assert_non_null(answer);
	assert_int_equal(answer->length, 56 + 18 * 112);
	assert_null(model_verify(model));
}

TEST(a_reply_goes_to_the_address_that_asked)
{
	struct config *config = config_create();

	config->lmc = 1;
	usual_tree(model);
	bring_up(model, config);
	struct model_mad *request = model_sa_request(model->hosts[5], UMAD_METHOD_GET,
						     UMAD_ATTR_CLASS_PORT_INFO, 0, NULL, 0);

	request->source_qp = 77;
	request->sl = 3;
	request->grh = true;
	request->slid++;
	request->dlid++;
	assert_non_null(model_ask(request));
}

TEST(a_port_that_takes_state_and_settings_only_apart)
{
	usual_tree(model);
	for (size_t i = 0; i < model->node_count; i++)
		model->nodes[i]->fussy = true;
	bring_up(model, NULL);
}

/* Loses the answer to each Set that has changed a port's state. */
static enum model_fate lose_state_answers(struct model *model, struct model_mad *mad)
{
	uint8_t *states = model->context;

	if (mad_method(mad) != UMAD_METHOD_GET_RESP || mad->from->node->kind != MODEL_ADAPTER ||
	    mad_attribute(mad) != UMAD_SM_ATTR_PORT_INFO ||
	    states[mad->from->node->index] == mad->from->state)
		return FATE_DELIVER;
	states[mad->from->node->index] = mad->from->state;
	return FATE_LOSE;
}

TEST(a_retried_state_change_is_refused_though_it_worked)
{
	uint8_t states[18] = { 0 };

	usual_tree(model);
	model->context = states;
	model->meddle = lose_state_answers;
	bring_up(model, NULL);
}

TEST(base_and_enhanced_port_zero)
{
	usual_tree(model);
	model_node(model, "leaf1")->enhanced_port0 = true;
	bring_up(model, NULL);
	assert_int_equal(model_port(model, "leaf1", 0)->state, PORT_ACTIVE);
}

TEST(the_ends_of_a_link_agree_on_the_lower_mtu_and_vls)
{
	usual_tree(model);
	model->hosts[2]->mtu_cap = 4;
	model->hosts[3]->vl_cap = 1;
	model_port(model, "spine0", 2)->vl_cap = 2;
	bring_up(model, NULL);
	assert_int_equal(model->hosts[2]->peer->set.mtu, 4);
	assert_int_equal(model->hosts[3]->peer->set.vls, 1);
	assert_int_equal(model_port(model, "leaf1", 4)->set.vls, 2);
}

TEST(a_takeover_leaves_active_links_as_they_are)
{
	struct model_manager *manager = bring_up_tree(model);

	model_kill(manager);
	model->hosts[3]->set.vls = model->hosts[3]->peer->set.vls = 2;
	model_start(model->hosts[7], NULL);
	assert_settles(model);
	assert_int_equal(model->hosts[3]->set.vls, 2);
}

TEST(an_active_link_whose_ends_disagree_is_mended)
{
	model_kill(bring_up_tree(model));
	model->hosts[3]->set.vls = 2;
	model_port(model, "leaf2", 4)->set.mtu = 3;
	model_start(model->hosts[0], NULL);
	assert_converges(model, 2 * LIGHT_SWEEP);
}

static void set_speed(struct model_node *node, enum model_speed speed)
{
	for (int number = 0; number <= node->port_count; number++)
		node->ports[number].speed = speed;
}

TEST(old_ports_get_no_extended_speed_bit)
{
	usual_tree(model);
	set_speed(model_node(model, "leaf1"), MODEL_QDR);
	set_speed(model->hosts[0]->node, MODEL_DDR);
	bring_up(model, NULL);
}

static enum model_fate cut_before_the_clear(struct model *model, struct model_mad *mad)
{
	if (is_manager_set(mad, UMAD_SM_ATTR_SWITCH_INFO) && mad->bytes[SMP_DATA + 11] & 4 &&
	    mad->to->node == model_node(model, "leaf1")) {
		model_cut(model_port(model, "leaf1", 2));
		model->meddle = NULL;
	}
	return FATE_DELIVER;
}

TEST(a_change_just_before_the_clear_is_seen_without_a_trap)
{
	struct model_manager *manager = bring_up_tree(model);

	model_node(model, "leaf1")->trapless = true;
	model->meddle = cut_before_the_clear;
	model_cut(model_port(model, "leaf1", 1));
	model_run(model, LIGHT_SWEEP);
	assert_settles(model);
	assert_null(model->meddle);
	assert_true(model_logged(manager, "host3") && model_logged(manager, "host4"));
}

TEST(stale_tables_tops_and_filters)
{
	usual_tree(model);
	for (size_t i = 0; i < model->switch_count; i++)
		model_make_stale(model->switches[i]);
	bring_up(model, NULL);
}

TEST(switches_of_65_129_and_254_ports)
{
	static const int sizes[] = { 65, 129, 254 };

	for (int i = 0; i < 3; i++) {
		struct model_node *sw = model_add(model, MODEL_SWITCH, sizes[i], "big%d", i);
		struct model_node *host = model_add(model, MODEL_ADAPTER, 1, "last%d", i);

		model_connect(&sw->ports[sizes[i]], &host->ports[1]);
		if (i > 0)
			model_connect(&sw->ports[sizes[i] - 1], &model->switches[i - 1]->ports[1]);
	}
	bring_up(model, NULL);
}

TEST(loopback_cables_and_plugs_carry_no_route)
{
	usual_tree(model);
	struct model_port *cable =
		model_link(model_node(model, "leaf1"), model_node(model, "leaf1"));
	struct model_port *plug = model_port(model, "spine0", 6);

	model_connect(plug, plug);
	bring_up(model, NULL);
	assert_int_equal(model_load(cable) + model_load(cable->peer) + model_load(plug), 0);
}

TEST(a_ring_has_no_credit_loop)
{
	model_ring(model, 9, 2);
	bring_up(model, NULL);
}

TEST(an_irregular_fabric_has_no_credit_loop)
{
	model_graph(model, 20, 25, 30);
	bring_up(model, NULL);
}

TEST(traps_are_repressed_with_the_m_key)
{
	struct config *config = config_create();

	config->m_key = 0x5ec2e7;
	usual_tree(model);
	struct model_manager *manager = bring_up(model, config);

	model_cut(model->hosts[4]);
	model_run(model, 60 * SECONDS);
	assert_settles(model);
	assert_int_equal(model_port(model, "leaf1", 0)->set.m_key, 0x5ec2e7);
	assert_int_equal(model_sent(manager, 0, UMAD_METHOD_TRAP_REPRESS, 0), 1);
}

TEST(hosts_are_answered_the_moment_they_are_active)
{
	model->host_paths = 20;
	bring_up_tree(model);
	for (size_t i = 0; i < model->host_count; i++) {
		assert_int_equal(model->hosts[i]->host->paths_resolved, 20);
		assert_int_equal(model->hosts[i]->host->timeouts + model->hosts[i]->host->refusals,
				 0);
	}
}

TEST(paths_are_answered_while_routes_are_computed)
{
	struct model_manager *manager = bring_up_tree(model);

	model->compute_time = 5 * SECONDS;
	model_cut(model_port(model, "leaf3", 4));
	model_run(model, 100 * MILLISECONDS);
	model->hosts[1]->host->paths_resolved = 0;
	model_resolve(model->hosts[1], model->hosts[2]);
	model_run(model, 10 * MILLISECONDS);
	assert_condition(manager, CONDITION_SWEEPING);
	assert_int_equal(model->hosts[1]->host->paths_resolved, 1);
}

TEST(more_ipv6_groups_than_mlids)
{
	uint8_t mgid[16] = { 0xff, 0x12, 0x60, 0x1b, 0xff, 0xff, [11] = 1, 0xff };

	model_tree(model, 4, 2, 12);
	model_node(model, "leaf2")->mft_cap = 32;
	for (size_t i = 0; i < model->host_count; i++) {
		mgid[15] = i;
		model_join(model->hosts[(i + 17) % model->host_count], mgid, 8);
		model_join(model->hosts[i], mgid, 1);
	}
	bring_up(model, NULL);
}

TEST(hosts_are_told_to_rejoin_once_for_each_master)
{
	struct model_manager *manager = bring_up_tree(model);
	unsigned int before = model->hosts[5]->reregistrations;

	model_cut(model_port(model, "leaf1", 4));
	model_run(model, 3 * LIGHT_SWEEP);
	assert_int_equal(model->hosts[5]->reregistrations, before);
	model_kill(manager);
	model_start(model->hosts[0], NULL);
	assert_settles(model);
	assert_int_equal(model->hosts[5]->reregistrations, before + 1);
}

static uint8_t rate_between(struct model *model, int from, int to)
{
	model_resolve(model->hosts[from], model->hosts[to]);
	assert_settles(model);
	return model->hosts[from]->host->last_path[55] & 63;
}

TEST(a_path_is_as_slow_and_narrow_as_its_middle_hop)
{
	model_tree(model, 3, 1, 2);
	for (size_t i = 0; i < model->node_count; i++)
		set_speed(model->nodes[i], i == 2 ? MODEL_NDR : MODEL_XDR);
	model_port(model, "leaf1", 3)->speed = MODEL_FDR;
	model_port(model, "leaf1", 3)->mtu_cap = 4;
	model->hosts[5]->lanes = 2;
	bring_up(model, NULL);
	assert_int_equal(rate_between(model, 0, 4), 23);
	assert_int_equal(rate_between(model, 0, 1), 21);
	assert_int_equal(rate_between(model, 0, 5), 21);
	assert_int_equal(rate_between(model, 0, 2), 12);
	assert_int_equal(model->hosts[0]->host->last_path[54] & 63, 4);
}

TEST(a_node_with_an_unknown_m_key_is_named_and_taken_when_it_is_reset)
{
	usual_tree(model);
	struct model_port *locked = model->hosts[6];

	locked->set.m_key = 0xbad;
	locked->set.protection = 2;
	locked->node->excused = true;
	struct model_manager *manager = model_start(model->hosts[0], NULL);

	assert_settles(model);
	assert_condition(manager, CONDITION_DEGRADED);
	assert_int_equal(events(manager, EVENT_FAULT, "leaf2[1]"), 1);
	locked->node->excused = false;
	model_reset(locked->node);
	assert_settles(model);
	assert_condition(manager, CONDITION_UP);
}

TEST(agents_that_take_300_ms_are_not_taken_for_silent)
{
	model_tree(model, 2, 1, 1);
	model->agent_time = 300 * MILLISECONDS;
	struct model_manager *manager = model_start(model->hosts[0], NULL);

	assert_converges(model, 120 * SECONDS);
	assert_int_equal(model_logged(manager, "answer"), 0);
	assert_int_equal(model_logged(manager, "SUBNET UP"), 1);
}

TEST(running_hosts_reregister_only_once_they_can_reach_the_manager)
{
	model_tree(model, 2, 1, 2);
	model_hosts_on(model);
	model_start(model->hosts[0], NULL);
	assert_settles(model);
	const struct model_port *host = model->hosts[3];
	unsigned int before = host->reregistrations;

	model_kill(model->managers[0]);
	model_reset(model->hosts[0]->node);
	model_start(model->hosts[0], NULL);
	while (host->reregistrations == before)
		assert_true(model_step(model, 60 * SECONDS));
	assert_int_equal(model->hosts[0]->state, PORT_ACTIVE);
	assert_settles(model);
	assert_int_equal(host->reregistrations, before + 1);
}

static enum model_fate spoil_multicast_writes(struct model *model, struct model_mad *mad)
{
	(void)model;
	if (mad_method(mad) == UMAD_METHOD_GET_RESP && mad_attribute(mad) == UMAD_SM_ATTR_MCAST_FT)
		mad->bytes[5] = UMAD_STATUS_INVALID_ATTR_VALUE;
	return FATE_DELIVER;
}

TEST(a_subnet_whose_multicast_table_is_refused_is_degraded)
{
	model_tree(model, 2, 1, 2);
	model_hosts_on(model);
	model->meddle = spoil_multicast_writes;
	struct model_manager *manager = model_start(model->hosts[0], NULL);

	model_run(model, 5 * SECONDS);
	assert_int_equal(model_logged(manager, "subnet degraded"), 1);
	model->meddle = NULL;
	model_mark(manager);
	assert_converges(model, 120 * SECONDS);
	assert_int_equal(model_logged(manager, "SUBNET UP"), 1);
}

static void refuse_if_feigned(struct model_mad *mad)
{
	if (mad->fate == FATE_FEIGN)
		put_be(mad->bytes + 4, 2, UMAD_SMP_DIRECTION | UMAD_STATUS_INVALID_ATTR_VALUE);
}

static enum model_fate refuse_blocks_above_the_top(struct model *model, struct model_mad *mad)
{
	(void)model;
	refuse_if_feigned(mad);
	return is_manager_set(mad, UMAD_SM_ATTR_LINEAR_FT) &&
			       mad_modifier(mad) * 64 >= mad->to->node->lft_top
		       ? FATE_FEIGN
		       : FATE_DELIVER;
}

TEST(a_switch_that_refuses_blocks_above_its_top_gets_the_top_first)
{
	model_tree(model, 6, 2, 9);
	model->meddle = refuse_blocks_above_the_top;
	struct model_manager *manager = bring_up(model, NULL);
	unsigned int old_top = model->switches[0]->lft_top;

	for (size_t i = 0; i < model->switch_count; i++)
		model_add_host(model->switches[i]);
	assert_settles(model);
	assert_condition(manager, CONDITION_UP);
	assert_true(model->switches[0]->lft_top > old_top);
}

/* With a `context`, the top does not stay either. */
static enum model_fate refuse_blocks_at_leaf2(struct model *model, struct model_mad *mad)
{
	if (mad_attribute(mad) == UMAD_SM_ATTR_LINEAR_FT)
		refuse_if_feigned(mad);
	if (model->context && is_manager_set(mad, UMAD_SM_ATTR_SWITCH_INFO) &&
	    mad->to->node == model_node(model, "leaf2"))
		set_field(mad->bytes + SMP_DATA, IB_SW_LINEAR_FDB_TOP_F, 0);
	return is_manager_set(mad, UMAD_SM_ATTR_LINEAR_FT) &&
			       mad->to->node == model_node(model, "leaf2")
		       ? FATE_FEIGN
		       : FATE_DELIVER;
}

static void assert_gives_up_on_leaf2(struct model *model)
{
	usual_tree(model);
	model->meddle = refuse_blocks_at_leaf2;
	struct model_manager *manager = model_start(model->hosts[0], NULL);

	model_run(model, 500 * MILLISECONDS);
	assert_condition(manager, CONDITION_DEGRADED);
	assert_int_equal(events(manager, EVENT_FAULT, "forwarding table"), 1);
	assert_in_range(blocks(manager), 1, 30);
}

TEST(a_block_that_is_refused_under_any_top_is_a_fault)
{
	assert_gives_up_on_leaf2(model);
}

TEST(a_top_that_does_not_stay_is_not_raised_for_ever)
{
	model->context = model;
	assert_gives_up_on_leaf2(model);
}

static void complain_each_second(struct model_port *port, uint16_t trap, int seconds)
{
	for (int i = 0; i < seconds; i++) {
		model_trap(port, trap);
		model_run(port->node->model, SECONDS);
	}
}

TEST(a_link_that_keeps_reporting_errors_is_held_out_of_the_routes)
{
	struct model_manager *manager = bring_up_tree(model);
	struct model_port *cable = model_port(model, "leaf1", 4);
	uint64_t before = model_routes_digest(model);

	for (uint16_t trap = 129; trap <= 131; trap++) {
		model_mark(manager);
		for (int repeat = 0; repeat < 20; repeat++)
			model_trap(cable, trap);
		complain_each_second(cable->peer, trap, 1);
		assert_true(model_load(cable));
		complain_each_second(cable, trap, 2);
		assert_int_equal(model_load(cable) + model_load(cable->peer), 0);
		complain_each_second(cable, trap, 100);
		assert_int_equal(model_load(cable) + model_load(cable->peer), 0);
		assert_null(model_verify(model));
		assert_int_equal(model_logged(manager, "keeps reporting errors"), 1);
		model_run(model, 70 * SECONDS);
		assert_int_equal(model_routes_digest(model), before);
	}
}

TEST(a_noisy_link_that_is_the_only_way_is_used)
{
	model_tree(model, 3, 1, 2);
	struct model_manager *manager = bring_up(model, NULL);

	complain_each_second(model_port(model, "leaf1", 3), 129, 5);
	complain_each_second(model_port(model, "leaf1", 1), 129, 5);
	complain_each_second(model_port(model, "leaf1", 4), 129, 5);
	assert_int_equal(model_logged(manager, "keeps reporting errors"), 1);
	assert_null(model_verify(model));
}
