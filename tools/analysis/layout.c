/* Folds a fabric into a picture that a person can read: a column of boxes for each tier. */
#include "tools/analysis/layout.h"

#include <math.h>
#include <sys/param.h>

#include "routing/check.h"
#include "sm/base/memory.h"
#include "sm/fabric/graph.h"
#include "tools/analysis/naming.h"
#include "tools/analysis/tiers.h"

enum { CROWDED = 40, LEAST_PITCH = 56, ROOMY_HEIGHT = 640 };

static void put_in_box(struct layout *layout, struct box *box, struct node *sw)
{
	*APPEND(box->switches, box->count) = sw;
	layout->box_of[sw->index] = box;
}

/* Leaves are alike if they lead up to the same switches; the others, if they lead down to them. */
static void gather_kin(struct layout *layout, struct box *box, const uint32_t *tiers,
		       struct kinship *kinship)
{
	kinship_find(kinship, box->switches[0], tiers, box->tier == 1 ? 2 : box->tier - 1);
	for (size_t i = 0; i < kinship->kin_count; i++) {
		struct node *kin = kinship->kin[i];

		if (tiers[kin->index] == box->tier && !layout->box_of[kin->index] &&
		    2 * kinship->shared[kin->index] > kinship->neighbours)
			put_in_box(layout, box, kin);
	}
	sort(box->switches, box->count, sizeof(*box->switches), compare_nodes);
}

static void make_boxes(struct layout *layout, const struct fabric *fabric)
{
	uint32_t *tiers = tiers_find(fabric);
	uint32_t *sizes = allocate(fabric->node_count + 1, sizeof(*sizes));
	struct node **nodes = nodes_in_order(fabric);
	struct kinship kinship;

	kinship_init(&kinship, fabric);
	FOR_EACH_NODE(node, fabric)
		sizes[tiers[node->index]]++;
	for (struct node **sw = nodes; *sw; sw++) {
		if (!is_switch(*sw) || layout->box_of[(*sw)->index])
			continue;
		struct box *box = &layout->boxes[layout->box_count++];

		*box = (struct box){ .tier = tiers[(*sw)->index], .order = layout->box_count };
		put_in_box(layout, box, *sw);
		if (sizes[box->tier] > CROWDED)
			gather_kin(layout, box, tiers, &kinship);
		box->height = BOX_HEIGHT;
		if (box->count > 1)
			box->height += DOT_PITCH * (int)((box->count - 1) / DOTS_PER_ROW + 1);
		layout->tier_count = MAX(layout->tier_count, box->tier);
	}
	kinship_free(&kinship);
	free(nodes);
	free(sizes);
	free(tiers);
}

/*
 * A box goes level with the boxes that lead up to it. If those lie all over their tier, it asks for
 * the centre; boxes that ask for the same place go in order of name.
 */
static double best_place(const struct layout *layout, const struct box *box)
{
	double sum = 0, squares = 0, count = 0, half = layout->height / 2.0;

	for (size_t i = 0; i < box->count; i++) {
		FOR_EACH_CABLE_PORT(port, box->switches[i]) {
			const struct node *far = neighbour_switch(port);
			const struct box *below = far ? layout->box_of[far->index] : box;

			if (below->tier >= box->tier)
				continue;
			sum += below->middle;
			squares += (double)below->middle * below->middle;
			count++;
		}
	}
	if (!count)
		return half;
	double mean = sum / count, variance = squares / count - mean * mean;

	/* Cables spread evenly over the whole height would have a third of half squared. */
	return variance < half * half / 6 ? mean : half;
}

static int by_place(const void *a, const void *b)
{
	const struct box *x = a, *y = b;

	if (x->tier != y->tier)
		return compare_u64(x->tier, y->tier);
	return x->place != y->place ? (x->place < y->place ? -1 : 1)
				    : compare_u64(x->order, y->order);
}

static void sort_boxes(struct layout *layout, struct box *first, size_t count)
{
	sort(first, count, sizeof(*first), by_place);
	for (struct box *box = first; box < first + count; box++)
		for (size_t i = 0; i < box->count; i++)
			layout->box_of[box->switches[i]->index] = box;
}

/* Counts the boxes of the tier that starts here, and adds up their heights. */
static int measure_tier(const struct layout *layout, const struct box *first, int *filled)
{
	const struct box *box = first, *end = layout->boxes + layout->box_count;

	for (*filled = 0; box < end && box->tier == first->tier; box++)
		*filled += box->height;
	return (int)(box - first);
}

static void place_boxes(struct layout *layout)
{
	struct box *end = layout->boxes + layout->box_count;
	int count, filled;

	sort_boxes(layout, layout->boxes, layout->box_count);
	for (struct box *first = layout->boxes; first < end; first += count) {
		count = measure_tier(layout, first, &filled);
		int tight = filled + count * BOX_GAP;
		int roomy = MIN(count * LEAST_PITCH, ROOMY_HEIGHT);

		layout->height = MAX(layout->height, MAX(tight, roomy));
	}
	for (struct box *first = layout->boxes; first < end; first += count) {
		count = measure_tier(layout, first, &filled);
		int spare = layout->height - filled, above = 0;

		for (int i = 0; i < count; i++)
			first[i].place = best_place(layout, &first[i]);
		sort_boxes(layout, first, count);
		for (int i = 0; i < count; above += first[i++].height)
			first[i].middle = above + first[i].height / 2 +
					  (int)((int64_t)spare * (2 * i + 1) / (2 * count));
	}
}

