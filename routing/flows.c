/* Keeps the paths of jobs' flows that still work, has the others chosen, and puts all in force. */
#include "routing/flows.h"

#include "routing/validate.h"
#include "routing/walk.h"

uint32_t flows_group_end(const struct flows *flows, uint32_t first)
{
	uint32_t end = first;

	while (end < flows->count && flows->list[end].route == flows->list[first].route)
		end++;
	return end;
}

static void pin_path(struct flows *flows, const struct flow *flow)
{
	for (uint32_t hop = 0, x = flow->from; hop < flow->path.length; hop++) {
		flows->pin[x] = flow->path.links[hop];
		flows->pinned_in[x] = flows->pinning;
		x = flows->router->far[flow->path.links[hop]];
	}
}

void flows_pin_group(struct flows *flows, uint32_t first, uint32_t end)
{
	flows->pinning++;
	for (uint32_t i = first; i < end; i++)
		if (flows->list[i].is_placed)
			pin_path(flows, &flows->list[i]);
}

void flow_place(struct flows *flows, struct flow *flow)
{
	for (uint32_t hop = 0; hop < flow->path.length; hop++)
		flows->load[flow->path.links[hop]] += flow->weight;
	pin_path(flows, flow);
	flow->is_placed = true;
}

void flow_lift(struct flows *flows, struct flow *flow)
{
	for (uint32_t hop = 0; flow->is_placed && hop < flow->path.length; hop++)
		flows->load[flow->path.links[hop]] -= flow->weight;
	flow->is_placed = false;
}

bool flow_follow_entries(const struct flows *flows, struct flow *flow)
{
	const struct router *router = flows->router;
	uint32_t x = flow->from;

	for (flow->path.length = 0; x && x != flow->route->sw && flow->path.length < FLOW_HOPS;) {
		uint32_t link = pinned_link(flows, x);

		link = link ? link : link_at(router, x, flow->route->current[x]);
		flow->path.links[flow->path.length++] = link;
		x = router->far[link];
	}
	if (x != flow->route->sw)
		flow->path.length = 0;
	return x == flow->route->sw;
}

/* What the switches hold: the router's last entries, or after a new baseline the graph's tables. */
struct earlier {
	const struct route_graph *graph;
	uint32_t *position_of; /* by switch index; NULL for the router's own */
};

static uint8_t earlier_port(const struct router *router, const struct earlier *earlier,
			    const struct lid_route *route, uint32_t x)
{
	if (!earlier->position_of)
		return entries_in_force(route)[x];
	return table_port(&earlier->graph->switches[earlier->position_of[x]],
			  route - router->routes);
}

/* Replaces the path by the earlier one, if that is legal and no longer. */
static bool keep_earlier_path(const struct router *router, const struct earlier *earlier,
			      struct flow *flow)
{
	const struct lid_route *route = flow->route;
	struct flow_path path = { 0 };
	bool has_gone_down = false;

	for (uint32_t x = flow->from; x != route->sw;) {
		uint32_t link = link_at(router, x, earlier_port(router, earlier, route, x));
		bool goes_up = link_goes_up(router, link);

		if (!router->far[link] || path.length == flow->path.length ||
		    (goes_up && (has_gone_down ||
				 !link_goes_up(router, link_at(router, x, route->current[x])))))
			return false;
		has_gone_down |= !goes_up;
		path.links[path.length++] = link;
		x = router->far[link];
	}
	flow->path = path;
	return true;
}

static const struct lid_route *located(const struct router *router, uint16_t lid)
{
	const struct lid_route *route = lid < router->lid_end ? &router->routes[lid] : NULL;

	return route && route->baseline && route->sw && is_present(router, route->sw) ? route
										      : NULL;
}

static void list_flows(struct flows *flows, const struct route_graph *graph)
{
	struct router *router = flows->router;
	struct keyed *keys;

	SCRATCH(router, keys, graph->flow_count);
	SCRATCH(router, flows->list, graph->flow_count);
	for (uint32_t i = 0; i < graph->flow_count; i++)
		keys[i] = (struct keyed){ graph->flows[i].to, i };
	route_sort(keys, graph->flow_count);
	for (uint32_t i = 0; i < graph->flow_count; i++) {
		const struct route_flow *given = &graph->flows[keys[i].index];
		const struct lid_route *sender = located(router, given->from);
		struct flow *flow = &flows->list[flows->count];

		if (!sender || !located(router, given->to))
			continue;
		*flow = (struct flow){ &router->routes[given->to], sender->sw, given->job,
				       MAX(FULL_FLOW / given->fan_out, 1),
				       .is_open = given->is_new };
		flows->count += flow_follow_entries(flows, flow);
	}
}

uint32_t flow_heaviest_load(const struct flows *flows, const struct flow *flow)
{
	uint32_t load = FULL_FLOW;

	for (uint32_t hop = 0; hop < flow->path.length; hop++)
		load = MAX(load, flows->load[flow->path.links[hop]]);
	return load;
}

