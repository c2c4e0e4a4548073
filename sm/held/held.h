/*
 * What we know the ports and switches to hold of our settings. sm/program compares that with what
 * is wanted, and records what it writes. sm/discover invalidates it when a device has been reset,
 * and makes the retries.
 */
#pragma once

#include "sm/fabric/fabric.h"

enum held_state {
	HELD_UNKNOWN, /* the device is new to us, or has been reset */
	HELD_IN_DOUBT, /* a Set is on its way or timed out, so it may hold the old or the new */
	HELD_CONFIRMED, /* it has acknowledged all that is wanted, or shown it */
	HELD_FAILED, /* it has refused or ignored it, and waits for a retry */
};

/* One setting of one device. */
struct held {
	uint32_t
		wanted; /* a digest of what was last wanted, for a setting that is not kept whole */
	uint8_t state; /* enum held_state */
	uint8_t failures; /* since it was last confirmed */
	uint8_t retries_to_skip;
};

/* What the operator has asked to be done to a port once. */
enum port_order { ORDER_NONE, ORDER_ENABLE, ORDER_RESET };

struct port_held {
	struct held port_info, qos, congestion;
	struct held pkeys; /* unless it is unknown, port->pkeys has the table as last seen */
	uint32_t port_info_shown; /* a digest of our fields as it showed them when it took them */
	uint8_t congestion_blocks; /* of its congestion control table */
	uint8_t restarts; /* of its link by us, since that was last Active */
	uint8_t order; /* enum port_order, until the port has been given it */
	uint8_t disablings; /* Sets since it was last seen disabled, or ordered to be */
	bool configured; /* it has taken some PortInfo of ours, and has not been reset since */
	bool qos_table_differs; /* the one that its task has just read */
	bool qos_refused; /* some table, since its task began */
	bool pkeys_spoilt; /* the audit found them changed, so they are written even if none is
			      configured */
	bool audit_owed; /* to a resweep */
};

struct switch_held {
	struct held mft; /* for its failures; the masks are in sm/mcast */
	uint64_t known_blocks[ROUTE_BLOCK_WORDS]; /* where tables->lft is what the switch holds */
	uint64_t stale_blocks[ROUTE_BLOCK_WORDS]; /* where it may differ from the plan */
	uint64_t urgent_blocks[ROUTE_BLOCK_WORDS]; /* on the new routes of LIDs that are being lost
						    */
	bool block_is_unanswered; /* the Set was sent, and may have been done */
	bool tables_read; /* or known to be unused, since the switch was found or reset */
	bool routed; /* it is in the plan */
};

/* Notes what is wanted now. Returns whether that is new, which puts the setting in doubt. */
bool held_want(struct held *held, uint32_t digest);

/* A Set is sent, has been acknowledged, or has come to nothing. The last is true the first time. */
void held_doubt(struct held *held);
void held_confirm(struct held *held);
bool held_fail(struct held *held);

/*
 * The one retry rule, asked at each retry of the subnet's faults. A failed setting is tried again
 * at once, and then at every second, fourth and so on up to every 64th retry. True puts it in
 * doubt.
 */
bool held_retries_now(struct held *held);

static inline bool is_confirmed(const struct held *held)
{
	return held->state == HELD_CONFIRMED;
}

static inline bool has_failed(const struct held *held)
{
	return held->state == HELD_FAILED;
}

/* For a node that has just been added to the fabric. */
void held_attach(struct node *node);

/* The port has been reset or has lost its link, and holds nothing of ours. */
void held_invalidate(struct port *port);

/* The switch's LFT and MFT must be read again before they are written. */
void held_invalidate_tables(struct node *sw);
void held_note_departure(struct node *sw);
void held_note_active(struct port *port);

static inline struct port_held *held_by(const struct port *port)
{
	return &port->node->held[port->number];
}

static inline bool pkeys_are_known(const struct port *port)
{
	return held_by(port)->pkeys.state != HELD_UNKNOWN;
}
