/* slurm: a topology.conf, in which leaves that serve the same servers count as one switch. */
#include <ctype.h>
#include <inttypes.h>
#include <sys/param.h>

#include "sm/base/memory.h"
#include "sm/protocol/hostlist.h"
#include "tools/analysis/naming.h"
#include "tools/analysis/parts.h"
#include "tools/analysis/servers.h"
#include "tools/analysis/tiers.h"
#include "tools/commands/commands.h"

struct tree {
	FILE *out;
	struct node **nodes; /* in order of name */
	struct servers servers;
	const char **host_names; /* by server: as Slurm knows it, or NULL to leave it out */
	uint32_t *sets; /* of the switches that the current level counts as one */
	json_t *orphans; /* by the name of each line with no parent yet: the index of a switch in it
			  */
	json_t *rows, *used_names;
};

static struct node *leaf_of(const struct server *server, size_t adapter)
{
	return far_end(server->ports[adapter])->node;
}

/* The chosen server behind a leaf's port, if that is the server's first cable to this leaf. */
static const struct server *server_at(const struct tree *tree, const struct port *port)
{
	const struct port *far = far_end(port);
	const struct server *server = far ? tree->servers.of_node[far->node->index] : NULL;

	if (!server || !tree->host_names[server - tree->servers.list])
		return NULL;
	for (size_t i = 0; i < server->port_count; i++)
		if (leaf_of(server, i) == port->node)
			return server->ports[i] == far ? server : NULL;
	return NULL;
}

/* Adds `step` to the count of every leaf, once for each server that it shares with this one. */
static void count_shared(const struct tree *tree, const struct node *leaf, int *shared, int step)
{
	FOR_EACH_CABLE_PORT(port, leaf) {
		const struct server *server = server_at(tree, port);

		for (size_t i = 0; server && i < server->port_count; i++)
			if (server_at(tree, far_end(server->ports[i])))
				shared[leaf_of(server, i)->index] += step;
	}
}

/* Most of both leaves' servers must be shared, so that one stray cable joins nothing. */
static void fold_rails(struct tree *tree, const struct fabric *fabric)
{
	int *served = allocate(fabric->node_count, sizeof(*served));
	int *shared = allocate(fabric->node_count, sizeof(*shared));

	FOR_EACH_NODE(node, fabric)
		FOR_EACH_CABLE_PORT(port, node)
			served[node->index] += server_at(tree, port) != NULL;
	FOR_EACH_NODE(leaf, fabric) {
		count_shared(tree, leaf, shared, 1);
		FOR_EACH_CABLE_PORT(port, leaf) {
			const struct server *server = server_at(tree, port);

			for (size_t i = 0; server && i < server->port_count; i++) {
				uint32_t other = leaf_of(server, i)->index;

				if (2 * shared[other] > served[leaf->index] &&
				    2 * shared[other] > served[other])
					sets_join(tree->sets, leaf->index, other);
			}
		}
		count_shared(tree, leaf, shared, -1);
	}
	free(served);
	free(shared);
}

/* The set that has most of the server's adapters. */
static uint32_t home_of(struct tree *tree, const struct server *server)
{
	uint32_t home = 0;
	size_t most = 0;

	for (size_t i = 0; i < server->port_count; i++) {
		uint32_t set = set_of(tree->sets, leaf_of(server, i)->index);
		size_t count = 0;

		for (size_t j = i; j < server->port_count; j++)
			count += set_of(tree->sets, leaf_of(server, j)->index) == set;
		if (count > most) {
			home = set;
			most = count;
		}
	}
	return home;
}

/* Descriptions are neither safe nor unique. The GUID is both. */
static json_t *line_name(struct tree *tree, const struct node *sw, const char *suffix)
{
	struct label label = short_name(sw);

	for (char *at = label.text; *at; at++)
		*at = isalnum((unsigned char)*at) || *at == '_' ? *at : '-';
	json_t *name = json_sprintf("%s%s", label.text, suffix);

	if (json_object_get(tree->used_names, json_string_value(name))) {
		json_decref(name);
		name = json_sprintf("ib-%016" PRIx64 "-sw%s", sw->guid, suffix);
	}
	hostlist_add(&tree->used_names, json_string_value(name));
	return name;
}

static void add_line(struct tree *tree, const struct node *sw, const char *suffix, json_t *members,
		     bool of_nodes)
{
	json_t *name = line_name(tree, sw, suffix), *list = hostlist_compress(members, SIZE_MAX);

	fprintf(tree->out, "SwitchName=%s %s=%s\n", json_string_value(name),
		of_nodes ? "Nodes" : "Switches", json_string_value(list));
	json_object_set_new(tree->orphans, json_string_value(name), json_integer(sw->index));
	add_row(tree->rows, "{so so}", "name", name, of_nodes ? "nodes" : "switches", list);
}

