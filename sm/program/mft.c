/* Brings the switches' MFTs to what the multicast trees want, in passes that close no cycle. */
#include "sm/program/internal.h"

#define BATCH_GAP (5 * MILLISECONDS)
#define GRACE (60 * SECONDS)

/* A task's step names a block and a position in it. The last step is for MulticastFDBTop. */
enum { STEPS_PER_BLOCK = 16, TOP_STEP = 512 * STEPS_PER_BLOCK, NO_STEP, POSITION_SHIFT = 28 };

static unsigned int room_in(const struct multicast_switch *sw)
{
	return field(sw->node->tables->info, IB_SW_MCAST_FDB_CAP_F);
}

static unsigned int blocks_for(unsigned int mlids)
{
	return (mlids + MFT_BLOCK - 1) / MFT_BLOCK;
}

static void extend_table(struct program *program, struct multicast_switch *sw)
{
	unsigned int count = program->multicast->block_count;

	if (room_in(sw) < program->multicast->tree_end && !sw->reported_too_small) {
		sw->reported_too_small = true;
		report_at(program->context, sw->node->ports, SEVERITY_WARNING, EVENT_SA,
			  "%s has room for only %u MLIDs: other groups cannot cross it",
			  node_label(sw->node).text, room_in(sw));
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
static void cover_blocks_in_use(struct program *program)
{
	struct multicast *multicast = program->multicast;
	unsigned int mlids = multicast->tree_end;
	struct multicast_switch *sw;

	LIST_FOREACH(sw, &multicast->switches, link)
		if (sw->inherited && sa_mlid_count(program->sa) > mlids)
			mlids = sa_mlid_count(program->sa);
	if (blocks_for(mlids) > multicast->block_count)
		multicast->block_count = blocks_for(mlids);
	LIST_FOREACH(sw, &multicast->switches, link)
		if (sw->node && sw->block_count < multicast->block_count)
			extend_table(program, sw);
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

	if (!mlids || sw->refuses_top ||
	    !(port_capabilities(sw->node->ports) & CAP_MULTICAST_FDB_TOP))
		return 0;
	if (mlids > room_in(sw) || (!held && sw->inherited))
		mlids = room_in(sw);
	uint32_t top = LID_LIMIT + (mlids < MLID_COUNT ? mlids : MLID_COUNT) - 1;

	return held < top ? top : 0;
}

/* The first step from `step` on at which the pass has something to do. */
static unsigned int find_step(const struct multicast_switch *sw, enum pass pass, unsigned int step)
{
	if (!sw->dirty || sw->unwritable || pass == PASS_NONE)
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
static void write_masks(struct multicast_switch *sw, enum pass pass, struct request *request)
{
	unsigned int number = request->step / STEPS_PER_BLOCK,
		     position = request->step % STEPS_PER_BLOCK;
	struct mft_block *block = &sw->blocks[number];

	request->method = UMAD_METHOD_SET;
	if (!(block->known >> position & 1))
		return;
	struct masks *masks = masks_to_change(sw, number, position);

	for (size_t i = 0; i < MFT_BLOCK; i++) {
		uint16_t mask = masks->wanted[i] & (pass == PASS_CLEAR ? masks->held[i] : 0xffff);

		put_be(request->data + 2 * i, 2, mask);
		masks->held[i] |= mask;
	}
	block->doubtful |= 1U << position;
}

static bool next_request(void *owner, struct port *port, struct request *request)
{
	struct program *program = owner;
	struct multicast_switch *sw = port->node->tables->multicast;
	enum pass pass = program->mft.pass;

	request->step = sw ? find_step(sw, pass, request->step) : NO_STEP;
	if (!sw || request->step == NO_STEP)
		return false;
	if (request->step == TOP_STEP) {
		request_set(request, UMAD_SM_ATTR_SWITCH_INFO, 0);
		memcpy(request->data, port->node->tables->info, SMP_DATA);
		set_field(request->data, IB_SW_STATE_CHANGE_F, 0);
		set_field(request->data, IB_SW_MCAST_FDB_TOP_F, top_to_write(sw));
		return true;
	}
	request->attribute = UMAD_SM_ATTR_MCAST_FT;
	request->modifier = (uint32_t)(request->step % STEPS_PER_BLOCK) << POSITION_SHIFT |
			    request->step / STEPS_PER_BLOCK;
	if (pass != PASS_READ)
		write_masks(sw, pass, request);
	return true;
}

static void inherit(struct multicast *multicast, struct multicast_switch *sw, unsigned int index,
		    unsigned int first_port, unsigned int mask)
{
	for (unsigned int port = first_port; mask && port <= sw->node->port_count;
	     port++, mask >>= 1)
		if ((mask & 1) && index < MLID_COUNT)
			tree_inherit(multicast, sw, index, port);
}

static void note_accepted(struct program *program, struct node *sw)
{
	if (!multicast_is_refused(sw))
		return;
	held_confirm(&sw->tables->held->mft);
	change_note(program->context, CHANGE_FAULT);
}

/* A write that was acknowledged counts as held, whatever reads back. */
static void take_answer(void *owner, struct port *port, const struct request *request,
			const uint8_t *data)
{
	struct program *program = owner;
	struct multicast_switch *sw = port->node->tables->multicast;
	unsigned int number = request->step / STEPS_PER_BLOCK,
		     position = request->step % STEPS_PER_BLOCK;
	bool read = request->method == UMAD_METHOD_GET;

	if (!read)
		note_accepted(program, port->node);
	if (sw && request->step == TOP_STEP) {
		sw->top = field(request->data, IB_SW_MCAST_FDB_TOP_F);
		set_field(port->node->tables->info, IB_SW_MCAST_FDB_TOP_F, sw->top);
	}
	if (!sw || number >= sw->block_count)
		return;
	struct mft_block *block = &sw->blocks[number];

	for (unsigned int i = 0; i < MFT_BLOCK; i++) {
		uint16_t mask = get_be((read ? data : request->data) + 2 * i, 2);

		if (mask != masks_in(block, position)->held[i])
			masks_to_change(sw, number, position)->held[i] = mask;
		if (read && sw->inherited)
			inherit(program->multicast, sw, number * MFT_BLOCK + i,
				position * MFT_POSITION, mask);
	}
	block->known |= 1U << position;
	block->doubtful &= ~(1U << position);
}

/* Some old firmware claims the capability and then refuses every top, but forwards without one. */
static void give_up_top(struct program *program, struct multicast_switch *sw, int status)
{
	unsigned int held = field(sw->node->tables->info, IB_SW_MCAST_FDB_TOP_F);
	char risk[64] = "";

	if (held)
		snprintf(risk, sizeof(risk), "; it shows 0x%x, and may drop MLIDs above that",
			 held);
	report_at(program->context, sw->node->ports, SEVERITY_WARNING, EVENT_FAULT,
		  "%s refuses MulticastFDBTop (status 0x%x), which is not sent again%s",
		  node_label(sw->node).text, (unsigned int)status, risk);
	sw->refuses_top = true;
}

static bool take_refusal(void *owner, struct port *port, const struct request *request, int status)
{
	struct program *program = owner;
	struct multicast_switch *sw = port->node->tables->multicast;

	if (!sw)
		return false;
	if (request->step == TOP_STEP && !sw->top) {
		give_up_top(program, sw, status);
		return false;
	}
	if (setting_failed(program, &port->node->tables->held->mft)) {
		change_note(program->context, CHANGE_FAULT);
		report_at(program->context, port, SEVERITY_WARNING, EVENT_FAULT,
			  "%s refuses to %s its multicast table (status 0x%x)",
			  node_label(port->node).text,
			  request->method == UMAD_METHOD_GET ? "show" : "change",
			  (unsigned int)status);
	}
	return false;
}

const struct task mft_task = {
	.what = "multicast table",
	.next = next_request,
	.answered = take_answer,
	.failed = take_refusal,
};

static void notice_unwritable_switches(struct program *program)
{
	struct multicast_switch *sw;
	bool changed = false;

	LIST_FOREACH(sw, &program->multicast->switches, link) {
		bool unwritable = sw->node && (sw->node->unresponsive ||
					       has_failed(&sw->node->tables->held->mft));

		changed |= unwritable != sw->unwritable;
		sw->unwritable = unwritable;
	}
	if (changed)
		multicast_redraw_all(program->multicast);
}

static bool begin_pass(struct program *program, enum pass pass)
{
	struct multicast_switch *sw;
	bool begun = false;

	program->mft.pass = pass;
	LIST_FOREACH(sw, &program->multicast->switches, link)
		if (find_step(sw, pass, 0) != NO_STEP) {
			task_add(program->scheduler, sw->node->ports, TASK_MFT);
			begun = true;
		}
	return begun;
}

static void finish_passes(struct program *program)
{
	struct multicast *multicast = program->multicast;
	struct multicast_switch *sw;

	LIST_FOREACH(sw, &multicast->switches, link) {
		/* A retry may find nothing left to write, since the trees have changed meanwhile.
		 */
		if (sw->node && !sw->unwritable)
			note_accepted(program, sw->node);
		if (!sw->dirty || sw->unwritable)
			continue;
		sw->dirty = false;
		for (unsigned int block = 0; block < sw->block_count; block++)
			sw->blocks[block].dirty = false;
	}
	program->mft.pass = PASS_NONE;
	multicast->drawn = program->mft.sweep_coming = false;
	program->mft.rest_until = program->context->now + BATCH_GAP;
	if (multicast->grace_until == NEVER)
		multicast->grace_until = program->context->now + GRACE;
}

/* Trees are drawn once in a sweep, so that a stream of joins cannot keep it from ending. */
bool mft_next_pass(struct program *program)
{
	struct multicast *multicast = program->multicast;

	if (!sa_is_open(program->sa))
		return false;
	program->mft.sweep_coming = true;
	notice_unwritable_switches(program);
	if (!multicast->drawn) {
		groups_expel_outsiders(program->sa);
		cover_blocks_in_use(program);
		if (begin_pass(program, PASS_READ))
			return true;
		if (!multicast_draw(multicast)) {
			/* The rest is drawn in the next turn of the loop. */
			scheduler_yield(program->scheduler);
			return true;
		}
		multicast->drawn = true;
	}
	if (begin_pass(program, PASS_CLEAR) || begin_pass(program, PASS_SET))
		return true;
	finish_passes(program);
	return false;
}

uint64_t mft_run(struct program *program)
{
	struct multicast *multicast = program->multicast;

	if (!sa_is_open(program->sa))
		return NEVER;
	if (multicast->in_grace && program->context->now >= multicast->grace_until) {
		multicast_end_grace(multicast);
		mlids_release_unclaimed(program->sa);
	}
	if (multicast->changed && !program->mft.sweep_coming) {
		if (program->context->now < program->mft.rest_until)
			return program->mft.rest_until;
		program->mft.sweep_coming = true;
		change_note(program->context, CHANGE_MULTICAST_TREES);
	}
	return multicast->in_grace ? multicast->grace_until : NEVER;
}

void mft_stop(struct program *program)
{
	program->mft.sweep_coming = false;
	program->mft.pass = PASS_NONE;
}

/* Its blocks are numbered as the task's steps are. */
static bool ask_for_audit(const struct program *program, const struct port *port,
			  unsigned int *step, struct request *request)
{
	const struct multicast_switch *sw = port->number ? NULL : port->node->tables->multicast;

	(void)program;
	for (; sw && *step / STEPS_PER_BLOCK < sw->block_count; ++*step) {
		const struct mft_block *block = &sw->blocks[*step / STEPS_PER_BLOCK];
		unsigned int position = *step % STEPS_PER_BLOCK;

		request->attribute = UMAD_SM_ATTR_MCAST_FT;
		request->modifier = (uint32_t)position << POSITION_SHIFT | *step / STEPS_PER_BLOCK;
		if ((block->known & ~block->doubtful) >> position & 1)
			return true;
	}
	return false;
}

static enum audit_finding compare_for_audit(struct program *program, struct port *port,
					    unsigned int step, const struct request *request,
					    const uint8_t *data)
{
	struct multicast_switch *sw = port->node->tables->multicast;
	unsigned int number = step / STEPS_PER_BLOCK, position = step % STEPS_PER_BLOCK;
	enum audit_finding finding = AUDIT_SAME;

	(void)program, (void)request;
	for (unsigned int i = 0; i < MFT_BLOCK && number * MFT_BLOCK + i < room_in(sw); i++) {
		uint16_t mask = get_be(data + 2 * i, 2);

		if (mask == masks_in(&sw->blocks[number], position)->held[i])
			continue;
		masks_to_change(sw, number, position)->held[i] = mask;
		finding = AUDIT_DIFFERS;
	}
	return finding;
}

const struct audit_part mft_audit = { "multicast table", ask_for_audit, compare_for_audit };
