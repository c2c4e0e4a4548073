/* The manager's doors: packets and the time come in here, and go to the layer that they concern. */
#include "sm/sweep/sm.h"

#include <inttypes.h>

#include "sm/base/memory.h"
#include "sm/sweep/conductor.h"
#include "sm/sweep/dry_run.h"

/* If we are run this much later than we asked, a standby may have given up on us. */
#define STALL_TIME SECONDS

struct sm *sm_create(const struct sm_platform *platform, struct config *config,
		     struct stored *stored, uint64_t now)
{
	struct sm *sm = allocate(1, sizeof(*sm));

	sm->context = context_create(platform, config, stored, now);
	sm->fabric = &sm->context->fabric;
	sm->scheduler = scheduler_create(sm->context);
	sm->election = election_create(sm->scheduler);
	sm->policy = policy_create(sm->context);
	sm->multicast = multicast_create();
	sm->sa = sa_create(sm->election, sm->policy, sm->multicast);
	sm->vendor = vendor_create(sm->election);
	sm->discovery = discovery_create(sm->election, sm->multicast, sm->sa, sm->vendor);
	sm->program =
		program_create(sm->election, sm->policy, sm->multicast, sm->sa, sm->discovery);
	sm->expected_at = NEVER;
	rebalancing_init(&sm->rebalancing);
	if (config->dry_run)
		sm->planning.dry_run = allocate(1, sizeof(*sm->planning.dry_run));
	m_keys_configure(sm->scheduler);
	recording_start(sm);
	change_note_because(sm->context, CHANGE_TOPOLOGY_IN_DOUBT, "start");
	return sm;
}

void sm_destroy(struct sm *sm)
{
	planning_free(&sm->planning);
	jobs_free(&sm->jobs);
	free(sm->cabling_watch.told);
	route_review_destroy(sm->rebalancing.review);
	outcomes_free(&sm->outcomes);
	free(sm->saving.authors.list);
	program_destroy(sm->program);
	discovery_destroy(sm->discovery);
	free(sm->vendor);
	sa_destroy(sm->sa);
	multicast_destroy(sm->multicast);
	policy_destroy(sm->policy);
	election_destroy(sm->election);
	scheduler_destroy(sm->scheduler);
	context_destroy(sm->context);
	free(sm);
}

struct context *sm_context(const struct sm *sm)
{
	return sm->context;
}

const struct policy *sm_policy(const struct sm *sm)
{
	return sm->policy;
}

const struct sa *sm_sa(const struct sm *sm)
{
	return sm->sa;
}

bool sm_has_link(const struct sm *sm)
{
	return election_has_link(sm->election);
}

bool sm_knows_other_master(const struct sm *sm)
{
	return other_master(sm->election) != NULL;
}

static void set_time(struct sm *sm, uint64_t now)
{
	uint64_t expected = sm->expected_at;

	sm->context->now = now;
	sm->context->intent->clock = wall_clock(sm->context);
	if (expected != NEVER && now > expected + STALL_TIME) {
		sm->expected_at = NEVER;
		election_stalled(sm->election, now - expected);
	}
	sweep_follow_election(sm);
}

void sm_receive(struct sm *sm, const struct packet *packet, uint64_t now)
{
	const struct umad_hdr *header = header_of(packet);

	set_time(sm, now);
	if (header->mgmt_class == UMAD_CLASS_SUBN_ADM) {
		sa_receive(sm->sa, packet);
	} else if (packet->undelivered || (header->method & UMAD_METHOD_RESP_MASK)) {
		transactions_receive(sm->scheduler, packet);
	} else if (!is_smp(header->mgmt_class) || packet->length < MAD_SIZE ||
		   header->base_version != UMAD_BASE_VERSION || header->class_version != 1 ||
		   sm->context->config->dry_run) {
		sm->context->totals.bad_mads++;
	} else if (header->method == UMAD_METHOD_TRAP) {
		trap_receive(sm->discovery, packet);
	} else if (header->method == UMAD_METHOD_GET || header->method == UMAD_METHOD_SET) {
		sminfo_answer(sm->election, packet);
	} else {
		sm->context->totals.bad_mads += header->method != UMAD_METHOD_TRAP_REPRESS;
	}
	sweep_follow_election(sm);
}

/* Runs the layers' timers, each of which may make tasks due. */
static uint64_t run_timers(struct sm *sm)
{
	uint64_t next = election_run(sm->election, sweep_is_idle(sm));

	sweep_follow_election(sm);
	if (is_stopping(sm->election))
		return next;
	next = sooner(next, own_port_run(sm->discovery, sweep_is_idle(sm)));
	if (sweep_is_idle(sm)) {
		restarts_run(sm->program);
		next = sooner(next, light_sweep_run(sm->discovery));
	}
	planning_run(sm);
	maintenance_run(sm);
	next = sooner(next, jobs_run(sm));
	next = sooner(next, cabling_watch_run(sm));
	next = sooner(next, rebalancing_run(sm));
	next = sooner(next, audit_run(sm->program, sweep_is_idle(sm)));
	next = sooner(next, vendor_run(sm->vendor));
	if (has_announced(sm->election))
		next = sooner(next, counters_run(sm->discovery, sweep_is_idle(sm)));
	return next;
}

uint64_t sm_run(struct sm *sm, uint64_t now)
{
	set_time(sm, now);
	/* The sweep goes first, so that no flood of queries delays a repair. */
	sweep_run(sm);
	uint64_t next = stages_are_enrolling(sm) ? now : sa_run(sm->sa);

	next = sooner(next, mft_run(sm->program));
	next = sooner(next, run_timers(sm));
	next = sooner(next, events_run(sm->context));
	reloading_run(sm);
	next = sooner(next, recording_run(sm));
	next = sooner(next, copies_run(sm->election));
	next = sooner(next, saving_run(sm));
	next = sooner(next, outcomes_run(sm));
	next = sooner(next, sweep_next_work(sm));
	next = sooner(next, transactions_next_deadline(sm->scheduler));
	sm->expected_at = next > now ? next : now;
	return sm->expected_at;
}

void sm_stop(struct sm *sm)
{
	recording_write_all(sm);
	election_stop(sm->election);
	sweep_follow_election(sm);
}

bool sm_has_stopped(const struct sm *sm)
{
	return election_has_stopped(sm->election) &&
	       (!is_computing(&sm->planning) || sm_is_stuck(sm)) && saving_is_done(sm);
}
