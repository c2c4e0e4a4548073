/* Writes partitions.conf. Of several mentions of a port there, the last counts. */
#include "tools/opensm/partitions_file.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <inttypes.h>

#include "sm/base/memory.h"

/* A name from another file may hold what would end a rule here. */
static void write_name(FILE *out, const struct partition *partition)
{
	for (const char *at = partition->pkey == DEFAULT_PKEY ? "Default" : partition->name; *at;
	     at++)
		fputc(isalnum((unsigned char)*at) || strchr("-.", *at) ? *at : '_', out);
	fprintf(out, "=0x%04x", partition->pkey);
}

/* OpenSM wants each IP group to have the MTU and the rate of its rule. */
static const struct group_setting *leading_group(const struct partition *partition)
{
	const struct group_setting *found = partition_broadcast_group(partition);

	for (size_t i = 0; !found && i < partition->group_count; i++) {
		uint64_t signature = get_be(partition->groups[i].mgid + 2, 2);

		if (signature == IPV4_SIGNATURE || signature == IPV6_SIGNATURE)
			found = &partition->groups[i];
	}
	return found;
}

static void write_group_flags(FILE *out, const struct group_setting *group, uint8_t sl)
{
	fprintf(out, ", mtu=%u, rate=%u, sl=%u, Q_Key=0x%" PRIx32 ", TClass=%u, FlowLabel=%" PRIu32,
		group->mtu, group->rate, sl, group->qkey, group->tclass, group->flow_label);
}

static void write_groups(FILE *out, const struct partition *partition)
{
	const struct group_setting *leader = leading_group(partition);
	const struct group_setting *broadcast = partition_broadcast_group(partition);
	char mgid[INET6_ADDRSTRLEN];

	write_name(out, partition);
	if (broadcast)
		fputs(", ipoib", out);
	if (leader)
		write_group_flags(out, leader, leader->sl);
	fputs(" :\n", out);
	for (size_t i = 0; i < partition->group_count; i++) {
		const struct group_setting *group = &partition->groups[i];

		if (group == broadcast)
			continue;
		fprintf(out, "\tmgid=%s, scope=%u",
			inet_ntop(AF_INET6, group->mgid, mgid, sizeof(mgid)), group->mgid[1] & 0xf);
		write_group_flags(out, group, group->sl);
		fputc('\n', out);
	}
	fputs("\tNONE ;\n", out);
}

/* Each rule sets its partition's SL anew, so each must repeat it. */
static void write_members(FILE *out, const struct partition *partition,
			  const struct partition_member *members, size_t count)
{
	if (!count) {
		write_name(out, partition);
		fprintf(out, ", sl=%u : NONE ;\n", partition->sl);
	}
	for (size_t i = 0; i < count; i++) {
		const struct partition_member *member = &members[i];

		if (!i || member->index0 != member[-1].index0) {
			write_name(out, partition);
			fprintf(out, ", sl=%u%s :\n", partition->sl,
				member->index0 ? ", indx0" : "");
		}
		if (member->kind == MEMBER_PORT)
			fprintf(out, "\t0x%016" PRIx64, member->guid);
		else
			fprintf(out, "\t%s", opensm_member_words[member->kind]);
		fprintf(out, "=%s%s\n", member->full ? "full" : "limited",
			i + 1 < count && member->index0 == member[1].index0 ? "," : " ;");
	}
}

static int by_partition_and_rank(const void *first, const void *second)
{
	const struct partition_member *a = first, *b = second;

	if (a->partition != b->partition)
		return a->partition - b->partition;
	if (a->rank != b->rank)
		return compare_u64(a->rank, b->rank);
	return a->index0 != b->index0 ? a->index0 - b->index0 : members_compare(a, b);
}

static void write_set(FILE *out, const struct partition_set *set, size_t from)
{
	struct partition_member *members =
		duplicate(set->members, set->member_count * sizeof(*members));

	sort(members, set->member_count, sizeof(*members), by_partition_and_rank);
	for (size_t i = 0, first = 0, end = 0; i < set->count; i++, first = end) {
		while (end < set->member_count && members[end].partition == i)
			end++;
		if (i < from)
			continue;
		fputc('\n', out);
		if (set->list[i].group_count)
			write_groups(out, &set->list[i]);
		write_members(out, &set->list[i], members + first, end - first);
		/* Unlike ibsmd, OpenSM lets its own port become a limited member, and then serves
		 * nobody. */
		if (!i)
			fprintf(out, "Default=0x%04x, sl=%u : SELF=full ;\n", DEFAULT_PKEY,
				set->list->sl);
	}
	free(members);
}

void opensm_partitions_write(FILE *out, const struct stated_policy *policy)
{
	fputs("# The partitions in force under ibsmd, written by `ibsmquery partition export`.\n",
	      out);
	write_set(out, policy->base, 0);
	write_set(out, policy->tenants, 1);
}
