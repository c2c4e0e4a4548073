/* What a standby holds, and what is left after takeovers, returns and splits. */
#include "mad/sa.h"
#include "sm/election/copies.h"
#include "sm/sa/sa.h"
#include "tests/intent/operator.h"

static void take_over(struct pair pair)
{
	model_kill(pair.first);
	assert_int_not_equal(time_to_mastery(pair.second), NEVER);
	assert_settles(pair.second->port->node->model);
}

static void bring_back(struct model_manager *first, struct config *config)
{
	model_start(first->port, config);
	assert_int_not_equal(time_to_mastery(first), NEVER);
	assert_settles(first->port->node->model);
}

static bool state_has(const struct model_manager *manager, const char *text)
{
	return memmem(manager->state, manager->state_size, text, strlen(text));
}

TEST(a_drain_is_on_both_disks_when_it_returns)
{
	struct pair pair = start_pair(model, NULL, NULL);
	uint64_t began = model->now;
	json_t *outcome = drain(pair.first, model_port(model, "leaf1", 4), true);

	assert_done(outcome);
	assert_null(at(outcome, "warnings/0"));
	assert_true(state_has(pair.first, "\ndrain ") && state_has(pair.second, "\ndrain "));
	assert_in_range(model->now - began, 1, 30 * MILLISECONDS);
}

TEST(a_drain_holds_after_a_takeover_and_stays_undone_when_the_old_master_returns)
{
	struct pair pair = start_pair(model, NULL, NULL);
	struct model_port *spine = model_port(model, "spine0", 0),
			  *cable = model_port(model, "leaf1", 4);
	unsigned int routes = routes_on(cable);

	drain(pair.first, spine, true);
	take_over(pair);
	assert_int_equal(model_logged(pair.second, "spine0 was drained earlier"), 1);
	assert_done(command(pair.second, sm_reroute));
	assert_int_equal(model_load(cable), 0);
	assert_done(drain(pair.second, spine, false));
	assert_int_equal(routes_on(cable), routes);
	bring_back(pair.first, model_priority(5));
	assert_int_equal(blocks(pair.first), 0);
	assert_null(at(status_of(pair.first), "drained/0"));
}

TEST(an_undrain_gives_the_routes_back_though_the_new_master_never_planned_them)
{
	struct pair pair = start_pair(model, NULL, NULL);
	struct model_port *cable = model_port(model, "leaf1", 4);
	unsigned int routes = routes_on(cable);

	drain(pair.first, cable, true);
	take_over(pair);
	assert_done(drain(pair.second, cable, false));
	assert_int_equal(routes_on(cable), routes);
}

TEST(an_absent_host_keeps_its_lid_though_the_standby_never_saw_it)
{
	struct pair pair = start_pair(model, NULL, NULL);
	struct model_port *early = model_add_host(model_node(model, "leaf2"));

	assert_settles(model);
	uint16_t lid = early->set.lid;

	model_power(early->node, false);
	assert_settles(model);
	take_over(pair);
	struct model_port *late = model_add_host(model_node(model, "leaf1"));

	assert_settles(model);
	model_power(early->node, true);
	assert_settles(model);
	assert_int_equal(early->set.lid, lid);
	assert_int_not_equal(late->set.lid, lid);
}

TEST(a_hosts_group_keeps_its_mlid)
{
	uint8_t groups[3][16] = { { 0xff, 0x12, 0x40, 0x1b, 0xff, 0xff, [15] = 1 },
				  { 0xff, 0x12, 0x40, 0x1b, 0xff, 0xff, [15] = 2 } };
	struct pair pair = start_pair(model, NULL, NULL);

	model_join(model->hosts[3], groups[0], 1);
	assert_settles(model);
	model_join(model->hosts[4], groups[1], 1);
	assert_settles(model);
	model_leave(model->hosts[3], groups[0]);
	assert_settles(model);
	uint16_t mlid = model_membership(model->hosts[4], groups[1])->mlid;

	take_over(pair);
	assert_int_equal(model_membership(model->hosts[4], groups[1])->mlid, mlid);
}

static const struct model_mad *ask_sa(struct model_port *from, uint8_t method, uint16_t attribute,
				      uint64_t mask, const void *record, size_t size)
{
	const struct model_mad *answer =
		model_ask(model_sa_request(from, method, attribute, mask, record, size));

	assert_non_null(answer);
	return answer;
}

