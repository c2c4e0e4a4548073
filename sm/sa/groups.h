/* Multicast groups: their members, and the MLIDs that they go by. */
#pragma once

#include "sm/sa/query.h"

enum {
	NO_MLID = -1,
	JOIN_STATE_BITS = 0xf,
	/* Members in these states make a group and keep it alive. */
	FULL_STATES =
		UMAD_SA_MCM_JOIN_STATE_FULL_MEMBER | UMAD_SA_MCM_JOIN_STATE_SEND_ONLY_FULL_MEMBER,
	RECEIVING_STATES = UMAD_SA_MCM_JOIN_STATE_FULL_MEMBER | UMAD_SA_MCM_JOIN_STATE_NON_MEMBER,
};

struct membership {
	uint64_t group_serial; /* its key in the client's index */
	struct group *group;
	struct port *port;
	LIST_ENTRY(membership) in_group, in_client;
	struct attachment attachment;
	uint8_t state;
	bool proxy; /* another port joined it */
};

struct group {
	member_record record; /* without a port or join state; the MGID is first */
	uint64_t serial;
	LIST_ENTRY(group) link;
	LIST_HEAD(, membership) members;
	size_t member_count, full_count;
	bool configured; /* it exists even without members */
};

/* IPv6 solicited-node groups of one partition share an MLID; every other group has its own. */
struct mlid {
	uint8_t name[GID_SIZE]; /* the MGID, less what its groups differ in; zero if it is free */
	uint16_t founder; /* the LID of the port that it is charged to, or 0 */
	LIST_HEAD(, group) groups;
};

struct groups {
	void *by_mgid; /* for tsearch */
	size_t count, member_count;
	uint64_t last_serial;
	bool partitions_changed;
	bool some_missing; /* of those that are configured */
	unsigned int mlid_end; /* no index from here on has been in use */
	struct mlid mlids[MLID_COUNT];
	uint16_t mlids_founded[LID_LIMIT]; /* by the founder's LID */
};

#define FOR_EACH_GROUP(each, sa) \
	for (struct group *each = group_after(sa, NULL); each; (each) = group_after(sa, each))

/* Reserves the stored MLIDs for their groups, until mlids_release_unclaimed. */
void mlids_recall(struct sa *sa);

/* Writes the MLID's record, or those of all that have groups. */
void mlid_store(struct sa *sa, unsigned int index);
void mlids_store_all(struct sa *sa);

/* The values that the group had under the last master, while its MLID is reserved for it. */
bool mlid_recall_group(const struct sa *sa, const uint8_t *mgid, member_record *record);

/* Whether an MLID is in use or reserved for this MGID. */
bool mgid_has_mlid(const struct sa *sa, const uint8_t *mgid);

/* The index of the MLID that it has or shares, or else of a new one; or NO_MLID, and why. */
int mlid_assign(struct sa *sa, const uint8_t *mgid, const struct port *founder,
		const char **why_not);

/* Frees it, unless a group still goes by it. */
void mlid_release(struct sa *sa, unsigned int index);

/*
 * Makes the groups of the partitions in force exist while the SA is open, and lets other groups end
 * with their members. The members of one whose values change are told to join all their groups
 * again.
 */
void groups_configure(struct sa *sa);

void groups_clear(struct sa *sa);

struct group *group_find(const struct sa *sa, const uint8_t *mgid);

/* In the order of their MLIDs. NULL comes before the first and after the last. */
struct group *group_after(const struct sa *sa, const struct group *group);

/* Gives it an MLID. Returns NULL, and why, at a limit. `founder` is NULL for our own groups. */
struct group *group_create(struct sa *sa, const member_record *record, const struct port *founder,
			   const char **why_not);

struct membership *member_find(const struct sa_client *client, const struct group *group);
struct membership *member_add(struct sa *sa, struct sa_client *client, struct group *group);

/* State 0 ends the membership, and the last full member to go ends the group. */
void member_set_state(struct sa *sa, struct membership *member, uint8_t state);

void groups_leave_all(struct sa *sa, struct sa_client *client);

/* Takes the client's memberships out of the trees and puts them back, around a new discovery. */
void groups_detach(struct sa *sa, struct sa_client *client);
void groups_reattach(struct sa *sa, struct sa_client *client);

static inline bool group_admits(const struct group *group, const struct port *port)
{
	return port_pkey(port, be16toh(group->record.pkey)) != 0;
}

static inline bool group_has_pkey(const struct group *group, __be16 pkey)
{
	return (be16toh(pkey) | PKEY_FULL) == be16toh(group->record.pkey);
}

static inline uint8_t group_sl(const struct group *group)
{
	return be32toh(group->record.sl_flow_hop) >> 28;
}
