/* Reads the NodeInfo at the far end of a cable, and tells a moved cable from a duplicate GUID. */
#include "sm/discover/internal.h"

#include <inttypes.h>

enum { MOST_DOUBTED_ANSWERS = 3 };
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

/* At the limit on nodes, absent ones are forgotten to make room. Their LIDs stay in guid2lid. */
static struct node *add_node(struct discovery *discovery, const struct identity *seen)
{
	struct fabric *fabric = discovery->fabric;
	struct node *node = fabric_add_node(fabric, seen->node_guid, seen->type, seen->port_count);

	for (uint32_t i = fabric->node_count; !node && i-- > 0;) {
		if (fabric->nodes[i]->present)
			continue;
		node_forget(discovery, fabric->nodes[i]);
		node = fabric_add_node(fabric, seen->node_guid, seen->type, seen->port_count);
	}
	if (!node)
		return NULL;
	node_attach_records(node);
	node_rename(discovery, node);
	return node;
}

/* The port that has answered, in a node that is made if it is new. NULL past the limit. */
static struct port *enrol(struct discovery *discovery, const struct identity *seen)
{
	struct fabric *fabric = discovery->fabric;
	struct node *node = fabric_node(fabric, seen->node_guid);

	if (node && !has_shape(node, seen)) {
		node_forget(discovery, node);
		node = NULL;
	}
	if (!node && !(node = add_node(discovery, seen)))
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

static void take_own_identity(struct discovery *discovery, const struct identity *seen)
{
	struct port *local = discovery->fabric->local;

	if (!local && (!is_plausible(seen, false) || !seen->node_guid || !seen->port_guid))
		return;
	if (!local)
		local = discovery->fabric->local = end_port_of(enrol(discovery, seen));
	discovery_of(local)->is_own = true;
	node_arrives(discovery, local, 0);
	if (!is_switch(local->node)) {
		task_add(discovery->scheduler, local, TASK_READ_PORT);
		task_add(discovery->scheduler, local, TASK_READ_NAME);
	}
}

/* A known port that this NodeInfo through `near` contradicts, or NULL. */
static struct port *conflicting_port(const struct discovery *discovery, const struct port *near,
				     const struct identity *seen)
{
	struct node *node = fabric_node(discovery->fabric, seen->node_guid);
	struct port *holder = fabric_port(discovery->fabric, seen->port_guid);
	struct port *far = node && has_shape(node, seen) ? &node->ports[seen->port] : NULL;

	if (holder && is_attached(holder) && (!far || holder != end_port_of(far)))
		return holder;
	if (!node || !node->present)
		return NULL;
	if (!far || (is_switch(node) && !holder)) {
		FOR_EACH_PORT(port, node)
			if (is_attached(port))
				return port;
		return discovery->fabric->local;
	}
	if (far->peer || (far == discovery->fabric->local && far != near))
		return far;
	return is_switch(node) && far->state == PORT_DOWN ? far : NULL;
}

static void take_link(struct discovery *discovery, struct port *near, struct port *far)
{
	vendor_forget(near);
	vendor_forget(far);
	link_found(discovery, near, far);
}

/*
 * Has the neighbour's NodeInfo read again after all else that is due. False once that has been
 * tried often enough.
 */
static bool read_again_later(struct discovery *discovery, struct port *port)
{
	if (++discovery_of(port)->doubted_answers < MOST_DOUBTED_ANSWERS) {
		task_defer(discovery->scheduler, port, TASK_READ_NEIGHBOUR);
		return true;
	}
	discovery_of(port)->doubted_answers = 0;
	return false;
}

/*
 * A cable that has just been moved looks like a duplicate GUID, until the PortInfo at its old place
 * has been read.
 */
static void take_conflict(struct discovery *discovery, struct port *near, struct port *other,
			  const struct identity *seen)
{
	struct port *asker = is_switch(other->node) ? other : other->peer;
	char detail[3 * sizeof(struct label)];

	if (read_again_later(discovery, near)) {
		node_revive(discovery, other->node);
		dr_path_check(discovery->scheduler, other);
		if (asker)
			task_add(discovery->scheduler, asker, TASK_READ_PORT);
		if (asker && asker->peer)
			task_add(discovery->scheduler, asker, TASK_READ_NEIGHBOUR);
		return;
	}
	/* Of two adapters with one GUID, the one that is carrying traffic stays. */
	if (near->state == PORT_ACTIVE && asker && asker != other && asker->state == PORT_INIT &&
	    other != discovery->fabric->local && is_same(other, seen)) {
		link_lost(discovery, other);
		take_link(discovery, near, other);
		return;
	}
	snprintf(detail, sizeof(detail), "0x%016" PRIx64 " is also %s%s%s", seen->node_guid,
		 other->node->name, other->peer ? ", at " : "",
		 other->peer ? port_label(other->peer).text : "");
	port_set_fault(discovery, near, FAULT_DUPLICATE_GUID, detail);
}

static void take_known_neighbour(struct discovery *discovery, struct port *port,
				 const struct identity *seen)
{
	if (is_same(port->peer, seen)) {
		discovery_of(port)->doubted_answers = 0;
		discovery_of(port)->unconfirmed = false;
		return;
	}
	if (read_again_later(discovery, port))
		return;
	/* Our Sets through this cable may have reached other nodes than we meant. */
	bool misled = is_switch(port->peer->node) && held_by(port)->configured;
	link_lost(discovery, port);
	task_add(discovery->scheduler, port, TASK_READ_PORT);
	if (misled)
		distrust_everything(discovery);
}

static void take_new_neighbour(struct discovery *discovery, struct port *near,
			       const struct identity *seen)
{
	struct port *other, *far;

	if (!is_plausible(seen, true)) {
		if (!read_again_later(discovery, near))
			port_set_fault(discovery, near, FAULT_BAD_REPLY,
				       "its neighbour's NodeInfo");
	} else if (!seen->node_guid || !seen->port_guid) {
		if (!read_again_later(discovery, near))
			port_set_fault(discovery, near, FAULT_DUPLICATE_GUID, "it is zero");
	} else if ((other = conflicting_port(discovery, near, seen))) {
		take_conflict(discovery, near, other, seen);
	} else if ((far = enrol(discovery, seen))) {
		take_link(discovery, near, far);
	} else {
		port_set_fault(discovery, near, FAULT_TOO_FAR, NULL);
	}
}

static bool read_neighbour_next(void *owner, struct port *port, struct request *request)
{
	struct discovery *discovery = owner;

	if (port->state == PORT_DOWN)
		return false;
	if (request->step == CHECK_OWN_PORT) {
		request_port_info(request, port);
		return true;
	}
	if (request->step == ASK_NEIGHBOUR &&
	    !(is_switch(port->node) && port->node->tasks->hops == MAX_HOPS)) {
		request->attribute = UMAD_SM_ATTR_NODE_INFO;
		request->beyond = port->node != discovery->scheduler->local_stub;
		if (!discovery->met_overdue || port->peer || discovery_of(port)->doubted_answers ||
		    !overdue_allows(discovery, port, request))
			return true;
		/*
		 * This may be one of a rack of booting hosts, each of which would cost a timeout
		 * while a repair waits for this sweep.
		 */
		task_defer(discovery->scheduler, port, TASK_READ_PORT);
		return false;
	}
	discovery_of(port)->doubted_answers = 0;
	if (!port->peer && port->node != discovery->scheduler->local_stub)
		port_set_fault(discovery, port,
			       request->step == GIVE_UP ? FAULT_UNRESPONSIVE_NEIGHBOUR
							: FAULT_TOO_FAR,
			       NULL);
	return false;
}

static void read_neighbour_answered(void *owner, struct port *port, const struct request *request,
				    const uint8_t *data)
{
	struct discovery *discovery = owner;

	if (request->step == CHECK_OWN_PORT) {
		port_take_info(discovery, port, request, data);
		return;
	}
	struct identity seen = identity_in(data);

	task_finish(port);
	if (port->node == discovery->scheduler->local_stub)
		take_own_identity(discovery, &seen);
	else if (port->peer)
		take_known_neighbour(discovery, port, &seen);
	else
		take_new_neighbour(discovery, port, &seen);
}

/* The link may have gone down since it was read, so the port is read again before it is blamed. */
static bool read_neighbour_failed(void *owner, struct port *port, const struct request *request,
				  int status)
{
	struct discovery *discovery = owner;

	(void)request, (void)status;
	return port->node != discovery->scheduler->local_stub;
}

const struct task read_neighbour_task = {
	.what = "neighbour",
	.next = read_neighbour_next,
	.answered = read_neighbour_answered,
	.failed = read_neighbour_failed,
};

void identify_behind_unresponsive(struct discovery *discovery)
{
	FOR_EACH_SWITCH(node, discovery->fabric) {
		if (!node->present || node->unresponsive)
			continue;
		const struct port *before = dr_path_last_hop(discovery->scheduler, node->ports);
		if (before && before->node->unresponsive)
			task_add(discovery->scheduler, node->ports, TASK_IDENTIFY);
	}
}

static void identify_answered(void *owner, struct port *port, const struct request *request,
			      const uint8_t *data)
{
	struct discovery *discovery = owner;
	struct port *before = dr_path_last_hop(discovery->scheduler, port);
	struct identity seen = identity_in(data);

	(void)request;
	if (before && !is_same(before->peer, &seen))
		link_lost(discovery, before);
}

const struct task identify_task = {
	.what = "identity",
	.attribute = UMAD_SM_ATTR_NODE_INFO,
	.answered = identify_answered,
};
