/* Making and unmaking fabrics. */
#include <stdarg.h>
#include <stdio.h>

#include "tests/model/private.h"

enum { SPARE_PORTS = 2 };

struct model *model_create(uint64_t seed)
{
	struct model *model = zeroed(sizeof(*model));
	const char *verbose = getenv("MODEL_VERBOSE");

	*model = (struct model){
		.now = SECONDS,
		.hop_time = 1,
		.send_time = 2,
		.relay_time = 1,
		.agent_time = 20,
		.queue_depth = 4,
		.train_time = 4 * SECONDS,
		.compute_time = 2000,
		.save_time = 3000,
		.host_paths = 2,
		.verbose = verbose ? (int)strtol(verbose, NULL, 10) : 0,
		.own = zeroed(sizeof(*model->own)),
	};
	model->own->random = seed;
	return model;
}

static void node_free(struct model_node *node)
{
	EACH_PORT(port, node) {
		if (port->host)
			free(port->host->groups);
		free(port->host);
		mads_free(port->inbox);
	}
	free(node->vendor.shown_lft);
	free(node->ports);
	free(node);
}

void model_destroy(struct model *model)
{
	model->verbose = 0;
	for (size_t i = 0; i < model->manager_count; i++)
		process_free(model->managers[i]);
	for (size_t i = 0; i < model->node_count; i++)
		node_wipe(model->nodes[i]);
	timers_free(model);
	for (size_t i = 0; i < model->node_count; i++)
		node_free(model->nodes[i]);
	for (size_t i = 0; i < KEPT_ANSWERS; i++)
		free(model->own->answers[i]);
	free(model->nodes);
	free(model->switches);
	free(model->hosts);
	free(model->managers);
	free(model->own);
	free(model);
}

static void make_ports(struct model_node *node)
{
	node->ports = zeroed((node->port_count + 1) * sizeof(*node->ports));
	EACH_PORT(port, node) {
		*port = (struct model_port){
			.node = node,
			.number = port - node->ports,
			.guid = node->guid,
			.speed = MODEL_HDR,
			.lanes = 4,
			.mtu_cap = 5,
			.vl_cap = 4,
			.pkey_cap = port == node->ports ? 8 : 32,
			.state = PORT_DOWN,
		};
		if (!on_switch(port)) {
			port->guid += UINT64_C(0x0006280100000000) + port->number;
			port->pkey_cap = MODEL_PKEYS;
		}
	}
}

static void enlist(struct model *model, struct model_node *node)
{
	model->nodes = extended(model->nodes, model->node_count, sizeof(node));
	model->nodes[model->node_count++] = node;
	if (node->kind == MODEL_SWITCH) {
		model->switches = extended(model->switches, model->switch_count, sizeof(node));
		model->switches[model->switch_count++] = node;
	} else if (node->kind == MODEL_ADAPTER) {
		model->hosts = extended(model->hosts, model->host_count, sizeof(node->ports));
		model->hosts[model->host_count++] = &node->ports[1];
	}
}

struct model_node *model_add(struct model *model, enum model_kind kind, unsigned int ports,
			     const char *name, ...)
{
	struct model_node *node = zeroed(sizeof(*node));
	uint64_t guid = UINT64_C(0x0002c90300000100) + 0x100 * model->node_count;
	va_list arguments;

	*node = (struct model_node){
		.model = model,
		.kind = kind,
		.guid = guid,
		.system_guid = guid,
		.port_count = ports,
		.index = model->node_count,
		.lft_cap = FIRST_MLID,
		.mft_cap = 1024,
		.has_mft_top = true,
		.bulk_sl2vl = true,
		.can_enforce = true,
		.has_congestion_control = true,
		.wide_counters = true,
	};
	va_start(arguments, name);
	vsnprintf(node->name, sizeof(node->name), name, arguments);
	va_end(arguments);
	make_ports(node);
	node_wipe(node);
	enlist(model, node);
	return node;
}

