/*
 * Which partitions and how many virtual lanes are in force: as configured, or else as the fabric
 * was found. This layer sends nothing; sm/program writes what it has chosen.
 */
#pragma once

#include "sm/context/context.h"

struct policy {
	struct context *context;
	struct fabric *fabric;

	/* Stands in for partitions while none are configured: an open fabric, or those found. */
	struct partition_set *found;
	bool inherited; /* `found` comes from another manager's P_Keys */
	bool enforced; /* and that manager had switches enforce them */

	uint8_t max_vls; /* in force, as an OperationalVLs code */
	uint64_t qos_sample; /* the port GUID whose link is looked at for another's QoS tables */
	bool qos_reported, groups_reported; /* each is pointed out only once */
	bool had_classes, had_congestion; /* before the last reload */
};

struct policy *policy_create(struct context *context);
void policy_destroy(struct policy *policy);

/*
 * Called after the P_Key tables are read and before any write: in our first sweep as master, in one
 * that has found running ports which another manager set up, and in the first after a reload.
 */
void policy_choose(struct policy *policy);

/* Chooses the limit on virtual lanes. Called whenever the subnet prefix and the LMC are chosen. */
void policy_choose_lanes(struct policy *policy);

/* The partitions in force, configured or found; the default one is first. */
const struct partition *policy_partitions(const struct policy *policy, size_t *count);

/* The P_Keys that an end port should have. */
void policy_keys(const struct policy *policy, const struct port *port, struct port_keys *keys);

/* The OperationalVLs code that the port has or is about to get. */
uint8_t port_wanted_vls(const struct policy *policy, const struct port *port);

/* Likewise its NeighborMTU code. */
uint8_t port_wanted_mtu(const struct port *port);

/* Tells the operator, once, that the port holds QoS tables which nobody has configured. */
void policy_report_found_qos(struct policy *policy, const struct port *port);

static inline bool is_enforcing(const struct port *port)
{
	return field(port->info, IB_PORT_PART_EN_INB_F) ||
	       field(port->info, IB_PORT_PART_EN_OUTB_F);
}
