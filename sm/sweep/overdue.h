/*
 * Hosts that are slow to answer. A rebooting host has a link long before it has an agent, and
 * waiting out all its tries would hold up the repair of a cable elsewhere. So a running master sets
 * such a host aside after one missed try, and the remaining tries are made in the background.
 * Until those have failed too it is "overdue": left out like a silent one, but not yet reported.
 */
#pragma once

#include "sm/core/chores.h"

/* Whether the round may go on without the answer to this call. */
bool overdue_allows(const struct sm *sm, const struct port *port, const struct call *call);

/* Sets aside the host that has not answered the call. */
void overdue_begin(struct sm *sm, struct port *port, const struct call *call);

/* The host's node, or the switch port that leads to a neighbour which we do not know yet. */
static inline bool node_is_overdue(const struct node *node)
{
	return node->silent && !node->silence_reported;
}

static inline bool neighbour_is_overdue(const struct port *port)
{
	return port->fault == FAULT_SILENT_NEIGHBOUR && port->reported_fault != port->fault;
}

/* Whether a background chore on that port makes the remaining tries of an overdue host. */
static inline bool decides_overdue(const struct port *port, enum chore_id chore)
{
	return chore == CHORE_KNOCK ? neighbour_is_overdue(port)
				    : chore == CHORE_WATCH && node_is_overdue(port->node);
}
