/* map: the fabric as one self-contained SVG, tier by tier from left to right. */
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <sys/param.h>
#include <time.h>

#include "sm/base/memory.h"
#include "sm/protocol/hostlist.h"
#include "tools/analysis/layout.h"
#include "tools/analysis/naming.h"
#include "tools/commands/commands.h"
#include "tools/scope.h"

#define INK "#1f2937"
#define FAINT "#6b7280"
#define RED "#dc2626"
#define AMBER "#d97706"
#define GREEN "#15803d"

#define FAINT_TEXT "fill=\"" FAINT "\""
#define VERDICT_TEXT(colour) \
	"font-size=\"18\" font-weight=\"bold\" text-anchor=\"end\" fill=\"" colour "\""

enum {
	MARGIN = 32,
	TOP = 132,
	HOSTS_WIDTH = 300,
	BOX_WIDTH = 232,
	COLUMN_GAP = 280,
	LEAST_WIDTH = 1100,
	LINE_HEIGHT = 20,
	NAME_LETTERS = 27,
	HOST_LETTERS = 34,
	FAULTS_LISTED = 8,
};

static const struct {
	double up_to;
	const char *colour, *label;
} load_classes[] = {
	{ 0, "#cbd5e1", "idle" },        { 0.505, "#8ecae6", "to 50%" },
	{ 1.005, "#2f8fd0", "to 100%" }, { 2.005, "#c026d3", "to 200%" },
	{ INFINITY, "#111827", "more" },
};

static const struct {
	const char *line, *fill;
} mark_colours[] = {
	[MARK_NONE] = { "#94a3b8", "#f8fafc" },
	[MARK_WARNING] = { AMBER, "#fffbeb" },
	[MARK_FAULT] = { RED, "#fef2f2" },
};

static const char *colour_of(enum mark mark, double load)
{
	size_t level = 0;

	while (load > load_classes[level].up_to)
		level++;
	return mark ? mark_colours[mark].line : load_classes[level].colour;
}

static void put_escaped(FILE *out, const char *text)
{
	for (; *text; text++) {
		if (strchr("<>&\"'", *text))
			fprintf(out, "&#%d;", *text);
		else
			fputc(*text, out);
	}
}

