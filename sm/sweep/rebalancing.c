/* Says when the routes are reviewed, and what follows from a loss. */
#include "sm/sweep/rebalancing.h"

#include "sm/base/memory.h"
#include "sm/intent/words.h"
#include "sm/sweep/conductor.h"

/* Changes come in bursts, and a cable that is reseated should be back before anything moves. */
#define QUIET_BEFORE_REVIEW (8 * SECONDS)
#define LONGEST_DELAY (12 * SECONDS)

#define TABLES_KEY "tables own"

enum { SIGNED_SWITCHES = 8 };

void rebalancing_init(struct rebalancing *rebalancing)
{
	*rebalancing = (struct rebalancing){ .first_change = NEVER, .last_change = NEVER };
}

/* Entries past the last LID in use differ between a table as written and as read. */
static uint32_t table_digest(const struct node *sw)
{
	uint8_t ports[LID_LIMIT];
	uint32_t size = sw->tables->lft_size;

	for (uint32_t lid = 0; lid < size; lid += ROUTE_BLOCK)
		memcpy(ports + lid, sw->tables->lft[lid / ROUTE_BLOCK], ROUTE_BLOCK);
	while (size && switch_port_for(sw, size - 1) == ROUTE_NO_PORT)
		size--;
	return size ? digest_of(ports + 1, size - 1) : 0;
}

/* Leaves have the most choice, so it is their tables that show who made them. */
void rebalancing_sign_tables(struct sm *sm)
{
	struct rebalancing *rebalancing = &sm->rebalancing;
	unsigned int count = 0;
	struct draft draft;

	if (!has_announced(sm->election) || rebalancing->tables_are_foreign)
		return;
	rebalancing->signed_serial = sm->planning.serial;
	rebalancing->sign_after = sm->context->now + SECONDS;
	draft_begin(&draft);
	FOR_EACH_SWITCH(node, sm->fabric) {
		if (!node->present || !switch_has_hosts(node))
			continue;
		draft_guid(&draft, node->guid);
		draft_number(&draft, table_digest(node));
		if (++count == SIGNED_SWITCHES)
			break;
	}
	draft_store(&draft, sm->context->intent, TABLES_KEY);
}

/* Whether most of the signed switches that are running hold what an ibsmd last gave them. */
static bool tables_are_signed(const struct sm *sm)
{
	struct scan scan = { .rest = intent_value(sm->context->intent, TABLES_KEY) };
	int balance = 0;

	while (scan.rest && scan_has_more(&scan)) {
		const struct node *sw = fabric_node(sm->fabric, scan_u64(&scan));
		uint64_t digest = scan_u64(&scan);

		if (sw && is_switch(sw) && sw->present && table_digest(sw))
			balance += table_digest(sw) == digest ? 1 : -1;
	}
	return balance > 0;
}

static void end_review(struct rebalancing *rebalancing)
{
	route_review_destroy(rebalancing->review);
	rebalancing->review = NULL;
	rebalancing->phase = RESTING;
	rebalancing->step_is_due = rebalancing->is_overtaken = false;
}

/* What is under way rests on a router that is starting anew, or on a role that we have lost. */
static void abandon(struct rebalancing *rebalancing)
{
	if (rebalancing->phase == REVIEWING)
		rebalancing->is_overtaken = true;
	else
		end_review(rebalancing);
	rebalancing->first_change = rebalancing->last_change = NEVER;
	rebalancing->has_loss = rebalancing->has_moved = false;
}

void rebalancing_prepare_job(struct sm *sm)
{
	struct rebalancing *rebalancing = &sm->rebalancing;

	if (sm->planning.mode == ROUTE_ADOPT)
		rebalancing->tables_are_foreign = !tables_are_signed(sm);
	if (sm->planning.mode != ROUTE_MEND)
		abandon(rebalancing);
	if (rebalancing->step_is_due)
		router_take_from(sm->planning.router, rebalancing->review);
	rebalancing->step_is_due = false;
}

void rebalancing_note_plan(struct sm *sm, const struct route_result *result)
{
	struct rebalancing *rebalancing = &sm->rebalancing;

	if (result->planned)
		abandon(rebalancing);
	if (result->planned || (sm->planning.mode == ROUTE_ADOPT && !result->adopted))
		rebalancing->tables_are_foreign = false;
	if (result->may_have_decayed) {
		rebalancing->last_change = sm->context->now;
		rebalancing->first_change = sooner(rebalancing->first_change, sm->context->now);
	}
}

