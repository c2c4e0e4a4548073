/* Reads the switches' LFTs: those that we find in use, and our own again for the audit. */
#include "sm/program/internal.h"
#include "sm/program/lft.h"

void lft_begin_reading(struct program *program, struct node *sw)
{
	struct switch_tables *tables = sw->tables;

	tables->held->tables_read = true;
	tables->held->block_is_unanswered = false;
	change_note(program->context, CHANGE_LFTS_FOUND);
	switch_empty_table(sw);
	memset(tables->held->known_blocks, 0, sizeof(tables->held->known_blocks));
	memset(tables->held->stale_blocks, 0xff, sizeof(tables->held->stale_blocks));
	if (tables->running || held_top(sw))
		task_add(program->scheduler, sw->ports, TASK_READ_LFT);
	if (tables->running && !held_by(sw->ports)->configured &&
	    held_top(sw) > program->fabric->inherited_top)
		program->fabric->inherited_top = within_capacity(sw, held_top(sw));
}

/* Other switches' entries are changed by what this one is known to hold, lest they close a loop. */
void lft_read_unanswered(struct program *program, struct node *sw)
{
	if (sw->tables->held->block_is_unanswered && sw->tables->running)
		task_add(program->scheduler, sw->ports, TASK_READ_LFT);
	sw->tables->held->block_is_unanswered = false;
}

/*
 * LinearFDBTop is read again first. A reboot or another manager may have moved it during discovery,
 * and each of our SwitchInfo Sets would put the old one back.
 */
static bool read_table_next(void *owner, struct port *port, struct request *request)
{
	const struct node *sw = port->node;

	(void)owner;
	if (!request->step) {
		request->attribute = UMAD_SM_ATTR_SWITCH_INFO;
		return true;
	}
	while (request->step <= LID_LIMIT / ROUTE_BLOCK &&
	       has_bit(sw->tables->held->known_blocks, request->step - 1U))
		request->step++;
	request->attribute = UMAD_SM_ATTR_LINEAR_FT;
	request->modifier = request->step - 1U;
	return sw->tables->held->tables_read && sw->tables->running && held_top(sw) &&
	       request->modifier <= within_capacity(sw, held_top(sw)) / ROUTE_BLOCK;
}

static void read_table_answered(void *owner, struct port *port, const struct request *request,
				const uint8_t *data)
{
	struct program *program = owner;
	struct node *sw = port->node;
	unsigned int top = within_capacity(sw, held_top(sw)),
		     first = request->modifier * ROUTE_BLOCK;
	uint8_t ports[ROUTE_BLOCK];

	if (request->attribute == UMAD_SM_ATTR_SWITCH_INFO) {
		switch_take_info(program->discovery, sw, data);
		if (!sw->tables->held->tables_read)
			change_note(program->context, CHANGE_SWEEP_OVERTAKEN);
		return;
	}
	switch_grow_table(sw, top + 1);
	/* Entries above the top take effect when it is raised, and must be rewritten by then. */
	for (unsigned int i = 0; i < ROUTE_BLOCK; i++)
		ports[i] = first + i <= top ? data[i] : ROUTE_NO_PORT;
	switch_set_block(sw, request->modifier, ports);
	program->fabric->lft_serial++;
	set_bit(sw->tables->held->stale_blocks, request->modifier, true);
	set_bit(sw->tables->held->known_blocks, request->modifier,
		!memcmp(ports, data, ROUTE_BLOCK));
}

/* A block that cannot be read is written. */
const struct task read_lft_task = {
	.what = "forwarding table",
	.next = read_table_next,
	.answered = read_table_answered,
	.failed = task_give_up,
};

/* An adaptive switch does not forward by the table that it shows. */
static bool ask_for_audit(const struct program *program, const struct port *port,
			  unsigned int *block, struct request *request)
{
	const struct node *sw = port->node;

	(void)program;
	if (port->number || sw->vendor.adaptive_modes || !sw->tables->held->tables_read)
		return false;
	for (; *block * ROUTE_BLOCK < sw->tables->lft_size && *block * ROUTE_BLOCK <= held_top(sw);
	     ++*block) {
		request->attribute = UMAD_SM_ATTR_LINEAR_FT;
		request->modifier = *block;
		if (has_bit(sw->tables->held->known_blocks, *block))
			return true;
	}
	return false;
}

static enum audit_finding compare_for_audit(struct program *program, struct port *port,
					    unsigned int block, const struct request *request,
					    const uint8_t *data)
{
	struct switch_tables *tables = port->node->tables;
	enum audit_finding finding = AUDIT_SAME;

	(void)request;
	/* LID 0 is nobody's, and switches differ in what they show for it. */
	for (unsigned int i = !block, lid = block * ROUTE_BLOCK + i;
	     i < ROUTE_BLOCK && lid <= held_top(port->node); i++, lid++) {
		if (switch_port_for(port->node, lid) == data[i])
			continue;
		switch_set_port(port->node, lid, data[i]);
		set_bit(tables->held->stale_blocks, block, true);
		program->fabric->lft_serial++;
		finding = AUDIT_DIFFERS;
	}
	return finding;
}

const struct audit_part lft_audit = { "forwarding table", ask_for_audit, compare_for_audit };
