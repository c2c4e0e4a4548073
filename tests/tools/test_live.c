/* ibsmquery against a manager on the model: its reports, the faults it names, and its changes. */
#include <inttypes.h>

#include "sm/base/lines.h"
#include "tools/analysis/plan.h"

#include "tests/config/files.h"
#include "tests/tools/serving.h"

/* Each leaf has hosts on ports 1 to 3, and spines on 4 and 5. */
static void build(struct model *model)
{
	model_tree(model, 3, 2, 3);
}

static struct model_manager *serve_defaults(struct model *model)
{
	return serve(model, config_of("priority = 5"));
}

TEST(a_sound_fabric_is_reported_as_it_is)
{
	build(model);
	model_hosts_on(model);
	serve_defaults(model);
	json_t *status = query_json(0, "status");
	assert_text(status, "condition", "up");
	assert_text(status, "managers/0/name", "host0");
	assert_number(status, "links", 15);
	assert_number(query_json(0, "health"), "faults", 0);
	assert_number(query_json(0, "check"), "hosts", 9);
	assert_int_equal(json_array_size(at(query_json(0, "groups 0xc000"), "ports")), 9);

	json_t *trace = query_json(0, "trace host0 host8");
	unsigned int up = model_lft(model_node(model, "leaf0"), model->hosts[8]->set.lid);
	assert_number(trace, "forward/1/from/port", up);
	assert_number(trace, "forward/1/routes", model_load(model_port(model, "leaf0", up)));
	assert_text(trace, "forward/3/to/name", "host8");
	assert_text(trace, "reverse/3/to/name", "host0");
	serve_end();
}

TEST(a_saved_snapshot_answers_as_the_manager_does)
{
	char words[64];

	build(model);
	model_hosts_on(model);
	serve(model, config_of("lmc = 1\ncounter-interval = 0"));
	model_cut(model_port(model, "leaf1", 4));
	assert_settles(model);
	query_text(0, "snapshot saved");
	for (const char *const *command =
		     (const char *const[]){ "links", "routes --dump", "groups", "partitions",
					    "events", "map", NULL };
	     *command; command++) {
		char *live = strdup(query_text(0, *command));

		snprintf(words, sizeof(words), "--file saved %s", *command);
		assert_string_equal(query_text(0, words), live);
		free(live);
	}
	model_mend(model_port(model, "leaf1", 4));
	assert_settles(model);
	assert_text(query_json(1, "diff saved"), "changes/0/change", "cable-added");
	serve_end();
}

TEST(what_is_gone_is_a_fault_until_it_is_forgotten)
{
	build(model);
	serve_defaults(model);
	model_cut(model_port(model, "leaf1", 4));
	assert_settles(model);
	assert_only_fault("lost-cable", "leaf1[4] to spine0[2]");
	assert_holds(query_text(0, "metrics"), "port=\"4\"} 0\n");
	assert_holds(query_text(2, "forget leaf1:5"), "name no port");
	assert_only_fault("lost-cable", "leaf1[4] to spine0[2]");
	query_text(0, "drain leaf1:4");
	assert_holds(query_text(0, "undrain leaf1:4"), "leaf1[4] is no longer drained.");
	query_text(0, "forget leaf1");

	model_cut(model->hosts[1]);
	assert_settles(model);
	assert_only_fault("gone-host", "host1 is gone from leaf0[2]");
	assert_holds(query_text(0, "slurm"), "Nodes=host[0-2]\n");
	query_text(0, "forget host1");

	model_power(model_node(model, "leaf2"), false);
	assert_settles(model);
	assert_only_fault("gone-switch", "leaf2 is gone, and 3 hosts");
	query_text(0, "forget leaf2");
	query_text(0, "health");
	serve_end();
}

