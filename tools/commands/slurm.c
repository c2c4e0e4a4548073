/* slurm: Slurm's topology, in which leaves that serve the same servers count as one switch. */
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

enum form { FORM_TREE, FORM_BLOCK, FORM_YAML, FORMS };

enum { LONGEST_NAME = 64 };

/* A switch as Slurm sees it. Each that has nodes is also a block. */
struct line {
	const char *name, *members; /* the second is a host list; both are kept by tree->rows */
	bool of_nodes;
	size_t member_count, block_count;
	size_t first_block; /* its place in an order that has each switch's blocks side by side */
	size_t parent; /* 0 for none, as a parent comes after its children */
};

struct tree {
	FILE *out;
	struct line *lines;
	size_t line_count;
	struct node **nodes; /* in order of name */
	struct servers servers;
	const char **host_names; /* by server: as Slurm knows it, or NULL to leave it out */
	uint32_t *sets; /* of the switches that the current level counts as one */
	json_t *orphans; /* by the name of each line with no parent yet: the index of a switch in it
			  */
	json_t *rows, *used_names; /* the second gives the index of the line */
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

	if (json_object_get(tree->used_names, json_string_value(name)) ||
	    json_string_length(name) > LONGEST_NAME) {
		json_decref(name);
		name = json_sprintf("ib-%016" PRIx64 "-sw%s", sw->guid, suffix);
	}
	json_object_set_new(tree->used_names, json_string_value(name),
			    json_integer((json_int_t)tree->line_count));
	return name;
}

static void add_line(struct tree *tree, const struct node *sw, const char *suffix, json_t *members,
		     bool of_nodes)
{
	json_t *name = line_name(tree, sw, suffix), *list = hostlist_compress(members, SIZE_MAX);

	struct line line = { json_string_value(name), json_string_value(list), of_nodes,
			     json_object_size(members), .block_count = of_nodes };
	const char *member;
	json_t *value;

	json_object_foreach(of_nodes ? NULL : members, member, value) {
		struct line *child =
			&tree->lines[json_integer_value(json_object_get(tree->used_names, member))];

		child->parent = tree->line_count;
		line.block_count += child->block_count;
	}
	*APPEND(tree->lines, tree->line_count) = line;
	json_object_set_new(tree->orphans, json_string_value(name), json_integer(sw->index));
	add_row(tree->rows, "{so so}", "name", name, of_nodes ? "nodes" : "switches", list);
}

