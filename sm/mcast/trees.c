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

struct forest *multicast_create(void)
{
	return allocate(1, sizeof(struct forest));
}

struct multicast_switch *multicast_switch_of(struct forest *forest, struct node *node)
{
	struct multicast_switch *sw = node->tables->multicast;

	if (!sw) {
		sw = node->tables->multicast = allocate(1, sizeof(*sw));
		sw->node = node;
		sw->positions = node->port_count / MFT_POSITION + 1;
		LIST_INSERT_HEAD(&forest->switches, sw, link);
		forest->switch_count++;
	}
	return sw;
}

/* A switch with no table at all does not deny multicast to the rest. */
unsigned int forest_capacity(struct forest *forest)
{
	const struct multicast_switch *sw;

	if (forest->capacity)
		return forest->capacity;
	forest->capacity = MLID_COUNT;
	LIST_FOREACH(sw, &forest->switches, link) {
		uint32_t room = sw->node ? field(sw->node->tables->info, IB_SW_MCAST_FDB_CAP_F) : 0;

		if (room && room < forest->capacity)
			forest->capacity = room;
	}
	return forest->capacity;
}

static struct branch *branch_at(struct forest *forest, struct multicast_switch *sw,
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
	LIST_INSERT_HEAD(&forest->trees[index].branches, branch, link);
	if (index >= forest->tree_end)
		forest->tree_end = index + 1;
	return branch;
}

static void remove_branch(struct branch *branch)
{
	index_remove(&branch->sw->branches, &branch->index);
	LIST_REMOVE(branch, link);
	free(branch);
}

static void redraw(struct forest *forest, unsigned int index)
{
	if (!LIST_EMPTY(&forest->trees[index].branches))
		forest->trees[index].dirty = forest->changed = true;
}

void forest_redraw_all(struct forest *forest)
{
	for (unsigned int index = 0; index < forest->tree_end; index++)
		redraw(forest, index);
	forest->next_to_draw = 0;
	forest->drawn = false;
}

void attachment_make(struct forest *forest, struct attachment *attachment, unsigned int index,
		     const struct port *port)
{
	const struct port *at = is_switch(port->node) ? port : port->peer;

	if (!at || !is_switch(at->node))
		return;
	attachment->branch = branch_at(forest, multicast_switch_of(forest, at->node), index);
	attachment->port = at->number;
	if (!attachment->branch->members++)
		redraw(forest, index);
}

void attachment_listen(struct forest *forest, struct attachment *attachment, bool listening)
{
	if (!attachment->branch || attachment->listening == listening)
		return;
	uint16_t *listeners = &attachment->branch->listeners[attachment->port];

	attachment->listening = listening;
	*listeners += listening ? 1 : -1;
	if (*listeners == (listening ? 1 : 0))
		redraw(forest, attachment->branch->index);
}

void attachment_end(struct forest *forest, struct attachment *attachment)
{
	attachment_listen(forest, attachment, false);
	if (attachment->branch && !--attachment->branch->members)
		redraw(forest, attachment->branch->index);
}

void tree_inherit(struct forest *forest, struct multicast_switch *sw, unsigned int index,
		  unsigned int port)
{
	const struct port *peer = sw->node->ports[port].peer;
	bool listens = port == 0 || (peer && !is_switch(peer->node));

	/* A host that only sends shows in no table, but its switch does. */
	if (!listens && !switch_has_hosts(sw->node))
		return;
	struct branch *branch = branch_at(forest, sw, index);

	branch->inherited = forest->trees[index].inherited = true;
	if (listens)
		branch->listeners[port] |= INHERITED;
	redraw(forest, index);
}

void forest_begin_grace(struct forest *forest)
{
	forest->in_grace = true;
	forest->grace_until = NEVER;
}

