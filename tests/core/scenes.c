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
