/* Which nodes can be reached, and by which directed route. */
#include "sm/core/reach.h"

#include "sm/base/memory.h"
#include "sm/core/manager.h"

enum { UNREACHED = 255 };

static bool is_origin(const struct sm *sm, const struct port *port)
{
	return port->node == sm->doorstep || end_port_of(port) == sm->fabric.local;
}

/* The port that the last hop to this one leaves by. Only switches and our own port forward. */
static struct port *hop_before(const struct sm *sm, const struct port *port)
{
	const struct port *entry = is_switch(port->node) ? port->node->tables->entry : port;
	struct port *before = entry ? entry->peer : NULL;

	return before && (is_switch(before->node) || before == sm->fabric.local) ? before : NULL;
}

struct port *reach_last_hop(const struct sm *sm, const struct port *port)
{
	return is_origin(sm, port) ? NULL : hop_before(sm, port);
}

bool reach_route(const struct sm *sm, const struct port *port, bool beyond,
		 struct directed_route *route)
{
	uint8_t backwards[MAX_HOPS];
	unsigned int hops = 0;

	if (beyond)
		backwards[hops++] = port->number;
	while (!is_origin(sm, port)) {
		port = hop_before(sm, port);
		if (!port || hops == MAX_HOPS)
			return false;
		backwards[hops++] = port->number;
	}
	*route = (struct directed_route){ .hops = hops };
	for (unsigned int i = 0; i < hops; i++)
		route->ports[hops - i] = backwards[i];
	return true;
}

struct port *reach_end_of(const struct sm *sm, const struct directed_route *route)
{
	struct port *at = sm->fabric.local;

	for (unsigned int hop = 1; at && hop <= route->hops; hop++)
		at = route->ports[hop] <= at->node->port_count
			     ? at->node->ports[route->ports[hop]].peer
			     : NULL;
	return at ? end_port_of(at) : NULL;
}

void reach_doubt(struct sm *sm, const struct port *port)
{
	for (int hop = 0; hop < MAX_HOPS && !is_origin(sm, port); hop++) {
		struct port *before = hop_before(sm, port);

		if (!before)
			return;
		if (!chore_is_due(before, CHORE_READ_PORT))
			chore_add(sm, before, CHORE_READ_PORT);
		port = before;
	}
}

struct search {
	struct node **queue;
	uint32_t count;
	uint16_t own_lid;
};

/*
 * Of equally short routes we take the one that the switch's own traps use. A trap that arrives
 * then proves that the switch can be asked about it, with no timeout first.
 */
static void offer_entry(struct search *search, struct port *entry, unsigned int hops)
{
	struct node *sw = entry->node;

	if (!is_switch(sw) || hops > MAX_HOPS)
		return;
	if (sw->hops == UNREACHED)
		search->queue[search->count++] = sw;
	else if (sw->hops != hops || switch_port_for(sw, search->own_lid) != entry->number)
		return;
	sw->hops = hops;
	sw->tables->entry = entry;
}

/* True if it passed over a way that is in doubt. */
static bool spread(struct search *search, bool choosy)
{
	bool passed_over = false;

	for (uint32_t i = 0; i < search->count; i++) {
		const struct node *sw = search->queue[i];

		FOR_EACH_CABLE_PORT(port, sw) {
			if (!port->peer)
				continue;
			if (choosy && (sw->silent || port->peer->shunned))
				passed_over = true;
			else if (choosy || port->peer->node->hops == UNREACHED)
				offer_entry(search, port->peer, sw->hops + 1U);
		}
	}
	return passed_over;
}

void reach_refresh(struct sm *sm)
{
	struct port *local = sm->fabric.local;

	if (!sm->reach_outdated)
		return;
	struct search search = { .queue = allocate(sm->fabric.node_count, sizeof(*search.queue)),
				 .own_lid = local->lid };
	FOR_EACH_NODE(node, &sm->fabric)
		node->hops = UNREACHED;
	if (is_switch(local->node))
		offer_entry(&search, local, 0);
	else if (local->peer)
		offer_entry(&search, local->peer, 1);
	if (spread(&search, true))
		spread(&search, false);
	free(search.queue);
	FOR_EACH_NODE(node, &sm->fabric)
		if (is_switch(node) && node->present && node->hops == UNREACHED)
			switch_departs(sm, node);
	sm->reach_outdated = false;
	exchange_reroute(sm);
}