PRINTF_LIKE(5)
static void put_text(FILE *out, int x, int y, const char *attributes, const char *format, ...)
{
	char text[FINDING_TEXT_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	fprintf(out, "<text x=\"%d\" y=\"%d\" %s>", x, y, attributes);
	put_escaped(out, text);
	fputs("</text>\n", out);
}

static int left_of(uint32_t tier)
{
	return MARGIN + HOSTS_WIDTH + (int)(tier - 1) * (BOX_WIDTH + COLUMN_GAP);
}

static double clamp(double value, double least, double most)
{
	return fmax(fmin(value, most), least);
}

/* Cables within a tier leave to the right, and come back. */
static void draw_band(FILE *out, const struct band *band, double width, double opacity)
{
	bool flat = band->low->tier == band->high->tier;
	int x1 = left_of(band->low->tier) + BOX_WIDTH, x2 = flat ? x1 : left_of(band->high->tier);
	int y1 = TOP + band->low->middle, y2 = TOP + band->high->middle;
	int reach = flat ? (int)fmin(24 + 6 * sqrt(y2 - y1), COLUMN_GAP) : COLUMN_GAP / 2;

	fprintf(out,
		"<path d=\"M%d %dC%d %d %d %d %d %d\" stroke=\"%s\" stroke-width=\"%.1f\" "
		"stroke-opacity=\"%.2f\"%s><title>%u cable%s, %u lost; busiest at %.0f%%</title></path>\n",
		x1, y1, x1 + reach, y1, flat ? x2 + reach : x2 - reach, y2, x2, y2,
		colour_of(band->mark, band->load), band->mark ? fmax(width, 2) : width,
		band->mark ? 1 : opacity, band->lost ? " stroke-dasharray=\"7 5\"" : "",
		band->cables, plural(band->cables), band->lost, 100 * band->load);
}

/* A band is wider for more cables. The more bands there are, the thinner and fainter they get. */
static void draw_bands(FILE *out, const struct layout *layout)
{
	double crowding = sqrt((double)layout->band_count), most_cables = 1;

	for (size_t i = 0; i < layout->band_count; i++)
		most_cables = fmax(most_cables, layout->bands[i]->cables);
	double widest = fmin(2 * sqrt(most_cables), 8) * clamp(8 / crowding, 0.45, 1);
	double opacity = clamp(7 / crowding, 0.3, 0.85);

	fputs("<g fill=\"none\">\n", out);
	for (size_t i = 0; i < layout->band_count; i++) {
		const struct band *band = layout->bands[i];

		draw_band(out, band, widest * fmax(sqrt(band->cables / most_cables), 0.2), opacity);
	}
	fputs("</g>\n", out);
}

/* The hosts are folded into their leaves. */
static void draw_hosts(FILE *out, const struct box *box)
{
	json_t *names = NULL;
	unsigned int adapters = 0;

	for (size_t i = 0; i < box->count; i++) {
		FOR_EACH_CABLE_PORT(port, box->switches[i]) {
			if (!has_link(port) || !is_host(port->peer->node))
				continue;
			struct label server = server_name(port->peer->node);

			adapters++;
			if (server.text[0])
				hostlist_add(&names, server.text);
		}
	}
	int x = left_of(box->tier), y = TOP + box->middle;
	json_t *list = hostlist_compress(names, HOST_LETTERS);

	if (box->tier == 1) {
		put_text(out, x - 52, y + 4, "text-anchor=\"end\" " FAINT_TEXT, "%s",
			 json_string_value(list));
		fprintf(out,
			"<rect x=\"%d\" y=\"%d\" width=\"36\" height=\"18\" rx=\"9\" fill=\"#e2e8f0\"/>\n",
			x - 44, y - 9);
		put_text(out, x - 26, y + 4, "text-anchor=\"middle\"", "%u", adapters);
	} else if (adapters) {
		put_text(out, x + BOX_WIDTH, y - box->height / 2 - 2,
			 "text-anchor=\"end\" font-size=\"9\" " FAINT_TEXT, "%u adapter%s",
			 adapters, plural(adapters));
	}
	json_decref(list);
	json_decref(names);
}

/* A dot for each switch, in the colour of its busiest link. */
static void draw_dot(FILE *out, const struct layout *layout, const struct node *sw, int x, int y)
{
	fprintf(out,
		"<rect x=\"%d\" y=\"%d\" width=\"9\" height=\"9\" rx=\"2\" fill=\"%s\"><title>", x,
		y, colour_of(layout->marks[sw->index], layout->loads[sw->index]));
	put_escaped(out, node_label(sw).text);
	fputs("</title></rect>\n", out);
}

/* How much of their names all switches have in common, up to the end of a word. */
static size_t common_start(const struct layout *layout)
{
	struct label first = short_name(layout->boxes[0].switches[0]);
	size_t length = strlen(first.text);

	for (const struct box *box = layout->boxes; box < layout->boxes + layout->box_count; box++)
		for (size_t i = 0; i < box->count; i++)
			while (strncmp(first.text, short_name(box->switches[i]).text, length) != 0)
				length--;
	while (length && !strchr("-_./ ", first.text[length - 1]))
		length--;
	return length;
}

/* A name that does not tell switches apart gives way to the GUID. */
static struct label box_name(const struct node *sw, size_t skipped)
{
	struct label label;

	if (name_is_ambiguous(sw))
		snprintf(label.text, sizeof(label.text), "0x%016" PRIx64, sw->guid);
	else
		snprintf(label.text, sizeof(label.text), "%s", short_name(sw).text + skipped);
	return label;
}

/*
 * The names as a host list; or, if that is too long, the first and the last, if they fit; or else
 * the same without what all names start with.
 */
static void draw_names(FILE *out, const struct box *box, int x, int y, size_t skipped,
		       size_t common)
{
	struct label first = box_name(box->switches[0], skipped);
	struct label last = box_name(box->switches[box->count - 1], skipped);
	json_t *names = NULL;

	for (size_t i = 0; i < box->count; i++)
		hostlist_add(&names, box_name(box->switches[i], skipped).text);
	json_t *list = hostlist_compress(names, NAME_LETTERS);
	bool is_cut = json_string_length(list) > NAME_LETTERS;

	if (is_cut && strlen(first.text) + strlen(" to ") + strlen(last.text) <= NAME_LETTERS)
		put_text(out, x, y, "", "%s to %s", first.text, last.text);
	else if (is_cut && skipped < common)
		draw_names(out, box, x, y, common, common);
	else
		put_text(out, x, y, "", "%s%s", skipped ? "\u2026" : "", json_string_value(list));
	json_decref(list);
	json_decref(names);
}

static void draw_box(FILE *out, const struct layout *layout, const struct box *box, size_t common)
{
	int x = left_of(box->tier), y = TOP + box->middle - box->height / 2;
	bool single = box->count == 1;

	fprintf(out,
		"<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" rx=\"6\" fill=\"%s\" stroke=\"%s\"%s/>\n",
		x, y, BOX_WIDTH, box->height, mark_colours[box->mark].fill,
		mark_colours[box->mark].line,
		single && !box->switches[0]->present ? " stroke-dasharray=\"4 3\"" : "");
	for (int i = 0; i < (int)box->count; i++)
		draw_dot(out, layout, box->switches[i], x + 9 + i % DOTS_PER_ROW * DOT_PITCH,
			 y + (single ? 8 : 23 + i / DOTS_PER_ROW * DOT_PITCH));
	draw_names(out, box, x + (single ? 25 : 9), y + 17, 0, common);
	draw_hosts(out, box);
}

static void draw_headings(FILE *out, const struct layout *layout)
{
	static const char *const titles[] = { "LEAVES", "SPINES", "CORES" };
	static const char style[] = "font-size=\"11\" font-weight=\"bold\" " FAINT_TEXT;
	size_t switches = 0;

	put_text(out, left_of(1) - 104, TOP - 12, style, "HOSTS, PORTS");
	for (size_t i = 0; i < layout->box_count; i++) {
		const struct box *box = &layout->boxes[i];

		switches += box->count;
		if (i + 1 < layout->box_count && box[1].tier == box->tier)
			continue;
		int x = left_of(box->tier) + 9;

		if (box->tier <= COUNT(titles))
			put_text(out, x, TOP - 12, style, "%s (%zu)", titles[box->tier - 1],
				 switches);
		else
			put_text(out, x, TOP - 12, style, "TIER %u (%zu)", box->tier, switches);
		switches = 0;
	}
}

/* One entry of the legend. Returns where the next one starts. */
static int draw_key(FILE *out, int x, const char *colour, const char *label)
{
	fprintf(out, "<rect x=\"%d\" y=\"75\" width=\"18\" height=\"6\" rx=\"3\" fill=\"%s\"/>\n",
		x, colour);
	put_text(out, x + 24, 82, FAINT_TEXT, "%s", label);
	return x + 42 + 7 * (int)strlen(label);
}

static void draw_title(FILE *out, const struct query *query, const struct findings *findings,
		       int width)
{
	time_t seconds = time_in(query->subnet.status, "time");
	unsigned int switches = 0, adapters = 0, hosts = 0;
	char date[sizeof("1970-01-01 00:00 +0000")] = "", inside[48] = "";
	int x = MARGIN + 204;

	FOR_EACH_NODE(node, &query->subnet.fabric) {
		switches += node->present && is_switch(node);
		adapters += node->present && !is_switch(node);
		hosts += node->present && is_host(node);
	}
	if (adapters > hosts)
		snprintf(inside, sizeof(inside), " (%u inside switches)", adapters - hosts);
	put_text(out, MARGIN, 50, "font-size=\"22\" font-weight=\"bold\"",
		 "%s%u switch%s, %u adapter%s%s", scope_sections(query) ? "The job's paths: " : "",
		 switches, switches == 1 ? "" : "es", adapters, plural(adapters), inside);
	if (seconds && strftime(date, sizeof(date), "%F %R %z", localtime(&seconds)))
		put_text(out, width - MARGIN, 24, "text-anchor=\"end\" " FAINT_TEXT, "%s", date);
	if (findings->faults)
		put_text(out, width - MARGIN, 50, VERDICT_TEXT(RED), "%zu fault%s",
			 findings->faults, plural(findings->faults));
	else
		put_text(out, width - MARGIN, 50, VERDICT_TEXT(GREEN), "Healthy");
	put_text(out, MARGIN, 82, FAINT_TEXT, "Load if all hosts send to all:");
	for (size_t i = 0; i < COUNT(load_classes); i++)
		x = draw_key(out, x, load_classes[i].colour, load_classes[i].label);
	x = draw_key(out, x + MARGIN, AMBER, "warning");
	draw_key(out, x, RED, "fault");
}

static void draw_faults(FILE *out, const struct findings *findings, size_t lines, int y)
{
	for (size_t i = 0; i < lines; i++, y += LINE_HEIGHT) {
		fprintf(out, "<circle cx=\"%d\" cy=\"%d\" r=\"4\" fill=\"" RED "\"/>\n", MARGIN + 4,
			y - 4);
		if (i == lines - 1 && findings->faults > lines)
			put_text(out, MARGIN + 16, y, "", "and %zu more: see ibsmquery health",
				 findings->faults - i);
		else
			put_text(out, MARGIN + 16, y, "", "%s", findings->list[i].text);
	}
}

static void draw(FILE *out, const struct query *query, const struct layout *layout,
		 const struct findings *findings)
{
	size_t lines = MIN(findings->faults, FAULTS_LISTED);
	int width = left_of(MAX(layout->tier_count, 1)) + BOX_WIDTH + MARGIN;
	int bottom = TOP + layout->height + MARGIN, height = bottom + (int)lines * LINE_HEIGHT;

	/* Cables within the last tier need room to its right. */
	for (size_t i = 0; i < layout->band_count; i++)
		if (layout->bands[i]->low->tier == layout->tier_count)
			width = left_of(layout->tier_count + 1);
	width = MAX(width, LEAST_WIDTH);
	fprintf(out,
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\" "
		"font-family=\"Helvetica, Arial, sans-serif\" font-size=\"12\" fill=\"" INK "\">\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
		width, height, width, height);
	draw_title(out, query, findings, width);
	draw_headings(out, layout);
	draw_bands(out, layout);
	for (size_t i = 0, common = layout->box_count ? common_start(layout) : 0;
	     i < layout->box_count; i++)
		draw_box(out, layout, &layout->boxes[i], common);
	draw_faults(out, findings, lines, bottom);
	fputs("</svg>\n", out);
}

bool run_map(struct query *query)
{
	struct scope scope = { 0 };
	struct findings findings;
	struct layout layout;
	bool loaded = query_load(query, TOPOLOGY | SECTION(TABLE) | FINDING_SECTIONS) &&
		      scope_read(&scope, query);

	if (loaded) {
		scope_findings(&scope, &query->subnet, &findings);
		scope_prune(&scope, &query->subnet.fabric);
		layout_make(&layout, &query->subnet.fabric, &findings);
		draw(query_document(query), query, &layout, &findings);
		layout_free(&layout);
		findings_free(&findings);
	}
	scope_free(&scope);
	return loaded;
}
