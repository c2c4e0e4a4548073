/* P_Keys on the model: configured, reloaded and inherited. */
#include "tests/config/files.h"
#include "tests/model/testing.h"

enum { BLUE = 0x10, RED = 0x20, PATH_PKEY_AT = 50 };

#define GUID(host) (unsigned long long)model->hosts[host]->guid

static uint64_t pkey_sets(const struct model_manager *manager)
{
	return model_sent(manager, 1, UMAD_METHOD_SET, UMAD_SM_ATTR_PKEY_TABLE);
}

/* Hosts 1 and 3 are blue, 2 and 4 red, and 5 is a limited member of blue. */
static struct config *tenants(const struct model *model)
{
	return config_of("[partition default]\nlimited = all\n"
			 "[partition blue]\npkey = 0x10\nfull = 0x%llx 0x%llx\nlimited = 0x%llx\n"
			 "[partition red]\npkey = 0x20\nfull = 0x%llx 0x%llx\n",
			 GUID(1), GUID(3), GUID(5), GUID(2), GUID(4));
}

static struct model_manager *start_tenants(struct model *model)
{
	model_tree(model, 2, 2, 3);
	model_hosts_on(model);
	struct model_manager *manager = model_start(model->hosts[0], tenants(model));
	assert_settles(model);
	return manager;
}

/* The P_Key of the path that the SA gives, or 0. */
static uint16_t path_pkey(struct model_port *from, const struct model_port *to)
{
	uint8_t record[64] = { 0 };

	put_be(record + 40, 2, to->set.lid);
	put_be(record + 42, 2, from->set.lid);
	const struct model_mad *answer = model_ask(
		model_sa_request(from, UMAD_METHOD_GET, 0x35, 0x30, record, sizeof(record)));
	assert_non_null(answer);
	return mad_status(answer) ? 0 : get_be(answer->bytes + 56 + PATH_PKEY_AT, 2) & DEFAULT_PKEY;
}

static bool can_join(struct model_port *host, uint16_t pkey)
{
	uint8_t record[56] = { 0xff, 0x12, 0x40, 0x1b, [12] = 0xff, 0xff, 0xff, 0xff, [48] = 1 };

	put_be(record + 4, 2, pkey | PKEY_FULL);
	put_be(record + 16, 8, host->set.prefix);
	put_be(record + 24, 8, host->guid);
	put_be(record + 40, 2, pkey | PKEY_FULL);
	return !mad_status(model_ask(
		model_sa_request(host, UMAD_METHOD_SET, 0x38, 0x10083, record, sizeof(record))));
}

static void assert_tenants_apart(struct model *model)
{
	struct model_port **hosts = model->hosts;

	assert_string_equal(pkeys_of(hosts[1]), "7fff 8010");
	assert_string_equal(pkeys_of(hosts[4]), "7fff 8020");
	assert_string_equal(pkeys_of(hosts[5]), "7fff 0010");
	assert_true(model_reaches(hosts[1], hosts[3], BLUE | PKEY_FULL));
	assert_true(model_reaches(hosts[5], hosts[1], BLUE));
	assert_false(model_reaches(hosts[1], hosts[4], DEFAULT_PKEY));
	assert_int_equal(path_pkey(hosts[1], hosts[3]), BLUE);
	assert_int_equal(path_pkey(hosts[1], hosts[4]), 0);
	assert_true(can_join(hosts[4], RED));
	assert_false(can_join(hosts[4], BLUE));
	for (size_t i = 1; i < model->host_count; i++)
		assert_true(hosts[i]->peer->set.enforce_in && hosts[i]->peer->set.enforce_out);
	assert_string_equal(pkeys_of(hosts[4]->peer), "7fff 8020");
}

TEST(a_fresh_fabric_is_open_and_costs_no_request_for_each_switch_port)
{
	model_tree(model, 2, 2, 3);
	model_hosts_on(model);
	model->hosts[2]->set.pkeys[0] = DEFAULT_PKEY;
	model_make_stale(model->switches[0]);
	struct model_manager *manager = model_start(model->hosts[0], NULL);
	assert_settles(model);

	assert_true(model_reaches(model->hosts[2], model->hosts[5], 0xffff));
	assert_int_equal(model_sent(manager, 1, UMAD_METHOD_GET, UMAD_SM_ATTR_PKEY_TABLE),
			 2 * 6 + 4);
	assert_in_range(pkey_sets(manager), 1, 2);
	assert_int_equal(model_sent(manager, 1, 0, UMAD_SM_ATTR_SLVL_TABLE), 0);
	assert_int_equal(model_sent(manager, UMAD_CLASS_CONG_MGMT, 0, 0), 0);
	assert_int_equal(model_logged(manager, "configure"), 0);
}

