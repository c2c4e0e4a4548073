/*
 * Reads OpenSM's partitions.conf: "NAME=PKEY, FLAG, ... : MEMBER, ... ;". A valid file means what
 * it means to OpenSM. Where OpenSM would guess, or ignore the file, this reports an error.
 */
#include "sm/config/opensm_partitions.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <search.h>

#include "mad/speed.h"
#include "sm/base/memory.h"
#include "sm/config/syntax/reader.h"

enum { LINK_LOCAL_SCOPE = 2, SCOPE_COUNT = 16, IPOIB_HEADER = 4 };
enum { LARGEST_MTU_CODE = 5, LARGEST_RATE_CODE = 25 };

/* What a rule's header, or an mgid line, says. */
struct flags {
	struct group_setting group;
	uint16_t scopes; /* a bit for each */
	bool ipoib, index0, full;
};

/* How a partition was first written. */
struct origin {
	const char *name; /* uncut, inside the file's text */
	bool pkey_chosen; /* by us, as the rule names none */
};

struct parser {
	struct reader *reader;
	struct partition_set *set;
	struct origin origins[MAX_PARTITIONS]; /* by index in the set */
	uint16_t last_chosen_pkey;

	/* Trees for tsearch, as a generated file may repeat a name or a group a million times. */
	void *origins_by_name, *groups_seen;

	/* The rule that is being read, or else the last one. */
	struct partition *partition; /* NULL if its header is wrong */
	struct flags flags;
	bool in_rule;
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
	struct suggestion near = { .typed = text };
	int word = find_word(&near, words, COUNT(words));

	*full = word > 0;
	if (word < 0)
		complain(reader, "expected full, limited or both, not '%.64s'%s", near.typed,
			 did_you_mean(&near).text);
}

/* A word that is cut short means the first that it fits. Those from IPOIB on are for headers. */
enum flag { MTU, RATE, SCOPE, Q_KEY, TCLASS, SL, FLOW_LABEL, IPOIB, DEFMEMBER, INDX0 };

static const char *const flag_names[] = {
	"mtu", "rate", "scope", "Q_Key", "TClass", "sl", "FlowLabel", "ipoib", "defmember", "indx0",
};

/* The code that stands for "4096" or "4K" bytes, or for "100" or "100G" Gb/s; or else 0. */
static unsigned int code_meant(enum flag flag, const char *text)
{
	char *unit;
	double amount = strtod(text, &unit);
	double bytes = tolower((unsigned char)*unit) == 'k' ? 1024 * amount : amount;

	/* IPoIB's own MTU is 4 bytes less, and people write that too. */
	for (unsigned int code = 1; flag == MTU && code <= LARGEST_MTU_CODE; code++)
		if (bytes == 128 << code || bytes == (128 << code) - IPOIB_HEADER)
			return code;
	for (unsigned int code = 2; flag == RATE && code <= LARGEST_RATE_CODE; code++)
		if (1000 * amount == rate_code_mbps(code))
			return code;
	return 0;
}

static struct hint code_hint(enum flag flag, const char *text)
{
	unsigned int code = code_meant(flag, text);
	struct hint hint = { "" };

	if (code && flag == MTU)
		snprintf(hint.text, sizeof(hint.text), "; for %u bytes write mtu=%u", 128U << code,
			 code);
	else if (code)
		snprintf(hint.text, sizeof(hint.text), "; for %g Gb/s write rate=%u",
			 rate_code_mbps(code) / 1000.0, code);
	else if (flag == MTU)
		hint = (struct hint){ "; they stand for 256, 512, 1024, 2048 and 4096 bytes" };
	else if (flag == RATE)
		hint = (struct hint){
			"; 3 is 10 Gb/s, 7 is 40, 12 is 56, 16 is 100, 17 is 200 and 21 is 400"
		};
	return hint;
}

/* A few codes are also speeds, and read as codes they may keep every host out of the group. */
static void set_rate(struct reader *reader, struct flags *flags, uint8_t code, const char *text)
{
	flags->group.rate = code;
	if (code_meant(RATE, text) && rate_code_mbps(code) > 1000U * code)
		remark(reader, "rate=%u is a code, and means %g Gb/s%s", code,
		       rate_code_mbps(code) / 1000.0, code_hint(RATE, text).text);
}

