/* job add and remove: a job's flows are kept apart, as the switches' own tables show. */
#include <sys/param.h>

#include "sm/base/memory.h"
#include "tests/intent/operator.h"

enum { LEAVES = 4, SPINES = 4, HOSTS = LEAVES * SPINES, MOST_HOSTS = 128 };

/* Leaf 0 sends to the first host of each other leaf, which a plan reaches through one spine. */
static const int crowded[] = { 1, 4, 2, 8, 3, 12 };

static void full_tree(struct model *model)
{
	model_tree(model, LEAVES, SPINES, SPINES);
}

static bool give_job(struct model_manager *manager, const char *name, const int *hosts,
		     size_t count, uint32_t seconds, struct problem *problem)
{
	uint64_t guids[2 * MOST_HOSTS];

	for (size_t i = 0; i < count; i++)
		guids[i] = manager->port->node->model->hosts[hosts[i]]->guid;
	return sm_add_job(manager->sm,
			  &(struct job_request){ name, guids, count, .seconds = seconds }, problem);
}

static json_t *add_job(struct model_manager *manager, const char *name, const int *hosts,
		       size_t count, uint32_t seconds)
{
	struct problem problem;

	if (!give_job(manager, name, hosts, count, seconds, &problem))
		fail_msg("%s", problem.text);
	json_t *outcome = outcome_of(manager);

	assert_done(outcome);
	return outcome;
}

static void remove_job(struct model_manager *manager, const char *name)
{
	struct problem problem;

	assert_true(sm_remove_job(manager->sm, name, &problem));
	assert_done(outcome_of(manager));
}

/* The port by which the switch at the far end of `port` sends to that host. */
static const struct model_port *next_hop(const struct model_port *port, const struct model_port *to)
{
	const struct model_node *sw = port->peer->node;

	assert_in_range(sw->lft[to->last_lid], 1, sw->port_count);
	return &sw->ports[sw->lft[to->last_lid]];
}

/* The most flows that the tables put on one link. */
static unsigned int most_sharing(const struct model *model, const int *hosts, size_t count)
{
	const struct model_port *used[5 * MOST_HOSTS];
	unsigned int most = 0, used_count = 0;

	for (size_t i = 0; i < count; i += 2) {
		const struct model_port *to = model->hosts[hosts[i + 1]];

		for (const struct model_port *port = model->hosts[hosts[i]]; port->peer != to;) {
			unsigned int sharing = 1;

			port = next_hop(port, to);
			for (unsigned int j = 0; j < used_count; j++)
				sharing += used[j] == port;
			assert_true(used_count < COUNT(used));
			used[used_count++] = port;
			most = MAX(most, sharing);
		}
	}
	return most;
}

TEST(a_job_gets_a_link_for_each_flow_and_its_removal_restores_the_tables)
{
	full_tree(model);
	struct model_manager *manager = bring_up(model, NULL);
	uint64_t before = model_routes_digest(model);

	assert_int_equal(most_sharing(model, crowded, COUNT(crowded)), 3);
	json_t *outcome = add_job(manager, "a", crowded, COUNT(crowded), 0);

	assert_int_equal(most_sharing(model, crowded, COUNT(crowded)), 1);
	assert_true(number_at(outcome, "before/share") < 0.34);
	assert_number(outcome, "after/share", 1);
	assert_converges(model, 30 * SECONDS);
	remove_job(manager, "a");
	assert_int_equal(model_routes_digest(model), before);
}

static void run_permutations(struct model *model, int rounds)
{
	struct model_manager *manager = bring_up(model, NULL);
	uint64_t before = model_routes_digest(model);
	unsigned short seed[3] = { 1, 2, 3 };
	int pairs[2 * MOST_HOSTS];

	for (int round = 0; round < rounds; round++) {
		for (size_t i = 0; i < model->host_count; i++) {
			size_t other = nrand48(seed) % (i + 1);

			pairs[2 * i] = pairs[2 * i + 1] = (int)i;
			pairs[2 * i + 1] = pairs[2 * other + 1];
			pairs[2 * other + 1] = (int)i;
		}
		add_job(manager, "a", pairs, 2 * model->host_count, 0);
		assert_int_equal(most_sharing(model, pairs, 2 * model->host_count), 1);
	}
	remove_job(manager, "a");
	assert_int_equal(model_routes_digest(model), before);
}

TEST(any_permutation_runs_at_full_speed_on_a_full_tree)
{
	full_tree(model);
	run_permutations(model, 50);
}

