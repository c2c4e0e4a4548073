/* The rules that are checked at each write, while the fabric is changing. */
#include <stdarg.h>
#include <stdio.h>

#include "tests/model/private.h"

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

	for (size_t i = 0; i < model->manager_count; i++) {
		struct model_manager *other = model->managers[i];

		if (other != manager &&
		    (was_lately_hidden(other, manager) || !can_be_heard(other, manager)))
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

/* The switch at which a packet for that LID is lost, or NULL if it arrives. */
static const struct model_node *where_lost(const struct model_node *sw, unsigned int lid,
					   bool *crosses_mute)
{
	for (int hops = 0; hops <= MAX_HOPS; hops++) {
		unsigned int number = model_lft(sw, lid);

		if (number > sw->port_count)
			return sw;
		const struct model_port *out = &sw->ports[number];

		*crosses_mute |=
			was_lately_mute(sw) || (out->peer && was_lately_mute(out->peer->node));
		if (!number)
			return owns_lid(out, lid) ? NULL : sw;
		if (!link_carries_data(out))
			return sw;
		if (!on_switch(out->peer))
			return owns_lid(out->peer, lid) ? NULL : sw;
		sw = out->peer->node;
	}
	return sw;
}

/*
 * No manager can prove a route free of credit loops if it leads through a node that it cannot read.
 */
bool route_works(const struct model_node *sw, unsigned int lid)
{
	bool crosses_mute = false, has_traffic = false;

	if (where_lost(sw, lid, &crosses_mute) || crosses_mute)
		return false;
	EACH_PORT(port, sw)
		has_traffic = has_traffic || link_carries_data(port);
	return has_traffic;
}

void watch_kept_route(const struct model_node *sw, unsigned int lid,
		      const struct model_manager *manager)
{
	bool crosses_mute = false;
	const struct model_node *lost_at = where_lost(sw, lid, &crosses_mute);

	if (manager && lost_at && !drop_is_excused(lost_at, model_lft(lost_at, lid), manager))
		violate(sw->model, RULE_ROUTE_DROPPED,
			"the route from %s to LID %u worked, and now ends at %s[%u]", sw->name, lid,
			lost_at->name, model_lft(lost_at, lid));
}

static bool is_present_for(const struct model_manager *manager, const struct model_node *node)
{
	const struct node *seen = fabric_node(&sm_context(manager->sm)->fabric, node->guid);

	return seen && seen->present;
}

/* Whether a cable that it has yet to read leads from a node that it knows to one that it does not.
 */
static bool has_unread_way_out(const struct model_manager *manager, struct model_port **ends,
			       size_t count)
{
	for (size_t i = 0; i < count; i++)
		EACH_PORT(port, ends[i]->node)
			if (has_link(port) && !state_is_known(port, manager) &&
			    is_present_for(manager, port->node) &&
			    !is_present_for(manager, port->peer->node))
				return true;
	return false;
}

/* A link that the manager has not read since it came up, and all behind it, is news on its way. */
void watch_up(const struct model_manager *manager)
{
	size_t count;
	struct model_port **ends = explore(manager->port, true, &count);
	bool lacks_a_part = has_unread_way_out(manager, ends, count);

	for (size_t i = 0; i < count; i++)
		EACH_PORT(port, ends[i]->node)
			if (addressed(port) == ends[i] && has_link(port) &&
			    (!lacks_a_part || is_present_for(manager, port->node)) &&
			    port->state != PORT_ACTIVE && !is_ailing(port->peer->node) &&
			    state_is_known(port, manager))
				violate(model_of(port), RULE_FALSE_UP,
					"%s says that the subnet is up, but %s[%d] is in state %d",
					manager->port->node->name, port->node->name, port->number,
					port->state);
	free(ends);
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
