/* How things stand with the manager: as one word, as one line, and as JSON. */
#include "sm/sweep/status.h"

#include <inttypes.h>

#include "sm/base/memory.h"
#include "sm/intent/drains.h"
#include "sm/protocol/protocol.h"
#include "sm/sweep/conductor.h"
#include "sm/sweep/dry_run.h"
#include "sm/sweep/settings.h"

enum { MOST_NAMED = 100, MOST_DRAINS_NAMED = 2000 };

enum condition sm_condition(const struct sm *sm)
{
	const struct election *election = sm->election;

	if (sm->planning.dry_run && sm->planning.dry_run->finished)
		return CONDITION_DRY_RUN_ENDED;
	if (election->link_awaited)
		return CONDITION_NO_LINK;
	if (election_is_barred(sm->election) && !sm->context->config->dry_run)
		return CONDITION_UNSUPPORTED;
	if (election->role == ROLE_DISCOVERING)
		return CONDITION_DISCOVERING;
	if (election->role != ROLE_MASTER)
		return CONDITION_STANDBY;
	if (!has_announced(sm->election) || !sweep_is_idle(sm) || sm->verdict.awaits_overdue)
		return CONDITION_SWEEPING;
	return sm->verdict.faults ? CONDITION_DEGRADED : CONDITION_UP;
}

void sm_status_line(const struct sm *sm, char *line, size_t size)
{
	struct sweep_record progress = sweep_progress(sm);
	const struct peer_manager *master = other_master(sm->election);
	enum condition condition = sm_condition(sm);

	if (condition == CONDITION_SWEEPING || condition == CONDITION_DISCOVERING)
		snprintf(line, size,
			 "%s (%s): %" PRIu32 " nodes, %" PRIu64 " SMPs and %" PRIu64
			 " table blocks so far",
			 sweep_stage_name(sm), progress.cause, sm->fabric->node_count,
			 progress.smps, progress.blocks);
	else if (condition == CONDITION_STANDBY && master)
		snprintf(line, size, "standing by for the master on %s",
			 port_label(master->port).text);
	else if (condition == CONDITION_UNSUPPORTED)
		snprintf(line, size, "%s", planes_refusal(sm->vendor).text);
	else if (condition == CONDITION_DEGRADED)
		snprintf(line, size, "master, subnet degraded: %s", sm->verdict.first_fault);
	else
		snprintf(line, size, "%s",
			 condition == CONDITION_UP ? "master, subnet up"
						   : condition_name(condition));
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
	return election_is_barred(sm->election) ? SM_NOT_ACTIVE : election_state(sm->election);
}

/* How the manager's copy of the intent stands, as far as we know. */
static const char *copy_condition(const struct sm *sm, const struct peer_manager *manager,
				  bool self)
{
	if (self)
		return saving_trouble(sm) ? "not stored" : "current";
	if (!manager->copy.author)
		return "none";
	if (!copy_is_current(sm->election, manager))
		return "behind";
	return manager->copy.cannot_store ? "not stored" : "current";
}

static json_t *manager_json(const struct sm *sm, const struct peer_manager *manager, bool self)
{
	const struct port *port = manager->port;

	return json_pack("{ss so si ss si sb sb ss sb}", "name", port_name(port).text, "guid",
			 guid_json(port->guid), "lid",
			 port->lid ? port->lid : (int)field(port->info, IB_PORT_LID_F), "state",
			 state_name(manager->state), "priority", manager->priority, "self", self,
			 "wrong_key", manager->foreign_key, "intent",
			 copy_condition(sm, manager, self), "handed_over",
			 has_handed_over(sm->election, port->guid));
}

static json_t *managers_json(const struct sm *sm)
{
	const struct peer_manager self = { .port = sm->fabric->local,
					   .state = own_state(sm),
					   .priority = sm->context->config->priority };
	json_t *list = json_array();

	if (self.port)
		json_array_append_new(list, manager_json(sm, &self, true));
	for (size_t i = 0; i < sm->election->peers.count && i < MOST_NAMED; i++)
		json_array_append_new(list, manager_json(sm, &sm->election->peers.list[i], false));
	return list;
}

