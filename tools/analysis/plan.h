/* Plans LIDs and routes with the daemon's own code. */
#pragma once

#include "tools/input/subnet.h"

/* Keeps the LIDs that a capture shows, where it can. LMC_UNSET keeps its LMC too. */
void plan_lids(struct fabric *fabric, uint8_t lmc);

/* Replaces the tables with a fresh plan. */
uint64_t plan_tables(struct subnet *subnet);

/* Puts the router's next plan into the tables. Both return how many blocks change. */
uint64_t install_next_plan(struct router *router, struct fabric *fabric, enum route_mode mode);

/* A router in the state that the manager's would be in, with these tables. The subnet owns it. */
struct router *resume_router(struct subnet *subnet);
