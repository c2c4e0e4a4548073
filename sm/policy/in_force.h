/* What the policy's own files share: the partitions in force, and what was found. */
#pragma once

#include "sm/config/partitions.h"
#include "sm/core/manager.h"

struct policy {
	/* Stands in for partitions while none are configured: an open fabric, or those found. */
	struct config *found;
	bool inherited; /* `found` comes from another manager's P_Keys */
	bool enforced; /* and that manager had switches enforce them */

	uint64_t qos_sample; /* the port GUID whose link is looked at for another's QoS tables */
	bool qos_reported, groups_reported;
	bool had_classes, had_congestion;
};

static inline bool faces_host(const struct port *port)
{
	return !is_end_port(port) && port->peer && !is_switch(port->peer->node);
}

/* The P_Keys that an end port should have. */
void policy_keys(const struct sm *sm, const struct port *port, struct port_keys *keys);

void enforcement_port_info(const struct sm *sm, const struct port *port, uint8_t *info);
void qos_port_info(const struct sm *sm, const struct port *port, uint8_t *info);
