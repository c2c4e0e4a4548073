/* What has happened: one line each, for the log and for a bounded history. */
#pragma once

#include "sm/base/text.h"

struct context;
struct port;

enum { EVENT_TEXT_SIZE = 360 };

enum severity { SEVERITY_INFO, SEVERITY_WARNING, SEVERITY_ERROR };

/* The intent holds these by number, so a new one goes at the end. */
enum event_kind {
	EVENT_MANAGER, /* roles and other managers */
	EVENT_SUBNET, /* up or degraded */
	EVENT_SWEEP,
	EVENT_LINK,
	EVENT_NODE,
	EVENT_FAULT,
	EVENT_ROUTING,
	EVENT_TRAP,
	EVENT_SA,
	EVENT_POLICY,
	EVENT_COMMAND,
	EVENT_STATE, /* the intent: its file, and its copies */
	EVENT_ERRORS, /* that a port has counted */
	EVENT_AUDIT,
	EVENT_TENANT,
	EVENT_JOB,
	EVENT_CABLING,
	EVENT_KINDS,
};

enum event_subject { ABOUT_SUBNET, ABOUT_SWITCH, ABOUT_HOST, EVENT_SUBJECTS };

/*
 * A strand is the events of one kind and subject. Each has its own allowance of lines and its own
 * share of the history, so that a rack of rebooting hosts cannot hide a failed cable between
 * switches.
 */
enum { EVENT_STRANDS = EVENT_KINDS * EVENT_SUBJECTS };

struct event {
	uint64_t serial; /* from 1 */
	uint64_t time; /* microseconds since 1970 */
	uint64_t manager; /* the port GUID of the one that logged it */
	struct event_place {
		uint64_t node_guid; /* 0 if there is none */
		uint8_t port;
	} near, far; /* what it is about, and the other end of that cable */
	enum severity severity;
	enum event_kind kind;
	enum event_subject subject;
	bool recalled; /* from the intent: an earlier run logged it, or another manager */
	char text[EVENT_TEXT_SIZE]; /* safe to print */
};

struct allowance {
	uint64_t spent_until;
	unsigned int suppressed;
};

static inline unsigned int strand_of(const struct event *event)
{
	return event->kind * EVENT_SUBJECTS + event->subject;
}

PRINTF_LIKE(4)
void report(struct context *context, enum severity severity, enum event_kind kind,
	    const char *format, ...);

/* The same about a port, or with port 0 about its node. */
PRINTF_LIKE(5)
void report_at(struct context *context, const struct port *port, enum severity severity,
	       enum event_kind kind, const char *format, ...);

/* For who has changed what: no flood may hide such a line, and only the owner can cause one. */
PRINTF_LIKE(2) void report_without_limit(struct context *context, const char *format, ...);

/* Says how many lines were left out, once there is room; returns when to call again. */
uint64_t events_run(struct context *context);

const char *event_kind_name(enum event_kind kind);
const char *severity_name(enum severity severity);