TEST(a_link_below_what_both_ends_allow_is_a_fault_but_an_older_adapter_is_not)
{
	build(model);
	model->hosts[4]->speed = MODEL_EDR;
	struct model_manager *manager = serve_defaults(model);
	query_text(0, "health");
	assert_number(query_json(0, "path host0 host4"), "gbps", 100);
	assert_holds(query_text(0, "trace host0 host4"), "holds it to 100 Gb/s");

	/* The model's links always train to their best, so plant a worse result. */
	struct port *port = sm_context(manager->sm)->fabric.by_lid[model->hosts[5]->set.lid];
	port->rate.lanes = port->peer->rate.lanes = 2;
	assert_only_fault("slow-link", "host5 runs at 2xHDR, while both ends can do 4xHDR");
	serve_end();
}

TEST(a_silent_node_is_named)
{
	build(model);
	model->hosts[4]->node->mute = true;
	serve_defaults(model);
	assert_only_fault("silent", "leaf1[2]");
	json_t *status = query_json(0, "status");
	assert_text(status, "condition", "degraded");
	assert_text(status, "degraded/0/name", "leaf1[2]");
	serve_end();
}

TEST(a_duplicate_guid_is_named)
{
	build(model);
	model->hosts[8]->node->guid = model->hosts[1]->node->guid;
	model->hosts[8]->guid = model->hosts[1]->guid;
	serve_defaults(model);
	assert_only_fault("duplicate-guid", "leaf2[3]");
	serve_end();
}

static void flap(struct model *model, struct model_port *port)
{
	for (int i = 0; i < 3; i++) {
		model_cut(port);
		model_run(model, SECONDS);
		model_mend(port);
		model_run(model, SECONDS);
	}
}

TEST(a_flapping_link_is_a_fault_while_it_lasts)
{
	build(model);
	serve_defaults(model);
	flap(model, model_port(model, "leaf1", 4));
	assert_only_fault("flapping", "leaf1[4] to spine0[2]");
	model_run(model, 60 * SECONDS);
	flap(model, model->hosts[8]);
	assert_only_fault("flapping", "leaf2[3] to host8");
	model_run(model, 60 * SECONDS);
	assert_holds(query_text(0, "health"), "lost its link 3 times");
	serve_end();
}

/* All its LIDs lie in the first block. */
static bool table_changed(const struct model_node *sw, uint8_t *before)
{
	bool changed = false;

	for (unsigned int lid = 0; lid < ROUTE_BLOCK; lid++) {
		changed |= before[lid] != model_lft(sw, lid);
		before[lid] = model_lft(sw, lid);
	}
	return changed;
}

TEST(whatif_predicts_the_repair)
{
	uint8_t tables[5][ROUTE_BLOCK] = { 0 };

	build(model);
	serve_defaults(model);
	json_t *whatif = query_json(0, "whatif --without leaf1:4");
	double blocks = number_at(whatif, "blocks"),
	       left = number_at(whatif, "bandwidth/1/shift_bw");

	assert_true(blocks > 0 && left < number_at(whatif, "bandwidth/0/shift_bw"));
	for (size_t i = 0; i < model->switch_count; i++)
		table_changed(model->switches[i], tables[i]);
	model_cut(model_port(model, "leaf1", 4));
	assert_settles(model);
	for (size_t i = 0; i < model->switch_count; i++)
		blocks -= table_changed(model->switches[i], tables[i]);
	assert_true(blocks == 0);
	assert_number(query_json(0, "check"), "shift_bw", left);
	assert_text(query_json(1, "whatif --without spine1"), "hosts", "host[3-5]");
	serve_end();
}

/* A grown table would seem to have holes, and whatif would then predict a fresh plan. */
TEST(resuming_a_snapshot_leaves_short_tables_alone)
{
	struct problem problem;
	struct subnet subnet;
	size_t size;

	build(model);
	serve_defaults(model);
	query_text(0, "snapshot saved");
	serve_end();
	char *bytes = read_file("saved", INPUT_SIZE_LIMIT, &size, &problem);

	subnet_init(&subnet);
	assert_true(subnet_read(&subnet, "saved", bytes, size, &problem));
	fabric_set_lid(&subnet.fabric, fabric_port(&subnet.fabric, model->hosts[1]->guid),
		       3 * ROUTE_BLOCK, 0);
	resume_router(&subnet);
	FOR_EACH_NODE(node, &subnet.fabric)
		if (is_switch(node))
			assert_int_equal(node->tables->lft_size, ROUTE_BLOCK);
	subnet_free(&subnet);
	free(bytes);
}