static void read_group_flag(struct reader *reader, struct flags *flags, enum flag flag,
			    const char *text)
{
	static const struct {
		uint32_t least, most;
	} ranges[] = {
		[MTU] = { 1, LARGEST_MTU_CODE },
		[RATE] = { 2, LARGEST_RATE_CODE },
		[SCOPE] = { 1, 15 },
		[Q_KEY] = { 0, UINT32_MAX },
		[TCLASS] = { 0, 255 },
		[SL] = { 0, 15 },
		[FLOW_LABEL] = { 0, 0xfffff },
	};
	uint64_t value;

	if (!text_c_number(text, &value) || value < ranges[flag].least || value > ranges[flag].most)
		complain(reader, "%s must be a %s from %u to %u, not '%.64s'%s", flag_names[flag],
			 flag == MTU || flag == RATE ? "code" : "number", ranges[flag].least,
			 ranges[flag].most, text, code_hint(flag, text).text);
	else if (flag == MTU)
		flags->group.mtu = (uint8_t)value;
	else if (flag == RATE)
		set_rate(reader, flags, (uint8_t)value, text);
	else if (flag == SCOPE)
		flags->scopes |= 1U << value;
	else if (flag == Q_KEY)
		flags->group.qkey = (uint32_t)value;
	else if (flag == TCLASS)
		flags->group.tclass = (uint8_t)value;
	else if (flag == SL)
		flags->group.sl = (uint8_t)value;
	else
		flags->group.flow_label = (uint32_t)value;
}

static void read_flag(struct reader *reader, struct flags *flags, struct item item, bool header)
{
	struct suggestion near = { .typed = item.name };
	int flag = find_word(&near, flag_names, header ? COUNT(flag_names) : IPOIB);
	const char *value = item.value ? item.value : "";

	if (flag < 0)
		complain(reader, "unknown flag '%.64s'%s", item.name, did_you_mean(&near).text);
	else if (flag < IPOIB)
		read_group_flag(reader, flags, flag, value);
	else if (flag == DEFMEMBER)
		read_fullness(reader, value, &flags->full);
	else if (item.value)
		complain(reader, "%s takes no value", flag_names[flag]);
	else if (flag == IPOIB)
		flags->ipoib = true;
	else
		flags->index0 = true;
}

static void read_flags(struct reader *reader, struct flags *flags, char *list, bool header)
{
	while (list && !reader_gave_up(reader)) {
		struct item item = next_item(&list);

		if (*item.name || item.value)
			read_flag(reader, flags, item, header);
	}
}

struct group_identity {
	uint8_t mgid[16];
	uint16_t pkey;
};

static int by_identity(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct group_identity));
}

/* A group that is there already keeps its settings. */
static void add_group(struct parser *parser, const struct group_setting *group)
{
	struct partition *partition = parser->partition;
	struct group_identity identity = { .pkey = partition->pkey };

	memcpy(identity.mgid, group->mgid, sizeof(identity.mgid));
	if (tfind(&identity, &parser->groups_seen, by_identity))
		return;
	if (partition->group_count == MAX_PARTITION_GROUPS) {
		complain(parser->reader, "more than %d groups in one partition",
			 MAX_PARTITION_GROUPS);
		return;
	}
	or_die(tsearch(duplicate(&identity, sizeof(identity)), &parser->groups_seen, by_identity));
	*APPEND(partition->groups, partition->group_count) = *group;
}

/* One for each scope. */
static void add_groups(struct parser *parser, struct flags flags)
{
	unsigned int scopes = flags.scopes ? flags.scopes : 1U << LINK_LOCAL_SCOPE;

	for (unsigned int scope = 0; scope < SCOPE_COUNT; scope++) {
		flags.group.mgid[1] = (uint8_t)((flags.group.mgid[1] & 0xf0) | scope);
		if (scopes >> scope & 1)
			add_group(parser, &flags.group);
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
		flags.group.qkey = IPOIB_QKEY;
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

	flags.group.tclass = 0; /* the one flag that is not taken from the header */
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

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct origin *)a)->name, ((const struct origin *)b)->name);
}

/* A rule with no P_Key adds to the first partition of that name. 0 if there is none. */
static uint16_t pkey_of_name(const struct parser *parser, const char *name)
{
	struct origin **found =
		tfind(&(struct origin){ .name = name }, &parser->origins_by_name, by_name);

	if (!strcasecmp(name, "default"))
		return DEFAULT_PKEY;
	return found ? parser->set->list[*found - parser->origins].pkey : 0;
}

/* With no P_Key it gets the lowest that is free. */
static struct partition *add_partition(struct parser *parser, const char *name, uint16_t pkey)
{
	struct partition_set *set = parser->set;

