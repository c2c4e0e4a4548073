/* Says what the fabric can do without. */
#include "sm/base/memory.h"
#include "sm/base/sets.h"
#include "sm/sweep/maintenance.h"

static bool is_alone(const struct fabric *fabric, uint32_t *sets, const struct node *sw)
{
	FOR_EACH_NODE(node, fabric)
		if (node != sw && set_of(sets, node->index) == set_of(sets, sw->index))
			return false;
	return true;
}

const struct node *switch_cut_off(const struct fabric *fabric,
				  bool (*is_out)(const struct port *port), bool only_hosts)
{
	uint32_t *sets = sets_create(fabric->node_count);
	const struct node *first = NULL, *cut_off = NULL;

	FOR_EACH_NODE(node, fabric)
		FOR_EACH_CABLE_PORT(port, node)
			if (is_switch_link(port) && (link_is_active(port) || !only_hosts) &&
			    !is_out(port) && !is_out(port->peer))
				sets_join(sets, node->index, port->peer->node->index);
	FOR_EACH_SWITCH(node, fabric) {
		if (!node->present ||
		    (only_hosts && (!switch_has_hosts(node) || node->ports[0].drained)))
			continue;
		first = first ? first : node;
		/* The operator is told of the lone switch, not of the rest of the fabric. */
		if (!cut_off && set_of(sets, node->index) != set_of(sets, first->index))
			cut_off = is_alone(fabric, sets, first) ? first : node;
	}
	free(sets);
	return cut_off;
}

/* By node index: 1 for a switch with hosts, and 1 more for each link from there. Free the result.
 */
static uint32_t *find_heights(const struct fabric *fabric)
{
	uint32_t *heights = allocate(fabric->node_count, sizeof(*heights));
	struct node **queue = allocate(fabric->node_count, sizeof(*queue));
	size_t count = 0;

	FOR_EACH_SWITCH(node, fabric)
		if (switch_has_hosts(node))
			heights[(queue[count++] = node)->index] = 1;
	for (size_t head = 0; head < count; head++)
		FOR_EACH_CABLE_PORT(port, queue[head])
			if (is_switch_link(port) && !heights[port->peer->node->index])
				heights[(queue[count++] = port->peer->node)->index] =
					heights[queue[head]->index] + 1;
	free(queue);
	return heights;
}

/* An uplink is a cable to a switch that is no nearer to the hosts. Lost ones count as out. */
static bool can_spare(const uint32_t *heights, const struct port *spared, unsigned int parts)
{
	const struct node *sw = spared->node;
	unsigned int uplinks = 0, out = 0;

	if (heights[spared->peer->node->index] < heights[sw->index])
		return true;
	FOR_EACH_CABLE_PORT(port, sw) {
		const struct node *far = far_end(port) ? far_end(port)->node : NULL;

		if (!far || !is_switch(far) ||
		    (far->present && heights[far->index] < heights[sw->index]))
			continue;
		uplinks++;
		out += port == spared || !link_is_active(port) || port->held_down ||
		       is_in_maintenance(port);
	}
	return out * parts <= uplinks;
}

bool uplinks_can_spare(const struct fabric *fabric, const struct port *port, unsigned int parts)
{
	uint32_t *heights = find_heights(fabric);
	bool can = can_spare(heights, port, parts) && can_spare(heights, port->peer, parts);

	free(heights);
	return can;
}
