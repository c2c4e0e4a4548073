/* The records of what the operator has taken out of service. */
#pragma once

#include "sm/fabric/fabric.h"
#include "sm/intent/words.h"

enum { WHO_SIZE = 64, REASON_SIZE = 200 };

struct drain {
	bool disables; /* the port is switched off too */
	uint64_t since; /* microseconds since 1970; 0 in a record of version 1 */
	char who[WHO_SIZE], reason[REASON_SIZE];
	struct scan places; /* of a whole switch: a node GUID and a port for each far end */
};

/* Port 0 stands for the whole switch. */
struct key drain_key(uint64_t node_guid, unsigned int port);

/* False if the port has none. */
bool drain_read(const struct intent *intent, const struct port *port, struct drain *drain);
struct drain drain_in(const struct record *record);

/* These two keep the port's own marks in line with its record. */
void drain_store(struct intent *intent, struct port *port, const struct drain *drain);
void drain_remove(struct intent *intent, struct port *port);

/* Marks the port as its record says, and returns whether that was a change. */
bool drain_follow(const struct intent *intent, struct port *port);