static void write_leaves(struct tree *tree, const struct fabric *fabric)
{
	json_t **members = allocate(fabric->node_count, sizeof(*members));

	for (size_t i = 0; i < tree->servers.count; i++)
		if (tree->host_names[i])
			hostlist_add(&members[home_of(tree, &tree->servers.list[i])],
				     tree->host_names[i]);
	for (struct node **leaf = tree->nodes; *leaf; leaf++) {
		json_t **own = &members[set_of(tree->sets, (*leaf)->index)];

		if (*own)
			add_line(tree, *leaf, "", *own, true);
		json_decref(*own);
		*own = NULL;
	}
	free(members);
}

/*
 * Gives one parent to all the lines that the switches up to this tier connect. A line that they
 * connect with no other waits for a higher tier.
 */
static void write_tier(struct tree *tree, const struct fabric *fabric, const uint32_t *tiers,
		       uint32_t tier)
{
	json_t **members = allocate(fabric->node_count, sizeof(*members));
	const char *name;
	json_t *index;

	FOR_EACH_NODE(node, fabric)
		FOR_EACH_CABLE_PORT(port, node)
			if (tiers[node->index] == tier && neighbour_switch(port) &&
			    tiers[neighbour_switch(port)->index] <= tier)
				sets_join(tree->sets, node->index, neighbour_switch(port)->index);
	json_object_foreach(tree->orphans, name, index)
		hostlist_add(&members[set_of(tree->sets, json_integer_value(index))], name);
	json_object_clear(tree->orphans);
	for (struct node **sw = tree->nodes; *sw; sw++) {
		json_t **own = &members[set_of(tree->sets, (*sw)->index)];

		if (json_object_size(*own) == 1)
			json_object_set_new(tree->orphans,
					    json_object_iter_key(json_object_iter(*own)),
					    json_integer((*sw)->index));
		else if (*own && tiers[(*sw)->index] == tier)
			add_line(tree, *sw, tier == 1 ? "-mesh" : "", *own, false);
		else
			continue;
		json_decref(*own);
		*own = NULL;
	}
	free(members);
}

/* Names from --hosts are written as they are given, with their case and domain. */
static size_t choose_hosts(struct tree *tree, const json_t *names)
{
	size_t chosen = 0, missing = 0;

	for (size_t i = 0; !names && i < tree->servers.count; i++)
		tree->host_names[chosen++] = tree->servers.list[i].name.text;
	for (size_t i = 0; i < json_array_size(names); i++) {
		const char *name = json_string_value(json_array_get(names, i));
		const struct server *server = server_named(&tree->servers, name);

		if (server)
			tree->host_names[server - tree->servers.list] = name;
		else if (!missing++)
			fprintf(stderr,
				"ibsmquery: some of --hosts are not on the fabric, such as %s\n",
				name);
		chosen += server != NULL;
	}
	return chosen;
}

static void write_tree(struct query *query, struct tree *tree)
{
	const struct fabric *fabric = &query->subnet.fabric;
	uint32_t *tiers = tiers_find(fabric), highest = 0;
	int unnamed = 0;

	FOR_EACH_NODE(node, fabric) {
		highest = MAX(highest, tiers[node->index]);
		unnamed +=
			node->type == NODE_ADAPTER && is_host(node) && !server_name(node).text[0];
	}
	tree->out = query_document(query);
	fputs("# Made by `ibsmquery slurm`, for TopologyPlugin=topology/tree.\n", tree->out);
	if (unnamed)
		fprintf(tree->out, "# Left out: %d adapter%s whose description names no host.\n",
			unnamed, plural(unnamed));
	query_set(query, "unnamed_adapters", json_integer(unnamed));
	tree->rows = query_list(query, "switches");
	fold_rails(tree, fabric);
	write_leaves(tree, fabric);
	for (uint32_t tier = 1; tier <= highest && json_object_size(tree->orphans) > 1; tier++)
		write_tier(tree, fabric, tiers, tier);
	free(tiers);
}

static bool write_chosen(struct query *query, const json_t *hosts, const json_t *adapters)
{
	const struct fabric *fabric = &query->subnet.fabric;
	struct tree tree = { .nodes = nodes_in_order(fabric),
			     .sets = sets_create(fabric->node_count),
			     .orphans = json_object() };

	servers_find(&tree.servers, fabric, adapters);
	tree.host_names = allocate(tree.servers.count, sizeof(*tree.host_names));
	bool any = choose_hosts(&tree, hosts) > 0;

	if (any)
		write_tree(query, &tree);
	servers_free(&tree.servers);
	free(tree.host_names);
	free(tree.nodes);
	free(tree.sets);
	json_decref(tree.orphans);
	json_decref(tree.used_names);
	return any || fail(&query->problem,
			   "no chosen adapter is on a switch and named like \"n01 mlx5_0\"");
}

/* Leaves `list` alone if the option was not given. */
static bool read_list(struct query *query, const char *option, json_t **list)
{
	if (!option)
		return true;
	*list = hostlist_expand(option, &query->problem);
	return *list || note_wrong_call(query);
}

bool run_slurm(struct query *query)
{
	json_t *hosts = NULL, *adapters = NULL;
	bool done = read_list(query, query->hosts, &hosts) &&
		    read_list(query, query->adapters, &adapters) && query_load(query, TOPOLOGY) &&
		    write_chosen(query, hosts, adapters);

	json_decref(hosts);
	json_decref(adapters);
	return done;
}
