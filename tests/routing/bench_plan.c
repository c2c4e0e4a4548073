/* Times a plan and the repair of a cable on full three-level trees: bench_plan [RADIX...] */
#include "routing/router.h"
#include "sm/base/memory.h"

#include <assert.h>
#include <stdio.h>
#include <time.h>

enum { MAX_RADIX = 56 }; /* 43,904 hosts and 3,920 switches: nearly every LID */

/* Leaves come first, then spines, then cores. The lower half of the ports leads down. */
static struct route_link link_from(uint32_t half, uint32_t x, uint32_t port)
{
	assert(half);
	uint32_t tier_size = 2 * half * half;
	uint32_t tier = (x >= tier_size) + (x >= 2 * tier_size);
	uint32_t group = (x - tier * tier_size) / half, member = x % half, far, far_port;

	if (tier == 0) {
		far = tier_size + group * half + port - half;
		far_port = member;
	} else if (tier == 2) {
		far = tier_size + port * half + group;
		far_port = half + member;
	} else if (port < half) {
		far = group * half + port;
		far_port = half + member;
	} else {
		far = 2 * tier_size + member * half + port - half;
		far_port = group;
	}
	return (struct route_link){ far, 200, port + 1, far_port + 1, false };
}

/* The whole tree, or all but the last cable of the switch `cut`. */
static void build(struct route_graph *graph, uint32_t radix, uint32_t cut)
{
	uint32_t half = radix / 2;

	graph->link_count = graph->end_count = 0;
	for (uint32_t x = 0; x < graph->switch_count; x++) {
		uint32_t first = graph->link_count, hosts = x < radix * half ? half : 0;

		for (uint32_t port = 0; port <= hosts; port++, graph->end_count++)
			graph->ends[graph->end_count] =
				(struct route_end){ x, graph->end_count + 1, 0, port, port > 0 };
		for (uint32_t port = hosts; port < radix; port++) {
			struct route_link link = link_from(half, x, port);

			if (!(x == cut && link.port == radix) &&
			    !(link.far == cut && link.far_port == radix))
				graph->links[graph->link_count++] = link;
		}
		graph->switches[x] =
			(struct route_switch){ x + 1, first, graph->link_count - first, NULL, 0 };
	}
}

static double time_update(struct router *router, struct plan **plan, struct route_graph *graph,
			  uint32_t radix, uint32_t cut)
{
	build(graph, radix, cut);
	clock_t start = clock();

	struct plan *before = *plan;

	/* As in the manager, the last plan is held until the next one is there. */
	*plan = router_compute(router, graph, ROUTE_MEND);
	plan_release(before);
	if (plan_result(*plan)->unsound) {
		fputs("bench_plan: the tables failed their check\n", stderr);
		exit(1);
	}
	return 1e3 * (double)(clock() - start) / CLOCKS_PER_SEC;
}

static void bench(uint32_t radix)
{
	uint32_t half = radix / 2, leaves = radix * half, whole = UINT32_MAX;
	struct route_graph graph = { .switch_count = 2 * leaves + half * half };
	struct router *router = router_create(ROUTE_UPDN);
	struct plan *plan = NULL;

	ALLOCATE(graph.switches, graph.switch_count);
	ALLOCATE(graph.links, graph.switch_count * radix);
	ALLOCATE(graph.ends, graph.switch_count + leaves * half);
	double plan_ms = time_update(router, &plan, &graph, radix, whole);

	printf("%6u %8u %6u %9.1f %12.3f", leaves * half, graph.switch_count, graph.end_count,
	       plan_ms, 1e6 * plan_ms / graph.end_count / graph.link_count);

	/* The dearest cable is one of the first leaf, where the order of the switches starts. */
	for (int dearest = 0; dearest < 2; dearest++) {
		printf(" %13.1f",
		       time_update(router, &plan, &graph, radix, dearest ? 0 : leaves - 1));
		printf(" %7.1f", time_update(router, &plan, &graph, radix, whole));
	}
	putchar('\n');
	plan_release(plan);
	router_destroy(router);
	free(graph.switches);
	free(graph.links);
	free(graph.ends);
}

int main(int argc, char **argv)
{
	static const uint32_t usual[] = { 16, 24, 36, 48, MAX_RADIX };

	puts(" hosts switches   LIDs   plan ms ns/LID/link cable down ms   up ms worst down ms   up ms");
	for (size_t i = 0; argc == 1 && i < sizeof(usual) / sizeof(*usual); i++)
		bench(usual[i]);
	for (int i = 1; i < argc; i++) {
		unsigned long radix = strtoul(argv[i], NULL, 10);

		if (radix < 4 || radix > MAX_RADIX || radix % 2) {
			fprintf(stderr, "bench_plan: a radix is even, from 4 to %d\n", MAX_RADIX);
			return 2;
		}
		bench(radix);
	}
	return 0;
}
