/* What a fabric has: nodes, ports, cables and tables. The daemon and ibsmquery share it. */
#pragma once

#include "mad/speed.h"
#include "mad/wire.h"
#include "routing/router.h"
#include "sm/base/index.h"
#include "sm/fabric/vendor.h"

enum {
	MAX_NODES = 100000, /* twice as many as there are LIDs, as departed nodes count */
	MAX_FABRIC_PORTS = 1000000,
	NAME_SIZE = 65,
	NODE_INFO_SIZE = 40,
};

enum node_type { NODE_ADAPTER = 1, NODE_SWITCH, NODE_ROUTER };

/* Why a port that has a link is not in service. */
enum port_fault {
	FAULT_NONE,
	FAULT_UNRESPONSIVE_NEIGHBOUR,
	FAULT_DUPLICATE_GUID, /* the neighbour's GUID is 0, or belongs to another node */
	FAULT_BAD_REPLY,
	FAULT_REFUSED, /* it would not take its settings */
	FAULT_NO_LID,
	FAULT_SMALL_TABLE, /* port 0 of a switch that cannot hold all LIDs */
	FAULT_TOO_FAR, /* beyond the reach of a directed route, or the limit on nodes */
};

/* Times are whole seconds since the manager started, plus one. */
struct flapping {
	uint32_t lost_at[2]; /* the latest first */
	uint32_t held_until;
	uint32_t holds;
};

/* An "end port" is one with a LID: any port of an adapter or router, and port 0 of a switch. */
struct port {
	/* What a walk over the cables needs comes first, to share a cache line. */
	struct node *node;
	struct port *peer; /* NULL without a link; itself for a loopback plug */
	uint16_t lid; /* end ports: the one it has, or is being given */
	uint8_t lmc;
	uint8_t number;
	uint8_t state; /* enum port_state */
	uint8_t fault; /* enum port_fault */
	struct link_rate rate;
	bool drained; /* by the operator; on port 0 of a switch, the whole switch */
	bool disabled; /* by the operator, and then it is drained too */
	bool held_down; /* for flapping */
	uint16_t pkey_count;
	uint32_t link_losses;
	struct vendor_port vendor;
	uint8_t info[SMP_DATA]; /* PortInfo as last read or written, without its M_Key */
	uint64_t guid; /* end ports */
	uint16_t *pkeys; /* its P_Key table, without the empty slots at the end */
	struct port *last_peer; /* where a link that is gone used to lead */
	struct port_counters *counters; /* NULL until first polled; one allocation */
	struct flapping flapping;
};

struct switch_tables {
	uint8_t info[SMP_DATA]; /* SwitchInfo as last read or written */
	const uint8_t **lft; /* the forwarding table in force, by block; see tables.c */
	struct index *blocks; /* its fabric's */
	uint32_t lft_size; /* a whole number of blocks; other LIDs are dropped */
	uint32_t index; /* in the fabric's list of switches */
	uint32_t route_index; /* in the graph that was last built */
	bool is_outdated; /* its part of the manager's last graph; see fabric_graph_update */
	bool has_had_loopback; /* a cable has led back into it */
	bool running; /* it has an Active link, so its tables may be carrying traffic */

	/* What layers of the manager keep for the switch; NULL in ibsmquery. */
	struct switch_held *held; /* sm/held; freed with the node */
	struct multicast_switch *multicast; /* sm/mcast; freed by multicast_switch_gone */
};

struct node {
	uint64_t guid;
	uint8_t type; /* enum node_type */
	uint8_t port_count;
	bool present; /* reachable now; departed nodes are remembered until forgotten */
	bool unresponsive; /* its link is up, but it has stopped answering */
	uint32_t index; /* in the fabric's list */
	struct port *ports; /* 0 to port_count; an adapter's or router's port 0 is unused */
	struct switch_tables *tables; /* switches */
	uint8_t description[SMP_DATA]; /* as it came: any bytes, perhaps with no end */
	uint8_t info[NODE_INFO_SIZE]; /* NodeInfo, as read through any one port */
	char name[NAME_SIZE]; /* safe to print: from the name map, description or GUID */
	bool is_nameless; /* so `name` is its GUID */
	struct index *names; /* its fabric's; NULL if it belongs to none */
	struct vendor_node vendor;

	/*
	 * What layers of the manager keep for the node and its ports; NULL in ibsmquery. Each is
	 * one allocation, which is freed with the node.
	 */
	struct node_tasks *tasks; /* sm/smp */
	struct port_held *held; /* sm/held */
	struct port_service *service; /* sm/sa */
	struct port_questions *questions; /* sm/vendor */
	struct node_discovery *discovery; /* sm/discover */
};

