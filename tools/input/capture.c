/*
 * Reads ibnetdiscover's output in its plain, -g, -f and -p forms, ibsim's, and iblinkinfo's. Lines
 * of any other kind, such as prompts and warnings, are passed over: as each cable is listed from
 * both ends, one that is missing shows.
 */
#include <inttypes.h>

#include "sm/base/lines.h"
#include "sm/base/memory.h"
#include "sm/fabric/lids.h"
#include "tools/input/port_rows.h"
#include "tools/input/scan.h"
#include "tools/input/subnet.h"

enum { ID_SIZE = 128 };

/* One end of a cable, as its own node lists it. */
struct cable_end {
	struct port *port;
	unsigned int line, far_number;
	bool has_comment, has_rate;
	char *far_id;
};

struct capture {
	struct fabric *fabric;
	struct lines lines;
	unsigned int line; /* the one in hand, to blame for a problem */
	struct problem *problem;
	json_t *ids; /* by id_key: the index of the node */
	struct cable_end *ends;
	size_t end_count;
	struct port_rows port_list;
	struct link_info link_info;
	bool has_tables;

	/* The node being read, and what has been said of the next. */
	struct node *node;
	uint64_t guid, port_guid, system_guid, vendor, device;
};

static bool take_port_number(char **at, unsigned int *number)
{
	return take_word(at, "[") && take_number(at, number) && take_word(at, "]");
}

/* An id in quotes, which is cut out of the line. */
static char *take_id(char **at)
{
	char *end = take_word(at, "\"") ? strchr(*at, '"') : NULL, *id = *at;

	if (!end || end - id >= ID_SIZE)
		return NULL;
	*end = '\0';
	*at = end + 1;
	return id;
}

/* The GUID in an id such as "S-0002c90300000100", or 0. */
static uint64_t guid_in_id(const char *id)
{
	uint64_t guid;

	return *id && id[1] == '-' && text_bare_guid(id + 2, &guid) ? guid : 0;
}

static void take_lid(char **at, struct port *port)
{
	unsigned int lid, lmc;

	if (take_word(at, "lid") && take_number(at, &lid))
		set_field(port->info, IB_PORT_LID_F, lid);
	if (take_word(at, "lmc") && take_number(at, &lmc) && lmc <= MAX_LMC)
		set_field(port->info, IB_PORT_LMC_F, lmc);
}

/* An id that holds a GUID stands for that GUID, whatever its letter and case. */
static void id_key(char key[ID_SIZE], const char *id)
{
	if (guid_in_id(id))
		snprintf(key, ID_SIZE, "0x%016" PRIx64, guid_in_id(id));
	else
		text_clean(key, ID_SIZE, id, ID_SIZE);
}

static bool add_node(struct capture *capture, uint64_t guid, enum node_type type,
		     unsigned int ports, const char *description)
{
	const struct node *twin = fabric_node(capture->fabric, guid);

	if (twin)
		return fail(capture->problem, "GUID 0x%016" PRIx64 " is already that of %s", guid,
			    twin->name);
	if (!ports || ports > MAX_PORTS)
		return fail(capture->problem, "a node has from 1 to %d ports", MAX_PORTS);
	struct node *node = capture->node = fabric_add_node(capture->fabric, guid, type, ports);
	if (!node)
		return fail(capture->problem, "more than the limit of %d nodes or %d ports",
			    MAX_NODES, MAX_FABRIC_PORTS);
	node->present = true;
	if (is_switch(node))
		node->tables->running = true;
	memcpy(node->description, description, strnlen(description, sizeof(node->description)));
	node_set_name(node, NULL);
	set_field(node->info, IB_NODE_VENDORID_F, capture->vendor);
	set_field(node->info, IB_NODE_DEVID_F, capture->device);
	set_field64(node->info, IB_NODE_SYSTEM_GUID_F, capture->system_guid);
	FOR_EACH_PORT(port, node)
		port->state = port->number ? PORT_DOWN : PORT_ACTIVE;
	return true;
}

static bool add_id(struct capture *capture, const char *id)
{
	char key[ID_SIZE];

	id_key(key, id);
	if (json_object_get(capture->ids, key))
		return fail(capture->problem, "\"%s\" is defined twice", id);
	json_object_set_new(capture->ids, key, json_integer(capture->node->index));
	return true;
}

static bool set_guid(struct capture *capture, struct port *port, uint64_t guid)
{
	const struct port *twin = fabric_port(capture->fabric, guid);

	if (twin && twin != port)
		return fail(capture->problem, "port GUID 0x%016" PRIx64 " is already that of %s",
			    guid, port_label(twin).text);
	fabric_set_port_guid(capture->fabric, port, guid);
	return true;
}

/* ibdiagnet states a chassis's GUID for each of its chips, and the chip's own only in the id. */
static uint64_t node_guid(const struct capture *capture, const char *id)
{
	uint64_t own = guid_in_id(id), stated = capture->guid;

	if (own && (!stated || stated == capture->system_guid || own == capture->port_guid))
		return own;
	return stated ? stated : MADE_UP_GUIDS + ((uint64_t)capture->fabric->node_count << 8);
}

