/* The verdict on a fabric at rest, from the devices' own tables. */
#include <stdarg.h>
#include <stdio.h>

#include "tests/model/private.h"

/* In a larger group only so many members send, spread evenly. */
enum { SENDERS = 24 };

/* The part of the fabric that one manager can reach. */
struct survey {
	struct model *model;
	struct model_port **ends;
	size_t end_count;
	struct model_manager *master;
	struct model_port **by_lid;
	bool **turns; /* by node, then input and output port: some packet takes that turn */
};

PRINTF_LIKE(2) static bool fault(const struct survey *survey, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(survey->model->own->verdict, sizeof(survey->model->own->verdict), format,
		  arguments);
	va_end(arguments);
	return false;
}

static bool is_candidate(const struct model_manager *manager)
{
	return manager && model_is_running(manager) && !manager->stalled && !manager->own->dry_run;
}

static bool check_master(struct survey *survey)
{
	for (size_t i = 0; i < survey->end_count; i++) {
		struct model_manager *manager = survey->ends[i]->manager;

		if (!is_candidate(manager) || !model_is_master(manager))
			continue;
		if (survey->master)
			return fault(survey, "both %s and %s are master", manager->port->node->name,
				     survey->master->port->node->name);
		survey->master = manager;
	}
	return survey->master || fault(survey, "%s has no master", survey->ends[0]->node->name);
}

static bool check_link(const struct survey *survey, const struct model_port *port)
{
	const struct model_port *peer = port->peer;
	const char *name = port->node->name;

	if (!has_link(port) || is_ailing(peer->node))
		return true;
	if (port->state != PORT_ACTIVE)
		return fault(survey, "%s[%d] is in state %d", name, port->number, port->state);
	if (peer->state == PORT_ACTIVE && !link_carries_data(port))
		return fault(survey, "the ends of %s[%d] disagree on MTU or VLs", name,
			     port->number);
	if (port->set.mtu != lower(port->mtu_cap, peer->mtu_cap))
		return fault(survey, "%s[%d] has MTU code %d", name, port->number, port->set.mtu);
	if (on_switch(port) && on_switch(peer) && (port->set.enforce_in || port->set.enforce_out))
		return fault(survey, "%s[%d] filters P_Keys between switches", name, port->number);
	if (on_switch(port) && (port->set.hoq_life < 12 || port->node->lifetime < 12))
		return fault(survey, "%s[%d] has a lifetime that drops traffic", name,
			     port->number);
	return true;
}

static bool check_end_port(struct survey *survey, struct model_port *port)
{
	const struct model_port *master = survey->master->port;
	const char *name = port->node->name;

	if (!port->set.lid || port->set.lid >= FIRST_MLID)
		return fault(survey, "%s has no LID", name);
	if (!owns_lid(master, port->set.sm_lid))
		return fault(survey, "%s takes LID %d for its master", name, port->set.sm_lid);
	if (!port->set.prefix || port->set.prefix != master->set.prefix)
		return fault(survey, "%s has another subnet prefix", name);
	if (port->number == 0 && port->node->enhanced_port0 && port->state != PORT_ACTIVE)
		return fault(survey, "the enhanced port 0 of %s is not Active", name);
	for (unsigned int lid = port->set.lid; owns_lid(port, lid); lid++) {
		if (survey->by_lid[lid])
			return fault(survey, "%s and %s share LID %u", name,
				     survey->by_lid[lid]->node->name, lid);
		survey->by_lid[lid] = port;
	}
	EACH_PORT(other, port->node)
		if (addressed(other) == port && !check_link(survey, other))
			return false;
	return true;
}

static bool *turn(const struct survey *survey, const struct model_port *in, unsigned int out)
{
	size_t side = in->node->port_count + 1;
	bool **turns = &survey->turns[in->node->index];

	if (!*turns)
		*turns = zeroed(side * side);
	return &(*turns)[in->number * side + out];
}

/* Switches that are known to reach this LID bear the current mark. */
static bool check_route(struct survey *survey, struct model_node *from, unsigned int lid)
{
	const struct model_port *target = survey->by_lid[lid];
	uint32_t mark = survey->model->own->mark;
	struct model_node *path[MAX_HOPS + 1], *at = from;
	int hops = 0;

	while (at->mark != mark) {
		unsigned int out = model_lft(at, lid);
		struct model_node *next = next_switch(at, out);

		path[hops++] = at;
		if (out <= at->port_count && (out ? at->ports[out].peer : at->ports) == target)
			break;
		if (!next || hops > MAX_HOPS)
			return fault(survey, "from %s, LID %u of %s is lost at %s[%u]", from->name,
				     lid, target->node->name, at->name, out);
		if (model_lft(next, lid) <= next->port_count)
			*turn(survey, at->ports[out].peer, model_lft(next, lid)) = true;
		at = next;
	}
	while (hops > 0)
		path[--hops]->mark = mark;
	return true;
}

