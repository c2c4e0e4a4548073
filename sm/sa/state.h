/* All that the SA remembers, and what its parts ask of each other. */
#pragma once

#include "sm/sa/groups.h"
#include "sm/sa/query.h"
#include "sm/sa/reports.h"
#include "sm/sa/sa.h"

/* The manager reads no clock, so it counts its work. A unit is about a tenth of a microsecond. */
enum { WORK_RECORD = 1, WORK_WALK = 8, WORK_MAD = 64, WORK_PER_TURN = 2048 };

enum { COMPLAINTS_KEPT = 8 };

TAILQ_HEAD(queue, sa_client);

/* An end port in service that has had dealings with the SA. */
struct sa_client {
	struct port *port;
	LIST_ENTRY(sa_client) link;

	STAILQ_HEAD(, sa_request) requests;
	unsigned int request_count;
	struct queue *queue; /* where it waits, if it has requests */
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
	struct context *context;
	struct fabric *fabric;
	struct scheduler *scheduler;
	struct election *election;
	struct policy *policy;
	struct multicast *multicast;

	bool open;
	unsigned int work; /* done in this turn */
	LIST_HEAD(, sa_client) clients;

	/* Hosts take turns, a request each. Searches of the whole fabric go one at a time. */
	struct queue quick, slow;
	struct query query, search; /* for the quick queue and the slow one */

	LIST_HEAD(, table_read) table_reads;
	struct reports reports;
	struct groups groups;
	uint8_t partition_sl[PKEY_FULL];
};

/* Opens the SA if it is not open, and takes up the partitions in force. */
void sa_serve(struct sa *sa);

/*
 * Stops answering and forgets the switches' MFTs, but keeps members, services and subscriptions.
 * Before the next sa_serve, each port that was in service is either resumed or changed.
 */
void sa_suspend(struct sa *sa);
void sa_port_resumed(struct sa *sa, struct port *port);

/* Forgets all members, services and subscriptions, and stops answering. */
void sa_stop(struct sa *sa);

/* The port has entered or left service. One that is reset leaves before it enters again. */
void sa_port_changed(struct sa *sa, struct port *port);

/* NULL unless the port is in service and its partitions are known. */
struct sa_client *client_of(struct sa *sa, struct port *port);

/* Logs a warning about a host, unless it was among the last about that host. */
PRINTF_LIKE(3) void sa_complain(struct sa *sa, struct sa_client *client, const char *format, ...);

/* Writes the record of a port's services, and gives a running port those of the last master. */
void services_store(struct sa *sa, const struct port *port);
void services_store_all(struct sa *sa);
void services_recall(struct sa *sa, struct port *port);

/* At a takeover: a host that has been reset or is away has no program left to serve anyone. */
void services_drop_ended(struct sa *sa);

/* Takes over the query, and replies once its records have been read from the fabric. */
void table_read_begin(struct query *query);
void table_reads_cancel(struct sa *sa, const struct sa_client *client);
uint64_t table_reads_run(struct sa *sa);

/* Reads, in the background, the tables that a host has asked the SA for. */
extern const struct task table_read_task;
