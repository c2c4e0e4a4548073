/*
 * Reads back what the devices have acknowledged, since nothing else would show that a table has
 * decayed or that somebody has written to it. It runs in the background, one node at a time.
 */
#include "sm/program/internal.h"

#include <sys/param.h>

#define TIME_PER_SMP MILLISECONDS

enum { SWEEP_INTERVALS_PER_ROUND = 60 };

/* A resweep comes back to the ports that it could not read, or whose links changed under it. */
enum { RESWEEP_PASSES = 3 };

static bool ask_identity(const struct program *program, const struct port *port,
			 unsigned int *block, struct request *request)
{
	(void)program;
	request->attribute = UMAD_SM_ATTR_NODE_INFO;
	return is_end_port(port) && !*block;
}

/* Behind a cable that was moved unseen, another node's tables would pass for this one's. */
static enum audit_finding compare_identity(struct program *program, struct port *port,
					   unsigned int block, const struct request *request,
					   const uint8_t *data)
{
	struct port *before = dr_path_last_hop(program->scheduler, port);

	(void)block, (void)request;
	if (field64(data, IB_NODE_GUID_F) == port->node->guid)
		return AUDIT_SAME;
	if (before)
		task_defer(program->scheduler, before, TASK_READ_NEIGHBOUR);
	return AUDIT_OVERTAKEN;
}

static const struct audit_part identity_audit = { "NodeInfo", ask_identity, compare_identity };

/* The first three show a reboot or another master, which would explain any other difference. */
static const struct audit_part *const parts[] = {
	&identity_audit, &switch_info_audit, &port_info_audit, &pkeys_audit,
	&qos_audit,      &lft_audit,         &mft_audit,
};

static_assert(COUNT(parts) * AUDIT_BLOCKS <= UINT16_MAX, "a step names a part and a block");

/* The parts that follow have nothing to do with partitions. */
static size_t part_count(const struct audit *audit)
{
	size_t count = COUNT(parts);

	while (audit->passes_left && audit->only_pkeys && parts[count - 1] != &pkeys_audit)
		count--;
	return count;
}

static struct audited_node *place_of(struct audit *audit, const struct node *node)
{
	for (size_t i = 0; i < AUDITED_AT_ONCE; i++)
		if (audit->nodes[i].guid == node->guid)
			return &audit->nodes[i];
	return NULL;
}

static bool can_be_audited(const struct port *port)
{
	return port->node->present && !port->node->unresponsive &&
	       (is_switch(port->node) || port->peer);
}

static bool next_request(void *owner, struct port *port, struct request *request)
{
	struct program *program = owner;
	struct audited_node *place = place_of(&program->audit, port->node);
	unsigned int block = request->step % AUDIT_BLOCKS;

	if (!place || !can_be_audited(port) || !has_announced(program->election))
		return false;
	for (size_t part = request->step / AUDIT_BLOCKS; part < part_count(&program->audit);
	     part++, block = 0) {
		request->modifier = 0;
		if (!parts[part]->ask(program, port, &block, request))
			continue;
		assert(block < AUDIT_BLOCKS);
		request->step = part * AUDIT_BLOCKS + block;
		place->sets_ended = port->node->tasks->sets_ended;
		program->audit.spent_until =
			MAX(program->audit.spent_until, program->context->now) + TIME_PER_SMP;
		return true;
	}
	held_by(port)->audit_owed = false;
	return false;
}

static void abandon_node(struct node *node)
{
	FOR_EACH_PORT(port, node)
		task_withdraw(port, TASK_AUDIT);
}

static void report_difference(struct program *program, struct audited_node *place,
			      const struct port *port, const struct audit_part *part)
{
	change_note_because(program->context, CHANGE_SETTINGS_SPOILT, "the audit");
	if (place->reported_port == port && place->reported_part == part)
		return;
	place->reported_port = port;
	place->reported_part = part;
	program->context->totals.audit_differences++;
	report_at(program->context, port, SEVERITY_WARNING, EVENT_AUDIT,
		  "%s no longer holds its %s: writing that again", port_label(port).text,
		  part->what);
}

static void take_answer(void *owner, struct port *port, const struct request *request,
			const uint8_t *data)
{
	struct program *program = owner;
	struct audited_node *place = place_of(&program->audit, port->node);
	const struct audit_part *part = parts[request->step / AUDIT_BLOCKS];
	unsigned int block = request->step % AUDIT_BLOCKS, still_confirmed = block;
	struct request again = { 0 };

	if (!place || !election_may_write(program->election)) {
		task_finish_in_background(port);
		return;
	}
	/* The answer may be from before or after a Set of a repair, so we ask once more. */
	if (place->sets_ended != port->node->tasks->sets_ended ||
	    !part->ask(program, port, &still_confirmed, &again) || still_confirmed != block) {
		task_repeat_in_background(port, request);
		return;
	}
	enum audit_finding finding = part->compare(program, port, block, request, data);

	if (finding == AUDIT_DIFFERS)
		report_difference(program, place, port, part);
	if (finding != AUDIT_OVERTAKEN)
		return;
	cause_name(program->context, "a check of %s", port_label(port).text);
	task_finish_in_background(port);
	if (!port->number)
		abandon_node(port->node);
}

