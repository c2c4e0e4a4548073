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
