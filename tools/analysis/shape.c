/* The shape of the cabling, as a person would see it: tiers, servers and connected parts. */
#include "tools/analysis/shape.h"

#include <fnmatch.h>

#include "sm/base/memory.h"
#include "tools/analysis/naming.h"

struct node *neighbour_switch(const struct port *port)
{
	const struct port *far = far_end(port);

	return far && far->node != port->node && is_switch(far->node) ? far->node : NULL;
}

void kinship_init(struct kinship *kinship, const struct fabric *fabric)
{
	*kinship = (struct kinship){
		.shared = allocate(fabric->node_count, sizeof(*kinship->shared)),
		.kin = allocate(fabric->node_count, sizeof(*kinship->kin)),
		.stamps = allocate(fabric->node_count, sizeof(*kinship->stamps)),
	};
}

void kinship_free(struct kinship *kinship)
{
	free(kinship->shared);
	free(kinship->kin);
	free(kinship->stamps);
}

static bool is_first_cable_to(const struct port *port, const struct node *far)
{
	for (const struct port *earlier = port->node->ports + 1; earlier < port; earlier++)
		if (neighbour_switch(earlier) == far)
			return false;
	return true;
}

void kinship_find(struct kinship *kinship, const struct node *sw, const uint32_t *tiers,
		  uint32_t tier)
{
	while (kinship->kin_count)
		kinship->shared[kinship->kin[--kinship->kin_count]->index] = 0;
	kinship->neighbours = 0;
	FOR_EACH_CABLE_PORT(port, sw) {
		const struct node *near = neighbour_switch(port);

		if (!near || tiers[near->index] != tier || !is_first_cable_to(port, near))
			continue;
		kinship->neighbours++;
		kinship->stamps[sw->index] = ++kinship->stamp;
		FOR_EACH_CABLE_PORT(onward, near) {
			struct node *far = neighbour_switch(onward);

			if (!far || kinship->stamps[far->index] == kinship->stamp)
				continue;
			kinship->stamps[far->index] = kinship->stamp;
			if (!kinship->shared[far->index]++)
				kinship->kin[kinship->kin_count++] = far;
		}
	}
}

static uint32_t *count_hosts(const struct fabric *fabric)
{
	uint32_t *hosts = allocate(fabric->node_count, sizeof(*hosts));

	FOR_EACH_NODE(node, fabric)
		FOR_EACH_CABLE_PORT(port, node)
			hosts[node->index] += far_end(port) && is_host(far_end(port)->node);
	return hosts;
}

/* A spine may have a management host or two, but then its leaves have many more. */
static bool is_leaf(const struct node *sw, const uint32_t *hosts)
{
	unsigned int trunks = 0, to_fuller = 0;

	FOR_EACH_CABLE_PORT(port, sw) {
		const struct node *far = neighbour_switch(port);

		trunks += far != NULL;
		to_fuller += far && hosts[far->index] >= 3 * hosts[sw->index];
	}
	return hosts[sw->index] && (2 * to_fuller <= trunks || trunks <= hosts[sw->index]);
}

/* Lists the switches nearest first, each with its distance from the leaves, and counts them. */
static size_t climb_from_leaves(const struct fabric *fabric, uint32_t *tiers, struct node **order)
{
	uint32_t *hosts = count_hosts(fabric);
	size_t count = 0;

	FOR_EACH_NODE(node, fabric) {
		if (is_switch(node) && is_leaf(node, hosts)) {
			tiers[node->index] = 1;
			order[count++] = node;
		}
	}
	for (size_t i = 0; i < count; i++) {
		FOR_EACH_CABLE_PORT(port, order[i]) {
			struct node *far = neighbour_switch(port);

			if (far && !tiers[far->index]) {
				tiers[far->index] = tiers[order[i]->index] + 1;
				order[count++] = far;
			}
		}
	}
	free(hosts);
	return count;
}

/*
 * A leaf or a pod without hosts seems to lie above the top. It gives itself away by having the
 * neighbours of a lower switch, or by hanging from a switch that has.
 */
static uint32_t true_tier(const struct node *sw, const uint32_t *tiers, const uint32_t *distances,
			  struct kinship *kinship)
{
	uint32_t tier = tiers[sw->index];

	FOR_EACH_CABLE_PORT(port, sw) {
		const struct node *far = neighbour_switch(port);

		if (far && distances[far->index] < tier &&
		    tiers[far->index] < distances[far->index])
			return tiers[far->index] > 1 ? tiers[far->index] - 1 : 1;
	}
	kinship_find(kinship, sw, distances, tier - 1);
	for (size_t i = 0; i < kinship->kin_count; i++) {
		uint32_t kin = kinship->kin[i]->index;

		if (2 * kinship->shared[kin] > kinship->neighbours && tiers[kin] < tier)
			tier = tiers[kin];
	}
	return tier;
}

