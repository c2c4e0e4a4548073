/* Judges the tables in force, whoever made them. */
#include "tools/analysis/rating.h"

#include "sm/base/memory.h"

void rating_make(struct rating *rating, struct fabric *fabric)
{
	const struct route_graph *graph = &rating->built.graph;
	uint32_t count;

	fabric_graph_build(&rating->built, fabric);
	rating->link_routes = allocate(graph->link_count, sizeof(*rating->link_routes));
	uint32_t *hosts = fabric_graph_hosts(&rating->built, &count);
	struct route_rating figures =
		route_rate_on_threads(graph, hosts, count, rating->link_routes);

	rating->verdict = figures.verdict;
	rating->bandwidth = figures.bandwidth;
	rating->busiest = figures.busiest_link;
	/* Two hosts back to back share their cable with nobody. */
	if (!graph->switch_count && fabric->node_count > 1)
		rating->bandwidth =
			(struct route_bandwidth){ .shift = 1, .random = 1, .shift_worst = 1 };
	free(hosts);
}

void rating_free(struct rating *rating)
{
	fabric_graph_free(&rating->built);
	free(rating->link_routes);
}
