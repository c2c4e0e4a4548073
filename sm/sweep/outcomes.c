/* Takes each command through its phases, and words its result. */
#include "sm/sweep/outcomes.h"

#include <stdarg.h>

#include "sm/sweep/conductor.h"

/* A failed write is retried after 250 ms and again after 500, and may well succeed then. */
#define RETRY_PATIENCE (2 * SECONDS)

/* A link that is reset has to train, which takes an optical cable many seconds. */
#define TRAINING_PATIENCE (45 * SECONDS)

#define LONGEST_LOAD (15 * SECONDS)
#define LONGEST_WRITING (120 * SECONDS)
#define LONGEST_STORING (15 * SECONDS)
#define LOOK_INTERVAL (50 * MILLISECONDS)

enum { MOST_LINES = 100 };

struct outcome *outcome_find(struct outcomes *outcomes, uint64_t number)
{
	struct outcome *outcome = &outcomes->list[number % OUTCOMES_KEPT];

	return number && outcome->number == number ? outcome : NULL;
}

void outcome_enter(struct sm *sm, struct outcome *outcome, enum phase phase)
{
	if (outcome->phase < PHASE_WRITING && phase >= PHASE_WRITING) {
		outcome->serial = copies_hurry(sm->election);
		outcome->events_before = sm->context->history.last_serial;
		/* No sweep counts for a resweep until all has been read. */
		outcome->configured_before = reads_back(outcome) ? NEVER : sm->stages.configured;
	}
	if (phase == PHASE_ENDED) {
		free(outcome->port_guids);
		outcome->port_guids = NULL;
	}
	outcome->phase = phase;
	outcome->phase_began = sm->context->now;
	sm->outcomes.progress++;
}

static uint64_t count_differences(const struct sm *sm, enum command command)
{
	const struct totals *totals = &sm->context->totals;

	return command == COMMAND_READ_PKEYS ? totals->pkey_differences : totals->audit_differences;
}

static void outcome_free(struct outcome *outcome)
{
	json_decref(outcome->acceptance);
	json_decref(outcome->result);
	free(outcome->port_guids);
	free(outcome->places);
}

struct outcome *outcome_open(struct sm *sm, enum command command)
{
	uint64_t number = ++sm->outcomes.last_number;
	struct outcome *outcome = &sm->outcomes.list[number % OUTCOMES_KEPT];
	bool loads = command == COMMAND_RELOAD || command == COMMAND_PREVIEW;

	outcome_free(outcome);
	*outcome = (struct outcome){
		.number = number,
		.command = command,
		.judged_at = NEVER,
		.blocks_before = sm->context->totals.blocks,
		.differences_before = count_differences(sm, command),
		.result = json_pack("{sb s[] s[] s[]}", "ok", true, "messages", "left", "warnings"),
	};
	outcome_enter(sm, outcome,
		      loads                       ? PHASE_QUEUED
		      : command == COMMAND_RECORD ? PHASE_STORING
						  : PHASE_WRITING);
	return outcome;
}

static json_t *line_json(const char *format, va_list arguments)
{
	char text[sizeof(struct problem)];

	vsnprintf(text, sizeof(text), format, arguments);
	text_clean(text, sizeof(text), text, sizeof(text));
	return json_string(text);
}

void outcome_add(struct outcome *outcome, const char *list, const char *format, ...)
{
	json_t *lines = json_object_get(outcome->result, list);
	va_list arguments;

	va_start(arguments, format);
	if (json_array_size(lines) < MOST_LINES)
		json_array_append_new(lines, line_json(format, arguments));
	else if (json_array_size(lines) == MOST_LINES)
		json_array_append_new(lines, json_string("and more"));
	va_end(arguments);
}

/* The first failure is the one that is told. */
static void note_failure(struct outcome *outcome, json_t *error)
{
	json_object_set_new(outcome->result, "ok", json_false());
	if (json_object_get(outcome->result, "error"))
		json_decref(error);
	else
		json_object_set_new(outcome->result, "error", error);
}

void outcome_fail(struct sm *sm, struct outcome *outcome, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	note_failure(outcome, line_json(format, arguments));
	va_end(arguments);
	outcome_enter(sm, outcome, PHASE_ENDED);
}

static void add_logged_warnings(const struct sm *sm, struct outcome *outcome)
{
	for (const struct event *event =
		     history_after(&sm->context->history, outcome->events_before);
	     event; event = history_after(&sm->context->history, event->serial)) {
		bool is_ours = reads_back(outcome) ? event->kind == EVENT_AUDIT
						   : outcome->command == COMMAND_RELOAD &&
							     event->kind == EVENT_POLICY;

		if (is_ours && !event->recalled)
			outcome_add(outcome, "messages", "%s", event->text);
	}
}

