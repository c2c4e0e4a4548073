/* Sets up the layer that writes to the fabric, and registers its tasks. */
#include "sm/program/program.h"

#include "sm/program/internal.h"

struct program *program_create(struct election *election, struct policy *policy,
			       struct multicast *multicast, struct sa *sa,
			       struct discovery *discovery)
{
	struct program *program = allocate(1, sizeof(*program));
	struct scheduler *scheduler = election->scheduler;

	*program = (struct program){ .context = election->context,
				     .fabric = election->fabric,
				     .scheduler = scheduler,
				     .election = election,
				     .policy = policy,
				     .multicast = multicast,
				     .sa = sa,
				     .discovery = discovery };
	task_register(scheduler, TASK_READ_PKEYS, &read_pkeys_task, program);
	task_register(scheduler, TASK_READ_LFT, &read_lft_task, program);
	task_register(scheduler, TASK_CLAIM_SWITCH, &claim_switch_task, program);
	task_register(scheduler, TASK_WRITE_PKEYS, &write_pkeys_task, program);
	task_register(scheduler, TASK_WRITE_QOS, &write_qos_task, program);
	task_register(scheduler, TASK_CONFIGURE, &configure_task, program);
	task_register(scheduler, TASK_FILL_LFT, &write_lft_task, program);
	task_register(scheduler, TASK_CHANGE_LFT, &write_lft_task, program);
	task_register(scheduler, TASK_ACTIVATE_SWITCH_LINK, &activate_task, program);
	task_register(scheduler, TASK_ACTIVATE_HOST, &activate_task, program);
	task_register(scheduler, TASK_SWITCH_PORT, &switch_port_task, program);
	task_register(scheduler, TASK_MFT, &mft_task, program);
	task_register(scheduler, TASK_CONGESTION, &congestion_task, program);
	task_register(scheduler, TASK_AUDIT, &audit_task, program);
	return program;
}

void program_destroy(struct program *program)
{
	free(program->key_changes.counts);
	lid_queue_clear(&program->lid_queue);
	free(program);
}

void program_report_sweep(struct program *program)
{
	policy_report_key_changes(program->policy, &program->key_changes);
}

/* A port that carries no traffic gets all its settings before it does. */
static bool is_running(const struct port *port)
{
	return port->node->present && is_live(port) && (!port->number || port->peer);
}

const char *port_lacks_pkeys(const struct program *program, const struct port *port)
{
	return is_running(port) && pkeys_are_behind(program, port) ? "P_Keys" : NULL;
}

const char *port_lacks(const struct program *program, const struct port *port)
{
	if (!is_running(port))
		return NULL;
	if (pkeys_are_behind(program, port))
		return "P_Keys";
	if (port_info_is_behind(program, port))
		return "port settings";
	if (qos_is_behind(program, port))
		return "QoS tables";
	return congestion_is_behind(program, port) ? "congestion control settings" : NULL;
}

bool setting_failed(struct program *program, struct held *held)
{
	bool is_first = held_fail(held);

	if (is_first)
		retry_faults_soon(program->discovery);
	return is_first;
}
