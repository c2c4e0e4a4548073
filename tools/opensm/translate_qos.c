/* Turns OpenSM's SL-to-VL map, arbitration weights, high limit and QoS policy into classes. */
#include "tools/opensm/translate_qos.h"

#include <inttypes.h>
#include <string.h>

#include "sm/base/memory.h"
#include "tools/opensm/losses.h"

enum { DROPPING_VL = 15, NO_HIGH_LIMIT = 255, MOST_WEIGHTS = 64 };
enum priority { LOW, HIGH };

struct lane {
	unsigned int sls; /* a bit for each */
	unsigned int weight[2]; /* by priority */
	unsigned int share;
	const struct qos_rule *leader; /* the first that gives services one of its SLs */
};

static const struct opensm_entry default_map = { .value = "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,7" };
static const struct opensm_entry default_weights[] = {
	[LOW].value = "1:4,2:4,3:4,4:4,5:4,6:4,7:4,8:4,9:4,10:4,11:4,12:4,13:4,14:4",
	[HIGH].value = "0:4",
};

static struct opensm_entry *take_prefixed(struct opensm_conf *conf, const char *prefix,
					  const char *name)
{
	char key[32];

	snprintf(key, sizeof(key), "%s%s", prefix, name);
	return opensm_take(conf, key);
}

/*
 * Switch ports are where links are shared, so their setting is the one that is carried. Those for
 * other kinds of port count as carried if they say the same.
 */
static struct opensm_entry *take_qos(struct opensm_conf *conf, const char *name)
{
	static const char *const others[] = { "qos_", "qos_ca_", "qos_sw0_", "qos_rtr_" };
	struct opensm_entry *chosen = take_prefixed(conf, "qos_swe_", name);

	if (!chosen)
		chosen = take_prefixed(conf, "qos_", name);
	for (size_t i = 0; i < COUNT(others); i++) {
		struct opensm_entry *entry = take_prefixed(conf, others[i], name);

		if (entry)
			entry->carried = chosen && !strcmp(entry->value, chosen->value);
	}
	return chosen;
}

/* OpenSM counts round again from VL 0 past the last lane. A `max_vls` of 0 is no limit. */
static unsigned int lane_within(unsigned int vl, unsigned int max_vls)
{
	return max_vls && vl < DROPPING_VL ? vl % max_vls : vl;
}

static void read_map(struct opensm_conf *conf, unsigned int max_vls, struct lane *lanes)
{
	struct opensm_entry *entry = take_qos(conf, "sl2vl");
	unsigned int map[SL_COUNT] = { 0 };

	opensm_read_list(conf, entry ? entry : &default_map, DROPPING_VL, map, SL_COUNT);
	for (unsigned int sl = 0; sl < SL_COUNT; sl++) {
		if (entry && map[sl] == DROPPING_VL)
			entry->carried = false;
		lanes[lane_within(map[sl], max_vls)].sls |= 1U << sl;
	}
}

/* Pairs of VL:WEIGHT. Returns the sum of the weights of the lanes in use. */
static unsigned int read_weights(struct opensm_conf *conf, unsigned int max_vls, struct lane *lanes,
				 enum priority priority)
{
	const struct opensm_entry *entry =
		take_qos(conf, priority == HIGH ? "vlarb_high" : "vlarb_low");
	unsigned int list[2 * MOST_WEIGHTS], total = 0;
	size_t count = opensm_read_list(conf, entry ? entry : &default_weights[priority], UINT8_MAX,
					list, COUNT(list));

	for (size_t i = 0; i + 1 < count; i += 2) {
		unsigned int vl = lane_within(list[i], max_vls), weight = list[i + 1];

		if (vl < DROPPING_VL && lanes[vl].sls) {
			lanes[vl].weight[priority] += weight;
			total += weight;
		}
	}
	return total;
}

/* The high table sends up to its limit in packets of 4 KiB, and at least one, for each low one. */
static unsigned int high_table_share(struct opensm_conf *conf, unsigned int low_total,
				     unsigned int high_total)
{
	const struct opensm_entry *entry = take_qos(conf, "high_limit");
	unsigned int limit = 0;

	if (entry)
		opensm_read_list(conf, entry, NO_HIGH_LIMIT, &limit, 1);
	if (!high_total || !low_total)
		return high_total ? 100 : 0;
	return limit ? 100 * limit / (limit + 1) : 50;
}

