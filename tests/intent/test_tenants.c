/* partition add and remove: in force on return, safe to repeat, and kept by a pair. */
#include <inttypes.h>

#include "tests/intent/operator.h"

static struct model_manager *serve_site(struct model *model, const char *config)
{
	usual_tree(model);
	model_hosts_on(model);
	struct model_manager *manager = serve(model, config_of("%s", config));

	model_mark(manager);
	return manager;
}

static const char *with_guid(const char *words, uint64_t guid)
{
	static char text[128];

	snprintf(text, sizeof(text), "%s 0x%016" PRIx64, words, guid);
	return text;
}

static uint16_t key_in(json_t *outcome)
{
	assert_done(outcome);
	return strtoul(text_at(outcome, "pkey"), NULL, 0) | PKEY_FULL;
}

TEST(a_change_is_in_force_on_return_and_visits_only_its_ports)
{
	struct model_manager *manager = serve_site(model, CLOSED);
	struct model_port **hosts = model->hosts;

	assert_holds(query_text(0, "partition add blue --pkey 0x10 host[1,4]"),
		     "Partition blue (0x0010) is in force for 2 ports, 2 changed.");
	assert_true(model_reaches(hosts[1], hosts[4], 0x8010));
	assert_string_equal(pkeys_of(hosts[4]->peer), "7fff 8010");
	assert_string_equal(pkeys_of(hosts[2]), "7fff");
	assert_int_equal(smps(manager), 4);
	assert_int_equal(
		events(manager, EVENT_TENANT, "partition add blue (0x0010) host[1,4]: 2 ports"), 1);
	assert_int_equal(events(manager, EVENT_TENANT, "uid "), 1);

	assert_number(query_json(0, "partition add BLUE host4 host1"), "changed", 0);
	assert_int_equal(smps(manager), 4);
	query_text(0, "partition remove blue host4");
	assert_string_equal(pkeys_of(hosts[4]), "7fff");
	assert_string_equal(pkeys_of(hosts[4]->peer), "7fff");
	assert_number(query_json(0, "partition remove blue host4"), "changed", 0);
	query_text(0, "partition remove blue");
	assert_string_equal(pkeys_of(hosts[1]), "7fff");
	assert_holds(query_text(0, "partition remove blue"), "There is no partition blue");
	assert_int_equal(blocks(manager), 0);
	serve_end();
}

TEST(index_0_follows_the_latest_tenant_and_returns_to_the_default)
{
	serve_site(model, CLOSED);
	query_text(0, "partition add blue --pkey 0x10 --index0 host1");
	assert_string_equal(pkeys_of(model->hosts[1]), "8010 7fff");
	query_text(0, "partition add red --pkey 0x20 --index0 --limited host1");
	assert_string_equal(pkeys_of(model->hosts[1]), "0020 7fff 8010");
	query_text(0, "partition remove red");
	assert_string_equal(pkeys_of(model->hosts[1]), "8010 7fff");
	query_text(0, "partition remove blue host1");
	assert_string_equal(pkeys_of(model->hosts[1]), "7fff");
	assert_settles(model);
	serve_end();
}

TEST(a_removed_port_loses_its_memberships)
{
	serve_site(model, CLOSED);
	query_text(
		0,
		"partition add blue --pkey 0x10 --index0 --mtu 4096 --rate 100 --sl 1 host[1-2]");
	assert_settles(model);
	json_t *groups = query_json(0, "groups ff12:401b:8010::ffff:ffff");

	assert_number(groups, "groups/0/member_count", 2);
	assert_number(groups, "groups/0/mtu", 4096);
	assert_number(groups, "groups/0/gbps", 100);
	assert_number(groups, "groups/0/sl", 1);
	query_text(0, "partition remove blue host2");
	assert_number(query_json(0, "groups ff12:401b:8010::ffff:ffff"), "groups/0/member_count",
		      1);
	assert_holds(query_text(0, "trace host1 host2"), "they share no partition");
	query_text(0, "partition add blue --mtu 2048");
	assert_settles(model);
	assert_number(query_json(0, "groups ff12:401b:8010::ffff:ffff"), "groups/0/mtu", 2048);
	query_text(0, "partition remove blue");
	assert_holds(query_text(2, "groups ff12:401b:8010::ffff:ffff"), "there is no group");
	serve_end();
}

TEST(an_open_fabric_is_warned_of_and_keeps_no_key_of_a_tenant)
{
	struct model_manager *manager = serve_site(model, "");

	assert_holds(query_text(0, "partition add blue --pkey 0x10 --index0 host[1-2]"),
		     "NOT ISOLATED");
	assert_string_equal(pkeys_of(model->hosts[1]), "8010 ffff");
	serve_end();
	model_kill(manager);
	manager = serve(model, config_create());
	assert_int_equal(model_logged(manager, "found P_Keys"), 0);
	query_text(0, "partition remove blue host1");
	assert_string_equal(pkeys_of(model->hosts[1]), "ffff");
	assert_string_equal(pkeys_of(model->hosts[2]), "8010 ffff");
	serve_end();
}

