/* Keeps a switch link that flaps or reports errors out of the routes, for longer each time. */
#include "sm/discover/internal.h"

/* In seconds. */
enum { FLAP_WINDOW = 60, FIRST_HOLD = 10, MOST_DOUBLINGS = 6, FORGIVEN_AFTER = 1800 };

static uint32_t seconds_now(const struct discovery *discovery)
{
	return (discovery->context->now - discovery->context->started) / SECONDS + 1;
}

static uint64_t hold_end(const struct discovery *discovery, const struct port *port)
{
	return discovery->context->started + port->flapping.held_until * SECONDS;
}

/* Counts a loss or a report of errors. True if the link is held down for it, and was not before. */
static bool note_mishap(struct discovery *discovery, struct port *port, const char *complaint)
{
	struct flapping *flapping = &port->flapping;
	struct port *peer = port->peer;
	uint32_t now = seconds_now(discovery);
	bool is_third = flapping->lost_at[1] && now - flapping->lost_at[1] <= FLAP_WINDOW;
	bool begins_hold = is_switch_link(port) && is_third && !port->held_down;

	if (now - flapping->lost_at[0] > FORGIVEN_AFTER)
		flapping->holds = 0;
	flapping->lost_at[1] = flapping->lost_at[0];
	flapping->lost_at[0] = now;
	if (is_switch_link(port) && (is_third || port->held_down)) {
		/*
		 * A further loss during a hold-down starts it again; only a new hold-down is
		 * longer.
		 */
		if (begins_hold && flapping->holds <= MOST_DOUBLINGS)
			flapping->holds++;
		unsigned int hold = FIRST_HOLD << (flapping->holds ? flapping->holds - 1 : 0);

		if (begins_hold)
			report_at(
				discovery->context, port, SEVERITY_WARNING, EVENT_FAULT,
				"link %s - %s %s: routes avoid it until it has been steady for %u s",
				port_label(port).text, port_label(peer).text, complaint, hold);
		port->held_down = peer->held_down = true;
		flapping->held_until = now + hold;
		discovery->hold_ends = sooner(discovery->hold_ends, hold_end(discovery, port));
	}
	peer->flapping = *flapping;
	return begins_hold;
}

void flapping_note_loss(struct discovery *discovery, struct port *port)
{
	if (discovery_of(port)->link_announced)
		port->peer->link_losses = ++port->link_losses;
	note_mishap(discovery, port, "is flapping");
}

void flapping_note_errors(struct discovery *discovery, struct port *port)
{
	/* One burst of errors brings a trap from each end, and repeats of both. */
	if (!is_switch_link(port) || port->flapping.lost_at[0] == seconds_now(discovery))
		return;
	if (note_mishap(discovery, port, "keeps reporting errors"))
		change_note_because(discovery->context, CHANGE_LINK_USE, "a noisy link");
}

void flapping_forget(struct port *a, struct port *b)
{
	a->flapping = b->flapping = (struct flapping){ 0 };
	a->held_down = b->held_down = false;
	a->link_losses = b->link_losses = 0;
}

static void release(struct discovery *discovery, struct port *port)
{
	port->held_down = false;
	if (!port->peer)
		return;
	port->peer->held_down = false;
	report_at(discovery->context, port, SEVERITY_INFO, EVENT_FAULT,
		  "link %s - %s is steady, and carries routes again", port_label(port).text,
		  port_label(port->peer).text);
	change_note_because(discovery->context, CHANGE_LINK_USE, "end of a hold-down");
}

uint64_t flapping_run(struct discovery *discovery)
{
	if (discovery->context->now < discovery->hold_ends)
		return discovery->hold_ends;
	discovery->hold_ends = NEVER;
	FOR_EACH_NODE(node, discovery->fabric) {
		FOR_EACH_CABLE_PORT(port, node) {
			if (port->held_down && hold_end(discovery, port) <= discovery->context->now)
				release(discovery, port);
			else if (port->held_down)
				discovery->hold_ends =
					sooner(discovery->hold_ends, hold_end(discovery, port));
		}
	}
	return discovery->hold_ends;
}
