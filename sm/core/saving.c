/* Hands the stored state to the host when it has changed. */
#include "sm/core/saving.h"

#include "sm/core/manager.h"
#include "sm/sa/sa.h"

#define SAVE_INTERVAL SECONDS
#define RETRY_INTERVAL (30 * SECONDS)

void sm_save_soon(struct sm *sm)
{
	sm->saving.wanted = true;
}

static bool has_changes(const struct sm *sm)
{
	return !sm->config->dry_run && (sm->saving.wanted || sm->stored.lids.changed);
}

uint64_t saving_run(struct sm *sm)
{
	struct saving *saving = &sm->saving;
	size_t size;

	if (!has_changes(sm) || saving->under_way)
		return NEVER;
	if (sm->now < saving->earliest && (saving->failing || !sm->election.stopping))
		return saving->earliest;
	sa_store_groups(sm);
	saving->wanted = sm->stored.lids.changed = false;
	saving->under_way = true;
	saving->newest_key = sm->stored.m_keys[0];
	char *bytes = stored_encode(&sm->stored, &size);
	sm->host.save(sm->host.context, bytes, size);
	return NEVER;
}

void sm_saved(struct sm *sm, const char *failure)
{
	struct saving *saving = &sm->saving;

	if (failure && !saving->failing)
		report(sm, SEVERITY_ERROR, EVENT_STATE,
		       "cannot store the LIDs of absent ports, drains or keys; will keep trying: %s",
		       failure);
	else if (!failure && saving->failing)
		report(sm, SEVERITY_INFO, EVENT_STATE, "the state is being stored again");
	saving->under_way = false;
	saving->failing = failure != NULL;
	saving->wanted |= saving->failing;
	saving->earliest = sm->now + (failure ? RETRY_INTERVAL : SAVE_INTERVAL);
	if (saving->newest_key == sm->stored.m_keys[0])
		keys_saved(sm, !failure);
}

bool saving_is_done(const struct sm *sm)
{
	return !sm->saving.under_way && (sm->saving.failing || !has_changes(sm));
}
