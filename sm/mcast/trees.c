/*
 * An MLID's tree is one of the router's spanning trees, less the links that do not have members on
 * both sides. A join only counts a member at its switch; trees are drawn later, once for a batch.
 */
#include "sm/mcast/trees.h"

#include "sm/base/memory.h"
#include "sm/held/held.h"

enum {
	BRANCHES_PER_TURN = 20000,
	INHERITED = 0x8000, /* a flag in a count of listeners: an earlier manager's tree led here */
};

/* The part of one tree that lies at one switch. */
struct branch {
	uint64_t index; /* of the MLID */
	LIST_ENTRY(branch) link;
	struct multicast_switch *sw;
	uint32_t members; /* members at this switch, listening or not */
	bool inherited;
	uint16_t listeners[]; /* by port; several groups may share the MLID */
};

struct multicast *multicast_create(void)
{
	return allocate(1, sizeof(struct multicast));
}

struct multicast_switch *multicast_switch_of(struct multicast *multicast, struct node *node)
{
	struct multicast_switch *sw = node->tables->multicast;

	if (!sw) {
		sw = node->tables->multicast = allocate(1, sizeof(*sw));
		sw->node = node;
		sw->positions = node->port_count / MFT_POSITION + 1;
		LIST_INSERT_HEAD(&multicast->switches, sw, link);
		multicast->switch_count++;
	}
	return sw;
}

/* A switch with no table at all does not deny multicast to the rest. */
unsigned int multicast_capacity(struct multicast *multicast)
{
	const struct multicast_switch *sw;

	if (multicast->capacity)
		return multicast->capacity;
	multicast->capacity = MLID_COUNT;
	LIST_FOREACH(sw, &multicast->switches, link) {
		uint32_t room = sw->node ? field(sw->node->tables->info, IB_SW_MCAST_FDB_CAP_F) : 0;

		if (room && room < multicast->capacity)
			multicast->capacity = room;
	}
	return multicast->capacity;
}

static struct branch *branch_at(struct multicast *multicast, struct multicast_switch *sw,
				unsigned int index)
{
	uint64_t *key = index_find(&sw->branches, index);

	if (key)
		return OWNER_OF(key, struct branch, index);
	size_t ports = sw->node->port_count + 1U;
	struct branch *branch = allocate(1, sizeof(*branch) + ports * sizeof(*branch->listeners));

	branch->index = index;
	branch->sw = sw;
	index_add(&sw->branches, &branch->index);
	LIST_INSERT_HEAD(&multicast->trees[index].branches, branch, link);
	if (index >= multicast->tree_end)
		multicast->tree_end = index + 1;
	return branch;
}

static void remove_branch(struct branch *branch)
{
	index_remove(&branch->sw->branches, &branch->index);
	LIST_REMOVE(branch, link);
	free(branch);
}

static void redraw(struct multicast *multicast, unsigned int index)
{
	if (!LIST_EMPTY(&multicast->trees[index].branches))
		multicast->trees[index].dirty = multicast->changed = true;
}

void multicast_redraw_all(struct multicast *multicast)
{
	for (unsigned int index = 0; index < multicast->tree_end; index++)
		redraw(multicast, index);
	multicast->next_to_draw = 0;
	multicast->drawn = false;
}

void attachment_make(struct multicast *multicast, struct attachment *attachment, unsigned int index,
		     const struct port *port)
{
	const struct port *at = is_switch(port->node) ? port : port->peer;

	if (!at || !is_switch(at->node))
		return;
	attachment->branch = branch_at(multicast, multicast_switch_of(multicast, at->node), index);
	attachment->port = at->number;
	if (!attachment->branch->members++)
		redraw(multicast, index);
}

void attachment_listen(struct multicast *multicast, struct attachment *attachment, bool listening)
{
	if (!attachment->branch || attachment->listening == listening)
		return;
	uint16_t *listeners = &attachment->branch->listeners[attachment->port];

	attachment->listening = listening;
	*listeners += listening ? 1 : -1;
	if (*listeners == (listening ? 1 : 0))
		redraw(multicast, attachment->branch->index);
}

void attachment_end(struct multicast *multicast, struct attachment *attachment)
{
	attachment_listen(multicast, attachment, false);
	if (attachment->branch && !--attachment->branch->members)
		redraw(multicast, attachment->branch->index);
}

