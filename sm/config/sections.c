/* What [global], [class], [partition] and [congestion] may hold, and how they fit together. */
#include "sm/config/sections.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "mad/speed.h"
#include "sm/base/index.h"
#include "sm/config/options.h"
#include "sm/config/partitions.h"

enum { DEFAULT_CCT_ENTRIES = 128, CCT_MULTIPLIER_BITS = 14 };

static char *next_word(char **list)
{
	if (*list)
		*list += strspn(*list, ", \t");
	return *list && **list ? strsep(list, ", \t") : NULL;
}

/* "A" or "A-B" where `mark` is '-'; "A:B" where it is ':'. */
static bool read_pair(char *word, char mark, uint64_t *a, uint64_t *b)
{
	char *middle = strchr(word, mark);

	if (!middle)
		return mark == '-' && text_number(word, a) && text_number(word, b);
	*middle = '\0';
	bool read = text_number(word, a) && text_number(middle + 1, b);
	*middle = mark;
	return read;
}

static void finish_global(struct reader *reader, struct config *config, struct section *section)
{
	struct stat status;

	reader->line = section_key_line(section, "guid");
	if (config->guid && (config->ca || config->port >= 0))
		complain(reader, "choose the port by guid, or by ca and port, but not both");
	reader->line = 0;
	if ((config->m_key || config->sm_key > 1 || config->sa_key > 1) &&
	    !stat(reader->file, &status) && status.st_mode & S_IROTH)
		remark(reader, "it holds keys, and every user can read it");
}

/* [class NAME] */

struct class_draft {
	struct traffic_class class;
	struct service_range *services;
	size_t service_count;
};

static void read_sls(struct reader *reader, const struct setting *key, void *value, char *text)
{
	struct class_draft *draft = value;
	uint64_t first, last;

	for (char *word; (word = next_word(&text));) {
		if (!read_pair(word, '-', &first, &last) || first > last || last >= SL_COUNT) {
			complain(reader, "%s takes numbers from 0 to 15, not '%.64s'", key->name,
				 word);
			return;
		}
		if (!draft->class.sls)
			draft->class.sl = (uint8_t)first;
		draft->class.sls |= (2U << last) - (1U << first);
	}
}

static void read_share(struct reader *reader, const struct setting *key, void *value, char *text)
{
	char *last = text + strlen(text) - 1;

	if (*last == '%')
		*last = '\0';
	read_number(reader, key, value, text_trim(text));
}

static void read_services(struct reader *reader, const struct setting *key, void *value, char *text)
{
	struct class_draft *draft = value;
	struct service_range range = { .line = reader->line };

	for (char *word; (word = next_word(&text));) {
		if (!read_pair(word, '-', &range.first, &range.last) || range.first > range.last) {
			complain(reader, "%s takes service IDs and ranges LOW-HIGH, not '%.64s'",
				 key->name, word);
			return;
		}
		*APPEND(draft->services, draft->service_count) = range;
	}
}

static const struct setting class_keys[] = {
	{ "sl", read_sls, .list = true },
	{ "share", read_share, FIELD(struct class_draft, class.share), .least = 1, .most = 100 },
	{ "priority", read_choice, FIELD(struct class_draft, class.high_priority),
	  .argument = "low|high" },
	{ "services", read_services, .list = true },
	{ 0 },
};

/* Place 0 is kept for the class that has SL 0. */
static void add_class(struct reader *reader, struct config *config, struct class_draft *draft)
{
	size_t index = draft->class.sls & 1 ? 0 : config->class_count;

	if (index == MAX_CLASSES) {
		complain(reader, "more than %d classes, counting that of SL 0", MAX_CLASSES);
		return;
	}
	for (size_t i = 0; i < config->class_count; i++) {
		unsigned int shared = config->classes[i].sls & draft->class.sls;

		if (shared) {
			complain(reader, "SL %d already belongs to class %s", ffs((int)shared) - 1,
				 config->classes[i].name);
			return;
		}
	}
	config->classes[index] = draft->class;
	config->class_count += index > 0;
}

static void finish_class(struct reader *reader, struct config *config, struct section *section)
{
	struct class_draft *draft = section->values;

	memcpy(draft->class.name, section->name, sizeof(section->name));
	if (!draft->class.sls && same_name(section->name, "default"))
		draft->class.sls = 1;
	if (!config->class_count)
		config->class_count = 1;
	if (!section->faulty && (!draft->class.sls || !draft->class.share))
		complain(reader, "class %s needs %s", section->name,
			 draft->class.sls ? "a share" : "an sl");
	add_class(reader, config, draft);
	for (size_t i = 0; i < draft->service_count; i++) {
		draft->services[i].sl = draft->class.sl;
		*APPEND(config->services, config->service_count) = draft->services[i];
	}
	free(draft->services);
}

