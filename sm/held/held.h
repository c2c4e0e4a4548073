/*
 * What we know the ports and switches to hold of our settings. sm/program records here what it has
 * written, and sm/discover invalidates that when a device has been reset.
 */
#pragma once

#include "sm/fabric/fabric.h"

struct port_held {
	uint32_t settings_digest; /* of the PortInfo that it was last given; 0 after a reset */
	uint32_t offered_digest; /* of the last PortInfo sent, answered or not */
	uint32_t qos_digest, congestion_digest;
	uint8_t congestion_blocks;
	uint8_t restarts; /* of its link by us, since that was last Active */
	bool configured; /* it has our PortInfo, and has not been reset since */
	bool pkeys_known, pkeys_in_doubt;
	bool congestion_done, qos_done, qos_differs;
};

struct switch_held {
	uint64_t known_blocks[ROUTE_BLOCK_WORDS]; /* where tables->lft is what the switch holds */
	uint64_t stale_blocks[ROUTE_BLOCK_WORDS]; /* where it may differ from the plan */
	bool tables_read; /* or known to be unused, since the switch was found or reset */
	bool routed; /* it is in the plan */
};

/* For a node that has just been added to the fabric. */
void held_attach(struct node *node);

/* The port has been reset or has lost its link, and holds nothing of ours. */
void held_invalidate(struct port *port);

/* The port still has its LID, but some other field of its PortInfo is no longer ours. */
void held_doubt_port_info(struct port *port);

/* The switch's LFT and MFT must be read again before they are written. */
void held_invalidate_tables(struct node *sw);
void held_note_departure(struct node *sw);
void held_note_active(struct port *port);

static inline struct port_held *held_by(const struct port *port)
{
	return &port->node->held[port->number];
}
