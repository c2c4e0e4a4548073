/* Reads the switches' forwarding tables, and writes where they differ from the plan. */
#include "sm/sweep/tables.h"

#include "sm/core/manager.h"
#include "sm/fabric/path.h"
#include "sm/sweep/discover.h"

enum { BLOCKS = LID_LIMIT / ROUTE_BLOCK, EFFORT_PER_BLOCK = 4 };

/* The steps of writing that follow those for the blocks. */
enum { WRITE_TOP = BLOCKS, TABLE_WRITTEN, WRITE_TOP_EARLY };

static bool has_bit(const uint64_t *bits, unsigned int block)
{
	return bits[block / 64] >> block % 64 & 1;
}

static void set_bit(uint64_t *bits, unsigned int block, bool value)
{
	bits[block / 64] &= ~(UINT64_C(1) << block % 64);
	bits[block / 64] |= (uint64_t)value << block % 64;
}

static unsigned int held_top(const struct node *sw)
{
	return field(sw->tables->info, IB_SW_LINEAR_FDB_TOP_F);
}

static unsigned int within_capacity(const struct node *sw, unsigned int lid)
{
	unsigned int capacity = field(sw->tables->info, IB_SW_LINEAR_FDB_CAP_F);

	if (!capacity || capacity > LID_LIMIT)
		capacity = LID_LIMIT;
	return lid < capacity ? lid : capacity - 1;
}

void table_survey(struct sm *sm, struct node *sw)
{
	struct switch_tables *tables = sw->tables;

	tables->lft_size = 0;
	memset(tables->known_blocks, 0, sizeof(tables->known_blocks));
	memset(tables->stale_blocks, 0xff, sizeof(tables->stale_blocks));
	if (!tables->running || !held_top(sw))
		return;
	chore_add(sm, sw->ports, CHORE_READ_TABLE);
	if (!sw->ports[0].ours && held_top(sw) > sm->fabric.inherited_top)
		sm->fabric.inherited_top = within_capacity(sw, held_top(sw));
}

static bool read_table_next(struct sm *sm, struct port *port, struct call *call)
{
	(void)sm;
	call->attribute = UMAD_SM_ATTR_LINEAR_FT;
	call->modifier = call->step;
	return call->step <= within_capacity(port->node, held_top(port->node)) / ROUTE_BLOCK;
}

static void read_table_answered(struct sm *sm, struct port *port, const struct call *call,
				const uint8_t *data)
{
	struct node *sw = port->node;
	unsigned int top = within_capacity(sw, held_top(sw)), first = call->modifier * ROUTE_BLOCK;

	(void)sm;
	switch_grow_table(sw, top + 1);
	/* Entries above the top take effect when it is raised, and must be rewritten by then. */
	for (unsigned int i = 0; i < ROUTE_BLOCK; i++)
		sw->tables->lft[first + i] = first + i <= top ? data[i] : ROUTE_NO_PORT;
	set_bit(sw->tables->known_blocks, call->modifier,
		!memcmp(sw->tables->lft + first, data, ROUTE_BLOCK));
}

/* What cannot be read is written. */
static bool read_table_failed(struct sm *sm, struct port *port, const struct call *call, int status)
{
	(void)sm, (void)port, (void)call, (void)status;
	return false;
}

const struct chore read_table_chore = { "forwarding table", read_table_next, read_table_answered,
					read_table_failed };

static unsigned int wanted_top(const struct sm *sm, const struct node *sw)
{
	return within_capacity(sw, sm->planning.top_lid | (ROUTE_BLOCK - 1));
}

static bool top_is_wrong(const struct sm *sm, const struct node *sw)
{
	return held_top(sw) < within_capacity(sw, sm->planning.top_lid) ||
	       held_top(sw) > wanted_top(sm, sw);
}

/* The first block from there on that may need writing, or BLOCKS. */
static unsigned int next_doubtful(const struct sm *sm, const struct node *sw, unsigned int block)
{
	const struct switch_tables *tables = sw->tables;

	for (unsigned int last = wanted_top(sm, sw) / ROUTE_BLOCK; block <= last;) {
		uint64_t doubtful =
			tables->stale_blocks[block / 64] | ~tables->known_blocks[block / 64];

		if (doubtful >> block % 64 & 1)
			return block;
		block = doubtful >> block % 64 ? block + 1 : (block | 63) + 1;
	}
	return BLOCKS;
}

static bool takes_routes(const struct node *sw)
{
	enum port_fault fault = sw->ports[0].fault;

	/* The plan may count on links that a switch with unread ports has lost. */
	return is_switch(sw) && sw->tables->routed && !sw->silent && !sw->tables->ports_unread &&
	       fault != FAULT_REFUSED && fault != FAULT_BAD_REPLY;
}