void tree_inherit(struct multicast *multicast, struct multicast_switch *sw, unsigned int index,
		  unsigned int port)
{
	const struct port *peer = sw->node->ports[port].peer;
	bool listens = port == 0 || (peer && !is_switch(peer->node));

	/* A host that only sends shows in no table, but its switch does. */
	if (!listens && !switch_has_hosts(sw->node))
		return;
	struct branch *branch = branch_at(multicast, sw, index);

	branch->inherited = multicast->trees[index].inherited = true;
	if (listens)
		branch->listeners[port] |= INHERITED;
	redraw(multicast, index);
}

void multicast_begin_grace(struct multicast *multicast)
{
	multicast->in_grace = true;
	multicast->grace_until = NEVER;
}

void multicast_end_grace(struct multicast *multicast)
{
	struct multicast_switch *sw;
	struct branch *branch;

	multicast->in_grace = false;
	LIST_FOREACH(sw, &multicast->switches, link)
		sw->inherited = false;
	for (unsigned int index = 0; index < multicast->tree_end; index++) {
		if (!multicast->trees[index].inherited)
			continue;
		multicast->trees[index].inherited = false;
		redraw(multicast, index);
		LIST_FOREACH(branch, &multicast->trees[index].branches, link) {
			const struct node *node = branch->sw->node;

			branch->inherited = false;
			for (unsigned int port = 0; node && port <= node->port_count; port++)
				branch->listeners[port] &= ~INHERITED;
		}
	}
}

static const struct uplink *uplink_of(const struct multicast_switch *sw, unsigned int index)
{
	return &sw->uplinks[index % ROUTE_TREES];
}

static struct multicast_switch *parent_of(const struct multicast_switch *sw, unsigned int index)
{
	struct multicast_switch *parent = uplink_of(sw, index)->parent;

	return parent && parent->node ? parent : NULL;
}

/* Counts a switch with members in all the switches above it. */
static void climb(struct multicast *multicast, struct multicast_switch *from, unsigned int index)
{
	struct multicast_switch *root = from;

	/* A cable that was moved while the plan was made may have bent the tree into a ring. */
	for (uint32_t steps = 0; parent_of(root, index); root = parent_of(root, index))
		if (++steps > multicast->switch_count)
			return;
	for (struct multicast_switch *sw = from; sw; sw = parent_of(sw, index))
		if (!sw->weight++) {
			sw->root = root;
			branch_at(multicast, sw, index);
		}
}

/* A switch's uplink is in the tree if there are members both at or below it and elsewhere. */
static void draw_branch(const struct branch *branch)
{
	struct multicast_switch *sw = branch->sw;
	const struct uplink *uplink = uplink_of(sw, branch->index);

	/* An inherited port may since have been cabled to a switch. */
	FOR_EACH_PORT(port, sw->node)
		if (branch->listeners[port->number] && !(port->peer && is_switch(port->peer->node)))
			mft_want(sw, branch->index, port->number, true);
	if (sw->weight && sw->weight < sw->root->weight) {
		mft_want(sw, branch->index, uplink->port, true);
		mft_want(uplink->parent, branch->index, uplink->parent_port, true);
	}
}

static struct multicast_switch *neighbour_at(const struct port *port)
{
	return port->peer && is_switch(port->peer->node) ? port->peer->node->tables->multicast
							 : NULL;
}

/*
 * A switch that cannot be written is sent no packets if it might feed them back into the tree:
 * now, through another like it, or when a lost cable returns.
 */
static void isolate_if_astray(struct multicast_switch *sw, unsigned int index)
{
	bool astray = false;

	FOR_EACH_CABLE_PORT(port, sw->node) {
		const struct multicast_switch *far = neighbour_at(port);
		bool lost = !port->peer && port->last_peer && is_switch(port->last_peer->node);

		if (far && far->unwritable)
			mft_want(sw, index, port->number, false);
		if (lost || (far && (far->weight || far->unwritable)))
			astray |= mft_strays(sw, index, port->number);
	}
	FOR_EACH_CABLE_PORT(port, sw->node)
		if (astray && neighbour_at(port))
			mft_want(neighbour_at(port), index, port->peer->number, false);
}

