/*
 * Hosts that are slow to answer. A rebooting host has a link long before it has an agent, and
 * waiting out all its tries would hold up the repair of a cable elsewhere. So a running master sets
 * such a host aside after one missed try, and the remaining tries are made in the background. Until
 * those have failed too it is "overdue": left out like an unresponsive one, but not yet reported.
 */
#include "sm/discover/internal.h"

/*
 * A host that answers in the end and then misses again is merely slow, and is given its full time.
 */
enum { MOST_MISSES = 2, MISSES_KEPT_FOR_S = 60 };

static uint32_t seconds_now(const struct discovery *discovery)
{
	return (discovery->context->now - discovery->context->started) / SECONDS;
}

static unsigned int recent_misses(const struct discovery *discovery, const struct port *port)
{
	return seconds_now(discovery) - discovery_of(port)->missed_at < MISSES_KEPT_FOR_S
		       ? discovery_of(port)->misses
		       : 0;
}

bool overdue_allows(const void *owner, const struct port *port, const struct request *request)
{
	const struct discovery *discovery = owner;
	const struct port *host = request->beyond ? port->peer : port;
	const struct port *socket = request->beyond ? port : port->peer;

	/*
	 * Behind a switch that we have not configured, or an Active link, there may be another
	 * master whom we must not miss.
	 */
	if (!has_announced(discovery->election) || !election_may_write(discovery->election) ||
	    !socket || !is_switch(socket->node) || !held_by(socket->node->ports)->configured ||
	    recent_misses(discovery, port) >= MOST_MISSES)
		return false;
	if (!host)
		return socket->state == PORT_INIT;
	return !is_switch(host->node) && host->node != discovery->fabric->local->node &&
	       !peer_at(discovery->election, host);
}

void overdue_begin(void *owner, struct port *port, const struct request *request)
{
	struct discovery *discovery = owner;
	struct port *host = request->beyond ? port->peer : port;

	discovery_of(port)->misses = recent_misses(discovery, port) + 1;
	discovery_of(port)->missed_at = seconds_now(discovery);
	discovery->met_overdue = true;
	change_note(discovery->context, CHANGE_FAULT);
	if (!host) {
		port->fault = FAULT_UNRESPONSIVE_NEIGHBOUR;
		discovery_of(port)->doubted_answers = 0;
		task_add(discovery->scheduler, port, TASK_RETRY_NEIGHBOUR);
		return;
	}
	FOR_EACH_PORT(each, host->node)
		scheduler_interrupt(discovery->scheduler, each, FOREGROUND);
	host->node->unresponsive = true;
	task_add(discovery->scheduler, host, TASK_CHECK_STATE);
}

void discovery_begin_sweep(struct discovery *discovery)
{
	discovery->met_overdue = false;
}

bool node_is_overdue(const struct node *node)
{
	return node->unresponsive && !node->discovery->reported_unresponsive;
}

bool neighbour_is_overdue(const struct port *port)
{
	return port->fault == FAULT_UNRESPONSIVE_NEIGHBOUR &&
	       discovery_of(port)->reported_fault != port->fault;
}

bool overdue_is_decided_by(const struct port *port, enum task_id task)
{
	return task == TASK_RETRY_NEIGHBOUR
		       ? neighbour_is_overdue(port)
		       : task == TASK_CHECK_STATE && node_is_overdue(port->node);
}
