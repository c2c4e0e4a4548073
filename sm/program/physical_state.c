/*
 * Disables, enables and resets the ports of switches. A port that is meant to be disabled is made
 * so again when its switch has rebooted. One that somebody else has disabled is left alone.
 */
#include "sm/program/internal.h"

enum { MOST_DISABLINGS = 3 };

void port_order(struct program *program, struct port *port, enum port_order order)
{
	held_by(port)->order = order;
	held_by(port)->disablings = 0;
	task_add(program->scheduler, port, TASK_READ_PORT);
	/* The sweep under way may have passed this switch already, so a further one is to come. */
	task_defer(program->scheduler, port, TASK_READ_PORT);
}

static bool wants_disabling(const struct port *port)
{
	return port->disabled && !shows_disabled(port) && may_be_disabled(port) &&
	       held_by(port)->disablings < MOST_DISABLINGS;
}

bool port_awaits_switching(const struct program *program, const struct port *port)
{
	if (port->disabled && shows_disabled(port))
		held_by(port)->disablings = 0;
	return port->node->present && !program->context->config->dry_run &&
	       (held_by(port)->order || wants_disabling(port));
}

static bool next_request(void *owner, struct port *port, struct request *request)
{
	struct port_held *held = held_by(port);

	/* To enable a port that is not disabled would make it train again. */
	if (held->order == ORDER_ENABLE && !shows_disabled(port))
		held->order = ORDER_NONE;
	if (request->step || !port_awaits_switching(owner, port))
		return false;
	request_set_port(request, port, held->order == ORDER_RESET ? PORT_DOWN : PORT_UNKNOWN);
	if (held->order != ORDER_RESET)
		set_field(request->data, IB_PORT_PHYS_STATE_F,
			  held->order ? PHYSICAL_POLLING : PHYSICAL_DISABLED);
	held->disablings += !held->order;
	request->breaks_link = held->order != ORDER_ENABLE;
	return true;
}

/* A switch sends no trap for what it was told to do, and may answer before it has done it. So
 * only a later reading of the port counts. */
static void follow(struct program *program, struct port *port, const struct request *request)
{
	if (held_by(port)->order == ORDER_RESET)
		link_lost(program->discovery, port);
	if (request->breaks_link)
		held_by(port)->order = ORDER_NONE;
	cause_name(program->context, "a change at %s", port_label(port).text);
	task_defer(program->scheduler, port, TASK_READ_PORT);
}

static void take_answer(void *owner, struct port *port, const struct request *request,
			const uint8_t *data)
{
	(void)data;
	follow(owner, port, request);
	held_by(port)->order = ORDER_NONE;
}

/* The answer may have been on its way through that very link. A refusal ends the order. */
static bool take_failure(void *owner, struct port *port, const struct request *request, int status)
{
	struct program *program = owner;

	if (status == STATUS_UNANSWERED) {
		follow(program, port, request);
		return false;
	}
	report_at(program->context, port, SEVERITY_ERROR, EVENT_FAULT,
		  "%s refuses to change its state (status 0x%04x)", port_label(port).text, status);
	held_by(port)->order = ORDER_NONE;
	return false;
}

const struct task switch_port_task = {
	.what = "physical state",
	.next = next_request,
	.answered = take_answer,
	.failed = take_failure,
};
