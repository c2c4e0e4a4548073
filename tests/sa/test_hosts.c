/* What Linux, srp_daemon and ibacm send, mask for mask, and what they need of each answer. */
#include "tests/sa/asking.h"

enum { PATH = UMAD_SA_ATTR_PATH_REC, MEMBER = UMAD_SA_ATTR_MCMEMBER_REC };
enum { MTU_2048 = 4, RATE_10 = 3, RATE_100 = 16, RATE_200 = 17 };

#define GROUP "ff12:401b:ffff::1"

TEST(each_driver_gets_a_path_whatever_else_its_record_holds)
{
	static const uint64_t masks[] = {
		0x340c, /* IPoIB */
		0x780f, /* RDMA CM over IPv4 */
		0x3c0f, /* and over IPv6 */
		0x300f, /* SRP, which reconnects with its last answer as the record */
		0x2030, /* srp_daemon */
	};

	bring_up(model, NULL);
	struct model_port *from = model->hosts[1], *to = model->hosts[4];
	struct path_record asked = path_between(from, to);

	asked.reversible_count = 0x81;
	asked.pkey = 0xffff;
	asked.qos_sl = htobe16(5);
	asked.mtu = asked.rate = asked.life = exactly(2);
	for (size_t i = 0; i < COUNT(masks); i++) {
		const struct path_record *path =
			(const void *)record_at(ask(from, GET, PATH, masks[i], &asked), 0);

		assert_memory_equal(path->dgid, asked.dgid, 2 * GID_SIZE);
		assert_int_equal(be16toh(path->dlid), to->set.lid);
		assert_int_equal(path->pkey, 0xffff);
		assert_int_equal(path->qos_sl, 0);
		assert_int_equal(path->mtu, exactly(5));
		assert_int_equal(path->rate, exactly(RATE_200));
		assert_int_equal(path->life, exactly(18));
	}
}

/* It has a GID from trap 64, and wants the LID. */
TEST(srp_daemon_gets_a_target_s_path_to_itself_though_it_asks_for_raw_traffic)
{
	bring_up(model, NULL);
	struct model_port *target = model->hosts[4];
	struct path_record asked = { .raw_flow_hop = htobe32(1U << 31), .reversible_count = 1 };

	put_gid(asked.sgid, target);
	put_gid(asked.dgid, target);
	const struct path_record *path =
		(const void *)record_at(ask(model->hosts[1], GET, PATH, 0x124c, &asked), 0);

	assert_int_equal(be16toh(path->dlid), target->set.lid);
	assert_int_equal(path->raw_flow_hop, 0);
}

/* srp_daemon gives up its whole scan at the first target for which it gets no answer. */
TEST(a_port_that_its_switch_keeps_down_has_no_path_instead_of_silence)
{
	bring_up(model, NULL);
	struct model_port *from = model->hosts[1], *to = model->hosts[4];
	struct path_record asked = path_between(from, to);

	to->peer->node->refuses_sets = true;
	model_reset(to->node);
	model_run(model, 5 * SECONDS);
	assert_int_not_equal(to->state, PORT_ACTIVE);
	assert_int_equal(ask(from, GET, PATH, PATH_SLID | PATH_DLID, &asked).status,
			 SA_STATUS(NO_RECORDS));
}

TEST(ibacm_makes_its_site_local_group_as_a_limited_member)
{
	bring_up(model, config_with_partitions("Default=0x7fff, ipoib : ALL=limited;"));
	for (size_t i = 1; i <= 2; i++) {
		member_record asked = membership(model->hosts[i], "ff15:4001:ffff:3:400::", 0x51);

		asked.qkey = htobe32(0x80010000);
		asked.pkey = htobe16(0x7fff);
		asked.mtu = exactly(MTU_2048);
		asked.rate = exactly(RATE_10);
		struct answer answer = ask(model->hosts[i], SET, MEMBER, 0x1b3f7, &asked);

		asked.mlid = htobe16(0xc001);
		asked.pkey = 0xffff;
		asked.pkt_life = exactly(18);
		assert_memory_equal(record_at(answer, 0), &asked, sizeof(asked));
	}
}

