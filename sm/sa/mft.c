/* The switches' multicast tables: what they hold, what they should, and the passes in between. */
#include "sm/sa/state.h"

#define BATCH_GAP (5 * MILLISECONDS)
#define RETRY_GAP (10 * SECONDS)
#define GRACE (60 * SECONDS)

/* A chore's step names a block and a position in it. The last step is for MulticastFDBTop. */
enum { STEPS_PER_BLOCK = 16, TOP_STEP = 512 * STEPS_PER_BLOCK, NO_STEP, POSITION_SHIFT = 28 };

/* Sixteen ports, for each MLID of a block. */
struct masks {
	uint16_t held[MFT_BLOCK], wanted[MFT_BLOCK];
};

struct mft_block {
	struct masks *masks; /* by position; NULL while all are zero */
	uint16_t known; /* a bit for each position */
	uint16_t doubtful; /* a write got no answer: `held` has the ports of both outcomes */
	bool dirty;
};

static const struct masks *masks_in(const struct mft_block *block, unsigned int position)
{
	static const struct masks zero;

	return block->masks ? &block->masks[position] : &zero;
}

static struct masks *masks_to_change(struct multicast_switch *sw, unsigned int number,
				     unsigned int position)
{
	struct mft_block *block = &sw->blocks[number];

	if (!block->masks)
		block->masks = allocate(sw->positions, sizeof(*block->masks));
	block->dirty = sw->dirty = true;
	return &block->masks[position];
}

static const struct mft_block *block_of(const struct multicast_switch *sw, unsigned int index)
{
	return index / MFT_BLOCK < sw->block_count ? &sw->blocks[index / MFT_BLOCK] : NULL;
}

void mft_want(struct multicast_switch *sw, unsigned int index, unsigned int port, bool wanted)
{
	uint16_t bit = 1U << port % MFT_POSITION;

	if (!block_of(sw, index))
		return;
	uint16_t *mask = masks_to_change(sw, index / MFT_BLOCK, port / MFT_POSITION)->wanted;

	mask += index % MFT_BLOCK;
	*mask = wanted ? *mask | bit : *mask & ~bit;
}

void mft_want_none(struct multicast_switch *sw, unsigned int index)
{
	const struct mft_block *block = block_of(sw, index);

	for (unsigned int position = 0; block && block->masks && position < sw->positions;
	     position++)
		masks_to_change(sw, index / MFT_BLOCK, position)->wanted[index % MFT_BLOCK] = 0;
}

bool mft_strays(const struct multicast_switch *sw, unsigned int index, unsigned int port)
{
	const struct mft_block *block = block_of(sw, index);
	unsigned int position = port / MFT_POSITION;

	if (!block)
		return false;
	const struct masks *masks = masks_in(block, position);
	unsigned int held = block->known >> position & 1 ? masks->held[index % MFT_BLOCK] : 0xffff;

	return (held & ~masks->wanted[index % MFT_BLOCK]) >> port % MFT_POSITION & 1;
}

bool mft_held(const struct multicast_switch *sw, unsigned int block, unsigned int position,
	      uint8_t *data)
{
	for (size_t i = 0; i < MFT_BLOCK; i++)
		put_be(data + 2 * i, 2, masks_in(&sw->blocks[block], position)->held[i]);
	return sw->blocks[block].known >> position & 1;
}

void mft_forget(struct multicast_switch *sw)
{
	for (unsigned int block = 0; block < sw->block_count; block++)
		free(sw->blocks[block].masks);
	free(sw->blocks);
	sw->blocks = NULL;
	sw->block_count = sw->top = 0;
	sw->dirty = false;
}

void multicast_switch_found(struct sm *sm, struct node *node)
{
	struct forest *forest = &sm->sa->forest;
	struct multicast_switch *sw = forest_switch(forest, node);

	mft_forget(sw);
	sw->refused_until = 0;
	sw->inherited = node->tables->running;
	if (sw->inherited)
		forest_begin_grace(forest);
	forest->capacity = 0;
	forest->drawn = false;
	if (sw->branches.root)
		forest_redraw_all(forest);
}

static unsigned int room_in(const struct multicast_switch *sw)
{
	return field(sw->node->tables->info, IB_SW_MCAST_FDB_CAP_F);
}

