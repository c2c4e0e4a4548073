/* Sets aside hosts that are slow to answer, so that they hold up no repair. */
#include "sm/sweep/overdue.h"

#include "sm/core/manager.h"

/* A host that shows life and yet misses again is merely slow, and is given its full time. */
enum { MOST_MISSES = 2, MISSES_KEPT_FOR_S = 60 };

static uint32_t seconds_now(const struct sm *sm)
{
	return (sm->now - sm->started) / SECONDS;
}

static unsigned int recent_misses(const struct sm *sm, const struct port *port)
{
	return seconds_now(sm) - port->missed_at < MISSES_KEPT_FOR_S ? port->misses : 0;
}

bool overdue_allows(const struct sm *sm, const struct port *port, const struct call *call)
{
	const struct port *host = call->beyond ? port->peer : port;
	const struct port *socket = call->beyond ? port : port->peer;

	/* Behind a switch that is not ours, or an Active link, there may be another master. */
	if (!sm->round.announced || !election_may_write(sm) || !socket ||
	    !is_switch(socket->node) || !socket->node->ports[0].ours ||
	    recent_misses(sm, port) >= MOST_MISSES)
		return false;
	if (!host)
		return socket->state == PORT_INIT;
	return !is_switch(host->node) && host->node != sm->fabric.local->node && !peer_at(sm, host);
}

void overdue_begin(struct sm *sm, struct port *port, const struct call *call)
{
	struct port *host = call->beyond ? port->peer : port;

	port->misses = recent_misses(sm, port) + 1;
	port->missed_at = seconds_now(sm);
	sm->round.troubles_changed = sm->round.met_overdue = true;
	if (!host) {
		port->fault = FAULT_SILENT_NEIGHBOUR;
		port->looks = 0;
		chore_add(sm, port, CHORE_KNOCK);
		return;
	}
	FOR_EACH_PORT(each, host->node)
		scheduler_interrupt(sm, each, FOREGROUND);
	host->node->silent = true;
	chore_add(sm, host, CHORE_WATCH);
}