void forest_end_grace(struct forest *forest)
{
	struct multicast_switch *sw;
	struct branch *branch;

	forest->in_grace = false;
	LIST_FOREACH(sw, &forest->switches, link)
		sw->inherited = false;
	for (unsigned int index = 0; index < forest->tree_end; index++) {
		if (!forest->trees[index].inherited)
			continue;
		forest->trees[index].inherited = false;
		redraw(forest, index);
		LIST_FOREACH(branch, &forest->trees[index].branches, link) {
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
static void climb(struct forest *forest, struct multicast_switch *from, unsigned int index)
{
	struct multicast_switch *root = from;

	/* A cable that was moved while the plan was made may have bent the tree into a ring. */
	for (uint32_t steps = 0; parent_of(root, index); root = parent_of(root, index))
		if (++steps > forest->switch_count)
			return;
	for (struct multicast_switch *sw = from; sw; sw = parent_of(sw, index))
		if (!sw->weight++) {
			sw->root = root;
			branch_at(forest, sw, index);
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
static size_t draw(struct forest *forest, unsigned int index)
{
	struct tree *tree = &forest->trees[index];
	struct branch *branch, *next;
	size_t count = 0;

	LIST_FOREACH(branch, &tree->branches, link) {
		mft_want_none(branch->sw, index);
		if (branch->sw->node && (branch->members || branch->inherited))
			climb(forest, branch->sw, index);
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

bool forest_draw(struct forest *forest)
{
	size_t work = 0;

	if (forest->next_to_draw == 0)
		forest->changed = false;
	for (; forest->next_to_draw < forest->tree_end; forest->next_to_draw++) {
		if (work > BRANCHES_PER_TURN)
			return false;
		if (forest->trees[forest->next_to_draw].dirty)
			work += draw(forest, forest->next_to_draw);
	}
	forest->next_to_draw = 0;
	return true;
}

static struct uplink planned_uplink(const struct multicast_switch *sw, unsigned int number)
{
	const struct node *node = sw->node;

	if (!number || number > node->port_count || !is_trunk(&node->ports[number]))
		return (struct uplink){ 0 };
	const struct port *port = &node->ports[number];

	return (struct uplink){ neighbour_at(port), number, port->peer->number };
}

static void remove_switch(struct forest *forest, struct multicast_switch *sw)
{
	if (sw->node)
		sw->node->tables->multicast = NULL;
	mft_forget(sw);
	LIST_REMOVE(sw, link);
	forest->switch_count--;
	free(sw);
}

void multicast_replanned(struct forest *forest, const struct plan *plan)
{
	struct multicast_switch *sw, *next;
	bool moved[ROUTE_TREES] = { false };

	LIST_FOREACH(sw, &forest->switches, link) {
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
	LIST_FOREACH_SAFE(sw, &forest->switches, link, next)
		if (!sw->node && !sw->branches.root)
			remove_switch(forest, sw);
	for (unsigned int index = 0; index < forest->tree_end; index++)
		if (moved[index % ROUTE_TREES] || forest->trees[index].inherited)
			redraw(forest, index);
	forest->next_to_draw = 0;
	forest->drawn = false;
}

void multicast_switch_gone(struct forest *forest, struct node *node)
{
	struct multicast_switch *sw = node->tables->multicast;

	if (!sw)
		return;
	mft_forget(sw);
	sw->node = NULL;
	node->tables->multicast = NULL;
	forest->capacity = 0;
}

void forest_clear(struct forest *forest)
{
	struct multicast_switch *sw;
	struct branch *branch, *next;

	for (struct tree *tree = forest->trees; tree < forest->trees + forest->tree_end; tree++) {
		LIST_FOREACH_SAFE(branch, &tree->branches, link, next)
			remove_branch(branch);
		*tree = (struct tree){ 0 };
	}
	LIST_FOREACH(sw, &forest->switches, link)
		mft_forget(sw);
	forest->tree_end = forest->next_to_draw = forest->block_count = 0;
	forest->changed = forest->drawn = false;
}

void multicast_destroy(struct forest *forest)
{
	struct multicast_switch *sw, *next;

	LIST_FOREACH_SAFE(sw, &forest->switches, link, next)
		remove_switch(forest, sw);
	free(forest);
}