static unsigned int blocks_for(unsigned int mlids)
{
	return (mlids + MFT_BLOCK - 1) / MFT_BLOCK;
}

static void extend_table(struct sm *sm, struct multicast_switch *sw)
{
	unsigned int count = sm->sa->forest.block_count;

	if (room_in(sw) < sm->sa->forest.tree_end && !sw->reported_too_small) {
		sw->reported_too_small = true;
		report(sm, SEVERITY_WARNING, EVENT_SA,
		       "%s has room for only %u MLIDs: other groups cannot cross it",
		       sw->node->name, room_in(sw));
	}
	if (count > blocks_for(room_in(sw)))
		count = blocks_for(room_in(sw));
	if (count <= sw->block_count)
		return;
	sw->blocks = reallocate(sw->blocks, count, sizeof(*sw->blocks));
	while (sw->block_count < count)
		sw->blocks[sw->block_count++] = (struct mft_block){ .dirty = true };
	sw->dirty = true;
}

/*
 * Once a block has a member we keep it in order on every switch, lest stale entries catch its
 * packets. On a running fabric every group that we know of may have members.
 */
static void cover_blocks_in_use(struct sm *sm)
{
	struct forest *forest = &sm->sa->forest;
	unsigned int mlids = forest->tree_end;
	struct multicast_switch *sw;

	LIST_FOREACH(sw, &forest->switches, link)
		if (sw->inherited && sm->sa->groups.mlid_end > mlids)
			mlids = sm->sa->groups.mlid_end;
	if (blocks_for(mlids) > forest->block_count)
		forest->block_count = blocks_for(mlids);
	LIST_FOREACH(sw, &forest->switches, link)
		if (sw->node && sw->block_count < forest->block_count)
			extend_table(sm, sw);
}

static bool pass_applies(const struct multicast_switch *sw, const struct mft_block *block,
			 unsigned int position, enum pass pass)
{
	const struct masks *masks = masks_in(block, position);
	unsigned int extra = 0, missing = 0;

	if (!(block->known >> position & 1))
		return pass == (sw->inherited ? PASS_READ : PASS_CLEAR);
	for (size_t i = 0; i < MFT_BLOCK; i++) {
		extra |= masks->held[i] & ~masks->wanted[i];
		missing |= masks->wanted[i] & ~masks->held[i];
	}
	if (pass == PASS_SET)
		return missing || (block->doubtful >> position & 1);
	return pass == PASS_CLEAR && extra;
}

/* The MulticastFDBTop to write, or 0. It is never lowered, as older trees may lie above ours. */
static uint16_t top_to_write(const struct multicast_switch *sw)
{
	uint32_t held = sw->top ? sw->top : field(sw->node->tables->info, IB_SW_MCAST_FDB_TOP_F);
	uint32_t mlids = sw->block_count * MFT_BLOCK;

	if (!mlids || sw->refuses_top || !(port_capabilities(sw->node->ports) & CAN_LIMIT_MLIDS))
		return 0;
	if (mlids > room_in(sw) || (!held && sw->inherited))
		mlids = room_in(sw);
	uint32_t top = LID_LIMIT + (mlids < MLID_COUNT ? mlids : MLID_COUNT) - 1;

	return held < top ? top : 0;
}

/* The first step from `step` on at which the pass has something to do. */
static unsigned int find_step(const struct multicast_switch *sw, enum pass pass, unsigned int step)
{
	if (!sw->dirty || sw->stuck || pass == PASS_NONE)
		return NO_STEP;
	while (step / STEPS_PER_BLOCK < sw->block_count) {
		const struct mft_block *block = &sw->blocks[step / STEPS_PER_BLOCK];
		unsigned int position = step % STEPS_PER_BLOCK;

		if (!block->dirty || position >= sw->positions)
			step += STEPS_PER_BLOCK - position;
		else if (pass_applies(sw, block, position, pass))
			return step;
		else
			step++;
	}
	return pass == PASS_SET && step <= TOP_STEP && top_to_write(sw) ? TOP_STEP : NO_STEP;
}

