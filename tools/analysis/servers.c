/* Groups adapters into servers, by their names. */
#include "tools/analysis/servers.h"

#include <fnmatch.h>

#include "sm/base/memory.h"
#include "tools/analysis/naming.h"

static bool is_chosen(const struct node *node, const json_t *patterns)
{
	for (size_t i = 0; i < json_array_size(patterns); i++)
		if (!fnmatch(json_string_value(json_array_get(patterns, i)), adapter_name(node),
			     FNM_CASEFOLD))
			return true;
	return !patterns;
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

void servers_find(struct servers *servers, const struct fabric *fabric, const json_t *adapters)
{
	struct named_port *named = NULL;
	size_t count = 0;

	FOR_EACH_NODE(node, fabric) {
		struct label server = server_name(node);

		if (!server.text[0] || !is_chosen(node, adapters))
			continue;
		FOR_EACH_CABLE_PORT(port, node)
			if (neighbour_switch(port))
				*APPEND(named, count) = (struct named_port){ server, port };
	}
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

bool same_adapter(const struct port *a, const struct port *b)
{
	return a->number == b->number && !strcmp(adapter_name(a->node), adapter_name(b->node));
}
