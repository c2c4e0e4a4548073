/* PathRecords. */
#include "tests/sa/asking.h"

enum {
	PATH = UMAD_SA_ATTR_PATH_REC,
	GREATER = 0 << 6,
	LESS = 1 << 6,
	EXACT = 2 << 6,
	BEST = 3 << 6
};

static struct path_record get(struct model_port *from, uint64_t mask, struct path_record asked)
{
	return *(const struct path_record *)record_at(ask(from, GET, PATH, mask, &asked), 0);
}

static struct path_record resolve(struct model_port *from, struct model_port *to)
{
	return get(from, BY_GIDS, path_between(from, to));
}

static int status_of(struct model_port *from, uint64_t mask, struct path_record asked)
{
	return ask(from, GET, PATH, mask, &asked).status;
}

TEST(gids_and_lids_give_the_same_whole_record)
{
	bring_up(model, NULL);
	struct model_port *from = model->hosts[1], *to = model->hosts[5];
	struct path_record wanted = path_between(from, to);

	wanted.reversible_count = 0x80;
	wanted.pkey = 0xffff;
	wanted.mtu = EXACT | 5;
	wanted.rate = EXACT | 17;
	wanted.life = EXACT | 18;
	struct path_record by_gids = resolve(from, to);
	struct path_record by_lids = get(from, PATH_SLID | PATH_DLID, path_between(from, to));

	assert_memory_equal(&by_gids, &wanted, sizeof(wanted));
	assert_memory_equal(&by_lids, &wanted, sizeof(wanted));
	assert_int_equal(resolve(from, from).life, EXACT | 0);
	assert_int_equal(be16toh(resolve(from, model->switches[4]->ports).dlid),
			 model->switches[4]->ports->set.lid);
}

TEST(hints_come_back_and_never_fail_a_query)
{
	bring_up(model, NULL);
	struct path_record asked = path_between(model->hosts[1], model->hosts[2]);

	asked.service_id = htobe64(0x1061144);
	asked.tclass = 96;
	asked.raw_flow_hop = htobe32(0x12345 << 8 | 64);
	asked.qos_sl = htobe16(7 << 4);
	struct path_record path = get(model->hosts[1], BY_GIDS | 0x5f03, asked);

	assert_int_equal(path.service_id, asked.service_id);
	assert_int_equal(path.tclass, 96);
	assert_int_equal(be32toh(path.raw_flow_hop), 0x12345 << 8);
	assert_int_equal(path.qos_sl, asked.qos_sl);
}

TEST(the_narrowest_link_on_the_route_decides)
{
	model_tree(model, 3, 1, 2);
	struct model_port *uplink = model_port(model, "leaf1", 3);

	uplink->speed = MODEL_FDR;
	uplink->lanes = 1;
	uplink->mtu_cap = 3;
	model_reset(uplink->node);
	bring_up(model, NULL);
	assert_int_equal(resolve(model->hosts[1], model->hosts[2]).rate, EXACT | 11);
	assert_int_equal(resolve(model->hosts[1], model->hosts[2]).mtu, EXACT | 3);
	assert_int_equal(resolve(model->hosts[3], model->hosts[2]).rate, EXACT | 17);
	assert_int_equal(resolve(model->hosts[1], model->hosts[4]).mtu, EXACT | 5);
}

TEST(every_width_and_speed_has_its_rate)
{
	static const uint8_t lanes[] = { 1, 4, 8, 12 };
	static const uint8_t codes[][COUNT(lanes)] = {
		{ 2, 3, 6, 4 },     { 5, 6, 7, 8 },     { 3, 7, 9, 10 },    { 11, 12, 13, 14 },
		{ 15, 16, 17, 18 }, { 20, 17, 21, 22 }, { 16, 21, 23, 23 }, { 17, 23, 23, 23 },
	};

	model_pair(model);
	for (size_t speed = 0; speed < COUNT(codes); speed++)
		for (size_t width = 0; width < COUNT(lanes); width++) {
			model_cut(model->hosts[0]);
			for (size_t i = 0; i < 2; i++) {
				model->hosts[i]->speed = speed;
				model->hosts[i]->lanes = lanes[width];
			}
			model_mend(model->hosts[0]);
			struct model_manager *manager = bring_up(model, NULL);

			assert_int_equal(resolve(model->hosts[1], model->hosts[0]).rate,
					 EXACT | codes[speed][width]);
			model_kill(manager);
		}
}

/* A driver that knows XDR still refuses code 25. */
TEST(a_rate_above_800_gbps_is_given_only_when_the_ceiling_is_lifted)
{
	struct config *config = config_create();

	config->max_path_gbps = 0;
	model_pair(model);
	for (size_t i = 0; i < 2; i++) {
		model->hosts[i]->speed = MODEL_XDR;
		model->hosts[i]->lanes = 8;
	}
	bring_up(model, config);
	assert_int_equal(resolve(model->hosts[1], model->hosts[0]).rate, EXACT | 25);
}