static void end_writing(struct sm *sm, struct outcome *outcome)
{
	const struct totals *totals = &sm->context->totals;

	add_logged_warnings(sm, outcome);
	if (outcome->command == COMMAND_JOB)
		jobs_complete_outcome(sm, outcome);
	json_object_set_new(outcome->result, "blocks",
			    json_integer(totals->blocks - outcome->blocks_before));
	if (reads_back(outcome))
		json_object_set_new(outcome->result, "differences",
				    json_integer(count_differences(sm, outcome->command) -
						 outcome->differences_before));
	outcome_enter(sm, outcome, PHASE_STORING);
}

/* Congestion control is written in the background, after the sweep. */
static bool writes_congestion_control(const struct sm *sm)
{
	if (!sm->context->config->congestion)
		return false;
	FOR_EACH_NODE(node, sm->fabric)
		FOR_EACH_PORT(port, node)
			if (!node->unresponsive && task_is_due(port, TASK_CONGESTION))
				return true;
	return false;
}

static uint64_t patience_for(const struct outcome *outcome)
{
	return outcome->command == COMMAND_RESET ? TRAINING_PATIENCE : RETRY_PATIENCE;
}

static void judge(struct sm *sm, struct outcome *outcome)
{
	uint64_t now = sm->context->now;

	if (outcome->command == COMMAND_RELOAD && outcome->judged_at == NEVER &&
	    writes_congestion_control(sm))
		return;
	outcome->judged_at = sooner(outcome->judged_at, now);
	json_array_clear(json_object_get(outcome->result, "left"));
	size_t left = list_unfinished(sm, outcome);

	if (left && now < outcome->judged_at + patience_for(outcome))
		return;
	if (left)
		note_failure(
			outcome,
			json_string(
				outcome->command == COMMAND_RESET ||
						outcome->command == COMMAND_ENABLE
					? "not all ports have done as they were told"
					: "the fabric has not acknowledged all of it, and ibsmd keeps trying"));
	end_writing(sm, outcome);
}

/* The successor's SMInfo shows it as master, which ends the time in which it may decline. */
static void await_successor(struct sm *sm, struct outcome *outcome)
{
	const struct peer_manager *master = other_master(sm->election);

	if (election_state(sm->election) == SM_MASTER) {
		outcome_fail(sm, outcome,
			     "the standby has not taken over, so this manager is master again");
	} else if (master && !master->declined_until) {
		json_object_set_new(outcome->result, "master",
				    json_string(port_label(master->port).text));
		outcome_enter(sm, outcome, PHASE_STORING);
	}
}

static void run_writing(struct sm *sm, struct outcome *outcome)
{
	bool is_master = election_state(sm->election) == SM_MASTER && !is_stopping(sm->election);

	if (outcome->command == COMMAND_HANDOVER) {
		await_successor(sm, outcome);
	} else if (!is_master) {
		outcome_fail(
			sm, outcome,
			"this manager ceased to be master before the fabric had acknowledged it");
	} else if (reads_back(outcome) && audit_is_hurrying(sm->program)) {
		outcome->phase_began = sm->context->now;
	} else if (reads_back(outcome) && outcome->configured_before == NEVER) {
		/* One more sweep, which mends what was found last. */
		outcome->configured_before = sm->stages.configured;
		change_note_because(sm->context,
				    outcome->command == COMMAND_RESWEEP ? CHANGE_SETTINGS_SPOILT
									: CHANGE_WAIT_ENDED,
				    "resweep");
	} else if (outcome->is_swept && sweep_is_idle(sm) && election_may_write(sm->election) &&
		   (outcome->judged_at == NEVER ||
		    sm->context->now >= outcome->judged_at + patience_for(outcome))) {
		judge(sm, outcome);
	}
	if (outcome->phase == PHASE_WRITING &&
	    sm->context->now > outcome->phase_began + LONGEST_WRITING)
		outcome_fail(sm, outcome,
			     "accepted, but not done after 120 s; see `ibsmquery status`");
}

/* Why the peer does not have the change on its disk, or NULL. */
static const char *lack_of(const struct peer_manager *peer, const struct outcome *outcome)
{
	if (!peer->copy.author)
		return peer->heard ? "it keeps no copy of the intent" : "it does not answer";
	if (peer->copy.stored >= outcome->serial)
		return NULL;
	if (peer->copy.held < outcome->serial)
		return "it does not answer, or has not taken it";
	return "it has it in memory, but not on its disk";
}

static bool awaits_peers(const struct sm *sm, const struct outcome *outcome)
{
	for (size_t i = 0; i < sm->election->peers.count; i++) {
		const struct peer_manager *peer = &sm->election->peers.list[i];
		bool has_failed = peer->copy.cannot_store && peer->copy.held >= outcome->serial;

		if (lack_of(peer, outcome) && !has_failed && copy_is_awaited(sm->election, peer))
			return true;
	}
	return false;
}