TEST(a_drain_has_moved_the_routes_when_it_returns)
{
	build(model);
	struct model_port *port = model_port(model, "leaf1", 4);

	model->compute_time = 50 * MILLISECONDS;
	serve_defaults(model);
	model_start(model->hosts[8], NULL);
	assert_settles(model);
	assert_null(at(query_json(0, "drain leaf1[4]"), "warning"));
	assert_int_equal(model_load(port) + model_load(port->peer), 0);
	assert_int_equal(port->state, PORT_ACTIVE);
	assert_null(at(query_json(0, "status"), "advice/0"));
	assert_holds(query_text(1, "drain leaf1:5"), "cut off");
	query_text(0, "undrain spine0:2");
	assert_true(model_load(port) > 0);
	assert_number(query_json(0, "reroute"), "blocks", 0);

	query_text(0, "handover");
	assert_settles(model);
	assert_text(query_json(0, "status"), "role", "standby");
	serve_end();
}

TEST(tenants_see_who_shares_a_partition)
{
	build(model);
	serve(model, partitions_of("Default=0x7fff: ALL=limited, SELF=full;\n"
				   "blue=0x10: %#" PRIx64 "=full, %#" PRIx64 ";",
				   model->hosts[1]->guid, model->hosts[4]->guid));
	json_t *partitions = query_json(0, "partitions blue");
	assert_text(partitions, "partitions/0/hosts", "host[1,4]");
	assert_text(partitions, "ports/1/membership", "limited");
	assert_text(query_json(0, "path host4 host1"), "partitions/0/partition", "blue");
	assert_holds(query_text(1, "path host1 host5"), "share no partition");
	serve_end();
}

TEST(a_failed_reload_tells_the_caller_why)
{
	build(model);
	serve_defaults(model);
	query_text(0, "reload");
	serve_bad_reloads("ibsmd.conf:3: no such key \033[2J\xff\n");
	assert_holds(query_text(1, "reload"), "ibsmd.conf:3: no such key ?[2J?\n");
	serve_end();
}

TEST(events_can_be_had_since_a_time)
{
	build(model);
	serve_defaults(model);
	model_run(model, 600 * SECONDS);
	model_cut(model->hosts[4]);
	assert_settles(model);
	assert_holds(query_text(0, "events"), "SUBNET UP");
	assert_holds(text_at(query_json(0, "events --since 5m"), "events/0/text"), "host4");
	query_text(2, "events --since whenever");
	query_text(0, "events --since 2024-02-29");
	query_text(2, "events --since 2025-02-29");
	serve_end();
}

TEST(a_hostile_description_stays_text)
{
	build(model);
	strcpy(model->hosts[4]->node->name, "a\"<b>&\\\033[31m\xff\xc2\x9b\nSwitchName=x");
	serve_defaults(model);
	assert_text(query_json(0, "links leaf1:2"), "links/0/to/name",
		    "a\"<b>&\\?[31m??? SwitchName=x");
	assert_holds(query_text(0, "metrics"), "node=\"a\\\"<b>&\\\\?[31m??? SwitchName=x\"");
	assert_holds(query_text(0, "topology"), "# \"a_<b>&\\?[31m??? SwitchName_x\"\n");
	assert_null(strstr(query_text(0, "slurm"), "SwitchName=x"));
	model_cut(model->hosts[4]);
	assert_settles(model);
	assert_holds(query_text(0, "map"), "a&#34;&#60;b&#62;&#38;\\?[31m");
	assert_null(strpbrk(query_text(0, "events"), "\033\xff\x9b"));
	serve_end();
}
