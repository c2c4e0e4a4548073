/* What a dry run says: what a takeover would lose and change, and the present routes beside ours.
 */
#pragma once

#include "mad/wire.h"
#include "routing/job.h"

struct sm;

enum sample_kind { SAMPLE_HOST, SAMPLE_EDGE, SAMPLE_TRUNK, SAMPLE_KINDS };

/* A running port as it was found. */
struct port_sample {
	uint64_t node_guid; /* 0 if the fabric has no port of the kind */
	uint8_t number;
	uint8_t info[SMP_DATA];
};

struct dry_run {
	struct port_sample samples[SAMPLE_KINDS];
	struct route_comparison routes;
	bool has_switches, has_surveyed;
	bool finished; /* the loop reads it at any time, so the routing job must leave it alone */
};

/*
 * Once the LIDs and the policy are chosen, and before any Set is pretended. The first call also
 * says what would be lost, and which settings of running ports would change.
 */
void dry_run_report_lids(struct sm *sm);

void dry_run_finish(struct sm *sm);
