/* The names and record sizes of a snapshot's sections, and the fields that records copy. */
#include "sm/protocol/snapshot.h"

#include "sm/base/memory.h"

const struct section_format section_formats[SECTION_COUNT] = {
	[SECTION_STATUS] = { "status", 1 },
	[SECTION_EVENTS] = { "events", 1 },
	[SECTION_NODES] = { "nodes", sizeof(struct node_record) },
	[SECTION_PORTS] = { "ports", sizeof(struct port_record) },
	[SECTION_PARTITIONS] = { "partitions", sizeof(struct partition_record) },
	[SECTION_GROUPS] = { "groups", sizeof(struct group_record) },
	[SECTION_MEMBERS] = { "members", sizeof(struct member_record) },
	[SECTION_VENDOR] = { "vendor", sizeof(struct vendor_record) },
	[SECTION_POLICY] = { "policy", 1 },
	[SECTION_JOBS] = { "jobs", 1 },
	[SECTION_CABLING] = { "cabling", 1 },
	[SECTION_FIRMWARE] = { "firmware", sizeof(struct firmware_record) },
	[SECTION_TABLE] = { "table", 1 },
	[SECTION_COUNTERS] = { "counters", sizeof(struct counters_record) },
	[SECTION_WIDE_COUNTERS] = { "counters64", sizeof(struct wide_counters_record) },
	[SECTION_PKEYS] = { "pkeys", sizeof(struct pkey_record) },
	[SECTION_PORT_INFO] = { "portinfo", sizeof(struct port_info_record) },
	[SECTION_END] = { "end", sizeof(struct end_record) },
};

enum section section_named(const char *name)
{
	enum section section = 0;

	while (section < SECTION_COUNT && strcmp(name, section_formats[section].name) != 0)
		section++;
	return section;
}

#define SIZE_OF(type, member) sizeof(((struct type *)0)->member)
#define COPY(record, name, type, member) \
	{ \
		offsetof(struct record, name), SIZE_OF(record, name), \
			offsetof(struct type, member), SIZE_OF(type, member) \
	}

const struct record_field port_fields[] = {
	COPY(port_record, state, port, state),
	COPY(port_record, fault, port, fault),
	COPY(port_record, lanes, port, rate.lanes),
	COPY(port_record, speed, port, rate.speed),
	COPY(port_record, link_losses, port, link_losses),
	COPY(port_record, loss_before_last, port, flapping.lost_at[1]),
	{ 0 },
};

const struct record_field virtual_ports_fields[] = {
	COPY(vendor_record, capacity, virtual_ports, capacity),
	COPY(vendor_record, top_index, virtual_ports, top_index),
	COPY(vendor_record, waiting, virtual_ports, waiting),
	COPY(vendor_record, active, virtual_ports, active),
	COPY(vendor_record, down, virtual_ports, down),
	COPY(vendor_record, proof_index, virtual_ports, proof_index),
	COPY(vendor_record, proof, virtual_ports, proof),
	COPY(vendor_record, revision, virtual_ports, revision),
	{ 0 },
};

const struct record_field counters_fields[] = {
	COPY(counters_record, flags, port_counters, flags),
	COPY(counters_record, readings, port_counters, readings),
	COPY(counters_record, data_readings, port_counters, data_readings),
	COPY(counters_record, interval_ms, port_counters, interval_ms),
	COPY(counters_record, cable_errors, port_counters, cable_errors),
	COPY(counters_record, quiet_seconds, port_counters, quiet_seconds),
	COPY(counters_record, reading[LATEST].sent, port_counters, sent[LATEST]),
	COPY(counters_record, reading[LATEST].received, port_counters, received[LATEST]),
	COPY(counters_record, reading[PREVIOUS].sent, port_counters, sent[PREVIOUS]),
	COPY(counters_record, reading[PREVIOUS].received, port_counters, received[PREVIOUS]),
	{ 0 },
};

void fields_put(const struct record_field *fields, void *record, const void *from)
{
	for (const struct record_field *each = fields; each->size; each++)
		put_be((uint8_t *)record + each->at, each->size,
		       number_load((const char *)from + each->member_at, each->member_size));
}

void fields_get(const struct record_field *fields, const void *record, void *to)
{
	for (const struct record_field *each = fields; each->size; each++)
		number_store((char *)to + each->member_at, each->member_size,
			     get_be((const uint8_t *)record + each->at, each->size));
}
