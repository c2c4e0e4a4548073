/* The model itself: its devices are strict, and its judge finds each kind of fault. */
#include "tests/model/testing.h"

static void assert_verdict(struct model *model, const char *part)
{
	const char *verdict = model_verify(model);

	if (!verdict || !strstr(verdict, part))
		fail_msg("expected \"%s\", but the verdict is: %s", part, verdict);
}

static void bring_up_tree(struct model *model)
{
	model_tree(model, 3, 2, 2);
	model_start_rival(model->hosts[0], 0, 1);
	assert_settles(model);
}

static struct model_mad *smp(struct model_port *from, struct model_port *to, uint8_t method,
			     uint16_t attribute, uint32_t modifier)
{
	struct model_mad *mad = model_request(from, 0x81, method, attribute, MAD_SIZE);

	put_be(mad->bytes + 20, 4, modifier);
	assert_true(model_aim(mad, to));
	return mad;
}

/* A Set of what the port has, with that state. */
static struct model_mad *port_set(struct model_port *from, struct model_port *port, uint8_t state)
{
	struct model_mad *mad = smp(from, port, UMAD_METHOD_SET, UMAD_SM_ATTR_PORT_INFO, 0);
	uint8_t *info = mad->bytes + SMP_DATA;

	model_port_info(port, info);
	put_be(info + 16, 2, port->node->index + 1);
	put_be(info + 18, 2, 1);
	info[32] = state;
	info[33] = 0;
	return mad;
}

TEST(ports_step_through_their_states_one_at_a_time)
{
	model_pair(model);
	struct model_port *near = model->hosts[0], *far = model->hosts[1];

	assert_int_equal(mad_status(model_ask(port_set(near, far, PORT_ACTIVE))), 0x1c);
	assert_int_equal(mad_status(model_ask(port_set(near, far, PORT_ARMED))), 0);
	assert_int_equal(mad_status(model_ask(port_set(near, far, PORT_ARMED))), 0x1c);
	assert_int_equal(mad_status(model_ask(port_set(near, far, PORT_ACTIVE))), 0x1c);
	assert_int_equal(mad_status(model_ask(port_set(near, near, PORT_ARMED))), 0);
	assert_int_equal(mad_status(model_ask(port_set(near, far, PORT_ACTIVE))), 0);
}

TEST(an_echoed_physical_state_fails_after_the_lid_is_taken)
{
	model_pair(model);
	struct model_mad *mad = port_set(model->hosts[0], model->hosts[1], PORT_ARMED);

	mad->bytes[SMP_DATA + 33] = 5 << 4;
	assert_int_equal(mad_status(model_ask(mad)), 0x1c);
	assert_int_equal(model->hosts[1]->set.lid, 2);
	assert_int_equal(model->hosts[1]->state, PORT_INIT);
}

TEST(a_wrong_key_gets_silence_until_the_lease_ends)
{
	model_pair(model);
	struct model_port *near = model->hosts[0], *far = model->hosts[1];

	far->set.m_key = 0x1234;
	far->set.protection = 2;
	far->set.lease = 10;
	assert_null(model_ask(smp(near, far, UMAD_METHOD_GET, UMAD_SM_ATTR_PORT_INFO, 0)));
	model_run(model, 10 * SECONDS);
	assert_null(model_ask(port_set(near, far, PORT_ARMED)));
	const struct model_mad *answer =
		model_ask(smp(near, far, UMAD_METHOD_GET, UMAD_SM_ATTR_PORT_INFO, 0));

	assert_int_equal(get_be(answer->bytes + SMP_DATA, 8), 0x1234);
}

TEST(a_burst_overflows_a_switch)
{
	size_t answers = 0;

	model_tree(model, 1, 0, 1);
	for (int i = 0; i < 20; i++)
		model_send(smp(model->hosts[0], model->switches[0]->ports, UMAD_METHOD_GET,
			       UMAD_SM_ATTR_NODE_INFO, 0));
	model_run(model, SECONDS);
	while (model_receive(model->hosts[0]))
		answers++;
	assert_int_equal(answers, model->queue_depth + 1);
}

TEST(the_judge_finds_a_lost_route)
{
	bring_up_tree(model);
	model_set_lft(model_node(model, "spine1"), model->hosts[3]->set.lid, 255);
	assert_verdict(model, "is lost at spine1");
}

TEST(the_judge_finds_a_shared_lid)
{
	bring_up_tree(model);
	model->hosts[3]->set.lid = model->hosts[4]->set.lid;
	assert_verdict(model, "share LID");
}

TEST(the_judge_finds_ends_that_disagree)
{
	bring_up_tree(model);
	model->hosts[3]->set.vls = 1;
	assert_verdict(model, "disagree");
}

TEST(the_judge_finds_a_stale_filter)
{
	bring_up_tree(model);
	model->hosts[3]->peer->set.pkeys[0] = 0x8001;
	assert_verdict(model, "cannot exchange data");
}

TEST(the_judge_finds_two_masters)
{
	bring_up_tree(model);
	model_start_rival(model->hosts[5], 0, 2);
	model_settle(model);
	assert_verdict(model, "are master");
}

TEST(rivals_hand_over_and_take_over)
{
	bring_up_tree(model);
	struct model_manager *better = model_start_rival(model->hosts[5], 5, 1);

	assert_settles(model);
	assert_true(model_is_master(better));
	model_kill(better);
	model_run(model, 45 * SECONDS);
	assert_verdict(model, "no master");
	assert_converges(model, 30 * SECONDS);
}
