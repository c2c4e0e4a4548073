/* The SA's records and component masks that rdma-core's headers lack. */
#pragma once

#include <arpa/inet.h>

#include <infiniband/umad_sa.h>
#include <infiniband/umad_sa_mcm.h>

#include "mad/wire.h"

#define SA_STATUS(name) (UMAD_SA_STATUS_##name << 8)
#define MCM(component) UMAD_SA_MCM_COMP_MASK_##component

enum {
	SA_HEADER = offsetof(struct umad_sa_packet, data),
	SA_RMPP_DATA = 1, /* the RMPP type */
	GID_SIZE = 16,
	MULTICAST_GID = 0xff, /* its first byte */
	ALL_PRODUCERS = 0xffffff,
	ALL_TRAPS = 0xffff, /* also all types, and all LIDs */
};

/* ClassPortInfo:CapabilityMask2. */
enum {
	SA_CAP_SEND_ONLY_FULL = 1 << 12,
	SA_CAP_WIDTH_2X = 1 << 13,
	SA_CAP_HDR = 1 << 15,
	SA_CAP_NDR = 1 << 17,
};

typedef struct umad_sa_mcmember_record member_record;

struct path_record {
	__be64 service_id;
	uint8_t dgid[GID_SIZE], sgid[GID_SIZE];
	__be16 dlid, slid;
	__be32 raw_flow_hop;
	uint8_t tclass, reversible_count;
	__be16 pkey, qos_sl;
	uint8_t mtu, rate, life, preference, reserved[6];
};

enum {
	PATH_SERVICE_ID = 3 << 0,
	PATH_DGID = 1 << 2,
	PATH_SGID = 1 << 3,
	PATH_DLID = 1 << 4,
	PATH_SLID = 1 << 5,
	PATH_FLOW_LABEL = 1 << 8,
	PATH_TCLASS = 1 << 10,
	PATH_COUNT = 1 << 12,
	PATH_PKEY = 1 << 13,
	PATH_QOS_CLASS = 1 << 14,
	PATH_SL = 1 << 15,
	PATH_MTU = 3 << 16, /* each of these three with its selector */
	PATH_RATE = 3 << 18,
	PATH_LIFE = 3 << 20,
	PATH_PREFERENCE = 1 << 22,
};

struct multipath_record {
	uint8_t common[13]; /* as in a PathRecord, from raw_flow_hop to life */
	uint8_t service_id_high, independence, sgid_count, dgid_count, service_id_low[7];
	uint8_t gids[11][GID_SIZE]; /* as many as fit in one MAD; the sources come first */
};

enum {
	MULTIPATH_COMMON = 0xffff, /* the PathRecord's components from RawTraffic on */
	MULTIPATH_COMMON_SHIFT = 6,
	MULTIPATH_SERVICE_ID = 1 << 16 | 1 << 21,
	MULTIPATH_GID_COUNTS = 3 << 19,
};

struct service_record {
	__be64 id;
	uint8_t gid[GID_SIZE];
	__be16 pkey, reserved;
	__be32 lease; /* seconds; all ones is for ever */
	uint8_t key[16], name[64], data[64];
};

enum { SERVICE_ID = 1 << 0, SERVICE_GID = 1 << 1, SERVICE_LEASE = 1 << 4 };

struct inform_info {
	uint8_t gid[GID_SIZE];
	__be16 first_lid, last_lid, reserved;
	uint8_t is_generic, subscribe;
	__be16 type, trap;
	uint8_t qp[3], response_time, reserved2, producer[3];
};

struct inform_record {
	uint8_t subscriber[GID_SIZE];
	__be16 number;
	uint8_t reserved[6];
	struct inform_info info;
	uint8_t padding[4];
};

/* As traps 64 to 67 and 144 have it. */
struct notice {
	uint8_t generic_type, producer[3];
	__be16 trap, issuer_lid;
	uint8_t reserved[4];
	__be16 lid, changes; /* 144 */
	union {
		uint8_t gid[GID_SIZE]; /* 64 to 67 */
		__be32 capabilities; /* 144 */
	};
	uint8_t padding[32], issuer_gid[GID_SIZE];
};

_Static_assert(sizeof(struct path_record) == 64 && sizeof(struct service_record) == 176 &&
		       sizeof(struct inform_record) == 64 && sizeof(struct notice) == 80,
	       "records have no gaps");

struct gid {
	__be64 prefix, guid;
};

struct gid_text {
	char text[INET6_ADDRSTRLEN];
};

/* A GID in a record is at any alignment. */
static inline struct gid gid_at(const uint8_t *bytes)
{
	struct gid gid;

	memcpy(&gid, bytes, sizeof(gid));
	return gid;
}

static inline uint64_t guid_in(const uint8_t *gid)
{
	return be64toh(gid_at(gid).guid);
}

static inline bool gid_is_zero(const uint8_t *gid)
{
	return !gid_at(gid).prefix && !gid_at(gid).guid;
}

static inline struct gid_text gid_text(const uint8_t *gid)
{
	struct gid_text text;

	inet_ntop(AF_INET6, gid, text.text, sizeof(text.text));
	return text;
}

static inline uint8_t mgid_scope(const uint8_t *mgid)
{
	return mgid[1] & 0xf;
}

/* An MTU, a rate or a packet life shares its byte with a selector. */
static inline uint8_t exactly(uint8_t mtu_rate_or_life)
{
	return umad_sa_set_rate_mtu_or_life(UMAD_SA_SELECTOR_EXACTLY, mtu_rate_or_life);
}

static inline uint8_t without_selector(uint8_t mtu_rate_or_life)
{
	return umad_sa_get_rate_mtu_or_life(mtu_rate_or_life);
}