static struct model_port *free_port(struct model_node *node, const struct model_port *taken)
{
	EACH_PORT(port, node)
		if (port->number && !port->peer && port != taken)
			return port;
	fprintf(stderr, "model: %s has no free port\n", node->name);
	abort();
}

struct model_port *model_link(struct model_node *a, struct model_node *b)
{
	struct model_port *port = free_port(a, NULL);

	model_connect(port, free_port(b, port));
	return port;
}

static struct model_node *add_adapter(struct model *model)
{
	return model_add(model, MODEL_ADAPTER, 1, "host%zu", model->host_count);
}

struct model_port *model_add_host(struct model_node *sw)
{
	return model_link(add_adapter(sw->model), sw);
}

void model_pair(struct model *model)
{
	model_add_host(add_adapter(model));
}

/* Returns where they start in the model's list of switches. */
static size_t add_switches(struct model *model, const char *name, int first, int count, int cables,
			   int hosts)
{
	size_t start = model->switch_count;

	for (int i = 0; i < count; i++) {
		struct model_node *sw = model_add(model, MODEL_SWITCH, hosts + cables + SPARE_PORTS,
						  "%s%d", name, first + i);

		for (int host = 0; host < hosts; host++)
			model_add_host(sw);
	}
	return start;
}

void model_tree3(struct model *model, int pods, int leaves, int spines, int hosts_per_leaf,
		 int uplinks)
{
	size_t leaf = add_switches(model, "leaf", 0, pods * leaves, spines, hosts_per_leaf);
	size_t spine = add_switches(model, "spine", 0, pods * spines, leaves + uplinks, 0);
	size_t core = add_switches(model, "core", 0, spines * uplinks, pods, 0);
	struct model_node **all = model->switches;

	for (int i = 0; i < pods * leaves; i++)
		for (int up = 0; up < spines; up++)
			model_link(all[leaf + i], all[spine + i / leaves * spines + up]);
	for (int i = 0; i < pods * spines; i++)
		for (int up = 0; up < uplinks; up++)
			model_link(all[spine + i], all[core + i % spines * uplinks + up]);
}

void model_tree(struct model *model, int leaves, int spines, int hosts_per_leaf)
{
	model_tree3(model, 1, leaves, spines, hosts_per_leaf, 0);
}

void model_ring(struct model *model, int switches, int hosts_per_switch)
{
	size_t first = add_switches(model, "switch", 0, switches, 2, hosts_per_switch);

	for (int i = 0; i < switches; i++)
		model_link(model->switches[first + i], model->switches[first + (i + 1) % switches]);
}

/* A random tree and further cables, some parallel or looped back, on just enough ports. */
void model_graph(struct model *model, int switches, int extra_cables, int hosts)
{
	int cables = switches - 1 + extra_cables;
	int *ends = zeroed((2 * cables + hosts) * sizeof(*ends));
	int *degrees = zeroed(switches * sizeof(*degrees));
	size_t first = model->switch_count;

	for (int i = 0; i < 2 * cables + hosts; i++) {
		int child = i / 2 + 1;

		if (child < switches)
			ends[i] = i % 2 ? child : (int)model_random(model, child);
		else
			ends[i] = (int)model_random(model, switches);
		degrees[ends[i]]++;
	}
	for (int i = 0; i < switches; i++)
		add_switches(model, "switch", i, 1, degrees[i], 0);
	for (int i = 0; i < hosts; i++)
		model_add_host(model->switches[first + ends[2 * cables + i]]);
	for (int i = 0; i < 2 * cables; i += 2)
		model_link(model->switches[first + ends[i]], model->switches[first + ends[i + 1]]);
	free(degrees);
	free(ends);
}

struct model_node *model_node(const struct model *model, const char *name)
{
	for (size_t i = 0; i < model->node_count; i++)
		if (!strcmp(model->nodes[i]->name, name))
			return model->nodes[i];
	fprintf(stderr, "model: no node is called %s\n", name);
	abort();
}

struct model_port *model_port(const struct model *model, const char *name, unsigned int number)
{
	struct model_node *node = model_node(model, name);

	if (number > node->port_count)
		abort();
	return &node->ports[number];
}
