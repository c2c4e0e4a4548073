/* Leaves, spines and cores. Lost cables and departed nodes count, so a failure moves nothing. */
#pragma once

#include "tools/input/subnet.h"

/* By node index: 1 for a leaf, 2 for a spine and so on; 0 for no switch. Free the result. */
uint32_t *tiers_find(const struct fabric *fabric);

/* A switch's kin are the other switches that its neighbours lead to. */
struct kinship {
	uint32_t neighbours; /* how many it has */
	uint32_t *shared; /* by node index: how many of them that switch has too */
	struct node **kin;
	size_t kin_count;
	uint32_t visit; /* numbers the visits to neighbours */
	uint32_t *counted_for; /* by node index: the last visit that counted it, as cables may be
				  parallel */
};

void kinship_init(struct kinship *kinship, const struct fabric *fabric);
void kinship_free(struct kinship *kinship);

/* Only neighbours in that tier count. */
void kinship_find(struct kinship *kinship, const struct node *sw, const uint32_t *tiers,
		  uint32_t tier);
