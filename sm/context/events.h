/* What has happened: one line each, for the log and for a bounded history. */
#pragma once

#include "sm/base/text.h"

struct context;

enum { EVENT_HISTORY = 2048, EVENT_TEXT_SIZE = 360 };

enum severity { SEVERITY_INFO, SEVERITY_WARNING, SEVERITY_ERROR };

/* Each kind has its own allowance of lines, so that a storm of one hides no other. */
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
	EVENT_STATE, /* the file */
	EVENT_KINDS,
};

struct event {
	uint64_t serial; /* from 1 */
	uint64_t time; /* microseconds since 1970 */
	enum severity severity;
	enum event_kind kind;
	char text[EVENT_TEXT_SIZE]; /* safe to print */
};

struct events {
	struct event *history; /* a ring, by serial */
	uint64_t last_serial;
	struct allowance {
		uint64_t spent_until;
		unsigned int suppressed;
	} allowances[EVENT_KINDS];
};

PRINTF_LIKE(4)
void report(struct context *context, enum severity severity, enum event_kind kind,
	    const char *format, ...);

/* Says how many lines were left out, once there is room; returns when to call again. */
uint64_t events_run(struct context *context);

/* NULL if it has not happened yet, or has left the history. */
const struct event *event_by_serial(const struct events *events, uint64_t serial);

/* The serial of the oldest event that is still in the history. */
uint64_t first_event_serial(const struct events *events);

const char *event_kind_name(enum event_kind kind);
const char *severity_name(enum severity severity);
