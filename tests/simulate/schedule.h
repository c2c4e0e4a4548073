/* One seeded history: a random fabric, up to three managers, and a random run of faults. */
#pragma once

#include "tests/model/model.h"

/* Builds on an empty model, and returns the verdict once the faults have stopped. */
const char *schedule_run(struct model *model);

/* A small fabric of some shape, made of all sorts of devices, with at least two hosts. */
void random_fabric(struct model *model);

static inline bool one_in(struct model *model, unsigned int odds)
{
	return model_random(model, odds) == 0;
}

static inline int between(struct model *model, int low, int high)
{
	return low + (int)model_random(model, high - low + 1);
}

static inline struct model_node *any_node(struct model *model)
{
	return model->nodes[model_random(model, model->node_count)];
}

static inline struct model_port *any_host(struct model *model)
{
	return model->hosts[model_random(model, model->host_count)];
}

/* Perhaps NULL. */
static inline struct model_port *any_port(struct model *model, bool cabled)
{
	for (int tries = 0; tries < 20; tries++) {
		struct model_node *node = any_node(model);
		struct model_port *port = &node->ports[between(model, 1, node->port_count)];

		if (cabled ? port->peer != NULL : !port->peer && node->kind == MODEL_SWITCH)
			return port;
	}
	return NULL;
}