static json_t *differences_json(const struct sm *sm)
{
	json_t *list = json_array();

	for (size_t i = 0; i < sm->election->peers.count && i < MOST_NAMED; i++) {
		const struct peer_manager *peer = &sm->election->peers.list[i];
		unsigned int differences =
			peer->copy.author ? settings_of_peer_differ(sm->context, peer->port->guid)
					  : 0;

		for (enum settings_section section = 0; section < SETTINGS_SECTIONS; section++)
			if (differences >> section & 1)
				json_array_append_new(
					list,
					json_pack("{ss so ss}", "name", port_label(peer->port).text,
						  "guid", guid_json(peer->port->guid), "section",
						  settings_section_name(section)));
	}
	return list;
}

static json_t *rating_json(const struct route_rating *rating)
{
	return json_pack("{sf sf sI}", "shift_bw", rating->bandwidth.shift, "random_bw",
			 rating->bandwidth.random, "busiest_link",
			 (json_int_t)rating->busiest_link);
}

/* These are there only while something is amiss. */
static void add_troubles(json_t *status, const struct sm *sm)
{
	if (saving_trouble(sm))
		json_object_set_new(status, "state_error", text_json(saving_trouble(sm)));
	if (sm->reloading.refusal.text[0])
		json_object_set_new(status, "reload_error", text_json(sm->reloading.refusal.text));
	if (sm->rebalancing.has_loss && !is_taking_over(sm->election))
		json_object_set_new(
			status, "route_loss",
			json_pack("{so so sb}", "present",
				  rating_json(&sm->rebalancing.comparison.present), "fresh",
				  rating_json(&sm->rebalancing.comparison.fresh), "rebalancing",
				  sm->rebalancing.phase == MOVING || sm->rebalancing.has_moved));
	if (sm->policy->is_keeping && !is_taking_over(sm->election))
		json_object_set_new(status, "kept_partitions", json_true());
}

static json_t *sweep_json(const struct sm *sm, const struct sweep_record *round)
{
	return json_pack("{so sf sf sI sI}", "cause", text_json(round->cause), "time",
			 seconds(round->started + sm->context->platform.wall_clock_offset),
			 "duration_ms", (double)round->duration / MILLISECONDS, "smps",
			 (json_int_t)round->smps, "blocks", (json_int_t)round->blocks);
}

static json_t *totals_json(const struct sm *sm)
{
	const struct {
		const char *key;
		uint64_t count;
	} totals[] = {
		{ "rounds", sm->sweep.finished },
		{ "smps", sm->context->totals.smps },
		{ "lost_smps", sm->context->totals.lost_smps },
		{ "blocks", sm->context->totals.blocks },
		{ "traps", sm->context->totals.traps },
		{ "bad_mads", sm->context->totals.bad_mads },
		{ "sa_requests", sm->context->totals.sa_requests },
		{ "sa_refused", sm->context->totals.sa_refused },
		{ "sa_dropped", sm->context->totals.sa_dropped },
		{ "joins_refused", sm->context->totals.joins_refused },
		{ "bad_reloads", sm->context->totals.bad_reloads },
		{ "audit_differences", sm->context->totals.audit_differences },
	};
	json_t *object = json_object();

	for (size_t i = 0; i < COUNT(totals); i++)
		json_object_set_new(object, totals[i].key, json_integer(totals[i].count));
	return object;
}

static void name_port(json_t *list, const struct port *port, const char *reason)
{
	if (json_array_size(list) >= MOST_NAMED)
		return;
	json_t *row = port_json(port);

	json_object_set_new(row, "reason", json_string(reason));
	json_array_append_new(list, row);
}

/* A switch that is away for its repair is listed too. */
static json_t *drains_json(const struct sm *sm)
{
	json_t *list = json_array();
	struct drain drain;

	FOR_EACH_SWITCH(node, sm->fabric) {
		FOR_EACH_PORT(port, node) {
			if (!port->drained || json_array_size(list) == MOST_DRAINS_NAMED ||
			    !drain_read(sm->context->intent, port, &drain))
				continue;
			json_t *row = port_json(port);

			json_object_update_new(
				row, json_pack("{ss so ss? ss?}", "state",
					       drain.disables ? "disabled" : "drained", "since",
					       drain.since ? json_real(seconds(drain.since))
							   : json_null(),
					       "by", *drain.who ? drain.who : NULL, "reason",
					       *drain.reason ? drain.reason : NULL));
			json_array_append_new(list, row);
		}
	}
	return list;
}

