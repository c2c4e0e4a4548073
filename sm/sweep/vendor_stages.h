/* Where a round turns to NVIDIA's own attributes, and what a dry run says of them. */
#pragma once

#include "sm/core/chores.h"

/* The stage before the election, which asks what decides whether and where we may route. */
bool vendor_begin_survey(struct sm *sm);
bool vendor_end_survey(struct sm *sm);

/* The last stage, which asks adaptive switches again, and leaves the rest to the background. */
bool vendor_begin_review(struct sm *sm);
bool vendor_end_review(struct sm *sm);

uint64_t vendor_run(struct sm *sm);

/* Names the adaptive switches and the hosts with virtual functions. True if there is a switch. */
bool vendor_report_rehearsal(struct sm *sm);
