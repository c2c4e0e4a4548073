/* MCMemberRecords: joining, creating, leaving and looking. */
#include "tests/sa/asking.h"

enum { MEMBER = UMAD_SA_ATTR_MCMEMBER_REC, INVALID = SA_STATUS(REQ_INVALID) };

#define GROUP "ff12:401b:ffff::1"

static int try(struct model_port *from, uint8_t method, uint64_t mask, member_record record)
{
	return ask(from, method, MEMBER, mask, &record).status;
}

static member_record granted(struct model_port *from, uint8_t method, uint64_t mask,
			     member_record record)
{
	return *(const member_record *)record_at(ask(from, method, MEMBER, mask, &record), 0);
}

static size_t group_count(struct model_port *from)
{
	return ask(from, TABLE, MEMBER, 0, &(member_record){ 0 }).count;
}

TEST(the_broadcast_group_is_there_from_the_start_and_stays)
{
	bring_up(model, NULL);
	struct model_port *host = model->hosts[1];
	member_record wanted = membership(host, BROADCAST, 0x20 | FULL);
	member_record given =
		granted(host, SET, JOIN | MCM(PKEY), membership(host, BROADCAST, FULL));

	wanted.mlid = htobe16(0xc000);
	wanted.mtu = exactly(4);
	wanted.rate = exactly(3);
	wanted.pkt_life = exactly(18);
	assert_memory_equal(&given, &wanted, sizeof(wanted));
	leave(host, BROADCAST, FULL);
	assert_int_equal(group_count(host), 1);
}

TEST(join_states_add_up_and_the_last_full_member_ends_the_group)
{
	bring_up(model, NULL);
	struct model_port *a = model->hosts[1], *b = model->hosts[4];

	assert_int_equal(try(a, SET, CREATE, membership(a, GROUP, NON_MEMBER | SEND_ONLY)),
			 INVALID);
	assert_int_equal(try(a, SET, JOIN, membership(a, GROUP, FULL)), SA_STATUS(INSUF_COMPS));
	join(a, GROUP, SEND_ONLY_FULL);
	join(b, GROUP, NON_MEMBER);
	assert_int_equal(granted(a, SET, JOIN, membership(a, GROUP, FULL)).scope_state, 0x29);
	assert_int_equal(try(a, DELETE, JOIN, membership(a, GROUP, FULL | SEND_ONLY)), INVALID);
	assert_int_equal(granted(a, DELETE, JOIN, membership(a, GROUP, FULL)).scope_state, 0x28);
	assert_int_equal(group_count(b), 2);
	leave(a, GROUP, SEND_ONLY_FULL);
	assert_int_equal(group_count(b), 1);
	assert_int_equal(try(b, DELETE, JOIN, membership(b, GROUP, NON_MEMBER)), INVALID);
}

TEST(the_sa_makes_up_an_mgid_and_refuses_a_bad_one)
{
	bring_up(model, NULL);
	struct model_port *host = model->hosts[1];
	member_record first = granted(host, SET, CREATE, membership(host, "::", FULL));
	member_record second = granted(host, SET, CREATE, membership(host, "::", FULL));

	assert_int_equal(get_be(first.mgid, 4), 0xff12a01b);
	assert_memory_not_equal(first.mgid, second.mgid, GID_SIZE);
	assert_int_not_equal(first.mlid, second.mlid);
	assert_int_equal(try(host, SET, CREATE, membership(host, "fe12::1", FULL)), INVALID);
	assert_int_equal(try(host, SET, CREATE, membership(host, "ff22::1", FULL)), INVALID);
	assert_int_equal(try(host, SET, CREATE, membership(host, "ff12:a01b::1", FULL)), INVALID);
}

TEST(a_refused_join_is_logged_once_with_its_reason)
{
	build_tree(model);
	struct model_port *slow = model->hosts[2], *small = model->hosts[3],
			  *other = model->hosts[4];

	slow->speed = MODEL_SDR;
	slow->lanes = 1;
	small->mtu_cap = 3;
	model_reset(slow->node);
	model_reset(small->node);
	struct model_manager *manager = bring_up(model, NULL);
	member_record foreign = membership(other, GROUP, FULL),
		      keyed = membership(other, BROADCAST, FULL);

	foreign.pkey = htobe16(0x8005);
	keyed.qkey = htobe32(7);
	for (int i = 0; i < 3; i++) {
		assert_int_equal(try(slow, SET, JOIN, membership(slow, BROADCAST, FULL)), INVALID);
		assert_int_equal(try(small, SET, JOIN, membership(small, BROADCAST, FULL)),
				 INVALID);
		assert_int_equal(try(other, SET, CREATE, foreign), INVALID);
		assert_int_equal(try(other, SET, CREATE, keyed), INVALID);
	}
	assert_int_equal(
		model_logged(manager, "host2 may not join " BROADCAST ": its rate is 2.5 Gb/s"), 1);
	assert_int_equal(model_logged(manager, "its MTU is 1024, and the group's is 2048"), 1);
	assert_int_equal(model_logged(manager, "lacks P_Key 0x8005"), 1);
	assert_int_equal(model_logged(manager, "another Q_Key"), 1);
	assert_int_equal(sm_context(manager->sm)->totals.joins_refused, 12);
	assert_int_equal(group_count(other), 1);
}

