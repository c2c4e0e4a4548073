/* The manager's state and events as JSON. */
#include "sm/control/status.h"

#include <inttypes.h>

#include "sm/base/memory.h"
#include "sm/core/manager.h"
#include "sm/sweep/vendor_planes.h"

enum { MOST_NAMED = 100 };

json_t *guid_json(uint64_t guid)
{
	return json_sprintf("0x%016" PRIx64, guid);
}

static json_t *text_json(const char *text)
{
	char clean[EVENT_TEXT_SIZE];

	text_clean(clean, sizeof(clean), text, sizeof(clean));
	return json_string(clean);
}

static double seconds(uint64_t microseconds)
{
	return (double)microseconds / SECONDS;
}

static const char *state_name(enum sm_state state)
{
	static const char *const names[] = { "inactive", "discovering", "standby", "master" };

	return state <= SM_MASTER ? names[state] : "unknown";
}

static enum sm_state own_state(const struct sm *sm)
{
	return planes_bar_takeover(sm) ? SM_NOT_ACTIVE : sm->election.state;
}

static json_t *manager_json(const struct peer_manager *manager, bool self)
{
	const struct port *port = manager->port;

	return json_pack("{ss so si ss si sb sb}", "name", port_label(port).text, "guid",
			 guid_json(port->guid), "lid",
			 port->lid ? port->lid : (int)field(port->info, IB_PORT_LID_F), "state",
			 state_name(manager->state), "priority", manager->priority, "self", self,
			 "wrong_key", manager->foreign_key);
}

static json_t *managers_json(const struct sm *sm)
{
	const struct peer_manager self = { .port = sm->fabric.local,
					   .state = own_state(sm),
					   .priority = sm->config->priority };
	json_t *list = json_array();

	if (self.port)
		json_array_append_new(list, manager_json(&self, true));
	for (size_t i = 0; i < sm->election.peer_count && i < MOST_NAMED; i++)
		json_array_append_new(list, manager_json(&sm->election.peers[i], false));
	return list;
}

static json_t *round_json(const struct sm *sm, const struct round_record *round)
{
	return json_pack("{so sf sf sI sI}", "cause", text_json(round->cause), "time",
			 seconds(round->started + sm->host.wall_clock_offset), "duration_ms",
			 (double)round->duration / MILLISECONDS, "smps", (json_int_t)round->smps,
			 "blocks", (json_int_t)round->blocks);
}

static json_t *totals_json(const struct sm *sm)
{
	const struct {
		const char *key;
		uint64_t count;
	} totals[] = {
		{ "rounds", sm->round.finished },
		{ "smps", sm->totals.smps },
		{ "lost_smps", sm->totals.lost_smps },
		{ "blocks", sm->totals.blocks },
		{ "traps", sm->totals.traps },
		{ "bad_mads", sm->totals.bad_mads },
		{ "sa_requests", sm->totals.sa_requests },
		{ "sa_refused", sm->totals.sa_refused },
		{ "sa_dropped", sm->totals.sa_dropped },
		{ "joins_refused", sm->totals.joins_refused },
		{ "bad_reloads", sm->totals.bad_reloads },
	};
	json_t *object = json_object();

	for (size_t i = 0; i < COUNT(totals); i++)
		json_object_set_new(object, totals[i].key, json_integer(totals[i].count));
	return object;
}

static void name_port(json_t *list, const struct port *port, const char *reason)
{
	if (json_array_size(list) < MOST_NAMED)
		json_array_append_new(list,
				      json_pack("{ss so si ss*}", "name", port_label(port).text,
						"guid", guid_json(port->node->guid), "port",
						port->number, "reason", reason));
}

static json_t *census_json(const struct fabric *fabric)
{
	json_t *degraded = json_array(), *drained = json_array();
	int switches = 0, adapters = 0, link_ends = 0, faults = 0;

	FOR_EACH_NODE(node, fabric) {
		if (!node->present)
			continue;
		switches += is_switch(node);
		adapters += !is_switch(node);
		faults += node->silent;
		if (node->silent)
			name_port(degraded, node->ports, "does not answer");
		faults += node->vendor.adaptive_modes != 0;
		if (node->vendor.adaptive_modes)
			name_port(degraded, node->ports, ADAPTIVE_TROUBLE);
		FOR_EACH_PORT(port, node) {
			/* A loopback plug is both ends of its link. */
			link_ends += (port->peer != NULL) + (port->peer == port);
			faults += port->fault != FAULT_NONE;
			if (port->fault)
				name_port(degraded, port, port_fault_text(port->fault));
			if (port->drained)
				name_port(drained, port, NULL);
		}
	}
	return json_pack("{si si si si so so}", "switches", switches, "adapters", adapters, "links",
			 link_ends / 2, "faults", faults, "degraded", degraded, "drained", drained);
}

json_t *status_json(const struct sm *sm)
{
	enum condition condition = sm_condition(sm);
	char summary[EVENT_TEXT_SIZE];

	sm_status_line(sm, summary, sizeof(summary));
	json_t *status = json_pack(
		"{ss so ss ss sf sf ss so si so so sb so}", "condition", condition_name(condition),
		"summary", text_json(summary), "role", state_name(own_state(sm)), "version",
		IBSM_VERSION, "time", seconds(sm->now + sm->host.wall_clock_offset), "uptime_s",
		seconds(sm->now - sm->started), "routing",
		sm->config->routing == ROUTE_MINHOP ? "minhop" : "updn", "subnet_prefix",
		guid_json(sm->fabric.subnet_prefix), "counter_interval_s",
		(int)sm->config->counter_interval, "managers", managers_json(sm), "last_round",
		sm->round.finished ? round_json(sm, &sm->round.last) : json_null(),
		"reroute_would_help", sm->round.reroute_would_help, "totals", totals_json(sm));

	json_object_update_new(status, census_json(&sm->fabric));
	if (planes_found(sm))
		json_object_set_new(status, "planes", text_json(sm->vendor.sign_of_planes.text));
	return status;
}

json_t *event_json(const struct event *event)
{
	return json_pack("{sI sf ss ss so}", "serial", (json_int_t)event->serial, "time",
			 seconds(event->time), "severity", severity_name(event->severity), "kind",
			 event_kind_name(event->kind), "text", text_json(event->text));
}

uint64_t first_event_serial(const struct sm *sm)
{
	uint64_t last = sm->events.last_serial;

	return last > EVENT_HISTORY ? last - EVENT_HISTORY + 1 : 1;
}