/* A block that is not known is cleared whole. */
static void write_masks(struct multicast_switch *sw, enum pass pass, struct call *call)
{
	unsigned int number = call->step / STEPS_PER_BLOCK, position = call->step % STEPS_PER_BLOCK;
	struct mft_block *block = &sw->blocks[number];

	call->method = UMAD_METHOD_SET;
	if (!(block->known >> position & 1))
		return;
	struct masks *masks = masks_to_change(sw, number, position);

	for (size_t i = 0; i < MFT_BLOCK; i++) {
		uint16_t mask = masks->wanted[i] & (pass == PASS_CLEAR ? masks->held[i] : 0xffff);

		put_be(call->data + 2 * i, 2, mask);
		masks->held[i] |= mask;
	}
	block->doubtful |= 1U << position;
}

static bool next_call(struct sm *sm, struct port *port, struct call *call)
{
	struct multicast_switch *sw = port->node->tables->multicast;
	enum pass pass = sm->sa->forest.pass;

	call->step = sw ? find_step(sw, pass, call->step) : NO_STEP;
	if (!sw || call->step == NO_STEP)
		return false;
	if (call->step == TOP_STEP) {
		call_set(call, UMAD_SM_ATTR_SWITCH_INFO, 0);
		memcpy(call->data, port->node->tables->info, SMP_DATA);
		set_field(call->data, IB_SW_STATE_CHANGE_F, 0);
		set_field(call->data, IB_SW_MCAST_FDB_TOP_F, top_to_write(sw));
		return true;
	}
	call->attribute = UMAD_SM_ATTR_MCAST_FT;
	call->modifier = (uint32_t)(call->step % STEPS_PER_BLOCK) << POSITION_SHIFT |
			 call->step / STEPS_PER_BLOCK;
	if (pass != PASS_READ)
		write_masks(sw, pass, call);
	return true;
}

static void inherit(struct forest *forest, struct multicast_switch *sw, unsigned int index,
		    unsigned int first_port, unsigned int mask)
{
	for (unsigned int port = first_port; mask && port <= sw->node->port_count;
	     port++, mask >>= 1)
		if ((mask & 1) && index < MLID_COUNT)
			tree_inherit(forest, sw, index, port);
}

/* A write that was acknowledged counts as held, whatever reads back. */
static void take_answer(struct sm *sm, struct port *port, const struct call *call,
			const uint8_t *data)
{
	struct multicast_switch *sw = port->node->tables->multicast;
	unsigned int number = call->step / STEPS_PER_BLOCK, position = call->step % STEPS_PER_BLOCK;
	bool read = call->method == UMAD_METHOD_GET;

	if (sw && sw->refused_until && !read) {
		sw->refused_until = 0;
		sm->round.troubles_changed = true;
	}
	if (sw && call->step == TOP_STEP) {
		sw->top = field(call->data, IB_SW_MCAST_FDB_TOP_F);
		set_field(port->node->tables->info, IB_SW_MCAST_FDB_TOP_F, sw->top);
	}
	if (!sw || number >= sw->block_count)
		return;
	struct mft_block *block = &sw->blocks[number];

	for (unsigned int i = 0; i < MFT_BLOCK; i++) {
		uint16_t mask = get_be((read ? data : call->data) + 2 * i, 2);

		if (mask != masks_in(block, position)->held[i])
			masks_to_change(sw, number, position)->held[i] = mask;
		if (read && sw->inherited)
			inherit(&sm->sa->forest, sw, number * MFT_BLOCK + i,
				position * MFT_POSITION, mask);
	}
	block->known |= 1U << position;
	block->doubtful &= ~(1U << position);
}

/* Some old firmware claims the capability and then refuses every top, but forwards without one. */
static void give_up_top(struct sm *sm, struct multicast_switch *sw, int status)
{
	unsigned int held = field(sw->node->tables->info, IB_SW_MCAST_FDB_TOP_F);
	char risk[64] = "";

	if (held)
		snprintf(risk, sizeof(risk), "; it shows 0x%x, and may drop MLIDs above that",
			 held);
	report(sm, SEVERITY_WARNING, EVENT_FAULT,
	       "%s refuses MulticastFDBTop (status 0x%x), which is not sent again%s",
	       sw->node->name, (unsigned int)status, risk);
	sw->refuses_top = true;
}