static member_record member_of_a_group(const struct model_port *port)
{
	member_record record = { .mgid = { 0xff, 0x12, 1, 2, [15] = 9 },
				 .qkey = htobe32(0x1234),
				 .pkey = 0xffff,
				 .scope_state = 1 };

	put_be(record.portgid, 8, port->set.prefix);
	put_be(record.portgid + 8, 8, port->guid);
	return record;
}

TEST(a_member_that_cannot_create_its_group_finds_its_values_after_a_takeover)
{
	const uint64_t join = MCM(MGID) | MCM(PORT_GID) | MCM(JOIN_STATE);
	const uint64_t create =
		join | MCM(QKEY) | MCM(PKEY) | MCM(TCLASS) | MCM(SL) | MCM(FLOW_LABEL);
	struct pair pair = start_pair(model, NULL, NULL);
	member_record record = member_of_a_group(model->hosts[3]), made;

	memcpy(&made,
	       ask_sa(model->hosts[3], UMAD_METHOD_SET, UMAD_SA_ATTR_MCMEMBER_REC, create, &record,
		      sizeof(record))
			       ->bytes +
		       SA_HEADER,
	       sizeof(made));
	model_run(model, 10 * MILLISECONDS);
	take_over(pair);
	record = member_of_a_group(model->hosts[4]);
	const struct model_mad *answer =
		ask_sa(model->hosts[4], UMAD_METHOD_SET, UMAD_SA_ATTR_MCMEMBER_REC, join, &record,
		       sizeof(record));

	assert_int_equal(mad_status(answer), 0);
	memcpy(made.portgid, record.portgid, sizeof(made.portgid));
	assert_memory_equal(answer->bytes + SA_HEADER, &made, sizeof(made));
}

static int service_status(struct model_port *owner, struct model_port *asker, uint8_t method)
{
	struct service_record record = { .id = htobe64(7),
					 .pkey = 0xffff,
					 .lease = UINT32_MAX,
					 .key = { 0xde, 0xc0, 0xde, 0xd0 },
					 .name = "store" };

	put_be(record.gid, 8, owner->set.prefix);
	put_be(record.gid + 8, 8, owner->guid);
	return mad_status(
		ask_sa(asker, method, UMAD_SA_ATTR_SERVICE_REC, 0x77, &record, sizeof(record)));
}

TEST(services_remain_unless_their_host_was_reset_and_their_keys_are_not_copied)
{
	struct pair pair = start_pair(model, NULL, NULL);
	struct model_port *steady = model->hosts[3], *reset = model->hosts[4],
			  *asker = model->hosts[5];

	assert_int_equal(service_status(steady, steady, UMAD_METHOD_SET), 0);
	assert_int_equal(service_status(reset, reset, UMAD_METHOD_SET), 0);
	model_run(model, 10 * MILLISECONDS);
	model_reset(reset->node);
	take_over(pair);
	assert_int_equal(service_status(steady, asker, UMAD_METHOD_GET), 0);
	assert_int_equal(service_status(reset, asker, UMAD_METHOD_GET), SA_STATUS(NO_RECORDS));
	assert_true(state_has(pair.second, "\nservices ") && !state_has(pair.second, "dec0ded0"));
	assert_int_equal(service_status(steady, steady, UMAD_SA_METHOD_DELETE), 0);
	bring_back(pair.first, model_priority(5));
	assert_int_equal(service_status(steady, asker, UMAD_METHOD_GET), SA_STATUS(NO_RECORDS));
}

/* On this many ports a takeover needs several turns of the loop to put them all in service. */
TEST(a_reload_in_the_midst_of_a_large_takeover_loses_no_service)
{
	struct label master;

	model_tree(model, 40, 2, 30);
	struct model_manager *first = model_start(model->hosts[0], model_priority(5));

	assert_settles(model);
	struct model_manager *second = model_start(model->hosts[11], NULL);
	struct model_port *owner = model->hosts[12];

	assert_settles(model);
	assert_int_equal(service_status(owner, owner, UMAD_METHOD_SET), 0);
	model_run(model, 2 * SECONDS);
	model_kill(first);
	for (uint64_t limit = model->now + 60 * SECONDS; !sa_is_open(sm_sa(second->sm));)
		assert_true(model_step(model, limit));
	assert_true(sm_is_in_charge(second->sm, &master));
	model_reconfigure(second, model_priority(0));
	assert_settles(model);
	assert_int_equal(service_status(owner, model->hosts[13], UMAD_METHOD_GET), 0);
}

