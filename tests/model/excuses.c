/*
 * What no manager can know in time. Each excuse lifts one rule, for the ports that it concerns and
 * for a bounded moment. docs/testing.md lists them all; keep the two alike.
 */
#include "tests/model/private.h"

/* How long a manager may go by what it saw before, once it has been able to see the change. */
#define NEWS_TIME (5 * SECONDS)

/* A lost trap, or a node that answers again, is noticed only by the next light sweep. */
#define SWEEP_TIME (10 * SECONDS + NEWS_TIME)

static bool is_recent(const struct model *model, uint64_t time, uint64_t span)
{
	return time && model->now < time + span;
}

/* A mute switch reports no change of its links, so what lies only behind it is as good as mute. */
void note_unheard(struct model_node *node, struct model_manager *asker)
{
	struct model *model = node->model;
	size_t count;

	node->unheard_at = model->now;
	note_who_is_hidden(model);
	if (!asker || node->kind != MODEL_SWITCH)
		return;
	struct model_port **ends = explore(asker->port, false, &count);

	is_within_sight(asker->port, asker->port);
	for (size_t i = 0; i < count; i++)
		if (ends[i]->mark != asker->port->mark)
			ends[i]->node->unheard_at = model->now;
	free(ends);
}

bool was_lately_mute(const struct model_node *node)
{
	return is_ailing(node) || is_recent(node->model, node->unheard_at, SWEEP_TIME);
}

static uint32_t bit_of(const struct model_manager *manager)
{
	return UINT32_C(1) << manager->index;
}

/* Cables that were moved. */

bool cable_may_mislead(const struct model_port *port, const struct model_manager *manager)
{
	const struct model *model = model_of(port);

	if (port->recabled_at <= manager->own->started)
		return false;
	/*
	 * A standby gets no traps and makes no sweeps, so its picture is as old as its discovery.
	 */
	return is_recent(model, later(port->recabled_at, manager->own->unwatched_at), SWEEP_TIME) ||
	       !manager->own->master || was_lately_mute(port->node);
}

bool got_stray_request(const struct model_node *node)
{
	return is_recent(node->model, node->misled_at, SWEEP_TIME);
}

/* It takes the wrong node's answer for the right one's, and may ask amiss once more. */
bool was_lately_misled(const struct model_manager *manager)
{
	return is_recent(model_of(manager->port), manager->own->misled_at, 100 * MILLISECONDS);
}

/* Links whose state has changed. */

void note_answer_read(struct model_manager *manager, const struct model_mad *mad)
{
	struct model_port *port = mad->shown;

	if (port && port->changes == mad->shown_changes && !mad->undelivered && !mad_status(mad) &&
	    mad->fate != FATE_WRONG && !(port->shown_to & bit_of(manager))) {
		port->shown_to |= bit_of(manager);
		port->shown_at = model_of(port)->now;
	}
}

bool state_is_known(const struct model_port *port, const struct model_manager *manager)
{
	return port->shown_to & bit_of(manager);
}

/* LIDs of ports that are away. */

void note_lid_known(struct model_port *port, const struct model_manager *manager)
{
	port->lid_known_to |= bit_of(manager);
}

bool lid_is_known(const struct model_port *port, const struct model_manager *manager)
{
	return !manager || port->lid_known_to & bit_of(manager);
}

void note_start(const struct model_manager *manager, const struct stored *stored)
{
	const struct model *model = model_of(manager->port);

	for (size_t i = 0; i < model->node_count; i++) {
		EACH_PORT(port, model->nodes[i]) {
			port->shown_to &= ~bit_of(manager);
			port->lid_known_to &= ~bit_of(manager);
			if (port->last_lid &&
			    guid2lid_find(&stored->lids, port->guid) == port->last_lid)
				note_lid_known(port, manager);
		}
	}
}

static bool lid_is_disputed(const struct model *model, const struct model_port *port)
{
	for (size_t i = 0; i < model->manager_count; i++) {
		const struct sm *sm = model->managers[i]->sm;

		if (sm && guid2lid_find(&sm_context(sm)->stored.lids, port->guid) != port->last_lid)
			return true;
	}
	return false;
}

/* Two masters gave out LIDs apart. The split's rule decides between their records, and logs it. */
void note_log_line(const struct model_manager *manager, const struct event *event)
{
	const struct model *model = model_of(manager->port);

	if (!strstr(event->text, "changes made apart"))
		return;
	for (size_t i = 0; i < model->node_count; i++)
		EACH_PORT(port, model->nodes[i])
			if (lid_is_disputed(model, port))
				port->lid_known_to = 0;
}

/* Paths. */

bool refusal_is_excused(const struct model_port *from, const struct model_port *to)
{
	return was_lately_mute(from->node) || was_lately_mute(to->node);
}

bool path_may_be_outdated(const struct model *model, const struct journey *journey)
{
	return is_recent(model, journey->changed_at, NEWS_TIME);
}

/* Routes. */

bool drop_is_excused(const struct model_node *sw, unsigned int number,
		     const struct model_manager *manager)
{
	const struct model *model = sw->model;
	const struct model_port *port = number <= sw->port_count ? &sw->ports[number] : NULL;

	if (was_lately_mute(sw) || sw->refuses_sets || sw->owner != manager ||
	    got_stray_request(sw))
		return true;
	if (!port || !port->number)
		return false;
	if (port->peer && (was_lately_mute(port->peer->node) || port->peer->node->refuses_sets))
		return true;
	/* A sweep that is under way goes on with its plan, and the next one mends that. */
	return is_recent(model, port->fell_at, SWEEP_TIME) &&
	       (!state_is_known(port, manager) || port->shown_at >= manager->own->planned_at);
}

/* Managers that could not reach each other. */

void note_who_is_hidden(struct model *model)
{
	for (size_t i = 0; i < model->manager_count; i++) {
		struct model_manager *manager = model->managers[i];

		for (size_t j = 0; j < model->manager_count && model_is_running(manager); j++)
			if (i != j && !is_within_sight(manager->port, model->managers[j]->port))
				manager->own->hidden_at[j] = model->now;
	}
}

bool was_lately_hidden(const struct model_manager *other, const struct model_manager *from)
{
	return is_recent(model_of(from->port), from->own->hidden_at[other->index], NEWS_TIME);
}
