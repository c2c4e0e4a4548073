/*
 * How a layer reports upwards. It notes what has changed, one table in changes.c says what work
 * each change makes necessary, and the conductor in sm/sweep alone takes that work and does it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "sm/base/text.h"

struct context;

enum change {
	/* In the fabric. */
	CHANGE_LINK, /* a cable was found or lost */
	CHANGE_TRUNK_TRAP, /* a switch without hosts says that one of its links has changed */
	CHANGE_LINK_RATE, /* of an Active link between switches */
	CHANGE_LINK_USE, /* routes must leave a link, or may return to it */
	CHANGE_LINK_ERRORS, /* a link between switches has counted new ones */
	CHANGE_NODE_NAME,
	CHANGE_NODE_KIND, /* its NodeDescription makes it a host, or no longer one */
	CHANGE_SWITCH_RESET,
	CHANGE_DR_PATH_SUSPECT, /* a switch's directed route has lost a cable or a request */
	CHANGE_HOST_UNRESPONSIVE,
	CHANGE_SWITCH_UNRESPONSIVE,
	CHANGE_NODE_RESPONDS,
	CHANGE_FAULT, /* one that no route depends on has come or gone */
	CHANGE_SWITCH_FAULT, /* one that routes avoid has come or gone */
	CHANGE_SWITCH_LINK_FAILED, /* a link that the plan may count on will not become Active */
	CHANGE_FAULT_REPORTED, /* a port has a fault that it did not have before */
	CHANGE_TOPOLOGY_IN_DOUBT, /* nothing that we have read can be trusted */

	/* In what we want of it. */
	CHANGE_CONFIGURATION,
	CHANGE_M_KEY,
	CHANGE_PORT_SETTINGS, /* the subnet prefix, the LMC or the limit on VLs */
	CHANGE_LIDS,
	CHANGE_JOBS,
	CHANGE_TENANTS, /* by a command, which makes the tasks of its own ports due */
	CHANGE_LFTS_FOUND, /* LFTs were read that routes are to start from */
	CHANGE_LFT_WRITTEN,
	CHANGE_ROUTE_TO_US, /* which a switch's traps take */
	CHANGE_PLAN_UNFIT, /* mending the routes in force is not enough */
	CHANGE_BETTER_ROUTES, /* the router is to take some from a review */
	CHANGE_MULTICAST_TREES, /* members have joined or left, or an MFT is to be tried again */
	CHANGE_SETTINGS_SPOILT, /* the audit has found a device not to hold what it was given */
	CHANGE_STORED_STATE, /* other than by a record of our own, which shows by its serial */
	CHANGE_SAVE_AWAITED, /* by a command, here or on the master */

	/* In the intent, by another manager's copy. */
	CHANGE_DRAINS_MERGED,
	CHANGE_PARTITIONS_MERGED,
	CHANGE_TENANTS_MERGED,
	CHANGE_JOBS_MERGED,
	CHANGE_FACTS_MERGED, /* what is gone, MLIDs or services, which a master may know better */

	/* In our role. */
	CHANGE_MASTERY_IN_DOUBT, /* another manager may be master */
	CHANGE_STEPPED_DOWN, /* we are no longer master, or must take the fabric over again */
	CHANGE_OTHER_MASTER, /* hosts have had dealings with another master's SA */
	CHANGE_STANDING_BY, /* we have read a fabric that another master runs */

	/* In the course of a sweep. */
	CHANGE_SWEEP_OVERTAKEN, /* what it has yet to write rests on something no longer true */
	CHANGE_MANY_NODES, /* it has had to do with thousands */
	CHANGE_WAIT_ENDED, /* what the last sweep left open can now be decided */
	CHANGE_COUNT,
};

enum need {
	NEED_SWEEP = 1 << 0,
	NEED_ABORT = 1 << 1, /* end the sweep before its next request; its tasks stay due */
	NEED_REDISCOVERY = 1 << 2, /* forget the cabling, and start again from our own port */
	NEED_DR_PATHS = 1 << 3, /* find them again before another request is sent */
	NEED_DR_PATHS_BY_LFT = 1 << 4, /* once the LFTs are written, have them follow the traps */
	NEED_ROUTES = 1 << 5, /* run the router, which mends the routes in force */
	NEED_FRESH_PLAN = 1 << 6, /* have it plan them all afresh instead */
	NEED_PLAN_DROPPED = 1 << 7, /* move no route by the plan that was last made */
	NEED_PORT_SETTINGS = 1 << 8, /* compare every port's with what they should be */
	NEED_VERDICT = 1 << 9, /* decide again whether the subnet is up or degraded */
	NEED_LOG_LINE = 1 << 10, /* the sweep is more than a retry at an old fault */
	NEED_SAVE = 1 << 11,
	NEED_SA_SUSPENDED = 1 << 12,
	NEED_SA_EMPTIED = 1 << 13,
	NEED_LIDS_NOTED = 1 << 14, /* for the hosts that are away when we take over */
	NEED_SAVE_AT_ONCE = 1 << 15,
	NEED_GONE_STORED = 1 << 16,

	/* These bring the manager into line with the intent. */
	NEED_DRAINS_FOLLOWED = 1 << 17,
	NEED_PARTITIONS_FOLLOWED = 1 << 18,
	NEED_FACTS_FOLLOWED = 1 << 19,
	NEED_TENANTS_FOLLOWED = 1 << 20,
	NEED_JOBS_FOLLOWED = 1 << 21,

	NEED_ERRORS_JUDGED = 1 << 22,
	NEED_CABLING_COMPARED = 1 << 23, /* with the cabling plan */
	NEED_REPAIR_FIRST = 1 << 24, /* what is not urgent can wait for the next sweep */
	NEED_WHOLE_GRAPH =
		1 << 25, /* routes may depend on changes at nodes that no sweep has listed */
};

enum { CAUSE_SIZE = 160 };

struct changes {
	unsigned int needs;
	char cause[CAUSE_SIZE]; /* of the sweep that is under way, or else of the last */
	char next_cause[CAUSE_SIZE]; /* empty until something names one */
};

void change_note(struct context *context, enum change change);

/* The same, and names the next sweep's cause for the log unless it has one. */
void change_note_because(struct context *context, enum change change, const char *cause);

/* The same, for a change that makes the next sweep a continuation of the last. */
void change_note_continuing(struct context *context, enum change change);

/* Only names the next sweep's cause, unless it has one. */
PRINTF_LIKE(2) void cause_name(struct context *context, const char *format, ...);

/* The sweep that is under way is dealing with it, so the next has no cause yet. */
void cause_forget(struct context *context);

/* For the conductor, as a sweep starts: the next cause becomes the present one. */
void cause_advance(struct context *context);

/* Whether any of those needs is open. */
bool is_needed(const struct context *context, unsigned int needs);

/* For the conductor: the same, and closes them. */
bool needs_take(struct context *context, unsigned int needs);
