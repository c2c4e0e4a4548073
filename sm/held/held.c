/* Creates and invalidates the records of what ports and switches hold. */
#include "sm/held/held.h"

#include "sm/base/memory.h"

void held_attach(struct node *node)
{
	node->held = allocate(node->port_count + 1U, sizeof(*node->held));
	if (is_switch(node))
		node->tables->held = allocate(1, sizeof(*node->tables->held));
}

void held_invalidate(struct port *port)
{
	struct port_held *held = held_by(port);

	held->configured = held->pkeys_known = false;
	held->qos_digest = held->settings_digest = 0;
}

void held_doubt_port_info(struct port *port)
{
	held_by(port)->settings_digest = 0;
}

void held_invalidate_tables(struct node *sw)
{
	sw->tables->held->tables_read = false;
}

void held_note_departure(struct node *sw)
{
	held_invalidate_tables(sw);
	sw->tables->held->routed = false;
}

void held_note_active(struct port *port)
{
	held_by(port)->restarts = 0;
}