TEST(a_standby_with_yesterdays_file_joins_no_tenants_until_it_is_reloaded)
{
	usual_tree(model);
	struct pair pair = start_pair(model, tenants(model, true, 5), tenants(model, false, 0));

	assert_text(status_of(pair.first), "config_differences/0/name", "host11");
	assert_text(status_of(pair.first), "config_differences/0/section", "partition");
	assert_null(at(status_of(pair.first), "config_differences/1"));
	assert_done(reload(pair.second, tenants(model, false, 0)));
	take_over(pair);
	assert_true(tenants_are_apart(model));
	assert_int_equal(model_logged(pair.second, "keeping the partitions in force"), 1);
	assert_non_null(at(status_of(pair.second), "kept_partitions"));

	model_kill(pair.second);
	bring_back(pair.second, tenants(model, false, 0));
	assert_true(tenants_are_apart(model));

	assert_holds(text_at(reload(pair.second, tenants(model, false, 0)), "messages/0"),
		     "2 running ports lost P_Key 0x8020");
	assert_false(tenants_are_apart(model));
	assert_null(at(status_of(pair.second), "kept_partitions"));
}

TEST(a_master_that_is_restarted_after_an_edit_applies_it)
{
	usual_tree(model);
	struct pair pair = start_pair(model, tenants(model, false, 5), tenants(model, false, 0));

	assert_true(model_stop(pair.first));
	assert_settles(model);
	bring_back(pair.first, tenants(model, true, 5));
	assert_true(tenants_are_apart(model));
}

TEST(but_not_over_partitions_that_changed_while_it_was_away)
{
	usual_tree(model);
	struct pair pair = start_pair(model, NULL, NULL);

	take_over(pair);
	assert_done(reload(pair.second, tenants(model, true, 0)));
	bring_back(pair.first, tenants(model, false, 5));
	assert_true(tenants_are_apart(model));
}

TEST(a_manager_from_another_subnet_changes_no_partition_with_its_newer_ones)
{
	usual_tree(model);
	struct model_manager *first = bring_up(model, tenants(model, true, 5));
	struct model_port *port = model->hosts[11], *socket = port->peer;
	struct model_node *bench = model_add(model, MODEL_SWITCH, 8, "bench");

	model->tolerated |= 1 << RULE_LID_FORGOTTEN;
	model_unplug(port);
	model_connect(port, &bench->ports[1]);
	struct model_manager *stranger = model_start(port, tenants(model, false, 9));

	assert_converges(model, LIGHT_SWEEP);
	assert_true(model_is_master(stranger));
	model_kill(stranger);
	model_unplug(port);
	model_connect(port, socket);
	assert_converges(model, LIGHT_SWEEP);
	model_start(port, tenants(model, false, 9));
	assert_converges(model, LIGHT_SWEEP);
	assert_true(model_is_master(stranger) && tenants_are_apart(model));
	assert_true(model_logged(first, "have run different subnets") +
		    model_logged(stranger, "have run different subnets"));
}

static void part(struct model *model, void (*deed)(struct model_port *))
{
	deed(model_port(model, "leaf3", 4));
	deed(model_port(model, "leaf3", 5));
	model_run(model, 40 * SECONDS);
	assert_settles(model);
}

TEST(after_a_split_the_later_change_stands_and_the_loser_is_logged)
{
	usual_tree(model);
	struct pair pair = start_pair(model, tenants(model, false, 5), tenants(model, false, 0));
	struct model_port *cable = model_port(model, "leaf1", 4);

	part(model, model_cut);
	assert_true(model_is_master(pair.first) && model_is_master(pair.second));
	assert_done(drain(pair.first, cable, true));
	assert_done(
		reload(pair.first, config_of("priority = 5\n[partition default]\nfull = all\n"
					     "[partition all]\npkey = 0x10\nfull = adapters\n")));
	assert_done(reload(pair.second, tenants(model, true, 0)));
	part(model, model_mend);
	assert_true(model_is_master(pair.first) && tenants_are_apart(model));
	assert_int_equal(routes_on(cable), 0);
	const char *line =
		"host0 had set \"partitions in-force\", and the later change by host11 stands";

	assert_true(model_logged(pair.first, line) + model_logged(pair.second, line) > 0);
}

