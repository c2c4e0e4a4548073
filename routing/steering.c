/*
 * Chooses the paths of a job's flows so that they share few links, with each other and with earlier
 * jobs. Each takes its cheapest path, where a link's cost rises with the square of its load. Then
 * the flows on shared links choose again, pass after pass, while those links grow dearer, until no
 * link is shared or the effort is spent. The best pass stands, and what sharing is left falls on
 * the job itself where that can spare an earlier one.
 */
#include "routing/flows.h"

enum {
	PATIENCE = 1000, /* passes in a row that bring no gain */
	MOST_EFFORT = 20 * 1000 * 1000 /* links looked at in an update, after jobs' first passes */
};

enum { PENALTY_STEP = FULL_FLOW / 16 /* in the units of a load */, SLOWNESS_ONE = 16 };

/* What a unit of load costs. It dwarfs `first_fit`, which only settles ties. */
enum { LOAD_COST = 1 << 14 };

/*
 * The links of a flow's own two switches cost more, so that a tree is settled from the leaves up.
 * Once those links are unshared, the flows have room in the levels above.
 */
enum { OUTER_WEIGHT = 32 };

#define NO_WAY (UINT64_MAX / 4 / FLOW_HOPS)

/* One of the job's open flows. */
struct choice {
	struct flow *flow;
	uint32_t group, group_end; /* the flows to its LID, of all jobs */
	struct span links; /* in `reachable`: those that it may take, from the sender on */
	uint32_t rests_in; /* the pass after the one in which it last chose */
	struct flow_path best;
};

struct steering {
	struct flows *flows;
	struct router *router;
	struct choice *choices;
	uint32_t choice_count;
	uint32_t *reachable, reachable_count;
	uint64_t effort;
	uint32_t ceiling; /* while earlier jobs are spared: the most load that a link may get */

	/* By link: */
	uint32_t *penalty, *penalised_in, pass;
	bool *is_taken; /* by an earlier job */
	uint16_t *slowness; /* the fastest link's speed over its own, times SLOWNESS_ONE */

	/* By switch index: */
	struct way {
		uint64_t cost; /* to the receiver */
		uint32_t link, seen_in;
	} * ways;
	struct distance {
		uint32_t hops, measured_in; /* to the receiver, by the current entries */
		uint32_t queued_in;
	} * distances;
	uint32_t search, *queue;
};

static uint32_t hops_from(struct steering *s, const struct lid_route *route, uint32_t x)
{
	struct distance *distance = &s->distances[x];

	if (distance->measured_in == s->search)
		return distance->hops;
	distance->measured_in = s->search;
	distance->hops = x == route->sw ? 0 : FLOW_HOPS + 1;
	if (x && x != route->sw)
		distance->hops =
			1 + hops_from(s, route,
				      s->router->far[link_at(s->router, x, route->current[x])]);
	return distance->hops;
}

/* Lists the links from `start` to the switches at `middle` hops, each of which is a step closer. */
static void list_half(struct steering *s, const struct lid_route *route, uint32_t start,
		      uint32_t middle)
{
	const struct router *router = s->router;
	bool from_receiver = start == route->sw;
	uint32_t count = 1;

	s->search++;
	s->queue[0] = start;
	for (uint32_t head = 0; head < count; head++) {
		uint32_t x = s->queue[head], hops = hops_from(s, route, x);

		if (hops == middle)
			return;
		FOR_EACH_LINK(router, x, link) {
			uint32_t y = router->far[link];

			if (!y || hops_from(s, route, y) != (from_receiver ? hops + 1 : hops - 1))
				continue;
			*APPEND(s->reachable, s->reachable_count) =
				from_receiver ? link_back(router, link) : link;
			if (s->distances[y].queued_in != s->search)
				s->queue[count++] = y;
			s->distances[y].queued_in = s->search;
		}
	}
}