TEST(and_on_a_full_tree_of_three_levels)
{
	model_tree3(model, 8, 4, 4, 4, 4);
	run_permutations(model, 50);
}

/* Here the shortest path is often not a legal one, and the model looks for credit loops. */
TEST(jobs_leave_no_loop_on_irregular_cabling_while_cables_fail)
{
	model_graph(model, 12, 14, HOSTS);
	struct model_manager *manager = bring_up(model, NULL);
	unsigned short seed[3] = { 4, 5, 6 };
	int pairs[HOSTS];

	for (int round = 0; round < 60; round++) {
		const char name[] = { (char)('a' + round % 3), '\0' };
		struct model_port *leaf_port = model->hosts[nrand48(seed) % HOSTS]->peer;
		struct model_port *cable =
			&leaf_port->node->ports[1 + nrand48(seed) % leaf_port->number];
		bool cuts = cable->peer && cable->peer->node->kind == cable->node->kind;

		for (size_t i = 0; i < COUNT(pairs); i++)
			pairs[i] = (int)(nrand48(seed) % HOSTS);
		add_job(manager, name, pairs, COUNT(pairs), 0);
		assert_converges(model, 30 * SECONDS);
		if (!cuts)
			continue;
		model_cut(cable);
		assert_converges(model, 60 * SECONDS);
		model_mend(cable);
		assert_converges(model, 60 * SECONDS);
	}
}

TEST(a_later_job_goes_around_an_earlier_one)
{
	static const int both[] = { 1, 4, 2, 8, 3, 12, 9, 5, 10, 13, 0, 6 };
	const struct model_port *uplinks[COUNT(crowded) / 2];

	full_tree(model);
	struct model_manager *manager = bring_up(model, NULL);

	add_job(manager, "a", crowded, COUNT(crowded), 0);
	for (size_t i = 0; i < COUNT(uplinks); i++)
		uplinks[i] = next_hop(model->hosts[0], model->hosts[crowded[2 * i + 1]]);
	add_job(manager, "b", both + COUNT(crowded), COUNT(both) - COUNT(crowded), 0);
	assert_int_equal(most_sharing(model, both, COUNT(both)), 1);

	/* The same receiver from the same leaf leaves no choice but the earlier job's path. */
	add_job(manager, "c", (const int[]){ 0, 4 }, 2, 0);
	remove_job(manager, "b");
	for (size_t i = 0; i < COUNT(uplinks); i++)
		assert_ptr_equal(uplinks[i],
				 next_hop(model->hosts[0], model->hosts[crowded[2 * i + 1]]));
}

/*
 * The earlier jobs hold leaf 0's uplinks to spines 0 and 1, and leaf 1's links from spines 1 and 2.
 * So only spine 3 is free for two flows from leaf 0 to leaf 1.
 */
TEST(a_job_that_must_share_a_link_shares_it_with_itself)
{
	static const int earlier[] = { 8, 12, 0, 10, 1, 11, 9, 4, 10, 5 }, later[] = { 2, 6, 3, 7 };

	full_tree(model);
	struct model_manager *manager = bring_up(model, NULL);

	add_job(manager, "a", earlier, 2, 0);
	add_job(manager, "b", earlier + 2, 4, 0);
	add_job(manager, "c", earlier + 6, 4, 0);
	assert_number(add_job(manager, "d", later, COUNT(later), 0), "after/share", 0.5);
	assert_int_equal(most_sharing(model, later, COUNT(later)), 2);
	assert_int_equal(most_sharing(model, (const int[]){ 0, 10, 1, 11, 9, 4, 10, 5, 2, 6 }, 10),
			 1);
}

TEST(a_repair_keeps_the_flows_apart)
{
	full_tree(model);
	add_job(bring_up(model, NULL), "a", crowded, COUNT(crowded), 0);
	for (int uplink = SPINES + 1; uplink <= 2 * SPINES; uplink++) {
		model_cut(model_port(model, "leaf0", uplink));
		assert_converges(model, 30 * SECONDS);
		assert_int_equal(most_sharing(model, crowded, COUNT(crowded)), 1);
		model_mend(model_port(model, "leaf0", uplink));
		assert_converges(model, 30 * SECONDS);
	}
}