static void subscribe_as_srp_daemon(struct model_port *host)
{
	struct inform_info info = {
		.first_lid = 0xffff,
		.is_generic = 1,
		.subscribe = 1,
		.type = htobe16(4),
		.trap = htobe16(144),
		.producer = { 0, 0, NODE_ADAPTER },
	};
	struct model_mad *request =
		model_sa_request(host, SET, UMAD_ATTR_INFORM_INFO, 0, &info, sizeof(info));

	request->source_qp = 9;
	assert_int_equal(answer_to(request).status, 0);
}

/* A storage target shows itself by a capability, as a manager does, long after it is Active. */
TEST(srp_daemon_hears_of_a_new_capability_once_the_records_show_it)
{
	bring_up(model, model_priority(9));
	struct model_port *initiator = model->hosts[1], *target = model->hosts[5];
	const struct model_mad *report = NULL;
	uint8_t lid[2];

	subscribe_as_srp_daemon(initiator);
	model_rename(target->node, "store");
	assert_settles(model);
	assert_null(model_receive(initiator));
	model_start(target, NULL);
	for (uint64_t end = model->now + 5 * SECONDS; !report && model_step(model, end);)
		report = model_receive(initiator);
	assert_non_null(report);
	const uint8_t *notice = report->bytes + SA_HEADER;

	assert_int_equal(report->target_qp, 9);
	assert_int_equal(get_be(notice, 6), UINT64_C(0x840000010000) | 144);
	assert_int_equal(get_be(notice + 6, 2), target->set.lid);
	assert_int_equal(get_be(notice + 12, 2), target->set.lid);
	assert_true(get_be(notice + 16, 4) & CAP_IS_SM);
	assert_int_equal(get_be(notice + 72, 8), target->guid);
	put_be(lid, sizeof(lid), target->set.lid);
	const uint8_t *record =
		record_at(ask(initiator, GET, UMAD_SA_ATTR_PORT_INFO_REC, 1, &lid), 0);

	assert_int_equal(field(record + 4, IB_PORT_CAPMASK_F), get_be(notice + 16, 4));
}

static struct config *large_and_fast(void)
{
	return config_with_partitions("Default=0x7fff, ipoib, mtu=5, rate=16 : ALL=full;");
}

static void start_ipoib(struct model *model)
{
	build_tree(model);
	model_hosts_on(model);
	for (size_t i = 0; i < model->host_count; i++)
		model_join(model->hosts[i], membership(model->hosts[i], GROUP, FULL).mgid, FULL);
}

/* Settling includes that every host's groups are joined, and carry its packets. */
static void assert_all_groups_have(struct model *model, uint8_t mtu, uint8_t rate)
{
	assert_converges(model, 90 * SECONDS);
	for (size_t i = 0; i < model->host_count; i++) {
		const struct model_host *host = model->hosts[i]->host;

		assert_int_equal(host->group_count, 2);
		for (size_t j = 0; j < host->group_count; j++) {
			member_record record;

			memcpy(&record, host->groups[j].record, sizeof(record));
			assert_int_equal(record.mtu, exactly(mtu));
			assert_int_equal(record.rate, exactly(rate));
		}
	}
}

/* IPoIB asks for exactly the broadcast group's values in every other group. */
TEST(a_reload_that_changes_the_broadcast_group_has_its_hosts_join_afresh)
{
	start_ipoib(model);
	struct model_manager *manager = bring_up(model, NULL);

	model_reconfigure(manager, large_and_fast());
	assert_settles(model);
	model_reset(model->hosts[3]->node);
	assert_all_groups_have(model, 5, RATE_100);

	unsigned int joins = model->hosts[2]->host->joins;

	model_reconfigure(manager, large_and_fast());
	assert_settles(model);
	assert_int_equal(model->hosts[2]->host->joins, joins);
}

TEST(after_a_takeover_ipoib_keeps_its_mtu_until_the_new_master_is_reloaded)
{
	struct config *config = large_and_fast();

	config->priority = 9;
	start_ipoib(model);
	struct model_manager *master = bring_up(model, config);

	struct model_manager *standby = model_start(model->hosts[5], NULL);

	assert_all_groups_have(model, 5, RATE_100);
	model_kill(master);
	model_run(model, 60 * SECONDS);
	assert_all_groups_have(model, 5, RATE_100);
	model_reconfigure(standby, config_create());
	assert_all_groups_have(model, MTU_2048, RATE_10);
}
