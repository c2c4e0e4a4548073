/* Reads a snapshot, which may have been cut, damaged or made up. */
#include <sys/param.h>

#include "sm/base/memory.h"
#include "tools/input/subnet.h"

enum { JSON_SIZE_LIMIT = 4 << 20 };

/* Records may have grown since this version: what follows the known fields is passed over. */
struct records {
	const uint8_t *bytes;
	size_t size, count;
};

static const void *record_at(const struct records *records, size_t index)
{
	return records->bytes + index * records->size;
}

static json_t *read_object(const uint8_t *bytes, size_t size)
{
	json_t *value = json_loadb((const char *)bytes, size, 0, NULL);

	if (json_is_object(value))
		return value;
	json_decref(value);
	return NULL;
}

static bool read_status(struct subnet *subnet, const struct records *records)
{
	if (records->count > JSON_SIZE_LIMIT)
		return false;
	subnet->status = read_object(records->bytes, records->count);
	subnet->engine = engine_named(text_in(subnet->status, "routing"));
	return text_number(text_in(subnet->status, "subnet_prefix"), &subnet->fabric.subnet_prefix);
}

static bool read_events(struct subnet *subnet, const struct records *records)
{
	const uint8_t *at = records->bytes, *end = at + records->count;

	if (records->count > JSON_SIZE_LIMIT)
		return false;
	subnet->events = json_array();
	while (at < end) {
		const uint8_t *feed = memchr(at, '\n', end - at);

		if (!feed || json_array_append_new(subnet->events, read_object(at, feed - at)))
			return false;
		at = feed + 1;
	}
	return true;
}

static bool read_nodes(struct subnet *subnet, const struct records *records)
{
	if (subnet->fabric.node_count)
		return false;
	for (size_t i = 0; i < records->count; i++) {
		const struct node_record *record = record_at(records, i);
		char name[NAME_SIZE] = "";

		if (record->type < NODE_ADAPTER || record->type > NODE_ROUTER ||
		    record->port_count > MAX_PORTS ||
		    fabric_node(&subnet->fabric, GET(record->guid)))
			return false;
		struct node *node = fabric_add_node(&subnet->fabric, GET(record->guid),
						    record->type, record->port_count);
		if (!node)
			return false;
		node->present = record->flags & NODE_PRESENT;
		node->unresponsive = record->flags & NODE_UNRESPONSIVE;
		if (is_switch(node) && (record->flags & NODE_ENHANCED_PORT0))
			set_field(node->tables->info, IB_SW_ENHANCED_PORT0_F, 1);
		memcpy(node->info, record->info, sizeof(node->info));
		memcpy(node->description, record->description, sizeof(node->description));
		node_set_name(node, memcpy(name, record->name, sizeof(record->name)));
	}
	return true;
}

static struct port *cable_port(const struct node *node, unsigned int number)
{
	return node && number && number <= node->port_count ? &node->ports[number] : NULL;
}

static bool read_port(struct fabric *fabric, struct port *port, const struct port_record *record)
{
	struct port *far =
		cable_port(fabric_node_at(fabric, GET(record->far_node)), record->far_port);

	if (record->state > PORT_ACTIVE || record->speed > XDR || record->lanes > 12)
		return false;
	fabric_set_port_guid(fabric, port, is_end_port(port) ? GET(record->guid) : 0);
	fields_get(port_fields, record, port);
	port->drained = record->flags & PORT_DRAINED;
	port->disabled = record->flags & PORT_DISABLED;
	port->held_down = record->flags & PORT_HELD_DOWN;
	if (record->flags & PORT_LOCAL)
		fabric->local = port;
	if (record->flags & PORT_LINKED)
		port->peer = far;
	else if (record->flags & PORT_LOST_LINK)
		port->last_peer = far;
	if ((record->flags & (PORT_LINKED | PORT_LOST_LINK)) && (!far || !port->number))
		return false;
	return !GET(record->lid) || port_take_lid(fabric, port, GET(record->lid), record->lmc);
}

static bool cables_agree(const struct fabric *fabric)
{
	FOR_EACH_NODE(node, fabric)
		FOR_EACH_CABLE_PORT(port, node)
			if ((port->peer && port->peer->peer != port) ||
			    (port->last_peer && port->last_peer->last_peer != port))
				return false;
	return true;
}

static bool read_ports(struct subnet *subnet, const struct records *records)
{
	size_t next = 0;

	FOR_EACH_NODE(node, &subnet->fabric)
		FOR_EACH_PORT(port, node)
			if (next == records->count ||
			    !read_port(&subnet->fabric, port, record_at(records, next++)))
				return false;
	return next == records->count && cables_agree(&subnet->fabric);
}

static bool read_partitions(struct subnet *subnet, const struct records *records)
{
	for (size_t i = 0; i < records->count; i++) {
		const struct partition_record *record = record_at(records, i);
		struct partition *partition = APPEND(subnet->partitions, subnet->partition_count);

		text_clean(partition->name, sizeof(partition->name), (const char *)record->name,
			   sizeof(record->name));
		partition->pkey = GET(record->pkey) & ~PKEY_FULL;
		partition->sl = record->sl;
	}
	return true;
}