static void work_out_shares(struct opensm_conf *conf, unsigned int max_vls, struct lane *lanes)
{
	unsigned int low_total = read_weights(conf, max_vls, lanes, LOW);
	unsigned int high_total = read_weights(conf, max_vls, lanes, HIGH);
	unsigned int high_share = high_table_share(conf, low_total, high_total);
	unsigned int sum = 0;
	struct lane *largest = lanes;

	for (struct lane *lane = lanes; lane < lanes + DROPPING_VL; lane++) {
		bool has_sl0 = lane->sls & 1;

		if (low_total)
			lane->share += (100 - high_share) * lane->weight[LOW] / low_total;
		if (high_total)
			lane->share += high_share * lane->weight[HIGH] / high_total;
		if (!lane->share && (lane->weight[LOW] || lane->weight[HIGH] || has_sl0))
			lane->share = 1;
		sum += lane->share;
		largest = lane->share > largest->share ? lane : largest;
	}
	/* If SL 0 was dropped, it needs a share now. */
	sum += lanes[DROPPING_VL].sls & 1;
	if (sum > 100)
		largest->share -= sum - 100;
}

/* A class gives all its services one SL, and an SL whose lane has no share is in no class. */
static void place_services(struct opensm_conf *conf, const struct qos_policy *policy,
			   struct lane *lanes)
{
	for (const struct qos_rule *rule = policy->rules; rule < policy->rules + policy->count;
	     rule++) {
		struct lane *lane = lanes;

		if (rule->match != MATCH_SERVICE || rule->sl == NO_SL)
			continue;
		while (!(lane->sls >> rule->sl & 1))
			lane++;
		if (!lane->leader)
			lane->leader = rule;
		if (!lane->share)
			opensm_lose(conf, policy->name, rule->line,
				    "These services get their partition's SL, as OpenSM gives SL "
				    "%d no lane with a weight.",
				    rule->sl);
		else if (lane->leader->sl != rule->sl)
			opensm_lose(conf, policy->name, rule->line,
				    "These services get SL %d in place of SL %d, which shares its "
				    "lane.",
				    lane->leader->sl, rule->sl);
	}
}

static void write_services(const struct qos_policy *policy, const struct lane *lane, FILE *out)
{
	for (size_t i = 0; i < policy->span_count; i++) {
		const struct qos_rule *span = &policy->spans[i];

		if (span->sl == NO_SL || !(lane->sls >> span->sl & 1))
			continue;
		fprintf(out, "services = 0x%" PRIx64, span->first);
		if (span->last > span->first)
			fprintf(out, "-0x%" PRIx64, span->last);
		fputc('\n', out);
	}
}

/* The SL that comes first is the one that its services get. */
static void write_class(const struct qos_policy *policy, const struct lane *lane, unsigned int vl,
			FILE *out)
{
	int first = lane->leader ? lane->leader->sl : ffs((int)lane->sls) - 1;

	fprintf(out, "[class vl%u]\nsl = %d", vl, first);
	for (int sl = 0; sl < SL_COUNT; sl++)
		if (sl != first && lane->sls >> sl & 1)
			fprintf(out, " %d", sl);
	fprintf(out, "\nshare = %u\n%s", lane->share,
		lane->weight[HIGH] ? "priority = high\n" : "");
	write_services(policy, lane, out);
}

/* With no partitions.conf the fabric is open. That file is shared with OpenSM, so it is not edited.
 */
static void carry_partition_sls(struct opensm_conf *conf, const struct partition_set *set,
				const struct qos_policy *policy, FILE *out)
{
	const struct qos_rule *rule = qos_policy_rule_for(policy, DEFAULT_PKEY);
	int sl = rule ? rule->sl : policy->default_sl;

	if (!set && sl > 0)
		fprintf(out, "\n[partition default]\nfull = all\nsl = %d\n", sl);
	for (size_t i = 0; set && i < set->count; i++) {
		const struct partition *partition = &set->list[i];

		rule = qos_policy_rule_for(policy, partition->pkey);
		sl = rule ? rule->sl : policy->default_sl;
		if (sl != NO_SL && sl != partition->sl)
			opensm_lose(conf, policy->name, rule ? rule->line : policy->default_line,
				    "Paths in partition %s get SL %u in place of SL %d, unless you "
				    "give it sl=%d in partitions.conf.",
				    partition->name, partition->sl, sl, sl);
	}
}

void opensm_translate_qos(struct opensm_conf *conf, const struct config *config,
			  const struct qos_policy *policy, FILE *out)
{
	struct lane lanes[DROPPING_VL + 1] = { 0 };

	read_map(conf, config->max_vls, lanes);
	work_out_shares(conf, config->max_vls, lanes);
	place_services(conf, policy, lanes);
	fputs("\n# The shares are the nearest to OpenSM's weights and high limit. An SL that OpenSM\n"
	      "# drops, or whose lane has no weight, travels with SL 0.\n",
	      out);
	for (unsigned int vl = 0; vl < DROPPING_VL; vl++)
		if (lanes[vl].share)
			write_class(policy, &lanes[vl], vl, out);
	carry_partition_sls(conf, config->partitions, policy, out);
}
