/* Partitions and their members, from whichever source, and the P_Keys that follow for a port. */
#pragma once

#include "mad/wire.h"

struct reader;

enum { MAX_PARTITIONS = 4096, MAX_PARTITION_GROUPS = 1024, PARTITION_NAME_SIZE = 64 };

/* What an IPoIB group has unless it is set: 2048 bytes and 10 Gb/s, as the SA codes them. */
enum { IPOIB_MTU = 4, IPOIB_RATE = 3, IPOIB_QKEY = 0x0b1b };

/* In the third and fourth byte of an MGID. */
enum { IPV4_SIGNATURE = 0x401b, IPV6_SIGNATURE = 0x601b };

/* A multicast group that exists whether or not it has members. */
struct group_setting {
	uint8_t mgid[16];
	uint32_t qkey, flow_label;
	uint8_t mtu, rate; /* as the SA codes them */
	uint8_t sl, tclass;
};

struct partition {
	char name[PARTITION_NAME_SIZE];
	uint16_t pkey; /* without PKEY_FULL */
	uint8_t sl;
	struct group_setting *groups; /* IPoIB's broadcast group among them */
	size_t group_count;
	unsigned int line; /* where a file defines it, or 0 */
};

/* From the widest to the narrowest. Adapters, switches and routers are numbered as node types. */
enum member_kind {
	MEMBER_ALL,
	MEMBER_ADAPTERS,
	MEMBER_SWITCHES,
	MEMBER_ROUTERS,
	MEMBER_MANAGER,
	MEMBER_PORT,
};

/* OpenSM's word for each kind. In the place of MEMBER_PORT, which needs none, is "NONE". */
extern const char *const opensm_member_words[MEMBER_PORT + 1];

/* NVIDIA's word for all virtual ports. It is one letter from ALL_CAS, which is no substitute. */
#define VIRTUAL_PORTS_WORD "ALL_VCAS"
#define NO_VIRTUAL_PORTS "virtual ports are not supported"

/* Whether the text is that word, or begins so far like it that it can be no other. */
bool names_virtual_ports(const char *text);

/* One mention of a port, or of a kind of port, in a partition. */
struct partition_member {
	uint64_t guid; /* for MEMBER_PORT */
	enum member_kind kind;
	uint32_t rank; /* of several mentions that cover a port, the highest counts; from 1 */
	unsigned int line;
	uint16_t partition; /* its index in the set */
	bool full;
	bool index0; /* the key belongs in the table's first slot */
};

struct partition_set {
	struct partition *list; /* the default partition is first */
	size_t count;
	struct partition_member *members;
	size_t member_count;
	uint16_t index_by_pkey[PKEY_FULL]; /* 0 too for a key that is not in use */
};

struct port_keys {
	uint16_t keys[MAX_PARTITIONS]; /* the default partition's is first */
	size_t count;
	uint16_t index0; /* the one that belongs in the first slot, or 0 */
	bool listed; /* the port is a member somewhere by its GUID */
};

/* Holds the default partition, with no group, and with every port as a limited member. */
struct partition_set *partitions_create(void);
void partitions_destroy(struct partition_set *set);

/* NULL if there is none. */
struct partition *partitions_find(const struct partition_set *set, uint16_t pkey);

/* Finds it, or adds it; NULL past MAX_PARTITIONS. The pointer lasts until the next call. */
struct partition *partitions_get(struct partition_set *set, uint16_t pkey, const char *name);

void partitions_add_member(struct partition_set *set, const struct partition *partition,
			   struct partition_member member);

/* Call it after the last member is added. Keeps one for each kind, GUID and partition. */
void partitions_sort_members(struct partition_set *set);

/* The same after a file, whose default partition it also completes and comments on. */
void partitions_finish_file(struct partition_set *set, struct reader *reader);

/* `type` is the node's. The manager's port is always a full member of the default partition. */
void partitions_keys(const struct partition_set *set, uint64_t guid, enum member_kind type,
		     bool manager, struct port_keys *keys);

/* The mention of that port by its GUID, or NULL. */
const struct partition_member *partitions_find_port(const struct partition_set *set, uint64_t guid,
						    uint16_t pkey);

/* The partition's IPoIB broadcast group, with the usual settings. */
struct group_setting broadcast_group(uint16_t pkey);

/* The one that the partition has, or NULL. */
const struct group_setting *partition_broadcast_group(const struct partition *partition);

/* By kind, then by GUID. */
int members_compare(const struct partition_member *a, const struct partition_member *b);
