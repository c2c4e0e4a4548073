/* Gets the subnet that a command is about, from wherever the command line says. */
#include "tools/source.h"

#include <inttypes.h>

#include "sm/base/lines.h"
#include "sm/base/memory.h"
#include "sm/protocol/protocol.h"
#include "tools/analysis/plan.h"
#include "tools/input/client.h"

#define PER_NODE (SECTION(TABLE) | SECTION(COUNTERS) | SECTION(PKEYS) | SECTION(PORT_INFO))

enum { FETCH_TRIES = 3 };

bool query_find_manager(struct query *query)
{
	if (query->file)
		return WRONG_CALL(query, "this needs a running manager, not a --file");
	if (!query->socket)
		query->socket = client_find_socket(DEFAULT_SOCKET_DIR, &query->problem);
	return query->socket;
}

/* ibnetdiscover -p and iblinkinfo show neither node GUIDs nor LMCs. */
static bool is_known_by_ports(const struct node *node)
{
	return !field64(node->info, IB_NODE_GUID_F);
}

/*
 * Up to ConnectX-3, a port's GUID is its node's plus its number. Later adapters of one card have
 * GUIDs in a row, so one that the fabric has is a neighbour's.
 */
static const char *name_by_ports(const struct names *names, const struct fabric *fabric,
				 const struct node *node)
{
	FOR_EACH_CABLE_PORT(port, node) {
		uint64_t guid = port->guid - port->number;
		const char *name = port->guid ? names_find(names, port->guid) : NULL;

		if (!name && port->guid && !fabric_port(fabric, guid))
			name = names_find(names, guid);
		if (name)
			return name;
	}
	return NULL;
}

static void apply_names(const struct query *query, struct fabric *fabric)
{
	FOR_EACH_NODE(node, fabric) {
		const char *name = names_find(query->names, node->guid);

		if (!name && is_known_by_ports(node))
			name = name_by_ports(query->names, fabric, node);
		if (name)
			node_set_name(node, name);
	}
}

bool query_read_file(struct query *query, struct subnet *subnet, const char *path)
{
	size_t size;
	char *bytes =
		read_marked_file(strcmp(path, "-") != 0 ? path : "/dev/stdin", CAPTURE_SIZE_LIMIT,
				 SNAPSHOT_MAGIC, INPUT_SIZE_LIMIT, &size, &query->problem);
	bool read = bytes && subnet_read(subnet, path, bytes, size, &query->problem);

	free(bytes);
	apply_names(query, &subnet->fabric);
	return read;
}

/* Adds to query->subnet. `node_guid` is 0 for every node. */
static bool fetch(struct query *query, unsigned int sections, uint64_t node_guid,
		  struct buffer *bytes)
{
	return client_snapshot(query->socket, sections, node_guid, bytes, &query->problem) &&
	       snapshot_read(&query->subnet, query->socket, (char *)bytes->bytes, bytes->size,
			     &query->problem);
}

bool query_fetch(struct query *query, unsigned int sections, struct buffer *bytes)
{
	struct subnet *subnet = &query->subnet;

	if (!query_find_manager(query))
		return false;
	for (int tries = 0; tries < FETCH_TRIES; tries++) {
		subnet_free(subnet);
		subnet_init(subnet);
		if (!fetch(query, sections, 0, bytes))
			return false;
		if (!subnet->tables_changed)
			break;
	}
	apply_names(query, &subnet->fabric);
	return true;
}

/* The tables were made for the LIDs and states that a capture shows, so those are taken. */
static void take_as_captured(struct fabric *fabric, struct port *port)
{
	port_take_lid(fabric, port, field(port->info, IB_PORT_LID_F),
		      field(port->info, IB_PORT_LMC_F));
	if (field(port->info, IB_PORT_STATE_F))
		port->state = field(port->info, IB_PORT_STATE_F);
}

/* Tables that name no ports cannot make up for a capture that shows no LMC. */
static void note_unchecked_lids(const struct fabric *fabric)
{
	FOR_EACH_NODE(node, fabric) {
		FOR_EACH_CABLE_PORT(port, node) {
			if (!is_known_by_ports(node) || !port->lid || port->lmc || port->lid % 2 ||
			    !port->peer || !is_switch(port->peer->node) ||
			    fabric->by_lid[port->lid + 1] ||
			    switch_port_for(port->peer->node, port->lid + 1) != port->peer->number)
				continue;
			fprintf(stderr,
				"ibsmquery: %s seems to have several LIDs, and only the first is "
				"checked; ibnetdiscover without -p shows the LMC\n",
				port_label(port).text);
			return;
		}
	}
}

