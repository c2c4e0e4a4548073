/* Says when each layer writes its records, and when it follows another manager's. */
#include "sm/sweep/recording.h"

#include "sm/sweep/conductor.h"
#include "sm/sweep/settings.h"

void recording_start(struct sm *sm)
{
	struct context *context = sm->context;
	unsigned int edited =
		settings_differences(context, context->config, context->platform.port_guid);

	policy_prefer_files(sm->policy, edited >> SETTINGS_PARTITIONS & 1);
	settings_store(context);
}

void recording_take_over(struct sm *sm)
{
	/* Another manager's newer partitions outrank an edit that was made here meanwhile. */
	if (needs_take(sm->context, NEED_PARTITIONS_FOLLOWED))
		policy_prefer_files(sm->policy, false);
	needs_take(sm->context, NEED_DRAINS_FOLLOWED | NEED_FACTS_FOLLOWED | NEED_TENANTS_FOLLOWED);
	policy_follow_intent(sm->policy);
	policy_settle_tenants(sm->policy);
	needs_take(sm->context, NEED_JOBS_FOLLOWED);
	jobs_follow_intent(sm);
	gone_recall(sm->discovery);
	successions_recall(sm->discovery);
	maintenance_follow_intent(sm);
	maintenance_report(sm);
}

void recording_write(struct sm *sm)
{
	lids_store(&sm->context->stored.lids, sm->context->intent);
	history_store(&sm->context->history, sm->context->intent);
}

/* While the fabric is being discovered anew, all of it seems to be gone. */
static bool knows_what_is_gone(const struct sm *sm)
{
	return has_announced(sm->election) && !is_needed(sm->context, NEED_REDISCOVERY) &&
	       !is_computing(&sm->planning);
}

static void write_gone(struct sm *sm)
{
	if (needs_take(sm->context, NEED_FACTS_FOLLOWED)) {
		gone_recall(sm->discovery);
		sa_store_all(sm->sa);
	}
	needs_take(sm->context, NEED_GONE_STORED);
	gone_store(sm->discovery);
	sm->recording.gone_after = sm->context->now + SECONDS;
}

void recording_write_all(struct sm *sm)
{
	if (knows_what_is_gone(sm))
		write_gone(sm);
	rebalancing_sign_tables(sm);
	if (!is_taking_over(sm->election))
		recording_write(sm);
}

/* Under a master that keeps no intent, a standby records what it can see for itself. */
static void record_as_standby(struct sm *sm)
{
	const struct peer_manager *master = other_master(sm->election);

	if (election_is_settled_standby(sm->election))
		policy_prefer_files(sm->policy, false);
	if (!master || !master->heard || master->copy.author || sm->election->role != ROLE_STANDBY)
		return;
	recording_write(sm);
	/* Hosts withdraw their services there, and we would not hear of it. */
	intent_remove_if(sm->context->intent, RECORD_SERVICES, NULL, NULL, "");
}

void recording_follow_partitions(struct sm *sm)
{
	bool partitions = needs_take(sm->context, NEED_PARTITIONS_FOLLOWED);
	bool tenants = needs_take(sm->context, NEED_TENANTS_FOLLOWED);

	if (partitions)
		policy_prefer_files(sm->policy, false);
	if (is_taking_over(sm->election)) {
		if (tenants)
			policy_follow_tenants(sm->policy);
		return;
	}
	if (!(partitions && policy_follow_intent(sm->policy)) && !tenants)
		return;
	policy_settle_tenants(sm->policy);
	change_note_because(sm->context, CHANGE_CONFIGURATION,
			    "newer partitions from another manager");
}

uint64_t recording_run(struct sm *sm)
{
	struct context *context = sm->context;

	if (needs_take(context, NEED_DRAINS_FOLLOWED))
		maintenance_follow_intent(sm);
	recording_follow_partitions(sm);
	if (is_taking_over(sm->election)) {
		record_as_standby(sm);
		return NEVER;
	}
	history_store(&context->history, context->intent);
	if (lids_store_some(&context->stored.lids, context->intent))
		return context->now;
	if (!is_needed(context, NEED_GONE_STORED | NEED_FACTS_FOLLOWED) ||
	    !knows_what_is_gone(sm) || scheduler_is_discovering(sm->scheduler))
		return NEVER;
	if (context->now < sm->recording.gone_after)
		return sm->recording.gone_after;
	write_gone(sm);
	return NEVER;
}
