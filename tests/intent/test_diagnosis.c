/* The questions about a job, a server, a group and a plan, put to a running manager. */
#include "tests/intent/operator.h"

enum { LEAVES = 4, SPINES = 4 };

static struct model_port *uplink_for(const struct model *model, int from, int to)
{
	struct model_node *leaf = model->hosts[from]->peer->node;

	return &leaf->ports[leaf->lft[model->hosts[to]->last_lid]];
}

TEST(a_job_is_shown_only_what_lies_on_its_paths)
{
	model_tree(model, LEAVES, SPINES, SPINES);
	serve_polled(model, "");
	struct model_port *used = uplink_for(model, 1, 6);

	used->counters[MODEL_SYMBOL_ERRORS] += 500;
	uplink_for(model, 8, 13)->counters[MODEL_SYMBOL_ERRORS] += 9000;
	model_cut(model->hosts[15]);
	model_run(model, POLL * SECONDS);
	assert_number(query_json(1, "health"), "faults", 3);
	json_t *health = query_json(1, "health --hosts host[1,6]");

	assert_int_equal(json_array_size(at(health, "findings")), 1);
	assert_number(health, "findings/0/port/port", used->number);
	assert_number(query_json(0, "health --hosts host[1,2]"), "warnings", 0);
	assert_text(query_json(1, "health --hosts host[14,15]"), "findings/0/kind", "gone-host");
	assert_int_equal(
		json_array_size(at(query_json(0, "counters --hosts host[1,6]"), "counters")), 1);
	assert_holds(query_text(0, "events --hosts host[1,6]"), "500 new errors");
	assert_null(strstr(query_text(0, "events --hosts host[1,6]"), "9000 new errors"));
	assert_holds(query_text(0, "map --hosts host[1,2]"), "1 switch, 2 adapters");
	assert_holds(query_text(0, "load --hosts host[1,6]"), "no more than 100%");
	assert_holds(query_text(0, "load --hosts host[1,2]"), "run at 100% of line rate.");
	assert_holds(query_text(2, "health --hosts host99"), "host99 is not on the fabric;");
	assert_holds(query_text(2, "load --hosts host1,HOST1"), "HOST1 is listed twice");
	assert_holds(query_text(2, "load --hosts host[14,15]"), "host15 has no adapter that is up");
	assert_holds(query_text(2, "health --job none"), "no job none");
	serve_end();
}

TEST(congestion_is_a_share_of_time)
{
	model_tree(model, LEAVES, SPINES, SPINES);
	serve_polled(model, "");
	/* At 200 Gb/s, an eighth of 10 s is this many ticks of 8 bytes. */
	model->hosts[6]->counters[MODEL_XMIT_WAIT] += UINT64_C(3906250000);
	model_run(model, POLL * SECONDS);
	assert_holds(query_text(0, "health --hosts host[1,6]"), "for about 1");
	assert_in_range(number_at(query_json(0, "counters host6"), "counters/0/stalled_percent"),
			12, 13);
	serve_end();
}

TEST(a_link_tells_its_hosts_and_jobs_and_a_job_tells_whose_flows_it_meets)
{
	model_tree(model, LEAVES, SPINES, SPINES);
	serve_polled(model, "");
	put_file("first", "host1 host4\n");
	put_file("second", "host2 host4\n");
	query_text(0, "job add a --pairs first");
	assert_number(query_json(0, "health --job a"), "warnings", 0);
	query_text(0, "job add b --pairs second");
	assert_holds(query_text(0, "health --job a"), "host1 to host4, host2 to host4 of job b");
	assert_holds(query_text(0, "events --job a"), "flows of job a");
	assert_null(strstr(query_text(0, "events --job a"), "job b"));
	query_text(0, "snapshot saved");
	assert_holds(query_text(0, "--file saved health --job b"), "of job a");

	assert_int_equal(uplink_for(model, 1, 4)->number, 5);
	json_t *users = query_json(0, "users leaf0:5");

	assert_text(users, "directions/0/senders", "host[0-3]");
	assert_text(users, "directions/0/receivers", "host[4,8,12]");
	assert_text(users, "directions/1/senders", "host[4-15]");
	assert_text(users, "directions/1/receivers", "host0");
	assert_int_equal(json_array_size(at(users, "jobs")), 2);
	assert_int_equal(json_array_size(at(query_json(0, "users leaf3:5"), "jobs")), 0);
	assert_text(query_json(0, "users host5"), "directions/0/receivers", "host[0-4,6-15]");
	serve_end();
}

