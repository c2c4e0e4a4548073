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
	policy->max_vls = LARGEST_VLS_CODE;
	return policy;
}

void policy_destroy(struct policy *policy)
{
	partitions_destroy(policy->found);
	free(policy);
}

static const struct partition_set *partitions_in_force(const struct policy *policy)
{
	return policy->context->config->partitions ? policy->context->config->partitions
						   : policy->found;
}

const struct partition *policy_partitions(const struct policy *policy, size_t *count)
{
	*count = partitions_in_force(policy)->count;
	return partitions_in_force(policy)->list;
}

void policy_keys(const struct policy *policy, const struct port *port, struct port_keys *keys)
{
	partitions_keys(partitions_in_force(policy), port->guid, (enum member_kind)port->node->type,
			port == policy->fabric->local, keys);
}

/* A replaced adapter falls out of its partitions, and a node GUID never gets in. */
static void report_absent_members(struct policy *policy)
{
	const struct partition_set *set = policy->context->config->partitions;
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
		report(policy->context, SEVERITY_WARNING, EVENT_POLICY,
		       "%zu listed port GUID%s not in the fabric, such as 0x%016" PRIx64
		       " of partition %s (line %u)%s",
		       absent, absent == 1 ? " is" : "s are", first->guid,
		       set->list[first->partition].name, first->line,
		       fabric_node(policy->fabric, first->guid) ? ", which is a node GUID" : "");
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

static void report_removals(struct policy *policy)
{
	if (policy->had_classes && !policy->context->config->class_count) {
		report(policy->context, SEVERITY_WARNING, EVENT_POLICY,
		       "no [class] is left, so the QoS tables stay as they are: to undo them, "
		       "configure [class default] with share = 100");
		policy->qos_reported = true;
	}
	if (policy->had_congestion && !policy->context->config->congestion)
		report(policy->context, SEVERITY_WARNING, EVENT_POLICY,
		       "[congestion] is gone, so its settings stay as they are: to turn it off, "
		       "configure it with threshold = 0");
	policy->had_classes = policy->context->config->class_count;
	policy->had_congestion = policy->context->config->congestion;
}

void policy_choose(struct policy *policy)
{
	report_removals(policy);
	report_classes_without_lanes(policy);
	choose_qos_sample(policy);
	if (!policy->context->config->partitions) {
		inherit_partitions(policy);
		return;
	}
	report_absent_members(policy);

	/* A reload may take the partitions away in mid-sweep, before this is called again. */
	partitions_destroy(policy->found);
	policy->found = default_partition_only(false);
	policy->inherited = policy->enforced = false;
}
