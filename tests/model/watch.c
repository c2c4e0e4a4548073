/* The rules that are checked at each write, while the fabric is changing. */
#include <stdarg.h>
#include <stdio.h>

#include "tests/model/private.h"

/* How long a manager may go by what it saw before a link changed. */
#define NEWS_TIME (5 * SECONDS)

void violate(struct model *model, enum model_rule rule, const char *format, ...)
{
	struct model_violation *violation = &model->violations[rule];
	char text[sizeof(violation->first)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	narrate(model, "! %s", text);
	if (!violation->count++)
		memcpy(violation->first, text, sizeof(text));
}

const char *model_broken_rule(struct model *model)
{
	for (int rule = 0; rule < RULE_COUNT; rule++)
		if (model->violations[rule].count && !(model->tolerated >> rule & 1))
			return model->violations[rule].first;
	return NULL;
}

static bool can_be_heard(struct model_manager *manager, struct model_manager *by)
{
	return manager->own->master && !manager->stalled && !manager->own->stopping &&
	       is_within_sight(by->port, manager->port);
}

/* A master that the new one could not have heard from loses its claim to the nodes. */
void watch_takeover(struct model_manager *manager)
{
	struct model *model = model_of(manager->port);
	bool fresh_news = model->own->disturbed_at > manager->own->started &&
			  model->now < model->own->disturbed_at + NEWS_TIME;

	for (size_t i = 0; i < model->manager_count; i++) {
		struct model_manager *other = model->managers[i];

		if (other != manager && (fresh_news || !can_be_heard(other, manager)))
			other->own->claims_void_until = model->now;
	}
}

static bool sees_either_end(struct model_manager *manager, struct model_port *port)
{
	return is_within_sight(manager->port, addressed(port)) ||
	       is_within_sight(manager->port, addressed(port->peer));
}

/* Call before the link comes up. SMInfo has no lock, so a round under way goes on writing. */
void watch_joining(struct model_port *port)
{
	struct model *model = model_of(port);

	for (size_t i = 0; i < model->manager_count; i++) {
		struct model_manager *manager = model->managers[i];

		for (size_t j = 0; j < model->manager_count && process_is_busy(manager); j++) {
			struct model_manager *other = model->managers[j];

			if (other != manager && model_is_running(other) &&
			    !is_within_sight(manager->port, other->port) &&
			    sees_either_end(manager, port) && sees_either_end(other, port))
				manager->own->caught_unawares = true;
		}
	}
}

void watch_writer(struct model_manager *manager, const struct model_mad *mad)
{
	struct model_node *node = mad->to->node;
	struct model_manager *owner = node->owner;

	if (mad_method(mad) != UMAD_METHOD_SET || mad_attribute(mad) == UMAD_SM_ATTR_SM_INFO)
		return;
	if (owner && owner != manager && node->owned_at > owner->own->claims_void_until &&
	    can_be_heard(owner, manager))
		violate(node->model,
			manager->own->caught_unawares ? RULE_WRITERS_MET : RULE_SECOND_WRITER,
			"%s wrote attribute %#x to %s while %s was its master",
			manager->port->node->name, mad_attribute(mad), node->name,
			owner->port->node->name);
	node->owner = manager;
	node->owned_at = node->model->now;
}

struct model_node *next_switch(const struct model_node *sw, unsigned int number)
{
	if (number > sw->port_count)
		return NULL;
	const struct model_port *port = &sw->ports[number];

	return link_carries_data(port) && on_switch(port->peer) ? port->peer->node : NULL;
}

void watch_route(struct model_node *sw, unsigned int lid)
{
	struct model_node *at = sw;

	/* Nothing can be done about the table of a switch that does not listen. */
	for (int hops = 0; at && !is_ailing(at) && hops <= MAX_HOPS && is_used(sw->model, lid);
	     hops++) {
		at = next_switch(at, model_lft(at, lid));
		if (at == sw) {
			violate(sw->model, RULE_FORWARDING_LOOP, "LID %u goes round through %s",
				lid, sw->name);
			return;
		}
	}
}

/* Whether a packet that leaves by `port` can come to leave by `start`. */
static bool comes_round(struct model_port *port, const struct model_port *start, unsigned int mlid)
{
	struct model_node *sw = next_switch(port->node, port->number);

	if (!sw || is_ailing(sw) || port->mark == sw->model->own->mark)
		return false;
	port->mark = sw->model->own->mark;
	EACH_PORT(out, sw)
		if (out != port->peer && model_mft(sw, mlid, out->number) &&
		    (out == start || comes_round(out, start, mlid)))
			return true;
	return false;
}

/* Without Linux hosts to ask, any MLID that was ever given out may have a sender. */
static bool has_sender(struct model_node *sw, unsigned int mlid)
{
	size_t count;
	struct model_port **ends = explore(sw->ports, false, &count);
	bool any_host = false, any_member = false;

	for (size_t i = 0; i < sw->model->host_count; i++)
		any_host |= sw->model->hosts[i]->host != NULL;
	for (size_t i = 0; i < count; i++)
		for (size_t j = 0; ends[i]->host && j < ends[i]->host->group_count; j++)
			any_member |= ends[i]->host->groups[j].mlid == mlid;
	free(ends);
	return any_member || !any_host;
}

void watch_branch(struct model_port *port, unsigned int mlid)
{
	struct model *model = model_of(port);

	if (!is_used(model, mlid) || !model_mft(port->node, mlid, port->number))
		return;
	model->own->mark++;
	if (comes_round(port, port, mlid) && has_sender(port->node, mlid))
		violate(model, RULE_MULTICAST_CYCLE, "MLID %#x goes round through %s[%d]", mlid,
			port->node->name, port->number);
}

void watch_new_link(struct model_port *port)
{
	struct model_node *sw = port->node;

	if (!on_switch(port) || !next_switch(sw, port->number))
		return;
	for (unsigned int lid = 1; lid <= sw->lft_top; lid++)
		if (model_lft(sw, lid) == port->number ||
		    model_lft(port->peer->node, lid) == port->peer->number)
			watch_route(sw, lid);
	for (unsigned int entry = 0; entry < sw->mft_cap; entry++) {
		watch_branch(port, FIRST_MLID + entry);
		watch_branch(port->peer, FIRST_MLID + entry);
	}
}
