/* Reloads, and reloads that are only dry runs. */
#include "sm/sweep/reloading.h"

#include "sm/base/memory.h"
#include "sm/intent/tenants.h"
#include "sm/sweep/conductor.h"
#include "sm/sweep/settings.h"

void sm_reload(struct sm *sm, bool dry_run)
{
	enum load load = dry_run ? LOAD_TO_PREVIEW : LOAD_TO_APPLY;

	if (load > sm->reloading.wanted)
		sm->reloading.wanted = load;
	outcome_open(sm, dry_run ? COMMAND_PREVIEW : COMMAND_RELOAD);
}

void reloading_run(struct sm *sm)
{
	struct reloading *reloading = &sm->reloading;

	if (!reloading->wanted || reloading->under_way)
		return;
	reloading->under_way = reloading->wanted;
	reloading->wanted = LOAD_NONE;
	for (size_t i = 0; i < OUTCOMES_KEPT; i++)
		if (sm->outcomes.list[i].phase == PHASE_QUEUED)
			sm->outcomes.list[i].phase = PHASE_LOADING;
	sm->context->platform.load(sm->context->platform.context);
}

void sm_reconfigure(struct sm *sm, struct config *config)
{
	config_destroy(sm->context->config);
	sm->context->config = config;
	sm->reloading.refusal.text[0] = '\0';
	report(sm->context, SEVERITY_INFO, EVENT_COMMAND, "the configuration has been read again");
	settings_store(sm->context);
	policy_prefer_files(sm->policy,
			    !other_master(sm->election) || !is_taking_over(sm->election));
	if (!is_taking_over(sm->election))
		policy_follow_intent(sm->policy);
	FOR_EACH_NODE(node, sm->fabric)
		node_rename(sm->discovery, node);
	m_keys_configure(sm->scheduler);
	election_follow_handover(sm->election);
	light_sweep_reschedule(sm->discovery);
	change_note_because(sm->context, CHANGE_CONFIGURATION, "reload");
}

static void add_lines(json_t *lines, const char *text)
{
	char *copy = or_die(strdup(text));

	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
		text_clean(line, strlen(line) + 1, line, strlen(line));
		if (*line)
			json_array_append_new(lines, json_string(line));
	}
	free(copy);
}

/* What would change. Free the result. */
static char *preview(const struct sm *sm, const struct config *config)
{
	unsigned int differences =
		settings_differences(sm->context, config, sm->context->platform.port_guid);
	char *text;
	size_t size;
	FILE *out = or_die(open_memstream(&text, &size));

	for (enum settings_section section = 0; section < SETTINGS_SECTIONS; section++)
		if (differences >> section & 1)
			fprintf(out, "the %s settings would change\n",
				settings_section_name(section));
	if (config->priority != sm->context->config->priority)
		fprintf(out, "the priority would become %u\n", config->priority);
	if (config->m_key != sm->context->config->m_key ||
	    config->sm_key != sm->context->config->sm_key ||
	    config->sa_key != sm->context->config->sa_key)
		fputs("a key would change\n", out);
	if (is_taking_over(sm->election))
		fputs("this manager is not master, so no port would change\n", out);
	else
		policy_preview(sm->policy, config, out);
	return or_die(fclose(out) ? NULL : text);
}

static void answer(struct sm *sm, struct outcome *outcome, const struct config *config,
		   const char *messages)
{
	json_t *lines = json_array();

	add_lines(lines, messages);
	if (config && outcome->command == COMMAND_PREVIEW) {
		char *changes = preview(sm, config);

		add_lines(lines, changes);
		free(changes);
	}
	outcome->acceptance = json_pack("{so sb}", "messages", lines, "ok", config != NULL);
	if (!config) {
		outcome_fail(sm, outcome, "the configuration has errors; nothing changed");
		json_object_set(outcome->acceptance, "error",
				json_object_get(outcome->result, "error"));
	} else if (outcome->command == COMMAND_PREVIEW) {
		outcome_enter(sm, outcome, PHASE_ENDED);
	}
}

static void report_messages(struct sm *sm, const char *messages, bool loaded)
{
	json_t *lines = json_array(), *line;
	size_t index;

	add_lines(lines, messages);
	json_array_foreach(lines, index, line)
		report(sm->context, loaded ? SEVERITY_WARNING : SEVERITY_ERROR, EVENT_POLICY, "%s",
		       json_string_value(line));
	json_decref(lines);
	if (loaded)
		return;
	fail(&sm->reloading.refusal, "%.*s", (int)strcspn(messages, "\n"),
	     *messages ? messages : "it has errors");
	sm->context->totals.bad_reloads++;
	report(sm->context, SEVERITY_ERROR, EVENT_COMMAND, RELOAD_REFUSED);
}

static void follow_reload(struct sm *sm, struct outcome *outcome)
{
	bool writes = election_state(sm->election) == SM_MASTER;

	if (!writes)
		outcome_add(outcome, "messages",
			    "this manager is not master, so it has written nothing to the fabric");
	outcome_enter(sm, outcome, writes ? PHASE_WRITING : PHASE_STORING);
}

static void take_files(struct sm *sm, struct config *config, const char *messages)
{
	bool applies = sm->reloading.under_way == LOAD_TO_APPLY;
	struct outcome *first = sm->outcomes.list, *end = first + OUTCOMES_KEPT;

	sm->reloading.under_way = LOAD_NONE;
	for (struct outcome *outcome = first; outcome < end; outcome++)
		if (outcome->phase == PHASE_LOADING)
			answer(sm, outcome, config, messages);
	if (applies)
		report_messages(sm, messages, config != NULL);
	if (applies && config)
		sm_reconfigure(sm, config);
	else
		config_destroy(config);
	for (struct outcome *outcome = first; outcome < end; outcome++)
		if (outcome->phase == PHASE_LOADING)
			follow_reload(sm, outcome);
}

void sm_loaded(struct sm *sm, struct config *config, const char *messages)
{
	struct problem clash;

	if (config && tenants_clash(sm->context->intent, config->partitions, &clash)) {
		fail(&clash, "%s; change the file, or use `ibsmquery partition remove` first",
		     clash.text);
		config_destroy(config);
		take_files(sm, NULL, clash.text);
	} else {
		take_files(sm, config, messages);
	}
}