	if (set->count == MAX_PARTITIONS) {
		complain(parser->reader, "more than %d partitions", MAX_PARTITIONS);
		return NULL;
	}
	parser->origins[set->count] = (struct origin){ name, .pkey_chosen = !pkey };
	if (*name)
		or_die(tsearch(&parser->origins[set->count], &parser->origins_by_name, by_name));
	while (!pkey || partitions_find(set, pkey))
		pkey = ++parser->last_chosen_pkey;
	return partitions_get(set, pkey, name);
}

/* "NAME=PKEY", or either alone. NULL after a complaint that leaves no partition. */
static struct partition *read_partition(struct parser *parser, struct item item)
{
	bool bare_key = !item.value && isdigit((unsigned char)*item.name);
	const char *name = bare_key ? "" : item.name;
	const char *key = bare_key ? item.name : item.value;
	uint64_t number = 0;

	if (key && (!text_c_number(key, &number) || number > UINT16_MAX)) {
		complain(parser->reader, "a P_Key is a number up to 0xffff, not '%.64s'", key);
		return NULL;
	}
	uint16_t pkey = pkey_base((uint16_t)number);
	struct partition *partition =
		partitions_find(parser->set, pkey ? pkey : pkey_of_name(parser, name));

	if (!partition)
		return add_partition(parser, name, pkey);
	const struct origin *origin = &parser->origins[partition - parser->set->list];

	if (origin->pkey_chosen && (!*name || strcmp(origin->name, name) != 0))
		complain(parser->reader,
			 "P_Key 0x%04x already went to %s, which names none; give that its own",
			 partition->pkey, partition->name);
	return partition;
}

static void read_header(struct parser *parser, char *header)
{
	parser->partition = read_partition(parser, next_item(&header));
	parser->flags = (struct flags){ .group = broadcast_group(DEFAULT_PKEY) };
	parser->flags.group.qkey = 0; /* only IP groups have one by default */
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
	struct suggestion near = { .typed = item.name };
	int word = isdigit((unsigned char)*item.name)
			   ? -1
			   : find_word(&near, opensm_member_words, COUNT(opensm_member_words));
	bool nobody = word == MEMBER_PORT; /* NONE */
	struct partition_member member = {
		.kind = word < 0 ? MEMBER_PORT : word,
		.rank = (uint32_t)parser->set->member_count, /* the last mention counts */
		.line = parser->reader->line,
		.full = parser->flags.full,
		.index0 = parser->flags.index0,
	};

	if (names_virtual_ports(item.name)) {
		remark(parser->reader, VIRTUAL_PORTS_WORD " names no port, as " NO_VIRTUAL_PORTS);
		return;
	}
	if (word < 0 && (!text_c_number(item.name, &member.guid) || !member.guid))
		complain(parser->reader,
			 "a member is a port GUID with 0x, ALL, SELF or the like, not '%.64s'%s",
			 item.name, did_you_mean(&near).text);
	else if (item.value)
		read_fullness(parser->reader, item.value, &member.full);
	if (parser->partition && !nobody)
		partitions_add_member(parser->set, parser->partition, member);
}

/* An mgid takes the rest of the list as its flags. */
static void read_members(struct parser *parser, char *list)
{
	while (list && !reader_gave_up(parser->reader)) {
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

static void read_line(struct parser *parser, char *line)
{
	line[strcspn(line, "#")] = '\0';
	while (line && !reader_gave_up(parser->reader)) {
		char *part = text_trim(strsep(&line, ";"));
		bool semicolon_follows = line;

		if (*part)
			read_part(parser, part);
		if (semicolon_follows)
			parser->in_rule = false;
	}
}

static void free_trees(struct parser *parser)
{
	for (size_t i = 1; i < parser->set->count; i++)
		tdelete(&parser->origins[i], &parser->origins_by_name, by_name);
	tdestroy(parser->groups_seen, free);
}

struct partition_set *opensm_partitions_read(struct reader *reader, const char *path)
{
	struct parser parser = { .reader = reader };
	unsigned int errors = reader->errors;
	struct lines lines;

	if (!reader_open(reader, &lines, path))
		return NULL;
	if (reader_refuses_opensm_conf(reader, &lines, "rules such as NAME=PKEY : MEMBERS;")) {
		lines_close(&lines);
		return NULL;
	}
	parser.set = partitions_create();
	for (char *line; (line = reader_next_line(reader, &lines));)
		read_line(&parser, line);
	free_trees(&parser);
	lines_close(&lines);

	if (reader->errors == errors && !parser.partition)
		complain(reader,
			 "no rule; for an open fabric write Default=0x7fff, ipoib : ALL=full;");
	if (reader->errors > errors) {
		partitions_destroy(parser.set);
		return NULL;
	}
	partitions_finish_file(parser.set, reader);
	return parser.set;
}
