/* Asks who is at the far end of a cable, and tells a moved cable from a duplicate GUID. */
#include "sm/sweep/probe.h"

#include <inttypes.h>

#include "sm/core/manager.h"
#include "sm/core/reach.h"
#include "sm/sweep/discover.h"
#include "sm/sweep/overdue.h"

enum { MOST_LOOKS = 3 };
enum { ASK_NEIGHBOUR, CHECK_OWN_PORT, GIVE_UP };

struct identity {
	const uint8_t *info;
	uint64_t node_guid, port_guid;
	uint8_t type, port_count, port;
};

static struct identity identity_in(const uint8_t *info)
{
	return (struct identity){ .info = info,
				  .node_guid = field64(info, IB_NODE_GUID_F),
				  .port_guid = field64(info, IB_NODE_PORT_GUID_F),
				  .type = field(info, IB_NODE_TYPE_F),
				  .port_count = field(info, IB_NODE_NPORTS_F),
				  .port = field(info, IB_NODE_LOCAL_PORT_F) };
}

static bool is_plausible(const struct identity *seen, bool by_cable)
{
	return seen->type >= NODE_ADAPTER && seen->type <= NODE_ROUTER && seen->port_count &&
	       seen->port_count <= MAX_PORTS && seen->port <= seen->port_count &&
	       (seen->port || (!by_cable && seen->type == NODE_SWITCH));
}

static bool has_shape(const struct node *node, const struct identity *seen)
{
	return node->type == seen->type && node->port_count == seen->port_count;
}

static bool is_same(const struct port *port, const struct identity *seen)
{
	return port->node->guid == seen->node_guid && has_shape(port->node, seen) &&
	       port->number == seen->port && end_port_of(port)->guid == seen->port_guid;
}

/* Makes room, if need be, by forgetting nodes that are away. Their LIDs stay in the book. */
static struct node *add_node(struct sm *sm, const struct identity *seen)
{
	struct fabric *fabric = &sm->fabric;
	struct node *node = fabric_add_node(fabric, seen->node_guid, seen->type, seen->port_count);

	for (uint32_t i = fabric->node_count; !node && i-- > 0;) {
		if (fabric->nodes[i]->present)
			continue;
		node_forget(sm, fabric->nodes[i]);
		node = fabric_add_node(fabric, seen->node_guid, seen->type, seen->port_count);
	}
	if (node)
		node_rename(sm, node);
	return node;
}

/* The port that has answered, in a node that is made if it is new. NULL past the limit. */
static struct port *enrol(struct sm *sm, const struct identity *seen)
{
	struct fabric *fabric = &sm->fabric;
	struct node *node = fabric_node(fabric, seen->node_guid);

	if (node && !has_shape(node, seen)) {
		node_forget(sm, node);
		node = NULL;
	}
	if (!node && !(node = add_node(sm, seen)))
		return NULL;
	memcpy(node->info, seen->info, NODE_INFO_SIZE);
	struct port *end = end_port_of(&node->ports[seen->port]);
	if (end->guid != seen->port_guid) {
		struct port *former = fabric_port(fabric, seen->port_guid);

		if (former) {
			fabric_set_lid(fabric, former, 0, 0);
			fabric_set_port_guid(fabric, former, 0);
		}
		fabric_set_lid(fabric, end, 0, 0);
		fabric_set_port_guid(fabric, end, seen->port_guid);
	}
	return &node->ports[seen->port];
}

static void take_own_identity(struct sm *sm, const struct identity *seen)
{
	struct port *local = sm->fabric.local;

	if (!local && (!is_plausible(seen, false) || !seen->node_guid || !seen->port_guid))
		return;
	if (!local)
		local = sm->fabric.local = end_port_of(enrol(sm, seen));
	node_arrives(sm, local, 0);
	if (!is_switch(local->node)) {
		chore_add(sm, local, CHORE_READ_PORT);
		chore_add(sm, local, CHORE_READ_NAME);
	}
}

/* The port in the fabric that, as far as we know, rules out this answer through `near`. */
static struct port *rival_of(const struct sm *sm, const struct port *near,
			     const struct identity *seen)
{
	struct node *node = fabric_node(&sm->fabric, seen->node_guid);
	struct port *holder = fabric_port(&sm->fabric, seen->port_guid);
	struct port *far = node && has_shape(node, seen) ? &node->ports[seen->port] : NULL;

	if (holder && is_attached(holder) && (!far || holder != end_port_of(far)))
		return holder;
	if (!node || !node->present)
		return NULL;
	if (!far || (is_switch(node) && !holder)) {
		FOR_EACH_PORT(port, node)
			if (is_attached(port))
				return port;
		return sm->fabric.local;
	}
	if (far->peer || (far == sm->fabric.local && far != near))
		return far;
	return is_switch(node) && far->state == PORT_DOWN ? far : NULL;
}

static void take_link(struct sm *sm, struct port *near, struct port *far)
{
	vendor_forget(near);
	vendor_forget(far);
	link_found(sm, near, far);
}

/* True if it will be probed again once all else that is due has been read. */
static bool look_again(struct sm *sm, struct port *port)
{
	if (++port->looks < MOST_LOOKS) {
		round_defer(sm, port, CHORE_PROBE);
		return true;
	}
	port->looks = 0;
	return false;
}

