/* The table of what each change invalidates, and the set of work that is outstanding. */
#include "sm/context/changes.h"

#include <assert.h>
#include <stdarg.h>

#include "sm/base/memory.h"
#include "sm/context/context.h"

#define GRAPH_AND_ROUTES (NEED_WHOLE_GRAPH | NEED_ROUTES)

/*
 * A change that is seen in an answer needs no NEED_SWEEP, as a sweep is reading that answer. One
 * that comes from a timer, a command or the election does.
 */
static const unsigned int consequences[] = {
	[CHANGE_LINK] = NEED_ROUTES | NEED_LOG_LINE | NEED_GONE_STORED | NEED_CABLING_COMPARED,
	[CHANGE_TRUNK_TRAP] = NEED_REPAIR_FIRST,
	[CHANGE_NODE_NAME] = NEED_CABLING_COMPARED,
	[CHANGE_LINK_RATE] = GRAPH_AND_ROUTES,
	[CHANGE_LINK_USE] = NEED_SWEEP | GRAPH_AND_ROUTES,
	[CHANGE_LINK_ERRORS] = NEED_ERRORS_JUDGED,
	[CHANGE_NODE_KIND] = GRAPH_AND_ROUTES,
	[CHANGE_SWITCH_RESET] = GRAPH_AND_ROUTES,
	[CHANGE_DR_PATH_SUSPECT] = NEED_DR_PATHS,
	[CHANGE_HOST_UNRESPONSIVE] = NEED_VERDICT | NEED_LOG_LINE,
	[CHANGE_SWITCH_UNRESPONSIVE] =
		NEED_DR_PATHS | GRAPH_AND_ROUTES | NEED_PLAN_DROPPED | NEED_VERDICT | NEED_LOG_LINE,
	[CHANGE_NODE_RESPONDS] = GRAPH_AND_ROUTES | NEED_VERDICT,
	[CHANGE_FAULT] = NEED_VERDICT,
	[CHANGE_SWITCH_FAULT] = GRAPH_AND_ROUTES | NEED_VERDICT,
	[CHANGE_SWITCH_LINK_FAILED] = GRAPH_AND_ROUTES | NEED_PLAN_DROPPED | NEED_VERDICT,
	[CHANGE_FAULT_REPORTED] = NEED_LOG_LINE,
	[CHANGE_TOPOLOGY_IN_DOUBT] = NEED_ABORT | NEED_SWEEP | NEED_REDISCOVERY,

	/* A port that is half-way through its Sets would seem to have refused new settings. */
	[CHANGE_CONFIGURATION] = NEED_ABORT | NEED_SWEEP | GRAPH_AND_ROUTES | NEED_PORT_SETTINGS |
				 NEED_CABLING_COMPARED,
	[CHANGE_M_KEY] = NEED_ABORT | NEED_SWEEP | NEED_PORT_SETTINGS,
	[CHANGE_PORT_SETTINGS] = NEED_SWEEP | NEED_PORT_SETTINGS,
	[CHANGE_LIDS] = GRAPH_AND_ROUTES | NEED_VERDICT,
	[CHANGE_JOBS] = NEED_SWEEP | NEED_ROUTES,
	[CHANGE_TENANTS] = NEED_SWEEP,
	[CHANGE_LFTS_FOUND] = GRAPH_AND_ROUTES,
	[CHANGE_LFT_WRITTEN] = NEED_LOG_LINE,
	[CHANGE_ROUTE_TO_US] = NEED_DR_PATHS_BY_LFT,
	[CHANGE_PLAN_UNFIT] = NEED_SWEEP | GRAPH_AND_ROUTES | NEED_FRESH_PLAN,
	[CHANGE_BETTER_ROUTES] = NEED_SWEEP | NEED_ROUTES,
	[CHANGE_MULTICAST_TREES] = NEED_SWEEP,
	[CHANGE_SETTINGS_SPOILT] = NEED_SWEEP | GRAPH_AND_ROUTES | NEED_LOG_LINE,
	[CHANGE_STORED_STATE] = NEED_SAVE,
	[CHANGE_SAVE_AWAITED] = NEED_SAVE_AT_ONCE,

	[CHANGE_DRAINS_MERGED] = NEED_DRAINS_FOLLOWED,
	[CHANGE_PARTITIONS_MERGED] = NEED_PARTITIONS_FOLLOWED,
	[CHANGE_TENANTS_MERGED] = NEED_TENANTS_FOLLOWED,
	[CHANGE_JOBS_MERGED] = NEED_JOBS_FOLLOWED,
	[CHANGE_FACTS_MERGED] = NEED_FACTS_FOLLOWED,

	[CHANGE_MASTERY_IN_DOUBT] = NEED_ABORT | NEED_SWEEP,
	[CHANGE_STEPPED_DOWN] = NEED_ABORT | NEED_SA_SUSPENDED,
	[CHANGE_OTHER_MASTER] = NEED_SA_EMPTIED,
	[CHANGE_STANDING_BY] = NEED_LIDS_NOTED,

	[CHANGE_SWEEP_OVERTAKEN] = NEED_ABORT,
	[CHANGE_MANY_NODES] = NEED_WHOLE_GRAPH,
	[CHANGE_WAIT_ENDED] = NEED_SWEEP,
};

static_assert(COUNT(consequences) == CHANGE_COUNT, "every change has a row");

void change_note(struct context *context, enum change change)
{
	assert(consequences[change]);
	context->changes.needs |= consequences[change];
}

void change_note_because(struct context *context, enum change change, const char *cause)
{
	cause_name(context, "%s", cause);
	change_note(context, change);
}

void change_note_continuing(struct context *context, enum change change)
{
	change_note_because(context, change, context->changes.cause);
}

void cause_name(struct context *context, const char *format, ...)
{
	char *cause = context->changes.next_cause;
	va_list arguments;

	if (cause[0])
		return;
	va_start(arguments, format);
	vsnprintf(cause, CAUSE_SIZE, format, arguments);
	va_end(arguments);
	text_clean(cause, CAUSE_SIZE, cause, CAUSE_SIZE);
}

void cause_forget(struct context *context)
{
	context->changes.next_cause[0] = '\0';
}

void cause_advance(struct context *context)
{
	cause_name(context, "further changes");
	memcpy(context->changes.cause, context->changes.next_cause, CAUSE_SIZE);
	cause_forget(context);
}

bool is_needed(const struct context *context, unsigned int needs)
{
	return context->changes.needs & needs;
}

bool needs_take(struct context *context, unsigned int needs)
{
	bool were_open = is_needed(context, needs);

	context->changes.needs &= ~needs;
	return were_open;
}