TEST(only_a_port_that_was_joined_by_proxy_can_be_moved_by_one)
{
	bring_up(model, NULL);
	struct model_port *proxy = model->hosts[1], *host = model->hosts[2];

	assert_int_equal(granted(proxy, SET, CREATE, membership(host, GROUP, FULL)).proxy_join,
			 0x80);
	assert_int_equal(try(proxy, DELETE, JOIN, membership(host, GROUP, FULL)), 0);
	join(host, GROUP, FULL);
	assert_int_equal(try(proxy, DELETE, JOIN, membership(host, GROUP, FULL)), INVALID);
	assert_int_equal(try(proxy, SET, JOIN, membership(host, GROUP, SEND_ONLY)), INVALID);
}

TEST(only_the_trusted_see_other_members)
{
	bring_up(model, NULL);
	struct model_port *host = model->hosts[1];
	member_record asked = membership(model->hosts[2], BROADCAST, FULL);

	for (size_t i = 1; i <= 3; i++)
		join(model->hosts[i], BROADCAST, FULL);
	member_record group = granted(host, GET, MCM(MGID), asked);

	assert_true(gid_is_zero(group.portgid) && group.scope_state == 0x20);
	assert_int_equal(ask(host, TABLE, MEMBER, MCM(PORT_GID), &asked).count, 0);
	assert_int_equal(ask(model->hosts[2], TABLE, MEMBER, MCM(PORT_GID), &asked).count, 1);
	assert_int_equal(ask_trusted(host, TABLE, MEMBER, 0, &asked).count, 3);
}

TEST(a_tenant_sees_and_joins_only_its_own_groups)
{
	build_tree(model);
	bring_up(model, tenants(model));
	struct model_port *red = model->hosts[3], *blue = model->hosts[5];
	const char *mgid = "ff12:401b:8011::ffff:ffff";

	assert_int_equal(be32toh(granted(red, SET, JOIN, membership(red, mgid, FULL)).sl_flow_hop),
			 3 << 28);
	assert_int_equal(try(blue, SET, JOIN, membership(blue, mgid, FULL)), INVALID);
	assert_int_equal(try(blue, GET, MCM(MGID), membership(blue, mgid, 0)),
			 SA_STATUS(NO_RECORDS));
	assert_int_equal(group_count(blue), 2);
}

TEST(a_reload_takes_a_port_out_of_a_partition_s_groups)
{
	build_tree(model);
	struct model_manager *manager = bring_up(model, tenants(model));
	struct model_port *a = model->hosts[1], *b = model->hosts[4];
	const char *mgid = "ff12:401b:8011::ffff:ffff";
	uint16_t mlid = be16toh(granted(a, SET, JOIN, membership(a, mgid, FULL)).mlid);

	granted(b, SET, JOIN, membership(b, mgid, FULL));
	assert_settles(model);
	assert_true(model_mft(b->peer->node, mlid, b->peer->number));
	model_reconfigure(manager, config_with_partitions("Default=0x7fff, ipoib : ALL=full;"));
	assert_settles(model);
	assert_false(model_mft(b->peer->node, mlid, b->peer->number));
	assert_int_equal(join(a, GROUP, FULL), mlid);
}

TEST(solicited_node_groups_share_one_mlid)
{
	build_tree(model);
	model->switches[0]->mft_cap = 32;
	bring_up(model, NULL);
	char mgid[INET6_ADDRSTRLEN];

	for (unsigned int i = 0; i < 100; i++) {
		snprintf(mgid, sizeof(mgid), "ff12:601b:ffff::1:ff%02x:%x", i, 977 * i & 0xffff);
		assert_int_equal(join(model->hosts[1 + i % 2], mgid, FULL), 0xc001);
	}
	assert_int_equal(group_count(model->hosts[1]), 101);
	leave(model->hosts[2], mgid, FULL);
	assert_settles(model);
	assert_int_equal(model_copies(model->hosts[1], 0xc001, model->hosts[2]), 1);
}

static unsigned int create_until_refused(struct model_port *host)
{
	unsigned int made = 0;
	int status;

	while (!(status = try(host, SET, CREATE, membership(host, "::", FULL))))
		made++;
	assert_int_equal(status, SA_STATUS(NO_RESOURCES));
	return made;
}

TEST(one_port_cannot_use_up_the_mlids)
{
	build_tree(model);
	model->switches[3]->mft_cap = 64;
	struct model_manager *manager = bring_up(model, NULL);

	assert_int_equal(create_until_refused(model->hosts[1]), 32);
	assert_int_equal(create_until_refused(model->hosts[2]), 31);
	assert_int_equal(model_logged(manager, "no MLID left"), 1);
	model_reset(model->hosts[1]->node);
	assert_settles(model);
	assert_int_equal(create_until_refused(model->hosts[1]), 32);
}

TEST(hosts_back_to_back_need_no_switch)
{
	model_pair(model);
	model_hosts_on(model);
	bring_up(model, NULL);
	assert_int_equal(join(model->hosts[0], GROUP, FULL), join(model->hosts[1], GROUP, FULL));
}
