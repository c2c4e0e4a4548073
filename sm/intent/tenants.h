/*
 * The records of tenants, which are partitions that a command has made, and of their members. All
 * the memberships of one port are one record, so that no merge can put a port into two tenants.
 */
#pragma once

#include "sm/config/partitions.h"
#include "sm/fabric/fabric.h"
#include "sm/intent/intent.h"

struct tenant {
	char name[PARTITION_NAME_SIZE];
	uint16_t pkey; /* without PKEY_FULL */
	uint8_t mtu, rate; /* of its IPoIB group, as the SA codes them */
	uint8_t sl;
	bool ipoib;
};

/* One port's place in one tenant. */
struct seat {
	uint32_t mark; /* of the tenant's name, so that a later holder of the P_Key inherits nobody
			*/
	uint16_t pkey;
	bool full, index0;
};

struct member {
	uint64_t guid; /* of the port */
	char name[NAME_SIZE]; /* of its node when it was added; empty if that was not known */
	struct seat *seats; /* of those with index0, the last counts */
	size_t seat_count;
};

/* A number would read as a P_Key. */
#define TENANT_NAME_RULE \
	"a partition's name has up to 63 letters, digits, '_', '-' and '.', and is no number, unlike \"%s\""

bool is_tenant_name(const char *name);

uint32_t tenant_mark(const char *name);

/* False if the record is not sound. Of a removal, only the P_Key and the name are filled in. */
bool tenant_read(const struct record *record, struct tenant *tenant);

/* Each says whether there is one. Letter case does not count. */
bool tenant_with_key(const struct intent *intent, uint16_t pkey, struct tenant *tenant);
bool tenant_named(const struct intent *intent, const char *name, struct tenant *tenant);

/* The last tenant of that name that was removed, unless its P_Key has been used since. */
bool former_tenant_named(const struct intent *intent, const char *name, struct tenant *tenant);

/* Whether a tenant has that P_Key, or has had it. */
bool is_tenant_key(const struct intent *intent, uint16_t pkey);

/* Returns whether that was a change. */
bool tenant_store(struct intent *intent, const struct tenant *tenant);
void tenant_erase(struct intent *intent, const struct tenant *tenant);

/* Adds it to a set, with its group but without members. NULL if the set is full. */
struct partition *tenant_add_to(struct partition_set *set, const struct tenant *tenant);

/* Whether the set has the tenant's name or P_Key. If so, `problem` says which. */
bool tenant_clashes(const struct tenant *tenant, const struct partition_set *set,
		    struct problem *problem);

/* The same for any tenant, and for the limit on partitions. `set` may be NULL. */
bool tenants_clash(const struct intent *intent, const struct partition_set *set,
		   struct problem *problem);

/* False if the record is not sound. Free `seats` in any case. */
bool member_read(const struct record *record, struct member *member);

/* A port without a record has no seats. Free `seats`. */
struct member member_with_guid(const struct intent *intent, uint64_t guid);

/* NULL if it has none in that tenant. */
struct seat *member_seat(const struct member *member, const struct tenant *tenant);
void member_unseat(struct member *member, struct seat *seat);

/* One with no seats loses its record. Returns whether that was a change, and affirms it if not. */
bool member_store(struct intent *intent, const struct member *member);

/* Appends the port GUIDs of the tenant's members. */
void tenant_list_members(const struct intent *intent, const struct tenant *tenant, uint64_t **guids,
			 size_t *count);

/* Adds to `keys` those of the port's seats whose tenants are in the set. */
void member_add_keys(const struct intent *intent, const struct partition_set *tenants,
		     uint64_t guid, struct port_keys *keys);
