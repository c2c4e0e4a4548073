/*
 * Estimates for hardware, from the model. The manager's real processor time passes in simulated
 * time too; the fabric's delays are the constants below, which are assumptions.
 */
#include <stdio.h>
#include <stdlib.h>

#include "tests/model/model.h"
#include "tests/simulate/heap.h"

enum { HOP_TIME = 1, RELAY_TIME = 5, AGENT_TIME = 50, QUEUE_DEPTH = 4, PATHS_PER_HOST = 100 };

struct bench {
	struct model *model;
	struct model_manager *manager;
	size_t heap_before, heap_peak;
	uint64_t began;
};

static void begin(struct bench *bench)
{
	model_mark(bench->manager);
	bench->began = bench->model->now;
}

/* The switches' tables are made beforehand, so that the heap grows by the manager's part alone. */
static struct bench open_bench(int pods, int half_radix)
{
	struct model *model = model_create(1);

	model_tree3(model, pods, half_radix, half_radix, half_radix, half_radix);
	model->hop_time = HOP_TIME;
	model->relay_time = RELAY_TIME;
	model->agent_time = AGENT_TIME;
	model->queue_depth = QUEUE_DEPTH;
	model->charge_processor = true;
	for (size_t i = 0; i < model->switch_count; i++)
		model_set_lft(model->switches[i], model->node_count, 255);
	printf("\n%zu hosts and %zu switches\n", model->host_count, model->switch_count);
	printf("%-14s %12s %10s %8s %13s %13s %10s\n", "", "simulated ms", "SMPs", "blocks",
	       "processor ms", "longest hold", "peak MB");
	struct bench bench = { .model = model, .heap_before = heap_in_use() };

	bench.manager = model_start(model->hosts[0], NULL);
	begin(&bench);
	return bench;
}

static void run_for(struct bench *bench, uint64_t duration)
{
	model_run(bench->model, duration);
	size_t heap = heap_in_use();

	if (heap > bench->heap_peak)
		bench->heap_peak = heap;
}

static void print_row(const struct bench *bench, const char *title, uint64_t ended)
{
	const struct model_manager *manager = bench->manager;

	printf("%-14s %12.1f %10llu %8llu %13.1f %10.1f ms %10.1f\n", title,
	       ended > bench->began ? (double)(ended - bench->began) / MILLISECONDS : 0,
	       (unsigned long long)model_sent(manager, 1, 0, 0),
	       (unsigned long long)model_sent(manager, 1, UMAD_METHOD_SET, UMAD_SM_ATTR_LINEAR_FT),
	       (double)manager->processor_time / MILLISECONDS,
	       (double)manager->longest_hold / MILLISECONDS,
	       (double)(bench->heap_peak - bench->heap_before) / (1 << 20));
}

static void check(struct bench *bench)
{
	const char *verdict = model_converge(bench->model, 0);

	if (verdict) {
		printf("FAILED: %s\n", verdict);
		exit(EXIT_FAILURE);
	}
}

/* The time is that of the last Set; the counts run until the manager is at rest. */
static void measure_sweep(struct bench *bench, const char *title)
{
	do
		run_for(bench, 20 * MILLISECONDS);
	while ((sm_condition(bench->manager->sm) != CONDITION_UP ||
		bench->model->now < bench->model->last_set_at + 20 * MILLISECONDS) &&
	       bench->model->now < bench->began + 3600 * SECONDS);
	print_row(bench, title, bench->model->last_set_at);
	check(bench);
	begin(bench);
}

static bool has_all_of(const struct model_manager *standby, const struct model_manager *master)
{
	const struct intent *original = sm_context(master->sm)->intent;

	return authors_last(&sm_context(standby->sm)->intent->authors, original->self) > 0;
}

/* A copy is taken whole or not at all. The standby must first find the master, which is timed
 * apart. */
