/* The tenants in force. Commands keep them consistent; only a merge after a split can fail to. */
#include "sm/policy/internal.h"

#include <inttypes.h>

void policy_follow_tenants(struct policy *policy)
{
	struct tenant tenant;

	partitions_destroy(policy->tenants);
	policy->tenants = partitions_create();
	FOR_EACH_RECORD(record, policy->context->intent, RECORD_TENANT)
		if (tenant_read(record, &tenant))
			tenant_add_to(policy->tenants, &tenant);
	disinherit_tenant_keys(policy);
}

bool policy_has_known_tenants(const struct policy *policy)
{
	return !TAILQ_EMPTY(&policy->context->intent->records[RECORD_TENANT]);
}

static int latest_first(const void *a, const void *b)
{
	struct stamp x = (*(const struct record *const *)a)->stamp,
		     y = (*(const struct record *const *)b)->stamp;

	return stamp_is_later(y, x) - stamp_is_later(x, y);
}

/* `policy->tenants` has the later tenants that stand. */
static bool may_stand(const struct policy *policy, const struct tenant *tenant,
		      struct problem *problem)
{
	const struct partition_set *configured = policy_configured(policy);

	if (policy_partition_at(policy, MAX_PARTITIONS - 1))
		return fail(problem, "there are %d partitions without it", MAX_PARTITIONS);
	return !(configured && tenant_clashes(tenant, configured, problem)) &&
	       !tenant_clashes(tenant, policy->tenants, problem);
}

static void drop_clashing_tenants(struct policy *policy)
{
	const struct record **records = NULL;
	struct problem problem;
	struct tenant tenant;
	size_t count = 0;

	FOR_EACH_RECORD(record, policy->context->intent, RECORD_TENANT)
		*APPEND(records, count) = record;
	sort(records, count, sizeof(*records), latest_first);
	partitions_destroy(policy->tenants);
	policy->tenants = partitions_create();
	for (size_t i = 0; i < count; i++) {
		tenant_read(records[i], &tenant);
		if (may_stand(policy, &tenant, &problem)) {
			tenant_add_to(policy->tenants, &tenant);
			continue;
		}
		report(policy->context, SEVERITY_WARNING, EVENT_COMMAND,
		       "a change made apart has lost: the tenant %s is removed, as %s", tenant.name,
		       problem.text);
		tenant_erase(policy->context->intent, &tenant);
	}
	free(records);
}

/* Returns whether the member had any seat in a tenant that is gone. */
static bool drop_void_seats(const struct policy *policy, struct member *member)
{
	size_t count = member->seat_count;

	for (size_t i = count; i-- > 0;) {
		const struct partition *tenant =
			partitions_find(policy->tenants, member->seats[i].pkey);

		if (!tenant || tenant_mark(tenant->name) != member->seats[i].mark)
			member_unseat(member, &member->seats[i]);
	}
	return member->seat_count != count;
}

/* They count for nothing, but would return with a new tenant of the same name and P_Key. */
static void drop_orphans(struct policy *policy)
{
	struct member *orphans = NULL, member;
	size_t count = 0;

	FOR_EACH_RECORD(record, policy->context->intent, RECORD_MEMBER) {
		member_read(record, &member);
		if (drop_void_seats(policy, &member))
			*APPEND(orphans, count) = member;
		else
			free(member.seats);
	}
	for (size_t i = 0; i < count; i++) {
		report(policy->context, SEVERITY_WARNING, EVENT_COMMAND,
		       "a change made apart has lost: \"member 0x%016" PRIx64
		       "\" was added to a tenant that is gone",
		       orphans[i].guid);
		member_store(policy->context->intent, &orphans[i]);
		free(orphans[i].seats);
	}
	free(orphans);
}

void policy_settle_tenants(struct policy *policy)
{
	drop_clashing_tenants(policy);
	drop_orphans(policy);
	disinherit_tenant_keys(policy);
}
