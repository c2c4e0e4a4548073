/*
 * Which partitions and how many virtual lanes are in force: as configured, or else as the fabric
 * was found. This layer sends nothing; sm/program writes what it has chosen.
 */
#pragma once

#include "sm/context/context.h"
#include "sm/policy/key_changes.h"

struct policy {
	struct context *context;
	struct fabric *fabric;

	/* Those of an earlier master, in place of our files'. NULL if that had none configured. */
	struct partition_set *kept;
	bool is_keeping;
	bool prefers_files; /* the operator has asked for them since they were last weighed */

	/* Stands in for partitions while none are configured: an open fabric, or those found. */
	struct partition_set *found;
	bool inherited; /* `found` comes from another manager's P_Keys */
	bool enforced; /* and that manager had switches enforce them */

	/* The intent's tenants, after an unused default partition. Their members stay in the
	 * intent. */
	struct partition_set *tenants;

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

/* The configured partitions that count, ours or an earlier master's; NULL if there are none. */
const struct partition_set *policy_configured(const struct policy *policy);

void policy_prefer_files(struct policy *policy, bool preferred);

/* For a master: decides which those are, and stores them. Returns whether they have changed. */
bool policy_follow_intent(struct policy *policy);

/* Writes a line for each thing that the operator should know before that configuration counts. */
void policy_preview(const struct policy *policy, const struct config *config, FILE *out);

/* The partitions in force that are no tenants: those configured, or else those found. */
const struct partition_set *policy_base(const struct policy *policy);

/* All the partitions in force: the default one is first, and the tenants last. NULL past them. */
const struct partition *policy_partition_at(const struct policy *policy, size_t index);

/* Call it when a tenant's record has changed. */
void policy_follow_tenants(struct policy *policy);

/* For a master, after a merge: removes and logs the tenants and members that cannot stand. */
void policy_settle_tenants(struct policy *policy);

/* Whether there are tenants or have been, so that ports may hold keys that only we can remove. */
bool policy_has_known_tenants(const struct policy *policy);

/* Logs them, a line for each key, and empties `changes`. */
void policy_report_key_changes(struct policy *policy, struct key_changes *changes);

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
