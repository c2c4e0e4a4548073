/* Hands the stored state to the platform when it has changed. */
#include "sm/sweep/saving.h"

#include "sm/base/memory.h"
#include "sm/sweep/conductor.h"

#define SAVE_INTERVAL SECONDS
#define RETRY_INTERVAL (30 * SECONDS)
#define LONGEST_SAVE (10 * SECONDS)

static bool is_failing(const struct saving *saving)
{
	return saving->failure.text[0];
}

static bool has_changes(const struct sm *sm)
{
	const struct intent *intent = sm->context->intent;

	return !sm->context->config->dry_run &&
	       (is_needed(sm->context, NEED_SAVE) ||
		authors_last(&intent->authors, intent->self) != sm->saving.serial);
}

uint64_t saving_run(struct sm *sm)
{
	const struct authors *authors = &sm->context->intent->authors;
	struct saving *saving = &sm->saving;
	size_t size;

	if (!has_changes(sm) || saving->under_way)
		return NEVER;
	bool is_urgent = needs_take(sm->context, NEED_SAVE_AT_ONCE) ||
			 (is_stopping(sm->election) && !is_failing(saving));

	if (sm->context->now < saving->earliest && !is_urgent)
		return saving->earliest;
	needs_take(sm->context, NEED_SAVE);
	saving->under_way = true;
	saving->began = sm->context->now;
	saving->newest_key = sm->context->stored.m_keys[0];
	saving->serial = intent_own_serial(sm->context->intent);
	saving->authors =
		(struct authors){ duplicate(authors->list, authors->count * sizeof(*authors->list)),
				  authors->count };
	char *bytes = stored_encode(&sm->context->stored, &size);
	sm->context->platform.save(sm->context->platform.context, bytes, size);
	return NEVER;
}

void sm_saved(struct sm *sm, const char *failure)
{
	struct saving *saving = &sm->saving;

	if (failure && !is_failing(saving))
		report(sm->context, SEVERITY_ERROR, EVENT_STATE,
		       "cannot store the LIDs of absent ports, drains or keys; will keep trying: %s",
		       failure);
	else if (!failure && is_failing(saving))
		report(sm->context, SEVERITY_INFO, EVENT_STATE, "the state is being stored again");
	saving->under_way = false;
	fail(&saving->failure, "%s", failure ? failure : "");
	*(failure ? &saving->failed_serial : &saving->saved_serial) = saving->serial;
	if (failure)
		change_note(sm->context, CHANGE_STORED_STATE);
	saving->earliest = sm->context->now + (failure ? RETRY_INTERVAL : SAVE_INTERVAL);
	copies_note_save(sm->election, &saving->authors, !failure);
	if (saving->newest_key == sm->context->stored.m_keys[0])
		m_keys_saved(sm->scheduler, !failure);
}

bool saving_is_done(const struct sm *sm)
{
	return !sm->saving.under_way && (is_failing(&sm->saving) || !has_changes(sm));
}

const char *saving_trouble(const struct sm *sm)
{
	if (sm->saving.under_way && sm->context->now > sm->saving.began + LONGEST_SAVE)
		return "the disk has not finished a write in 10 s";
	return is_failing(&sm->saving) ? sm->saving.failure.text : NULL;
}