/* Each has mlx5_0 on leaf0 and mlx5_1 on leaf1. */
static void build_servers(struct model *model, int servers)
{
	model_tree(model, 2, SPINES, servers);
	for (int i = 0; i < 2 * servers; i++)
		snprintf(model->hosts[i]->node->name, sizeof(model->hosts[i]->node->name),
			 "gpu%d mlx5_%d", i % servers, i / servers);
}

TEST(a_servers_name_means_all_its_adapters)
{
	build_servers(model, 3);
	serve_polled(model, "");
	assert_int_equal(json_array_size(at(query_json(0, "nodes gpu1"), "nodes")), 2);
	assert_int_equal(json_array_size(at(query_json(0, "trace gpu1 gpu2"), "rails")), 2);
	assert_number(query_json(0, "counters GPU1"), "ports", 2);
	assert_number(query_json(1, "whatif --without gpu1"), "adapters_cut_off", 2);
	query_text(0, "job add pair --hosts gpu[1-2]");
	json_t *users = query_json(0, "users gpu1");

	assert_text(users, "directions/2/from/name", "gpu1 mlx5_1");
	assert_number(users, "jobs/0/flows", 4);
	assert_holds(query_text(2, "users leaf0"), "name one link");

	model_cut(model->hosts[4]);
	assert_settles(model);
	assert_text(query_json(0, "links gpu1"), "links/1/state", "gone");
	assert_holds(query_text(0, "events gpu1"), "link down");
	assert_text(query_json(1, "trace gpu1 gpu2"), "rails/1/state", "fault");
	assert_holds(query_text(1, "trace gpu1 gpu2"),
		     "over 2 links. 1 of their 2 rails is broken.");
	assert_holds(query_text(1, "path gpu1 gpu2"), "1 of their 2 rails is broken.");
	assert_int_equal(json_array_size(at(query_json(0, "users gpu1"), "directions")), 2);
	assert_number(query_json(0, "load --hosts gpu[0-2]"), "share", 0.5);
	assert_number(query_json(0, "load --hosts gpu[0-2]"), "with_job_add/share", 0.5);
	assert_holds(query_text(0, "forget gpu2"), "Nothing of gpu2 is known to be gone");
	assert_holds(query_text(0, "forget spine0"), "nothing to forget");
	assert_holds(query_text(0, "forget gpu1"), "What was gone of gpu1 is forgotten");
	serve_end();
}

TEST(load_allows_for_rails_that_are_out_for_maintenance)
{
	build_servers(model, 3);
	serve_polled(model, "");
	model->tolerated |= 1 << RULE_LINK_BOUNCED;
	query_text(0, "disable leaf1:2");
	assert_settles(model);
	json_t *load = query_json(0, "load --hosts gpu[1-2]");

	assert_number(load, "share", 0.5);
	assert_text(load, "findings/0/kind", "drained");
	assert_number(query_json(0, "load --hosts gpu[0,2]"), "share", 1);
	query_text(0, "disable leaf1:3");
	assert_settles(model);
	assert_number(query_json(0, "load --hosts gpu[1-2]"), "share", 0.5);
	serve_end();
}

TEST(a_missing_rail_is_accepted_by_disabling_its_empty_port)
{
	build_servers(model, 6);
	model_cut(model->hosts[7]);
	serve_polled(model, "");
	assert_only_fault("missing-rail", "gpu1 has 1 of the 2 adapters");
	query_text(0, "disable leaf1:2 --reason sold");
	assert_holds(query_text(0, "health --hosts gpu[1-2]"), "odd-rails");
	assert_number(query_json(0, "load --hosts gpu[1-2]"), "share", 0.5);

	/* One empty port does not excuse two servers. */
	model_cut(model->hosts[8]);
	assert_settles(model);
	query_text(0, "forget gpu2");
	assert_number(query_json(1, "health"), "faults", 2);
	query_text(0, "disable leaf1:3");
	assert_number(query_json(0, "health"), "faults", 0);
	query_text(0, "enable leaf1:2 leaf1:3");
	assert_number(query_json(1, "health"), "faults", 2);
	serve_end();
}

