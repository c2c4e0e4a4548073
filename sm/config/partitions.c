/* Keeps partitions and members, and works out a port's P_Keys. */
#include "sm/config/partitions.h"

#include "sm/base/index.h"
#include "sm/base/memory.h"
#include "sm/config/syntax/reader.h"

const char *const opensm_member_words[] = {
	"ALL", "ALL_CAS", "ALL_SWITCHES", "ALL_ROUTERS", "SELF", "NONE",
};

struct partition_set *partitions_create(void)
{
	struct partition_set *set = allocate(1, sizeof(*set));

	*APPEND(set->list, set->count) = (struct partition){ "default", .pkey = DEFAULT_PKEY };
	partitions_add_member(set, &set->list[0], (struct partition_member){ .kind = MEMBER_ALL });
	return set;
}

void partitions_destroy(struct partition_set *set)
{
	if (!set)
		return;
	for (size_t i = 0; i < set->count; i++)
		free(set->list[i].groups);
	free(set->list);
	free(set->members);
	free(set);
}

struct partition *partitions_find(const struct partition_set *set, uint16_t pkey)
{
	struct partition *partition = &set->list[set->index_by_pkey[pkey_base(pkey)]];

	return partition->pkey == pkey_base(pkey) ? partition : NULL;
}

struct partition *partitions_get(struct partition_set *set, uint16_t pkey, const char *name)
{
	struct partition *partition = partitions_find(set, pkey);

	if (partition || set->count == MAX_PARTITIONS)
		return partition;
	set->index_by_pkey[pkey_base(pkey)] = (uint16_t)set->count;
	partition = APPEND(set->list, set->count);
	partition->pkey = pkey_base(pkey);
	text_clean(partition->name, sizeof(partition->name), name, strlen(name));
	if (!*partition->name)
		snprintf(partition->name, sizeof(partition->name), "0x%04x", partition->pkey);
	return partition;
}

void partitions_add_member(struct partition_set *set, const struct partition *partition,
			   struct partition_member member)
{
	member.partition = (uint16_t)(partition - set->list);
	*APPEND(set->members, set->member_count) = member;
}

struct group_setting broadcast_group(uint16_t pkey)
{
	struct group_setting group = {
		.mgid = { 0xff, 0x12, 0x40, 0x1b, [12] = 0xff, 0xff, 0xff, 0xff },
		.qkey = IPOIB_QKEY,
		.mtu = IPOIB_MTU,
		.rate = IPOIB_RATE,
	};

	put_be(group.mgid + 4, 2, pkey | PKEY_FULL);
	return group;
}

bool names_virtual_ports(const char *text)
{
	return !strncasecmp(text, "ALL_V", strlen("ALL_V")) ||
	       text_same_name(text, VIRTUAL_PORTS_WORD);
}

int members_compare(const struct partition_member *a, const struct partition_member *b)
{
	return a->kind != b->kind ? compare_u64(a->kind, b->kind) : compare_u64(a->guid, b->guid);
}

static int by_member_partition_and_rank(const void *first, const void *second)
{
	const struct partition_member *a = first, *b = second;

	if (members_compare(a, b))
		return members_compare(a, b);
	return a->partition != b->partition ? a->partition - b->partition
					    : compare_u64(b->rank, a->rank);
}

void partitions_sort_members(struct partition_set *set)
{
	struct partition_member *members = set->members;
	size_t kept = 0;

	sort(members, set->member_count, sizeof(*members), by_member_partition_and_rank);
	for (size_t i = 0; i < set->member_count; i++)
		if (!kept || members_compare(&members[i], &members[kept - 1]) ||
		    members[i].partition != members[kept - 1].partition)
			members[kept++] = members[i];
	set->member_count = kept;
}

const struct group_setting *partition_broadcast_group(const struct partition *partition)
{
	const struct group_setting usual = broadcast_group(partition->pkey);

	for (size_t i = 0; i < partition->group_count; i++)
		if (!memcmp(partition->groups[i].mgid, usual.mgid, sizeof(usual.mgid)))
			return &partition->groups[i];
	return NULL;
}