TEST(a_name_means_all_of_a_servers_adapters_and_must_have_one_claimant)
{
	serve_site(model, CLOSED);
	model_rename(model->hosts[1]->node, "gpu01.example.org mlx5_0");
	model_rename(model->hosts[2]->node, "gpu01.example.org mlx5_1");
	model_rename(model->hosts[3]->node, "gpu02 mlx5_0");
	model_rename(model->hosts[4]->node, "gpu02 mlx5_0");
	assert_settles(model);
	assert_holds(query_text(1, "partition add blue gpu[01-02]"),
		     "two servers claim the name gpu02");
	assert_holds(query_text(1, "partition add blue gpu01 gpu03"), "no server is called gpu03");
	assert_string_equal(pkeys_of(model->hosts[1]), "7fff");
	assert_number(query_json(0, "partition add blue --pkey 1 GPU01"), "ports", 2);

	/* The GUIDs are what is kept, and a member cannot hide from its removal. */
	model_rename(model->hosts[2]->node, "elsewhere mlx5_0");
	model_rename(model->hosts[5]->node, "gpu01.example.com mlx5_2");
	assert_settles(model);
	assert_string_equal(pkeys_of(model->hosts[5]), "7fff");
	assert_holds(query_text(1, "partition add blue gpu01"), "two servers claim");
	assert_number(query_json(0, "partition remove blue gpu01"), "changed", 2);
	assert_string_equal(pkeys_of(model->hosts[2]), "7fff");
	serve_end();
}

TEST(a_server_that_is_switched_off_keeps_its_name_and_gets_its_key_on_return)
{
	serve_site(model, CLOSED);
	model_power(model->hosts[1]->node, false);
	assert_settles(model);
	assert_number(query_json(0, "partition add blue --pkey 0x10 host1 0xabc"), "absent", 2);
	model_rename(model->hosts[2]->node, "host1");
	assert_settles(model);
	assert_holds(query_text(1, "partition add blue host1"), "two servers claim");
	model_power(model->hosts[1]->node, true);
	assert_settles(model);
	assert_string_equal(pkeys_of(model->hosts[1]), "7fff 8010");
	serve_end();
}

TEST(clashes_and_mistakes_are_refused_and_change_nothing)
{
	usual_tree(model);
	model->hosts[3]->pkey_cap = 2;
	struct model_manager *manager =
		serve(model, config_of(CLOSED "[partition store]\npkey = 5\nlimited = all\n"));

	query_text(0, "partition add blue --pkey 0x10 host1");
	model_mark(manager);
	assert_holds(query_text(1, "partition add store host2"), "belongs to the configuration");
	assert_holds(query_text(1, "partition add red --pkey 5 host2"),
		     "belongs to the configuration");
	assert_holds(query_text(1, "partition add red --pkey 0xffff host2"),
		     "belongs to the configuration");
	assert_holds(query_text(1, "partition remove store"), "belongs to the configuration");
	assert_holds(query_text(1, "partition add red --pkey 0x8010 host2"),
		     "blue already has P_Key 0x0010");
	assert_holds(query_text(1, "partition add blue --pkey 0x11 host2"),
		     "blue already has P_Key 0x0010");
	assert_holds(query_text(1, "partition add blue host[2-3]"), "room for only 2 P_Keys");
	assert_holds(query_text(1, with_guid("partition add blue", model->hosts[2]->node->guid)),
		     "node GUID");
	assert_holds(query_text(2, "partition add 12 host2"), "is no number");
	assert_holds(query_text(2, "partition add blue host[2-"), "is not a list");
	assert_holds(query_text(2, "partition remove blue ,"), "not empty");
	assert_holds(query_text(2, "partition add blue --mtu 1500 host2"), "must be one of");
	assert_holds(query_text(2, "partition add blue"), "usage");
	assert_int_equal(sets(manager, UMAD_SM_ATTR_PKEY_TABLE), 0);

	assert_holds(text_at(reload(manager,
				    config_of(CLOSED "[partition Blue]\npkey = 6\nfull = all\n")),
			     "error"),
		     "nothing changed");
	assert_int_equal(model_logged(manager, "line 3) has the same name as the tenant blue"), 1);
	assert_non_null(
		at(reload(manager, config_of(CLOSED "[partition x]\npkey = 0x10\nfull = all\n")),
		   "error"));
	assert_string_equal(pkeys_of(model->hosts[2]), "7fff 0005");
	serve_end();

	/* Files that were edited while it was stopped must not open the tenant either. */
	model_kill(manager);
	manager = serve(model, config_of(CLOSED "[partition x]\npkey = 0x10\nfull = all\n"));
	assert_int_equal(model_logged(manager, "the files' partitions are refused"), 1);
	assert_string_equal(pkeys_of(model->hosts[2]), "7fff 0005");
	assert_string_equal(pkeys_of(model->hosts[1]), "7fff 0005 8010");
	serve_end();
}