TEST(a_group_that_hosts_cannot_join_is_a_fault)
{
	model_tree(model, 2, 2, 2);
	model->hosts[2]->mtu_cap = model->hosts[3]->mtu_cap = 4;
	serve(model, config_of("[partition default]\nfull = all\nmtu = 4096\n"));
	assert_only_fault("unjoinable", "2 ports of host[2-3] cannot join");
	assert_holds(query_text(1, "health"),
		     "it has MTU 4096 and 10 Gb/s, while host2 has MTU 2048");
	serve_end();
}

TEST(the_log_tells_switches_of_one_name_apart)
{
	model_tree(model, 2, 2, 2);
	for (size_t i = 0; i < model->switch_count; i++)
		strcpy(model->switches[i]->name, "Acme Switch");
	struct model_manager *manager = serve_polled(model, "");
	char label[64];

	model_cut(&model->switches[0]->ports[3]);
	assert_settles(model);
	snprintf(label, sizeof(label), "Acme Switch (0x%016" PRIx64 ")[3]",
		 model->switches[0]->guid);
	assert_int_equal(events(manager, EVENT_LINK, label), 1);
	assert_only_fault("lost-cable", label);
	serve_end();
}

TEST(an_empty_port_shows_its_physical_state)
{
	model_tree(model, LEAVES, SPINES, SPINES);
	serve_polled(model, "");
	assert_holds(query_text(0, "links leaf1:9"),
		     "leaf1[9] has no link; its physical state is Polling");
	serve_end();
}

TEST(the_manager_watches_a_cabling_plan)
{
	put_file("plan.csv", "From,From Port,To,To Port\nleaf1,1,host4,1\nleaf1,2,host5,1\n");
	model_tree(model, LEAVES, SPINES, SPINES);
	struct model_manager *manager = serve_polled(model, "cabling-plan = plan.csv\n");
	struct model_port *first = model->hosts[4]->peer, *second = model->hosts[5]->peer;

	assert_int_equal(events(manager, EVENT_CABLING, "matches its plan"), 1);
	assert_holds(query_text(0, "report"), "PASS: 0 differences");
	model_unplug(first);
	model_unplug(second);
	model_connect(first, model->hosts[5]);
	model_connect(second, model->hosts[4]);
	model_run(model, 10 * SECONDS);
	model_cut(model->hosts[12]);
	model_run(model, 10 * SECONDS);
	model_mend(model->hosts[12]);
	model_run(model, 10 * SECONDS);
	assert_int_equal(events(manager, EVENT_CABLING, "against the cabling plan"), 1);
	assert_only_fault("miscabled", "host5");
	assert_holds(query_text(1, "report"), "FAIL: 1 difference from the plan, 0 faults");
	serve_end();

	put_file("plan.csv", "From,From Port,To,To Port\nleaf1,x,host4,1\n");
	assert_holds(load_arguments("--cabling-plan plan.csv").messages, "plan.csv:2");
}

TEST(a_report_has_the_firmware_that_each_device_runs_now)
{
	model_tree(model, 2, 2, 2);
	struct model_node *leaf = model_node(model, "leaf1");

	memcpy(model_node(model, "leaf0")->vendor.firmware, (uint16_t[]){ 9, 4, 200 },
	       sizeof(leaf->vendor.firmware));
	memcpy(leaf->vendor.firmware, (uint16_t[]){ 27, 2010, 5042 },
	       sizeof(leaf->vendor.firmware));
	model_node(model, "spine1")->vendor.foreign = true;
	serve_polled(model, "");
	json_t *report = query_json(0, "report");

	assert_text(report, "devices/0/firmware", "9.4.0200");
	assert_text(report, "devices/1/firmware", "27.2010.5042");
	assert_text(report, "devices/1/psid", "MT_0000000223");
	assert_true(json_is_null(at(report, "devices/2/firmware")));
	leaf->vendor.firmware[1] = 2012;
	model_reset(leaf);
	model_run(model, 3 * POLL * SECONDS);
	assert_text(query_json(0, "report"), "devices/1/firmware", "27.2012.5042");
	serve_end();
}
