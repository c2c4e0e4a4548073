/*
 * Reads OpenSM's partitions.conf: "NAME=PKEY, FLAG, ... : MEMBER, ... ;". A valid file means what
 * it means to OpenSM. Where OpenSM would guess, or ignore the file, this reports an error.
 */
#include <arpa/inet.h>
#include <ctype.h>

#include "mad/wire.h"
#include "sm/config/partitions.h"

enum { IPV4_SIGNATURE = 0x401b, IPV6_SIGNATURE = 0x601b };

/* What a rule's header, or an mgid line, says. */
struct flags {
	struct group_setting group;
	uint16_t scopes; /* a bit for each */
	bool ipoib, index0, full;
};

struct parser {
	struct reader *reader;
	struct config *config;
	struct partition *partition; /* NULL in a rule whose header is wrong */
	struct flags flags;
	bool in_rule;
	uint16_t last_free_pkey; /* given to a rule that names none */
	bool free_pkey[MAX_PARTITIONS]; /* by index */
};

/* "name" or "name = value". */
struct item {
	char *name, *value;
};

static struct item next_item(char **list)
{
	char *value = strsep(list, ",");
	char *name = text_trim(strsep(&value, "="));

	return (struct item){ name, value ? text_trim(value) : NULL };
}

/* In any letter case, or cut short as OpenSM allows. Returns its index, or -1. */
static int find_word(struct suggestion *near, const char *const *words, size_t count)
{
	for (size_t i = 0; i < count && *near->typed; i++)
		if (!strncmp(near->typed, words[i], strlen(near->typed)) ||
		    !strcasecmp(near->typed, words[i]))
			return (int)i;
	for (size_t i = 0; i < count && *near->typed; i++)
		suggestion_offer(near, words[i]);
	return -1;
}

static void read_fullness(struct reader *reader, const char *text, bool *full)
{
	static const char *const words[] = { "limited", "full", "both" };
	struct suggestion near = { .typed = text ? text : "" };
	int word = find_word(&near, words, COUNT(words));

	*full = word > 0;
	if (word < 0)
		complain(reader, "expected full, limited or both, not '%.64s'%s", near.typed,
			 hint_of(&near).text);
}

enum flag { MTU, RATE, SCOPE, Q_KEY, TCLASS, SL, FLOW_LABEL, IPOIB, DEFMEMBER, INDX0 };

static void set_group_flag(struct flags *flags, enum flag flag, uint32_t value)
{
	if (flag == MTU)
		flags->group.mtu = (uint8_t)value;
	else if (flag == RATE)
		flags->group.rate = (uint8_t)value;
	else if (flag == SCOPE)
		flags->scopes |= 1U << value;
	else if (flag == Q_KEY)
		flags->group.qkey = value;
	else if (flag == TCLASS)
		flags->group.tclass = (uint8_t)value;
	else if (flag == SL)
		flags->group.sl = (uint8_t)value;
	else
		flags->group.flow_label = value;
}

static void read_flag(struct reader *reader, struct flags *flags, struct item item, bool header)
{
	static const char *const names[] = { "mtu", "rate",      "scope", "Q_Key",     "TClass",
					     "sl",  "FlowLabel", "ipoib", "defmember", "indx0" };
	static const uint32_t ranges[][2] = {
		[MTU] = { 1, 5 },
		[RATE] = { 2, 25 },
		[SCOPE] = { 1, 15 },
		[Q_KEY] = { 0, UINT32_MAX },
		[TCLASS] = { 0, 255 },
		[SL] = { 0, 15 },
		[FLOW_LABEL] = { 0, 0xfffff },
	};
	struct suggestion near = { .typed = item.name };
	int flag = find_word(&near, names, header ? COUNT(names) : IPOIB);
	uint64_t value;

	if (flag < 0)
		complain(reader, "unknown flag '%.64s'%s", item.name, hint_of(&near).text);
	else if (flag == DEFMEMBER)
		read_fullness(reader, item.value, &flags->full);
	else if (flag >= IPOIB && item.value)
		complain(reader, "%s takes no value", names[flag]);
	else if (flag >= IPOIB)
		*(flag == IPOIB ? &flags->ipoib : &flags->index0) = true;
	else if (item.value && text_c_number(item.value, &value) && value >= ranges[flag][0] &&
		 value <= ranges[flag][1])
		set_group_flag(flags, flag, (uint32_t)value);
	else
		complain(reader, "%s must be a %s from %u to %u, not '%.64s'", names[flag],
			 flag <= RATE ? "code" : "number", ranges[flag][0], ranges[flag][1],
			 item.value ? item.value : "");
}

