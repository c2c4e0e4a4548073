/* ClassPortInfo, and the records that only describe the fabric. */
#include "sm/sa/state.h"

enum {
	RESPONSE_TIME = 16, /* 4.096 us x 2^16: about a quarter of a second */
	NODE_RECORD_SIZE = 112,
	TABLE_RECORD_SIZE = 72, /* a LID, 6 bytes that say which block, and the block */
	PKEYS_PER_BLOCK = 32,
	GUIDS_PER_BLOCK = 8,
};

static int begin_class_port_info(struct query *query)
{
	uint32_t mask2 = UMAD_SA_CAP_MASK2_IS_MCAST_TOP_SUP | UMAD_SA_CAP_MASK2_IS_EXT_SPEEDS_SUP |
			 UMAD_SA_CAP_MASK2_IS_FULL_PORTINFO_REC_SUP |
			 UMAD_SA_CAP_MASK2_IS_PORT_INFO_CAPMASK2_MATCH_SUP | SA_CAP_SEND_ONLY_FULL |
			 SA_CAP_WIDTH_2X | SA_CAP_HDR | SA_CAP_NDR;
	struct umad_class_port_info info = {
		.base_ver = UMAD_BASE_VERSION,
		.class_ver = UMAD_SA_CLASS_VERSION,
		.cap_mask = htobe16(UMAD_SA_CAP_MASK_IS_UD_MCAST_SUP |
				    UMAD_SA_CAP_MASK_IS_MULTIPATH_SUP |
				    UMAD_SA_CAP_MASK_IS_PORTINFO_CAP_MASK_MATCH_SUP),
		.cap_mask2_resp_time = htobe32(mask2 << 5 | RESPONSE_TIME),
		.redir_qp = htobe32(1),
		.redir_qkey = htobe32(UMAD_QKEY),
	};

	if (query->mad.mad_hdr.method != UMAD_METHOD_GET)
		return UMAD_STATUS_ATTR_NOT_SUPPORTED;
	query_only(query, NULL);
	query_add(query, &info);
	return 0;
}

const struct record_type class_port_info_type = {
	.attribute = UMAD_ATTR_CLASS_PORT_INFO,
	.size = sizeof(struct umad_class_port_info),
	.begin = begin_class_port_info,
};

/* The ports that go by an end port's LID: itself, and on a switch all the others. */
static const struct port *last_port_at(const struct port *end)
{
	return is_switch(end->node) ? end + end->node->port_count : end;
}

/* Offers a record that is a LID, two bytes that say which, and then at `offset` the data. */
static void offer_part(struct query *query, const struct port *end, uint16_t which, size_t offset,
		       const void *data, size_t size)
{
	uint8_t record[TABLE_RECORD_SIZE] = { 0 };

	put_be(record, 2, end->lid);
	put_be(record + 2, 2, which);
	memcpy(record + offset, data, size);
	query_offer(query, record);
}

static int begin_node(struct query *query)
{
	enum { BY_PORT_GUID = 1 << 8 };
	uint64_t guid = field64(query->mad.data + 4, IB_NODE_PORT_GUID_F);

	if (query_has(query, BY_PORT_GUID) && !query_has(query, BY_LID))
		query_only(query, fabric_port(query->sa->fabric, guid));
	return 0;
}

static void visit_node(struct query *query, const struct port *port)
{
	uint8_t record[NODE_RECORD_SIZE] = { 0 }, *info = record + 4;

	put_be(record, 2, port->lid);
	memcpy(info, port->node->info, NODE_INFO_SIZE);
	set_field64(info, IB_NODE_PORT_GUID_F, port->guid);
	set_field(info, IB_NODE_LOCAL_PORT_F, port->number);
	memcpy(info + NODE_INFO_SIZE, port->node->description, SMP_DATA);
	query_offer(query, record);
}

const struct record_type node_type = {
	.attribute = UMAD_SA_ATTR_NODE_REC,
	.size = NODE_RECORD_SIZE,
	.widths = WIDTHS(16, 16, 8, 8, 8, 8, 64, 64, 64, 16, 16, 32, 8, 24, 512),
	.begins_with_lid = true,
	.begin = begin_node,
	.visit_port = visit_node,
};

#define PORT_INFO_OPTIONS (UINT64_C(1) << 2)
#define PORT_INFO_MASK (UINT64_C(1) << 7)
#define PORT_INFO_MASK2 (UINT64_C(1) << 53)

