/* What goes on between sweeps: checks of our own port and of each switch, and retries at faults. */
#include "sm/discover/internal.h"

/* No trap can reach us while our own link is down, so its PortInfo is polled. */
#define OWN_PORT_INTERVAL SECONDS
#define LEAST_SWEEP_GAP SECONDS
#define FIRST_RETRY (250 * MILLISECONDS)

static bool check_state_next(void *owner, struct port *port, struct request *request)
{
	(void)owner;
	/*
	 * The directed route to an unresponsive node may cross a cable that was moved unseen, so we
	 * ask for its NodeInfo and compare the GUID.
	 */
	if (port->node->unresponsive)
		request->attribute = UMAD_SM_ATTR_NODE_INFO;
	else if (port->number)
		request_port_info(request, port);
	else
		request->attribute = UMAD_SM_ATTR_SWITCH_INFO;
	return request->step == 0;
}

static void read_in_next_sweep(struct discovery *discovery, struct port *port)
{
	cause_name(discovery->context, "a check of %s", port_label(port).text);
	task_defer(discovery->scheduler, port, port->number ? TASK_READ_PORT : TASK_READ_SWITCH);
}

static bool shows_change(const struct port *port, const uint8_t *data)
{
	if (port->number)
		return field(data, IB_PORT_STATE_F) != port->state ||
		       field(data, IB_PORT_LID_F) != lid_shown(port) ||
		       field(data, IB_PORT_SMLID_F) != field(port->info, IB_PORT_SMLID_F);
	return field(data, IB_SW_STATE_CHANGE_F) ||
	       field(data, IB_SW_LINEAR_FDB_TOP_F) !=
		       field(port->node->tables->info, IB_SW_LINEAR_FDB_TOP_F);
}

/*
 * The overdue host has missed its last try, and is reported. The sweep that follows gives the
 * verdict on the subnet.
 */
static void end_overdue(struct discovery *discovery, struct port *port)
{
	if (is_switch(port->node))
		port_set_fault(discovery, port, FAULT_UNRESPONSIVE_NEIGHBOUR, NULL);
	else
		node_unanswered(discovery, port->node);
	change_note_because(discovery->context, CHANGE_WAIT_ENDED, "an unresponsive host");
}

static void check_state_answered(void *owner, struct port *port, const struct request *request,
				 const uint8_t *data)
{
	struct discovery *discovery = owner;

	if (request->attribute != UMAD_SM_ATTR_NODE_INFO) {
		if (shows_change(port, data))
			read_in_next_sweep(discovery, port);
	} else if (field64(data, IB_NODE_GUID_F) == port->node->guid) {
		node_revive(discovery, port->node);
	} else if (dr_path_last_hop(discovery->scheduler, port)) {
		/*
		 * Another node has answered at this one's place, though no link was seen to go
		 * down.
		 */
		task_defer(discovery->scheduler, dr_path_last_hop(discovery->scheduler, port),
			   TASK_READ_NEIGHBOUR);
		if (node_is_overdue(port->node))
			end_overdue(discovery, port);
	}
}

static bool check_state_failed(void *owner, struct port *port, const struct request *request,
			       int status)
{
	struct discovery *discovery = owner;

	(void)request, (void)status;
	if (!port->node->unresponsive)
		read_in_next_sweep(discovery, port);
	else if (is_switch(port->node))
		dr_path_rotate(discovery->scheduler, port->node);
	else if (node_is_overdue(port->node))
		end_overdue(discovery, port);
	return false;
}

const struct task check_state_task = {
	.what = "state",
	.next = check_state_next,
	.answered = check_state_answered,
	.failed = check_state_failed,
};

static bool retry_neighbour_next(void *owner, struct port *port, struct request *request)
{
	(void)owner;
	request->attribute = UMAD_SM_ATTR_NODE_INFO;
	request->beyond = true;
	return request->step == 0 && !port->peer;
}

static void retry_neighbour_answered(void *owner, struct port *port, const struct request *request,
				     const uint8_t *data)
{
	struct discovery *discovery = owner;

	(void)request, (void)data;
	cause_name(discovery->context, "an answer behind %s", port_label(port).text);
	port_clear_fault(discovery, port);
	task_add(discovery->scheduler, port, TASK_READ_PORT);
}

static bool retry_neighbour_failed(void *owner, struct port *port, const struct request *request,
				   int status)
{
	struct discovery *discovery = owner;

	(void)request, (void)status;
	if (neighbour_is_overdue(port))
		end_overdue(discovery, port);
	return false;
}

const struct task retry_neighbour_task = {
	.what = "neighbour",
	.next = retry_neighbour_next,
	.answered = retry_neighbour_answered,
	.failed = retry_neighbour_failed,
};