static void read_flags(struct reader *reader, struct flags *flags, char *list, bool header)
{
	while (list) {
		struct item item = next_item(&list);

		if (*item.name || item.value)
			read_flag(reader, flags, item, header);
	}
}

/* One group for each scope. */
static void add_groups(struct parser *parser, struct flags flags)
{
	unsigned int scopes = flags.scopes ? flags.scopes : 1U << LINK_LOCAL_SCOPE;

	for (unsigned int scope = 0; scope < 16; scope++) {
		flags.group.mgid[1] = (uint8_t)((flags.group.mgid[1] & 0xf0) | scope);
		if (scopes >> scope & 1 && !partition_add_group(parser->partition, &flags.group))
			complain(parser->reader, "more than %d groups in one partition",
				 MAX_PARTITION_GROUPS);
	}
}

/* An IP group takes its partition's P_Key, and must be like the broadcast group. */
static void add_ip_groups(struct parser *parser, struct flags flags)
{
	const struct group_setting usual = broadcast_group(DEFAULT_PKEY);
	const struct group_setting *header = &parser->flags.group;
	uint16_t pkey = parser->partition->pkey | PKEY_FULL;
	uint64_t given = get_be(flags.group.mgid + 4, 2);
	bool any_partition = !given || !memcmp(flags.group.mgid, usual.mgid, sizeof(usual.mgid));

	put_be(flags.group.mgid + 4, 2, pkey);
	if (!flags.group.qkey)
		flags.group.qkey = usual.qkey;
	if ((any_partition || given == pkey) && flags.group.mtu == header->mtu &&
	    flags.group.rate == header->rate)
		add_groups(parser, flags);
	else
		remark(parser->reader,
		       "skipped an IP group whose P_Key, mtu or rate is not its partition's");
}

static void read_group(struct parser *parser, const char *mgid, char *list)
{
	struct flags flags = parser->flags;

	flags.group.tclass = 0;
	read_flags(parser->reader, &flags, list, false);
	if (inet_pton(AF_INET6, mgid, flags.group.mgid) != 1 || flags.group.mgid[0] != 0xff) {
		remark(parser->reader, "skipped '%.64s', which is not a multicast GID", mgid);
		return;
	}
	uint64_t signature = get_be(flags.group.mgid + 2, 2);
	if (signature == IPV4_SIGNATURE || signature == IPV6_SIGNATURE)
		add_ip_groups(parser, flags);
	else
		add_groups(parser, flags);
}

/* A rule with no P_Key adds to the partition of that name, or else gets the lowest free key. */
static struct partition *partition_by_name(struct parser *parser, const char *name)
{
	struct config *config = parser->config;

	if (!strcasecmp(name, "default"))
		return config->partitions;
	for (size_t i = 0; i < config->partition_count; i++)
		if (!strcmp(config->partitions[i].name, name))
			return &config->partitions[i];
	if (config->partition_count == MAX_PARTITIONS)
		return NULL;
	while (partition_find(config, ++parser->last_free_pkey))
		continue;
	parser->free_pkey[config->partition_count] = true;
	return partition_get(config, parser->last_free_pkey, name);
}

static struct partition *read_identity(struct parser *parser, struct item item)
{
	bool bare_key = !item.value && isdigit((unsigned char)*item.name);
	const char *name = bare_key ? "" : item.name, *key = bare_key ? item.name : item.value;
	uint64_t pkey = 0;

	if (key && (!text_c_number(key, &pkey) || pkey > UINT16_MAX)) {
		complain(parser->reader, "a P_Key is a number up to 0xffff, not '%.64s'", key);
		return NULL;
	}
	struct partition *partition = pkey & DEFAULT_PKEY
					      ? partition_get(parser->config, (uint16_t)pkey, name)
					      : partition_by_name(parser, name);
	if (!partition)
		complain(parser->reader, "more than %d partitions", MAX_PARTITIONS);
	else if (pkey & DEFAULT_PKEY && parser->free_pkey[partition - parser->config->partitions] &&
		 strcmp(partition->name, name) != 0)
		complain(parser->reader,
			 "P_Key 0x%04x already went to %s, which names none; give that its own",
			 partition->pkey, partition->name);
	return partition;
}

