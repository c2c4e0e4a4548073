/* The records that describe the fabric, services, and subscriptions with their Reports. */
#include "tests/sa/asking.h"

struct raw {
	uint8_t bytes[112];
};

static struct raw at_lid(const struct model_port *port, uint8_t third, uint8_t fourth)
{
	return (struct raw){ { port->set.lid >> 8, port->set.lid & 0xff, third, fourth } };
}

static size_t count_all(struct model_port *from, uint16_t attribute)
{
	return ask_trusted(from, TABLE, attribute, 0, &(struct raw){ 0 }).count;
}

TEST(class_port_info_claims_multicast_and_mask_matching)
{
	bring_up(model, NULL);
	struct answer answer =
		ask(model->hosts[1], GET, UMAD_ATTR_CLASS_PORT_INFO, 0, &(struct raw){ 0 });

	assert_int_equal(get_be(record_at(answer, 0), 4), 0x01022600);
	assert_int_equal(get_be(record_at(answer, 0) + 4, 4), 0x2b4c8 << 5 | 16);
}

TEST(tables_have_a_record_for_each_thing)
{
	bring_up(model, NULL);
	struct model_port *host = model->hosts[1];

	join(host, BROADCAST, FULL);
	assert_settles(model);
	assert_int_equal(count_all(host, UMAD_SA_ATTR_NODE_REC), 11);
	assert_int_equal(count_all(host, UMAD_SA_ATTR_PORT_INFO_REC), 6 + 3 * 7 + 2 * 6);
	assert_int_equal(count_all(host, UMAD_SA_ATTR_SWITCH_INFO_REC), 5);
	assert_int_equal(count_all(host, UMAD_SA_ATTR_LINK_REC), 2 * 12);
	assert_int_equal(count_all(host, UMAD_SA_ATTR_MCAST_FT_REC), 5);
	assert_int_equal(count_all(host, UMAD_SA_ATTR_SM_INFO_REC), 1);
	assert_int_equal(count_all(host, UMAD_SA_ATTR_SLVL_REC), 6 + 3 * 7 * 7 + 2 * 6 * 6);
	assert_int_equal(count_all(host, UMAD_SA_ATTR_SERVICE_REC), 0);
}

TEST(any_component_finds_a_node)
{
	bring_up(model, NULL);
	struct model_port *from = model->hosts[1], *sought = model->hosts[4];
	struct raw asked = at_lid(sought, 0, 0);

	memcpy(&asked, record_at(ask(from, GET, UMAD_SA_ATTR_NODE_REC, 1, &asked), 0),
	       sizeof(asked));
	assert_int_equal(get_be(asked.bytes + 24, 8), sought->guid);
	assert_string_equal(asked.bytes + 44, "host4");
	for (int bit = 7; bit <= 14; bit += bit == 8 ? 6 : 1)
		assert_memory_equal(
			record_at(ask(from, GET, UMAD_SA_ATTR_NODE_REC, 1 << bit, &asked), 0),
			&asked, sizeof(asked));
	assert_int_equal(ask(from, TABLE, UMAD_SA_ATTR_NODE_REC, 1 << 4, &asked).count, 6);
	assert_int_equal(ask(from, GET, UMAD_SA_ATTR_NODE_REC, 1 << 4, &asked).status,
			 SA_STATUS(TOO_MANY_RECORDS));
}

TEST(port_info_matches_part_of_a_byte_and_some_capabilities)
{
	bring_up(model, NULL);
	struct raw asked = { 0 };

	set_field(asked.bytes + 4, IB_PORT_STATE_F, PORT_DOWN);
	set_field(asked.bytes + 4, IB_PORT_CAPMASK_F, CAP_IS_SM);
	assert_int_equal(
		ask(model->hosts[1], TABLE, UMAD_SA_ATTR_PORT_INFO_REC, 1 << 15, &asked).count,
		5 * 2);
	assert_int_equal(
		ask(model->hosts[1], TABLE, UMAD_SA_ATTR_PORT_INFO_REC, 1 << 7, &asked).count, 0);

	struct model_mad *request = model_sa_request(
		model->hosts[1], GET, UMAD_SA_ATTR_PORT_INFO_REC, 1 << 7, &asked, sizeof(asked));

	put_be(request->bytes + 20, 4, 1U << 31);
	assert_int_equal(get_be(record_at(answer_to(request), 0), 2), model->hosts[0]->set.lid);
}

