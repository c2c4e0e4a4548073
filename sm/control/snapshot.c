/* Writes a snapshot. No key but the P_Keys and Q_Keys, which hosts can ask for, goes into it. */
#include "sm/control/snapshot.h"

#include <sys/param.h>

#include "sm/base/memory.h"
#include "sm/intent/partitions.h"
#include "sm/policy/policy.h"
#include "sm/sa/groups.h"
#include "sm/sweep/status.h"

enum { SLICE = 128 << 10 };

static void *add_record(struct buffer *out, size_t size)
{
	return memset(buffer_extend(out, size), 0, size);
}

static void put_text(uint8_t *to, size_t size, const char *text)
{
	memcpy(to, text, strnlen(text, size));
}

static void write_status(struct buffer *out, const struct sm *sm)
{
	buffer_add_json(out, status_json(sm));
}

static void write_events(struct buffer *out, const struct sm *sm)
{
	const struct history *history = &sm_context(sm)->history;

	for (size_t i = 0; i < history->count; i++)
		buffer_add_json(out, event_json(&history->events[i]));
}

static void write_nodes(struct buffer *out, const struct sm *sm)
{
	FOR_EACH_NODE(node, &sm_context(sm)->fabric) {
		struct node_record *record = add_record(out, sizeof(*record));

		PUT(record->guid, node->guid);
		record->type = node->type;
		record->port_count = node->port_count;
		record->flags =
			node->present * NODE_PRESENT | node->unresponsive * NODE_UNRESPONSIVE;
		if (is_switch(node) && field(node->tables->info, IB_SW_ENHANCED_PORT0_F))
			record->flags |= NODE_ENHANCED_PORT0;
		memcpy(record->info, node->info, sizeof(record->info));
		memcpy(record->description, node->description, sizeof(record->description));
		put_text(record->name, sizeof(record->name), node->name);
	}
}

static void fill_port(struct port_record *record, const struct port *port)
{
	const struct port *far = far_end(port);

	PUT(record->guid, port->guid);
	PUT(record->lid, port->lid);
	record->lmc = port->lmc;
	fields_put(port_fields, record, port);
	if (port->rate.speed == FDR10)
		record->speed = QDR;
	record->flags |= port->drained * PORT_DRAINED | port->disabled * PORT_DISABLED |
			 port->held_down * PORT_HELD_DOWN;
	if (far) {
		record->flags |= port->peer ? PORT_LINKED : PORT_LOST_LINK;
		PUT(record->far_node, far->node->index);
		record->far_port = far->number;
	}
}

/* A port that left before the last takeover has its LID only in guid2lid. */
static void fill_kept_lid(struct port_record *record, const struct context *context,
			  const struct port *port)
{
	if (!port->guid || port->lid || is_attached(port))
		return;
	unsigned int lid = guid2lid_find(&context->stored.lids, port->guid);

	if (!context->fabric.by_lid[lid])
		PUT(record->lid, lid);
}

static void write_ports(struct buffer *out, const struct sm *sm)
{
	const struct context *context = sm_context(sm);

	FOR_EACH_NODE(node, &context->fabric) {
		node_prefetch_peers(node);
		FOR_EACH_PORT(port, node) {
			struct port_record *record = add_record(out, sizeof(*record));

			record->flags = port == context->fabric.local ? PORT_LOCAL : 0;
			fill_port(record, port);
			fill_kept_lid(record, context, port);
		}
	}
}

static void write_partitions(struct buffer *out, const struct sm *sm)
{
	const struct partition *partition;

	for (size_t i = 0; (partition = policy_partition_at(sm_policy(sm), i)); i++) {
		struct partition_record *record = add_record(out, sizeof(*record));

		put_text(record->name, sizeof(record->name), partition->name);
		PUT(record->pkey, partition->pkey);
		record->sl = partition->sl;
	}
}

static void add_line(struct buffer *out, const char *text)
{
	size_t size = strlen(text);
	uint8_t *line = buffer_extend(out, size + 1);

	memcpy(line, text, size + 1);
	line[size] = '\n';
}

/* A line has the partitions that are no tenants. Then each record has two: its key and its value.
 */
static void write_policy(struct buffer *out, const struct sm *sm)
{
	const struct intent *intent = sm_context(sm)->intent;
	const char *stored = partitions_stored(intent);
	char *found =
		partitions_are_none(stored) ? partitions_text(policy_base(sm_policy(sm))) : NULL;

	add_line(out, found ? found : stored);
	free(found);
	for (enum record_kind kind = RECORD_TENANT; kind <= RECORD_MEMBER; kind++) {
		FOR_EACH_RECORD(record, intent, kind) {
			add_line(out, record->key);
			add_line(out, record->value);
		}
	}
}

static void write_jobs(struct buffer *out, const struct sm *sm)
{
	FOR_EACH_RECORD(record, sm_context(sm)->intent, RECORD_JOB)
		add_line(out, record->value);
}

