/* Carries out drain, disable, reset and their opposites, and drains noisy links unasked. */
#include "sm/sweep/maintenance.h"

#include "sm/base/memory.h"
#include "sm/fabric/counters.h"
#include "sm/intent/drains.h"
#include "sm/sweep/conductor.h"

/* Unasked, no switch loses more than a quarter of its uplinks. */
enum { UPLINK_PARTS = 4 };

static bool is_drained(const struct port *port)
{
	return port->drained || port->node->ports[0].drained;
}

static bool is_disabled(const struct port *port)
{
	return port->disabled;
}

/* A host's link is switched at the switch, since a disabled adapter could not be reached again. */
static struct port *find_port(const struct sm *sm, enum port_verb verb, struct port_place place,
			      struct problem *problem)
{
	struct node *node = fabric_node(sm->fabric, place.node_guid);

	if (!node || place.port > node->port_count) {
		fail(problem, "there is no such node or port");
		return NULL;
	}
	struct port *port = &node->ports[place.port];

	if (is_switch(node) || verb == VERB_DRAIN)
		return port;
	if (far_end(port) && is_switch(far_end(port)->node))
		return far_end(port);
	fail(problem, "%s has no cable to a switch", port_label(port).text);
	return NULL;
}

/* Of a cable that is down, the end that is switched off is the one to switch on. */
static struct port *disabled_end(struct port *port)
{
	struct port *far = far_end(port);

	return far && is_switch(far->node) && !port->disabled && !shows_disabled(port) &&
			       (far->disabled || shows_disabled(far))
		       ? far
		       : port;
}

static bool check_port(const struct sm *sm, enum port_verb verb, struct port *port,
		       struct problem *problem)
{
	const struct port *far = far_end(port);
	struct label label = port_label(port);
	bool switches = verb >= VERB_DISABLE && verb <= VERB_RESET;

	if (verb == VERB_DRAIN && (!is_switch(port->node) || faces_host(port)))
		return fail(problem,
			    "%s is a host's only way into the fabric; `ibsmquery disable` cuts it",
			    label.text);
	if (verb == VERB_UNDRAIN && !port->drained && !(far && far->drained))
		return fail(problem, "%s is not drained", label.text);
	if ((verb == VERB_UNDRAIN || verb == VERB_RESET) && disabled_end(port)->disabled)
		return fail(problem, "%s is disabled; `ibsmquery enable` brings it back",
			    label.text);
	if (switches && !port->number)
		return fail(problem, "%s is a whole switch; name its ports, as NODE[PORT]",
			    label.text);
	if (switches && verb != VERB_ENABLE && !port->node->present)
		return fail(problem, "%s is not on the fabric now", label.text);
	if (switches && verb != VERB_ENABLE && port->peer && port->peer == sm->fabric->local)
		return fail(problem, "%s is the manager's own link; run `ibsmquery handover` first",
			    label.text);
	if (verb == VERB_RESET && !port->peer)
		return fail(problem, "%s has no link to reset", label.text);
	return true;
}

/* The ports are marked for a moment, as if it were done. */
static bool check_remainder(const struct sm *sm, enum port_verb verb, struct port **ports,
			    size_t count, struct problem *problem)
{
	bool drains = verb == VERB_DRAIN;

	for (size_t i = 0; i < count; i++) {
		ports[i]->drained = true;
		ports[i]->disabled |= !drains;
	}
	const struct node *cut_off =
		switch_cut_off(sm->fabric, drains ? is_drained : is_disabled, drains);

	for (size_t i = 0; i < count; i++)
		drain_follow(sm->context->intent, ports[i]);
	if (!cut_off)
		return true;
	return fail(problem, "without %s%s, %s%s would be cut off from others",
		    port_label(ports[0]).text, count > 1 ? " and the rest" : "",
		    drains ? "the hosts on " : "", node_label(cut_off).text);
}

static void acknowledge(struct sm *sm, struct port *port)
{
	FOR_EACH_CABLE_PORT(each, port->node)
		if (far_end(each) && (!port->number || each == port))
			link_acknowledge(sm->discovery, each);
}

