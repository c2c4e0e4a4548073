/* Gives a fabric's switches their tiers by the router's rule, and finds those cabled alike. */
#include "tools/analysis/tiers.h"

#include "routing/tiers.h"
#include "sm/base/memory.h"

void kinship_init(struct kinship *kinship, const struct fabric *fabric)
{
	*kinship = (struct kinship){
		.shared = allocate(fabric->node_count, sizeof(*kinship->shared)),
		.kin = allocate(fabric->node_count, sizeof(*kinship->kin)),
		.counted_for = allocate(fabric->node_count, sizeof(*kinship->counted_for)),
	};
}

void kinship_free(struct kinship *kinship)
{
	free(kinship->shared);
	free(kinship->kin);
	free(kinship->counted_for);
}

static bool is_first_cable_to(const struct port *port, const struct node *far)
{
	for (const struct port *earlier = port->node->ports + 1; earlier < port; earlier++)
		if (neighbour_switch(earlier) == far)
			return false;
	return true;
}

void kinship_find(struct kinship *kinship, const struct node *sw, const uint32_t *tiers,
		  uint32_t tier)
{
	while (kinship->kin_count)
		kinship->shared[kinship->kin[--kinship->kin_count]->index] = 0;
	kinship->neighbours = 0;
	FOR_EACH_CABLE_PORT(port, sw) {
		const struct node *near = neighbour_switch(port);

		if (!near || tiers[near->index] != tier || !is_first_cable_to(port, near))
			continue;
		kinship->neighbours++;
		kinship->counted_for[sw->index] = ++kinship->visit;
		FOR_EACH_CABLE_PORT(onward, near) {
			struct node *far = neighbour_switch(onward);

			if (!far || kinship->counted_for[far->index] == kinship->visit)
				continue;
			kinship->counted_for[far->index] = kinship->visit;
			if (!kinship->shared[far->index]++)
				kinship->kin[kinship->kin_count++] = far;
		}
	}
}

static int by_guid(const void *a, const void *b)
{
	return compare_u64((*(struct node *const *)a)->guid, (*(struct node *const *)b)->guid);
}

/* Adds the switch's links to the graph, and counts its hosts. `positions` is by node index. */
static uint32_t add_switch(struct route_graph *graph, const struct node *sw,
			   const uint32_t *positions)
{
	struct route_switch *added = &graph->switches[positions[sw->index]];
	uint32_t hosts = 0;

	added->first_link = graph->link_count;
	FOR_EACH_CABLE_PORT(port, sw) {
		const struct node *far = neighbour_switch(port);

		hosts += far_end(port) && is_host(far_end(port)->node);
		if (far) {
			APPEND(graph->links, graph->link_count)->far = positions[far->index];
			added->link_count++;
		}
	}
	return hosts;
}

uint32_t *tiers_find(const struct fabric *fabric)
{
	struct route_graph graph = { 0 };
	struct node **switches;
	uint32_t *positions, *hosts, *by_position, *tiers;

	ALLOCATE(switches, fabric->node_count);
	FOR_EACH_NODE(node, fabric)
		if (is_switch(node))
			switches[graph.switch_count++] = node;
	sort(switches, graph.switch_count, sizeof(*switches), by_guid);

	ALLOCATE(graph.switches, graph.switch_count);
	ALLOCATE(positions, fabric->node_count);
	ALLOCATE(hosts, graph.switch_count);
	for (uint32_t i = 0; i < graph.switch_count; i++)
		positions[switches[i]->index] = i;
	for (uint32_t i = 0; i < graph.switch_count; i++)
		hosts[i] = add_switch(&graph, switches[i], positions);

	ALLOCATE(by_position, graph.switch_count);
	ALLOCATE(tiers, fabric->node_count);
	route_find_tiers(&graph, hosts, by_position);
	for (uint32_t i = 0; i < graph.switch_count; i++)
		tiers[switches[i]->index] = by_position[i] + 1;

	free(by_position);
	free(hosts);
	free(positions);
	free(graph.links);
	free(graph.switches);
	free(switches);
	return tiers;
}
