/* Rates the router's tables beside a fresh plan, and hands the fresh routes over in steps. */
#include "routing/review.h"

#include "routing/state.h"
#include "sm/base/index.h"

/* Below these, a difference is chance or not worth moving traffic for. */
#define BANDWIDTH_GAIN 1.02
#define BUSIEST_LINK_GAIN 1.2

/* A repair waits for the step that is under way, so a step rewrites about this many blocks. */
enum { BLOCKS_PER_STEP = 512 };

struct ranked_host {
	char name[ROUTE_NAME_SIZE + 1];
	uint32_t end; /* in the graph */
};

struct route_review {
	struct route_graph graph;
	struct ranked_host *hosts;
	uint32_t host_count;
	struct plan *present;
	struct router *fresh;
	struct route_comparison comparison;
	uint32_t next_lid;
};

static void describe_switches(struct route_graph *graph, const struct router *router,
			      const uint32_t *position_of)
{
	graph->switch_count = router->present;
	ALLOCATE(graph->switches, router->present);
	for (uint32_t i = 0; i < router->present; i++) {
		uint32_t x = router->index_of[i], first = graph->link_count;

		FOR_EACH_LINK(router, x, link) {
			const struct cable *cable = &router->cables[link];

			if (cable->seen_at == router->now)
				*APPEND(graph->links, graph->link_count) =
					(struct route_link){ position_of[cable->peer], cable->gbps,
							     port_of(router, x, link),
							     cable->peer_port,
							     cable->avoided_at == router->now };
		}
		graph->switches[i] =
			(struct route_switch){ .guid = router->switches[x].guid,
					       .first_link = first,
					       .link_count = graph->link_count - first };
	}
}

/* Of several end ports that have had one place, the present one comes first and alone counts. */
static void describe_ends(struct route_graph *graph, struct router *router,
			  const uint32_t *position_of)
{
	uint32_t count;
	struct lid_route **routes = route_sorted_lid_routes(router, &count);

	for (uint32_t i = 0; i < count; i++) {
		const struct lid_route *route = routes[i];
		struct route_end end = { position_of[route->sw], route - router->routes, 0,
					 route->port, route->is_host };
		struct route_end *last =
			graph->end_count ? &graph->ends[graph->end_count - 1] : NULL;

		if (!last || last->sw != end.sw || last->port != end.port) {
			if (!route->offset)
				*APPEND(graph->ends, graph->end_count) = end;
		} else if (end.lid == last->lid + route->offset && route->offset >> last->lmc &&
			   route->seen_at == router->routes[last->lid].seen_at) {
			last->lmc++;
		}
	}
}

struct route_review *route_review_create(struct router *router, route_namer *namer, void *context)
{
	struct route_review *review = allocate(1, sizeof(*review));
	struct route_graph *graph = &review->graph;
	uint32_t *position_of;

	SCRATCH(router, position_of, router->index_count);
	for (uint32_t i = 0; i < router->present; i++)
		position_of[router->index_of[i]] = i;
	describe_switches(graph, router, position_of);
	describe_ends(graph, router, position_of);
	route_free_scratch(router);
	ALLOCATE(review->hosts, graph->end_count);
	for (uint32_t end = 0; end < graph->end_count; end++) {
		if (!graph->ends[end].is_host)
			continue;
		review->hosts[review->host_count].end = end;
		namer(context, graph->ends[end].lid, review->hosts[review->host_count++].name);
	}
	review->present = route_make_plan(router, graph, &(struct route_result){ 0 });
	review->fresh = router_create(router->engine);
	router->improvable = false; /* the review will know better */
	return review;
}

static void free_inputs(struct route_review *review)
{
	plan_release(review->present);
	free(review->hosts);
	free(review->graph.switches);
	free(review->graph.links);
	free(review->graph.ends);
	*review = (struct route_review){ .fresh = review->fresh, .comparison = review->comparison };
}

void route_review_destroy(struct route_review *review)
{
	if (!review)
		return;
	free_inputs(review);
	router_destroy(review->fresh);
	free(review);
}

static int by_name(const void *first, const void *second)
{
	const struct ranked_host *a = first, *b = second;
	int order = strverscmp(a->name, b->name);

	return order ? order : compare_u64(a->end, b->end);
}

