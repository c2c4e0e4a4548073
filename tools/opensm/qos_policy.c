/* Reads qos-policy.conf: its qos-levels, qos-match-rules and qos-ulps. */
#include "tools/opensm/qos_policy.h"

#include <string.h>

#include "sm/base/index.h"
#include "sm/base/memory.h"
#include "sm/config/config.h"
#include "tools/input/scan.h"
#include "tools/opensm/losses.h"

enum { MOST_CLAUSES = 4096, MOST_RANGES = 4096 };

/* A protocol's service ID is one of these plus a port number. */
enum { SDP_SERVICES = 0x10000, RDMA_CM_SERVICES = 0x1060000, RDS_PORT = 18634, ISER_PORT = 3260 };

enum block { OUTSIDE, LEVEL, RULE, ULPS, IGNORED };

/* A qos-level, a qos-match-rule or a line of qos-ulps. Its text is inside the file's. */
struct clause {
	enum block block;
	unsigned int line;
	const char *level; /* the name that it has or uses */
	int sl;
	const char *unsupported; /* the first keyword that classes have no match for */
	struct qos_rule *ranges;
	size_t range_count;
};

struct parser {
	struct reader *reader;
	struct opensm_conf *conf;
	struct qos_policy *policy;
	struct clause *list;
	size_t count, ranges;
	enum block block;
	const char *opener; /* the keyword that began the block */
};

static struct clause *begin_clause(struct parser *parser)
{
	struct clause *clause = APPEND(parser->list, parser->count);

	*clause = (struct clause){ parser->block, parser->reader->line, .sl = NO_SL };
	return clause;
}

static void add_range(struct parser *parser, enum qos_match match, uint64_t first, uint64_t last)
{
	struct clause *clause = &parser->list[parser->count - 1];

	if (clause->range_count && clause->ranges->match != match)
		clause->unsupported = "service-id and pkey together";
	if (parser->ranges++ == MOST_RANGES)
		complain(parser->reader, "more than %d ranges", MOST_RANGES);
	*APPEND(clause->ranges, clause->range_count) =
		(struct qos_rule){ match, first, last, .line = clause->line };
}

/* "7, 0x10-0x1f". Each number is at most `most`, and is added to `base`. */
static void read_ranges(struct parser *parser, char *list, enum qos_match match, uint64_t base,
			uint64_t most)
{
	for (char *high; (high = strsep(&list, ","));) {
		const char *low = text_trim(strsep(&high, "-"));
		uint64_t a, b;

		if (!text_c_number(low, &a) || !text_c_number(high ? text_trim(high) : low, &b) ||
		    a > most || b > most) {
			complain(parser->reader, "expected numbers or ranges LOW-HIGH%s",
				 most == UINT16_MAX ? ", up to 65535" : "");
			return;
		}
		add_range(parser, match, base + (a < b ? a : b), base + (a < b ? b : a));
	}
}

static int read_sl(struct reader *reader, const char *text)
{
	uint64_t sl;

	if (text_c_number(text, &sl) && sl < SL_COUNT)
		return (int)sl;
	complain(reader, "an SL is a number from 0 to 15, not '%.64s'", text);
	return NO_SL;
}

/* The one of `words`, which ends with NULL, that the text is; or NULL. */
static const char *one_of(const char *text, const char *const *words)
{
	while (*words && !text_same_name(text, *words))
		words++;
	return *words;
}

/* "key: value", in a qos-level or a qos-match-rule. */
static void read_field(struct parser *parser, const char *key, char *value)
{
	static const char *const limits[] = { "mtu-limit", "rate-limit", "packet-life",
					      "path-bits", "pkey",       NULL };
	static const char *const criteria[] = { "source", "destination", "qos-class", NULL };
	struct clause *clause = &parser->list[parser->count - 1];
	bool in_level = parser->block == LEVEL;
	const char *unsupported = one_of(key, in_level ? limits : criteria);

	if (unsupported)
		clause->unsupported = clause->unsupported ? clause->unsupported : unsupported;
	else if (text_same_name(key, in_level ? "name" : "qos-level-name"))
		clause->level = text_unquote(value);
	else if (in_level && text_same_name(key, "sl"))
		clause->sl = read_sl(parser->reader, value);
	else if (!in_level && text_same_name(key, "service-id"))
		read_ranges(parser, value, MATCH_SERVICE, 0, UINT64_MAX);
	else if (!in_level && text_same_name(key, "pkey"))
		read_ranges(parser, value, MATCH_PKEY, 0, UINT16_MAX);
	else if (!text_same_name(key, "use"))
		complain(parser->reader, "a %s has no '%.64s'", parser->opener, key);
}