static void run_storing(struct sm *sm, struct outcome *outcome)
{
	const struct saving *saving = &sm->saving;
	bool is_saved = saving->saved_serial >= outcome->serial;
	bool awaits_disk =
		!is_saved && (saving->failed_serial < outcome->serial || saving->under_way);

	if ((awaits_disk || awaits_peers(sm, outcome)) &&
	    sm->context->now < outcome->phase_began + LONGEST_STORING)
		return;
	for (size_t i = 0; i < sm->election->peers.count; i++) {
		const struct peer_manager *peer = &sm->election->peers.list[i];

		if (lack_of(peer, outcome))
			outcome_add(outcome, "warnings", "the manager on %s lacks this change: %s",
				    port_label(peer->port).text, lack_of(peer, outcome));
	}
	const char *trouble = saving_trouble(sm) ? saving_trouble(sm) : "the disk is slow";

	/* What a reload has changed is in the configuration's own files too. */
	if (!is_saved && outcome->command == COMMAND_RELOAD)
		outcome_add(outcome, "warnings", "the state cannot be stored: %s", trouble);
	if (is_saved || outcome->command == COMMAND_RELOAD)
		outcome_enter(sm, outcome, PHASE_ENDED);
	else
		outcome_fail(sm, outcome, "it is in force, but a restart would lose it: %s",
			     trouble);
}

static struct outcome *open_after(struct outcomes *outcomes, const struct outcome *previous)
{
	uint64_t number = previous ? previous->number + 1 : outcomes->first_open;

	for (; number <= outcomes->last_number; number++) {
		struct outcome *outcome = outcome_find(outcomes, number);

		if (outcome && outcome->phase != PHASE_ENDED)
			return outcome;
		outcomes->first_open += number == outcomes->first_open;
	}
	return NULL;
}

#define FOR_EACH_OPEN(each, sm) \
	for (struct outcome *each = open_after(&(sm)->outcomes, NULL); each; \
	     (each) = open_after(&(sm)->outcomes, each))

/* Under a storm of traps the manager is never idle, so each sweep is judged as it ends. */
void outcomes_note_sweep(struct sm *sm)
{
	FOR_EACH_OPEN(outcome, sm) {
		if (outcome->phase != PHASE_WRITING || outcome->command == COMMAND_HANDOVER ||
		    sm->stages.configured <= outcome->configured_before)
			continue;
		outcome->is_swept = true;
		judge(sm, outcome);
	}
}

/* They do not write to the intent, so they have nothing to lose to a disk or a standby. */
static bool changes_only_fabric(const struct outcome *outcome)
{
	return reads_back(outcome) || outcome->command == COMMAND_REROUTE ||
	       outcome->command == COMMAND_RESET;
}

uint64_t outcomes_run(struct sm *sm)
{
	FOR_EACH_OPEN(outcome, sm) {
		if (outcome->phase < PHASE_WRITING &&
		    sm->context->now > outcome->phase_began + LONGEST_LOAD)
			outcome_fail(
				sm, outcome,
				"the configuration's files are still being read after 15 s; they count once they are");
		if (outcome->phase == PHASE_WRITING)
			run_writing(sm, outcome);
		if (outcome->phase == PHASE_STORING && changes_only_fabric(outcome))
			outcome_enter(sm, outcome, PHASE_ENDED);
		if (outcome->phase == PHASE_STORING)
			run_storing(sm, outcome);
	}
	return open_after(&sm->outcomes, NULL) ? sm->context->now + LOOK_INTERVAL : NEVER;
}

void outcomes_free(struct outcomes *outcomes)
{
	for (size_t i = 0; i < OUTCOMES_KEPT; i++)
		outcome_free(&outcomes->list[i]);
}

uint64_t sm_last_command(const struct sm *sm)
{
	return sm->outcomes.last_number;
}

uint64_t sm_command_progress(const struct sm *sm)
{
	return sm->outcomes.progress;
}

json_t *sm_outcome(struct sm *sm, uint64_t command)
{
	const struct outcome *outcome = outcome_find(&sm->outcomes, command);

	if (!outcome)
		return json_pack("{sb ss}", "ok", false, "error",
				 "no recent command has that number; has ibsmd been restarted?");
	return outcome->phase == PHASE_ENDED ? json_incref(outcome->result) : NULL;
}

json_t *sm_acceptance(struct sm *sm, uint64_t command)
{
	const struct outcome *outcome = outcome_find(&sm->outcomes, command);

	return outcome && outcome->acceptance ? json_incref(outcome->acceptance)
					      : sm_outcome(sm, command);
}