static void write_cabling(struct buffer *out, const struct sm *sm)
{
	const struct config *config = sm_context(sm)->config;

	if (config->sheet)
		memcpy(buffer_extend(out, config->sheet_size), config->sheet, config->sheet_size);
}

static void write_groups(struct buffer *out, const struct sm *sm)
{
	FOR_EACH_GROUP(group, sm_sa(sm)) {
		struct group_record *record = add_record(out, sizeof(*record));

		memcpy(record->mgid, group->record.mgid, sizeof(record->mgid));
		PUT(record->mlid, be16toh(group->record.mlid));
		PUT(record->pkey, be16toh(group->record.pkey));
		PUT(record->qkey, be32toh(group->record.qkey));
		record->mtu = without_selector(group->record.mtu);
		record->rate = without_selector(group->record.rate);
		record->sl = group_sl(group);
		PUT(record->member_count, group->member_count);
	}
}

static void write_members(struct buffer *out, const struct sm *sm)
{
	const struct membership *member;

	FOR_EACH_GROUP(group, sm_sa(sm)) {
		LIST_FOREACH(member, &group->members, in_group) {
			struct member_record *record = add_record(out, sizeof(*record));

			PUT(record->port_guid, member->port->guid);
			record->join_state = member->state;
		}
	}
}

static void fill_virtual_ports(struct vendor_record *record, const struct virtual_ports *found)
{
	record->flags |= found->enabled * VENDOR_VIRTUALIZED;
	fields_put(virtual_ports_fields, record, found);
}

static void write_vendor(struct buffer *out, const struct sm *sm)
{
	FOR_EACH_NODE(node, &sm_context(sm)->fabric) {
		struct vendor_node of_node = node->vendor;

		FOR_EACH_PORT(port, node) {
			if (!of_node.aggregation && !of_node.adaptive_modes &&
			    !port->vendor.marks && !port->vendor.virtual_ports)
				continue;
			struct vendor_record *record = add_record(out, sizeof(*record));

			PUT(record->node, node->index);
			record->port = port->number;
			record->flags = of_node.aggregation * VENDOR_AGGREGATION |
					of_node.rewritten * VENDOR_REWRITTEN;
			record->marks = port->vendor.marks;
			record->adaptive_modes = of_node.adaptive_modes;
			if (port->vendor.virtual_ports)
				fill_virtual_ports(record, port->vendor.virtual_ports);
			of_node = (struct vendor_node){ 0 };
		}
	}
}

static void write_firmware(struct buffer *out, const struct sm *sm)
{
	FOR_EACH_NODE(node, &sm_context(sm)->fabric) {
		const struct firmware *firmware = &node->vendor.firmware;

		if (!firmware->version[0])
			continue;
		struct firmware_record *record = add_record(out, sizeof(*record));

		PUT(record->node, node->index);
		for (size_t i = 0; i < COUNT(record->version); i++)
			PUT(record->version[i], firmware->version[i]);
		put_text(record->psid, sizeof(record->psid), firmware->psid);
	}
}

static void write_table(struct buffer *out, const struct node *node)
{
	const struct switch_tables *tables = node->tables;

	for (uint32_t block = 0; tables && block < tables->lft_size / ROUTE_BLOCK; block++)
		memcpy(buffer_extend(out, ROUTE_BLOCK), tables->lft[block], ROUTE_BLOCK);
}

static void fill_counters(struct counters_record *record, const struct port_counters *counters,
			  uint32_t now_ms)
{
	fields_put(counters_fields, record, counters);
	record->flags &= ~COUNTERS_WIDE_ERRORS;
	PUT(record->age_ms, now_ms - counters->read_ms);
	for (int age = 0; age < READINGS; age++) {
		struct reading_record *reading = &record->reading[age];

		PUT(reading->wait, MIN(counters->wait[age], UINT32_MAX));
		for (int i = 0; i < ERROR_COUNTERS; i++)
			PUT(reading->errors[i],
			    MIN(counters->errors[age][i], narrow_counter_top(i)));
	}
}

static void write_counters(struct buffer *out, const struct node *node, uint64_t now)
{
	FOR_EACH_CABLE_PORT(port, node) {
		if (!port->counters)
			continue;
		struct counters_record *record = add_record(out, sizeof(*record));

		record->port = port->number;
		fill_counters(record, port->counters, (uint32_t)(now / MILLISECONDS));
	}
}

static void write_wide_counters(struct buffer *out, const struct node *node)
{
	FOR_EACH_CABLE_PORT(port, node) {
		const struct port_counters *counters = port->counters;

		if (!counters || !(counters->flags & COUNTERS_WIDE_ERRORS))
			continue;
		struct wide_counters_record *record = add_record(out, sizeof(*record));

		record->port = port->number;
		for (int age = 0; age < READINGS; age++) {
			PUT(record->reading[age].wait, counters->wait[age]);
			for (int i = 0; i < ERROR_COUNTERS; i++)
				PUT(record->reading[age].errors[i], counters->errors[age][i]);
		}
	}
}

