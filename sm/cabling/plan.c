/* Makes a cabling plan of the rows of a sheet, and refuses one that contradicts itself. */
#include <ctype.h>
#include <stdio.h>
#include <sys/param.h>

#include "sm/base/memory.h"
#include "sm/cabling/cabling.h"
#include "sm/cabling/names.h"
#include "sm/cabling/sheet.h"

#define DIGITS "0123456789"

enum { NOTES_SIZE = 400, HEADING_SEARCH_SIZE = 64 << 10 };

/* 17, 17.0, 17,0, P17 or Port 17. */
static bool read_port_number(const char *text, uint8_t *port)
{
	if (!strncasecmp(text, "port", strlen("port")))
		text += strlen("port");
	else if (tolower((unsigned char)*text) == 'p')
		text++;
	text += strspn(text, " ");
	const char *rest = text + strspn(text, DIGITS);
	unsigned long number = rest > text ? strtoul(text, NULL, 10) : 0;

	if (*rest == '.' || *rest == ',')
		rest += 1 + strspn(rest + 1, "0");
	*port = number;
	return !*rest && number >= 1 && number <= MAX_PORTS;
}

/* As mlx5_0 or HCA-1, which a sheet may give as the port of a server. */
static bool is_adapter_name(const char *text)
{
	int length = 0;

	sscanf(text, "%*[A-Za-z0-9]_%*[0-9]%n", &length);
	if (!strncasecmp(text, "HCA-", strlen("HCA-")))
		sscanf(text, "%*[A-Za-z]-%*[0-9]%n", &length);
	return isalpha((unsigned char)*text) && length && !text[length];
}

/* As 9/1, 1/9/1 or IB1/17. Which port that is depends on the model, and on how it is split. */
static bool is_panel_label(const char *text)
{
	int length = 0;

	if (!strncasecmp(text, "IB", strlen("IB")))
		text += strlen("IB");
	sscanf(text, "%*[0-9]/%*[0-9/]%n", &length);
	return length && !text[length];
}

/* As 1.2E+17, which is what a spreadsheet makes of a GUID that has no letters. */
static bool is_rounded_number(const char *text)
{
	int length = 0;

	sscanf(text, "%*[0-9.,]%*1[Ee]+%*[0-9]%n", &length);
	return length && !text[length];
}

static bool means_nothing(const char *cell)
{
	static const char *const words[] = { "", "-", "n/a", "none", "empty", "spare", "unused" };

	for (size_t i = 0; i < COUNT(words); i++)
		if (!strcasecmp(cell, words[i]))
			return true;
	return false;
}

static bool read_end(struct planned_end *end, const struct sheet *sheet, enum column_role role,
		     struct problem *problem)
{
	const char *name = sheet_cell(sheet, role), *port = sheet_cell(sheet, role + 1);
	bool is_adapter = is_adapter_name(port);
	char whole[NAME_SIZE];

	if (!*name)
		return fail(problem, "%s is empty; if cells were merged, fill in each row",
			    role == COLUMN_FROM ? "From" : "To");
	if (is_rounded_number(name))
		return fail(problem,
			    "\"%s\" is a GUID that a spreadsheet has rounded as a number; "
			    "type it again with 0x in front",
			    name);
	if (is_panel_label(port))
		return fail(
			problem,
			"\"%.64s\" is not a port but a front panel's label; give the number that "
			"`ibsmquery links` shows, as cabling.md explains",
			port);
	if (!is_adapter && !means_nothing(port) && !read_port_number(port, &end->port))
		return fail(problem,
			    "\"%.64s\" is not a port; give a number from 1 to %d, "
			    "as `ibsmquery links` shows it",
			    port, MAX_PORTS);
	if (snprintf(whole, sizeof(whole), "%s%s%s", name, is_adapter ? " " : "",
		     is_adapter ? port : "") >= (int)sizeof(whole))
		return fail(problem, "\"%s...\" is longer than a node's name can be", whole);
	end->name = or_die(strdup(whole));
	return true;
}

static bool is_extra_column(const struct sheet *sheet, size_t column)
{
	for (size_t role = 0; role < COLUMN_ROLES; role++)
		if (sheet->columns[role] == column)
			return false;
	return true;
}

