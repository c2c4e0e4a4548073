/* The parts into which a fabric falls. */
#pragma once

#include "sm/base/sets.h"
#include "tools/input/subnet.h"

/*
 * By node index: whether it is present, but has no link to the switches that serve the most hosts.
 * An adapter forwards nothing, so it joins no two parts. Free the result.
 */
bool *cut_off_nodes(const struct fabric *fabric);