TEST(switch_tables_are_those_that_the_switch_has)
{
	bring_up(model, NULL);
	struct model_port *host = model->hosts[1];
	struct model_node *leaf = host->peer->node;
	struct raw asked = at_lid(leaf->ports, 0, 0);
	const uint8_t *lft =
		record_at(ask(host, GET, UMAD_SA_ATTR_LINEAR_FT_REC, 3, &asked), 0) + 8;

	for (unsigned int lid = 1; lid < 64; lid++)
		assert_int_equal(lft[lid], model_lft(leaf, lid));
	join(host, BROADCAST, FULL);
	assert_settles(model);
	assert_int_equal(
		get_be(record_at(ask(host, GET, UMAD_SA_ATTR_MCAST_FT_REC, 11, &asked), 0) + 8, 2),
		1 << host->peer->number);

	leaf->ports[2].set.arbitration = calloc(4, 64);
	leaf->ports[2].set.arbitration[2][1] = 77;
	asked = at_lid(leaf->ports, 2, 3);
	assert_int_equal(record_at(ask(host, GET, UMAD_SA_ATTR_VL_ARB_REC, 7, &asked), 0)[8 + 1],
			 77);
	leaf->ports[3].set.sl2vl = calloc(leaf->port_count + 1, 8);
	leaf->ports[3].set.sl2vl[2][7] = 0x21;
	assert_int_equal(record_at(ask(host, GET, UMAD_SA_ATTR_SLVL_REC, 7, &asked), 0)[8 + 7],
			 0x21);
}

TEST(keys_stay_hidden)
{
	struct config *config = config_create();

	config->m_key = 0x1122334455667788;
	config->sm_key = 0x99;
	bring_up(model, config);
	struct model_port *host = model->hosts[1];
	struct raw asked = at_lid(model->hosts[0], 0, 0);

	assert_int_equal(
		get_be(record_at(ask(host, GET, UMAD_SA_ATTR_PORT_INFO_REC, 1, &asked), 0) + 4, 8),
		0);
	assert_int_equal(
		get_be(record_at(ask(host, GET, UMAD_SA_ATTR_SM_INFO_REC, 1, &asked), 0) + 12, 8),
		0);
	assert_int_equal(ask(host, GET, UMAD_SA_ATTR_PKEY_TABLE_REC, 3, &asked).status,
			 SA_STATUS(REQ_DENIED));
	assert_int_equal(
		get_be(record_at(ask_trusted(host, GET, UMAD_SA_ATTR_PKEY_TABLE_REC, 3, &asked),
				 0) +
			       8,
		       2),
		0xffff);
}

TEST(a_tenant_sees_only_those_that_it_can_talk_to)
{
	build_tree(model);
	bring_up(model, tenants(model));
	assert_int_equal(count_all(model->hosts[0], UMAD_SA_ATTR_NODE_REC), 11);
	assert_int_equal(count_all(model->hosts[1], UMAD_SA_ATTR_NODE_REC), 5);
	assert_int_equal(count_all(model->hosts[3], UMAD_SA_ATTR_NODE_REC), 4);
	assert_int_equal(count_all(model->hosts[5], UMAD_SA_ATTR_NODE_REC), 2);
	assert_int_equal(count_all(model->hosts[5], UMAD_SA_ATTR_LINK_REC), 0);
}

enum { GUIDS = UMAD_SA_ATTR_GUID_INFO_REC, BY_BLOCK = 3, ENTRY_0 = 1 << 4, ENTRY_1 = 1 << 5 };