static enum model_fate check_keys_before_active(struct model *model, struct model_mad *mad)
{
	const struct model_port *host = model->hosts[4];

	(void)mad;
	if (host->state >= PORT_ARMED)
		assert_string_equal(pkeys_of(host), "7fff 8020");
	if (host->state == PORT_ACTIVE && host->peer->state == PORT_ACTIVE)
		assert_true(host->peer->set.enforce_in);
	return FATE_DELIVER;
}

TEST(tenants_are_apart_from_the_moment_a_port_is_active)
{
	model->meddle = check_keys_before_active;
	start_tenants(model);
	assert_tenants_apart(model);
	model_reset(model->hosts[4]->node);
	assert_settles(model);
	model_reset(model->hosts[4]->peer->node);
	assert_settles(model);
	assert_tenants_apart(model);
}

TEST(a_reload_or_restart_with_no_change_writes_no_keys)
{
	struct model_manager *manager = start_tenants(model);

	model_mark(manager);
	model_reconfigure(manager, tenants(model));
	assert_settles(model);
	assert_int_equal(model_sent(manager, 1, UMAD_METHOD_SET, 0), 0);
	model_kill(manager);
	model_start(model->hosts[0], tenants(model));
	assert_settles(model);
	assert_int_equal(pkey_sets(manager), 0);
}

TEST(a_reload_closes_and_opens_a_running_fabric)
{
	model_tree(model, 2, 2, 3);
	struct model_manager *manager = model_start(model->hosts[0], NULL);
	assert_settles(model);
	model_reconfigure(manager, tenants(model));
	assert_settles(model);
	assert_tenants_apart(model);

	model_reconfigure(manager, config_create());
	assert_settles(model);
	assert_tenants_apart(model);
	assert_int_equal(model_logged(manager, "found P_Keys of 3 partitions"), 1);

	model_reconfigure(manager, config_of("[partition default]\nfull = all"));
	assert_settles(model);
	assert_string_equal(pkeys_of(model->hosts[1]), "ffff");
	assert_true(model_reaches(model->hosts[1], model->hosts[4], 0xffff));
}

TEST(a_reload_that_is_taken_back_at_once_leaves_no_key_behind)
{
	struct model_manager *manager = start_tenants(model);

	for (uint64_t delay = 0; delay < 600; delay += 7) {
		model_reconfigure(
			manager,
			partitions_of(
				"Default,ipoib : ALL=full; 0x10,ipoib : ALL=full; 0x20,ipoib: ALL=full"));
		model_run(model, delay);
		model_reconfigure(manager, tenants(model));
		assert_settles(model);
		assert_tenants_apart(model);
	}
}

TEST(a_dry_run_names_the_keys_that_would_change)
{
	struct config *open = config_of("[partition default]\nfull = all");

	start_tenants(model);
	open->dry_run = true;
	struct model_manager *trial = model_start(model->hosts[2], open);
	model_run(model, SECONDS);
	assert_int_equal(
		model_logged(trial, "host1: P_Keys would change from 0x7fff 0x8010 to 0xffff"), 1);
	assert_tenants_apart(model);
}

static size_t slot_of(const uint16_t *table, uint16_t key, uint16_t mask)
{
	size_t slot = 0;

	while (slot < MODEL_PKEYS && (table[slot] & mask) != key)
		slot++;
	return slot;
}

TEST(keys_keep_their_indices_through_random_reloads)
{
	enum { PARTITIONS = 90 };
	model_tree(model, 1, 1, 2);
	const uint16_t *table = model->hosts[1]->set.pkeys;
	struct model_manager *manager = model_start(model->hosts[0], NULL);

	model->hosts[1]->peer->pkey_cap = MODEL_PKEYS;
	model->noise[FATE_LOSE] = model->noise[FATE_BUSY] = 20;
	for (int round = 0; round < 30; round++) {
		char text[PARTITIONS * sizeof("90:ALL_CAS=limited;")], *end = text;
		uint16_t before[MODEL_PKEYS], wanted[PARTITIONS + 1] = { 0 };

		for (unsigned int pkey = 1; pkey <= PARTITIONS; pkey++) {
			uint32_t kind = model_random(model, 5);

			wanted[pkey] = kind > 1 ? 0 : pkey | (kind ? PKEY_FULL : 0);
			if (wanted[pkey])
				end += sprintf(end, "%u:ALL_CAS=%s;", pkey,
					       kind ? "full" : "limited");
		}
		memcpy(before, table, sizeof(before));
		model_reconfigure(manager, partitions_of("%s", text));
		assert_converges(model, 60 * SECONDS);
		for (unsigned int pkey = 1; pkey <= PARTITIONS; pkey++) {
			size_t slot = slot_of(table, pkey, DEFAULT_PKEY);

			assert_int_equal(slot < MODEL_PKEYS ? table[slot] : 0, wanted[pkey]);
			if (wanted[pkey] && slot_of(before, pkey, DEFAULT_PKEY) < MODEL_PKEYS)
				assert_int_equal(before[slot] & DEFAULT_PKEY, pkey);
		}
	}
}

