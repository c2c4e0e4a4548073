/* The harness catches planted bugs: each test spoils the manager's MADs as a bug in it would. */
#include <infiniband/umad_sa.h>

#include "tests/model/testing.h"

static bool is_set(const struct model_mad *mad, uint16_t attribute)
{
	return mad->sender && mad_class(mad) == 0x81 && mad_method(mad) == UMAD_METHOD_SET &&
	       mad_attribute(mad) == attribute;
}

/* The bug sets in after a clean start, and then a cable is cut and the manager restarted. */
static void assert_caught(struct model *model,
			  enum model_fate (*bug)(struct model *, struct model_mad *),
			  const char *sign)
{
	model_tree(model, 3, 2, 2);
	model_hosts_on(model);
	model_start(model->hosts[0], NULL);
	assert_settles(model);
	model->meddle = bug;
	model_cut(model_port(model, "leaf1", 3));
	model_run(model, 15 * SECONDS);
	model_kill(model->managers[0]);
	model_start(model->hosts[0], NULL);
	model_settle(model);
	model_reset(model_node(model, "leaf2"));
	const char *verdict = model_converge(model, 30 * SECONDS);

	if (!verdict || !strstr(verdict, sign))
		fail_msg("expected \"%s\", but the verdict is: %s", sign, verdict);
}

#define PLANTED(title, sign) \
	static enum model_fate title##_bug(struct model *model, struct model_mad *mad); \
	TEST(title) \
	{ \
		assert_caught(model, title##_bug, sign); \
	} \
	static enum model_fate title##_bug(__attribute__((unused)) struct model *model, \
					   struct model_mad *mad)

PLANTED(routes_that_are_not_written, "is lost")
{
	return is_set(mad, UMAD_SM_ATTR_LINEAR_FT) ? FATE_FEIGN : FATE_DELIVER;
}

PLANTED(a_route_that_leads_back, "goes round")
{
	if (is_set(mad, UMAD_SM_ATTR_LINEAR_FT) && mad->to->node == model_node(model, "leaf2"))
		mad->bytes[SMP_DATA + model->hosts[4]->set.lid] = 4;
	return FATE_DELIVER;
}

PLANTED(multicast_tables_that_are_not_written, "0 copies")
{
	return is_set(mad, UMAD_SM_ATTR_MCAST_FT) ? FATE_FEIGN : FATE_DELIVER;
}

PLANTED(multicast_that_floods_every_port, "MLID 0xc000 goes round")
{
	if (is_set(mad, UMAD_SM_ATTR_MCAST_FT))
		put_be(mad->bytes + SMP_DATA, 2, 0xfffe);
	return FATE_DELIVER;
}

PLANTED(no_client_reregister, "has not joined again")
{
	if (is_set(mad, UMAD_SM_ATTR_PORT_INFO))
		mad->bytes[SMP_DATA + 51] &= 0x7f;
	return FATE_DELIVER;
}

PLANTED(a_renumbered_host, "was given 999")
{
	if (is_set(mad, UMAD_SM_ATTR_PORT_INFO) && mad->to == model->hosts[1])
		put_be(mad->bytes + SMP_DATA + 16, 2, 999);
	return FATE_DELIVER;
}

PLANTED(a_bounced_link, "was broken")
{
	if (is_set(mad, UMAD_SM_ATTR_PORT_INFO) && mad->to == model->hosts[1] &&
	    !model->violations[RULE_LINK_BOUNCED].count)
		mad->bytes[SMP_DATA + 32] = PORT_DOWN;
	return FATE_DELIVER;
}

PLANTED(an_echoed_physical_state, "cannot be set")
{
	if (is_set(mad, UMAD_SM_ATTR_PORT_INFO))
		mad->bytes[SMP_DATA + 33] |= 5 << 4;
	return FATE_DELIVER;
}

PLANTED(a_repress_with_half_a_tid, "not repressed")
{
	if (mad_method(mad) == UMAD_METHOD_TRAP_REPRESS)
		put_be(mad->bytes + 8, 4, 0);
	return FATE_DELIVER;
}

PLANTED(a_reply_on_the_wrong_sl, "not addressed as it asked")
{
	if (mad->sender && mad_class(mad) == UMAD_CLASS_SUBN_ADM)
		mad->sl = 1;
	return FATE_DELIVER;
}

PLANTED(a_path_that_is_too_fast, "more than the route can carry")
{
	if (mad->sender && mad_attribute(mad) == UMAD_SA_ATTR_PATH_REC)
		mad->bytes[56 + 55] = 0x80 | 23;
	return FATE_DELIVER;
}

static enum model_fate hide_the_master(struct model *model, struct model_mad *mad)
{
	(void)model;
	if (mad_attribute(mad) == UMAD_SM_ATTR_SM_INFO)
		mad->bytes[SMP_DATA + 20] = SM_NOT_ACTIVE;
	return FATE_DELIVER;
}

TEST(a_manager_that_overlooks_the_master)
{
	model_tree(model, 2, 1, 1);
	model_start(model->hosts[0], NULL);
	assert_settles(model);
	model->meddle = hide_the_master;
	model_start(model->hosts[1], NULL);
	model_run(model, 60 * SECONDS);
	assert_true(model->violations[RULE_SECOND_WRITER].count);
}

TEST(shortest_paths_round_a_ring)
{
	model_ring(model, 5, 1);
	model_start(model->hosts[0], NULL);
	assert_settles(model);
	for (size_t i = 0; i < 5; i++)
		for (size_t ahead = 1; ahead <= 2; ahead++)
			model_set_lft(model->switches[i], model->hosts[(i + ahead) % 5]->set.lid,
				      i == 0 ? 2 : 3);
	assert_non_null(strstr(model_verify(model), "credit loop"));
}

PLANTED(a_route_that_is_dropped_for_a_moment, "worked, and now ends")
{
	if (is_set(mad, UMAD_SM_ATTR_LINEAR_FT) && !model->violations[RULE_ROUTE_DROPPED].count)
		mad->bytes[SMP_DATA + model->hosts[0]->set.lid] = 255;
	return FATE_DELIVER;
}

PLANTED(an_activation_that_is_taken_on_trust, "says that the subnet is up")
{
	bool activates = is_set(mad, UMAD_SM_ATTR_PORT_INFO) &&
			 (mad->bytes[SMP_DATA + 32] & 15) == PORT_ACTIVE;

	return activates && mad->to == model->hosts[5] ? FATE_FEIGN : FATE_DELIVER;
}
