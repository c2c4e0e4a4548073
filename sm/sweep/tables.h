/* Reads the switches' forwarding tables, and writes where they differ from the plan. */
#pragma once

#include "sm/core/chores.h"

extern const struct chore read_table_chore, write_table_chore;

/* For a switch that is new or was reset: reads its table if it is in use, else writes all. */
void table_survey(struct sm *sm, struct node *sw);

/* Whether a switch in the plan may still hold something else. */
bool table_is_behind(const struct sm *sm, const struct node *sw);