/* A cable that has just been moved looks like a duplicate, until its old place is checked. */
static void take_conflict(struct sm *sm, struct port *near, struct port *rival,
			  const struct identity *seen)
{
	struct port *asker = is_switch(rival->node) ? rival : rival->peer;
	char detail[3 * sizeof(struct label)];

	if (look_again(sm, near)) {
		node_revive(sm, rival->node);
		reach_doubt(sm, rival);
		if (asker)
			chore_add(sm, asker, CHORE_READ_PORT);
		if (asker && asker->peer)
			chore_add(sm, asker, CHORE_PROBE);
		return;
	}
	/* Of two adapters with one GUID, the one that is carrying traffic stays. */
	if (near->state == PORT_ACTIVE && asker && asker != rival && asker->state == PORT_INIT &&
	    rival != sm->fabric.local && is_same(rival, seen)) {
		link_lost(sm, rival);
		take_link(sm, near, rival);
		return;
	}
	snprintf(detail, sizeof(detail), "0x%016" PRIx64 " is also %s%s%s", seen->node_guid,
		 rival->node->name, rival->peer ? ", at " : "",
		 rival->peer ? port_label(rival->peer).text : "");
	port_set_fault(sm, near, FAULT_DUPLICATE_GUID, detail);
}

static void take_known_neighbour(struct sm *sm, struct port *port, const struct identity *seen)
{
	if (is_same(port->peer, seen)) {
		port->looks = 0;
		port->unconfirmed = false;
		return;
	}
	if (look_again(sm, port))
		return;
	/* What we wrote through this cable may have gone to other nodes. */
	bool misled = is_switch(port->peer->node) && port->ours;
	link_lost(sm, port);
	chore_add(sm, port, CHORE_READ_PORT);
	if (misled)
		distrust_everything(sm);
}

static void take_new_neighbour(struct sm *sm, struct port *near, const struct identity *seen)
{
	struct port *rival, *far;

	if (!is_plausible(seen, true)) {
		if (!look_again(sm, near))
			port_set_fault(sm, near, FAULT_BAD_REPLY, "its neighbour's NodeInfo");
	} else if (!seen->node_guid || !seen->port_guid) {
		if (!look_again(sm, near))
			port_set_fault(sm, near, FAULT_DUPLICATE_GUID, "it is zero");
	} else if ((rival = rival_of(sm, near, seen))) {
		take_conflict(sm, near, rival, seen);
	} else if ((far = enrol(sm, seen))) {
		take_link(sm, near, far);
	} else {
		port_set_fault(sm, near, FAULT_TOO_FAR, NULL);
	}
}

static bool probe_next(struct sm *sm, struct port *port, struct call *call)
{
	if (port->state == PORT_DOWN)
		return false;
	if (call->step == CHECK_OWN_PORT) {
		call_port_info(call, port);
		return true;
	}
	if (call->step == ASK_NEIGHBOUR &&
	    !(is_switch(port->node) && port->node->hops == MAX_HOPS)) {
		call->attribute = UMAD_SM_ATTR_NODE_INFO;
		call->beyond = port->node != sm->doorstep;
		if (!sm->round.met_overdue || port->peer || port->looks ||
		    !overdue_allows(sm, port, call))
			return true;
		/* A rack that reboots has more like it, and a repair may be waiting for this round.
		 */
		round_defer(sm, port, CHORE_READ_PORT);
		return false;
	}
	port->looks = 0;
	if (!port->peer && port->node != sm->doorstep)
		port_set_fault(sm, port,
			       call->step == GIVE_UP ? FAULT_SILENT_NEIGHBOUR : FAULT_TOO_FAR,
			       NULL);
	return false;
}

static void probe_answered(struct sm *sm, struct port *port, const struct call *call,
			   const uint8_t *data)
{
	if (call->step == CHECK_OWN_PORT) {
		port_take_info(sm, port, call, data);
		return;
	}
	struct identity seen = identity_in(data);

	chore_finish(port);
	if (port->node == sm->doorstep)
		take_own_identity(sm, &seen);
	else if (port->peer)
		take_known_neighbour(sm, port, &seen);
	else
		take_new_neighbour(sm, port, &seen);
}

/* The link may have gone down since it was read, so the port is read again before it is blamed. */
static bool probe_failed(struct sm *sm, struct port *port, const struct call *call, int status)
{
	(void)call, (void)status;
	return port->node != sm->doorstep;
}

const struct chore probe_chore = { "neighbour", probe_next, probe_answered, probe_failed };

void identify_behind_silence(struct sm *sm)
{
	if (!sm->round.troubles && !sm->round.troubles_changed)
		return;
	FOR_EACH_NODE(node, &sm->fabric) {
		if (!is_switch(node) || !node->present || node->silent)
			continue;
		const struct port *before = reach_last_hop(sm, node->ports);
		if (before && before->node->silent)
			chore_add(sm, node->ports, CHORE_IDENTIFY);
	}
}

static bool identify_next(struct sm *sm, struct port *port, struct call *call)
{
	(void)sm, (void)port;
	call->attribute = UMAD_SM_ATTR_NODE_INFO;
	return call->step == 0;
}

static void identify_answered(struct sm *sm, struct port *port, const struct call *call,
			      const uint8_t *data)
{
	struct port *before = reach_last_hop(sm, port);
	struct identity seen = identity_in(data);

	(void)call;
	if (before && !is_same(before->peer, &seen))
		link_lost(sm, before);
}

const struct chore identify_chore = { "identity", identify_next, identify_answered, NULL };
