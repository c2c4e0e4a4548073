/* What subscriptions and the Reports that they bring have in common. */
#pragma once

#include "sm/sa/groups.h"
#include "sm/sa/query.h"

enum { REPORT_PLACES = 16 }; /* Linux holds back any further request of the SA's class */
enum { PRODUCER_CLASS_MANAGER = 4 }; /* 1 to 3 are the node types */

/*
 * A notice that subscribers have yet to get. It outlives its subject, and so has a copy of the
 * subject's P_Keys.
 */
struct saved_notice {
	uint64_t serial;
	uint16_t trap;
	uint8_t type, producer;
	uint8_t gid[GID_SIZE]; /* of the subject, as are the rest */
	uint32_t capabilities;
	uint16_t lid, pkey_count;
	uint16_t pkeys[];
};

TAILQ_HEAD(subscribers, subscriber);

/* A QP with subscriptions. It is sent one Report at a time, so that it hears them in order. */
struct subscriber {
	struct sa_client *client;
	uint32_t qpn; /* big-endian, as in an address */
	uint64_t next_serial; /* of the first notice that it has yet to confirm or be spared */
	TAILQ_ENTRY(subscriber) turn;
	struct subscribers *line; /* where it waits, unless a Report to it is under way */
	bool is_slow;
	unsigned int misses; /* since its last answer */
	uint64_t unanswered_since;
};

/* A Report that the kernel holds until its answer or its timeout. */
struct report_place {
	uint64_t sent_at, free_at; /* the latter is 0 in a free place */
	uint32_t tid;
	bool is_slow;
	struct subscriber *to; /* NULL once that has gone */
};

struct reports {
	struct saved_notice **notices; /* a ring, while there are subscribers */
	uint64_t first_serial, end_serial;
	size_t subscriber_count;
	struct subscribers idle, ready, slow;
	struct report_place places[REPORT_PLACES];
	uint32_t last_tid;
};

void reports_init(struct reports *reports);
struct subscriber *subscriber_create(struct reports *reports, struct sa_client *client,
				     uint32_t qpn);
void subscriber_destroy(struct reports *reports, struct subscriber *subscriber);

/* Tell subscribers of traps 64 and 65, and of 66 and 67. */
void reports_port_changed(struct sa *sa, const struct port *port);
void reports_group_changed(struct sa *sa, const struct group *group, uint16_t trap);

/* Takes the answer to a Report, or the kernel's word that none came. */
void reports_receive(struct sa *sa, const struct packet *packet);
uint64_t reports_run(struct sa *sa);

/* Where the subscriber wants this notice sent. NULL if it does not, or may not hear it. */
const ib_mad_addr_t *subscriptions_match(const struct sa *sa, const struct subscriber *subscriber,
					 const struct saved_notice *saved);

/* These free the subscribers too. */
void subscriptions_cancel(struct sa *sa, struct sa_client *client, uint32_t qpn);
void subscriptions_cancel_all(struct sa *sa, struct sa_client *client);
