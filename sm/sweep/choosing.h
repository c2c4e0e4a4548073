/* The stages that choose what the ports are to be given, before the first Set of a sweep. */
#pragma once

#include <stdbool.h>

struct sm;

/* Has the rest of the sweep visit every port. */
void list_everything(struct sm *sm);

/* In their order; see struct stage. A sweep that ends between two of them begins with the first
 * again. */
bool begin_following_intent(struct sm *sm);
bool begin_choosing_addresses(struct sm *sm);
bool begin_choosing_lanes(struct sm *sm);
bool begin_assigning_lids(struct sm *sm);
bool assign_further(struct sm *sm);
bool begin_choosing_partitions(struct sm *sm);
