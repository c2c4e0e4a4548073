/* Hands the stored state to the platform when it has changed. */
#include "sm/sweep/saving.h"

#include "sm/sweep/conductor.h"

#define SAVE_INTERVAL SECONDS
#define RETRY_INTERVAL (30 * SECONDS)

static bool has_changes(const struct sm *sm)
{
	return !sm->context->config->dry_run &&
	       (is_needed(sm->context, NEED_SAVE) || sm->context->stored.lids.changed);
}

uint64_t saving_run(struct sm *sm)
{
	struct saving *saving = &sm->saving;
	size_t size;

	if (!has_changes(sm) || saving->under_way)
		return NEVER;
	if (sm->context->now < saving->earliest && (saving->failing || !is_stopping(sm->election)))
		return saving->earliest;
	sa_store_groups(sm->sa);
	needs_take(sm->context, NEED_SAVE);
	sm->context->stored.lids.changed = false;
	saving->under_way = true;
	saving->newest_key = sm->context->stored.m_keys[0];
	char *bytes = stored_encode(&sm->context->stored, &size);
	sm->context->platform.save(sm->context->platform.context, bytes, size);
	return NEVER;
}

void sm_saved(struct sm *sm, const char *failure)
{
	struct saving *saving = &sm->saving;

	if (failure && !saving->failing)
		report(sm->context, SEVERITY_ERROR, EVENT_STATE,
		       "cannot store the LIDs of absent ports, drains or keys; will keep trying: %s",
		       failure);
	else if (!failure && saving->failing)
		report(sm->context, SEVERITY_INFO, EVENT_STATE, "the state is being stored again");
	saving->under_way = false;
	saving->failing = failure != NULL;
	if (failure)
		change_note(sm->context, CHANGE_STORED_STATE);
	saving->earliest = sm->context->now + (failure ? RETRY_INTERVAL : SAVE_INTERVAL);
	if (saving->newest_key == sm->context->stored.m_keys[0])
		m_keys_saved(sm->scheduler, !failure);
}

bool saving_is_done(const struct sm *sm)
{
	return !sm->saving.under_way && (sm->saving.failing || !has_changes(sm));
}
