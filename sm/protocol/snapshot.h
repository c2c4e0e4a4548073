/* The snapshot: what the manager knows, as sections of flat records. See docs/formats.md. */
#pragma once

#include "sm/fabric/counters.h"
#include "sm/fabric/fabric.h"

#define SNAPSHOT_MAGIC "IBSMSNAP"
enum { SNAPSHOT_VERSION = 1 };

enum section {
	SECTION_STATUS,
	SECTION_EVENTS,
	SECTION_NODES,
	SECTION_PORTS,
	SECTION_PARTITIONS,
	SECTION_GROUPS,
	SECTION_MEMBERS,
	SECTION_VENDOR,
	SECTION_POLICY,
	SECTION_JOBS,
	SECTION_CABLING,
	SECTION_FIRMWARE,
	/* From here to the end, each node that has any has a section of its own. */
	SECTION_TABLE,
	SECTION_COUNTERS,
	SECTION_WIDE_COUNTERS,
	SECTION_PKEYS,
	SECTION_PORT_INFO,
	SECTION_END,
	SECTION_COUNT,
};

#define SECTION(name) (1U << SECTION_##name)
#define ALL_SECTIONS ((1U << SECTION_COUNT) - 1)

/*
 * These come with the section that they add to. A client does not name them, since an older
 * manager would refuse the whole request.
 */
#define SUPPLEMENTS \
	(SECTION(VENDOR) | SECTION(POLICY) | SECTION(JOBS) | SECTION(CABLING) | \
	 SECTION(FIRMWARE) | SECTION(WIDE_COUNTERS))

/* Records are made of bytes alone, so they have no padding. Numbers are big-endian. */
#define GET(member) get_be(member, sizeof(member))
#define PUT(member, value) put_be(member, sizeof(member), value)

struct snapshot_header {
	uint8_t magic[8], version[4];
};

struct section_header {
	uint8_t name[12];
	uint8_t node_guid[8]; /* in the sections about one node */
	uint8_t record_size[4], record_count[4];
};

enum { NODE_PRESENT = 1, NODE_UNRESPONSIVE = 2, NODE_ENHANCED_PORT0 = 4 };

struct node_record {
	uint8_t guid[8], type, port_count, flags;
	uint8_t info[NODE_INFO_SIZE], description[SMP_DATA], name[NAME_SIZE - 1];
};

enum {
	PORT_LINKED = 1,
	PORT_LOST_LINK = 2,
	PORT_DRAINED = 4,
	PORT_HELD_DOWN = 8,
	PORT_LOCAL = 16,
	PORT_DISABLED = 32,
};

/* In the order of the nodes: from port 0 on a switch, otherwise from port 1. */
struct port_record {
	uint8_t guid[8], lid[2], lmc, state, fault, lanes, speed, flags;
	uint8_t far_node[4], far_port, link_losses[4];
	uint8_t loss_before_last[4]; /* in seconds of uptime, plus one; 0 for none */
};

struct partition_record {
	uint8_t name[64], pkey[2], sl;
};

struct group_record {
	uint8_t mgid[16], mlid[2], pkey[2], qkey[4], mtu, rate, sl, member_count[4];
};

/* In the order of the groups. */
struct member_record {
	uint8_t port_guid[8], join_state;
};

enum { VENDOR_AGGREGATION = 1, VENDOR_REWRITTEN = 2, VENDOR_VIRTUALIZED = 4 };

/*
 * For each port of which NVIDIA's attributes have shown anything; see sm/fabric/vendor.h. What they
 * show of a node goes with its first port. A port_record has FDR10 as QDR.
 */
struct vendor_record {
	uint8_t node[4], port, flags, marks, adaptive_modes;
	uint8_t capacity[2], top_index[2], waiting[2], active[2], down[2];
	uint8_t proof_index[2], proof, revision;
};

/* For each node that has told it. */
struct firmware_record {
	uint8_t node[4], version[3][4], psid[16];
};

struct counters_record {
	uint8_t port, flags, readings, data_readings;
	uint8_t age_ms[4], interval_ms[4], cable_errors[2], quiet_seconds[2];
	struct reading_record {
		uint8_t sent[8], received[8], wait[4], errors[ERROR_COUNTERS][2];
	} reading[READINGS];
};

/* For a port with 64-bit error counters, whose counters_record has them cut to the narrow tops. */
struct wide_counters_record {
	uint8_t port;
	struct wide_reading_record {
		uint8_t wait[8], errors[ERROR_COUNTERS][8];
	} reading[READINGS];
};

struct pkey_record {
	uint8_t port, pkey[2];
};

enum { M_KEY_SIZE = 8 };

/* In the order of the node's ports. */
struct port_info_record {
	uint8_t after_m_key[SMP_DATA - M_KEY_SIZE];
};

struct end_record {
	uint8_t tables_changed; /* while they were being sent */
};

struct section_format {
	const char *name;
	size_t record_size;
};

extern const struct section_format section_formats[SECTION_COUNT];

/* SECTION_COUNT if there is none of that name. */
enum section section_named(const char *name);

/* A number that a record holds just as some struct does. A table ends with a row of zeroes. */
struct record_field {
	uint8_t at, size; /* in the record */
	uint16_t member_at, member_size;
};

/* Between a port_record and a port, and so on. The writer and the reader both go by these. */
extern const struct record_field port_fields[], virtual_ports_fields[], counters_fields[];

void fields_put(const struct record_field *fields, void *record, const void *from);
void fields_get(const struct record_field *fields, const void *record, void *to);
