/* The work that a report leaves for a technician, and the identity of the devices in it. */
#pragma once

#include "sm/cabling/cabling.h"
#include "tools/analysis/findings.h"

/* What NodeInfo says, with null for what a capture does not show. */
json_t *device_json(const struct subnet *subnet, const struct node *node);

/* A step for each difference, and then for each fault that those steps do not cover. */
json_t *ticket_steps(const struct subnet *subnet, const struct cabling_comparison *comparison,
		     const struct findings *findings);

void ticket_print_steps(FILE *out, const json_t *steps);