/* A repeated command keeps the first one's time, and its reason unless it has another. */
static void take_out(struct sm *sm, const struct port_command *command, struct port *port)
{
	struct drain drain = { .since = wall_clock(sm->context) };

	if (!drain_read(sm->context->intent, port, &drain) || command->reason) {
		snprintf(drain.who, sizeof(drain.who), "%s", command->who ? command->who : "");
		text_clean(drain.reason, sizeof(drain.reason),
			   command->reason ? command->reason : "", SIZE_MAX);
	}
	drain.disables |= command->verb == VERB_DISABLE;
	drain_store(sm->context->intent, port, &drain);
	if (command->verb == VERB_DISABLE)
		port_order(sm->program, port, ORDER_NONE);
}

static void bring_back(struct sm *sm, struct port *port)
{
	struct port *ends[] = { port, far_end(port) };

	for (int i = 0; i < 2 && ends[i] && is_switch(ends[i]->node); i++) {
		if (ends[i]->node->present && (ends[i]->disabled || shows_disabled(ends[i])))
			port_order(sm->program, ends[i], ORDER_ENABLE);
		drain_remove(sm->context->intent, ends[i]);
	}
	acknowledge(sm, port);
}

static void carry_out(struct sm *sm, const struct port_command *command, struct port *port)
{
	static const char *const doings[] = {
		[VERB_DRAIN] = "moving routes off", [VERB_UNDRAIN] = "moving routes back onto",
		[VERB_DISABLE] = "disabling",       [VERB_ENABLE] = "enabling",
		[VERB_RESET] = "resetting",         [VERB_ACKNOWLEDGE] = "forgetting the errors of",
	};
	enum port_verb verb = command->verb;

	report_at(sm->context, port, SEVERITY_INFO, EVENT_COMMAND, "%s %s, as asked%s%s%s%s",
		  doings[verb], port_label(port).text, command->who ? " by " : "",
		  command->who ? command->who : "", command->reason ? ": " : "",
		  command->reason ? command->reason : "");
	if (verb >= VERB_DISABLE && verb <= VERB_RESET)
		cause_name(sm->context, "%s %s", doings[verb], port_label(port).text);
	if (verb == VERB_DRAIN || verb == VERB_DISABLE)
		take_out(sm, command, port);
	else if (verb == VERB_UNDRAIN || verb == VERB_ENABLE)
		bring_back(sm, port);
	else if (verb == VERB_RESET)
		port_order(sm->program, port, ORDER_RESET);
	else
		acknowledge(sm, port);
}

static void warn_of_hosts(const struct sm *sm, struct outcome *outcome, const struct node *sw)
{
	unsigned int hosts = 0;

	FOR_EACH_CABLE_PORT(port, sw)
		hosts += port->peer && is_host(port->peer->node);
	if (hosts)
		outcome_add(outcome, "warnings",
			    "%u host port%s will lose the fabric when %s is switched off%s", hosts,
			    hosts == 1 ? "" : "s", node_label(sw).text,
			    sm->fabric->local->peer && sm->fabric->local->peer->node == sw
				    ? ", the manager's among them; run `ibsmquery handover` first"
				    : "");
}

static void open_outcome(struct sm *sm, enum port_verb verb, struct port **ports, size_t count)
{
	static const enum command commands[] = {
		[VERB_DRAIN] = COMMAND_DRAIN,     [VERB_UNDRAIN] = COMMAND_UNDRAIN,
		[VERB_DISABLE] = COMMAND_DISABLE, [VERB_ENABLE] = COMMAND_ENABLE,
		[VERB_RESET] = COMMAND_RESET,     [VERB_ACKNOWLEDGE] = COMMAND_RECORD,
	};
	struct outcome *outcome = outcome_open(sm, commands[verb]);

	for (size_t i = 0; i < count; i++) {
		*APPEND(outcome->places, outcome->place_count) =
			(struct awaited_place){ { ports[i]->node->guid, ports[i]->number },
						ports[i]->link_losses,
						!link_is_active(ports[i]) };
		if (verb == VERB_DRAIN && !ports[i]->number)
			warn_of_hosts(sm, outcome, ports[i]->node);
	}
}

static void acknowledge_all(struct sm *sm, const struct port_command *command)
{
	report(sm->context, SEVERITY_INFO, EVENT_COMMAND,
	       "forgetting the errors of all links, as asked%s%s", command->who ? " by " : "",
	       command->who ? command->who : "");
	FOR_EACH_SWITCH(node, sm->fabric)
		acknowledge(sm, node->ports);
}

