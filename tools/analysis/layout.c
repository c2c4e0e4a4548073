/* Folds a fabric into a picture that a person can read: a column of boxes for each tier. */
#include "tools/analysis/layout.h"

#include "sm/base/memory.h"
#include "tools/analysis/naming.h"
#include "tools/analysis/plan.h"
#include "tools/analysis/shape.h"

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
	uint32_t *tiers = tiers_find(fabric),
		 *sizes = allocate(fabric->node_count + 1, sizeof(*sizes));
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
		layout->tier_count =
			box->tier > layout->tier_count ? box->tier : layout->tier_count;
	}
	kinship_free(&kinship);
	free(nodes);
	free(sizes);
	free(tiers);
}

/* A box that serves most of the tier below has no place of its own, and keeps to its name's. */
static double pull_of(const struct layout *layout, const struct box *box)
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
	return x->pull != y->pull ? (x->pull < y->pull ? -1 : 1) : compare_u64(x->order, y->order);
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
	int count = 0;

	*filled = 0;
	for (;
	     first + count < layout->boxes + layout->box_count && first[count].tier == first->tier;
	     count++)
		*filled += first[count].height;
	return count;
}

static void place_boxes(struct layout *layout)
{
	struct box *end = layout->boxes + layout->box_count;
	int count, filled;

	sort_boxes(layout, layout->boxes, layout->box_count);
	for (struct box *first = layout->boxes; first < end; first += count) {
		count = measure_tier(layout, first, &filled);
		int tight = filled + count * BOX_GAP;
		int roomy = count * LEAST_PITCH < ROOMY_HEIGHT ? count * LEAST_PITCH : ROOMY_HEIGHT;

		layout->height = tight > layout->height ? tight : layout->height;
		layout->height = roomy > layout->height ? roomy : layout->height;
	}
	for (struct box *first = layout->boxes; first < end; first += count) {
		count = measure_tier(layout, first, &filled);
		int spare = layout->height - filled, above = 0;

		for (int i = 0; i < count; i++)
			first[i].pull = pull_of(layout, &first[i]);
		sort_boxes(layout, first, count);
		for (int i = 0; i < count; above += first[i++].height)
			first[i].middle = above + first[i].height / 2 +
					  (int)((int64_t)spare * (2 * i + 1) / (2 * count));
	}
}

/* Each end of a cable starts as a band of its own, at the index of its port among all. */
struct cables {
	struct band *ends;
	size_t *first_of; /* by node index */
};

static struct band *end_at(const struct cables *cables, const struct port *port)
{
	return &cables->ends[cables->first_of[port->node->index] + port->number];
}

static void raise_mark(enum mark *mark, enum mark to)
{
	*mark = to > *mark ? to : *mark;
}

/* A finding about a cable between switches marks the cable; any other, the nearest switch. */
static void add_marks(struct layout *layout, struct cables *cables, const struct findings *findings)
{
	for (size_t i = 0; i < findings->count; i++) {
		const struct port *port = findings->list[i].port;
		enum mark mark = findings->list[i].kind < FIRST_WARNING ? MARK_FAULT : MARK_WARNING;

		if (port && !is_switch(port->node))
			port = far_end(&port->node->ports[port->number ? port->number
								       : port->node->port_count]);
		if (!port || !is_switch(port->node))
			continue;
		struct box *box = layout->box_of[port->node->index];
		const struct node *far = neighbour_switch(port);

		if (far && layout->box_of[far->index] != box) {
			raise_mark(&end_at(cables, port)->mark, mark);
		} else {
			raise_mark(&layout->marks[port->node->index], mark);
			raise_mark(&box->mark, mark);
		}
	}
}

