/* The names and record sizes of a snapshot's sections. */
#include "sm/protocol/snapshot.h"

const struct section_format section_formats[SECTION_COUNT] = {
	[SECTION_STATUS] = { "status", 1 },
	[SECTION_EVENTS] = { "events", 1 },
	[SECTION_NODES] = { "nodes", sizeof(struct node_record) },
	[SECTION_PORTS] = { "ports", sizeof(struct port_record) },
	[SECTION_PARTITIONS] = { "partitions", sizeof(struct partition_record) },
	[SECTION_GROUPS] = { "groups", sizeof(struct group_record) },
	[SECTION_MEMBERS] = { "members", sizeof(struct member_record) },
	[SECTION_VENDOR] = { "vendor", sizeof(struct vendor_record) },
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
