/* A manager's view of the others has grown old or has a gap, and it must not write on that view. */
#include "tests/core/scenes.h"

/* Three leaves with two hosts each, and their uplinks on port 3 to the only spine. */
static void small_tree(struct model *model)
{
	model->train_time = MILLISECONDS;
	model_tree(model, 3, 1, 2);
}

static uint64_t writes(const struct model_manager *manager)
{
	return sets(manager, 0) - sets(manager, UMAD_SM_ATTR_SM_INFO);
}

TEST(a_master_that_a_silent_switch_hides_is_waited_for)
{
	small_tree(model);
	struct model_manager *master = bring_up(model, NULL);

	model_node(model, "leaf0")->mute = true;
	struct model_manager *newcomer = model_start(model->hosts[2], NULL);

	model_run(model, 15 * SECONDS);
	assert_int_equal(writes(newcomer), 0);
	model_node(model, "leaf0")->mute = false;
	assert_converges(model, 60 * SECONDS);
	assert_true(model_is_master(master));
	assert_int_equal(writes(newcomer), 0);
}

static void wait_side_by_side(struct model *model, uint64_t head_start)
{
	small_tree(model);
	model_kill(bring_up(model, NULL));
	model_node(model, "leaf0")->mute = true;
	struct model_manager *worse = model_start(model->hosts[4], NULL);

	model_run(model, head_start);
	struct model_manager *better = model_start(model->hosts[2], NULL);

	run_until_logged(better, "now master");
	model_node(model, "leaf0")->mute = false;
	assert_converges(model, 60 * SECONDS);
	assert_int_equal(model_logged(worse, "now master"), 0);
	assert_int_equal(writes(worse), 0);
}

TEST(of_two_that_wait_equally_long_for_a_hidden_master_the_better_takes_over)
{
	(void)model;
	for (uint64_t head_start = 0; head_start <= 200; head_start += 20) {
		struct model *race = model_create(1);

		wait_side_by_side(race, head_start);
		model_destroy(race);
	}
}

/* The stand-in comes and goes without a trap, and cannot reach the master's own port. */
TEST(after_a_long_stall_the_master_undoes_what_another_wrote_meanwhile)
{
	small_tree(model);
	struct model_manager *master = bring_up(model, NULL);

	model_stall(master, true);
	model_node(model, "leaf0")->mute = true;
	model->hosts[2]->node->trapless = true;
	struct model_manager *stand_in = model_start(model->hosts[2], NULL);

	run_until_logged(stand_in, "subnet degraded");
	model_kill(stand_in);
	assert_int_equal(model->hosts[4]->set.sm_lid, stand_in->port->set.lid);
	model_node(model, "leaf0")->mute = false;
	model_stall(master, false);
	assert_converges(model, 2 * LIGHT_SWEEP);
}

/* Its port does not yet name it as master, so a newcomer has no reason to wait for it. */
TEST(a_master_that_stalls_before_its_first_set_looks_for_a_newcomer)
{
	small_tree(model);
	struct model_manager *first = model_start(model->hosts[0], NULL);

	run_until_logged(first, "now master");
	model_stall(first, true);
	model_run(model, 2 * SECONDS);
	struct model_manager *newcomer = model_start(model->hosts[4], model_priority(9));

	run_until_logged(newcomer, "SUBNET UP");
	model_mark(first);
	model_stall(first, false);
	assert_converges(model, LIGHT_SWEEP);
	assert_int_equal(writes(first), 0);
}

/* The heir cannot acknowledge until its switch answers, and by then the giver is master again. */
TEST(a_late_acknowledge_does_not_pass_for_asking_who_is_master)
{
	small_tree(model);
	struct model_manager *giver = bring_up(model, model_priority(5));
	struct model_manager *successor = model_start(model->hosts[4], NULL);

	run_until_logged(giver, "is standing by");
	model_node(model, "leaf2")->mute = true;
	assert_true(model_stop(giver));
	model_start(giver->port, model_priority(5));
	run_until_logged(giver, "subnet degraded");
	/* Once its news of the giver is old, the heir does not simply hand back. */
	model_run(model, 10 * SECONDS);
	assert_int_equal(model_logged(successor, "has handed over"), 1);
	model_node(model, "leaf2")->mute = false;
	assert_converges(model, 60 * SECONDS);
	assert_true(model_is_master(giver));
}

static enum model_fate lose_sets_to(struct model *model, struct model_mad *mad)
{
	return mad->to == model->context && is_manager_set(mad, UMAD_SM_ATTR_PORT_INFO)
		       ? FATE_LOSE
		       : FATE_DELIVER;
}