TEST(a_freed_index_is_not_the_next_to_be_used)
{
	model_tree(model, 1, 1, 2);
	struct model_manager *manager =
		model_start(model->hosts[0], partitions_of("1:ALL; 2:ALL;"));
	assert_settles(model);
	model_reconfigure(manager, partitions_of("1:ALL; 3:ALL;"));
	assert_settles(model);
	assert_string_equal(pkeys_of(model->hosts[1]), "7fff 0001 0000 0003");
}

TEST(index0_follows_the_file_at_once_and_is_never_empty)
{
	model_tree(model, 1, 1, 2);
	struct model_manager *manager =
		model_start(model->hosts[0], partitions_of("1:ALL; 2:ALL;"));
	assert_settles(model);
	model_reconfigure(manager, partitions_of("1,indx0:0x%llx=full; 2:ALL;", GUID(1)));
	assert_settles(model);
	assert_string_equal(pkeys_of(model->hosts[1]), "8001 7fff 0002");
	model_reconfigure(manager, partitions_of("2:ALL;"));
	assert_settles(model);
	assert_string_equal(pkeys_of(model->hosts[1]), "7fff 0000 0002");
}

TEST(small_tables_and_absent_members_are_reported)
{
	model_tree(model, 2, 1, 2);
	model->hosts[1]->pkey_cap = 2;
	for (int number = 1; number <= model->hosts[2]->peer->node->port_count; number++)
		model->hosts[2]->peer->node->ports[number].pkey_cap = 2;
	struct model_manager *manager = model_start(
		model->hosts[0], partitions_of("1:ALL_CAS=full; 2:ALL_CAS=full, 0x%llx;",
					       (unsigned long long)model->hosts[1]->node->guid));
	assert_settles(model);

	assert_string_equal(pkeys_of(model->hosts[1]), "7fff 8001");
	assert_int_equal(
		model_logged(manager, "host1: its P_Key table is too small: 2 slots for 3"), 1);
	assert_int_equal(model_logged(manager, "too small to enforce host2's"), 1);
	assert_false(model->hosts[2]->peer->set.enforce_in);
	assert_true(model_reaches(model->hosts[0], model->hosts[2], 0x8002));
	assert_int_equal(model_logged(manager, "which is a node GUID"), 1);
}

TEST(enforcement_follows_the_cables)
{
	start_tenants(model);
	struct model_port *blue = model->hosts[3], *red = model->hosts[4];
	struct model_port *blue_place = blue->peer, *red_place = red->peer;

	model_unplug(blue);
	model_unplug(red);
	model_connect(blue, red_place);
	model_connect(red, blue_place);
	assert_settles(model);
	assert_string_equal(pkeys_of(red_place), "7fff 0000 8010");
	assert_true(model_reaches(blue, model->hosts[1], BLUE | PKEY_FULL));

	model_unplug(red_place);
	model_connect(&model_add(model, MODEL_SWITCH, 4, "edge")->ports[1], red_place);
	assert_settles(model);
	assert_false(red_place->set.enforce_in || red_place->set.enforce_out);
}

TEST(a_manager_with_no_partitions_keeps_those_that_it_finds)
{
	struct model_manager *manager = start_tenants(model);

	model_kill(manager);
	model_mark(manager);
	model_start(model->hosts[0], NULL);
	assert_settles(model);
	assert_int_equal(pkey_sets(manager), 0);
	assert_int_equal(model_logged(manager, "configure [partition] sections"), 1);
	assert_tenants_apart(model);

	model_reset(model->hosts[1]->node);
	model_reset(model->hosts[4]->peer->node);
	assert_settles(model);
	assert_tenants_apart(model);

	struct model_port *stranger = model_add_host(model->hosts[1]->peer->node);
	assert_settles(model);
	assert_string_equal(pkeys_of(stranger), "7fff");
	assert_true(stranger->peer->set.enforce_in);
	assert_int_equal(model_logged(manager, "host6: its partitions are not known"), 1);
}

TEST(a_standby_on_a_limited_port_makes_only_itself_a_full_member)
{
	struct model_manager *first = start_tenants(model);
	struct config *config = config_create();

	/* It then gets no copy of the intent, and has only the ports' tables to go by. */
	config->sm_key = 0;
	struct model_manager *second = model_start(model->hosts[2], config);

	assert_settles(model);
	model_kill(first);
	assert_converges(model, 60 * SECONDS);
	assert_string_equal(pkeys_of(model->hosts[2]), "ffff 8020");
	assert_int_equal(pkey_sets(second), 2);
	assert_tenants_apart(model);
}
