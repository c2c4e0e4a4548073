/* With no partition configured, learns them from the P_Keys that another manager has left. */
#include "sm/policy/internal.h"

enum { OPEN_PKEY = DEFAULT_PKEY | PKEY_FULL };

static void add_found_member(struct partition_set *found, struct partition_member member,
			     uint16_t key)
{
	struct partition *partition = partitions_get(found, key, "");

	if (!partition)
		return;
	if (!partition->group_count)
		*APPEND(partition->groups, partition->group_count) = broadcast_group(key);
	member.full = key & PKEY_FULL;
	member.rank = 2 * member.kind + member.full; /* the narrowest counts, and then full */
	partitions_add_member(found, partition, member);
}

struct partition_set *default_partition_only(bool full)
{
	struct partition_set *found = partitions_create();

	add_found_member(found, (struct partition_member){ .kind = MEMBER_ALL },
			 full ? OPEN_PKEY : DEFAULT_PKEY);
	partitions_sort_members(found);
	return found;
}

static bool has_key(const struct port *port, uint16_t key)
{
	for (size_t i = 0; i < port->pkey_count; i++)
		if (port->pkeys[i] == key)
			return true;
	return false;
}

/* A tenant's key is not inherited, or it would outlast the port's removal from that tenant. */
static bool is_inheritable(const struct policy *policy, uint16_t key)
{
	return pkey_base(key) && !is_tenant_key(policy->context->intent, key);
}

static bool has_foreign_key(const struct policy *policy, const struct port *port)
{
	for (size_t i = 0; i < port->pkey_count; i++)
		if (pkey_base(port->pkeys[i]) != DEFAULT_PKEY &&
		    is_inheritable(policy, port->pkeys[i]))
			return true;
	return false;
}

struct findings {
	bool other_hosts; /* some host runs besides the manager's */
	bool partitioned; /* some port is more, or less, than a full member of the default one */
	bool limited_hosts; /* some host is less */
	bool enforced;
};

static struct findings look_at_running_ports(const struct policy *policy)
{
	const struct fabric *fabric = policy->fabric;
	struct findings seen = { 0 };

	FOR_EACH_NODE(node, fabric) {
		FOR_EACH_PORT(port, node) {
			if (!node->present || !is_live(port))
				continue;
			seen.enforced |= faces_host(port) && is_enforcing(port);
			if (!is_end_port(port) || !pkeys_are_known(port))
				continue;
			bool limited = !has_key(port, OPEN_PKEY);
			seen.other_hosts |= !is_switch(node) && port != fabric->local;
			seen.partitioned |= limited || has_foreign_key(policy, port);
			seen.limited_hosts |= limited && !is_switch(node);
		}
	}
	return seen;
}

/* A port that has been reset shows factory keys, so for it what was found earlier counts. */
static void remember_keys(const struct policy *policy, struct partition_set *found,
			  const struct port *port)
{
	struct partition_member member = { .kind = MEMBER_PORT, .guid = port->guid };
	struct port_keys earlier;

	if (has_foreign_key(policy, port) || (is_live(port) && pkeys_are_known(port))) {
		for (size_t i = 0; i < port->pkey_count; i++) {
			member.index0 = i == 0;
			if (is_inheritable(policy, port->pkeys[i]))
				add_found_member(found, member, port->pkeys[i]);
		}
		return;
	}
	keys_in_set(policy, policy->found, port, &earlier);
	for (size_t i = 0; earlier.listed && i < earlier.count; i++) {
		member.index0 = earlier.keys[i] == earlier.index0;
		add_found_member(found, member, earlier.keys[i]);
	}
}

void disinherit_tenant_keys(struct policy *policy)
{
	struct partition_set *old = policy->found;
	bool has_any = false;

	for (size_t i = 1; i < old->count; i++)
		has_any |= !is_inheritable(policy, old->list[i].pkey);
	if (!has_any)
		return;
	policy->found = partitions_create();
	for (const struct partition_member *member = old->members;
	     member < old->members + old->member_count; member++) {
		uint16_t key = old->list[member->partition].pkey | (member->full ? PKEY_FULL : 0);

		if (is_inheritable(policy, key))
			add_found_member(policy->found, *member, key);
	}
	partitions_sort_members(policy->found);
	partitions_destroy(old);
}

void inherit_partitions(struct policy *policy)
{
	struct findings seen = look_at_running_ports(policy);

	/* With every host down there is nothing to see, and what was inherited still holds. */
	if (policy->inherited && !seen.other_hosts)
		return;
	struct partition_set *found = default_partition_only(!seen.limited_hosts);
	FOR_EACH_NODE(node, policy->fabric)
		FOR_EACH_PORT(port, node)
			if (seen.partitioned && is_end_port(port) && port->guid)
				remember_keys(policy, found, port);
	partitions_sort_members(found);
	if (seen.partitioned && !policy->inherited)
		report(policy->context, SEVERITY_WARNING, EVENT_POLICY,
		       "found P_Keys of %zu partition%s in use and none configured, so they stay as "
		       "they are, but new hosts get only the default one: configure [partition] sections or --partitions",
		       found->count, found->count == 1 ? "" : "s");
	/* Groups live only in a manager, so the fabric cannot show what they were. */
	if (seen.other_hosts && !policy->groups_reported &&
	    !intent_has_any(policy->context->intent, RECORD_MLID))
		report(policy->context, SEVERITY_WARNING, EVENT_POLICY,
		       "with no partition configured, IPoIB gets MTU 2048, 10 Gb/s and SL 0: if the last "
		       "manager set others, configure [partition] sections or --partitions");
	policy->groups_reported = true;
	partitions_destroy(policy->found);
	policy->found = found;
	policy->inherited = seen.partitioned;
	policy->enforced = seen.partitioned && seen.enforced;
}
