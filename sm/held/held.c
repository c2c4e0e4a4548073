/* The records of what ports and switches hold, and the rule by which failed writes are retried. */
#include "sm/held/held.h"

#include "sm/base/memory.h"

enum { MOST_DOUBLINGS = 6 };

bool held_want(struct held *held, uint32_t digest)
{
	if (held->state != HELD_UNKNOWN && held->wanted == digest)
		return false;
	*held = (struct held){ .wanted = digest, .state = HELD_IN_DOUBT };
	return true;
}

void held_doubt(struct held *held)
{
	held->state = HELD_IN_DOUBT;
}

void held_confirm(struct held *held)
{
	*held = (struct held){ .wanted = held->wanted, .state = HELD_CONFIRMED };
}

bool held_fail(struct held *held)
{
	held->state = HELD_FAILED;
	held->retries_to_skip = (1U << held->failures) - 1;
	if (held->failures == MOST_DOUBLINGS)
		return false;
	return held->failures++ == 0;
}

bool held_retries_now(struct held *held)
{
	if (!has_failed(held))
		return false;
	if (held->retries_to_skip) {
		held->retries_to_skip--;
		return false;
	}
	held_doubt(held);
	return true;
}

void held_attach(struct node *node)
{
	node->held = allocate(node->port_count + 1U, sizeof(*node->held));
	if (is_switch(node))
		node->tables->held = allocate(1, sizeof(*node->tables->held));
}

void held_invalidate(struct port *port)
{
	*held_by(port) = (struct port_held){ .restarts = held_by(port)->restarts };
}

void held_invalidate_tables(struct node *sw)
{
	sw->tables->held->tables_read = false;
	sw->tables->held->mft = (struct held){ 0 };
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