static char *read_notes(const struct sheet *sheet)
{
	char notes[NOTES_SIZE];
	size_t used = 0;

	for (size_t column = 0; column < sheet->row.count && used < sizeof(notes); column++) {
		const char *title =
			column < sheet->heading.count ? sheet->heading.cells[column] : "";

		if (is_extra_column(sheet, column) && *sheet->row.cells[column])
			used += snprintf(notes + used, sizeof(notes) - used, "%s%s%s%s",
					 used ? "; " : "", title, *title ? ": " : "",
					 sheet->row.cells[column]);
	}
	if (!used)
		return NULL;
	/* The limit may have cut a character in two. */
	text_clean(notes, sizeof(notes), notes, sizeof(notes));
	return or_die(strdup(notes));
}

/* A long sheet may repeat it on each page. */
static bool repeats_heading(const struct sheet *sheet)
{
	size_t column = sheet->columns[COLUMN_FROM_PORT];

	return column < sheet->heading.count &&
	       !strcasecmp(sheet_cell(sheet, COLUMN_FROM_PORT), sheet->heading.cells[column]);
}

static bool has_end(const struct sheet *sheet, enum column_role role)
{
	return !means_nothing(sheet_cell(sheet, role)) ||
	       !means_nothing(sheet_cell(sheet, role + 1));
}

/* A row that was pasted from another file would otherwise pass for a remark. */
static bool is_unsplit(const struct sheet *sheet)
{
	int length = 0;

	if (sheet->row.count == 1)
		sscanf(sheet->row.cells[0], "%*[^,;]%*[,;]%*[0-9]%*[,;]%n", &length);
	return length;
}

static bool read_row(struct cabling_plan *plan, const struct sheet *sheet, struct problem *problem)
{
	bool has_from = has_end(sheet, COLUMN_FROM), has_to = has_end(sheet, COLUMN_TO);
	enum column_role first = has_from ? COLUMN_FROM : COLUMN_TO;
	bool is_cable = has_from && has_to;
	const char *port_cell = sheet_cell(sheet, first + 1);
	uint8_t port;

	if (!is_cable && is_unsplit(sheet))
		return fail(problem, "this row has another separator than the heading");
	/* A row with one end and no port is a subtitle, a remark or a total. */
	if (repeats_heading(sheet) ||
	    (!is_cable && (!*sheet_cell(sheet, first) ||
			   !(read_port_number(port_cell, &port) || is_panel_label(port_cell)))))
		return true;
	if (plan->cable_count == MAX_PLANNED_CABLES)
		return fail(problem, "more than the limit of %d rows", MAX_PLANNED_CABLES);
	struct planned_cable *cable = APPEND(plan->cables, plan->cable_count);

	cable->line = sheet->row.line;
	cable->notes = read_notes(sheet);
	return read_end(&cable->ends[0], sheet, first, problem) &&
	       (!is_cable || read_end(&cable->ends[1], sheet, COLUMN_TO, problem));
}

static bool read_rows(struct cabling_plan *plan, struct sheet *sheet, struct problem *problem)
{
	const char *name = sheet->lines.name;

	while (sheet_next_row(sheet))
		if (!read_row(plan, sheet, problem))
			return fail(problem, "%s:%u: %s", name, sheet->row.line, problem->text);
	if (sheet->quote_is_open)
		return fail(problem, "%s:%u: a quote is not closed", name, sheet->row.line);
	return plan->cable_count || fail(problem, "%s:%u: there is no cable under this heading",
					 name, sheet->heading.line);
}

/* One end of a row. Sorted, the mentions of one port lie together. */
struct mention {
	struct planned_cable *cable;
	struct planned_end *end, *far;
};

static int by_port(const void *a, const void *b)
{
	const struct mention *x = a, *y = b;
	int order = strcasecmp(x->end->name, y->end->name);

	order = order ? order : x->end->port - y->end->port;
	return order ? order : compare_u64(x->cable->line, y->cable->line);
}

/* Sorts the mentions, and numbers the nodes. */
static struct mention *list_mentions(struct cabling_plan *plan, size_t *count)
{
	struct mention *mentions = allocate(2 * plan->cable_count, sizeof(*mentions));

	*count = 0;
	for (struct planned_cable *cable = plan->cables; cable < plan->cables + plan->cable_count;
	     cable++)
		for (int side = 0; side < 2 && cable->ends[side].name; side++)
			mentions[(*count)++] =
				(struct mention){ cable, &cable->ends[side], &cable->ends[!side] };
	sort(mentions, *count, sizeof(*mentions), by_port);
	for (size_t i = 0; i < *count; i++) {
		plan->node_count +=
			!i || strcasecmp(mentions[i - 1].end->name, mentions[i].end->name) != 0;
		mentions[i].end->node = plan->node_count - 1;
	}
	return mentions;
}