/* Switch 40 "S-0002c90300000100" # "leaf1" enhanced port 0 lid 2 lmc 0 */
static bool read_node(struct capture *capture, char *at, enum node_type type, unsigned int ports)
{
	const char *id = take_id(&at);

	if (!id)
		return fail(capture->problem,
			    "this node has no id in quotes; is the line cut short?");
	const char *description = take_description(&at);
	uint64_t guid = node_guid(capture, id);

	if (!add_node(capture, guid, type, ports, description ? description : id) ||
	    !add_id(capture, id))
		return false;
	set_field64(capture->node->info, IB_NODE_GUID_F, guid);
	uint64_t port_guid = capture->port_guid ? capture->port_guid : guid;
	capture->guid = capture->port_guid = capture->system_guid = 0;
	if (type != NODE_SWITCH)
		return true;
	bool enhanced = take_word(&at, "enhanced");
	set_field(capture->node->tables->info, IB_SW_ENHANCED_PORT0_F, enhanced);
	if ((enhanced || take_word(&at, "base")) && take_word(&at, "port"))
		take_word(&at, "0");
	take_lid(&at, capture->node->ports);
	return set_guid(capture, capture->node->ports, port_guid);
}

static bool add_end(struct capture *capture, struct cable_end end, const char *far_id)
{
	if (end.port->state == PORT_ACTIVE)
		return fail(capture->problem, "%s is listed twice", port_label(end.port).text);
	end.port->state = PORT_ACTIVE;
	end.far_id = duplicate(far_id, strlen(far_id) + 1);
	*APPEND(capture->ends, capture->end_count) = end;
	return true;
}

/* [1](2c90300000011) "S-0002c90300000100"[1] # lid 4 lmc 0 "leaf1" lid 2 4xHDR */
static bool read_cable(struct capture *capture, char *at, unsigned int number)
{
	struct cable_end end = { .line = capture->line };
	struct node *node = capture->node;
	unsigned int ignored;

	if (!node)
		return fail(capture->problem, "a port before any node; is the top cut off?");
	if (!number || number > node->port_count)
		return fail(capture->problem, "%s has no port %u", node->name, number);
	uint64_t guid = node->guid + number; /* as ibsim does */
	if (take_word(&at, "("))
		take_hex(&at, &guid);
	at += strcspn(at, "\"#");
	const char *far_id = take_id(&at);
	if (!far_id || !take_port_number(&at, &end.far_number))
		return fail(capture->problem, "this port has no far end; is the line cut short?");
	end.port = &node->ports[number];
	at += strcspn(at, "#");
	end.has_comment = take_word(&at, "#");
	if (!is_switch(node))
		take_lid(&at, end.port);
	take_description(&at);
	if (take_word(&at, "lid"))
		take_number(&at, &ignored);
	end.has_rate = take_rate(&at, &end.port->rate);
	return add_end(capture, end, far_id) &&
	       (is_switch(node) || set_guid(capture, end.port, guid));
}

/* switchguid=0x2c90300000100(2c90300000100) */
static void read_setting(struct capture *capture, char *at)
{
	const struct {
		const char *name;
		uint64_t *value;
	} settings[] = {
		{ "vendid", &capture->vendor },   { "devid", &capture->device },
		{ "switchguid", &capture->guid }, { "sysimgguid", &capture->system_guid },
		{ "caguid", &capture->guid },     { "hcaguid", &capture->guid },
		{ "rtguid", &capture->guid },
	};

	for (size_t i = 0; i < COUNT(settings); i++)
		if (take_word(&at, settings[i].name) && take_word(&at, "=") &&
		    take_hex(&at, settings[i].value) && take_word(&at, "("))
			take_hex(&at, &capture->port_guid);
}

static bool read_line(struct capture *capture, char *line)
{
	static const struct {
		const char *word;
		enum node_type type;
	} kinds[] = { { "Switch", NODE_SWITCH },
		      { "Ca", NODE_ADAPTER },
		      { "Hca", NODE_ADAPTER },
		      { "Rt", NODE_ROUTER } };
	unsigned int number;
	char *at = line;

	if (take_port_number(&at, &number))
		return read_cable(capture, at, number);
	if (is_link_info_line(line))
		return link_info_read(&capture->link_info, line, capture->line, capture->problem);
	if (is_port_list_line(line))
		return port_list_read(&capture->port_list, line, capture->line, capture->problem);
	for (size_t i = 0; i < COUNT(kinds); i++) {
		at = line;
		if (take_word(&at, kinds[i].word) && take_number(&at, &number))
			return read_node(capture, at, kinds[i].type, number);
	}
	capture->has_tables |= strstr(line, "Unicast lids") || strstr(line, "dump_ucast_routes");
	read_setting(capture, line);
	return true;
}

