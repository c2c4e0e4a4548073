/* Keeps guid2lid and the records of LIDs in step. */
#include "sm/intent/lids.h"

#include <strings.h>

#include "sm/intent/words.h"

struct key lid_key(unsigned int lid)
{
	return key_of(RECORD_LID, "%u", lid);
}

struct key lid_value(uint64_t guid, unsigned int lmc)
{
	struct key value;

	snprintf(value.text, sizeof(value.text), GUID_WORD " %u", guid, lmc);
	return value;
}

struct key mlid_key(unsigned int mlid)
{
	return key_of(RECORD_MLID, "0x%04x", mlid);
}

bool lid_record_read(const struct record *record, struct lid_record *lid)
{
	struct scan key = scan_key(record), value = scan_value(record);

	*lid = (struct lid_record){ .lid = scan_number(&key, LID_LIMIT - 1) };
	if (!lid->lid || strcmp(record->key, lid_key(lid->lid).text) != 0)
		return false;
	if (record->removed)
		return true;
	lid->guid = scan_u64(&value);
	lid->lmc = scan_number(&value, MAX_LMC);
	return !value.bad && lid->guid && !(lid->lid % (1U << lid->lmc));
}

/* Whether a later record gives that port the LIDs that guid2lid has for it. */
static bool has_later_claim(const struct guid2lid *cache, const struct intent *intent,
			    uint64_t guid, const struct record *than)
{
	unsigned int first = guid2lid_find(cache, guid);
	const struct record *claim = first ? intent_find(intent, lid_key(first).text) : NULL;

	return claim && !claim->removed && stamp_is_later(claim->stamp, than->stamp);
}

bool lids_follow_record(struct guid2lid *cache, const struct intent *intent,
			const struct record *record)
{
	struct lid_record lid;

	if (!lid_record_read(record, &lid))
		return false;
	if (guid2lid_find(cache, cache->owner[lid.lid]) == lid.lid)
		guid2lid_erase(cache, cache->owner[lid.lid]);
	bool loses = lid.guid && has_later_claim(cache, intent, lid.guid, record);

	for (unsigned int i = 0; lid.guid && i < 1U << lid.lmc; i++)
		loses |= has_later_claim(cache, intent, cache->owner[lid.lid + i], record);
	if (lid.guid && !loses)
		guid2lid_enter(cache, lid.guid, lid.lid, lid.lmc);
	guid2lid_mark(cache, lid.lid, loses);
	return !loses;
}

static void store_lid(const struct guid2lid *cache, struct intent *intent, unsigned int lid)
{
	const uint64_t *owner = cache->owner;
	unsigned int count = 1;

	if (!owner[lid] || owner[lid] == owner[lid - 1]) {
		intent_remove(intent, lid_key(lid).text, "");
		return;
	}
	while (lid + count < LID_LIMIT && owner[lid + count] == owner[lid])
		count++;
	intent_set(intent, lid_key(lid).text, lid_value(owner[lid], ffs(count) - 1).text);
}

bool lids_store_some(struct guid2lid *cache, struct intent *intent)
{
	enum { AT_ONCE = 2048 };
	unsigned int stored = 0;

	for (unsigned int lid = 1; cache->changed && lid < LID_LIMIT; lid++) {
		if (!(cache->marks[lid / 64] >> lid % 64 & 1))
			continue;
		if (stored++ == AT_ONCE)
			return true;
		store_lid(cache, intent, lid);
		guid2lid_mark(cache, lid, false);
	}
	cache->changed = false;
	return false;
}

void lids_store(struct guid2lid *cache, struct intent *intent)
{
	while (lids_store_some(cache, intent))
		continue;
}
