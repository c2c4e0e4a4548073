/*
 * Keeps the routes as good as a cold start's. Repairs move as little as they can, so the tables
 * decay as switches and hosts come and go. Some seconds after a change they are reviewed, and if
 * that finds a loss, better routes are taken in steps, between which repairs go first.
 */
#pragma once

#include "routing/review.h"

struct sm;

struct rebalancing {
	struct route_review *review; /* the thread's alone in REVIEWING */
	enum { RESTING, REVIEWING, MOVING } phase;
	uint64_t first_change,
		last_change; /* since the last review began; NEVER if there is none */
	bool is_overtaken; /* the review is of a router that has since started anew */
	bool step_is_due; /* the next plan takes one */
	bool has_moved; /* since the last review, so that a further loss lies in the order itself */
	bool tables_are_foreign; /* another manager made them, so only `reroute` may move them */

	bool has_loss;
	struct route_comparison comparison; /* of the review that found it */

	uint64_t signed_serial, sign_after; /* of the LFTs that the intent has a sample of */
};

void rebalancing_init(struct rebalancing *rebalancing);

/* Before each job of the router, and after it. */
void rebalancing_prepare_job(struct sm *sm);
void rebalancing_note_plan(struct sm *sm, const struct route_result *result);

/* Has the intent say that the tables in force are ours, if they are. */
void rebalancing_sign_tables(struct sm *sm);

uint64_t rebalancing_run(struct sm *sm);