static bool read_policy(struct subnet *subnet, const struct records *records)
{
	return stated_policy_read(&subnet->policy, records->bytes, records->count);
}

static bool read_jobs(struct subnet *subnet, const struct records *records)
{
	char *text = or_die(strndup((const char *)records->bytes, records->count)), *rest = text;
	size_t flows = 0;

	while (rest && *rest && subnet->job_count < MOST_JOBS && flows <= MOST_FLOWS) {
		struct declared_job *job = APPEND(subnet->jobs, subnet->job_count);

		*job = job_read(strsep(&rest, "\n"));
		flows += flows_among(job->port_count, job->all_to_all);
	}
	free(text);
	return true;
}

static bool read_cabling(struct subnet *subnet, const struct records *records)
{
	struct problem problem;

	cabling_plan_free(&subnet->plan);
	return cabling_plan_read(&subnet->plan, "", (const char *)records->bytes, records->count,
				 &problem);
}

static bool read_groups(struct subnet *subnet, const struct records *records)
{
	for (size_t i = 0; i < records->count; i++)
		*APPEND(subnet->groups, subnet->group_count) =
			*(const struct group_record *)record_at(records, i);
	return true;
}

static bool read_members(struct subnet *subnet, const struct records *records)
{
	for (size_t i = 0; i < records->count; i++)
		*APPEND(subnet->members, subnet->member_count) =
			*(const struct member_record *)record_at(records, i);
	return true;
}

static void read_virtual_ports(struct port *port, const struct vendor_record *record)
{
	struct virtual_ports found = { .enabled = record->flags & VENDOR_VIRTUALIZED };

	fields_get(virtual_ports_fields, record, &found);
	free(port->vendor.virtual_ports);
	port->vendor.virtual_ports = found.top_index ? duplicate(&found, sizeof(found)) : NULL;
}

static bool read_vendor(struct subnet *subnet, const struct records *records)
{
	for (size_t i = 0; i < records->count; i++) {
		const struct vendor_record *record = record_at(records, i);
		struct node *node = fabric_node_at(&subnet->fabric, GET(record->node));

		if (!node || record->port > node->port_count ||
		    (!is_switch(node) && (!record->port || record->adaptive_modes)))
			return false;
		node->vendor.aggregation |= record->flags & VENDOR_AGGREGATION;
		node->vendor.rewritten |= record->flags & VENDOR_REWRITTEN;
		node->vendor.adaptive_modes |= record->adaptive_modes;
		node->ports[record->port].vendor.marks = record->marks;
		read_virtual_ports(&node->ports[record->port], record);
	}
	FOR_EACH_NODE(node, &subnet->fabric)
		FOR_EACH_CABLE_PORT(port, node)
			port->rate = vendor_rate(port, port->rate);
	return true;
}

static bool read_firmware(struct subnet *subnet, const struct records *records)
{
	for (size_t i = 0; i < records->count; i++) {
		const struct firmware_record *record = record_at(records, i);
		struct node *node = fabric_node_at(&subnet->fabric, GET(record->node));

		if (!node)
			return false;
		struct firmware *firmware = &node->vendor.firmware;

		for (size_t part = 0; part < COUNT(record->version); part++)
			firmware->version[part] = GET(record->version[part]);
		text_clean(firmware->psid, sizeof(firmware->psid), (const char *)record->psid,
			   sizeof(record->psid));
	}
	return true;
}

static bool read_table(struct node *node, const struct records *records)
{
	if (!is_switch(node) || records->count > LID_LIMIT)
		return false;
	switch_grow_table(node, records->count);
	for (size_t lid = 0; lid < records->count; lid += ROUTE_BLOCK) {
		uint8_t ports[ROUTE_BLOCK];

		memset(ports, ROUTE_NO_PORT, ROUTE_BLOCK);
		memcpy(ports, records->bytes + lid, MIN(records->count - lid, ROUTE_BLOCK));
		switch_set_block(node, lid / ROUTE_BLOCK, ports);
	}
	return true;
}

static void read_readings(struct port_counters *counters, const struct counters_record *record)
{
	for (int age = 0; age < READINGS; age++) {
		const struct reading_record *reading = &record->reading[age];

		counters->wait[age] = GET(reading->wait);
		for (int i = 0; i < ERROR_COUNTERS; i++)
			counters->errors[age][i] = GET(reading->errors[i]);
	}
}

static bool read_counters(struct node *node, const struct records *records)
{
	for (size_t i = 0; i < records->count; i++) {
		const struct counters_record *record = record_at(records, i);
		struct port *port = cable_port(node, record->port);
		struct port_counters counters = { .read_ms = -GET(record->age_ms) };

		if (!port)
			return false;
		fields_get(counters_fields, record, &counters);
		read_readings(&counters, record);
		free(port->counters);
		port->counters = duplicate(&counters, sizeof(counters));
	}
	return true;
}

