/* The manager's whole state, for the parts of the core. */
#pragma once

#include "sm/core/chores.h"
#include "sm/core/sm.h"
#include "sm/fabric/graph.h"

/* Another subnet manager, as it last answered. */
struct peer_manager {
	struct port *port;
	enum sm_state state; /* SM_NOT_ACTIVE until it has answered */
	uint8_t priority;
	bool foreign_key;
	uint32_t activity;
	uint64_t alive_at;
};

struct election {
	enum sm_state state;
	struct peer_manager *peers;
	size_t peer_count;
};

/* What a round was for, and what it cost. */
struct round_record {
	char cause[160];
	uint64_t started, duration;
	uint64_t smps, blocks;
};

struct round {
	struct round_record current, last;
	uint64_t finished; /* how many have ended */
	bool reroute_would_help;
};

/* Counts since the start. */
struct totals {
	uint64_t smps, lost_smps, blocks, traps, bad_mads;
	uint64_t sa_requests, sa_refused, sa_dropped, joins_refused;
	uint64_t bad_reloads;
};

struct sm {
	struct sm_host host;
	struct config *config;
	uint64_t now, started;
	struct fabric fabric;
	struct stored stored;
	struct events events;
	struct election election;
	struct round round;
	struct totals totals;
	struct policy *policy;
	struct sa *sa;
	uint64_t counters_due;
};

/* Has sm->stored saved soon, after asking the SA for its groups. */
void sm_save_soon(struct sm *sm);

/* Gives the port a fault, which degrades the subnet and keeps it from Active; reports it once. */
void port_set_fault(struct sm *sm, struct port *port, enum port_fault fault, const char *detail);

/* The OperationalVLs code that the port has or is about to get. */
uint8_t port_wanted_vls(const struct port *port);
