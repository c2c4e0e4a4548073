/* Tells leaves from spines and cores by the cabling alone, as a person would. */
#include "tools/analysis/tiers.h"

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

static uint32_t *count_hosts(const struct fabric *fabric)
{
	uint32_t *hosts = allocate(fabric->node_count, sizeof(*hosts));

	FOR_EACH_NODE(node, fabric)
		FOR_EACH_CABLE_PORT(port, node)
			hosts[node->index] += far_end(port) && is_host(far_end(port)->node);
	return hosts;
}

/* A spine may have a management host or two, but then its leaves have many more. */
static bool is_leaf(const struct node *sw, const uint32_t *hosts)
{
	unsigned int trunks = 0, to_fuller = 0;

	FOR_EACH_CABLE_PORT(port, sw) {
		const struct node *far = neighbour_switch(port);

		trunks += far != NULL;
		to_fuller += far && hosts[far->index] >= 3 * hosts[sw->index];
	}
	return hosts[sw->index] && (2 * to_fuller <= trunks || trunks <= hosts[sw->index]);
}

/* Lists the switches nearest first, each with its distance from the leaves, and counts them. */
static size_t climb_from_leaves(const struct fabric *fabric, uint32_t *tiers, struct node **order)
{
	uint32_t *hosts = count_hosts(fabric);
	size_t count = 0;

	FOR_EACH_NODE(node, fabric) {
		if (is_switch(node) && is_leaf(node, hosts)) {
			tiers[node->index] = 1;
			order[count++] = node;
		}
	}
	for (size_t i = 0; i < count; i++) {
		FOR_EACH_CABLE_PORT(port, order[i]) {
			struct node *far = neighbour_switch(port);

			if (far && !tiers[far->index]) {
				tiers[far->index] = tiers[order[i]->index] + 1;
				order[count++] = far;
			}
		}
	}
	free(hosts);
	return count;
}

/*
 * By distance from the hosts, a leaf or a pod that has none lies above the top tier. It goes down
 * to the tier of a switch that shares most of its neighbours, or below a neighbour that has gone
 * down.
 */
static uint32_t corrected_tier(const struct node *sw, const uint32_t *tiers,
			       const uint32_t *distances, struct kinship *kinship)
{
	uint32_t tier = tiers[sw->index];

	FOR_EACH_CABLE_PORT(port, sw) {
		const struct node *far = neighbour_switch(port);

		if (far && distances[far->index] < tier &&
		    tiers[far->index] < distances[far->index])
			return tiers[far->index] > 1 ? tiers[far->index] - 1 : 1;
	}
	kinship_find(kinship, sw, distances, tier - 1);
	for (size_t i = 0; i < kinship->kin_count; i++) {
		uint32_t kin = kinship->kin[i]->index;

		if (2 * kinship->shared[kin] > kinship->neighbours && tiers[kin] < tier)
			tier = tiers[kin];
	}
	return tier;
}

uint32_t *tiers_find(const struct fabric *fabric)
{
	uint32_t *distances = allocate(fabric->node_count, sizeof(*distances));
	struct node **order = allocate(fabric->node_count, sizeof(*order));
	size_t count = climb_from_leaves(fabric, distances, order);
	uint32_t *tiers = duplicate(distances, fabric->node_count * sizeof(*tiers));
	struct kinship kinship;

	kinship_init(&kinship, fabric);
	for (size_t i = 0; i < count; i++)
		if (distances[order[i]->index] > 2)
			tiers[order[i]->index] =
				corrected_tier(order[i], tiers, distances, &kinship);
	FOR_EACH_NODE(node, fabric)
		if (is_switch(node) && !tiers[node->index])
			tiers[node->index] = 1;
	kinship_free(&kinship);
	free(order);
	free(distances);
	return tiers;
}
