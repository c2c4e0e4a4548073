/* What a fabric has: nodes, ports, cables and tables. */
#include "sm/fabric/fabric.h"

#include "sm/base/memory.h"

void fabric_init(struct fabric *fabric)
{
	*fabric = (struct fabric){
		.by_lid = allocate(LID_LIMIT, sizeof(*fabric->by_lid)),
		.names = allocate(1, sizeof(*fabric->names)),
		.blocks = allocate(1, sizeof(*fabric->blocks)),
		.subnet_prefix = DEFAULT_SUBNET_PREFIX,
	};
}

struct node *node_create(uint64_t guid, enum node_type type, uint8_t port_count)
{
	struct node *node = allocate(1, sizeof(*node));

	node->guid = guid;
	node->type = type;
	node->port_count = port_count;
	node->ports = allocate(port_count + 1U, sizeof(*node->ports));
	for (unsigned int number = 0; number <= port_count; number++)
		node->ports[number] = (struct port){ .node = node, .number = number };
	if (is_switch(node))
		node->tables = allocate(1, sizeof(*node->tables));
	node_set_name(node, NULL);
	return node;
}

void node_destroy(struct node *node)
{
	node_drop_name(node);
	FOR_EACH_PORT(port, node) {
		free(port->pkeys);
		free(port->counters);
		free(port->vendor.virtual_ports);
	}
	if (node->tables) {
		switch_empty_table(node);
		free(node->tables->held);
	}
	free(node->tasks);
	free(node->held);
	free(node->service);
	free(node->questions);
	free(node->discovery);
	free(node->tables);
	free(node->ports);
	free(node);
}

void fabric_free(struct fabric *fabric)
{
	index_clear(&fabric->nodes_by_guid);
	index_clear(&fabric->ports_by_guid);
	for (uint32_t i = 0; i < fabric->node_count; i++)
		node_destroy(fabric->nodes[i]);
	free(fabric->nodes);
	free(fabric->switches);
	free(fabric->names);
	free(fabric->blocks);
	free(fabric->by_lid);
	*fabric = (struct fabric){ 0 };
}

struct node *fabric_add_node(struct fabric *fabric, uint64_t guid, enum node_type type,
			     uint8_t port_count)
{
	if (fabric->node_count >= MAX_NODES || fabric->port_total + port_count > MAX_FABRIC_PORTS)
		return NULL;
	struct node *node = node_create(guid, type, port_count);

	node->index = fabric->node_count;
	node->names = fabric->names;
	*APPEND(fabric->nodes, fabric->node_count) = node;
	if (is_switch(node)) {
		node->tables->blocks = fabric->blocks;
		node->tables->index = fabric->switch_count;
		*APPEND(fabric->switches, fabric->switch_count) = node;
	}
	fabric->port_total += port_count;
	index_add(&fabric->nodes_by_guid, &node->guid);
	return node;
}

/* A lost cable is remembered at both ends or at neither. */
void port_forget_last_peer(struct port *port)
{
	if (port->last_peer)
		port->last_peer->last_peer = NULL;
	port->last_peer = NULL;
}

void fabric_remove_node(struct fabric *fabric, struct node *node)
{
	FOR_EACH_PORT(port, node) {
		port_disconnect(port);
		port_forget_last_peer(port);
		fabric_set_lid(fabric, port, 0, 0);
		fabric_set_port_guid(fabric, port, 0);
	}
	index_remove(&fabric->nodes_by_guid, &node->guid);
	fabric->port_total -= node->port_count;
	fabric->nodes[node->index] = fabric->nodes[--fabric->node_count];
	fabric->nodes[node->index]->index = node->index;
	if (is_switch(node)) {
		struct node *last = fabric->switches[--fabric->switch_count];

		last->tables->index = node->tables->index;
		fabric->switches[last->tables->index] = last;
	}
	node_destroy(node);
}

struct node *fabric_node(const struct fabric *fabric, uint64_t node_guid)
{
	uint64_t *key = index_find(&fabric->nodes_by_guid, node_guid);

	return key ? OWNER_OF(key, struct node, guid) : NULL;
}

struct port *fabric_port(const struct fabric *fabric, uint64_t port_guid)
{
	uint64_t *key = index_find(&fabric->ports_by_guid, port_guid);

	return key ? OWNER_OF(key, struct port, guid) : NULL;
}

void fabric_set_port_guid(struct fabric *fabric, struct port *port, uint64_t guid)
{
	if (port->guid)
		index_remove(&fabric->ports_by_guid, &port->guid);
	port->guid = guid;
	if (guid)
		index_add(&fabric->ports_by_guid, &port->guid);
}

void fabric_set_lid(struct fabric *fabric, struct port *port, uint16_t lid, uint8_t lmc)
{
	for (unsigned int i = 0; port->lid && i < 1U << port->lmc; i++)
		fabric->by_lid[port->lid + i] = NULL;
	port->lid = lid;
	port->lmc = lmc;
	for (unsigned int i = 0; lid && i < 1U << lmc; i++) {
		fabric->by_lid[lid + i] = port;
		if (lid + i > fabric->top_lid)
			fabric->top_lid = lid + i;
	}
}

void port_disconnect(struct port *port)
{
	struct port *peer = port->peer;

	if (!peer)
		return;
	port->peer = peer->peer = NULL;
	port->last_peer = peer;
	peer->last_peer = port;
}

void port_connect(struct port *a, struct port *b)
{
	port_disconnect(a);
	port_disconnect(b);
	port_forget_last_peer(a);
	port_forget_last_peer(b);
	a->peer = b;
	b->peer = a;
	if (a->node == b->node && is_switch(a->node))
		a->node->tables->has_had_loopback = true;
}

bool is_host(const struct node *node)
{
	static const char mark[] = "Aggregation Node";

	return !is_switch(node) && !node->vendor.aggregation &&
	       !memmem(node->description, SMP_DATA, mark, sizeof(mark) - 1);
}

bool switch_has_hosts(const struct node *sw)
{
	FOR_EACH_CABLE_PORT(port, sw)
		if (port->peer && is_host(port->peer->node))
			return true;
	return false;
}

const char *port_fault_text(enum port_fault fault)
{
	switch (fault) {
	case FAULT_NONE:
		break;
	case FAULT_UNRESPONSIVE_NEIGHBOUR:
		return "has a link to a node that does not answer";
	case FAULT_DUPLICATE_GUID:
		return "leads to a node whose GUID is zero or already in use";
	case FAULT_BAD_REPLY:
		return "gives or leads to answers that make no sense";
	case FAULT_REFUSED:
		return "refuses its settings";
	case FAULT_NO_LID:
		return "has no LID, as none is left that the switches can route";
	case FAULT_SMALL_TABLE:
		return "has a forwarding table too small for the LIDs in use";
	case FAULT_TOO_FAR:
		return "leads beyond 63 hops, or beyond the limit on nodes";
	}
	return "is in order";
}

struct port_numbering number_ports(const struct fabric *fabric)
{
	struct port_numbering numbering = { allocate(fabric->node_count, sizeof(size_t)), 0 };

	FOR_EACH_NODE(node, fabric) {
		numbering.first[node->index] = numbering.count;
		numbering.count += node->port_count + 1U;
	}
	return numbering;
}
