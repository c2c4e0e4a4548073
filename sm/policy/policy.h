/* Partitions, QoS and congestion control: as configured, or else as the fabric was found. */
#pragma once

#include "sm/config/config.h"
#include "sm/core/chores.h"

/*
 * All four are made due on every port that has a link, and on port 0 of every switch, when it is
 * found or has been reset (pkeys_known and qos_digest are cleared then) and when we become master.
 * The last three are also made due on a reload. Each sends only what is needed, often nothing.
 */
extern const struct chore read_pkeys_chore, write_pkeys_chore, write_qos_chore, congestion_chore;

struct policy *policy_create(void);
void policy_destroy(struct policy *policy);

/*
 * Called after the survey and before any write: in our first round as master, in one that has
 * found running ports which another manager set up, and in the first after a reload.
 */
void policy_settle(struct sm *sm);

/* Settles the limit on virtual lanes. Called whenever the subnet prefix and the LMC are settled. */
void policy_choose_lanes(struct sm *sm);

/* The highest OperationalVLs code for a link that comes up. */
uint8_t policy_max_vls(const struct sm *sm);

/* Sets partition enforcement and VLHighLimit in a PortInfo that is about to be written. */
void policy_port_info(const struct sm *sm, const struct port *port, uint8_t *info);

/* The partitions in force, configured or found; the default one is first. */
const struct partition *policy_partitions(const struct sm *sm, size_t *count);
