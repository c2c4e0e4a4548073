/*
 * Estimates for hardware, from the model. The manager's real processor time passes in simulated
 * time too; the fabric's delays are the constants below, which are assumptions.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "mad/sa.h"
#include "sm/base/memory.h"
#include "tests/config/files.h"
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

static void require(bool holds, const char *failure)
{
	if (holds)
		return;
	printf("FAILED: %s\n", failure);
	exit(EXIT_FAILURE);
}

static void check(struct bench *bench)
{
	const char *verdict = model_converge(bench->model, 0);

	require(!verdict, verdict);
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
	require(has_all_of(bench->manager, master), "the standby has no copy");
}

static bool count_path(void *context, const struct packet *packet, int timeout_ms, int retries)
{
	(void)timeout_ms, (void)retries;
	*(uint64_t *)context +=
		header_of(packet)->mgmt_class == UMAD_CLASS_SUBN_ADM && !header_of(packet)->status;
	return true;
}

static void put_gid(uint8_t *gid, uint64_t guid)
{
	put_be(gid, 8, DEFAULT_SUBNET_PREFIX);
	put_be(gid + 8, 8, guid);
}

/* Hands the manager Gets between random hosts, and counts its answers in place of sending them. */
static double paths_per_second(struct bench *bench)
{
	enum { QUERIES = 500000, AT_ONCE = 32 };
	static uint8_t mads[QUERIES][MAD_SIZE];
	static struct packet packets[QUERIES];
	struct model *model = bench->model;
	struct sm *sm = bench->manager->sm;
	struct sm_platform *platform = &sm_context(sm)->platform, real = *platform;
	uint64_t answers = 0;

	for (size_t i = 0; i < QUERIES; i++) {
		struct model_port *from = model->hosts[model_random(model, model->host_count)];
		struct path_record record = { .reversible_count = 1 };

		put_gid(record.sgid, from->guid);
		put_gid(record.dgid, model->hosts[model_random(model, model->host_count)]->guid);
		struct model_mad *mad = model_sa_request(
			from, UMAD_METHOD_GET, UMAD_SA_ATTR_PATH_REC,
			PATH_SGID | PATH_DGID | PATH_COUNT, &record, sizeof(record));

		((struct umad_hdr *)mad->bytes)->tid = htobe64(i);
		packets[i] = (struct packet){ .address = { .lid = htobe16(from->set.lid),
							   .qpn = htobe32(1) },
					      .length = MAD_SIZE,
					      .mad = memcpy(mads[i], mad->bytes, MAD_SIZE) };
		free(mad);
	}
	platform->context = &answers;
	platform->send = count_path;
	clock_t began = clock();

	for (size_t i = 0; i < QUERIES; i++) {
		sm_receive(sm, &packets[i], sm_context(sm)->now);
		for (int run = 0; (i + 1) % AT_ONCE == 0 && answers <= i && run < AT_ONCE; run++)
			sm_run(sm, sm_context(sm)->now);
	}
	double seconds = (double)(clock() - began) / CLOCKS_PER_SEC;

	*platform = real;
	require(answers == QUERIES, "a path was not answered");
	return QUERIES / seconds;
}