TEST(the_ceiling_lowers_the_rate)
{
	struct config *config = config_create();

	config->max_path_gbps = 100;
	bring_up(model, config);
	assert_int_equal(resolve(model->hosts[1], model->hosts[2]).rate, EXACT | 16);
}

TEST(selectors_lower_a_value_but_never_raise_it)
{
	static const struct {
		uint64_t component;
		uint8_t asked, given; /* 0 for no path */
	} cases[] = {
		{ PATH_MTU, GREATER | 4, 5 },   { PATH_MTU, GREATER | 5, 0 },
		{ PATH_MTU, LESS | 4, 3 },      { PATH_MTU, LESS | 1, 0 },
		{ PATH_MTU, EXACT | 2, 2 },     { PATH_MTU, EXACT | 6, 0 },
		{ PATH_MTU, BEST | 1, 5 },      { PATH_RATE, GREATER | 20, 17 },
		{ PATH_RATE, GREATER | 17, 0 }, { PATH_RATE, LESS | 3, 5 },
		{ PATH_RATE, LESS | 21, 17 },   { PATH_RATE, LESS | 2, 0 },
		{ PATH_RATE, EXACT | 12, 12 },  { PATH_RATE, EXACT | 21, 0 },
		{ PATH_RATE, LESS | 63, 0 },    { PATH_LIFE, GREATER | 0, 18 },
		{ PATH_LIFE, GREATER | 18, 0 }, { PATH_LIFE, LESS | 10, 9 },
		{ PATH_LIFE, LESS | 0, 0 },
	};

	bring_up(model, NULL);
	for (size_t i = 0; i < COUNT(cases); i++) {
		struct path_record asked = path_between(model->hosts[1], model->hosts[2]);
		uint64_t component = cases[i].component;

		asked.mtu = asked.rate = asked.life = cases[i].asked;
		struct answer answer = ask(model->hosts[1], GET, PATH, BY_GIDS | component, &asked);
		size_t at = offsetof(struct path_record, mtu) + (component > PATH_MTU) +
			    (component > PATH_RATE);

		if (cases[i].given)
			assert_int_equal(record_at(answer, 0)[at], EXACT | cases[i].given);
		else
			assert_int_equal(answer.status, SA_STATUS(NO_RECORDS));
	}
}

TEST(what_names_no_port_has_no_path)
{
	bring_up(model, NULL);
	struct model_port *from = model->hosts[1];
	struct path_record asked = path_between(from, model->hosts[2]);

	asked.dlid = asked.slid;
	assert_int_equal(status_of(from, BY_GIDS | PATH_DLID, asked), SA_STATUS(NO_RECORDS));
	asked.dgid[9] ^= 1;
	assert_int_equal(status_of(from, BY_GIDS, asked), SA_STATUS(NO_RECORDS));
	assert_int_equal(ask(from, TABLE, PATH, BY_GIDS, &asked).status, 0);
	asked.dgid[7] = 1;
	assert_int_equal(status_of(from, BY_GIDS, asked), SA_STATUS(INVALID_GID));
	model_power(model->hosts[2]->node, false);
	assert_settles(model);
	assert_int_equal(status_of(from, BY_GIDS, path_between(from, model->hosts[2])),
			 SA_STATUS(NO_RECORDS));
}

TEST(an_open_end_stands_for_every_port)
{
	bring_up(model, NULL);
	struct path_record asked = path_between(model->hosts[1], model->hosts[2]);

	assert_int_equal(ask(model->hosts[1], TABLE, PATH, PATH_SGID, &asked).count, 11);
	assert_int_equal(ask(model->hosts[1], TABLE, PATH, PATH_DLID, &asked).count, 11);
	assert_int_equal(ask(model->hosts[1], TABLE, PATH, 0, &asked).count, 11 * 11);
	assert_int_equal(status_of(model->hosts[1], PATH_SGID, asked), SA_STATUS(TOO_MANY_RECORDS));
}

TEST(all_paths_of_a_large_fabric_are_refused)
{
	model_tree(model, 22, 1, 30);
	bring_up(model, NULL);
	struct path_record asked = path_between(model->hosts[1], model->hosts[2]);

	assert_int_equal(ask(model->hosts[1], TABLE, PATH, 0, &asked).status,
			 SA_STATUS(NO_RESOURCES));
	assert_int_equal(ask(model->hosts[1], TABLE, PATH, PATH_SGID, &asked).count,
			 model->node_count);
}

TEST(with_lmc_the_first_paths_share_no_lid)
{
	struct config *config = config_create();
	unsigned int slids = 0, dlids = 0, pairs = 0;

	config->lmc = 2;
	bring_up(model, config);
	struct model_port *from = model->hosts[1], *to = model->hosts[4];
	struct path_record asked = path_between(from, to);
	struct answer all = ask(from, TABLE, PATH, BY_GIDS, &asked);

	for (size_t i = 0; i < all.count; i++) {
		const struct path_record *path = (const struct path_record *)record_at(all, i);
		unsigned int slid = be16toh(path->slid) - from->set.lid;
		unsigned int dlid = be16toh(path->dlid) - to->set.lid;

		slids |= (i < 4) << slid;
		dlids |= (i < 4) << dlid;
		pairs |= 1U << (4 * slid + dlid);
	}
	assert_true(all.count == 16 && slids == 0xf && dlids == 0xf && pairs == 0xffff);
	asked.reversible_count = 3;
	assert_int_equal(ask(from, TABLE, PATH, BY_GIDS | PATH_COUNT, &asked).count, 3);
	asked.dlid = htobe16(to->set.lid + 3);
	assert_int_equal(get(from, PATH_SGID | PATH_DLID, asked).dlid, asked.dlid);
}

