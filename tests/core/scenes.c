/* What the manager's tests have in common. */
#include "tests/core/scenes.h"

struct model_manager *bring_up(struct model *model, struct config *config)
{
	model_hosts_on(model);
	struct model_manager *manager = model_start(model->hosts[0], config);

	assert_settles(model);
	assert_condition(manager, CONDITION_UP);
	assert_int_equal(model_logged(manager, "SUBNET UP"), 1);
	model_mark(manager);
	return manager;
}

void usual_tree(struct model *model)
{
	model_tree(model, 4, 2, 3);
}

struct model_manager *bring_up_tree(struct model *model)
{
	usual_tree(model);
	return bring_up(model, NULL);
}

uint64_t smps(const struct model_manager *manager)
{
	return model_sent(manager, UMAD_CLASS_SUBN_LID_ROUTED, 0, 0);
}

uint64_t sets(const struct model_manager *manager, uint16_t attribute)
{
	return model_sent(manager, UMAD_CLASS_SUBN_LID_ROUTED, UMAD_METHOD_SET, attribute);
}

uint64_t blocks(const struct model_manager *manager)
{
	return sets(manager, UMAD_SM_ATTR_LINEAR_FT);
}

size_t events(const struct model_manager *manager, enum event_kind kind, const char *text)
{
	size_t count = 0;

	for (size_t i = 0; i < manager->log_count; i++)
		count += manager->log[i].kind == kind && strstr(manager->log[i].text, text);
	return count;
}

uint64_t time_to_mastery(struct model_manager *manager)
{
	struct model *model = manager->port->node->model;
	uint64_t began = model->now;

	while (!model_is_master(manager))
		if (!model_step(model, began + 120 * SECONDS))
			return NEVER;
	return model->now - began;
}

bool is_manager_set(const struct model_mad *mad, uint16_t attribute)
{
	return mad->sender && mad_class(mad) == UMAD_CLASS_SUBN_DIRECTED_ROUTE &&
	       mad_method(mad) == UMAD_METHOD_SET && mad_attribute(mad) == attribute;
}

static void step_towards(struct model *model, uint64_t began, const char *goal)
{
	if (!model_step(model, began + 120 * SECONDS))
		fail_msg("waited in vain for %s", goal);
}

void run_until_logged(struct model_manager *manager, const char *text)
{
	struct model *model = manager->port->node->model;

	for (uint64_t began = model->now; !model_logged(manager, text);)
		step_towards(model, began, text);
}

void run_until_state(const struct model_port *port, enum port_state state)
{
	struct model *model = port->node->model;

	for (uint64_t began = model->now; port->state < state;)
		step_towards(model, began, "a port's state");
}

struct awaited_smp {
	const struct model_node *from, *to;
	uint8_t method;
	uint16_t attribute;
	bool seen;
};

static enum model_fate look_for_smp(struct model *model, struct model_mad *mad)
{
	struct awaited_smp *smp = model->context;

	smp->seen |= (mad_class(mad) == UMAD_CLASS_SUBN_DIRECTED_ROUTE ||
		      mad_class(mad) == UMAD_CLASS_SUBN_LID_ROUTED) &&
		     (!smp->from || mad->from->node == smp->from) &&
		     (!smp->to || mad->to->node == smp->to) &&
		     (!smp->method || mad_method(mad) == smp->method) &&
		     (!smp->attribute || mad_attribute(mad) == smp->attribute);
	return FATE_DELIVER;
}

void run_until_smp(struct model *model, const struct model_node *from, const struct model_node *to,
		   uint8_t method, uint16_t attribute)
{
	struct awaited_smp smp = { from, to, method, attribute, false };
	enum model_fate (*meddle)(struct model *, struct model_mad *) = model->meddle;
	void *context = model->context;

	model->meddle = look_for_smp;
	model->context = &smp;
	for (uint64_t began = model->now; !smp.seen;)
		step_towards(model, began, "an SMP");
	model->meddle = meddle;
	model->context = context;
}
