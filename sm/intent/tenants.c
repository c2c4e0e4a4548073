/* Writes and reads the records of tenants and their members. */
#include "sm/intent/tenants.h"

#include <ctype.h>
#include <strings.h>

#include "sm/base/memory.h"
#include "sm/config/config.h"
#include "sm/fabric/path.h"
#include "sm/intent/words.h"

static struct key tenant_key(uint16_t pkey)
{
	return key_of(RECORD_TENANT, "0x%04x", pkey);
}

static struct key member_key(uint64_t guid)
{
	return key_of(RECORD_MEMBER, GUID_WORD, guid);
}

bool is_tenant_name(const char *name)
{
	size_t length = 0;
	uint64_t number;

	while (isalnum((unsigned char)name[length]) ||
	       (length && name[length] && strchr("_-.", name[length])))
		length++;
	return length && length < PARTITION_NAME_SIZE && !name[length] &&
	       !text_number(name, &number);
}

uint32_t tenant_mark(const char *name)
{
	char lower[PARTITION_NAME_SIZE];
	size_t length = strnlen(name, sizeof(lower));

	for (size_t i = 0; i < length; i++)
		lower[i] = (char)tolower((unsigned char)name[i]);
	return digest_of(lower, length);
}

bool tenant_read(const struct record *record, struct tenant *tenant)
{
	struct scan key = scan_key(record), value = scan_value(record);

	*tenant = (struct tenant){ .pkey = scan_number(&key, DEFAULT_PKEY - 1) };
	if (!tenant->pkey || strcmp(record->key, tenant_key(tenant->pkey).text) != 0)
		return false;
	scan_text(&value, tenant->name, sizeof(tenant->name));
	if (record->removed)
		return true;
	tenant->mtu = scan_number(&value, MTU_4096);
	tenant->rate = scan_number(&value, UINT8_MAX);
	tenant->sl = scan_number(&value, SL_COUNT - 1);
	tenant->ipoib = scan_number(&value, true);
	return !value.bad && is_tenant_name(tenant->name) && tenant->mtu &&
	       rate_code_mbps(tenant->rate);
}

bool tenant_with_key(const struct intent *intent, uint16_t pkey, struct tenant *tenant)
{
	const struct record *record = intent_find(intent, tenant_key(pkey).text);

	return record && !record->removed && tenant_read(record, tenant);
}

static bool find_named(const struct intent *intent, const char *name, bool removed,
		       struct tenant *found)
{
	const struct record *record, *latest = NULL;
	struct tenant tenant;

	TAILQ_FOREACH(record, &intent->records[RECORD_TENANT], link) {
		if (record->removed != removed || !strcasestr(record->value, name) ||
		    !tenant_read(record, &tenant) || strcasecmp(tenant.name, name) != 0 ||
		    (latest && stamp_is_later(latest->stamp, record->stamp)))
			continue;
		latest = record;
		*found = tenant;
	}
	return latest;
}

bool tenant_named(const struct intent *intent, const char *name, struct tenant *tenant)
{
	return find_named(intent, name, false, tenant);
}

bool former_tenant_named(const struct intent *intent, const char *name, struct tenant *tenant)
{
	return find_named(intent, name, true, tenant);
}

bool is_tenant_key(const struct intent *intent, uint16_t pkey)
{
	pkey = pkey_base(pkey);
	return pkey && pkey != DEFAULT_PKEY && intent_find(intent, tenant_key(pkey).text);
}

bool tenant_store(struct intent *intent, const struct tenant *tenant)
{
	struct draft draft;

	draft_begin(&draft);
	draft_text(&draft, tenant->name, sizeof(tenant->name));
	fprintf(draft.file, "%u %u %u %d ", tenant->mtu, tenant->rate, tenant->sl, tenant->ipoib);
	return draft_store(&draft, intent, tenant_key(tenant->pkey).text);
}

/* The note lets a repeated removal find the ports that still hold the key. */
void tenant_erase(struct intent *intent, const struct tenant *tenant)
{
	struct draft draft;

	draft_begin(&draft);
	draft_text(&draft, tenant->name, sizeof(tenant->name));
	char *note = draft_end(&draft);

	intent_remove(intent, tenant_key(tenant->pkey).text, note);
	free(note);
}

struct partition *tenant_add_to(struct partition_set *set, const struct tenant *tenant)
{
	struct partition *partition = partitions_get(set, tenant->pkey, tenant->name);
	struct group_setting group = broadcast_group(tenant->pkey);

	if (!partition)
		return NULL;
	partition->sl = group.sl = tenant->sl;
	group.mtu = tenant->mtu;
	group.rate = tenant->rate;
	if (tenant->ipoib)
		*APPEND(partition->groups, partition->group_count) = group;
	return partition;
}

bool tenant_clashes(const struct tenant *tenant, const struct partition_set *set,
		    struct problem *problem)
{
	const struct partition *other = partitions_find(set, tenant->pkey);
	const char *what = other ? "P_Key" : "name";
	char line[sizeof(", line 4294967295")] = "";

