/* What has happened: one line each, for the log and for a bounded history. */
#include "sm/context/events.h"

#include <stdarg.h>

#include "sm/context/context.h"

/* Each strand may have a burst of 200 lines, and then one a second. */
#define LINE_COST SECONDS
#define BURST_COST (200 * LINE_COST)
#define SUMMARY_COST (10 * LINE_COST)

static void record(struct context *context, struct event *event)
{
	event->time = wall_clock(context);
	event->manager = context->platform.port_guid;
	text_clean(event->text, sizeof(event->text), event->text, EVENT_TEXT_SIZE);
	context->platform.log(context->platform.context, history_add(&context->history, event));
}

static void report_event(struct context *context, struct event *event, const char *format,
			 va_list arguments)
{
	struct allowance *allowance = &context->allowances[strand_of(event)];

	if (allowance->spent_until < context->now)
		allowance->spent_until = context->now;
	if (allowance->suppressed || allowance->spent_until >= context->now + BURST_COST) {
		allowance->suppressed++;
		return;
	}
	allowance->spent_until += LINE_COST;
	vsnprintf(event->text, sizeof(event->text), format, arguments);
	record(context, event);
}

void report(struct context *context, enum severity severity, enum event_kind kind,
	    const char *format, ...)
{
	struct event event = { .severity = severity, .kind = kind };
	va_list arguments;

	va_start(arguments, format);
	report_event(context, &event, format, arguments);
	va_end(arguments);
}

void report_at(struct context *context, const struct port *port, enum severity severity,
	       enum event_kind kind, const char *format, ...)
{
	const struct port *far = far_end(port);
	bool about_host = !is_switch(port->node) || (far && !is_switch(far->node));
	struct event event = { .near = { port->node->guid, port->number },
			       .severity = severity,
			       .kind = kind,
			       .subject = about_host ? ABOUT_HOST : ABOUT_SWITCH };
	va_list arguments;

	if (far)
		event.far = (struct event_place){ far->node->guid, far->number };
	va_start(arguments, format);
	report_event(context, &event, format, arguments);
	va_end(arguments);
}

void report_without_limit(struct context *context, const char *format, ...)
{
	struct event event = { .kind = EVENT_TENANT };
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(event.text, sizeof(event.text), format, arguments);
	va_end(arguments);
	record(context, &event);
}

static void summarise(struct context *context, unsigned int strand)
{
	static const char *const subjects[EVENT_SUBJECTS] = { "", ", about switches",
							      ", about hosts" };
	struct event event = { .severity = SEVERITY_WARNING,
			       .kind = strand / EVENT_SUBJECTS,
			       .subject = strand % EVENT_SUBJECTS };

	snprintf(event.text, sizeof(event.text), "%u more %s events came too fast to be logged%s",
		 context->allowances[strand].suppressed, event_kind_name(event.kind),
		 subjects[event.subject]);
	context->allowances[strand].suppressed = 0;
	record(context, &event);
}

uint64_t events_run(struct context *context)
{
	uint64_t next = NEVER;

	for (unsigned int strand = 0; strand < EVENT_STRANDS; strand++) {
		const struct allowance *allowance = &context->allowances[strand];

		if (!allowance->suppressed)
			continue;
		uint64_t room_at = allowance->spent_until + SUMMARY_COST - BURST_COST;

		if (room_at > context->now)
			next = sooner(next, room_at);
		else
			summarise(context, strand);
	}
	return next;
}

const char *event_kind_name(enum event_kind kind)
{
	static const char *const names[EVENT_KINDS] = {
		[EVENT_MANAGER] = "manager", [EVENT_SUBNET] = "subnet",   [EVENT_SWEEP] = "round",
		[EVENT_LINK] = "link",       [EVENT_NODE] = "node",       [EVENT_FAULT] = "fault",
		[EVENT_ROUTING] = "routing", [EVENT_TRAP] = "trap",       [EVENT_SA] = "sa",
		[EVENT_POLICY] = "policy",   [EVENT_COMMAND] = "command", [EVENT_STATE] = "state",
		[EVENT_ERRORS] = "errors",   [EVENT_AUDIT] = "audit",     [EVENT_TENANT] = "tenant",
		[EVENT_JOB] = "job",         [EVENT_CABLING] = "cabling",
	};

	return names[kind];
}

const char *severity_name(enum severity severity)
{
	static const char *const names[] = { "info", "warning", "error" };

	return names[severity];
}
