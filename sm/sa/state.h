/* All that the SA remembers, and what its parts ask of each other. */
#pragma once

#include "sm/sa/groups.h"
#include "sm/sa/query.h"
#include "sm/sa/reports.h"
#include "sm/sa/sa.h"
#include "sm/sa/trees.h"

/* The core reads no clock, so it counts its work. A unit is about a tenth of a microsecond. */
enum { WORK_RECORD = 1, WORK_WALK = 8, WORK_MAD = 64, WORK_PER_TURN = 2048 };

enum { COMPLAINTS_KEPT = 8 };

/* As in BSD's <sys/queue.h>: the body may free `each`. */
#define LIST_FOREACH_SAFE(each, head, field, next) \
	for ((each) = LIST_FIRST(head); (each) && ((next) = LIST_NEXT(each, field), true); \
	     (each) = (next))

TAILQ_HEAD(lane, sa_client);

/* An end port in service that has had dealings with the SA. */
struct sa_client {
	struct port *port;
	LIST_ENTRY(sa_client) link;

	STAILQ_HEAD(, request) requests;
	unsigned int request_count;
	struct lane *lane; /* where it waits, if it has requests */
	TAILQ_ENTRY(sa_client) turn;

	LIST_HEAD(, membership) memberships;
	struct index memberships_by_group;
	unsigned int membership_count;

	struct service *services;
	size_t service_count;
	LIST_HEAD(, subscription) subscriptions;

	uint32_t complaints[COMPLAINTS_KEPT]; /* digests of the last that were logged */
	unsigned int complaint_count;
};

struct sa {
	bool open;
	unsigned int work; /* done in this turn */
	LIST_HEAD(, sa_client) clients;

	/* Hosts take turns, a request each. Searches of the whole fabric go one at a time. */
	struct lane quick, slow;
	struct query query, search; /* for the quick lane and the slow one */

	LIST_HEAD(, look_up) look_ups;
	struct reports reports;
	struct groups groups;
	struct forest forest;
	uint8_t partition_sl[PKEY_FULL];
};

/* NULL unless the port is in service and its partitions are known. */
struct sa_client *client_of(struct sm *sm, struct port *port);

/* Logs a warning about a host, unless it was among the last about that host. */
PRINTF_LIKE(3) void sa_complain(struct sm *sm, struct sa_client *client, const char *format, ...);

/* Takes over the query, and replies once its records have been read from the fabric. */
void look_up_begin(struct query *query);
void look_ups_cancel(struct sm *sm, const struct sa_client *client);
uint64_t look_ups_run(struct sm *sm);
