/* What the policy's own files share. */
#pragma once

#include "sm/base/memory.h"
#include "sm/held/held.h"
#include "sm/intent/tenants.h"
#include "sm/policy/policy.h"

/* No partition but the default one, of which every port is a full or else a limited member. */
struct partition_set *default_partition_only(bool full);

/* The P_Keys that the port would get from that set alone. */
void keys_in_set(const struct policy *policy, const struct partition_set *set,
		 const struct port *port, struct port_keys *keys);

/* Fills `found` from the P_Keys that the running ports hold. */
void inherit_partitions(struct policy *policy);

/* Takes the partitions whose keys have become tenants' out of `found`. */
void disinherit_tenant_keys(struct policy *policy);

/* Warns if the limit on lanes leaves a class without one. */
void report_classes_without_lanes(struct policy *policy);