/* After a takeover, a host that is away has its LID only in guid2lid. */
static void name_host(void *context, uint16_t lid, char name[ROUTE_NAME_SIZE])
{
	const struct sm *sm = context;
	const struct port *port = sm->fabric->by_lid[lid];

	if (!port)
		port = fabric_port(sm->fabric, sm->context->stored.lids.owner[lid]);
	if (port)
		memcpy(name, port->node->description, ROUTE_NAME_SIZE);
}

static void begin_review(struct sm *sm)
{
	struct rebalancing *rebalancing = &sm->rebalancing;

	rebalancing->review = route_review_create(sm->planning.router, name_host, sm);
	rebalancing->phase = REVIEWING;
	rebalancing->first_change = rebalancing->last_change = NEVER;
	sm->context->platform.review(sm->context->platform.context);
}

void sm_review(struct sm *sm)
{
	route_review_run(sm->rebalancing.review);
}

static bool may_move(const struct sm *sm)
{
	return sm->context->config->rebalance && !sm->rebalancing.tables_are_foreign;
}

static void report_loss(struct sm *sm, const char *consequence)
{
	const struct route_rating *present = &sm->rebalancing.comparison.present;
	const struct route_rating *fresh = &sm->rebalancing.comparison.fresh;

	report(sm->context, SEVERITY_INFO, EVENT_ROUTING,
	       "a fresh plan would take shift_bw from %.3f to %.3f, random_bw from %.3f to %.3f and busiest_link from %" PRIu64
	       " to %" PRIu64 ": %s",
	       present->bandwidth.shift, fresh->bandwidth.shift, present->bandwidth.random,
	       fresh->bandwidth.random, present->busiest_link, fresh->busiest_link, consequence);
}

static void follow_review(struct sm *sm)
{
	struct rebalancing *rebalancing = &sm->rebalancing;
	bool had_loss = rebalancing->has_loss, has_moved = rebalancing->has_moved;

	rebalancing->has_loss = route_review_found_loss(rebalancing->review);
	rebalancing->comparison = *route_review_comparison(rebalancing->review);
	rebalancing->has_moved = false;
	if (!rebalancing->has_loss)
		return;
	if (!may_move(sm)) {
		if (!had_loss)
			report_loss(sm, "the routes stay until `ibsmquery reroute`");
	} else if (has_moved) {
		report_loss(sm,
			    "that needs another order of the switches, so all are planned afresh");
		change_note_because(sm->context, CHANGE_PLAN_UNFIT, "rebalancing");
	} else {
		report_loss(sm, "rebalancing");
		rebalancing->phase = MOVING;
	}
}

void sm_reviewed(struct sm *sm)
{
	struct rebalancing *rebalancing = &sm->rebalancing;

	if (!rebalancing->is_overtaken && has_announced(sm->election))
		follow_review(sm);
	if (rebalancing->phase != MOVING)
		end_review(rebalancing);
}

/* The last step is followed at once by a review, which shows whether the steps were enough. */
static void move_further(struct sm *sm)
{
	struct rebalancing *rebalancing = &sm->rebalancing;

	if (may_move(sm) && !route_review_is_spent(rebalancing->review)) {
		rebalancing->step_is_due = true;
		change_note_because(sm->context, CHANGE_BETTER_ROUTES, "rebalancing");
		return;
	}
	rebalancing->has_moved = route_review_is_spent(rebalancing->review);
	end_review(rebalancing);
	begin_review(sm);
}

static uint64_t review_time(const struct sm *sm)
{
	const struct rebalancing *rebalancing = &sm->rebalancing;

	if (rebalancing->phase != RESTING)
		return NEVER;
	/* A reload has allowed what the last review could only report. */
	if (rebalancing->has_loss && may_move(sm))
		return sm->context->now;
	if (rebalancing->first_change == NEVER)
		return NEVER;
	return sooner(rebalancing->last_change + QUIET_BEFORE_REVIEW,
		      rebalancing->first_change + LONGEST_DELAY);
}

uint64_t rebalancing_run(struct sm *sm)
{
	struct rebalancing *rebalancing = &sm->rebalancing;
	uint64_t now = sm->context->now;

	if (!sweep_is_idle(sm) || !has_announced(sm->election) ||
	    !election_may_write(sm->election) || sm->planning.dry_run || sm->planning.unsound ||
	    !sm->planning.router)
		return NEVER;
	bool must_sign = rebalancing->signed_serial != sm->planning.serial &&
			 !rebalancing->tables_are_foreign;

	if (must_sign && now >= rebalancing->sign_after) {
		rebalancing_sign_tables(sm);
		must_sign = false;
	}
	if (rebalancing->phase == MOVING)
		move_further(sm);
	else if (now >= review_time(sm))
		begin_review(sm);
	return sooner(sweep_is_idle(sm) ? review_time(sm) : NEVER,
		      must_sign ? rebalancing->sign_after : NEVER);
}
