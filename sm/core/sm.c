/* The core's doors: packets and the time come in here, and go to the part that they concern. */
#include "sm/core/sm.h"

#include <inttypes.h>

#include "sm/base/memory.h"
#include "sm/core/manager.h"
#include "sm/core/rehearsal.h"
#include "sm/core/traps.h"
#include "sm/election/sminfo.h"
#include "sm/policy/policy.h"
#include "sm/sa/sa.h"
#include "sm/sweep/counters.h"
#include "sm/sweep/discover.h"
#include "sm/sweep/vendor_planes.h"
#include "sm/sweep/vendor_stages.h"

/* If we are run this much later than we asked, a standby may have given up on us. */
#define STALL_TIME SECONDS
#define LONGEST_STOP (2 * SECONDS)

/* An heir begins by asking for our SMInfo, and OpenSM waits for the answer. */
#define FAREWELL_TIME (500 * MILLISECONDS)

static struct node *create_doorstep(void)
{
	struct node *node = allocate(1, sizeof(*node));

	*node = (struct node){ .type = NODE_ADAPTER, .port_count = 1, .name = "our own port" };
	node->ports = allocate(2, sizeof(*node->ports));
	node->ports[0].node = node;
	node->ports[1] = (struct port){ .node = node, .number = 1 };
	return node;
}

struct sm *sm_create(const struct sm_host *host, struct config *config, struct stored *stored,
		     uint64_t now)
{
	struct sm *sm = allocate(1, sizeof(*sm));

	sm->host = *host;
	sm->config = config;
	sm->stored = *stored;
	*stored = (struct stored){ 0 };
	sm->now = sm->started = now;
	sm->expected_at = NEVER;
	sm->events.history = allocate(EVENT_HISTORY, sizeof(*sm->events.history));
	fabric_init(&sm->fabric);
	sm->doorstep = create_doorstep();
	window_init(&sm->exchange.window);
	sm->watch = (struct watch){ .retry_at = NEVER, .hold_ends = NEVER };
	sm->election = (struct election){ .state = SM_DISCOVERING,
					  .surveyed = true,
					  .surveyed_at = NEVER,
					  .waiting_since = NEVER };
	sm->planning.replan_at = NEVER;
	if (config->dry_run)
		sm->planning.rehearsal = allocate(1, sizeof(*sm->planning.rehearsal));
	sm->policy = policy_create();
	sm->sa = sa_create();
	sm->round.must_take_over = true;
	keys_configure(sm);
	round_rediscover(sm, "start");
	return sm;
}

void sm_destroy(struct sm *sm)
{
	FOR_EACH_NODE(node, &sm->fabric)
		if (is_switch(node) && node->present)
			multicast_switch_gone(sm, node);
	sa_destroy(sm);
	policy_destroy(sm->policy);
	planning_free(&sm->planning);
	fabric_free(&sm->fabric);
	stored_free(&sm->stored);
	config_destroy(sm->config);
	free(sm->doorstep->ports);
	free(sm->doorstep);
	free(sm->election.peers);
	free(sm->round.deferred);
	free(sm->scheduler.listed);
	free(sm->events.history);
	free(sm);
}

static void set_time(struct sm *sm, uint64_t now)
{
	uint64_t expected = sm->expected_at;

	sm->now = now;
	if (expected != NEVER && now > expected + STALL_TIME) {
		sm->expected_at = NEVER;
		election_stalled(sm, now - expected);
	}
}

void sm_receive(struct sm *sm, const struct packet *packet, uint64_t now)
{
	const struct umad_hdr *header = header_of(packet);

	set_time(sm, now);
	if (header->mgmt_class == UMAD_CLASS_SUBN_ADM) {
		sa_receive(sm, packet);
	} else if (packet->undelivered || (header->method & UMAD_METHOD_RESP_MASK)) {
		exchange_receive(sm, packet);
	} else if (!is_smp(header->mgmt_class) || packet->length < MAD_SIZE ||
		   header->base_version != UMAD_BASE_VERSION || header->class_version != 1 ||
		   sm->config->dry_run) {
		sm->totals.bad_mads++;
	} else if (header->method == UMAD_METHOD_TRAP) {
		trap_receive(sm, packet);
	} else if (header->method == UMAD_METHOD_GET || header->method == UMAD_METHOD_SET) {
		sminfo_answer(sm, packet);
	} else {
		sm->totals.bad_mads += header->method != UMAD_METHOD_TRAP_REPRESS;
	}
}

static uint64_t next_stop_time(const struct sm *sm)
{
	if (sm->election.stop_from > sm->now)
		return sm->election.stop_from;
	return sm->election.stop_by > sm->now ? sm->election.stop_by : NEVER;
}

