/* isolation, its findings in health, and the export to OpenSM's file. */
#include <inttypes.h>

#include "sm/base/memory.h"
#include "tests/intent/operator.h"

static struct model_manager *serve_tenants(struct model *model, struct config *config)
{
	struct model_manager *manager = serve(model, config);

	query_text(0, "partition add blue --pkey 0x10 --index0 host[1-3]");
	query_text(0, "partition add red --pkey 0x20 --mtu 4096 --sl 2 host[4-5]");
	return manager;
}

static struct model_manager *serve_closed(struct model *model)
{
	usual_tree(model);
	return serve_tenants(model, config_of(CLOSED));
}

TEST(tenants_that_are_apart_are_proven_so)
{
	struct model_manager *manager = serve_closed(model);

	model_mark(manager);
	json_t *result = query_json(0, "isolation");

	assert_text(result, "summary", "Isolated, by the P_Keys just read back.");
	assert_text(result, "tenants/0/hosts", "host[1-3]");
	assert_null(at(result, "reaches/0"));
	assert_null(at(result, "findings/0"));
	assert_true(model_sent(manager, 1, UMAD_METHOD_GET, UMAD_SM_ATTR_PKEY_TABLE) >=
		    2 * model->host_count);
	assert_int_equal(model_sent(manager, 1, 0, UMAD_SM_ATTR_LINEAR_FT), 0);
	query_text(0, "health");
	assert_holds(query_text(2, "isolation green"), "there is no partition green");
	query_text(0, "snapshot saved");
	assert_holds(query_text(0, "--file saved isolation red"), "that the snapshot holds");
	serve_end();
}

TEST(a_port_in_two_tenants_is_a_leak_of_those_two)
{
	serve_closed(model);
	query_text(0, "partition add green host6");
	query_text(0, "partition add red --limited host3");
	json_t *result = query_json(1, "isolation");

	assert_text(result, "findings/0/text", "host3 is in both blue and red");
	assert_text(result, "reaches/0/through", "red");
	assert_number(result, "reaches/0/other_ports", 2);
	query_text(1, "isolation red");
	query_text(0, "isolation green");
	assert_only_fault("two-tenants", "host3");
	assert_holds(query_text(0, "metrics"),
		     "ibsm_findings{kind=\"two-tenants\",severity=\"fault\"} 1");
	serve_end();
}

TEST(an_open_default_partition_is_a_leak)
{
	usual_tree(model);
	serve_tenants(model, config_create());
	const char *text = query_text(1, "isolation blue");

	assert_holds(text, "the hosts of blue reach 8 other ports through the default partition");
	assert_holds(text, "does not check the P_Keys");
	serve_end();
}

TEST(a_shared_server_is_reached_and_is_no_leak)
{
	usual_tree(model);
	serve_tenants(model,
		      config_of(CLOSED
				"[partition store]\npkey = 5\nlimited = all\nfull = %#" PRIx64 "\n",
				model->hosts[9]->guid));
	json_t *result = query_json(0, "isolation blue");

	assert_text(result, "reaches/0/through", "store");
	assert_text(result, "reaches/0/such_as/name", "host9");
	assert_number(result, "reaches/0/other_ports", 1);
	query_text(0, "isolation");
	serve_end();
}

TEST(a_key_that_was_slipped_to_a_port_is_found_and_taken_away)
{
	serve_closed(model);
	model->hosts[7]->set.pkeys[5] = 0x8010;
	const char *text = query_text(1, "isolation");

	assert_holds(text, "behind the manager's back");
	assert_holds(text, "host7 no longer holds its P_Keys");
	assert_string_equal(pkeys_of(model->hosts[7]), "7fff");
	query_text(0, "isolation");
	model->hosts[7]->node->mute = true;
	assert_holds(query_text(1, "isolation"), "Not proven");
	serve_end();
}

TEST(absent_and_replaced_members_and_a_switch_that_cannot_enforce_are_named)
{
	usual_tree(model);
	struct model_node *leaf = model_node(model, "leaf1");

	for (int number = 1; number <= leaf->port_count; number++)
		leaf->ports[number].pkey_cap = 0;
	serve_tenants(model, config_of(CLOSED));
	struct model_port *place = model->hosts[2]->peer;

	model_power(model->hosts[1]->node, false);
	model_unplug(place);
	model_connect(place, model_add(model, MODEL_ADAPTER, 1, "host2")->ports + 1);
	assert_true(model_settle(model));
	json_t *result = query_json(0, "isolation");

	assert_text(result, "findings/0/kind", "unenforced");
	assert_holds(text_at(result, "findings/0/text"), "leaf1[1] does not check");
	assert_text(result, "findings/1/kind", "replaced-member");
	assert_holds(text_at(result, "findings/1/text"), "host2 is now node");
	assert_holds(text_at(result, "findings/2/text"), "of blue (host1) is absent");
	serve_end();
}

TEST(the_exported_file_gives_every_port_the_same_keys_and_groups)
{
	usual_tree(model);
	struct model_manager *manager = serve_tenants(
		model,
		config_of(CLOSED "[partition store]\npkey = 5\nsl = 3\nrate = 56\nindex0 = yes\n"
				 "limited = adapters\nfull = %#" PRIx64 "\n",
			  model->hosts[9]->guid));
	char *before[12], *file = strdup(query_text(0, "partition export"));

	for (size_t i = 0; i < COUNT(before); i++)
		before[i] = strdup(pkeys_of(model->hosts[i]));
	serve_end();
	model_kill(manager);
	free(manager->state);
	manager->state = NULL;
	model_mark(manager);
	manager = serve(model, partitions_of("%s", file));
	assert_int_equal(sets(manager, UMAD_SM_ATTR_PKEY_TABLE), 0);
	for (size_t i = 0; i < COUNT(before); i++) {
		assert_string_equal(pkeys_of(model->hosts[i]), before[i]);
		free(before[i]);
	}
	assert_number(query_json(0, "groups ff12:401b:8020::ffff:ffff"), "groups/0/mtu", 4096);
	assert_number(query_json(0, "groups ff12:401b:8005::ffff:ffff"), "groups/0/gbps", 56);
	assert_number(query_json(0, "partitions store"), "partitions/0/sl", 3);
	assert_holds(query_text(1, "partition remove red"), "belongs to the configuration");
	assert_holds(file, "SELF=full");
	free(file);
	serve_end();
}
