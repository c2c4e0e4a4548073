/* The messages on /dev/vhca, between the driver and the program that is the fabric. */
#pragma once

#include <linux/types.h>

enum { ADAPTERS = 6, PKEYS = 64, MAD_BYTES = 256, LARGEST_MTU = 4096, FIRST_MLID = 0xc000 };

#define ADAPTER_GUID(index) (0x0002c90300000100ULL + 0x10 * (index))

enum kind {
	PACKET, /* either way */
	CALL, /* a MAD for the adapter's own agents; the answer has the same tag */
	PORT, /* to the driver: the port's tables, and in the tag the events to raise */
	POWER, /* to the fabric: the tag says whether the driver has the adapter */
	CAPABILITIES, /* to the fabric: the tag is the new CapabilityMask */
	DESCRIPTION, /* to the fabric: the data is the new NodeDescription */
};

enum { WENT_ACTIVE = 1, WENT_DOWN = 2, NEW_LID = 4, NEW_GID = 8, NEW_PKEYS = 16, REREGISTER = 32 };

struct port_tables {
	__u8 info[64]; /* PortInfo */
	__be16 pkeys[PKEYS];
};

struct header {
	__u8 kind, adapter, sl, has_grh;
	__u16 dlid, slid, pkey, length;
	__u32 tag, dest_qp, source_qp, qkey;
	__u8 grh[40];
};

struct message {
	struct header head;
	__u8 data[LARGEST_MTU];
};

/* The same low 15 bits, not all zero, and at least one full member. */
static inline int pkeys_match(__u16 a, __u16 b)
{
	return (a & 0x7fff) && !((a ^ b) & 0x7fff) && ((a | b) & 0x8000);
}