static bool is_server_of(const char *server, const char *adapter)
{
	return !strncasecmp(server, adapter, strlen(server)) && adapter[strlen(server)] == ' ';
}

/* Only the fabric can tell whether two spellings are one node, so such a pair is let through. */
static bool may_be_same(const struct planned_end *a, const struct planned_end *b)
{
	uint64_t guid_a, guid_b;

	if (!a->name || !b->name)
		return a->name == b->name;
	if (a->port && b->port && a->port != b->port)
		return false;
	if (name_is_guid(a->name, &guid_a) && name_is_guid(b->name, &guid_b))
		return guid_a == guid_b;
	return name_is_guid(a->name, &guid_a) || name_is_guid(b->name, &guid_b) ||
	       !strcasecmp(shortened_name(a->name).text, shortened_name(b->name).text) ||
	       is_server_of(a->name, b->name) || is_server_of(b->name, a->name);
}

/* A row from the cable's other end may tell of that end's rack. */
static void drop_repeat(const struct mention *kept, const struct mention *repeat)
{
	char *old = kept->cable->notes, *new = repeat->cable->notes;

	if (new && (!old || (strcmp(old, new) != 0 && strlen(old) < NOTES_SIZE))) {
		if (asprintf(&kept->cable->notes, "%s%sline %u, from %s: %s", old ? old : "",
			     old ? "; " : "", repeat->cable->line, repeat->cable->ends[0].name,
			     new) < 0)
			or_die(NULL);
		free(old);
	}
	repeat->cable->line = 0;
}

static bool check_mention(const struct mention *first, const struct mention *again,
			  const char *name, struct problem *problem)
{
	const struct planned_end *a = first->far, *b = again->far;

	if (!may_be_same(a, b))
		return fail(problem,
			    "%s:%u: %s leads to %s here, but to %s on line %u; if several nodes "
			    "have that name, give each its full name or its GUID",
			    name, again->cable->line, planned_label(again->end).text,
			    b->name ? planned_label(b).text : "nothing",
			    a->name ? planned_label(a).text : "nothing", first->cable->line);
	if (first->cable != again->cable && a->node == b->node && a->port == b->port)
		drop_repeat(first, again);
	return true;
}

static void free_cable(struct planned_cable *cable)
{
	free(cable->ends[0].name);
	free(cable->ends[1].name);
	free(cable->notes);
}

static bool merge_repeats(struct cabling_plan *plan, const char *name, struct problem *problem)
{
	size_t count, kept = 0;
	struct mention *mentions = list_mentions(plan, &count), *first = NULL;
	bool agree = true;

	for (struct mention *each = mentions; agree && each < mentions + count; each++) {
		if (!each->cable->line || !each->end->port)
			continue;
		if (first && first->end->node == each->end->node &&
		    first->end->port == each->end->port)
			agree = check_mention(first, each, name, problem);
		else
			first = each;
	}
	free(mentions);
	for (size_t i = 0; i < plan->cable_count; i++)
		if (plan->cables[i].line)
			plan->cables[kept++] = plan->cables[i];
		else
			free_cable(&plan->cables[i]);
	plan->cable_count = kept;
	return agree;
}

bool cabling_is_sheet(const char *bytes, size_t size)
{
	struct problem ignored;
	struct sheet sheet;

	sheet_open(&sheet, "", bytes, MIN(size, HEADING_SEARCH_SIZE), &ignored);
	sheet_close(&sheet);
	return sheet.has_heading;
}

bool cabling_plan_read(struct cabling_plan *plan, const char *name, const char *bytes, size_t size,
		       struct problem *problem)
{
	struct sheet sheet;

	*plan = (struct cabling_plan){ 0 };
	if (size > SHEET_SIZE_LIMIT)
		return fail(problem, "%s: larger than the limit of %d MiB for a sheet", name,
			    SHEET_SIZE_LIMIT >> 20);
	bool read = sheet_open(&sheet, name, bytes, size, problem) &&
		    read_rows(plan, &sheet, problem) && merge_repeats(plan, name, problem);

	sheet_close(&sheet);
	if (!read)
		cabling_plan_free(plan);
	return read;
}

void cabling_plan_free(struct cabling_plan *plan)
{
	for (size_t i = 0; i < plan->cable_count; i++)
		free_cable(&plan->cables[i]);
	free(plan->cables);
	*plan = (struct cabling_plan){ 0 };
}