static bool read_wide_counters(struct node *node, const struct records *records)
{
	for (size_t i = 0; i < records->count; i++) {
		const struct wide_counters_record *record = record_at(records, i);
		const struct port *port = cable_port(node, record->port);

		if (!port || !port->counters)
			return false;
		port->counters->flags |= COUNTERS_WIDE_ERRORS;
		for (int age = 0; age < READINGS; age++) {
			const struct wide_reading_record *reading = &record->reading[age];

			port->counters->wait[age] = GET(reading->wait);
			for (int counter = 0; counter < ERROR_COUNTERS; counter++)
				port->counters->errors[age][counter] =
					GET(reading->errors[counter]);
		}
	}
	return true;
}

static bool read_pkeys(struct node *node, const struct records *records)
{
	FOR_EACH_PORT(port, node)
		port->pkey_count = 0;
	for (size_t i = 0; i < records->count; i++) {
		const struct pkey_record *record = record_at(records, i);

		if (record->port > node->port_count)
			return false;
		struct port *port = &node->ports[record->port];
		if (!is_end_port(port) || port->pkey_count == UINT16_MAX)
			return false;
		*APPEND(port->pkeys, port->pkey_count) = GET(record->pkey);
	}
	return true;
}

static bool read_port_info(struct node *node, const struct records *records)
{
	size_t next = 0;

	FOR_EACH_PORT(port, node) {
		if (next == records->count)
			return false;
		memcpy(port->info + M_KEY_SIZE, record_at(records, next++),
		       sizeof(struct port_info_record));
	}
	return true;
}

static bool read_end(struct subnet *subnet, const struct records *records)
{
	subnet->tables_changed = records->count && records->bytes[0];
	return true;
}

static bool read_section(struct subnet *subnet, enum section section, uint64_t node_guid,
			 const struct records *records)
{
	static bool (*const of_fabric[SECTION_COUNT])(struct subnet *, const struct records *) = {
		[SECTION_STATUS] = read_status,
		[SECTION_EVENTS] = read_events,
		[SECTION_NODES] = read_nodes,
		[SECTION_PORTS] = read_ports,
		[SECTION_PARTITIONS] = read_partitions,
		[SECTION_GROUPS] = read_groups,
		[SECTION_MEMBERS] = read_members,
		[SECTION_VENDOR] = read_vendor,
		[SECTION_POLICY] = read_policy,
		[SECTION_JOBS] = read_jobs,
		[SECTION_CABLING] = read_cabling,
		[SECTION_FIRMWARE] = read_firmware,
		[SECTION_END] = read_end,
	};
	static bool (*const of_node[SECTION_COUNT])(struct node *, const struct records *) = {
		[SECTION_TABLE] = read_table,
		[SECTION_COUNTERS] = read_counters,
		[SECTION_WIDE_COUNTERS] = read_wide_counters,
		[SECTION_PKEYS] = read_pkeys,
		[SECTION_PORT_INFO] = read_port_info,
	};
	struct node *node = fabric_node(&subnet->fabric, node_guid);

	if (records->size < section_formats[section].record_size)
		return false;
	if (of_fabric[section])
		return of_fabric[section](subnet, records);
	return node && of_node[section](node, records);
}

static bool read_sections(struct subnet *subnet, const char *name, const uint8_t *at,
			  const uint8_t *end, struct problem *problem)
{
	/* Sections about the whole fabric may come only once, even over several snapshots. */
	unsigned int seen =
		(subnet->status ? SECTION(STATUS) : 0) | (subnet->events ? SECTION(EVENTS) : 0);

	while ((size_t)(end - at) >= sizeof(struct section_header)) {
		const struct section_header *header = (const void *)at;
		struct records records = { .bytes = at + sizeof(*header),
					   .size = GET(header->record_size),
					   .count = GET(header->record_count) };
		char title[sizeof(header->name) + 1] = "";
		enum section section = section_named(memcpy(title, at, sizeof(header->name)));

		if ((uint64_t)records.size * records.count > (uint64_t)(end - records.bytes))
			break;
		at = record_at(&records, records.count);
		if (section == SECTION_COUNT)
			continue;
		if ((section < SECTION_TABLE && (seen >> section & 1)) ||
		    !read_section(subnet, section, GET(header->node_guid), &records))
			return fail(problem, "%s: the snapshot's \"%s\" section is damaged", name,
				    title);
		seen |= 1U << section;
		if (section == SECTION_END)
			return true;
	}
	return fail(problem, "%s: the snapshot is cut short", name);
}

bool snapshot_read(struct subnet *subnet, const char *name, const char *bytes, size_t size,
		   struct problem *problem)
{
	const struct snapshot_header *header = (const void *)bytes;

	if (size < sizeof(*header) || memcmp(bytes, SNAPSHOT_MAGIC, sizeof(header->magic)) != 0)
		return fail(problem, "%s: not a snapshot, or cut short", name);
	if (GET(header->version) != SNAPSHOT_VERSION)
		return fail(problem, "%s: a snapshot of version %u, and this ibsmquery reads %d",
			    name, (unsigned int)GET(header->version), SNAPSHOT_VERSION);
	return read_sections(subnet, name, (const uint8_t *)(header + 1),
			     (const uint8_t *)bytes + size, problem);
}