static int by_size(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static void measure_paths(struct bench *bench)
{
	double rates[5];

	for (size_t i = 0; i < COUNT(rates); i++)
		rates[i] = paths_per_second(bench);
	sort(rates, COUNT(rates), sizeof(*rates), by_size);
	printf("%.0f path records a second, without I/O, as the median of %zu runs\n",
	       rates[COUNT(rates) / 2], COUNT(rates));
}

/* Every host is named by its GUID, and so is a rule of its own. */
static void measure_reload(struct bench *bench)
{
	struct model *model = bench->model;
	char *list = allocate(model->host_count, sizeof(", 0x0002c90300000000")), *end = list;

	for (size_t i = 0; i < model->host_count; i++)
		end += sprintf(end, "%s0x%016" PRIx64, i ? ", " : "", model->hosts[i]->guid);
	struct config *config = config_of("[partition p]\npkey = 5\nfull = %s", list);

	free(list);
	begin(bench);
	/* The model times only what it calls itself. */
	clock_t began = clock();

	model_reconfigure(bench->manager, config);
	bench->manager->longest_hold = (clock() - began) * SECONDS / CLOCKS_PER_SEC;
	measure_sweep(bench, "reload");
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
	measure_paths(&bench);
	measure_reload(&bench);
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
	require(paths_resolved(model, hosts) >= hosts * PATHS_PER_HOST,
		"some paths were not answered");
	model_destroy(model);
}

/* The model judges every write, which would take a larger tree's rebalance many minutes. */
enum { BUSY_RADIX = 24, BUSY_HALF = BUSY_RADIX / 2 };

/* Whether either end of the cable still sends some LID into it. */
static bool carries_routes(const struct model *model, const struct model_port *cable)
{
	const struct model_port *ends[] = { cable, cable->peer };

	for (int i = 0; i < 2; i++)
		for (unsigned int lid = 1; lid <= model->node_count; lid++)
			if (model_lft(ends[i]->node, lid) == ends[i]->number)
				return true;
	return false;
}

static void run_until_sent(struct bench *bench, uint8_t method, uint64_t blocks)
{
	uint64_t limit = bench->model->now + 60 * SECONDS;

	while (model_sent(bench->manager, 1, method, UMAD_SM_ATTR_LINEAR_FT) < blocks)
		require(model_step(bench->model, limit), "no table block was sent");
}

/* An entry changes only when its whole new route is in force, so the two ends show the repair. */
static void measure_cut(struct bench *bench, const char *leaf, const char *title)
{
	struct model *model = bench->model;
	struct model_port *cable = model_port(model, leaf, BUSY_RADIX);

	require(carries_routes(model, cable), "the cable carries no route");
	begin(bench);
	model_cut(cable);
	while (carries_routes(model, cable) && model->now < bench->began + 600 * SECONDS)
		run_for(bench, MILLISECONDS);
	print_row(bench, title, model->now);
	model_mend(cable);
	model_settle(model);
	begin(bench);
}

/* The routes become those of a plan without 40% of the leaves' uplinks, and a repair. */
static void bring_cables_late(struct bench *bench)
{
	struct model *model = bench->model;
	struct problem problem;

	for (int on = 0; on <= 1; on++) {
		for (size_t leaf = 0; leaf < model->host_count / BUSY_HALF; leaf++)
			for (size_t up = 1; up < BUSY_HALF - 1; up++)
				if ((leaf * 5 + up * up) % 7 < 3)
					(on ? model_mend : model_cut)(
						&model->switches[leaf]->ports[BUSY_HALF + 1 + up]);
		model_settle(model);
		require(on || sm_reroute(bench->manager->sm, &problem), "reroute was refused");
		model_wake(bench->manager);
		model_settle(model);
	}
	begin(bench);
}

static void measure_busy_repairs(void)
{
	struct bench bench = open_bench(BUSY_RADIX, BUSY_HALF);
	struct model *model = bench.model;
	struct problem problem;

	printf("a cable fails, and the time is to the last route that leaves it\n");
	while (model_port(model, "host100", 1)->state != PORT_ACTIVE)
		run_for(&bench, MILLISECONDS);
	measure_cut(&bench, "leaf100", "cold start");
	measure_cut(&bench, "leaf130", "at rest");
	require(sm_resweep(bench.manager->sm, &problem), "resweep was refused");
	model_wake(bench.manager);
	run_until_sent(&bench, UMAD_METHOD_GET, 1000);
	measure_cut(&bench, "leaf160", "audit");
	bring_cables_late(&bench);
	run_until_sent(&bench, UMAD_METHOD_SET, 100);
	measure_cut(&bench, "leaf190", "rebalance");
	bring_cables_late(&bench);
	require(sm_reroute(bench.manager->sm, &problem), "reroute was refused");
	model_wake(bench.manager);
	run_until_sent(&bench, UMAD_METHOD_SET, 100);
	measure_cut(&bench, "leaf220", "reroute");
	check(&bench);
	model_destroy(model);
}

static bool wants(const char *only, const char *part)
{
	return !*only || !strcmp(only, part);
}

int main(int argc, char **argv)
{
	const char *only = argc == 2 ? argv[1] : "";

	if (argc > 2 || !(wants(only, "small") || wants(only, "tree") || wants(only, "busy") ||
			  wants(only, "boot") || wants(only, "limit"))) {
		fprintf(stderr, "usage: %s [small | tree | busy | boot | limit]\n", argv[0]);
		return 2;
	}
	setvbuf(stdout, NULL, _IOLBF, 0);
	printf("%d us a hop, %d us to relay an SMP, %d us to answer one, queues of %d\n", HOP_TIME,
	       RELAY_TIME, AGENT_TIME, QUEUE_DEPTH);
	if (wants(only, "small"))
		measure_repair(16, 8);
	if (wants(only, "tree"))
		measure_repair(36, 18);
	if (wants(only, "busy"))
		measure_busy_repairs();
	if (wants(only, "boot"))
		measure_boot_storm(10000);
	if (wants(only, "limit"))
		measure_repair(56, 28);
	return EXIT_SUCCESS;
}