/* What follows the protocol and its comma: "port-num 900", "pkey 0x1" and the like. */
static bool read_criterion(struct parser *parser, char *at, uint64_t services)
{
	if (services && take_word(&at, "port-num"))
		read_ranges(parser, at, MATCH_SERVICE, services, UINT16_MAX);
	else if (take_word(&at, "service-id"))
		read_ranges(parser, at, MATCH_SERVICE, 0, UINT64_MAX);
	else if (take_word(&at, "pkey"))
		read_ranges(parser, at, MATCH_PKEY, 0, UINT16_MAX);
	else if (strcasestr(at, "-port-guid"))
		parser->list[parser->count - 1].unsupported = "port GUID";
	else
		return false;
	return true;
}

/* "iser, port-num 900 : 3" */
static void read_ulp(struct parser *parser, char *criterion, const char *sl)
{
	static const struct {
		const char *name;
		uint64_t services;
		struct qos_rule alone; /* what it matches with no criterion, if anything */
	} protocols[] = {
		{ "sdp", SDP_SERVICES, { MATCH_SERVICE, .first = 0, .last = UINT16_MAX } },
		{ "rds", RDMA_CM_SERVICES, { MATCH_SERVICE, .first = RDS_PORT, .last = RDS_PORT } },
		{ "iser",
		  RDMA_CM_SERVICES,
		  { MATCH_SERVICE, .first = ISER_PORT, .last = ISER_PORT } },
		{ "ipoib", 0, { MATCH_PKEY, .first = DEFAULT_PKEY, .last = DEFAULT_PKEY } },
		{ .name = "srp" },
		{ .name = "any" },
	};
	struct clause *clause = begin_clause(parser);
	const char *name = text_trim(strsep(&criterion, ","));

	clause->sl = read_sl(parser->reader, sl);
	if (!criterion && text_same_name(name, "default")) {
		parser->policy->default_sl = clause->sl;
		parser->policy->default_line = clause->line;
		return;
	}
	for (size_t i = 0; i < COUNT(protocols); i++) {
		const struct qos_rule *alone = &protocols[i].alone;
		uint64_t base = protocols[i].services;

		if (!text_same_name(name, protocols[i].name))
			continue;
		if (!criterion && alone->last)
			add_range(parser, alone->match, base + alone->first, base + alone->last);
		else if (!criterion || !read_criterion(parser, criterion, base))
			complain(parser->reader,
				 "%s takes a comma, and then a port-num, service-id, pkey or port "
				 "GUID that fits it",
				 protocols[i].name);
		return;
	}
	complain(parser->reader, "expected default, sdp, rds, iser, ipoib, srp or any, not '%.64s'",
		 name);
}

static bool is_end_of(const char *line, const char *opener)
{
	return !strncasecmp(line, "end-", strlen("end-")) &&
	       text_same_name(line + strlen("end-"), opener);
}

/* OpenSM itself ignores qos-setup, and port groups matter only to rules that are not carried. */
static void read_opener(struct parser *parser, const char *line)
{
	static const struct {
		const char *word;
		enum block block;
	} openers[] = {
		{ "qos-level", LEVEL },         { "qos-match-rule", RULE },
		{ "qos-ulps", ULPS },           { "port-groups", IGNORED },
		{ "qos-setup", IGNORED },       { "qos-levels", OUTSIDE },
		{ "qos-match-rules", OUTSIDE },
	};

	for (size_t i = 0; i < COUNT(openers); i++) {
		if (openers[i].block == OUTSIDE && is_end_of(line, openers[i].word))
			return;
		if (!text_same_name(line, openers[i].word))
			continue;
		parser->block = openers[i].block;
		parser->opener = openers[i].word;
		if (parser->block == LEVEL || parser->block == RULE)
			begin_clause(parser);
		return;
	}
	/* A shell's prompt may have been saved along with the file. */
	if (parser->opener || !strpbrk(line, "@$"))
		complain(parser->reader, "expected a section such as qos-ulps, not '%.64s'", line);
}

static void read_line(struct parser *parser, char *line)
{
	if (parser->block == OUTSIDE) {
		read_opener(parser, line);
	} else if (is_end_of(line, parser->opener)) {
		parser->block = OUTSIDE;
	} else if (parser->block != IGNORED) {
		char *key = text_trim(strsep(&line, ":"));

		if (!line)
			complain(parser->reader, "expected a ':' in this line, or end-%s before it",
				 parser->opener);
		else if (parser->block == ULPS)
			read_ulp(parser, key, text_trim(line));
		else
			read_field(parser, key, text_trim(line));
	}
}

static const struct clause *level_named(const struct parser *parser, const char *name)
{
	for (size_t i = 0; name && i < parser->count; i++)
		if (parser->list[i].block == LEVEL && parser->list[i].level &&
		    !strcasecmp(parser->list[i].level, name))
			return &parser->list[i];
	return NULL;
}

static int by_first(const void *a, const void *b)
{
	return compare_u64(((const struct qos_rule *)a)->first,
			   ((const struct qos_rule *)b)->first);
}