static void add_leaves(struct tree *tree, const struct fabric *fabric)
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
static void add_tier(struct tree *tree, const struct fabric *fabric, const uint32_t *tiers,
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

/* Slurm takes blocks that stand side by side for neighbours. Free the result, which NULL ends. */
static const struct line **blocks_in_order(struct tree *tree, size_t *count)
{
	size_t *placed = allocate(tree->line_count, sizeof(*placed));
	const struct line **blocks = allocate(tree->line_count + 1, sizeof(*blocks));

	*count = 0;
	for (struct line *line = tree->lines; line < tree->lines + tree->line_count; line++) {
		size_t *before = line->parent ? &placed[line->parent] : count;

		line->first_block = *before;
		*before += line->block_count;
	}
	for (size_t i = tree->line_count; i-- > 0;) {
		struct line *line = &tree->lines[i];

		if (line->parent)
			line->first_block += tree->lines[line->parent].first_block;
		if (line->of_nodes)
			blocks[line->first_block] = line;
	}
	free(placed);
	return blocks;
}

/*
 * No block may be smaller than the first size. A larger size must be that times a power of two, so
 * a tier gives one only if each of its switches has that many blocks.
 */
static json_t *block_sizes(const struct tree *tree, const struct line **blocks, size_t count)
{
	json_t *sizes = json_array();
	size_t smallest = SIZE_MAX;

	for (; *blocks; blocks++)
		smallest = MIN(smallest, (*blocks)->member_count);
	for (size_t group = 1; group <= count; group *= 2) {
		size_t covered = 0;

		for (size_t i = 0; i < tree->line_count; i++)
			covered += tree->lines[i].block_count == group ? group : 0;
		if (covered == count)
			json_array_append_new(sizes, json_integer(smallest * group));
	}
	return sizes;
}

static void write_sizes(FILE *out, const json_t *sizes, const char *between)
{
	for (size_t i = 0; i < json_array_size(sizes); i++)
		fprintf(out, "%s%" JSON_INTEGER_FORMAT, i ? between : "",
			json_integer_value(json_array_get(sizes, i)));
}

/* A JSON string is a YAML one too, and is never taken for a number or a list. */
static void write_yaml_member(FILE *out, const char *key, const char *text)
{
	json_t *value = json_string(text);

	fprintf(out, "      %s: ", key);
	json_dumpf(value, out, JSON_ENCODE_ANY);
	fputc('\n', out);
	json_decref(value);
}

static void write_yaml(const struct tree *tree, const struct line **blocks, const json_t *sizes)
{
	FILE *out = tree->out;

	fputs("---\n- topology: ib-tree\n  cluster_default: true\n  tree:\n    switches:\n", out);
	for (const struct line *line = tree->lines; line < tree->lines + tree->line_count; line++) {
		write_yaml_member(out, "- switch", line->name);
		write_yaml_member(out, line->of_nodes ? "  nodes" : "  children", line->members);
	}
	fputs("- topology: ib-block\n  cluster_default: false\n  block:\n    block_sizes: [", out);
	write_sizes(out, sizes, ", ");
	fputs("]\n    blocks:\n", out);
	for (; *blocks; blocks++) {
		write_yaml_member(out, "- block", (*blocks)->name);
		write_yaml_member(out, "  nodes", (*blocks)->members);
	}
}

/* A leaf of login or storage nodes makes the first size useless for planning. */
static void mention_smallest(FILE *out, const struct line **blocks)
{
	const struct line *smallest = *blocks;
	size_t most = 0;

	for (; *blocks; blocks++) {
		smallest = (*blocks)->member_count < smallest->member_count ? *blocks : smallest;
		most = MAX(most, (*blocks)->member_count);
	}
	if (smallest && 2 * smallest->member_count <= most)
		fprintf(out,
			"# Blocks have up to %zu nodes, but %s has %zu, which sets the first size.\n"
			"# Use --hosts to leave out what is no compute node.\n",
			most, smallest->name, smallest->member_count);
}

static void write_blocks(struct query *query, struct tree *tree, enum form form)
{
	size_t count;
	const struct line **blocks = blocks_in_order(tree, &count);
	json_t *rows = query_list(query, "blocks"), *sizes = block_sizes(tree, blocks, count);

	mention_smallest(tree->out, blocks);
	for (const struct line **block = blocks; *block; block++) {
		add_row(rows, "{ss ss}", "name", (*block)->name, "nodes", (*block)->members);
		if (form == FORM_BLOCK)
			fprintf(tree->out, "BlockName=%s Nodes=%s\n", (*block)->name,
				(*block)->members);
	}
	if (form == FORM_BLOCK) {
		fputs("BlockSizes=", tree->out);
		write_sizes(tree->out, sizes, ",");
		fputc('\n', tree->out);
	} else {
		write_yaml(tree, blocks, sizes);
	}
	query_set(query, "block_sizes", sizes);
	free(blocks);
}

static const struct {
	const char *name, *use;
} forms[FORMS] = {
	[FORM_TREE] = { "tree", "for TopologyPlugin=topology/tree" },
	[FORM_BLOCK] = { "block", "for TopologyPlugin=topology/block" },
	[FORM_YAML] = { "yaml", "to be saved as topology.yaml" },
};

static void write_topology(struct query *query, struct tree *tree, enum form form)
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
	fprintf(tree->out, "# Made by `ibsmquery slurm`, %s.\n", forms[form].use);
	if (unnamed)
		fprintf(tree->out, "# Left out: %d adapter%s whose description names no host.\n",
			unnamed, plural(unnamed));
	query_set(query, "unnamed_adapters", json_integer(unnamed));
	tree->rows = query_list(query, "switches");
	fold_rails(tree, fabric);
	add_leaves(tree, fabric);
	for (uint32_t tier = 1; tier <= highest && json_object_size(tree->orphans) > 1; tier++)
		add_tier(tree, fabric, tiers, tier);
	free(tiers);
	for (size_t i = 0; form == FORM_TREE && i < tree->line_count; i++)
		fprintf(tree->out, "SwitchName=%s %s=%s\n", tree->lines[i].name,
			tree->lines[i].of_nodes ? "Nodes" : "Switches", tree->lines[i].members);
	if (form != FORM_TREE)
		write_blocks(query, tree, form);
}

static bool write_chosen(struct query *query, const json_t *hosts, const json_t *adapters,
			 enum form form)
{
	const struct fabric *fabric = &query->subnet.fabric;
	struct tree tree = { .nodes = nodes_in_order(fabric),
			     .sets = sets_create(fabric->node_count),
			     .orphans = json_object(),
			     .used_names = json_object() };

	servers_find(&tree.servers, fabric, adapters);
	tree.host_names = allocate(tree.servers.count, sizeof(*tree.host_names));
	bool any = choose_hosts(&tree, hosts) > 0;

	if (any)
		write_topology(query, &tree, form);
	servers_free(&tree.servers);
	free(tree.host_names);
	free(tree.lines);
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

static bool read_form(struct query *query, enum form *form)
{
	for (*form = FORM_TREE; *form < FORMS; ++*form)
		if (!query->form || text_same_name(query->form, forms[*form].name))
			return true;
	return WRONG_CALL(query, "--form must be tree, block or yaml, not '%.64s'", query->form);
}

bool run_slurm(struct query *query)
{
	json_t *hosts = NULL, *adapters = NULL;
	enum form form;
	bool done = read_form(query, &form) && read_list(query, query->hosts, &hosts) &&
		    read_list(query, query->adapters, &adapters) && query_load(query, TOPOLOGY) &&
		    write_chosen(query, hosts, adapters, form);

	json_decref(hosts);
	json_decref(adapters);
	return done;
}