	for (size_t i = 0; !other && i < set->count; i++)
		if (!strcasecmp(set->list[i].name, tenant->name))
			other = &set->list[i];
	if (!other)
		return false;
	if (other->line)
		snprintf(line, sizeof(line), ", line %u", other->line);
	fail(problem, "partition %s (0x%04x%s) has the same %s as the tenant %s (0x%04x)",
	     other->name, other->pkey, line, what, tenant->name, tenant->pkey);
	return true;
}

bool tenants_clash(const struct intent *intent, const struct partition_set *set,
		   struct problem *problem)
{
	struct tenant tenant;
	size_t count = 0;

	if (!set)
		return false;
	FOR_EACH_RECORD(record, intent, RECORD_TENANT) {
		if (tenant_read(record, &tenant) && tenant_clashes(&tenant, set, problem))
			return true;
		count++;
	}
	return set->count + count > MAX_PARTITIONS &&
	       !fail(problem, "with the %zu tenants there would be more than %d partitions", count,
		     MAX_PARTITIONS);
}

static struct seat scan_seat(struct scan *scan)
{
	struct seat seat = { .pkey = scan_number(scan, DEFAULT_PKEY - 1) };

	seat.mark = scan_number(scan, UINT32_MAX);
	seat.full = scan_number(scan, true);
	seat.index0 = scan_number(scan, true);
	scan->bad |= !seat.pkey;
	return seat;
}

bool member_read(const struct record *record, struct member *member)
{
	struct scan key = scan_key(record), value = scan_value(record);

	*member = (struct member){ .guid = scan_u64(&key) };
	scan_text(&value, member->name, sizeof(member->name));
	text_clean(member->name, sizeof(member->name), member->name, sizeof(member->name));
	while (scan_has_more(&value) && member->seat_count < MAX_PARTITIONS)
		*APPEND(member->seats, member->seat_count) = scan_seat(&value);
	return member->guid && !strcmp(record->key, member_key(member->guid).text) &&
	       (record->removed || (!value.bad && !*value.rest));
}

struct member member_with_guid(const struct intent *intent, uint64_t guid)
{
	const struct record *record = intent_find(intent, member_key(guid).text);
	struct member member = { .guid = guid };

	if (record && !record->removed)
		member_read(record, &member);
	return member;
}

struct seat *member_seat(const struct member *member, const struct tenant *tenant)
{
	for (size_t i = 0; i < member->seat_count; i++)
		if (member->seats[i].pkey == tenant->pkey &&
		    member->seats[i].mark == tenant_mark(tenant->name))
			return &member->seats[i];
	return NULL;
}

void member_unseat(struct member *member, struct seat *seat)
{
	member->seat_count--;
	memmove(seat, seat + 1, (member->seats + member->seat_count - seat) * sizeof(*seat));
}

#define SEAT_WORDS "0x%04x 0x%08" PRIx32

static bool write_member(struct intent *intent, const struct member *member)
{
	struct draft draft;

	if (!member->seat_count)
		return intent_remove(intent, member_key(member->guid).text, "");
	draft_begin(&draft);
	draft_text(&draft, member->name, sizeof(member->name));
	for (const struct seat *seat = member->seats; seat < member->seats + member->seat_count;
	     seat++)
		fprintf(draft.file, SEAT_WORDS " %d %d ", seat->pkey, seat->mark, seat->full,
			seat->index0);
	return draft_store(&draft, intent, member_key(member->guid).text);
}

bool member_store(struct intent *intent, const struct member *member)
{
	bool changed = write_member(intent, member);

	if (!changed)
		intent_affirm(intent, member_key(member->guid).text);
	return changed;
}

void tenant_list_members(const struct intent *intent, const struct tenant *tenant, uint64_t **guids,
			 size_t *count)
{
	char words[KEY_SIZE];

	/* To look for the words is several times as quick as to read every record. */
	snprintf(words, sizeof(words), " " SEAT_WORDS " ", tenant->pkey, tenant_mark(tenant->name));
	FOR_EACH_RECORD(record, intent, RECORD_MEMBER) {
		struct scan key = scan_key(record);

		if (strcasestr(record->value, words))
			*APPEND(*guids, *count) = scan_u64(&key);
	}
}

void member_add_keys(const struct intent *intent, const struct partition_set *tenants,
		     uint64_t guid, struct port_keys *keys)
{
	struct member member = member_with_guid(intent, guid);

	for (size_t i = 0; i < member.seat_count && keys->count < MAX_PARTITIONS; i++) {
		const struct seat *seat = &member.seats[i];
		const struct partition *partition = partitions_find(tenants, seat->pkey);
		uint16_t key = seat->pkey | (seat->full ? PKEY_FULL : 0);

		if (!partition || tenant_mark(partition->name) != seat->mark)
			continue;
		keys->keys[keys->count++] = key;
		keys->index0 = seat->index0 ? key : keys->index0;
		keys->listed = true;
	}
	free(member.seats);
}
