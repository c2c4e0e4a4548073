/* Reads the "partition" of a request that changes a tenant, and carries it out. */
#pragma once

#include "sm/control/request.h"

bool tenant_request(struct sm *sm, json_t *partition, bool adds, struct caller caller,
		    struct problem *problem);