/* mlx4 asks again every second after an error, but backs off to a minute after an empty entry. */
TEST(alias_guids_are_declined_with_an_empty_entry_and_the_log_says_why)
{
	static const uint8_t empty[56];
	struct model_manager *manager = bring_up(model, NULL);
	struct model_port *host = model->hosts[1];

	for (int block = 0; block < 16; block++) {
		struct raw asked = at_lid(host, block, 0);

		memset(asked.bytes + 8, block % 2 ? 0 : 0x42, 64);
		struct answer answer = ask(host, SET, GUIDS, BY_BLOCK | ENTRY_1, &asked);

		assert_int_equal(answer.status, 0);
		assert_memory_equal(record_at(answer, 0), asked.bytes, 8);
		assert_int_equal(get_be(record_at(answer, 0) + 8, 8), block ? 0 : host->guid);
		assert_memory_equal(record_at(answer, 0) + 16, empty, sizeof(empty));
	}
	assert_int_equal(model_logged(manager, "SR-IOV is not supported"), 1);
}

TEST(deleting_an_alias_guid_succeeds_and_bad_requests_fail)
{
	struct model_manager *manager = bring_up(model, NULL);
	struct model_port *host = model->hosts[1];
	struct raw asked = at_lid(host, 0, 0);

	assert_int_equal(ask(host, DELETE, GUIDS, BY_BLOCK | ENTRY_1, &asked).status, 0);
	assert_int_equal(ask(host, DELETE, GUIDS, BY_BLOCK | ENTRY_0, &asked).status,
			 SA_STATUS(REQ_INVALID));
	assert_int_equal(ask(host, SET, GUIDS, 1 | ENTRY_1, &asked).status, SA_STATUS(INSUF_COMPS));
	assert_int_equal(ask(model->hosts[2], SET, GUIDS, BY_BLOCK | ENTRY_1, &asked).status,
			 SA_STATUS(REQ_DENIED));
	assert_int_equal(get_be(record_at(ask(host, GET, GUIDS, BY_BLOCK, &asked), 0) + 8, 8),
			 host->guid);
	assert_int_equal(model_logged(manager, "SR-IOV"), 0);
}

enum { SERVICE = UMAD_SA_ATTR_SERVICE_REC, WHOLE_SERVICE = 0x77, BY_NAME = 1 << 6 };

static struct service_record service_at(const struct model_port *port, uint64_t id, uint32_t lease)
{
	struct service_record record = { .id = htobe64(id),
					 .pkey = 0xffff,
					 .lease = htobe32(lease),
					 .key = { 5 },
					 .name = "store" };

	put_gid(record.gid, port);
	return record;
}

TEST(a_service_lasts_for_its_lease_and_keeps_its_key_from_the_untrusted)
{
	bring_up(model, NULL);
	struct model_port *owner = model->hosts[1], *other = model->hosts[2];
	struct service_record record = service_at(owner, 1, 10);

	assert_int_equal(ask(owner, SET, SERVICE, WHOLE_SERVICE, &record).status, 0);
	assert_int_equal(ask(owner, SET, SERVICE, WHOLE_SERVICE, &record).status, 0);
	model_run(model, 4 * SECONDS);
	const struct service_record *seen =
		(const void *)record_at(ask(other, GET, SERVICE, BY_NAME, &record), 0);

	assert_true(seen->id == record.id && be32toh(seen->lease) == 6 && seen->key[0] == 0);
	seen = (const void *)record_at(ask_trusted(other, GET, SERVICE, BY_NAME, &record), 0);
	assert_int_equal(seen->key[0], 5);
	model_run(model, 6 * SECONDS);
	assert_int_equal(count_all(other, SERVICE), 0);
}