static void write_pkeys(struct buffer *out, const struct node *node)
{
	FOR_EACH_PORT(port, node) {
		for (unsigned int i = 0; is_end_port(port) && i < port->pkey_count; i++) {
			struct pkey_record *record = add_record(out, sizeof(*record));

			record->port = port->number;
			PUT(record->pkey, port->pkeys[i]);
		}
	}
}

static void write_port_info(struct buffer *out, const struct node *node)
{
	const size_t size = sizeof(struct port_info_record);

	FOR_EACH_PORT(port, node)
		memcpy(buffer_extend(out, size), port->info + M_KEY_SIZE, size);
}

/* Returns where the records will start. */
static size_t open_section(struct buffer *out)
{
	add_record(out, sizeof(struct section_header));
	return out->size;
}

/* An empty section is left out. */
static void close_section(struct buffer *out, size_t start, enum section section, uint64_t guid)
{
	const struct section_format *format = &section_formats[section];
	struct section_header *header = (struct section_header *)(out->bytes + start) - 1;

	put_text(header->name, sizeof(header->name), format->name);
	PUT(header->node_guid, guid);
	PUT(header->record_size, format->record_size);
	PUT(header->record_count, (out->size - start) / format->record_size);
	if (out->size == start)
		out->size -= sizeof(*header);
}

void snapshot_begin(struct snapshot_writer *writer, const struct sm *sm, unsigned int sections,
		    uint64_t only_guid, struct buffer *out)
{
	static void (*const writers[SECTION_TABLE])(struct buffer *, const struct sm *) = {
		[SECTION_STATUS] = write_status,         [SECTION_EVENTS] = write_events,
		[SECTION_NODES] = write_nodes,           [SECTION_PORTS] = write_ports,
		[SECTION_PARTITIONS] = write_partitions, [SECTION_GROUPS] = write_groups,
		[SECTION_MEMBERS] = write_members,       [SECTION_VENDOR] = write_vendor,
		[SECTION_POLICY] = write_policy,         [SECTION_JOBS] = write_jobs,
		[SECTION_CABLING] = write_cabling,       [SECTION_FIRMWARE] = write_firmware,
	};
	struct snapshot_header *header = add_record(out, sizeof(*header));

	if (sections & SECTION(PORTS))
		sections |= SECTION(VENDOR);
	if (sections & SECTION(PARTITIONS))
		sections |= SECTION(POLICY);
	if ((sections & SECTION(TABLE)) && !only_guid)
		sections |= SECTION(JOBS);
	if ((sections & SECTION(PORT_INFO)) && !only_guid)
		sections |= SECTION(CABLING) | SECTION(FIRMWARE);
	if (sections & SECTION(COUNTERS))
		sections |= SECTION(WIDE_COUNTERS);
	put_text(header->magic, sizeof(header->magic), SNAPSHOT_MAGIC);
	PUT(header->version, SNAPSHOT_VERSION);
	for (enum section section = 0; section < SECTION_TABLE; section++) {
		size_t start = open_section(out);

		if (sections >> section & 1)
			writers[section](out, sm);
		close_section(out, start, section, 0);
	}
	*writer = (struct snapshot_writer){ .sections = sections,
					    .lft_serial = sm_context(sm)->fabric.lft_serial };
	if (only_guid)
		*APPEND(writer->guids, writer->guid_count) = only_guid;
	else if (sections >> SECTION_TABLE)
		FOR_EACH_NODE(node, &sm_context(sm)->fabric)
			*APPEND(writer->guids, writer->guid_count) = node->guid;
}

static void write_node_sections(struct buffer *out, const struct sm *sm, const struct node *node,
				unsigned int sections)
{
	for (enum section section = SECTION_TABLE; section < SECTION_END; section++) {
		if (!(sections >> section & 1))
			continue;
		size_t start = open_section(out);

		if (section == SECTION_TABLE)
			write_table(out, node);
		else if (section == SECTION_COUNTERS)
			write_counters(out, node, sm_context(sm)->now);
		else if (section == SECTION_WIDE_COUNTERS)
			write_wide_counters(out, node);
		else if (section == SECTION_PKEYS)
			write_pkeys(out, node);
		else
			write_port_info(out, node);
		close_section(out, start, section, node->guid);
	}
}

bool snapshot_continue(struct snapshot_writer *writer, const struct sm *sm, struct buffer *out)
{
	for (; writer->next < writer->guid_count; writer->next++) {
		const struct node *node =
			fabric_node(&sm_context(sm)->fabric, writer->guids[writer->next]);

		if (out->size >= SLICE)
			return true;
		if (node)
			write_node_sections(out, sm, node, writer->sections);
	}
	size_t start = open_section(out);
	struct end_record *end = add_record(out, sizeof(*end));

	end->tables_changed = (writer->sections & SECTION(TABLE)) &&
			      sm_context(sm)->fabric.lft_serial != writer->lft_serial;
	close_section(out, start, SECTION_END, 0);
	return false;
}

void snapshot_writer_free(struct snapshot_writer *writer)
{
	free(writer->guids);
	*writer = (struct snapshot_writer){ 0 };
}