/* The rows name no ids, so each port GUID is given one. */
static bool add_row(struct capture *capture, const struct port_row *row, bool new_node)
{
	struct cable_end end = { .line = row->line, .far_number = row->far_number };
	char id[ID_SIZE];

	capture->line = row->line;
	if (new_node && !add_node(capture, row->guid, row->type, row->number, row->description))
		return false;
	if (!row->number)
		return fail(capture->problem, "ports are numbered from 1");
	end.port = &capture->node->ports[row->number];
	set_field(end_port_of(end.port)->info, IB_PORT_LID_F, row->lid);
	snprintf(id, sizeof(id), "P-%016" PRIx64, row->guid);
	if (new_node || row->type != NODE_SWITCH)
		if (!set_guid(capture, end_port_of(end.port), row->guid) || !add_id(capture, id))
			return false;
	port_row_describe(row, end.port);
	if (!row->far_guid)
		return true;
	end.port->rate = row->rate;
	snprintf(id, sizeof(id), "P-%016" PRIx64, row->far_guid);
	return add_end(capture, end, id);
}

/* A node's highest port comes first, and tells how many it has. */
static bool add_rows(struct capture *capture, struct port_rows *rows)
{
	const struct port_row *list = rows->list;

	port_rows_sort(rows);
	for (size_t i = 0; i < rows->count; i++)
		if (!add_row(capture, &list[i],
			     !i || !port_rows_share_node(&list[i - 1], &list[i])))
			return false;
	return true;
}

/* A terminal's log may hold the output of both programs, and then ibnetdiscover's counts. */
static bool add_link_info(struct capture *capture)
{
	return capture->fabric->node_count ||
	       (link_info_finish(&capture->link_info, &capture->line, capture->problem) &&
		add_rows(capture, &capture->link_info.rows));
}

static bool find_far_end(struct capture *capture, const struct cable_end *end)
{
	char key[ID_SIZE];

	capture->line = end->line;
	id_key(key, end->far_id);
	const json_t *index = json_object_get(capture->ids, key);
	if (!index)
		return fail(capture->problem,
			    "%s leads to %s, which is not in the file; is it cut short?",
			    port_label(end->port).text, key);
	struct node *far = capture->fabric->nodes[json_integer_value(index)];
	if (!end->far_number || end->far_number > far->port_count)
		return fail(capture->problem, "%s has no port %u", far->name, end->far_number);
	end->port->peer = &far->ports[end->far_number];
	return true;
}

static bool check_cable(struct capture *capture, const struct cable_end *end)
{
	struct port *port = end->port, *far = port->peer;

	capture->line = end->line;
	if (!far->peer)
		return fail(capture->problem,
			    "%s leads to %s, which has no line of its own; is the file cut short?",
			    port_label(port).text, port_label(far).text);
	if (far->peer != port)
		return fail(capture->problem, "%s leads to %s, but that leads to %s",
			    port_label(port).text, port_label(far).text,
			    port_label(far->peer).text);
	if (end->has_comment && !end->has_rate && far->rate.speed &&
	    end->line == capture->lines.number)
		return fail(capture->problem, "the last line is cut short");
	if (!port->rate.speed)
		port->rate = far->rate;
	return true;
}

static bool read_all(struct capture *capture)
{
	for (char *line; (line = lines_next(&capture->lines));) {
		capture->line = capture->lines.number;
		if (!read_line(capture, strip_escapes(line)))
			return false;
	}
	if (!add_rows(capture, &capture->port_list) || !add_link_info(capture))
		return false;
	for (size_t i = 0; i < capture->end_count; i++)
		if (!find_far_end(capture, &capture->ends[i]))
			return false;
	for (size_t i = 0; i < capture->end_count; i++)
		if (!check_cable(capture, &capture->ends[i]))
			return false;
	return true;
}

bool capture_read(struct fabric *fabric, const char *name, const char *bytes, size_t size,
		  struct problem *problem)
{
	struct capture capture = { .fabric = fabric, .problem = problem };

	if (!lines_from(&capture.lines, name, bytes, size, problem))
		return false;
	capture.ids = json_object();
	bool read = read_all(&capture);

	if (!read)
		fail(problem, "%s:%u: %s", name, capture.line, problem->text);
	else if (!capture.end_count && capture.has_tables)
		read = fail(problem,
			    "%s: these are forwarding tables; give them with --tables, beside the "
			    "output of ibnetdiscover",
			    name);
	else if (!capture.end_count)
		read = fail(
			problem,
			"%s: not a snapshot, nor the output of ibnetdiscover or iblinkinfo with "
			"any cable",
			name);
	for (size_t i = 0; i < capture.end_count; i++)
		free(capture.ends[i].far_id);
	free(capture.ends);
	free(capture.port_list.list);
	free(capture.link_info.rows.list);
	json_decref(capture.ids);
	lines_close(&capture.lines);
	return read;
}
