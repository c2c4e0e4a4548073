/* Every node's firmware: the subnet management agent, and a performance agent that counts 0. */
#include <string.h>

#include "tests/linux/fabric/fabric.h"

static int node_info(struct port *entry, uint8_t *data)
{
	struct node *node = entry->node;

	memset(data, 0, 64);
	mad_set_field(data, 0, IB_NODE_BASE_VERS_F, 1);
	mad_set_field(data, 0, IB_NODE_CLASS_VERS_F, 1);
	mad_set_field(data, 0, IB_NODE_TYPE_F, is_switch(node) ? IB_NODE_SWITCH : IB_NODE_CA);
	mad_set_field(data, 0, IB_NODE_NPORTS_F, port_count(node));
	mad_set_field64(data, 0, IB_NODE_SYSTEM_GUID_F, node->guid);
	mad_set_field64(data, 0, IB_NODE_GUID_F, node->guid);
	mad_set_field64(data, 0, IB_NODE_PORT_GUID_F, node->guid);
	mad_set_field(data, 0, IB_NODE_PARTITION_CAP_F, is_switch(node) ? 8 : PKEYS);
	mad_set_field(data, 0, IB_NODE_LOCAL_PORT_F, entry->number);
	mad_set_field(data, 0, IB_NODE_VENDORID_F, node->guid >> 40);
	return 0;
}

static int set_switch_info(struct node *node, uint8_t *wanted)
{
	static const int settings[] = { IB_SW_LINEAR_FDB_TOP_F, IB_SW_LIFE_TIME_F,
					IB_SW_MCAST_FDB_TOP_F };

	if (mad_get_field(wanted, 0, IB_SW_LINEAR_FDB_TOP_F) >= LIDS)
		return INVALID;
	for (size_t i = 0; i < sizeof(settings) / sizeof(*settings); i++)
		mad_set_field(node->switch_info, 0, settings[i],
			      mad_get_field(wanted, 0, settings[i]));
	if (mad_get_field(wanted, 0, IB_SW_STATE_CHANGE_F))
		SWITCH_SET(node, STATE_CHANGE, 0);
	return 0;
}

static struct port *port_named(struct node *node, unsigned number)
{
	if (number > (unsigned)port_count(node))
		return NULL;
	return number ? &node->ports[number] : end_port(node);
}

static int port_info(struct port *entry, struct port *port, bool is_set, uint8_t *data)
{
	int status = !port ? INVALID : is_set ? set_port_info(port, data) : 0;

	if (port)
		memcpy(data, port->tables.info, 64);
	mad_set_field(data, 0, IB_PORT_LOCAL_PORT_F, entry->number);
	return status;
}

/* Reads or writes a block of a table, which is NULL if there is no such block. */
static int block(void *table, size_t size, bool is_set, uint8_t *data)
{
	if (!table)
		return INVALID;
	if (is_set)
		memcpy(table, data, size);
	memset(data, 0, 64);
	memcpy(data, table, size);
	return 0;
}

static int pkey_table(struct port *port, unsigned number, bool is_set, uint8_t *data)
{
	if (!port || number >= (port->number ? PKEYS / 32 : 1))
		return INVALID;

	__be16 *keys = port->tables.pkeys + 32 * number;
	bool changes = is_set && memcmp(keys, data, 64) != 0;

	block(keys, port->number ? 64 : 16, is_set, data);
	if (changes)
		tell_driver(port, NEW_PKEYS);
	return 0;
}

static int switch_attribute(struct node *node, int attribute, uint32_t modifier, bool is_set,
			    uint8_t *data)
{
	unsigned position = modifier >> 28, mlid = (modifier & 0x1ff) * 32;
	int status;

	switch (attribute) {
	case UMAD_SM_ATTR_SWITCH_INFO:
		status = is_set ? set_switch_info(node, data) : 0;
		memcpy(data, node->switch_info, 64);
		return status;
	case UMAD_SM_ATTR_LINEAR_FT:
		return block(modifier < LIDS / 64 ? node->lft + 64 * modifier : NULL, 64, is_set,
			     data);
	case UMAD_SM_ATTR_MCAST_FT:
		return block(position < POSITIONS && mlid < MLIDS ? node->mft[position] + mlid
								  : NULL,
			     64, is_set, data);
	}
	return UNSUPPORTED;
}

