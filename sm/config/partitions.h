/* Partitions and their members, from whichever source, and the P_Keys that follow for a port. */
#pragma once

#include "sm/config/config.h"
#include "sm/config/settings.h"

enum { MAX_PARTITIONS = 4096, MAX_PARTITION_GROUPS = 1024, LINK_LOCAL_SCOPE = 2 };

/* From the widest to the narrowest. The three between are numbered as node types are. */
enum member_kind {
	MEMBER_ALL,
	MEMBER_ADAPTERS,
	MEMBER_SWITCHES,
	MEMBER_ROUTERS,
	MEMBER_MANAGER,
	MEMBER_PORT,
};

struct member {
	enum member_kind kind;
	uint64_t guid; /* for MEMBER_PORT */
	uint16_t partition; /* its index */
	uint32_t rank; /* of several that cover a port, the highest counts; from 1 */
	unsigned int line;
	bool full;
	bool index0; /* the key belongs in the table's first slot */
};

struct port_keys {
	uint16_t keys[MAX_PARTITIONS]; /* the default partition's is first */
	size_t count;
	uint16_t index0; /* the one that belongs in the first slot, or 0 */
	bool listed; /* by its GUID */
};

/*
 * Finds it, or adds it; NULL past MAX_PARTITIONS. The pointer lasts until the next call.
 * The default partition comes with the first call, and has every port as a limited member.
 */
struct partition *partition_get(struct config *config, uint16_t pkey, const char *name);
struct partition *partition_find(const struct config *config, uint16_t pkey);

/* The partition's IPoIB broadcast group, with the usual settings. */
struct group_setting broadcast_group(uint16_t pkey);

/* Does nothing if that MGID is there already. False past MAX_PARTITION_GROUPS. */
bool partition_add_group(struct partition *partition, const struct group_setting *group);

/* By kind, then by GUID. */
int members_compare(const struct member *a, const struct member *b);

/* Call it after the last member is added. Keeps one for each kind, GUID and partition. */
void members_sort(struct config *config);

/* Gives the default partition a group if the file never mentions it, and points out pitfalls. */
void partitions_review(struct reader *reader, struct config *config);

/* `type` is the node's. The manager's port is always a full member of the default partition. */
void partitions_keys(const struct config *config, uint64_t guid, enum member_kind type,
		     bool manager, struct port_keys *keys);

/* Reads an OpenSM partitions.conf. */
void partitions_conf_read(struct reader *reader, struct config *config, const char *path);