TEST(a_command_names_the_standby_that_lacks_it)
{
	struct pair pair = start_pair(model, NULL, NULL);
	struct model_port *cable = model_port(model, "leaf1", 4);

	pair.second->disk_failure = "No space left on device";
	assert_holds(text_at(drain(pair.first, cable, true), "warnings/0"),
		     "host11 lacks this change: it has it in memory");
	assert_text(status_of(pair.first), "managers/1/intent", "not stored");
	model_stall(pair.second, true);
	assert_holds(text_at(drain(pair.first, cable, false), "warnings/0"),
		     "host11 lacks this change: it does not answer");
	assert_text(status_of(pair.first), "managers/1/intent", "behind");
}

static bool is_piece(const struct model_mad *mad)
{
	return mad_attribute(mad) == UMAD_SM_ATTR_SM_INFO && (mad_modifier(mad) & COPY_PIECE);
}

static enum model_fate forbid_pieces(struct model *model, struct model_mad *mad)
{
	(void)model;
	assert_false(is_piece(mad));
	return FATE_DELIVER;
}

TEST(opensm_is_sent_no_part_of_the_intent)
{
	struct model_manager *manager = bring_up_tree(model);

	model->meddle = forbid_pieces;
	model_start_rival_as(model->hosts[11], (struct model_manners){ .sm_key = 1 });
	assert_settles(model);
	assert_holds(text_at(drain(manager, model_port(model, "leaf1", 4), true), "warnings/0"),
		     "it keeps no copy");
}

TEST(nor_is_an_ibsmd_with_another_sm_key)
{
	model->meddle = forbid_pieces;
	struct pair pair = start_pair(model, config_of("priority = 5\nsm-key = 7\n"),
				      config_of("sm-key = 0\n"));

	drain(pair.first, model_port(model, "leaf1", 4), true);
	assert_settles(model);
	assert_false(state_has(pair.second, "\ndrain "));
}

static int status_of_piece(struct model_port *from, struct model_port *to, uint64_t sm_key,
			   uint64_t m_key)
{
	struct model_mad *mad = model_request(from, UMAD_CLASS_SUBN_DIRECTED_ROUTE, UMAD_METHOD_GET,
					      UMAD_SM_ATTR_SM_INFO, MAD_SIZE);

	assert_true(model_aim(mad, to));
	put_be(mad->bytes + 20, 4, COPY_PIECE);
	put_be(mad->bytes + 24, 8, m_key);
	memcpy(mad->bytes + SMP_DATA + COPY_MARK_AT, "ibsm\2", 6);
	set_field64(mad->bytes + SMP_DATA, IB_SMINFO_KEY_F, sm_key);
	const struct model_mad *answer = model_ask(mad);

	assert_non_null(answer);
	return mad_status(answer);
}

TEST(a_host_gets_a_copy_only_with_both_keys)
{
	usual_tree(model);
	bring_up(model, config_of("sm-key = 7\nm-key = 9\n"));
	assert_int_not_equal(status_of_piece(model->hosts[5], model->hosts[0], 1, 9), 0);
	assert_int_not_equal(status_of_piece(model->hosts[5], model->hosts[0], 0, 9), 0);
	assert_int_not_equal(status_of_piece(model->hosts[5], model->hosts[0], 7, 0), 0);
	assert_int_equal(status_of_piece(model->hosts[5], model->hosts[0], 7, 9), 0);
}

TEST(an_m_key_is_not_copied)
{
	usual_tree(model);
	struct model_manager *first = bring_up(model, config_of("m-key = 0xabcdef\n"));

	assert_done(reload(first, config_of("priority = 5\nm-key = 0x1234\n")));
	struct model_manager *second = model_start(model->hosts[11], config_of("m-key = 0x1234\n"));

	assert_settles(model);
	assert_text(status_of(first), "managers/1/intent", "current");
	assert_true(state_has(first, "0abcdef\n") && !state_has(second, "0abcdef\n"));
}

