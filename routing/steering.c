/*
 * Chooses the paths of a job's flows so that they share few links, with each other and with earlier
 * jobs. Each takes its cheapest path, where a link's cost rises with the square of its load. Then
 * the flows on shared links choose again, pass after pass, while those links grow dearer, until no
 * link is shared or the effort is spent. The best pass stands.
 */
#include "routing/candidates.h"
#include "routing/flows.h"

enum {
	MOST_PASSES = 200,
	MOST_EFFORT = 30 * 1000 * 1000 /* links looked at, after the first pass */
};

enum { PENALTY_STEP = FULL_FLOW / 4 /* in the units of a load */, SLOWNESS_ONE = 16 };

/* What a unit of load costs. It dwarfs `first_fit`, which only settles ties. */
enum { LOAD_COST = 1 << 14 };

#define NO_WAY (UINT64_MAX / 4)

/* One of the job's open flows. */
struct choice {
	struct flow *flow;
	uint32_t group, group_end; /* the flows to its LID, of all jobs */
	struct span
		links; /* in `reachable`: all links on its shortest legal paths, from near to far */
	struct flow_path best;
};

struct steering {
	struct flows *flows;
	struct router *router;
	struct candidates candidates;
	struct choice *choices;
	uint32_t choice_count;
	uint32_t *reachable, reachable_count;
	uint64_t effort;

	/* By link: */
	uint32_t *penalty, *penalised_in, pass;
	uint16_t *slowness; /* the fastest link's speed over its own, times SLOWNESS_ONE */

	/* By switch index: */
	struct way {
		uint64_t cost; /* to the receiver */
		uint32_t link, seen_in;
	} * ways;
	uint32_t search, *queue;
};

static struct span list_reachable(struct steering *s, uint32_t from)
{
	const struct candidates *candidates = &s->candidates;
	struct span span = { s->reachable_count, 0 };
	uint32_t count = 1;

	s->queue[0] = from;
	s->search++;
	for (uint32_t head = 0; head < count; head++) {
		uint32_t first = link_at(s->router, s->queue[head], 0);

		for (uint32_t i = 0; i < candidates->count[s->queue[head]]; i++) {
			uint32_t link = first + candidates->ports[first + i],
				 y = s->router->far[link];

			*APPEND(s->reachable, s->reachable_count) = link;
			if (s->ways[y].seen_in != s->search)
				s->queue[count++] = y;
			s->ways[y].seen_in = s->search;
		}
	}
	span.end = s->reachable_count;
	return span;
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

		if (choice->flow->route->sw != s->candidates.target)
			route_find_candidates(&s->candidates, choice->flow->route->sw);
		choice->links = i && keys[i].key == keys[i - 1].key
					? s->choices[keys[i - 1].index].links
					: list_reachable(s, choice->flow->from);
	}
	free(keys);
}

static uint64_t link_cost(const struct steering *s, const struct flow *flow, uint32_t link)
{
	return LOAD_COST * ((2 * (uint64_t)s->flows->load[link] + flow->weight) *
				    s->slowness[link] / SLOWNESS_ONE +
			    s->penalty[link]);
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

static void choose_path(struct steering *s, const struct choice *choice)
{
	struct flow *flow = choice->flow;
	uint32_t x = flow->from;

	s->search++;
	s->effort += choice->links.end - choice->links.first;
	for (uint32_t i = choice->links.end; i-- > choice->links.first;)
		offer_link(s, flow, s->reachable[i]);
	for (flow->path.length = 0; way_from(s, flow, x)->link && flow->path.length < FLOW_HOPS;) {
		flow->path.links[flow->path.length++] = s->ways[x].link;
		x = s->router->far[s->ways[x].link];
	}
	if (x != flow->route->sw)
		flow_follow_entries(s->flows, flow);
	flow_place(s->flows, flow);
}

static uint64_t excess_on(const struct steering *s, const struct flow *flow)
{
	uint64_t excess = 0;

	for (uint32_t hop = 0; hop < flow->path.length; hop++)
		excess += MAX(s->flows->load[flow->path.links[hop]], FULL_FLOW) - FULL_FLOW;
	return excess;
}

/* The flows to one LID bind each other, so they choose again together or not at all. */
static void make_pass(struct steering *s)
{
	for (uint32_t first = 0, end = 0; first < s->choice_count; first = end) {
		bool must_choose = false;

		for (; end < s->choice_count && s->choices[end].group == s->choices[first].group;
		     end++)
			must_choose |= !s->choices[end].flow->is_placed ||
				       excess_on(s, s->choices[end].flow);
		if (!must_choose)
			continue;
		for (uint32_t i = first; i < end; i++)
			flow_lift(s->flows, s->choices[i].flow);
		flows_pin_group(s->flows, s->choices[first].group, s->choices[first].group_end);
		for (uint32_t i = first; i < end; i++)
			choose_path(s, &s->choices[i]);
	}
}

/* Makes the shared links dearer, and returns how bad the sharing is. */
static uint64_t penalise(struct steering *s)
{
	uint64_t score = 0;

	s->pass++;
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

static void steer_job(struct steering *s)
{
	uint64_t best = UINT64_MAX;

	find_all_reachable(s);
	for (uint32_t pass = 0; best && pass < MOST_PASSES && (!pass || s->effort < MOST_EFFORT);
	     pass++) {
		make_pass(s);
		s->effort = pass ? s->effort : 0;
		uint64_t score = penalise(s);

		for (uint32_t i = 0; score < best && i < s->choice_count; i++)
			s->choices[i].best = s->choices[i].flow->path;
		best = MIN(best, score);
	}
	for (uint32_t i = 0; i < s->choice_count; i++) {
		flow_lift(s->flows, s->choices[i].flow);
		s->choices[i].flow->path = s->choices[i].best;
		flow_place(s->flows, s->choices[i].flow);
	}
	for (uint32_t i = 0; i < s->reachable_count; i++)
		s->penalty[s->reachable[i]] = 0;
	free(s->reachable);
	s->reachable = NULL;
	s->reachable_count = 0;
}

static void start_steering(struct steering *s)
{
	struct router *router = s->router;
	size_t links = (size_t)router->index_count * router->stride;
	uint32_t fastest = 1;

	route_candidates_init(&s->candidates, router);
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
	struct steering s = { .flows = flows, .router = flows->router };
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