/* A bit of the modifier turns "has just these capabilities" into "has at least these". */
static bool has_capabilities(const struct query *query, const struct port *port, uint64_t component,
			     enum MAD_FIELDS name, unsigned int modifier_bit)
{
	if (!query_has(query, component))
		return true;
	uint32_t asked = field(query->mad.data + 4, name), held = field(port->info, name);

	if (be32toh(query->mad.mad_hdr.attr_mod) >> modifier_bit & 1)
		held &= asked;
	return held == asked && is_end_port(port);
}

static void visit_port_info(struct query *query, const struct port *end)
{
	for (const struct port *port = end; port <= last_port_at(end); port++)
		if (has_capabilities(query, port, PORT_INFO_MASK, IB_PORT_CAPMASK_F, 31) &&
		    has_capabilities(query, port, PORT_INFO_MASK2, IB_PORT_CAPMASK2_F, 30))
			offer_part(query, end, port->number << 8, 4, port->info, SMP_DATA);
}

const struct record_type port_info_type = {
	.attribute = UMAD_SA_ATTR_PORT_INFO_REC,
	.size = TABLE_RECORD_SIZE,
	.widths = WIDTHS(16, 8, 8, 64, 64, 16, 16, 32, 16, 16, 8, 8, 8, 8, 4, 4, 4, 4, 2, 3, 3, 4,
			 4, 4, 4, 4, 4, 8, 8, 8, 4, 4, 3, 5, 4, 1, 1, 1, 1, 16, 16, 16, 8, 1, 2, 5,
			 3, 5, 4, 4, 16, 8, 24, 16, 4, 4, 3, 5),
	.not_compared = PORT_INFO_OPTIONS | PORT_INFO_MASK | PORT_INFO_MASK2,
	.begins_with_lid = true,
	.visit_port = visit_port_info,
};

static void visit_switch_info(struct query *query, const struct port *port)
{
	if (is_switch(port->node))
		offer_part(query, port, 0, 4, port->node->tables->info, query->type->size - 4);
}

const struct record_type switch_info_type = {
	.attribute = UMAD_SA_ATTR_SWITCH_INFO_REC,
	.size = 24,
	.widths = WIDTHS(16, 16, 16, 16, 16, 16, 8, 8, 8, 5, 1, 2, 16, 16, 1, 1, 1, 1, 1, 11, 16),
	.begins_with_lid = true,
	.visit_port = visit_switch_info,
};

enum { LINK_TO_LID = 1 << 3 };

static void visit_links(struct query *query, const struct port *end)
{
	const struct port *asked = port_with_lid(query->sa, get_be(query->mad.data + 4, 2));

	for (const struct port *port = end; port <= last_port_at(end); port++) {
		const struct port *far = port->peer ? end_port_of(port->peer) : NULL;
		uint8_t far_lid[2];

		if (!far || !far->lid || (query_has(query, LINK_TO_LID) && far != asked) ||
		    !query_may_see(query, far))
			continue;
		put_be(far_lid, 2, far->lid);
		offer_part(query, end, port->number << 8 | port->peer->number, 4, far_lid, 2);
	}
}

const struct record_type link_type = {
	.attribute = UMAD_SA_ATTR_LINK_REC,
	.size = 8,
	.widths = WIDTHS(16, 8, 8, 16),
	.not_compared = LINK_TO_LID,
	.begins_with_lid = true,
	.visit_port = visit_links,
};

static void visit_lft(struct query *query, const struct port *port)
{
	const struct switch_tables *tables = port->node->tables;

	if (!tables)
		return;
	uint32_t top = field(tables->info, IB_SW_LINEAR_FDB_TOP_F);

	for (uint32_t lid = 0; lid < tables->lft_size && lid <= top; lid += ROUTE_BLOCK)
		offer_part(query, port, lid / ROUTE_BLOCK, 8, tables->lft[lid / ROUTE_BLOCK],
			   ROUTE_BLOCK);
}

const struct record_type lft_type = {
	.attribute = UMAD_SA_ATTR_LINEAR_FT_REC,
	.size = TABLE_RECORD_SIZE,
	.widths = WIDTHS(16, 16, 32, 512),
	.begins_with_lid = true,
	.visit_port = visit_lft,
};