TEST(a_removal_that_a_host_ignores_fails_each_time_until_it_is_done)
{
	usual_tree(model);
	struct model_manager *manager = bring_up(model, config_of(CLOSED));
	uint16_t key = key_in(change_tenant(manager, true, "blue", "host[1-2]"));

	model->hosts[2]->node->mute = true;
	for (int i = 0; i < 2; i++)
		assert_holds(text_at(change_tenant(manager, false, "blue", NULL), "left/0"),
			     "host2 has not acknowledged its P_Keys");
	/* Its switch port shuts it out all the same. */
	assert_string_equal(pkeys_of(model->hosts[2]->peer), "7fff");
	assert_int_equal(model->hosts[2]->set.pkeys[1], key);
	model->hosts[2]->node->mute = false;
	model_run(model, 3 * LIGHT_SWEEP);
	assert_string_equal(pkeys_of(model->hosts[2]), "7fff");
	assert_done(change_tenant(manager, false, "blue", NULL));
}

TEST(tenants_outlast_the_master_and_a_returning_one_revives_nobody)
{
	struct pair pair = start_pair(model, config_of("priority = 5\n" CLOSED), config_of(CLOSED));
	json_t *outcome = change_tenant(pair.first, true, "blue", "host[1-3]");
	uint16_t key = key_in(outcome);

	assert_int_equal(json_array_size(at(outcome, "warnings")), 0);
	model_kill(pair.first);
	assert_true(time_to_mastery(pair.second) != NEVER);
	assert_settles(model);
	assert_true(model_reaches(model->hosts[1], model->hosts[3], key));
	assert_done(change_tenant(pair.second, false, "blue", "host3"));
	pair.first = model_start(model->hosts[0], config_of("priority = 5\n" CLOSED));
	assert_settles(model);
	assert_true(model_is_master(pair.first));
	assert_string_equal(pkeys_of(model->hosts[3]), "7fff");
	assert_true(model_reaches(model->hosts[1], model->hosts[2], key));
}

static void part_leaf3(struct model *model, void (*action)(struct model_port *))
{
	action(model_port(model, "leaf3", 4));
	action(model_port(model, "leaf3", 5));
	model_run(model, 6 * LIGHT_SWEEP);
	assert_true(model_settle(model));
}

TEST(after_a_split_no_port_is_in_the_tenants_of_both_sides)
{
	struct pair pair = start_pair(model, config_of("priority = 5\n" CLOSED), config_of(CLOSED));

	assert_done(change_tenant(pair.first, true, "gold", "host5"));
	part_leaf3(model, model_cut);
	uint16_t blue = key_in(change_tenant(pair.first, true, "blue", "host1"));

	assert_done(change_tenant(pair.first, false, "gold", NULL));
	uint16_t red = key_in(
		change_tenant(pair.second, true, "red", with_guid("", model->hosts[1]->guid)));

	assert_done(change_tenant(pair.second, true, "gold", "host10"));
	part_leaf3(model, model_mend);
	uint16_t held = model->hosts[1]->set.pkeys[1] | model->hosts[1]->set.pkeys[2];

	assert_true(held == blue || held == red);
	assert_true(model_logged(pair.first, "has lost") + model_logged(pair.second, "has lost") >=
		    2);
	assert_done(change_tenant(pair.first, true, "gold", "host5"));
	assert_string_equal(pkeys_of(model->hosts[10]), "7fff");
}

TEST(the_managers_own_host_can_be_in_a_tenant)
{
	serve_site(model, CLOSED);
	query_text(0, "partition add blue --pkey 0x10 --index0 host[0-1]");
	assert_string_equal(pkeys_of(model->hosts[0]), "8010 ffff");
	model_reset(model->hosts[1]->node);
	assert_settles(model);
	query_text(0, "isolation");
	serve_end();
}

TEST(a_key_that_was_found_becomes_a_tenants_only_with_all_its_ports)
{
	struct model_manager *manager = serve_site(model, "");

	model_kill(manager);
	model->hosts[1]->set.pkeys[1] = model->hosts[2]->set.pkeys[1] = 0x8010;
	serve(model, config_create());
	assert_holds(query_text(1, "partition add blue --pkey 0x10 host1"),
		     "from an earlier manager");
	query_text(0, "partition add blue --pkey 0x10 host[1-3]");
	query_text(0, "partition remove blue host1");
	assert_string_equal(pkeys_of(model->hosts[1]), "ffff");
	assert_true(model_reaches(model->hosts[2], model->hosts[3], 0x8010));
	serve_end();
}

TEST(a_later_command_outranks_the_other_sides_even_if_it_changed_nothing)
{
	struct pair pair = start_pair(model, config_of("priority = 5\n" CLOSED), config_of(CLOSED));

	assert_done(change_tenant(pair.first, true, "blue", "host2"));
	part_leaf3(model, model_cut);
	assert_done(change_tenant(pair.second, true, "blue", with_guid("", model->hosts[1]->guid)));
	assert_done(reload(pair.second, config_of("[partition default]\nfull = all\n")));
	model_run(model, 60 * SECONDS);
	assert_number(change_tenant(pair.first, false, "blue", "host1"), "changed", 0);
	assert_done(reload(pair.first, config_of("priority = 5\n" CLOSED)));
	part_leaf3(model, model_mend);
	assert_string_equal(pkeys_of(model->hosts[1]), "7fff");
}
