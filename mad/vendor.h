/* The layouts of NVIDIA's (Mellanox's) own attributes, which ibsm reads and never writes. */
#pragma once

#include "mad/wire.h"

enum { MELLANOX_VENDOR_ID = 0x0002c9 };

enum vendor_attribute {
	FIRST_VENDOR_ATTRIBUTE = 0xff00,
	ATTR_PRIVATE_LFT_INFO = 0xff10,
	ATTR_AR_INFO = 0xff20,
	ATTR_MLNX_EXT_PORT_INFO = 0xff90,
	ATTR_EXTENDED_NODE_INFO = 0xff91,
	ATTR_VIRTUALIZATION_INFO = 0xffb0,
	ATTR_VPORT_INFO = 0xffb1,
	ATTR_VPORT_STATE = 0xffb3,
};

static inline bool is_vendor_attribute(uint16_t attribute)
{
	return attribute >= FIRST_VENDOR_ATTRIBUTE;
}

/* Below, a name that ends in _AT is the offset of a field, and those after it are its values. */

/* ARInfo and PrivateLFTInfo. */
enum { AR_MODES_AT = 3, AR_ON = 1 << 0, AR_FAST_RECOVERY = 1 << 4, AR_NOTIFIES = 1 << 5 };
enum { AR_MORE_MODES_AT = 22, AR_PFRN = 1 << 4, AR_HASHES = 1 << 6 | 1 << 7 };
enum { PRIVATE_LFT_MODE_AT = 3 };

/* MlnxExtPortInfo, whose speed fields libibmad has. */
enum { EXT_SPEED_FDR10 = 1 << 0 };
enum { EXT_PORT_USE_AT = 44, EXT_PORT_MANAGEMENT = 1 << 7 };
enum { EXT_PORT_SPECIAL_AT = 47, SPECIAL_PORT = 1 << 7, SPECIAL_KIND_MASK = 0x0f };
enum { SPECIAL_AGGREGATION_NODE = 1, SPECIAL_ROUTER = 2 };

/* ExtendedNodeInfo. */
enum { EXT_NODE_TYPE_AT = 15, EXT_NODE_MULTI_PLANE = 2 };

/* PortInfo:CapabilityMask2, shifted as in wire.h. */
#define CAP_VIRTUALIZATION (UINT64_C(1) << (32 + 2))

/* VirtualizationInfo; the first two fields have 16 bits. */
enum { VIRTUAL_CAPACITY_AT = 0, VIRTUAL_TOP_INDEX_AT = 2, VIRTUAL_REVISION_AT = 6 };
enum { VIRTUAL_FLAGS_AT = 4, VIRTUAL_ENABLED = 1 << 7 };

/* VPortState has four bits for each index, the even one in the high half of a byte. */
enum { VPORT_STATES_PER_BLOCK = 128 };

/* VPortInfo. That the index goes here in the modifier is inferred, and is checked on each port. */
enum { VPORT_INDEX_SHIFT = 16 };
enum { VPORT_STATE_AT = 0, VPORT_STATE_SHIFT = 4 };
enum { VPORT_GUID_AT = 12 };

/* A vendor's Notice has its trap number at the end. */
enum { VENDOR_TRAP_NUMBER_AT = 62, TRAP_VPORT_CHANGED = 1144, TRAP_VPORT_STATE_CHANGED = 1146 };

/* GeneralInfo, which vendstat reads too. It is no SMP, and these count from MAD byte 64. */
enum { CLASS_MLNX_VENDOR = 0x0a, ATTR_GENERAL_INFO = 0x17 };
enum { FIRMWARE_VERSION_AT = 1, FIRMWARE_PSID_AT = 16, FIRMWARE_WIDE_VERSION_AT = 36 };
