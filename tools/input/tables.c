/* Reads forwarding tables as dump_fts and ibroute print them, and OpenSM's two kinds of dump. */
#include <inttypes.h>

#include "sm/base/lines.h"
#include "sm/fabric/lids.h"
#include "tools/input/scan.h"
#include "tools/input/subnet.h"

#define FDBS_HEADING "dump_ucast_routes:"

enum { PORT_DIGITS = 3 };

struct dump {
	struct fabric *fabric;
	struct problem *problem;
	struct node *sw; /* whose table is being read */
	unsigned int entries, tables;
	uint64_t top_lid, last_lid; /* where this table should end, and how far it has come */
	bool is_fdbs; /* as opensm.fdbs, whose tables state no range and have no closing line */
	bool multicast; /* in a multicast table, which is passed over */
};

static bool find_guid(char *line, const char *mark, uint64_t *guid)
{
	char *at = strcasestr(line, mark);

	return at && take_word(&at, mark) && take_hex(&at, guid);
}

/* Some switches make ibroute fail after the last route, so that it prints no closing line. */
static bool end_table(struct dump *dump)
{
	const struct node *sw = dump->sw;

	dump->sw = NULL;
	if (!sw || dump->last_lid >= dump->top_lid)
		return true;
	if (dump->is_fdbs)
		return fail(dump->problem,
			    "the table of %s ends before LID %" PRIu64 "; is it cut short?",
			    node_label(sw).text, dump->top_lid);
	return fail(dump->problem, "the table of %s ends without \"lids dumped\"; is it cut short?",
		    node_label(sw).text);
}

static bool begin_table(struct dump *dump, uint64_t guid)
{
	struct port *port = fabric_port(dump->fabric, guid);
	struct node *sw = port ? port->node : fabric_node(dump->fabric, guid);
	if (!sw || !is_switch(sw))
		return fail(dump->problem, "the fabric has no switch 0x%016" PRIx64, guid);
	switch_empty_table(sw);
	switch_grow_table(sw, 1);
	dump->sw = sw;
	dump->entries = 0;
	dump->last_lid = 0;
	dump->multicast = false;
	dump->tables++;
	return true;
}

/* Unicast lids [0x0-0x4] of switch Lid 2 guid 0x0002c90300000100 (leaf1): */
static bool read_heading(struct dump *dump, char *line)
{
	const char *dash = line + strcspn(line, "-]");
	uint64_t guid;

	if (!end_table(dump))
		return false;
	if (!find_guid(line, "guid", &guid))
		return fail(dump->problem, "this heading has no GUID");
	dump->is_fdbs = false;
	dump->top_lid = *dash == '-' ? strtoull(dash + 1, NULL, 0) : LID_LIMIT;
	return begin_table(dump, guid);
}

/*
 * dump_ucast_routes: Switch 0x0002c90300000100
 * A table that another follows is whole, and shows how far the last must go.
 */
static bool read_fdbs_heading(struct dump *dump, char *line)
{
	uint64_t guid;

	if (!dump->is_fdbs && !end_table(dump))
		return false;
	if (!find_guid(line, "Switch", &guid))
		return fail(dump->problem, "this heading has no GUID");
	dump->top_lid = dump->is_fdbs && dump->last_lid < dump->fabric->top_lid
				? dump->last_lid
				: dump->fabric->top_lid;
	dump->is_fdbs = true;
	return begin_table(dump, guid);
}

/* Some captures show no LMC. A port's further LIDs follow its first, in an aligned power of two. */
static void widen_lmc(struct fabric *fabric, struct port *port, unsigned int lid, char *comment)
{
	char *paths = strcasestr(comment, "out of");
	unsigned int base = port->lid, lmc = port->lmc, wanted = lmc, count = lid - base + 1;

	if (paths && take_word(&paths, "out of"))
		take_number(&paths, &count);
	while (wanted <= MAX_LMC && 1U << wanted < count)
		wanted++;
	fabric_set_lid(fabric, port, 0, 0);
	if (!port_take_lid(fabric, port, base, wanted))
		fabric_set_lid(fabric, port, base, lmc);
}

