/* MADs as they cross the port, and the fields and constants that rdma-core's headers lack. */
#pragma once

#include <endian.h>
#include <infiniband/mad.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sm.h>
#include <infiniband/umad_types.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* All times are microseconds on a clock that never steps. */
#define MILLISECONDS UINT64_C(1000)
#define SECONDS UINT64_C(1000000)
#define NEVER UINT64_MAX

#define DEFAULT_SUBNET_PREFIX UINT64_C(0xfe80000000000000)

enum {
	MAD_SIZE = 256,
	SMP_DATA = 64, /* both where an SMP's attribute starts and its size */
	MAX_HOPS = 63,
	MAX_PORTS = 254,
	LID_LIMIT = 0xc000, /* the first multicast LID */
	PERMISSIVE_LID = 0xffff,
};

/* A P_Key's top bit makes its holder a full member of the partition that the rest names. */
enum { PKEY_FULL = 0x8000, DEFAULT_PKEY = 0x7fff };

static inline uint16_t pkey_base(uint16_t pkey)
{
	return pkey & ~PKEY_FULL;
}

/* A received one has at least MAD_SIZE bytes behind `mad`, zero past `length`, 8-byte aligned. */
struct packet {
	ib_mad_addr_t address;
	bool undelivered; /* our own MAD, come back: only its common header counts */
	size_t length;
	const uint8_t *mad;
};

enum port_state { PORT_UNKNOWN, PORT_DOWN, PORT_INIT, PORT_ARMED, PORT_ACTIVE };
enum sm_state { SM_NOT_ACTIVE, SM_DISCOVERING, SM_STANDBY, SM_MASTER };
enum sm_control { SM_HANDOVER = 1, SM_ACKNOWLEDGE, SM_DISABLE, SM_GO_STANDBY, SM_DISCOVER };

/* PortInfo:CapabilityMask, and CapabilityMask2 shifted above it. */
#define CAP_IS_SM (UINT64_C(1) << 1)
#define CAP_SL_MAPPING (UINT64_C(1) << 6)
#define CAP_SM_DISABLED (UINT64_C(1) << 10)
#define CAP_EXTENDED_SPEEDS (UINT64_C(1) << 14)
#define CAP_MASK2 (UINT64_C(1) << 15)
#define CAP_CLIENT_REREGISTRATION (UINT64_C(1) << 25)
#define CAP_MULTICAST_FDB_TOP (UINT64_C(1) << 30)
#define CAP_WIDTH_2X (UINT64_C(1) << (32 + 4))
#define CAP_HDR (UINT64_C(1) << (32 + 5))
#define CAP_NDR (UINT64_C(1) << (32 + 10))
#define CAP_EXTENDED_SPEEDS2 (UINT64_C(1) << (32 + 11))
#define CAP_XDR (UINT64_C(1) << (32 + 12))

/* libibmad's accessors, for buffers that are const and fields at no further offset. */
static inline uint32_t field(const uint8_t *attribute, enum MAD_FIELDS name)
{
	return mad_get_field((void *)attribute, 0, name);
}

static inline uint64_t field64(const uint8_t *attribute, enum MAD_FIELDS name)
{
	return mad_get_field64((void *)attribute, 0, name);
}

static inline void set_field(uint8_t *attribute, enum MAD_FIELDS name, uint32_t value)
{
	mad_set_field(attribute, 0, name, value);
}

static inline void set_field64(uint8_t *attribute, enum MAD_FIELDS name, uint64_t value)
{
	mad_set_field64(attribute, 0, name, value);
}

/* A big-endian number of up to 8 bytes, at any alignment. */
static inline uint64_t get_be(const uint8_t *bytes, size_t size)
{
	uint64_t value = 0;

	for (size_t i = 0; i < size; i++)
		value = value << 8 | bytes[i];
	return value;
}

static inline void put_be(uint8_t *bytes, size_t size, uint64_t value)
{
	for (; size > 0; value >>= 8)
		bytes[--size] = (uint8_t)value;
}

static inline const struct umad_hdr *header_of(const struct packet *packet)
{
	return (const struct umad_hdr *)packet->mad;
}

static inline uint64_t capabilities_in(const uint8_t *port_info)
{
	uint64_t mask = field(port_info, IB_PORT_CAPMASK_F);

	if (mask & CAP_MASK2)
		mask |= (uint64_t)field(port_info, IB_PORT_CAPMASK2_F) << 32;
	return mask;
}
