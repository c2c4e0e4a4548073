/* Writes the switches' linear forwarding tables (LFTs) where they differ from the plan. */
#include "sm/program/lft.h"
#include "sm/program/internal.h"

#include "sm/fabric/path.h"

enum { BLOCKS = LID_LIMIT / ROUTE_BLOCK, EFFORT_PER_BLOCK = 4 };

/* The steps of writing that follow those for the blocks. */
enum { WRITE_TOP = BLOCKS, TABLE_WRITTEN, WRITE_TOP_EARLY };

static_assert(BLOCKS <= 64 * ROUTE_BLOCK_WORDS, "each block has a bit in struct switch_held");

void lft_follow_plan(struct program *program, const struct plan *plan,
		     const struct fabric_graph *built, uint16_t top_lid, bool whole)
{
	program->lft.plan = plan;
	program->lft.top_lid = top_lid;
	for (uint32_t i = 0; i < built->graph.switch_count; i++) {
		struct node *sw = built->switches[i];
		const uint64_t *changed = plan_changed_blocks(plan, i);

		sw->tables->held->routed = sw->present;
		for (int word = 0; word < ROUTE_BLOCK_WORDS; word++)
			sw->tables->held->stale_blocks[word] |= whole ? UINT64_MAX : changed[word];
	}
}

void lft_withdraw_plan(struct program *program)
{
	program->lft.plan = NULL;
}

static void mark_route_urgent(struct program *program, const struct node *sw, uint16_t lid)
{
	set_bit(program->lft.urgent_lids, lid, true);
	for (int hop = 0; hop <= MAX_HOPS && is_switch(sw) && sw->tables->held->routed; hop++) {
		const struct port *out =
			cabled_port(sw, plan_port(program->lft.plan, sw->tables->route_index, lid));

		set_bit(sw->tables->held->urgent_blocks, lid / ROUTE_BLOCK, true);
		if (!out)
			return;
		sw = out->peer->node;
	}
}

static void mark_losses_urgent(struct program *program)
{
	memset(program->lft.urgent_lids, 0, sizeof(program->lft.urgent_lids));
	FOR_EACH_SWITCH(sw, program->fabric)
		memset(sw->tables->held->urgent_blocks, 0, sizeof(sw->tables->held->urgent_blocks));
	FOR_EACH_SWITCH(sw, program->fabric) {
		FOR_EACH_CABLE_PORT(port, sw) {
			bool is_lost = port->last_peer && is_switch(port->last_peer->node);

			for (uint32_t lid = 1; is_lost && lid < sw->tables->lft_size; lid++)
				if (switch_port_for(sw, lid) == port->number)
					mark_route_urgent(program, sw, lid);
		}
	}
}

void lft_begin_passes(struct program *program, bool losses_first)
{
	program->lft.in_order = true;
	program->lft.pass_has_written = false;
	program->lft.urgent_only = losses_first;
	if (losses_first)
		mark_losses_urgent(program);
}

/*
 * Each pass writes the entries whose onward routes the last one has finished. If it wrote nothing,
 * the order cannot be kept, and one further pass drops the entries that would loop.
 */
bool lft_next_pass(struct program *program)
{
	if (!program->lft.in_order && !program->lft.pass_has_written)
		return false;
	if (program->lft.urgent_only)
		program->lft.urgent_only = program->lft.pass_has_written;
	else
		program->lft.in_order = program->lft.pass_has_written;
	program->lft.pass_has_written = false;
	return true;
}

static unsigned int wanted_top(const struct program *program, const struct node *sw)
{
	return within_capacity(sw, program->lft.top_lid | (ROUTE_BLOCK - 1));
}

static bool top_is_wrong(const struct program *program, const struct node *sw)
{
	return held_top(sw) < within_capacity(sw, program->lft.top_lid) ||
	       held_top(sw) > wanted_top(program, sw);
}