TEST(services_are_their_port_s_own_and_limited)
{
	bring_up(model, NULL);
	struct model_port *owner = model->hosts[1], *other = model->hosts[2];
	struct service_record record;

	for (int id = 64; id >= 0; id--) {
		record = service_at(owner, id, UINT32_MAX);
		assert_int_equal(ask(owner, SET, SERVICE, WHOLE_SERVICE, &record).status,
				 id ? 0 : SA_STATUS(NO_RESOURCES));
	}
	record = service_at(owner, 1, 0);
	assert_int_equal(ask(other, DELETE, SERVICE, WHOLE_SERVICE, &record).status,
			 SA_STATUS(REQ_DENIED));
	assert_int_equal(ask(owner, DELETE, SERVICE, BY_NAME, &record).status,
			 SA_STATUS(TOO_MANY_RECORDS));
	assert_int_equal(ask(owner, DELETE, SERVICE, WHOLE_SERVICE, &record).status, 0);
	assert_int_equal(count_all(other, SERVICE), 63);
	model_reset(owner->node);
	assert_settles(model);
	assert_int_equal(count_all(other, SERVICE), 0);
}

static int subscribe(struct model_port *host, uint16_t trap, bool on)
{
	struct inform_info info = {
		.first_lid = 0xffff,
		.is_generic = 1,
		.subscribe = on,
		.type = 0xffff,
		.trap = htobe16(trap),
		.producer = { 0xff, 0xff, 0xff },
	};
	struct model_mad *request =
		model_sa_request(host, SET, UMAD_ATTR_INFORM_INFO, 0, &info, sizeof(info));

	request->source_qp = 9;
	return answer_to(request).status;
}

static void assert_report(struct model_port *host, uint16_t trap, const uint8_t *gid)
{
	const struct model_mad *mad = model_receive(host);

	assert_non_null(mad);
	assert_true(mad_method(mad) == UMAD_METHOD_REPORT && mad->target_qp == 9);
	assert_int_equal(get_be(mad->bytes + SA_HEADER, 6), UINT64_C(0x830000040000) | trap);
	assert_memory_equal(mad->bytes + SA_HEADER + 16, gid, GID_SIZE);
}

TEST(subscribers_hear_of_ports_and_groups)
{
	bring_up(model, NULL);
	struct model_port *all = model->hosts[1], *picky = model->hosts[2],
			  *subject = model->hosts[4];
	member_record record = membership(subject, "ff12::1", FULL);

	assert_int_equal(subscribe(all, ALL_TRAPS, true) | subscribe(all, ALL_TRAPS, true), 0);
	assert_int_equal(subscribe(picky, 64, true) | subscribe(picky, 65, true) |
				 subscribe(picky, 65, false),
			 0);
	assert_int_equal(count_all(all, UMAD_SA_ATTR_INFORM_INFO_REC), 2);
	join(subject, "ff12::1", FULL);
	model_reset(subject->node);
	assert_settles(model);
	assert_report(all, 66, record.mgid);
	assert_report(all, 67, record.mgid);
	assert_report(all, 65, record.portgid);
	assert_report(all, 64, record.portgid);
	assert_report(picky, 64, record.portgid);
	assert_true(!model_receive(all) && !model_receive(picky));
}

TEST(no_report_crosses_partitions)
{
	build_tree(model);
	bring_up(model, tenants(model));
	assert_int_equal(
		subscribe(model->hosts[1], 65, true) | subscribe(model->hosts[5], 65, true), 0);
	model_power(model->hosts[3]->node, false);
	assert_settles(model);
	assert_true(model_receive(model->hosts[1]) && !model_receive(model->hosts[5]));
}

TEST(subscriptions_are_checked_and_limited)
{
	bring_up(model, NULL);
	assert_int_equal(subscribe(model->hosts[1], 64, false), SA_STATUS(REQ_INVALID));
	assert_int_equal(subscribe(model->hosts[1], 256, true), SA_STATUS(REQ_DENIED));
	for (int trap = 0; trap <= 32; trap++)
		assert_int_equal(subscribe(model->hosts[1], trap, true),
				 trap < 32 ? 0 : SA_STATUS(NO_RESOURCES));
}
