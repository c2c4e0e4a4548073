/* Asks who is at the far end of a cable, and tells a moved cable from a duplicate GUID. */
#pragma once

#include "sm/core/chores.h"

extern const struct chore probe_chore;
