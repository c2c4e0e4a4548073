/* Rates a set of tables, so that ibsmquery and the manager give the same figures for them. */
#include "routing/rating.h"

#include <sys/param.h>

#include "routing/walk.h"
#include "sm/base/memory.h"

static struct route_rating rate(const struct route_graph *graph, const struct plan *plan,
				const uint32_t *hosts, uint32_t host_count, unsigned int threads,
				uint64_t *link_routes)
{
	struct route_rating rating = { 0 };
	struct walk walk;

	walk_check(graph, plan, threads, &rating.verdict, link_routes);
	walk_init(&walk, graph);
	walk.plan = plan;
	rating.bandwidth = walk_bandwidth(&walk, hosts, host_count, BANDWIDTH_SAMPLES);
	walk_free(&walk);
	for (uint32_t link = 0; link < graph->link_count; link++)
		rating.busiest_link = MAX(rating.busiest_link, link_routes[link]);
	return rating;
}

/* The manager rates in the background, and leaves the other cores to its repairs. */
struct route_rating route_rate(const struct route_graph *graph, const struct plan *plan,
			       const uint32_t *hosts, uint32_t host_count)
{
	uint64_t *link_routes = allocate(graph->link_count, sizeof(*link_routes));
	struct route_rating rating = rate(graph, plan, hosts, host_count, 1, link_routes);

	free(link_routes);
	return rating;
}

struct route_rating route_rate_on_threads(const struct route_graph *graph, const uint32_t *hosts,
					  uint32_t host_count, uint64_t *link_routes)
{
	return rate(graph, NULL, hosts, host_count, CHECK_THREADS, link_routes);
}