TEST(a_job_outlasts_a_takeover_and_a_restart)
{
	full_tree(model);
	struct pair pair = start_pair(model, NULL, NULL);

	add_job(pair.first, "a", crowded, COUNT(crowded), 0);
	uint64_t steered = model_routes_digest(model);

	model_kill(pair.first);
	assert_true(time_to_mastery(pair.second) != NEVER);
	model_run(model, 30 * SECONDS);
	assert_int_equal(model_routes_digest(model), steered);

	assert_true(model_stop(pair.second));
	struct model_manager *again = model_start(model->hosts[11], NULL);

	assert_true(time_to_mastery(again) != NEVER);
	model_run(model, 30 * SECONDS);
	assert_int_equal(model_routes_digest(model), steered);
	remove_job(again, "a");
	assert_true(json_is_true(at(outcome_of(again), "existed")));
	model_run(model, 30 * SECONDS);
	assert_int_equal(most_sharing(model, crowded, COUNT(crowded)), 3);
}

TEST(a_job_expires)
{
	full_tree(model);
	struct model_manager *manager = bring_up(model, NULL);
	uint64_t before = model_routes_digest(model);

	add_job(manager, "a", crowded, COUNT(crowded), 60);
	model_run(model, 59 * SECONDS);
	assert_int_equal(most_sharing(model, crowded, COUNT(crowded)), 1);
	model_run(model, 2 * SECONDS);
	assert_int_equal(model_routes_digest(model), before);
}

TEST(the_command_tells_the_gain_and_a_refusal_changes_nothing)
{
	full_tree(model);
	model_hosts_on(model);
	struct model_manager *manager = serve(model, config_of("%s", ""));

	model_mark(manager);
	assert_holds(query_text(2, "job add a --hosts host[1,99]"), "host99");
	assert_holds(query_text(2, "job add a"), "give either --hosts");
	assert_holds(query_text(2, "job add a --hosts host[1,4] --expires soon"),
		     "--expires takes");
	assert_holds(query_text(1, "job add a/b --hosts host[1,4]"), "a job's name");
	assert_int_equal(json_array_size(at(query_json(0, "jobs"), "jobs")), 0);
	assert_int_equal(blocks(manager), 0);

	json_t *forecast = query_json(0, "load --hosts host[1,4,2,8,3,12]");
	double share = number_at(forecast, "share");

	assert_true(share < 1);
	assert_number(forecast, "with_job_add/share", 1);
	json_t *added = query_json(0, "job add a --hosts host[1,4,2,8,3,12]");

	assert_number(added, "bandwidth/0/share", share);
	assert_number(added, "bandwidth/1/share", 1);
	assert_number(query_json(0, "load --hosts host[1,4,2,8,3,12]"), "share", 1);
	assert_number(query_json(0, "jobs"), "jobs/0/flows", 6);
	assert_holds(query_text(0, "job remove a"), "is removed");
	assert_holds(query_text(0, "job remove a"), "There is no job a");
	serve_end();
}

TEST(pairs_are_read_by_guid_and_by_name_and_a_bad_line_is_named)
{
	full_tree(model);
	serve(model, config_of("%s", ""));
	uint64_t before = model_routes_digest(model);

	put_file("pairs", "host1 host4\nhost2\n");
	assert_holds(query_text(2, "job add a --pairs pairs"), "pairs:2");
	assert_int_equal(model_routes_digest(model), before);
	put_file("pairs", "host1 host4\r\n\r\n0x%016" PRIx64 "\thost8\r\nhost3 host12",
		 model->hosts[2]->guid);
	assert_number(query_json(0, "job add a --pairs pairs"), "flows", 3);
	assert_int_equal(most_sharing(model, crowded, COUNT(crowded)), 1);
	serve_end();
}

TEST(past_the_limits_a_job_is_refused)
{
	full_tree(model);
	struct model_manager *manager = bring_up(model, NULL);
	struct job_request job = { "a", .count = 2 * (size_t)(MOST_JOB_FLOWS + 1) };
	uint64_t *guids = allocate(job.count, sizeof(*guids));
	struct problem problem;

	for (size_t i = 0; i < job.count; i++)
		guids[i] = model->hosts[i % 2]->guid;
	job.guids = guids;
	assert_false(sm_add_job(manager->sm, &job, &problem));
	assert_holds(problem.text, "at most 65535 flows");
	job.count -= 2;
	for (const char *const *name = (const char *[]){ "a", "b", NULL }; *name; name++) {
		job.name = *name;
		assert_true(sm_add_job(manager->sm, &job, &problem));
		assert_done(outcome_of(manager));
	}
	free(guids);
	assert_false(give_job(manager, "c", crowded, COUNT(crowded), 0, &problem));
	assert_holds(problem.text, "at most 131072 flows");
	add_job(manager, "c", crowded, 4, 0);
}
