/* [partition NAME]: a P_Key, its members and its IPoIB group. */
#include <string.h>

#include "sm/base/index.h"
#include "sm/config/sections/sections.h"

struct partition_draft {
	uint16_t pkey;
	bool ipoib, index0;
	uint8_t mtu, rate, sl;
	char *class_name;
	struct partition_member *members;
	size_t member_count;
};

static void read_member(struct reader *reader, struct partition_draft *draft, const char *text,
			bool full)
{
	static const char *const words[] = { "all", "adapters", "switches", "routers", "manager" };
	struct partition_member member = { .kind = MEMBER_PORT,
					   .line = reader->line,
					   .full = full };
	struct suggestion near = { .typed = text };

	for (size_t kind = 0; kind < COUNT(words); kind++)
		if (text_same_name(text, words[kind]) ||
		    text_same_name(text, opensm_member_words[kind]))
			member.kind = kind;
	if (member.kind != MEMBER_PORT || text_guid(text, &member.guid)) {
		member.rank = member.kind + 1; /* the narrowest mention counts */
		*APPEND(draft->members, draft->member_count) = member;
		return;
	}
	if (names_virtual_ports(text)) {
		complain(reader, "%.64s cannot be a member, as " NO_VIRTUAL_PORTS, text);
		return;
	}
	for (size_t kind = 0; kind < COUNT(words); kind++) {
		suggestion_offer(&near, words[kind]);
		suggestion_offer(&near, opensm_member_words[kind]);
	}
	complain(reader,
		 "a member is a port GUID with 0x, all, adapters, switches, routers or manager, "
		 "not '%.64s'%s",
		 text, did_you_mean(&near).text);
}

static void read_full(struct reader *reader, const struct setting *key, void *draft, char *text)
{
	(void)key;
	read_member(reader, draft, text, true);
}

static void read_limited(struct reader *reader, const struct setting *key, void *draft, char *text)
{
	(void)key;
	read_member(reader, draft, text, false);
}

#define AT(member) FIELD(struct partition_draft, member)

static const struct setting partition_keys[] = {
	{ "pkey", read_number, AT(pkey), .least = 1, .most = UINT16_MAX },
	{ "full", read_full, .list = true },
	{ "limited", read_limited, .list = true },
	{ "index0", read_yes_no, AT(index0) },
	{ "ipoib", read_yes_no, AT(ipoib) },
	{ "mtu", read_choice, AT(mtu), .least = 1, .argument = MTU_CHOICES },
	{ "rate", read_rate, AT(rate) },
	{ "sl", read_number, AT(sl), .most = SL_COUNT - 1 },
	{ "class", read_text, AT(class_name) },
	{ 0 },
};

static uint8_t partition_sl(struct reader *reader, const struct config *config,
			    const struct section *section)
{
	const struct partition_draft *draft = section->values;
	struct suggestion near = { .typed = draft->class_name };

	if (!draft->class_name)
		return draft->sl;
	reader->line = section_key_line(section, "class");
	if (section_key_line(section, "sl"))
		complain(reader, "give a class or an sl, but not both");
	for (size_t i = 0; i < config->class_count; i++) {
		if (!strcasecmp(config->classes[i].name, draft->class_name))
			return config->classes[i].sl;
		suggestion_offer(&near, config->classes[i].name);
	}
	if (!text_same_name(draft->class_name, "default"))
		complain(reader, "there is no [class %.64s]%s", draft->class_name,
			 did_you_mean(&near).text);
	return 0;
}

static int by_member_and_line(const void *first, const void *second)
{
	const struct partition_member *a = first, *b = second;

	return members_compare(a, b) ? members_compare(a, b) : compare_u64(a->line, b->line);
}

static void add_members(struct reader *reader, struct partition_set *set,
			const struct partition *partition, struct partition_draft *draft)
{
	sort(draft->members, draft->member_count, sizeof(*draft->members), by_member_and_line);
	for (size_t i = 0; i < draft->member_count; i++) {
		struct partition_member *member = &draft->members[i];

		reader->line = member->line;
		if (i && !members_compare(member, member - 1) && member->full != member[-1].full)
			complain(reader, "a member is both full and limited; see line %u too",
				 member[-1].line);
		member->index0 = draft->index0;
		partitions_add_member(set, partition, *member);
	}
}

/* NULL after a complaint. */
static struct partition *claim_pkey(struct reader *reader, struct partition_set *set,
				    const struct section *section)
{
	const struct partition_draft *draft = section->values;
	bool is_default = text_same_name(section->name, "default");
	uint16_t pkey = is_default && !draft->pkey ? DEFAULT_PKEY : pkey_base(draft->pkey);
	struct partition *partition = pkey ? partitions_get(set, pkey, section->name) : NULL;

	if (!pkey)
		complain(reader, "partition %s needs a pkey from 0x0001 to 0x7fff", section->name);
	else if (!partition)
		complain(reader, "more than %d partitions", MAX_PARTITIONS);
	else if (is_default && pkey != DEFAULT_PKEY)
		complain(reader, "the default partition's pkey is 0x7fff");
	else if (partition->line)
		complain(reader, "P_Key 0x%04x already belongs to %s, on line %u", pkey,
			 partition->name, partition->line);
	else if (!section_key_line(section, "full") && !section_key_line(section, "limited"))
		complain(reader, "partition %s needs members: full, limited or both",
			 section->name);
	else
		return partition;
	return NULL;
}

static void add_partition(struct reader *reader, struct config *config, struct section *section)
{
	struct partition_draft *draft = section->values;

	if (!config->partitions)
		config->partitions = partitions_create();
	struct partition *partition =
		section->faulty ? NULL : claim_pkey(reader, config->partitions, section);
	uint8_t sl = partition_sl(reader, config, section);

	if (partition) {
		struct group_setting group = broadcast_group(partition->pkey);

		memcpy(partition->name, section->name, sizeof(section->name));
		partition->line = section->line;
		partition->sl = group.sl = sl;
		group.mtu = draft->mtu;
		group.rate = draft->rate;
		if (draft->ipoib)
			*APPEND(partition->groups, partition->group_count) = group;
		add_members(reader, config->partitions, partition, draft);
	}
	free(draft->class_name);
	free(draft->members);
}

static void finish_partitions(struct reader *reader, struct config *config)
{
	if (config->partitions && !reader->errors)
		partitions_finish_file(config->partitions, reader);
}

static const struct partition_draft defaults = {
	.ipoib = true,
	.mtu = IPOIB_MTU,
	.rate = IPOIB_RATE,
};

const struct section_kind partition_section = {
	.word = "partition",
	.named = true,
	.keys = partition_keys,
	.defaults = &defaults,
	.size = sizeof(defaults),
	.add = add_partition,
	.finish = finish_partitions,
};
