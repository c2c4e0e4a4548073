/* Reads the partitions, tenants and members in a snapshot. */
#include "tools/input/policy.h"

#include "sm/base/memory.h"
#include "sm/intent/partitions.h"

static bool read_tenant(struct stated_policy *policy, const struct record *record)
{
	struct tenant tenant;

	if (!tenant_read(record, &tenant))
		return false;
	/* A standby may have merged a tenant that its master has yet to remove for a clash. */
	if (!partitions_find(policy->base, tenant.pkey) &&
	    policy->base->count + policy->tenants->count <= MAX_PARTITIONS)
		tenant_add_to(policy->tenants, &tenant);
	return true;
}

/* Only the seat that holds index 0 is marked with it. */
static void add_member(struct stated_policy *policy, uint64_t guid)
{
	struct port_keys keys;

	keys.count = keys.index0 = 0;
	member_add_keys(policy->records, policy->tenants, guid, &keys);
	for (size_t i = 0; i < keys.count; i++)
		partitions_add_member(
			policy->tenants, partitions_find(policy->tenants, keys.keys[i]),
			(struct partition_member){ .kind = MEMBER_PORT,
						   .guid = guid,
						   .rank = 1,
						   .full = keys.keys[i] & PKEY_FULL,
						   .index0 = keys.keys[i] == keys.index0 });
}

static bool read_record(struct stated_policy *policy, const char *key, const char *value)
{
	struct member member;

	if (!value || strlen(key) >= KEY_SIZE || intent_find(policy->records, key))
		return false;
	const struct record *record =
		intent_put(policy->records, key, value, false, (struct stamp){ 0 });

	if (record->kind != RECORD_MEMBER)
		return record->kind != RECORD_TENANT || read_tenant(policy, record);
	bool is_sound = member_read(record, &member);

	if (is_sound)
		add_member(policy, member.guid);
	free(member.seats);
	return is_sound;
}

bool stated_policy_read(struct stated_policy *policy, const uint8_t *bytes, size_t size)
{
	char *text = or_die(strndup((const char *)bytes, size)), *rest = text;

	stated_policy_free(policy);
	policy->base = partitions_of_text(strsep(&rest, "\n"));
	policy->tenants = partitions_create();
	policy->records = intent_create();
	bool is_sound = policy->base;

	while (is_sound && rest && *rest) {
		const char *key = strsep(&rest, "\n");

		is_sound = read_record(policy, key, strsep(&rest, "\n"));
	}
	partitions_sort_members(policy->tenants);
	free(text);
	return is_sound;
}

void stated_policy_free(struct stated_policy *policy)
{
	partitions_destroy(policy->base);
	partitions_destroy(policy->tenants);
	intent_destroy(policy->records);
	*policy = (struct stated_policy){ 0 };
}

void stated_keys(const struct stated_policy *policy, const struct port *port, bool is_manager,
		 struct port_keys *keys)
{
	partitions_keys(policy->base, port->guid, (enum member_kind)port->node->type, is_manager,
			keys);
	member_add_keys(policy->records, policy->tenants, port->guid, keys);
}

const struct partition *stated_partition(const struct stated_policy *policy, uint16_t pkey)
{
	const struct partition *partition = partitions_find(policy->base, pkey);

	return partition ? partition : partitions_find(policy->tenants, pkey);
}
