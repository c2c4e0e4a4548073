/* The small running fabric that takes MADs and requests, and gives seeds. */
#include "sm/control/request.h"
#include "tests/fuzz/fuzz.h"

enum {
	INPUTS_PER_FABRIC = 200,
	TABLE_SIZE = 512, /* so that a high LID does not cost thousands of writes */
};

const char full_config[] = "priority = 5\n"
			   "m-key = 0x1234\n"
			   "[partition default]\n"
			   "full = all\n"
			   "[partition blue]\n"
			   "pkey = 0x10\n"
			   "limited = adapters\n"
			   "class = storage\n"
			   "[class storage]\n"
			   "sl = 1\n"
			   "share = 30\n"
			   "services = 0x1061144\n"
			   "[congestion]\n"
			   "threshold = 15\n";

struct config *load_config(const void *bytes, size_t size)
{
	char *argv[] = { "ibsmd", "--config", "ibsmd.conf" };
	struct config *config;

	offer_file("ibsmd.conf", bytes, size);
	config_load(&config, COUNT(argv), argv, nowhere());
	withdraw_files();
	return config;
}

struct model *fabric_create(void)
{
	struct model *model = model_create(1);

	model_tree(model, 2, 2, 2);
	for (size_t i = 0; i < model->switch_count; i++)
		model->switches[i]->lft_cap = TABLE_SIZE;
	model_hosts_on(model);
	model_start(model->hosts[0], or_die(load_config(full_config, strlen(full_config))));
	return model;
}

struct model *fabric_bring_up(struct model *model)
{
	require(model_settle(model) && sm_condition(model->managers[0]->sm) == CONDITION_UP,
		"the fabric does not come up");
	return model;
}

void fabric_destroy(struct model *model, unsigned int rules)
{
	model->tolerated = ~(rules | 1U << RULE_BAD_CALL);
	const char *broken = model_broken_rule(model);

	require(!broken, broken);
	model_destroy(model);
}

struct model *shared_fabric(unsigned int rules)
{
	static struct model *model;
	static unsigned int inputs;

	if (inputs++ % INPUTS_PER_FABRIC)
		return model;
	if (model) {
		model_settle(model);
		fabric_destroy(model, rules);
	}
	return model = fabric_bring_up(fabric_create());
}

struct buffer reply_to(struct model *model, bool trusted, const char *request, size_t size)
{
	struct model_manager *manager = model->managers[0];
	struct buffer whole = { 0 };
	struct reply reply;

	reply_begin(&reply, manager->sm, (struct caller){ .trusted = trusted }, request, size);
	for (bool more = true; more; more = reply_continue(&reply, manager->sm)) {
		if (reply.piece.size) {
			memcpy(buffer_extend(&whole, reply.piece.size), reply.piece.bytes,
			       reply.piece.size);
			continue;
		}
		if (reply.then == THEN_FOLLOW)
			break;
		model_wake(manager);
		model_run(model, 100 * MILLISECONDS);
	}
	reply_free(&reply);
	model_wake(manager);
	return whole;
}
