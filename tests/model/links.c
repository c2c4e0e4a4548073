/* Cables and power: how links come and go, and what a reset wipes. */
#include <stdio.h>

#include "tests/model/private.h"

static void port_wipe(struct model_port *port)
{
	traps_forget(port);
	congestion_free(port);
	free(port->set.sl2vl);
	free(port->set.arbitration);
	port->set = (struct model_settings){ .mtu = 1, .pkeys = { 0xffff } };
	memset(port->counters, 0, sizeof(port->counters));
	if (port->number == 0)
		port->state = PORT_INIT;
}

void node_wipe(struct model_node *node)
{
	EACH_PORT(port, node)
		port_wipe(port);
	free(node->lft);
	free(node->mft);
	node->lft = NULL;
	node->mft = NULL;
	node->lft_size = node->mft_size = 0;
	node->lft_top = node->mft_top = node->lifetime = 0;
	node->unwritten_route = NO_ROUTE;
	node->unwritten_mask = 0;
	node->owner = NULL;
	node->resets++;
}

/* A switch does not report a change that it was ordered to make. */
static void change_state(struct model_port *port, enum port_state state, bool ordered)
{
	port->state = state;
	if (state == PORT_DOWN)
		port->counters[MODEL_LINK_DOWNED]++;
	if (on_switch(port) && !ordered) {
		port->node->state_changed = true;
		trap_raise(addressed(port), TRAP_LINK);
	}
	host_restart(port);
	stir(model_of(port));
	port->changes++;
	port->shown_to = 0;
	if (state == PORT_DOWN)
		port->fell_at = model_of(port)->now;
}

static void link_drop(struct model_port *port, bool ordered)
{
	if (!has_link(port))
		return;
	change_state(port, PORT_DOWN, ordered);
	if (port->peer != port)
		change_state(port->peer, PORT_DOWN, false);
}

static bool can_train(const struct model_port *port)
{
	return !port->cut && !port->node->off && !port->set.disabled &&
	       port->trains_at <= model_of(port)->now;
}

void link_raise(struct model_port *port)
{
	if (!port->peer || has_link(port) || !can_train(port) || !can_train(port->peer))
		return;
	watch_joining(port);
	note_who_is_hidden(model_of(port));
	change_state(port, PORT_INIT, false);
	change_state(port->peer, PORT_INIT, false);
}

static void end_training(struct model *model, void *port)
{
	(void)model;
	link_raise(port);
}

static void train(struct model_port *port)
{
	struct model *model = model_of(port);

	port->trains_at = model->now + model->train_time;
	if (!port->peer)
		return;
	model->own->training_until = later(model->own->training_until, port->trains_at);
	model_after(model, model->train_time, end_training, port);
}

void link_restart(struct model_port *port)
{
	link_drop(port, true);
	train(port);
}

void model_connect(struct model_port *a, struct model_port *b)
{
	if (a->peer || b->peer)
		abort();
	/* The time that counts is when the port begins to lead somewhere else. */
	a->recabled_at = a->recabled_at ? model_of(a)->now : 0;
	b->recabled_at = b->recabled_at ? model_of(b)->now : 0;
	a->peer = b;
	b->peer = a;
	if (model_of(a)->manager_count)
		narrate(model_of(a), "* %s[%d] is cabled to %s[%d]", a->node->name, a->number,
			b->node->name, b->number);
	/* A port that was reset just now may have had no cable to train on. */
	uint64_t trains_at = later(a->trains_at, b->trains_at);

	if (trains_at > model_of(a)->now)
		model_after(model_of(a), trains_at - model_of(a)->now, end_training, a);
	model_of(a)->own->training_until = later(model_of(a)->own->training_until, trains_at);
	link_raise(a);
}

void model_cut(struct model_port *port)
{
	narrate(model_of(port), "* the cable at %s[%d] is cut", port->node->name, port->number);
	port->cut = port->peer->cut = true;
	link_drop(port, false);
}

void model_mend(struct model_port *port)
{
	narrate(model_of(port), "* the cable at %s[%d] is mended", port->node->name, port->number);
	port->cut = port->peer->cut = false;
	link_raise(port);
}

void model_unplug(struct model_port *port)
{
	struct model_port *peer = port->peer;

	model_cut(port);
	port->cut = peer->cut = false;
	port->peer = peer->peer = NULL;
	port->recabled_at = peer->recabled_at = model_of(port)->now;
}

void model_reset(struct model_node *node)
{
	narrate(node->model, "* %s is reset", node->name);
	EACH_PORT(port, node) {
		link_drop(port, false);
		train(port);
	}
	node_wipe(node);
}

void model_power(struct model_node *node, bool on)
{
	if (node->off != on)
		return;
	narrate(node->model, "* %s is switched %s", node->name, on ? "on" : "off");
	node->off = !on;
	EACH_PORT(port, node) {
		if (on)
			link_raise(port);
		else
			link_drop(port, false);
		if (!on && port->manager)
			model_kill(port->manager);
	}
	if (!on)
		node_wipe(node);
}

void model_make_stale(struct model_node *sw)
{
	struct model *model = sw->model;

	sw->unwritten_route = 1 + model_random(model, sw->port_count);
	sw->unwritten_mask = 0xfffe;
	sw->lft_top = model_random(model, lower(sw->lft_cap, 300));
	sw->mft_top = sw->has_mft_top ? FIRST_MLID - 1 : 0;
	EACH_PORT(port, sw) {
		if (port->number == 0)
			continue;
		port->set.pkeys[0] = 0x8123;
		port->set.enforce_in = port->set.enforce_out = sw->can_enforce;
	}
}

void model_rename(struct model_node *node, const char *name)
{
	snprintf(node->name, sizeof(node->name), "%s", name);
	EACH_PORT(port, node)
		if (!is_external(port))
			trap_raise(port, TRAP_DESCRIPTION);
}

bool link_carries_data(const struct model_port *port)
{
	const struct model_port *peer = port->peer;

	return peer && port->state == PORT_ACTIVE && peer->state == PORT_ACTIVE &&
	       port->set.mtu == peer->set.mtu && operational_vls(port) == operational_vls(peer);
}

unsigned int link_speed(const struct model_port *port)
{
	return has_link(port) ? lower(port->speed, port->peer->speed) : port->speed;
}

unsigned int link_lanes(const struct model_port *port)
{
	return has_link(port) ? lower(port->lanes, port->peer->lanes) : port->lanes;
}

struct model_port **explore(struct model_port *from, bool skip_ailing, size_t *count)
{
	uint32_t mark = ++model_of(from)->own->mark;
	struct model_port **found = extended(NULL, 0, sizeof(from));

	found[0] = from;
	from->mark = mark;
	*count = 1;
	for (size_t i = 0; i < *count; i++) {
		if (i > 0 && !on_switch(found[i]))
			continue;
		EACH_PORT(port, found[i]->node) {
			if (!has_link(port) || addressed(port) != found[i])
				continue;
			struct model_port *next = addressed(port->peer);

			if (next->mark == mark || (skip_ailing && is_ailing(next->node)))
				continue;
			next->mark = mark;
			next->reached_from = port;
			found = extended(found, *count, sizeof(from));
			found[(*count)++] = next;
		}
	}
	return found;
}

bool is_within_sight(struct model_port *from, struct model_port *to)
{
	size_t count;

	free(explore(from, true, &count));
	return to->mark == from->mark;
}