/*
 * A flow may take any path that is as long as its usual one. Searching from both ends to the middle
 * looks at two small parts of a tree, where a search from one end would look at all of it.
 */
static struct span list_reachable(struct steering *s, const struct flow *flow)
{
	uint32_t first = s->reachable_count;

	s->search++;
	uint32_t middle = hops_from(s, flow->route, flow->from) / 2;

	list_half(s, flow->route, flow->from, middle);
	uint32_t low = s->reachable_count;

	list_half(s, flow->route, flow->route->sw, middle);
	for (uint32_t high = s->reachable_count; low + 1 < high; low++, high--) {
		uint32_t link = s->reachable[low];

		s->reachable[low] = s->reachable[high - 1];
		s->reachable[high - 1] = link;
	}
	return (struct span){ first, s->reachable_count };
}

/* Flows between the same two switches share one list. */
static void find_all_reachable(struct steering *s)
{
	struct keyed *keys = allocate(s->choice_count, sizeof(*keys));

	for (uint32_t i = 0; i < s->choice_count; i++)
		keys[i] = (struct keyed){
			(uint64_t)s->choices[i].flow->route->sw << 32 | s->choices[i].flow->from, i
		};
	route_sort(keys, s->choice_count);
	for (uint32_t i = 0; i < s->choice_count; i++) {
		struct choice *choice = &s->choices[keys[i].index];

		choice->links = i && keys[i].key == keys[i - 1].key
					? s->choices[keys[i - 1].index].links
					: list_reachable(s, choice->flow);
	}
	free(keys);
}

static uint64_t link_cost(const struct steering *s, const struct flow *flow, uint32_t link)
{
	if (s->ceiling &&
	    s->flows->load[link] + flow->weight > (s->is_taken[link] ? FULL_FLOW : s->ceiling))
		return NO_WAY;
	bool is_outer =
		link / s->router->stride == flow->from || s->router->far[link] == flow->route->sw;
	uint64_t rise = (2 * (uint64_t)s->flows->load[link] + flow->weight) * s->slowness[link] /
			SLOWNESS_ONE;

	return (rise + s->penalty[link]) * LOAD_COST * (is_outer ? OUTER_WEIGHT : 1);
}

/*
 * Of equal paths, all jobs take the one through the first switches. That packs them, and leaves
 * whole switches free for later jobs, which may not move these.
 */
static uint64_t first_fit(const struct router *router, uint32_t link)
{
	return link_at(router, router->far[link], link % router->stride);
}

/* From a switch that an earlier flow to this LID crosses, there is only that flow's way. */
static struct way *way_from(struct steering *s, const struct flow *flow, uint32_t x)
{
	struct way *way = &s->ways[x];

	if (way->seen_in == s->search)
		return way;
	*way = (struct way){ x == flow->route->sw ? 0 : NO_WAY, pinned_link(s->flows, x),
			     s->search };
	if (way->link)
		way->cost = link_cost(s, flow, way->link) +
			    way_from(s, flow, s->router->far[way->link])->cost;
	return way;
}

static void offer_link(struct steering *s, const struct flow *flow, uint32_t link)
{
	const struct router *router = s->router;
	uint32_t x = link / router->stride, usual = link_at(router, x, flow->route->current[x]);
	const struct way *onward = way_from(s, flow, router->far[link]);
	struct way *way = way_from(s, flow, x);
	uint64_t cost = onward->cost + link_cost(s, flow, link) + first_fit(router, link);

	if (cost >= way->cost || pinned_link(s->flows, x))
		return;
	if (link_goes_up(router, link) ? link_goes_up(router, usual)
				       : !link_goes_up(router, onward->link)) {
		way->cost = cost;
		way->link = link;
	}
}

