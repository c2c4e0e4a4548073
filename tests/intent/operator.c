/* Commands given straight to a manager on the model. */
#include <inttypes.h>

#include "sm/sweep/status.h"
#include "tests/intent/operator.h"

static json_t *last_outcome, *last_status;
static struct config *edited;

struct pair start_pair(struct model *model, struct config *first, struct config *second)
{
	if (!model->node_count)
		usual_tree(model);
	struct pair pair = { .first = bring_up(model, first ? first : model_priority(5)) };

	pair.second = model_start(model->hosts[11], second);
	assert_settles(model);
	return pair;
}

struct model_manager *serve_polled(struct model *model, const char *settings)
{
	model_hosts_on(model);
	struct model_manager *manager =
		serve(model, config_of("counter-interval = %d\n%s", POLL, settings));

	model_run(model, 2 * POLL * SECONDS);
	return manager;
}

json_t *outcome_of(struct model_manager *manager)
{
	struct model *model = manager->port->node->model;
	uint64_t number = sm_last_command(manager->sm), limit = model->now + 200 * SECONDS;

	json_decref(last_outcome);
	model_wake(manager);
	while (!(last_outcome = sm_outcome(manager->sm, number)))
		assert_true(model_step(model, limit));
	return last_outcome;
}

json_t *drain(struct model_manager *manager, const struct model_port *port, bool drained)
{
	struct problem problem;

	if (!sm_drain(manager->sm, port->node->guid, port->number, drained, &problem))
		fail_msg("%s", problem.text);
	return outcome_of(manager);
}

json_t *command(struct model_manager *manager, bool (*give)(struct sm *sm, struct problem *problem))
{
	struct problem problem;

	if (!give(manager->sm, &problem))
		fail_msg("%s", problem.text);
	return outcome_of(manager);
}

static struct config *read_edited(struct model_manager *manager)
{
	(void)manager;
	return edited;
}

json_t *reload(struct model_manager *manager, struct config *config)
{
	edited = config;
	manager->read_config = read_edited;
	sm_reload(manager->sm, false);
	return outcome_of(manager);
}

json_t *status_of(const struct model_manager *manager)
{
	json_decref(last_status);
	return last_status = status_json(manager->sm);
}

unsigned int routes_on(const struct model_port *port)
{
	return model_load(port) + model_load(port->peer);
}

struct config *tenants(const struct model *model, bool apart, int priority)
{
	return config_of("priority = %d\n[partition default]\nfull = all\n"
			 "[partition dune]\npkey = 0x10\nfull = %#" PRIx64 ", %#" PRIx64 "\n"
			 "%sfull = %#" PRIx64 ", %#" PRIx64 "\n",
			 priority, model->hosts[1]->guid, model->hosts[2]->guid,
			 apart ? "[partition bolt]\npkey = 0x20\n" : "", model->hosts[3]->guid,
			 model->hosts[4]->guid);
}

bool tenants_are_apart(struct model *model)
{
	assert_true(model_reaches(model->hosts[1], model->hosts[2], 0x8010));
	return !model_reaches(model->hosts[1], model->hosts[3], 0x8010) &&
	       model_reaches(model->hosts[3], model->hosts[4], 0x8020);
}

json_t *change_tenant(struct model_manager *manager, bool adds, const char *name,
		      const char *members)
{
	json_t *list = members ? json_pack("[s]", members) : NULL;
	const struct tenant_change change = { "a test",          name,
					      .members = list,   .mtu = NOT_GIVEN,
					      .rate = NOT_GIVEN, .sl = NOT_GIVEN,
					      .ipoib = NOT_GIVEN };
	struct problem problem;

	if (!(adds ? sm_add_to_tenant : sm_remove_from_tenant)(manager->sm, &change, &problem))
		fail_msg("%s", problem.text);
	json_decref(list);
	return outcome_of(manager);
}
