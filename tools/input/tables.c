/* Reads forwarding tables as dump_fts, ibroute and OpenSM print them. */
#include <inttypes.h>

#include "sm/base/lines.h"
#include "tools/input/scan.h"
#include "tools/input/subnet.h"

struct dump {
	struct fabric *fabric;
	struct problem *problem;
	struct node *sw; /* whose table is being read */
	unsigned int entries, tables;
	bool multicast; /* in a multicast table, which is passed over */
};

static bool find_guid(char *line, const char *mark, uint64_t *guid)
{
	char *at = strcasestr(line, mark);

	return at && take_word(&at, mark) && take_hex(&at, guid);
}

static bool expect_no_open_table(struct dump *dump)
{
	return !dump->sw ||
	       fail(dump->problem, "the table of %s ends without \"lids dumped\"; is it cut short?",
		    dump->sw->name);
}

/* Unicast lids [0x0-0x4] of switch Lid 2 guid 0x0002c90300000100 (leaf1): */
static bool read_heading(struct dump *dump, char *line)
{
	uint64_t guid;

	if (!expect_no_open_table(dump))
		return false;
	if (!find_guid(line, "guid", &guid))
		return fail(dump->problem, "this heading has no GUID");
	struct port *port = fabric_port(dump->fabric, guid);
	struct node *sw = port ? port->node : fabric_node(dump->fabric, guid);
	if (!sw || !is_switch(sw))
		return fail(dump->problem, "the fabric has no switch 0x%016" PRIx64, guid);
	switch_grow_table(sw, 1);
	memset(sw->tables->lft, ROUTE_NO_PORT, sw->tables->lft_size);
	dump->sw = sw;
	dump->entries = 0;
	dump->multicast = false;
	dump->tables++;
	return true;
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
	port_take_lid(dump->fabric, port, lid, 0);
	return true;
}

/* 0x0004 001 : (Channel Adapter portguid 0x0002c90300000011: 'n01 mlx5_0') */
static bool read_entry(struct dump *dump, char *at)
{
	unsigned int port;
	uint64_t lid;

	if (!dump->sw)
		return fail(dump->problem,
			    "a route before any \"Unicast lids\"; is the top cut off?");
	if (!take_hex(&at, &lid) || lid >= LID_LIMIT || !take_number(&at, &port))
		return fail(dump->problem, "a route needs a unicast LID and a port");
	if (port > dump->sw->port_count && port != ROUTE_NO_PORT)
		return fail(dump->problem, "%s has no port %u", dump->sw->name, port);
	switch_grow_table(dump->sw, lid + 1);
	dump->sw->tables->lft[lid] = port;
	dump->entries++;
	return match_lid(dump, at, lid);
}

static bool read_line(struct dump *dump, char *line)
{
	unsigned int count;
	char *at = line;

	if (take_word(&at, "Unicast") && take_word(&at, "lids"))
		return read_heading(dump, at);
	dump->multicast |= take_word(&at, "Multicast") && take_word(&at, "mlids");
	if (dump->multicast)
		return expect_no_open_table(dump);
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
			    dump->sw->name, dump->entries, count);
	dump->sw = NULL;
	return true;
}

bool tables_read(struct fabric *fabric, const char *name, const char *bytes, size_t size,
		 struct problem *problem)
{
	struct dump dump = { .fabric = fabric, .problem = problem };
	struct lines lines;
	bool good = true;

	if (!lines_from(&lines, name, bytes, size, problem))
		return false;
	for (char *line; good && (line = lines_next(&lines));)
		good = read_line(&dump, strip_escapes(line));
	lines_close(&lines);
	if (!good || !expect_no_open_table(&dump))
		return fail(problem, "%s:%u: %s", name, lines.number, problem->text);
	return dump.tables ||
	       fail(problem, "%s: no table here; give the output of dump_fts or ibroute", name);
}