/* The band that holds this port's cable, made on first use. NULL unless it joins two boxes. */
static struct band *band_of(struct layout *layout, const struct port *port)
{
	const struct node *far = neighbour_switch(port);
	const struct box *here = layout->box_of[port->node->index];
	const struct box *there = far ? layout->box_of[far->index] : here;

	if (!here || here == there)
		return NULL;
	const struct box *low = MIN(here, there), *high = MAX(here, there);
	uint64_t key = (uint64_t)(low - layout->boxes) << 32 | (high - layout->boxes);
	uint64_t *found = index_find(&layout->bands_by_key, key);

	if (found)
		return OWNER_OF(found, struct band, key);
	struct band *band = allocate(1, sizeof(*band));

	*band = (struct band){ .key = key, .low = low, .high = high };
	*APPEND(layout->bands, layout->band_count) = band;
	index_add(&layout->bands_by_key, &band->key);
	return band;
}

static void add_cables(struct layout *layout, const struct fabric *fabric)
{
	FOR_EACH_NODE(node, fabric) {
		FOR_EACH_CABLE_PORT(port, node) {
			struct band *band = band_of(layout, port);

			if (band && band->low == layout->box_of[node->index]) {
				band->cables++;
				band->lost += !has_link(port);
			}
		}
	}
}

/* The port of a switch that this one is or leads to, or NULL. A whole adapter takes any cable. */
static const struct port *nearest_switch_port(const struct port *port)
{
	if (is_switch(port->node))
		return port;
	FOR_EACH_CABLE_PORT(each, port->node)
		if ((each == port || !port->number) && neighbour_switch(each))
			return far_end(each);
	return NULL;
}

/* A finding about a cable between boxes marks its band; any other, the nearest switch. */
static void add_mark(struct layout *layout, const struct port *port, enum mark mark)
{
	port = port ? nearest_switch_port(port) : NULL;
	if (!port)
		return;
	uint32_t sw = port->node->index;
	struct band *band = band_of(layout, port);

	if (band) {
		band->mark = MAX(band->mark, mark);
	} else {
		layout->marks[sw] = MAX(layout->marks[sw], mark);
		layout->box_of[sw]->mark = MAX(layout->box_of[sw]->mark, mark);
	}
}

/* Each host sends at the hosts' mean rate, spread evenly over all the others. */
static void add_loads(struct layout *layout, struct fabric *fabric)
{
	double hosts = 0, host_mbps = 0;
	struct fabric_graph built;
	struct route_verdict verdict;

	fabric_graph_build(&built, fabric);
	uint64_t *link_routes = allocate(built.graph.link_count, sizeof(*link_routes));

	route_check(&built.graph, &verdict, link_routes);
	for (uint32_t end = 0; end < built.graph.end_count; end++) {
		if (built.graph.ends[end].is_host) {
			hosts++;
			host_mbps += cable_mbps(built.end_ports[end]);
		}
	}
	for (uint32_t link = 0; hosts > 1 && link < built.graph.link_count; link++) {
		const struct port *port = built.link_ports[link];
		struct band *band = band_of(layout, port);
		uint32_t mbps = cable_mbps(port), sw = port->node->index;
		double load = (double)link_routes[link] / (hosts - 1) *
			      (mbps && host_mbps ? host_mbps / hosts / mbps : 1);

		layout->loads[sw] = fmax(layout->loads[sw], load);
		if (band)
			band->load = fmax(band->load, load);
	}
	free(link_routes);
	fabric_graph_free(&built);
}

static int plainest_first(const void *a, const void *b)
{
	const struct band *x = *(struct band *const *)a, *y = *(struct band *const *)b;

	if (x->mark != y->mark)
		return (int)x->mark - (int)y->mark;
	return x->load != y->load ? (x->load < y->load ? -1 : 1) : compare_u64(x->key, y->key);
}

void layout_make(struct layout *layout, struct fabric *fabric, const struct findings *findings)
{
	*layout = (struct layout){
		.boxes = allocate(fabric->node_count, sizeof(*layout->boxes)),
		.box_of = allocate(fabric->node_count, sizeof(*layout->box_of)),
		.marks = allocate(fabric->node_count, sizeof(*layout->marks)),
		.loads = allocate(fabric->node_count, sizeof(*layout->loads)),
	};
	make_boxes(layout, fabric);
	place_boxes(layout);
	add_cables(layout, fabric);
	add_loads(layout, fabric);
	for (size_t i = 0; i < findings->count; i++)
		add_mark(layout, findings->list[i].port,
			 is_fault(findings->list[i].kind) ? MARK_FAULT : MARK_WARNING);
	sort(layout->bands, layout->band_count, sizeof(*layout->bands), plainest_first);
}

void layout_free(struct layout *layout)
{
	index_clear(&layout->bands_by_key);
	for (size_t i = 0; i < layout->band_count; i++)
		free(layout->bands[i]);
	for (size_t i = 0; i < layout->box_count; i++)
		free(layout->boxes[i].switches);
	free(layout->boxes);
	free(layout->bands);
	free(layout->box_of);
	free(layout->marks);
	free(layout->loads);
}