static void read_header(struct parser *parser, char *header)
{
	parser->partition = read_identity(parser, next_item(&header));
	parser->flags = (struct flags){ .group = broadcast_group(DEFAULT_PKEY) };
	parser->flags.group.qkey = 0;
	read_flags(parser->reader, &parser->flags, header, true);
	if (!parser->partition)
		return;
	parser->partition->sl = parser->flags.group.sl;
	parser->partition->line = parser->reader->line;
	if (parser->flags.ipoib)
		add_ip_groups(parser, parser->flags);
}

static void read_member(struct parser *parser, struct item item)
{
	static const char *const words[] = { "ALL",         "ALL_CAS", "ALL_SWITCHES",
					     "ALL_ROUTERS", "SELF",    [MEMBER_PORT] = "NONE" };
	struct config *config = parser->config;
	struct suggestion near = { .typed = item.name };
	int word = isdigit((unsigned char)*item.name) ? -1 : find_word(&near, words, COUNT(words));
	struct member member = {
		.kind = word < 0 ? MEMBER_PORT : word,
		.rank = (uint32_t)config->member_count, /* the last mention counts */
		.line = parser->reader->line,
		.full = parser->flags.full,
		.index0 = parser->flags.index0,
	};

	if (word < 0 && (!text_c_number(item.name, &member.guid) || !member.guid))
		complain(parser->reader,
			 "a member is a port GUID with 0x, ALL, SELF or the like, not '%.64s'%s",
			 item.name, hint_of(&near).text);
	else if (item.value)
		read_fullness(parser->reader, item.value, &member.full);
	if (parser->partition && word != MEMBER_PORT) {
		member.partition = (uint16_t)(parser->partition - config->partitions);
		*APPEND(config->members, config->member_count) = member;
	}
}

static void read_members(struct parser *parser, char *list)
{
	while (list) {
		struct item item = next_item(&list);

		if (!strcasecmp(item.name, "mgid") && item.value) {
			if (parser->partition)
				read_group(parser, item.value, list);
			return;
		}
		if (*item.name || item.value)
			read_member(parser, item);
	}
}

/* Whether text that should list members holds a header's ':', rather than an MGID's. */
static bool has_header(const char *text)
{
	const char *colon = strchr(text, ':'), *mgid = strcasestr(text, "mgid");

	return colon && (!mgid || mgid > colon);
}

/* The part of a line up to a ';' or the line's end. */
static void read_part(struct parser *parser, char *text)
{
	if (parser->in_rule && has_header(text)) {
		complain(parser->reader, "a ':' among the members; is the ';' before it missing?");
		parser->in_rule = false;
	}
	if (!parser->in_rule) {
		char *header = strsep(&text, ":");

		if (!text) {
			complain(parser->reader,
				 "a rule starts with NAME=PKEY, any flags and a ':', on one line");
			return;
		}
		read_header(parser, header);
		parser->in_rule = true;
	}
	read_members(parser, text);
}

void partitions_conf_read(struct reader *reader, struct config *config, const char *path)
{
	struct parser parser = { .reader = reader, .config = config };
	unsigned int errors = reader->errors;
	struct lines lines;

	if (!reader_open(reader, &lines, path))
		return;
	partition_get(config, DEFAULT_PKEY, "");
	for (char *line; (line = lines_next(&lines));) {
		reader->line = lines.number;
		line[strcspn(line, "#")] = '\0';
		while (line) {
			char *part = text_trim(strsep(&line, ";"));

			if (*part)
				read_part(&parser, part);
			parser.in_rule &= !line;
		}
	}
	lines_close(&lines);
	members_sort(config);
	reader->line = 0;
	if (reader->errors > errors)
		return;
	if (parser.partition)
		partitions_review(reader, config);
	else
		complain(reader,
			 "no rule; for an open fabric write Default=0x7fff, ipoib : ALL=full;");
}