static bool take_refusal(struct sm *sm, struct port *port, const struct call *call, int status)
{
	struct multicast_switch *sw = port->node->tables->multicast;

	if (!sw)
		return false;
	if (call->step == TOP_STEP && !sw->top) {
		give_up_top(sm, sw, status);
		return false;
	}
	if (!sw->refused_until)
		report(sm, SEVERITY_WARNING, EVENT_FAULT,
		       "%s refuses to %s its multicast table (status 0x%x)", port->node->name,
		       call->method == UMAD_METHOD_GET ? "show" : "change", (unsigned int)status);
	sm->round.troubles_changed |= !sw->refused_until;
	sw->refused_until = sm->sa->forest.retry_at = sm->now + RETRY_GAP;
	return false;
}

bool multicast_is_refused(const struct node *sw)
{
	return sw->tables->multicast && sw->tables->multicast->refused_until;
}

const struct chore multicast_chore = {
	.what = "multicast table",
	.next = next_call,
	.answered = take_answer,
	.failed = take_refusal,
};

static void notice_stuck_switches(struct sm *sm)
{
	struct multicast_switch *sw;
	bool changed = false;

	LIST_FOREACH(sw, &sm->sa->forest.switches, link) {
		bool stuck = sw->node && (sw->node->silent || sm->now < sw->refused_until);

		changed |= stuck != sw->stuck;
		sw->stuck = stuck;
	}
	if (changed)
		forest_redraw_all(&sm->sa->forest);
}

static bool begin_pass(struct sm *sm, enum pass pass)
{
	struct multicast_switch *sw;
	bool begun = false;

	sm->sa->forest.pass = pass;
	LIST_FOREACH(sw, &sm->sa->forest.switches, link)
		if (find_step(sw, pass, 0) != NO_STEP) {
			chore_add(sm, sw->node->ports, CHORE_MULTICAST);
			begun = true;
		}
	return begun;
}

/* Makes our chore due with nothing to do, so that multicast_next_pass is called. */
static bool call_for_round(struct sm *sm)
{
	struct multicast_switch *sw;

	sm->sa->forest.pass = PASS_NONE;
	LIST_FOREACH(sw, &sm->sa->forest.switches, link)
		if (sw->node && !sw->node->silent) {
			chore_add(sm, sw->node->ports, CHORE_MULTICAST);
			return true;
		}
	return false;
}

static void finish_passes(struct sm *sm)
{
	struct forest *forest = &sm->sa->forest;
	struct multicast_switch *sw;

	LIST_FOREACH(sw, &forest->switches, link) {
		if (!sw->dirty || sw->stuck)
			continue;
		sw->dirty = false;
		for (unsigned int block = 0; block < sw->block_count; block++)
			sw->blocks[block].dirty = false;
	}
	forest->pass = PASS_NONE;
	forest->drawn = forest->round_coming = false;
	forest->rest_until = sm->now + BATCH_GAP;
	if (forest->grace_until == NEVER)
		forest->grace_until = sm->now + GRACE;
}

/* Trees are drawn once in a round, so that a stream of joins cannot keep it from ending. */
bool multicast_next_pass(struct sm *sm)
{
	struct forest *forest = &sm->sa->forest;

	if (!sm->sa->open)
		return false;
	forest->round_coming = true;
	notice_stuck_switches(sm);
	if (!forest->drawn) {
		groups_expel_outsiders(sm);
		cover_blocks_in_use(sm);
		if (begin_pass(sm, PASS_READ))
			return true;
		while (!forest_draw(forest))
			if (call_for_round(sm))
				return true;
		forest->drawn = true;
	}
	if (begin_pass(sm, PASS_CLEAR) || begin_pass(sm, PASS_SET))
		return true;
	finish_passes(sm);
	return false;
}

uint64_t multicast_run(struct sm *sm)
{
	struct forest *forest = &sm->sa->forest;

	if (forest->in_grace && sm->now >= forest->grace_until) {
		forest_end_grace(forest);
		mlids_release_unclaimed(sm);
	}
	if (forest->retry_at && sm->now >= forest->retry_at) {
		forest->retry_at = 0;
		forest->changed = true;
	}
	if (forest->changed && !forest->round_coming) {
		if (sm->now < forest->rest_until)
			return forest->rest_until;
		forest->round_coming = call_for_round(sm);
	}
	uint64_t due = forest->in_grace ? forest->grace_until : NEVER;

	return forest->retry_at && forest->retry_at < due ? forest->retry_at : due;
}
