/*
 * Decides which policy is in force. What is not configured stays as the running fabric has it,
 * after a reload as after a takeover, so that leaving a setting out never opens anything up.
 */
#include "sm/policy/policy.h"

#include <inttypes.h>

#include "sm/policy/internal.h"

struct policy *policy_create(struct context *context)
{
	struct policy *policy = allocate(1, sizeof(*policy));

	policy->context = context;
	policy->fabric = &context->fabric;
	policy->found = default_partition_only(true);
	policy_follow_tenants(policy);
	policy->max_vls = LARGEST_VLS_CODE;
	return policy;
}

void policy_destroy(struct policy *policy)
{
	partitions_destroy(policy->kept);
	partitions_destroy(policy->tenants);
	partitions_destroy(policy->found);
	free(policy);
}

const struct partition_set *policy_base(const struct policy *policy)
{
	return policy_configured(policy) ? policy_configured(policy) : policy->found;
}

const struct partition *policy_partition_at(const struct policy *policy, size_t index)
{
	const struct partition_set *base = policy_base(policy);

	if (index < base->count)
		return &base->list[index];
	index -= base->count - 1;
	return index < policy->tenants->count ? &policy->tenants->list[index] : NULL;
}

void keys_in_set(const struct policy *policy, const struct partition_set *set,
		 const struct port *port, struct port_keys *keys)
{
	partitions_keys(set, port->guid, (enum member_kind)port->node->type,
			port == policy->fabric->local, keys);
}

void policy_keys(const struct policy *policy, const struct port *port, struct port_keys *keys)
{
	keys_in_set(policy, policy_base(policy), port, keys);
	if (policy->tenants->count > 1)
		member_add_keys(policy->context->intent, policy->tenants, port->guid, keys);
}

/* A replaced adapter falls out of its partitions, and a node GUID never gets in. */
static bool find_absent_members(const struct policy *policy, const struct partition_set *set,
				struct problem *problem)
{
	const struct partition_member *first = NULL;
	size_t absent = 0;

	/* They are sorted, and those that have no GUID come first. */
	for (size_t i = 1; i < set->member_count; i++) {
		const struct partition_member *member = &set->members[i];

		if (member->guid == member[-1].guid || fabric_port(policy->fabric, member->guid))
			continue;
		first = first ? first : member;
		absent++;
	}
	if (first)
		fail(problem,
		     "%zu listed port GUID%s not in the fabric, such as 0x%016" PRIx64
		     " of partition %s (line %u)%s",
		     absent, absent == 1 ? " is" : "s are", first->guid,
		     set->list[first->partition].name, first->line,
		     fabric_node(policy->fabric, first->guid) ? ", which is a node GUID" : "");
	return first;
}

/* Any running host with more than one lane will do. */
static void choose_qos_sample(struct policy *policy)
{
	FOR_EACH_NODE(node, policy->fabric) {
		FOR_EACH_CABLE_PORT(port, node) {
			if (is_attached(port) && is_live(port) &&
			    port_wanted_vls(policy, port) > 1) {
				policy->qos_sample = port->guid;
				return;
			}
		}
	}
}

void policy_report_found_qos(struct policy *policy, const struct port *port)
{
	if (policy->qos_reported)
		return;
	policy->qos_reported = true;
	report(policy->context, SEVERITY_WARNING, EVENT_POLICY,
	       "found QoS tables in use at %s and none configured, so they stay as they are, "
	       "but a device that restarts loses them: configure [class] sections",
	       port_label(port).text);
}

#define NO_CLASS_LEFT \
	"no [class] is left, so the QoS tables stay as they are: to undo them, configure [class default] with share = 100"
#define CONGESTION_IS_GONE \
	"[congestion] is gone, so its settings stay as they are: to turn it off, configure it with threshold = 0"
#define NO_PARTITION_LEFT \
	"no partition is left, so running ports keep their P_Keys: to open the fabric, configure [partition default] with full = all"

static void report_removals(struct policy *policy)
{
	if (policy->had_classes && !policy->context->config->class_count) {
		report(policy->context, SEVERITY_WARNING, EVENT_POLICY, NO_CLASS_LEFT);
		policy->qos_reported = true;
	}
	if (policy->had_congestion && !policy->context->config->congestion)
		report(policy->context, SEVERITY_WARNING, EVENT_POLICY, CONGESTION_IS_GONE);
	policy->had_classes = policy->context->config->class_count;
	policy->had_congestion = policy->context->config->congestion;
}

static void preview_keys(const struct policy *policy, const struct partition_set *set, FILE *out)
{
	struct key_changes changes = { 0 };
	struct port_keys before, after;

	FOR_EACH_NODE(node, policy->fabric) {
		FOR_EACH_PORT(port, node) {
			if (!is_attached(port))
				continue;
			keys_in_set(policy, policy_base(policy), port, &before);
			keys_in_set(policy, set, port, &after);
			key_changes_count(&changes, before.keys, before.count, after.keys,
					  after.count);
		}
	}
	for (struct key_change change; key_changes_take(&changes, &change);) {
		const struct partition_set *named = change.gained ? set : policy_base(policy);

		fprintf(out, "%u port%s would %s %s\n", change.ports, change.ports == 1 ? "" : "s",
			change.gained ? "gain" : "lose", key_description(named, change.key).text);
	}
}

void policy_preview(const struct policy *policy, const struct config *config, FILE *out)
{
	struct problem problem;

	if (config->partitions)
		preview_keys(policy, config->partitions, out);
	if (config->partitions && find_absent_members(policy, config->partitions, &problem))
		fprintf(out, "%s\n", problem.text);
	if (!config->partitions && policy_configured(policy))
		fputs(NO_PARTITION_LEFT "\n", out);
	if (policy->had_classes && !config->class_count)
		fputs(NO_CLASS_LEFT "\n", out);
	if (policy->had_congestion && !config->congestion)
		fputs(CONGESTION_IS_GONE "\n", out);
}

void policy_report_key_changes(struct policy *policy, struct key_changes *changes)
{
	for (struct key_change change; key_changes_take(changes, &change);) {
		const struct partition_set *set = policy_base(policy);

		if (!partitions_find(set, change.key))
			set = policy->tenants;
		report(policy->context, SEVERITY_INFO, EVENT_POLICY, "%u running port%s %s %s",
		       change.ports, change.ports == 1 ? "" : "s",
		       change.gained ? "gained" : "lost", key_description(set, change.key).text);
	}
}

void policy_choose(struct policy *policy)
{
	struct problem problem;

	report_removals(policy);
	report_classes_without_lanes(policy);
	choose_qos_sample(policy);
	if (!policy_configured(policy)) {
		inherit_partitions(policy);
		return;
	}
	if (!policy->is_keeping && find_absent_members(policy, policy_configured(policy), &problem))
		report(policy->context, SEVERITY_WARNING, EVENT_POLICY, "%s", problem.text);

	/* A reload may take the partitions away in mid-sweep, before this is called again. */
	partitions_destroy(policy->found);
	policy->found = default_partition_only(false);
	policy->inherited = policy->enforced = false;
}
