/* Writes the partitions in force, tenants included, as OpenSM's partitions.conf. */
#pragma once

#include <stdio.h>

#include "tools/input/policy.h"

void opensm_partitions_write(FILE *out, const struct stated_policy *policy);