struct fabric {
	struct node **nodes, **switches; /* the switches are among the nodes too */
	uint32_t node_count, switch_count, port_total;
	struct index nodes_by_guid, ports_by_guid;
	struct index *names; /* how many nodes bear each; see names.c */
	struct index *blocks; /* of all forwarding tables, by their content */
	struct port **by_lid; /* LID_LIMIT entries; a departed port keeps its LIDs */
	uint16_t top_lid;
	uint16_t inherited_top; /* the highest LinearFDBTop among the running switches taken over */
	uint64_t subnet_prefix;
	uint64_t lft_serial; /* rises whenever a block of some LFT is written */
	struct port *local; /* the manager's own port, if known */
};

#define FOR_EACH_NODE(each, fabric) \
	for (struct node *each = fabric_node_at(fabric, 0); each; \
	     (each) = fabric_node_at(fabric, (each)->index + 1))

/* The body may add nodes, but not remove any. */
#define FOR_EACH_SWITCH(each, fabric) \
	for (struct node *each = fabric_switch_at(fabric, 0); each; \
	     (each) = fabric_switch_at(fabric, (each)->tables->index + 1))

/* All ports that exist: from 0 on a switch, otherwise from 1. */
#define FOR_EACH_PORT(each, of) \
	for (struct port *each = (of)->ports + !is_switch(of); \
	     (each) <= (of)->ports + (of)->port_count; (each)++)

#define FOR_EACH_END_PORT(each, of) \
	for (struct port *each = (of)->ports + !is_switch(of); \
	     (each) <= (of)->ports + (is_switch(of) ? 0 : (of)->port_count); (each)++)

#define FOR_EACH_CABLE_PORT(each, of) \
	for (struct port *each = (of)->ports + 1; (each) <= (of)->ports + (of)->port_count; \
	     (each)++)

void fabric_init(struct fabric *fabric);
void fabric_free(struct fabric *fabric);

/* A node that belongs to no fabric. */
struct node *node_create(uint64_t guid, enum node_type type, uint8_t port_count);
void node_destroy(struct node *node);

/* The GUID must be new. NULL past MAX_NODES or MAX_FABRIC_PORTS. */
struct node *fabric_add_node(struct fabric *fabric, uint64_t guid, enum node_type type,
			     uint8_t port_count);

/* Frees it. The last node takes its place in the list. */
void fabric_remove_node(struct fabric *fabric, struct node *node);

struct node *fabric_node(const struct fabric *fabric, uint64_t node_guid);
struct port *fabric_port(const struct fabric *fabric, uint64_t port_guid);
void fabric_set_port_guid(struct fabric *fabric, struct port *port, uint64_t guid);

/* The range must fit and be no other port's; LID 0 takes the port's LIDs away. */
void fabric_set_lid(struct fabric *fabric, struct port *port, uint16_t lid, uint8_t lmc);

/* Records a cable, in place of any that either port had. */
void port_connect(struct port *a, struct port *b);
void port_disconnect(struct port *port);
void port_forget_last_peer(struct port *port);

/* Adapters and routers, but not the aggregation node inside a switch. */
bool is_host(const struct node *node);

bool switch_has_hosts(const struct node *sw);

/* tables.c */

/* Grows the table to hold at least that many LIDs; new entries drop. */
void switch_grow_table(struct node *sw, uint32_t lids);
void switch_empty_table(struct node *sw);

/* Both grow it as far as they need. A pointer to the old block is of no more use. */
void switch_set_block(struct node *sw, uint32_t block, const uint8_t *ports);
void switch_set_port(struct node *sw, unsigned int lid, uint8_t port);

/* names.c */

struct label {
	char text[NAME_SIZE + sizeof(" (0x0123456789abcdef)[254]")];
};

/* Names it `mapped_name` if that is not NULL, or else by its description. */
void node_set_name(struct node *node, const char *mapped_name);
void node_drop_name(struct node *node);

/* Another node has it too, or it reads as something else. A switch keeps its name against a host.
 */
bool name_is_ambiguous(const struct node *node);

/*
 * For people: "leaf1", and "leaf1[7]" but for port 0 and an adapter's only port. An ambiguous name
 * is followed by the node's GUID, and ibsmquery takes the whole label back.
 */
struct label node_label(const struct node *node);
struct label port_label(const struct port *port);

/* The same without a GUID, for JSON that has it beside the name. */
struct label port_name(const struct port *port);

/* "leaf1" for "MF0;leaf1:MQM8700/U1". */
struct label shortened_name(const char *name);

