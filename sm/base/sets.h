/*
 * Disjoint sets of numbers, which answer every question of connectivity: join the two switches of
 * each link that counts, and then two switches reach each other if they are in the same set.
 */
#pragma once

#include <stdint.h>

/* The numbers below `count`, each in a set of its own. Free the result. */
uint32_t *sets_create(uint32_t count);

/* The member that stands for the item's set. It stays the same until the next join. */
uint32_t set_of(uint32_t *sets, uint32_t item);

void sets_join(uint32_t *sets, uint32_t a, uint32_t b);
