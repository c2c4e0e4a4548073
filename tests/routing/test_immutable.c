/* A plan stays as it was made, whatever the router does later and whichever thread reads it. */
#include "tests/routing/net.h"

#include <pthread.h>
#include <stdatomic.h>

#include "routing/job.h"

enum { STEPS = 20 };

/* A plan, and the test fabric as it was once that plan had been written to it. */
struct kept_plan {
	struct plan *plan;
	struct net *net;
};

static struct kept_plan keep(const struct net *net)
{
	return (struct kept_plan){ plan_retain(net->plan), net_copy(net) };
}

static void drop(struct kept_plan *kept)
{
	plan_release(kept->plan);
	free(kept->net);
}

static bool is_intact(const struct kept_plan *kept)
{
	uint8_t ports[ROUTE_BLOCK];

	for (int x = 0; x < kept->net->switch_count; x++) {
		const struct net_switch *sw = &kept->net->sw[x];
		uint32_t position = plan_find_switch(kept->plan, sw->guid);

		if (sw->seen != (position != PLAN_NO_SWITCH))
			return false;
		if (!sw->seen)
			continue;
		for (int lid = 0; lid < kept->net->next_lid; lid += ROUTE_BLOCK) {
			plan_block(kept->plan, position, lid / ROUTE_BLOCK, ports);
			if (memcmp(ports, sw->table + lid, ROUTE_BLOCK) != 0)
				return false;
		}
		plan_tree_ports(kept->plan, position, ports);
		if (memcmp(ports, sw->parent, ROUTE_TREES) != 0)
			return false;
	}
	return true;
}

static struct net *any_routed_fabric(int seed)
{
	struct net *net = net_create(seed, seed % 4 ? ROUTE_UPDN : ROUTE_MINHOP);

	net_any_fabric(net);
	net_route(net, ROUTE_PLAN);
	return net;
}

static void change_and_route(struct net *net)
{
	int dice = net_random(net, 16);

	do
		(net_random(net, 2) ? net_disturb : net_rebuild)(net);
	while (!net_random(net, 3));
	net_route(net, dice > 1 ? ROUTE_MEND : dice ? ROUTE_ADOPT : ROUTE_PLAN);
}

static void plans_outlast_later_updates_and_their_router(void **state)
{
	(void)state;
	for (int seed = 0; seed < net_seeds(30); seed++) {
		struct net *net = any_routed_fabric(seed);
		struct kept_plan kept[STEPS];

		for (int step = 0; step < STEPS; step++) {
			kept[step] = keep(net);
			change_and_route(net);
		}
		net_destroy(net);
		for (int step = 0; step < STEPS; step++) {
			EXPECT(kept[step].net, is_intact(&kept[step]));
			assert_int_equal(plan_generation(kept[step].plan), step + 1);
			drop(&kept[step]);
		}
	}
}

struct plan_reader {
	struct kept_plan kept;
	atomic_bool stop;
	bool intact;
};

static void *read_until_stopped(void *argument)
{
	struct plan_reader *reader = argument;

	do
		reader->intact = is_intact(&reader->kept);
	while (reader->intact && !atomic_load(&reader->stop));
	drop(&reader->kept);
	return NULL;
}

/* The reader releases its plan during an update, so that ThreadSanitizer can judge that too. */
static void a_thread_reads_one_plan_while_the_next_is_computed(void **state)
{
	(void)state;
	for (int seed = 0; seed < net_seeds(20); seed++) {
		struct net *net = any_routed_fabric(seed);
		struct plan_reader reader = { .kept = keep(net) };
		pthread_t thread;

		assert_int_equal(pthread_create(&thread, NULL, read_until_stopped, &reader), 0);
		for (int step = 0; step < 6; step++) {
			atomic_store(&reader.stop, step >= 3);
			change_and_route(net);
		}
		assert_int_equal(pthread_join(thread, NULL), 0);
		EXPECT(net, reader.intact);
		net_destroy(net);
	}
}

static void wipe_and_destroy(struct net *net)
{
	for (int x = 0; x < net->switch_count; x++)
		memset(net->sw[x].table, ROUTE_NO_PORT, NET_LIDS);
	net_destroy(net);
}

static void a_job_adopts_the_tables_as_they_were_when_it_was_made(void **state)
{
	struct net *net = any_routed_fabric(1);
	struct router *router = router_create(ROUTE_UPDN);
	struct route_job *job = route_job_create(router, &net->graph, ROUTE_ADOPT);

	(void)state;
	wipe_and_destroy(net);
	route_job_run(job);
	assert_false(plan_result(route_job_plan(job))->planned);
	route_job_destroy(job);
	router_destroy(router);
}

static void a_job_compares_the_tables_as_they_were_when_it_was_made(void **state)
{
	struct net *net = any_routed_fabric(1);
	struct router *router = router_create(ROUTE_UPDN);
	uint32_t hosts[NET_LIDS], count = 0;

	(void)state;
	for (uint32_t end = 0; end < net->graph.end_count; end++)
		if (net->graph.ends[end].is_host)
			hosts[count++] = end;
	struct route_rating before = route_rate(&net->graph, NULL, hosts, count);
	struct route_job *job =
		route_job_create_comparing(router, &net->graph, ROUTE_PLAN, hosts, count);

	wipe_and_destroy(net);
	memset(hosts, 0, sizeof(hosts));
	route_job_run(job);
	const struct route_comparison *comparison = route_job_comparison(job);

	assert_true(before.busiest_link > 0);
	assert_int_equal(comparison->present.busiest_link, before.busiest_link);
	assert_int_equal(comparison->fresh.busiest_link, before.busiest_link);
	assert_true(comparison->present.bandwidth.shift == before.bandwidth.shift);
	route_job_destroy(job);
	router_destroy(router);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(plans_outlast_later_updates_and_their_router),
		cmocka_unit_test(a_thread_reads_one_plan_while_the_next_is_computed),
		cmocka_unit_test(a_job_adopts_the_tables_as_they_were_when_it_was_made),
		cmocka_unit_test(a_job_compares_the_tables_as_they_were_when_it_was_made),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
