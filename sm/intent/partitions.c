/* Writes a set of partitions as words, and reads it back. */
#include "sm/intent/partitions.h"

#include "sm/base/memory.h"
#include "sm/intent/words.h"

enum { MOST_SL = 15, MOST_CODE = 63, MOST_FLOW_LABEL = 0xfffff };

static void draft_partition(struct draft *draft, const struct partition *partition)
{
	draft_number(draft, partition->pkey);
	draft_text(draft, partition->name, sizeof(partition->name));
	draft_number(draft, partition->sl);
	draft_number(draft, partition->group_count);
	for (size_t i = 0; i < partition->group_count; i++) {
		const struct group_setting *group = &partition->groups[i];

		draft_bytes(draft, group->mgid, sizeof(group->mgid));
		fprintf(draft->file, "%" PRIu32 " %" PRIu32 " %u %u %u %u ", group->qkey,
			group->flow_label, group->mtu, group->rate, group->sl, group->tclass);
	}
}

char *partitions_text(const struct partition_set *set)
{
	struct draft draft;

	draft_begin(&draft);
	draft_number(&draft, set ? set->count : 0);
	if (!set)
		return draft_end(&draft);
	for (size_t i = 0; i < set->count; i++)
		draft_partition(&draft, &set->list[i]);
	draft_number(&draft, set->member_count);
	for (const struct partition_member *member = set->members;
	     member < set->members + set->member_count; member++)
		fprintf(draft.file, "%u %#" PRIx64 " %u %" PRIu32 " %d %d ", member->kind,
			member->guid, member->partition, member->rank, member->full,
			member->index0);
	return draft_end(&draft);
}

static void scan_group(struct scan *scan, struct group_setting *group)
{
	scan_bytes(scan, group->mgid, sizeof(group->mgid));
	scan->bad |= group->mgid[0] != 0xff;
	group->qkey = scan_number(scan, UINT32_MAX);
	group->flow_label = scan_number(scan, MOST_FLOW_LABEL);
	group->mtu = scan_number(scan, MOST_CODE);
	group->rate = scan_number(scan, MOST_CODE);
	group->sl = scan_number(scan, MOST_SL);
	group->tclass = scan_number(scan, UINT8_MAX);
}

static void scan_partition(struct scan *scan, struct partition_set *set, size_t index)
{
	uint16_t pkey = scan_number(scan, DEFAULT_PKEY);
	char name[sizeof(set->list->name)];

	scan_text(scan, name, sizeof(name));
	struct partition *partition = pkey ? partitions_get(set, pkey, name) : NULL;

	if (!partition || partition != &set->list[index]) {
		scan->bad = true;
		return;
	}
	text_clean(partition->name, sizeof(partition->name), name, sizeof(name));
	partition->sl = scan_number(scan, MOST_SL);
	for (size_t left = scan_number(scan, UINT16_MAX); left && !scan->bad; left--)
		scan_group(scan, APPEND(partition->groups, partition->group_count));
}

static void scan_member(struct scan *scan, struct partition_set *set)
{
	struct partition_member member = { .kind = scan_number(scan, MEMBER_PORT) };

	member.guid = scan_u64(scan);
	const struct partition *partition = &set->list[scan_number(scan, set->count - 1)];

	member.rank = scan_number(scan, UINT32_MAX);
	member.full = scan_number(scan, true);
	member.index0 = scan_number(scan, true);
	partitions_add_member(set, partition, member);
}

static struct partition_set *scan_set(struct scan *scan)
{
	size_t count = scan_number(scan, MAX_PARTITIONS);

	if (!count)
		return NULL;
	struct partition_set *set = partitions_create();

	for (size_t i = 0; i < count && !scan->bad; i++)
		scan_partition(scan, set, i);
	for (size_t left = scan_number(scan, UINT32_MAX); left && !scan->bad; left--)
		scan_member(scan, set);
	partitions_sort_members(set);
	return set;
}

struct partition_set *partitions_of_text(const char *text)
{
	struct scan scan = { .rest = text };
	struct partition_set *set = scan_set(&scan);

	if (!scan.bad)
		return set;
	partitions_destroy(set);
	return NULL;
}

bool partitions_are_none(const char *text)
{
	return !text || !scan_u64(&(struct scan){ .rest = text });
}

bool partitions_record_is_sound(const struct record *record)
{
	struct scan scan = scan_value(record);
	uint64_t lineage = scan_u64(&scan);

	partitions_destroy(scan_set(&scan));
	return lineage && !scan.bad;
}

uint64_t partitions_lineage(const struct intent *intent)
{
	struct scan scan = { .rest = intent_value(intent, PARTITIONS_KEY) };

	return scan.rest ? scan_u64(&scan) : 0;
}

const char *partitions_stored(const struct intent *intent)
{
	const char *value = intent_value(intent, PARTITIONS_KEY);

	return value ? strchr(value, ' ') + 1 : NULL;
}

void partitions_store(struct intent *intent, const char *text)
{
	uint64_t lineage = partitions_lineage(intent);
	struct draft draft;

	draft_begin(&draft);
	draft_number(&draft, lineage ? lineage : intent->self | 1);
	fprintf(draft.file, "%s ", text);
	draft_store(&draft, intent, PARTITIONS_KEY);
}
