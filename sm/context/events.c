/* What has happened: one line each, for the log and for a bounded history. */
#include "sm/context/events.h"

#include <stdarg.h>

#include "sm/context/context.h"

/* Each kind may have a burst of 200 lines, and then one a second. */
#define LINE_COST SECONDS
#define BURST_COST (200 * LINE_COST)
#define SUMMARY_COST (10 * LINE_COST)

static void record(struct context *context, enum severity severity, enum event_kind kind,
		   const char *text)
{
	struct events *events = &context->events;
	struct event *event = &events->history[events->last_serial++ % EVENT_HISTORY];

	*event = (struct event){ .serial = events->last_serial,
				 .time = context->now + context->platform.wall_clock_offset,
				 .severity = severity,
				 .kind = kind };
	text_clean(event->text, sizeof(event->text), text, EVENT_TEXT_SIZE);
	context->platform.log(context->platform.context, event);
}

void report(struct context *context, enum severity severity, enum event_kind kind,
	    const char *format, ...)
{
	struct allowance *allowance = &context->events.allowances[kind];
	char text[EVENT_TEXT_SIZE];
	va_list arguments;

	if (allowance->spent_until < context->now)
		allowance->spent_until = context->now;
	if (allowance->suppressed || allowance->spent_until >= context->now + BURST_COST) {
		allowance->suppressed++;
		return;
	}
	allowance->spent_until += LINE_COST;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	record(context, severity, kind, text);
}

uint64_t events_run(struct context *context)
{
	uint64_t next = NEVER;

	for (int kind = 0; kind < EVENT_KINDS; kind++) {
		struct allowance *allowance = &context->events.allowances[kind];
		char text[EVENT_TEXT_SIZE];

		if (!allowance->suppressed)
			continue;
		uint64_t room_at = allowance->spent_until + SUMMARY_COST - BURST_COST;
		if (room_at > context->now) {
			next = room_at < next ? room_at : next;
			continue;
		}
		snprintf(text, sizeof(text), "%u more %s events came too fast to be logged",
			 allowance->suppressed, event_kind_name(kind));
		allowance->suppressed = 0;
		record(context, SEVERITY_WARNING, kind, text);
	}
	return next;
}

const struct event *event_by_serial(const struct events *events, uint64_t serial)
{
	const struct event *event = &events->history[(serial - 1) % EVENT_HISTORY];

	return serial && event->serial == serial ? event : NULL;
}

uint64_t first_event_serial(const struct events *events)
{
	return events->last_serial > EVENT_HISTORY ? events->last_serial - EVENT_HISTORY + 1 : 1;
}

const char *event_kind_name(enum event_kind kind)
{
	static const char *const names[EVENT_KINDS] = {
		[EVENT_MANAGER] = "manager", [EVENT_SUBNET] = "subnet",   [EVENT_SWEEP] = "round",
		[EVENT_LINK] = "link",       [EVENT_NODE] = "node",       [EVENT_FAULT] = "fault",
		[EVENT_ROUTING] = "routing", [EVENT_TRAP] = "trap",       [EVENT_SA] = "sa",
		[EVENT_POLICY] = "policy",   [EVENT_COMMAND] = "command", [EVENT_STATE] = "state",
	};

	return names[kind];
}

const char *severity_name(enum severity severity)
{
	static const char *const names[] = { "info", "warning", "error" };

	return names[severity];
}