/* Returns how many branches that took. */
static size_t draw(struct multicast *multicast, unsigned int index)
{
	struct tree *tree = &multicast->trees[index];
	struct branch *branch, *next;
	size_t count = 0;

	LIST_FOREACH(branch, &tree->branches, link) {
		mft_want_none(branch->sw, index);
		if (branch->sw->node && (branch->members || branch->inherited))
			climb(multicast, branch->sw, index);
	}
	LIST_FOREACH(branch, &tree->branches, link)
		if (branch->sw->node)
			draw_branch(branch);
	LIST_FOREACH(branch, &tree->branches, link)
		if (branch->sw->node && branch->sw->unwritable)
			isolate_if_astray(branch->sw, index);
	LIST_FOREACH_SAFE(branch, &tree->branches, link, next) {
		struct multicast_switch *sw = branch->sw;

		count++;
		if (!sw->weight && !branch->members && !branch->inherited)
			remove_branch(branch);
		sw->weight = 0;
	}
	tree->dirty = false;
	return count;
}

bool multicast_draw(struct multicast *multicast)
{
	size_t work = 0;

	if (multicast->next_to_draw == 0)
		multicast->changed = false;
	for (; multicast->next_to_draw < multicast->tree_end; multicast->next_to_draw++) {
		if (work > BRANCHES_PER_TURN)
			return false;
		if (multicast->trees[multicast->next_to_draw].dirty)
			work += draw(multicast, multicast->next_to_draw);
	}
	multicast->next_to_draw = 0;
	return true;
}

static struct uplink planned_uplink(const struct multicast_switch *sw, unsigned int number)
{
	const struct node *node = sw->node;

	if (!number || number > node->port_count || !is_switch_link(&node->ports[number]))
		return (struct uplink){ 0 };
	const struct port *port = &node->ports[number];

	return (struct uplink){ neighbour_at(port), number, port->peer->number };
}

static void remove_switch(struct multicast *multicast, struct multicast_switch *sw)
{
	if (sw->node)
		sw->node->tables->multicast = NULL;
	mft_forget(sw);
	LIST_REMOVE(sw, link);
	multicast->switch_count--;
	free(sw);
}

void multicast_replanned(struct multicast *multicast, const struct plan *plan)
{
	struct multicast_switch *sw, *next;
	bool moved[ROUTE_TREES] = { false };

	LIST_FOREACH(sw, &multicast->switches, link) {
		uint8_t ports[ROUTE_TREES] = { 0 };

		if (sw->node && sw->node->tables->held->routed)
			plan_tree_ports(plan, sw->node->tables->route_index, ports);
		for (unsigned int tree = 0; tree < ROUTE_TREES; tree++) {
			struct uplink was = sw->uplinks[tree],
				      now = planned_uplink(sw, ports[tree]);

			sw->uplinks[tree] = now;
			moved[tree] |= now.parent != was.parent || now.port != was.port ||
				       now.parent_port != was.parent_port;
		}
	}
	LIST_FOREACH_SAFE(sw, &multicast->switches, link, next)
		if (!sw->node && !sw->branches.count)
			remove_switch(multicast, sw);
	for (unsigned int index = 0; index < multicast->tree_end; index++)
		if (moved[index % ROUTE_TREES] || multicast->trees[index].inherited)
			redraw(multicast, index);
	multicast->next_to_draw = 0;
	multicast->drawn = false;
}

void multicast_switch_gone(struct multicast *multicast, struct node *node)
{
	struct multicast_switch *sw = node->tables->multicast;

	if (!sw)
		return;
	mft_forget(sw);
	sw->node = NULL;
	node->tables->multicast = NULL;
	multicast->capacity = 0;
}

void multicast_clear(struct multicast *multicast)
{
	struct multicast_switch *sw;
	struct branch *branch, *next;

	for (struct tree *tree = multicast->trees; tree < multicast->trees + multicast->tree_end;
	     tree++) {
		LIST_FOREACH_SAFE(branch, &tree->branches, link, next)
			remove_branch(branch);
		*tree = (struct tree){ 0 };
	}
	LIST_FOREACH(sw, &multicast->switches, link)
		mft_forget(sw);
	multicast->tree_end = multicast->next_to_draw = multicast->block_count = 0;
	multicast->changed = multicast->drawn = false;
}

void multicast_destroy(struct multicast *multicast)
{
	struct multicast_switch *sw, *next;

	LIST_FOREACH_SAFE(sw, &multicast->switches, link, next)
		remove_switch(multicast, sw);
	free(multicast);
}