/* The dump supplies the LIDs that a capture lacks, and must agree with those that it has. */
static bool match_lid(struct dump *dump, char *comment, unsigned int lid)
{
	const struct port *holder = fabric_port_at_lid(dump->fabric, lid);
	uint64_t guid;

	if (!find_guid(comment, "portguid", &guid))
		return true;
	struct port *port = fabric_port(dump->fabric, guid);
	if (!port || holder == port)
		return true;
	if (holder)
		return fail(dump->problem, "LID %u is that of %s here, but of %s in the fabric",
			    lid, port_label(port).text, port_label(holder).text);
	if (!port_take_lid(dump->fabric, port, lid, 0) && port->lid && lid > port->lid)
		widen_lmc(dump->fabric, port, lid, comment);
	return true;
}

/*
 * 0x0004 001 : (Channel Adapter portguid 0x0002c90300000011: 'n01 mlx5_0')
 * 0x0004 : 001  : 01   : yes
 */
static bool read_entry(struct dump *dump, char *at)
{
	unsigned int port = ROUTE_NO_PORT;
	uint64_t lid;

	if (!dump->sw)
		return fail(dump->problem,
			    "a route before any \"Unicast lids\"; is the top cut off?");
	if (!take_hex(&at, &lid) || lid >= LID_LIMIT)
		return fail(dump->problem, "a route needs a unicast LID and a port");
	take_word(&at, ":");
	const char *digits = skip_blanks(at);

	if (!take_word(&at, "UNREACHABLE") && !take_number(&at, &port))
		return fail(dump->problem, "this route has no port; is the line cut short?");
	if (at - digits >= PORT_DIGITS)
		dump->last_lid = lid;
	if (port > dump->sw->port_count && port != ROUTE_NO_PORT)
		return fail(dump->problem, "%s has no port %u", node_label(dump->sw).text, port);
	switch_set_port(dump->sw, lid, port);
	dump->entries++;
	return match_lid(dump, at, lid);
}

static bool read_line(void *context, char *line)
{
	struct dump *dump = context;
	unsigned int count;
	char *at = strip_escapes(line);

	if (take_word(&at, "Unicast") && take_word(&at, "lids"))
		return read_heading(dump, at);
	if (!take_word(&at, "0x") && strcasestr(line, FDBS_HEADING))
		return read_fdbs_heading(dump, line);
	at = line;
	dump->multicast |= (take_word(&at, "Multicast") && take_word(&at, "mlids")) ||
			   (take_word(&at, "LID") && take_word(&at, ":") && take_word(&at, "Out"));
	if (dump->multicast)
		return end_table(dump);
	at = line;
	if (take_word(&at, "0x"))
		return read_entry(dump, at);
	if (!dump->sw || !take_number(&at, &count))
		return true;
	/* Only the diagnostics count entries: OpenSM's number is the top LID. */
	bool counted = take_word(&at, "valid");
	if (!take_word(&at, "lids"))
		return true;
	if (counted && count != dump->entries)
		return fail(dump->problem,
			    "the table of %s has %u routes, not %u; are lines missing?",
			    node_label(dump->sw).text, dump->entries, count);
	dump->sw = NULL;
	return true;
}

bool tables_read(struct fabric *fabric, const char *path, struct problem *problem)
{
	struct dump dump = { .fabric = fabric, .problem = problem };
	struct lines lines;

	if (!lines_visit(&lines, path, TABLES_SIZE_LIMIT, read_line, &dump, problem))
		return false;
	if (!end_table(&dump))
		return fail(problem, "%s:%u: %s", path, lines.number, problem->text);
	return dump.tables ||
	       fail(problem,
		    "%s: no unicast table here; give the output of dump_fts or ibroute, "
		    "opensm-lfts.dump or opensm.fdbs",
		    path);
}
