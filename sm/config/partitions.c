/* Keeps partitions and members, and works out a port's P_Keys. */
#include "sm/config/partitions.h"

#include "mad/wire.h"
#include "sm/base/index.h"

enum { IPOIB_QKEY = 0x0b1b, MTU_2048 = 4, RATE_10_GBPS = 3 };

struct partition *partition_find(const struct config *config, uint16_t pkey)
{
	uint16_t place =
		config->partition_count ? config->partition_by_pkey[pkey & DEFAULT_PKEY] : 0;

	return place ? &config->partitions[place - 1] : NULL;
}

static struct partition *add_partition(struct config *config, uint16_t pkey, const char *name)
{
	struct partition *partition = APPEND(config->partitions, config->partition_count);

	partition->pkey = pkey;
	config->partition_by_pkey[pkey] = (uint16_t)config->partition_count;
	text_clean(partition->name, sizeof(partition->name), name, strlen(name));
	if (!*partition->name)
		snprintf(partition->name, sizeof(partition->name), "0x%04x", pkey);
	return partition;
}

struct partition *partition_get(struct config *config, uint16_t pkey, const char *name)
{
	if (!config->partition_count) {
		config->partition_by_pkey = allocate(DEFAULT_PKEY + 1, sizeof(uint16_t));
		add_partition(config, DEFAULT_PKEY, "default");
		APPEND(config->members, config->member_count)->kind = MEMBER_ALL;
	}
	struct partition *partition = partition_find(config, pkey);

	if (partition || config->partition_count == MAX_PARTITIONS)
		return partition;
	return add_partition(config, pkey & DEFAULT_PKEY, name);
}

struct group_setting broadcast_group(uint16_t pkey)
{
	struct group_setting group = {
		.mgid = { 0xff, 0x12, 0x40, 0x1b, [12] = 0xff, 0xff, 0xff, 0xff },
		.qkey = IPOIB_QKEY,
		.mtu = MTU_2048,
		.rate = RATE_10_GBPS,
	};

	put_be(group.mgid + 4, 2, pkey | PKEY_FULL);
	return group;
}

static bool has_group(const struct partition *partition, const struct group_setting *group)
{
	for (size_t i = 0; i < partition->group_count; i++)
		if (!memcmp(partition->groups[i].mgid, group->mgid, sizeof(group->mgid)))
			return true;
	return false;
}

bool partition_add_group(struct partition *partition, const struct group_setting *group)
{
	if (partition->group_count == MAX_PARTITION_GROUPS)
		return false;
	if (!has_group(partition, group))
		*APPEND(partition->groups, partition->group_count) = *group;
	return true;
}

int members_compare(const struct member *a, const struct member *b)
{
	return a->kind != b->kind ? compare_u64(a->kind, b->kind) : compare_u64(a->guid, b->guid);
}

static int by_member_partition_and_rank(const void *first, const void *second)
{
	const struct member *a = first, *b = second;

	if (members_compare(a, b))
		return members_compare(a, b);
	return a->partition != b->partition ? a->partition - b->partition
					    : compare_u64(b->rank, a->rank);
}

void members_sort(struct config *config)
{
	struct member *members = config->members;
	size_t kept = 0;

	sort(members, config->member_count, sizeof(*members), by_member_partition_and_rank);
	for (size_t i = 0; i < config->member_count; i++)
		if (!kept || members_compare(&members[i], &members[kept - 1]) ||
		    members[i].partition != members[kept - 1].partition)
			members[kept++] = members[i];
	config->member_count = kept;
}

void partitions_review(struct reader *reader, struct config *config)
{
	const struct group_setting broadcast = broadcast_group(DEFAULT_PKEY);

	reader->line = config->partitions->line;
	if (!config->partitions->line) {
		partition_add_group(config->partitions, &broadcast);
		remark(reader,
		       "the default partition (0x7fff) is not mentioned, so hosts are limited "
		       "members of it: there they reach the manager, but not each other");
	} else if (!has_group(config->partitions, &broadcast)) {
		remark(reader,
		       "the default partition has no ipoib, so its interfaces (ib0) stay down");
	}
}

/* The members that are of one kind and GUID, in the order of their partitions. */
struct run {
	const struct member *at, *end;
};

static struct run run_of(const struct config *config, enum member_kind kind, uint64_t guid)
{
	const struct member wanted = { .kind = kind, .guid = guid };
	const struct member *low = config->members, *all_end = low + config->member_count;

	for (const struct member *high = all_end; low < high;) {
		const struct member *middle = low + (high - low) / 2;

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

/* Moves the runs past their lowest partition, and returns the member that counts for it. */
static const struct member *next_membership(struct run *runs, size_t count)
{
	const struct member *best = NULL;

	for (struct run *run = runs; run < runs + count; run++)
		if (run->at < run->end &&
		    (!best || run->at->partition < best->partition ||
		     (run->at->partition == best->partition && run->at->rank > best->rank)))
			best = run->at;
	for (struct run *run = runs; best && run < runs + count; run++)
		run->at += run->at < run->end && run->at->partition == best->partition;
	return best;
}

void partitions_keys(const struct config *config, uint64_t guid, enum member_kind type,
		     bool manager, struct port_keys *keys)
{
	struct run runs[] = { run_of(config, MEMBER_PORT, guid), run_of(config, MEMBER_ALL, 0),
			      run_of(config, type, 0),
			      run_of(config, manager ? MEMBER_MANAGER : type, 0) };
	uint32_t index0_rank = 0;

	keys->count = keys->index0 = 0;
	keys->listed = runs[0].at < runs[0].end;
	for (const struct member *member; (member = next_membership(runs, COUNT(runs)));) {
		bool full = member->full || (manager && member->partition == 0);
		uint16_t key = config->partitions[member->partition].pkey | (full ? PKEY_FULL : 0);

		keys->keys[keys->count++] = key;
		if (member->index0 && member->rank > index0_rank) {
			keys->index0 = key;
			index0_rank = member->rank;
		}
	}
}