static void retry_port(struct discovery *discovery, struct port *port)
{
	if (port->number && !port->peer && port->state >= PORT_INIT) {
		task_add(discovery->scheduler, port, TASK_RETRY_NEIGHBOUR);
		return;
	}
	cause_name(discovery->context, "a new try at %s", port_label(port).text);
	port_clear_fault(discovery, port);
	if (port->number) {
		port_invalidate(discovery, port);
		task_add(discovery->scheduler, port, TASK_READ_PORT);
	} else {
		switch_invalidate(discovery, port->node);
	}
}

/* Returns whether the port has a setting that has failed, and is retried now or later. */
static bool retry_settings(struct discovery *discovery, struct port *port)
{
	struct port_held *held = held_by(port);
	struct held *mft = port->number ? NULL : &port->node->tables->held->mft;
	bool any =
		has_failed(&held->qos) || has_failed(&held->congestion) || (mft && has_failed(mft));

	if (!any || !election_may_write(discovery->election))
		return false;
	if (held_retries_now(&held->qos))
		task_add(discovery->scheduler, port, TASK_WRITE_QOS);
	if (held_retries_now(&held->congestion))
		task_add(discovery->scheduler, port, TASK_CONGESTION);
	if (mft && held_retries_now(mft))
		change_note(discovery->context, CHANGE_MULTICAST_TREES);
	return true;
}

/* Asks each unresponsive node and faulty port again. Returns whether there was any. */
static bool retry_faults(struct discovery *discovery)
{
	bool any = false;

	FOR_EACH_NODE(node, discovery->fabric) {
		if (!node->present)
			continue;
		any |= node->unresponsive;
		FOR_EACH_PORT(port, node) {
			/*
			 * No retry helps these two faults, which last until the set of ports or
			 * switches changes.
			 */
			if (port->fault == FAULT_NO_LID || port->fault == FAULT_SMALL_TABLE)
				continue;
			any |= port->fault;
			any |= retry_settings(discovery, port);
			/*
			 * The check of a responsive node is no retry, and may fall due together
			 * with every one.
			 */
			if (task_is_due(port, TASK_RETRY_NEIGHBOUR) ||
			    (node->unresponsive && task_is_due(port, TASK_CHECK_STATE)))
				continue;
			if (link_lags(port)) {
				any = true;
				cause_name(discovery->context, "a new try at %s",
					   port_label(port).text);
				task_add(discovery->scheduler, port, TASK_READ_PORT);
			}
			if (node->unresponsive && is_attached(port))
				task_add(discovery->scheduler, port, TASK_CHECK_STATE);
			else if (!node->unresponsive && port->fault)
				retry_port(discovery, port);
		}
	}
	return any;
}

void retry_faults_soon(struct discovery *discovery)
{
	discovery->retry_delay = FIRST_RETRY;
	discovery->retry_at = sooner(discovery->retry_at, discovery->context->now + FIRST_RETRY);
}

void light_sweep_soon(struct discovery *discovery)
{
	discovery->light_sweep_at =
		sooner(discovery->light_sweep_at, discovery->light_swept_at + LEAST_SWEEP_GAP);
}

void light_sweep_reschedule(struct discovery *discovery)
{
	discovery->light_sweep_at = sooner(
		discovery->light_sweep_at,
		discovery->context->now + discovery->context->config->sweep_interval * SECONDS);
}

uint64_t own_port_run(struct discovery *discovery, bool sweep_is_idle)
{
	struct port *local = discovery->fabric->local;

	if (discovery->context->now < discovery->own_port_at)
		return discovery->own_port_at;
	discovery->own_port_at = discovery->context->now + OWN_PORT_INTERVAL;
	if (local && local->node->present && (local->number || local->node->unresponsive))
		task_add(discovery->scheduler, local, TASK_CHECK_STATE);
	else if (sweep_is_idle && (!local || !local->node->present))
		change_note_because(discovery->context, CHANGE_TOPOLOGY_IN_DOUBT, "start");
	return discovery->own_port_at;
}

static void sweep_lightly(struct discovery *discovery)
{
	discovery->light_swept_at = discovery->context->now;
	if (!election_may_write(discovery->election))
		return;
	FOR_EACH_SWITCH(node, discovery->fabric)
		if (node->present && !node->unresponsive)
			task_add(discovery->scheduler, node->ports, TASK_CHECK_STATE);
}

uint64_t light_sweep_run(struct discovery *discovery)
{
	uint64_t interval = discovery->context->config->sweep_interval * SECONDS;

	if (discovery->context->now >= discovery->light_sweep_at) {
		discovery->light_sweep_at = discovery->context->now + interval;
		sweep_lightly(discovery);
	}
	if (discovery->context->now >= discovery->retry_at) {
		discovery->retry_delay = sooner(2 * discovery->retry_delay, interval);
		discovery->retry_at = retry_faults(discovery)
					      ? discovery->context->now + discovery->retry_delay
					      : NEVER;
	}
	return sooner(flapping_run(discovery),
		      sooner(discovery->light_sweep_at, discovery->retry_at));
}
