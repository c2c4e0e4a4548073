/* routes, topology and snapshot: the fabric in forms that other programs load. */
#include <inttypes.h>
#include <unistd.h>

#include "sm/base/memory.h"
#include "tools/analysis/naming.h"
#include "tools/commands/commands.h"

/* These formats have no escapes, and their readers look for marks anywhere in a line. */
static struct label plain_name(const struct node *node)
{
	struct label label;

	snprintf(label.text, sizeof(label.text), "%s", node->name);
	for (char *at = label.text; (at = strpbrk(at, "\"'=")); at++)
		*at = '_';
	return label;
}

static const struct {
	const char *keyword, *guid_key, *title;
	char letter;
} node_words[] = {
	[NODE_ADAPTER] = { "Ca", "caguid", "Channel Adapter", 'H' },
	[NODE_SWITCH] = { "Switch", "switchguid", "Switch", 'S' },
	[NODE_ROUTER] = { "Rt", "rtguid", "Router", 'R' },
};

static const struct port *destination(const struct fabric *fabric, const struct node *sw,
				      unsigned int lid)
{
	const struct port *port = fabric->by_lid[lid];

	return port && is_attached(port) && switch_port_for(sw, lid) != ROUTE_NO_PORT ? port : NULL;
}

static void dump_table(FILE *out, const struct fabric *fabric, const struct node *sw)
{
	fprintf(out, "Unicast lids [0-%u] of switch Lid %u guid 0x%016" PRIx64 " ('%s'):\n",
		fabric->top_lid, sw->ports->lid, sw->guid, plain_name(sw).text);
	for (unsigned int lid = 1; lid <= fabric->top_lid; lid++) {
		const struct port *port = destination(fabric, sw, lid);

		if (port)
			fprintf(out, "0x%04x %03u # %s portguid 0x%016" PRIx64 ": '%s'\n", lid,
				switch_port_for(sw, lid), node_words[port->node->type].title,
				port->guid, plain_name(port->node).text);
	}
	fprintf(out, "%u lids dumped\n", fabric->top_lid);
}

static void list_table(struct query *query, const struct node *sw)
{
	const struct fabric *fabric = &query->subnet.fabric;
	json_t *rows = query_list(query, "routes");

	for (unsigned int lid = 1; lid <= fabric->top_lid; lid++) {
		const struct port *to = fabric->by_lid[lid];
		unsigned int port = switch_port_for(sw, lid);

		if (to && is_attached(to))
			json_array_append_new(
				rows,
				json_pack("{si so so so}", "lid", lid, "destination", port_json(to),
					  "port",
					  port == ROUTE_NO_PORT ? json_null() : json_integer(port),
					  "next_hop",
					  port_json(port <= sw->port_count ? sw->ports[port].peer
									   : NULL)));
	}
}

static bool dump_all_tables(struct query *query)
{
	if (!query->dump)
		return WRONG_CALL(query, "name a switch, or give --dump for them all");
	if (!query_load(query, TOPOLOGY | SECTION(TABLE)))
		return false;
	struct node **nodes = nodes_in_order(&query->subnet.fabric);

	for (struct node **node = nodes; *node; node++)
		if (is_switch(*node) && (*node)->present)
			dump_table(query->out, &query->subnet.fabric, *node);
	free(nodes);
	return true;
}

bool run_routes(struct query *query)
{
	struct place place;

	query->own_format = query->dump;
	if (!query->arguments.count)
		return dump_all_tables(query);
	if (!query_load_lazily(query, TOPOLOGY) ||
	    !find_place(query, query->arguments.items[0], &place))
		return false;
	if (!is_switch(place.node))
		return WRONG_CALL(query, "%s is not a switch, so it has no routes",
				  place.node->name);
	if (!query_load_node(query, place.node))
		return false;
	if (query->dump)
		dump_table(query->out, &query->subnet.fabric, place.node);
	else
		list_table(query, place.node);
	return true;
}

static void print_cable(FILE *out, const struct port *port)
{
	const struct port *far = port->peer;

	fprintf(out, "[%u]", port->number);
	if (is_end_port(port))
		fprintf(out, "(%" PRIx64 ") ", port->guid);
	fprintf(out, "\t\"%c-%016" PRIx64 "\"[%u]", node_words[far->node->type].letter,
		far->node->guid, far->number);
	if (is_end_port(far))
		fprintf(out, "(%" PRIx64 ") ", far->guid);
	fputs("\t\t# ", out);
	if (is_end_port(port))
		fprintf(out, "lid %u lmc %u ", port->lid, port->lmc);
	fprintf(out, "\"%s\" lid %u %s\n", plain_name(far->node).text, end_port_of(far)->lid,
		rate_label(cable_rate(port)).text);
}

static void print_node(FILE *out, const struct node *node)
{
	uint64_t system_guid = field64(node->info, IB_NODE_SYSTEM_GUID_F);

	fprintf(out, "\nvendid=0x%x\ndevid=0x%x\nsysimgguid=0x%" PRIx64 "\n%s=0x%" PRIx64,
		field(node->info, IB_NODE_VENDORID_F), field(node->info, IB_NODE_DEVID_F),
		system_guid ? system_guid : node->guid, node_words[node->type].guid_key,
		node->guid);
	if (is_switch(node))
		fprintf(out, "(%" PRIx64 ")", node->ports->guid);
	fprintf(out, "\n%s\t%u \"%c-%016" PRIx64 "\"\t\t# \"%s\"", node_words[node->type].keyword,
		node->port_count, node_words[node->type].letter, node->guid, plain_name(node).text);
	if (is_switch(node))
		fprintf(out, " %s port 0 lid %u lmc %u",
			field(node->tables->info, IB_SW_ENHANCED_PORT0_F) ? "enhanced" : "base",
			node->ports->lid, node->ports->lmc);
	fputc('\n', out);
	FOR_EACH_CABLE_PORT(port, node)
		if (has_link(port))
			print_cable(out, port);
}

bool run_topology(struct query *query)
{
	if (!query_load(query, TOPOLOGY))
		return false;
	struct node **nodes = nodes_in_order(&query->subnet.fabric);

	query->own_format = true;
	fputs("#\n# Topology file: generated by ibsmquery " IBSM_VERSION "\n#\n", query->out);
	for (int switches = 1; switches >= 0; switches--)
		for (struct node **node = nodes; *node; node++)
			if (is_switch(*node) == switches && (*node)->present)
				print_node(query->out, *node);
	free(nodes);
	return true;
}

bool run_snapshot(struct query *query)
{
	struct buffer bytes = { 0 };

	if (query->json)
		return WRONG_CALL(query,
				  "a snapshot has no JSON form; --file reads it for any report");
	if (isatty(fileno(query->out)))
		return WRONG_CALL(query, "a snapshot is not text: name a file for it");
	bool fetched = query_fetch(query, ALL_SECTIONS, &bytes);

	query->own_format = true;
	if (fetched)
		fwrite(bytes.bytes, 1, bytes.size, query->out);
	buffer_free(&bytes);
	return fetched;
}