static void visit_mft(struct query *query, const struct port *port)
{
	const struct multicast_switch *sw =
		port->node->tables ? port->node->tables->multicast : NULL;
	uint8_t data[SMP_DATA];

	for (unsigned int block = 0; sw && block < sw->block_count; block++)
		for (unsigned int position = 0; position < sw->positions; position++)
			if (mft_held(sw, block, position, data))
				offer_part(query, port, position << 12 | block, 8, data, SMP_DATA);
}

const struct record_type mft_type = {
	.attribute = UMAD_SA_ATTR_MCAST_FT_REC,
	.size = TABLE_RECORD_SIZE,
	.widths = WIDTHS(16, 4, 3, 9, 32, 512),
	.begins_with_lid = true,
	.visit_port = visit_mft,
};

/* The SM_Key is left out, whoever asks. */
static void visit_sm_info(struct query *query, const struct port *port)
{
	const struct peer_manager *peer = peer_at(query->sa->election, port);
	uint8_t info[SMP_DATA] = { 0 };

	if (port == query->sa->fabric->local) {
		sminfo_describe(query->sa->election, info);
	} else if (peer) {
		set_field64(info, IB_SMINFO_GUID_F, port->guid);
		set_field(info, IB_SMINFO_ACT_F, peer->activity);
		set_field(info, IB_SMINFO_PRIO_F, peer->priority);
		set_field(info, IB_SMINFO_STATE_F, peer->state);
	} else {
		return;
	}
	offer_part(query, port, 0, 4, info, sizeof(info));
}

const struct record_type sm_info_type = {
	.attribute = UMAD_SA_ATTR_SM_INFO_REC,
	.size = 32,
	.widths = WIDTHS(16, 16, 64, 64, 32, 4, 4),
	.begins_with_lid = true,
	.visit_port = visit_sm_info,
};

static int begin_pkey_table(struct query *query)
{
	return query->trusted ? 0 : SA_STATUS(REQ_DENIED);
}

static void offer_pkeys(struct query *query, const struct port *port)
{
	uint32_t capacity =
		is_end_port(port) ? field(port->node->info, IB_NODE_PARTITION_CAP_F)
				  : field(port->node->tables->info, IB_SW_PARTITION_ENFORCE_CAP_F);

	for (uint32_t first = 0; first < capacity && !query->status; first += PKEYS_PER_BLOCK) {
		uint8_t rest[4 + SMP_DATA] = { port->number };

		for (uint32_t i = 0; i < PKEYS_PER_BLOCK && first + i < port->pkey_count; i++)
			put_be(rest + 4 + 2 * i, 2, port->pkeys[first + i]);
		offer_part(query, end_port_of(port), first / PKEYS_PER_BLOCK, 4, rest,
			   sizeof(rest));
	}
}

static void visit_pkey_table(struct query *query, const struct port *end)
{
	for (const struct port *port = end; port <= last_port_at(end); port++)
		if (pkeys_are_known(port))
			offer_pkeys(query, port);
}

const struct record_type pkey_table_type = {
	.attribute = UMAD_SA_ATTR_PKEY_TABLE_REC,
	.size = TABLE_RECORD_SIZE,
	.widths = WIDTHS(16, 16, 8, 24, 512),
	.begins_with_lid = true,
	.begin = begin_pkey_table,
	.visit_port = visit_pkey_table,
};

/* A port has no GUID but its own, as we hand out no aliases. */
static void visit_guid_info(struct query *query, const struct port *port)
{
	uint32_t capacity = field(port->info, IB_PORT_GUID_CAP_F);

	for (uint32_t block = 0; !block || block * GUIDS_PER_BLOCK < capacity; block++) {
		uint8_t guid[8];

		put_be(guid, sizeof(guid), block ? 0 : port->guid);
		offer_part(query, port, block << 8, 8, guid, sizeof(guid));
	}
}

/*
 * Answers a Set or Delete with the block as it stands. mlx4 takes an empty entry for a refusal and
 * backs off to one request a minute, whereas it repeats one that failed every second for ever.
 */
static int leave_guids_unchanged(struct query *query)
{
	enum { BY_BLOCK = 1 << 1, BY_FIRST_GUID = 1 << 4, AT_BLOCK = 2, AT_GUIDS = 8 };
	const struct port *port = port_with_lid(query->sa, get_be(query->mad.data, 2));
	uint8_t record[TABLE_RECORD_SIZE] = { 0 }, block = query->mad.data[AT_BLOCK];

	if (!query_has(query, BY_LID) || !query_has(query, BY_BLOCK))
		return SA_STATUS(INSUF_COMPS);
	if (port != query->asker->port)
		return SA_STATUS(REQ_DENIED);
	if (!block && query_has(query, BY_FIRST_GUID))
		return SA_STATUS(REQ_INVALID);
	put_be(record, 2, port->lid);
	record[AT_BLOCK] = block;
	put_be(record + AT_GUIDS, 8, block ? 0 : port->guid);
	query_add(query, record);
	return 0;
}

