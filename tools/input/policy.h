/* Who is meant to be in which partition, as a manager's snapshot tells it. */
#pragma once

#include "sm/intent/tenants.h"

/* All NULL if the snapshot is older than that. */
struct stated_policy {
	struct partition_set *base; /* the partitions that are no tenants */
	struct partition_set *tenants; /* after an unused default one, and with their members */
	struct intent *records; /* of the tenants and members */
};

/* Reads a snapshot's "policy" section. After a failure, only free it. */
bool stated_policy_read(struct stated_policy *policy, const uint8_t *bytes, size_t size);
void stated_policy_free(struct stated_policy *policy);

/* The P_Keys that an end port is meant to have. */
void stated_keys(const struct stated_policy *policy, const struct port *port, bool is_manager,
		 struct port_keys *keys);

/* A tenant or another; NULL if there is none. */
const struct partition *stated_partition(const struct stated_policy *policy, uint16_t pkey);

static inline bool is_stated_tenant(const struct stated_policy *policy, uint16_t pkey)
{
	return pkey_base(pkey) != DEFAULT_PKEY && partitions_find(policy->tenants, pkey);
}
