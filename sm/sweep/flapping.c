/* Keeps a switch link that flaps or reports errors out of the routes, for longer each time. */
#include "sm/sweep/flapping.h"

#include "sm/core/manager.h"

/* In seconds. */
enum { FLAP_WINDOW = 60, FIRST_HOLD = 10, MOST_DOUBLINGS = 6, FORGIVEN_AFTER = 1800 };

static uint32_t seconds_now(const struct sm *sm)
{
	return (sm->now - sm->started) / SECONDS + 1;
}

static uint64_t hold_end(const struct sm *sm, const struct port *port)
{
	return sm->started + port->flapping.held_until * SECONDS;
}

/* Counts a loss or a report of errors. True if the link is held down for it, and was not before. */
static bool note_mishap(struct sm *sm, struct port *port, const char *complaint)
{
	struct flapping *flapping = &port->flapping;
	struct port *peer = port->peer;
	uint32_t now = seconds_now(sm);
	bool is_third = flapping->lost_at[1] && now - flapping->lost_at[1] <= FLAP_WINDOW;
	bool begins_hold = is_trunk(port) && is_third && !port->held_down;

	if (now - flapping->lost_at[0] > FORGIVEN_AFTER)
		flapping->holds = 0;
	flapping->lost_at[1] = flapping->lost_at[0];
	flapping->lost_at[0] = now;
	if (is_trunk(port) && (is_third || port->held_down)) {
		/* A further one during a hold-down starts it again; only a new hold-down is longer.
		 */
		if (begins_hold && flapping->holds <= MOST_DOUBLINGS)
			flapping->holds++;
		unsigned int hold = FIRST_HOLD << (flapping->holds ? flapping->holds - 1 : 0);

		if (begins_hold)
			report(sm, SEVERITY_WARNING, EVENT_FAULT,
			       "link %s - %s %s: routes avoid it until it has been steady for %u s",
			       port_label(port).text, port_label(peer).text, complaint, hold);
		port->held_down = peer->held_down = true;
		flapping->held_until = now + hold;
		sm->watch.hold_ends = sooner(sm->watch.hold_ends, hold_end(sm, port));
	}
	peer->flapping = *flapping;
	return begins_hold;
}

void flapping_note_loss(struct sm *sm, struct port *port)
{
	if (port->link_announced)
		port->peer->link_losses = ++port->link_losses;
	note_mishap(sm, port, "is flapping");
}

void flapping_note_errors(struct sm *sm, struct port *port)
{
	/* One burst of errors brings a trap from each end, and repeats of both. */
	if (!is_trunk(port) || port->flapping.lost_at[0] == seconds_now(sm))
		return;
	if (note_mishap(sm, port, "keeps reporting errors"))
		planning_request(sm, ROUTE_MEND, "a noisy link");
}

void flapping_forget(struct port *a, struct port *b)
{
	a->flapping = b->flapping = (struct flapping){ 0 };
	a->held_down = b->held_down = false;
	a->link_losses = b->link_losses = 0;
}

static void release(struct sm *sm, struct port *port)
{
	port->held_down = false;
	if (!port->peer)
		return;
	port->peer->held_down = false;
	report(sm, SEVERITY_INFO, EVENT_FAULT, "link %s - %s is steady, and carries routes again",
	       port_label(port).text, port_label(port->peer).text);
	planning_request(sm, ROUTE_MEND, "end of a hold-down");
}

uint64_t flapping_run(struct sm *sm)
{
	if (sm->now < sm->watch.hold_ends)
		return sm->watch.hold_ends;
	sm->watch.hold_ends = NEVER;
	FOR_EACH_NODE(node, &sm->fabric) {
		FOR_EACH_CABLE_PORT(port, node) {
			if (port->held_down && hold_end(sm, port) <= sm->now)
				release(sm, port);
			else if (port->held_down)
				sm->watch.hold_ends =
					sooner(sm->watch.hold_ends, hold_end(sm, port));
		}
	}
	return sm->watch.hold_ends;
}