uint32_t *tiers_find(const struct fabric *fabric)
{
	uint32_t *distances = allocate(fabric->node_count, sizeof(*distances));
	struct node **order = allocate(fabric->node_count, sizeof(*order));
	size_t count = climb_from_leaves(fabric, distances, order);
	uint32_t *tiers = duplicate(distances, fabric->node_count * sizeof(*tiers));
	struct kinship kinship;

	kinship_init(&kinship, fabric);
	for (size_t i = 0; i < count; i++)
		if (distances[order[i]->index] > 2)
			tiers[order[i]->index] = true_tier(order[i], tiers, distances, &kinship);
	FOR_EACH_NODE(node, fabric)
		if (is_switch(node) && !tiers[node->index])
			tiers[node->index] = 1;
	kinship_free(&kinship);
	free(order);
	free(distances);
	return tiers;
}

static bool is_chosen(const struct node *node, const char *adapters)
{
	char pattern[NAME_SIZE];

	for (size_t length; adapters && *adapters; adapters += length + (adapters[length] == ',')) {
		length = strcspn(adapters, ",");
		snprintf(pattern, sizeof(pattern), "%.*s", (int)length, adapters);
		if (!fnmatch(text_trim(pattern), adapter_name(node), FNM_CASEFOLD))
			return true;
	}
	return !adapters;
}

struct named_port {
	struct label server;
	struct port *port;
};

static int by_server(const void *a, const void *b)
{
	const struct named_port *x = a, *y = b;
	int order = strcasecmp(x->server.text, y->server.text);

	return order ? order : compare_ports(&x->port, &y->port);
}

void servers_find(struct servers *servers, const struct fabric *fabric, const char *adapters)
{
	struct named_port *named = NULL;
	size_t count = 0;

	FOR_EACH_NODE(node, fabric)
		FOR_EACH_CABLE_PORT(port, node)
			if (neighbour_switch(port) && server_name(node).text[0] &&
			    is_chosen(node, adapters))
				*APPEND(named, count) =
					(struct named_port){ server_name(node), port };
	sort(named, count, sizeof(*named), by_server);
	*servers = (struct servers){
		.list = allocate(count, sizeof(*servers->list)),
		.of_node = allocate(fabric->node_count, sizeof(*servers->of_node)),
		.ports = allocate(count, sizeof(*servers->ports)),
	};
	for (size_t first = 0, end = 0; first < count; first = end) {
		for (; end < count && !strcasecmp(named[end].server.text, named[first].server.text);
		     end++)
			servers->ports[end] = named[end].port;
		if (end - first > MAX_ADAPTERS)
			continue;
		struct server *server = &servers->list[servers->count++];

		*server =
			(struct server){ named[first].server, servers->ports + first, end - first };
		for (size_t i = first; i < end; i++)
			servers->of_node[named[i].port->node->index] = server;
	}
	free(named);
}

void servers_free(struct servers *servers)
{
	free(servers->list);
	free(servers->of_node);
	free(servers->ports);
}

static int name_against_server(const void *name, const void *server)
{
	return strcasecmp(name, ((const struct server *)server)->name.text);
}

struct server *server_named(const struct servers *servers, const char *name)
{
	char bare[NAME_SIZE];

	snprintf(bare, sizeof(bare), "%.*s", (int)strcspn(name, "."), name);
	return bsearch(bare, servers->list, servers->count, sizeof(*servers->list),
		       name_against_server);
}

uint32_t *sets_create(uint32_t count)
{
	uint32_t *sets = allocate(count, sizeof(*sets));

	for (uint32_t i = 0; i < count; i++)
		sets[i] = i;
	return sets;
}

uint32_t set_of(uint32_t *sets, uint32_t item)
{
	while (sets[item] != item)
		item = sets[item] = sets[sets[item]];
	return item;
}

void sets_join(uint32_t *sets, uint32_t a, uint32_t b)
{
	uint32_t root = set_of(sets, a);

	sets[set_of(sets, b)] = root;
}

static uint32_t main_part(const struct fabric *fabric, uint32_t *sets)
{
	uint64_t *weights = allocate(fabric->node_count, sizeof(*weights));
	uint32_t best = 0;

	FOR_EACH_NODE(node, fabric)
		FOR_EACH_CABLE_PORT(port, node)
			if (has_link(port) && is_trunk(port))
				sets_join(sets, node->index, port->peer->node->index);
	FOR_EACH_NODE(node, fabric) {
		weights[set_of(sets, node->index)] += is_switch(node) && node->present;
		FOR_EACH_CABLE_PORT(port, node)
			if (is_switch(node) && has_link(port) && is_host(port->peer->node))
				weights[set_of(sets, node->index)] += MAX_NODES;
	}
	for (uint32_t i = 0; i < fabric->node_count; i++)
		best = weights[i] > weights[best] ? i : best;
	free(weights);
	return best;
}

bool *cut_off_nodes(const struct fabric *fabric)
{
	bool *cut_off = allocate(fabric->node_count, sizeof(*cut_off));
	uint32_t *sets = sets_create(fabric->node_count), part = main_part(fabric, sets);

	FOR_EACH_NODE(node, fabric) {
		bool joined = is_switch(node) && set_of(sets, node->index) == part;

		FOR_EACH_CABLE_PORT(port, node)
			joined |= has_link(port) &&
				  (is_switch(port->peer->node)
					   ? set_of(sets, port->peer->node->index) == part
					   : !is_switch(node) && !is_switch(fabric->nodes[part]));
		cut_off[node->index] = node->present && !joined;
	}
	free(sets);
	return cut_off;
}