TEST(one_request_may_name_several_sources_and_destinations)
{
	enum {
		MULTI = UMAD_SA_METHOD_GET_MULTI,
		RECORD = UMAD_SA_ATTR_MULTI_PATH_REC,
		COUNTED = 1 << 6,
		MTU = 3 << 10
	};
	struct multipath_record asked = { .common = { [5] = 2, [10] = EXACT | 3 },
					  .sgid_count = 2,
					  .dgid_count = 2 };

	bring_up(model, NULL);
	struct model_port *from = model->hosts[1];

	for (size_t i = 0; i < 4; i++)
		put_gid(asked.gids[i], model->hosts[i]);
	assert_int_equal(ask(from, MULTI, RECORD, MULTIPATH_GID_COUNTS, &asked).count, 4);
	struct answer two = ask(from, MULTI, RECORD, MULTIPATH_GID_COUNTS | COUNTED | MTU, &asked);

	assert_int_equal(two.count, 2);
	for (size_t i = 0; i < two.count; i++) {
		const struct path_record *path = (const struct path_record *)record_at(two, i);

		assert_memory_equal(path->sgid, asked.gids[i], GID_SIZE);
		assert_memory_equal(path->dgid, asked.gids[2 + i], GID_SIZE);
		assert_int_equal(path->mtu, EXACT | 3);
	}
	assert_int_equal(ask(from, MULTI, RECORD, 0, &asked).status, SA_STATUS(INSUF_COMPS));
	asked.dgid_count = 10;
	assert_int_equal(ask(from, MULTI, RECORD, MULTIPATH_GID_COUNTS, &asked).status,
			 SA_STATUS(NO_RESOURCES));
}

TEST(partitions_decide_who_has_a_path)
{
	build_tree(model);
	bring_up(model, tenants(model));
	struct model_port **hosts = model->hosts;
	struct path_record asked = path_between(hosts[1], hosts[3]);

	assert_int_equal(be16toh(resolve(hosts[1], hosts[3]).pkey), 0x8011);
	assert_int_equal(be16toh(resolve(hosts[3], hosts[1]).pkey), 0x11);
	assert_int_equal(be16toh(resolve(hosts[1], hosts[3]).qos_sl), 3);
	assert_int_equal(be16toh(resolve(hosts[3], hosts[0]).qos_sl), 0);
	assert_int_equal(status_of(hosts[3], BY_GIDS, path_between(hosts[3], hosts[4])),
			 SA_STATUS(NO_RECORDS));
	assert_int_equal(status_of(hosts[5], BY_GIDS, path_between(hosts[5], hosts[1])),
			 SA_STATUS(NO_RECORDS));
	assert_int_equal(status_of(hosts[5], BY_GIDS, asked), SA_STATUS(NO_RECORDS));
	asked.pkey = 0xffff;
	assert_int_equal(status_of(hosts[1], BY_GIDS | PATH_PKEY, asked), SA_STATUS(NO_RECORDS));
}

TEST(a_group_is_a_destination_too)
{
	bring_up(model, NULL);
	struct path_record asked = path_between(model->hosts[1], model->hosts[1]);

	inet_pton(AF_INET6, BROADCAST, asked.dgid);
	struct path_record path = get(model->hosts[1], BY_GIDS, asked);

	assert_int_equal(be16toh(path.dlid), 0xc000);
	assert_int_equal(path.mtu, EXACT | 4);
	asked.dlid = path.dlid;
	path = get(model->hosts[1], PATH_SLID | PATH_DLID, asked);
	assert_memory_equal(path.dgid, asked.dgid, GID_SIZE);
}

TEST(a_route_under_repair_gets_silence_and_never_an_error)
{
	bring_up(model, NULL);
	struct path_record asked = path_between(model->hosts[1], model->hosts[5]);
	struct model_node *leaf = model->hosts[5]->peer->node;
	size_t answers = 0;

	model->compute_time = 50 * MILLISECONDS;
	model_cut(&leaf->ports[model_lft(leaf, model->hosts[1]->set.lid)]);
	for (int i = 0; i < 100; i++) {
		model_send(model_sa_request(model->hosts[1], GET, PATH, BY_GIDS, &asked,
					    sizeof(asked)));
		model_run(model, MILLISECONDS);
	}
	for (const struct model_mad *reply; (reply = model_receive(model->hosts[1])); answers++)
		assert_int_equal(mad_status(reply), 0);
	assert_in_range(answers, 1, 99);
	assert_converges(model, 20 * SECONDS);
	resolve(model->hosts[1], model->hosts[5]);
}
