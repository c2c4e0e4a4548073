/* The whole manager: its layers, and the conductor's own state. Only this folder sees it. */
#pragma once

#include "sm/program/program.h"
#include "sm/sweep/cabling_watch.h"
#include "sm/sweep/jobs.h"
#include "sm/sweep/maintenance.h"
#include "sm/sweep/outcomes.h"
#include "sm/sweep/planning.h"
#include "sm/sweep/rebalancing.h"
#include "sm/sweep/recording.h"
#include "sm/sweep/reloading.h"
#include "sm/sweep/saving.h"
#include "sm/sweep/sm.h"
#include "sm/sweep/stages.h"
#include "sm/sweep/sweep.h"
#include "sm/sweep/verdict.h"

struct sm {
	/* The layers, from the bottom up. */
	struct context *context;
	struct fabric *fabric;
	struct scheduler *scheduler;
	struct election *election;
	struct policy *policy;
	struct multicast *multicast;
	struct sa *sa;
	struct vendor *vendor;
	struct discovery *discovery;
	struct program *program;

	struct sweep sweep;
	struct stages stages;
	struct planning planning;
	struct rebalancing rebalancing;
	struct jobs jobs;
	struct cabling_watch cabling_watch;
	struct verdict verdict;
	struct saving saving;
	struct recording recording;
	struct reloading reloading;
	struct outcomes outcomes;
	uint64_t errors_judged_at;
	uint64_t expected_at; /* when we asked to be run next */
};

/* For a command: whether this manager is in charge of the fabric. */
bool require_master(const struct sm *sm, struct problem *problem);