/* What a device refuses to show cannot be checked. A sweep finds out whether it answers at all. */
static bool take_failure(void *owner, struct port *port, const struct request *request, int status)
{
	struct program *program = owner;

	(void)request;
	if (status != STATUS_UNANSWERED)
		return true;
	cause_name(program->context, "a check of %s", port_label(port).text);
	task_defer(program->scheduler, port, port->number ? TASK_READ_PORT : TASK_READ_SWITCH);
	abandon_node(port->node);
	return false;
}

const struct task audit_task = {
	.what = "audit",
	.next = next_request,
	.answered = take_answer,
	.failed = take_failure,
};

/* Frees the places of the nodes that are done, and says how many are not. */
static size_t count_busy(struct program *program)
{
	size_t busy = 0;

	for (size_t i = 0; i < AUDITED_AT_ONCE; i++) {
		struct audited_node *place = &program->audit.nodes[i];
		const struct node *node =
			place->guid ? fabric_node(program->fabric, place->guid) : NULL;
		bool is_busy = false;

		if (node)
			FOR_EACH_PORT(port, node)
				is_busy |= task_is_due(port, TASK_AUDIT);
		if (!is_busy)
			place->guid = 0;
		busy += is_busy;
	}
	return busy;
}

/* There must be a free place. Returns whether the node has taken it. */
static bool begin_node(struct program *program, struct node *node, bool only_owed)
{
	struct audited_node *place = program->audit.nodes;
	bool is_wanted = false;

	FOR_EACH_PORT(port, node)
		is_wanted |= can_be_audited(port) && (!only_owed || held_by(port)->audit_owed);
	if (!is_wanted || place_of(&program->audit, node))
		return false;
	while (place->guid)
		place++;
	*place = (struct audited_node){ .guid = node->guid };
	FOR_EACH_PORT(port, node)
		if (can_be_audited(port) && (!only_owed || held_by(port)->audit_owed))
			task_add(program->scheduler, port, TASK_AUDIT);
	return true;
}

void audit_now(struct program *program, enum audit_scope scope)
{
	struct audit *audit = &program->audit;

	audit->only_pkeys = scope == AUDIT_PKEYS && (audit->only_pkeys || !audit->passes_left);
	FOR_EACH_NODE(node, program->fabric)
		FOR_EACH_PORT(port, node)
			held_by(port)->audit_owed =
				can_be_audited(port) &&
				(!audit->only_pkeys || is_end_port(port) || faces_host(port));
	/* What has been read of a node so far may be from before the operator asked. */
	for (size_t i = 0; i < AUDITED_AT_ONCE; i++) {
		struct node *node = fabric_node(program->fabric, program->audit.nodes[i].guid);

		if (node)
			FOR_EACH_PORT(port, node)
				if (tasks_of(port)->background_cursor.task == TASK_AUDIT)
					scheduler_interrupt(program->scheduler, port, BACKGROUND);
	}
	audit->passes_left = RESWEEP_PASSES;
	audit->next_hurried = 0;
}

bool audit_is_hurrying(const struct program *program)
{
	return program->audit.passes_left;
}

static void hurry(struct program *program, size_t busy)
{
	struct audit *audit = &program->audit;

	while (audit->passes_left && busy < AUDITED_AT_ONCE) {
		struct node *node = fabric_node_at(program->fabric, audit->next_hurried);

		if (!node && busy)
			return;
		if (node) {
			busy += begin_node(program, node, true);
			audit->next_hurried++;
			continue;
		}
		audit->passes_left--;
		audit->next_hurried = 0;
		audit->spent_until = program->context->now;
		if (!audit->only_pkeys) {
			audit->next_node = 0;
			audit->round_began = program->context->now;
		}
	}
}

uint64_t audit_run(struct program *program, bool sweep_is_idle)
{
	uint64_t round =
		program->context->config->sweep_interval * SECONDS * SWEEP_INTERVALS_PER_ROUND;
	uint64_t now = program->context->now;
	struct audit *audit = &program->audit;
	size_t busy = count_busy(program);

	/* A takeover has just read everything, so the round begins anew. */
	if (!has_announced(program->election)) {
		audit->round_began = NEVER;
		audit->next_node = 0;
		return NEVER;
	}
	if (!election_may_write(program->election))
		return NEVER;
	audit->round_began = sooner(audit->round_began, now);
	if (audit->passes_left) {
		hurry(program, busy);
		return audit->passes_left ? NEVER : now;
	}
	while (!busy && sweep_is_idle) {
		if (audit->next_node >= program->fabric->node_count) {
			audit->next_node = 0;
			audit->round_began = now;
		}
		uint64_t due = MAX(audit->spent_until,
				   audit->round_began + round / program->fabric->node_count *
								(audit->next_node + 1));

		if (now < due)
			return due;
		busy = begin_node(program, program->fabric->nodes[audit->next_node++], false);
	}
	return NEVER;
}
