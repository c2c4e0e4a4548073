/* Asks who is at the far end of a cable, and tells a moved cable from a duplicate GUID. */
#pragma once

#include "sm/core/chores.h"

extern const struct chore probe_chore, identify_chore;

/* A silent switch reports no moved cable, so each switch reached through one must say who it is. */
void identify_behind_silence(struct sm *sm);
