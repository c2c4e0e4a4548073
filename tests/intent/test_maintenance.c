/* Taking links and switches out of service, replacing them, and bringing them back. */
#include "tests/intent/operator.h"

enum { LEAVES = 4, SPINES = 4, HOSTS = 2, FIRST_UPLINK = HOSTS + 1 };

static struct model_manager *serve_tree(struct model *model, const char *settings)
{
	model_tree(model, LEAVES, SPINES, HOSTS);
	return serve_polled(model, settings);
}

static unsigned int routes_through(const struct model_node *spine)
{
	unsigned int routes = 0;

	for (int port = 1; port <= spine->port_count; port++)
		routes += spine->ports[port].peer ? model_load(spine->ports[port].peer) : 0;
	return routes;
}

/* Moves the first cables to a switch of the same name, and leaves the rest unplugged. */
static struct model_node *swap(struct model_node *old, int cables)
{
	struct model_node *fresh =
		model_add(old->model, MODEL_SWITCH, old->port_count, "%s", old->name);

	for (int port = 1; port <= old->port_count; port++) {
		struct model_port *far = old->ports[port].peer;

		if (far)
			model_unplug(far);
		if (far && port <= cables)
			model_connect(&fresh->ports[port], far);
	}
	return fresh;
}

TEST(several_are_drained_at_once_or_not_at_all_with_who_and_why)
{
	serve_tree(model, "");
	assert_holds(query_text(1, "drain spine0 spine1 spine2 spine3"), "would be cut off");
	assert_holds(query_text(1, "drain spine0 host1"), "ibsmquery disable");
	assert_int_equal(json_array_size(at(query_json(0, "status"), "drained")), 0);

	query_text(0, "drain spine0 leaf1:4 --reason firmware");
	assert_int_equal(routes_through(model_node(model, "spine0")), 0);
	assert_int_equal(routes_on(model_port(model, "leaf1", 4)), 0);
	json_t *status = query_json(0, "status");

	assert_text(status, "drained/1/reason", "firmware");
	assert_holds(text_at(status, "drained/1/by"), "uid ");
	assert_true(number_at(status, "drained/1/since") <= number_at(status, "time"));
	assert_holds(query_text(0, "health"), "switch spine0 is drained since ");
	assert_holds(query_text(0, "events"), "): firmware");
	query_text(0, "undrain spine0 leaf1:4");
	assert_true(routes_through(model_node(model, "spine0")) > 0);
	serve_end();
}

TEST(a_drained_leaf_keeps_its_hosts_routes_and_may_go_without_an_alert)
{
	serve_tree(model, "");
	uint64_t before = model_routes_digest(model);

	assert_holds(query_text(0, "drain leaf2"), "2 host ports will lose the fabric");
	assert_int_equal(model_routes_digest(model), before);
	model_power(model_node(model, "leaf2"), false);
	assert_settles(model);
	assert_holds(query_text(0, "health"), "and is down now");
	query_text(0, "undrain leaf2");
	assert_only_fault("gone-switch", "leaf2");
	serve_end();
}

TEST(a_replacement_stays_drained_and_takes_its_predecessors_place)
{
	struct model_manager *manager = serve_tree(model, "");
	struct model_node *old = model_node(model, "spine3");

	query_text(0, "drain spine3");
	model_power(old, false);
	assert_settles(model);
	struct model_node *fresh = swap(old, 2);

	assert_settles(model);
	assert_int_equal(events(manager, EVENT_NODE, "has replaced spine3"), 1);
	assert_int_equal(routes_through(fresh), 0);
	assert_int_equal(json_array_size(at(query_json(0, "nodes spine3"), "nodes")), 1);
	query_text(0, "health");

	model_connect(&fresh->ports[3], model_port(model, "leaf2", FIRST_UPLINK + 3));
	assert_settles(model);
	query_text(0, "undrain spine3");
	assert_only_fault("lost-cable", "leaf3[6] to spine3[4]");
	model_connect(&fresh->ports[4], model_port(model, "leaf3", FIRST_UPLINK + 3));
	assert_settles(model);
	query_text(0, "health");
	assert_true(routes_through(fresh) > 0);
	serve_end();
}

