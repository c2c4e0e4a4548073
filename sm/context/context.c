/* Creates and frees what every layer of the manager shares. */
#include "sm/context/context.h"

#include "sm/base/memory.h"

struct context *context_create(const struct sm_platform *platform, struct config *config,
			       struct stored *stored, uint64_t now)
{
	struct context *context = allocate(1, sizeof(*context));

	context->platform = *platform;
	context->config = config;
	context->stored = *stored;
	*stored = (struct stored){ 0 };
	context->now = context->started = now;
	context->intent = context->stored.intent;
	intent_begin_author(context->intent, platform->port_guid, wall_clock(context));
	history_init(&context->history, context->intent);
	fabric_init(&context->fabric);
	return context;
}

void context_destroy(struct context *context)
{
	fabric_free(&context->fabric);
	stored_free(&context->stored);
	config_destroy(context->config);
	history_free(&context->history);
	free(context);
}