/* False if there is none, and then the flow's path is as it was. */
static bool find_path(struct steering *s, const struct choice *choice)
{
	struct flow *flow = choice->flow;
	struct flow_path path = { 0 };
	uint32_t x = flow->from;

	s->search++;
	s->effort += choice->links.end - choice->links.first;
	for (uint32_t i = choice->links.end; i-- > choice->links.first;)
		offer_link(s, flow, s->reachable[i]);
	while (way_from(s, flow, x)->link && path.length < FLOW_HOPS) {
		path.links[path.length++] = s->ways[x].link;
		x = s->router->far[s->ways[x].link];
	}
	if (x == flow->route->sw)
		flow->path = path;
	return x == flow->route->sw;
}

static uint64_t excess_on(const struct steering *s, const struct flow *flow)
{
	uint64_t excess = 0;

	for (uint32_t hop = 0; hop < flow->path.length; hop++)
		excess += MAX(s->flows->load[flow->path.links[hop]], FULL_FLOW) - FULL_FLOW;
	return excess;
}

/*
 * The flows to one LID bind each other, so they choose again together or not at all. Those that
 * have just chosen rest for a pass, so that it is the flow they have displaced that moves on. That
 * follows the alternating chains by which the edges of a bipartite graph are coloured.
 */
static void make_pass(struct steering *s)
{
	for (uint32_t first = 0, end = 0; first < s->choice_count; first = end) {
		bool must_choose = false;

		for (; end < s->choice_count && s->choices[end].group == s->choices[first].group;
		     end++)
			must_choose |= !s->choices[end].flow->is_placed ||
				       excess_on(s, s->choices[end].flow);
		if (!must_choose || s->choices[first].rests_in == s->pass)
			continue;
		s->choices[first].rests_in = s->pass + 1;
		for (uint32_t i = first; i < end; i++)
			flow_lift(s->flows, s->choices[i].flow);
		flows_pin_group(s->flows, s->choices[first].group, s->choices[first].group_end);
		for (uint32_t i = first; i < end; i++) {
			if (!find_path(s, &s->choices[i]))
				flow_follow_entries(s->flows, s->choices[i].flow);
			flow_place(s->flows, s->choices[i].flow);
		}
	}
}

/* Makes the shared links dearer, and returns how bad the sharing is. */
static uint64_t penalise(struct steering *s)
{
	uint64_t score = 0;

	s->pass++;
	s->effort += s->choice_count;
	for (uint32_t i = 0; i < s->choice_count; i++) {
		const struct flow *flow = s->choices[i].flow;

		score += excess_on(s, flow) * flow->weight;
		for (uint32_t hop = 0; hop < flow->path.length; hop++) {
			uint32_t link = flow->path.links[hop];

			if (s->flows->load[link] > FULL_FLOW && s->penalised_in[link] != s->pass)
				s->penalty[link] += PENALTY_STEP;
			s->penalised_in[link] = s->pass;
		}
	}
	return score;
}

static bool slows_earlier_job(const struct steering *s, const struct flow *flow)
{
	for (uint32_t hop = 0; hop < flow->path.length; hop++)
		if (s->is_taken[flow->path.links[hop]] &&
		    s->flows->load[flow->path.links[hop]] > FULL_FLOW)
			return true;
	return false;
}

/*
 * A collective runs at the pace of its slowest flow. So a job that must share a link loses nothing
 * more if it shares with itself, while an earlier job keeps its full speed.
 */
static void spare_earlier_jobs(struct steering *s)
{
	for (uint32_t i = 0; i < s->choice_count; i++)
		s->ceiling = MAX(s->ceiling, flow_heaviest_load(s->flows, s->choices[i].flow));
	for (const struct choice *choice = s->choices; choice < s->choices + s->choice_count;
	     choice++) {
		if (!slows_earlier_job(s, choice->flow) || s->effort > 2 * MOST_EFFORT)
			continue;
		flow_lift(s->flows, choice->flow);
		flows_pin_group(s->flows, choice->group, choice->group_end);
		s->effort += choice->group_end - choice->group;
		find_path(s, choice);
		flow_place(s->flows, choice->flow);
	}
	s->ceiling = 0;
}

