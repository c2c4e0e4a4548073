/*
 * Reads iblinkinfo's output. Its default form names a cable's far end only by LID, port and
 * description, and its -l form does not say which nodes are switches.
 */
#include <ctype.h>

#include "sm/base/memory.h"
#include "tools/input/port_rows.h"
#include "tools/input/scan.h"
#include "tools/input/subnet.h"

#define LINK_START "==("
#define LINK_END ")==>"

enum { MOST_ADAPTER_PORTS = 2 };

/* "Switch: 0x0002c90300000100 leaf1:" or "CA: n01 mlx5_0:". Old versions omit the first colon. */
static bool take_heading(char **at, struct port_row *node)
{
	if (take_word(at, "Switch")) {
		node->type = NODE_SWITCH;
		take_word(at, ":");
		return take_word(at, "0x") && take_hex(at, &node->guid);
	}
	node->type = take_word(at, "CA:")       ? NODE_ADAPTER
		     : take_word(at, "Router:") ? NODE_ROUTER
						: 0;
	return node->type;
}

bool is_link_info_line(char *line)
{
	struct port_row node;

	if (isdigit((unsigned char)*skip_blanks(line)))
		return strstr(line, LINK_START);
	return take_heading(&line, &node);
}

/* "53.125 Gbps" is the rate of a lane on the wire, a little above the one that it is sold by. */
static enum speed take_speed(char **at)
{
	double mbps = 1000 * strtod(*at, at);
	bool has_unit = take_word(at, "Gbps");

	if (take_word(at, "(FDR10)") || take_word(at, "FDR10"))
		return FDR10;
	for (enum speed speed = SDR; has_unit && speed <= XDR; speed++) {
		double sold_by = link_rate_mbps((struct link_rate){ 1, speed });

		if (mbps >= sold_by && mbps < 1.1 * sold_by)
			return speed;
	}
	return SPEED_UNKNOWN;
}

static bool take_width(char **at, struct link_rate *rate)
{
	unsigned int lanes;
	char *after = *at;

	if (!take_number(&after, &lanes) || !take_word(&after, "X"))
		return false;
	rate->lanes = lanes <= 12 ? lanes : 0;
	*at = after;
	return true;
}

/* " 4X 53.125 Gbps Active/ LinkUp". A width or a speed that is not known is no error. */
static bool read_link(char *at, struct port_row *row)
{
	static const char *const states[] = { [PORT_DOWN] = "Down",
					      [PORT_INIT] = "Init",
					      [PORT_ARMED] = "Armed",
					      [PORT_ACTIVE] = "Active" };

	at[strcspn(at, "/")] = '\0';
	for (enum port_state state = PORT_DOWN; state <= PORT_ACTIVE; state++)
		if (strcasestr(at, states[state]))
			row->state = state;
	if (take_width(&at, &row->rate))
		row->rate.speed = take_speed(&at);
	return row->state;
}

/*
 * "(Could be 4X Could be 53.125 Gbps)". Old versions also offer 2X in place of 4X. The offer is
 * what the ports support, which may be 12X, as on ibsim, though an ordinary cable has only four
 * lanes.
 */
static void read_could_be(char *at, struct port_row *row)
{
	enum { CABLE_LANES = 4 };
	struct link_rate best = row->rate;

	while ((at = strcasestr(at, "Could be"))) {
		struct link_rate offer = best;

		at += strlen("Could be");
		if (!take_width(&at, &offer))
			offer.speed = take_speed(&at);
		if (row->rate.lanes <= CABLE_LANES && offer.lanes > CABLE_LANES)
			offer.lanes = CABLE_LANES;
		if (link_rate_is_below(best, offer))
			best = offer;
	}
	if (link_rate_mbps(row->rate) && link_rate_is_below(row->rate, best))
		row->could_be = best;
}

