/*
 * Decides which policy is in force. What is not configured stays as the running fabric has it,
 * after a reload as after a takeover, so that leaving a setting out never opens anything up.
 */
#include "sm/policy/policy.h"

#include <inttypes.h>

#include "sm/policy/in_force.h"

enum { OPEN_PKEY = DEFAULT_PKEY | PKEY_FULL };

static void add_found_member(struct config *found, struct member member, uint16_t key)
{
	struct partition *partition = partition_get(found, key, "");

	if (!partition)
		return;
	if (!partition->group_count) {
		const struct group_setting broadcast = broadcast_group(key);

		partition_add_group(partition, &broadcast);
	}
	member.partition = (uint16_t)(partition - found->partitions);
	member.full = key & PKEY_FULL;
	member.rank = 2 * member.kind + member.full;
	*APPEND(found->members, found->member_count) = member;
}

/* No partition but the default one, of which every port is a full or a limited member. */
static struct config *default_only(bool open)
{
	struct config *found = config_create();

	add_found_member(found, (struct member){ .kind = MEMBER_ALL },
			 open ? OPEN_PKEY : DEFAULT_PKEY);
	members_sort(found);
	return found;
}

struct policy *policy_create(void)
{
	struct policy *policy = allocate(1, sizeof(*policy));

	policy->found = default_only(true);
	return policy;
}

void policy_destroy(struct policy *policy)
{
	config_destroy(policy->found);
	free(policy);
}

static const struct config *partitions_in_force(const struct sm *sm)
{
	return sm->config->partition_count ? sm->config : sm->policy->found;
}

const struct partition *policy_partitions(const struct sm *sm, size_t *count)
{
	*count = partitions_in_force(sm)->partition_count;
	return partitions_in_force(sm)->partitions;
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

static bool has_key(const struct port *port, uint16_t key)
{
	for (size_t i = 0; i < port->pkey_count; i++)
		if (port->pkeys[i] == key)
			return true;
	return false;
}

static bool has_tenant_key(const struct port *port)
{
	for (size_t i = 0; i < port->pkey_count; i++)
		if (port->pkeys[i] & DEFAULT_PKEY &&
		    (port->pkeys[i] & DEFAULT_PKEY) != DEFAULT_PKEY)
			return true;
	return false;
}

struct findings {
	bool other_hosts, partitioned, limited_hosts, enforced;
};

static struct findings look_at_running_ports(const struct fabric *fabric)
{
	struct findings seen = { 0 };

	FOR_EACH_NODE(node, fabric) {
		FOR_EACH_PORT(port, node) {
			if (!node->present || !is_live(port))
				continue;
			if (faces_host(port))
				seen.enforced |= field(port->info, IB_PORT_PART_EN_INB_F) ||
						 field(port->info, IB_PORT_PART_EN_OUTB_F);
			if (!is_end_port(port) || !port->pkeys_known)
				continue;
			bool limited = !has_key(port, OPEN_PKEY);
			seen.other_hosts |= !is_switch(node) && port != fabric->local;
			seen.partitioned |= limited || has_tenant_key(port);
			seen.limited_hosts |= limited && !is_switch(node);
		}
	}
	return seen;
}

/* A port that has been reset shows factory keys, so for it what was found earlier counts. */
static void remember_keys(const struct sm *sm, struct config *found, const struct port *port)
{
	struct member member = { .kind = MEMBER_PORT, .guid = port->guid };
	struct port_keys earlier;

	if (has_tenant_key(port) || (is_live(port) && port->pkeys_known)) {
		for (size_t i = 0; i < port->pkey_count; i++) {
			member.index0 = i == 0;
			if (port->pkeys[i] & DEFAULT_PKEY)
				add_found_member(found, member, port->pkeys[i]);
		}
		return;
	}
	policy_keys(sm, port, &earlier);
	for (size_t i = 0; earlier.listed && i < earlier.count; i++) {
		member.index0 = earlier.keys[i] == earlier.index0;
		add_found_member(found, member, earlier.keys[i]);
	}
}

static void inherit_partitions(struct sm *sm)
{
	struct policy *policy = sm->policy;
	struct findings seen = look_at_running_ports(&sm->fabric);

	/* With every host down there is nothing to see, and what was inherited still holds. */
	if (policy->inherited && !seen.other_hosts)
		return;
	struct config *found = default_only(!seen.limited_hosts);
	FOR_EACH_NODE(node, &sm->fabric)
		FOR_EACH_PORT(port, node)
			if (seen.partitioned && is_end_port(port) && port->guid)
				remember_keys(sm, found, port);
	members_sort(found);
	if (seen.partitioned && !policy->inherited)
		report(sm, SEVERITY_WARNING, EVENT_POLICY,
		       "found P_Keys of %zu partition%s in use and none configured, so they stay as "
		       "they are, but new hosts get only the default one: configure [partition] sections or --partitions",
		       found->partition_count, found->partition_count == 1 ? "" : "s");
	/* Groups live only in a manager, so the fabric cannot show what they were. */
	if (seen.other_hosts && !policy->groups_reported && !sm->stored.group_count)
		report(sm, SEVERITY_WARNING, EVENT_POLICY,
		       "with no partition configured, IPoIB gets MTU 2048, 10 Gb/s and SL 0: if the last "
		       "manager set others, configure [partition] sections or --partitions");
	policy->groups_reported = true;
	config_destroy(policy->found);
	policy->found = found;
	policy->inherited = seen.partitioned;
	policy->enforced = seen.partitioned && seen.enforced;
}

/* A replaced adapter falls out of its partitions, and a node GUID never gets in. */
static void report_absent_members(struct sm *sm)
{
	const struct config *config = sm->config;
	const struct member *first = NULL;
	size_t absent = 0;

	for (size_t i = 1; i < config->member_count; i++) {
		const struct member *member = &config->members[i];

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
		       config->partitions[first->partition].name, first->line,
		       fabric_node(&sm->fabric, first->guid) ? ", which is a node GUID" : "");
}

static void choose_qos_sample(struct sm *sm)
{
	FOR_EACH_NODE(node, &sm->fabric) {
		FOR_EACH_CABLE_PORT(port, node) {
			if (is_attached(port) && is_live(port) && port_wanted_vls(port) > 1) {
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
	choose_qos_sample(sm);
	if (!sm->config->partition_count) {
		inherit_partitions(sm);
		return;
	}
	report_absent_members(sm);

	/* A reload may take the partitions away in mid-round, before this is called again. */
	config_destroy(policy->found);
	policy->found = default_only(false);
	policy->inherited = policy->enforced = false;
}
