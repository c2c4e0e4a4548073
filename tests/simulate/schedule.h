/* One seeded history: a random fabric, up to three managers, and a random run of faults. */
#pragma once

#include "tests/simulate/ledger.h"

/* Builds on an empty model, and returns the verdict once the faults have stopped. */
const char *schedule_run(struct model *model, unsigned int *changes_judged);

/* A fabric of some shape, made of all sorts of devices, with at least two hosts. */
void random_fabric(struct model *model);

enum { MOST_MANAGERS = 3 };

/* What a site has configured, and what else a schedule keeps. It is the model's `context`. */
struct site {
	char settings[8192]; /* an ibsmd.conf, but for the priority */
	size_t tenant_nodes; /* the nodes that were there when the tenants were drawn, or 0 */
	unsigned int dozing; /* per thousand SMPs to an adapter: it falls mute for a while */
	bool has_partitions;
	unsigned int
		editions[MOST_MANAGERS]; /* of each manager's file, which differ in one partition */
	struct ledger ledger;
};

void random_site(struct model *model, struct site *site);

/* The site's settings in that edition, with a random priority. */
struct config *site_config(struct model *model, unsigned int edition);

/* The P_Key at index 0 of that host's port, with its membership bit set. */
uint16_t site_pkey(const struct model_port *host);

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