bool table_is_behind(const struct sm *sm, const struct node *sw)
{
	return takes_routes(sw) && (next_doubtful(sm, sw, 0) < BLOCKS || top_is_wrong(sm, sw));
}

/*
 * Where the plan cannot be followed to the end, the LFTs in force decide: the new entry must
 * neither close a loop nor take the place of a route that works with one that does not.
 */
static bool would_harm(const struct sm *sm, const struct node *sw, uint16_t lid, uint8_t first)
{
	const struct port *out = cabled_port(sw, first);

	return path_leads_back(sw, lid, first) ||
	       (out && is_switch(out->peer->node) && !path_arrives(&sm->fabric, sw, lid, first) &&
		path_arrives(&sm->fabric, sw, lid, switch_port_for(sw, lid)));
}

/*
 * An entry may change once every switch further along its new route has changed its own. A packet
 * then follows old entries, which have no loop, until it meets a new one, and from there on its
 * route is final. An entry that drops has no traffic to lose, and may lead to another such.
 */
static bool route_is_ready(const struct sm *sm, const struct node *sw, uint16_t lid, uint8_t first)
{
	const struct node *at = sw;
	uint8_t out = first;

	for (uint32_t hop = 0; hop < sm->fabric.node_count; hop++) {
		const struct port *port = cabled_port(at, out);

		if (!port)
			break;
		at = port->peer->node;
		if (!is_switch(at))
			break;
		if (!takes_routes(at) || !link_is_active(port) || lid > wanted_top(sm, at))
			return !would_harm(sm, sw, lid, first);
		/* An entry above LinearFDBTop is not in force, even if its block has been written.
		 */
		uint8_t held = lid > held_top(at) ? ROUTE_NO_PORT : switch_port_for(at, lid);
		if (held == ROUTE_NO_PORT && switch_port_for(sw, lid) == ROUTE_NO_PORT)
			break;
		out = plan_port(sm->planning.plan, at->tables->route_index, lid);
		if (held != out)
			return false;
	}
	return true;
}

bool table_cut_loops(struct node *sw)
{
	struct switch_tables *tables = sw->tables;
	bool opens[ROUTE_NO_PORT + 1] = { false }, any_opens = false, cut = false;

	FOR_EACH_CABLE_PORT(port, sw)
		any_opens |= opens[port->number] = opens_to_switch(port);
	for (unsigned int lid = 0; any_opens && lid < tables->lft_size; lid++) {
		if (!opens[tables->lft[lid]] || !path_leads_back(sw, lid, tables->lft[lid]))
			continue;
		tables->lft[lid] = ROUTE_NO_PORT;
		set_bit(tables->known_blocks, lid / ROUTE_BLOCK, false);
		cut = true;
	}
	return cut;
}

/* The plan keeps the route of a host that has left, and knows of no cable back into its switch. */
static bool avoid_loopbacks(const struct node *sw, uint8_t *ports)
{
	bool changed = false;

	for (uint8_t *out = ports; out < ports + ROUTE_BLOCK; out++) {
		if (*out <= sw->port_count && sw->ports[*out].peer &&
		    sw->ports[*out].peer->node == sw) {
			*out = ROUTE_NO_PORT;
			changed = true;
		}
	}
	return changed;
}

/* Fills in as much of the planned block as is safe now, and says whether that is worth sending. */
static bool compose_block(struct sm *sm, struct node *sw, unsigned int block, uint8_t *ports)
{
	struct switch_tables *tables = sw->tables;
	const uint8_t *held = tables->lft + block * ROUTE_BLOCK;
	bool known = has_bit(tables->known_blocks, block), whole;
	bool filling = sw->ports[0].errand.chore == CHORE_FILL_TABLE;
	bool at_once = filling || (sw->vendor.awaits_whole_table && !known);

	sm->scheduler.effort += EFFORT_PER_BLOCK;
	/* A running switch is filled only to cut loops: new routes must wait for their cables. */
	if (filling && tables->running) {
		memcpy(ports, held, ROUTE_BLOCK);
		set_bit(tables->stale_blocks, block, true);
		return !known;
	}
	plan_block(sm->planning.plan, tables->route_index, block, ports);
	whole = !avoid_loopbacks(sw, ports);
	for (unsigned int i = 0; !at_once && i < ROUTE_BLOCK; i++) {
		unsigned int lid = block * ROUTE_BLOCK + i;

		if (ports[i] == held[i])
			continue;
		sm->scheduler.effort++;
		if (sm->planning.in_order ? !route_is_ready(sm, sw, lid, ports[i])
					  : would_harm(sm, sw, lid, ports[i])) {
			/* A switch that takes no writes may bar the new route for a long time. */
			bool keeps = sm->planning.in_order ||
				     path_arrives(&sm->fabric, sw, lid, held[i]);

			ports[i] = keeps ? held[i] : ROUTE_NO_PORT;
			whole = false;
		}
	}
	set_bit(tables->stale_blocks, block, !whole);
	return !known || memcmp(ports, held, ROUTE_BLOCK) != 0;
}

