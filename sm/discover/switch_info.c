/* Reads SwitchInfo, whose PortStateChange says whether the ports must be read too. */
#include "sm/discover/internal.h"

enum { SWITCH_LIFE_TIME = 18 }; /* 4.096 us x 2^n, about a second */

bool switch_has_our_life_time(const struct node *sw)
{
	return field(sw->tables->info, IB_SW_LIFE_TIME_F) == SWITCH_LIFE_TIME;
}

bool switch_has_unread_ports(const struct node *sw)
{
	return sw->discovery->ports_unread;
}

void switch_doubt_ports(struct node *sw)
{
	sw->discovery->ports_unread = true;
}

void request_set_switch_info(struct request *request, const struct node *sw)
{
	const uint8_t *info = sw->tables->info;

	request_set(request, UMAD_SM_ATTR_SWITCH_INFO, 0);
	memcpy(request->data, info, SMP_DATA);
	set_field(request->data, IB_SW_STATE_CHANGE_F, 0);
	set_field(request->data, IB_SW_LIFE_TIME_F, SWITCH_LIFE_TIME);
	if (field(info, IB_SW_LINEAR_FDB_TOP_F) >= LID_LIMIT)
		set_field(request->data, IB_SW_LINEAR_FDB_TOP_F, 0);
}

static void read_cable_ports(struct discovery *discovery, struct node *sw)
{
	sw->discovery->ports_unread = false;
	FOR_EACH_CABLE_PORT(port, sw) {
		task_add(discovery->scheduler, port, TASK_READ_PORT);
		if (port->fault && !port->peer)
			task_add(discovery->scheduler, port, TASK_RETRY_NEIGHBOUR);
	}
}

/* PortStateChange is cleared before the ports are read, so that no change falls between. */
enum { GET_SWITCH_INFO, CLEAR_CHANGE, GET_PORT_0, READ_THE_REST };

static bool read_switch_next(void *owner, struct port *port, struct request *request)
{
	struct discovery *discovery = owner;
	struct switch_tables *tables = port->node->tables;

	if (request->step == GET_SWITCH_INFO) {
		request->attribute = UMAD_SM_ATTR_SWITCH_INFO;
		return true;
	}
	if (request->step == CLEAR_CHANGE) {
		/*
		 * A switch that we have not configured may have another master, who needs that bit.
		 */
		if (field(tables->info, IB_SW_STATE_CHANGE_F) && held_by(port)->configured &&
		    election_may_write(discovery->election)) {
			request_set_switch_info(request, port->node);
			set_field(request->data, IB_SW_STATE_CHANGE_F, 1);
			return true;
		}
		request->step = GET_PORT_0;
	}
	if (request->step == GET_PORT_0) {
		request_port_info(request, port);
		return port->node->discovery->ports_unread;
	}
	read_cable_ports(discovery, port->node);
	return false;
}

void switch_take_info(struct discovery *discovery, struct node *sw, const uint8_t *data)
{
	if (sw->tables->held->tables_read &&
	    field_differs(data, sw->tables->info, IB_SW_LINEAR_FDB_TOP_F)) {
		bool has_risen = field(data, IB_SW_LINEAR_FDB_TOP_F) >
				 field(sw->tables->info, IB_SW_LINEAR_FDB_TOP_F);

		report_at(discovery->context, sw->ports, SEVERITY_WARNING, EVENT_NODE,
			  "switch %s has %s", node_label(sw).text,
			  has_risen ? "other tables than were read" : "lost its tables");
		switch_invalidate(discovery, sw);
	}
	memcpy(sw->tables->info, data, SMP_DATA);
}

static void read_switch_answered(void *owner, struct port *port, const struct request *request,
				 const uint8_t *data)
{
	struct discovery *discovery = owner;
	struct node *sw = port->node;

	if (request->step == GET_PORT_0) {
		port_take_info(discovery, port, request, data);
		return;
	}
	switch_take_info(discovery, sw, data);
	sw->discovery->ports_unread |= field(data, IB_SW_STATE_CHANGE_F);
}

const struct task read_switch_task = {
	.what = "SwitchInfo",
	.next = read_switch_next,
	.answered = read_switch_answered,
	.failed = read_failed,
};
