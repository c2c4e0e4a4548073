/* Random fabrics. No two draws share an expression, whose order would be the compiler's choice. */
#include "tests/simulate/schedule.h"

/* Of up to 100 switches. */
static void draw_large_shape(struct model *model)
{
	int shape = between(model, 0, 2), size = between(model, 13, 100);
	int width = between(model, 2, 4), hosts = between(model, 1, 3);

	if (shape == 0)
		model_tree(model, size / 3, 2 * width, hosts);
	else if (shape == 1)
		model_tree3(model, 1 + size / 10, 4, width, hosts, 2);
	else
		model_graph(model, size, size * width / 4, size * hosts / 2);
}

static void draw_small_shape(struct model *model)
{
	int shape = between(model, 0, 15);
	int size = between(model, 1, 4), width = between(model, 1, 3), hosts = between(model, 1, 2);

	if (shape == 0)
		model_pair(model);
	else if (shape < 7)
		model_tree(model, size + 1, width, hosts);
	else if (shape < 9)
		model_tree3(model, 2, hosts, 2, 1 + size % 2, 1 + width % 2);
	else if (shape < 11)
		model_ring(model, size + 2, hosts);
	else
		model_graph(model, size * hosts, 2 * width - hosts, size + width);
}

static void add_oddity(struct model *model, enum model_kind kind, int ports)
{
	struct model_node *node = model_add(model, kind, ports, "odd%zu", model->node_count);

	for (int number = 1; number <= ports; number++) {
		struct model_port *spare = any_port(model, false);

		if (spare)
			model_connect(&node->ports[number], spare);
	}
}

/* Every link stays good enough for the default broadcast group. */
static void vary(struct model *model, struct model_node *node)
{
	enum model_speed speed = model_random(model, MODEL_XDR + 1);

	node->enhanced_port0 = node->kind == MODEL_SWITCH && one_in(model, 3);
	node->fussy = one_in(model, 5);
	node->has_mft_top = one_in(model, 2);
	node->can_enforce = !one_in(model, 4);
	for (int number = 0; number <= node->port_count; number++) {
		node->ports[number].speed = speed;
		node->ports[number].mtu_cap = between(model, 4, 5);
		node->ports[number].vl_cap = between(model, 1, 5);
	}
}

void random_fabric(struct model *model)
{
	(one_in(model, 100) ? draw_large_shape : draw_small_shape)(model);
	if (model->switch_count && one_in(model, 3))
		add_oddity(model, MODEL_ADAPTER, 2);
	if (model->switch_count && one_in(model, 6))
		add_oddity(model, MODEL_ROUTER, 1);
	if (one_in(model, 2))
		for (size_t i = 0; i < model->node_count; i++)
			vary(model, model->nodes[i]);
	for (size_t i = 0; i < model->switch_count; i++)
		if (one_in(model, 4))
			model_make_stale(model->switches[i]);
	model->hop_time = between(model, 1, 10);
	model->relay_time = between(model, 1, 8);
	model->agent_time = between(model, 5, 300);
	model->queue_depth = between(model, 2, 8);
	model->compute_time = between(model, 1, 20000);
	model->save_time = between(model, 1, 20000);
	model->train_time = between(model, 5, one_in(model, 4) ? 50 : 8000) * MILLISECONDS;
}