static void check_shares(struct reader *reader, struct config *config)
{
	struct traffic_class *first = config->classes;
	unsigned int total = 0;

	for (size_t i = 0; i < config->class_count; i++)
		total += config->classes[i].share;
	if (total > 100)
		complain(reader, "the classes' shares add up to %u%%", total);
	else if (!first->sls && total == 100)
		complain(reader,
			 "the classes' shares leave nothing for SL 0, which most traffic has");
	else if (!first->sls)
		*first = (struct traffic_class){ "default", .share = (uint8_t)(100 - total) };
}

static int by_first_service(const void *a, const void *b)
{
	return compare_u64(((const struct service_range *)a)->first,
			   ((const struct service_range *)b)->first);
}

static void check_services(struct reader *reader, struct config *config)
{
	struct service_range *services = config->services;

	sort(services, config->service_count, sizeof(*services), by_first_service);
	for (size_t i = 1; i < config->service_count; i++) {
		reader->line = services[i].line;
		if (services[i].first <= services[i - 1].last)
			complain(reader, "service ID 0x%" PRIx64 " is also on line %u",
				 services[i].first, services[i - 1].line);
	}
}

/* [partition NAME] */

struct partition_draft {
	uint16_t pkey;
	bool ipoib, index0;
	uint8_t mtu, rate, sl;
	char *class_name;
	struct member *members;
	size_t member_count;
};

static void read_members(struct reader *reader, const struct setting *key, void *value, char *text)
{
	/* Ours, and then OpenSM's. */
	static const char *const words[] = { "all",         "adapters", "switches", "routers",
					     "manager",     "all",      "all_cas",  "all_switches",
					     "all_routers", "self" };
	struct partition_draft *draft = value;

	for (char *word; (word = next_word(&text));) {
		struct member member = { .kind = MEMBER_PORT,
					 .line = reader->line,
					 .full = key->most };
		struct suggestion near = { .typed = word };
		bool known = text_guid(word, &member.guid);

		for (size_t i = 0; !known && i < COUNT(words); i++) {
			known = same_name(word, words[i]);
			member.kind = i % MEMBER_PORT;
			suggestion_offer(&near, words[i]);
		}
		if (!known) {
			complain(
				reader,
				"a member is a port GUID with 0x, all, adapters, switches, routers "
				"or manager, not '%.64s'%s",
				word, hint_of(&near).text);
			return;
		}
		member.rank = member.kind + 1; /* the narrowest mention counts */
		*APPEND(draft->members, draft->member_count) = member;
	}
}

static void read_rate(struct reader *reader, const struct setting *key, void *value, char *text)
{
	uint64_t gbps = 0;

	if (!strcmp(text, "2.5") || (text_number(text, &gbps) && gbps && gbps < UINT16_MAX)) {
		uint32_t mbps = gbps ? (uint32_t)gbps * 1000 : 2500;

		*(uint8_t *)value = rate_code_at_most(mbps);
		if (rate_code_mbps(rate_code_at_most(mbps)) == mbps)
			return;
	}
	complain(reader, "%s must be a link rate in Gb/s, such as 2.5, 10, 56 or 200, not '%.64s'",
		 key->name, text);
}

#define IN_PARTITION(member) FIELD(struct partition_draft, member)

static const struct setting partition_keys[] = {
	{ "pkey", read_number, IN_PARTITION(pkey), .least = 1, .most = UINT16_MAX },
	{ "full", read_members, .most = true, .list = true },
	{ "limited", read_members, .most = false, .list = true },
	{ "index0", read_yes_no, IN_PARTITION(index0) },
	{ "ipoib", read_yes_no, IN_PARTITION(ipoib) },
	{ "mtu", read_choice, IN_PARTITION(mtu), .least = 1, .argument = "256|512|1024|2048|4096" },
	{ "rate", read_rate, IN_PARTITION(rate) },
	{ "sl", read_number, IN_PARTITION(sl), .most = SL_COUNT - 1 },
	{ "class", read_text, IN_PARTITION(class_name) },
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
	if (!same_name(draft->class_name, "default"))
		complain(reader, "there is no [class %.64s]%s", draft->class_name,
			 hint_of(&near).text);
	return 0;
}

static int by_member(const void *first, const void *second)
{
	const struct member *a = first, *b = second;

	return members_compare(a, b) ? members_compare(a, b) : compare_u64(a->line, b->line);
}

static void add_members(struct reader *reader, struct config *config, struct partition_draft *draft,
			const struct partition *partition)
{
	sort(draft->members, draft->member_count, sizeof(*draft->members), by_member);
	for (size_t i = 0; i < draft->member_count; i++) {
		struct member *member = &draft->members[i];

		reader->line = member->line;
		if (i && !members_compare(member, member - 1) && member->full != member[-1].full)
			complain(reader, "a member is both full and limited; see line %u too",
				 member[-1].line);
		member->partition = (uint16_t)(partition - config->partitions);
		member->index0 = draft->index0;
		*APPEND(config->members, config->member_count) = *member;
	}
}