/* "4 1[  ]". The brackets may hold the port's number on a chassis's panel. */
static bool take_address(char **at, unsigned int *lid, unsigned int *number)
{
	if (!take_number(at, lid) || !take_number(at, number) || !take_word(at, "["))
		return false;
	*at += strcspn(*at, "]");
	return take_word(at, "]");
}

static void take_guid(char **at, uint64_t *guid)
{
	if (take_word(at, "0x"))
		take_hex(at, guid);
}

/* -l gives each line a GUID and a name. Otherwise they are the heading's, but for a host's GUID. */
static bool read_near_end(const struct link_info *info, char *at, struct port_row *row,
			  struct problem *problem)
{
	take_guid(&at, &row->guid);
	char *name = take_description(&at);

	if (!take_address(&at, &row->lid, &row->number))
		return fail(problem, "this line has no LID and port before its link");
	if (name) {
		row->description = text_trim(name);
		return row->guid || fail(problem, "this port has no GUID");
	}
	if (!info->heading.type || (info->heading.type == NODE_SWITCH) != !row->guid)
		return fail(problem, "this port has no heading that fits it; are lines missing?");
	row->type = info->heading.type;
	row->description = info->heading.description;
	row->guid = row->guid ? row->guid : info->heading.guid;
	return row->guid || fail(problem, "this switch has no GUID");
}

/* A port with a link but no far end is one whose neighbour did not answer. */
static bool read_far_end(char *at, struct port_row *row, struct problem *problem)
{
	if (row->state == PORT_DOWN || take_word(&at, "\"Port not available\"") ||
	    take_word(&at, "["))
		return true;
	take_guid(&at, &row->far_guid);
	char *name =
		take_address(&at, &row->far_lid, &row->far_number) ? take_description(&at) : NULL;

	if (!name || !strchr(at, ')'))
		return fail(problem, "this port has no whole far end; is the line cut short?");
	row->far_description = text_trim(name);
	read_could_be(at, row);
	return true;
}

/* Cuts the line at the link, passing over a name that looks like one. NULL if it is not whole. */
static char *cut_at_link(char *line, char **far_end)
{
	for (char *at = line; (at = strstr(at, LINK_START)); at++) {
		char *before = at, *end = strstr(at, LINK_END);

		while (before > line && isblank((unsigned char)before[-1]))
			before--;
		if (end && before > line && before[-1] == ']') {
			*at = *end = '\0';
			*far_end = end + strlen(LINK_END);
			return at + strlen(LINK_START);
		}
	}
	return NULL;
}

/* 2 1[  ] ==( 4X 53.125 Gbps Active/  LinkUp)==> 4 1[  ] "n01 mlx5_0" ( ) */
bool link_info_read(struct link_info *info, char *line, unsigned int number,
		    struct problem *problem)
{
	struct port_row row = { .line = number };
	char *at = line, *far_end;

	if (take_heading(&at, &row)) {
		at = text_trim(at);
		if (*at && at[strlen(at) - 1] == ':')
			at[strlen(at) - 1] = '\0';
		row.description = text_trim(at);
		info->heading = row;
		return true;
	}
	char *link = cut_at_link(line, &far_end);

	if (!link || !read_link(link, &row))
		return fail(problem, "this port's link has no state; is the line cut short?");
	return read_near_end(info, line, &row, problem) && read_far_end(far_end, &row, problem) &&
	       port_rows_add(&info->rows, row, problem);
}

/* All ports of a switch share one GUID. Returns whether any node is an adapter or a router. */
static bool find_types(struct port_rows *rows)
{
	bool has_hosts = false;

	port_rows_sort(rows);
	for (size_t i = 0; i < rows->count; i++) {
		struct port_row *row = &rows->list[i];
		bool shares_guid = (i && row[-1].guid == row->guid) ||
				   (i + 1 < rows->count && row[1].guid == row->guid);

		if (!row->type)
			row->type = shares_guid ? NODE_SWITCH : NODE_ADAPTER;
		has_hosts |= row->type != NODE_SWITCH;
	}
	return has_hosts;
}

