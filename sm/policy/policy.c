/*
 * Decides which policy is in force. What is not configured stays as the running fabric has it,
 * after a reload as after a takeover, so that leaving a setting out never opens anything up.
 */
#include "sm/policy/policy.h"

#include <inttypes.h>

#include "sm/policy/internal.h"

struct policy *policy_create(void)
{
	struct policy *policy = allocate(1, sizeof(*policy));

	policy->found = default_partition_only(true);
	policy->max_vls = LARGEST_VLS_CODE;
	return policy;
}

void policy_destroy(struct policy *policy)
{
	partitions_destroy(policy->found);
	free(policy);
}

static const struct partition_set *partitions_in_force(const struct sm *sm)
{
	return sm->config->partitions ? sm->config->partitions : sm->policy->found;
}

const struct partition *policy_partitions(const struct sm *sm, size_t *count)
{
	*count = partitions_in_force(sm)->count;
	return partitions_in_force(sm)->list;
}

void policy_keys(const struct sm *sm, const struct port *port, struct port_keys *keys)
{
	partitions_keys(partitions_in_force(sm), port->guid, (enum member_kind)port->node->type,
			port == sm->fabric.local, keys);
}

void policy_port_info(const struct sm *sm, const struct port *port, uint8_t *info)
{
	enforcement_port_info(sm, port, info);
	qos_port_info(sm, port, info);
}

/* A replaced adapter falls out of its partitions, and a node GUID never gets in. */
static void report_absent_members(struct sm *sm)
{
	const struct partition_set *set = sm->config->partitions;
	const struct partition_member *first = NULL;
	size_t absent = 0;

	/* They are sorted, and those that have no GUID come first. */
	for (size_t i = 1; i < set->member_count; i++) {
		const struct partition_member *member = &set->members[i];

		if (member->guid == member[-1].guid || fabric_port(&sm->fabric, member->guid))
			continue;
		first = first ? first : member;
		absent++;
	}
	if (first)
		report(sm, SEVERITY_WARNING, EVENT_POLICY,
		       "%zu listed port GUID%s not in the fabric, such as 0x%016" PRIx64
		       " of partition %s (line %u)%s",
		       absent, absent == 1 ? " is" : "s are", first->guid,
		       set->list[first->partition].name, first->line,
		       fabric_node(&sm->fabric, first->guid) ? ", which is a node GUID" : "");
}

/* Any running host with more than one lane will do. */
static void choose_qos_sample(struct sm *sm)
{
	FOR_EACH_NODE(node, &sm->fabric) {
		FOR_EACH_CABLE_PORT(port, node) {
			if (is_attached(port) && is_live(port) && port_wanted_vls(sm, port) > 1) {
				sm->policy->qos_sample = port->guid;
				return;
			}
		}
	}
}

static void report_removals(struct sm *sm)
{
	struct policy *policy = sm->policy;

	if (policy->had_classes && !sm->config->class_count) {
		report(sm, SEVERITY_WARNING, EVENT_POLICY,
		       "no [class] is left, so the QoS tables stay as they are: to undo them, "
		       "configure [class default] with share = 100");
		policy->qos_reported = true;
	}
	if (policy->had_congestion && !sm->config->congestion)
		report(sm, SEVERITY_WARNING, EVENT_POLICY,
		       "[congestion] is gone, so its settings stay as they are: to turn it off, "
		       "configure it with threshold = 0");
	policy->had_classes = sm->config->class_count;
	policy->had_congestion = sm->config->congestion;
}

void policy_settle(struct sm *sm)
{
	struct policy *policy = sm->policy;

	report_removals(sm);
	report_classes_without_lanes(sm);
	choose_qos_sample(sm);
	if (!sm->config->partitions) {
		inherit_partitions(sm);
		return;
	}
	report_absent_members(sm);

	/* A reload may take the partitions away in mid-round, before this is called again. */
	partitions_destroy(policy->found);
	policy->found = default_partition_only(false);
	policy->inherited = policy->enforced = false;
}
