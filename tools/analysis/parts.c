/* Finds the parts into which a fabric falls. */
#include "tools/analysis/parts.h"

#include "sm/base/memory.h"

/* Joins the switches into parts. Returns the one with the most hosts, or else the most switches. */
static uint32_t main_part(const struct fabric *fabric, uint32_t *sets)
{
	uint64_t *weights = allocate(fabric->node_count, sizeof(*weights));
	uint32_t best = 0;

	FOR_EACH_NODE(node, fabric)
		FOR_EACH_CABLE_PORT(port, node)
			if (has_link(port) && is_switch_link(port))
				sets_join(sets, node->index, port->peer->node->index);
	FOR_EACH_NODE(node, fabric) {
		weights[set_of(sets, node->index)] += is_switch(node) && node->present;
		FOR_EACH_CABLE_PORT(port, node)
			if (is_switch(node) && has_link(port) && is_host(port->peer->node))
				weights[set_of(sets, node->index)] += MAX_NODES;
	}
	for (uint32_t i = 0; i < fabric->node_count; i++)
		best = weights[i] > weights[best] ? i : best;
	free(weights);
	return best;
}

static bool is_joined(const struct node *node, const struct node *root, uint32_t *sets)
{
	if (is_switch(node))
		return set_of(sets, node->index) == root->index;
	FOR_EACH_CABLE_PORT(port, node) {
		if (!has_link(port))
			continue;
		const struct node *far = port->peer->node;

		/*
		 * Hosts that are back to back are a whole fabric, if no switch makes a larger one.
		 */
		if (is_switch(far) ? set_of(sets, far->index) == root->index : !is_switch(root))
			return true;
	}
	return false;
}

bool *cut_off_nodes(const struct fabric *fabric)
{
	bool *cut_off = allocate(fabric->node_count, sizeof(*cut_off));
	uint32_t *sets = sets_create(fabric->node_count), root = main_part(fabric, sets);

	FOR_EACH_NODE(node, fabric)
		cut_off[node->index] = node->present && !is_joined(node, fabric->nodes[root], sets);
	free(sets);
	return cut_off;
}
