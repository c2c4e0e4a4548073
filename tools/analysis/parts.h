/* The parts into which a fabric falls. */
#pragma once

#include "tools/input/subnet.h"

/* Disjoint sets of numbers below `count`, each at first alone. Free the result. */
uint32_t *sets_create(uint32_t count);
uint32_t set_of(uint32_t *sets, uint32_t item);
void sets_join(uint32_t *sets, uint32_t a, uint32_t b);

/*
 * By node index: whether it is present, but has no link to the switches that serve the most hosts.
 * An adapter forwards nothing, so it joins no two parts. Free the result.
 */
bool *cut_off_nodes(const struct fabric *fabric);