static bool check_routes(struct survey *survey)
{
	struct model_node **switches = zeroed(survey->end_count * sizeof(*switches));
	size_t count = 0;
	bool sound = true;

	for (size_t i = 0; i < survey->end_count; i++)
		if (on_switch(survey->ends[i]))
			switches[count++] = survey->ends[i]->node;
	for (size_t end = 0; sound && end < survey->end_count; end++) {
		const struct model_port *port = survey->ends[end];

		for (unsigned int lid = port->set.lid; sound && owns_lid(port, lid); lid++) {
			survey->model->own->mark++;
			for (size_t i = 0; sound && i < count; i++)
				sound = check_route(survey, switches[i], lid);
		}
	}
	free(switches);
	return sound;
}

bool model_reaches(struct model_port *from, struct model_port *to, uint16_t pkey)
{
	struct journey journey = { .dlid = to->set.lid, .pkey = pkey };
	struct model_port *end = travel(from, &journey);

	return end && addressed(end) == to;
}

/* P_Key filters and SL maps must let each port talk with the SA. */
static bool check_sa_access(const struct survey *survey, struct model_port *port)
{
	struct model_port *master = survey->master->port;
	uint16_t pkey = pkey_index(port, 0x7fff) < 0 ? 0x7fff : 0xffff;

	return (model_reaches(port, master, pkey) && model_reaches(master, port, 0xffff)) ||
	       fault(survey, "%s and the SA cannot exchange data", port->node->name);
}

/* Counts the copies that arrive at each end port; stops at a switch that it has been to. */
static void flood(struct survey *survey, struct model_port *out, unsigned int mlid)
{
	if (!link_carries_data(out))
		return;
	struct model_port *in = out->peer;
	struct model_port *end = addressed(in);

	if (end->mark != survey->model->own->mark)
		end->copies = 0;
	end->mark = survey->model->own->mark;
	if (end->copies++ > 1 || !on_switch(in))
		return;
	EACH_PORT(next, in->node) {
		if (next == in || !model_mft(in->node, mlid, next->number))
			continue;
		if (survey->turns)
			*turn(survey, in, next->number) = true;
		flood(survey, next, mlid);
	}
}

static unsigned int copies_at(const struct model_port *port)
{
	return port->mark == model_of(port)->own->mark ? port->copies : 0;
}

unsigned int model_copies(struct model_port *from, uint16_t mlid, struct model_port *to)
{
	model_of(from)->own->mark++;
	flood(&(struct survey){ .model = model_of(from) }, from, mlid);
	return copies_at(to);
}

struct member {
	struct model_port *port;
	const struct model_membership *of;
};

static int by_group(const void *left, const void *right)
{
	const struct member *a = left, *b = right;
	int order = memcmp(a->of->mgid, b->of->mgid, 16);

	return order ? order : (a->port->guid > b->port->guid) - (a->port->guid < b->port->guid);
}

static bool check_group(struct survey *survey, const struct member *members, size_t count)
{
	unsigned int mlid = members->of->mlid;

	for (size_t from = 0; from < count; from += count / SENDERS + 1) {
		survey->model->own->mark++;
		flood(survey, members[from].port, mlid);
		for (size_t to = 0; to < count; to++) {
			const char *name = members[to].port->node->name;
			unsigned int copies = copies_at(members[to].port);

			if (members[to].of->mlid != mlid)
				return fault(survey, "%s has MLID %#x for the group at %#x", name,
					     members[to].of->mlid, mlid);
			if (to != from && members[to].of->join_state & 3 && copies != 1)
				return fault(survey, "%s gets %u copies of what %s sends to %#x",
					     name, copies, members[from].port->node->name, mlid);
		}
	}
	return true;
}

static bool check_joined(const struct survey *survey, const struct roster *roster,
			 const struct member *member)
{
	const char *name = member->port->node->name;

	if (member->of->refusal)
		return fault(survey, "%s was refused a join: %#x", name, member->of->refusal);
	if (!member->of->mlid)
		return fault(survey, "%s still waits to join or leave a group", name);
	if (member->of->granted_by != survey->master->own->life)
		return fault(survey, "%s has not joined again under this master", name);
	if (!roster_has(roster, member->of->mgid, member->port))
		return fault(survey, "the master has forgotten that %s joined a group", name);
	if (member->port->host->prefix != member->port->set.prefix)
		return fault(survey, "%s has not been told of its new GID", name);
	return true;
}

