/* Reads the "job" of a request that adds or removes one, and carries it out. */
#pragma once

#include "sm/sweep/sm.h"

bool job_request(struct sm *sm, json_t *job, bool adds, struct problem *problem);
