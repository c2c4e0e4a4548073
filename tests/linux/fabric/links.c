/* Cables, and links that go down at once and take a while to come up. */
#include "tests/linux/fabric/fabric.h"

#define TRAINING_TIME 0.3

static void change_link(struct port *port, unsigned state)
{
	bool changes = (GET(port, STATE) == DOWN) != (state == DOWN);

	SET(port, STATE, state);
	if (GET(port, PHYS_STATE) != DISABLED)
		SET(port, PHYS_STATE, state == DOWN ? POLLING : LINK_UP);
	tell_driver(port, changes ? WENT_DOWN : 0);
	if (changes && is_switch(port->node)) {
		SWITCH_SET(port->node, STATE_CHANGE, 1);
		raise_trap(port->node, 128, false);
	}
}

static bool can_train(struct port *port)
{
	return port->node->has_power && !port->is_cut && GET(port, PHYS_STATE) != DISABLED;
}

/* The link goes down, and comes back by itself if it can. */
void restart_link(struct port *port)
{
	if (!port->peer)
		return;
	if (GET(port, STATE) != DOWN)
		note(port->node, "port %d goes down", port->number);
	change_link(port, DOWN);
	change_link(port->peer, DOWN);
	port->peer->trained_at = 0;
	port->trained_at = can_train(port) && can_train(port->peer) ? now() + TRAINING_TIME : 0;
}

static void pull_out(struct port *port)
{
	if (!port->peer)
		return;
	restart_link(port);
	port->trained_at = 0;
	port->peer->peer = NULL;
}

void cable(struct port *a, struct port *b)
{
	pull_out(a);
	pull_out(b);
	a->peer = b;
	b->peer = a;
	restart_link(a);
}

void train_links(struct node *node, double time)
{
	for (struct port *port = node->ports; port <= node->ports + SWITCH_PORTS; port++) {
		if (port->trained_at && port->trained_at <= time) {
			port->trained_at = 0;
			note(node, "port %d comes up", port->number);
			change_link(port, INIT);
			change_link(port->peer, INIT);
		}
	}
}
