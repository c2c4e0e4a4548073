/* Sets discovery up, and registers its tasks and its handling of failures. */
#include "sm/discover/discovery.h"

#include "sm/discover/internal.h"

void node_attach_records(struct node *node)
{
	size_t ports = (node->port_count + 1U) * sizeof(struct port_discovery);

	node->discovery = allocate(1, sizeof(struct node_discovery) + ports);
	tasks_attach(node);
	held_attach(node);
	service_attach(node);
	vendor_attach(node);
}

static void take_timeout(void *owner, struct node *node)
{
	node_unanswered(owner, node);
}

static void take_refusal(void *owner, struct port *port, const char *what, int status)
{
	char detail[80];

	snprintf(detail, sizeof(detail), "status 0x%04x for its %s", status, what);
	port_set_fault(owner, port, FAULT_REFUSED, detail);
}

struct discovery *discovery_create(struct election *election, struct multicast *multicast,
				   struct sa *sa, struct vendor *vendor)
{
	struct discovery *discovery = allocate(1, sizeof(*discovery));
	struct scheduler *scheduler = election->scheduler;

	*discovery = (struct discovery){ .context = election->context,
					 .fabric = election->fabric,
					 .scheduler = scheduler,
					 .election = election,
					 .multicast = multicast,
					 .sa = sa,
					 .vendor = vendor,
					 .retry_at = NEVER,
					 .hold_ends = NEVER };
	node_attach_records(scheduler->local_stub);
	scheduler->on_failure =
		(struct failure_handlers){ .owner = discovery,
					   .may_set_aside = overdue_allows,
					   .set_aside = overdue_begin,
					   .makes_last_tries = overdue_is_decided_by,
					   .unanswered = take_timeout,
					   .refused = take_refusal };
	task_register(scheduler, TASK_READ_SWITCH, &read_switch_task, discovery);
	task_register(scheduler, TASK_READ_PORT, &read_port_task, discovery);
	task_register(scheduler, TASK_READ_NAME, &read_name_task, discovery);
	task_register(scheduler, TASK_READ_NEIGHBOUR, &read_neighbour_task, discovery);
	task_register(scheduler, TASK_CONFIRM_NEIGHBOUR, &read_neighbour_task, discovery);
	task_register(scheduler, TASK_IDENTIFY, &identify_task, discovery);
	task_register(scheduler, TASK_CHECK_STATE, &check_state_task, discovery);
	task_register(scheduler, TASK_RETRY_NEIGHBOUR, &retry_neighbour_task, discovery);
	task_register(scheduler, TASK_COUNTERS, &counters_task, discovery);
	return discovery;
}

void discovery_destroy(struct discovery *discovery)
{
	free(discovery->losses);
	free(discovery->successions);
	free(discovery);
}