/* The first rule that matches counts, so this one gets only the gaps between the earlier spans. */
static void add_spans(struct qos_policy *policy, struct qos_rule rest)
{
	bool has_rest = true;

	for (size_t i = 0, earlier = policy->span_count; has_rest && i < earlier; i++) {
		struct qos_rule taken = policy->spans[i], gap = rest;

		if (taken.last < rest.first || taken.first > rest.last)
			continue;
		gap.last = taken.first - 1;
		if (taken.first > rest.first)
			*APPEND(policy->spans, policy->span_count) = gap;
		has_rest = taken.last < rest.last;
		rest.first = taken.last + 1;
	}
	if (has_rest)
		*APPEND(policy->spans, policy->span_count) = rest;
	sort(policy->spans, policy->span_count, sizeof(*policy->spans), by_first);
}

/* To ibsmd a service's SL always outranks a partition's, whatever their order. */
static void note_precedence(struct parser *parser, const struct qos_rule *service)
{
	const struct qos_policy *policy = parser->policy;

	for (size_t i = 0; service->sl != NO_SL && i < policy->count; i++) {
		if (policy->rules[i].match == MATCH_PKEY && policy->rules[i].sl != service->sl) {
			opensm_lose(parser->conf, policy->name, service->line,
				    "These services get SL %d in every partition, though the P_Key "
				    "rule on line %u comes first.",
				    service->sl, policy->rules[i].line);
			return;
		}
	}
}

static void take_rule(struct parser *parser, const struct clause *clause)
{
	const struct clause *level =
		clause->block == RULE ? level_named(parser, clause->level) : clause;
	struct qos_policy *policy = parser->policy;

	parser->reader->line = clause->line;
	if (!level) {
		complain(parser->reader, "this rule's qos-level-name is that of no qos-level");
		return;
	}
	if (clause->unsupported) {
		opensm_lose(
			parser->conf, policy->name, clause->line,
			"The rule that chooses paths by %s will not apply, as ibsmd gives an SL "
			"only to a service ID or a partition.",
			clause->unsupported);
		return;
	}
	for (size_t i = 0; i < clause->range_count; i++) {
		struct qos_rule rule = clause->ranges[i];

		rule.sl = level->sl;
		if (rule.match == MATCH_SERVICE) {
			note_precedence(parser, &rule);
			add_spans(policy, rule);
		}
		*APPEND(policy->rules, policy->count) = rule;
	}
}

/* OpenSM tries all of qos-match-rules before qos-ulps, and prefers the level named DEFAULT. */
static void take_clauses(struct parser *parser)
{
	const struct clause *fallback = level_named(parser, "DEFAULT");

	if (fallback) {
		parser->policy->default_sl = fallback->sl;
		parser->policy->default_line = fallback->line;
	}
	for (enum block block = LEVEL; block <= ULPS; block++) {
		for (size_t i = 0; i < parser->count; i++) {
			const struct clause *clause = &parser->list[i];

			if (clause->block == block && block != LEVEL)
				take_rule(parser, clause);
			else if (clause->block == block && clause->unsupported)
				opensm_lose(parser->conf, parser->policy->name, clause->line,
					    "Of this QoS level only the SL will apply, and not "
					    "limits such as its %s.",
					    clause->unsupported);
		}
	}
}

void qos_policy_read(struct qos_policy *policy, struct reader *reader, struct opensm_conf *conf,
		     const char *path)
{
	struct parser parser = { reader, conf, policy, .block = OUTSIDE };
	struct lines lines;

	policy->name = basename(path);
	if (!reader_open(reader, &lines, path))
		return;
	for (char *line; !reader->errors && (line = reader_next_line(reader, &lines));) {
		line[strcspn(line, "#")] = '\0';
		if (parser.count == MOST_CLAUSES)
			complain(reader, "more than %d levels and rules", MOST_CLAUSES);
		else if (*(line = text_trim(line)))
			read_line(&parser, line);
	}
	reader->line = lines.number;
	if (!reader->errors && parser.block != OUTSIDE)
		complain(reader, "end-%s is missing; is the file cut short?", parser.opener);
	if (!reader->errors)
		take_clauses(&parser);
	for (size_t i = 0; i < parser.count; i++)
		free(parser.list[i].ranges);
	free(parser.list);
	lines_close(&lines);
}

void qos_policy_free(struct qos_policy *policy)
{
	free(policy->rules);
	free(policy->spans);
}

static bool covers(const struct qos_rule *rule, uint64_t number)
{
	return rule->first <= number && number <= rule->last;
}

const struct qos_rule *qos_policy_rule_for(const struct qos_policy *policy, uint16_t pkey)
{
	for (size_t i = 0; i < policy->count; i++)
		if (policy->rules[i].match == MATCH_PKEY &&
		    (covers(&policy->rules[i], pkey) ||
		     covers(&policy->rules[i], pkey | PKEY_FULL)))
			return &policy->rules[i];
	return NULL;
}