/* The same cable, as its far end would list it. */
static struct port_row mirrored(const struct port_row *row)
{
	struct port_row far = *row;

	far.guid = row->far_guid;
	far.lid = row->far_lid;
	far.number = row->far_number;
	far.description = row->far_description;
	far.far_guid = row->guid;
	far.far_lid = row->lid;
	far.far_number = row->number;
	far.far_description = row->description;
	return far;
}

static int by_far_lid(const void *a, const void *b)
{
	return compare_u64(((const struct port_row *)a)->far_lid,
			   ((const struct port_row *)b)->far_lid);
}

/* Ports with no cable come first. */
static int by_both_ends(const void *a, const void *b)
{
	const struct port_row *x = a, *y = b;
	int order = by_far_lid(x, y);

	if (!x->far_description || !y->far_description)
		return (x->far_description != NULL) - (y->far_description != NULL);
	order = order ? order : compare_u64(x->far_number, y->far_number);
	order = order ? order : compare_u64(x->lid, y->lid);
	order = order ? order : compare_u64(x->number, y->number);
	order = order ? order : strcmp(x->description, y->description);
	return order ? order : strcmp(x->far_description, y->far_description);
}

/*
 * A switch whose lines were cut off must not pass for one. An adapter has one cable to its LID, a
 * low port number, and a name such as "n01 mlx5_0". The rows are sorted by_both_ends.
 */
static bool leads_to_adapter(const struct port_rows *rows, const struct port_row *row)
{
	bool lid_repeats = (row > rows->list && !by_far_lid(row - 1, row)) ||
			   (row + 1 < rows->list + rows->count && !by_far_lid(row + 1, row));

	return row->far_number <= MOST_ADAPTER_PORTS && row->far_lid && !lid_repeats &&
	       strchr(row->far_description, ' ');
}

/* --switches-only, and old versions, list no adapter, so each is known only from its switch. */
static struct port_row unlisted_adapter(struct port_row *row)
{
	if (!row->far_guid)
		row->far_guid = MADE_UP_GUIDS + ((uint64_t)row->far_lid << 8) + row->far_number;
	struct port_row adapter = mirrored(row);

	adapter.type = NODE_ADAPTER;
	return adapter;
}

static bool join_ends(struct port_rows *rows, struct port_row *row, struct port_rows *unlisted,
		      struct problem *problem)
{
	struct port_row wanted = mirrored(row);
	struct port_row *far =
		bsearch(&wanted, rows->list, rows->count, sizeof(*row), by_both_ends);

	if (!far && unlisted && leads_to_adapter(rows, row))
		return port_rows_add(unlisted, unlisted_adapter(row), problem);
	if (row->far_guid)
		return true;
	if (!far)
		return fail(problem,
			    "%s[%u] leads to %s[%u], which has no line that leads back; is the "
			    "file cut short, or of switches only?",
			    row->description, row->number, row->far_description, row->far_number);
	if (row > rows->list && !by_both_ends(row - 1, row) && row[-1].guid != row->guid)
		return fail(problem,
			    "line %u has the same LIDs, ports and names, so the two cables cannot "
			    "be told apart; give the output of iblinkinfo -l",
			    row[-1].line);
	row->far_guid = far->guid;
	return true;
}

bool link_info_finish(struct link_info *info, unsigned int *line, struct problem *problem)
{
	struct port_rows *rows = &info->rows, unlisted = { 0 };
	bool has_hosts = find_types(rows), good = true;

	sort(rows->list, rows->count, sizeof(*rows->list), by_both_ends);
	for (size_t i = 0; good && i < rows->count; i++) {
		*line = rows->list[i].line;
		good = !rows->list[i].far_description ||
		       join_ends(rows, &rows->list[i], has_hosts ? NULL : &unlisted, problem);
	}
	for (size_t i = 0; good && i < unlisted.count; i++)
		good = port_rows_add(rows, unlisted.list[i], problem);
	free(unlisted.list);
	return good;
}