/* NULL after a complaint. */
static struct partition *claim_pkey(struct reader *reader, struct config *config,
				    const struct section *section)
{
	const struct partition_draft *draft = section->values;
	bool is_default = same_name(section->name, "default");
	uint16_t pkey = (is_default && !draft->pkey ? DEFAULT_PKEY : draft->pkey) & DEFAULT_PKEY;
	struct partition *partition = pkey ? partition_get(config, pkey, section->name) : NULL;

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

static void finish_partition(struct reader *reader, struct config *config, struct section *section)
{
	struct partition_draft *draft = section->values;
	struct partition *partition = section->faulty ? NULL : claim_pkey(reader, config, section);
	uint8_t sl = partition_sl(reader, config, section);

	if (partition) {
		struct group_setting group = broadcast_group(partition->pkey);

		memcpy(partition->name, section->name, sizeof(section->name));
		partition->line = section->line;
		partition->sl = group.sl = sl;
		group.mtu = draft->mtu ? draft->mtu : group.mtu;
		group.rate = draft->rate ? draft->rate : group.rate;
		if (draft->ipoib)
			partition_add_group(partition, &group);
		add_members(reader, config, draft, partition);
	}
	free(draft->class_name);
	free(draft->members);
}

/* [congestion] */

static void read_table(struct reader *reader, const struct setting *key, void *value, char *text)
{
	struct congestion_settings *settings = value;
	uint64_t shift, multiplier;

	for (char *word; (word = next_word(&text));) {
		if (!read_pair(word, ':', &shift, &multiplier) || shift > 3 ||
		    multiplier >> CCT_MULTIPLIER_BITS) {
			complain(reader, "%s takes SHIFT:MULTIPLIER, up to 3:16383, not '%.64s'",
				 key->name, word);
			return;
		}
		if (settings->table_size == MAX_CCT_ENTRIES) {
			complain(reader, "%s has more than %d entries", key->name, MAX_CCT_ENTRIES);
			return;
		}
		*APPEND(settings->table, settings->table_size) =
			(uint16_t)(shift << CCT_MULTIPLIER_BITS | multiplier);
	}
}

#define IN_CONGESTION(member) FIELD(struct congestion_settings, member)

const struct setting congestion_keys[] = {
	{ "threshold", read_number, IN_CONGESTION(threshold), .most = 15 },
	{ "packet-size", read_number, IN_CONGESTION(packet_size), .most = UINT8_MAX },
	{ "marking-rate", read_number, IN_CONGESTION(marking_rate), .most = UINT16_MAX },
	{ "ccti-timer", read_number, IN_CONGESTION(ccti_timer), .most = UINT16_MAX },
	{ "ccti-increase", read_number, IN_CONGESTION(ccti_increase), .most = UINT8_MAX },
	{ "ccti-min", read_number, IN_CONGESTION(ccti_min), .most = UINT8_MAX },
	{ "trigger-threshold", read_number, IN_CONGESTION(trigger_threshold), .most = UINT8_MAX },
	{ "table", read_table, .list = true },
	{ "cc-key", read_secret, IN_CONGESTION(key) },
	{ 0 },
};

void congestion_complete(struct reader *reader, struct congestion_settings *settings)
{
	/* By default the delay grows in even steps. */
	if (!settings->table_size)
		for (int step = 0; step < DEFAULT_CCT_ENTRIES; step++)
			*APPEND(settings->table, settings->table_size) = (uint16_t)step;
	if (settings->ccti_min >= settings->table_size)
		complain(reader, "ccti-min lies beyond the table's %zu entries",
			 settings->table_size);
}

static void finish_congestion(struct reader *reader, struct config *config, struct section *section)
{
	config->congestion = duplicate(section->values, sizeof(*config->congestion));
	if (!section->faulty)
		congestion_complete(reader, config->congestion);
}

static const struct class_draft class_defaults;
static const struct partition_draft partition_defaults = { .ipoib = true };
static const struct congestion_settings congestion_defaults = {
	.threshold = 15,
	.packet_size = 8,
	.marking_rate = 1,
	.ccti_timer = 150,
	.ccti_increase = 1,
};

#define DEFAULTS(values) &(values), sizeof(values)

const struct section_kind section_kinds[] = {
	{ "global", false, options, NULL, 0, finish_global },
	{ "class", true, class_keys, DEFAULTS(class_defaults), finish_class },
	{ "partition", true, partition_keys, DEFAULTS(partition_defaults), finish_partition },
	{ "congestion", false, congestion_keys, DEFAULTS(congestion_defaults), finish_congestion },
	{ 0 },
};

void sections_read(struct reader *reader, struct config *config, const char *path)
{
	ini_file_read(reader, config, path, section_kinds);
	reader->line = 0;
	if (config->class_count)
		check_shares(reader, config);
	check_services(reader, config);
	members_sort(config);
	if (config->partition_count && !reader->errors)
		partitions_review(reader, config);
}