static bool all_known(const struct sm *sm, const struct node *sw)
{
	for (unsigned int block = 0; block <= wanted_top(sm, sw) / ROUTE_BLOCK; block++)
		if (!has_bit(sw->tables->known_blocks, block))
			return false;
	return true;
}

static void call_set_top(const struct sm *sm, struct call *call, const struct node *sw)
{
	call_set_switch_info(call, sw);
	set_field(call->data, IB_SW_LINEAR_FDB_TOP_F, wanted_top(sm, sw));
}

/* The step is the block to go on from. The top comes last, lest it expose what the blocks held. */
static bool write_table_next(struct sm *sm, struct port *port, struct call *call)
{
	struct node *sw = port->node;

	if (call->step == TABLE_WRITTEN || !takes_routes(sw))
		return false;
	if (call->step == WRITE_TOP_EARLY) {
		call_set_top(sm, call, sw);
		return true;
	}
	switch_grow_table(sw, wanted_top(sm, sw) + 1);
	for (; (call->step = next_doubtful(sm, sw, call->step)) < BLOCKS; call->step++) {
		if (!compose_block(sm, sw, call->step, call->data))
			continue;
		/* Until the answer comes, the switch may hold either. */
		set_bit(sw->tables->known_blocks, call->step, false);
		call_set(call, UMAD_SM_ATTR_LINEAR_FT, call->step);
		return true;
	}
	if (!top_is_wrong(sm, sw) || !all_known(sm, sw))
		return false;
	call_set_top(sm, call, sw);
	return true;
}

static void resume_under_new_top(struct sm *sm, struct port *port, const struct call *call)
{
	if (held_top(port->node) < field(call->data, IB_SW_LINEAR_FDB_TOP_F))
		port_set_fault(sm, port, FAULT_REFUSED, "its forwarding table, and a higher top");
	port->errand.step = 0;
}

/* Raising LinearFDBTop again would bring old entries back, so they must be rewritten first. */
static void forget_blocks_above_top(const struct sm *sm, struct node *sw)
{
	struct switch_tables *tables = sw->tables;
	unsigned int top = held_top(sw) > wanted_top(sm, sw) ? held_top(sw) : wanted_top(sm, sw);

	for (unsigned int block = top / ROUTE_BLOCK + 1; block < tables->lft_size / ROUTE_BLOCK;
	     block++) {
		memset(tables->lft + block * ROUTE_BLOCK, ROUTE_NO_PORT, ROUTE_BLOCK);
		set_bit(tables->known_blocks, block, false);
	}
}

static void write_table_answered(struct sm *sm, struct port *port, const struct call *call,
				 const uint8_t *data)
{
	struct switch_tables *tables = port->node->tables;

	if (call->attribute == UMAD_SM_ATTR_SWITCH_INFO) {
		memcpy(tables->info, data, SMP_DATA);
		forget_blocks_above_top(sm, port->node);
		if (call->step == WRITE_TOP_EARLY)
			resume_under_new_top(sm, port, call);
		return;
	}
	memcpy(tables->lft + call->modifier * ROUTE_BLOCK, call->data, ROUTE_BLOCK);
	set_bit(tables->known_blocks, call->modifier, true);
	sm->totals.blocks++;
	sm->round.current.blocks++;
}

/* OpenSM raises the top first, so firmware may refuse a block that reaches above it. */
static bool write_table_failed(struct sm *sm, struct port *port, const struct call *call,
			       int status)
{
	const struct node *sw = port->node;
	char detail[64];

	if (call->attribute == UMAD_SM_ATTR_LINEAR_FT &&
	    held_top(sw) < within_capacity(sw, (call->modifier + 1) * ROUTE_BLOCK - 1)) {
		port->errand.step = WRITE_TOP_EARLY;
		return true;
	}
	snprintf(detail, sizeof(detail), "status 0x%04x for its forwarding table", status);
	port_set_fault(sm, port, FAULT_REFUSED, detail);
	return false;
}

const struct chore write_table_chore = { "forwarding table", write_table_next, write_table_answered,
					 write_table_failed };