static json_t *classes_json(const struct config *config)
{
	json_t *list = json_array();

	for (const struct traffic_class *class = config->classes;
	     class < config->classes + config->class_count; class ++)
		json_array_append_new(list,
				      json_pack("{so si si sb}", "name", text_json(class->name),
						"sl", class->sl, "share_percent", class->share,
						"high_priority", class->high_priority));
	return list;
}

static json_t *census_json(const struct fabric *fabric)
{
	json_t *degraded = json_array();
	int switches = 0, adapters = 0, link_ends = 0, faults = 0;

	FOR_EACH_NODE(node, fabric) {
		if (!node->present)
			continue;
		switches += is_switch(node);
		adapters += !is_switch(node);
		faults += node->unresponsive;
		if (node->unresponsive)
			name_port(degraded, node->ports, "does not answer");
		faults += node->vendor.adaptive_modes != 0;
		if (node->vendor.adaptive_modes)
			name_port(degraded, node->ports, ADAPTIVE_FAULT);
		FOR_EACH_PORT(port, node) {
			/* A loopback plug is both ends of its link. */
			link_ends += (port->peer != NULL) + (port->peer == port);
			faults += port->fault != FAULT_NONE;
			if (port->fault)
				name_port(degraded, port, port_fault_text(port->fault));
		}
	}
	return json_pack("{si si si si so}", "switches", switches, "adapters", adapters, "links",
			 link_ends / 2, "faults", faults, "degraded", degraded);
}

json_t *status_json(const struct sm *sm)
{
	enum condition condition = sm_condition(sm);
	char summary[EVENT_TEXT_SIZE];

	sm_status_line(sm, summary, sizeof(summary));
	json_t *status = json_pack(
		"{ss so ss ss sf sf ss so si so so sb so}", "condition", condition_name(condition),
		"summary", text_json(summary), "role", state_name(own_state(sm)), "version",
		IBSM_VERSION, "time",
		seconds(sm->context->now + sm->context->platform.wall_clock_offset), "uptime_s",
		seconds(sm->context->now - sm->context->started), "routing",
		sm->context->config->routing == ROUTE_MINHOP ? "minhop" : "updn", "subnet_prefix",
		guid_json(sm->fabric->subnet_prefix), "counter_interval_s",
		(int)sm->context->config->counter_interval, "managers", managers_json(sm),
		"last_round", sm->sweep.finished ? sweep_json(sm, &sm->sweep.last) : json_null(),
		"reroute_would_help", sm->planning.reroute_would_help || sm->rebalancing.has_loss,
		"totals", totals_json(sm));

	json_object_update_new(status, census_json(sm->fabric));
	json_object_set_new(status, "drained", drains_json(sm));
	json_object_set_new(status, "classes", classes_json(sm->context->config));
	json_object_set_new(status, "config_differences", differences_json(sm));
	add_troubles(status, sm);
	if (planes_sign(sm->vendor))
		json_object_set_new(status, "planes", text_json(planes_sign(sm->vendor)));
	return status;
}

static void add_place(json_t *object, const char *guid_key, const char *port_key,
		      struct event_place place)
{
	json_object_set_new(object, guid_key,
			    place.node_guid ? guid_json(place.node_guid) : json_null());
	json_object_set_new(object, port_key,
			    place.node_guid ? json_integer(place.port) : json_null());
}

json_t *event_json(const struct event *event)
{
	json_t *object =
		json_pack("{sI sf ss ss so so}", "serial", (json_int_t)event->serial, "time",
			  seconds(event->time), "severity", severity_name(event->severity), "kind",
			  event_kind_name(event->kind), "text", text_json(event->text), "manager",
			  guid_json(event->manager));

	add_place(object, "guid", "port", event->near);
	add_place(object, "far_guid", "far_port", event->far);
	return object;
}
