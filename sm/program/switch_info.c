/* Gives a switch our SwitchInfo, and clears its PortStateChange so that it sends traps again. */
#include "sm/program/internal.h"

enum { CHECK_TOP, CLAIM };

static bool claim_switch_next(void *owner, struct port *port, struct request *request)
{
	const uint8_t *info = port->node->tables->info;
	bool changed = field(info, IB_SW_STATE_CHANGE_F);

	(void)owner;
	if (request->step > CLAIM || (!changed && switch_has_our_life_time(port->node)))
		return false;
	/* The Set repeats LinearFDBTop, and would hide a reboot since the LFT was read. */
	if (request->step == CHECK_TOP && port->node->tables->running) {
		request->attribute = UMAD_SM_ATTR_SWITCH_INFO;
		return true;
	}
	request->step = CLAIM;
	request_set_switch_info(request, port->node);
	set_field(request->data, IB_SW_STATE_CHANGE_F, changed);
	return true;
}

/*
 * This Set cleared PortStateChange after we read the ports, so a change in between would be lost:
 * they are read again. Ports in Init need no Get, as the answer to their PortInfo Set shows their
 * state.
 */
static void claim_switch_answered(void *owner, struct port *port, const struct request *request,
				  const uint8_t *data)
{
	struct program *program = owner;

	if (request->step == CHECK_TOP) {
		switch_take_info(program->discovery, port->node, data);
		return;
	}
	memcpy(port->node->tables->info, data, SMP_DATA);
	if (!field(request->data, IB_SW_STATE_CHANGE_F) || program->context->config->dry_run)
		return;
	FOR_EACH_PORT(each, port->node)
		if (each->number ? each->state != PORT_INIT : held_by(each)->configured)
			task_add(program->scheduler, each, TASK_READ_PORT);
}

const struct task claim_switch_task = {
	.what = "SwitchInfo",
	.next = claim_switch_next,
	.answered = claim_switch_answered,
};

static bool ask_for_audit(const struct program *program, const struct port *port,
			  unsigned int *block, struct request *request)
{
	(void)program;
	request->attribute = UMAD_SM_ATTR_SWITCH_INFO;
	return !port->number && !*block;
}

static enum audit_finding compare_for_audit(struct program *program, struct port *port,
					    unsigned int block, const struct request *request,
					    const uint8_t *data)
{
	struct switch_tables *tables = port->node->tables;

	(void)block, (void)request;
	if (field(data, IB_SW_LINEAR_FDB_TOP_F) != field(tables->info, IB_SW_LINEAR_FDB_TOP_F)) {
		task_defer(program->scheduler, port, TASK_READ_SWITCH);
		return AUDIT_OVERTAKEN;
	}
	if (field(data, IB_SW_STATE_CHANGE_F))
		task_defer(program->scheduler, port, TASK_READ_SWITCH);
	bool top_fell =
		field(data, IB_SW_MCAST_FDB_TOP_F) < field(tables->info, IB_SW_MCAST_FDB_TOP_F);

	if (!top_fell && field(data, IB_SW_LIFE_TIME_F) == field(tables->info, IB_SW_LIFE_TIME_F))
		return AUDIT_SAME;
	memcpy(tables->info, data, SMP_DATA);
	task_add(program->scheduler, port, TASK_CLAIM_SWITCH);
	if (top_fell && tables->multicast) {
		tables->multicast->top = 0;
		tables->multicast->dirty = true;
	}
	return AUDIT_DIFFERS;
}

const struct audit_part switch_info_audit = { "SwitchInfo", ask_for_audit, compare_for_audit };
