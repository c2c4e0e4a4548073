/* routes, topology and snapshot: the fabric in forms that other programs load. */
#include <inttypes.h>
#include <unistd.h>

#include "sm/base/memory.h"
#include "tools/analysis/naming.h"
#include "tools/cabling/sheet_output.h"
#include "tools/commands/commands.h"
#include "tools/place.h"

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

/* Only ports that are attached have routes worth showing. */
static const struct port *destination(const struct fabric *fabric, unsigned int lid)
{
	const struct port *port = fabric->by_lid[lid];

	return port && is_attached(port) ? port : NULL;
}

static void dump_table(FILE *out, const struct fabric *fabric, const struct node *sw)
{
	fprintf(out, "Unicast lids [0-%u] of switch Lid %u guid 0x%016" PRIx64 " ('%s'):\n",
		fabric->top_lid, sw->ports->lid, sw->guid, plain_name(sw).text);
	for (unsigned int lid = 1; lid <= fabric->top_lid; lid++) {
		const struct port *port = destination(fabric, lid);

		if (port && switch_port_for(sw, lid) != ROUTE_NO_PORT)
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
		const struct port *to = destination(fabric, lid);
		unsigned int port = switch_port_for(sw, lid);
		const struct port *next = port <= sw->port_count ? sw->ports[port].peer : NULL;

		if (to)
			add_row(rows, "{si so so so}", "lid", lid, "destination", port_json(to),
				"port", port == ROUTE_NO_PORT ? json_null() : json_integer(port),
				"next_hop", port_json(next));
	}
}

static bool dump_all_tables(struct query *query)
{
	if (!query->dump)
		return WRONG_CALL(query, "name a switch, or give --dump for them all");
	if (!query_load(query, TOPOLOGY | SECTION(TABLE)))
		return false;
	struct node **nodes = nodes_in_order(&query->subnet.fabric);
	FILE *out = query_document(query);

	for (struct node **node = nodes; *node; node++)
		if (is_switch(*node) && (*node)->present)
			dump_table(out, &query->subnet.fabric, *node);
	free(nodes);
	return true;
}

bool run_routes(struct query *query)
{
	struct place place;

	if (!query_argument(query))
		return dump_all_tables(query);
	if (!query_load_lazily(query, TOPOLOGY) || !find_argument(query, &place))
		return false;
	if (!is_switch(place.node))
		return WRONG_CALL(query, "%s is not a switch, so it has no routes",
				  place.node->name);
	if (!query_load_node(query, place.node))
		return false;
	if (query->dump)
		dump_table(query_document(query), &query->subnet.fabric, place.node);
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
	if (query->csv) {
		sheet_write(query_document(query), &query->subnet.fabric);
		return true;
	}
	struct node **nodes = nodes_switches_first(&query->subnet.fabric);
	FILE *out = query_document(query);

	fputs("#\n# Topology file: generated by ibsmquery " IBSM_VERSION "\n#\n", out);
	for (struct node **node = nodes; *node; node++)
		if ((*node)->present)
			print_node(out, *node);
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

	if (fetched)
		fwrite(bytes.bytes, 1, bytes.size, query_document(query));
	buffer_free(&bytes);
	return fetched;
}