TEST(also_if_no_manager_ran_during_the_swap)
{
	model_tree(model, LEAVES, SPINES, HOSTS);
	struct model_manager *manager = bring_up(model, NULL);
	struct model_node *old = model_node(model, "spine3");

	assert_done(drain(manager, old->ports, true));
	assert_true(model_stop(manager));
	model_power(old, false);
	struct model_node *fresh = swap(old, LEAVES);

	manager = model_start(model->hosts[0], NULL);
	assert_settles(model);
	assert_int_equal(routes_through(fresh), 0);
	assert_done(drain(manager, fresh->ports, false));
	assert_true(routes_through(fresh) > 0);
}

TEST(a_cable_that_is_moved_to_another_switch_makes_no_replacement)
{
	struct model_manager *manager = serve_tree(model, "");
	struct model_port *uplink = model_port(model, "leaf0", FIRST_UPLINK + 3);

	model_power(model_node(model, "spine3"), false);
	assert_settles(model);
	model_unplug(uplink);
	model_connect(uplink, model_port(model, "spine0", LEAVES + 1));
	assert_settles(model);
	assert_int_equal(model_logged(manager, "replaced"), 0);
	assert_holds(query_text(1, "health"), "switch spine3 is gone");
	model_power(model_node(model, "spine3"), true);
	assert_settles(model);
	assert_int_equal(events(manager, EVENT_NODE, "switch spine3 is back"), 1);
	serve_end();
}

TEST(a_disabled_port_stays_off_through_a_reboot_of_its_switch)
{
	serve_tree(model, "");
	struct model_port *edge = model->hosts[3]->peer;

	model->tolerated |= 1 << RULE_LINK_BOUNCED;
	query_text(0, "disable host3 --reason flaps");
	assert_true(edge->set.disabled);
	assert_holds(query_text(0, "health"), "to host3 is disabled since");
	assert_text(query_json(0, "links leaf1:2"), "links/0/state", "disabled");
	assert_holds(query_text(1, "undrain leaf1:2"), "`ibsmquery enable`");

	model_reset(edge->node);
	for (uint64_t until = model->now + 20 * SECONDS; model_step(model, until);)
		assert_true(edge->state < PORT_ACTIVE);
	assert_true(edge->set.disabled);

	query_text(0, "enable host3");
	assert_settles(model);
	assert_int_equal(edge->state, PORT_ACTIVE);
	assert_int_equal(json_array_size(at(query_json(0, "status"), "drained")), 0);
	serve_end();
}

static enum model_fate expect_no_route_at_disabling(struct model *model, struct model_mad *mad)
{
	if (is_manager_set(mad, UMAD_SM_ATTR_PORT_INFO) &&
	    mad->bytes[64 + 33] >> 4 == PHYSICAL_DISABLED)
		assert_int_equal(routes_on(model->context), 0);
	return FATE_DELIVER;
}

/* The manager reaches spine0 through that very link, so from that end the answer is lost. */
TEST(a_switch_link_is_emptied_first_and_can_be_switched_from_either_end)
{
	serve_tree(model, "");
	struct model_port *uplink = model_port(model, "leaf0", FIRST_UPLINK);

	model->tolerated |= 1 << RULE_LINK_BOUNCED;
	model->context = uplink;
	model->meddle = expect_no_route_at_disabling;
	query_text(0, "disable spine0:1");
	assert_true(uplink->peer->set.disabled);
	query_text(0, "enable leaf0:3");
	assert_settles(model);
	assert_true(routes_on(uplink) > 0);

	model->train_time = 100 * MILLISECONDS;
	uint64_t downs = uplink->counters[MODEL_LINK_DOWNED];

	assert_holds(query_text(0, "reset leaf0:3"), "is Active again");
	assert_int_equal(uplink->counters[MODEL_LINK_DOWNED], downs + 1);
	assert_int_equal(uplink->state, PORT_ACTIVE);
	serve_end();
}

