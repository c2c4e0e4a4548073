/* Turns what a manager keeps into the bytes of its state file, and back. */
#include "sm/intent/stored.h"

void stored_init(struct stored *stored)
{
	*stored = (struct stored){ .intent = intent_create() };
	guid2lid_init(&stored->lids);
}

void stored_free(struct stored *stored)
{
	guid2lid_free(&stored->lids);
	intent_destroy(stored->intent);
	*stored = (struct stored){ 0 };
}

char *stored_encode(const struct stored *stored, size_t *size)
{
	struct copy copy = { .intent = stored->intent };

	memcpy(copy.m_keys, stored->m_keys, sizeof(copy.m_keys));
	return copy_encode(&copy, size);
}

bool stored_decode(struct stored *stored, const char *name, const char *bytes, size_t size,
		   struct problem *problem)
{
	struct copy copy;

	stored_init(stored);
	if (!copy_decode(&copy, name, bytes, size, problem))
		return false;
	if (copy.since) {
		intent_destroy(copy.intent);
		return fail(problem, "%s:2: this is only a part of a state file", name);
	}
	intent_destroy(stored->intent);
	stored->intent = copy.intent;
	memcpy(stored->m_keys, copy.m_keys, sizeof(copy.m_keys));
	FOR_EACH_RECORD(record, stored->intent, RECORD_LID)
		lids_follow_record(&stored->lids, stored->intent, record);
	return true;
}