static void measure_standby(struct bench *bench)
{
	struct model *model = bench->model;
	struct model_manager *master = bench->manager;
	uint64_t limit = model->now + 600 * SECONDS, found_at = 0;

	bench->manager = model_start(model->hosts[model->host_count - 1], NULL);
	begin(bench);
	while (!has_all_of(bench->manager, master) && model_step(model, limit))
		if (!found_at &&
		    model_sent(bench->manager, 1, UMAD_METHOD_GET, UMAD_SM_ATTR_SM_INFO))
			found_at = model->now;
	printf("a new standby finds the master after %.1f ms, and has its %zu KiB of intent %.1f ms later, in %llu SMPs\n",
	       (double)(found_at - bench->began) / MILLISECONDS, master->state_size >> 10,
	       (double)(model->now - found_at) / MILLISECONDS,
	       (unsigned long long)model_sent(bench->manager, 1, UMAD_METHOD_GET,
					      UMAD_SM_ATTR_SM_INFO));
	if (!has_all_of(bench->manager, master))
		exit(EXIT_FAILURE);
}

static void measure_repair(int pods, int half_radix)
{
	struct bench bench = open_bench(pods, half_radix);
	struct model_port *cable = model_port(bench.model, "leaf100", half_radix + 3);

	measure_sweep(&bench, "cold start");
	model_cut(cable);
	measure_sweep(&bench, "cable down");
	model_mend(cable);
	measure_sweep(&bench, "cable up");
	measure_standby(&bench);
	model_destroy(bench.model);
}

static unsigned long long paths_resolved(const struct model *model, size_t hosts)
{
	unsigned long long paths = 0;

	for (size_t i = 1; i <= hosts; i++)
		paths += model->hosts[i]->host->paths_resolved;
	return paths;
}

static void measure_boot_storm(size_t hosts)
{
	struct bench bench = open_bench(36, 18);
	struct model *model = bench.model;
	unsigned long long timeouts = 0;

	model->host_paths = PATHS_PER_HOST;
	for (size_t i = 1; i <= hosts; i++) {
		model_power(model->hosts[i]->node, false);
		model_host_on(model->hosts[i]);
	}
	measure_sweep(&bench, "hosts off");
	for (size_t i = 1; i <= hosts; i++)
		model_power(model->hosts[i]->node, true);
	while (paths_resolved(model, hosts) < hosts * PATHS_PER_HOST &&
	       model->now < bench.began + 300 * SECONDS)
		run_for(&bench, 20 * MILLISECONDS);
	print_row(&bench, "hosts boot", model->now);
	check(&bench);
	for (size_t i = 1; i <= hosts; i++)
		timeouts += model->hosts[i]->host->timeouts;
	printf("%zu members, %llu MFT writes, %llu of %zu paths answered, %llu queries timed out\n",
	       hosts,
	       (unsigned long long)model_sent(bench.manager, 1, UMAD_METHOD_SET,
					      UMAD_SM_ATTR_MCAST_FT),
	       paths_resolved(model, hosts), hosts * PATHS_PER_HOST, timeouts);
	if (paths_resolved(model, hosts) < hosts * PATHS_PER_HOST)
		exit(EXIT_FAILURE);
	model_destroy(model);
}

int main(int argc, char **argv)
{
	const char *only = argc == 2 ? argv[1] : "";

	if (argc > 2 || (*only && strcmp(only, "tree") != 0 && strcmp(only, "boot") != 0 &&
			 strcmp(only, "limit") != 0)) {
		fprintf(stderr, "usage: %s [tree | boot | limit]\n", argv[0]);
		return 2;
	}
	setvbuf(stdout, NULL, _IOLBF, 0);
	printf("%d us a hop, %d us to relay an SMP, %d us to answer one, queues of %d\n", HOP_TIME,
	       RELAY_TIME, AGENT_TIME, QUEUE_DEPTH);
	if (!*only || !strcmp(only, "tree"))
		measure_repair(36, 18);
	if (!*only || !strcmp(only, "boot"))
		measure_boot_storm(10000);
	if (!*only || !strcmp(only, "limit"))
		measure_repair(56, 28);
	return EXIT_SUCCESS;
}