TEST(what_would_cut_off_the_manager_or_split_the_fabric_is_refused)
{
	struct model_manager *manager = serve_tree(model, "");

	model_mark(manager);
	assert_holds(query_text(1, "disable host0"), "the manager's own link");
	assert_holds(query_text(1, "reset leaf0:1"), "the manager's own link");
	assert_holds(query_text(1, "disable leaf1:3 leaf1:4 leaf1:5 leaf1:6"),
		     "leaf1 would be cut off");
	assert_holds(query_text(1, "reset spine1:1 spine1:2 spine1:3 spine1:4"),
		     "spine1 would be cut off");
	assert_holds(query_text(1, "disable spine1"), "name its ports");
	assert_int_equal(sets(manager, 0), 0);
	serve_end();
}

TEST(a_port_that_ignores_the_order_is_not_called_disabled)
{
	serve_tree(model, "");
	model->noise[FATE_FEIGN] = 1000;
	assert_holds(query_text(1, "disable host3"), "leaf1[2] does not show as disabled");
	serve_end();
}

static void add_errors(struct model *model, const char *name, int port, int counter, int errors)
{
	model_port(model, name, port)->counters[counter] += errors;
	model_run(model, (POLL + 2) * SECONDS);
}

TEST(errors_are_a_fault_only_past_a_threshold_and_until_they_are_acknowledged)
{
	serve_tree(model, "");
	add_errors(model, "leaf1", 3, MODEL_SYMBOL_ERRORS, 119);
	assert_text(query_json(0, "health"), "findings/0/kind", "few-errors");
	model_run(model, 3600 * SECONDS);
	add_errors(model, "leaf1", 3, MODEL_SYMBOL_ERRORS, 119);
	query_text(0, "health");
	add_errors(model, "leaf1", 3, MODEL_SYMBOL_ERRORS, 1);
	assert_only_fault("errors", "120 new errors");

	/* These are counted before the repair, and read only after it. */
	model_port(model, "leaf1", 3)->counters[MODEL_SYMBOL_ERRORS] += 500;
	query_text(0, "acknowledge spine0:2");
	model_run(model, 3 * POLL * SECONDS);
	query_text(0, "health");
	add_errors(model, "leaf1", 3, MODEL_RCV_ERRORS, 10);
	assert_only_fault("errors", "10 new errors");
	query_text(0, "acknowledge --all");
	query_text(0, "health");
	serve_end();
}

TEST(a_noisy_link_is_drained_unasked_but_never_more_than_a_quarter)
{
	struct model_manager *manager = serve_tree(model, "drain-errors = 1000\n");

	add_errors(model, "leaf1", 3, MODEL_SYMBOL_ERRORS, 999);
	add_errors(model, "leaf2", 1, MODEL_SYMBOL_ERRORS, 5000);
	assert_true(routes_on(model_port(model, "leaf1", 3)) > 0);
	add_errors(model, "leaf1", 3, MODEL_SYMBOL_ERRORS, 1);
	assert_int_equal(routes_on(model_port(model, "leaf1", 3)), 0);
	add_errors(model, "spine1", 2, MODEL_SYMBOL_ERRORS, 5000);
	add_errors(model, "spine1", 2, MODEL_SYMBOL_ERRORS, 5000);
	assert_int_equal(events(manager, EVENT_ERRORS, "not draining spine1[2]"), 1);
	json_t *status = query_json(0, "status");

	assert_int_equal(json_array_size(at(status, "drained")), 1);
	assert_text(status, "drained/0/by", "ibsmd");
	serve_end();
}
