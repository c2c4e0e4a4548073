/* Commands say "done" only of what the switches, and the disk, have acknowledged. */
#include <inttypes.h>

#include "tests/intent/operator.h"

static struct model_manager *serve_tree(struct model *model)
{
	usual_tree(model);
	return serve(model, config_of("#"));
}

TEST(a_drain_fails_and_counts_the_routes_that_an_unresponsive_switch_keeps)
{
	struct model_manager *manager = bring_up_tree(model);
	struct model_port *cable = model_port(model, "leaf1", 4);
	char expected[100];

	cable->node->mute = true;
	json_t *outcome = drain(manager, cable, true);

	snprintf(expected, sizeof(expected), "leaf1[4] still carries the routes to %u host LIDs",
		 model_load(cable));
	assert_true(json_is_false(at(outcome, "ok")));
	assert_holds(text_at(outcome, "left/0"), expected);
	cable->node->mute = false;
	assert_converges(model, LIGHT_SWEEP);
	assert_int_equal(routes_on(cable), 0);
}

TEST(but_not_for_a_switch_elsewhere)
{
	model_tree(model, 4, 3, 3);
	struct model_manager *manager = bring_up(model, NULL);

	model_node(model, "spine2")->mute = true;
	model_run(model, 2 * LIGHT_SWEEP);
	assert_done(drain(manager, model_port(model, "leaf1", 4), true));
}

TEST(an_undrain_and_a_reroute_name_the_switch_that_has_not_taken_its_blocks)
{
	struct model_manager *manager = bring_up_tree(model);
	struct model_port *cable = model_port(model, "leaf1", 4);

	drain(manager, cable, true);
	cable->node->mute = true;
	assert_holds(text_at(drain(manager, cable, false), "left/0"),
		     "leaf1 has not acknowledged 1 block");
	assert_holds(text_at(command(manager, sm_reroute), "left/0"),
		     "leaf1 has not acknowledged 1 block");
}

TEST(a_reload_has_set_the_ports_when_it_returns_or_names_those_that_lack_it)
{
	usual_tree(model);
	struct model_manager *manager = bring_up(model, tenants(model, false, 0));

	model->hosts[7]->node->mute = true;
	assert_done(reload(manager, tenants(model, true, 0)));
	assert_true(tenants_are_apart(model));
	model->hosts[3]->node->mute = true;
	json_t *outcome = reload(manager, tenants(model, false, 0));

	assert_true(json_is_false(at(outcome, "ok")));
	assert_text(outcome, "left/0", "host3 has not acknowledged its P_Keys: it does not answer");
	assert_null(at(outcome, "left/1"));
}

TEST(a_reload_waits_for_congestion_control)
{
	struct model_manager *manager = bring_up_tree(model);

	assert_done(reload(manager, config_of("[congestion]\nthreshold = 15\n")));
	uint64_t sent = model_sent(manager, UMAD_CLASS_CONG_MGMT, UMAD_METHOD_SET, 0);

	assert_settles(model);
	assert_true(sent > 0 &&
		    sent == model_sent(manager, UMAD_CLASS_CONG_MGMT, UMAD_METHOD_SET, 0));
}

static void flap_hosts(struct model *model, void *subject)
{
	struct model_port *host = model->hosts[1 + model_random(model, 10)];

	(host->cut ? model_mend : model_cut)(host);
	model_after(model, MILLISECONDS, flap_hosts, subject);
}

TEST(commands_end_under_a_storm_of_traps)
{
	struct pair pair = start_pair(model, NULL, NULL);
	struct model_port *cable = model_port(model, "leaf1", 4);

	model->train_time = MILLISECONDS;
	flap_hosts(model, NULL);
	model_run(model, 3 * SECONDS);
	uint64_t began = model->now;

	assert_done(drain(pair.first, cable, true));
	assert_int_equal(routes_on(cable), 0);
	assert_done(drain(pair.first, cable, false));
	assert_done(command(pair.first, sm_reroute));
	assert_done(reload(pair.first, model_priority(5)));
	assert_done(command(pair.first, sm_resweep));
	assert_in_range(model->now - began, 1, 2 * SECONDS);
}

TEST(a_command_fails_if_its_manager_stops_being_master)
{
	struct pair pair = start_pair(model, NULL, NULL);

	model_cut(model->hosts[0]);
	assert_holds(text_at(drain(pair.first, model_port(model, "leaf1", 4), true), "error"),
		     "ceased to be master");
}