static void add_loads(struct layout *layout, struct cables *cables, struct fabric *fabric)
{
	double hosts = 0, host_mbps = 0;
	struct rating rating;

	rating_make(&rating, fabric);
	for (uint32_t end = 0; end < rating.built.graph.end_count; end++) {
		if (rating.built.graph.ends[end].is_host) {
			hosts++;
			host_mbps += link_rate_mbps(cable_rate(rating.built.end_ports[end]));
		}
	}
	for (uint32_t link = 0; hosts > 1 && link < rating.built.graph.link_count; link++) {
		const struct port *port = rating.built.link_ports[link];
		uint32_t mbps = link_rate_mbps(cable_rate(port));
		double load = (double)rating.link_routes[link] / (hosts - 1) *
			      (mbps && host_mbps ? host_mbps / hosts / mbps : 1);

		end_at(cables, port)->load = load;
		if (load > layout->loads[port->node->index])
			layout->loads[port->node->index] = load;
	}
	rating_free(&rating);
}

static int by_boxes(const void *a, const void *b)
{
	const struct band *x = a, *y = b;

	return x->low != y->low ? (x->low < y->low ? -1 : 1)
				: (x->high > y->high) - (x->high < y->high);
}

static int plainest_first(const void *a, const void *b)
{
	const struct band *x = a, *y = b;

	if (x->mark != y->mark)
		return (int)x->mark - (int)y->mark;
	return x->load != y->load ? (x->load < y->load ? -1 : 1) : by_boxes(a, b);
}

static void merge_bands(struct layout *layout, struct band *ends, size_t count)
{
	struct band *band = NULL;

	sort(ends, count, sizeof(*ends), by_boxes);
	for (const struct band *end = ends; end < ends + count; end++) {
		if (!band || by_boxes(band, end)) {
			band = APPEND(layout->bands, layout->band_count);
			*band = (struct band){ .low = end->low, .high = end->high };
		}
		band->cables += end->cables;
		band->lost += end->lost;
		band->load = end->load > band->load ? end->load : band->load;
		raise_mark(&band->mark, end->mark);
	}
	sort(layout->bands, layout->band_count, sizeof(*layout->bands), plainest_first);
}

static void make_bands(struct layout *layout, struct cables *cables, const struct fabric *fabric)
{
	size_t count = 0;

	FOR_EACH_NODE(node, fabric) {
		FOR_EACH_CABLE_PORT(port, node) {
			const struct node *far = neighbour_switch(port);
			const struct box *here = layout->box_of[node->index];
			const struct box *there = far ? layout->box_of[far->index] : here;
			struct band end = *end_at(cables, port);

			if (!here || here == there)
				continue;
			end.low = here < there ? here : there;
			end.high = here < there ? there : here;
			end.cables = here < there;
			end.lost = here < there && !has_link(port);
			cables->ends[count++] = end;
		}
	}
	merge_bands(layout, cables->ends, count);
}

void layout_make(struct layout *layout, struct fabric *fabric, const struct findings *findings)
{
	struct cables cables = { .first_of = allocate(fabric->node_count + 1, sizeof(size_t)) };

	*layout = (struct layout){
		.boxes = allocate(fabric->node_count, sizeof(*layout->boxes)),
		.box_of = allocate(fabric->node_count, sizeof(*layout->box_of)),
		.marks = allocate(fabric->node_count, sizeof(*layout->marks)),
		.loads = allocate(fabric->node_count, sizeof(*layout->loads)),
	};
	FOR_EACH_NODE(node, fabric)
		cables.first_of[node->index + 1] =
			cables.first_of[node->index] + node->port_count + 1;
	cables.ends = allocate(cables.first_of[fabric->node_count], sizeof(*cables.ends));
	make_boxes(layout, fabric);
	place_boxes(layout);
	add_marks(layout, &cables, findings);
	add_loads(layout, &cables, fabric);
	make_bands(layout, &cables, fabric);
	free(cables.ends);
	free(cables.first_of);
}

void layout_free(struct layout *layout)
{
	for (size_t i = 0; i < layout->box_count; i++)
		free(layout->boxes[i].switches);
	free(layout->boxes);
	free(layout->bands);
	free(layout->box_of);
	free(layout->marks);
	free(layout->loads);
}