static enum model_fate damage_pieces(struct model *model, struct model_mad *mad)
{
	if (is_piece(mad) && mad->from == model->hosts[0] &&
	    mad_method(mad) == UMAD_METHOD_GET_RESP && (mad_modifier(mad) & 0xffff) == 2)
		mad->bytes[SMP_DATA + 9] ^= 1;
	return FATE_DELIVER;
}

TEST(a_damaged_copy_is_refused_whole_and_its_manager_is_not_handed_the_fabric)
{
	struct model_manager *first = bring_up_tree(model);

	drain(first, model_port(model, "leaf1", 4), true);
	model->meddle = damage_pieces;
	struct model_manager *better = model_start(model->hosts[11], model_priority(9));

	model_run(model, 60 * SECONDS);
	assert_in_range(
		model_logged(better,
			     "refused the whole copy of the intent from the manager on host0"),
		1, 12);
	assert_true(model_is_master(first) && !state_has(better, "\ndrain ") &&
		    !state_has(better, "\nlid "));
	model->meddle = NULL;
	assert_in_range(time_to_mastery(better), 0, 6 * SECONDS);
	assert_settles(model);
	assert_int_equal(blocks(better), 0);
}

TEST(a_takeover_first_fetches_what_only_another_standby_has)
{
	struct pair pair = start_pair(model, NULL, model_priority(3));
	struct model_port *cable = model_port(model, "leaf1", 4);

	model_start(model->hosts[7], NULL);
	assert_settles(model);
	model_kill(pair.second);
	assert_settles(model);
	assert_done(drain(pair.first, cable, true));
	model_kill(pair.first);
	bring_back(pair.second, model_priority(3));
	assert_int_equal(model_logged(pair.second, "was drained earlier"), 1);
	assert_int_equal(routes_on(cable), 0);
}

TEST(a_record_of_a_later_version_is_passed_on_and_kept)
{
	struct pair pair = start_pair(model, NULL, NULL);

	intent_set(sm_context(pair.first->sm)->intent, "wormhole 3", "open Wide");
	model_wake(pair.first);
	assert_settles(model);
	take_over(pair);
	model_kill(pair.second);
	bring_back(pair.second, NULL);
	assert_true(state_has(pair.second, "\nwormhole 3 = open Wide\n"));
}

TEST(a_handover_outlasts_reloads_and_restarts_until_it_is_undone)
{
	struct pair pair = start_pair(model, NULL, NULL);

	assert_text(command(pair.first, sm_hand_over), "master", "host11");
	assert_done(reload(pair.first, model_priority(5)));
	model_run(model, 60 * SECONDS);
	model_kill(pair.first);
	model_start(pair.first->port, model_priority(5));
	model_run(model, 60 * SECONDS);
	assert_int_equal(model_logged(pair.first, "now master"), 0);
	assert_true(model_is_master(pair.second));
	assert_done(command(pair.second, sm_undo_handover));
	assert_in_range(time_to_mastery(pair.first), 0, 3 * SECONDS);
	assert_settles(model);
}

TEST(or_until_the_other_master_dies)
{
	struct pair pair = start_pair(model, NULL, NULL);

	assert_done(command(pair.first, sm_hand_over));
	assert_settles(model);
	take_over((struct pair){ pair.second, pair.first });
	model_start(pair.second->port, NULL);
	model_run(model, 60 * SECONDS);
	assert_true(model_is_master(pair.first));
	assert_true(json_is_false(at(status_of(pair.second), "managers/1/handed_over")));
}

TEST(a_master_whose_router_hangs_gives_way)
{
	struct pair pair = start_pair(model, NULL, NULL);
	uint64_t usual = model->compute_time;

	model->compute_time = 3600 * SECONDS;
	model_cut(model_port(model, "leaf1", 4));
	model_run(model, 59 * SECONDS);
	model->compute_time = usual;
	assert_false(sm_is_stuck(pair.first->sm));
	model_run(model, 10 * SECONDS);
	assert_true(sm_is_stuck(pair.first->sm) && model_is_master(pair.second));
	assert_true(model_stop(pair.first));
	assert_settles(model);
}
