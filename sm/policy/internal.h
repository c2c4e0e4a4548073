/* What the policy's own files share. */
#pragma once

#include "sm/base/memory.h"
#include "sm/core/manager.h"
#include "sm/policy/policy.h"

struct policy {
	/* Stands in for partitions while none are configured: an open fabric, or those found. */
	struct partition_set *found;
	bool inherited; /* `found` comes from another manager's P_Keys */
	bool enforced; /* and that manager had switches enforce them */

	uint8_t max_vls; /* in force, as an OperationalVLs code */
	uint64_t qos_sample; /* the port GUID whose link is looked at for another's QoS tables */
	bool qos_reported, groups_reported; /* each is pointed out only once */
	bool had_classes, had_congestion; /* before the last reload */
};

static inline bool faces_host(const struct port *port)
{
	return !is_end_port(port) && port->peer && !is_switch(port->peer->node);
}

static inline bool is_enforcing(const struct port *port)
{
	return field(port->info, IB_PORT_PART_EN_INB_F) ||
	       field(port->info, IB_PORT_PART_EN_OUTB_F);
}

/* The P_Keys that an end port should have. */
void policy_keys(const struct sm *sm, const struct port *port, struct port_keys *keys);

/* No partition but the default one, of which every port is a full or else a limited member. */
struct partition_set *default_partition_only(bool full);

/* Fills `found` from the P_Keys that the running ports hold. */
void inherit_partitions(struct sm *sm);

/* Warns if the limit on lanes leaves a class without one. */
void report_classes_without_lanes(struct sm *sm);

/* The two halves of policy_port_info. */
void enforcement_port_info(const struct sm *sm, const struct port *port, uint8_t *info);
void qos_port_info(const struct sm *sm, const struct port *port, uint8_t *info);
