/* What a node holds when it is switched on. */
#include <string.h>

#include "tests/linux/fabric/fabric.h"

/* Traps, SL mapping, a system image GUID, extended speeds and CapabilityMask2. */
#define COMMON_CAPABILITIES (1 << 3 | 1 << 6 | 1 << 11 | 1 << 14 | 1 << 15)
/* Trap 144 for the mask and for the description, and ClientReregister. */
#define ADAPTER_CAPABILITIES (COMMON_CAPABILITIES | 1 << 22 | 1 << 25 | 1 << 26)
/* MulticastFDBTop. */
#define SWITCH_CAPABILITIES (COMMON_CAPABILITIES | 1 << 30)

static void reset_port(struct port *port)
{
	static const int values[][2] = {
		{ IB_PORT_STATE_F, DOWN },
		{ IB_PORT_PHYS_STATE_F, POLLING },
		{ IB_PORT_LINK_DOWN_DEF_F, POLLING },
		{ IB_PORT_LINK_WIDTH_SUPPORTED_F, 3 },
		{ IB_PORT_LINK_WIDTH_ENABLED_F, 3 },
		{ IB_PORT_LINK_WIDTH_ACTIVE_F, 2 },
		{ IB_PORT_LINK_SPEED_SUPPORTED_F, 7 },
		{ IB_PORT_LINK_SPEED_ENABLED_F, 7 },
		{ IB_PORT_LINK_SPEED_ACTIVE_F, 4 },
		{ IB_PORT_LINK_SPEED_EXT_SUPPORTED_F, 7 },
		{ IB_PORT_LINK_SPEED_EXT_ENABLED_F, 7 },
		{ IB_PORT_LINK_SPEED_EXT_ACTIVE_F, 4 },
		{ IB_PORT_MTU_CAP_F, 5 },
		{ IB_PORT_NEIGHBOR_MTU_F, 5 },
		{ IB_PORT_VL_CAP_F, 4 },
		{ IB_PORT_OPER_VLS_F, 4 },
		{ IB_PORT_VL_ARBITRATION_HIGH_CAP_F, 8 },
		{ IB_PORT_VL_ARBITRATION_LOW_CAP_F, 8 },
	};

	port->tables = (struct port_tables){ .pkeys = { 0xffff } };
	memset(port->lanes, 0, sizeof(port->lanes));
	for (size_t i = 0; i < sizeof(values) / sizeof(*values); i++)
		mad_set_field(port->tables.info, 0, values[i][0], values[i][1]);
}

void power_on(struct node *node)
{
	struct port *own = end_port(node);

	node->trap_due = 0;
	for (int i = 0; i <= port_count(node); i++)
		reset_port(&node->ports[i]);
	mad_set_field64(own->tables.info, 0, IB_PORT_GID_PREFIX_F, IB_DEFAULT_SUBN_PREFIX);
	SET(own, CAPMASK, is_switch(node) ? SWITCH_CAPABILITIES : ADAPTER_CAPABILITIES);
	SET(own, CAPMASK2, 1 << 4 | 1 << 5); /* 2x and HDR */
	SET(own, GUID_CAP, 1);
	SET(own, RESP_TIME_VAL, 16);
	if (!is_switch(node)) {
		SET(own, LID, PERMISSIVE);
		return;
	}
	SET(own, STATE, SWITCH_GET(node, ENHANCED_PORT0) ? INIT : ACTIVE);
	SET(own, PHYS_STATE, LINK_UP);
	SWITCH_SET(node, LINEAR_FDB_CAP, LIDS);
	SWITCH_SET(node, MCAST_FDB_CAP, MLIDS);
	SWITCH_SET(node, PARTITION_ENFORCE_CAP, PKEYS);
	SWITCH_SET(node, PARTITION_ENF_INB, 1);
	SWITCH_SET(node, PARTITION_ENF_OUTB, 1);
	SWITCH_SET(node, LINEAR_FDB_TOP, 0);
	SWITCH_SET(node, MCAST_FDB_TOP, 0);
	memset(node->lft, NO_ROUTE, sizeof(node->lft));
	memset(node->mft, 0, sizeof(node->mft));
}