/* The first block from there on that may need writing, or BLOCKS. */
static unsigned int next_doubtful(const struct program *program, const struct node *sw,
				  unsigned int block)
{
	const struct switch_tables *tables = sw->tables;

	for (unsigned int last = wanted_top(program, sw) / ROUTE_BLOCK; block <= last;) {
		uint64_t doubtful = tables->held->stale_blocks[block / 64] |
				    ~tables->held->known_blocks[block / 64];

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
	return is_switch(sw) && sw->tables->held->routed && !sw->unresponsive &&
	       !switch_has_unread_ports(sw) && fault != FAULT_REFUSED && fault != FAULT_BAD_REPLY;
}

bool lft_is_behind(const struct program *program, const struct node *sw)
{
	return takes_routes(sw) &&
	       (next_doubtful(program, sw, 0) < BLOCKS || top_is_wrong(program, sw));
}

unsigned int lft_blocks_left(const struct program *program, const struct node *sw)
{
	const struct switch_tables *tables = sw->tables;
	unsigned int left = top_is_wrong(program, sw);
	uint8_t planned[ROUTE_BLOCK];

	if (!tables->held->routed)
		return 0;
	for (unsigned int block = 0; (block = next_doubtful(program, sw, block)) < BLOCKS;
	     block++) {
		bool differs = !has_bit(tables->held->known_blocks, block);

		plan_block(program->lft.plan, tables->route_index, block, planned);
		/* The plan keeps routes to hosts that have left, which need not be written. */
		for (unsigned int i = 0, lid = block * ROUTE_BLOCK; i < ROUTE_BLOCK; i++, lid++)
			differs |= planned[i] != switch_port_for(sw, lid) &&
				   program->fabric->by_lid[lid] &&
				   is_attached(program->fabric->by_lid[lid]);
		left += differs;
	}
	return left;
}

/*
 * Where the plan cannot be followed to the end, the LFTs in force decide: the new entry must
 * neither close a loop nor take the place of a route that works with one that does not.
 */
static bool would_harm(const struct program *program, const struct node *sw, uint16_t lid,
		       uint8_t first)
{
	const struct port *out = cabled_port(sw, first);

	return path_leads_back(sw, lid, first) ||
	       (out && is_switch(out->peer->node) &&
		!path_arrives(program->fabric, sw, lid, first) &&
		path_arrives(program->fabric, sw, lid, switch_port_for(sw, lid)));
}

/*
 * An LFT entry may change once every switch further along its new route has changed its own. A
 * packet then follows old entries, which have no loop, until it meets a new one, and from there on
 * its route is final. An entry that drops packets now has no traffic to lose, so it need not wait
 * for a switch further on that drops them too.
 */
static bool route_is_ready(const struct program *program, const struct node *sw, uint16_t lid,
			   uint8_t first)
{
	const struct node *at = sw;
	uint8_t out = first;

	for (uint32_t hop = 0; hop < program->fabric->node_count; hop++) {
		const struct port *port = cabled_port(at, out);

		/* The route ends here, or its cable has been lost since the plan was made. */
		if (!port)
			return !hop || !out || !would_harm(program, sw, lid, first);
		at = port->peer->node;
		if (!is_switch(at))
			break;
		if (!takes_routes(at) || !link_is_active(port) || lid > wanted_top(program, at))
			return !would_harm(program, sw, lid, first);
		/*
		 * An entry above LinearFDBTop is not in force, even if its block has been written.
		 */
		uint8_t held = lid > held_top(at) ? ROUTE_NO_PORT : switch_port_for(at, lid);
		if (held == ROUTE_NO_PORT && switch_port_for(sw, lid) == ROUTE_NO_PORT)
			break;
		out = plan_port(program->lft.plan, at->tables->route_index, lid);
		if (held != out)
			return false;
	}
	return true;
}

bool lft_cut_loops(struct node *sw)
{
	struct switch_tables *tables = sw->tables;
	bool opens[ROUTE_NO_PORT + 1] = { false }, any_opens = false, cut = false;

	FOR_EACH_CABLE_PORT(port, sw)
		any_opens |= opens[port->number] = opens_to_switch(port);
	for (unsigned int lid = 0; any_opens && lid < tables->lft_size; lid++) {
		uint8_t out = switch_port_for(sw, lid);

		if (!opens[out] || !path_leads_back(sw, lid, out))
			continue;
		switch_set_port(sw, lid, ROUTE_NO_PORT);
		set_bit(tables->held->known_blocks, lid / ROUTE_BLOCK, false);
		cut = true;
	}
	return cut;
}

/*
 * The plan keeps the route to a host that has left. If that port now has a cable back into the same
 * switch, packets would circle.
 */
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
static bool compose_block(struct program *program, struct node *sw, struct request *request)
{
	unsigned int block = request->step;
	uint8_t *ports = request->data;
	struct switch_tables *tables = sw->tables;
	const uint8_t *held = tables->lft[block];
	bool known = has_bit(tables->held->known_blocks, block), whole;
	bool filling = request->task == TASK_FILL_LFT;
	bool urgent_only = !filling && program->lft.urgent_only;
	bool at_once = filling || (sw->vendor.awaits_whole_table && !known);

	if (urgent_only && !has_bit(tables->held->urgent_blocks, block))
		return false;
	task_spend(program->scheduler, EFFORT_PER_BLOCK);
	/* A running switch is filled only to cut loops: new routes must wait for their cables. */
	if (filling && tables->running) {
		memcpy(ports, held, ROUTE_BLOCK);
		set_bit(tables->held->stale_blocks, block, true);
		return !known;
	}
	assert(program->lft.plan);
	plan_block(program->lft.plan, tables->route_index, block, ports);
	whole = !tables->has_had_loopback || !avoid_loopbacks(sw, ports);
	for (unsigned int i = 0; !at_once && i < ROUTE_BLOCK; i++) {
		unsigned int lid = block * ROUTE_BLOCK + i;

		if (ports[i] == held[i])
			continue;
		task_spend(program->scheduler, 1);
		if ((urgent_only && !has_bit(program->lft.urgent_lids, lid)) ||
		    (program->lft.in_order ? !route_is_ready(program, sw, lid, ports[i])
					   : would_harm(program, sw, lid, ports[i]))) {
			/*
			 * A switch that takes no Sets may bar the new route for long, so an old
			 * route that works is kept.
			 */
			bool keeps = program->lft.in_order ||
				     path_arrives(program->fabric, sw, lid, held[i]);

			ports[i] = keeps ? held[i] : ROUTE_NO_PORT;
			whole = false;
		}
	}
	set_bit(tables->held->stale_blocks, block, !whole);
	return !known || memcmp(ports, held, ROUTE_BLOCK) != 0;
}

static bool all_known(const struct program *program, const struct node *sw)
{
	for (unsigned int block = 0; block <= wanted_top(program, sw) / ROUTE_BLOCK; block++)
		if (!has_bit(sw->tables->held->known_blocks, block))
			return false;
	return true;
}

static void request_set_top(const struct program *program, struct request *request,
			    const struct node *sw)
{
	request_set_switch_info(request, sw);
	set_field(request->data, IB_SW_LINEAR_FDB_TOP_F, wanted_top(program, sw));
}

/*
 * The step is the block to go on from. LinearFDBTop is raised last, lest it bring into force what
 * the blocks held before.
 */
static bool write_table_next(void *owner, struct port *port, struct request *request)
{
	struct program *program = owner;
	struct node *sw = port->node;

	if (request->step == TABLE_WRITTEN || !takes_routes(sw))
		return false;
	if (request->step == WRITE_TOP_EARLY) {
		request_set_top(program, request, sw);
		return true;
	}
	switch_grow_table(sw, wanted_top(program, sw) + 1);
	for (; (request->step = next_doubtful(program, sw, request->step)) < BLOCKS;
	     request->step++) {
		if (!compose_block(program, sw, request))
			continue;
		/* Until the answer comes, the switch may hold either. */
		set_bit(sw->tables->held->known_blocks, request->step, false);
		sw->tables->held->block_is_unanswered = true;
		request_set(request, UMAD_SM_ATTR_LINEAR_FT, request->step);
		return true;
	}
	if (!top_is_wrong(program, sw) || !all_known(program, sw))
		return false;
	request_set_top(program, request, sw);
	return true;
}

static void resume_under_new_top(struct program *program, struct port *port,
				 const struct request *request)
{
	if (held_top(port->node) < field(request->data, IB_SW_LINEAR_FDB_TOP_F))
		port_set_fault(program->discovery, port, FAULT_REFUSED,
			       "its forwarding table, and a higher top");
	task_continue_at(port, 0);
}

/* Raising LinearFDBTop again would bring old entries back, so they must be rewritten first. */
static void forget_blocks_above_top(const struct program *program, struct node *sw)
{
	struct switch_tables *tables = sw->tables;
	unsigned int top =
		held_top(sw) > wanted_top(program, sw) ? held_top(sw) : wanted_top(program, sw);
	uint8_t dropped[ROUTE_BLOCK];

	for (unsigned int block = top / ROUTE_BLOCK + 1; block < tables->lft_size / ROUTE_BLOCK;
	     block++) {
		switch_set_block(sw, block, memset(dropped, ROUTE_NO_PORT, ROUTE_BLOCK));
		set_bit(tables->held->known_blocks, block, false);
	}
}

static void write_table_answered(void *owner, struct port *port, const struct request *request,
				 const uint8_t *data)
{
	struct program *program = owner;
	struct switch_tables *tables = port->node->tables;

	if (request->attribute == UMAD_SM_ATTR_SWITCH_INFO) {
		memcpy(tables->info, data, SMP_DATA);
		forget_blocks_above_top(program, port->node);
		if (request->step == WRITE_TOP_EARLY)
			resume_under_new_top(program, port, request);
		return;
	}
	uint16_t own_lid = program->fabric->local->lid;
	uint8_t port_to_us = switch_port_for(port->node, own_lid);

	switch_set_block(port->node, request->modifier, request->data);
	if (switch_port_for(port->node, own_lid) != port_to_us)
		change_note(program->context, CHANGE_ROUTE_TO_US);
	set_bit(tables->held->known_blocks, request->modifier, true);
	tables->held->block_is_unanswered = false;
	program->context->totals.blocks++;
	program->fabric->lft_serial++;
	program->lft.pass_has_written = true;
	change_note(program->context, CHANGE_LFT_WRITTEN);
}

/* OpenSM raises LinearFDBTop first, so firmware may refuse a block that reaches above it. */
static bool write_table_failed(void *owner, struct port *port, const struct request *request,
			       int status)
{
	struct program *program = owner;
	const struct node *sw = port->node;
	char detail[64];

	if (request->attribute == UMAD_SM_ATTR_LINEAR_FT &&
	    held_top(sw) < within_capacity(sw, (request->modifier + 1) * ROUTE_BLOCK - 1)) {
		task_continue_at(port, WRITE_TOP_EARLY);
		return true;
	}
	snprintf(detail, sizeof(detail), "status 0x%04x for its forwarding table", status);
	port_set_fault(program->discovery, port, FAULT_REFUSED, detail);
	return false;
}

const struct task write_lft_task = {
	.what = "forwarding table",
	.next = write_table_next,
	.answered = write_table_answered,
	.failed = write_table_failed,
};
