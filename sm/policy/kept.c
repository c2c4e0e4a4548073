/*
 * Chooses between the partitions of our own files and those that the intent has in force. A standby
 * may have yesterday's file, which would join two tenants, so only the operator makes a file count:
 * by a reload, or by a start after an edit.
 */
#include "sm/policy/internal.h"

#include "sm/intent/partitions.h"

const struct partition_set *policy_configured(const struct policy *policy)
{
	return policy->is_keeping ? policy->kept : policy->context->config->partitions;
}

void policy_prefer_files(struct policy *policy, bool preferred)
{
	policy->prefers_files = preferred;
}

static void stop_keeping(struct policy *policy)
{
	partitions_destroy(policy->kept);
	policy->kept = NULL;
	policy->is_keeping = false;
}

/* A reload refuses files that clash with a tenant, so these were edited while we were stopped. */
static bool may_use_files(const struct policy *policy)
{
	struct context *context = policy->context;
	struct problem clash;

	if (!policy->prefers_files)
		return false;
	if (!tenants_clash(context->intent, context->config->partitions, &clash))
		return true;
	report(context, SEVERITY_ERROR, EVENT_POLICY, "the files' partitions are refused: %s",
	       clash.text);
	return false;
}

bool policy_follow_intent(struct policy *policy)
{
	struct context *context = policy->context;
	const char *stored = partitions_stored(context->intent);
	char *own = partitions_text(context->config->partitions);
	char *old = policy->is_keeping ? partitions_text(policy->kept) : NULL;
	bool keeps = stored && !context->config->dry_run && strcmp(stored, own) != 0 &&
		     !may_use_files(policy);
	bool changed = strcmp(keeps ? stored : own, old ? old : own) != 0;

	if (keeps && (changed || !policy->is_keeping))
		report(context, SEVERITY_WARNING, EVENT_POLICY,
		       "keeping the partitions in force, which are not those of this manager's files: `ibsmquery reload` here would replace them");
	stop_keeping(policy);
	if (keeps)
		policy->kept = partitions_of_text(stored);
	else
		partitions_store(context->intent, own);
	if (!keeps && policy->prefers_files)
		intent_affirm(context->intent, PARTITIONS_KEY);
	policy->is_keeping = keeps;
	policy->prefers_files = false;
	free(own);
	free(old);
	return changed;
}