static int decline_alias(struct query *query)
{
	int status = leave_guids_unchanged(query);

	if (status)
		return status;
	query->sa->context->totals.sa_refused++;
	sa_complain(
		query->sa, query->asker,
		"asks for alias GUIDs, but SR-IOV is not supported: its virtual functions stay down");
	return 0;
}

const struct record_type guid_info_type = {
	.attribute = UMAD_SA_ATTR_GUID_INFO_REC,
	.size = TABLE_RECORD_SIZE,
	.widths = WIDTHS(16, 8, 8, 32, 64, 64, 64, 64, 64, 64, 64, 64),
	.begins_with_lid = true,
	.visit_port = visit_guid_info,
	.set = decline_alias,
	.remove = leave_guids_unchanged,
};

/* The manager keeps no copy of the two tables below. An adapter's LID says which port is meant. */

static void offer_unread(struct query *query, const struct port *end, uint16_t which)
{
	offer_part(query, end, which, 0, "", 0);
	if (query->count > MAX_RECORDS_READ)
		query->status = SA_STATUS(NO_RESOURCES);
}

static void visit_sl_to_vl(struct query *query, const struct port *end)
{
	enum { BY_OUT_PORT = 1 << 2 };
	unsigned int last = end->node->port_count;

	if (!is_switch(end->node)) {
		offer_unread(query, end,
			     get_be(query->mad.data + 2, 2) & get_be(query->compared + 2, 2));
		return;
	}
	for (unsigned int out = 0; out <= last && !query->status; out++)
		if (!query_has(query, BY_OUT_PORT) || query->mad.data[3] == out)
			for (unsigned int in = 0; in <= last; in++)
				offer_unread(query, end, in << 8 | out);
}

static bool look_up_sl_to_vl(const uint8_t *record, const struct port *port,
			     struct request *request)
{
	request->attribute = UMAD_SM_ATTR_SLVL_TABLE;
	request->modifier = is_switch(port->node) ? get_be(record + 2, 2) : 0;
	return is_switch(port->node) || (port_capabilities(port) & CAP_SL_MAPPING);
}

const struct record_type sl_to_vl_type = {
	.attribute = UMAD_SA_ATTR_SLVL_REC,
	.size = 16,
	.widths = WIDTHS(16, 8, 8),
	.begins_with_lid = true,
	.visit_port = visit_sl_to_vl,
	.table_read = look_up_sl_to_vl,
};

static void visit_vl_arbitration(struct query *query, const struct port *end)
{
	enum { BY_PORT = 1 << 1, BLOCKS = 4 };

	for (const struct port *port = end; port <= last_port_at(end); port++) {
		bool unnumbered = !is_switch(end->node) && query_has(query, BY_PORT) &&
				  query->mad.data[2] == 0;

		for (unsigned int block = 1; block <= BLOCKS; block++)
			offer_unread(query, end, (unnumbered ? 0 : port->number) << 8 | block);
	}
}

static bool look_up_vl_arbitration(const uint8_t *record, const struct port *port,
				   struct request *request)
{
	enum { FIRST_HIGH_BLOCK = 3, ENTRIES_PER_BLOCK = 32 };
	unsigned int number = is_switch(port->node) ? record[2] : 0, block = record[3];
	enum MAD_FIELDS capacity = block < FIRST_HIGH_BLOCK ? IB_PORT_VL_ARBITRATION_LOW_CAP_F
							    : IB_PORT_VL_ARBITRATION_HIGH_CAP_F;

	request->attribute = UMAD_SM_ATTR_VL_ARB_TABLE;
	request->modifier = block << 16 | number;
	return number <= port->node->port_count &&
	       field(port[number].info, capacity) > (block - 1) % 2 * ENTRIES_PER_BLOCK;
}

const struct record_type vl_arbitration_type = {
	.attribute = UMAD_SA_ATTR_VL_ARB_REC,
	.size = TABLE_RECORD_SIZE,
	.widths = WIDTHS(16, 8, 8),
	.begins_with_lid = true,
	.visit_port = visit_vl_arbitration,
	.table_read = look_up_vl_arbitration,
};