bool sm_command_ports(struct sm *sm, const struct port_command *command, struct problem *problem)
{
	struct port **ports = allocate(command->count, sizeof(*ports));
	enum port_verb verb = command->verb;
	bool takes_out = verb == VERB_DRAIN || verb == VERB_DISABLE || verb == VERB_RESET;
	bool accepted =
		require_master(sm, problem) && (command->count || verb == VERB_ACKNOWLEDGE ||
						fail(problem, "there is no such node or port"));

	for (size_t i = 0; accepted && i < command->count; i++) {
		ports[i] = find_port(sm, verb, command->places[i], problem);
		accepted = ports[i] && check_port(sm, verb, ports[i], problem);
		if (accepted && verb != VERB_DRAIN && verb != VERB_UNDRAIN)
			ports[i] = disabled_end(ports[i]);
	}
	accepted = accepted &&
		   (!takes_out || check_remainder(sm, verb, ports, command->count, problem));
	for (size_t i = 0; accepted && i < command->count; i++)
		carry_out(sm, command, ports[i]);
	if (accepted && !command->count)
		acknowledge_all(sm, command);
	if (accepted && verb != VERB_ACKNOWLEDGE)
		planning_note_drain(sm, takes_out);
	if (accepted)
		open_outcome(sm, verb, ports, command->count);
	free(ports);
	return accepted;
}

static const char *state_of(const struct port *port)
{
	return port->disabled ? "disabled" : port->drained ? "drained" : "no longer drained";
}

void maintenance_follow_intent(struct sm *sm)
{
	bool takes_over = is_taking_over(sm->election);

	FOR_EACH_SWITCH(node, sm->fabric) {
		FOR_EACH_PORT(port, node) {
			bool was_disabled = port->disabled;

			if (!drain_follow(sm->context->intent, port) || takes_over)
				continue;
			report_at(sm->context, port, SEVERITY_INFO, EVENT_COMMAND,
				  "%s is %s, as another manager was told", port_label(port).text,
				  state_of(port));
			if (node->present && port->disabled != was_disabled)
				port_order(sm->program, port,
					   was_disabled ? ORDER_ENABLE : ORDER_NONE);
			planning_note_drain(sm, port->drained);
		}
	}
}

void maintenance_report(struct sm *sm)
{
	FOR_EACH_SWITCH(node, sm->fabric)
		FOR_EACH_PORT(port, node)
			if (port->drained && node->present)
				report_at(sm->context, port, SEVERITY_INFO, EVENT_COMMAND,
					  "%s was %s earlier, and stays so", port_label(port).text,
					  state_of(port));
}

static void drain_for_errors(struct sm *sm, struct port *port)
{
	struct drain drain = { .since = wall_clock(sm->context), .who = "ibsmd" };
	struct problem problem;
	bool can =
		uplinks_can_spare(sm->fabric, port, UPLINK_PARTS)
			? check_remainder(sm, VERB_DRAIN, &port, 1, &problem)
			: fail(&problem, "more than a quarter of a switch's uplinks would be out");

	snprintf(drain.reason, sizeof(drain.reason), "%u new errors", port->counters->cable_errors);
	if (can || !port->counters->drain_refused)
		report_at(sm->context, port, SEVERITY_WARNING, EVENT_ERRORS, "%s %s for its %s%s%s",
			  can ? "moving routes off" : "not draining", port_label(port).text,
			  drain.reason, can ? "" : ": ", can ? "" : problem.text);
	port->counters->drain_refused = !can;
	if (!can)
		return;
	drain_store(sm->context->intent, port, &drain);
	planning_note_drain(sm, true);
}

void maintenance_run(struct sm *sm)
{
	unsigned int threshold = sm->context->config->drain_errors;
	struct label master;

	if (sm->context->now < sm->errors_judged_at + SECONDS || !sweep_is_idle(sm) ||
	    !needs_take(sm->context, NEED_ERRORS_JUDGED) || !threshold ||
	    !sm_is_in_charge(sm, &master))
		return;
	sm->errors_judged_at = sm->context->now;
	FOR_EACH_SWITCH(node, sm->fabric)
		FOR_EACH_CABLE_PORT(port, node)
			if (is_switch_link(port) && port->counters && !is_in_maintenance(port) &&
			    port->counters->cable_errors >= threshold)
				drain_for_errors(sm, port);
}
