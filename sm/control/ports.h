/* Checks the values in a request that drains, switches or acknowledges ports. */
#pragma once

#include "sm/control/request.h"

struct port_request {
	enum port_verb verb;
	struct port_place place; /* the GUID is 0 if the request has none */
	const json_t *places;
	const char *user, *reason;
};

bool port_request(struct sm *sm, const struct port_request *request, struct caller caller,
		  struct problem *problem);
