/* Which nodes can be reached, and by which directed route. */
#pragma once

#include "mad/smp.h"
#include "sm/core/chores.h"

/* To the port's node, through that port on an adapter; or on through the port's cable. */
bool reach_route(const struct sm *sm, const struct port *port, bool beyond,
		 struct directed_route *route);

/* If sm->reach_outdated: finds new routes over the known cables; switches with none depart. */
void reach_refresh(struct sm *sm);

/* Has each cable on the way to the port checked. */
void reach_doubt(struct sm *sm, const struct port *port);

/* The port that a request to this one leaves by last; NULL if it is local, or out of reach. */
struct port *reach_last_hop(const struct sm *sm, const struct port *port);

/* The end port at which that route ends, or NULL if it crosses a cable that we do not know. */
struct port *reach_end_of(const struct sm *sm, const struct directed_route *route);