static inline struct label short_name(const struct node *node)
{
	return shortened_name(node->name);
}

const char *port_fault_text(enum port_fault fault);

static inline struct node *fabric_node_at(const struct fabric *fabric, uint32_t index)
{
	return index < fabric->node_count ? fabric->nodes[index] : NULL;
}

static inline struct node *fabric_switch_at(const struct fabric *fabric, uint32_t index)
{
	return index < fabric->switch_count ? fabric->switches[index] : NULL;
}

static inline struct port *fabric_port_at_lid(const struct fabric *fabric, unsigned int lid)
{
	return lid < LID_LIMIT ? fabric->by_lid[lid] : NULL;
}

static inline bool is_switch(const struct node *node)
{
	return node->type == NODE_SWITCH;
}

static inline bool is_end_port(const struct port *port)
{
	return is_switch(port->node) == (port->number == 0);
}

/* Port 0 of a switch that is not enhanced has no link state, no lanes and no tables. */
static inline bool is_base_port_0(const struct port *port)
{
	return !port->number && !field(port->node->tables->info, IB_SW_ENHANCED_PORT0_F);
}

/* The port that holds this one's LID, keys and capabilities. */
static inline struct port *end_port_of(const struct port *port)
{
	return &port->node->ports[is_switch(port->node) ? 0 : port->number];
}

static inline uint64_t port_capabilities(const struct port *port)
{
	return capabilities_in(end_port_of(port)->info);
}

/* Where the port's cable leads, or last led. */
static inline struct port *far_end(const struct port *port)
{
	return port->peer ? port->peer : port->last_peer;
}

/* Its cable is being worked on: one of the two ends is drained, or the switch that it is in. */
static inline bool is_in_maintenance(const struct port *port)
{
	const struct port *far = far_end(port) ? far_end(port) : port;

	return port->drained || port->node->ports[0].drained || far->drained ||
	       far->node->ports[0].drained;
}

enum { PHYSICAL_POLLING = 2, PHYSICAL_DISABLED = 3 };

static inline bool shows_disabled(const struct port *port)
{
	return field(port->info, IB_PORT_PHYS_STATE_F) == PHYSICAL_DISABLED;
}

/* A cable between two different switches. */
static inline bool is_switch_link(const struct port *port)
{
	return port->peer && port->peer->node != port->node && is_switch(port->node) &&
	       is_switch(port->peer->node);
}

/* A switch port whose cable leads to an adapter or a router. */
static inline bool faces_host(const struct port *port)
{
	return !is_end_port(port) && port->peer && !is_switch(port->peer->node);
}

static inline bool link_is_active(const struct port *port)
{
	return port->peer && port->state == PORT_ACTIVE && port->peer->state == PORT_ACTIVE;
}

/* An end port that may be carrying traffic. */
static inline bool is_live(const struct port *port)
{
	return port->number ? port->state == PORT_ACTIVE : port->node->tables->running;
}

/* An end port that is part of the fabric now. */
static inline bool is_attached(const struct port *port)
{
	return is_end_port(port) && port->node->present && (port->number == 0 || port->peer);
}

/* An end port that has yet to show which LID it holds, and which may be carrying traffic. */
static inline bool lid_is_unread(const struct port *port)
{
	return port->node->unresponsive && port->state == PORT_UNKNOWN;
}

/* One more than the highest LID that the switch can route. A LinearFDBCap of 0 is no limit. */
static inline uint32_t switch_lid_capacity(const struct node *sw)
{
	uint32_t capacity = field(sw->tables->info, IB_SW_LINEAR_FDB_CAP_F);

	return capacity && capacity < LID_LIMIT ? capacity : LID_LIMIT;
}

/* For a walk over all cables of a large fabric, where each far end is a miss in the cache. */
static inline void node_prefetch_peers(const struct node *node)
{
	FOR_EACH_CABLE_PORT(port, node) {
		if (port->peer) {
			__builtin_prefetch(port->peer);
			__builtin_prefetch(&port->peer->vendor.marks);
		}
	}
}

static inline uint8_t switch_port_for(const struct node *sw, unsigned int lid)
{
	return lid < sw->tables->lft_size ? sw->tables->lft[lid / ROUTE_BLOCK][lid % ROUTE_BLOCK]
					  : ROUTE_NO_PORT;
}

/* Numbers all ports of a fabric from 0, for arrays by port. Free `first`. */
struct port_numbering {
	size_t *first, count;
};

struct port_numbering number_ports(const struct fabric *fabric);

static inline size_t port_index(const struct port_numbering *numbering, const struct port *port)
{
	return numbering->first[port->node->index] + port->number;
}
