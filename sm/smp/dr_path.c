/* Finds the directed route (DR path) to each node, and keeps it off links that are suspect. */
#include "sm/smp/dr_path.h"

#include "sm/base/memory.h"
#include "sm/smp/scheduler.h"

enum { UNREACHED = 255 };

static bool is_origin(const struct scheduler *scheduler, const struct port *port)
{
	return port->node == scheduler->local_stub || end_port_of(port) == scheduler->fabric->local;
}

/* The port that the last hop to this one leaves by. Only switches and our own port forward. */
static struct port *hop_before(const struct scheduler *scheduler, const struct port *port)
{
	const struct port *ingress = is_switch(port->node) ? port->node->tasks->ingress : port;
	struct port *before = ingress ? ingress->peer : NULL;

	return before && (is_switch(before->node) || before == scheduler->fabric->local) ? before
											 : NULL;
}

struct port *dr_path_last_hop(const struct scheduler *scheduler, const struct port *port)
{
	return is_origin(scheduler, port) ? NULL : hop_before(scheduler, port);
}

bool dr_path_to(const struct scheduler *scheduler, const struct port *port, bool beyond,
		struct directed_route *route)
{
	uint8_t backwards[MAX_HOPS];
	unsigned int hops = 0;

	if (beyond)
		backwards[hops++] = port->number;
	while (!is_origin(scheduler, port)) {
		port = hop_before(scheduler, port);
		if (!port || hops == MAX_HOPS)
			return false;
		backwards[hops++] = port->number;
	}
	*route = (struct directed_route){ .hops = hops };
	for (unsigned int i = 0; i < hops; i++)
		route->ports[hops - i] = backwards[i];
	return true;
}

struct port *dr_path_end(const struct scheduler *scheduler, const struct directed_route *route)
{
	struct port *at = scheduler->fabric->local;

	for (unsigned int hop = 1; at && hop <= route->hops; hop++)
		at = route->ports[hop] <= at->node->port_count
			     ? at->node->ports[route->ports[hop]].peer
			     : NULL;
	return at ? end_port_of(at) : NULL;
}

void dr_path_check(struct scheduler *scheduler, const struct port *port)
{
	for (int hop = 0; hop < MAX_HOPS && !is_origin(scheduler, port); hop++) {
		struct port *before = hop_before(scheduler, port);

		if (!before)
			return;
		if (!task_is_due(before, TASK_READ_PORT))
			task_add(scheduler, before, TASK_READ_PORT);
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
static void offer_ingress(struct search *search, struct port *ingress, unsigned int hops)
{
	struct node *sw = ingress->node;

	if (!is_switch(sw) || hops > MAX_HOPS)
		return;
	if (sw->tasks->hops == UNREACHED)
		search->queue[search->count++] = sw;
	else if (sw->tasks->hops != hops || switch_port_for(sw, search->own_lid) != ingress->number)
		return;
	sw->tasks->hops = hops;
	sw->tasks->ingress = ingress;
}

/*
 * Extends the routes breadth first. With `choosy` it avoids suspect ways, and says whether there
 * was one.
 */
static bool spread(struct search *search, bool choosy)
{
	bool passed_over = false;

	for (uint32_t i = 0; i < search->count; i++) {
		const struct node *sw = search->queue[i];

		FOR_EACH_CABLE_PORT(port, sw) {
			if (!port->peer)
				continue;
			if (choosy && (sw->unresponsive || tasks_of(port->peer)->suspect))
				passed_over = true;
			else if (choosy || port->peer->node->tasks->hops == UNREACHED)
				offer_ingress(search, port->peer, sw->tasks->hops + 1U);
		}
	}
	return passed_over;
}

void dr_paths_refresh(struct scheduler *scheduler)
{
	struct port *local = scheduler->fabric->local;

	struct search search = { .queue = allocate(scheduler->fabric->node_count,
						   sizeof(*search.queue)),
				 .own_lid = local->lid };
	FOR_EACH_NODE(node, scheduler->fabric)
		node->tasks->hops = UNREACHED;
	if (is_switch(local->node))
		offer_ingress(&search, local, 0);
	else if (local->peer)
		offer_ingress(&search, local->peer, 1);
	if (spread(&search, true))
		spread(&search, false);
	free(search.queue);
}

bool dr_path_exists(const struct node *sw)
{
	return sw->tasks->hops != UNREACHED;
}

void dr_path_set(struct port *ingress, uint8_t hops)
{
	assert(is_switch(ingress->node));
	ingress->node->tasks->hops = hops;
	ingress->node->tasks->ingress = ingress;
}

void dr_path_forget(struct node *sw)
{
	sw->tasks->ingress = NULL;
}

void dr_path_note_loss(struct scheduler *scheduler, struct port *port)
{
	tasks_of(port)->suspect = false;
	if (is_ingress(port))
		change_note(scheduler->context, CHANGE_DR_PATH_SUSPECT);
}

void dr_path_suspect(struct scheduler *scheduler, struct node *sw)
{
	tasks_of(sw->tasks->ingress)->suspect = true;
	change_note(scheduler->context, CHANGE_DR_PATH_SUSPECT);
}

void dr_path_rotate(struct scheduler *scheduler, struct node *sw)
{
	if (tasks_of(sw->tasks->ingress)->suspect)
		FOR_EACH_CABLE_PORT(port, sw)
			tasks_of(port)->suspect = false;
	dr_path_suspect(scheduler, sw);
}