#define HOSTS_ARE_LIMITED \
	"so hosts are limited members of it: there they reach the manager, but not each other"

/* A template may have left a list empty. The members that every set starts with have no line. */
static void remark_on_empty(const struct partition_set *set, struct reader *reader)
{
	bool has_members[MAX_PARTITIONS] = { false };

	for (size_t i = 0; i < set->member_count; i++)
		has_members[set->members[i].partition] |= set->members[i].line != 0;
	for (size_t i = 0; i < set->count; i++) {
		reader->line = set->list[i].line;
		if (has_members[i] || !reader->line)
			continue;
		if (i)
			remark(reader, "partition %s has no members", set->list[i].name);
		else
			remark(reader,
			       "the default partition (0x7fff) lists no members, " HOSTS_ARE_LIMITED);
	}
}

void partitions_finish_file(struct partition_set *set, struct reader *reader)
{
	const struct group_setting broadcast = broadcast_group(DEFAULT_PKEY);
	struct partition *partition = &set->list[0];

	partitions_sort_members(set);
	remark_on_empty(set, reader);
	reader->line = partition->line;
	if (!partition->line) {
		*APPEND(partition->groups, partition->group_count) = broadcast;
		remark(reader,
		       "the default partition (0x7fff) is not mentioned, " HOSTS_ARE_LIMITED);
	} else if (!partition_broadcast_group(partition)) {
		remark(reader,
		       "the default partition has no ipoib, so its interfaces (ib0) stay down");
	}
}

/* The members that are of one kind and GUID, in the order of their partitions. */
struct run {
	const struct partition_member *at, *end;
};

static struct run run_of(const struct partition_set *set, enum member_kind kind, uint64_t guid)
{
	const struct partition_member wanted = { .kind = kind, .guid = guid };
	const struct partition_member *low = set->members, *all_end = low + set->member_count;

	for (const struct partition_member *high = all_end; low < high;) {
		const struct partition_member *middle = low + (high - low) / 2;

		if (members_compare(middle, &wanted) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	struct run run = { low, low };
	while (run.end < all_end && !members_compare(run.end, &wanted))
		run.end++;
	return run;
}

const struct partition_member *partitions_find_port(const struct partition_set *set, uint64_t guid,
						    uint16_t pkey)
{
	for (struct run run = run_of(set, MEMBER_PORT, guid); run.at < run.end; run.at++)
		if (set->list[run.at->partition].pkey == pkey_base(pkey))
			return run.at;
	return NULL;
}

static bool comes_before(const struct partition_member *a, const struct partition_member *b)
{
	return a->partition != b->partition ? a->partition < b->partition : a->rank > b->rank;
}

/* Moves the runs past their lowest partition, and returns the member that counts for it. */
static const struct partition_member *next_membership(struct run *runs, size_t count)
{
	const struct partition_member *best = NULL;

	for (struct run *run = runs; run < runs + count; run++)
		if (run->at < run->end && (!best || comes_before(run->at, best)))
			best = run->at;
	for (struct run *run = runs; best && run < runs + count; run++)
		if (run->at < run->end && run->at->partition == best->partition)
			run->at++;
	return best;
}

void partitions_keys(const struct partition_set *set, uint64_t guid, enum member_kind type,
		     bool manager, struct port_keys *keys)
{
	struct run runs[] = {
		run_of(set, MEMBER_PORT, guid),
		run_of(set, MEMBER_ALL, 0),
		run_of(set, type, 0),
		run_of(set, MEMBER_MANAGER, 0),
	};
	size_t run_count = manager ? COUNT(runs) : COUNT(runs) - 1;
	uint32_t index0_rank = 0;

	keys->count = keys->index0 = 0;
	keys->listed = runs[0].at < runs[0].end;
	for (const struct partition_member *member; (member = next_membership(runs, run_count));) {
		bool full = member->full || (manager && member->partition == 0);
		uint16_t key = set->list[member->partition].pkey | (full ? PKEY_FULL : 0);

		keys->keys[keys->count++] = key;
		if (member->index0 && member->rank > index0_rank) {
			keys->index0 = key;
			index0_rank = member->rank;
		}
	}
}