/* Gives every flow the path that it would have if nothing were chosen. */
static void place_as_found(struct flows *flows, const struct earlier *earlier)
{
	for (uint32_t first = 0, end; first < flows->count; first = end) {
		end = flows_group_end(flows, first);
		flows->pinning++;
		for (struct flow *flow = flows->list + first; flow < flows->list + end; flow++) {
			flow->is_open |= !keep_earlier_path(flows->router, earlier, flow);
			if (!flow->is_open)
				flow_place(flows, flow);
		}
		for (struct flow *flow = flows->list + first; flow < flows->list + end; flow++) {
			if (!flow->is_open)
				continue;
			if (!keep_earlier_path(flows->router, earlier, flow))
				flow_follow_entries(flows, flow);
			flow_place(flows, flow);
		}
	}
}

/* A job of which no flow has both its ends gets shares of 0. */
static void rate_jobs(const struct flows *flows, uint32_t job_count, bool after)
{
	struct route_job_figures *jobs = flows->router->jobs;
	struct route_shares *shares;
	uint32_t *counts;

	SCRATCH(flows->router, shares, job_count);
	SCRATCH(flows->router, counts, job_count);
	for (uint32_t i = 0; i < flows->count; i++) {
		uint16_t job = flows->list[i].job;
		double share = (double)FULL_FLOW / flow_heaviest_load(flows, &flows->list[i]);

		shares[job].slowest = counts[job]++ ? MIN(shares[job].slowest, share) : share;
		shares[job].mean += share;
	}
	for (uint32_t job = 0; job < job_count; job++) {
		shares[job].mean /= MAX(counts[job], 1);
		*(after ? &jobs[job].after : &jobs[job].before) = shares[job];
	}
}

/* A failure may have forced flows together, and a cable that returns can part them again. */
static void open_crowded_flows(struct flows *flows)
{
	for (uint32_t i = 0; i < flows->count; i++)
		flows->list[i].is_open |= flow_heaviest_load(flows, &flows->list[i]) > FULL_FLOW;
}

static void put_in_force(struct flows *flows)
{
	struct router *router = flows->router;
	struct validator validator;
	uint8_t *entries;

	route_validator_init(&validator, router);
	SCRATCH(router, entries, router->index_count);
	for (uint32_t first = 0, end; first < flows->count; first = end) {
		struct lid_route *route = flows->list[first].route;

		end = flows_group_end(flows, first);
		memcpy(entries, route->current, router->index_count);
		for (const struct flow *flow = flows->list + first; flow < flows->list + end;
		     flow++)
			for (uint32_t hop = 0; hop < flow->path.length; hop++)
				entries[flow->path.links[hop] / router->stride] =
					flow->path.links[hop] % router->stride;
		if (!route_set_steered(router, route, entries))
			continue;
		/* Like any other entry, a job's is checked before it is written. */
		route_validate(&validator, entries, route->sw);
		for (uint32_t i = 0; i < validator.fault_count; i++)
			if (entries[validator.faults[i]] != ROUTE_NO_PORT)
				route_set_steered(router, route, route->current);
	}
}

static void release_others(const struct flows *flows)
{
	struct router *router = flows->router;
	uint32_t next = 0;

	FOR_EACH_COLUMN(router, route) {
		while (next < flows->count && flows->list[next].route < route)
			next++;
		if (route->steered &&
		    (router->foreign || next == flows->count || flows->list[next].route != route))
			route_end_steering(router, route);
	}
}

/* Tables that obey no order leave no way to tell which paths are safe, so there nothing moves. */
void route_place_flows(struct router *router, const struct route_graph *graph, bool from_tables)
{
	struct flows flows = { .router = router, .pinning = 1 };
	struct earlier earlier = { .graph = graph };

	if (graph->job_count) {
		SCRATCH(router, router->jobs, graph->job_count);
		SCRATCH(router, flows.load, (size_t)router->index_count * router->stride);
		SCRATCH(router, flows.pin, router->index_count);
		SCRATCH(router, flows.pinned_in, router->index_count);
		if (from_tables)
			SCRATCH(router, earlier.position_of, router->index_count);
		for (uint32_t i = 0; from_tables && i < graph->switch_count; i++)
			earlier.position_of[router->index_of[i]] = i;
		list_flows(&flows, graph);
		place_as_found(&flows, &earlier);
		rate_jobs(&flows, graph->job_count, false);
		if (!from_tables && router->delta.last_usable_at != NEVER)
			open_crowded_flows(&flows);
		if (!router->foreign) {
			flows_steer(&flows, graph->job_count);
			put_in_force(&flows);
		}
		rate_jobs(&flows, graph->job_count, true);
	}
	release_others(&flows);
}