/* The parts that may add chores, other than the round itself. */
static uint64_t run_timers(struct sm *sm)
{
	uint64_t next = election_run(sm);

	if (sm->election.stopping)
		return next_stop_time(sm);
	next = sooner(next, watch_run(sm));
	next = sooner(next, planning_run(sm));
	next = sooner(next, vendor_run(sm));
	if (sm->round.announced)
		next = sooner(next, counters_run(sm));
	return next;
}

uint64_t sm_run(struct sm *sm, uint64_t now)
{
	set_time(sm, now);
	/* The round goes first, so that no flood of queries delays a repair. */
	round_run(sm);
	uint64_t next = sa_run(sm);

	next = sooner(next, run_timers(sm));
	next = sooner(next, round_next_work(sm));
	next = sooner(next, saving_run(sm));
	next = sooner(next, events_run(sm));
	next = sooner(next, exchange_next_deadline(sm));
	sm->expected_at = next > now ? next : now;
	return sm->expected_at;
}

void sm_reconfigure(struct sm *sm, struct config *config)
{
	config_destroy(sm->config);
	sm->config = config;
	report(sm, SEVERITY_INFO, EVENT_COMMAND, "the configuration has been read again");
	FOR_EACH_NODE(node, &sm->fabric)
		node_rename(sm, node);
	keys_configure(sm);
	sm->election.stepped_down = false;
	sm->planning.outdated = true;
	sm->watch.sweep_at = sooner(sm->watch.sweep_at, sm->now + config->sweep_interval * SECONDS);
	/* What the round has yet to write was worked out under the old settings. */
	round_abort(sm);
	round_reconfigure(sm, "reload");
}

void sm_stop(struct sm *sm)
{
	if (sm->election.stopping)
		return;
	sm->election.stop_from = sm->now + (election_step_down(sm) ? FAREWELL_TIME : 0);
	sm->election.stopping = true;
	sm->election.stop_by = sm->now + LONGEST_STOP;
	round_abort(sm);
}

bool sm_has_stopped(const struct sm *sm)
{
	bool handing_over = false;

	for (size_t i = 0; i < sm->election.peer_count; i++)
		handing_over |= sm->election.peers[i].message == SM_HANDOVER;
	return sm->election.stopping && sm->now >= sm->election.stop_from &&
	       !sm->planning.computing && saving_is_done(sm) &&
	       (!handing_over || sm->now >= sm->election.stop_by);
}

enum condition sm_condition(const struct sm *sm)
{
	const struct election *election = &sm->election;

	if (sm->planning.rehearsal && sm->planning.rehearsal->finished)
		return CONDITION_REHEARSED;
	if (election->link_awaited)
		return CONDITION_NO_LINK;
	if (planes_bar_takeover(sm) && !sm->config->dry_run)
		return CONDITION_UNSUPPORTED;
	if (election->state == SM_DISCOVERING)
		return CONDITION_DISCOVERING;
	if (election->state != SM_MASTER || election->has_rival)
		return CONDITION_STANDBY;
	if (!sm->round.announced || !round_is_idle(sm) || sm->round.awaits_overdue)
		return CONDITION_SWEEPING;
	return sm->round.troubles ? CONDITION_DEGRADED : CONDITION_UP;
}

const char *condition_name(enum condition condition)
{
	static const char *const names[] = {
		[CONDITION_NO_LINK] = "no link",
		[CONDITION_DISCOVERING] = "discovering",
		[CONDITION_STANDBY] = "standby",
		[CONDITION_SWEEPING] = "sweeping",
		[CONDITION_UP] = "up",
		[CONDITION_DEGRADED] = "degraded",
		[CONDITION_REHEARSED] = "dry run",
		[CONDITION_UNSUPPORTED] = "unsupported",
	};

	return names[condition];
}

void sm_status_line(const struct sm *sm, char *line, size_t size)
{
	const struct round *round = &sm->round;
	const struct peer_manager *master = other_master(sm);
	enum condition condition = sm_condition(sm);

	if (condition == CONDITION_SWEEPING || condition == CONDITION_DISCOVERING)
		snprintf(line, size,
			 "%s (%s): %" PRIu32 " nodes, %" PRIu64 " SMPs and %" PRIu64
			 " table blocks so far",
			 round_stage_name(round), round->current.cause, sm->fabric.node_count,
			 round->current.smps, round->current.blocks);
	else if (condition == CONDITION_STANDBY && master)
		snprintf(line, size, "standing by for the master on %s",
			 port_label(master->port).text);
	else if (condition == CONDITION_UNSUPPORTED)
		snprintf(line, size, "%s", planes_refusal(sm).text);
	else if (condition == CONDITION_DEGRADED)
		snprintf(line, size, "master, subnet degraded: %s", round->first_trouble);
	else
		snprintf(line, size, "%s",
			 condition == CONDITION_UP ? "master, subnet up"
						   : condition_name(condition));
}
