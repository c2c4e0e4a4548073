/* Link and join events without end must not make the manager grow. Takes the number of events. */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/simulate/heap.h"
#include "tests/simulate/schedule.h"

enum { GROUPS = 8, LAPS = 10, LEEWAY = 16 << 10 };

/* glibc counts its cache of small chunks as in use, so that is filled before each measurement. */
static void fill_malloc_cache(void)
{
	for (size_t size = 8; size <= 1032; size += 16) {
		void *volatile chunks[8];

		for (int i = 0; i < 8; i++)
			chunks[i] = malloc(size);
		for (int i = 0; i < 8; i++)
			free(chunks[i]);
	}
}

static void make_mgid(uint8_t *mgid, unsigned int group)
{
	put_be(mgid, 8, UINT64_C(0xff12401bffff0000));
	put_be(mgid + 8, 8, group);
}

/* The groups are new in each lap, and empty at its end. */
static const char *run_lap(struct model *model, unsigned int lap, uint64_t events)
{
	uint8_t mgid[16];

	for (uint64_t event = 0; event < events; event += 2) {
		struct model_port *cable = any_port(model, true), *host = any_host(model);

		make_mgid(mgid, lap * GROUPS + between(model, 1, GROUPS));
		if (cable && one_in(model, 2)) {
			model_cut(cable);
			model_run(model, model_random(model, 100 * MILLISECONDS));
			model_mend(cable);
		} else {
			model_leave(any_host(model), mgid);
			model_join(host, mgid, 1);
		}
		model_run(model, model_random(model, 2 * SECONDS));
	}
	for (unsigned int group = 1; group <= GROUPS; group++) {
		make_mgid(mgid, lap * GROUPS + group);
		for (size_t i = 0; i < model->host_count; i++)
			model_leave(model->hosts[i], mgid);
	}
	return model_converge(model, 60 * SECONDS);
}

/* The stored history grows up to a stated number of events, and takes longer than this test to. */
static size_t size_of_history(const struct model_manager *manager, const char **verdict)
{
	enum { CHUNK_HEADER = 8, TREE_NODE = 32 };
	size_t size = manager->state_size, count = 0; /* the model keeps the state file in memory */

	FOR_EACH_RECORD(record, sm_context(manager->sm)->intent, RECORD_EVENT) {
		size += malloc_usable_size((void *)record) + CHUNK_HEADER + TREE_NODE;
		count++;
	}
	if (count > (size_t)EVENT_STRANDS * STORED_PER_STRAND)
		*verdict = "the history is longer than its limit";
	return size;
}

int main(int argc, char **argv)
{
	uint64_t events = 4000;

	if (argc > 2 || (argc == 2 && !text_number(argv[1], &events))) {
		fprintf(stderr, "usage: %s [EVENTS]\n", argv[0]);
		return 2;
	}
	struct model *model = model_create(1);
	const char *verdict = NULL;
	size_t warm = 0, last = 0;

	model_tree(model, 4, 3, 3);
	model_hosts_on(model);
	model_start(model->hosts[0], NULL);
	for (unsigned int lap = 1; lap <= LAPS && !verdict; lap++) {
		verdict = run_lap(model, lap, events / LAPS);
		model_mark(model->managers[0]);
		fill_malloc_cache();
		last = heap_in_use() - size_of_history(model->managers[0], &verdict);
		if (lap == 2)
			warm = last;
		printf("%8llu events: %zu bytes in use\n", (unsigned long long)events / LAPS * lap,
		       last);
	}
	if (!verdict && last > warm + LEEWAY)
		verdict = "memory grows";
	puts(verdict ? verdict : "no growth");
	model_destroy(model);
	return verdict ? EXIT_FAILURE : EXIT_SUCCESS;
}