void route_review_run(struct route_review *review)
{
	const struct route_graph *graph = &review->graph;
	struct plan *fresh = router_compute(review->fresh, graph, ROUTE_PLAN);
	uint32_t *hosts = allocate(review->host_count, sizeof(*hosts));

	sort(review->hosts, review->host_count, sizeof(*review->hosts), by_name);
	for (uint32_t i = 0; i < review->host_count; i++)
		hosts[i] = review->hosts[i].end;
	review->comparison.present = route_rate(graph, review->present, hosts, review->host_count);
	review->comparison.fresh = route_rate(graph, fresh, hosts, review->host_count);
	free(hosts);
	plan_release(fresh);
	free_inputs(review);
}

const struct route_comparison *route_review_comparison(const struct route_review *review)
{
	return &review->comparison;
}

bool route_review_found_loss(const struct route_review *review)
{
	const struct route_rating *present = &review->comparison.present,
				  *fresh = &review->comparison.fresh;

	return !review->fresh->unsound &&
	       (fresh->bandwidth.shift > BANDWIDTH_GAIN * present->bandwidth.shift ||
		fresh->bandwidth.random > BANDWIDTH_GAIN * present->bandwidth.random ||
		(double)present->busiest_link > BUSIEST_LINK_GAIN * (double)fresh->busiest_link);
}

void router_take_from(struct router *router, struct route_review *review)
{
	router->review = review;
}

bool route_review_is_spent(const struct route_review *review)
{
	return review->next_lid >= review->fresh->lid_end;
}

/* For each switch of the router, its index in the fresh one, or NO_SWITCH. */
static uint32_t *match_switches(struct router *router, const struct router *fresh)
{
	uint32_t *twin_of;

	/* A new router numbers its switches in the order of their GUIDs. */
	SCRATCH(router, twin_of, router->index_count);
	FOR_EACH_SLOT(router, x) {
		uint32_t low = 1, high = fresh->index_count;

		while (low < high) {
			uint32_t middle = low + (high - low) / 2;

			if (fresh->switches[middle].guid < router->switches[x].guid)
				low = middle + 1;
			else
				high = middle;
		}
		if (low < fresh->index_count &&
		    fresh->switches[low].guid == router->switches[x].guid)
			twin_of[x] = low;
	}
	return twin_of;
}

/* The fresh entries become the baseline. A repair then replaces any that the order bars. */
static bool take_route(struct router *router, struct lid_route *route,
		       const struct lid_route *better, const uint32_t *twin_of, uint8_t *entries)
{
	if (!route->baseline || !better->baseline || !route->is_host || route->from_scratch ||
	    twin_of[route->sw] != better->sw || route->port != better->port)
		return false;
	memcpy(entries, route->baseline, router->index_count);
	FOR_EACH_SLOT(router, x)
		if (twin_of[x])
			entries[x] = better->baseline[twin_of[x]];
	memcpy(route->down_path, better->down_path, sizeof(route->down_path));
	if (!memcmp(entries, route->baseline, router->index_count))
		return false;
	route->from_scratch = true;
	route_set_current(router, route, entries);
	route->from_scratch = false;
	route->needs_validation = true;
	route->routed_at = router->now;
	return true;
}

/* Later hosts are placed by tiers and loads, and the old ones describe the routes that are gone. */
static void take_loads(struct router *router, const struct router *fresh, const uint32_t *twin_of)
{
	FOR_EACH_SLOT(router, x) {
		if (!twin_of[x])
			continue;
		router->switches[x].tier = fresh->switches[twin_of[x]].tier;
		FOR_EACH_LINK(router, x, link) {
			const struct cable *twin =
				cable_at(fresh, twin_of[x], port_of(router, x, link));

			if (twin->peer) {
				router->cables[link].load = twin->load;
				router->cables[link].baseline_gbps = twin->baseline_gbps;
			}
		}
	}
}

void route_take_better_routes(struct router *router)
{
	struct route_review *review = router->review;
	const struct router *fresh = review->fresh;
	const uint32_t *twin_of = match_switches(router, fresh);
	uint8_t *entries;

	SCRATCH(router, entries, router->index_count);
	for (uint32_t blocks = 0; !route_review_is_spent(review) && blocks < BLOCKS_PER_STEP;) {
		bool moved = false;

		for (uint32_t i = 0; i < ROUTE_BLOCK; i++, review->next_lid++)
			if (review->next_lid < router->lid_end)
				moved |= take_route(router, &router->routes[review->next_lid],
						    &fresh->routes[review->next_lid], twin_of,
						    entries);
		blocks += moved ? router->present : 0;
	}
	if (route_review_is_spent(review))
		take_loads(router, fresh, twin_of);
	router->review = NULL;
}
