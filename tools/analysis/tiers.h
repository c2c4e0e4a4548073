/* Leaves, spines and cores. Lost cables and departed nodes count, so a failure moves nothing. */
#pragma once

#include "tools/input/subnet.h"

/* By node index: 1 for a leaf, 2 for a spine and so on; 0 for no switch. Free the result. */
uint32_t *tiers_find(const struct fabric *fabric);

/* Counts, for the switches two hops from one, the neighbours that they share with it. */
struct kinship {
	uint32_t neighbours; /* its own, of the kind that count */
	uint32_t *shared; /* by node index */
	struct node **kin; /* those that share any */
	size_t kin_count;
	uint32_t *stamps, stamp;
};

void kinship_init(struct kinship *kinship, const struct fabric *fabric);
void kinship_free(struct kinship *kinship);

/* Only neighbours in that tier count. */
void kinship_find(struct kinship *kinship, const struct node *sw, const uint32_t *tiers,
		  uint32_t tier);
