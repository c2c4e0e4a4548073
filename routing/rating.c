/* Rates a set of tables, so that ibsmquery and a dry run give the same figures for them. */
#include "routing/rating.h"

#include <sys/param.h>

#include "routing/walk.h"
#include "sm/base/memory.h"

struct route_rating route_rate(const struct route_graph *graph, const struct plan *plan,
			       const uint32_t *hosts, uint32_t host_count, uint64_t *link_routes)
{
	uint64_t *routes = link_routes ? link_routes : allocate(graph->link_count, sizeof(*routes));
	struct route_rating rating = { 0 };
	struct walk walk;

	walk_init(&walk, graph);
	walk.plan = plan;
	walk_check(&walk, &rating.verdict, routes);
	rating.bandwidth = walk_bandwidth(&walk, hosts, host_count, BANDWIDTH_SAMPLES);
	walk_free(&walk);
	for (uint32_t link = 0; link < graph->link_count; link++)
		rating.busiest_link = MAX(rating.busiest_link, routes[link]);
	if (!link_routes)
		free(routes);
	return rating;
}