static void steer_job(struct steering *s)
{
	uint64_t best = UINT64_MAX, spent = s->effort;

	find_all_reachable(s);
	for (uint32_t i = 0; i < s->reachable_count; i++)
		s->is_taken[s->reachable[i]] = s->flows->load[s->reachable[i]];
	for (uint32_t idle = 0; best && idle < PATIENCE && (!idle || s->effort < MOST_EFFORT);
	     idle++) {
		make_pass(s);
		s->effort = best == UINT64_MAX ? spent : s->effort;
		uint64_t score = penalise(s);

		for (uint32_t i = 0; score < best && i < s->choice_count; i++)
			s->choices[i].best = s->choices[i].flow->path;
		idle = score < best ? 0 : idle;
		best = MIN(best, score);
	}
	for (uint32_t i = 0; i < s->choice_count; i++) {
		flow_lift(s->flows, s->choices[i].flow);
		s->choices[i].flow->path = s->choices[i].best;
		flow_place(s->flows, s->choices[i].flow);
	}
	for (uint32_t i = 0; i < s->reachable_count; i++)
		s->penalty[s->reachable[i]] = 0;
	spare_earlier_jobs(s);
	free(s->reachable);
	s->reachable = NULL;
	s->reachable_count = 0;
}

static void start_steering(struct steering *s)
{
	struct router *router = s->router;
	size_t links = (size_t)router->index_count * router->stride;
	uint32_t fastest = 1;

	SCRATCH(router, s->distances, router->index_count);
	SCRATCH(router, s->is_taken, links);
	SCRATCH(router, s->penalty, links);
	SCRATCH(router, s->penalised_in, links);
	SCRATCH(router, s->slowness, links);
	SCRATCH(router, s->ways, router->index_count);
	SCRATCH(router, s->queue, router->index_count);
	for (size_t link = 0; link < links; link++)
		fastest = MAX(fastest, router->cables[link].gbps);
	for (size_t link = 0; link < links; link++)
		s->slowness[link] =
			MIN(SLOWNESS_ONE * fastest / MAX(router->cables[link].gbps, 1), UINT16_MAX);
}

/* Lifts the open flows that cross a link, and lists them by job and then by LID. */
static struct choice *lift_open_flows(struct flows *flows, uint32_t job_count, uint32_t *ends)
{
	struct choice *choices;
	uint32_t count = 0;

	for (uint32_t i = 0; i < flows->count; i++) {
		flows->list[i].is_open &= flows->list[i].from != flows->list[i].route->sw;
		ends[flows->list[i].job] += flows->list[i].is_open;
	}
	for (uint32_t job = 0; job < job_count; job++) {
		count += ends[job];
		ends[job] = count - ends[job];
	}
	SCRATCH(flows->router, choices, count);
	for (uint32_t first = 0, end; first < flows->count; first = end) {
		end = flows_group_end(flows, first);
		for (struct flow *flow = flows->list + first; flow < flows->list + end; flow++) {
			if (!flow->is_open)
				continue;
			flow_lift(flows, flow);
			choices[ends[flow->job]++] =
				(struct choice){ flow, first, .group_end = end };
		}
	}
	return choices;
}

void flows_steer(struct flows *flows, uint32_t job_count)
{
	struct steering s = { .flows = flows, .router = flows->router, .pass = 1 };
	uint32_t *ends;

	SCRATCH(flows->router, ends, job_count);
	struct choice *choices = lift_open_flows(flows, job_count, ends);

	if (!ends[job_count - 1])
		return;
	start_steering(&s);
	for (uint32_t job = 0, first = 0; job < job_count; first = ends[job++]) {
		s.choices = choices + first;
		s.choice_count = ends[job] - first;
		if (s.choice_count)
			steer_job(&s);
	}
}