TEST(a_drain_that_cannot_be_stored_fails_and_is_a_finding_until_it_is_stored)
{
	struct model_manager *manager = serve_tree(model);

	manager->disk_failure = "No space left on device";
	assert_holds(query_text(1, "drain leaf1:4"), "a restart would lose it: No space left");
	assert_only_fault("unstored", "No space left");
	manager->disk_failure = NULL;
	query_text(0, "drain leaf1:4");
	query_text(0, "health");
	serve_end();
}

TEST(a_disk_that_hangs_holds_up_no_repair)
{
	struct model_manager *manager = bring_up_tree(model);

	model->save_time = 3600 * SECONDS;
	assert_holds(text_at(drain(manager, model_port(model, "leaf1", 4), true), "error"),
		     "has not finished a write");
	model_cut(model_port(model, "leaf2", 5));
	model_run(model, 100 * MILLISECONDS);
	assert_null(model_verify(model));
}

TEST(a_refused_reload_is_a_finding_until_one_succeeds_but_a_dry_run_is_none)
{
	serve_tree(model);
	serve_bad_reloads("ibsmd.conf:3: no such key\n");
	assert_holds(query_text(1, "reload --dry-run"), "ibsmd.conf:3");
	query_text(0, "health");
	query_text(1, "reload");
	model_run(model, 3600 * SECONDS);
	assert_only_fault("bad-config", "ibsmd.conf:3: no such key");
	serve_bad_reloads(NULL);
	query_text(0, "reload");
	query_text(0, "health");
	serve_end();
}

static struct config *with_a_node_guid(struct model_manager *manager)
{
	const struct model *model = manager->port->node->model;

	return config_of(
		"[partition default]\nfull = all\n[partition blue]\npkey = 0x10\nfull = %#" PRIx64
		", %#" PRIx64 "\n",
		model->hosts[1]->guid, model->hosts[2]->node->guid);
}

TEST(a_reload_shows_its_warnings_and_a_dry_run_shows_them_first)
{
	struct model_manager *manager = serve_tree(model);

	manager->read_config = with_a_node_guid;
	model_mark(manager);
	const char *text = query_text(0, "reload --dry-run");

	assert_holds(text, "the partition settings would change");
	assert_holds(text, "1 port would gain P_Key 0x8010, as full members of blue");
	assert_holds(text, "which is a node GUID");
	assert_int_equal(sets(manager, 0), 0);
	text = query_text(0, "reload");
	assert_holds(text, "which is a node GUID");
	assert_holds(text, "1 running port gained P_Key 0x8010");
	serve_end();
}

TEST(a_standby_says_whom_to_ask_and_how_its_files_differ)
{
	usual_tree(model);
	model_start(model->hosts[11], config_of("priority = 5\nlmc = 0\n"));
	assert_settles(model);
	serve(model, config_of("#"));
	for (const char *const *words =
		     (const char *const[]){ "check", "trace host1 host5", "path host1 host5",
					    "load", "partitions", "groups", "routes leaf0",
					    "drain spine0", "resweep", NULL };
	     *words; words++)
		assert_holds(query_text(1, *words), "ask the master, on host11");
	assert_holds(query_text(0, "nodes"), "the master is on host11");
	assert_holds(query_text(0, "health"), "the manager on host11 has other global settings");
	assert_holds(query_text(0, "metrics"), "\nibsm_config_differences 1\n");
	serve_end();
}

TEST(a_port_is_disabled_at_whatever_moment_of_a_sweep_that_is_asked)
{
	struct model_manager *manager = bring_up_tree(model);
	struct model_port *port = model_port(model, "leaf2", 5);
	struct port_place place = { port->node->guid, port->number };
	struct problem problem;

	model->train_time = 0;
	model->tolerated = 1U << RULE_LINK_BOUNCED;
	for (uint64_t delay = 0; delay < 4 * MILLISECONDS; delay += 50) {
		model_cut(model->hosts[4]);
		model_mend(model->hosts[4]);
		model_run(model, delay);
		assert_true(sm_command_ports(
			manager->sm, &(struct port_command){ VERB_DISABLE, &place, .count = 1 },
			&problem));
		assert_done(outcome_of(manager));
		assert_true(port->set.disabled);
		assert_true(sm_command_ports(
			manager->sm, &(struct port_command){ VERB_ENABLE, &place, .count = 1 },
			&problem));
		assert_done(outcome_of(manager));
		assert_settles(model);
	}
}
