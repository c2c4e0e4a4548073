/* Writes a fabric's cables as a sheet, which diff reads back as a plan. */
#include "tools/cabling/sheet_output.h"

#include <ctype.h>
#include <inttypes.h>

#include "sm/base/memory.h"
#include "sm/cabling/names.h"
#include "tools/analysis/naming.h"

struct node_cells {
	struct label name;
	struct label description; /* empty unless a GUID has to stand for the name */
};

/*
 * A host chooses its own name, and quotes do not stop a spreadsheet from running a formula. So a
 * cell starts with a letter, and has nothing at which a spreadsheet of any locale might split it.
 */
static struct label harmless(struct label label)
{
	for (char *at = label.text; *at; at++)
		if (at == label.text ? !isalpha((unsigned char)*at) : !!strchr("\"',;=+@|\\", *at))
			*at = '_';
	return label;
}

static struct node_cells cells_of(const struct name_index *index, const struct node *node)
{
	struct label name = short_name(node);
	struct node_cells cells = { .name = harmless(name) };

	if (!strcmp(cells.name.text, name.text) && name_index_find(index, name.text).only == node)
		return cells;
	cells.description = cells.name;
	snprintf(cells.name.text, sizeof(cells.name.text), "0x%016" PRIx64, node->guid);
	return cells;
}

static void write_cable(FILE *out, const struct node_cells *cells, const struct port *port,
			bool with_descriptions)
{
	const struct node_cells *from = &cells[port->node->index];
	const struct node_cells *to = &cells[port->peer->node->index];

	fprintf(out, "%s,%u,%s,%u", from->name.text, port->number, to->name.text,
		port->peer->number);
	if (with_descriptions)
		fprintf(out, ",%s,%s", from->description.text, to->description.text);
	fputc('\n', out);
}

void sheet_write(FILE *out, const struct fabric *fabric)
{
	struct node_cells *cells = allocate(fabric->node_count, sizeof(*cells));
	struct node **nodes = nodes_switches_first(fabric);
	bool with_descriptions = false;
	struct name_index index;

	name_index_build(&index, fabric);
	FOR_EACH_NODE(node, fabric) {
		cells[node->index] = cells_of(&index, node);
		with_descriptions |= node->present && cells[node->index].description.text[0];
	}
	fprintf(out, "From,From Port,To,To Port%s\n",
		with_descriptions ? ",From Description,To Description" : "");
	for (struct node **node = nodes; *node; node++)
		FOR_EACH_CABLE_PORT(port, *node)
			if (has_link(port) && is_first_end(port))
				write_cable(out, cells, port, with_descriptions);
	name_index_free(&index);
	free(nodes);
	free(cells);
}