static bool check_multicast(struct survey *survey)
{
	struct roster roster = roster_read(survey->master);
	struct member *members = NULL;
	size_t count = 0;
	bool sound = true;

	for (size_t i = 0; i < survey->end_count; i++) {
		struct model_port *port = survey->ends[i];

		for (size_t j = 0; sound && port->host && j < port->host->group_count; j++) {
			members = extended(members, count, sizeof(*members));
			members[count] = (struct member){ port, &port->host->groups[j] };
			sound = check_joined(survey, &roster, &members[count++]);
		}
	}
	free(roster.entries);
	if (count)
		qsort(members, count, sizeof(*members), by_group);
	for (size_t first = 0, end = 0; sound && first < count; first = end) {
		while (end < count && !memcmp(members[first].of->mgid, members[end].of->mgid, 16))
			end++;
		sound = check_group(survey, members + first, end - first);
	}
	free(members);
	return sound;
}

/* A search through the links that wait for one another: `open` marks those on the way here. */
static bool is_free_of_loops(struct survey *survey, struct model_port *out, uint32_t open)
{
	struct model_node *sw = next_switch(out->node, out->number);

	if (!sw || out->mark == open + 1)
		return true;
	if (out->mark == open)
		return fault(survey, "a credit loop runs through %s[%d]", out->node->name,
			     out->number);
	out->mark = open;
	EACH_PORT(next, sw)
		if (*turn(survey, out->peer, next->number) && !is_free_of_loops(survey, next, open))
			return false;
	out->mark = open + 1;
	return true;
}

static bool check_credits(struct survey *survey)
{
	uint32_t open = (survey->model->own->mark += 2) - 1;

	for (size_t i = 0; i < survey->end_count; i++)
		EACH_PORT(port, survey->ends[i]->node)
			if (on_switch(port) && !is_free_of_loops(survey, port, open))
				return false;
	return true;
}

/* Packets for a port that has gone must be dropped, not go round. */
static void check_dead_lids(const struct survey *survey)
{
	for (unsigned int lid = 1; lid <= survey->model->own->highest_lid; lid++)
		for (size_t i = 0; !survey->by_lid[lid] && i < survey->end_count; i++)
			if (on_switch(survey->ends[i]))
				watch_route(survey->ends[i]->node, lid);
}

static bool check_survey(struct survey *survey)
{
	if (!check_master(survey))
		return false;
	for (size_t i = 0; i < survey->end_count; i++)
		if (!check_end_port(survey, survey->ends[i]))
			return false;
	if (!check_routes(survey))
		return false;
	for (size_t i = 0; i < survey->end_count; i++)
		if (!check_sa_access(survey, survey->ends[i]))
			return false;
	if (survey->master->rival)
		return true;
	check_dead_lids(survey);
	return check_multicast(survey) && (survey->master->own->minhop || check_credits(survey));
}

/* Each part is judged once, from the first manager in it. */
static bool is_judged_already(const struct model *model, size_t index)
{
	for (size_t i = 0; i < index; i++)
		if (is_candidate(model->managers[i]) &&
		    !is_ailing(model->managers[i]->port->node) &&
		    model->managers[i]->port->mark == model->own->mark)
			return true;
	return false;
}

static bool check_part(struct model *model, size_t index)
{
	struct survey survey = { .model = model };
	bool sound = true;

	survey.ends = explore(model->managers[index]->port, true, &survey.end_count);
	if ((survey.end_count > 1 || on_switch(survey.ends[0])) &&
	    !is_judged_already(model, index)) {
		survey.by_lid = zeroed(FIRST_MLID * sizeof(*survey.by_lid));
		survey.turns = zeroed(model->node_count * sizeof(*survey.turns));
		sound = check_survey(&survey);
		for (size_t i = 0; i < model->node_count; i++)
			free(survey.turns[i]);
	}
	free(survey.turns);
	free(survey.by_lid);
	free(survey.ends);
	return sound;
}

const char *model_verify(struct model *model)
{
	bool managed = false;

	if (model_broken_rule(model))
		return model_broken_rule(model);
	for (size_t i = 0; i < model->manager_count; i++) {
		if (!is_candidate(model->managers[i]) || is_ailing(model->managers[i]->port->node))
			continue;
		managed = true;
		if (!check_part(model, i))
			return model->own->verdict;
	}
	return managed ? model_broken_rule(model) : "no manager runs";
}

unsigned int model_load(const struct model_port *port)
{
	const struct model *model = model_of(port);
	unsigned int load = 0;

	for (size_t i = 0; i < model->host_count; i++)
		load += model->hosts[i]->set.lid &&
			model_lft(port->node, model->hosts[i]->set.lid) == port->number;
	return load;
}

uint64_t model_routes_digest(const struct model *model)
{
	uint64_t digest = 0;

	for (size_t i = 0; i < model->switch_count; i++)
		for (size_t j = 0; j < model->host_count; j++)
			digest = digest * 1000003 +
				 model_lft(model->switches[i], model->hosts[j]->set.lid);
	return digest;
}