static bool load_tables(struct query *query)
{
	struct fabric *fabric = &query->subnet.fabric;

	FOR_EACH_NODE(node, fabric) {
		if (is_switch(node))
			switch_empty_table(node);
		FOR_EACH_PORT(port, node)
			if (query->subnet.is_capture)
				take_as_captured(fabric, port);
	}
	for (size_t i = 0; i < query->tables.count; i++)
		if (!tables_read(fabric, query->tables.items[i], &query->problem))
			return false;
	FOR_EACH_NODE(node, fabric)
		if (is_switch(node) && node->present && !node->tables->lft_size)
			return fail(&query->problem,
				    "--tables has no table for %s (0x%016" PRIx64 ")", node->name,
				    node->guid);
	note_unchecked_lids(fabric);
	return true;
}

/* The name of the master, if the manager that was asked is another; or else NULL. */
static const char *other_master(const struct subnet *subnet)
{
	const json_t *managers = json_object_get(subnet->status, "managers");

	for (size_t i = 0; !is_master(subnet) && i < json_array_size(managers); i++)
		if (!strcmp(text_in(json_array_get(managers, i), "state"), "master"))
			return text_in(json_array_get(managers, i), "name");
	return NULL;
}

/* With --tables or --routing, the routes do not come from the manager. */
static bool check_standby(struct query *query)
{
	const char *master = other_master(&query->subnet);
	char name[sizeof(struct label)];

	if (!master || query->command->place == ANY_MANAGER)
		return true;
	text_clean(name, sizeof(name), master, strlen(master));
	if (query->command->place == ONLY_ON_MASTER && !query->tables.count && !query->routing)
		return fail(
			&query->problem,
			"this manager is a standby, and does not know that; ask the master, on %s",
			name);
	fprintf(stderr,
		"ibsmquery: this standby shows the fabric as it last read it; the master is on %s\n",
		name);
	return true;
}

bool query_load(struct query *query, unsigned int sections)
{
	struct subnet *subnet = &query->subnet;
	struct buffer bytes = { 0 };
	bool read = query->file ? query_read_file(query, subnet, query->file)
				: query_fetch(query, sections, &bytes);

	buffer_free(&bytes);
	if (!read || !check_standby(query))
		return false;
	if (query->lmc != LMC_UNSET && (!subnet->is_capture || query->tables.count))
		return WRONG_CALL(query, "--lmc is for planning a capture");
	if (query->routing && !query->file)
		return WRONG_CALL(query, "--routing is for planning a --file");
	if (query->routing)
		subnet->engine = engine_named(query->routing);
	if (subnet->tables_changed)
		fputs("ibsmquery: the tables were changing, so routes may look broken\n", stderr);
	if (query->tables.count)
		return load_tables(query);
	if (subnet->is_capture)
		plan_lids(&subnet->fabric, query->lmc);
	if ((subnet->is_capture || query->routing) && (sections & SECTION(TABLE)))
		plan_tables(subnet);
	return true;
}

bool query_load_lazily(struct query *query, unsigned int sections)
{
	return query_load(query, query->file ? sections | PER_NODE : sections);
}

bool query_load_node(struct query *query, const struct node *node)
{
	unsigned int sections = query->tables.count ? PER_NODE & ~SECTION(TABLE) : PER_NODE;
	struct buffer bytes = { 0 };
	bool read = query->file || fetch(query, sections, node->guid, &bytes);

	buffer_free(&bytes);
	return read;
}

bool query_load_from_manager(struct query *query, unsigned int sections)
{
	return query_load(query, sections) &&
	       (!query->subnet.is_capture ||
		WRONG_CALL(query, "%s is a capture: only a manager or its snapshot knows this",
			   query->file));
}

bool query_needs_policy(struct query *query)
{
	return query->subnet.policy.base ||
	       fail(&query->problem, "this ibsmd, or its snapshot, is too old to list its members");
}