static int subnet_attribute(struct port *entry, int attribute, uint32_t modifier, bool is_set,
			    uint8_t *data)
{
	struct node *node = entry->node;
	struct port *port = is_switch(node) ? port_named(node, modifier & 0xff) : entry;
	unsigned upper = modifier >> 16, input = is_switch(node) ? modifier >> 8 : 0;
	uint64_t guid = htobe64(node->guid);

	switch (attribute) {
	case UMAD_SM_ATTR_NODE_INFO:
		return is_set ? UNSUPPORTED : node_info(entry, data);
	case UMAD_SM_ATTR_NODE_DESC:
		return is_set ? UNSUPPORTED : block(node->description, 64, false, data);
	case UMAD_SM_ATTR_GUID_INFO:
		return block(modifier ? NULL : &guid, 8, false, data);
	case UMAD_SM_ATTR_PORT_INFO:
		return port_info(entry, port_named(node, modifier & 0x7fffffff), is_set, data);
	case UMAD_SM_ATTR_PKEY_TABLE:
		return pkey_table(is_switch(node) ? port_named(node, upper) : entry,
				  modifier & 0xffff, is_set, data);
	case UMAD_SM_ATTR_SLVL_TABLE:
		return block(port && input <= SWITCH_PORTS ? port->lanes[input] : NULL, 8, is_set,
			     data);
	case UMAD_SM_ATTR_VL_ARB_TABLE:
		return block(port && (upper == 1 || upper == 3) ? port->arbitration[upper] : NULL,
			     16, is_set, data);
	}
	return is_switch(node) ? switch_attribute(node, attribute, modifier, is_set, data)
			       : UNSUPPORTED;
}

static int performance_attribute(int attribute, uint8_t *data)
{
	if (attribute == UMAD_ATTR_CLASS_PORT_INFO)
		return block((uint8_t[]){ 1, 1, 0x12, 0, 0, 0, 0, 16 }, 8, false, data);
	if (attribute != IB_GSI_PORT_COUNTERS && attribute != IB_GSI_PORT_COUNTERS_EXT)
		return UNSUPPORTED;
	memset(data + 4, 0, MAD_BYTES - IB_PC_DATA_OFFS - 4);
	return 0;
}

/* Turns a request into its reply, and says whether there is one. */
bool answer(struct port *entry, uint8_t *mad)
{
	struct node *node = entry->node;
	struct umad_smp *smp = (struct umad_smp *)mad;
	int attribute = be16toh(smp->attr_id), status = UNSUPPORTED;
	uint32_t modifier = be32toh(smp->attr_mod);
	bool is_set = smp->method == UMAD_METHOD_SET;
	bool is_directed = smp->mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE;

	if (smp->method == UMAD_METHOD_TRAP_REPRESS && smp->tid == node->trap.tid)
		node->trap_due = 0;
	if (!is_set && smp->method != UMAD_METHOD_GET)
		return false;
	if (is_directed || smp->mgmt_class == UMAD_CLASS_SUBN_LID_ROUTED)
		status = subnet_attribute(entry, attribute, modifier, is_set, smp->data);
	else if (smp->mgmt_class == UMAD_CLASS_PERF_MGMT)
		status = performance_attribute(attribute, smp->data);
	if (is_set || status)
		note(node, "%s %s %#x modifier %#x status %#x", status ? "refused" : "took",
		     is_set ? "Set" : "Get", attribute, modifier, status);
	smp->method = UMAD_METHOD_GET_RESP;
	smp->status = htobe16(status | (is_directed ? UMAD_SMP_DIRECTION : 0));
	return true;
}