/* Between two polls of `waiter`, `brief` becomes master and hands over to one that it never saw. */
TEST(when_the_awaited_manager_stops_its_successor_is_looked_for)
{
	small_tree(model);
	struct model_manager *waiter = model_start(model->hosts[0], model_priority(1));

	run_until_smp(model, model->hosts[1]->node, NULL, UMAD_METHOD_GET_RESP,
		      UMAD_SM_ATTR_PORT_INFO);
	struct model_manager *successor = model_start(model->hosts[1], model_priority(2));
	struct model_manager *brief = model_start(model->hosts[4], model_priority(3));

	/* A write to its own port would warn the waiter. */
	model->context = waiter->port;
	model->meddle = lose_sets_to;
	run_until_logged(brief, "now master");
	sm_stop(brief->sm);
	model_wake(brief);
	run_until_logged(waiter, "is not active");
	model_run(model, 10 * MILLISECONDS);
	model->meddle = NULL;
	assert_converges(model, LIGHT_SWEEP);
	assert_true(model_is_master(successor));
	assert_int_equal(model_logged(waiter, "now master"), 0);
}

static enum model_fate keep_host1_busy(struct model *model, struct model_mad *mad)
{
	return mad->sender == model->context && mad->to == model->hosts[1] ? FATE_BUSY
									   : FATE_DELIVER;
}

/* A busy host keeps its discovery open while its leaf is joined to a master's fabric. */
TEST(a_newcomer_whose_port_was_set_up_during_its_discovery_does_not_take_over)
{
	small_tree(model);
	struct model_port *uplink = model_port(model, "leaf0", 3);

	model_cut(uplink);
	struct model_manager *master = model_start(model->hosts[4], model_priority(5));

	assert_settles(model);
	struct model_manager *newcomer = model_start(model->hosts[0], NULL);

	run_until_smp(model, NULL, model->hosts[1]->node, UMAD_METHOD_GET, UMAD_SM_ATTR_PORT_INFO);
	model->context = newcomer;
	model->meddle = keep_host1_busy;
	model_mend(uplink);
	run_until_state(newcomer->port, PORT_ACTIVE);
	model->meddle = NULL;
	assert_converges(model, LIGHT_SWEEP);
	assert_true(model_is_master(master));
	assert_int_equal(model_logged(newcomer, "now master"), 0);
}

/* All of it falls between two checks of its own port, and is too short to count as a stall. */
TEST(a_master_that_was_briefly_cut_off_answers_no_old_trap_with_a_set)
{
	small_tree(model);
	struct model_manager *old = bring_up(model, NULL);
	struct model_node *own = old->port->node, *leaf = model_node(model, "leaf2");

	run_until_smp(model, own, own, UMAD_METHOD_GET_RESP, UMAD_SM_ATTR_PORT_INFO);
	model_run(model, MILLISECONDS);
	model_stall(old, true);
	model_trap(leaf->ports, UMAD_SM_LINK_STATE_CHANGED_TRAP);
	model_run(model, MILLISECONDS);
	model_cut(old->port);
	struct model_manager *usurper = model_start(model->hosts[2], model_priority(9));

	run_until_logged(usurper, "SUBNET UP");
	model_mend(old->port);
	run_until_state(old->port, PORT_INIT);
	leaf->state_changed = true;
	model_stall(old, false);
	assert_converges(model, LIGHT_SWEEP);
	assert_int_equal(writes(old), 0);
}

/* The worse master gets no trap of the new cable, and its switch keeps no sign of it either. */
TEST(a_worse_master_that_never_finds_the_better_one_still_gives_way)
{
	small_tree(model);
	struct model_port *uplink = model_port(model, "leaf0", 3);

	model_cut(uplink);
	struct model_manager *worse = model_start(model->hosts[0], model_priority(1));
	struct model_manager *better = model_start(model->hosts[4], model_priority(2));

	assert_settles(model);
	uplink->node->trapless = true;
	model_mend(uplink);
	run_until_state(uplink, PORT_INIT);
	uplink->node->trapless = uplink->node->state_changed = false;
	run_until_logged(better, "a second master");
	assert_converges(model, 90 * SECONDS);
	assert_true(model_is_master(better));
	assert_condition(worse, CONDITION_STANDBY);
}

/* Another master has given host4 the LID of host3, so the takeover must renumber it. */
TEST(no_path_names_a_lid_before_its_port_has_it)
{
	enum { PATH_DLID = 40 };

	small_tree(model);
	model->host_paths = 0;
	model_kill(bring_up(model, NULL));
	struct model_port *asker = model->hosts[1], *target = model->hosts[4];
	uint16_t shared_lid = target->set.lid = model->hosts[3]->set.lid;

	model->context = target;
	model->meddle = lose_sets_to;
	run_until_logged(model_start(model->hosts[0], NULL), "keeping the tables found");
	model_resolve(asker, target);
	model_run(model, 10 * MILLISECONDS);
	assert_int_equal(target->set.lid, shared_lid);
	assert_int_equal(asker->host->paths_resolved, 0);
	model->meddle = NULL;
	assert_converges(model, LIGHT_SWEEP);
	model_resolve(asker, target);
	assert_settles(model);
	assert_int_not_equal(target->set.lid, shared_lid);
	assert_int_equal(get_be(asker->host->last_path + PATH_DLID, 2), target->set.lid);
}
